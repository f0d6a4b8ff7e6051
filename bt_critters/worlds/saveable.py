"""What an object does so that a saved world can hold it."""

from __future__ import annotations

import inspect
from functools import cache
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from bt_critters.worlds.code import Code


class Saveable:
    """An object that is saved once, however many others refer to it. By default, all its attributes are."""

    def save_state(self) -> Any:
        """Data, which may refer to actors, modules, dataclasses and other Saveables."""
        return dict(vars(self))

    def load_state(self, state: Any) -> None:
        """Take back what `save_state` gave. It may be called twice, the last time after `initialize`."""
        vars(self).update(state)

    @classmethod
    def blank(cls, state: Any, code: Code) -> Self:
        """An instance for `load_state` to fill. Override this if making one needs the state or the code."""
        return cls() if needs_no_arguments(cls) else cls.__new__(cls)


@cache
def needs_no_arguments(kind: type) -> bool:
    try:
        inspect.signature(kind).bind()
    except TypeError:
        return False
    return True
