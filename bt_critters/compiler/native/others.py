"""Other agents in machine code. An `agent` is a handle, or 0, and is checked before anything is read of it.

Members of the same crowd are reached directly, those of other crowds through tables, and single agents
through Python. In a large space, a neighbour's row is a long wait away. So its entry in the index carries
copies of the variables that others read, which serve for the item of a loop and the item that was last kept.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from functools import partial
from typing import Any, TypeGuard

from llvmlite import ir

from bt_critters.compiler.columns import unsupported
from bt_critters.compiler.faults import Fault, ValueFault, no_space, no_such_variable
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.native import cells, expressions, following, grids, queues, variables
from bt_critters.compiler.native.building import BIT, DOUBLE, POINTER, WORD, Builder, call_named
from bt_critters.compiler.native.following import SpaceLink, link
from bt_critters.compiler.native.grids import HANDLE, MOST_WORDS, Index, Part
from bt_critters.compiler.native.header import NOBODY, Header
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.native.searching import LACKING, SPARE, WORDS_EACH, Found, handle_in
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.writer import Held, Vocabulary, Writer
from bt_critters.compiler.plan import Send
from bt_critters.compiler.values import Const, Op, Query, Value, Var, article
from bt_critters.language.variables import AGENT, BOOL, FLOAT, INT, TEXT, VECTORS, Type


class FieldSource(IntEnum):
    """COLUMN is a Descriptor's address, MISSING or IN_PYTHON. LABELS has our number for each of theirs."""

    COLUMN, LABELS, LABEL_COUNT = range(3)


MISSING, IN_PYTHON, _READ, _OVERFLOWS = range(4)
_ROOM_ON_THE_STACK = 256
_CELL_TYPES = (BOOL, INT, FLOAT, TEXT)
_SCAN_WEIGHT = 50


def _pointer(w: Writer, field: SpaceLink) -> ir.Value:
    return w.b.inttoptr(link(w, field), POINTER)


def _is_own(w: Writer, handle: ir.Value) -> ir.Value:
    b, part = w.b, link(w, SpaceLink.PART)
    crowd = w.once(Part.NUMBER.name, lambda: b.sub(b.read(b.inttoptr(part, POINTER), Part.NUMBER), WORD(1)))
    return b.test(b.ashr(handle, WORD(grids.CROWD_SHIFT)), "==", crowd)


def _in_python(w: Writer, function: Callable[..., Any], result: Type, *arguments: Value) -> ir.Value:
    """Whether Python is needed depends on who is in the space, so the unit does not count this call."""
    unit, b = w.unit, w.b
    has_python = b.test(b.read(w.address(Header.SPACE), SpaceLink.HAS_PYTHON), "!=", 0)
    w.fail_if(b.not_(has_python), ValueFault("the other agent cannot be reached", "tick again"))
    flags = unit.calls_python, unit.calls_leaves, unit.is_ordered
    key = (function.func, *map(str, function.args)) if isinstance(function, partial) else function
    leaf = w.layout.own_leaves.setdefault(key, Leaf("another agent", Style.FUNCTION, function))
    value = w.value(Query(leaf, arguments, (), result))
    unit.calls_python, unit.calls_leaves, unit.is_ordered = flags
    return value


def _self(w: Writer, _: Op) -> ir.Value:
    return w.b.read(w.b.read_pointer(_pointer(w, SpaceLink.PART), Part.HANDLES), w.member)


def _kept(w: Writer) -> ir.Value:
    """Two words: the member that has kept a neighbour since the last search, and that neighbour's entry."""

    def fresh() -> ir.Value:
        w.b.write(words := w.b.variable(WORD, 2), 0, NOBODY)
        w.b.write(words, 1, 0)
        return words

    return w.once(_kept, fresh)


def note_kept(w: Writer, value: Value) -> None:
    if (entry := w.unit.memo.get((Found, id(value)))) is not None:
        w.b.write(_kept(w), 0, w.member)
        w.b.write(_kept(w), 1, w.b.ptrtoint(entry, WORD))


@contextmanager
def _if_at_hand(w: Writer, other: Value, handle: ir.Value, is_usable: ir.Value) -> Iterator[ir.Value]:
    """This block runs only if there is a copy of the other agent's entry, whose address it is given."""
    b = w.b
    with b.if_then(b.and_(is_usable, BIT(w.layout.searches))):
        if (entry := w.unit.memo.get((Found, id(other)))) is not None:
            yield entry
            return
        with b.if_then(b.test(b.read(_kept(w)), "==", w.member)):
            entry = b.inttoptr(b.read(_kept(w), 1), POINTER)
            with b.if_then(b.test(b.read(entry, HANDLE), "==", handle)):
                yield entry


def _living(w: Writer, living: Op) -> ir.Value:
    b, handle = w.b, w.value(living.arguments[0])
    result, done, row = b.variable(WORD), b.new_block(), grids.row_of(b, handle)
    b.store(WORD(0), result)
    b.leave_if(b.test(handle, "==", 0), done)
    with _if_at_hand(w, living.arguments[0], handle, b.test(link(w, SpaceLink.HAS_PYTHON), "==", 0)):
        b.store(handle, result)
        b.branch(done)
    with b.if_then(b.test(handle, "<", 0), likely=False):
        b.leave_if(b.test(b.read(w.address(Header.SPACE), SpaceLink.HAS_PYTHON), "==", 0), done)
        b.store(_in_python(w, _itself, AGENT, Held(handle, AGENT)), result)
        b.branch(done)
    part = b.read(b.read_pointer(_pointer(w, SpaceLink.INDEX), Index.PARTS), grids.part_number(b, handle))
    b.leave_if(b.test(part, "==", 0), done)
    b.leave_if(b.test(row, ">=", b.read(part := b.inttoptr(part, POINTER), Part.ROWS)), done)
    is_there = b.test(b.read(b.read_pointer(part, Part.HANDLES), row), "==", handle)
    b.store(b.select(is_there, handle, WORD(0)), result)
    b.branch(done)
    b.position_at_end(done)
    return b.load(result)


def _itself(member: Any, other: Any) -> Any:
    return other


def _table(b: Builder, link: ir.Value, handle: ir.Value) -> ir.Value:
    return b.read_pointer(b.read_pointer(link, SpaceLink.TABLES), grids.part_number(b, handle))


@routine(POINTER, WORD, WORD, WORD, WORD, POINTER)
def _read_other(
    b: Builder,
    link: ir.Value,
    handle: ir.Value,
    number: ir.Value,
    cell: ir.Value,
    count: ir.Value,
    words: ir.Value,
) -> None:
    """Copy `count` cells of another crowd's column, whose type is `_CELL_TYPES[cell]`."""
    source = b.at(_table(b, link, handle), b.mul(number, WORD(len(FieldSource))), WORD)
    b.return_if(b.test(column := b.read(source, FieldSource.COLUMN), "<=", IN_PYTHON), column)
    column, row = b.inttoptr(column, POINTER), grids.row_of(b, handle)
    with b.counting(0, count) as item:
        for code, of_type in enumerate(_CELL_TYPES):
            with b.if_then(b.test(cell, "==", code)):
                value = cells.load_any(
                    b, lambda bit, _: b.return_if(bit, _OVERFLOWS), column, row, item, of_type
                )
                if of_type == TEXT:
                    b.return_if(
                        b.icmp_unsigned(">=", value, b.read(source, FieldSource.LABEL_COUNT)), IN_PYTHON
                    )
                    value = b.read(b.read_pointer(source, FieldSource.LABELS), value)
                b.write(words, item, cells.to_word(b, value))
    b.ret(WORD(_READ))


def _field(w: Writer, field: Op) -> ir.Value:
    assert isinstance(field.arguments[1], Const)
    b, name = w.b, field.arguments[1].value
    declared = w.unit.plan.definition.blackboard[name]
    own = Var(declared, False, declared.type)
    column, held = variables.column_of(w, own), cells.ir_type(field.type)
    w.unit.read_of_others.add(name)
    w.layout.read_of_others.add(name)
    # A vector that is put together on each path would have to be taken apart again.
    handle, places = (
        w.value(field.arguments[0]),
        [b.variable(cells.ir_type(column.cell_type)) for _ in column.cells],
    )

    def keep(value: ir.Value) -> None:
        for place, cell in zip(places, cells.split(b, value), strict=True):
            b.store(cell, place)

    copy, done = following.copy_place(w, name), b.new_block()
    with _if_at_hand(w, field.arguments[0], handle, b.test(copy, "!=", 0)) as entry:
        keep(cells.read_words(b, b.at(entry, copy, WORD), 0, held))
        b.branch(done)
    with b.if_else(_is_own(w, handle), likely=True) as (same_crowd, elsewhere):
        with same_crowd:
            row = grids.row_of(b, handle)
            keep(cells.join(b, held, lambda item, _: variables.read_item(w, own, item, row)))
        with elsewhere:
            words = w.once(_read_other, lambda: b.variable(WORD, max(VECTORS.values())))
            what = w.layout.column_numbers[name], _CELL_TYPES.index(column.cell_type), len(column.cells)
            outcome = _read_other(b, w.address(Header.SPACE), handle, *what, words)
            w.fail_if(b.test(outcome, "==", MISSING), no_such_variable(name))
            w.fail_if(b.test(outcome, "==", _OVERFLOWS), Fault.OVERFLOW)
            keep(cells.read_words(b, words, 0, held))
            with b.if_then(b.test(outcome, "==", IN_PYTHON)):
                keep(_in_python(w, partial(_variable, name), field.type, Held(handle, AGENT)))
    b.branch(done)
    b.position_at_end(done)
    return cells.join(b, held, lambda item, _: b.load(places[item]))


def _variable(name: str, member: Any, other: Any) -> Any:
    if name not in other.blackboard:
        raise no_such_variable(name)
    if isinstance(value := getattr(other.blackboard, name), str):
        member.crowd.rows.learn_labels([value])
    return value


def _send(w: TickWriter, send: Send) -> None:
    if not isinstance(send.to, Value):
        queues.send(w, send)
        return
    if send.to.type != AGENT:
        raise unsupported(f"send an event to {article(send.to.type)}")
    b, event = w.b, send.event
    w.unit.is_ordered = True
    w.layout.sent_to_others.add(event.name)
    *values, handle = w.values([*send.values, send.to])
    number = len(w.layout.blackboard) * len(FieldSource) + list(w.unit.plan.queues).index(event.name)
    # Working out the values may have removed the receiver.
    with b.if_then(b.test(_living(w, Op("living", (Held(handle, AGENT),), AGENT)), "!=", 0)):
        inbox = b.read(_table(b, w.address(Header.SPACE), handle), number)
        with b.if_else(b.test(inbox, "!=", IN_PYTHON), likely=True) as (directly, otherwise):
            with directly:
                queues.post(w, b.inttoptr(inbox, POINTER), grids.row_of(b, handle), event, values)
            with otherwise:
                fields = map(Held, values, (field.type for field in event.fields.values()))
                _in_python(w, partial(_deliver, event.name), BOOL, Held(handle, AGENT), *fields)


def _deliver(event: str, member: Any, other: Any, *values: Any) -> bool:
    member.crowd.rows.presence.deliver(other, event, values)
    return True


def is_near(value: Value) -> TypeGuard[Op]:
    return isinstance(value, Op) and value.name == "near"


@routine(POINTER, WORD, DOUBLE, POINTER, WORD)
def _near(
    b: Builder, header: ir.Value, row: ir.Value, radius: ir.Value, found: ir.Value, depth: ir.Value
) -> None:
    """Search, unless `found` has the answer already. Gives 0 or LACKING."""
    link = b.read_pointer(header, Header.SPACE)
    index, own = b.read_pointer(link, SpaceLink.INDEX), b.read_pointer(link, SpaceLink.PART)
    following.recheck(b, link)
    asked = {
        Found.ROW: row,
        Found.RADIUS: b.bitcast(radius, WORD),
        Found.VERSION: b.read(index, Index.VERSION),
    }
    is_same = BIT(1)
    for field, value in asked.items():
        is_same = b.and_(is_same, b.test(b.read(found, field), "==", value))
        b.write(found, field, value)
    b.return_if(is_same, 0)
    with b.looping() as failed:
        b.return_if(
            b.test(b.call_at(b.read(link, SpaceLink.SEARCH), WORD, [index, own, row, found]), "==", 0), 0
        )
        b.leave_if(b.test(b.call_at(b.read(link, SpaceLink.HELP), WORD, [found, depth]), "!=", 1), failed)
    b.write(found, Found.ROW, LACKING)
    b.ret(WORD(LACKING))


def neighbour(w: Writer, entries: ir.Value, place: ir.Value, item: Value | None = None) -> ir.Value:
    """The handle of one of `neighbours`, which from here on is the value of `item`."""
    entry = w.b.at(entries, w.b.mul(place, WORD(MOST_WORDS)), WORD)
    if item is not None:
        w.unit.memo[Found, id(item)] = entry
    return handle_in(w.b, entry)


@contextmanager
def neighbours(w: TickWriter, near: Op) -> Iterator[tuple[ir.Value, ir.Value]]:
    """Their count, and the address of their entries. A `near` within this block has a list of its own."""
    b, unit, radius = w.b, w.unit, w.value(near.arguments[0])
    depth = unit.memo.get(Found, 0)
    w.layout.searches, unit.weight = True, max(unit.weight, _SCAN_WEIGHT)

    def fresh() -> ir.Value:
        found = b.variable(WORD, len(Found))
        buffer = b.variable(WORD, WORDS_EACH * (_ROOM_ON_THE_STACK + SPARE))
        buffer.align = 64
        for field, value in {
            Found.BUFFER: buffer,
            Found.ROOM: _ROOM_ON_THE_STACK,
            Found.ROW: LACKING,
        }.items():
            b.store(WORD(value) if isinstance(value, int) else value, b.at(found, field, WORD))
        b.write(found, Found.RADIUS, 0)
        b.write(found, Found.VERSION, 0)
        return found

    w.fail_if(b.test(link(w, SpaceLink.SEARCH), "==", 0), no_space())
    found = w.once((Found, depth), fresh)
    b.write(found, Found.SOON, w.coming(2))
    b.write(found, Found.LATER, w.coming(5))
    outcome = _near(b, w.header, w.member, radius, found, depth)
    w.fail_if(b.test(outcome, "!=", 0), ValueFault("the search for neighbours was cut short", "tick again"))
    b.write(_kept(w), 0, NOBODY)
    unit.memo[Found] = depth + 1
    try:
        yield b.read(found, Found.COUNT), b.read_pointer(found, Found.BUFFER)
    finally:
        unit.memo[Found] = depth


def _short_way(w: Writer, way: Op) -> ir.Value:
    assert isinstance(way.arguments[1], Const)
    b, axis, gap, index = w.b, way.arguments[1].value, w.value(way.arguments[0]), link(w, SpaceLink.INDEX)
    period = w.once(
        (Index, axis), lambda: grids.float_at(b, b.inttoptr(index, POINTER), Index.PERIODS + axis)
    )
    half = w.once((Index, axis, "half"), lambda: b.fmul(period, DOUBLE(0.5)))
    size, result = grids.absolute(b, gap), b.variable(DOUBLE)
    b.store(gap, result)
    with b.if_then(b.fcmp_ordered(">", size, half), likely=False):
        b.store(b.fsub(gap, call_named(b, "llvm.copysign.f64", DOUBLE, period, gap)), result)
        with b.if_then(b.fcmp_ordered(">=", size, period), likely=False):
            b.store(call_named(b, "remainder", DOUBLE, gap, period), result)
    return b.load(result)


def _of_items(name: str, w: TickWriter, value: Op) -> ir.Value:
    """`len` or `in`, which may be asked of `near` too."""
    if not is_near(near := value.arguments[-1]):
        return expressions.VOCABULARY.values[name](w, value)
    wanted, is_among = w.value(value.arguments[0]) if name == "contains" else None, w.b.variable(BIT)
    with neighbours(w, near) as (count, entries):
        if wanted is None:
            return count
        w.b.store(BIT(0), is_among)
        if value.arguments[0].type == AGENT:
            with w.b.counting(0, count) as place:
                is_it = w.b.test(neighbour(w, entries, place), "==", wanted)
                w.b.store(w.b.or_(w.b.load(is_among), is_it), is_among)
        return w.b.load(is_among)


VOCABULARY = Vocabulary(
    {
        "self": _self,
        **{name: partial(_of_items, name) for name in ("len", "contains")},
        "living": _living,
        "field": _field,
        "short_way": _short_way,
        "is_null": lambda w, test: w.b.not_(expressions.truth(w, test.arguments[0])),
    },
    {Send: _send},
)
