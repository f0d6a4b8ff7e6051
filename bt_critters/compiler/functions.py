"""The functions that every expression may call."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.operations import MATHS, ROUNDINGS
from bt_critters.compiler.ports import port_of
from bt_critters.compiler.values import (
    Const,
    Op,
    Value,
    apply,
    arithmetic,
    article,
    choose,
    coerce,
    lift,
    truth,
    unify,
    with_unrounded,
)
from bt_critters.language.variables import AGENT, FLOAT, INT, NUMBERS, OBJECT, VECTORS, Type

_ANY_NUMBER = range(1, 101)


class Builtin(NamedTuple):
    """With `needs_temporaries`, `build` is first passed a function that makes a cell of any type."""

    usage: str
    counts: range | tuple[int, ...]
    build: Callable[..., Value]
    needs_temporaries: bool = False


def _list_of_numbers(items: Value) -> Value:
    if items.type != OBJECT and items.type.item not in (*NUMBERS, OBJECT):
        raise ValueFault(f"this needs a list of numbers, not {article(items.type)}", "pass a list")
    return items


def _maths(name: str, *arguments: Value) -> Value:
    return apply(name, FLOAT, *[coerce(argument, FLOAT) for argument in arguments])


def _rounded(name: str, value: Value) -> Value:
    if (
        value.type in NUMBERS
        and value.type != FLOAT
        and (value.unrounded is None or name in ("floor", "int"))
    ):
        return coerce(value, INT) if value.unrounded is None else apply("add", INT, value, lift(0))
    return apply(name, INT, value if value.type == OBJECT else coerce(value, FLOAT))


def _round(value: Value, digits: Value | None = None) -> Value:
    if digits is None:
        return _rounded("round", value)
    if not (isinstance(digits, Const) and digits.type == INT and 0 <= digits.value <= 15):
        raise ValueFault("the digits of `round` must be a plain number from 0 to 15", "write round(x, 2)")
    scale = float(10**digits.value)
    return _rounded("round", value * scale) / scale


def _absolute(value: Value) -> Value:
    if value.type == OBJECT:
        return apply("object_abs", OBJECT, value)
    if value.type == FLOAT:
        return apply("float_abs", FLOAT, value)
    return with_unrounded(apply("abs", INT, coerce(value, INT)), _absolute, value)


def _extreme(name: str, *arguments: Value) -> Value:
    if len(arguments) == 1:
        items = _list_of_numbers(arguments[0])
        return Op(f"object_{name}", (items,), items.type.item or OBJECT)
    unified, result = unify(
        [value if value.type in (*NUMBERS, OBJECT) else coerce(value, FLOAT) for value in arguments]
    )
    best = reduce(lambda best, other: apply(name, result, best, other), unified)
    return with_unrounded(best, partial(_extreme, name), *unified)


def _hypot(temporary: Callable[[Type], Value], *sides: Value) -> Value:
    def by_powers(sides: Sequence[Value]) -> Value:
        return reduce(Value.__add__, [arithmetic("pow", side, lift(2.0)) for side in sides])

    if all(isinstance(side, Const) for side in sides):
        return _maths("sqrt", by_powers(sides))
    # Multiplying is faster, but only a power faults where it overflows.
    total, *kept = (temporary(FLOAT) for _ in range(len(sides) + 1))
    squares = [
        Op("bind", (cell, coerce(side, FLOAT)), FLOAT) * cell for cell, side in zip(kept, sides, strict=True)
    ]
    is_finite = Op("bind", (total, reduce(Value.__add__, squares)), FLOAT) < math.inf
    return _maths("sqrt", choose(is_finite, total, by_powers(kept)))


def _sum(items: Value) -> Value:
    item = _list_of_numbers(items).type.item or OBJECT
    if item != FLOAT:
        return Op("object_sum", (items,), OBJECT if item == OBJECT else INT)
    return Op("float_sum", (items,), FLOAT)


def length(items: Value) -> Value:
    if items.type in VECTORS:
        raise ValueFault("`len` counts items", "write length(...) for a vector")
    if items.type in (*NUMBERS, AGENT):
        raise ValueFault(f"{article(items.type)} has no length", "pass a list or text")
    return apply("len", INT, items)


def _random(*bounds: Value) -> Value:
    if len(bounds) == 1:
        return Op("random_below", (coerce(bounds[0], INT),), INT)
    return Op("random_between", tuple(coerce(bound, FLOAT) for bound in bounds or (lift(0), lift(1))), FLOAT)


def _tunable(*numbers: Value) -> Value:
    values = [number.value for number in numbers if isinstance(number, Const) and number.type in NUMBERS]
    if len(values) < 3 or not values[1] <= values[0] <= values[2]:
        raise ValueFault(
            "this needs a plain number between two others", "write tunable(value, lowest, highest)"
        )
    return unify(numbers)[0][0]


BUILTINS: dict[str, Builtin] = {
    **{
        name: Builtin(f"{name}({'y, x' if n == 2 else 'x'})", (n,), partial(_maths, name))
        for name, n in MATHS.items()
    },
    **{name: Builtin(f"{name}(x)", (1,), partial(_rounded, name)) for name in ROUNDINGS},
    **{name: Builtin(f"{name}(a, b, ...)", _ANY_NUMBER, partial(_extreme, name)) for name in ("min", "max")},
    "round": Builtin("round(x) or round(x, digits)", (1, 2), _round),
    "pow": Builtin("pow(x, y)", (2,), partial(arithmetic, "pow")),
    "abs": Builtin("abs(x)", (1,), _absolute),
    "clamp": Builtin(
        "clamp(x, low, high)", (3,), lambda x, low, high: _extreme("min", _extreme("max", x, low), high)
    ),
    "hypot": Builtin("hypot(x, y, ...)", _ANY_NUMBER, _hypot, needs_temporaries=True),
    "float": Builtin("float(x)", (1,), lambda value: coerce(value, FLOAT)),
    "bool": Builtin("bool(x)", (1,), truth),
    "len": Builtin("len(items)", (1,), length),
    "sum": Builtin("sum(items)", (1,), _sum),
    "random": Builtin("random(), random(n) or random(low, high)", (0, 1, 2), _random),
    "tunable": Builtin("tunable(value, lowest, highest)", (3,), _tunable),
    "port": Builtin("port(variable)", (1,), port_of),
}
