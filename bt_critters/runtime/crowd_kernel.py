"""The kernel that runs a batch of a crowd's members, and gathers those waiting at a vectorized leaf.

Numba's cost per call grows with each array passed, and a small crowd's tick is mostly calls. So the kernel
takes one `header`, which holds the address and length of each array. `crowd_machine` keeps them alive.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import float32, float64, int64, types, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from bt_critters.machine import opcodes as op
from bt_critters.machine.calculation import OVERFLOW
from bt_critters.machine.interpreter import interpreter
from bt_critters.machine.jit import EntryPoint, inlined, outlined
from bt_critters.machine.primitives import add_with_overflow, as_bits, as_float

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The header: an address and a length for each array, then single numbers.
CODE, CELLS, STOPS, ACCESS, SHARED, STATES, STATUSES, TRACED = range(0, 16, 2)
BATCH, ANSWERS, WAITING, BUSY, SYNCED, FAULTS = range(16, 28, 2)
ROW_SIZE, WORDS, FIRST_WORD, LAST_WORD, STEP, WAITED, TRACED_START, COUNT, FAULTED, HEADER_SIZE = range(
    28, 38
)

# A member's state. An INTERRUPTED one met an error, and is halted before its next tick.
ABSENT, READY, INTERRUPTED, LEAVING = range(4)

# What to do at each request. A member PARKs until the whole batch has run; ASK goes to Python at once.
# `onward` is where each Status leads, and `slot` is the action's register, or else the spare ANSWER.
# `twin` is the same request in the other of the plain and tracing programs, or else this one.
STOP = np.dtype([("kind", "i8"), ("pc", "i8"), ("slot", "u8"), ("twin", "i8"), ("onward", "i8", 3)])
PARK_CALL, PARK_QUERY, HALT, ASK, NOTE, SKIP = range(6)
# An ordinary action's slot holds 1 while it runs, and a vectorized one's holds this.
RUNNING = 2

# Where one cell of the blackboard lives. For whole numbers, `low` and `high` bound what may be stored.
CELL = np.dtype([(name, np.int64) for name in ("address", "stride", "kind", "writable", "low", "high")])
KINDS = ("i8", "f8", "b1", "f4", "i4", "i2", "i1", "u8", "u4", "u2", "u1")
I8, F8, B1, F4, I4, I2, I1, U8, U4, U2, U1 = range(len(KINDS))

# Faults beyond those of `compiler.faults.Fault`.
DOES_NOT_FIT, READ_ONLY, NOT_A_STATUS = range(100, 103)

BEGIN = NOBODY = -1
GATHERED = -2
_LOOK_AHEAD = 6


@intrinsic  # type: ignore[untyped-decorator]
def _array(typing_context: Any, header: Any, place: Any, dtype: Any) -> Any:
    """The array that the header describes at `place`. A kernel cannot return what `numba.carray` makes."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = context.make_array(header)(context, builder, arguments[0]).data
        entry = builder.gep(numbers, [arguments[1]])
        length = builder.load(builder.gep(entry, [context.get_constant(types.intp, 1)]))
        item = context.get_data_type(dtype.dtype)
        data = builder.inttoptr(builder.load(entry), item.as_pointer())
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        array = context.make_array(array_type)(context, builder)
        context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(header, types.intp, dtype), generate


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


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Start fetching memory that is about to be written. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, flag = context.get_value_type(types.voidptr), ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], prototype)
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(1), flag(3), flag(1)])
        return context.get_dummy_value()

    return types.none(types.int64), generate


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
def _store_narrow(address: int, kind: int, value: int) -> int:
    if kind == F4:
        rounded = float32(as_float(value))
        if math.isinf(rounded) and not math.isinf(as_float(value)):
            return DOES_NOT_FIT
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
def _device(host: Any, cells: NDArray[Any], row: int, port: int, x: int, y: int) -> tuple[int, int]:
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
    return x, _store_narrow(address, cell.kind, x)


_run = interpreter(_device)


@outlined
def _fail(header: NDArray[Any], member: int, pc: int, fault: int, detail: int) -> None:
    _array(header, STATES, np.uint8)[member] = INTERRUPTED
    _array(header, FAULTS, np.int64)[member] = pc << 8 | fault
    _array(header, CELLS, np.int64)[member * header[ROW_SIZE] + op.ANSWER] = detail
    header[FAULTED] = 1


@outlined
def _gather(header: NDArray[Any]) -> int:
    """Make the batch of those parked at the earliest request, in order of id."""
    busy, waiting = _array(header, BUSY, np.uint8), _array(header, WAITING, np.uint64)
    batch, states = _array(header, BATCH, np.int64), _array(header, STATES, np.uint8)
    for request in range(len(busy)):
        if busy[request]:
            busy[request], count = 0, 0
            for word in range(header[FIRST_WORD], header[LAST_WORD]):
                place = uint64(request * header[WORDS] + word)
                bits = waiting[place]
                waiting[place] = 0
                while bits:
                    member = word * 64 + int64(trailing_zeros(bits))
                    batch[uint64(count)] = member
                    count += int(states[uint64(member)] == READY)
                    bits &= bits - uint64(1)
            if count:
                header[COUNT] = count
                return GATHERED - request
    return NOBODY


@EntryPoint
def run_crowd(header: NDArray[Any], request: int, first: int, last: int, asked: int, gather: bool) -> int:
    """Run the batch from position `first` up to `last`, on from `request` with their answers, or from BEGIN.

    If a member needs Python at once, its position is put in COUNT and that request is given. Serve it, and
    call again with it as `asked`, which is otherwise NOBODY. Once the batch has run, and with `gather`,
    COUNT is the size of the next batch and the result is `GATHERED - request`; or it is NOBODY.
    """
    code, cells = _array(header, CODE, op.INSTRUCTION), _array(header, CELLS, np.int64)
    stops, states = _array(header, STOPS, STOP), _array(header, STATES, np.uint8)
    access, shared = _array(header, ACCESS, CELL), _array(header, SHARED, np.int64)
    batch, row_size = _array(header, BATCH, np.int64), header[ROW_SIZE]
    for position in range(first, last):
        member = batch[uint64(position)]
        row = uint64(member * row_size)
        coming = header[CELLS] + 8 * row_size * batch[uint64(min(position + _LOOK_AHEAD, last - 1))]
        _prefetch(coming + 8 * op.ANSWER)
        _prefetch(coming + 8 * op.ANSWER + 64)
        is_traced = header[TRACED_START] != 0 and _array(header, TRACED, np.uint8)[uint64(member)] != 0
        if asked != NOBODY:
            pc, asked = stops[uint64(asked)].pc + 1, NOBODY
        elif request == BEGIN:
            pc = header[TRACED_START] if is_traced else 0
            if states[uint64(member)] == READY:
                _begin(header, cells, row, member)
        else:
            stop = stops[uint64(stops[uint64(request)].twin if is_traced else request)]
            answer = _array(header, ANSWERS, np.int64)[uint64(position)]
            pc = stop.pc + 1
            cells[row + uint64(op.ANSWER)] = answer
            if stop.kind == PARK_CALL:
                cells[row + stop.slot] = RUNNING * (uint64(answer) >= RUNNING)
                if uint64(answer) <= RUNNING:
                    pc = stop.onward[uint64(answer)]
                elif states[uint64(member)] == READY:
                    _fail(header, member, stop.pc, NOT_A_STATUS, answer)
        if states[uint64(member)] != READY:
            continue
        while True:
            pc, reason, y = _run(code, pc, cells, row, (access, shared, member))
            if reason < op.PAUSED:
                _array(header, STATUSES, np.int8)[uint64(member)] = reason
                break
            if reason > op.PAUSED:
                _fail(header, member, pc, reason, y)
                break
            number = code[uint64(pc)].low
            kind = stops[uint64(number)].kind
            if kind <= PARK_QUERY or (kind == HALT and cells[row + uint64(y)] == RUNNING):
                if is_traced:
                    number = stops[uint64(number)].twin
                word = uint64(number * header[WORDS] + (member >> 6))
                _array(header, WAITING, np.uint64)[word] |= uint64(1) << uint64(member & 63)
                # Threads would fight over this byte's cache line if each member wrote it.
                if not _array(header, BUSY, np.uint8)[uint64(number)]:
                    _array(header, BUSY, np.uint8)[uint64(number)] = 1
                break
            if kind != SKIP:
                header[COUNT] = position
                return int(number)
            # A vectorized action counts as running only once it has been called.
            cells[row + stops[uint64(number)].slot] = 0
            pc += 1
    return _gather(header) if gather else NOBODY


@inlined
def _begin(header: NDArray[Any], cells: NDArray[Any], row: int, member: int) -> None:
    """Advance a member's clock by this tick's step, and by any time that it has sat out."""
    step = header[STEP]
    if header[WAITED]:
        synced = _array(header, SYNCED, np.int64)
        step += header[WAITED] - synced[uint64(member)]
        synced[uint64(member)] = header[WAITED]
    clock, overflowed = add_with_overflow(cells[row + uint64(op.CLOCK)], step)
    if overflowed:
        _fail(header, member, 0, OVERFLOW, 0)
    else:
        cells[row + uint64(op.CLOCK)], cells[row + uint64(op.STEP)] = clock, step
