"""The subclasses of Agent that hold a tree's compiled `tick`, and the ways in which it is swapped."""

from __future__ import annotations

import sys
import time
from _thread import RLock, get_ident
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from operator import attrgetter
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple

from bt_critters.agents.agent import Agent, tick_and_tell
from bt_critters.agents.blackboard import seat_of
from bt_critters.agents.guests import receive
from bt_critters.agents.parting import parting_class
from bt_critters.agents.sending import Inboxes
from bt_critters.base.errors import Error
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.compiler.python.function import compile_tick
from bt_critters.language.status import Status
from bt_critters.language.variables import VECTORS

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

MAX_TICK_WAIT_SECONDS = 5


class _Made(NamedTuple):
    agent_class: Any
    tick: Callable[..., Status]
    compiled: Callable[..., Status]


class AgentClasses:
    """The two classes for the agents of one edition of a tree, each compiled when it is first needed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._made: list[_Made] = []
        self._unpaused: dict[type, Callable[..., Status]] = {}
        self._gate = RLock()
        self._is_replaced = False

    @cached_property
    def plain(self) -> type[Agent]:
        self._tree.require_leaves()
        return self._make(self._tree.plan, traced=False)

    @cached_property
    def traced_plan(self) -> Plan:
        return make_plan(self._tree.definition, self._tree.host, tracing=True)

    @cached_property
    def traced(self) -> type[Agent]:
        return self._make(self.traced_plan, traced=True)

    def unpaused(self, traced: bool = False) -> Callable[..., Status]:
        """The tick for clean-ups, which run while a reload has the tick itself paused."""
        return self._unpaused[self.traced if traced else self.plain]

    def _make(self, plan: Plan, traced: bool) -> type[Agent]:
        compiled = compile_tick(plan)
        tick = tick_and_tell if traced else compiled
        namespace: dict[str, object] = {
            "tree": self._tree,
            "tick": tick,
            "_compiled": compiled,
            "_gate": self._gate,
            "_inboxes": Inboxes(plan),
            "_receive": receive,
            "running_plan": self._tree.plan,
            "_parting_class": lambda agent: parting_class(type(agent)),
        }
        if plan.definition.groups:
            namespace["groups"] = vars(Agent)["_groups"]
        if any(variable.type in VECTORS for variable in plan.definition.blackboard.values()):
            namespace["alive"] = property(attrgetter("blackboard._seat.alive"))
        namespace["space"] = property(lambda agent: seat_of(agent.blackboard).space if agent.alive else None)
        made = type(
            "Agent", (Agent,), {"__slots__": (), "__module__": __name__, "_classes": self, **namespace}
        )
        self._unpaused[made] = FunctionType(compiled.__code__, compiled.__globals__)
        self._made.append(_Made(made, tick, compiled))
        if self._tree.waiting:
            self.run_waiting_first(True)
        return made

    def run_waiting_first(self, wanted: bool) -> None:
        """Send ticks through the tree's waiting callbacks, or straight on. A flag would slow every tick."""
        for agent_class, tick, _ in tuple(self._made):
            agent_class.tick = _tick_after_waiting if wanted else tick

    def replaced_by(self, successor: AgentClasses) -> AgentClasses:
        """Hand the tree over to the classes of its edit. Call it while `paused`."""
        self._is_replaced, successor._tree = True, self._tree
        for made in successor._made:
            made.agent_class.tree = self._tree
        successor.run_waiting_first(bool(self._tree.waiting))
        return successor

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No tick of these classes runs in the block: those under way are waited for, and new ones wait.

        A host may have kept `agent.tick` in a variable, so it is the compiled function itself that is made
        to wait and then call the current one.
        """
        with self._gate:
            codes = {made.compiled: made.compiled.__code__ for made in self._made}
            for compiled in codes:
                compiled.__code__ = _tick_again.__code__
            try:
                _wait_for_ticks(list(codes.values()))
                yield
            finally:
                if not self._is_replaced:
                    for compiled, code in codes.items():
                        compiled.__code__ = code


def _wait_for_ticks(codes: list[CodeType]) -> None:
    """Looking at the stacks here spares every tick the cost of a lock."""
    from traceback import walk_stack

    deadline = time.monotonic() + MAX_TICK_WAIT_SECONDS
    while ticking := {
        thread
        for thread, top in sys._current_frames().items()
        if any(frame.f_code is code for frame, _ in walk_stack(top) for code in codes)
    }:
        if get_ident() in ticking:
            raise Error(
                "a leaf cannot reload the tree of the agent that is ticking it; do that after tick() returns"
            )
        if time.monotonic() > deadline:
            raise Error("a tick of this tree on another thread has not ended; reload once it has")
        time.sleep(0.001)


def _tick_again(agent: Any, dt: float = 1) -> Status:
    with agent._gate:
        pass
    status: Status = agent.tick(dt)
    return status


def _tick_after_waiting(agent: Agent, dt: float = 1) -> Status:
    agent.tree.run_waiting()
    return agent.tick(dt)
