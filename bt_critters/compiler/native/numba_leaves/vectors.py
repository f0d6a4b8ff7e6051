"""`vec2` and `vec3` for Numba: named tuples of floats, with the arithmetic that they have in Python."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from bt_critters.compiler.native.building import DOUBLE
from bt_critters.compiler.native.operations import operate
from bt_critters.language.variables import VECTORS
from bt_critters.language.vectors import VECTOR_CLASSES

_NUMBERS = (types.Boolean, types.Integer, types.Float)


class _Vector(types.NamedUniTuple):  # type: ignore[misc]
    """A variable that holds a vector on one path, and a plain tuple on another, holds a vector."""

    def unify(self, typing_context: Any, other: types.Type) -> types.Type | None:
        return self if is_row_of_numbers(other) and len(other) == len(self) else None

    def can_convert_from(self, typing_context: Any, other: types.Type) -> Conversion | None:
        return Conversion.safe if self.unify(typing_context, other) else None


register_model(_Vector)(models.UniTupleModel)
VECTOR_TYPES = {it: _Vector(types.float64, count, VECTOR_CLASSES[it.name]) for it, count in VECTORS.items()}


def is_row_of_numbers(given: types.Type) -> bool:
    return isinstance(given, types.BaseTuple) and all(isinstance(item, _NUMBERS) for item in given)


def floats_of(
    context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type, count: int
) -> list[ir.Value]:
    """A row's numbers, or one number `count` times."""
    if isinstance(given, _NUMBERS):
        return [context.cast(builder, value, given, types.float64)] * count
    items = zip(cgutils.unpack_tuple(builder, value, count), given, strict=True)
    return [context.cast(builder, *item, types.float64) for item in items]


@lower_cast(types.BaseTuple, _Vector)  # type: ignore[untyped-decorator]
def _as_vector(
    context: Any, builder: ir.IRBuilder, given: types.Type, vector: _Vector, row: ir.Value
) -> ir.Value:
    return context.make_tuple(builder, vector, floats_of(context, builder, row, given, len(vector)))


def _constructor(vector: types.Type) -> Any:
    def typed(typing_context: Any, *given: Any) -> Any:
        parts = types.StarArgTuple.from_types(given)
        row = given[0] if len(given) == 1 else parts
        if not (is_row_of_numbers(row) and len(row) == len(vector)):
            return None

        def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
            value = builder.extract_value(values[0], 0) if len(given) == 1 else values[0]
            return _as_vector(context, builder, row, vector, value)

        return vector(parts), write

    return intrinsic(typed)


# What stands for each class in a leaf. Numba's own way to make a named tuple would keep an int as an int.
CONSTRUCTORS = {vector.instance_class: _constructor(vector) for vector in VECTOR_TYPES.values()}


def _define(function: Callable[..., Any], name: str) -> None:
    class Typing(AbstractTemplate):  # type: ignore[misc]
        def generic(self, given: tuple[types.Type, ...], keywords: object) -> Any:
            for vector, other in (given, given[::-1]) if name != "div" else (given,):
                if vector in VECTOR_TYPES.values() and (
                    isinstance(other, _NUMBERS)
                    if name in ("mul", "div")
                    else is_row_of_numbers(other) and len(other) == len(vector)
                ):
                    return signature(vector, *given)
            return None

    def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
        def fail(condition: ir.Value, fault: object) -> None:
            with builder.if_then(condition, likely=False):
                context.call_conv.return_user_exc(builder, ZeroDivisionError, ("float division by zero",))

        vector = called.return_type
        sides = [
            floats_of(context, builder, *it, len(vector)) for it in zip(values, called.args, strict=True)
        ]
        return context.make_tuple(
            builder, vector, [operate(builder, fail, name, *it) for it in zip(*sides, strict=True)]
        )

    infer_global(function)(Typing)
    for other in (_Vector, types.BaseTuple, types.Number, types.Boolean):
        for sides in {(_Vector, other), (other, _Vector)}:
            lower_builtin(function, *sides)(write)


for _name, _operator in {"add": "add", "sub": "sub", "mul": "mul", "div": "truediv"}.items():
    for _in_place in ("", "i"):
        _define(getattr(operator, _in_place + _operator), _name)


@infer_global(operator.neg)
class _Negation(AbstractTemplate):  # type: ignore[misc]
    def generic(self, given: tuple[types.Type, ...], keywords: object) -> Any:
        return signature(given[0], *given) if given[0] in VECTOR_TYPES.values() else None


@lower_builtin(operator.neg, _Vector)  # type: ignore[untyped-decorator]
def _negate(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
    parts = cgutils.unpack_tuple(builder, values[0])
    return context.make_tuple(builder, called.return_type, [builder.fmul(part, DOUBLE(-1)) for part in parts])
