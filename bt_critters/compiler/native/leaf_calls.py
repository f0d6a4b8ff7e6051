"""Calling leaves and noting events. Python is called at once; a vectorized leaf parks."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import nullcontext

from llvmlite import ir

from bt_critters.compiler.columns import SCALARS, unsupported
from bt_critters.compiler.compiled import is_compiled
from bt_critters.compiler.labels import LabelCheck
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native import cells, following, variables
from bt_critters.compiler.native.building import DOUBLE, WORD
from bt_critters.compiler.native.expressions import items
from bt_critters.compiler.native.header import RUNNING, Header
from bt_critters.compiler.native.python_calls import call_server, take_status, take_value
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.writer import Vocabulary, Writer
from bt_critters.compiler.plan import Call, Note, Start
from bt_critters.compiler.requests import Argument, Register, Request, VariableItems
from bt_critters.compiler.values import Const, Query, Value, Var, Watch, article
from bt_critters.language.status import FAILURE, SUCCESS, Status
from bt_critters.language.variables import Type

Settled = Value | list[Value]


def _prepare(w: Writer, request: Request, values: Sequence[Value]) -> tuple[int, list[Settled]]:
    """Work out a request's arguments, and give its number."""
    # An ordinary leaf is given a list variable itself, so it needs no copy.
    has_variables = request.leaf is not None and request.leaf.style is not Style.VECTORIZED
    settled: list[Settled] = []
    for value in values:
        if has_variables and value.type.item and isinstance(value, Var):
            variables.column_of(w, value)
            settled.append([])
        else:
            settled.append([*map(w.settled, items(w, value))] if value.type.item else w.settled(value))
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
    return numbered(w, request._replace(arguments=tuple(arguments))), settled


def numbered(w: Writer, request: Request) -> int:
    """The same request has the same number in all the code for a tree."""
    place = request.site.place.index
    likeness = (place, request.kind, request.leaf, *map(_likeness, request.arguments), *request[4:])
    w.unit.asked[likeness] += 1
    return w.layout.number(request, (likeness, w.unit.asked[likeness]))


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
    is_hosts = kind != "note" and w.layout.requests[number].leaf not in w.layout.own_leaves.values()
    with following.calling_leaf(w) if is_hosts else nullcontext():
        return call_server(w, number, arguments)


def go_on(w: TickWriter, outcome: ir.Value) -> None:
    w.follow(outcome, {SUCCESS: (onward := w.b.new_block())})
    w.b.position_at_end(onward)


def tell_python(w: TickWriter, request: Request, values: Sequence[Value]) -> None:
    """Call a server that answers None."""
    number, arguments = _prepare(w, request, values)
    go_on(w, take_status(w.b, w.header, w.member, number, _ask(w, number, arguments)))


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
    go_on(w, take_value(b, w.header, w.member, number, _ask(w, number, arguments), b.text(letters), words))
    return cells.read_words(b, words, 0, held)


def _start(w: TickWriter, start: Start) -> None:
    """A vectorized action counts as running only once it has been called."""
    if start.leaf.style is not Style.VECTORIZED:
        request = Request("start", w.site, start.leaf, (), start.keywords, start.slot.number)
        tell_python(w, request, start.arguments)


def _note(w: TickWriter, note: Note) -> None:
    tell_python(w, Request("note", w.site, event=note.event), () if note.value is None else (note.value,))


VOCABULARY = Vocabulary({Query: _query}, {Call: _call, Start: _start, Note: _note})
