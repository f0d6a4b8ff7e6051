"""Critter World: its critters' minds, its map and the history of its population."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bt_critters.base.errors import Error, Source
from bt_critters.critters import layout as at
from bt_critters.critters.critter import Critter
from bt_critters.critters.world import CritterWorld
from bt_critters.model.critter_language import MEMORY_NAMES, POSTURE
from bt_critters.model.nodes import Definition
from bt_critters.model.variables import Variable, declare
from bt_critters.studio.actor_subject import Actors
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.subjects import Picture, likely_ids

MAX_MAP_HEXES = 2_000_000
MAX_SHOWN_MEMORY = 100
_MOST_SAMPLES = 240
_SLOT_NAMES = [*MEMORY_NAMES, *(f"mem[{slot}]" for slot in range(len(MEMORY_NAMES), MAX_SHOWN_MEMORY))]
# `pass` is a keyword, so an expression can spell it only in capitals.
_SLOT_VARIABLES = {
    spelling: slot
    for slot, name in enumerate(MEMORY_NAMES)
    for spelling in (name, name.upper())
    if spelling != "pass"
}
_FACTS = ("x", "y", "direction", "generation")
# The low two bits of a hex. visualizer/hexes.js reads them.
_ROCK, _FOOD, _CRITTER = 1, 2, 3


class CritterMind(Mind):
    can_pause_trace = True

    def __init__(self, world: CritterWorld, critter: Critter) -> None:
        super().__init__(str(critter.id), f"{critter.species} {critter.id}", critter)
        self._world = world
        self._rule_text = cache(lambda genome, number: genome.rule_text(number).strip())

    @property
    def is_alive(self) -> bool:
        return bool(self.agent.alive)

    @property
    def leaves(self) -> Mapping[str, Any] | None:
        return {**self._world._code.leaves, **(self.tree.host.leaves or {})}

    def pause_trace(self, is_paused: bool) -> None:
        self.agent.pause_trace(is_paused)

    def written(self) -> Source | None:
        position = self.tree.definition.root.position
        # A mutant's nodes may still point at its ancestor's file, and a built tree's at Python.
        is_text = position is not None and not position.source.name.endswith(".py")
        return position.source if position and is_text and not self.agent.is_mutant else None

    def generated(self) -> str:
        genome = self.agent.genome
        return str(genome.file_text(genome.header))

    def values(self) -> Groups:
        critter = self.agent
        row, genome = critter._fields, critter.genome
        facts = {name: getattr(row, name) for name in _FACTS}
        if row.last_rule:
            facts["last rule"] = self._rule_text(genome, row.last_rule)
        variables = super().values() if genome.program else {}
        return variables | {"Memory": dict(zip(_SLOT_NAMES, critter.memory, strict=False)), "Critter": facts}

    def write(self, group: str, name: str, value: Any) -> None:
        if group == "Memory" and name in _SLOT_NAMES[POSTURE:]:
            self.agent.set_memory(_SLOT_NAMES.index(name), value)
        else:
            super().write(group, name, value)

    def apply(self, source: Source) -> None:
        self._world.reprogram(self.agent, source)

    def declared(self, definition: Definition) -> Mapping[str, Variable]:
        numbers = {name: declare(name, 0) for name in (*_SLOT_VARIABLES, *_FACTS)}
        return {**numbers, "mem": declare("mem", [0]), **definition.blackboard}

    def readings(self) -> Mapping[str, Any]:
        memory = self.agent.memory
        slots = {name: memory[slot] for name, slot in _SLOT_VARIABLES.items()}
        facts = {name: getattr(self.agent, name) for name in _FACTS}
        return {**slots, **facts, "mem": memory, **super().readings()}

    def sensors(self) -> Mapping[str, Any]:
        critter = self.agent
        return {
            "nearby": lambda _, direction: critter.nearby(direction),
            "ahead": lambda _, distance: critter.ahead(distance),
            "smell": lambda _: critter.smell(),
        }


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

    def record(self) -> None:
        """Whenever the history is full, every other sample is dropped and the next come half as often."""
        if not self._samples or self.steps >= self._samples[-1][0] + self._steps_between_samples:
            self._samples.append((self.steps, self._counts(self._column("species"))))
            if len(self._samples) > _MOST_SAMPLES:
                self._samples, self._steps_between_samples = (
                    self._samples[::2],
                    2 * self._steps_between_samples,
                )

    def picture(self) -> Picture:
        """The hexes are 32-bit numbers, in rows from the south, with the hex at (x, y) in column x // 2."""
        world, board = self.world, self.world._board
        contents = np.zeros((world.height, (world.width + 1) // 2), np.int32)
        for parity in (0, 1):
            lattice = board.lattice(parity)
            contents[parity::2, : lattice.shape[1]] = lattice
        hexes = contents.ravel()
        food, living = np.flatnonzero(hexes < at.ROCK), np.flatnonzero(hexes > at.EMPTY)
        species, size, direction = (
            board.table[name][hexes[living]] for name in ("species", "size", "direction")
        )
        hexes[food] = np.minimum(-1 - hexes[food], 2**29 - 1) << 2 | _FOOD
        hexes[living] = species << 11 | np.minimum(size, 63) << 5 | direction << 2 | _CRITTER
        hexes[hexes == at.ROCK] = _ROCK
        samples = [sample for sample in self._samples if sample[0] < self.steps]
        summary = {
            "width": world.width,
            "height": world.height,
            "mutation": world.mutation,
            "species": world.species,
            "history": samples,
            "now": (self.steps, self._counts(species)),
        }
        return Picture(summary, hexes.astype("<i4", copy=False).tobytes())

    def first(self) -> Mind | None:
        """The critter whose program has the most to show."""
        programs = self.world.programs()[:20]
        if not programs:
            return None
        best = max(programs, key=lambda each: (each.genome.language == "yaml", each.genome.rules))
        # One that was born here is more typical than one that was placed.
        fitness = (self._column("program") == best.number) * (1 + (self._column("generation") > 0))
        return self.mind(str(self._column("id")[np.argmax(fitness)]))

    def mind(self, key: str) -> Mind:
        actor = self.world.find_actor(int(key)) if key.isdecimal() and len(key) < 19 else None
        return CritterMind(self.world, actor) if isinstance(actor, Critter) else super().mind(key)

    def _entries(self, query: str) -> tuple[int, Iterable[tuple[str, str]]]:
        ids, species, names = self._column("id"), self._column("species"), self.world.species
        word = query.rstrip("0123456789 ")
        wanted = np.array([word in name.casefold() for name in names], bool)[species]
        listed = likely_ids(ids[wanted], query)
        kinds = species[ids.searchsorted(listed)].tolist()
        return len(ids), [(str(id), f"{names[kind]} {id}") for id, kind in zip(listed, kinds, strict=True)]

    def _column(self, name: str) -> NDArray[Any]:
        """One column of `world.table()`, at a small part of its cost."""
        board = self.world._board
        return np.asarray(board.table[name][board.living()])

    def _counts(self, species: NDArray[Any]) -> list[int]:
        return list(np.bincount(species, minlength=len(self.world.species)).tolist())


def check_size(width: int, height: int) -> None:
    if (width * height + 1) // 2 > MAX_MAP_HEXES:
        raise Error(f"this world is over the studio's limit of {MAX_MAP_HEXES:,} hexes; use a smaller one")
