"""A brain's wiring: an immutable value that is also its genome."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

from bt_critters.base.errors import FileError, Position, closest, suggest
from bt_critters.brains.neurons import ACTIVATIONS, WITH_MEMORY, NeuronClasses
from bt_critters.language.expressions import Expression, dotted_name, parse_expression

FORMAT_VERSION = 1
MAX_NODES = 10_000
MAX_CONNECTIONS = 100_000
# An output above this is true, where it is bound to a flag or to an action with no argument.
THRESHOLD = 0.5
_OTHER_NAMES = {"linear": "identity", "logistic": "sigmoid", "leaky_relu": "lelu"}


class Neuron(NamedTuple):
    """Its value is `activation(bias + response * aggregation(weighted inputs))`."""

    activation: str = "sigmoid"
    bias: float = 0.0
    response: float = 1.0
    aggregation: str = "sum"


class Link(NamedTuple):
    """A connection's ends. A `delayed` one carries the value that its source had one step ago."""

    source: str
    target: str
    delayed: bool = False

    def __str__(self) -> str:
        return f"{self.source} {'~>' if self.delayed else '->'} {self.target}"


class NeuronStep(NamedTuple):
    """A neuron that affects an output. Each of `terms` is a source's place in `Network.live`, a weight
    and whether it is delayed."""

    name: str
    neuron: Neuron
    terms: list[tuple[int, float, bool]]


@dataclass(frozen=True)
class Network:
    """`inputs` maps each input's name to the expression it reads. `neurons` holds outputs and hidden ones.

    `positions` has the place in a file of each name and Link, for messages.
    """

    name: str
    inputs: Mapping[str, str]
    outputs: tuple[str, ...]
    neurons: Mapping[str, Neuron]
    connections: Mapping[Link, float]
    positions: Mapping[str | Link, Position] = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash((self.interface, frozenset(self.connections.items())))

    def __reduce__(self) -> tuple[type[Network], tuple[Any, ...]]:
        # What is cached includes generated code, and the positions hold a whole file.
        return Network, tuple(getattr(self, part.name) for part in fields(self) if part.compare)

    @property
    def interface(self) -> tuple[tuple[tuple[str, str], ...], tuple[str, ...]]:
        """Two networks with the same interface can be crossed, or put in each other's place."""
        return tuple(self.inputs.items()), self.outputs

    @property
    def parts(self) -> int:
        """What it adds to the size of a tree that uses it."""
        return len(self.connections)

    @property
    def shape(self) -> tuple[int, int]:
        """How many inputs and outputs it has."""
        return len(self.inputs), len(self.outputs)

    @property
    def position(self) -> Position | None:
        """A place in the file that this was read from."""
        return self.positions.get(self.outputs[0])

    @property
    def hidden(self) -> list[str]:
        outputs = set(self.outputs)
        return [name for name in self.neurons if name not in outputs]

    @cached_property
    def steps(self) -> list[NeuronStep]:
        """The neurons that affect an output, each after those whose present value it reads."""
        incoming: dict[str, list[tuple[Link, float]]] = {name: [] for name in self.neurons}
        for connection in self.connections.items():
            incoming[connection[0].target].append(connection)
        places = self._order(incoming)
        return [
            NeuronStep(
                name,
                self.neurons[name],
                [(places[link.source], weight, link.delayed) for link, weight in incoming[name]],
            )
            for name in places
            if name in incoming
        ]

    @cached_property
    def live(self) -> list[str]:
        """The names of all the inputs, then of the steps."""
        return [*self.inputs, *[step.name for step in self.steps]]

    @cached_property
    def output_places(self) -> list[int]:
        places = {name: place for place, name in enumerate(self.live)}
        return [places[name] for name in self.outputs]

    @cached_property
    def remembered(self) -> list[int]:
        """The places in `live` of the nodes whose value is needed one step later."""
        delayed = {place for step in self.steps for place, _, delayed in step.terms if delayed}
        steps = enumerate(self.steps, len(self.inputs))
        return sorted(delayed | {place for place, step in steps if step.neuron.activation in WITH_MEMORY})

    @cached_property
    def custom_steps(self) -> list[NeuronStep]:
        return [step for step in self.steps if step.neuron.activation not in ACTIVATIONS]

    @cached_property
    def modules(self) -> list[str]:
        """The owners of the dotted names that its inputs read and its outputs set."""
        parts = [part for name in self.inputs for part in ast.walk(self.reading(name).syntax)]
        names = [*map(dotted_name, parts), *self.outputs]
        return list(dict.fromkeys(name.partition(".")[0] for name in names if "." in name))

    @cached_property
    def compiled(self) -> dict[object, Any]:
        """Where the code made from this network is kept, so that all its brains share it."""
        return {}

    def rewired(self, neurons: Mapping[str, Neuron], connections: Mapping[Link, float]) -> Network:
        return Network(self.name, self.inputs, self.outputs, neurons, connections)

    def all_alive(self) -> Network:
        """With every neuron as an output, for checks: a mutation may bring any of them to life."""
        return replace(self, outputs=tuple(self.neurons))

    def renamed(self, names: Mapping[str, str]) -> Network:
        """The same network with each node that `names` has under its new name."""

        def new(name: str) -> str:
            return names.get(name, name)

        return Network(
            self.name,
            {new(name): reading for name, reading in self.inputs.items()},
            tuple(map(new, self.outputs)),
            {new(name): neuron for name, neuron in self.neurons.items()},
            {Link(new(a), new(b), delayed): weight for (a, b, delayed), weight in self.connections.items()},
        )

    def reading(self, name: str) -> Expression:
        """What the input `name` reads. `/` divides exactly, even where a critter's would round."""
        reading = parse_expression(self.inputs[name], self.positions.get(name))
        for part in list(ast.walk(reading.syntax)):
            if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Div):
                part.left = ast.copy_location(ast.BinOp(part.left, ast.Mult(), ast.Constant(1.0)), part)
        return reading

    def error(self, part: str | Link, message: str, fix: str) -> FileError:
        return FileError(self.positions.get(part), message, fix)

    def as_data(self) -> dict[str, Any]:
        """What a brain file holds, with defaults left out."""

        def settings(name: str) -> dict[str, Any]:
            pairs = zip(Neuron._fields, self.neurons[name], Neuron(), strict=True)
            return {key: value for key, value, default in pairs if value != default}

        named_alike = all(name == reading for name, reading in self.inputs.items())
        hidden = {name: settings(name) for name in self.hidden}
        return {
            "format": FORMAT_VERSION,
            "name": self.name,
            "inputs": list(self.inputs) if named_alike else dict(self.inputs),
            "outputs": {name: settings(name) for name in self.outputs},
            **({"hidden": hidden} if hidden else {}),
            "connections": {str(link): weight for link, weight in self.connections.items()},
        }

    def _order(self, incoming: Mapping[str, list[tuple[Link, float]]]) -> dict[str, int]:
        """A depth-first search from the outputs. Evolution orders every genome, and graphlib is too slow."""
        places = {name: place for place, name in enumerate(self.inputs)}
        wanted, entered = list(self.outputs), set()
        for root in wanted:
            if root in places:
                continue
            entered.add(root)
            path = [(root, iter(incoming[root]))]
            while path:
                for link, _ in path[-1][1]:
                    if link.source in places:
                        continue
                    if link.delayed:
                        wanted.append(link.source)
                    elif link.source in entered:
                        fix = f"write `{link._replace(delayed=True)}`, which reads the value of one step ago"
                        raise self.error(link, f"`{link}` closes a loop", fix)
                    else:
                        entered.add(link.source)
                        path.append((link.source, iter(incoming[link.source])))
                        break
                else:
                    places[path.pop()[0]] = len(places)
        return places


def meant_activation(name: str, offered: NeuronClasses) -> str | None:
    """The activation that this is another name, or a misspelling, of."""
    return closest(_OTHER_NAMES.get(name.lower(), name), [*ACTIVATIONS, *offered])


def unknown_activation(network: Network, name: str, offered: NeuronClasses) -> FileError:
    activation = network.neurons[name].activation
    otherwise = f"pass a HiddenNode of that name, or {suggest('', [*ACTIVATIONS, *offered])}"
    fix = f"did you mean `{meant}`?" if (meant := meant_activation(activation, offered)) else otherwise
    return network.error(name, f"`{name}` has the unknown activation `{activation}`", fix)
