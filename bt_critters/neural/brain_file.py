"""`load_brain`."""

from __future__ import annotations

from collections.abc import Sequence

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike
from bt_critters.neural.brain import Brain
from bt_critters.neural.network import Network
from bt_critters.neural.network_file import load_network, network_from_data


def load_brain(
    path: PathLike,
    neurons: object = None,
    *,
    inputs: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
) -> Brain:
    """Load a brain file, or a network that neat-python 2 exported as JSON.

    `neurons` is a module, mapping or list with your HiddenNode classes. `inputs` and `outputs` give those
    nodes new names, and so new things to bind to: an export has no names of its own.
    """
    network = load_network(path)
    if inputs is not None or outputs is not None:
        network = _renamed(network, inputs, outputs)
    return Brain(network, neurons)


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
