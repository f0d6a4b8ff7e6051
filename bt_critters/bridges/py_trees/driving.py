"""Ticks and stops py_trees Behaviours as py_trees would, without its generators and log messages."""

from __future__ import annotations

import gc
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from bt_critters.bridges.py_trees.library import py_trees
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status

Behaviour = py_trees.behaviour.Behaviour
TheirStatus = py_trees.common.Status

THEIR_SUCCESS, THEIR_FAILURE = TheirStatus.SUCCESS, TheirStatus.FAILURE
THEIR_RUNNING, INVALID = TheirStatus.RUNNING, TheirStatus.INVALID
THEIRS = {SUCCESS: THEIR_SUCCESS, FAILURE: THEIR_FAILURE, RUNNING: THEIR_RUNNING}
_OWNER = "_bt_critters_agent"


def inherits(behaviour: Behaviour, stock: type, methods: Iterable[str]) -> bool:
    """Whether these methods are the `stock` class's own, overridden by no subclass and on no instance."""
    return isinstance(behaviour, stock) and all(
        getattr(getattr(behaviour, name), "__func__", None) is getattr(stock, name) for name in methods
    )


def is_plain(behaviour: Behaviour) -> bool:
    return inherits(behaviour, Behaviour, ("tick", "stop"))


def tick_plain(agent: Any, behaviour: Behaviour) -> Status:
    """One tick of a Behaviour that `is_plain`."""
    if behaviour.status is not THEIR_RUNNING:
        behaviour.initialise()
    status = behaviour.update()
    if status is THEIR_RUNNING:
        behaviour.status = status
        return RUNNING
    if status is not THEIR_SUCCESS and status is not THEIR_FAILURE:
        raise _not_a_status(behaviour, status)
    behaviour.terminate(status)
    behaviour.status = status
    return SUCCESS if status is THEIR_SUCCESS else FAILURE


def tick_whole(agent: Any, behaviour: Behaviour) -> Status:
    """One tick of any Behaviour, by its own `tick`."""
    for _ in behaviour.tick():
        pass
    return ours(behaviour, behaviour.status)


def ticker(behaviour: Behaviour) -> Callable[[Any, Behaviour], Status]:
    return tick_plain if is_plain(behaviour) else tick_whole


def ours(behaviour: Behaviour, status: object) -> Status:
    if status is THEIR_RUNNING:
        return RUNNING
    if status is not THEIR_SUCCESS and status is not THEIR_FAILURE:
        raise _not_a_status(behaviour, status)
    return SUCCESS if status is THEIR_SUCCESS else FAILURE


def _not_a_status(behaviour: Behaviour, status: object) -> ValueFault:
    return ValueFault(
        f"the py_trees behaviour `{behaviour.name}` answered {status!r:.60}",
        "return SUCCESS, FAILURE or RUNNING of py_trees.common.Status from its `update`",
    )


def claim(behaviour: Behaviour, agent: Any, fix: str) -> bool:
    """Give a Behaviour, which holds the state of one run, to one agent. True if it has had no other."""
    claimed = vars(behaviour).get(_OWNER)
    owner = claimed and claimed()
    if owner is not None and owner is not agent:
        # An agent that is only garbage by now must not count.
        del owner
        gc.collect()
        if claimed and claimed() is not None:
            raise ValueFault(
                f"the py_trees behaviour `{behaviour.name}` already belongs to another agent", fix
            )
    vars(behaviour)[_OWNER] = weakref.ref(agent)
    if behaviour.status is THEIR_RUNNING:
        behaviour.stop(INVALID)
    return claimed is None


def release(behaviour: Behaviour) -> None:
    vars(behaviour).pop(_OWNER, None)
