"""The subclasses of Agent that hold a tree's compiled `tick`, and the ways in which it is swapped."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.python_function import compile_tick
from bt_critters.model.status import Status
from bt_critters.runtime.agent import Agent

if TYPE_CHECKING:
    from bt_critters.runtime.tree import Tree


def make_class(tree: Tree, plan: Plan, traced: bool) -> type[Agent]:
    for leaf in plan.leaves.values():
        if leaf.style is Style.VECTORIZED:
            raise ValueFault(f"the leaf `{leaf.name}` is vectorized", "use tree.spawn_many(n)")
    compiled = compile_tick(plan)
    tick = _tick_and_tell if traced else compiled
    return type(
        "Agent",
        (Agent,),
        {"__slots__": (), "tree": tree, "tick": tick, "_usual": tick, "_compiled": compiled},
    )


def divert(agent_class: Any, to_waiting: bool) -> None:
    """Send ticks through the tree's waiting callbacks, or straight on. A flag would slow every tick."""
    agent_class.tick = _tick_after_waiting if to_waiting else agent_class._usual


def retire(agent_class: Any) -> None:
    """A host may have kept `agent.tick` in a variable, so make the outdated function call the current one."""
    agent_class._compiled.__code__ = _tick_again.__code__


def _tick_again(agent: Agent, dt: float = 1) -> Status:
    return agent.tick(dt)


def _tick_after_waiting(agent: Agent, dt: float = 1) -> Status:
    agent.tree._run_waiting()
    return agent.tick(dt)


def _tick_and_tell(agent: Any, dt: float = 1) -> Status:
    status: Status = agent._compiled(dt)
    if agent._trace.listener and agent._trace.active:
        agent._trace.listener()
    return status
