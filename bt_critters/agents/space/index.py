"""The memory behind the index of a space that has crowds. `compiler/native/grids.py` describes it."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.agents.space.seats import Seat
from bt_critters.compiler.native import grids
from bt_critters.compiler.native.cells import describe, kind_of
from bt_critters.compiler.native.grids import MOST_WORDS, POINT, Grid, Index, Part
from bt_critters.compiler.native.searching import FINENESS, MOST_CACHED_ROWS, SPARE, WORDS_EACH, Found, search
from bt_critters.compiler.reach import LARGEST_RADIUS, axes_for, size_class

if TYPE_CHECKING:
    from bt_critters.agents.crowd.member import Member
    from bt_critters.agents.space.presence import Presence

# All that a handle's bits can tell apart.
MAX_CROWDS_IN_A_SPACE = 1024
# A grid that nobody has searched during this many moves for each agent is dropped.
_IDLE_MOVES = 16
# A grid whose cells are no more crowded than this serves all smaller radii too.
_FEW_NEIGHBOURS = 1.5
# Irrational shares of the table spread rows and layers of cells evenly.
_SHARES = (0.6180339887, 0.4142135624)
_LEAST_BUCKETS = 512
# Plain ints, which index more quickly.
_VERSION, _PATIENCE, _LAST_USED = map(int, (Index.VERSION, Grid.PATIENCE, Grid.LAST_USED))


class Rows:
    """A `Part`: the rows of one crowd, or those of all the single agents."""

    def __init__(self, number: int, capacity: int) -> None:
        self.number, self.count = number, 0
        self.handles, self.orders = (reserve((capacity,), np.int64, n) for n in (10, 11))
        self.words = np.zeros(len(Part), np.int64)
        self.words[: Part.SEEN] = number, 0, self.handles.ctypes.data, self.orders.ctypes.data
        self.address: int = self.words.ctypes.data

    def forget(self, width: int) -> None:
        """No row has an entry, and those to come have this many words."""
        self._seen = reserve((len(self.handles), width - POINT), np.float64, 12)
        self._seen[: self.count], self.words[Part.SEEN] = math.nan, self._seen.ctypes.data

    def read_from(self, positions: Array, carried: Sequence[Array] = ()) -> None:
        """Each of `carried` has a number for each row."""
        self._columns = positions, *carried
        self._descriptors = np.array([describe(column, kind_of(column, False)) for column in self._columns])
        first = self._descriptors.ctypes.data
        self.words[Part.POSITION :] = first, first + self._descriptors.strides[0], len(carried)

    def grow(self, count: int) -> None:
        if count > self.count:
            self._seen[self.count : count] = math.nan
            self.words[Part.ROWS] = self.count = count


class _Grid:
    """It has room for up to `most_rows`."""

    def __init__(self, index: SpaceIndex, radius: float) -> None:
        self.radius, self.words = radius, np.zeros(grids.GRID_WORDS, np.int64)
        self.address: int = self.words.ctypes.data
        self.numbers: Any = self.words.data
        words, floats, axes = self.words, self.words.view(np.float64), axes_for(radius, index.periods)
        if radius < LARGEST_RADIUS and index.rows > MOST_CACHED_ROWS:
            axes[0] = axes_for(radius / FINENESS, index.periods)[0]
        for number, axis in enumerate(axes):
            floats[Grid.SCALES + number], words[Grid.CELLS + number], floats[Grid.MARGINS + number] = axis
        size = max(1 << index.rows.bit_length(), _LEAST_BUCKETS)
        self.most_rows = 2 * size
        strides = [int(size * share) | 1 for share in _SHARES]
        if 0 < (cells := math.prod(axis.cells for axis in axes)) <= size:
            size, strides = 1 << (cells - 1).bit_length(), [axes[0].cells, axes[0].cells * axes[1].cells]
            size = max(size, FINENESS * 16)
        room = min(self.most_rows + (self.most_rows + size) // grids.SPARE_EVERY + 2, grids.ROW_MASK)
        self._buckets = np.zeros((size + 2, 2), np.uint32)
        # An entry is copied with whatever follows it.
        self._entries = np.empty(room * index.width + MOST_WORDS, np.int64)
        self._places = {number: reserve((len(it.handles),), np.uint32) for number, it in index.parts.items()}
        self._where = np.zeros(max(index.parts) + 1, np.int64)
        self._where[[*self._places]] = [places.ctypes.data for places in self._places.values()]
        words[[Grid.BUCKETS, Grid.ENTRIES, Grid.WHERE]] = [
            array.ctypes.data for array in (self._buckets, self._entries, self._where)
        ]
        words[[Grid.LAST_USED, Grid.MASK, Grid.ROOM]] = index.version, size - 1, room
        words[Grid.STRIDES :] = 1, *strides
        index.upkeep.fill.run(index.address, self.address)
        counts = np.diff(self._buckets[:size]).ravel()
        self.is_sparse = np.einsum("i,i", counts, counts, dtype=float) <= (_FEW_NEIGHBOURS + 1) * counts.sum()


class SpaceIndex:
    """`crowds` go by their numbers. Use it only with the space's lock, apart from `supply`.

    While leaves can write to the columns, `audit` is called with any rows that are about to be placed.
    """

    def __init__(self, periods: Sequence[float]) -> None:
        self.periods, self.upkeep, self.search = periods, grids.upkeep(len(periods)), search(len(periods))
        self._place = self.upkeep.place.run
        self.crowds: dict[int, Presence] = {}
        self.parts: dict[int, Rows] = {}
        self.audit: Callable[[Rows, Ids | None], None] | None = None
        self.rows, self.width = 0, POINT + len(periods)
        # The word of an entry at which each variable is carried; or None if that has to be decided.
        self.carried: dict[str, int] | None = None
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
        words[Index.WIDTH] = self.width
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
        if part:
            part.forget(self.width)
        self.parts.pop(number, None)
        self.parts.update({number: part} if part else {})
        self._parts[number], self.words[Index.PART_COUNT] = (
            part.address if part else 0,
            max(self.parts, default=0) + 1,
        )
        self.words[Index.VERSION] += 1
        self.rows = sum(it.count for it in self.parts.values())
        self._keep([])

    def grow(self, part: Rows, count: int) -> None:
        self.rows += max(count - part.count, 0)
        part.grow(count)

    def carry(self, words: int) -> None:
        """Have each entry carry this many words of variables. `refresh` must follow."""
        if self.width != (width := POINT + len(self.periods) + words):
            self.width = self.words[Index.WIDTH] = width
            self._keep([])
            for part in self.parts.values():
                part.forget(width)

    def place(self, part: Rows, rows: Ids | None = None) -> int:
        """Bring the grids up to date with these rows, or else with all. Gives how many have moved."""
        if rows is None or len(rows) * 200 > part.count:
            return self._place(self.address, part.address, 0, part.count)
        return sum(self.place_one(part, row) for row in rows.tolist())

    def place_one(self, part: Rows, row: int) -> int:
        return self._place(self.address, part.address, row, row + 1)

    def refresh(self) -> None:
        """Find what the host has written. No search may be under way."""
        for part in self.parts.values():
            if self.audit:
                self.audit(part, None)
            else:
                self._place(self.address, part.address, 0, part.count)
        idle = self.words[_VERSION] - _IDLE_MOVES * (self.rows + 8)
        for grid in self._grids:
            if grid.numbers[_LAST_USED] < idle or grid.numbers[_PATIENCE] <= 0 or self.rows > grid.most_rows:
                self._keep([it for it in self._grids if it.numbers[_LAST_USED] >= idle])
                break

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
        if not (count := found.item(Found.COUNT)):
            return []
        entries = self._buffers[None][: count * MOST_WORDS].reshape(count, MOST_WORDS)[:, :POINT].tolist()
        return [-order if handle < 0 else handle for order, handle in entries]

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
            if any(grid.numbers[_PATIENCE] <= 0 for grid in self._grids):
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
        """Drop all other grids and those that are outgrown, and fill again those that are broken."""
        self.words[Index.GRID_COUNT] = self._by_size[:] = 0
        self._grids = [grid for grid in kept if self.rows <= grid.most_rows]
        for number, grid in enumerate(self._grids):
            if grid.numbers[_PATIENCE] <= 0:
                self.upkeep.fill.run(self.address, grid.address)
            self._listed[number] = self._by_size[size_class(grid.radius)] = grid.address
        self.words[Index.GRID_COUNT] = len(self._grids)

    def _singles(self, count: int) -> Rows:
        old = self.parts.get(0)
        if old is None or count > len(old.handles):
            singles, points = (
                Rows(0, 4 * count + 60),
                np.zeros((4 * count + 60, len(self.periods))),
            )
            self.set_part(0, singles)
            if old is not None:
                self.grow(singles, old.count)
                for new, kept in (
                    (singles.handles, old.handles),
                    (singles.orders, old.orders),
                    (points, self._points),
                ):
                    new[: len(kept)] = kept
            self._points: Array = points
            singles.read_from(points)
            self.place(singles)
        self.grow(self.parts[0], count)
        return self.parts[0]
