"""The subclasses of Agent that hold a tree's compiled `tick`, and the ways in which it is swapped."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from bt_critters.agents.agent import Agent
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.python.function import compile_tick
from bt_critters.language.status import Status

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

MAX_TICK_WAIT_SECONDS = 5


def make_class(tree: Tree, plan: Plan, traced: bool) -> type[Agent]:
    for leaf in plan.leaves.values():
        if leaf.style is Style.VECTORIZED:
            raise ValueFault(f"the leaf `{leaf.name}` is vectorized", "use tree.spawn_many(n)")
    compiled = compile_tick(plan)
    tick = _tick_and_tell if traced else compiled
    ticks = {"tick": tick, "_usual": tick, "_compiled": compiled}
    return type("Agent", (Agent,), {"__slots__": (), "tree": tree, "_gate": nullcontext(), **ticks})


def divert(agent_class: Any, to_waiting: bool) -> None:
    """Send ticks through the tree's waiting callbacks, or straight on. A flag would slow every tick."""
    agent_class.tick = _tick_after_waiting if to_waiting else agent_class._usual


@contextmanager
def retiring(classes: Sequence[Any]) -> Iterator[None]:
    """No tick of these classes runs in the block, which is to empty `classes` and move their agents on.

    Ticks under way on other threads are waited for, and new ones wait. A host may have kept `agent.tick` in
    a variable, so it is the compiled function itself that is made to call the current one.
    """
    from threading import RLock

    codes = {each: each._compiled.__code__ for each in classes}
    with (gate := RLock()):
        for each in codes:
            each._gate, each._compiled.__code__ = gate, _tick_again.__code__
        try:
            _wait_for_ticks({id(code) for code in codes.values()})
            yield
        finally:
            # A refused edit leaves the classes in use.
            for each in codes.keys() & classes:
                each._compiled.__code__ = codes[each]


def _wait_for_ticks(codes: set[int]) -> None:
    """Looking at the stacks here spares every tick the cost of a lock."""
    from traceback import walk_stack

    deadline = time.monotonic() + MAX_TICK_WAIT_SECONDS
    while any(
        id(frame.f_code) in codes for top in sys._current_frames().values() for frame, _ in walk_stack(top)
    ):
        if time.monotonic() > deadline:
            raise Error("a tick of this tree on another thread has not ended; reload once it has")
        time.sleep(0.001)


def _tick_again(agent: Any, dt: float = 1) -> Status:
    with agent._gate:
        pass
    status: Status = agent.tick(dt)
    return status


def _tick_after_waiting(agent: Agent, dt: float = 1) -> Status:
    agent.tree._run_waiting()
    return agent.tick(dt)


def _tick_and_tell(agent: Any, dt: float = 1) -> Status:
    status: Status = agent._compiled(dt)
    if agent._trace.listener and agent._trace.active:
        agent._trace.listener()
    return status
