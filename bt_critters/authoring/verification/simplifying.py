"""Makes a run easy to read, by leaving out whatever a real agent turns out not to need."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from bt_critters.authoring.scenarios.format import is_range
from bt_critters.authoring.verification.goals import Goal, ScenarioRun
from bt_critters.authoring.verification.replay import Player, cut
from bt_critters.authoring.verification.script import Step

_MOST_TICKS_TRIED = 10_000
_LARGEST_READABLE = 1_000

Steps = list[Step]


def simplified(player: Player, run: ScenarioRun, goals: Sequence[Goal]) -> ScenarioRun:
    """A run that is no longer, and reaches the same goals.

    To leave an entry out keeps the one before in force, which the host could as well have chosen again.
    """
    steps, budget = run.steps, _MOST_TICKS_TRIED

    def prefer(options: Iterable[Steps]) -> None:
        nonlocal steps, budget
        for option in options:
            if budget > 0 and option and option != steps:
                budget -= ScenarioRun(option).ticks
                if len(reached := player.reached(ScenarioRun(option, run.seed), goals)) == len(goals):
                    steps = cut(ScenarioRun(option), max(reached.values())).steps
                    return

    def droppable(step: Step) -> list[tuple[str, str]]:
        """An action that is not scripted succeeds, which the file may not allow."""
        narrowed = {("answers", name) for name in player.narrowed}
        return [(key, name) for key, name in _entries(step) if (key, name.partition("(")[0]) not in narrowed]

    for at in reversed(range(len(steps))) if not all(goal.is_shortest for goal in goals) else ():
        prefer(_briefer(steps, at))
    prefer([_without_repeats(steps)])
    for entry in dict.fromkeys(entry for step in steps for entry in droppable(step)):
        prefer([[_replaced(step, *entry) for step in steps]])
    for at in reversed(range(len(steps))):
        prefer(
            _with_step(steps, at, {key: step[key] for key in step if key != "send"})
            for step in steps[at : at + 1]
        )
        for position in reversed(range(len(steps[at].get("send", ())) if at < len(steps) else 0)):
            for step in steps[at : at + 1]:
                prefer(_with_step(steps, at, it) for it in _plainer_sends(step, position, player.ranges))
        for key, name in droppable(steps[at]) if at < len(steps) else ():
            for step in steps[at : at + 1]:
                values = [(), *((it,) for it in _plainer(step[key][name], key, player.ranges.get(name)))]
                prefer(_with_step(steps, at, _replaced(step, key, name, *value)) for value in values)
    return ScenarioRun(_joined(steps), run.seed)


def _with_step(steps: Steps, at: int, step: Step) -> Steps:
    return [*steps[:at], step, *steps[at + 1 :]]


def _briefer(steps: Steps, at: int) -> Iterator[Steps]:
    """Without this step's ticks, though with what it puts in place; or else with only one of them."""
    if at + 1 < len(steps):
        step, following = steps[at], steps[at + 1]
        both = {key: step[key] | following.get(key, {}) for key, _ in _entries(step)}
        yield [*steps[:at], following | both, *steps[at + 2 :]]
    if at < len(steps):
        yield _with_step(steps, at, {key: it for key, it in steps[at].items() if key != "ticks"})


def _plainer(value: Any, key: str, span: list[Any] | None) -> list[Any]:
    """Values that are easier to read, and that the host may also give."""
    if key == "answers":
        return value[-1:] if isinstance(value, list) else []
    if type(value) not in (int, float) or not math.isfinite(value):
        return []
    near = [
        math.copysign(size, value) + 0
        for size in (0, 1, 10, 100, 1000)
        if size <= abs(value) > _LARGEST_READABLE
    ]
    near += [math.floor(value), math.ceil(value), *(round(value, digits) for digits in (1, 2, 4))]
    near = [*dict.fromkeys(map(type(value), near))]
    near = near[: near.index(value)] if value in near else near
    return [it for it in near if span is None or (is_range(span) and span[0] <= it <= span[1])]


def _entries(step: Step) -> list[tuple[str, str]]:
    return [(key, name) for key, entries in step.items() if isinstance(entries, dict) for name in entries]


def _replaced(step: Step, key: str, name: str, *value: Any) -> Step:
    """A step with a new value for one entry, or with none."""
    if name not in step.get(key, ()):
        return step
    entries = step[key] | {name: value[0]} if value else {it: step[key][it] for it in step[key] if it != name}
    return {each: it for each, it in (step | {key: entries}).items() if it}


def _plainer_sends(step: Step, position: int, ranges: Mapping[str, list[Any] | None]) -> Iterator[Step]:
    """The step without one of its events, or else with a plainer value for one of that event's fields."""
    sent = step["send"]
    [(name, fields)] = sent[position].items()
    spans = {key: ranges.get(f"{name}.{key}") for key in fields}
    plainer = [
        [{name: fields | {key: it}}] for key in fields for it in _plainer(fields[key], "send", spans[key])
    ]
    for events in ([], *plainer):
        changed = step | {"send": [*sent[:position], *events, *sent[position + 1 :]]}
        yield {key: it for key, it in changed.items() if it}


def _without_repeats(steps: Steps) -> Steps:
    """An entry that says again what the last one said is seldom needed."""
    said: dict[tuple[str, str], str] = {}
    shorter = []
    for step in steps:
        for key, name in _entries(step):
            text, before = repr(step[key][name]), said.get((key, name))
            said[key, name] = text
            if text == before and not (key == "answers" and text.startswith("[")):
                step = _replaced(step, key, name)
        shorter.append(step)
    return shorter


def _joined(steps: Steps) -> Steps:
    """A step that changes nothing becomes more ticks of the one before."""
    joined = steps[:1]
    for step in steps[1:]:
        if step.keys() <= {"ticks"}:
            joined[-1] = joined[-1] | {"ticks": joined[-1].get("ticks", 1) + step.get("ticks", 1)}
        else:
            joined.append(step)
    return joined
