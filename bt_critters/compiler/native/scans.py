"""Vectors, and the steps and loops within an expression."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from llvmlite import ir

from bt_critters.compiler.columns import unsupported
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native import expressions, others, variables
from bt_critters.compiler.native.building import WORD
from bt_critters.compiler.native.cells import ir_type, join
from bt_critters.compiler.native.ticking import TickWriter
from bt_critters.compiler.native.writer import Local, Vocabulary, Writer
from bt_critters.compiler.values import Const, Op, Query, Temp, Value, Var, article, coerce, parts_of
from bt_critters.language.variables import VECTORS


def _places(w: Writer) -> dict[int, Local]:
    places: dict[int, Local] = w.unit.memo.setdefault(Temp, {})
    return places


def _vectorized_in(values: Sequence[Value]) -> str | None:
    queries = (part for value in values for part in parts_of(value) if isinstance(part, Query))
    return next((query.leaf.name for query in queries if query.leaf.style is Style.VECTORIZED), None)


def _then(w: TickWriter, then: Op) -> ir.Value:
    outer = w.unit.memo[Temp] = _places(w)
    w.unit.memo[Temp] = dict(outer)
    try:
        _take(w, then.arguments[:-1], lasts=w.unit.parks and _vectorized_in([then]) is not None)
        return w.value(then.arguments[-1])
    finally:
        w.unit.memo[Temp] = outer


def _take(w: TickWriter, steps: Sequence[Value], lasts: bool) -> None:
    """What is kept `lasts` while the member waits for a vectorized leaf."""
    b = w.b
    for step in steps:
        match step:
            case Op(name="bind", arguments=(Temp() as kept, value)):
                _keep(w, kept, w.value(value), lasts)
                others.note_kept(w, value)
            case Op(name="when", arguments=(condition, *inside)):
                yes, after = b.new_block(), b.new_block()
                expressions.branch(w, condition, yes, after)
                b.position_at_end(yes)
                _take(w, inside, lasts)
                b.branch(after)
                b.position_at_end(after)
            case Op(name="each", arguments=(Temp() as item, items, going_on, *inside)):
                if name := _vectorized_in(inside):
                    message = f"the vectorized leaf `{name}` cannot be called for each item"
                    raise ValueFault(message, "call it beforehand, or make it a @bt.compiled leaf")
                done = b.new_block()
                with _items(w, items, item) as (count, item_at), b.counting(0, count) as index:
                    _keep(w, item, item_at(index), lasts=False)
                    _take(w, inside, lasts=False)
                    if not isinstance(going_on, Const):
                        b.leave_if(b.not_(w.value(going_on)), done)
                b.branch(done)
                b.position_at_end(done)
            case Op(name="require", arguments=(condition, Const(value=fault))):
                w.fail_if(b.not_(w.value(condition)), fault)
            case _:
                w.value(step)


def _keep(w: Writer, kept: Temp, value: ir.Value, lasts: bool) -> None:
    if id(kept) not in _places(w):
        _places(w)[id(kept)] = w.local(kept.type, lasts)
    w.keep(_places(w)[id(kept)], value)


@contextmanager
def _items(
    w: TickWriter, items: Value, item: Temp
) -> Iterator[tuple[ir.Value, Callable[[ir.Value], ir.Value]]]:
    """How many there are, and a way to get one."""
    if others.is_near(items):
        with others.neighbours(w, items) as (count, entries):
            yield count, lambda index: others.neighbour(w, entries, index, item)
    elif isinstance(items, Var) and items.type.item:
        yield WORD(len(variables.column_of(w, items).cells)), lambda at: variables.read_item(w, items, at)
    else:
        if isinstance(items, Query):
            raise unsupported(f"go through what `{items.leaf.name}` gives")
        values = [w.value(each) for each in expressions.items(w, items)]
        assert items.type.item
        held = ir_type(items.type.item)
        array = w.b.variable(held, len(values) + 1)
        for index, value in enumerate(values):
            w.b.write(array, index, value)
        yield WORD(len(values)), lambda index: w.b.read(array, index, held)


def _vector(w: Writer, vector: Op) -> ir.Value:
    parts = w.values(vector.arguments)
    return join(w.b, ir_type(vector.type), lambda axis, _: parts[axis])


def _converted(w: Writer, converted: Op) -> ir.Value:
    source = converted.arguments[0]
    if converted.type not in VECTORS or not source.type.item:
        raise unsupported(f"do this with {article(source.type)}")
    return w.value(coerce(Op("list", tuple(expressions.items(w, source)), source.type), converted.type))


VOCABULARY = Vocabulary(
    {
        Temp: lambda w, kept: w.fetch(_places(w)[id(kept)]),
        "then": _then,
        "vector": _vector,
        "component": lambda w, part: w.b.extract_element(*w.values(part.arguments)),
        "convert": _converted,
    }
)
