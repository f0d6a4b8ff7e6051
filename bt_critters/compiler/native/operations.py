"""The Plan's operations as LLVM IR, written once for crowds, compiled leaves and the Numba machine.

Each takes and gives words and doubles, or gives a bit, and faults exactly where `compiler.operations` raises.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from llvmlite import ir

from bt_critters.base.limits import INT_MIN
from bt_critters.compiler.arithmetic import GOLDEN_GAMMA, MIXING
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.native.building import BIT, DOUBLE, HALF, WORD, call_named
from bt_critters.compiler.operations import MATHS
from bt_critters.language.time import FLICKS_PER_UNIT, MAX_TIME

# Leaves the code that is being written, with this fault, if the bit is set.
Fail = Callable[[ir.Value, Fault], None]

_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "round": "rint", "int": "trunc"}
_PAST_INTS = 2.0**63


class Operation(NamedTuple):
    """Call `write(builder, fail, *arguments)`, with any IR builder."""

    parameters: tuple[ir.Type, ...]
    write: Callable[..., ir.Value]


def _intrinsic(name: str, b: ir.IRBuilder, *arguments: ir.Value) -> ir.Value:
    return call_named(b, f"llvm.{name}.f64", DOUBLE, *arguments)


def _is(b: ir.IRBuilder, x: ir.Value, comparison: str, y: ir.Value | float) -> ir.Value:
    """As in Python, a NaN is unequal to everything, and in no order with anything."""
    y = x.type(y) if isinstance(y, int | float) else y
    if x.type != DOUBLE:
        return b.icmp_signed(comparison, x, y)
    return (b.fcmp_unordered if comparison == "!=" else b.fcmp_ordered)(comparison, x, y)


def _compare(comparison: str, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    return _is(b, x, comparison, y)


def _extreme(beats: str, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    return b.select(_is(b, y, beats, x), y, x)


def _plain(instruction: str, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    return getattr(b, instruction)(x, y)


def _checked(name: str, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    pair = getattr(b, f"s{name}_with_overflow")(x, y)
    fail(b.extract_value(pair, 1), Fault.OVERFLOW)
    return b.extract_value(pair, 0)


def _wrap32(b: ir.IRBuilder, x: ir.Value) -> ir.Value:
    return b.sext(b.trunc(x, HALF), WORD)


def _wrapping(name: str, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    return _wrap32(b, getattr(b, name)(x, y))


def _floored(b: ir.IRBuilder, x: ir.Value, y: ir.Value, remainder: bool) -> ir.Value:
    """Python's `//` or `%`, where the processor's division cannot trap."""
    left = b.srem(x, y)
    is_off = b.and_(_is(b, left, "!=", 0), _is(b, b.xor(left, y), "<", 0))
    if remainder:
        return b.select(is_off, b.add(left, y), left)
    return b.sub(b.sdiv(x, y), b.zext(is_off, WORD))


def _floordiv(b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    fail(_is(b, y, "==", 0), Fault.DIVISION_BY_ZERO)
    fail(b.and_(_is(b, x, "==", INT_MIN), _is(b, y, "==", -1)), Fault.OVERFLOW)
    return _floored(b, x, y, False)


def _mod(b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    fail(_is(b, y, "==", 0), Fault.DIVISION_BY_ZERO)
    return _floored(b, x, b.select(_is(b, y, "==", -1), WORD(1), y), True)


def _divide32(remainder: bool, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    is_zero = _is(b, y, "==", 0)
    result = _floored(b, _wrap32(b, x), b.select(is_zero, WORD(1), y), remainder)
    return result if remainder else b.select(is_zero, WORD(0), _wrap32(b, result))


def _power(b: ir.IRBuilder, fail: Fail, base: ir.Value, exponent: ir.Value) -> ir.Value:
    fail(_is(b, exponent, "<", 0), Fault.NEGATIVE_POWER)
    # Past 64, only the exponent's parity matters, or the result overflows anyway.
    rounds = _extreme("<", b, fail, exponent, b.or_(b.and_(exponent, WORD(1)), WORD(64)))
    before, top, body, done = b.block, *(b.append_basic_block() for _ in range(3))
    b.branch(top)
    b.position_at_end(top)
    result, left = b.phi(WORD), b.phi(WORD)
    b.cbranch(_is(b, left, ">", 0), body, done)
    b.position_at_end(body)
    product = _checked("mul", b, fail, result, base)
    for phi, first, following in ((result, WORD(1), product), (left, rounds, b.sub(left, WORD(1)))):
        phi.add_incoming(first, before)
        phi.add_incoming(following, b.block)
    b.branch(top)
    b.position_at_end(done)
    return result


def _absolute(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    fail(_is(b, x, "==", INT_MIN), Fault.OVERFLOW)
    return b.select(_is(b, x, "<", 0), b.neg(x), x)


def _index(b: ir.IRBuilder, fail: Fail, index: ir.Value, length: ir.Value) -> ir.Value:
    position = b.select(_is(b, index, "<", 0), b.add(index, length), index)
    fail(b.icmp_unsigned(">=", position, length), Fault.INDEX)
    return position


def _exact_float(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    result = b.sitofp(x, DOUBLE)
    fail(_is(b, result, ">=", _PAST_INTS), Fault.NOT_EXACT)
    fail(_is(b, b.fptosi(result, WORD), "!=", x), Fault.NOT_EXACT)
    return result


def _float_div(b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    fail(_is(b, y, "==", 0.0), Fault.DIVISION_BY_ZERO)
    return b.fdiv(x, y)


def _float_floored(remainder: bool, b: ir.IRBuilder, fail: Fail, x: ir.Value, y: ir.Value) -> ir.Value:
    """Python's `//` or `%`, down to the sign of a zero."""
    fail(_is(b, y, "==", 0.0), Fault.DIVISION_BY_ZERO)
    left = b.frem(x, y)
    is_left = _is(b, left, "!=", 0.0)
    is_off = b.and_(is_left, b.xor(_is(b, y, "<", 0.0), _is(b, left, "<", 0.0)))
    if remainder:
        zero = _intrinsic("copysign", b, DOUBLE(0), y)
        return b.select(is_off, b.fadd(left, y), b.select(is_left, left, zero))
    nearly = b.fsub(b.fdiv(b.fsub(x, left), y), b.uitofp(is_off, DOUBLE))
    below = _intrinsic("floor", b, nearly)
    whole = b.select(_is(b, b.fsub(nearly, below), ">", 0.5), b.fadd(below, DOUBLE(1)), below)
    return b.select(_is(b, nearly, "!=", 0.0), whole, _intrinsic("copysign", b, DOUBLE(0), b.fdiv(x, y)))


def _rounded(how: str, b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    fail(b.not_(b.and_(_is(b, x, ">=", -_PAST_INTS), _is(b, x, "<", _PAST_INTS))), Fault.OVERFLOW)
    return b.fptosi(x if how == "trunc" else _intrinsic(how, b, x), WORD)


def _exact_int(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    result = _rounded("trunc", b, fail, x)
    fail(_is(b, b.sitofp(result, DOUBLE), "!=", x), Fault.NOT_WHOLE)
    return result


def _exact_bool(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    fail(b.and_(_is(b, x, "!=", 0.0), _is(b, x, "!=", 1.0)), Fault.NOT_BOOL)
    return _is(b, x, "==", 1.0)


def _flicks(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    fail(b.not_(b.and_(_is(b, x, ">=", 0.0), _is(b, x, "<=", float(MAX_TIME)))), Fault.DURATION)
    units = b.fptosi(x, WORD)
    nearest = b.fptosi(_intrinsic("rint", b, b.fmul(x, DOUBLE(FLICKS_PER_UNIT))), WORD)
    return b.select(_is(b, b.sitofp(units, DOUBLE), "==", x), b.mul(units, WORD(FLICKS_PER_UNIT)), nearest)


def _non_negative(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    fail(b.not_(b.and_(_is(b, x, ">=", 0.0), _is(b, x, "<", math.inf))), Fault.NEGATIVE)
    return x


def _square_root(b: ir.IRBuilder, fail: Fail, x: ir.Value) -> ir.Value:
    fail(_is(b, x, "<", 0.0), Fault.UNDEFINED)
    return _intrinsic("sqrt", b, x)


def _maths(name: str, b: ir.IRBuilder, fail: Fail, *arguments: ir.Value) -> ir.Value:
    """CPython's rule: a NaN made from numbers is an error, and so is an infinity made from finite ones."""
    result = call_named(b, name, DOUBLE, *arguments)
    made_nan = _is(b, result, "!=", result)
    made_infinity = _is(b, _intrinsic("fabs", b, result), "==", math.inf)
    for x in arguments:
        made_nan = b.and_(made_nan, _is(b, x, "==", x))
        made_infinity = b.and_(made_infinity, _is(b, _intrinsic("fabs", b, x), "<", math.inf))
    fail(b.or_(made_nan, made_infinity), Fault.UNDEFINED)
    return result


def _random_below(b: ir.IRBuilder, fail: Fail, fraction: ir.Value, limit: ir.Value) -> ir.Value:
    drawn = b.fptosi(b.fmul(fraction, b.sitofp(limit, DOUBLE)), WORD)
    return b.select(_is(b, limit, ">", 0), _extreme("<", b, fail, drawn, b.sub(limit, WORD(1))), WORD(0))


def _random_between(
    b: ir.IRBuilder, fail: Fail, fraction: ir.Value, low: ir.Value, high: ir.Value
) -> ir.Value:
    return b.fadd(low, b.fmul(b.fsub(high, low), fraction))


def draw_bits(b: ir.IRBuilder, stream: ir.Value) -> ir.Value:
    """Step the random stream at this address, and give 53 bits. See `compiler.arithmetic`."""
    bits = b.add(b.load(stream, typ=WORD), WORD(GOLDEN_GAMMA))
    b.store(bits, stream)
    for shift, factor in MIXING:
        bits = b.mul(b.xor(bits, b.lshr(bits, WORD(shift))), WORD(factor))
    return b.lshr(b.xor(bits, b.lshr(bits, WORD(31))), WORD(11))


def draw(b: ir.IRBuilder, stream: ir.Value) -> ir.Value:
    """A fraction from 0 up to 1, which is the first argument of each random operation."""
    return b.fmul(b.sitofp(draw_bits(b, stream), DOUBLE), DOUBLE(2.0**-53))


def _table(parameters: tuple[ir.Type, ...], **entries: Callable[..., ir.Value]) -> dict[str, Operation]:
    return {name: Operation(parameters, write) for name, write in entries.items()}


_ORDERING = {
    **{name: partial(_compare, comparison) for name, comparison in _COMPARISONS.items()},
    "min": partial(_extreme, "<"),
    "max": partial(_extreme, ">"),
}
# Those of `_ORDERING` serve ints under their own names, and floats as `float_min` and so on.
OPERATIONS = {
    **_table(
        (WORD, WORD),
        **_ORDERING,
        **{name: partial(_checked, name) for name in ("add", "sub", "mul")},
        **{f"{name}32": partial(_wrapping, name) for name in ("add", "sub", "mul")},
        floordiv=_floordiv,
        mod=_mod,
        floordiv32=partial(_divide32, False),
        mod32=partial(_divide32, True),
        pow=_power,
        index=_index,
    ),
    **_table(
        (WORD,),
        abs=_absolute,
        bool_to_int=lambda b, fail, x: x,
        float=lambda b, fail, x: b.sitofp(x, DOUBLE),
        exact_float=_exact_float,
    ),
    **_table(
        (DOUBLE, DOUBLE),
        **{f"float_{name}": write for name, write in _ORDERING.items()},
        **{f"float_{name}": partial(_plain, f"f{name}") for name in ("add", "sub", "mul")},
        float_div=_float_div,
        float_floordiv=partial(_float_floored, False),
        float_mod=partial(_float_floored, True),
        float_pow=partial(_maths, "pow"),
    ),
    **{name: Operation((DOUBLE,) * count, partial(_maths, name)) for name, count in MATHS.items()},
    **_table(
        (DOUBLE,),
        **{name: partial(_rounded, how) for name, how in _ROUNDINGS.items()},
        sqrt=_square_root,
        float_abs=lambda b, fail, x: _intrinsic("fabs", b, x),
        exact_int=_exact_int,
        exact_bool=_exact_bool,
        flicks=_flicks,
        non_negative=_non_negative,
    ),
    "random_below": Operation((DOUBLE, WORD), _random_below),
    "random_between": Operation((DOUBLE, DOUBLE, DOUBLE), _random_between),
}


def operate(b: ir.IRBuilder, fail: Fail, name: str, *arguments: ir.Value) -> ir.Value:
    """One of `OPERATIONS`, in its form for floats if it has one and is given them. A bit counts as a word."""
    if arguments[0].type == DOUBLE and f"float_{name}" in OPERATIONS:
        name = f"float_{name}"
    return OPERATIONS[name].write(b, fail, *[b.zext(x, WORD) if x.type == BIT else x for x in arguments])
