"""The Plan's values that need more than one of `operations`: lists, choices, the clock and chance."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from llvmlite import ir

from bt_critters.base.limits import MAX_TREE_PARTS
from bt_critters.compiler.columns import unsupported
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native import variables
from bt_critters.compiler.native.building import BIT, DOUBLE, WORD, Number, word
from bt_critters.compiler.native.cells import ir_type
from bt_critters.compiler.native.header import Header
from bt_critters.compiler.native.operations import draw
from bt_critters.compiler.native.writer import Held, Local, Vocabulary, Writer
from bt_critters.compiler.plan import Assign, Note
from bt_critters.compiler.values import Cell, Const, Device, Op, Value, Var, Watch, article, coerce, lift
from bt_critters.language.variables import BOOL, INT

_LONGEST_SPELT_OUT = 8
_FOLDS = {"object_sum": "add", "float_sum": "add", "object_min": "min", "object_max": "max"}


def items(w: Writer, value: Value) -> list[Value]:
    """A list's items. Those of a variable are not read until they are used."""
    if isinstance(value, Watch):
        watched = [w.settled(item) for item in items(w, value.value)]
        w.step(Note(value.event, Op("list", tuple(watched), value.type), w.site))
        return watched
    if isinstance(value, Var) and (column := variables.column_of(w, value)) and value.type.item:
        w.unit.items += len(column.cells)
        if w.unit.items > MAX_TREE_PARTS:
            raise unsupported(f"write out lists past the limit of {MAX_TREE_PARTS:,} items in all")
        return [Op("index", (value, lift(index)), value.type.item) for index in range(len(column.cells))]
    if isinstance(value, Op) and value.name == "list":
        return [w.settled(item) for item in value.arguments]
    if isinstance(value, Op) and value.name == "convert" and value.type.item:
        return [coerce(item, value.type.item) for item in items(w, value.arguments[0])]
    raise unsupported("work out a list" if value.type.item else f"look inside {article(value.type)}")


def length(w: Writer, value: Value) -> int:
    if isinstance(value, Var) and value.type.item:
        return len(variables.column_of(w, value).cells)
    return len(items(w, value))


def _for_each(w: Writer, value: Value, body: Callable[[Number, Value], None]) -> int:
    """Write `body(position, item)` for a list's items, and give the list's length.

    A long variable gets a loop, so `body` must keep nothing outside memory.
    """
    if isinstance(value, Var) and value.type.item and (count := length(w, value)) > _LONGEST_SPELT_OUT:
        with w.b.counting(0, count) as position:
            body(position, Held(variables.read_item(w, value, position), value.type.item))
        return count
    parts = items(w, value)
    for position, item in enumerate(parts):
        body(position, item)
    return len(parts)


def truth(w: Writer, value: Value) -> ir.Value:
    return BIT(bool(length(w, value))) if value.type.item else _is_true(w, w.value(value))


def _is_true(w: Writer, value: ir.Value) -> ir.Value:
    if value.type == DOUBLE:
        return w.b.fcmp_unordered("!=", value, DOUBLE(0))
    if value.type not in (BIT, WORD):
        raise unsupported("take this for true or false")
    return value if value.type == BIT else w.b.test(value, "!=", 0)


def branch(w: Writer, condition: Value, yes: ir.Block, no: ir.Block) -> None:
    name, arguments = (condition.name, condition.arguments) if isinstance(condition, Op) else ("", ())
    if name == "truth":
        branch(w, arguments[0], yes, no)
    elif name in ("not", "idle"):
        branch(w, arguments[0], no, yes)
    elif name in ("and", "or"):
        for part in arguments[:-1]:
            onward = w.b.new_block()
            branch(w, part, *((onward, no) if name == "and" else (yes, onward)))
            w.b.position_at_end(onward)
        branch(w, arguments[-1], yes, no)
    else:
        w.b.cbranch(truth(w, condition), yes, no)


def _merged(
    w: Writer, end: ir.Block, value: Value, arrivals: Sequence[tuple[ir.Value, ir.Block]]
) -> ir.Value:
    w.b.position_at_end(end)
    merged = w.b.phi(ir_type(value.type))
    for arrival in arrivals:
        merged.add_incoming(*arrival)
    return merged


def _logical(w: Writer, value: Op) -> ir.Value:
    ir_type(value.type)
    b, end, arrivals = w.b, w.b.new_block(), []
    for part in value.arguments[:-1]:
        holds, onward = _is_true(w, result := w.value(part)), b.new_block()
        arrivals.append((result, b.block))
        b.cbranch(holds, *((onward, end) if value.name == "and" else (end, onward)))
        b.position_at_end(onward)
    arrivals.append((w.value(value.arguments[-1]), b.block))
    b.branch(end)
    return _merged(w, end, value, arrivals)


def _choice(w: Writer, value: Op) -> ir.Value:
    ir_type(value.type)
    b, arrivals = w.b, []
    yes, no, end = b.new_block(), b.new_block(), b.new_block()
    branch(w, value.arguments[0], yes, no)
    for block, outcome in zip((yes, no), value.arguments[1:], strict=True):
        b.position_at_end(block)
        arrivals.append((w.value(outcome), b.block))
        b.branch(end)
    return _merged(w, end, value, arrivals)


def _item(w: Writer, value: Op) -> ir.Value:
    holder, index = value.arguments
    if isinstance(holder, Var) and holder.type.item:
        return variables.read_item(w, holder, variables.position(w, holder, index))
    choices = items(w, holder)
    position = w.operate("index", w.value(index), WORD(len(choices)))
    result = ir.Constant(ir_type(value.type if choices else INT), None)
    for number, choice in enumerate(choices):
        result = w.b.select(w.b.test(position, "==", number), w.value(choice), result)
    return result


def _contains(w: Writer, value: Op) -> ir.Value:
    b, wanted, found = w.b, w.settled(value.arguments[0]), w.local(BOOL, lasts=w.may_park(value))
    w.keep(found, BIT(0))
    _for_each(
        w, value.arguments[1], lambda _, item: w.keep(found, b.or_(w.fetch(found), w.value(wanted == item)))
    )
    return w.fetch(found)


def _folded(w: Writer, value: Op) -> ir.Value:
    b, name, total = w.b, _FOLDS[value.name], w.local(value.type, lasts=w.may_park(value))
    w.keep(total, ir.Constant(ir_type(value.type), None))

    def fold(position: Number, item: Value) -> None:
        part = w.value(item)
        result = w.operate(name, w.fetch(total), part)
        result = b.trunc(result, BIT) if value.type == BOOL else result
        w.keep(total, result if name == "add" else b.select(b.test(word(position), "==", 0), part, result))

    if not _for_each(w, value.arguments[0], fold) and name != "add":
        raise ValueFault(f"an empty list has no {name}", "give it an item")
    return w.fetch(total)


def _bind(w: Writer, value: Op) -> ir.Value:
    assign(w, *value.arguments)
    return w.value(value.arguments[0])


def _random(w: Writer, value: Op) -> ir.Value:
    arguments = w.values(value.arguments)
    return w.operate(value.name, draw(w.b, w.own(Header.STREAMS)), *arguments)


def _watched(w: Writer, value: Watch) -> ir.Value:
    watched = w.settled(value.value)
    w.step(Note(value.event, watched, w.site))
    return w.value(watched)


def refuse_critter(name: str) -> ValueFault:
    return ValueFault(f"a critter's `{name}` needs Critter World", "add this tree to a CritterWorld")


def _device(w: Writer, value: Device) -> ir.Value:
    raise refuse_critter(value.name)


def assign(w: Writer, target: Value, value: Value) -> None:
    """`target` is a Cell, a Local, a Var or an item of one."""
    if isinstance(target, Device):
        raise refuse_critter(target.name)
    if isinstance(target, Var) and (column := variables.column_of(w, target)) and target.type.item:
        held, count = target.type.item, len(column.cells)
        # A copy between lists of one type needs no conversion of each item.
        is_copy = isinstance(value, Op) and value.name == "convert" and value.arguments[0].type.item == held
        source = value.arguments[0] if isinstance(value, Op) and is_copy else value
        if _for_each(w, source, lambda at, item: variables.write_item(w, target, at, w.value(item))) != count:
            message = f"in machine code, `{target.variable.name}` always has {count} items"
            raise ValueFault(message, "assign a list of that length, or change its default")
    elif isinstance(target, Var):
        variables.write(w, target, _as(w, value, target))
    elif isinstance(target, Cell):
        variables.write_cell(w, target, _as(w, value, target))
    elif isinstance(target, Local):
        w.keep(target, w.value(value))
    elif isinstance(target, Op) and isinstance(holder := target.arguments[0], Var):
        variables.column_of(w, holder)
        settled = w.settled(value) if w.may_park(target.arguments[1]) else Held(w.value(value), value.type)
        variables.write_item(w, holder, variables.position(w, holder, target.arguments[1]), w.value(settled))
    else:
        raise unsupported("change an item of this list")


def _as(w: Writer, value: Value, target: Value) -> ir.Value:
    """A node kind may put any number in a cell that holds as much, as Python would let it."""
    try:
        ir_type(target.type)
    except ValueFault:
        raise unsupported(f"keep {article(target.type)} here") from None
    return w.value(value if value.type == target.type else coerce(value, target.type))


def _assign(w: Writer, statement: Assign) -> None:
    assign(w, statement.target, statement.value)


VOCABULARY = Vocabulary(
    {
        Const: Writer.constant,
        Held: lambda w, value: value.held,
        Local: Writer.fetch,
        Cell: variables.read_cell,
        Var: variables.read,
        Watch: _watched,
        Device: _device,
        **dict.fromkeys(("and", "or"), _logical),
        **dict.fromkeys(("not", "idle"), lambda w, value: w.b.not_(truth(w, value.arguments[0]))),
        **dict.fromkeys(("random_below", "random_between"), _random),
        **dict.fromkeys(_FOLDS, _folded),
        "truth": lambda w, value: truth(w, value.arguments[0]),
        "if": _choice,
        "index": _item,
        "contains": _contains,
        "len": lambda w, value: WORD(length(w, value.arguments[0])),
        "bind": _bind,
        "clock": lambda w, value: w.b.read(w.own(Header.CLOCKS)),
        "step": lambda w, value: w.b.read(w.own(Header.STEPS)),
    },
    {Assign: _assign},
)
