"""One member of a crowd, seen as an agent. This is what ordinary leaves are passed."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import next_random_state, random_bits
from bt_critters.machine import opcodes as op
from bt_critters.model.status import Status
from bt_critters.model.time import FLICKS_PER_UNIT
from bt_critters.model.variables import TEXT, convert
from bt_critters.runtime.agent import AgentRandom
from bt_critters.runtime.blackboard import Blackboard
from bt_critters.runtime.crowd_storage import Storage
from bt_critters.runtime.tracing import DEFAULT_HISTORY, Trace

if TYPE_CHECKING:
    from bt_critters.runtime.crowd import Crowd
    from bt_critters.runtime.tree import Tree


class Member:
    """`crowd[id]`. It has an Agent's attributes, and stops working once the member is removed."""

    __slots__ = ("__weakref__", "_actions", "_attachments", "_id", "_trace", "blackboard", "crowd")

    def __init__(self, crowd: Crowd, member: int) -> None:
        self.crowd = crowd
        self._id: int | None = member
        self._actions: dict[int, Any] = {}
        self._trace: Trace | None = None
        self._attachments: dict[object, Any] | None = None
        self.blackboard: Blackboard = crowd._board_class(self)

    def __repr__(self) -> str:
        return f"<{'Removed member' if self._id is None else f'Member {self._id}'} of {self.crowd!r}>"

    @property
    def id(self) -> int:
        if self._id is None:
            raise Error("this member has been removed from its crowd")
        return self._id

    @property
    def tree(self) -> Tree:
        return self.crowd.tree

    @property
    def shared(self) -> Blackboard:
        return self.crowd.shared

    @property
    def context(self) -> Any:
        """Its own context if it was given one, else the crowd's."""
        return self.crowd._contexts.get(self.id, self.crowd.context)

    @context.setter
    def context(self, context: Any) -> None:
        self.crowd._contexts[self.id] = context

    @property
    def now(self) -> float:
        return float(self._row[op.CLOCK]) / FLICKS_PER_UNIT

    @property
    def dt(self) -> float:
        return float(self._row[op.STEP]) / FLICKS_PER_UNIT

    @property
    def random(self) -> random.Random:
        return AgentRandom(self)

    def tick(self, dt: float = 1) -> Status:
        return Status(self.crowd.tick(dt, ids=self.id)[0])

    def halt(self) -> None:
        self.crowd.halt(self.id)

    def reset(self) -> None:
        self.crowd.reset(self.id)

    @property
    def is_traced(self) -> bool:
        return self._trace is not None and self._trace.active

    def trace(self, history: int | None = DEFAULT_HISTORY) -> Trace:
        """Record this member's ticks from now on. The others keep their speed."""
        if self._trace is None or not self._trace.active:
            self._trace = self.crowd._start_trace(self.id, history)
        return self._trace

    def explain(self) -> str:
        if self._trace is None or not self._trace.active:
            raise Error(f"explain() reads the trace; call crowd[{self.id}].trace() before the tick")
        return self._trace.explain()

    @property
    def _row(self) -> memoryview:
        return self.crowd._machine.row(self.id)

    def _random_bits(self) -> int:
        row = self._row.cast("B").cast("Q")
        row[op.RANDOM] = state = next_random_state(row[op.RANDOM])
        return random_bits(state) >> 11


class MemberBlackboard(Blackboard):
    """A member's row of the columns. Every write is checked, since a column holds only its own type."""

    __slots__ = ("_member",)

    def __init__(self, member: Any) -> None:
        self._member = member


class Items(Sequence[Any]):
    """One member's list variable. Its items can be changed, but not its length."""

    def __init__(self, storage: Storage, name: str, member: Member) -> None:
        self._storage, self._name, self._member = storage, name, member

    def tolist(self) -> Any:
        return self._storage.views[self._name][self._member.id].tolist()

    def __len__(self) -> int:
        return len(self._storage.layout[self._name].cells)

    def __getitem__(self, index: Any) -> Any:
        return self.tolist()[index]

    def __iter__(self) -> Any:
        return iter(self.tolist())

    def __setitem__(self, index: Any, value: Any) -> None:
        items = self.tolist()
        items[index] = value
        self._member.blackboard[self._name] = items

    def __eq__(self, other: object) -> bool:
        return bool(self.tolist() == other)

    def __repr__(self) -> str:
        return repr(self.tolist())


def board_class(storage: Storage) -> type[MemberBlackboard]:
    variables = {name: column.variable for name, column in storage.layout.items()}
    namespace = {name: _variable(storage, name) for name in variables}
    return type("Blackboard", (MemberBlackboard,), {"__slots__": (), "_variables": variables, **namespace})


def _variable(storage: Storage, name: str) -> property:
    column, array = storage.layout[name], storage.arrays[name]
    of_type, is_text = column.variable.type, column.cell_type == TEXT

    def read(board: MemberBlackboard) -> Any:
        if of_type.item:
            return Items(storage, name, board._member)
        return storage.views[name][board._member.id] if is_text else array.item(board._member.id)

    def write(board: MemberBlackboard, value: Any) -> None:
        member = board._member.id
        try:
            value = convert(value, of_type)
            if of_type.item and len(value) != of_type.length:
                raise ValueError(f"in a crowd it always has {of_type.length} items")
            array[member] = storage.as_held(name, value)
        except (Error, ValueError) as error:
            raise Error(f"cannot set `{name}`: {error}") from None

    checked = property(read, write)
    if (
        array.ndim == 1
        and array.dtype in (bool, "i8", "f8")
        and array.flags.aligned
        and array.flags.writeable
    ):
        return _shortcut(checked, array.data, type(column.variable.default))
    return checked


def _shortcut(checked: property, cells: Any, plain_type: type) -> property:
    """Reach a column through its memoryview, leaving removed members and odd values to `checked`."""

    def read(board: MemberBlackboard) -> Any:
        member = board._member._id
        return checked.__get__(board) if member is None else cells[member]

    def write(board: MemberBlackboard, value: Any) -> None:
        if type(value) is not plain_type:
            return checked.__set__(board, value)
        try:
            cells[board._member._id] = value
        except (TypeError, ValueError):
            checked.__set__(board, value)

    return property(read, write)
