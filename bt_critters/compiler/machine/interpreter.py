"""The machine itself. A host gets a copy of it wired to its own device; programs are data."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numba import int64, uint64

from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.calculation import calculate, calculate_common
from bt_critters.compiler.machine.jit import inlined
from bt_critters.compiler.machine.primitives import keep_as_branch, random_below, random_between

if TYPE_CHECKING:
    from numpy.typing import NDArray

Device = Callable[..., tuple[int, int]]


def interpreter(device: Device) -> Callable[..., tuple[int, int, int]]:
    """Make `run(program, pc, cells, row, host)`, for a host's cached kernel to call as a global.

    `run` executes `program` from `pc` on the registers at `cells[row:]`, where `row` is a uint64. It gives
    `(pc, reason, y)` of the instruction that stopped it; after a pause, resume at `pc + 1`. For each port it
    calls the inlined `device(host, cells, row, port, x, y)`, which gives a value and a Fault or 0.
    """

    @inlined
    def run(program: NDArray[Any], pc: int, cells: NDArray[Any], row: int, host: Any) -> tuple[int, int, int]:
        while True:
            instruction = program[uint64(pc)]
            code = instruction.op
            x = cells[row + instruction.a]
            y = cells[row + instruction.b] + instruction.k
            fault = 0
            if code == op.MOVE:
                value = y
            elif code >= op.FIRST_PORT:
                value, fault = device(host, cells, row, code, x, y)
            elif code == op.PAUSE:
                return pc, op.PAUSED, y
            elif code == op.FINISH:
                return pc, y, y
            elif code == op.RANDOM_BELOW:
                value = random_below(cells, row + uint64(op.RANDOM), x, y)
            elif code >= op.FIRST_CALCULATED:
                value, fault = calculate(int64(code), x, y)
            elif code >= op.EQ:
                value, fault = calculate_common(int64(code), x, y)
            elif code == op.TABLE:
                table = pc + instruction.low
                value = program[table + y].k if 0 <= y <= program[table].low else 0
            else:
                value = _on_row(code, x, y, cells, row)
            if fault:
                return pc, fault, y
            cells[row + instruction.dest] = value
            if uint64(value) - uint64(instruction.low) <= instruction.span:
                pc += instruction.next
            else:
                keep_as_branch()
                pc += instruction.jump

    return run


@inlined
def _on_row(code: int, x: int, y: int, cells: NDArray[Any], row: int) -> int:
    """For FIND and CLEAR, y holds a range of registers: the first in its low half, the end in its high."""
    if code == op.RANDOM_BETWEEN:
        drawn: int = random_between(cells, row + uint64(op.RANDOM), x, y)
        return drawn
    register = y & 0xFFFFFFFF
    while register < y >> 32:
        if cells[row + uint64(register)]:
            if code == op.FIND:
                return register
            cells[row + uint64(register)] = 0
        register += 1
    return 0
