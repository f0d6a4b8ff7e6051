"""The kernel that runs a batch of a crowd's members, and gathers those waiting at a vectorized leaf.

Numba's cost per call grows with each argument, and a small crowd's tick is mostly calls. So the kernel takes
only the address of a `header`, which holds the address and length of each array, and its place in the tick.
`crowd_machine` keeps the arrays alive.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import int64, types, uint64
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from bt_critters.agents.crowd.device import CELL, NOT_A_STATUS, device
from bt_critters.compiler.arithmetic import fraction
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.calculation import OVERFLOW
from bt_critters.compiler.machine.interpreter import interpreter
from bt_critters.compiler.machine.jit import EntryPoint, inlined, outlined
from bt_critters.compiler.machine.primitives import add_with_overflow, as_bits, draw, emit_prefetch

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The header: an address and a length for each array, itself included, and then single numbers.
HEADER, CODE, CELLS, STOPS, ACCESS, SHARED, STATES, STATUSES = range(0, 16, 2)
TRACED, BATCH, ANSWERS, WAITING, BUSY, SYNCED, FAULTS = range(16, 30, 2)
ROW_SIZE, WORDS, FIRST_WORD, LAST_WORD, STEP, WAITED, TRACED_START, FAULTED = range(30, 38)
# What to run next: see `_advance`.
REQUEST, FIRST, LAST, ASKED, ASKER, IS_PART = range(38, 44)
# No traced member lies outside these, which spares the others a look at TRACED.
LOWEST_TRACED, HIGHEST_TRACED = range(44, 46)
HEADER_SIZE = HIGHEST_TRACED + 1

# A member's state. An INTERRUPTED one met an error, and is halted before its next tick.
ABSENT, READY, INTERRUPTED, LEAVING = range(4)

# What to do at each request. A member PARKs until the whole batch has run; ASK goes to Python at once.
# `onward` is where each Status leads, and `slot` is the action's register, or else the spare ANSWER.
# `twin` is the same request in the other of the plain and tracing programs, or else this one.
STOP = np.dtype([("kind", "i8"), ("pc", "i8"), ("slot", "u8"), ("twin", "i8"), ("onward", "i8", 3)])
PARK_CALL, PARK_QUERY, HALT, ASK, NOTE, SKIP = range(6)
# An ordinary action's slot holds 1 while it runs, and a vectorized one's holds this.
RUNNING = 2

BEGIN = NOBODY = -1
GATHERED = -2
# Rows are fetched this many members ahead. Later batches are too sparse for the processor to foresee.
_LOOK_AHEAD = 32


@intrinsic  # type: ignore[untyped-decorator]
def _array(typing_context: Any, address: Any, place: Any, dtype: Any) -> Any:
    """The array described at `place` in the header at `address`. `numba.carray` needs the runtime."""
    array_type = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = builder.inttoptr(arguments[0], ir.IntType(64).as_pointer())
        entry = builder.gep(numbers, [arguments[1]])
        length = builder.load(builder.gep(entry, [context.get_constant(types.intp, 1)]))
        item = context.get_data_type(dtype.dtype)
        data = builder.inttoptr(builder.load(entry), item.as_pointer())
        size = context.get_constant(types.intp, context.get_abi_sizeof(item))
        array = context.make_array(array_type)(context, builder)
        context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(types.int64, types.intp, dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(typing_context: Any, address: Any) -> Any:
    """Start fetching memory that is about to be written. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_prefetch(builder, builder.inttoptr(arguments[0], ir.IntType(8).as_pointer()), for_writing=True)
        return context.get_dummy_value()

    return types.none(types.int64), generate


_run = interpreter(device)


@outlined
def _fail(address: int, member: int, pc: int, fault: int, detail: int) -> None:
    header = _array(address, HEADER, np.int64)
    _array(address, STATES, np.uint8)[member] = INTERRUPTED
    _array(address, FAULTS, np.int64)[member] = pc << 8 | fault
    _array(address, CELLS, np.int64)[member * header[ROW_SIZE] + op.ANSWER] = detail
    header[FAULTED] = 1


@outlined
def _gather(address: int) -> int:
    """Make the batch of those parked at the earliest request, in order of id."""
    header = _array(address, HEADER, np.int64)
    busy, waiting = _array(address, BUSY, np.uint8), _array(address, WAITING, np.uint64)
    batch, states = _array(address, BATCH, np.int64), _array(address, STATES, np.uint8)
    if header[REQUEST] == BEGIN:
        header[FIRST_WORD], header[LAST_WORD] = batch[0] // 64, batch[header[LAST] - 1] // 64 + 1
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
                header[REQUEST], header[FIRST], header[LAST] = request, 0, count
                return GATHERED - request
    return NOBODY


@outlined
def _advance(address: int) -> int:
    """Run the batch from position FIRST up to LAST, on from REQUEST with their answers, or from BEGIN.

    If a member needs Python at once, it is put in ASKER and that request is given. Once the batch has run,
    the next is gathered and the result is `GATHERED - request`; or it is NOBODY, as it is with IS_PART.
    Serve either kind of request and call again.
    """
    header = _array(address, HEADER, np.int64)
    code, cells = _array(address, CODE, op.INSTRUCTION), _array(address, CELLS, np.int64)
    stops, states = _array(address, STOPS, STOP), _array(address, STATES, np.uint8)
    access, shared = _array(address, ACCESS, CELL), _array(address, SHARED, np.int64)
    batch, row_size = _array(address, BATCH, np.int64), header[ROW_SIZE]
    request, last, asked = header[REQUEST], header[LAST], header[ASKED]
    lowest, highest = header[LOWEST_TRACED], header[HIGHEST_TRACED]
    header[ASKED] = NOBODY
    for position in range(header[FIRST], last):
        member = batch[uint64(position)]
        row = uint64(member * row_size)
        coming = header[CELLS] + 8 * row_size * batch[uint64(min(position + _LOOK_AHEAD, last - 1))]
        _prefetch(coming)
        _prefetch(coming + 64)
        is_traced = lowest <= member <= highest and _array(address, TRACED, np.uint8)[uint64(member)] != 0
        if asked != NOBODY:
            pc, asked = stops[uint64(asked)].pc + 1, NOBODY
        elif request == BEGIN:
            pc = header[TRACED_START] if is_traced else 0
            if states[uint64(member)] == READY:
                _begin(address, cells, row, member)
        else:
            stop = stops[uint64(stops[uint64(request)].twin if is_traced else request)]
            answer = _array(address, ANSWERS, np.int64)[uint64(position)]
            pc = stop.pc + 1
            cells[row + uint64(op.ANSWER)] = answer
            if stop.kind == PARK_CALL:
                cells[row + stop.slot] = RUNNING * (uint64(answer) >= RUNNING)
                if uint64(answer) <= RUNNING:
                    pc = stop.onward[uint64(answer)]
                elif states[uint64(member)] == READY:
                    _fail(address, member, stop.pc, NOT_A_STATUS, answer)
        if states[uint64(member)] != READY:
            continue
        while True:
            pc, reason, y = _run(code, pc, cells, row, (access, shared, member))
            if reason < op.PAUSED:
                _array(address, STATUSES, np.int8)[uint64(member)] = reason
                break
            if reason > op.PAUSED:
                _fail(address, member, pc, reason, y)
                break
            number = code[uint64(pc)].low
            kind = stops[uint64(number)].kind
            if kind <= PARK_QUERY or (kind == HALT and cells[row + uint64(y)] == RUNNING):
                if is_traced:
                    number = stops[uint64(number)].twin
                word = uint64(number * header[WORDS] + (member >> 6))
                _array(address, WAITING, np.uint64)[word] |= uint64(1) << uint64(member & 63)
                # Threads would fight over this byte's cache line if each member wrote it.
                if not _array(address, BUSY, np.uint8)[uint64(number)]:
                    _array(address, BUSY, np.uint8)[uint64(number)] = 1
                break
            if kind != SKIP:
                header[FIRST], header[ASKED], header[ASKER] = position, number, member
                return int(number)
            # A vectorized action counts as running only once it has been called.
            cells[row + stops[uint64(number)].slot] = 0
            pc += 1
    return NOBODY if header[IS_PART] else _gather(address)


@inlined
def _begin(address: int, cells: NDArray[Any], row: int, member: int) -> None:
    """Advance a member's clock by this tick's step, and by any time that it has sat out."""
    header = _array(address, HEADER, np.int64)
    step = header[STEP]
    if header[WAITED]:
        synced = _array(address, SYNCED, np.int64)
        step += header[WAITED] - synced[uint64(member)]
        synced[uint64(member)] = header[WAITED]
    clock, overflowed = add_with_overflow(cells[row + uint64(op.CLOCK)], step)
    if overflowed:
        _fail(address, member, 0, OVERFLOW, 0)
    else:
        cells[row + uint64(op.CLOCK)], cells[row + uint64(op.STEP)] = clock, step


@EntryPoint
def run_crowd(address: int) -> int:
    return _advance(address)


@partial(EntryPoint, releases_gil=False)
def run_crowd_briefly(address: int) -> int:
    """For short runs. Once given up, the GIL can take milliseconds to win back from a busy thread."""
    return _advance(address)


@partial(EntryPoint, releases_gil=False)
def draw_for_members(cells: NDArray[Any], row_size: int, ids: NDArray[Any]) -> None:
    """Replace each of `ids` by the bits of a fraction from that member's random stream."""
    for place in range(len(ids)):
        ids[place] = as_bits(fraction(draw(cells, uint64(ids[place] * row_size + op.RANDOM))))
