"""What an object does so that a saved world can hold it."""

from __future__ import annotations

import copy
import dataclasses
from collections import deque
from functools import lru_cache
from types import MethodType
from typing import TYPE_CHECKING, Any, Self

from bt_critters.base.signatures import signature_of

if TYPE_CHECKING:
    from bt_critters.agents.code import Code


class Saveable:
    """An object that is saved once, however many others refer to it. By default, all its attributes are."""

    def save_state(self) -> Any:
        """Data, which may refer to actors, modules, dataclasses and other Saveables."""
        state: Any = object.__getstate__(self)
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        return {**(attributes or {}), **slots}

    def load_state(self, state: Any) -> None:
        """Take back what `save_state` gave. It may be called twice, the last time after `initialize`."""
        for name, value in state.items():
            object.__setattr__(self, name, value)

    @classmethod
    def blank(cls, state: Any, code: Code) -> Self:
        """An instance for `load_state` to fill. Override this if making one needs the state or the code."""
        return cls() if needs_no_arguments(cls) else cls.__new__(cls)


def needs_no_arguments(kind: type[Any]) -> bool:
    return _binds_to_one(kind.__init__)


# Reading a signature takes longer than all else that resuming does for a module.
@lru_cache(maxsize=256)
def _binds_to_one(constructor: Any) -> bool:
    try:
        signature_of(constructor).bind(None)
    except TypeError:
        return False
    return True


def copied_state(value: Any, copies: dict[int, Any]) -> Any:
    """Containers, arrays and dataclasses are copied. Any other object is shared, unless it is in `copies`."""
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, MethodType):
        return MethodType(value.__func__, copies.get(id(value.__self__), value.__self__))
    if type(value) is tuple:
        return tuple(copied_state(item, copies) for item in value)
    is_record = dataclasses.is_dataclass(type(value)) and not isinstance(value, Saveable)
    is_array = hasattr(type(value), "__array_finalize__")  # Asking NumPy would load it.
    if not (is_record or is_array or isinstance(value, list | deque | dict | set | bytearray)):
        return value
    twin = copies[id(value)] = copy.copy(value)
    if is_record:
        for field in dataclasses.fields(value):
            object.__setattr__(twin, field.name, copied_state(getattr(value, field.name), copies))
    elif isinstance(value, list | deque | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            twin[key] = copied_state(item, copies)
    return twin
