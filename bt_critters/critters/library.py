"""The programs in a world: one copy of each, kept while any critter has it."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.critters import layout as at
from bt_critters.critters.genomes import Genome, default_cells
from bt_critters.critters.variables import Variables
from bt_critters.machine import opcodes as op

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(eq=False)
class Strain:
    """A program that was added to the world, with all that descends from it. They share `shared:` variables."""

    species: int
    ancestor: Genome
    shared_at: int


@dataclass(eq=False, slots=True)
class Entry:
    """`number` indexes the kernel's table. `mutations` counts those since the ancestor."""

    number: int
    strain: Strain
    genome: Genome
    mutations: int


def grown(array: NDArray[Any], used: int, wanted: int) -> NDArray[Any]:
    """`array`, or a longer copy of its first `used` items if it has fewer than `wanted`."""
    if wanted <= len(array):
        return array
    longer = np.zeros(wanted + wanted // 2, array.dtype)
    longer[:used] = array[:used]
    return longer


class Library:
    """Holds the kernel's `programs`, `code` and `shared`. Any of them may be replaced as it grows."""

    def __init__(self) -> None:
        self.programs = np.zeros(16, at.PROGRAM)
        self.code = np.zeros(256, op.INSTRUCTION)
        self.shared = np.zeros(0, np.int64)
        self.species: list[str] = []
        self.strains: dict[Hashable, Strain] = {}
        self.entries: dict[int, Entry] = {}
        self.calls_leaves = False
        # The longest row that any program here needs, less its memory.
        self.widest = at.CRITTER_CELLS
        self._by_key: dict[Hashable, Entry] = {}
        self._free: list[int] = []
        self._code_top = at.ERRAND_LENGTH

    def strain(self, genome: Genome, species: str) -> Strain:
        program = genome.program
        leaves = tuple(id(leaf.target) for leaf in program.plan.leaves.values()) if program else ()
        key = (species, genome.key, leaves)
        if key not in self.strains:
            if species not in self.species:
                self.species.append(species)
            self.strains[key] = Strain(self.species.index(species), genome, len(self.shared))
            if program:
                self.shared = np.append(
                    self.shared, np.array(default_cells(program, program.shared), np.int64)
                )
            self.calls_leaves |= bool(leaves)
        return self.strains[key]

    def variables_of(self, strain: Strain) -> Variables:
        return Variables(strain.ancestor.program, True, lambda: self.shared[strain.shared_at :])

    def entry(self, strain: Strain, genome: Genome, mutations: int = 0, traced: bool = False) -> Entry:
        """The entry for this genome, which is added if the strain has no equal one."""
        if genome.key == strain.ancestor.key and not traced:
            genome, mutations = strain.ancestor, 0
        number = self._free[-1] if self._free else len(self.entries)
        entry = self._by_key.setdefault(
            (strain, genome.key, traced), Entry(number, strain, genome, mutations)
        )
        if entry.number == number:
            self._add(entry)
        elif not self.programs[entry.number]["alive"]:
            # It has died out, and must start afresh whether or not it has been swept yet.
            self.programs[entry.number]["born"], entry.mutations = 0, mutations
        return entry

    def keep_only(self, numbers: set[int]) -> None:
        """Free all other programs. Code may move, so no turn may be under way."""
        self._free += [number for number in self.entries if number not in numbers]
        for key in [key for key, entry in self._by_key.items() if entry.number not in numbers]:
            del self.entries[self._by_key.pop(key).number]
        needed = sum(len(entry.genome.code) for entry in self.entries.values())
        if 2 * needed < self._code_top * op.INSTRUCTION.itemsize:
            self._code_top = at.ERRAND_LENGTH
            for number, entry in self.entries.items():
                self.programs[number]["entry"] = self._write_code(entry.genome)

    def write_errand(self, code: bytes) -> None:
        self.code.view(np.uint8).data[: len(code)] = code

    def _add(self, entry: Entry) -> None:
        genome = entry.genome
        if self._free:
            self._free.pop()
        self.entries[entry.number] = entry
        self.programs = grown(self.programs, entry.number, entry.number + 1)
        memory = genome.registers + len(genome.defaults)
        self.widest = max(self.widest, memory)
        start = self._write_code(genome)
        self.programs[entry.number] = (
            *(start, genome.registers, memory, entry.strain.shared_at),
            *(genome.rules, genome.kin, 0, 0),
        )

    def _write_code(self, genome: Genome) -> int:
        size = op.INSTRUCTION.itemsize
        start = self._code_top + len(genome.defaults)
        end = start + len(genome.code) // size
        self.code = grown(self.code, self._code_top, end)
        if genome.defaults:
            self.code["k"][self._code_top : start] = genome.defaults[::-1]
        self.code.view(np.uint8).data[start * size : end * size] = genome.code
        self._code_top = end
        return start
