"""The memory behind the index of a space that has crowds. `compiler/native/grids.py` describes it."""

from __future__ import annotations

import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.agents.space.seats import Seat
from bt_critters.compiler.native import grids
from bt_critters.compiler.native.cells import describe, kind_of
from bt_critters.compiler.native.grids import Grid, Index, Part
from bt_critters.compiler.native.searching import MOST_CACHED_ROWS, SPARE, WORDS_EACH, Found, search
from bt_critters.compiler.reach import axes_for, size_class

if TYPE_CHECKING:
    from bt_critters.agents.crowd.member import Member
    from bt_critters.agents.space.presence import Presence

# All that a handle's bits can tell apart.
MAX_CROWDS_IN_A_SPACE = 1024
# A grid that nobody has searched during this many moves for each agent is dropped.
_IDLE_MOVES = 16
# A grid whose cells are no more crowded than this serves all smaller radii too.
_FEW_NEIGHBOURS = 2
# Irrational shares of the table spread rows and layers of cells evenly. The remainders keep near cells apart.
_STRIDES = ((0.0, 1), (0.6180339887, 5), (0.4142135624, 21))
_LEAST_BUCKETS, _LEAST_SPARE_ENTRIES = 1024, 16_384
# Plain ints, which index more quickly.
_IS_BROKEN, _LAST_USED = int(Grid.IS_BROKEN), int(Grid.LAST_USED)


class Rows:
    """A `Part`: the rows of one crowd, or those of all the single agents."""

    def __init__(self, number: int, capacity: int, axes: int) -> None:
        self.number, self.count = number, 0
        self.handles, self.orders = (reserve((capacity,), np.int64, n) for n in (10, 11))
        self.seen = reserve((capacity, axes), np.float64, 12)
        self.words = np.zeros(len(Part), np.int64)
        self.words[: Part.POSITION] = (
            number,
            0,
            *(it.ctypes.data for it in (self.handles, self.orders, self.seen)),
        )
        self.address: int = self.words.ctypes.data

    def read_positions_from(self, column: Array) -> None:
        self._column, self._descriptor = column, np.array(describe(column, kind_of(column, False)))
        self.words[Part.POSITION] = self._descriptor.ctypes.data

    def grow(self, count: int) -> None:
        if count > self.count:
            self.seen[self.count : count] = math.nan
            self.words[Part.ROWS] = self.count = count


class _Grid:
    def __init__(self, index: SpaceIndex, radius: float) -> None:
        self.radius, self.words = radius, np.zeros(grids.GRID_WORDS, np.int64)
        self.address: int = self.words.ctypes.data
        self.numbers: Any = self.words.data
        words, floats, rows = (
            self.words,
            self.words.view(np.float64),
            sum(it.count for it in index.parts.values()),
        )
        words[Grid.LAST_USED] = index.version
        for number, axis in enumerate(axes_for(radius, index.periods)):
            floats[Grid.SCALES + number], words[Grid.CELLS + number], floats[Grid.MARGINS + number] = axis
        counts = self._counted(index, rows)
        if rows > MOST_CACHED_ROWS:
            counts = self._counted(index, max(rows // 4, int(np.count_nonzero(counts))))
        crowding = np.einsum("i,i", counts, counts, dtype=np.float64)
        self.is_sparse = crowding <= (_FEW_NEIGHBOURS + 1) * counts.sum()
        counts += counts // 4 + (counts > 0)
        self._buckets = np.zeros((len(counts), 2), np.uint32)
        np.cumsum(counts[:-1], out=self._buckets[1:, grids.START])
        self._entries = {number: reserve((len(it.handles),), np.uint32) for number, it in index.parts.items()}
        self._where = np.zeros(max(index.parts) + 1, np.int64)
        self._where[[*self._entries]] = [entries.ctypes.data for entries in self._entries.values()]
        words[Grid.USED] = used = int(counts.sum())
        words[Grid.ROOM] = room = min(used + max(rows, _LEAST_SPARE_ENTRIES), grids.ROW_MASK)
        self._arena = np.empty((room, grids.POINT + len(index.periods)), np.int64)
        words[[Grid.BUCKETS, Grid.ARENA, Grid.WHERE]] = [
            array.ctypes.data for array in (self._buckets, self._arena, self._where)
        ]
        index.upkeep.fill.run(index.address, self.address, False)

    def _counted(self, index: SpaceIndex, cells: int) -> Array:
        """How many there are in each bucket, of a table with room for about this many cells."""
        size = max(1 << (cells * 3 // 2).bit_length(), _LEAST_BUCKETS)
        self._rooms = np.zeros(size, np.uint32)
        self.words[Grid.MASK], self.words[Grid.ROOMS] = size - 1, self._rooms.ctypes.data
        self.words[Grid.STRIDES :] = [
            int(size * share) // 64 * 64 + remainder for share, remainder in _STRIDES
        ]
        index.upkeep.fill.run(index.address, self.address, True)
        return self._rooms


class SpaceIndex:
    """`crowds` go by their numbers. Use it only with the space's lock, apart from `supply`."""

    def __init__(self, periods: Sequence[float]) -> None:
        self.periods, self.upkeep, self.search = periods, grids.upkeep(len(periods)), search(len(periods))
        self.crowds: dict[int, Presence] = {}
        self.parts: dict[int, Rows] = {}
        self._grids: list[_Grid] = []
        self._parts = np.zeros(MAX_CROWDS_IN_A_SPACE + 1, np.int64)
        self._listed, self._by_size = np.zeros((2, 2048), np.int64)
        words = np.zeros(grids.INDEX_WORDS, np.int64)
        words[: Index.JOINED] = (
            0,
            self._parts.ctypes.data,
            0,
            self._listed.ctypes.data,
            0,
            self._by_size.ctypes.data,
        )
        words.view(np.float64)[Index.PERIODS :] = (*periods, math.inf)[:3]
        self.address: int = words.ctypes.data
        self.words: Any = words.data
        self._building = threading.Lock()
        self._seats: dict[Seat, int] = {}
        self._free_rows: list[int] = []
        self._found = np.zeros(len(Found), np.int64)
        self._buffers: dict[object, Array] = {}

    @property
    def version(self) -> int:
        return self.words[Index.VERSION]  # type: ignore[no-any-return]

    def member(self, handle: int) -> Member | None:
        presence = self.crowds.get(handle >> grids.CROWD_SHIFT)
        return presence.member(handle) if presence else None

    def set_part(self, number: int, part: Rows | None) -> None:
        self.parts.pop(number, None)
        self.parts.update({number: part} if part else {})
        self._parts[number], self.words[Index.PART_COUNT] = (
            part.address if part else 0,
            max(self.parts, default=0) + 1,
        )
        self.words[Index.VERSION] += 1
        self._keep([])

    def place(self, part: Rows, rows: Ids | None = None) -> None:
        """Bring the grids up to date with these rows, which are in rising order, or else with all."""
        if rows is None or len(rows) * 200 > part.count:
            self.upkeep.place.run(self.address, part.address, 0, part.count)
        else:
            for row in rows.tolist():
                self.place_one(part, row)

    def place_one(self, part: Rows, row: int) -> None:
        self.upkeep.place.run(self.address, part.address, row, row + 1)

    def refresh(self) -> None:
        """Find the positions that the host has written. No search may be under way."""
        rows = 0
        for part in self.parts.values():
            self.place(part)
            rows += part.count + 8
        idle = self.version - _IDLE_MOVES * rows
        kept = [
            grid for grid in self._grids if grid.numbers[_LAST_USED] >= idle and not grid.numbers[_IS_BROKEN]
        ]
        if len(kept) < len(self._grids):
            self._keep(kept)

    def move(self, seat: Seat) -> None:
        """A single agent has come, gone or moved."""
        if seat not in self._seats:
            self._seats[seat] = row = self._free_rows.pop() if self._free_rows else len(self._seats)
            singles = self._singles(row + 1)
            singles.handles[row], singles.orders[row] = -(2**32) | row, seat.number
            self.words[Index.JOINED] = max(self.words[Index.JOINED], seat.number)
        singles, row = self.parts[0], self._seats[seat]
        self._points[row] = (seat.x, seat.y, seat.z)[: len(self.periods)]
        if not seat.alive:
            singles.handles[row] = 0
            self._free_rows.append(self._seats.pop(seat))
        self.place_one(singles, row)

    def near(self, seat: Seat, radius: float) -> list[int]:
        """The handles of those near a single agent."""
        self.refresh()
        found = self._found
        found.view(np.float64)[Found.RADIUS] = radius
        while self.search.run(self.address, self.parts[0].address, self._seats[seat], found.ctypes.data):
            self.supply(found, self._buffers, None)
        return self._buffers[None][: found[Found.COUNT]].tolist() if found[Found.COUNT] else []

    def supply(self, found: Array, buffers: dict[object, Array], key: object) -> None:
        """Give a search the room or the grid that it lacks. Any of a tick's threads may call this."""
        if needed := found.item(Found.NEEDED):
            if len(buffers.get(key, ())) < WORDS_EACH * (needed + SPARE):
                buffers[key] = np.empty(WORDS_EACH * (2 * needed + SPARE), np.int64)
            found[Found.BUFFER : Found.ROW] = (
                buffers[key].ctypes.data,
                len(buffers[key]) // WORDS_EACH - SPARE,
            )
            return
        radius = found.view(np.float64).item(Found.RADIUS)
        with self._building:
            if any(grid.words[Grid.IS_BROKEN] for grid in self._grids):
                self._keep(self._grids)
            if not self._by_size[size := size_class(radius)]:
                coarser = [grid for grid in self._grids if grid.is_sparse and size_class(grid.radius) > size]
                if not coarser:
                    self._grids.append(grid := _Grid(self, radius))
                    self._listed[len(self._grids) - 1], self.words[Index.GRID_COUNT] = (
                        grid.address,
                        len(self._grids),
                    )
                self._by_size[size] = (coarser[-1] if coarser else grid).address

    def _keep(self, kept: list[_Grid]) -> None:
        """Drop all other grids, and those that are broken."""
        self.words[Index.GRID_COUNT] = self._by_size[:] = 0
        self._grids = [grid for grid in kept if not grid.words[Grid.IS_BROKEN]]
        for number, grid in enumerate(self._grids):
            self._listed[number] = self._by_size[size_class(grid.radius)] = grid.address
        self.words[Index.GRID_COUNT] = len(self._grids)

    def _singles(self, count: int) -> Rows:
        old = self.parts.get(0)
        if old is None or count > len(old.handles):
            singles, points = (
                Rows(0, 4 * count + 60, len(self.periods)),
                np.zeros((4 * count + 60, len(self.periods))),
            )
            if old is not None:
                singles.grow(old.count)
                for new, kept in (
                    (singles.handles, old.handles),
                    (singles.orders, old.orders),
                    (points, self._points),
                ):
                    new[: len(kept)] = kept
            self._points: Array = points
            singles.read_positions_from(points)
            self.set_part(0, singles)
            self.place(singles)
        self.parts[0].grow(count)
        return self.parts[0]
