"""Swaps an edited program in under living critters."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from bt_critters.base.errors import Error
from bt_critters.critters.kernel import layout
from bt_critters.language.variables import TEXT
from bt_critters.worlds.turns import call_each

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.critters.engine import Engine
    from bt_critters.critters.genetics.genomes import Genome
    from bt_critters.critters.genetics.library import Entry


def reprogram(engine: Engine, old: Entry, genome: Genome) -> int:
    """Give `genome`, as a new ancestor, to all that have `old`. Their leaves and traces stop."""
    board, library = engine.board, engine.board.library
    change = genome.registers + len(genome.defaults) - library.records[old.number].memory
    board.check_room(0, change * library.records[old.number].alive)
    critters = [critter for critter in engine.roster.made() if critter._entry is old and critter.alive]
    call_each(partial(engine.halt, critter) for critter in critters)
    for critter in critters:
        if critter._trace is not None:
            critter._trace.stop()

    strain = library.strain(genome, library.species[old.strain.species])
    new = library.entry(strain, genome)
    before = old.genome
    # An equal program may be here already, but this one knows the file's latest lines.
    strain.ancestor = new.genome = genome
    ours, theirs = library.variables_of(strain), library.variables_of(old.strain)
    for name in set(ours) & set(theirs):
        with suppress(Error):
            ours[name] = theirs[name]

    places = np.flatnonzero(
        (board.table["program"][board.all_rows()] == old.number)
        & (board.table["energy"][board.all_rows()] > 0)
    )
    rows = board.all_rows()[places]
    variables = board.cells[rows[:, None] + before.registers + np.arange(len(before.defaults))]
    removed = before.registers + len(before.defaults) - layout.CRITTER_CELLS
    board.splice(rows, layout.CRITTER_CELLS, removed, removed + change)
    rows = board.all_rows()[places]
    board.set_defaults(rows, new)
    for cell, values in _carried(before, genome, variables):
        board.cells[rows + genome.registers + cell] = values
    for name, value in (("program", new.number), ("runs", new.number), ("last_rule", 0)):
        board.table[name][rows] = value
    library.records[old.number].alive -= len(rows)
    library.records[new.number].alive += len(rows)
    board.header.alive_cells += change * len(rows)
    for critter in critters:
        critter._entry = critter._runs = new
    return len(rows)


def _carried(old: Genome, new: Genome, variables: NDArray[np.int64]) -> list[tuple[int, NDArray[np.int64]]]:
    """The new cells, and their values, of the variables that keep their name and type."""
    if old.program is None or new.program is None:
        return []
    carried = []
    for name, column in new.program.blackboard.items():
        source = old.program.blackboard.get(name)
        if source is None or source.variable.type != column.variable.type:
            continue
        for cell, source_cell in zip(column.cells, source.cells, strict=True):
            values = variables[:, source_cell]
            if column.cell_type == TEXT:
                values = np.array([new.program.labels.get(text, new.defaults[cell]) for text in old.labels])[
                    values
                ]
            carried.append((cell, values))
    return carried
