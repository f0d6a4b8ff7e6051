"""Plays runs on a real agent. Nothing that the solver finds is believed until it has happened here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from bt_critters.authoring.scenarios.file import ScenarioFile
from bt_critters.authoring.scenarios.format import Setting
from bt_critters.authoring.scenarios.format import Step as ScenarioStep
from bt_critters.authoring.scenarios.stage import CritterStage, Stage
from bt_critters.authoring.verification.goals import AfterTick, Goal, ScenarioRun
from bt_critters.authoring.verification.script import Step
from bt_critters.base.errors import Error, TickError

_TICKS_FOR_SEEDS = 1_000


class Player:
    """`setting` is what each run takes from the file. It has `ranges` for inputs, and `narrowed` actions."""

    def __init__(self, file: ScenarioFile) -> None:
        self.stage = (CritterStage if file.tree.definition.critter else Stage)(file)
        content = file.content
        self.ranges = {name.removesuffix("()"): span for name, span in (content.inputs or {}).items()}
        self.narrowed = {text.partition("(")[0].strip() for text in content.answers}
        setting: dict[str, Any] = {
            "main": file.tree.xml_choices.main,
            "dt": content.dt,
            "set": content.set,
            "context": content.context,
            "values": {
                text: it for text, it in content.values.items() if text.partition("(")[0] not in self.ranges
            },
            "answers": {text: it[0].as_written for text, it in content.answers.items() if "(" not in text},
        }
        self.setting = {key: entries for key, entries in setting.items() if entries not in (None, {})}
        self._setting = Setting.model_validate({key: it for key, it in self.setting.items() if key != "main"})

    def moments(self, run: ScenarioRun) -> Iterator[AfterTick]:
        """It ends early at a tick that raises."""
        stage = self.stage
        stage.start(run.seed)
        trace = stage.agent.trace(history=1)
        stage.arrange(self._setting)
        try:
            for step in run.steps:
                stage.arrange(ScenarioStep.model_validate(step))
                for _ in range(step.get("ticks", 1)):
                    stage.tick()
                    yield AfterTick(stage.agent, trace.last, None)
        except TickError as error:
            yield AfterTick(stage.agent, trace.last, error)
        except (Error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            # The script lacks a value that the tree reads, or has one that no host could give.
            return

    def reached(self, run: ScenarioRun, goals: Iterable[Goal]) -> dict[Goal, int]:
        """The goals that a run reaches, each with the number of ticks that it takes."""
        watchers, found = {goal: goal.watch() for goal in goals}, {}
        for ticks, moment in enumerate(self.moments(run), 1):
            for goal in [goal for goal, watcher in watchers.items() if watcher(moment)]:
                found[goal] = ticks
                del watchers[goal]
            if not watchers:
                break
        return found

    def lucky(self, steps: list[Step], goals: Sequence[Goal], draws: bool) -> ScenarioRun | None:
        """The run with a seed that brings about one of the goals."""
        seeds = range(max(_TICKS_FOR_SEEDS // ScenarioRun(steps).ticks, 1) if draws else 1)
        return next((run for seed in seeds if self.reached(run := ScenarioRun(steps, seed), goals)), None)


def cut(run: ScenarioRun, ticks: int) -> ScenarioRun:
    steps = []
    for step in run.steps:
        if (length := min(step.get("ticks", 1), ticks)) > 0:
            steps.append(step if length == step.get("ticks", 1) else step | {"ticks": length})
        ticks -= length
    return ScenarioRun(steps, run.seed)
