"""Guards around the host's own objects, where a tick tests or traces one."""

from __future__ import annotations

from collections.abc import Mapping
from types import BuiltinMethodType, CoroutineType, GeneratorType, MethodType
from typing import Any

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.operations import if_alive
from bt_critters.language.status import RUNNING
from bt_critters.language.variables import Type, convert

_METHODS = (MethodType, BuiltinMethodType)
_UNFINISHED = (GeneratorType, CoroutineType)
UNCHANGING = frozenset({bool, int, float, str, type(None)})


class Shown(str):
    """Stands in a trace for an object, as it looked at the time."""

    __slots__ = ()
    __repr__ = str.__str__


def truth_of(value: Any, name: str) -> bool:
    """Whether the value of the attribute or query `name` counts as true. One that is no answer is a fault."""
    if value is RUNNING or isinstance(value, _UNFINISHED):
        given = "RUNNING" if value is RUNNING else f"a {type(value).__name__}"
        raise ValueFault(f"`{name}` gave {given}, which is neither true nor false", "run it with `do`")
    if isinstance(value, _METHODS) and value.__name__ == name:
        raise ValueFault(
            f"`{name}` is a method, so it would always count as true",
            "make it a property, or call it in a leaf",
        )
    return bool(value)


def as_declared(value: Any, declared: Type) -> Any:
    """A bool or list variable's value that is of another class. Any sequence will do for a list."""
    if declared.item and hasattr(value, "__getitem__") and not isinstance(value, str | Mapping):
        return value
    return convert(value, declared)


def sighting(agent: Any) -> Any:
    """What a trace keeps of another agent."""
    agent = if_alive(agent)
    return agent.space.sighting(agent) if getattr(agent, "space", None) else as_seen(agent)


def as_seen(value: Any) -> Any:
    """What a trace keeps of a value, so that a later change does not alter the record."""
    kind: Any = type(value)
    if kind in UNCHANGING or kind.__repr__ is object.__repr__:
        return value
    if kind in (list, dict, set) or (kind.__module__, kind.__name__) == ("numpy", "ndarray"):
        return value.copy()
    if kind.__hash__ not in (None, object.__hash__):
        # Only what never changes is hashed by its value.
        return value
    try:
        return Shown(repr(value))
    except Exception:  # Tracing must not change what a tick does.
        return value
