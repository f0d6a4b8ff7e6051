"""What an experiment evolves: a brain, alone or inside a tree, or a tree's tunable numbers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.brains import genetics
from bt_critters.brains.evolution.rewriting import Tunable, tunables_in, with_brain, with_values
from bt_critters.brains.network import MAX_CONNECTIONS, Link, Network, Neuron
from bt_critters.brains.network_file import network_from_data, network_text
from bt_critters.language.nodes import Definition
from bt_critters.language.yaml.writer import write_yaml_tree

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class BrainSubject:
    """Genomes are networks. They descend from `first`, or start afresh if it has no connections."""

    first: Network
    mutation: genetics.Mutation
    tree: Definition | None = None

    def __post_init__(self) -> None:
        if not self.first.connections and len(self.first.inputs) * len(self.first.outputs) > MAX_CONNECTIONS:
            message = (
                f"joining every input to every output passes the limit of {MAX_CONNECTIONS:,} connections"
            )
            raise self.first.error(
                self.first.outputs[0], message, "use fewer, or `start` from a sparse brain"
            )

    @property
    def has_incumbent(self) -> bool:
        """Whether founder 0 is the user's own, which the champion must be at least as good as."""
        return bool(self.first.connections)

    def founder(self, number: int, rng: Random) -> Network:
        if not self.has_incumbent:
            return genetics.fully_connected(self.first, rng)
        return self.mutate(self.first, rng) if number else self.first

    def mutate(self, genome: Network, rng: Random) -> Network:
        return genetics.mutate_brain(genome, rng, self.mutation)

    cross = staticmethod(genetics.cross_brains)
    distance = staticmethod(genetics.distance)

    def express(self, genome: Network) -> Network | Definition:
        return with_brain(self.tree, genome) if self.tree else genome

    def file_text(self, genome: Network, description: str) -> str:
        """Dead wiring is left out, and the neurons that evolution numbered are numbered from 1."""
        live = set(genome.live)
        pruned = genome.rewired(
            {name: neuron for name, neuron in genome.neurons.items() if name in live},
            {link: weight for link, weight in genome.connections.items() if link.target in live},
        )
        kept = {*self.first.inputs, *self.first.neurons}
        fresh = (name for number in range(1, len(live) + len(kept) + 1) if (name := f"h{number}") not in kept)
        return network_text(
            pruned.renamed({name: next(fresh) for name in pruned.live if name not in kept}), description
        )

    def to_data(self, genome: Network) -> Any:
        return [genome.neurons, [[*link, weight] for link, weight in genome.connections.items()]]

    def from_data(self, data: Any) -> Network:
        neurons = {name: Neuron(*neuron) for name, neuron in data[0].items()}
        genome = self.first.rewired(neurons, {Link(*ends): weight for *ends, weight in data[1]})
        # Only what passes as a brain file may reach a kernel.
        checked = network_from_data(genome.as_data())
        return self.first.rewired({name: checked.neurons[name] for name in neurons}, checked.connections)


@dataclass(frozen=True)
class TreeSubject:
    """Genomes are the values of the tree's tunables. The tree as written is the first of them."""

    tree: Definition
    has_incumbent = True

    @cached_property
    def tunables(self) -> list[Tunable]:
        return tunables_in(self.tree)

    def founder(self, number: int, rng: Random) -> Numbers:
        return tuple(
            _allowed(rng.uniform(mark.lowest, mark.highest), mark) if number else mark.value
            for mark in self.tunables
        )

    def mutate(self, genome: Numbers, rng: Random) -> Numbers:
        step, surely = 0.03 * 10 ** rng.uniform(-1, 1), rng.randrange(len(genome))
        return tuple(
            _allowed(rng.gauss(value, max(step * (mark.highest - mark.lowest), 0.6 * mark.is_whole)), mark)
            if place == surely or rng.random() < 0.3
            else value
            for place, (value, mark) in enumerate(zip(genome, self.tunables, strict=True))
        )

    def cross(self, fitter: Numbers, other: Numbers, rng: Random) -> Numbers:
        return tuple(rng.choice(pair) for pair in zip(fitter, other, strict=True))

    def distance(self, first: Numbers, second: Numbers) -> float:
        """About 1 for two genomes drawn at random, as for two new brains."""
        spans = [(mark.highest - mark.lowest) or 1 for mark in self.tunables]
        gaps = [abs(a - b) / span for a, b, span in zip(first, second, spans, strict=True)]
        return 3 * math.fsum(gaps) / len(gaps)

    def express(self, genome: Numbers) -> Definition:
        return with_values(self.tree, genome)

    def file_text(self, genome: Numbers, description: str) -> str:
        return write_yaml_tree(
            replace(self.express(genome), description=self.tree.description or description)
        )

    def to_data(self, genome: Numbers) -> Any:
        return genome

    def from_data(self, data: Any) -> Numbers:
        if not all(
            mark.lowest <= value <= mark.highest for value, mark in zip(data, self.tunables, strict=True)
        ):
            raise Error("a tuned number is out of its range")
        return tuple(data)


Subject = BrainSubject | TreeSubject


def _allowed(value: float, mark: Tunable) -> float:
    """In range, and to about five digits of the range."""
    if mark.is_whole:
        return min(max(round(value), mark.lowest), mark.highest)
    digits = 4 - math.floor(math.log10((mark.highest - mark.lowest) or 1))
    return float(min(max(round(value, digits), mark.lowest), mark.highest))
