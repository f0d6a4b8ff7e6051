"""The programs in a world: one copy of each, kept while any critter has it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.compiler.machine import opcodes as op
from bt_critters.critters.genetics.genomes import Genome, default_cells
from bt_critters.critters.kernel import layout
from bt_critters.language.nodes import group_and_name, shared_key

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.agents.rows.blackboard import RowBlackboard
    from bt_critters.critters.reprogramming import Followers

_SIZE = op.INSTRUCTION.itemsize


@dataclass(eq=False)
class Family:
    """A program that was added to the world and all that descends from it, with their groups' cells."""

    species: int
    ancestor: Genome
    shared_at: int
    library: ProgramLibrary
    # The id of its first critter, unless it came from a saved world.
    founder: int | None = None

    def cells(self) -> NDArray[np.int64]:
        return self.library.shared[self.shared_at :]

    @cached_property
    def groups(self) -> Mapping[str, RowBlackboard]:
        return MappingProxyType({name: it(self.cells) for name, it in self.ancestor.group_classes.items()})

    @property
    def shared_values(self) -> dict[str, Any]:
        """Each under its `shared_key`."""
        return {shared_key(name, key): group[key] for name, group in self.groups.items() for key in group}

    def set_shared(self, key: str, value: Any) -> None:
        group, name = group_and_name(key)
        self.groups[group][name] = value


@dataclass(eq=False, slots=True)
class Descent:
    """How a program arose. A `parent` of None is the family's ancestor. Lines that die out are freed."""

    parent: Descent | None
    step: int
    mutations: int
    is_crossed: bool


@dataclass(eq=False, slots=True)
class LoadedProgram:
    """`number` indexes the kernel's table. `mutations` counts those since the ancestor."""

    number: int
    family: Family
    genome: Genome
    mutations: int
    descent: Descent | None = None
    followers: Followers | None = None


def grown(array: NDArray[Any], used: int, wanted: int) -> NDArray[Any]:
    """`array`, or a longer copy of its first `used` items if it has fewer than `wanted`."""
    if wanted <= len(array):
        return array
    longer = np.zeros(wanted + wanted // 2, array.dtype)
    longer[:used] = array[:used]
    return longer


class ProgramLibrary:
    """Holds the kernel's `programs`, `code` and `shared`. Any of them may be replaced as it grows.

    `records[number]` is a quick view of one of the `programs`.
    """

    def __init__(self) -> None:
        self._use_programs(np.zeros(16, layout.PROGRAM))
        self._use_code(np.zeros(256, op.INSTRUCTION))
        self.shared = np.zeros(0, np.int64)
        self.species: list[str] = []
        self.families: dict[Hashable, Family] = {}
        self.entries: dict[int, LoadedProgram] = {}
        self.needs_python = False
        # The longest row that any program here needs, less its memory.
        self.widest = layout.CRITTER_CELLS
        self._by_key: dict[Hashable, LoadedProgram] = {}
        self._free: list[int] = []
        self._code_top, self._wasted = layout.DIRECT_LENGTH, 0

    def family(self, genome: Genome, species: str) -> Family:
        program = genome.program
        leaves = tuple(id(leaf.target) for leaf in program.plan.leaves.values()) if program else ()
        key = (species, genome, leaves)
        if key not in self.families:
            if species not in self.species:
                self.species.append(species)
            self.families[key] = Family(self.species.index(species), genome, len(self.shared), self)
            if program:
                self.shared = np.append(
                    self.shared, np.array(default_cells(program, program.shared), np.int64)
                )
            self.needs_python |= bool(leaves) or genome.cleans_up
        return self.families[key]

    def living(self) -> list[LoadedProgram]:
        return [entry for number, entry in self.entries.items() if self.records[number].alive]

    def entry(
        self, family: Family, genome: Genome, mutations: int = 0, descent: Descent | None = None
    ) -> LoadedProgram:
        """The entry for this genome, which is added if the family has no equal one."""
        if genome == family.ancestor:
            genome, mutations, descent = family.ancestor, 0, None
        key = (family, genome)
        if (entry := self._by_key.get(key)) is None:
            number = self._free.pop() if self._free else len(self.entries)
            entry = self._by_key[key] = self.entries[number] = LoadedProgram(
                number, family, genome, mutations, descent
            )
            self._add(entry)
        elif not self.records[entry.number].alive:
            # It has died out, and must start afresh whether or not it has been swept yet.
            self.records[entry.number].born, entry.mutations, entry.descent = 0, mutations, descent
        return entry

    def keep_only(self, numbers: set[int]) -> None:
        """Free all other programs. Code may move, so no turn may be under way."""
        for number in sorted(self.entries.keys() - numbers):
            entry = self.entries.pop(number)
            del self._by_key[entry.family, entry.genome]
            self._free.append(number)
            self._wasted += len(entry.genome.code) // _SIZE + len(entry.genome.defaults)
        if 2 * self._wasted > self._code_top:
            self._code_top, self._wasted = layout.DIRECT_LENGTH, 0
            for number, entry in self.entries.items():
                self.records[number].entry = self._write_code(entry.genome)

    def write_direct(self, code: bytes) -> None:
        self._code_bytes[: len(code)] = code

    def _add(self, entry: LoadedProgram) -> None:
        genome = entry.genome
        if entry.number == len(self.programs):
            self._use_programs(grown(self.programs, entry.number, entry.number + 1))
        record = self.records[entry.number]
        record.cleans_up = genome.cleans_up
        record.entry, record.shared = self._write_code(genome), entry.family.shared_at
        record.variables, record.memory = genome.registers, genome.registers + len(genome.defaults)
        record.rules, record.kin, record.alive, record.born = genome.rules, genome.kin, 0, 0
        self.widest = max(self.widest, record.memory)

    def _write_code(self, genome: Genome) -> int:
        start = self._code_top + len(genome.defaults)
        end = start + len(genome.code) // _SIZE
        if end > len(self.code):
            self._use_code(grown(self.code, self._code_top, end))
        if genome.defaults:
            self.code["k"][self._code_top : start] = genome.defaults[::-1]
        self._code_bytes[start * _SIZE : end * _SIZE] = genome.code
        self._code_top = end
        return start

    def _use_programs(self, programs: NDArray[Any]) -> None:
        self.programs = programs
        self.records: Any = (layout.ProgramFields * len(programs)).from_buffer(programs.data)

    def _use_code(self, code: NDArray[Any]) -> None:
        self.code, self._code_bytes = code, code.view(np.uint8).data
