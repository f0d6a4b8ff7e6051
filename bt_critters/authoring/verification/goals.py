"""A goal is something that might happen on a tick. Every question to the solver is whether one can."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bt_critters.agents.tracing.trace import TickTrace
from bt_critters.authoring.verification.script import Step
from bt_critters.authoring.verification.terms import FALSE, Term
from bt_critters.base.errors import TickError


class AfterTick(NamedTuple):
    """A real agent, just after a tick. `error` is what that tick raised."""

    agent: Any
    tick: TickTrace
    error: TickError | None


class ScenarioRun(NamedTuple):
    """The steps of a scenario."""

    steps: list[Step]
    seed: int = 0

    @property
    def ticks(self) -> int:
        return sum(step.get("ticks", 1) for step in self.steps)


Watcher = Callable[[AfterTick], object]


@dataclass(eq=False)
class Goal:
    """`when` is the goal in the model. `watch` makes a test for it, to call on each tick of one real run.

    A goal that `is_plain` counts only if everyday values reach it. One that has a `horizon` is not sought
    in longer runs. `extend` adds to a run whatever more it needs to show the goal on a real agent.

    The rest is what is known so far. `depth` counts the ticks within which no real run was found. `doubts`
    say why the model reaches a goal that no real agent was made to, and rule out a proof.
    """

    when: Term
    watch: Callable[[], Watcher]
    needs_shortest: bool = False
    is_plain: bool = False
    horizon: int | None = None
    extend: Callable[[list[Step]], list[list[Step]]] | None = None

    run: ScenarioRun | None = None
    is_shortest: bool = False
    is_impossible: bool = False
    is_in_model: bool = False
    depth: int = 0
    doubts: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.is_impossible = self.when is FALSE

    @property
    def is_sought(self) -> bool:
        if self.run:
            return self.needs_shortest and not self.is_shortest and self.depth + 1 < self.run.ticks
        return not self.is_impossible and (self.horizon is None or self.depth < self.horizon)

    @property
    def may_be_impossible(self) -> bool:
        return self.is_sought and not (self.run or self.is_in_model)
