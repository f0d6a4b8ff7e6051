"""The Plan's values as symbols, read from a state that is itself symbolic."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from bt_critters.authoring.verification.calculation import Calculator, unfollowed
from bt_critters.authoring.verification.devices import read_memory
from bt_critters.authoring.verification.doubts import Doubts
from bt_critters.authoring.verification.host import AssumedHost
from bt_critters.authoring.verification.notes import Mark, Notes
from bt_critters.authoring.verification.queues import Queue
from bt_critters.authoring.verification.script import Script
from bt_critters.authoring.verification.slots import Slots
from bt_critters.authoring.verification.survey import is_familiar, is_port, name_of, unwatched, values_in
from bt_critters.authoring.verification.symbols import (
    Items,
    Known,
    Open,
    Piece,
    Symbol,
    any_among,
    as_formula,
    as_int,
    boolean,
    certain,
    constant,
    is_true,
    select,
)
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, free
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.operations import OPERATIONS
from bt_critters.compiler.plan import Site
from bt_critters.compiler.values import Cell, Const, Device, Lifetime, Op, Query, Value, Var, Watch
from bt_critters.language.time import FLICKS_PER_UNIT, to_flicks
from bt_critters.language.variables import FLOAT, INT, NUMBERS, OBJECT, TEXT, Type

_MOST_LANDMARKS = 8
_MOST_DRAWS_LISTED = 8
_STRICT = ("list", "index", "contains", "is_null", "idle", "random_below", "random_between")


class Raising(NamedTuple):
    """The tick raises at `site` if `when` holds. It `is_told` unless it is only of the host's wrong type.

    It `stops` the run unless a real leaf might spare it: a generator's arguments are worked out only once.
    """

    when: Term
    site: Site
    kind: Fault | None
    is_told: bool
    stops: bool


class Evaluator:
    """`ticks` is the number of the tick in hand. `constants` are those that promises compare with.

    `marks` are those that a paused tick had made.
    """

    def __init__(
        self, host: AssumedHost, ticks: Term, constants: Iterable[Any], marks: Mapping[Mark, Term]
    ) -> None:
        self._host, self._ticks, self._step = host, ticks, to_flicks(host.dt)
        constants = [*constants, *host.survey.constants]
        self.doubts = Doubts(
            [*(text for text in constants if isinstance(text, str)), *host.texts()],
            host.survey.takes_objects_as_lists,
        )
        floats = [it for it in constants if type(it) is float and 0 < abs(it) < FLICKS_PER_UNIT]
        self.calculator = Calculator(self.doubts, [*dict.fromkeys(floats)][:_MOST_LANDMARKS], self._raise)
        self.script = Script(host, self.doubts, self.calculator)
        self.variables: dict[str, Symbol] = {}
        self.slots = Slots([])
        self.temporaries: dict[int, Symbol] = {}
        self.queues: dict[int, Queue] = {}
        self.notes = Notes(host.plan, marks)
        self.raisings: list[Raising] = []
        self.site, self.is_argument = Site(host.plan.places[0]), False

    def _raise(self, kind: Fault | None, when: Term, is_told: bool = False) -> None:
        if (when := self.doubts.here & when) is not FALSE:
            self.raisings.append(
                Raising(when, self.site, kind, is_told or kind is not None, not self.is_argument)
            )

    def value(self, value: Value) -> Symbol:
        match value if is_familiar(value) else None:
            case Const(value=known):
                return constant(known)
            case Var() as variable:
                return self.variables[name_of(variable)]
            case Cell(lifetime=Lifetime.TICK, number=number):
                if number in self.temporaries:
                    return self.temporaries[number]
            case Cell(number=number) if number not in self.queues:
                return self.slots[number]
            case Device("memory" | "pass", arguments):
                return read_memory(self.variables, self.value(arguments[0]) if arguments else None)
            case Device(name, arguments):
                reading = self.script.query(name, [self.value(argument) for argument in arguments], (), INT)
                return self.calculator.convert(reading, INT)
            case Watch(event=event, value=watched):
                self.notes.take(event, result := self.value(watched), self.doubts.here)
                return result
            case Query() as query:
                return self._query(query)
            case Op() as operation:
                if (found := self._operation(operation)) is not None:
                    return found
        return self._unknown(value)

    def _unknown(self, value: Value) -> Symbol:
        """It need not work out its parts, so none is taken to raise, and any temporary may change."""
        for part in values_in(value):
            if isinstance(part, Query):
                self.let_any_leaf_write()
            if isinstance(part, Cell) and part.lifetime is Lifetime.TICK:
                self.temporaries = self.temporaries | {
                    part.number: self.doubts.anything(part.type, is_result=True)
                }
        # An operation's own name would mean nothing to the author.
        return self.doubts.unknown(value.type, f"a calculation in {self.site.description}")

    def _operation(self, operation: Op) -> Symbol | None:
        """Gives None for one that it does not know."""
        match operation:
            case Op("clock"):
                return certain(Open("int", self._ticks * self._step))
            case Op("step"):
                return constant(self._step)
            case Op("float_div", (Op("float", (Op("clock"),)), Const(unit))) if (
                unit == FLICKS_PER_UNIT and self._step % FLICKS_PER_UNIT == 0
            ):
                # Below MAX_TIME, a whole number of units is a number of flicks that a float holds exactly.
                return certain(Open("float", self._ticks * (self._step // FLICKS_PER_UNIT)))
            case Op("context"):
                return certain(Open("object", free()))
            case Op("attribute") if path := _path_in_context(operation):
                return self.script.of_context(path)
            case Op("attribute", (holder, Const(str() as name))):
                return self._attribute(holder, name)
            case Op("and" | "or", parts):
                return self._first_deciding(parts, deciding=operation.name == "or")
            case Op("if", (condition, yes, no)):
                holds = is_true(self.value(condition))
                return select(holds, self._value_if(holds, yes), self._value_if(~holds, no))
            case Op("living", (held,)):
                self.doubts.note("another agent", is_there := is_true(self.value(held)))
                return select(is_there & free(), certain(Open("object", TRUE)), constant(None))
            case Op("queued", (Cell() as queue,)):
                return certain(Open("int", self.queues[queue.number].length))
            case Op("event_field", (Cell() as queue, index, Const(int() as position))):
                return self.queues[queue.number].at(as_int(self.value(index)))[position]
            case Op("bind", (Cell() as cell, bound)):
                found = self.value(bound)
                self.temporaries = self.temporaries | {cell.number: found}
                return found
            case Op("convert", (converted, Const(Type() as target))):
                return self.calculator.convert(self.value(converted), target)
        is_known = operation.name in OPERATIONS or operation.name in _STRICT
        return self._strict(operation, [*map(self.value, operation.arguments)]) if is_known else None

    def _strict(self, operation: Op, operands: list[Symbol]) -> Symbol:
        """An operation that always works out all its operands."""
        calculator, arguments = self.calculator, operation.arguments
        match operation.name:
            case "list":
                return certain(
                    Items(tuple(map(unfollowed, operands) if self._host.survey.writes_items else operands))
                )
            case "index":
                return calculator.item(operands[0], operands[1], operation.type)
            case "contains":
                as_floats = arguments[0].type == FLOAT and arguments[1].type.item in NUMBERS
                return calculator.contains(operands[0], operands[1], as_floats)
            case "is_null":
                return boolean(calculator.equal(operands[0], constant(None)))
            case "idle":
                return boolean(~is_true(operands[0]))
            case "random_below":
                return calculator.by_cases(self._random_below, *operands)
            case "random_between":
                return self._random_between(*operands)
        return calculator.apply(operation.name, operation.type, *operands)

    def _value_if(self, condition: Term, value: Value) -> Symbol:
        with self.calculator.assuming(condition):
            return () if self.doubts.here is FALSE else self.value(value)

    def _first_deciding(self, parts: Sequence[Value], deciding: bool) -> Symbol:
        operands, undecided = [], TRUE
        for part in parts:
            operand = self._value_if(undecided, part)
            decides = is_true(operand) if deciding else ~is_true(operand)
            operands.append((decides, operand))
            undecided &= ~decides
        if all(part.type.name == "bool" for part in parts):
            return boolean(~undecided if deciding else undecided)
        result = operands[-1][1]
        for decides, operand in operands[-2::-1]:
            result = select(decides, operand, result)
        return result

    def _attribute(self, owner: Value, name: str) -> Symbol:
        is_null = self.calculator.equal(holder := self.value(owner), constant(None))
        self._raise(None, is_null, is_told=isinstance(unwatched(owner), Var))
        for when, piece in holder:
            if not (isinstance(piece, Open) and piece.kind == "object"):
                self.doubts.note("an attribute of a plain value", when & ~is_null, avoidable=True)
            else:
                self.doubts.note("the host's own objects", when & ~piece.term, avoidable=True)
        return self.script.read(f".{name}", "", OBJECT)

    def _query(self, query: Query) -> Symbol:
        leaf, plan = query.leaf, self._host.plan
        arguments = [self.value(argument) for argument in query.arguments]
        if is_port(query, plan):
            return certain(Open("object", TRUE))
        if leaf is plan.leaves.get(leaf.name):
            self.let_any_leaf_write()
            return self.calculator.convert(
                self.script.query(leaf.name, arguments, query.keywords, query.type), query.type
            )
        holds_an_action = any(
            isinstance(it, Cell) and it.lifetime is Lifetime.ACTION for it in query.arguments
        )
        if leaf.style is not Style.PURE or holds_an_action or query.keywords or len(arguments) > 2:
            self.let_any_leaf_write()
            return self.doubts.unknown(query.type, f"`{leaf.name}`")
        return self.calculator.by_cases(partial(self._own_function, query), *arguments)

    def _own_function(self, query: Query, *pieces: Piece) -> Symbol:
        """One that a kind of node brought with it, such as the test that a text is among an enum's labels."""
        known = [piece.value for piece in pieces if isinstance(piece, Known)]
        if len(known) == len(pieces):
            return self.calculator.convert(self.calculator.call(query.leaf.target, *known), query.type)
        if query.leaf.name == "label" and query.type == TEXT:
            self._raise(None, TRUE)
            return ()
        return self.doubts.unknown(query.type, f"`{query.leaf.name}`")

    def let_any_leaf_write(self, more: Iterable[str] = ()) -> None:
        """A leaf runs where a scenario cannot script its writes to the ports that it may hold."""
        for name in sorted({*self._host.ports.get(None, ()), *more}):
            write = self.script.may_write(name, free())
            self.doubts.note(f"a leaf's write to `{name}`", write.when, avoidable=True)
            self.variables[name] = select(self.doubts.here & write.when, write.value, self.variables[name])

    def _note_draw(self) -> None:
        self.script.draws.append(self.doubts.here)
        self.doubts.note("chance")

    def _random_below(self, limit: Piece) -> Symbol:
        self._note_draw()
        if isinstance(limit, Known) and limit.value <= _MOST_DRAWS_LISTED:
            return any_among([constant(drawn) for drawn in range(max(limit.value, 1))])
        drawn, bound = free("Int", 0), as_formula(limit)
        drawn.facts = (drawn <= 0) | (drawn < bound.term) if bound else None
        return certain(Open("int", drawn))

    def _random_between(self, low: Symbol, high: Symbol) -> Symbol:
        self._note_draw()
        fraction = certain(Open("float", free("Real", 0, 1 - 2**-53)))
        if [case.piece for case in (*low, *high)] == [Known(0.0), Known(1.0)]:
            return fraction
        apply = self.calculator.apply
        width = apply("float_sub", FLOAT, high, low)
        return apply("float_add", FLOAT, low, apply("float_mul", FLOAT, width, fraction))


def _path_in_context(value: Value) -> list[str] | None:
    match unwatched(value):
        case Op("context"):
            return []
        case Op("attribute", (holder, Const(str() as name))) if (
            path := _path_in_context(holder)
        ) is not None:
            return [*path, name]
    return None
