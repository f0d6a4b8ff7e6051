"""Critter World: its critters' minds, its map and the history of its population."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from bt_critters.base.errors import Error, Source
from bt_critters.critters.critter import Critter
from bt_critters.critters.rules.words import MEMORY_NAMES, POSTURE, SENSORS, SLOTS
from bt_critters.critters.world import CritterWorld
from bt_critters.language.variables import INT, Type, type_of
from bt_critters.studio.actor_subject import Actors
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.subjects import Picture, likely_ids

MAX_MAP_HEXES = 2_000_000
MAX_SHOWN_MEMORY = 100
_MOST_SAMPLES = 240
_SLOT_NAMES = [*MEMORY_NAMES, *(f"mem[{slot}]" for slot in range(len(MEMORY_NAMES), MAX_SHOWN_MEMORY))]
_FACTS = ("x", "y", "direction", "generation")


class CritterMind(Mind):
    agent: Critter
    can_pause_trace = True

    def __init__(self, world: CritterWorld, critter: Critter) -> None:
        super().__init__(str(critter.id), f"{critter.species} {critter.id}", critter)
        self._world = world
        self._rule_text = cache(lambda genome, number: genome.rule_text(number).strip())

    @property
    def name(self) -> str:
        return self.agent.species

    @property
    def leaves(self) -> Mapping[str, Any] | None:
        return {**self._world.leaves, **(self.tree.host.leaves or {})}

    def pause_trace(self, is_paused: bool) -> None:
        self.agent.pause_trace(is_paused)

    def written(self) -> Source | None:
        position = self.tree.definition.root.position
        # A mutant's nodes may still point at its ancestor's file, and a built tree's at Python.
        is_text = position is not None and not position.source.name.endswith(".py")
        return position.source if position and is_text and not self.agent.is_mutant else None

    def generated(self) -> str:
        genome = self.agent.genome
        return genome.file_text(genome.header)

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

    def apply(self, source: Source) -> None:
        self._world.reprogram(self.agent, source)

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
        if not self._samples or self.steps >= self._samples[-1][0] + self._steps_between_samples:
            self._samples.append((self.steps, self._counts()))
            if len(self._samples) > _MOST_SAMPLES:
                self._samples = self._samples[::2]
                self._steps_between_samples *= 2

    def picture(self) -> Picture:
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
        return Picture(summary, world.packed_map().astype("<i4", copy=False).tobytes())

    def first(self) -> Mind | None:
        """The critter whose program has the most to show."""
        programs = self.world.programs()[:20]
        if not programs:
            return None
        best = max(programs, key=lambda each: (each.genome.language == "yaml", each.genome.rules))
        # One that was born here is more typical than one that was placed.
        fitness = (self.world.column("program") == best.number) * (1 + (self.world.column("generation") > 0))
        return self.mind(str(self.world.column("id")[np.argmax(fitness)]))

    def mind(self, key: str) -> Mind:
        actor = self.world.find_actor(int(key)) if key.isdecimal() and len(key) < 19 else None
        return CritterMind(self.world, actor) if isinstance(actor, Critter) else super().mind(key)

    def _entries(self, query: str) -> tuple[int, Iterable[tuple[str, str]]]:
        ids, species, names = self.world.column("id"), self.world.column("species"), self.world.species
        word = query.rstrip("0123456789 ")
        wanted = np.array([word in name.casefold() for name in names], bool)[species]
        listed = likely_ids(ids[wanted], query)
        kinds = species[ids.searchsorted(listed)].tolist()
        return len(ids), [(str(id), f"{names[kind]} {id}") for id, kind in zip(listed, kinds, strict=True)]

    def _counts(self) -> list[int]:
        return list(np.bincount(self.world.column("species"), minlength=len(self.world.species)).tolist())


def check_size(width: int, height: int) -> None:
    if (width * height + 1) // 2 > MAX_MAP_HEXES:
        raise Error(f"this world is over the studio's limit of {MAX_MAP_HEXES:,} hexes; use a smaller one")
