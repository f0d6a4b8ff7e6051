"""A child's row: what it inherits, and the mutations that need no new program."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numba import int64, uint64

from bt_critters.compiler.arithmetic import below, fraction, random_bits
from bt_critters.compiler.machine.jit import outlined
from bt_critters.compiler.machine.primitives import draw
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.geometry import offset
from bt_critters.critters.kernel.records import critter_at, header_at
from bt_critters.critters.rules.header import MAX_ATTRIBUTE, MAX_MEMSIZE
from bt_critters.critters.rules.words import MEMSIZE

if TYPE_CHECKING:
    from numpy.typing import NDArray


@outlined
def give_birth(
    cells: NDArray[Any], grid: NDArray[Any], rows: NDArray[Any], programs: NDArray[Any], code: NDArray[Any]
) -> None:
    """Put a child behind the header's `mother`. A bud's `father` is the same critter.

    One parent, the donor, gives the species, the program and any modules. What needs Python is news.
    """
    world = header_at(cells, 0)
    parents = (world.mother, world.father)
    mother, father = critter_at(cells, world.mother), critter_at(cells, world.father)
    world.mother = 0
    row = world.top
    for cell in range(row, row + layout.CRITTER_CELLS):
        cells[cell] = 0
    child = critter_at(cells, row)

    coins = draw(cells, 0)
    child.memsize = critter_at(cells, parents[coins & 1]).memsize
    giver = critter_at(cells, parents[coins >> 1 & 1])
    child.defense = giver.defense - giver.defense_bonus
    giver = critter_at(cells, parents[coins >> 2 & 1])
    child.offense = giver.offense - giver.offense_bonus
    world.donor, world.partner = parents[coins >> 3 & 1], parents[~coins >> 3 & 1]
    donor = critter_at(cells, world.donor)

    world.mutations = 0
    while world.mutation and fraction(draw(cells, 0)) < world.mutation_probability:
        # Six of the twelve outcomes move one of memory slots 0 to 2 down or up.
        outcome = below(draw(cells, 0), 12)
        if outcome >= 6:
            world.mutations += 1
            continue
        slot = outcome >> 1
        cell, change = row + layout.FIRST_SLOT + slot, 2 * (outcome & 1) - 1
        least, most = (world.min_memory, MAX_MEMSIZE) if slot == MEMSIZE else (1, MAX_ATTRIBUTE)
        if cells[cell] > least if change < 0 else cells[cell] < most:
            cells[cell] += change

    direction = int64(mother.direction)
    child.hex, child.direction = mother.hex - offset(direction, world.stride), direction
    child.x, child.y = mother.x - layout.DX[direction], mother.y - layout.DY[direction]
    child.size, child.passes, child.step = 1, 1, mother.step
    child.energy = min(world.initial_energy, world.energy_per_size)
    child.stream, child.id, child.species = (
        int64(random_bits(uint64(draw(cells, 0)))),
        world.next_id,
        donor.species,
    )
    child.generation = min(max(mother.generation, father.generation) + 1, 2**31 - 1)
    child.program = child.runs = donor.program

    program = programs[donor.program]
    length = program.memory + child.memsize - layout.FIXED_SLOTS
    for cell in range(layout.CRITTER_CELLS, length):
        is_variable = program.variables <= cell < program.memory
        cells[row + cell] = code[program.entry - 1 - (cell - program.variables)].k if is_variable else 0
    grid[child.hex] = rows[world.count] = row
    program.alive += 1
    program.born += 1
    world.alive += 1
    world.alive_cells += program.memory + child.memsize
    world.next_id += 1
    world.count += 1
    world.top += length

    world.seed = draw(cells, 0)
    is_full = world.count >= world.count_limit or world.top >= world.top_limit
    if world.mutations or mother.program != father.program or donor.is_kept or world.watch_all or is_full:
        world.news, world.child = 1, row
