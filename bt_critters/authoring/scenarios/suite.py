"""Runs scenario files, and counts which nodes they reach."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from bt_critters.agents.agent import Agent
from bt_critters.agents.tracing.showing import show
from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.calls import LeafCall, Pattern, parse_pattern, same
from bt_critters.authoring.scenarios.file import Key, read_scenarios
from bt_critters.authoring.scenarios.format import Step
from bt_critters.authoring.scenarios.signs import Sign
from bt_critters.authoring.scenarios.stage import CritterStage, Stage
from bt_critters.base.errors import Error, Finding, Position, printable
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.numbers import counted
from bt_critters.language.kinds import NodeKind
from bt_critters.language.outline import Place
from bt_critters.language.status import Status


class Result(NamedTuple):
    """One scenario's outcome. It stops at its first failing step, and `explanation` is of the latest tick."""

    name: str
    position: Position
    failures: list[Finding]
    explanation: str = ""

    @property
    def passed(self) -> bool:
        return not self.failures

    def __str__(self) -> str:
        why = printable(textwrap.indent(self.explanation, "    "))
        return "\n".join([*map(str, self.failures), *filter(None, [why])])


class Suite:
    """A scenario file, ready to run."""

    def __init__(self, path: PathLike, kinds: Iterable[NodeKind] = ()) -> None:
        self._file = read_scenarios(read_source(path), kinds)
        self.tree: Tree = self._file.tree
        self._stage = (CritterStage if self.tree.definition.critter else Stage)(self._file)
        self.names = [scenario.name for scenario in self._file.content.scenarios]
        self._promises = self._file.promise_checks()
        self._breaches: list[Finding] = []
        self._visits: Counter[int] = Counter()

    @property
    def visits(self) -> Counter[int]:
        """Each node's ticks over the scenarios run so far, counted as a trace counts them."""
        return self._visits.copy()

    def run_all(self) -> list[Result]:
        return [self.run(number) for number in range(len(self.names))]

    def position(self, number: int) -> Position:
        return self._file.at("scenarios", number)

    def run(self, number: int, watch: Callable[[Agent], object] | None = None) -> Result:
        """Run the scenario at this index in `names`, with an agent and shared variables of its own.

        `watch` is given that agent, already traced, before its first tick.
        """
        scenario = self._file.content.scenarios[number]
        self._stage.start(scenario.seed)
        trace = self._stage.agent.trace()
        if watch:
            watch(self._stage.agent)
        self._stage.arrange(self._file.content)
        self._stage.arrange(scenario)
        for promise in self._promises:
            promise.restart()
        failures: list[Finding] = []
        self._breaches = []
        banned = self._file.signs(scenario.never, "scenarios", number, "never")
        for at, step in enumerate(scenario.steps):
            if failures := list(self._failures(step, ("scenarios", number, "steps", at), banned)):
                break
        self._visits += trace.visits
        explanation = trace.explain() if failures and len(trace) and 0 in trace.last.statuses else ""
        return Result(scenario.name, self.position(number), failures, explanation)

    def _tick(self) -> Status:
        status, agent = self._stage.tick(), self._stage.agent
        for promise in self._promises:
            if breach := promise.breach(agent):
                message = f"at time {agent.now:g}, the promise `{promise.name}` is broken: {breach}"
                self._breaches.append(Finding(promise.position, message))
        return status

    def _ticks(self, step: Step, key: Key, banned: list[Sign]) -> Iterator[Status]:
        """They stop at the first breach, or when the step's `until` shows."""
        stage = self._stage
        banned = banned + self._file.signs(step.never, *key, "never")
        goals = self._file.signs(step.until, *key, "until")
        if step.halt:
            stage.agent.halt()
            self._watch_for([sign for sign in banned if sign.is_action])
        for _ in range(step.tick_count):
            if self._breaches:
                return
            stage.latest_calls.clear()
            yield self._tick()
            self._watch_for(banned)
            if any(goal.shows(stage.agent, stage.latest_calls) for goal in goals):
                return
        for goal in () if self._breaches else goals:
            message = f"after {counted(step.tick_count, 'tick')}, `{goal.text}` has still not "
            message += "run" if goal.is_action else "come true"
            self._breaches.append(Finding(goal.position, f"at time {stage.agent.now:g}, {message}"))

    def _watch_for(self, banned: list[Sign]) -> None:
        agent = self._stage.agent
        for sign in banned:
            if sign.shows(agent, self._stage.latest_calls):
                fault = (
                    "ran, which it never should" if sign.is_action else "is true, which it never should be"
                )
                self._breaches.append(Finding(sign.position, f"at time {agent.now:g}, `{sign.text}` {fault}"))

    def _failures(self, step: Step, key: Key, banned: list[Sign]) -> Iterator[Finding]:
        agent = self._stage.agent
        self._stage.arrange(step)
        try:
            statuses = list(self._ticks(step, key, banned))
        except (Error, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            # What a tree reads of the scenario's objects can raise Python's own errors.
            told = "\n".join([str(error), *getattr(error, "__notes__", ())])
            yield Finding(self._file.at(*key), f"this step's tick stopped with an error:\n{told}")
            return
        yield from self._breaches
        for part, expected, actual in () if self._breaches else self._differences(step, statuses):
            message = f"at time {agent.now:g}, expected {expected}, but got {actual}"
            yield Finding(self._file.at(*key, "expect", *part), message)

    def _differences(self, step: Step, statuses: list[Status]) -> Iterator[tuple[Key, str, str]]:
        expect = step.expect
        words = [status.name.lower() for status in statuses]
        if expect.status and (actual := words[-len(expect.status) :]) != expect.status:
            yield ("status",), ", ".join(expect.status), ", ".join(actual)
        for section, texts, calls in (
            ("actions", expect.actions, list(self._stage.ran.values())),
            ("halted", expect.halted, self._stage.halted),
        ):
            wanted = [parse_pattern(text) for text in texts or ()]
            if texts is not None and not (
                len(wanted) == len(calls) and all(map(Pattern.matches, wanted, calls))
            ):
                yield (section,), f"{section} {_listing(texts)}", _listing(calls)
        for name, value in expect.variables.items():
            if not same(value, held := self._stage.variable(name)):
                yield ("variables", name), f"{name} = {show(value)}", show(held)
        trace = self._stage.agent.trace()
        for name, word in expect.nodes.items():
            answer = trace.last.status(name) if len(trace) else None
            if word != (answered := "idle" if answer is None else answer.name.lower()):
                yield ("nodes", name), f"`{name}` to be {word}", answered


def unvisited(tree: Tree, visits: Counter[int]) -> list[Place]:
    """The top of each branch that never ran."""
    missed = (place for place in tree.plan.places if not visits[place.index])
    return [place for place in missed if place.parent is None or visits[place.parent.index]]


def _listing(calls: list[str] | list[LeafCall], most: int = 20) -> str:
    return f"[{', '.join(map(str, calls[:most]))}{f', and {len(calls) - most} more' * (len(calls) > most)}]"
