"""A Behaviour holds the state of one run, so it belongs to one agent at a time."""

from __future__ import annotations

import gc
import weakref

from bt_critters.bridges.py_trees.driving import RUNNING, Behaviour, interrupt
from bt_critters.compiler.faults import ValueFault

_OWNER = "bt_critters_agent"


def claim(behaviour: Behaviour, agent: object, fix: str) -> bool:
    """Give a Behaviour to an agent for as long as that lives. True if it has had no other."""
    claimed = getattr(behaviour, _OWNER, None)
    if claimed and claimed() not in (None, agent):
        # An agent that is only garbage by now must not count.
        gc.collect()
        if claimed() is not None:
            message = f"the py_trees behaviour `{behaviour.name}` already belongs to another agent"
            raise ValueFault(message, fix)
    setattr(behaviour, _OWNER, weakref.ref(agent))
    if behaviour.status is RUNNING:
        interrupt(behaviour)
    return claimed is None


def release(behaviour: Behaviour) -> None:
    setattr(behaviour, _OWNER, None)
