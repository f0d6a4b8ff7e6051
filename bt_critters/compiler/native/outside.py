"""The host's numbers and arrays that a compiled leaf reaches through a global or `agent.context`.

Numba would freeze them. Here they are looked up before each run, so a crowd sees what an agent would.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.columns import float_bits

# The context of a tree that is only being checked.
UNKNOWN = object()
# A list or tuple is copied for each run, so a longer one should be an array.
_LONGEST_ROW = 64
_SCALARS = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}


@dataclass(frozen=True)
class ContextPath:
    """The way to a value. `written` is how the leaf says it, and `find` takes the crowd's context."""

    written: str
    find: Callable[[Any], Any] = field(compare=False)
    # The `id` of the module's globals, or of the closure's cell. It is 0 for the context.
    root: int = 0

    def attribute(self, name: str) -> ContextPath:
        return ContextPath(
            f"{self.written}.{name}", lambda context: getattr(self.find(context), name), self.root
        )

    def item(self, key: object) -> ContextPath:
        return ContextPath(f"{self.written}[{key!r}]", lambda context: self.find(context)[key], self.root)


class Shape(NamedTuple):
    """A number; a row of `length` numbers; or an array with `dimensions`."""

    dtype: np.dtype[Any]
    length: int | None = None
    dimensions: int | None = None
    is_dense: bool = False
    is_writable: bool = False
    # The class of a named row, such as a vector.
    kind: type | None = None
    # In a tuple, any other value that the code was compiled for, such as a function that it calls.
    fixed: tuple[object] | None = None

    @property
    def size(self) -> int:
        """In words. An array has its address, its size, and then its lengths and its strides."""
        if self.fixed:
            return 0
        return (self.length or 1) if self.dimensions is None else 2 + 2 * self.dimensions


def fixed(value: object) -> Shape:
    return Shape(np.dtype(object), fixed=(value,))


def shape_of(value: Any) -> Shape | None:
    """None for any other object."""
    if type(value) in (np.ndarray, np.memmap, np.recarray):
        is_usable = value.dtype.isnative and not value.dtype.hasobject
        flags = value.flags
        return (
            Shape(value.dtype, None, value.ndim, flags.c_contiguous, flags.writeable) if is_usable else None
        )
    if isinstance(value, tuple | list) and len(value) <= _LONGEST_ROW:
        shapes = set(map(shape_of, value))
        if not shapes or not all(shape and shape.size == 1 and shape.length is None for shape in shapes):
            return None
        kind = type(value) if hasattr(value, "_fields") else None
        return Shape(np.result_type(*[shape.dtype for shape in shapes if shape]), len(value), kind=kind)
    if isinstance(value, int | float | np.number | np.bool_):
        name = _SCALARS.get(np.asarray(value).dtype.kind)
        return Shape(np.dtype(name)) if name and (name != "int64" or INT_MIN <= value <= INT_MAX) else None
    return None


def words_of(value: Any, shape: Shape) -> list[int]:
    if shape.fixed:
        return []
    if shape.dimensions is not None:
        return [value.ctypes.data, value.size, *value.shape, *value.strides]
    return [*map(float_bits if shape.dtype.kind == "f" else int, value if shape.length else [value])]


def found(path: ContextPath, shape: Shape, context: Any, known: object = None) -> Any:
    """The value at `path` if it still has this shape, as `known` had, and else None."""
    try:
        value = path.find(context)
    except (AttributeError, LookupError, TypeError, ValueError):
        return None
    if shape.fixed:
        return shape if type(value) is type(shape.fixed[0]) and value == shape.fixed[0] else None
    return value if (value is known and type(value) is not list) or shape_of(value) == shape else None
