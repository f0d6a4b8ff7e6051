"""Writes the code of one function that works for one member. This is the interface for new operations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from llvmlite import ir

from bt_critters.compiler.columns import unsupported
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native.building import BIT, DOUBLE, HALF, WORD, Builder
from bt_critters.compiler.native.cells import Kind, cell_count, from_word, ir_type, join, split, to_word
from bt_critters.compiler.native.header import Header
from bt_critters.compiler.native.layout import Cause, Layout
from bt_critters.compiler.native.operations import OPERATIONS, operate
from bt_critters.compiler.native.outside import ContextPath, Shape
from bt_critters.compiler.plan import Plan, Site
from bt_critters.compiler.values import Cell, Const, Op, Temp, Value, Var, article
from bt_critters.language.variables import AGENT, BOOL, NUMBERS, TEXT, Type


class Vocabulary(NamedTuple):
    """How each part of a Plan is written. Each entry is called with the Writer and that part.

    `values` is keyed by an Op's name or a Value's class, and gives the IR value. `steps` is keyed by the
    class of a statement or an exit.
    """

    values: Mapping[str | type, Callable[[Any, Any], ir.Value]] = {}
    steps: Mapping[type, Callable[[Any, Any], None]] = {}


@dataclass
class Unit:
    """One module of machine code: what it may assume, and what is learnt as it is written.

    With no `kinds`, the columns may be replaced while the code runs, as an ordinary leaf can do.
    """

    plan: Plan
    layout: Layout
    vocabulary: Vocabulary
    kinds: Mapping[str, Kind] | None
    is_optimised: bool
    # The crowd's context, whose types compiled leaves rely on; and the place of each value that they read.
    context: object
    outside: dict[tuple[ContextPath, Shape], int] = field(default_factory=dict)
    module: ir.Module = field(default_factory=ir.Module)
    # Functions to link in, each with the text of its module; and objects whose addresses the code holds.
    linked: dict[str, str] = field(default_factory=dict)
    has_compiled_leaves: bool = False
    kept: list[object] = field(default_factory=list)
    # Whether it calls Python at all, and so needs the GIL; and whether it calls the host's leaves.
    calls_python: bool = False
    calls_leaves: bool = False
    # Whether the order of members can be seen, so that they must run on one thread.
    is_ordered: bool = False
    groups_used: set[str] = field(default_factory=set)
    groups_written: set[str] = field(default_factory=set)
    # The order can also be seen if any variable is in both of these.
    written: set[str] = field(default_factory=set)
    read_of_others: set[str] = field(default_factory=set)
    # About how many plain ticks one member's tick costs, which decides when to optimise and to use threads.
    weight: int = 1
    # How many items of list variables have been spelt out.
    items: int = 0
    asked: Counter[Hashable] = field(default_factory=Counter)
    # For a vocabulary's own use, under keys of its choosing.
    memo: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def parks(self) -> bool:
        return any(leaf.style is Style.VECTORIZED for leaf in self.plan.leaves.values())


@dataclass(eq=False, slots=True)
class Held(Value):
    """A value that has been worked out, to use again as a Plan value."""

    held: ir.Value
    type: Type


@dataclass(eq=False, slots=True)
class Local(Value):
    """A place to `assign` to. It is on the stack, or else from that row on in the header's FRAMES."""

    place: ir.Value | int
    type: Type


class Writer:
    """`b` is the IR builder, `header` the header's address, and `member` the id, all ready for use.

    Raise ValueFault for what machine code cannot do. It is reported at `site`, as are faults at run time.
    """

    def __init__(self, unit: Unit, b: Builder, member: ir.Value) -> None:
        self.unit, self.layout, self.b = unit, unit.layout, b
        self.header, self.member = b.function.args[0], member
        self.site = Site(unit.plan.places[0])
        # Whoever makes the function ends this block, in which `fault` indexes the layout's faults.
        self.failed = b.new_block()
        with b.goto_block(self.failed):
            self.fault = b.phi(WORD)
        # The first free row of FRAMES. Those from `first_free` on are used again by each statement.
        self.free = self.first_free = 0
        self._once: dict[Hashable, ir.Value] = {}
        self._rarely = unit.module.add_metadata(["branch_weights", HALF(1), HALF(10_000)])
        # The address of the member's slots.
        self.row = b.at(self.address(Header.ROWS), b.mul(member, WORD(unit.layout.row_size)))

    def once(self, key: Hashable, make: Callable[[], ir.Value]) -> ir.Value:
        """A value that is the same for the whole run, so is worked out before the first member."""
        if key not in self._once:
            with self.b.in_entry():
                self._once[key] = make()
        return self._once[key]

    def address(self, field: Header) -> ir.Value:
        """One of the header's addresses that does not change during a run."""
        return self.once(field, lambda: self.b.read_pointer(self.header, field))

    def number(self, field: Header) -> ir.Value:
        return self.once(field, lambda: self.b.read(self.header, field))

    def own(self, field: Header, item: ir.Type = WORD) -> ir.Value:
        """The address of this member's item in one of the header's arrays."""
        return self.b.at(self.address(field), self.member, item)

    def in_table(self, field: Header, row: int) -> ir.Value:
        """The address of this member's word in a row of ARGUMENTS or FRAMES."""
        b = self.b
        start = self.once(
            (field, row),
            lambda: b.at(self.address(field), b.mul(self.number(Header.CAPACITY), WORD(row)), WORD),
        )
        return b.at(start, self.member, WORD)

    def fail_if(self, condition: ir.Value, cause: Fault | Cause) -> None:
        """End this member's tick with an error, if the bit is set."""
        self.fault.add_incoming(WORD(len(self.layout.faults)), self.b.block)
        self.layout.faults.append((self.site, cause.error() if isinstance(cause, Fault) else cause))
        self.b.cbranch(condition, self.failed, onward := self.b.new_block()).set_metadata(
            "prof", self._rarely
        )
        self.b.position_at_end(onward)

    def value(self, value: Value) -> ir.Value:
        """Work out a value, in the form that `cells.ir_type` gives. Use it before anything that may park."""
        key = value.name if isinstance(value, Op) else type(value)
        if write := self.unit.vocabulary.values.get(key):
            return write(self, value)
        if not isinstance(value, Op):
            raise unsupported(f"work with {article(value.type)} here")
        types = {argument.type for argument in value.arguments}
        others = sorted(str(other) for other in types - {*NUMBERS, *[TEXT, AGENT] * (key in ("eq", "ne"))})
        if others or key not in OPERATIONS:
            raise unsupported(f"do this with {others[0]} values" if others else f"use `{value.name}`")
        result = self.operate(value.name, *self.values(value.arguments))
        return self.b.trunc(result, BIT) if value.type == BOOL else result

    def operate(self, name: str, *arguments: ir.Value) -> ir.Value:
        """One of `operations.OPERATIONS`."""
        return operate(self.b, self.fail_if, name, *arguments)

    def values(self, values: Sequence[Value]) -> list[ir.Value]:
        """Work out several values, from left to right."""
        last = max((n for n, value in enumerate(values) if self.may_park(value)), default=0)
        kept = [self.settled(value) for value in values[:last]]
        rest = [self.value(value) for value in values[last:]]
        return [*map(self.value, kept), *rest]

    def settled(self, value: Value) -> Value:
        """Work out a value now. The result can be used for the rest of the statement, whatever parks."""
        if isinstance(value, Const):
            return value
        if not self.unit.parks:
            return Held(self.value(value), value.type)
        self.keep(local := self.local(value.type), self.value(value))
        return local

    def may_park(self, value: Value) -> bool:
        if not self.unit.parks or isinstance(value, Const | Var | Cell | Temp | Held | Local):
            return False
        return not isinstance(value, Op) or any(map(self.may_park, value.arguments))

    def local(self, of_type: Type, lasts: bool = True) -> Local:
        """A place for the rest of the statement. It is quicker if nothing can park while it is in use."""
        if not (lasts and self.unit.parks):
            return Local(self.b.variable(ir_type(of_type)), of_type)
        first, self.free = self.free, self.free + cell_count(ir_type(of_type))
        self.layout.frame_size = max(self.layout.frame_size, self.free)
        return Local(first, of_type)

    def keep(self, local: Local, value: ir.Value) -> None:
        if not isinstance(local.place, int):
            self.b.store(value, local.place)
            return
        for row, cell in enumerate(split(self.b, value), local.place):
            self.b.store(to_word(self.b, cell), self.in_table(Header.FRAMES, row))

    def fetch(self, local: Local) -> ir.Value:
        b, place = self.b, local.place
        if not isinstance(place, int):
            return b.load(place)
        return join(
            b,
            ir_type(local.type),
            lambda item, cell: from_word(b, b.read(self.in_table(Header.FRAMES, place + item)), cell),
        )

    def constant(self, constant: Const) -> ir.Value:
        if isinstance(constant.value, str):
            return WORD(self.layout.labels.number(constant.value))
        if constant.value is None and constant.type != AGENT:
            raise unsupported("use null")
        held = ir_type(constant.type)
        if isinstance(held, ir.VectorType):
            return held(list(constant.value) if constant.value else None)
        return held(constant.value if held == DOUBLE else int(constant.value or 0))

    def step(self, step: object) -> None:
        """Write a statement or an exit."""
        self.unit.vocabulary.steps[type(step)](self, step)
