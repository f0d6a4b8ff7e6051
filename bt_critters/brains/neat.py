"""NEAT's population: species that protect new structure, and breed by the fitness that they share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Generic, NamedTuple, Protocol, TypeVar

from bt_critters.base.collector import without_collection

Genome = TypeVar("Genome")


class Breeder(Protocol[Genome]):
    """How genomes of one kind are made and compared."""

    def founder(self, number: int, rng: Random) -> Genome: ...

    def mutate(self, genome: Genome, rng: Random) -> Genome: ...

    def cross(self, fitter: Genome, other: Genome, rng: Random) -> Genome: ...

    def distance(self, first: Genome, second: Genome) -> float: ...


@dataclass(frozen=True)
class Selection:
    """`species` is the number to aim for. One that has not improved for `patience` generations dies out.

    The best `survival` of each species breed, and `crossover` is the share of children with two parents.
    """

    species: int = 10
    patience: int = 15
    survival: float = 0.2
    crossover: float = 0.5


@dataclass(frozen=True)
class Species(Generic[Genome]):
    """`best` is the highest fitness it has had, and `stale` the generations since then."""

    number: int
    representative: Genome
    best: float
    stale: int


class _Member(NamedTuple):
    place: int
    fitness: float
    merit: float


@dataclass(frozen=True)
class GenePool(Generic[Genome]):
    """One generation, with the species of the one before. Genomes within `threshold` are of one species."""

    genomes: Sequence[Genome]
    species: Sequence[Species[Genome]] = ()
    threshold: float = 2.0
    species_founded: int = 0


@without_collection()
def next_generation(
    population: GenePool[Genome],
    fitnesses: Sequence[float],
    breeder: Breeder[Genome],
    selection: Selection,
    rng: Random,
) -> tuple[GenePool[Genome], dict[int, int]]:
    """The children, as many as their parents, and the size of each species among the parents."""
    genomes = population.genomes
    groups, founded = _speciate(population, _ranked(fitnesses), breeder)
    # The first group holds the best genome, and never dies out.
    breeding = [groups[0], *[group for group in groups[1:] if group[0].stale < selection.patience]]
    # Each member's merit is divided by the size of its species, so a species' share is its mean.
    shares = [math.fsum(member.merit for member in members) / len(members) for _, members in breeding]
    children: list[Genome] = []
    for (_, members), count in zip(breeding, _apportion(len(genomes), shares), strict=True):
        parents = members[: max(2, math.ceil(len(members) * selection.survival))]
        if count > 4 or not children:
            children.append(genomes[parents[0].place])
            count -= 1
        for _ in range(count):
            first = int(rng.random() * len(parents))
            child = genomes[parents[first].place]
            if rng.random() < selection.crossover:
                first, second = sorted((first, int(rng.random() * len(parents))))
                child = breeder.cross(genomes[parents[first].place], genomes[parents[second].place], rng)
            children.append(breeder.mutate(child, rng))
    # The threshold falls only slowly, because a little too low shatters the population.
    crowding = max(len(groups) / selection.species, 0.7)
    threshold = max(population.threshold * math.sqrt(math.sqrt(crowding)), 0.01)
    sizes = {species.number: len(members) for species, members in groups}
    return GenePool(children, [species for species, _ in breeding], threshold, founded), sizes


def _ranked(fitnesses: Sequence[float]) -> list[_Member]:
    """Best first. Merit goes by rank, so the scale and sign of the fitness do not matter."""
    members: list[_Member] = []
    for rank, index in enumerate(sorted(range(len(fitnesses)), key=fitnesses.__getitem__, reverse=True)):
        tied = members and members[-1].fitness == fitnesses[index]
        members.append(
            _Member(index, fitnesses[index], members[-1].merit if tied else 1 - rank / len(fitnesses))
        )
    return members


def _speciate(
    population: GenePool[Genome], ranked: list[_Member], breeder: Breeder[Genome]
) -> tuple[list[tuple[Species[Genome], list[_Member]]], int]:
    """Each species, brought up to date, with its members; and how many have ever been founded."""
    known, founded = list(population.species), population.species_founded
    groups: dict[int, list[_Member]] = {}
    distance, threshold = breeder.distance, population.threshold
    for member in ranked:
        genome = population.genomes[member.place]
        for place, species in enumerate(known):
            if distance(genome, species.representative) < threshold:
                groups.setdefault(place, []).append(member)
                break
        else:
            founded += 1
            groups[len(known)] = [member]
            known.append(Species(founded, genome, -math.inf, 0))
    updated = []
    for place, members in groups.items():
        old, best = known[place], members[0]
        stale = 0 if best.fitness > old.best else old.stale + 1
        species = Species(old.number, population.genomes[best.place], max(old.best, best.fitness), stale)
        updated.append((species, members))
    return updated, founded


def _apportion(total: int, shares: list[float]) -> list[int]:
    """Whole numbers in proportion to `shares` that add up to `total`. The first is at least 1."""
    whole, counts, running = math.fsum(shares), [], 0.0
    for share in shares:
        running += share
        counts.append(min(total, math.ceil(total * running / whole)))
    counts[-1] = total
    return [end - start for start, end in zip([0, *counts], counts, strict=False)]
