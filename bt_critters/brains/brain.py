"""A brain: a network with its state, to call directly or to add to an actor as a module."""

from __future__ import annotations

import copy
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, get_args

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, Findings, suggest
from bt_critters.base.extensions import Drawable
from bt_critters.base.files import PathLike, write_atomically
from bt_critters.base.stored import Format
from bt_critters.brains import evaluation
from bt_critters.brains.network import Network, unknown_activation
from bt_critters.brains.network_file import network_from_data, network_text
from bt_critters.brains.neurons import NeuronClasses, checked_output
from bt_critters.worlds.loading.loader import CachedLoader
from bt_critters.worlds.module import Module

if TYPE_CHECKING:
    from networkx import DiGraph

    from bt_critters.brains.binding import Binding

# Compiling costs about as much as this many walks, and evolution uses many a network only a few times.
_WALKS_BEFORE_COMPILING = 100
# In connections. Loading Numba takes half a second, and calling into it 0.7 µs.
_WORTH_LOADING_NUMBA, _QUICKER_IN_NUMBA = 300, 16
_STATE = Format("bt-critters/brain-state", 1, "snapshot of a brain")

Evaluator = Literal["auto", "python", "machine"]


class Brain(Drawable, Module):
    """Made by `load_brain`. As a module it reads its inputs in `think`, and its outputs take effect in `act`.

    `neurons` is a module, mapping, list or CachedLoader with the HiddenNode classes that the network names.
    """

    _state: evaluation.State
    _binding: Binding
    _uses: Sequence[str] = ()
    _plain_sequence: type | None = None
    _pending: list[float] | None = None

    def __init__(self, network: Network, neurons: object = None, evaluator: Evaluator = "auto") -> None:
        if evaluator not in get_args(Evaluator):
            raise Error(
                f"there is no evaluator {evaluator!r}; {suggest(str(evaluator), get_args(Evaluator))}"
            )
        self._evaluator = evaluator
        self.name = network.name
        self.network = network
        self._classes = neuron_classes(network, neurons) if network.custom_steps else {}
        self._loader = neurons if isinstance(neurons, CachedLoader) else None
        self._generation = self._loader and self._loader.generation
        self._step: evaluation.Stepper = self._walk
        self._walks = 0
        self.reset()

    def __repr__(self) -> str:
        counts = (len(self.inputs), len(self.network.hidden), len(self.outputs))
        return f"<Brain {self.name!r} of {'-'.join(map(str, counts))} nodes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Brain, (self.network, self._classes, self._evaluator), self.snapshot()

    def __setstate__(self, snapshot: Mapping[str, Any]) -> None:
        self.restore(snapshot)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.network.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.network.outputs

    @property
    def values(self) -> dict[str, float]:
        """The latest value of each input, and of each neuron that affects an output."""
        return {name: float(self._state[place]) for place, name in enumerate(self.network.live)}

    def activate(self, inputs: Sequence[float] | Mapping[str, float]) -> list[float]:
        """Take one step. Give the inputs in the order of `self.inputs`, or by name."""
        if type(inputs) is not self._plain_sequence:
            inputs = self._numbers(inputs)
        try:
            outputs, self._state = self._step(inputs, self._state, self._custom)  # type: ignore[arg-type]
        except (OverflowError, TypeError, ValueError):
            self._numbers(inputs)
            raise
        return outputs

    def reset(self) -> None:
        """Forget everything: delayed connections carry 0, and custom neurons are made anew."""
        self._state = (0.0,) * (2 * len(self.network.live))
        steps = self.network.custom_steps
        self._nodes = {step.name: self._classes[step.neuron.activation]() for step in steps}
        self._custom = {name: partial(self._fire, name) for name in self._nodes}

    def add_input(self, name: str, weights: Mapping[str, float], *, reads: str | None = None) -> None:
        """Grow an input, with a connection to each node in `weights`. It reads its name, or else `reads`."""
        inputs = {**self.network.inputs, name: reads or name}
        self._grow(name, {"inputs": inputs}, {f"{name} -> {to}": weight for to, weight in weights.items()})

    def add_output(
        self, name: str, weights: Mapping[str, float], *, activation: str = "sigmoid", bias: float = 0
    ) -> None:
        """Grow an output, with a connection from each node in `weights`."""
        outputs = {**self.network.as_data()["outputs"], name: {"activation": activation, "bias": bias}}
        self._grow(name, {"outputs": outputs}, {f"{by} -> {name}": weight for by, weight in weights.items()})

    def _grow(self, name: str, nodes: Mapping[str, Any], connections: Mapping[str, float]) -> None:
        """The other nodes keep their state. If the result is faulty, nothing changes."""
        if name in self.network.inputs or name in self.network.neurons:
            raise Error(
                f"the brain `{self.name}` already has a node `{name}`", "give the new one another name"
            )
        data = {**self.network.as_data(), **nodes}
        network = network_from_data(data | {"connections": data["connections"] | connections})
        grown = Brain(network, self._loader or self._classes, self._evaluator)
        blank, kept = grown.snapshot(), self.snapshot()
        grown.restore(blank | {part: blank[part] | kept[part] for part in ("values", "last_z", "neurons")})
        if self.actor is not None and hasattr(self, "_binding"):
            if self._pending is not None:
                raise Error("a brain cannot grow between `think` and `act`", "use world.between_steps")
            self._binding = type(self._binding)(network, self.actor)
        self.network, self._classes = network, grown._classes
        self._step, self._walks, self._plain_sequence = self._walk, 0, None
        self.restore(grown.snapshot())
        if self.actor is not None and hasattr(self, "_binding"):
            # Its dependencies may have grown too.
            self.actor.restart(self, lambda: None, lambda: None)

    def copy(self) -> Brain:
        """Another brain in the same state, for another actor."""
        twin = copy.copy(self)
        twin._loader, twin._generation = self._loader, self._generation
        return twin

    def snapshot(self) -> dict[str, Any]:
        """The state as plain data, provided that the attributes of custom neurons are."""
        with_memory = evaluation.memory_places(self.network)
        last_z = {name: float(self._state[place]) for name, place in with_memory.items()}
        neurons = {name: copy.deepcopy(vars(node)) for name, node in self._nodes.items()}
        return _STATE.stamped({"values": self.values, "last_z": last_z, "neurons": neurons})

    def restore(self, snapshot: Mapping[str, Any]) -> None:
        snapshot = _STATE.opened(snapshot)
        try:
            state = [float(snapshot["values"][name]) for name in self.network.live]
            state += [float(snapshot["last_z"][name]) for name in evaluation.memory_places(self.network)]
            attributes = {name: copy.deepcopy(dict(snapshot["neurons"][name])) for name in self._nodes}
        except (KeyError, OverflowError, TypeError, ValueError):
            raise Error(f"this is not a snapshot of the brain `{self.name}`") from None
        self.reset()
        self._state = state
        for name, node in self._nodes.items():
            vars(node).update(attributes[name])

    def save(self, path: PathLike, description: str = "") -> None:
        """Write the brain file. It holds the wiring, and none of the state."""
        write_atomically(path, network_text(self.network, description))

    def to_networkx(self) -> DiGraph[str]:
        """A node for each input and neuron, and an edge for each linked pair. See docs/brain-reference.md."""
        import networkx as nx

        network, values = self.network, self.values
        graph: DiGraph[str] = nx.DiGraph(name=self.name)
        for name, reading in network.inputs.items():
            graph.add_node(name, role="input", reads=reading)
        for name, neuron in network.neurons.items():
            graph.add_node(name, role="output" if name in self.outputs else "hidden", **neuron._asdict())
        nx.set_node_attributes(graph, values, "value")
        for (source, target, delayed), weight in network.connections.items():
            # Two nodes may be joined both at once and with a delay, and a DiGraph has one edge for the two.
            edge = graph[source].get(target, {"weight": 0.0, "delayed_weight": 0.0, "delayed": True})
            edge |= {"delayed_weight": weight} if delayed else {"weight": weight, "delayed": False}
            graph.add_edge(source, target, **edge)
        return graph

    # As a module

    @property
    def dependencies(self) -> Mapping[str, None]:  # type: ignore[override]
        """The modules that it names. It waits for one that was removed, but one never seen is an error."""
        named = self.network.modules
        return {
            name: None
            for name in named
            if name in self._uses or (self.actor is not None and name in self.actor)
        }

    def initialize(self) -> None:
        from bt_critters.brains.binding import Binding

        self._binding = Binding(self.network, self.actor)
        self._uses = self.network.modules

    def think(self) -> None:
        self._pending = self.activate(self._binding.read())

    def act(self) -> None:
        if (outputs := self._pending) is not None:
            self._pending = None
            self._binding.write(outputs)

    def code_reloaded(self, loader: Any) -> None:
        """An edited neuron class takes the old one's place, and keeps the attributes that it had."""
        offered = loader.neurons
        latest = {name: offered.get(name, known) for name, known in self._classes.items()}
        if latest != self._classes:
            snapshot, self._classes = self.snapshot(), latest
            self.restore(snapshot)

    def save_state(self) -> Any:
        return {"network": self.network.as_data(), "uses": list(self.dependencies), "state": self.snapshot()}

    def load_state(self, state: Any) -> None:
        self.restore(state["state"])

    @classmethod
    def blank(cls, state: Any, code: Any) -> Brain:
        brain = cls(network_from_data(state["network"]), code)
        brain._uses = state["uses"]
        return brain

    def _fire(self, name: str, z: float) -> float:
        if self._loader and self._generation != self._loader.generation:
            self._generation = self._loader.generation
            self.code_reloaded(self._loader)
        return checked_output(self._nodes[name], z)

    def _walk(
        self, inputs: Sequence[float], state: evaluation.State, custom: evaluation.Custom
    ) -> tuple[list[float], evaluation.State]:
        """A first step, which also decides how the later ones run."""
        self._walks += 1
        if (way := self._way_to_run()) == "walk":
            return evaluation.walk(self.network, inputs, state, custom)
        if way == "machine":
            from bt_critters.brains.batch import MachineStepper

            self._step = MachineStepper(self.network).step
        else:
            self._step = evaluation.compiled(self.network)
        return self._step(inputs, state, custom)

    def _way_to_run(self) -> Literal["walk", "python", "machine"]:
        """All give the same numbers, so this choice is only about speed."""
        size = len(self.network.connections)
        may_choose = self._evaluator == "auto" and not self._custom
        if self._evaluator == "machine" or (may_choose and size >= _WORTH_LOADING_NUMBA):
            return "machine"
        if self._walks <= _WALKS_BEFORE_COMPILING:
            return "walk"
        return "machine" if may_choose and size >= _QUICKER_IN_NUMBA and "numba" in sys.modules else "python"

    def _numbers(self, inputs: Any) -> list[float]:
        """The inputs as floats. A caller that gives a list or tuple of plain numbers is then spared this."""
        names = self.network.inputs
        try:
            if (
                type(inputs) in (list, tuple)
                and len(inputs) == len(names)
                and type(sum(inputs, 0.0)) is float
            ):
                self._plain_sequence = type(inputs)
                return inputs  # type: ignore[no-any-return]
            if isinstance(inputs, Mapping):
                if inputs.keys() == names.keys():
                    return [float(inputs[name]) for name in names]
            elif len(inputs) == len(names):
                # Unlike float(), this refuses text. NumPy's float32 must not drag the sums down to its width.
                return [float(value * 1.0) for value in getattr(inputs, "tolist", lambda: inputs)()]
        except (OverflowError, TypeError, ValueError):
            pass
        wanted = f"{len(names)} numbers ({', '.join(names):.200})"
        raise Error(f"the brain `{self.name}` takes {wanted}, not {inputs!r:.80}") from None


def neuron_classes(network: Network, code: object) -> NeuronClasses:
    """The class for each custom activation that the network uses."""
    offered, findings = as_code(code).neurons, Findings()
    for step in network.custom_steps:
        if step.neuron.activation not in offered:
            findings.add(unknown_activation(network, step.name, offered))
    findings.raise_errors()
    return offered
