"""NEAT's operators on networks: mutation, crossover, and the distance that sets species apart."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from random import Random

from bt_critters.neural.network import MAX_CONNECTIONS, MAX_NODES, Link, Network, Neuron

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
    neurons, connections = dict(network.neurons), dict(network.connections)
    random = rng.random
    _jostle(neurons, connections, rng, mutation)
    if len(connections) < MAX_CONNECTIONS - 2:
        room = min(len(network.outputs) + mutation.max_hidden, MAX_NODES - len(network.inputs))
        if random() < mutation.add_neuron and connections and len(neurons) < room:
            _split(network, neurons, connections, rng, mutation)
        if random() < mutation.add_connection:
            _connect(network, neurons, connections, rng, mutation)
    if random() < mutation.remove_connection and connections:
        _disconnect(network, neurons, connections, rng)
    has_hidden = len(neurons) > len(network.outputs)
    if has_hidden and len(mutation.activations) > 1 and random() < mutation.change_activation:
        name = rng.choice([name for name in neurons if name not in network.outputs])
        neurons[name] = neurons[name]._replace(activation=rng.choice(mutation.activations))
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
    return (
        round(weight * 1000) / 1000
        if -MAX_WEIGHT < weight < MAX_WEIGHT
        else MAX_WEIGHT * (1 if weight > 0 else -1)
    )


def _jostle(
    neurons: dict[str, Neuron], connections: dict[Link, float], rng: Random, mutation: Mutation
) -> None:
    random, gauss = rng.random, rng.gauss
    # Each child draws its own step, so that one generation both refines and explores.
    step = mutation.weight_step * 6 ** (2 * random() - 1)
    rate = mutation.weight_rate
    for link, weight in connections.items():
        if random() < rate:
            connections[link] = _tidy(gauss(weight, step))
    for name, (activation, bias, response, aggregation) in neurons.items():
        if random() < rate / 2:
            neurons[name] = Neuron(activation, _tidy(gauss(bias, step)), response, aggregation)


def _split(
    network: Network,
    neurons: dict[str, Neuron],
    connections: dict[Link, float],
    rng: Random,
    mutation: Mutation,
) -> None:
    link = rng.choice(list(connections))
    number = innovation_number(link)
    while (name := f"n{number}") in neurons or name in network.inputs:
        number += 1
    neurons[name] = Neuron(rng.choice(mutation.activations))
    connections[Link(link.source, name, link.delayed)] = 1.0
    connections[Link(name, link.target)] = connections.pop(link)


def _connect(
    network: Network,
    neurons: dict[str, Neuron],
    connections: dict[Link, float],
    rng: Random,
    mutation: Mutation,
) -> None:
    targets = list(neurons)
    # Outputs feed nothing within a step, which keeps a brain's diagram flowing one way.
    hidden = [name for name in targets if name not in network.outputs]
    sources = [*network.inputs, *(targets if mutation.recurrent else hidden)]
    for _ in range(10):
        link = Link(rng.choice(sources), rng.choice(targets))
        if link in connections:
            continue
        if link.source in network.outputs or (
            link.source in neurons and _leads_to(connections, link.target, link.source)
        ):
            link = link._replace(delayed=True)
            if not mutation.recurrent or link in connections:
                continue
        connections[link] = _tidy(rng.gauss())
        return


def _leads_to(connections: dict[Link, float], start: str, goal: str) -> bool:
    onward: dict[str, list[str]] = {}
    for source, target, delayed in connections:
        if not delayed:
            onward.setdefault(source, []).append(target)
    reached = [start]
    for name in reached:
        reached.extend(onward.pop(name, ()))
    return goal in reached


def _disconnect(
    network: Network, neurons: dict[str, Neuron], connections: dict[Link, float], rng: Random
) -> None:
    """Remove a connection, and with it the hidden neurons that then feed nothing."""
    removed = [rng.choice(list(connections))]
    del connections[removed[0]]
    for source, _, _ in removed:
        feeds = any(link.source == source != link.target for link in connections)
        if source in neurons and source not in network.outputs and not feeds:
            del neurons[source]
            for link in [link for link in connections if link.target == source]:
                del connections[link]
                removed.append(link)
