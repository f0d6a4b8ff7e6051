"""A crowd in a space: its members' handles and order, and the link by which its code reaches the rest."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.agents.sending import deliver, has_dropped
from bt_critters.agents.space.carrying import carry
from bt_critters.agents.space.index import MAX_CROWDS_IN_A_SPACE, Rows, SpaceIndex
from bt_critters.agents.space.space import Space
from bt_critters.base.errors import Error
from bt_critters.compiler.native.cells import Descriptor
from bt_critters.compiler.native.following import MAX_RECHECKED_MEMBERS, SpaceLink
from bt_critters.compiler.native.grids import CROWD_SHIFT, ROW_MASK, Index
from bt_critters.compiler.native.header import NOBODY, Header
from bt_critters.compiler.native.others import IN_PYTHON, MISSING, FieldSource
from bt_critters.compiler.native.searching import MOST_CACHED_ROWS, Found
from bt_critters.language.events import EventType
from bt_critters.language.variables import TEXT

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.crowd.member import Member

_HELP = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.POINTER(ctypes.c_int64 * len(Found)), ctypes.c_int64)
_COPIES, _HAS_PYTHON, _IS_EXPOSED = map(int, (SpaceLink.COPIES, SpaceLink.HAS_PYTHON, SpaceLink.IS_EXPOSED))


class Presence:
    """A crowd that uses vectors or agents and is given no space has one to itself, with no position.

    `has_python` says that its code must hold the GIL, and `is_ordered` that it must run on one thread.
    """

    def __init__(self, crowd: Crowd, space: Space | None, number: int | None = None) -> None:
        self.crowd, self.space = crowd, space or Space(position="")
        self._position = self.space.position
        self.space.admit(crowd.tree.definition)
        if self.space.index is None:
            self.space.use_index(SpaceIndex(self.space.periods))
        assert self.space.index is not None
        self._index, self._rows = self.space.index, crowd.rows
        self.number = self._free_number() if number is None else number
        self.part = Rows(self.number + 1, crowd.capacity)
        self.has_python = self.is_ordered = self._lacks_a_table = self._has_strays = False
        self._words = np.zeros(len(SpaceLink), np.int64)
        self._numbers: Any = self._words.data
        self._words[SpaceLink.CALLER] = NOBODY
        self._tables = np.zeros(MAX_CROWDS_IN_A_SPACE + 1, np.int64)
        self._aliases: set[str] | None = None
        self._buffers: dict[object, Array] = {}
        self._help, self._raised = _HELP(self._supply), list[BaseException]()
        self._rows.presence = self._rows.runner.presence = self._index.crowds[self.number] = self
        self._rows.roster.crowd_bits, self._rows.storage.handles.space = (
            self.number << CROWD_SHIFT,
            self.space,
        )
        self._rows.storage.write_vector = self._write
        self._rows.runner.point({Header.SPACE: self._words})
        self._index.set_part(self.part.number, self.part)
        self.connect()

    def _free_number(self) -> int:
        """They go round, so that a reference to a crowd that has gone does not soon find another."""
        if len(self._index.crowds) == MAX_CROWDS_IN_A_SPACE:
            message = f"this space is at its limit of {MAX_CROWDS_IN_A_SPACE:,} crowds"
            raise Error(message, "add members to a crowd, or remove one with space.remove(crowd)")
        while (number := self.space.crowds_joined % MAX_CROWDS_IN_A_SPACE) in self._index.crowds:
            self.space.crowds_joined += 1
        self.space.crowds_joined += 1
        return number

    def connect(self) -> None:
        """Follow a change to the crowd's columns, code or labels."""
        index, runner, position = self._index, self._rows.runner, self._position
        words, layout = self._words, runner.layout
        with self.space.lock:
            words[: SpaceLink.ON_WRITE] = index.address, self.part.address, -1
            # A row of zeros, for runs that can use no copies, and then a row for those that can.
            self._copies = np.zeros((2, len(layout.blackboard) + 1), np.int64)
            self._copy_tables = [row.ctypes.data for row in self._copies]
            words[SpaceLink.HELP : SpaceLink.HAS_PYTHON] = (
                ctypes.cast(self._help, ctypes.c_void_p).value or 0,
                self._tables.ctypes.data,
                self._copy_tables[0],
            )
            if position:
                self._audit(None)
                self.part.read_from(self._rows.storage.arrays[position])
            if position and layout.searches:
                words[SpaceLink.ON_WRITE], words[SpaceLink.SEARCH] = (
                    index.upkeep.place.address,
                    index.search.address,
                )
                index.place(self.part)
            elif self.space.wrap:
                words[SpaceLink.ON_WRITE] = index.upkeep.wrap.address
            if (position and layout.searches) or self.space.wrap:
                words[SpaceLink.WATCHED] = layout.column_numbers[position]
            self._rewire()

    def _rewire(self) -> None:
        self._index.carried = None
        for presence in self._index.crowds.values():
            presence._make_tables()
            presence._aliases = None

    def _make_tables(self) -> None:
        layout, self._kept, self._lacks_a_table = self._rows.runner.layout, [], False
        names, events = layout.read_of_others, layout.plan.definition.events
        first_inbox = len(layout.blackboard) * len(FieldSource)
        for other in (None, *self._index.crowds.values()):
            table = np.full(first_inbox + len(events), IN_PYTHON, np.int64)
            self._kept.append(table)
            self._tables[other.part.number if other else 0] = table.ctypes.data
            if other is None:
                continue
            for name in names if other is not self else ():
                start = layout.column_numbers[name] * len(FieldSource)
                table[start : start + len(FieldSource)] = source = self._source(name, other)
                self._lacks_a_table |= source[FieldSource.COLUMN] == IN_PYTHON
            for place, name in enumerate(layout.plan.queues, first_inbox):
                inbox = other._rows.inboxes.get(name)
                if inbox and (other is self or _is_passed_as_it_is(events[name], inbox.event)):
                    table[place] = inbox.address
                else:
                    self._lacks_a_table |= name in layout.sent_to_others

    def _source(self, name: str, other: Presence) -> tuple[int, int, int]:
        own, theirs = self._rows.runner.layout, other._rows.runner.layout
        if name not in theirs.blackboard:
            return MISSING, 0, 0
        if (of_type := theirs.blackboard[name].variable.type) != own.blackboard[name].variable.type:
            return IN_PYTHON, 0, 0
        numbers = np.array(self._rows.learn_labels(theirs.labels) if of_type == TEXT else (), np.int64)
        self._kept.append(numbers)
        columns = other._rows.runner.header.item(Header.COLUMNS)
        return columns + theirs.column_numbers[name] * len(Descriptor) * 8, numbers.ctypes.data, len(numbers)

    def arrive(self, ids: Ids, orders: Ids | None = None) -> None:
        """These members join in this order, unless a snapshot gives theirs."""
        space, part = self.space, self.part
        if orders is None:
            orders = np.arange(space.joined + 1, space.joined + 1 + len(ids))
            space.joined += len(ids)
        self._index.words[Index.JOINED] = space.joined
        self._index.grow(part, self._rows.roster.extent)
        self._audit(ids)
        part.handles[ids], part.orders[ids] = self._rows.roster.handles(ids), orders
        self._place(ids)

    def leave(self, ids: Ids) -> None:
        self._audit(ids)
        self.part.handles[ids] = 0
        self._place(ids)

    def close(self) -> None:
        """The crowd leaves the space, and its members with it."""
        del self._index.crowds[self.number]
        self._index.set_part(self.part.number, None)
        self._rewire()
        Presence(self.crowd, None)

    def member(self, handle: int) -> Member | None:
        row = handle & ROW_MASK
        is_here = row < self.part.count and self.part.handles.item(row) == handle != 0
        return self._rows.member(self.crowd, row) if is_here else None

    def deliver(self, receiver: Any, name: str, values: tuple[Any, ...]) -> None:
        """The code that sends may be an old clean-up, from before a reload."""
        event, tree = self._rows.runner.plan.definition.events[name], self.crowd.tree
        deliver(receiver, event, values, tree if has_dropped(tree, event) else None)

    def has_any_turn(self, turns: Sequence[int]) -> bool:
        return bool(np.isin(self.part.orders[self._rows.roster.living], turns).any())

    def around(self, run: Callable[[], int]) -> int:
        """Run the crowd's machine code, with an index that has all that Python has written."""
        index, space, runner, numbers = self._index, self.space, self._rows.runner, self._numbers
        native, searches = runner.native, runner.layout.searches and bool(self._position)
        numbers[_HAS_PYTHON] = self.has_python = bool(
            native.calls_python or space.seats or self._lacks_a_table
        )
        is_aliased = self._writes_aliases(searches)
        self.is_ordered = self.has_python or is_aliased or (searches and self._position in native.written)
        is_exposed = searches and (native.calls_leaves or (bool(native.outside) and self._shares_columns()))
        numbers[_IS_EXPOSED] = is_exposed
        if searches:
            # Copies could not keep up with Python, or with writes that reach a column by another way.
            may_copy = index.rows > MOST_CACHED_ROWS and not (
                self.has_python or is_exposed or is_aliased or index.audit
            )
            numbers[_COPIES] = self._copy_tables[may_copy and self._has_copies()]
            index.refresh()
        elif space.wrap:
            index.upkeep.wrap.run(index.address, self.part.address, 0, self.part.count)
        outcome = self._watching(run) if is_exposed else run()
        if self._raised:
            raise self._raised.pop()
        return outcome

    def _watching(self, run: Callable[[], int]) -> int:
        """Run code whose leaves may write to the column of positions."""
        index, numbers, outer = self._index, self._numbers, self._index.audit
        index.audit, self._has_strays = self._find_strays, False
        numbers[SpaceLink.CALLER], numbers[SpaceLink.STRAYS] = NOBODY, 0
        try:
            outcome = run()
            index.refresh()
        finally:
            index.audit = outer
        if self._has_strays or (numbers[SpaceLink.STRAYS] and self.part.count > MAX_RECHECKED_MEMBERS):
            message = (
                f"a leaf wrote another member's row of the column `{self._position}`, which `near`"
                f" cannot follow within a tick past the limit of {MAX_RECHECKED_MEMBERS:,} members"
            )
            fix = f"assign to crowd[id].blackboard.{self._position} in Python, or use a vectorized leaf"
            raise Error(message, fix)
        return outcome

    def _writes_aliases(self, searches: bool) -> bool:
        """Whether the tree writes a column whose memory the host has also given to another in the space."""
        if self._aliases is None:
            own, written = self._rows.storage, self._rows.runner.native.written
            self._aliases = {
                other
                for theirs in (presence._rows.storage for presence in self._index.crowds.values())
                for name in written
                for other in (theirs.arrays if name in own.borrowed else theirs.borrowed)
                if (theirs is not own or other != name)
                and np.shares_memory(own.arrays[name], theirs.arrays[other])
            }
        if searches and self._position in self._aliases:
            message = f"the tree writes to the array of `{self._position}` through another column"
            raise Error(f"{message}, which `near` cannot follow", "give each variable an array of its own")
        return bool(self._aliases)

    def _shares_columns(self) -> bool:
        """Whether compiled leaves use an array that may be a column of any crowd in the space."""
        return any(
            np.may_share_memory(array, column)
            for array in self._rows.outside.arrays
            for presence in self._index.crowds.values()
            for column in presence._rows.storage.arrays.values()
        )

    def _has_copies(self) -> bool:
        index = self._index
        if index.carried is None:
            crowds = list(index.crowds.values())
            index.carried = carry(index, self._position, {it.part: it._rows for it in crowds})
            for each in crowds:
                layout = each._rows.runner.layout
                each._copies[1, :-1] = [index.carried.get(name, 0) for name in layout.column_numbers]
        return bool(index.carried)

    def _find_strays(self, part: Rows, rows: Ids | None) -> None:
        if (caller := self._numbers[SpaceLink.CALLER]) != NOBODY:
            self._index.place_one(self.part, caller)
        self._has_strays |= self._index.place(part, rows) > 0 and part.count > MAX_RECHECKED_MEMBERS

    def _audit(self, ids: Ids | None) -> None:
        if self._index.audit and self.part.count:
            self._index.audit(self.part, ids)

    def _place(self, ids: Ids) -> None:
        if self._position:
            self._index.place(self.part, ids)

    def _write(self, name: str, array: Array, row: int, value: Any) -> None:
        if name != self._position:
            array[row] = value
            return
        with self.space.lock:
            if self._index.audit:
                self._audit(np.array([row]))
            array[row] = value
            self._index.place_one(self.part, row)

    def _supply(self, found: Any, depth: int) -> int:
        """Machine code calls this, on any thread. An exception cannot pass through it, so it is kept."""
        try:
            key = threading.get_ident(), depth
            self._index.supply(np.frombuffer(found.contents, np.int64), self._buffers, key)
        except BaseException as error:
            self._raised[:] = [error]
            return 0
        return 1


def _is_passed_as_it_is(sent: EventType, taken: EventType) -> bool:
    """Trees number their texts differently."""
    fields = [[(name, each.type) for name, each in event.fields.items()] for event in (sent, taken)]
    return fields[0] == fields[1] and all(of_type != TEXT for _, of_type in fields[0])
