"""Vectors as Python values. They never change, so whoever is handed one has a copy."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Set
from numbers import Real
from typing import Any, NamedTuple, Self


class _Arithmetic(tuple[float, ...]):
    """A leaf's `+` must add, as the tree's does, where a plain tuple's would join."""

    __slots__ = ()

    def __new__(cls, *parts: Any, **named: float) -> Self:
        """Takes its numbers, or one sequence of them."""
        given = parts[0] if len(parts) == 1 and not named else tuple(super().__new__(cls, *parts, **named))
        made: Self = as_vector(given, cls)
        return made

    def _combined(self, combine: Callable[[float, float], float], others: Iterable[float]) -> Self:
        return tuple.__new__(type(self), map(combine, self, others))

    def __add__(self, other: Iterable[float]) -> Self:  # type: ignore[override]
        return self._combined(operator.add, as_vector(other, type(self)))

    def __sub__(self, other: Iterable[float]) -> Self:
        return self._combined(operator.sub, as_vector(other, type(self)))

    def __rsub__(self, other: Iterable[float]) -> Self:
        return -self + other

    def __mul__(self, factor: float) -> Self:  # type: ignore[override]
        return self._combined(operator.mul, [float(factor)] * len(self))

    def __truediv__(self, divisor: float) -> Self:
        return self._combined(operator.truediv, [float(divisor)] * len(self))

    def __neg__(self) -> Self:
        return self * -1.0

    def __radd__(self, other: Any) -> Self:
        """Python's `sum` starts from 0."""
        return self if type(other) is int and not other else self + other

    __rmul__ = __mul__  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"vec{len(self)}{tuple(self)}"


class _Flat(NamedTuple):
    x: float
    y: float


class _Solid(NamedTuple):
    x: float
    y: float
    z: float


class vec2(_Arithmetic, _Flat):  # noqa: N801
    """A tuple of two floats, with `.x` and `.y`, that can be added, subtracted and scaled."""

    __slots__ = ()


class vec3(_Arithmetic, _Solid):  # noqa: N801
    """A tuple of three floats, with `.x`, `.y` and `.z`, that can be added, subtracted and scaled."""

    __slots__ = ()


Vector = vec2 | vec3
VECTOR_CLASSES: dict[str, Any] = {"vec2": vec2, "vec3": vec3}


def as_vector(value: Any, kind: Any) -> Any:
    """Any sequence of numbers as a `vec2` or a `vec3`. Raises ValueError for anything else."""
    if type(value) is kind:
        return value
    count = len(kind._fields)
    try:
        parts = value.tolist() if hasattr(value, "tolist") else value
        if len(parts) == count and (
            type(parts) in (tuple, list) or not isinstance(parts, bytes | Mapping | Set)
        ):
            numbers = [float(part) for part in parts if type(part) is float or isinstance(part, int | Real)]
            if len(numbers) == count:
                return tuple.__new__(kind, numbers)
    except (TypeError, OverflowError):
        pass
    raise ValueError(f"{value!r:.60} is not a vec{count}, which has {count} numbers")
