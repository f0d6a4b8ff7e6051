"""What a compiled leaf may ask of the tree's machine code.

A service is `service(header, member, words)`. It takes its arguments from `words` and leaves its result
there, and gives 0, or else one more than the number of a fault.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

from llvmlite import ir

from bt_critters.base.errors import suggest
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native import cells, expressions, variables
from bt_critters.compiler.native.building import WORD
from bt_critters.compiler.native.header import Header
from bt_critters.compiler.native.operations import draw_bits
from bt_critters.compiler.native.outside import ContextPath, Shape, found
from bt_critters.compiler.native.writer import Held, Unit, Writer
from bt_critters.compiler.plan import Send
from bt_critters.compiler.values import Op, Value, Var, coerce, truth
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.language.variables import FLOAT, INT, Type, Variable

# A group's name, or None for the blackboard; and a variable's name.
Name = tuple[str | None, str]


class Service(Protocol):
    def __hash__(self) -> int: ...

    def write(self, w: Writer, words: ir.Value) -> None: ...


def declared(unit: Unit, name: Name) -> Variable | None:
    definition = unit.plan.definition
    return (definition.blackboard if name[0] is None else definition.all_groups.get(name[0], {})).get(name[1])


def _variable(w: Writer, name: Name) -> Var:
    variable = declared(w.unit, name)
    assert variable is not None
    return Var(variable, name[0] is not None, variable.type, name[0] or "shared")


def _given(w: Writer, words: ir.Value, first: int, of_type: Type) -> Value:
    return Held(cells.read_words(w.b, words, first, cells.ir_type(of_type)), of_type)


def _fitted(w: Writer, value: Value, variable: Variable) -> Value:
    """As the variable holds it, or a fault where that would lose something."""
    wanted = variable.type.item or variable.type
    value = (
        Op("exact_float", (value,), FLOAT) if (value.type, wanted) == (INT, FLOAT) else coerce(value, wanted)
    )
    if variable.is_closed:
        variables.check_label(w, variable, w.value(value))
    return value


@dataclass(frozen=True)
class Read:
    """A variable; or the item of a list at the index that is given."""

    name: Name

    def write(self, w: Writer, words: ir.Value) -> None:
        value: Value = _variable(w, self.name)
        if value.type.item:
            value = Op("index", (value, _given(w, words, 0, INT)), value.type.item)
        cells.write_words(w.b, words, 0, [w.value(value)])


@dataclass(frozen=True)
class Write:
    """It is given an index, which matters only for a list, and then a value of this type."""

    name: Name
    given: Type

    def write(self, w: Writer, words: ir.Value) -> None:
        variable = _variable(w, self.name)
        item = variable.type.item
        target = Op("index", (variable, _given(w, words, 0, INT)), item) if item else variable
        expressions.assign(w, target, _fitted(w, _given(w, words, 1, self.given), variable.variable))


@dataclass(frozen=True)
class Time:
    """`name` is clock or step."""

    name: str

    def write(self, w: Writer, words: ir.Value) -> None:
        cells.write_words(w.b, words, 0, [w.value(Op(self.name, (), INT) / float(FLICKS_PER_UNIT))])


@dataclass(frozen=True)
class Identify:
    def write(self, w: Writer, words: ir.Value) -> None:
        w.b.store(w.member, words)


@dataclass(frozen=True)
class Draw:
    """The next 53 bits of the member's random stream."""

    def write(self, w: Writer, words: ir.Value) -> None:
        w.b.store(draw_bits(w.b, w.own(Header.STREAMS)), words)


@dataclass(frozen=True)
class Post:
    """Send the member itself an event, given values of these types for these fields."""

    event: str
    given: tuple[tuple[str, Type], ...]

    def write(self, w: Writer, words: ir.Value) -> None:
        events = w.unit.plan.definition.events
        if self.event not in events:
            raise ValueFault(f"there is no event `{self.event}`", suggest(self.event, events, "declare it"))
        event, values, first = events[self.event], {}, 0
        event.check_names(dict(self.given))
        for name, of_type in self.given:
            values[name] = _fitted(w, _given(w, words, first, of_type), event.fields[name])
            first += cells.cell_count(cells.ir_type(of_type))
        w.step(Send(event, tuple(values[name] for name in event.fields), None, w.site))


@dataclass(frozen=True)
class Convert:
    """Turn what a query returns into what the tree wants of it. With no `wanted`, that is its truth."""

    given: Type
    wanted: Type | None

    def write(self, w: Writer, words: ir.Value) -> None:
        value = _given(w, words, 0, self.given)
        cells.write_words(
            w.b, words, 0, [w.value(coerce(value, self.wanted) if self.wanted else truth(value))]
        )


@dataclass(frozen=True)
class Fetch:
    """The words of one of the host's values. An array may be one that other members write."""

    path: ContextPath
    shape: Shape

    def write(self, w: Writer, words: ir.Value) -> None:
        first = w.unit.outside[self.path, self.shape] = w.layout.outside_place(self.path, self.shape)
        w.unit.is_ordered |= self.shape.dimensions is not None
        table = w.b.at(w.address(Header.OUTSIDE), first, WORD)
        for place in range(self.shape.size):
            w.b.write(words, place, w.b.read(table, place))


@dataclass(eq=False)
class Needs:
    """All that one compilation of a leaf relies on. `unit` is set only while it is being compiled."""

    unit: Any
    services: dict[Service, int] = field(default_factory=dict)
    types: dict[Name, Type] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    paths: list[ContextPath] = field(default_factory=list)
    # A number for the file and line of each line of the leaf, and of the functions that it calls.
    lines: dict[tuple[str, int], int] = field(default_factory=dict)
    # The latest thing that was refused, which says more than Numba's report of it.
    refusal: ValueFault | None = None

    def number(self, service: Service) -> int:
        return self.services.setdefault(service, len(self.services))

    def label(self, text: str) -> int:
        self.labels[text] = number = int(self.unit.layout.labels.number(text))
        return number

    def are_met(self, unit: Unit) -> bool:
        return (
            all((it := declared(unit, name)) and it.type == of_type for name, of_type in self.types.items())
            and all(unit.layout.labels.number(text) == number for text, number in self.labels.items())
            and all(
                found(it.path, it.shape, unit.context) is not None
                for it in self.services
                if isinstance(it, Fetch)
            )
        )
