"""What an experiment evolves: a brain, alone or inside a tree, or a tree's tunable numbers."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from bt_critters.base.errors import Error
from bt_critters.brains import genetics
from bt_critters.brains.network import MAX_CONNECTIONS, Link, Network, Neuron
from bt_critters.brains.network_file import network_from_data, network_text
from bt_critters.language.expressions import Expression, parse_assignments, parse_expression
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.yaml.writer import write_yaml_tree

Numbers = tuple[float, ...]
# This leaves room for the width of a range, and for a step past its end.
MAX_TUNABLE = 1e300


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


class Tunable(NamedTuple):
    """A `tunable(value, lowest, highest)`. It stays whole if all three are."""

    value: float
    lowest: float
    highest: float

    @property
    def is_whole(self) -> bool:
        return all(isinstance(number, int) for number in self)


def brains_in(definition: Definition) -> list[Network]:
    """Each distinct brain of the tree."""
    return list(dict.fromkeys(node.value for node in definition.nodes() if node.kind.form is Form.BRAIN))


def with_brain(definition: Definition, network: Network) -> Definition:
    return definition.rewritten(
        lambda node: node.with_fields(**{node.kind.name: network}) if node.kind.form is Form.BRAIN else node
    )


def tunables_in(definition: Definition) -> list[Tunable]:
    found: list[Tunable] = []
    for expression in _expressions(definition):
        for call in _marks(expression):
            try:
                found.append(Tunable(*map(ast.literal_eval, call.args)))
            except (TypeError, ValueError):
                fix = "write tunable(value, lowest, highest)"
                raise expression.error(call, "tuning needs three plain numbers here", fix) from None
            if not all(abs(number) <= MAX_TUNABLE for number in found[-1]):
                raise expression.error(call, "this range is too wide to tune", "keep it within ±1e300")
    return found


def with_values(definition: Definition, values: Iterable[float]) -> Definition:
    """The tree with these as the values of its tunables, in the order of `tunables_in`."""
    remaining = iter(values)

    def retune(expression: Expression) -> Expression:
        edits = [(call.args[0], next(remaining)) for call in _marks(expression)]
        if not edits:
            return expression
        # `ast` counts columns in UTF-8 bytes.
        text = expression.text.encode()
        for old, value in reversed(edits):
            text = text[: old.col_offset] + repr(value).encode() + text[old.end_col_offset :]
        parse = parse_assignments if isinstance(expression.syntax, ast.Module) else parse_expression
        return parse(text.decode(), expression.position)

    tuned = {id(expression): retune(expression) for expression in _expressions(definition)}
    return definition.rewritten(
        lambda node: node.with_fields(**{key: tuned.get(id(old), old) for key, old in node.fields.items()})
    )


def _marks(expression: Expression) -> list[ast.Call]:
    calls = (part for part in ast.walk(expression.syntax) if isinstance(part, ast.Call))
    marks = [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == "tunable"]
    return sorted(marks, key=lambda call: call.col_offset)


def _expressions(part: Any) -> Iterator[Expression]:
    """The subtrees' and then the tree's, as they are written. Checkpoints keep numbers in this order."""
    if isinstance(part, Definition):
        part = (*(subtree.root for subtree in part.subtrees.values()), part.root)
    if isinstance(part, Expression):
        yield part
    elif isinstance(part, Node | tuple):
        for inner in part.fields.values() if isinstance(part, Node) else part:
            yield from _expressions(inner)
