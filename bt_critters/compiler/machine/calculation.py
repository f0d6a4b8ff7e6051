"""The machine's arithmetic, which is that of `native.operations`, chosen by an opcode."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from bt_critters.compiler.faults import Fault
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.jit import outlined
from bt_critters.compiler.native.building import WORD
from bt_critters.compiler.native.operations import OPERATIONS


def _calculator(codes: range) -> Callable[[int, int, int], tuple[int, int]]:
    """`(code, x, y)` gives a result, and a Fault or 0. An operation of one argument takes y."""
    cases = tuple((code, name) for name in OPERATIONS if (code := getattr(op, name.upper(), -1)) in codes)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        done = builder.append_basic_block()
        with builder.goto_block(done):
            result, fault = builder.phi(WORD), builder.phi(WORD)

        def give(value: ir.Value, number: int) -> None:
            result.add_incoming(value, builder.block)
            fault.add_incoming(WORD(number), builder.block)
            builder.branch(done)

        def fail(condition: ir.Value, cause: Fault) -> None:
            with builder.if_then(condition, likely=False):
                give(WORD(0), int(cause))

        blocks = [builder.append_basic_block() for _ in cases]
        switch = builder.switch(arguments[0], blocks[0])
        for (code, name), block in zip(cases, blocks, strict=True):
            switch.add_case(WORD(code), block)
            builder.position_at_end(block)
            parameters, write = OPERATIONS[name]
            value = write(builder, fail, *map(builder.bitcast, arguments[-len(parameters) :], parameters))
            give((builder.zext if isinstance(value.type, ir.IntType) else builder.bitcast)(value, WORD), 0)
        builder.position_at_end(done)
        return context.make_tuple(builder, signature.return_type, [result, fault])

    def calculate(typing_context: Any, code: Any, x: Any, y: Any) -> Any:
        return types.UniTuple(types.int64, 2)(types.int64, types.int64, types.int64), generate

    calculator: Callable[[int, int, int], tuple[int, int]] = intrinsic(calculate)
    return calculator


calculate_common = _calculator(range(op.EQ, op.FIRST_CALCULATED))
_calculate_rare = _calculator(range(op.FIRST_CALCULATED, op.FIRST_PORT))


@outlined
def calculate(code: int, x: int, y: int) -> tuple[int, int]:
    return _calculate_rare(code, x, y)
