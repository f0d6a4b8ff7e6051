"""Ticks and stops py_trees Behaviours as py_trees would, without its generators and log messages.

All state stays in the Behaviours' own fields, and is read afresh on each tick. So a program may stop, edit or
read them between ticks, and py_trees' own methods can take over at any node.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from bt_critters.bridges.py_trees.library import VERSION, py_trees
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.status import Status

Behaviour = py_trees.behaviour.Behaviour
TheirStatus = py_trees.common.Status
Visit = Callable[[Behaviour], None] | None

SUCCESS, FAILURE = TheirStatus.SUCCESS, TheirStatus.FAILURE
RUNNING, INVALID = TheirStatus.RUNNING, TheirStatus.INVALID
THEIRS = {Status.SUCCESS: SUCCESS, Status.FAILURE: FAILURE, Status.RUNNING: RUNNING}

_SUCCEEDED, _FAILED, _RUNS = Status.SUCCESS, Status.FAILURE, Status.RUNNING
_ON_ALL, _ON_ONE = py_trees.common.ParallelPolicy.SuccessOnAll, py_trees.common.ParallelPolicy.SuccessOnOne
_STOPS_IDLE_BRANCHES = VERSION < (2, 4)


def tick(agent: object, behaviour: Any, visit: Visit = None) -> Status:
    """One tick, as a leaf. `visit` gets each node that `behaviour.tick()` would yield, at the same moment."""
    status = behaviour.bt_critters_tick(behaviour, visit)
    if visit:
        visit(behaviour)
    return _RUNS if status is RUNNING else _SUCCEEDED if status is SUCCESS else _FAILED


def interrupt(behaviour: Any) -> None:
    """What `behaviour.stop(INVALID)` does."""
    behaviour.bt_critters_stop(behaviour)


def _not_a_status(behaviour: Behaviour, status: object) -> ValueFault:
    return ValueFault(
        f"the py_trees behaviour `{behaviour.name}` answered {status!r:.60}",
        "return SUCCESS, FAILURE or RUNNING of py_trees.common.Status from its `update`",
    )


# Each of these gives the node's new status, and leaves the visit of the node itself to its caller.


def _tick_leaf(leaf: Any, visit: Visit) -> Any:
    if leaf.status is not RUNNING:
        leaf.initialise()
    status = leaf.update()
    if status is not RUNNING:
        if status is not SUCCESS and status is not FAILURE:
            raise _not_a_status(leaf, status)
        leaf.terminate(status)
    leaf.status = status
    return status


def _tick_whole(behaviour: Any, visit: Visit) -> Any:
    for node in behaviour.tick():
        if visit and node is not behaviour:
            visit(node)
    status = behaviour.status
    if status is not RUNNING and status is not SUCCESS and status is not FAILURE:
        raise _not_a_status(behaviour, status)
    return status


def _tick_sequence(sequence: Any, visit: Visit) -> Any:
    children, child, status = sequence.children, None, SUCCESS
    if sequence.status is not RUNNING:
        for child in children:
            if child.status is not INVALID:
                child.bt_critters_stop(child)
    elif sequence.memory and (current := sequence.current_child) is not None and current is not children[0]:
        children = children[children.index(current) :]
    for child in children:
        sequence.current_child = child
        status = child.bt_critters_tick(child, visit)
        if visit:
            visit(child)
        if status is not SUCCESS:
            if child is not children[-1] and not sequence.memory:
                _stop_after(child, children)
            break
    sequence.status = status
    return status


def _tick_selector(selector: Any, visit: Visit) -> Any:
    children, child = selector.children, None
    if selector.status is not RUNNING:
        selector.current_child = children[0] if children else None
    elif selector.memory:
        if selector.current_child is None:
            return _tick_whole(selector, visit)
        first = children.index(selector.current_child)
        for child in children[:first]:
            if child.status is not INVALID or _STOPS_IDLE_BRANCHES:
                child.bt_critters_stop(child)
        children = children[first:]
    for child in children:
        status = child.bt_critters_tick(child, visit)
        if visit:
            visit(child)
        if status is not FAILURE:
            if child is not selector.current_child:
                selector.current_child = child
                _stop_after(child, children)
            selector.status = status
            return status
    selector.status, selector.current_child = FAILURE, child
    return FAILURE


def _tick_parallel(parallel: Any, visit: Visit) -> Any:
    children, policy = parallel.children, parallel.policy
    if not children or (type(policy) is not _ON_ALL and type(policy) is not _ON_ONE):
        if not children or type(policy) is not py_trees.common.ParallelPolicy.SuccessOnSelected:
            return _tick_whole(parallel, visit)
        parallel.validate_policy_configuration()
    if parallel.status is not RUNNING:
        for child in children:
            if child.status is not INVALID:
                child.bt_critters_stop(child)
        parallel.current_child = None
    for child in children:
        if child.status is not SUCCESS or not policy.synchronise:
            child.bt_critters_tick(child, visit)
            if visit:
                visit(child)
    status, parallel.current_child = _verdict(children, policy)
    if status is not RUNNING:
        _stop_running(children)
    parallel.status = status
    return status


def _verdict(children: list[Behaviour], policy: Any) -> tuple[Any, Behaviour]:
    """A parallel's status, and the child that decides it."""
    for child in children:
        if child.status is FAILURE:
            return FAILURE, child
    if type(policy) is _ON_ONE:
        for child in reversed(children):
            if child.status is SUCCESS:
                return SUCCESS, child
        return RUNNING, children[-1]
    for child in children if type(policy) is _ON_ALL else policy.children:
        if child.status is not SUCCESS:
            return RUNNING, children[-1]
    return SUCCESS, child


def _tick_decorator(decorator: Any, visit: Visit) -> Any:
    if decorator.status is not RUNNING:
        decorator.initialise()
    child = decorator.decorated
    child.bt_critters_tick(child, visit)
    if visit:
        visit(child)
    status = decorator.update()
    if status is not RUNNING:
        if status is not SUCCESS and status is not FAILURE:
            raise _not_a_status(decorator, status)
        decorator.terminate(status)
        if child.status is RUNNING:
            child.bt_critters_stop(child)
    decorator.status = status
    return status


def _tick_guard(guard: Any, visit: Visit) -> Any:
    result = guard.condition()
    if result is True or result is SUCCESS or result is RUNNING or result is INVALID:
        return _tick_decorator(guard, visit)
    if result is not False and result is not FAILURE:
        raise ValueFault(f"the guard's condition gave {result!r:.60}", "return a bool or a py_trees Status")
    guard.terminate(FAILURE)
    _stop_running([guard.decorated])
    guard.status = FAILURE
    return FAILURE


def _tick_one_shot(one_shot: Any, visit: Visit) -> Any:
    return (_tick_whole if one_shot.final_status else _tick_decorator)(one_shot, visit)


# py_trees tells finished nodes of an interruption too, and a leaf may count on that.


def _stop_leaf(leaf: Any) -> None:
    leaf.terminate(INVALID)
    leaf.status = INVALID


def _stop_whole(behaviour: Any) -> None:
    behaviour.stop(INVALID)


def _stop_composite(composite: Any) -> None:
    composite.current_child = None
    for child in composite.children:
        if child.status is not INVALID:
            child.bt_critters_stop(child)
    composite.status = INVALID


def _stop_parallel(parallel: Any) -> None:
    _stop_running(parallel.children)
    _stop_composite(parallel)


def _stop_decorator(decorator: Any) -> None:
    decorator.terminate(INVALID)
    child = decorator.decorated
    child.bt_critters_stop(child)
    decorator.status = INVALID


def _stop_running(children: Iterable[Any]) -> None:
    for child in children:
        if child.status is RUNNING:
            child.bt_critters_stop(child)


def _stop_after(last: Behaviour, children: list[Any]) -> None:
    for child in reversed(children):
        if child is last:
            return
        if child.status is not INVALID:
            break
    for child in children[children.index(last) + 1 :]:
        if child.status is not INVALID:
            child.bt_critters_stop(child)


class _Shortcut(NamedTuple):
    """Our two functions, for a Behaviour whose `methods` are those of the `stock` class."""

    stock: type
    methods: tuple[str, ...]
    tick: Callable[[Any, Visit], Any]
    stop: Callable[[Any], None]


_TICKING, _HOOKS = ("tick", "stop"), ("tick", "stop", "initialise", "terminate")
_SHORTCUTS = (
    _Shortcut(py_trees.composites.Sequence, _HOOKS, _tick_sequence, _stop_composite),
    _Shortcut(py_trees.composites.Selector, _HOOKS, _tick_selector, _stop_composite),
    _Shortcut(py_trees.composites.Parallel, _HOOKS, _tick_parallel, _stop_parallel),
    _Shortcut(py_trees.decorators.Decorator, _TICKING, _tick_decorator, _stop_decorator),
    _Shortcut(py_trees.decorators.EternalGuard, _TICKING, _tick_guard, _stop_decorator),
    _Shortcut(py_trees.decorators.OneShot, _TICKING, _tick_one_shot, _stop_decorator),
    _Shortcut(Behaviour, _TICKING, _tick_leaf, _stop_leaf),
)
_BY_TICK = {shortcut.stock.tick: shortcut for shortcut in _SHORTCUTS}  # type: ignore[attr-defined]


def inherits(thing: object, stock: type, methods: Iterable[str]) -> bool:
    """Whether these methods are the `stock` class's own, overridden by no subclass and on no instance."""
    return all(getattr(getattr(thing, name), "__func__", None) is getattr(stock, name) for name in methods)


def _learn(behaviour: Any) -> Any:
    """Choose a Behaviour's two functions, the first time that it is met."""
    found = _BY_TICK.get(getattr(behaviour.tick, "__func__", None))
    if found and inherits(behaviour, found.stock, found.methods):
        behaviour.bt_critters_tick, behaviour.bt_critters_stop = found.tick, found.stop
    else:
        behaviour.bt_critters_tick, behaviour.bt_critters_stop = _tick_whole, _stop_whole
    return behaviour


# With these defaults, a node that is added to a running tree needs no test in the loops above.
Behaviour.bt_critters_tick = staticmethod(lambda new, visit: _learn(new).bt_critters_tick(new, visit))  # type: ignore[attr-defined]
Behaviour.bt_critters_stop = staticmethod(lambda new: _learn(new).bt_critters_stop(new))  # type: ignore[attr-defined]
