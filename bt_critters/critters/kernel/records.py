"""Lets kernels name the fields of a world's header and of a critter's row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from bt_critters.compiler.machine.primitives import emit_prefetch
from bt_critters.critters.kernel.layout import CRITTER, HEADER

if TYPE_CHECKING:
    import numpy as np


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    index = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return cgutils.get_item_pointer(
        context, builder, signature.args[0], array, [index], boundscheck=context.enable_boundscheck
    )


def _record_at(layout: np.dtype[Any]) -> Any:
    def record_at(typing_context: Any, cells: Any, start: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            pointer = _address(context, builder, signature, arguments)
            return builder.bitcast(pointer, context.get_value_type(signature.return_type))

        return from_dtype(layout)(cells, start), generate

    return intrinsic(record_at)


header_at = _record_at(HEADER)
critter_at = _record_at(CRITTER)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to start loading `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit_prefetch(builder, _address(context, builder, signature, arguments), for_writing=False)
        return context.get_dummy_value()

    return types.none(array, index), generate
