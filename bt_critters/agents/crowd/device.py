"""How the machine reads and writes a crowd's columns, which may be the host's own and of narrow types."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import float32, float64, int64, types, uint64
from numba.extending import intrinsic

from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.calculation import OVERFLOW
from bt_critters.compiler.machine.jit import inlined, outlined
from bt_critters.compiler.machine.primitives import as_bits, as_float

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Where one cell of the blackboard lives. For whole numbers, `low` and `high` bound what may be stored.
CELL = np.dtype(
    [(name, np.int64) for name in ("address", "stride", "kind", "writable", "may_round", "low", "high")]
)
KINDS = ("i8", "f8", "b1", "f4", "i4", "i2", "i1", "u8", "u4", "u2", "u1")
I8, F8, B1, F4, I4, I2, I1, U8, U4, U2, U1 = range(len(KINDS))

# Faults beyond those of `compiler.faults.Fault`.
DOES_NOT_FIT, WOULD_ROUND, READ_ONLY, NOT_A_STATUS = range(100, 104)


@intrinsic  # type: ignore[untyped-decorator]
def _peek(typing_context: Any, address: Any, kind: Any) -> Any:
    """Load a number that need not be aligned, as in a field of a packed record."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(kind.instance_type).as_pointer()
        return builder.load(builder.inttoptr(arguments[0], pointer), align=1)

    return kind.instance_type(types.int64, kind), generate


@intrinsic  # type: ignore[untyped-decorator]
def _poke(typing_context: Any, address: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[1], builder.inttoptr(arguments[0], arguments[1].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.none(types.int64, value), generate


@outlined
def _load_narrow(address: int, kind: int) -> tuple[int, int]:
    if kind == B1:
        return int(_peek(address, np.uint8) != 0), 0
    if kind == F4:
        return as_bits(float64(_peek(address, np.float32))), 0
    if kind == I4:
        return int64(_peek(address, np.int32)), 0
    if kind == I2:
        return int64(_peek(address, np.int16)), 0
    if kind == I1:
        return int64(_peek(address, np.int8)), 0
    if kind == U4:
        return int64(_peek(address, np.uint32)), 0
    if kind == U2:
        return int64(_peek(address, np.uint16)), 0
    if kind == U1:
        return int64(_peek(address, np.uint8)), 0
    value = _peek(address, np.int64)
    return value, OVERFLOW if value < 0 else 0


@outlined
def _store_narrow(address: int, kind: int, may_round: int, value: int) -> int:
    if kind == F4:
        exact = as_float(value)
        rounded = float32(exact)
        if math.isinf(rounded) and not math.isinf(exact):
            return DOES_NOT_FIT
        if not may_round and float64(rounded) != exact and not math.isnan(exact):
            return WOULD_ROUND
        _poke(address, rounded)
    elif kind == U8:
        _poke(address, value)
    elif kind in (I4, U4):
        _poke(address, np.uint32(value))
    elif kind in (I2, U2):
        _poke(address, np.uint16(value))
    else:
        _poke(address, np.uint8(value))
    return 0


@inlined
def device(host: Any, cells: NDArray[Any], row: int, port: int, x: int, y: int) -> tuple[int, int]:
    access, shared, member = host
    if port >= op.LOAD_SHARED:
        if port == op.STORE_SHARED:
            shared[uint64(y)] = x
        return shared[uint64(y)], 0
    cell = access[uint64(y)]
    address = cell.address + member * cell.stride
    if port == op.LOAD:
        if cell.kind <= F8:
            return _peek(address, np.int64), 0
        return _load_narrow(address, cell.kind)
    if not cell.writable:
        return x, READ_ONLY
    if cell.kind <= F8:
        _poke(address, x)
        return x, 0
    if not cell.low <= x <= cell.high:
        return x, DOES_NOT_FIT
    return x, _store_narrow(address, cell.kind, cell.may_round, x)
