"""A world's arrays, and the changes to them that Python makes: placing, resizing and sweeping rows."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import next_random_state, random_bits, stream_start
from bt_critters.critters.genetics.library import LoadedProgram, ProgramLibrary, grown
from bt_critters.critters.kernel import layout, smell
from bt_critters.critters.kernel.geometry import hex_at, nth_hex, position_of, stride_for
from bt_critters.critters.limits import MAX_CELLS
from bt_critters.critters.rules.header import MAX_MEMSIZE
from bt_critters.critters.rules.world_file import MAX_HEXES
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.critters.settings import Settings

_MOST_DRAWS_AT_ONCE = 2**20


class Board:
    """`header` is the world's record. `fields(row)` is a critter's, and `table[field][rows]` a column.

    All are views of `cells`, and are replaced with it when it grows.
    """

    def __init__(self, width: int, height: int, settings: Settings) -> None:
        self.hexes = (width * height + 1) // 2
        if self.hexes > MAX_HEXES:
            raise Error(f"a world of {width:,} by {height:,} is over the limit of {MAX_HEXES:,} hexes")
        self.width, self.height, self.stride = width, height, stride_for(width)
        self.library = ProgramLibrary()
        self.rows: NDArray[np.int32] = np.zeros(0, np.int32)
        self.space = smell.workspace(settings.max_smell_distance, settings.move_cost, self.stride)
        self.grid = np.full(hex_at(width, height + 2, self.stride) + 1, layout.ROCK, np.int32)
        for parity in (0, 1):
            self.lattice(parity)[:] = layout.EMPTY
        # Counts the times that rows have moved.
        self.moves = 0
        self._living: tuple[tuple[int, ...], NDArray[np.int32]] = ((), self.rows)
        self._use(np.zeros(layout.HEADER_CELLS + layout.CRITTER_CELLS, np.int64))
        first = {"width": width, "height": height, "stride": self.stride, "hexes": self.hexes, "next_id": 1}
        first |= {"top": layout.HEADER_CELLS, "pc": layout.NEW_STEP, "scent_floor": smell.FIRST_FLOOR}
        for name in (*layout.WHOLE_SETTINGS.split(), *layout.FRACTIONAL_SETTINGS.split()):
            first[name] = getattr(settings, name)
        for name, value in first.items():
            setattr(self.header, name, value)

    def fields(self, row: int) -> Any:
        return layout.CritterFields.from_buffer(self._bytes, 8 * row)

    def lattice(self, parity: int) -> NDArray[np.int32]:
        """A view of the hexes whose x and y both have this parity, indexed by [y // 2, x // 2]."""
        lines, columns = (self.height + 1 - parity) // 2, (self.width + 1 - parity) // 2
        start = hex_at(parity, parity, self.stride)
        return self.grid[start : start + lines * self.stride].reshape(lines, self.stride)[:, :columns]

    def exists(self, x: Any, y: Any) -> Any:
        return (x >= 0) & (x < self.width) & (y >= 0) & (y < self.height) & ((x + y) % 2 == 0)

    def features(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32]]:
        """The x, y and content of every rock and food hex, row by row from the south."""
        hexes = np.flatnonzero(self.grid < layout.EMPTY)
        x, y = position_of(hexes, self.stride)
        inside = self.exists(x, y)
        return x[inside], y[inside], self.grid[hexes[inside]]

    def all_rows(self) -> NDArray[np.int32]:
        """The rows of the living, and of the dead that have not been swept."""
        return self.rows[: self.header.count]

    def living(self) -> NDArray[np.int32]:
        state = (self.moves, self.header.count, self.header.alive)
        if self._living[0] != state:
            rows = self.all_rows()
            self._living = (state, rows[self.table["energy"][rows] > 0])
        return self._living[1]

    def rows_with(self, entry: LoadedProgram) -> NDArray[np.int32]:
        """The living that have this program. One that has been freed may have lost its number to another."""
        rows = self.living() if self.library.entries.get(entry.number) is entry else self.rows[:0]
        chosen: NDArray[np.int32] = rows[self.table["program"][rows] == entry.number]
        return chosen

    def row_of(self, number: int) -> int | None:
        """The row of the critter with this id, unless it has been swept."""
        rows, ids = self.all_rows(), self.table["id"]
        place = bisect_left(rows, number, key=ids.item)
        return int(rows[place]) if place < len(rows) and ids[rows[place]] == number else None

    def seed(self, seed: int) -> None:
        """Start every random stream afresh. The first critter's is that of `tree.spawn(seed=seed)`."""
        self.first_seed = seed
        self.header.stream = stream_start(seed, 2**63)
        self._seed_critters(self.all_rows())

    def draws(self) -> np.random.PCG64:
        """Many random bits, started from the world's stream. Their raw form is the same in every NumPy."""
        state = next_random_state(self.header.stream % 2**64)
        self.header.stream = state
        return np.random.PCG64(random_bits(state))

    def scatter(self, count: int, content: int) -> NDArray[np.int64]:
        """Put `content` on `count` random empty hexes, and give their numbers."""
        empty = int(np.count_nonzero(self.grid == layout.EMPTY))
        if count > empty:
            raise Error(f"there is no room for {count:,}: the world has {empty:,} empty hexes")
        draws, chosen = self.draws(), [np.zeros(0, np.int64)]
        while count:
            tries = min(2 * count * self.hexes // empty + 16, _MOST_DRAWS_AT_ONCE)
            picks = (draws.random_raw(tries) % self.hexes).astype(np.int64)
            hexes = nth_hex(picks, self.width, self.height, self.stride)
            hexes = hexes[self.grid[hexes] == layout.EMPTY]
            hexes = hexes[np.sort(np.unique(hexes, return_index=True)[1])[:count]]
            self.grid[hexes] = content
            chosen.append(hexes)
            count, empty = count - len(hexes), empty - len(hexes)
        return np.concatenate(chosen)

    def check_room(self, count: int, cells: int) -> None:
        if self.header.alive + count > self.header.max_critters:
            limit = self.header.max_critters
            raise Error(f"{count:,} more would be over the limit of {limit:,} critters; raise `max_critters`")
        if self.header.alive_cells + cells > MAX_CELLS:
            raise Error(
                f"these critters' memories would be over the limit of {MAX_CELLS * 8 >> 30} GiB in all"
            )

    def place(self, hexes: NDArray[np.int64], program: Any, memsize: Any, **fields: Any) -> NDArray[np.int64]:
        """Append rows for critters on these hexes. Each other argument is a number, or one for each."""
        count, programs = len(hexes), self.library.programs
        program = np.broadcast_to(program, count)
        sizes = programs["memory"][program] + memsize
        self.check_room(count, int(sizes.sum()))
        lengths = sizes - layout.FIXED_SLOTS
        self.make_room(count, int(lengths.sum()))
        header = self.header
        rows: NDArray[np.int64] = header.top + np.cumsum(lengths) - lengths
        self.cells[header.top : header.top + lengths.sum()] = 0
        x, y = position_of(hexes, self.stride)
        fields = {"id": header.next_id + np.arange(count), "passes": 1, "step": FLICKS_PER_UNIT} | fields
        fields |= {"hex": hexes, "x": x, "y": y, "program": program, "runs": program, "memsize": memsize}
        for name, values in fields.items():
            self.table[name][rows] = values
        if "stream" not in fields:
            self._seed_critters(rows)
        for number in np.flatnonzero(np.bincount(program)).tolist():
            if (entry := self.library.entries[number]).genome.defaults:
                self.set_defaults(rows[program == number], entry)
        self.grid[hexes] = self.rows[header.count : header.count + count] = rows
        np.add.at(programs["alive"], program, 1)
        header.count += count
        header.alive += count
        header.next_id += count
        header.alive_cells += sizes.sum()
        header.top += lengths.sum()
        return rows

    def make_room(self, count: int = 0, cells: int = 0) -> None:
        """Leave room for these new rows, and after them for the largest child that the kernel could make."""
        used, top = self.header.count, self.header.top
        spare = self.library.widest + MAX_MEMSIZE + layout.CRITTER_CELLS
        self.rows = grown(self.rows, used, used + count + 2)
        if top + cells + spare >= len(self.cells):
            self._use(grown(self.cells, top, top + cells + spare + 1))
        self.header.count_limit, self.header.top_limit = len(self.rows), len(self.cells) - spare

    def run_as(self, row: int, entry: LoadedProgram) -> None:
        """Make a critter run other code, with the same slots and variables. Later rows may move."""
        me = self.fields(row)
        before, after = self.library.entries[me.runs].genome.registers, entry.genome.registers
        me.runs, common = entry.number, min(before, after)
        if before != after:
            self.splice(np.array([row]), common, before - common, after - common)

    def splice(self, rows: NDArray[Any], start: int, removed: int, added: int) -> None:
        """In each of these rows, put `added` zeros in place of the `removed` cells from `start` on."""
        change, top = added - removed, self.header.top
        self.make_room(0, max(change, 0) * len(rows))
        self.header.top += change * len(rows)
        is_old, is_new = np.ones(top, bool), np.ones(self.header.top, bool)
        is_old[rows[:, None] + start + np.arange(removed)] = False
        is_new[(rows + change * np.arange(len(rows)))[:, None] + start + np.arange(added)] = False
        cells, kept = self.cells[: len(is_new)], self.cells[:top][is_old]
        cells[:] = 0
        cells[is_new] = kept
        self.all_rows()[:] += change * np.searchsorted(rows, self.all_rows())
        self._rows_moved()

    def give_program(self, row: int, entry: LoadedProgram) -> None:
        """Change the program of the child that was just born, whose row is the last."""
        child, programs, genome = self.fields(row), self.library.records, entry.genome
        old, new = programs[child.program], programs[entry.number]
        if child.program == entry.number:
            return
        old.alive, old.born, new.alive, new.born = old.alive - 1, old.born - 1, new.alive + 1, new.born + 1
        child.program = child.runs = entry.number
        if (change := new.memory - old.memory) or genome.defaults:
            self.header.alive_cells += change
            self.make_room(0, max(change, 0))
            self.header.top += change
            self.cells[row + layout.CRITTER_CELLS : self.header.top] = 0
            self.set_defaults(row, entry)

    def set_defaults(self, rows: Any, entry: LoadedProgram) -> None:
        for cell, value in enumerate(entry.genome.defaults, entry.genome.registers):
            self.cells[rows + cell] = value

    def take_off(self, row: int) -> None:
        """Remove a living critter, leaving its hex empty."""
        me = self.fields(row)
        program = self.library.records[me.program]
        me.energy = self.grid[me.hex] = layout.EMPTY
        program.alive -= 1
        self.header.alive -= 1
        self.header.alive_cells -= program.memory + me.memsize

    def sweep(self) -> None:
        """Close the gaps that the dead have left, and free their programs."""
        rows, top = self.all_rows(), self.header.top
        lengths = np.diff(rows, append=top)
        alive = self.table["energy"][rows] > 0
        kept = self.cells[layout.HEADER_CELLS : top][np.repeat(alive, lengths)]
        self.cells[layout.HEADER_CELLS : layout.HEADER_CELLS + len(kept)] = kept
        lengths = lengths[alive]
        self.header.top, self.header.count = layout.HEADER_CELLS + len(kept), len(lengths)
        rows = self.all_rows()
        rows[:] = layout.HEADER_CELLS + np.cumsum(lengths) - lengths
        self._rows_moved()
        in_use = np.union1d(self.table["program"][rows], self.table["runs"][rows])
        self.library.keep_only(set(in_use.tolist()))

    def _rows_moved(self) -> None:
        self.moves += 1
        rows = self.living()
        self.grid[self.table["hex"][rows]] = rows

    def _seed_critters(self, rows: NDArray[Any]) -> None:
        members = (self.table["id"][rows] - 1).astype(np.uint64)
        streams: Any = stream_start(self.first_seed, members)
        self.table["stream"][rows] = streams.view(np.int64)

    def _use(self, cells: NDArray[np.int64]) -> None:
        self.cells, self._bytes = cells, cells.data
        self.header: Any = layout.HeaderFields.from_buffer(cells.data)
        self.table: Any = np.ndarray(
            len(cells) - layout.CRITTER_CELLS + 1, layout.CRITTER, cells.data, strides=(8,)
        )
