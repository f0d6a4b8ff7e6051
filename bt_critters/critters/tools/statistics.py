"""What a world reports about itself, as arrays and totals."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bt_critters.critters.kernel import layout as at
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.critters.genetics.genomes import Genome
    from bt_critters.critters.kernel.board import Board
    from bt_critters.critters.roster import CritterRoster
    from bt_critters.language.nodes import CritterHeader

COLUMNS = (
    *("id", "species", "program", "x", "y", "direction", "size", "energy", "posture", "offense", "defense"),
    *("memsize", "generation", "eaten", "served"),
)
_TABLE = np.dtype([*((name, at.CRITTER[name]) for name in COLUMNS), ("age", np.int64)])


class Tally(NamedTuple):
    """One species. All but `population` and `energy` count from the start of the world, the dead included."""

    population: int
    energy: int
    births: int
    deaths: int
    eaten: int
    served: int


class ProgramRecord(NamedTuple):
    """A program that living critters have.

    `born` counts births since it arose, and `mutations` those since `ancestor`.
    `header` has the inherited attributes of its oldest carrier, and otherwise those of the ancestor.
    """

    number: int
    species: str
    genome: Genome
    ancestor: Genome
    alive: int
    born: int
    mutations: int
    header: CritterHeader

    def file_text(self) -> str:
        return self.genome.file_text(self.header)


def terrain(board: Board) -> NDArray[np.int32]:
    terrain = np.zeros((board.height, board.width), np.int32)
    for parity in (0, 1):
        hexes = board.lattice(parity)
        terrain[parity::2, parity::2] = np.where(hexes < at.ROCK, -1 - hexes, np.minimum(hexes, at.EMPTY))
    return terrain


def packed_map(board: Board) -> NDArray[np.int32]:
    """One number a hex, indexed by [y, x // 2]. visualizer/hexes.js reads it.

    The low two bits are 1 for rock, 2 for food and 3 for a critter. Above them is the amount of food, or else
    3 bits of direction, 6 of size and then the species.
    """
    contents = np.zeros((board.height, (board.width + 1) // 2), np.int32)
    for parity in (0, 1):
        lattice = board.lattice(parity)
        contents[parity::2, : lattice.shape[1]] = lattice
    hexes = contents.ravel()
    food, living = np.flatnonzero(hexes < at.ROCK), np.flatnonzero(hexes > at.EMPTY)
    species, size, direction = (board.table[name][hexes[living]] for name in ("species", "size", "direction"))
    hexes[food] = np.minimum(-1 - hexes[food], 2**29 - 1) << 2 | 2
    hexes[living] = species << 11 | np.minimum(size, 63) << 5 | direction << 2 | 3
    hexes[hexes == at.ROCK] = 1
    return contents


def table(board: Board) -> np.recarray[Any, Any]:
    rows = board.living()
    columns = np.recarray(len(rows), _TABLE)
    for name in COLUMNS:
        columns[name] = board.table[name][rows]
    columns["age"] = board.table["clock"][rows] // FLICKS_PER_UNIT
    return columns


def census(board: Board, roster: CritterRoster) -> dict[str, Tally]:
    names, rows = board.library.species, board.all_rows()
    species, energy = board.table["species"][rows], board.table["energy"][rows]
    now = [np.bincount(species, part, len(names)).astype(np.int64).tolist() for part in (energy > 0, energy)]
    return {
        name: Tally(*counts) for name, *counts in zip(names, *now, *roster.totals(rows).tolist(), strict=True)
    }


def programs(board: Board) -> list[ProgramRecord]:
    library, rows = board.library, board.living()
    records = []
    for row in rows[np.sort(np.unique(board.table["program"][rows], return_index=True)[1])].tolist():
        oldest = board.fields(row)
        entry, counts = library.entries[oldest.program], library.records[oldest.program]
        species, ancestor = library.species[entry.family.species], entry.family.ancestor
        header = replace(
            ancestor.header,
            species=species,
            memsize=oldest.memsize,
            offense=oldest.offense - oldest.offense_bonus,
            defense=oldest.defense - oldest.defense_bonus,
        )
        alive, born = counts.alive, counts.born
        records.append(
            ProgramRecord(entry.number, species, entry.genome, ancestor, alive, born, entry.mutations, header)
        )
    return sorted(records, key=lambda record: (-record.alive, -record.born))


def memories(board: Board, rows: NDArray[Any]) -> list[list[int]]:
    starts = rows + board.library.programs["memory"][board.table["runs"][rows]]
    ends = starts + board.table["memsize"][rows] - at.FIXED_SLOTS
    cells = board.cells.data
    return [
        [*cells[row + at.FIRST_SLOT : row + at.LAST_RULE], *cells[start:end]]
        for row, start, end in zip(rows.tolist(), starts.tolist(), ends.tolist(), strict=True)
    ]


def as_json(board: Board) -> dict[str, Any]:
    rows, names = board.living(), board.library.species
    columns = [board.table[name][rows].tolist() for name in ("species", "x", "y", "direction")]
    features = list(zip(*(part.tolist() for part in board.features()), strict=True))
    return {
        "steps": board.header.steps,
        "critters": [
            {"species": names[species], "x": x, "y": y, "direction": direction, "memory": memory}
            for species, x, y, direction, memory in zip(*columns, memories(board, rows), strict=True)
        ],
        "food": [{"x": x, "y": y, "amount": -1 - there} for x, y, there in features if there != at.ROCK],
        "rocks": [{"x": x, "y": y} for x, y, there in features if there == at.ROCK],
    }
