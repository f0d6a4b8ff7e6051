"""Loading and checking a brain file."""

from __future__ import annotations

from collections.abc import Sequence

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, Findings, Source
from bt_critters.base.files import PathLike
from bt_critters.brains.brain import Brain, Evaluator
from bt_critters.brains.network import Network, meant_activation, unknown_activation
from bt_critters.brains.network_file import load_network, network_from_data
from bt_critters.brains.neurons import ACTIVATIONS


def load_brain(
    path: PathLike,
    neurons: object = None,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    evaluator: Evaluator = "auto",
) -> Brain:
    """Load a brain file, or a network that neat-python 2 exported as JSON.

    `neurons` is a module, mapping or list with your HiddenNode classes. `inputs` and `outputs` give those
    nodes new names, and so new things to bind to: an export has no names of its own.
    """
    network = load_network(path)
    if inputs is not None or outputs is not None:
        network = _renamed(network, inputs, outputs)
    return Brain(network, neurons, evaluator)


def check_brain(file: PathLike | Source, code: object = None) -> None:
    """Raise the faults in a brain file. Without `code`, an unknown activation is taken for a custom neuron,
    unless it is nearly a built-in name."""
    network, findings = load_network(file), Findings()
    offered = as_code(code).neurons
    for name in network.inputs:
        with findings.catching():
            network.reading(name)
    for name, neuron in network.neurons.items():
        is_known = neuron.activation in ACTIVATIONS or neuron.activation in offered
        if not is_known and (code is not None or meant_activation(neuron.activation, offered)):
            findings.add(unknown_activation(network, name, offered))
    findings.raise_errors()


def _renamed(network: Network, inputs: Sequence[str] | None, outputs: Sequence[str] | None) -> Network:
    names = {name: name for name in (*network.inputs, *network.neurons)}
    for role, old, new in (("inputs", network.inputs, inputs), ("outputs", network.outputs, outputs)):
        if new is not None:
            if len(new) != len(old):
                raise Error(
                    f"the brain `{network.name}` has {len(old)} {role}, but {len(new)} names are given"
                )
            names.update(zip(old, new, strict=True))
    if len(set(names.values())) < len(names):
        raise Error("two nodes would have the same name; give each its own")
    renamed = network.renamed(names)
    # Reading it back checks the new names as a file's would be.
    return network_from_data(renamed.as_data() | ({} if inputs is None else {"inputs": list(inputs)}))
