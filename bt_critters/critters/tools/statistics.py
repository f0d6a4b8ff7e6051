"""What a world reports about its critters, as tables and totals."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bt_critters.critters.kernel import layout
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
_TABLE = np.dtype([*((name, layout.CRITTER[name]) for name in COLUMNS), ("age", np.int64)])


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
    ends = starts + board.table["memsize"][rows] - layout.FIXED_SLOTS
    cells = board.cells.data
    return [
        [*cells[row + layout.FIRST_SLOT : row + layout.LAST_RULE], *cells[start:end]]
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
        "food": [{"x": x, "y": y, "amount": -1 - there} for x, y, there in features if there != layout.ROCK],
        "rocks": [{"x": x, "y": y} for x, y, there in features if there == layout.ROCK],
    }
