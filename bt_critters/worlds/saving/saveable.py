"""What an object does so that a saved world can hold it."""

from __future__ import annotations

import inspect
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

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
        inspect.signature(constructor).bind(None)
    except TypeError:
        return False
    return True
