"""Writes a few scenarios that between them run every node that can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bt_critters.authoring.scenarios.calls import LeafCall, parse_pattern
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.authoring.verification.findings import running_goals
from bt_critters.authoring.verification.goals import Goal, ScenarioRun
from bt_critters.authoring.verification.replay import Player, cut
from bt_critters.authoring.verification.simplifying import simplified
from bt_critters.authoring.verification.story import scenario, scenario_file
from bt_critters.authoring.verification.verifier import DEFAULT_SECONDS, VerifierJob, VerifierProgress
from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike
from bt_critters.language.kinds import NodeKind
from bt_critters.language.outline import Place

_MOST_NAMES_IN_A_TITLE = 3
_MOST_CALLS_EXPECTED = 30


@dataclass(frozen=True)
class Coverage:
    """`impossible` are the nodes that no run can reach, and `unknown` the others that none was found for."""

    tree: str
    setting: dict[str, Any]
    scenarios: list[dict[str, Any]]
    impossible: list[Place]
    unknown: list[Place]

    def text(self, destination: PathLike) -> str:
        comment = "Made by `bt-critters test --generate`. It expects what the tree did then, so read it once."
        return scenario_file(self.tree, destination, self.setting | {"scenarios": self.scenarios}, comment)


def cover(
    path: PathLike,
    *,
    kinds: Iterable[NodeKind] = (),
    seconds: float = DEFAULT_SECONDS,
    progress: Callable[[VerifierProgress], object] | None = None,
) -> Coverage:
    """`path` is as for `verify`, and the host is the one that it assumes."""
    job = VerifierJob(path, None, kinds, seconds, progress, narrows=False)
    model = job.model()
    goals = running_goals(model)
    job.settle("coverage", model, goals, 2 * job.patience)
    places = dict(zip(goals, job.host.plan.places, strict=True))
    scenarios: list[dict[str, Any]] = []
    titles = set()
    for run, reached in _fewest(job.player, [goal for goal in goals if goal.run]):
        title = _title([places[goal] for goal in reached])
        title += f" ({len(scenarios) + 1})" * (title in titles)
        titles.add(title)
        scenarios.append(scenario(title, _with_expectations(job, simplified(job.player, run, reached))))
    impossible = [place for goal, place in places.items() if goal.is_impossible]
    unknown = [place for goal, place in places.items() if not (goal.run or goal.is_impossible)]
    return Coverage(str(job.file.tree.path), job.player.setting, scenarios, impossible, unknown)


def _fewest(player: Player, goals: list[Goal]) -> list[tuple[ScenarioRun, list[Goal]]]:
    """Runs that reach all the goals, each with those that it is there for, in the order of the tree."""
    runs = {repr(goal.run): goal.run for goal in goals if goal.run}
    reached = [(run, player.reached(run, goals)) for run in runs.values()]
    left, chosen = set(goals), []
    while left:
        run, ticks = max(reached, key=lambda pair: (len(left & pair[1].keys()), -pair[0].ticks))
        own = [goal for goal in goals if goal in left and goal in ticks]
        chosen.append((cut(run, max(ticks[goal] for goal in own)), own))
        left -= {*own}
    order = {goal: position for position, goal in enumerate(goals)}
    return sorted(chosen, key=lambda pair: order[pair[1][-1]])


def _title(places: list[Place]) -> str:
    named = [place for place in places if place.node.name]
    labels = list(
        dict.fromkeys(it.node.label for it in named or [it for it in places if not it.children] or places)
    )
    shown = labels[-_MOST_NAMES_IN_A_TITLE:]
    return "Reaches " + " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _with_expectations(job: VerifierJob, run: ScenarioRun) -> ScenarioRun:
    """Each step expects what the tree does now, so that a change of behaviour fails it."""
    stage, steps = job.player.stage, []
    written = [name for name in variables_by_name(stage.tree.definition) if name in job.host.survey.written]
    held = {name: repr(job.host.first_value(name)) for name in written}
    moments = job.player.moments(run)
    for step in run.steps:
        *_, last = (next(moments) for _ in range(step.get("ticks", 1)))
        status = last.tick.statuses[0].name.lower().replace("skipped", "success")
        expect: dict[str, Any] = {"status": status}
        if job.file.actions and len(stage.ran) <= _MOST_CALLS_EXPECTED:
            expect["actions"] = [_pattern(call) for call in stage.ran.values()]
        if stage.halted:
            expect["halted"] = [_pattern(call) for call in stage.halted]
        values = {name: stage.variable(name) for name in written}
        changed = {name: it for name, it in values.items() if repr(it) != held[name] and _is_plain(it)}
        held = {name: repr(value) for name, value in values.items()}
        steps.append(step | {"expect": expect | ({"variables": changed} if changed else {})})
    return ScenarioRun(steps, run.seed)


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, int | str) or (type(value) is float and value - value == 0)


def _pattern(call: LeafCall) -> str:
    """With its arguments, if they read back as themselves."""
    try:
        return str(call) if parse_pattern(str(call)).matches(call) else call.name
    except Error:
        return call.name
