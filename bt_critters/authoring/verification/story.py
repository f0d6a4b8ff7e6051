"""A run as an author reads it: as a story, tick by tick, and as a scenario file."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from bt_critters.agents.tracing.showing import show
from bt_critters.agents.tracing.trace import TickTrace
from bt_critters.authoring.scenarios.calls import LeafCall
from bt_critters.authoring.scenarios.format import FORMAT_VERSION
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.authoring.verification.goals import ScenarioRun
from bt_critters.authoring.verification.replay import Player
from bt_critters.authoring.verification.script import Step
from bt_critters.base.files import PathLike
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Answer
from bt_critters.language.yaml.writer import spell_data

_MOST_LINES, _LINES_AT_EACH_END = 24, 10
_MOST_EVENTS_IN_A_TICK = 12
_VERBS: dict[Answer, str] = {SUCCESS: "succeeds", FAILURE: "fails"}


def tell(player: Player, run: ScenarioRun) -> list[str]:
    """One line for each tick, or for each stretch of ticks that are alike."""
    steps = [step if not tick else {} for step in run.steps for tick in range(step.get("ticks", 1))]
    definition = player.stage.tree.definition
    variables = variables_by_name(definition)
    held = {name: show(player.setting.get("set", {}).get(name, it.default)) for name, it in variables.items()}
    sentences = []
    for step, (_, tick, error) in zip(steps, player.moments(run), strict=False):
        held |= {name: show(value) for name, value in step.get("set", {}).items()}
        now = {name: show(player.stage.variable(name)) for name in variables}
        changes = [f"{name} becomes {value}" for name, value in now.items() if value != held[name]]
        events = [*_events(tick), *changes, *([f"it raises: {error.message}"] if error else [])]
        if len(events) > _MOST_EVENTS_IN_A_TICK:
            events[_MOST_EVENTS_IN_A_TICK // 2 : -_MOST_EVENTS_IN_A_TICK // 2] = ["..."]
        sentences.append(
            " ".join(_sentence(part) for part in (list(_given(step)), events or [_going_on(tick)]) if part)
        )
        held = now
    lines, first = [], 1
    for sentence, alike in groupby(sentences):
        last = first + len(list(alike)) - 1
        lines.append(
            f"Tick {first:,}: {sentence}" if first == last else f"Ticks {first:,} to {last:,}: {sentence}"
        )
        first = last + 1
    if len(lines) > _MOST_LINES:
        lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = ["..."]
    return lines


def _sentence(parts: list[str]) -> str:
    return ", ".join(parts) + "."


def _given(step: Step) -> Iterator[str]:
    given = [f"{name} = {show(value)}" for name, value in step.get("set", {}).items()]
    given += [f"context.{name} = {show(value)}" for name, value in step.get("context", {}).items()]
    if given:
        yield f"The host sets {', '.join(given)}"
    if sent := [str(LeafCall(name, **it[name])) for it in step.get("send", ()) for name in it]:
        yield f"{'it' if given else 'The host'} sends {' and '.join(sent)}"
    for call, value in step.get("values", {}).items():
        yield f"`{call if '(' in call else call + '()'}` gives {show(value)}"


def _events(tick: TickTrace) -> Iterator[str]:
    """Named nodes are the author's own words, and leaves that can take time are what shows."""
    places, answers = tick.places, tick.plan.answers

    def is_told(index: int) -> bool:
        return bool(places[index].node.name) or (not places[index].children and RUNNING in answers[index])

    halted = sorted(filter(is_told, tick.halted))
    for index in halted:
        if index in tick.running_before and not any(
            above.index in halted for above in places[index].lineage[:-1]
        ):
            yield f"{_label(places[index])} is halted"
    started: set[int] = set()
    for index, answer in tick.statuses.items():
        if not is_told(index) or tick.was_barred(index):
            continue
        for above in places[index].lineage:
            if above.index in tick.running - tick.running_before - started and is_told(above.index):
                started.add(above.index)
                yield f"{_label(above)} starts"
        is_new_failure = answer is FAILURE and places[index].children and index not in tick.running_before
        if answer in _VERBS and not (is_new_failure and not _has_acted(tick, places[index])):
            yield f"{_label(places[index])} {_VERBS[answer]}"


def _has_acted(tick: TickTrace, place: Place) -> bool:
    """A branch that fails at its first check has nothing to tell."""
    if place.index not in tick.statuses:
        return False
    if place.children:
        return any(_has_acted(tick, child) for child in place.children)
    return RUNNING in tick.plan.answers[place.index]


def _going_on(tick: TickTrace) -> str:
    leaves = [_label(tick.places[index]) for index in sorted(tick.running) if not tick.places[index].children]
    return (
        f"{' and '.join(leaves)} {'keep' if leaves[1:] else 'keeps'} running"
        if leaves
        else "No action is running"
    )


def _label(place: Place) -> str:
    return place.node.name or f"`{place.node.heading}`"


def scenario(name: str, run: ScenarioRun) -> dict[str, Any]:
    return {"name": name, **({"seed": run.seed} if run.seed else {}), "steps": run.steps}


def scenario_file(tree: PathLike, destination: PathLike, content: dict[str, Any], comment: str) -> str:
    """The text of a scenario file that is to be written at `destination`."""
    path = Path(os.path.relpath(Path(tree).resolve(), Path(destination).resolve().parent)).as_posix()
    lines = [f"# {comment}", f"format: {FORMAT_VERSION}", f"tree: {spell_data(path)}"]
    for key, value in content.items():
        if key in ("promises", "scenarios") and value:
            lines += ["", f"{key}:", *(line for item in value for line in _item(item, "  "))]
        elif value or key == "inputs":
            lines.append(f"{key}: {spell_data(value)}")
    return "\n".join(lines) + "\n"


def _item(entries: dict[str, Any], indent: str) -> Iterator[str]:
    for number, (key, value) in enumerate((entries or {"ticks": 1}).items()):
        start = f"{indent}{'  ' if number else '- '}{key}:"
        if key == "steps":
            yield start
            yield from (line for step in value for line in _item(step, indent + "    "))
        elif key == "expect":
            yield start
            yield from (f"{indent}    {part}: {spell_data(it)}" for part, it in value.items())
        else:
            yield f"{start} {spell_data(value)}"
