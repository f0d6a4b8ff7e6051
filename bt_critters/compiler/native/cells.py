"""Values in memory, and above all in a crowd's columns, which may be the host's own and of narrow types."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from llvmlite import ir

from bt_critters.compiler.columns import OWN_DTYPES, ROUNDING_FIX, form_of, unsupported
from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.compiler.native.building import BIT, BYTE, DOUBLE, POINTER, WORD, Builder, Number, call_named
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.values import article
from bt_critters.language.variables import BOOL, FLOAT, INT, TEXT, Type

if TYPE_CHECKING:
    from numpy.typing import NDArray

DTYPES = (
    "int64",
    "float64",
    "bool",
    "float32",
    "int32",
    "int16",
    "int8",
    "uint64",
    "uint32",
    "uint16",
    "uint8",
)
_IR_TYPES = {BOOL: BIT, INT: WORD, FLOAT: DOUBLE, TEXT: WORD}
_HELD_AS = {"float64": DOUBLE, "float32": ir.FloatType(), "bool": BYTE}


class Descriptor(IntEnum):
    """The words that say where one column is. DTYPE indexes `DTYPES`."""

    ADDRESS, STRIDE, ITEM_STRIDE, DTYPE, IS_WRITABLE, MAY_ROUND = range(6)


class Kind(NamedTuple):
    """What code may assume about a column, so as to reach it directly. A dense one has no gaps."""

    dtype: str
    is_dense: bool = True
    is_writable: bool = True
    may_round: bool = False


class Refusal(IntEnum):
    READ_ONLY, DOES_NOT_FIT, WOULD_ROUND = range(1, 4)

    def error(self, name: str, dtype: str) -> ValueFault:
        column = f"the host's column `{name}`"
        if self is Refusal.READ_ONLY:
            return ValueFault(f"{column} is read-only", "pass a writable array")
        if self is Refusal.WOULD_ROUND:
            return ValueFault(f"the value would be rounded in {column}, of {dtype}", ROUNDING_FIX)
        return ValueFault(
            f"the value does not fit {column}, of {dtype}", "use a wider dtype, or clamp() the value"
        )


def kind_of(array: NDArray[Any], may_round: bool) -> Kind:
    rounds = may_round and array.dtype.name == "float32"
    return Kind(array.dtype.name, array.flags.c_contiguous, array.flags.writeable, rounds)


def describe(array: NDArray[Any], kind: Kind) -> tuple[int, ...]:
    """A column's `Descriptor`."""
    where = array.ctypes.data, array.strides[0], array.strides[-1]
    return *where, DTYPES.index(kind.dtype), kind.is_writable, kind.may_round


def ir_type(of_type: Type) -> ir.Type:
    """A bit, a word or a double; or, for a type of several cells, an LLVM vector of those."""
    if of_type.item or (form := form_of(of_type)) is None:
        raise unsupported(f"work with {article(of_type)} here")
    return _IR_TYPES[form.cell] if form.length is None else ir.VectorType(_IR_TYPES[form.cell], form.length)


def cell_count(of_type: ir.Type) -> int:
    return of_type.count if isinstance(of_type, ir.VectorType) else 1


def split(b: Builder, value: ir.Value) -> list[ir.Value]:
    if not isinstance(value.type, ir.VectorType):
        return [value]
    return [b.extract_element(value, WORD(item)) for item in range(value.type.count)]


def join(b: Builder, of_type: ir.Type, cell: Callable[[int, ir.Type], ir.Value]) -> ir.Value:
    """A value whose cells are `cell(number, type)`."""
    if not isinstance(of_type, ir.VectorType):
        return cell(0, of_type)
    value = ir.Constant(of_type, None)
    for item in range(of_type.count):
        value = b.insert_element(value, cell(item, of_type.element), WORD(item))
    return value


def to_word(b: ir.IRBuilder, cell: ir.Value) -> ir.Value:
    return b.bitcast(cell, WORD) if cell.type == DOUBLE else b.zext(cell, WORD)


def from_word(b: ir.IRBuilder, bits: ir.Value, of_type: ir.Type) -> ir.Value:
    return b.icmp_signed("!=", bits, WORD(0)) if of_type == BIT else b.bitcast(bits, of_type)


def read_words(b: Builder, words: ir.Value, first: int, of_type: ir.Type) -> ir.Value:
    """A value that is held as a word for each cell, from `words[first]` on."""
    return join(b, of_type, lambda item, cell: from_word(b, b.read(words, first + item), cell))


def write_words(b: Builder, words: ir.Value, first: int, values: Sequence[ir.Value]) -> None:
    for place, cell in enumerate((cell for value in values for cell in split(b, value)), first):
        b.write(words, place, to_word(b, cell))


def held_type(dtype: str) -> ir.Type:
    return _HELD_AS.get(dtype) or ir.IntType(int(dtype.rpartition("t")[2]))


def byte_size(dtype: str) -> int:
    return 1 if dtype == "bool" else int(dtype.rpartition("t")[2]) // 8


def load(b: Builder, address: ir.Value, dtype: str) -> ir.Value:
    """A bit, a word or a double. It need not be aligned, as in a field of a packed record."""
    held = b.load(address, typ=held_type(dtype), align=1)
    if dtype == "bool":
        return b.test(held, "!=", 0)
    return b.fpext(held, DOUBLE) if "float" in dtype else (b.zext if dtype[0] == "u" else b.sext)(held, WORD)


def store(b: Builder, address: ir.Value, dtype: str, value: ir.Value) -> None:
    held = held_type(dtype)
    if isinstance(value, ir.Constant) and isinstance(held, ir.IntType):
        value = held(value.constant and value.constant % 2**held.width)
    b.store(
        (b.fptrunc if "float" in dtype else b.zext if value.type == BIT else b.trunc)(value, held), address, 1
    )


def check_fit(b: Builder, refuse: Callable[[ir.Value, Refusal], None], kind: Kind, value: ir.Value) -> None:
    if not kind.is_writable:
        refuse(BIT(1), Refusal.READ_ONLY)
    elif kind.dtype == "float32":
        rounded = b.fpext(b.fptrunc(value, ir.FloatType()), DOUBLE)
        is_changed = b.fcmp_ordered("!=", rounded, value)
        is_infinite = b.fcmp_ordered("==", call_named(b, "llvm.fabs.f64", DOUBLE, rounded), DOUBLE(math.inf))
        refuse(b.and_(is_changed, is_infinite), Refusal.DOES_NOT_FIT)
        if not kind.may_round:
            refuse(is_changed, Refusal.WOULD_ROUND)
    elif kind.dtype == "uint64":
        refuse(b.test(value, "<", 0), Refusal.DOES_NOT_FIT)
    elif kind.dtype not in ("int64", "float64", "bool"):
        widen = b.zext if kind.dtype[0] == "u" else b.sext
        refuse(b.test(widen(b.trunc(value, held_type(kind.dtype)), WORD), "!=", value), Refusal.DOES_NOT_FIT)


def address_in(b: Builder, column: ir.Value, row: ir.Value, item: Number) -> ir.Value:
    """A cell's address, given that of its column's `Descriptor`."""
    start = b.at(b.read_pointer(column, Descriptor.ADDRESS), b.mul(row, b.read(column, Descriptor.STRIDE)))
    if isinstance(item, int):
        return b.at(start, b.mul(WORD(item), b.read(column, Descriptor.ITEM_STRIDE))) if item else start
    return b.at(start, b.mul(item, b.read(column, Descriptor.ITEM_STRIDE)))


def load_any(
    b: Builder,
    fail: Callable[[ir.Value, Fault], None],
    column: ir.Value,
    row: ir.Value,
    item: Number,
    cell: Type,
) -> ir.Value:
    """A cell of any crowd's column, whose kind is known only at run time. `row` must be one of its rows."""
    address, dtype = address_in(b, column, row, item), b.read(column, Descriptor.DTYPE)
    if cell in (BOOL, TEXT):
        return load(b, address, OWN_DTYPES[cell])
    result = b.variable(_IR_TYPES[cell])
    with b.if_else(b.test(dtype, "==", DTYPES.index(OWN_DTYPES[cell])), likely=True) as (own, narrow):
        with own:
            b.store(load(b, address, OWN_DTYPES[cell]), result)
        with narrow:
            bits = _load_narrow(b, address, dtype)
            if cell == INT:
                fail(
                    b.and_(b.test(bits, "<", 0), b.test(dtype, "==", DTYPES.index("uint64"))), Fault.OVERFLOW
                )
            b.store(from_word(b, bits, _IR_TYPES[cell]), result)
    return b.load(result)


def load_word(b: Builder, address: ir.Value, dtype: ir.Value) -> ir.Value:
    """A cell as `to_word` gives it. `dtype` indexes `DTYPES`."""
    result = b.variable(WORD)
    with b.if_else(b.test(dtype, "<=", DTYPES.index("float64")), likely=True) as (whole, narrow):
        with whole:
            b.store(load(b, address, "int64"), result)
        with narrow:
            b.store(_load_narrow(b, address, dtype), result)
    return b.load(result)


@routine(POINTER, WORD)
def _load_narrow(b: Builder, address: ir.Value, dtype: ir.Value) -> None:
    for number, name in enumerate(DTYPES):
        with b.if_then(b.test(dtype, "==", number)):
            b.ret(to_word(b, load(b, address, name)))
    b.ret(WORD(0))


@routine(POINTER, WORD, WORD, WORD)
def store_any(b: Builder, column: ir.Value, row: ir.Value, item: ir.Value, bits: ir.Value) -> None:
    """Gives 0, or what `refusal_of` reads."""
    address, dtype = address_in(b, column, row, item), b.read(column, Descriptor.DTYPE)

    def refuse(condition: ir.Value, refusal: Refusal) -> None:
        if refusal is Refusal.WOULD_ROUND:
            condition = b.and_(condition, b.test(b.read(column, Descriptor.MAY_ROUND), "==", 0))
        b.return_if(condition, b.or_(b.shl(dtype, WORD(8)), WORD(int(refusal))))

    refuse(b.test(b.read(column, Descriptor.IS_WRITABLE), "==", 0), Refusal.READ_ONLY)
    for number, name in enumerate(DTYPES):
        with b.if_then(b.test(dtype, "==", number)):
            value = b.bitcast(bits, DOUBLE) if "float" in name else bits
            check_fit(b, refuse, Kind(name), value)
            store(b, address, name, value)
            b.ret(WORD(0))
    b.ret(WORD(0))


def refusal_of(name: str, outcome: int, line: int) -> ValueFault:
    return Refusal(outcome & 255).error(name, DTYPES[outcome >> 8])
