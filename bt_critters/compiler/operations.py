"""The Plan's pure operations as Python functions, for folding constants and for the Python back end."""

from __future__ import annotations

import math
import operator
from collections import deque
from collections.abc import Callable
from functools import reduce
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX, INT_MIN, MAX_SEQUENCE_LENGTH
from bt_critters.compiler.arithmetic import divide32, modulo32, wrap32
from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.language.time import to_flicks
from bt_critters.language.variables import BOOL, INT, Type, convert
from bt_critters.language.vectors import vec2, vec3

MATHS = {"sqrt": 1, "exp": 1, "log": 1, "sin": 1, "cos": 1, "tan": 1, "tanh": 1, "atan2": 2}
ROUNDINGS: dict[str, Callable[[float], int]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
    "int": int,
}
_SEQUENCES = (str, list, tuple)


def checked(value: int) -> int:
    if INT_MIN <= value <= INT_MAX:
        return value
    raise Fault.OVERFLOW.error()


def _power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise Fault.NEGATIVE_POWER.error()
    if exponent > 63 and abs(base) > 1:
        raise Fault.OVERFLOW.error()
    return checked(base**exponent)


def _defined(function: Callable[..., float]) -> Callable[..., float]:
    def call(*arguments: float) -> float:
        try:
            return function(*arguments)
        except (ValueError, OverflowError):
            raise Fault.UNDEFINED.error() from None

    return call


_float_power = _defined(math.pow)


def _rounding(function: Callable[[float], int]) -> Callable[[float], int]:
    return lambda value: checked(function(value) if math.isfinite(value) else INT_MAX + 1)


def _exact_int(value: float) -> int:
    if value % 1 > 0:
        raise Fault.NOT_WHOLE.error()
    return checked(int(value) if math.isfinite(value) else INT_MAX + 1)


def _exact_float(value: int) -> float:
    if float(value) != value:
        raise Fault.NOT_EXACT.error()
    return float(value)


def _exact_bool(value: float) -> bool:
    if value not in (0, 1):
        raise Fault.NOT_BOOL.error()
    return bool(value)


def _flicks(duration: float) -> int:
    try:
        return to_flicks(duration)
    except Error:
        raise Fault.DURATION.error() from None


def _non_negative(value: float) -> float:
    if not 0 <= value < math.inf:
        raise Fault.NEGATIVE.error()
    return value


def _convert(value: Any, target: Type) -> Any:
    try:
        return convert(value, target)
    except ValueError as error:
        if isinstance(value, float) and target in (INT, BOOL):
            # These word the fault as the machine does.
            return _exact_int(value) if target == INT else _exact_bool(value)
        raise ValueFault(str(error), "convert the value, or declare the variable with another type") from None


def has_float(wanted: float, items: list[float]) -> bool:
    """As `==` would find it. Python's `in` finds a NaN by its identity, and compares large ints exactly."""
    return wanted == wanted and wanted in map(float, items)


def if_alive(held: Any) -> Any:
    """The agent that a reference stands for, or None once it has gone."""
    return getattr(held, "arrived", held) if getattr(held, "alive", True) else None


def drop(queue: deque[Any], count: int) -> None:
    while count:
        queue.popleft()
        count -= 1


def bounded(value: Any) -> Any:
    if type(value) is int:
        return checked(value)
    if isinstance(value, _SEQUENCES):
        _limit_length(len(value))
    return value


def _limit_length(length: int) -> None:
    if length > MAX_SEQUENCE_LENGTH:
        raise ValueFault(
            f"the result is over the limit of {MAX_SEQUENCE_LENGTH:,} items", "build it in a leaf"
        )


def _multiply_objects(left: Any, right: Any) -> Any:
    items, times = (right, left) if isinstance(right, _SEQUENCES) else (left, right)
    if isinstance(items, _SEQUENCES) and hasattr(times, "__index__"):
        _limit_length(len(items) * int(times))
    return bounded(left * right)


def _modulo_objects(left: Any, right: Any) -> Any:
    if isinstance(left, str | bytes):
        raise ValueFault("`%` does not format text", "join text with `+`")
    return left % right


def _power_objects(base: Any, exponent: Any) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        return _power(base, exponent)
    return base**exponent if hasattr(base, "__len__") else _float_power(base, exponent)


OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: checked(a + b),
    "sub": lambda a, b: checked(a - b),
    "mul": lambda a, b: checked(a * b),
    "floordiv": lambda a, b: checked(a // b),
    "mod": operator.mod,
    "pow": _power,
    "abs": lambda a: checked(abs(a)),
    "add32": lambda a, b: wrap32(a + b),
    "sub32": lambda a, b: wrap32(a - b),
    "mul32": lambda a, b: wrap32(a * b),
    "floordiv32": divide32,
    "mod32": modulo32,
    "float_add": operator.add,
    "float_sub": operator.sub,
    "float_mul": operator.mul,
    "float_div": operator.truediv,
    "float_floordiv": operator.floordiv,
    "float_mod": operator.mod,
    "float_pow": _float_power,
    "float_abs": abs,
    **{name: _defined(getattr(math, name)) for name in MATHS},
    **{name: _rounding(function) for name, function in ROUNDINGS.items()},
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge", "truth")},
    "not": operator.not_,
    "min": min,
    "max": max,
    "float": float,
    "bool_to_int": int,
    "exact_int": _exact_int,
    "exact_float": _exact_float,
    "exact_bool": _exact_bool,
    "flicks": _flicks,
    "non_negative": _non_negative,
    "len": len,
    "vector": lambda *parts: (vec2 if len(parts) == 2 else vec3)(*parts),
    "component": operator.getitem,
    # Python 3.12's `sum` compensates for rounding, which the machine and Python 3.11 do not.
    "float_sum": lambda items: reduce(operator.add, items, 0.0),
    # The rest work on values whose type is known only at run time, so the machine has none of them.
    "convert": _convert,
    "object_add": lambda a, b: bounded(a + b),
    "object_sub": lambda a, b: bounded(a - b),
    "object_mul": _multiply_objects,
    "object_div": operator.truediv,
    "object_floordiv": operator.floordiv,
    "object_mod": _modulo_objects,
    "object_pow": _power_objects,
    "object_neg": lambda a: bounded(-a),
    "object_abs": lambda a: bounded(abs(a)),
    "object_min": min,
    "object_max": max,
    "object_sum": lambda items: bounded(sum(items)),
    "object_items": list,
}
