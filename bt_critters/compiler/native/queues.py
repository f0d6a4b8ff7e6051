"""Events in machine code: a queue for each member and kind of event, all in one pool for each kind.

A queue is a ring of items, and its member holds only the number of the last, or 0. An item is a word of
links, with the next item's number below and (in the last) the queue's length above, and then its fields.
Each routine takes the inbox's lock, so any thread may call it at any time.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from itertools import accumulate

from llvmlite import ir

from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native import cells, leaf_calls
from bt_critters.compiler.native.building import BYTE, HALF, NULL, POINTER, VOID, WORD, Builder, call_named
from bt_critters.compiler.native.header import INTERRUPTED, NOBODY, READY, Header
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.writer import Vocabulary, Writer
from bt_critters.compiler.plan import Drop, Send
from bt_critters.compiler.requests import Request
from bt_critters.compiler.values import Cell, Const, Op, Value
from bt_critters.language.events import EventType


class Inbox(IntEnum):
    """The words of one kind of event's inbox. An item has SIZE words, and the pool has room for ROOM.

    The cursor remembers the item that was last read, so that reading a whole queue takes linear time.
    """

    LASTS, SIZE, POOL, ROOM, USED, FREE, LOCK, CURSOR_MEMBER, CURSOR_INDEX, CURSOR_ITEM = range(10)


_NEXT, _LENGTH = range(2)


@contextmanager
def _locked(b: Builder, inbox: ir.Value) -> Iterator[None]:
    # llvmlite's atomic instructions still want a typed pointer.
    lock = b.inttoptr(b.ptrtoint(b.at(inbox, Inbox.LOCK, WORD), WORD), WORD.as_pointer())
    with b.looping() as taken:
        b.leave_if(b.test(b.atomic_rmw("xchg", lock, WORD(1), "acquire"), "==", 0), taken)
    yield
    b.store_atomic(WORD(0), lock, "release", 8)


def _item(b: Builder, inbox: ir.Value, number: ir.Value) -> ir.Value:
    return b.at(b.read_pointer(inbox, Inbox.POOL), b.mul(number, b.read(inbox, Inbox.SIZE)), WORD)


def _link(b: Builder, inbox: ir.Value, number: ir.Value, which: int) -> ir.Value:
    return b.zext(b.read(_item(b, inbox, number), which, HALF), WORD)


def _set_link(b: Builder, inbox: ir.Value, number: ir.Value, which: int, value: ir.Value) -> None:
    b.write(_item(b, inbox, number), which, b.trunc(value, HALF))


def _last(b: Builder, inbox: ir.Value, member: ir.Value) -> ir.Value:
    return b.zext(b.read(b.read_pointer(inbox, Inbox.LASTS), member, HALF), WORD)


def _length(b: Builder, inbox: ir.Value, member: ir.Value) -> ir.Value:
    length, last = b.variable(WORD), _last(b, inbox, member)
    b.store(WORD(0), length)
    with b.if_then(b.test(last, "!=", 0)):
        b.store(_link(b, inbox, last, _LENGTH), length)
    return b.load(length)


def _copy_fields(b: Builder, inbox: ir.Value, target: ir.Value, source: ir.Value) -> None:
    with b.counting(0, b.sub(b.read(inbox, Inbox.SIZE), WORD(1))) as field:
        b.write(target, field, b.read(source, field))


def _new_item(b: Builder, inbox: ir.Value, give_up: ir.Block) -> ir.Value:
    """One that is free, or else one more. Item 0 is never used."""
    with b.if_then(b.test(b.read(inbox, Inbox.FREE), "==", 0)):
        number = b.add(b.read(inbox, Inbox.USED), WORD(1))
        with b.if_then(b.test(number, ">=", b.read(inbox, Inbox.ROOM)), likely=False):
            room = b.add(b.mul(number, WORD(2)), WORD(64))
            b.leave_if(b.test(room, ">", 2**32), give_up)
            size = b.mul(b.mul(room, b.read(inbox, Inbox.SIZE)), WORD(8))
            pool = call_named(b, "realloc", POINTER, b.read_pointer(inbox, Inbox.POOL), size)
            b.leave_if(b.icmp_unsigned("==", pool, NULL), give_up)
            b.store(pool, b.at(inbox, Inbox.POOL, WORD))
            b.write(inbox, Inbox.ROOM, room)
        b.write(inbox, Inbox.USED, number)
        b.write(inbox, Inbox.FREE, number)
        _set_link(b, inbox, number, _NEXT, WORD(0))
    free = b.read(inbox, Inbox.FREE)
    b.write(inbox, Inbox.FREE, _link(b, inbox, free, _NEXT))
    return free


def _append(b: Builder, inbox: ir.Value, member: ir.Value, fields: ir.Value) -> ir.Value:
    """Gives 1 if there is no room, and else 0."""
    is_refused, done = b.variable(WORD), b.new_block()
    b.store(WORD(1), is_refused)
    with _locked(b, inbox):
        b.leave_if(b.test(length := _length(b, inbox, member), ">=", MAX_WAITING_EVENTS), done)
        new, last = _new_item(b, inbox, done), _last(b, inbox, member)
        _copy_fields(b, inbox, b.at(_item(b, inbox, new), 1, WORD), fields)
        _set_link(b, inbox, new, _NEXT, new)
        _set_link(b, inbox, new, _LENGTH, b.add(length, WORD(1)))
        with b.if_then(b.test(last, "!=", 0)):
            _set_link(b, inbox, new, _NEXT, _link(b, inbox, last, _NEXT))
            _set_link(b, inbox, last, _NEXT, new)
        b.write(b.read_pointer(inbox, Inbox.LASTS), member, b.trunc(new, HALF))
        b.store(WORD(0), is_refused)
        b.branch(done)
        b.position_at_end(done)
    return b.load(is_refused)


@routine(POINTER, WORD, POINTER)
def append(b: Builder, inbox: ir.Value, member: ir.Value, fields: ir.Value) -> None:
    b.ret(_append(b, inbox, member, fields))


@routine(POINTER, POINTER, POINTER, WORD, POINTER, WORD)
def append_for_each(
    b: Builder,
    inbox: ir.Value,
    states: ir.Value,
    ids: ir.Value,
    count: ir.Value,
    fields: ir.Value,
    stride: ir.Value,
) -> None:
    """Those that have gone are passed over. Gives one that had no room, or NOBODY."""
    refused = b.variable(WORD)
    b.store(WORD(NOBODY), refused)
    with b.counting(0, count) as place:
        state = b.read(states, member := b.read(ids, place), BYTE)
        with b.if_then(b.or_(b.test(state, "==", READY), b.test(state, "==", INTERRUPTED))):
            is_full = _append(b, inbox, member, b.at(fields, b.mul(place, stride), WORD))
            b.store(b.select(b.test(is_full, "!=", 0), member, b.load(refused)), refused)
    b.ret(b.load(refused))


@routine(POINTER, WORD)
def length_of(b: Builder, inbox: ir.Value, member: ir.Value) -> None:
    with _locked(b, inbox):
        length = _length(b, inbox, member)
    b.ret(length)


@routine(POINTER, WORD, WORD, POINTER)
def read_item(b: Builder, inbox: ir.Value, member: ir.Value, index: ir.Value, fields: ir.Value) -> None:
    """Copy an item's fields. Gives 1 if there is no such item, and else 0."""
    with _locked(b, inbox), b.if_then(is_there := b.icmp_unsigned("<", index, _length(b, inbox, member))):
        is_elsewhere = b.test(b.read(inbox, Inbox.CURSOR_MEMBER), "!=", member)
        with b.if_then(b.or_(is_elsewhere, b.test(b.read(inbox, Inbox.CURSOR_INDEX), ">", index))):
            b.write(inbox, Inbox.CURSOR_MEMBER, member)
            b.write(inbox, Inbox.CURSOR_INDEX, -1)
            b.write(inbox, Inbox.CURSOR_ITEM, _last(b, inbox, member))
        with b.counting(b.read(inbox, Inbox.CURSOR_INDEX), index):
            b.write(inbox, Inbox.CURSOR_ITEM, _link(b, inbox, b.read(inbox, Inbox.CURSOR_ITEM), _NEXT))
        b.write(inbox, Inbox.CURSOR_INDEX, index)
        _copy_fields(b, inbox, fields, b.at(_item(b, inbox, b.read(inbox, Inbox.CURSOR_ITEM)), 1, WORD))
    b.ret(b.zext(b.not_(is_there), WORD))


@routine(POINTER, WORD, WORD)
def drop(b: Builder, inbox: ir.Value, member: ir.Value, count: ir.Value) -> None:
    """Remove the first `count` items, or as many as there are."""
    with _locked(b, inbox):
        b.write(inbox, Inbox.CURSOR_MEMBER, NOBODY)
        length, last = _length(b, inbox, member), _last(b, inbox, member)
        with b.counting(0, b.select(b.test(count, "<", length), count, length)) as dropped:
            first = _link(b, inbox, last, _NEXT)
            _set_link(b, inbox, last, _NEXT, _link(b, inbox, first, _NEXT))
            _set_link(b, inbox, last, _LENGTH, b.sub(length, b.add(dropped, WORD(1))))
            _set_link(b, inbox, first, _NEXT, b.read(inbox, Inbox.FREE))
            b.write(inbox, Inbox.FREE, first)
        with b.if_then(b.test(count, ">=", length)):
            b.write(b.read_pointer(inbox, Inbox.LASTS), member, HALF(0))
    b.ret(WORD(0))


@routine(POINTER)
def free_pool(b: Builder, inbox: ir.Value) -> None:
    call_named(b, "free", VOID, b.read_pointer(inbox, Inbox.POOL))
    b.ret(WORD(0))


def inbox_of(w: Writer, event: str) -> ir.Value:
    """The address of this crowd's inbox for an event."""
    number = list(w.unit.plan.queues).index(event)
    return w.once((Inbox, number), lambda: w.b.read_pointer(w.address(Header.INBOXES), number))


def post(w: Writer, inbox: ir.Value, member: ir.Value, event: EventType, values: Sequence[ir.Value]) -> None:
    """Send an event to a member of any crowd that declares it alike. A full queue is a fault."""
    cells.write_words(w.b, fields := _fields(w, event), 0, values)
    full = event.overflow()
    w.fail_if(w.b.test(append(w.b, inbox, member, fields), "!=", 0), ValueFault(full.message, full.fix))


def _offsets(event: EventType) -> list[int]:
    return [0, *accumulate(cells.cell_count(cells.ir_type(field.type)) for field in event.fields.values())]


def _fields(w: Writer, event: EventType) -> ir.Value:
    """Room on the stack for one event's fields."""
    return w.once((Inbox, event.name), lambda: w.b.variable(WORD, _offsets(event)[-1] + 1))


def _event_of(w: Writer, queue: Value) -> EventType:
    assert isinstance(queue, Cell)
    [name] = [name for name, slot in w.unit.plan.queues.items() if slot.number == queue.number]
    return w.unit.plan.definition.events[name]


def _queued(w: Writer, value: Op) -> ir.Value:
    """Most queues are empty, and need no lock to say so."""
    b, inbox = w.b, inbox_of(w, name := _event_of(w, value.arguments[0]).name)
    lasts, length = w.once((Inbox.LASTS, name), lambda: b.read_pointer(inbox, Inbox.LASTS)), b.variable(WORD)
    b.store(WORD(0), length)
    with b.if_then(b.test(b.read(lasts, w.member, HALF), "!=", 0), likely=False):
        b.store(length_of(b, inbox, w.member), length)
    return b.load(length)


def _field(w: Writer, value: Op) -> ir.Value:
    queue, index, position = value.arguments
    assert isinstance(position, Const)
    fields = _fields(w, event := _event_of(w, queue))
    is_missing = read_item(w.b, inbox_of(w, event.name), w.member, w.value(index), fields)
    w.fail_if(
        w.b.test(is_missing, "!=", 0), ValueFault("the event is not in its queue", "the snapshot is damaged")
    )
    return cells.read_words(w.b, fields, _offsets(event)[position.value], cells.ir_type(value.type))


def _drop(w: Writer, statement: Drop) -> None:
    drop(w.b, inbox_of(w, _event_of(w, statement.queue).name), w.member, w.value(statement.count))


def send(w: TickWriter, statement: Send) -> None:
    """Python knows who is in a group, and hands the event to each crowd there all at once."""
    event, to = statement.event, statement.to
    if to is None:
        post(w, inbox_of(w, event.name), w.member, event, w.values(statement.values))
    else:
        assert isinstance(to, str)
        leaf_calls.tell_python(w, Request("send", w.site, message=(event.name, to)), statement.values)


VOCABULARY = Vocabulary({"queued": _queued, "event_field": _field}, {Send: send, Drop: _drop})
