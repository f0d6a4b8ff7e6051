"""Working with the garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar
from weakref import WeakKeyDictionary

Held = TypeVar("Held")


@contextmanager
def without_collection() -> Iterator[None]:
    """Compiling makes many objects that all stay alive, and rescanning them would double a large load."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def still_held(listed: WeakKeyDictionary[Held, None]) -> list[Held]:
    """The members of a weak set that keeps its order. Another thread may add to it meanwhile."""
    return [each for reference in listed.keyrefs() if (each := reference()) is not None]
