"""Reads the JSON that neat-python 2 exports, format 1.0."""

from __future__ import annotations

from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Sequence,
    Value,
    expect_mapping,
    expect_number,
    expect_scalar,
)
from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.brains.network import MAX_CONNECTIONS, MAX_NODES, Link, Network, Neuron
from bt_critters.brains.neurons import ACTIVATIONS, AGGREGATIONS

# neat-python scales the argument of these, so they are not the usual functions of their names.
_STEEP = ("sigmoid", "tanh", "sin", "softplus")
_EXPORT_AGAIN = "export it again with neat.export.export_network_json"


def read_export(document: Mapping, name: str) -> Network:
    version = _scalar(document, "format_version")
    if version.text.partition(".")[0] != "1":
        message = f"this release reads neat-python's format 1, not {version.text}"
        raise FileError(version.position, message, "upgrade bt-critters")
    kind = _scalar(document, "network_type")
    if kind.text not in ("feedforward", "recurrent"):
        message = f"a `{kind.text}` network cannot be a brain"
        raise FileError(kind.position, message, "export a feed-forward or a recurrent one")

    topology = _entry(document, "topology")
    names: dict[str, str] = {}
    positions: dict[str | Link, Position] = {}
    inputs: list[str] = []
    outputs: list[str] = []
    for role, listed in (("input", inputs), ("output", outputs)):
        for place, item in enumerate(_items(topology, f"{role}_keys", MAX_NODES)):
            key = expect_scalar(item, "a key")
            if key.text in names:
                raise FileError(key.position, f"the key {key.text} is used twice", _EXPORT_AGAIN)
            listed.append(names.setdefault(key.text, f"{role}_{place}"))
            positions[listed[-1]] = key.position
    if not outputs:
        raise FileError(topology.position, "this network has no outputs", _EXPORT_AGAIN)

    # A recurrent export leaves out the nodes that nothing leads to, and neat-python holds those at 0.
    unlisted = Neuron("identity")
    neurons = dict.fromkeys(outputs, unlisted)
    for node in _items(document, "nodes", MAX_NODES):
        key = _scalar(node, "id")
        if not (node_name := names.setdefault(key.text, f"hidden_{len(names)}")).startswith("input_"):
            neurons[node_name], positions[node_name] = _neuron(node), key.position

    connections: dict[Link, float] = {}
    for connection in _items(document, "connections", MAX_CONNECTIONS):
        source, target = _scalar(connection, "from").text, names.get(_scalar(connection, "to").text, "")
        if source not in names and kind.text == "recurrent":
            neurons[names.setdefault(source, f"hidden_{len(names)}")] = unlisted
        if source not in names or target not in neurons:
            raise FileError(connection.position, "an end of this connection is not in `nodes`", _EXPORT_AGAIN)
        if _scalar(connection, "enabled").value is not False:
            link = Link(names[source], target, kind.text == "recurrent" and names[source] in neurons)
            if link in connections:
                raise FileError(connection.position, "this connection is listed twice", _EXPORT_AGAIN)
            connections[link] = expect_number(_entry(connection, "weight"), "a weight")
            positions[link] = connection.position
    if len(names) > MAX_NODES:
        raise FileError(topology.position, f"this is over the limit of {MAX_NODES:,} nodes", "use fewer")
    readings = dict(zip(inputs, inputs, strict=True))
    return Network(name, readings, tuple(outputs), neurons, connections, positions)


def is_unnamed(network: Network) -> bool:
    """Whether its inputs and outputs still have the names that `read_export` makes up."""
    roles = (("input", network.inputs), ("output", network.outputs))
    return all(name == f"{role}_{place}" for role, names in roles for place, name in enumerate(names))


def _neuron(node: Value) -> Neuron:
    activation, aggregation = _entry(node, "activation"), _entry(node, "aggregation")
    function, gathering = _scalar(activation, "name"), _scalar(aggregation, "name")
    if gathering.text not in AGGREGATIONS or _scalar(aggregation, "custom").value is True:
        message = f"the aggregation `{gathering.text}` is not one of neat-python's own"
        raise FileError(gathering.position, message, suggest("", AGGREGATIONS))
    name = f"steep_{function.text}" if function.text in _STEEP else function.text
    if not name.isidentifier() or (_scalar(activation, "custom").value is True and name in ACTIVATIONS):
        message = f"the custom activation `{function.text}` needs a name of its own"
        raise FileError(function.position, message, "rename it here, and pass a HiddenNode of that name")
    bias, response = (expect_number(_entry(node, key), f"`{key}`") for key in ("bias", "response"))
    return Neuron(name, bias, response, gathering.text)


def _entry(holder: Value, key: str) -> Value:
    entries = expect_mapping(holder, f"what holds `{key}`", "neat-python does").entries
    if key not in entries:
        raise FileError(holder.position, f"`{key}` is missing here", _EXPORT_AGAIN)
    return entries[key]


def _scalar(holder: Value, key: str) -> Scalar:
    return expect_scalar(_entry(holder, key), f"`{key}`")


def _items(holder: Value, key: str, limit: int) -> list[Value]:
    items = _entry(holder, key)
    if not isinstance(items, Sequence):
        raise FileError(items.position, f"`{key}` must be a list", _EXPORT_AGAIN)
    if len(items.items) > limit:
        raise FileError(items.position, f"`{key}` is over the limit of {limit:,}", "use a smaller network")
    return items.items
