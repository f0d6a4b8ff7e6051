"""Reads and writes the YAML form of a network."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import yaml

from bt_critters.base.collector import without_collection
from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Sequence,
    Value,
    check_format,
    expect_mapping,
    expect_number,
    expect_scalar,
    is_blank,
    parse_document,
)
from bt_critters.base.errors import FileError, Findings, Position, Source, suggest
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.brains.neat_python import read_export
from bt_critters.brains.network import FORMAT_VERSION, MAX_CONNECTIONS, MAX_NODES, Link, Network, Neuron
from bt_critters.brains.neurons import ACTIVATIONS, AGGREGATIONS

UNNAMED = "brain"
_KEYS = ("format", "name", "description", "inputs", "outputs", "hidden", "connections")
_MAIN_KEYS = "`inputs:`, `outputs:` and `connections:`"
_USUAL = Neuron()
_NAME_LIST = re.compile(r"[\w.]+( *, *[\w.]+)+")
_ARROW = re.compile(r"([-~])>")


@without_collection()
def load_network(file: PathLike | Source) -> Network:
    """Read a brain file, or neat-python's JSON export."""
    source = file if isinstance(file, Source) else read_source(file)
    document = _brain_document(parse_document(source, f"a brain has {_MAIN_KEYS}"))
    network = read_network(document, Path(source.name).stem)
    # This key is how `check` and `draw` tell a brain file from a tree.
    if "connections" not in document.entries:
        fix = "add `connections:` with lines such as `hunger -> eat: 1.5` under it, or none to evolve them"
        raise FileError(document.position, "this brain has no `connections`", fix)
    return network


def network_from_data(data: object) -> Network:
    """Take back what `Network.as_data` gave, with the checks that a file gets."""
    return read_network(parse_document(source_from_text(json.dumps(data, ensure_ascii=False), "<brain>")))


def read_network(value: Value, default_name: str = UNNAMED) -> Network:
    document = _brain_document(value)
    if "network_type" in document.entries:
        return _checked(read_export(document, default_name))
    check_format(document, FORMAT_VERSION, "brain files")
    document.allow_only(_KEYS, "a brain")
    return read_parts(document, default_name)


def read_parts(document: Mapping, default_name: str, usual: Neuron = _USUAL) -> Network:
    """The network that a mapping's `name`, `inputs`, `outputs`, `hidden` and `connections` describe."""
    findings = Findings()
    positions: dict[str | Link, Position] = {}
    inputs: dict[str, str] = {}
    for key, setting in _named(document, "inputs"):
        with findings.catching():
            _claim(key, positions)
            # A node with a faulty setting still exists, so that its connections raise no further errors.
            inputs[key.text] = key.text
            reading = expect_scalar(setting, "what an input reads") if setting else key
            inputs[key.text], positions[key.text] = reading.text, reading.text_position
    outputs: dict[str, Neuron] = {}
    hidden: dict[str, Neuron] = {}
    for section, group in (("outputs", outputs), ("hidden", hidden)):
        for key, setting in _named(document, section):
            with findings.catching():
                _claim(key, positions)
                group[key.text] = usual
                if setting:
                    group[key.text] = _neuron(setting, usual)
    if not outputs and not findings.errors:
        findings.add(FileError(document.position, "this brain has no outputs", "add `outputs: [name, ...]`"))
    neurons = outputs | hidden
    connections: dict[Link, float] = {}
    for key, weight in _named(document, "connections", MAX_CONNECTIONS):
        with findings.catching():
            link = _link(key, inputs, neurons)
            if link in connections:
                raise FileError(
                    key.position, f"`{link}` is also on line {positions[link].line}", "remove one"
                )
            if weight is None:
                raise FileError(key.position, f"`{link}` has no weight", f"write `{link}: 1.0`")
            connections[link], positions[link] = expect_number(weight, "a weight"), key.position
    findings.raise_errors()
    name = expect_scalar(document.entries["name"], "`name`").text if "name" in document.entries else ""
    return _checked(Network(name or default_name, inputs, tuple(outputs), neurons, connections, positions))


def _checked(network: Network) -> Network:
    """Refuse a loop, which putting the neurons in order finds."""
    _ = network.all_alive().steps
    return network


def network_text(network: Network, description: str = "") -> str:
    """The file for a network, with one line for each neuron and connection."""
    data = network.as_data()
    # A name that came from a file's may hold stray bytes, which YAML cannot.
    texts = {"name": data.pop("name"), "description": description}
    head = {"format": data.pop("format")}
    head |= {key: text.encode(errors="replace").decode() for key, text in texts.items() if text}
    return "".join(
        yaml.dump(
            {key: value},
            Dumper=yaml.CSafeDumper,
            default_flow_style=None if key in ("outputs", "hidden") or isinstance(value, list) else False,
            sort_keys=False,
            allow_unicode=True,
            width=2**30,
        )
        for key, value in (head | data).items()
    )


def _brain_document(value: Value) -> Mapping:
    return expect_mapping(value, "a brain", _MAIN_KEYS).folded()


def _named(document: Mapping, section: str, limit: int = MAX_NODES) -> Iterator[tuple[Scalar, Value | None]]:
    """The names in a section with what follows each. It may be a mapping, or a list of names and mappings."""
    value = document.entries.get(section)
    if value is None or is_blank(value):
        return
    parts = value.items if isinstance(value, Sequence) else [value]
    if sum(len(part.entries) if isinstance(part, Mapping) else 1 for part in parts) > limit:
        raise FileError(value.position, f"`{section}` is over the limit of {limit:,}", "use a smaller brain")
    for part in parts:
        if isinstance(part, Mapping):
            yield from (
                (part.keys[name], None if is_blank(entry) else entry) for name, entry in part.entries.items()
            )
        elif part is value and isinstance(part, Scalar) and _NAME_LIST.fullmatch(part.text):
            fix = f"write `{section}: [{part.text}]`"
            raise FileError(part.position, f"several `{section}` on one line need brackets", fix)
        else:
            yield expect_scalar(part, f"an item of `{section}`"), None


def _claim(key: Scalar, positions: dict[str | Link, Position]) -> None:
    if not key.text or key.text != key.text.strip() or _ARROW.search(key.text) or not key.text.isprintable():
        raise FileError(key.position, f"`{key.text}` cannot be a node's name", "use letters, digits and dots")
    if key.text in positions:
        message = f"the name `{key.text}` is also used on line {positions[key.text].line}"
        raise FileError(key.position, message, f"rename one; an input can be written `new_name: {key.text}`")
    if len(positions) >= MAX_NODES:
        raise FileError(
            key.position, f"this brain is over the limit of {MAX_NODES:,} nodes", "use a smaller one"
        )
    positions[key.text] = key.text_position


def _neuron(value: Value, neuron: Neuron) -> Neuron:
    if isinstance(value, Scalar):
        return Neuron(_activation(value))
    settings = expect_mapping(value, "a neuron", "`{activation: tanh, bias: 0.5}`").folded()
    settings.allow_only(Neuron._fields, "a neuron")
    for key, setting in settings.entries.items():
        scalar = expect_scalar(setting, f"`{key}`")
        if key == "activation":
            neuron = neuron._replace(activation=_activation(scalar))
        elif key != "aggregation":
            neuron = neuron._replace(**{key: expect_number(scalar, f"`{key}`")})  # type: ignore[arg-type]
        elif scalar.text.lower() in AGGREGATIONS:
            neuron = neuron._replace(aggregation=scalar.text.lower())
        else:
            raise FileError(
                scalar.position, f"unknown aggregation `{scalar.text}`", suggest(scalar.text, AGGREGATIONS)
            )
    return neuron


def _activation(scalar: Scalar) -> str:
    """Any name but a built-in one is a custom neuron's, and is looked up when the code is at hand."""
    if not scalar.text.isidentifier():
        fix = "write a name such as `tanh`, or `{activation: tanh, bias: 0.5}`"
        raise FileError(scalar.position, f"`{scalar.text}` is not an activation", fix)
    return scalar.text.lower() if scalar.text.lower() in ACTIVATIONS else scalar.text


def _link(key: Scalar, inputs: Collection[str], neurons: Collection[str]) -> Link:
    parts = [part.strip() for part in _ARROW.split(key.text)]
    if len(parts) != 3:
        fix = "write `source -> target: weight`, or `~>` for the source's value one step ago"
        raise FileError(key.position, f"`{key.text}` is not a connection", fix)
    source, arrow, target = parts
    if target in inputs:
        raise FileError(
            key.position, f"`{target}` is an input, so nothing can lead to it", "swap the two ends"
        )
    for name in (source, target):
        if name not in inputs and name not in neurons:
            fix = suggest(name, [*inputs, *neurons], "list it under `inputs`, `hidden` or `outputs`")
            place = key.text_position.shifted(0 if name is source else key.text.rfind(name))
            raise FileError(place, f"this brain has no node `{name}`", fix)
    return Link(source, target, arrow == "~")
