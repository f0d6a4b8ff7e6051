"""Reading and writing a member's variables, slots and temporaries, and those of its groups."""

from __future__ import annotations

from functools import partial

from llvmlite import ir

from bt_critters.compiler.columns import Column, unsupported
from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.compiler.labels import not_a_label
from bt_critters.compiler.native import cells, following
from bt_critters.compiler.native.building import BIT, WORD, Number, word
from bt_critters.compiler.native.cells import Descriptor, cell_count, ir_type, join, split
from bt_critters.compiler.native.header import Header
from bt_critters.compiler.native.writer import Local, Writer
from bt_critters.compiler.values import Cell, Const, Lifetime, Value, Var, article
from bt_critters.language.variables import Variable


class AlreadyRefusedError(Exception):
    """A use of a variable that has itself been reported."""


def read_cell(w: Writer, cell: Cell) -> ir.Value:
    if cell.lifetime is Lifetime.TICK:
        return w.fetch(_temporary(w, cell))
    (offset, dtype, _), start = w.layout.slots[cell.number], w.row
    return join(
        w.b,
        WORD if cell.lifetime is Lifetime.ACTION else _held_type(cell),
        lambda item, _: cells.load(w.b, w.b.at(start, offset + item * cells.byte_size(dtype)), dtype),
    )


def write_cell(w: Writer, cell: Cell, value: ir.Value) -> None:
    if cell.lifetime is Lifetime.TICK:
        w.keep(_temporary(w, cell), value)
        return
    (offset, dtype, _), start = w.layout.slots[cell.number], w.row
    for item, part in enumerate(split(w.b, value)):
        cells.store(w.b, w.b.at(start, offset + item * cells.byte_size(dtype)), dtype, part)


def _held_type(cell: Cell) -> ir.Type:
    try:
        return ir_type(cell.type)
    except ValueFault:
        raise unsupported(f"keep {article(cell.type)} here") from None


def _temporary(w: Writer, cell: Cell) -> Local:
    """Nodes share temporaries by number, each with a type of its own."""
    held = _held_type(cell)
    if w.unit.parks:
        return Local(cell.number * w.first_free // w.unit.plan.temporaries, cell.type)
    return Local(w.once((Cell, cell.number, str(held)), lambda: w.b.variable(held)), cell.type)


def column_of(w: Writer, variable: Var) -> Column:
    column = (w.layout.groups[variable.group] if variable.shared else w.layout.blackboard).get(
        variable.variable.name
    )
    if column is None:
        raise AlreadyRefusedError
    return column


def position(w: Writer, variable: Var, index: Value) -> Number:
    """Which of a list variable's items `index` names."""
    length = len(column_of(w, variable).cells)
    if isinstance(index, Const) and -length <= index.value < length:
        return int(index.value % length)
    return w.operate("index", w.value(index), WORD(length))


def read(w: Writer, variable: Var) -> ir.Value:
    column_of(w, variable)
    return join(w.b, ir_type(variable.type), lambda item, _: read_item(w, variable, item))


def write(w: Writer, variable: Var, value: ir.Value) -> None:
    assert cell_count(value.type) == len(column_of(w, variable).cells)
    with following.writing(w, variable):
        for item, part in enumerate(split(w.b, value)):
            write_item(w, variable, item, part)


def read_item(w: Writer, variable: Var, item: Number, member: ir.Value | None = None) -> ir.Value:
    """`item` must be within the variable. `member` is another of the same crowd, in place of this one."""
    b, column, member = w.b, column_of(w, variable), member or w.member
    if variable.shared:
        w.unit.groups_used.add(variable.group)
        return cells.from_word(b, b.read(_shared(w, column, item)), ir_type(column.cell_type))
    if w.unit.kinds is None:
        return cells.load_any(b, w.fail_if, descriptor(w, column), member, item, column.cell_type)
    dtype = w.unit.kinds[column.variable.name].dtype
    value = cells.load(b, _address(w, column, member, item), dtype)
    if dtype == "uint64":
        w.fail_if(b.test(value, "<", 0), Fault.OVERFLOW)
    return value


def write_item(w: Writer, variable: Var, item: Number, value: ir.Value) -> None:
    b, column, name = w.b, column_of(w, variable), variable.variable.name
    if variable.shared:
        w.unit.groups_used.add(variable.group)
        w.unit.groups_written.add(variable.group)
        b.store(cells.to_word(b, value), _shared(w, column, item))
        return
    w.unit.written.add(name)
    if w.unit.kinds is None:
        outcome = cells.store_any(b, descriptor(w, column), w.member, item, cells.to_word(b, value))
        b.write(w.header, Header.DETAIL, outcome)
        w.fail_if(b.test(outcome, "!=", 0), partial(cells.refusal_of, name))
        return
    kind = w.unit.kinds[name]
    cells.check_fit(b, lambda fails, why: w.fail_if(fails, why.error(name, kind.dtype)), kind, value)
    cells.store(b, _address(w, column, w.member, item), kind.dtype, value)


def check_label(w: Writer, variable: Variable, label: ir.Value) -> None:
    """Fail unless an enum has the label with this number."""
    b, labels, is_allowed = w.b, w.layout.labels, BIT(0)
    for allowed in variable.labels:
        is_allowed = b.or_(is_allowed, b.test(label, "==", labels.number(allowed)))
    with b.if_then(b.not_(is_allowed), likely=False):
        b.write(w.header, Header.DETAIL, label)
        w.fail_if(BIT(1), lambda number, _: not_a_label(variable, labels.text(number)))


def descriptor(w: Writer, column: Column) -> ir.Value:
    """The address of a column's `Descriptor`. That never moves, though a leaf may change what it says."""
    first = w.layout.column_numbers[column.variable.name] * len(Descriptor)
    return w.once((Descriptor, first), lambda: w.b.at(w.address(Header.COLUMNS), first, WORD))


def _shared(w: Writer, column: Column, item: Number) -> ir.Value:
    return w.b.at(w.b.at(w.address(Header.SHARED), column.cells.start, WORD), item, WORD)


def _address(w: Writer, column: Column, member: ir.Value, item: Number) -> ir.Value:
    assert w.unit.kinds is not None
    b, name = w.b, column.variable.name
    kind, described = w.unit.kinds[name], descriptor(w, column)
    start = w.once((name, Descriptor.ADDRESS), lambda: b.read_pointer(described, Descriptor.ADDRESS))
    if kind.is_dense:
        held = cells.held_type(kind.dtype)
        first = member if len(column.cells) == 1 else b.mul(member, WORD(len(column.cells)))
        return b.at(b.at(start, first, held), item, held)
    stride, item_stride = (
        w.once((name, part), partial(b.read, described, part))
        for part in (Descriptor.STRIDE, Descriptor.ITEM_STRIDE)
    )
    return b.at(b.at(start, b.mul(member, stride)), b.mul(word(item), item_stride))
