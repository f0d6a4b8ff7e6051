"""Halts. Each is a call of one shared routine with a table, so a tree's code grows only with its size."""

from __future__ import annotations

from enum import IntEnum

from llvmlite import ir

from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native import leaf_calls, python_calls
from bt_critters.compiler.native.building import BIT, BYTE, POINTER, WORD, Builder, Number, word
from bt_critters.compiler.native.header import RUNNING, Header
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.writer import Vocabulary, Writer
from bt_critters.compiler.plan import Halt
from bt_critters.compiler.requests import Register, Request
from bt_critters.language.status import SUCCESS, Status
from bt_critters.language.variables import INT


class _Entry(IntEnum):
    """Where a place's actions and slots lie in a row. A table has its length, then one for each pointer."""

    FIRST_ACTION, LAST_ACTION, FIRST_BYTE, BYTES = range(4)


def _zero(b: Builder, start: ir.Value, size: Number) -> None:
    b.call(b.module.declare_intrinsic("llvm.memset", [POINTER, WORD]), [start, BYTE(0), word(size), BIT(0)])


def _entry(b: Builder, table: ir.Value, pointer: ir.Value) -> ir.Value:
    number = b.select(b.icmp_unsigned("<", pointer, b.read(table)), pointer, WORD(0))
    return b.at(table, b.add(b.mul(number, WORD(len(_Entry))), WORD(1)), WORD)


def _zero_slots(b: Builder, row: ir.Value, entry: ir.Value) -> None:
    _zero(b, b.at(row, b.read(entry, _Entry.FIRST_BYTE)), b.read(entry, _Entry.BYTES))


@routine(POINTER, POINTER, WORD)
def _clear(b: Builder, row: ir.Value, table: ir.Value, pointer: ir.Value) -> None:
    _zero_slots(b, row, _entry(b, table, pointer))
    b.ret(WORD(0))


@routine(POINTER, WORD, POINTER, POINTER, WORD, WORD)
def _halt_actions(
    b: Builder,
    header: ir.Value,
    member: ir.Value,
    row: ir.Value,
    table: ir.Value,
    pointer: ir.Value,
    request: ir.Value,
) -> None:
    """Halt the ordinary actions in order, and clear. Gives SUCCESS, or the outcome of a call that stopped.

    At a vectorized action it gives RUNNING, with that slot as the member's argument. Call it again later.
    """
    entry = _entry(b, table, pointer)
    with b.counting(b.read(entry, _Entry.FIRST_ACTION), b.read(entry, _Entry.LAST_ACTION)) as slot:
        held = b.read(row, slot, BYTE)
        with b.if_then(b.test(held, "==", RUNNING)):
            b.write(b.read_pointer(header, Header.ARGUMENTS), member, slot)
            b.ret(WORD(int(Status.RUNNING)))
        with b.if_then(b.test(held, "!=", 0)):
            server = b.read(b.read_pointer(header, Header.SERVERS), request)
            answer = python_calls.call_with(b, header, member, server, b.text("NL"), [slot])
            outcome = python_calls.take_status(b, header, member, request, answer)
            b.return_if(b.test(outcome, "!=", SUCCESS), outcome)
    _zero_slots(b, row, entry)
    b.ret(WORD(int(SUCCESS)))


def _table(w: Writer, halt: Halt) -> ir.Value:
    def write() -> ir.Value:
        words = [len(halt.places) + 1, *[0] * len(_Entry)]
        for place in halt.places:
            actions, slots = w.unit.plan.spans[place.index]
            cleared = w.layout.bytes_of(slots)
            words += [actions.start, actions.stop, cleared.start, 0 if halt.actions_only else len(cleared)]
        return w.b.constant_array(WORD, words)

    return w.once((Halt, halt.places[0].index, len(halt.places), halt.actions_only), write)


def _halt(w: TickWriter, halt: Halt) -> None:
    b, unit = w.b, w.unit
    first, last = (unit.plan.spans[halt.places[end].index] for end in (0, -1))
    actions = range(first.actions.start, last.actions.stop)
    if halt.pointer is not None:
        if actions:
            _call(w, halt)
        else:
            _clear(b, w.row, _table(w, halt), w.value(halt.pointer))
        return
    # A halt with no pointer may run on every tick, and mostly finds nothing.
    if len(actions) == 1:
        with b.if_then(b.test(b.read(w.row, actions.start, BYTE), "!=", 0), likely=False):
            _call(w, halt)
    elif actions:
        _call(w, halt)
    if len(actions) < 2 and not halt.actions_only and (cleared := w.layout.bytes_of(first.slots)):
        _zero(b, b.at(w.row, cleared.start), len(cleared))


def _call(w: TickWriter, halt: Halt) -> None:
    b, unit = w.b, w.unit
    if Halt not in unit.memo:
        unit.memo[Halt] = {start.leaf.style is Style.VECTORIZED for start in unit.plan.actions}
    may_park, may_call = (is_vectorized in unit.memo[Halt] for is_vectorized in (True, False))
    request = leaf_calls.numbered(w, Request("halt", w.site, arguments=(Register(0, INT),)))
    if may_call:
        unit.calls_python = unit.calls_leaves = unit.is_ordered = True

    def halt_actions() -> ir.Value:
        pointer = WORD(1) if halt.pointer is None else w.value(halt.pointer)
        return _halt_actions(b, w.header, w.member, w.row, _table(w, halt), pointer, request)

    if not may_park:
        leaf_calls.go_on(w, halt_actions())
        return
    w.layout.arguments = max(w.layout.arguments, 1)
    with b.looping() as done:
        w.follow(halt_actions(), {SUCCESS: done, Status.RUNNING: (parks := b.new_block())})
        b.position_at_end(parks)
        w.park(request)


VOCABULARY = Vocabulary(steps={Halt: _halt})
