"""Critter World: its critters' minds, its map and the history of its population."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any, cast

import numpy as np

from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, Source
from bt_critters.critters.critter import Critter
from bt_critters.critters.genetics.genomes import Genome
from bt_critters.critters.rules.words import MEMORY_NAMES, POSTURE, SENSORS, SLOTS
from bt_critters.critters.world import CritterWorld
from bt_critters.language.variables import INT, Type, type_of
from bt_critters.studio.actor_subject import Actors
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.programs import ProgramFile, TreeProgram
from bt_critters.studio.subjects import Picture, RosterEntry, likely_ids

MAX_MAP_HEXES = 2_000_000
MAX_SHOWN_MEMORY = 100
_MOST_SAMPLES = 240
_SLOT_NAMES = [*MEMORY_NAMES, *(f"mem[{slot}]" for slot in range(len(MEMORY_NAMES), MAX_SHOWN_MEMORY))]
_FACTS = ("x", "y", "direction", "generation")


class CritterMind(Mind):
    agent: Critter

    def __init__(self, critter: Critter) -> None:
        super().__init__(str(critter.id), f"{critter.species} {critter.id}", critter)
        self._rule_text = cache(lambda genome, number: genome.rule_text(number).strip())

    @property
    def name(self) -> str:
        return self.agent.species

    def values(self) -> Groups:
        critter = self.agent
        facts = {name: getattr(critter, name) for name in _FACTS}
        if rule := critter.last_rule:
            facts["last rule"] = self._rule_text(critter.genome, rule)
        variables = super().values() if critter.genome.program else {}
        return variables | {"Memory": dict(zip(_SLOT_NAMES, critter.memory, strict=False)), "Critter": facts}

    def write(self, group: str, name: str, value: Any) -> None:
        if group == "Memory" and name in _SLOT_NAMES[POSTURE:]:
            self.agent.set_memory(_SLOT_NAMES.index(name), value)
        else:
            super().write(group, name, value)

    def types(self) -> dict[str, Type]:
        return dict.fromkeys((*SLOTS, *_FACTS), INT) | {"mem": type_of([0])} | super().types()

    def readings(self) -> dict[str, Any]:
        memory = self.agent.memory
        facts = {name: getattr(self.agent, name) for name in _FACTS}
        return (
            {name: memory[slot] for name, slot in SLOTS.items()}
            | facts
            | {"mem": memory}
            | super().readings()
        )

    def sensors(self) -> Mapping[str, Callable[..., Any]]:
        return {name: partial(self.agent.sense, name) for name in SENSORS}


class CritterProgram(TreeProgram):
    """It outlives any one critter, and can be edited while any has it."""

    noun = "critter"

    def __init__(self, world: CritterWorld, genome: Genome, is_mutant: bool, label: str) -> None:
        self._world, self._genome, self._is_mutant = world, genome, is_mutant
        super().__init__(Tree(genome.definition, genome.host.leaves, genome.host.functions))
        self.label, self.code = label, {**world.leaves, **(genome.host.leaves or {})}

    def apply(self, source: Source) -> str:
        world = self._world
        numbers = [record.number for record in world.programs() if record.genome is self._genome]
        if not numbers:
            raise Error(
                "no living critter has this program any more; save it, and add critters from its file"
            )
        old, new = self.definition.critter, self.read(source).critter
        ids = [world.column("id")[np.argmax(world.column("program") == number)] for number in numbers]
        self.users = sum(world.reprogram(cast(Critter, world.find_actor(int(id))), source) for id in ids)
        is_same = new in (old, None) or self.is_generated
        return self._applied() + " They keep their attributes: the header is for critters that you add." * (
            not is_same
        )

    def _written(self) -> Source | None:
        position = self.definition.root.position
        # A mutant's nodes may still point at its ancestor's file, and a built tree's at Python.
        is_text = position is not None and not position.source.name.endswith(".py")
        return position.source if position and is_text and not self._is_mutant else None

    def _generated(self) -> str:
        return self._genome.file_text(self._genome.header)

    def _rehearse(self, source: Source) -> None:
        """A critter's modules may offer the leaves that are missing."""


class Critters(Actors):
    kind = "critters"
    world: CritterWorld

    def __init__(self, world: CritterWorld) -> None:
        check_size(world.width, world.height)
        super().__init__(world, world.name)
        self._samples: list[tuple[int, list[int]]] = []
        # Counting very many critters costs a good part of a step.
        self._steps_between_samples = 1 + len(world.critters) // 2000
        self.record()

    @property
    def has_died_out(self) -> bool:
        return not self.world.critters

    def record(self) -> None:
        """Whenever the history is full, every other sample is dropped and the next come half as often."""
        if self._samples and self._samples[-1][0] == self.steps:
            # Critters have been added since this step's count.
            self._samples[-1] = self.steps, self._counts()
        elif not self._samples or self.steps >= self._samples[-1][0] + self._steps_between_samples:
            self._samples.append((self.steps, self._counts()))
            if len(self._samples) > _MOST_SAMPLES:
                self._samples = self._samples[::2]
                self._steps_between_samples *= 2

    def picture(self, in_full: bool = False) -> Picture:
        world = self.world
        samples = [sample for sample in self._samples if sample[0] < self.steps]
        summary = {
            "width": world.width,
            "height": world.height,
            "mutation": world.mutation,
            "species": world.species,
            "history": samples,
            "now": (self.steps, self._counts()),
        }
        hexes = world.packed_map().astype("<i4", copy=False).tobytes()
        if not in_full:
            return Picture(summary, hexes)
        x, y, ids = (world.column(name).tolist() for name in ("x", "y", "id"))
        return Picture(summary, hexes, dict(zip(zip(x, y, strict=True), ids, strict=True)))

    def program_of(self, mind: Mind) -> ProgramFile:
        if not isinstance(mind, CritterMind):
            return super().program_of(mind)
        critter = mind.agent
        label = f"{critter.species}, as in {critter.id}" if critter.is_mutant else critter.species
        program = self._program_for(critter.genome, critter.is_mutant, label)
        numbers = self.world.column("program")
        program.users = int((numbers == numbers[self.world.column("id").searchsorted(critter.id)]).sum())
        return program

    def _program_for(self, genome: Genome, is_mutant: bool, label: str) -> ProgramFile:
        return self._program(genome, partial(CritterProgram, self.world, genome, is_mutant, label))

    def _running(self) -> Iterable[ProgramFile]:
        """A mutant's program is listed only while a critter that has it is selected."""
        yield from super()._running()
        for record in self._first_few(it for it in self.world.programs() if it.genome is it.ancestor):
            (program := self._program_for(record.genome, False, record.species)).users = record.alive
            yield program

    def first(self) -> Mind | None:
        """The critter whose program has the most to show."""
        programs = sorted(self.world.programs(), key=lambda each: each.genome is not each.ancestor)[:20]
        if not programs:
            return None
        best = max(
            programs,
            key=lambda each: (
                each.genome is each.ancestor,
                each.genome.language == "yaml",
                each.genome.rules,
            ),
        )
        # One that was born here is more typical than one that was placed.
        fitness = (self.world.column("program") == best.number) * (1 + (self.world.column("generation") > 0))
        return self.mind(str(self.world.column("id")[np.argmax(fitness)]))

    def mind(self, key: str) -> Mind:
        actor = self.world.find_actor(int(key)) if key.isdecimal() and len(key) < 19 else None
        return CritterMind(actor) if isinstance(actor, Critter) else super().mind(key)

    def _entries(self, query: str) -> tuple[int, Iterable[RosterEntry]]:
        ids, species, names = self.world.column("id"), self.world.column("species"), self.world.species
        word = query.rstrip("0123456789 ")
        wanted = np.array([word in name.casefold() for name in names], bool)[species]
        listed = likely_ids(ids[wanted], query)
        rows = ids.searchsorted(listed)
        described = zip(
            listed, species[rows].tolist(), self.world.column("program")[rows].tolist(), strict=True
        )
        return len(ids), [
            RosterEntry(str(id), f"{names[kind]} {id}", f"program {number}") for id, kind, number in described
        ]

    def _counts(self) -> list[int]:
        return list(np.bincount(self.world.column("species"), minlength=len(self.world.species)).tolist())


def check_size(width: int, height: int) -> None:
    if (width * height + 1) // 2 > MAX_MAP_HEXES:
        raise Error(f"this world is over the studio's limit of {MAX_MAP_HEXES:,} hexes; use a smaller one")
