"""What kernels need that Numba does not offer: hints to the processor, and the shared random stream."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import voidptr_t
from numba.extending import intrinsic

from bt_critters.compiler import arithmetic
from bt_critters.compiler.machine.jit import share
from bt_critters.compiler.native import operations
from bt_critters.compiler.native.building import prefetch

share(
    arithmetic.wrap32,
    arithmetic.next_random_state,
    arithmetic.random_bits,
    arithmetic.stream_start,
    arithmetic.fraction,
    arithmetic.below,
)


@intrinsic  # type: ignore[untyped-decorator]
def keep_as_branch(typing_context: Any) -> Any:
    """Does nothing, but stops LLVM from making the `if` around it a select, which is never predicted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.none(), generate


def emit_prefetch(builder: Any, pointer: Any, for_writing: bool) -> None:
    """For an intrinsic: have the processor start loading the data at `pointer`. Any address is safe."""
    prefetch(builder, builder.bitcast(pointer, voidptr_t), for_writing)


def _drawing(name: str) -> Any:
    """`(cells, stream, x, y)`: a random operation on the bits of its arguments, the last of which is y."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (_, *parameters), write = operations.OPERATIONS[name]
        given = map(builder.bitcast, arguments[-len(parameters) :], parameters)
        fraction = operations.draw(builder, _stream(context, builder, signature, arguments))
        return builder.bitcast(write(builder, None, fraction, *given), ir.IntType(64))

    def drawn(typing_context: Any, cells: Any, stream: Any, x: Any, y: Any) -> Any:
        return types.int64(cells, types.uint64, types.int64, types.int64), generate

    return intrinsic(drawn)


random_below, random_between = _drawing("random_below"), _drawing("random_between")


@intrinsic  # type: ignore[untyped-decorator]
def draw(typing_context: Any, cells: Any, stream: Any) -> Any:
    """Step the random stream in `cells[stream]`, and give 53 bits for `arithmetic.below` or `fraction`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return operations.draw_bits(builder, _stream(context, builder, signature, arguments))

    return types.int64(cells, types.uint64), generate


def _stream(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cells = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(cells.data, [arguments[1]])
