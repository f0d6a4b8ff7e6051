"""The machine's less common operations. Each faults exactly where `compiler.operations` raises."""

from __future__ import annotations

import math

from bt_critters.base.limits import INT_MIN
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.jit import inlined, outlined
from bt_critters.compiler.machine.primitives import as_bits, as_float, multiply_with_overflow
from bt_critters.language.time import FLICKS_PER_UNIT, MAX_TIME

(
    DIVISION_BY_ZERO,
    OVERFLOW,
    NEGATIVE_POWER,
    UNDEFINED,
    NOT_WHOLE,
    NOT_BOOL,
    INDEX,
    DURATION,
    NEGATIVE,
    NOT_EXACT,
) = map(int, Fault)


@outlined
def calculate(code: int, x: int, y: int) -> tuple[int, int]:
    """The result, and a Fault or 0."""
    if code < op.FLOAT_EQ:
        return _on_ints(code, x, y)
    if code < op.FLOOR:
        return _on_floats(code, as_float(x), as_float(y))
    if code < op.FLOAT_POW:
        return _from_float(code, as_float(y))
    return _maths(code, as_float(x), as_float(y))


@inlined
def _on_ints(code: int, x: int, y: int) -> tuple[int, int]:
    if code == op.MUL:
        product, overflowed = multiply_with_overflow(x, y)
        return product, OVERFLOW * overflowed
    if code == op.POW:
        return _power(x, y)
    if code == op.ABS:
        return (0, OVERFLOW) if y == INT_MIN else (abs(y), 0)
    if code == op.MIN:
        return min(x, y), 0
    if code == op.MAX:
        return max(x, y), 0
    if code == op.EXACT_FLOAT:
        return as_bits(float(y)), 0 if float(y) < 2.0**63 and int(float(y)) == y else NOT_EXACT
    if code == op.INDEX:
        return (x + y * (x < 0), 0) if -y <= x < y else (0, INDEX)
    if y == 0:
        return 0, DIVISION_BY_ZERO
    if y == -1 and x == INT_MIN:
        return 0, OVERFLOW * (code == op.FLOORDIV)
    return x // y if code == op.FLOORDIV else x % y, 0


@inlined
def _power(base: int, exponent: int) -> tuple[int, int]:
    if exponent < 0:
        return 0, NEGATIVE_POWER
    result = 1
    # Past 64, only the exponent's parity matters, or the result overflows anyway.
    while exponent > 0:
        result, overflowed = multiply_with_overflow(result, base)
        if overflowed:
            return 0, OVERFLOW
        exponent = min(exponent - 1, 65 - (exponent & 1))
    return result, 0


@inlined
def _on_floats(code: int, x: float, y: float) -> tuple[int, int]:
    if code <= op.FLOAT_NE:
        return int((x == y) == (code == op.FLOAT_EQ)), 0
    if code == op.FLOAT_ABS:
        return as_bits(abs(y)), 0
    if code == op.FLOAT_MIN:
        return as_bits(y if y < x else x), 0
    if code == op.FLOAT_MAX:
        return as_bits(y if y > x else x), 0
    if y == 0:
        return 0, DIVISION_BY_ZERO
    return as_bits(x / y if code == op.FLOAT_DIV else x // y if code == op.FLOAT_FLOORDIV else x % y), 0


@inlined
def _from_float(code: int, y: float) -> tuple[int, int]:
    if code == op.NON_NEGATIVE:
        return as_bits(y), 0 if 0 <= y < math.inf else NEGATIVE
    if code == op.EXACT_BOOL:
        return int(y == 1), 0 if y == 0 or y == 1 else NOT_BOOL
    if code == op.FLICKS:
        if not 0 <= y <= MAX_TIME:
            return 0, DURATION
        return int(y) * FLICKS_PER_UNIT if y == int(y) else round(y * FLICKS_PER_UNIT), 0
    if not -(2.0**63) <= y < 2.0**63:
        return 0, OVERFLOW
    if code == op.FLOOR:
        return math.floor(y), 0
    if code == op.CEIL:
        return math.ceil(y), 0
    if code == op.ROUND:
        return round(y), 0
    return int(y), NOT_WHOLE if code == op.EXACT_INT and y != int(y) else 0


@inlined
def _maths(code: int, x: float, y: float) -> tuple[int, int]:
    if code == op.EXP:
        result = math.exp(y)
    elif code == op.TANH:
        result = math.tanh(y)
    elif code == op.SQRT:
        result = math.sqrt(y)
    elif code == op.LOG:
        result = math.log(y)
    elif code == op.SIN:
        result = math.sin(y)
    elif code == op.COS:
        result = math.cos(y)
    elif code == op.TAN:
        result = math.tan(y)
    elif code == op.ATAN2:
        result = math.atan2(x, y)
    else:
        result = math.pow(x, y)
    # CPython's rule: a NaN made from numbers is an error, and so is an infinity made from finite ones.
    made_nan = math.isnan(result) and not (math.isnan(x) or math.isnan(y))
    made_infinity = math.isinf(result) and math.isfinite(x) and math.isfinite(y)
    return as_bits(result), UNDEFINED if made_nan or made_infinity else 0
