"""What kernels need that Numba does not offer: bit casts, overflow flags, and the shared random stream."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import int64, types, uint64
from numba.core.cgutils import voidptr_t
from numba.extending import intrinsic

from bt_critters.compiler import arithmetic
from bt_critters.compiler.machine.jit import inlined, share

if TYPE_CHECKING:
    from numpy.typing import NDArray

share(
    arithmetic.wrap32,
    arithmetic.divide32,
    arithmetic.modulo32,
    arithmetic.next_random_state,
    arithmetic.random_bits,
    arithmetic.stream_start,
    arithmetic.fraction,
    arithmetic.below,
)


def _bit_cast(source: Any, target: Any) -> Any:
    def bit_cast(typing_context: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(bit_cast)


def _with_overflow(instruction: str) -> Any:
    def with_overflow(typing_context: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pair = getattr(builder, instruction)(*arguments)
            return context.make_tuple(
                builder, signature.return_type, [builder.extract_value(pair, i) for i in (0, 1)]
            )

        return types.Tuple((types.int64, types.boolean))(types.int64, types.int64), generate

    return intrinsic(with_overflow)


@intrinsic  # type: ignore[untyped-decorator]
def keep_as_branch(typing_context: Any) -> Any:
    """Does nothing, but stops LLVM from making the `if` around it a select, which is never predicted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        return context.get_dummy_value()

    return types.none(), generate


def emit_prefetch(builder: Any, pointer: Any, for_writing: bool) -> None:
    """For an intrinsic: have the processor start loading the data at `pointer`. Any address is safe."""
    flag = ir.IntType(32)
    prototype = ir.FunctionType(ir.VoidType(), [voidptr_t, flag, flag, flag])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [voidptr_t], prototype)
    builder.call(prefetch, [builder.bitcast(pointer, voidptr_t), flag(int(for_writing)), flag(3), flag(1)])


as_float = _bit_cast(types.int64, types.float64)
as_bits = _bit_cast(types.float64, types.int64)
# Each gives the wrapped result and whether it overflowed. Numba's own signed overflow is undefined.
add_with_overflow = _with_overflow("sadd_with_overflow")
subtract_with_overflow = _with_overflow("ssub_with_overflow")
multiply_with_overflow = _with_overflow("smul_with_overflow")


@inlined
def draw(cells: NDArray[Any], stream: int) -> int:
    """Step the random stream in `cells[stream]`, and give 53 bits for `arithmetic.below` or `fraction`."""
    state = arithmetic.next_random_state(uint64(cells[stream]))
    cells[stream] = int64(state)
    bits: int = int64(arithmetic.random_bits(state) >> 11)
    return bits
