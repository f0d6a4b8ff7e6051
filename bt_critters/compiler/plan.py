"""The Plan: what a tree does in one tick, as blocks of a few operations that know no node kinds.

Control only moves forward through `Plan.blocks`, except for the jump that closes a bounded loop.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from bt_critters.base.errors import Position, TickError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Host, Leaf
from bt_critters.compiler.values import Cell, Value
from bt_critters.language.events import EventType
from bt_critters.language.expressions import Expression
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place
from bt_critters.language.status import Answer, Status
from bt_critters.language.variables import Type

AFTER_HALT, AFTER_RELOAD, FOR_GOOD = 1, 2, 3

# The subjects of events that a trace treats specially.
HELD_UP, BY_THE_HOST, EACH_TIME, ABOUT_EVENTS = "(held up)", "(by the host)", "(each time)", "(events)"
# What a `fail_on` says of an exception.
CAUGHT = "caught {}"


class Site(NamedTuple):
    """Where in the author's tree an operation comes from."""

    place: Place
    expression: Expression | None = None

    @property
    def position(self) -> Position | None:
        return (self.expression and self.expression.position) or self.place.node.position

    @property
    def description(self) -> str:
        """The node, with the nearest name above it."""
        named = next((place.node.name for place in reversed(self.place.lineage) if place.node.name), None)
        node = self.place.node
        is_guard = self.expression is not None and self.expression is node.when
        return f"`{f'when: {node.when}' if is_guard else node.heading}`" + (f" in {named}" if named else "")

    def error(self, fault: ValueFault) -> TickError:
        return TickError(self.position, f"{self.description}: {fault.message}", fault.fix)


@dataclass(slots=True)
class Assign:
    """`target` is a Cell, a Var, a Device or an `index` Op.

    A run of assignments with one site that are `is_locked` is one step for the other threads of a group.
    """

    target: Value
    value: Value
    site: Site
    is_locked: bool = False


@dataclass(slots=True)
class Start:
    """Begin a leaf that has a life cycle; `slot` is then non-zero until it ends or is halted."""

    leaf: Leaf
    arguments: tuple[Value, ...]
    keywords: tuple[str, ...]
    slot: Cell
    site: Site


@dataclass(slots=True)
class Halt:
    """Halt the actions under a place, left to right, and zero its slots unless `actions_only`.

    The place is `places[pointer - 1]`, or the only one if there is no pointer.
    """

    places: list[Place]
    pointer: Cell | None
    actions_only: bool
    site: Site


@dataclass(slots=True)
class Note:
    """Record the Plan's event number `event` in the trace, with a value if there is one."""

    event: int
    value: Value | None
    site: Site


@dataclass(slots=True)
class Send:
    """Add an event to the queue of each agent that `to` names: an agent, a group by name, or None for itself.

    A full queue is a fault. A group's member whose tree lacks the event is passed over.
    """

    event: EventType
    values: tuple[Value, ...]
    to: Value | str | None
    site: Site


@dataclass(slots=True)
class Drop:
    """Remove the first `count` events of a queue."""

    queue: Cell
    count: Value
    site: Site


Statement = Assign | Start | Halt | Note | Send | Drop


@dataclass(eq=False, slots=True)
class Jump:
    targets: list[Block]


@dataclass(eq=False, slots=True)
class Branch:
    """Go to the first target if the condition holds, else to the second."""

    targets: list[Block]
    condition: Value
    site: Site


@dataclass(eq=False, slots=True)
class Call:
    """Tick a leaf, then go to the target that its Status indexes."""

    targets: list[Block]
    leaf: Leaf
    arguments: tuple[Value, ...]
    keywords: tuple[str, ...]
    slot: Cell | None
    site: Site


@dataclass(eq=False, slots=True)
class Act:
    """Ask the world for an action, then go on as a Call does. A `forced` one is paid for even if useless."""

    targets: list[Block]
    action: str
    arguments: tuple[Value, ...]
    forced: bool
    site: Site


@dataclass(eq=False, slots=True)
class Finish:
    targets: list[Block]
    status: Status


@dataclass(eq=False)
class Routine:
    """Blocks that several places run. None runs itself, and one that a Run names never gives FAILURE."""

    blocks: list[Block] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Run:
    """Run a routine, then go to the target that its Status indexes."""

    targets: list[Block]
    routine: Routine
    site: Site


@dataclass(eq=False, slots=True)
class Rescue:
    """Run a routine, and go to the target at its Status's position in `answers`. Only Python can do this.

    If a leaf at or under `place` raises one of the exceptions `names`, `caught` describes it, and control
    goes to the last target.
    """

    targets: list[Block]
    routine: Routine
    answers: tuple[Status, ...]
    place: Place
    names: tuple[str, ...]
    caught: Cell
    site: Site


Exit = Jump | Branch | Call | Act | Run | Rescue | Finish


_DEAD_END = Jump([])


class Block:
    __slots__ = ("exit", "number", "statements")

    def __init__(self, way_out: Exit = _DEAD_END) -> None:
        self.statements: list[Statement] = []
        self.exit = way_out
        self.number = -1


class SlotSpan(NamedTuple):
    """The slot numbers that a halt of one place touches."""

    actions: range
    slots: range


class Event(NamedTuple):
    """Something that a trace can record about a place.

    `kind` is "answer"; "test", a condition's result; "value", a part of one; or "remark", a sentence
    with `{}` where its value goes. A remark's `subject` names that value, for tools that show it.
    "passed" says that the node's `when` held. "halt" says that it was halted, or with a value, its child
    at that position. Only trees with clean-ups have those, since in others the answers show every halt.
    """

    place: Place
    kind: str
    text: str = ""
    answer: Answer | None = None
    subject: str = ""


class Condition(NamedTuple):
    """An author's condition as it was translated, with the names and temporaries that it had."""

    site: Site
    scope: Mapping[str, Value]
    value: Value
    temporaries: list[Cell]


@dataclass(eq=False)
class Reception:
    """What a tree offers its guests. `holders` are the trees that hold one another, down to this one."""

    host: Host
    holders: tuple[Definition, ...]
    tree_slots: Mapping[str, Cell]
    programs: WeakValueDictionary[int, Any] = field(default_factory=WeakValueDictionary)


@dataclass
class Plan:
    """`slots` are in number order: actions, then what a halt clears, then what outlives one.

    `actions` holds the Start of each action slot. `spans`, `answers` (those a node can ever give) and
    `reached` (False if no tick can get there) are indexed by place.

    The slots of a clean-up lie outside the spans of all that is around it. While `clean_up_switch` is set,
    a tick runs only the clean-ups that are due. Once they have finished it is zeroed, and that tick fails if
    it was AFTER_HALT, or goes on into the tree if it was AFTER_RELOAD. FOR_GOOD is as AFTER_HALT, but
    each clean-up is halted after one tick, so that none stays owed. One of `owed` is set for each
    clean-up that is. `queues` go by their event's name. A tree that runs one in a variable has a `reception`.
    """

    definition: Definition
    places: list[Place]
    blocks: list[Block]
    slots: list[Cell]
    temporaries: int
    actions: list[Start]
    spans: list[SlotSpan]
    events: list[Event]
    leaves: dict[str, Leaf]
    conditions: list[Condition]
    answers: list[frozenset[Answer]]
    reached: list[bool]
    routines: list[Routine]
    clean_up_switch: Cell | None
    owed: list[Cell]
    queues: dict[str, Cell]
    # The type of each event's value, which the Python back end fills in as it writes them.
    noted_types: dict[int, Type] = field(default_factory=dict)
    reception: Reception | None = None

    @property
    def all_blocks(self) -> list[Block]:
        return [*self.blocks, *(block for routine in self.routines for block in routine.blocks)]
