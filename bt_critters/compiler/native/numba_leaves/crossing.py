"""How values and calls cross between Numba's code and the tree's."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import intrinsic

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native.building import BIT, DOUBLE, WORD
from bt_critters.compiler.native.cells import from_word, to_word
from bt_critters.compiler.native.numba_leaves.services import Needs, Service
from bt_critters.compiler.native.numba_leaves.vectors import VECTOR_TYPES, floats_of, is_row_of_numbers
from bt_critters.compiler.native.outside import Shape
from bt_critters.language.status import SUCCESS, Status
from bt_critters.language.variables import BOOL, FLOAT, INT, TEXT, Type

# What a leaf is called with, and what each view of its agent holds: the addresses of the header, of the
# table of services and of the words that it shares with its caller, and the member's id.
HEADER, SERVICES, SHARED_WORDS, MEMBER = range(4)
CALL = types.Tuple((types.CPointer(types.int64),) * 3 + (types.int64,))
# The shared words: which line is running, what a service that failed gave, and the arguments or the result.
LINE, FAULT, VALUES = range(3)


class ServiceError(Exception):
    """Ends a leaf whose service has failed."""


class _Label(Enum):
    """Text is its label's number. As a member of an enum, that can be tested for equality and no more."""


LABEL = types.EnumMember(_Label, types.int64)
_NUMBA_TYPES = {BOOL: types.boolean, INT: types.int64, FLOAT: types.float64, TEXT: LABEL, **VECTOR_TYPES}


@intrinsic  # type: ignore[untyped-decorator]
def label(typing_context: Any, number: types.Integer) -> Any:
    return LABEL(types.int64), lambda context, builder, called, values: values[0]


STATUS = types.IntEnumMember(Status, types.int64)


@intrinsic  # type: ignore[untyped-decorator]
def as_status(typing_context: Any, answer: types.Type) -> Any:
    """An action's None or bool as a Status. Anything else stays as it is."""
    if answer == types.none:
        return STATUS(answer), lambda *_: WORD(int(SUCCESS))
    if isinstance(answer, types.Boolean):
        return STATUS(types.boolean), lambda context, builder, called, values: builder.zext(values[0], WORD)
    return answer(answer), lambda context, builder, called, values: impl_ret_borrowed(
        context, builder, answer, *values
    )


def numba_type(of_type: Type) -> types.Type:
    """A list's is that of a copy."""
    if of_type.item:
        return types.UniTuple(numba_type(of_type.item), of_type.length or 0)
    if of_type not in _NUMBA_TYPES:
        raise ValueFault(f"it cannot work with {of_type} values", "use an ordinary leaf")
    return _NUMBA_TYPES[of_type]


def plan_type(given: types.Type) -> Type:
    given = types.unliteral(given)
    for kind, of_type in ((types.Boolean, BOOL), (types.Integer, INT), (types.Float, FLOAT)):
        if isinstance(given, kind):
            return of_type
    if given == LABEL:
        return TEXT
    for of_type, vector in VECTOR_TYPES.items():
        if is_row_of_numbers(given) and len(given) == len(vector):
            return of_type
    raise ValueFault(
        f"a tree cannot hold this {given}", "use a bool, a number, a vector or one of the tree's texts"
    )


def shaped_type(shape: Shape) -> types.Type:
    item = numba.from_dtype(shape.dtype)
    if shape.dimensions is not None:
        layout = "C" if shape.is_dense else "A"
        return types.Array(item, shape.dimensions, layout, readonly=not shape.is_writable, aligned=False)
    if shape.length is None:
        return item
    for vector in VECTOR_TYPES.values():
        if shape.kind is vector.instance_class:
            return vector
    return (
        types.NamedUniTuple(item, shape.length, shape.kind)
        if shape.kind
        else types.UniTuple(item, shape.length)
    )


def to_words(context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type) -> list[ir.Value]:
    """The words of its `plan_type`."""
    if isinstance(given, types.BaseTuple):
        return [to_word(builder, part) for part in floats_of(context, builder, value, given, len(given))]
    if given == types.uint64:
        with builder.if_then(builder.icmp_signed("<", value, WORD(0)), likely=False):
            context.call_conv.return_user_exc(
                builder, OverflowError, ("this is past the limit of a 64-bit int",)
            )
    return [to_word(builder, context.cast(builder, value, given, numba_type(plan_type(given))))]


def from_words(
    context: Any, builder: ir.IRBuilder, words: ir.Value, wanted: types.Type, first: int = 0
) -> ir.Value:
    def word(place: int) -> ir.Value:
        return builder.load(builder.gep(words, [WORD(first + place)]))

    if isinstance(wanted, types.BaseTuple):
        size = word_count(wanted.dtype)
        items = [from_words(context, builder, words, item, first + n * size) for n, item in enumerate(wanted)]
        return context.make_tuple(builder, wanted, items)
    if not isinstance(wanted, types.Array):
        return from_word(builder, word(0), {types.boolean: BIT, types.float64: DOUBLE}.get(wanted, WORD))
    array, item = context.make_array(wanted)(context, builder), context.get_data_type(wanted.dtype)
    context.populate_array(
        array,
        data=builder.inttoptr(word(0), item.as_pointer()),
        shape=[word(2 + axis) for axis in range(wanted.ndim)],
        strides=[word(2 + wanted.ndim + axis) for axis in range(wanted.ndim)],
        itemsize=WORD(context.get_abi_sizeof(item)),
        meminfo=None,
    )
    return array._getvalue()


def word_count(held: types.Type) -> int:
    if isinstance(held, types.BaseTuple):
        return sum(map(word_count, held))
    return 2 + 2 * int(held.ndim) if isinstance(held, types.Array) else 1


def shared_word(builder: ir.IRBuilder, call: ir.Value, place: int) -> ir.Value:
    return builder.gep(builder.extract_value(call, SHARED_WORDS), [WORD(place)])


def ask(
    context: Any,
    builder: ir.IRBuilder,
    needs: Needs,
    call: ir.Value,
    service: Service,
    given: Sequence[ir.Value] = (),
    result: types.Type | None = None,
) -> Any:
    """Call a service with these words, and give its result. If it fails, so does the leaf."""
    words = cgutils.alloca_once(builder, WORD, max(len(given), word_count(result) if result else 1))
    for place, word in enumerate(given):
        builder.store(word, builder.gep(words, [WORD(place)]))
    header, services, member = (builder.extract_value(call, part) for part in (HEADER, SERVICES, MEMBER))
    prototype = ir.FunctionType(WORD, [header.type, WORD, words.type]).as_pointer()
    entry = builder.gep(builder.bitcast(services, prototype.as_pointer()), [WORD(needs.number(service))])
    fault = builder.call(builder.load(entry), [header, member, words])
    with builder.if_then(builder.icmp_signed("!=", fault, WORD(0)), likely=False):
        builder.store(fault, shared_word(builder, call, FAULT))
        context.call_conv.return_user_exc(builder, ServiceError, ())
    return from_words(context, builder, words, result) if result else context.get_dummy_value()
