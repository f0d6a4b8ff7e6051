"""Calling leaves, halting them and noting events. Python is called at once; a vectorized leaf parks."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from llvmlite import ir

from bt_critters.compiler.columns import SCALARS, unsupported
from bt_critters.compiler.compiled import is_compiled
from bt_critters.compiler.labels import LabelCheck
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native import batches, cells, variables
from bt_critters.compiler.native.building import BIT, BYTE, DOUBLE, POINTER, WORD, Number, word
from bt_critters.compiler.native.expressions import items
from bt_critters.compiler.native.header import NOBODY, RUNNING, Header
from bt_critters.compiler.native.python_calls import call_server, take_status, take_value
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.writer import Held, Vocabulary, Writer
from bt_critters.compiler.plan import Call, Halt, Note, Start
from bt_critters.compiler.requests import Argument, Register, Request, VariableItems
from bt_critters.compiler.values import Const, Query, Value, Var, Watch, article
from bt_critters.language.status import FAILURE, SUCCESS, Status
from bt_critters.language.variables import INT, Type

Settled = Value | list[Value]


def _prepare(w: Writer, request: Request, values: Sequence[Value]) -> tuple[int, list[Settled]]:
    """Work out a request's arguments, and give its number."""
    settled: list[Settled] = [
        [w.settled(item) for item in items(w, value)] if value.type.item else w.settled(value)
        for value in values
    ]
    used = 0

    def passed(value: Value) -> Const | Register:
        nonlocal used
        if isinstance(value, Const):
            return value
        first, used = used, used + cells.cell_count(cells.ir_type(value.type))
        return Register(first, value.type)

    arguments: list[Argument] = []
    for value, parts in zip(values, settled, strict=True):
        arguments.append(passed(parts) if isinstance(parts, Value) else list(map(passed, parts)))
        source = value.value if isinstance(value, Watch) else value
        if isinstance(source, Var) and isinstance(listed := arguments[-1], list):
            arguments[-1] = changeable = VariableItems(listed)
            changeable.source = source
    request = request._replace(arguments=tuple(arguments))
    likeness = (request._replace(site=request.site.place.index, arguments=()), *map(_likeness, arguments))  # type: ignore[arg-type]
    w.unit.asked[likeness] += 1
    return w.layout.number(request, (likeness, w.unit.asked[likeness])), settled


def _likeness(argument: Argument) -> Hashable:
    if isinstance(argument, list):
        return tuple(map(_likeness, argument))
    return repr(argument.value) if isinstance(argument, Const) else argument.type


def _park(w: TickWriter, number: int, arguments: Sequence[Settled]) -> None:
    values = [part for it in arguments for part in ([it] if isinstance(it, Value) else it)]
    parts = [cell for it in values if not isinstance(it, Const) for cell in cells.split(w.b, w.value(it))]
    for row, cell in enumerate(parts):
        w.b.store(cells.to_word(w.b, cell), w.in_table(Header.ARGUMENTS, row))
    w.layout.arguments = max(w.layout.arguments, len(parts))
    w.park(number)


def _ask(w: TickWriter, number: int, arguments: Sequence[Settled]) -> ir.Value:
    kind = w.layout.requests[number].kind
    w.unit.is_ordered |= kind != "note"
    w.unit.calls_leaves |= kind not in ("note", "send")
    if kind != "note" and w.layout.requests[number].leaf not in w.layout.own_leaves.values():
        first = w.b.read(w.header, Header.FIRST_CALLER)
        w.b.write(w.header, Header.FIRST_CALLER, w.b.select(w.b.test(first, "<", w.member), first, w.member))
    return call_server(w, number, arguments)


def _go_on(w: TickWriter, outcome: ir.Value) -> None:
    w.follow(outcome, {SUCCESS: (onward := w.b.new_block())})
    w.b.position_at_end(onward)


def tell_python(w: TickWriter, request: Request, values: Sequence[Value]) -> None:
    """Call a server that answers None."""
    number, arguments = _prepare(w, request, values)
    _go_on(w, take_status(w.b, w.header, w.member, number, _ask(w, number, arguments)))


def _call_compiled(w: Writer, call: Call | Query, result: Type | None) -> ir.Value:
    # Numba takes most of a second to import.
    from bt_critters.compiler.native.numba_leaves import calling

    return calling.call(w, call.leaf, call.arguments, call.keywords, result)


def _call(w: TickWriter, call: Call) -> None:
    slot, targets = None if call.slot is None else call.slot.number, [w.blocks[it] for it in call.targets]
    if is_compiled(call.leaf):
        switch = w.b.switch(_call_compiled(w, call, None), targets[RUNNING])
        for status in (FAILURE, SUCCESS):
            switch.add_case(WORD(int(status)), targets[status])
        return
    number, arguments = _prepare(
        w, Request("call", w.site, call.leaf, (), call.keywords, slot), call.arguments
    )
    if call.leaf.style is Style.VECTORIZED:
        _park(w, number, arguments)
        w.follow_answer(targets)
    else:
        outcome = take_status(w.b, w.header, w.member, number, _ask(w, number, arguments))
        w.follow(outcome, dict(zip(Status, targets, strict=True)))


def _query(w: TickWriter, query: Query) -> ir.Value:
    if isinstance(query.leaf.target, LabelCheck):
        variables.check_label(w, query.leaf.target.variable, label := w.value(query.arguments[0]))
        return label
    if is_compiled(query.leaf):
        return _call_compiled(w, query, query.type)
    b, request = w.b, Request("query", w.site, query.leaf, (), query.keywords, result=query.type)
    request = request._replace(is_compared=query.is_compared)
    held = cells.ir_type(query.type)
    number, arguments = _prepare(w, request, query.arguments)
    if query.leaf.style is Style.VECTORIZED:
        if query.type not in SCALARS:
            raise unsupported(f"take {article(query.type)} from a vectorized leaf")
        _park(w, number, arguments)
        return cells.from_word(b, w.answer, held)
    letter = "d" if getattr(held, "element", held) == DOUBLE else "L"
    letters = f"({letter * held.count})" if isinstance(held, ir.VectorType) else letter
    words = w.once(take_value, lambda: b.variable(WORD, 4))
    wanted = w.once((take_value, letters), lambda: b.constant_array(BYTE, bytearray(f"{letters}\0".encode())))
    _go_on(w, take_value(b, w.header, w.member, number, _ask(w, number, arguments), wanted, words))
    return cells.read_words(b, words, 0, held)


def _start(w: TickWriter, start: Start) -> None:
    """A vectorized action counts as running only once it has been called."""
    if start.leaf.style is not Style.VECTORIZED:
        request = Request("start", w.site, start.leaf, (), start.keywords, start.slot.number)
        tell_python(w, request, start.arguments)


def _note(w: TickWriter, note: Note) -> None:
    tell_python(w, Request("note", w.site, event=note.event), () if note.value is None else (note.value,))


def _halt(w: TickWriter, halt: Halt) -> None:
    first, last = (w.unit.plan.spans[halt.places[end].index] for end in (0, -1))
    if actions := range(first.actions.start, last.actions.stop):
        _halt_actions(w, halt, actions)
    if last.slots.stop > first.slots.start and not halt.actions_only:
        start, stop = _bytes(w, halt, 1)
        size = stop - start if isinstance(start, int) else w.b.sub(stop, start)
        clear = w.unit.module.declare_intrinsic("llvm.memset", [POINTER, WORD])
        w.b.call(clear, [w.b.at(variables.row(w), start), BYTE(0), word(size), BIT(0)])


def _halt_actions(w: TickWriter, halt: Halt, among: range) -> None:
    """Each round halts the first that is still running."""
    b = w.b
    with b.looping() as done:
        row = variables.row(w)
        if halt.pointer is None and len(among) == 1:
            slot = WORD(among.start)
            b.leave_if(b.test(b.read(row, slot, BYTE), "==", 0), done)
        else:
            slot = batches.find_running(b, row, *_bytes(w, halt, 0))
            b.leave_if(b.test(slot, "==", NOBODY), done)
        number, arguments = _prepare(w, Request("halt", w.site), [Held(slot, INT)])
        are_vectorized = w.unit.memo.get(Halt) or {
            it.leaf.style is Style.VECTORIZED for it in w.unit.plan.actions
        }
        w.unit.memo[Halt] = are_vectorized
        is_vectorized = b.test(b.read(row, slot, BYTE), "==", RUNNING)
        with b.if_else(is_vectorized) as (together, alone):
            with together:
                if True in are_vectorized:
                    _park(w, number, arguments)
            with alone:
                if False in are_vectorized:
                    _go_on(w, take_status(b, w.header, w.member, number, _ask(w, number, arguments)))


def _bytes(w: Writer, halt: Halt, part: int) -> tuple[Number, Number]:
    """Where the actions (`part` 0) or the slots (1) of the place to halt start and stop in a row.

    All the halts among one node's children share a table, so a tree's code grows only with its size.
    """
    b, spans = w.b, w.unit.plan.spans
    if halt.pointer is None:
        span = w.layout.bytes_of(spans[halt.places[0].index][part])
        return span.start, span.stop

    def table() -> ir.Value:
        ranges = [range(0), *(w.layout.bytes_of(spans[place.index][part]) for place in halt.places)]
        return b.constant_array(WORD, [end for span in ranges for end in (span.start, span.stop)])

    ends, pointer = w.once((halt.places[0].index, len(halt.places), part), table), w.value(halt.pointer)
    entry = b.select(b.icmp_unsigned("<=", pointer, WORD(len(halt.places))), pointer, WORD(0))
    ends = b.at(ends, b.shl(entry, WORD(1)), WORD)
    return b.read(ends), b.read(ends, 1)


VOCABULARY = Vocabulary({Query: _query}, {Call: _call, Start: _start, Note: _note, Halt: _halt})
