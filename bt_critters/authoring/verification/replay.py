"""Plays runs on a real agent. Nothing that the solver finds is believed until it has happened here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bt_critters.authoring.scenarios.file import ScenarioFile
from bt_critters.authoring.scenarios.format import Setting, is_range
from bt_critters.authoring.scenarios.format import Step as ScenarioStep
from bt_critters.authoring.scenarios.stage import CritterStage, Stage
from bt_critters.authoring.verification.goals import Goal, Moment, Run
from bt_critters.authoring.verification.script import Step
from bt_critters.base.errors import Error, TickError

_TICKS_FOR_SEEDS = 3_000
_TICKS_FOR_SIMPLIFYING = 20_000


class Player:
    """`setting` is what each run takes from the file. An action that it narrows is always scripted."""

    def __init__(self, file: ScenarioFile) -> None:
        self.stage = (CritterStage if file.tree.definition.critter else Stage)(file)
        content = file.content
        self._ranges = {name.removesuffix("()"): span for name, span in (content.inputs or {}).items()}
        self._narrowed = {text.partition("(")[0].strip() for text in content.answers}
        setting: dict[str, Any] = {
            "dt": content.dt,
            "set": content.set,
            "context": content.context,
            "values": {
                text: it for text, it in content.values.items() if text.partition("(")[0] not in self._ranges
            },
            "answers": {text: it[0].as_written for text, it in content.answers.items() if "(" not in text},
        }
        self.setting = {key: entries for key, entries in setting.items() if entries not in (None, {})}
        self._setting = Setting.model_validate(self.setting)

    def moments(self, run: Run) -> Iterator[Moment]:
        """It ends early at a tick that raises."""
        stage = self.stage
        stage.start(run.seed)
        trace = stage.agent.trace(history=1)
        stage.arrange(self._setting)
        for step in run.steps:
            stage.arrange(ScenarioStep.model_validate(step))
            for _ in range(step.get("ticks", 1)):
                try:
                    stage.tick()
                except (Error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
                    if isinstance(error, TickError):
                        yield Moment(stage.agent, trace.last, error)
                    return
                yield Moment(stage.agent, trace.last, None)

    def reached(self, run: Run, goals: Iterable[Goal]) -> dict[Goal, int]:
        """The goals that a run reaches, each with the number of ticks that it takes."""
        watchers, found = {goal: goal.watch() for goal in goals}, {}
        for ticks, moment in enumerate(self.moments(run), 1):
            for goal in [goal for goal, watcher in watchers.items() if watcher(moment)]:
                found[goal] = ticks
                del watchers[goal]
            if not watchers:
                break
        return found

    def lucky(self, steps: list[Step], goals: Sequence[Goal], draws: bool) -> Run | None:
        """The run with a seed that brings about one of the goals."""
        seeds = range(max(_TICKS_FOR_SEEDS // Run(steps).ticks, 1) if draws else 1)
        return next((run for seed in seeds if self.reached(run := Run(steps, seed), goals)), None)

    def simplified(self, run: Run, goals: Sequence[Goal]) -> Run:
        """A run that is no longer and reaches the same goals, with all that it does not need left out."""
        budget = _TICKS_FOR_SIMPLIFYING

        def works(steps: list[Step]) -> bool:
            nonlocal budget
            budget -= run.ticks
            return budget > 0 and len(self.reached(Run(steps, run.seed), goals)) == len(goals)

        steps = _without_repeats(run.steps)
        steps = steps if works(steps) else run.steps
        entries = [entry for step in steps for entry in _entries(step)]
        droppable = [it for it in dict.fromkeys(entries) if it[0] != "answers" or it[1] not in self._narrowed]
        for at, position in reversed(
            [(at, it) for at, step in enumerate(steps) for it in range(len(step.get("send", ())))]
        ):
            sent = [event for it, event in enumerate(steps[at]["send"]) if it != position]
            step = {key: it for key, it in (steps[at] | {"send": sent}).items() if it}
            steps = fewer if works(fewer := [*steps[:at], step, *steps[at + 1 :]]) else steps
        for entry in droppable:
            if works(fewer := [_replaced(step, *entry) for step in steps]):
                steps = fewer
        for at, (key, name) in [(at, entry) for at in reversed(range(len(steps))) for entry in droppable]:
            if name in steps[at].get(key, ()):
                simpler = [(), *((value,) for value in self._rounder(name, steps[at][key][name]))]
                options = (
                    [*steps[:at], _replaced(steps[at], key, name, *it), *steps[at + 1 :]] for it in simpler
                )
                steps = next(filter(works, options), steps)
        return Run(_joined(steps), run.seed)

    def _rounder(self, name: str, value: Any) -> list[float]:
        """Numbers near a float that are easier to read, and that the host may also write."""
        if type(value) is not float or not math.isfinite(value):
            return []
        span = self._ranges.get(name) or [-math.inf, math.inf]
        near = [
            float(math.floor(value)),
            float(math.ceil(value)),
            *(round(value, digits) for digits in (1, 2, 4)),
        ]
        near = near[: near.index(value)] if value in near else near
        return [it for it in near if is_range(span) and span[0] <= it <= span[1]]


def cut(run: Run, ticks: int) -> Run:
    steps = []
    for step in run.steps:
        if (length := min(step.get("ticks", 1), ticks)) > 0:
            steps.append(step if length == step.get("ticks", 1) else step | {"ticks": length})
        ticks -= length
    return Run(steps, run.seed)


def _entries(step: Step) -> list[tuple[str, str]]:
    return [(key, name) for key, entries in step.items() if isinstance(entries, dict) for name in entries]


def _replaced(step: Step, key: str, name: str, *value: Any) -> Step:
    """A step with a new value for one entry, or with none."""
    if name not in step.get(key, ()):
        return step
    entries = {
        each: value[0] if each == name else it for each, it in step[key].items() if value or each != name
    }
    return {each: entries if each == key else it for each, it in step.items() if entries or each != key}


def _without_repeats(steps: list[Step]) -> list[Step]:
    """An entry that says again what the last one said is seldom needed."""
    said: dict[tuple[str, str], str] = {}
    shorter = []
    for step in steps:
        for key, name in _entries(step):
            text, before = repr(step[key][name]), said.get((key, name))
            said[key, name] = text
            if text == before and not text.startswith("["):
                step = _replaced(step, key, name)
        shorter.append(step)
    return shorter


def _joined(steps: list[Step]) -> list[Step]:
    """A step that changes nothing becomes more ticks of the one before."""
    joined = steps[:1]
    for step in steps[1:]:
        if step.keys() <= {"ticks"}:
            joined[-1] = joined[-1] | {"ticks": joined[-1].get("ticks", 1) + step.get("ticks", 1)}
        else:
            joined.append(step)
    return joined
