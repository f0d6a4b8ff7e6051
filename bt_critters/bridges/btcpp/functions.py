"""The functions that BehaviorTree.CPP's scripts need in expressions."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from bt_critters.bridges.btcpp.values import TOLERANCE, btcpp_equal, btcpp_text, btcpp_value, nav2_newer
from bt_critters.compiler.functions import Builtin
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.values import Const, Query, Value, apply, coerce
from bt_critters.language.variables import BOOL, FLOAT, INT, NUMBERS, OBJECT, TEXT, Type


def _call(function: Callable[..., Any], result: Type, *values: Value) -> Value:
    constants = [value.value for value in values if isinstance(value, Const)]
    if len(constants) == len(values):
        return Const(function(*constants), result)
    return Query(Leaf(function.__name__, Style.PURE, function), values, (), result)


def _bitwise(name: str, function: Callable[[int, int], int]) -> Builtin:
    return Builtin(f"{name}(a, b)", (2,), lambda a, b: _call(function, INT, coerce(a, INT), coerce(b, INT)))


def _equal(left: Value, right: Value) -> Value:
    if left.type not in NUMBERS or right.type not in NUMBERS:
        return _call(btcpp_equal, BOOL, left, right)
    if FLOAT not in (left.type, right.type):
        return left == right
    return apply("float_abs", FLOAT, left - right) <= TOLERANCE


FUNCTIONS = {
    "btcpp_equal": Builtin("btcpp_equal(a, b)", (2,), _equal),
    "nav2_newer": Builtin("nav2_newer(goal, update)", (2,), lambda *goals: _call(nav2_newer, OBJECT, *goals)),
    "bit_and": _bitwise("bit_and", operator.and_),
    "bit_or": _bitwise("bit_or", operator.or_),
    "bit_xor": _bitwise("bit_xor", operator.xor),
    "btcpp_text": Builtin("btcpp_text(x)", (1,), lambda x: _call(btcpp_text, TEXT, x)),
    "btcpp_value": Builtin(
        "btcpp_value(x)", (1,), lambda x: x if x.type in NUMBERS else _call(btcpp_value, OBJECT, x)
    ),
}
