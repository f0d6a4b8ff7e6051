"""Verifies a file: settles its promises, and looks for mistakes that need none."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.file import ScenarioFile, read_scenarios
from bt_critters.authoring.searching import scenarios_of
from bt_critters.authoring.verification.findings import Audit, Flaw
from bt_critters.authoring.verification.flips import Flips
from bt_critters.authoring.verification.goals import Goal, ScenarioRun, Watcher
from bt_critters.authoring.verification.host import AssumedHost
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.promises import Claim, PromiseCheck
from bt_critters.authoring.verification.replay import Player, cut
from bt_critters.authoring.verification.report import Mistake, Verdict, Verification
from bt_critters.authoring.verification.simplifying import simplified
from bt_critters.authoring.verification.story import scenario, tell
from bt_critters.authoring.verification.terms import choice, number
from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.numbers import counted
from bt_critters.compiler.planner import make_plan
from bt_critters.language.file_kinds import TREE_KINDS, kind_of, wrong_kind
from bt_critters.language.kinds import NodeKind
from bt_critters.language.yaml.writer import spell_data

DEFAULT_SECONDS = 60.0
# Nobody asked for the findings, so the search for them ends once it has stopped getting anywhere.
_PATIENCE_SECONDS, _PATIENCE_FOR_A_NODE = 1.5, 0.01
_PATIENCE_FOR_A_FLIP = 0.035
_TICKS_OF_A_FLIP_TOLD = 2


class VerifierProgress(NamedTuple):
    """`stage` is translating, promises, findings or coverage. `depth` is the length of the runs in hand."""

    stage: str
    done: int
    total: int
    depth: int


class VerifierJob:
    """One file, with the host that it assumes. `progress` is called often, and may raise to stop the work.

    Unless it `narrows`, a tree takes no answers or values from the scenario file beside it.
    """

    def __init__(
        self,
        path: PathLike,
        leaves: object,
        kinds: Iterable[NodeKind],
        seconds: float,
        progress: Callable[[VerifierProgress], object] | None,
        narrows: bool = True,
    ) -> None:
        if not seconds > 0:
            raise Error(f"the time limit must be above 0 seconds, not {seconds}")
        self.deadline, self._progress = time.monotonic() + seconds, progress or (lambda _: None)
        self.file = _read(Path(path), kinds, narrows)
        self.player = Player(self.file)
        staged = self.player.stage.tree
        for place in staged.plan.places:
            if place.has_guest:
                message = f"`{place.node.heading}` may run any tree, so nothing can be proved"
                raise FileError(place.node.position, message, "verify it with a subtree in that place")
        bound = staged if leaves is None else Tree(staged.definition, leaves)
        self.host = AssumedHost(
            self.file, make_plan(bound.definition, bound.host, tracing=True), leaves is not None
        )
        self.patience = _PATIENCE_SECONDS + _PATIENCE_FOR_A_NODE * len(staged.plan.places)

    def model(self, claims: Sequence[Claim] = ()) -> Model:
        self.host.follow_only([name for claim in claims for name in claim.variables])
        return Model(self.host, claims, lambda: self._progress(VerifierProgress("translating", 0, 1, 0)))

    def settle(
        self, stage: str, model: Model, goals: list[Goal], patience: float = math.inf, share: float = 1
    ) -> None:
        """`share` is the part of the time left that these goals may take."""
        from bt_critters.authoring.verification.settling import settle

        due = 0.0

        def pause() -> None:
            nonlocal due
            if time.monotonic() >= due:
                sought, due = [goal for goal in goals if goal.is_sought], time.monotonic() + 0.05
                depth = max((goal.depth for goal in sought), default=0)
                self._progress(VerifierProgress(stage, len(goals) - len(sought), len(goals), depth + 1))

        deadline = time.monotonic() + share * (self.deadline - time.monotonic())
        settle(model, self.player, goals, deadline, patience, pause)


def verify(
    path: PathLike,
    leaves: object = None,
    *,
    kinds: Iterable[NodeKind] = (),
    seconds: float = DEFAULT_SECONDS,
    findings: bool = True,
    progress: Callable[[VerifierProgress], object] | None = None,
) -> Verification:
    """Verify a scenario file, or a tree with the scenario file of its name if there is one.

    `leaves` are never called, but read for what they write. What is not settled in `seconds` is unknown.
    """
    job = VerifierJob(path, leaves, kinds, seconds, progress)
    checks = job.file.promise_checks()
    model = job.model([claim for check in checks for claim in check.claims.values()])
    goals = [_goal_of(model, check) for check in checks]
    job.settle("promises", model, goals, share=0.9 if findings else 1)
    verdicts = [_verdict(job.player, *pair) for pair in zip(checks, goals, strict=True)]
    mistakes, unsettled = [], 0
    if findings:
        audit, flips = Audit(model, job.player), Flips(model)
        job.settle("findings", model, audit.goals, job.patience, share=0.7)
        job.settle("findings", model, flips.goals, _PATIENCE_FOR_A_FLIP * (10 + len(job.host.plan.places)))
        mistakes = [_mistake(job.player, flaw) for flaw in (*audit.flaws(), *flips.flaws())]
        mistakes = list({mistake.finding: mistake for mistake in mistakes}.values())
        mistakes.sort(key=lambda it: it.finding.position.line if it.finding.position else 0)
        unsettled = audit.unsettled
    tree = str(job.file.tree.path)
    return Verification(tree, verdicts, mistakes, job.host.assumptions(), unsettled, job.player.setting)


def _read(path: Path, kinds: Iterable[NodeKind], narrows: bool) -> ScenarioFile:
    """A tree takes its host from the scenario file of its name, if that says anything about verifying."""
    source = read_source(path)
    if (kind := kind_of(source)) == "scenario":
        return read_scenarios(source, kinds)
    if kind not in TREE_KINDS:
        raise wrong_kind(source, kind, "a tree or a scenario file")
    if (beside := scenarios_of(path)) != path:
        file = read_scenarios(read_source(beside), kinds)
        is_for_it = path.samefile(file.tree.path or path) and file.content.main is None
        if is_for_it and (file.content.promises or file.content.inputs is not None):
            open_ended: dict[str, object] = {"answers": {}, "values": {}, "context": {}}
            return file if narrows else replace(file, content=file.content.model_copy(update=open_ended))
    return read_scenarios(
        Source(f"{path}.scenario.yaml", f"tree: {spell_data(path.name)}\npromises: []"), kinds
    )


def _goal_of(model: Model, check: PromiseCheck) -> Goal:
    """The goal is to break the promise, or to fulfil a `possibly`."""
    claims = check.claims
    if "possibly" in claims:
        when = model.holds(claims["possibly"])
    elif "always" in claims:
        when = ~model.holds(claims["always"])
    elif "never" in claims:
        when = model.holds(claims["never"]) | model.raises(claims["never"])
    else:
        is_due = model.holds(claims["whenever"])
        is_waiting = is_due & ~model.holds(claims["then"])
        _, waited = model.memory("Int", lambda ticks: choice(is_waiting, ticks + model.leap + 1, number(0)))
        is_late = waited >= check.promise.within if check.promise.within > 1 else is_waiting
        when = is_late | model.raises(claims["whenever"]) | (is_due & model.raises(claims["then"]))

    def watch() -> Watcher:
        check.restart()
        return lambda moment: not moment.error and (check.breach(moment.agent, moment.tick) or check.is_met)

    return Goal(model.completes & when, watch, needs_shortest="possibly" not in claims)


def _verdict(player: Player, check: PromiseCheck, goal: Goal) -> Verdict:
    is_possibly = "possibly" in check.claims
    known = check.position, check.promise.model_dump(exclude_defaults=True), goal.depth
    if goal.run:
        run = simplified(player, goal.run, [goal])
        watcher = goal.watch()
        breach = [watcher(moment) for moment in player.moments(run)][-1]
        reason = (
            f"It comes true on tick {run.ticks:,}." if is_possibly else f"So on tick {run.ticks:,}, {breach}."
        )
        if not is_possibly and (goal.doubts or not goal.is_shortest):
            reason += " There may be a shorter run."
        shown = (
            tuple(tell(player, run)),
            scenario(check.name if is_possibly else f"Breaks: {check.name}", run),
        )
        return Verdict(check.name, "proved" if is_possibly else "broken", reason, *known, *shown)
    if goal.is_impossible and is_possibly:
        return Verdict(check.name, "broken", "No run of any length makes it true.", *known)
    if goal.is_impossible:
        return Verdict(check.name, "proved", "It holds in every run, of any length.", *known)
    verb = "fulfils" if is_possibly else "breaks"
    reason = f"No run of up to {counted(goal.depth, 'tick')} was found that {verb} it"
    if goal.doubts:
        reason += f". It depends on {' and '.join(goal.doubts[:3])}, which `verify` does not follow exactly."
    else:
        reason += ", and the time ran out before a proof."
    return Verdict(check.name, "unknown", reason, *known)


def _mistake(player: Player, flaw: Flaw) -> Mistake:
    if not (flaw.goal and flaw.goal.run):
        return Mistake(flaw.kind, flaw.finding)
    run = simplified(player, flaw.goal.run, [flaw.goal])
    if flaw.goal.extend:
        run = cut(run, min(ScenarioRun(flaw.goal.run.steps[:-1]).ticks, run.ticks) + _TICKS_OF_A_FLIP_TOLD)
    story = (*tell(player, run), *["And so on."] * bool(flaw.goal.extend))
    return Mistake(flaw.kind, flaw.finding, story, scenario(flaw.finding.message, run))
