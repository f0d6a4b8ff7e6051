"""NEAT's operators on networks: mutation, crossover, and the distance that sets species apart."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from random import Random

from bt_critters.brains.network import MAX_CONNECTIONS, MAX_NODES, Link, Network, Neuron

MAX_WEIGHT = 30.0


@dataclass(frozen=True)
class Mutation:
    """How a child differs from its parents. The first four are chances for each child.

    Each weight changes with the chance `weight_rate`, and each bias with half that, by about `weight_step`.
    """

    add_neuron: float = 0.1
    add_connection: float = 0.4
    remove_connection: float = 0.05
    change_activation: float = 0.05
    weight_rate: float = 0.4
    weight_step: float = 0.25
    activations: tuple[str, ...] = ("steep_tanh",)
    recurrent: bool = False
    max_hidden: int = 200


def innovation_number(link: Link) -> int:
    """The historical marking of the neuron that splits `link`; a connection's is the pair of its ends.

    NEAT hands these out from a shared counter. A hash also gives one innovation one number, and does so
    across generations, resumed runs and critters that never meet.
    """
    return zlib.crc32(str(link).encode()) % 100_000


def mutate_brain(network: Network, rng: Random, mutation: Mutation | None = None) -> Network:
    """A changed copy with the same inputs and outputs. By default it keeps to the network's own style."""
    mutation = mutation or _in_the_style_of(network)
    child, random = _Child(network, rng, mutation), rng.random
    neurons, connections = child.neurons, child.connections
    child.jostle()
    if len(connections) < MAX_CONNECTIONS - 2:
        room = min(len(network.outputs) + mutation.max_hidden, MAX_NODES - len(network.inputs))
        if random() < mutation.add_neuron and connections and len(neurons) < room:
            child.split()
        if random() < mutation.add_connection:
            child.connect()
    if random() < mutation.remove_connection and connections:
        child.disconnect()
    has_hidden = len(neurons) > len(network.outputs)
    if has_hidden and len(mutation.activations) > 1 and random() < mutation.change_activation:
        child.change_activation()
    return network.rewired(neurons, connections)


def cross_brains(first: Network, second: Network, rng: Random) -> Network:
    """The wiring of `first`, which should be the fitter, with each gene that both have taken from either."""
    random, other_neurons, other_weights = rng.random, second.neurons, second.connections
    return first.rewired(
        {
            name: other_neurons.get(name, own) if random() < 0.5 else own
            for name, own in first.neurons.items()
        },
        {
            link: other_weights.get(link, own) if random() < 0.5 else own
            for link, own in first.connections.items()
        },
    )


def distance(first: Network, second: Network) -> float:
    """The number of connections that only one has, plus the mean difference in weight of those they share."""
    others = second.connections
    shared, difference = 0, 0.0
    for link, weight in first.connections.items():
        if link in others:
            shared += 1
            difference += abs(weight - others[link])
    return len(first.connections) + len(others) - 2 * shared + (difference / shared if shared else 0.0)


def fully_connected(network: Network, rng: Random) -> Network:
    """The network's outputs, each joined to every input by a random weight."""
    return network.rewired(
        {name: network.neurons[name] for name in network.outputs},
        {Link(source, target): _tidy(rng.gauss()) for target in network.outputs for source in network.inputs},
    )


def _in_the_style_of(network: Network) -> Mutation:
    return Mutation(
        activations=tuple(dict.fromkeys(neuron.activation for neuron in network.neurons.values())),
        recurrent=any(link.delayed for link in network.connections),
    )


def _tidy(weight: float) -> float:
    """Few digits keep files readable, and hide the last-bit differences between maths libraries."""
    if -MAX_WEIGHT < weight < MAX_WEIGHT:
        return round(weight * 1000) / 1000
    return MAX_WEIGHT if weight > 0 else -MAX_WEIGHT


class _Child:
    """A copy of a network's wiring, and the changes that mutation can make to it."""

    def __init__(self, parent: Network, rng: Random, mutation: Mutation) -> None:
        self.neurons, self.connections = dict(parent.neurons), dict(parent.connections)
        self._inputs, self._outputs = parent.inputs, parent.outputs
        self._rng, self._mutation = rng, mutation

    def jostle(self) -> None:
        random, gauss, rate = self._rng.random, self._rng.gauss, self._mutation.weight_rate
        # Each child draws its own step, so that one generation both refines and explores.
        step = self._mutation.weight_step * 6 ** (2 * random() - 1)
        for link, weight in self.connections.items():
            if random() < rate:
                self.connections[link] = _tidy(gauss(weight, step))
        for name, (activation, bias, response, aggregation) in self.neurons.items():
            if random() < rate / 2:
                self.neurons[name] = Neuron(activation, _tidy(gauss(bias, step)), response, aggregation)

    def split(self) -> None:
        """Put a new neuron in the middle of a connection."""
        link = self._rng.choice(list(self.connections))
        number = innovation_number(link)
        while (name := f"n{number}") in self.neurons or name in self._inputs:
            number += 1
        self.neurons[name] = Neuron(self._rng.choice(self._mutation.activations))
        self.connections[Link(link.source, name, link.delayed)] = 1.0
        self.connections[Link(name, link.target)] = self.connections.pop(link)

    def connect(self) -> None:
        """Add a connection, if a few tries find room for one."""
        targets, recurrent = list(self.neurons), self._mutation.recurrent
        sources = [*self._inputs, *(targets if recurrent else self._hidden())]
        for _ in range(10 if sources else 0):
            link = Link(self._rng.choice(sources), self._rng.choice(targets))
            if link in self.connections:
                continue
            if self._needs_delay(link):
                link = link._replace(delayed=True)
                if not recurrent or link in self.connections:
                    continue
            self.connections[link] = _tidy(self._rng.gauss())
            return

    def disconnect(self) -> None:
        """Remove a connection, and with it the hidden neurons that then feed nothing."""
        connections = self.connections
        removed = [self._rng.choice(list(connections))]
        del connections[removed[0]]
        for source, _, _ in removed:
            is_hidden = source in self.neurons and source not in self._outputs
            if is_hidden and not any(link.source == source != link.target for link in connections):
                del self.neurons[source]
                for link in [link for link in connections if link.target == source]:
                    del connections[link]
                    removed.append(link)

    def change_activation(self) -> None:
        name = self._rng.choice(self._hidden())
        activation = self._rng.choice(self._mutation.activations)
        self.neurons[name] = self.neurons[name]._replace(activation=activation)

    def _hidden(self) -> list[str]:
        return [name for name in self.neurons if name not in self._outputs]

    def _needs_delay(self, link: Link) -> bool:
        """Whether it would close a loop. Outputs feed nothing within a step, so diagrams flow one way."""
        if link.source in self._inputs:
            return False
        if link.source in self._outputs:
            return True
        onward: dict[str, list[str]] = {}
        for source, target, delayed in self.connections:
            if not delayed:
                onward.setdefault(source, []).append(target)
        reached = [link.target]
        for name in reached:
            reached.extend(onward.pop(name, ()))
        return link.source in reached
