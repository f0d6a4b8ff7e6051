"""Makes a node of any kind from Python values, checked as the YAML reader checks it."""

from __future__ import annotations

import linecache
import os
import sys
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

from bt_critters.base.errors import FileError, Position, Source, suggest
from bt_critters.language.data import checked_data
from bt_critters.language.kinds import Field, Form, NodeKind
from bt_critters.language.nodes import Case, Node, spell
from bt_critters.language.yaml.nodes import parse_field
from bt_critters.nodes.choices import SCORE, WEIGHT

_BUILDER_MODULES = (__name__, "bt_critters.authoring.build")
_LINES_SEARCHED = 30


def caller_position() -> Position:
    """The line of the author's Python that called the builder, so that errors can quote it."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") in _BUILDER_MODULES:
        frame = frame.f_back
    source = Source(frame.f_code.co_filename, "")
    source.lines = linecache.getlines(source.name)
    line = linecache.getline(source.name, frame.f_lineno)
    return source.at(frame.f_lineno, len(line) - len(line.lstrip()) + 1)


def make_node(kind: NodeKind, given: Mapping[str, Any], for_parent: Iterable[Field] = ()) -> Node:
    """Keys given as None are left out. `for_parent` are keys that only a kind of the author's own reads."""
    position = caller_position()
    allowed = kind.fields | {field.key: field for field in (SCORE, WEIGHT, *for_parent)}
    fields: dict[str, Any] = {}
    for key, value in given.items():
        if value is None:
            continue
        if key not in allowed:
            raise FileError(position, f"`{kind.name}` has no option `{key}`", suggest(key, allowed))
        fields[key] = _field(allowed[key], value, position)
    for key, field in kind.fields.items():
        if field.required and key not in fields:
            raise FileError(position, f"this `{kind.name}` node has no `{key}`", f"pass {field.form.value}")
    node = Node(kind, fields, position)
    for child in node.children:
        checked_child(child, kind.child_options, position)
    return node


def checked_child(child: object, child_options: tuple[Field, ...], position: Position) -> Node:
    """Refuse what is not a node, or has the wrong keys for a parent with these `child_options`."""
    node = _node(child, position)
    for key in sorted(node.fields.keys() - node.kind.fields.keys() - {field.key for field in child_options}):
        fix = "remove it, or give it to the child of the node that chooses by it"
        raise FileError(node.position, f"the parent of `{node.label}` does not use `{key}`", fix)
    for field in child_options:
        if field.required and field.key not in node.fields:
            raise FileError(node.position, f"`{node.label}` has no `{field.key}`", f"add `{field.key}=`")
    return node


def _node(value: object, position: Position) -> Node:
    if isinstance(value, Node):
        return value
    fix = "make one with the builder, as in `do('walk')` or `success()`; unpack a list with `*`"
    raise FileError(position, f"{value!r:.60} is not a node", fix)


def _field(field: Field, value: Any, position: Position) -> Any:
    if field.form is Form.NODE:
        return _node(value, position)
    if field.form is Form.NODES:
        return tuple(
            [_node(child, position) for child in (value if isinstance(value, Iterable) else [value])]
        )
    if field.form is Form.CASES:
        if not isinstance(value, Mapping) or not all(isinstance(key, Real | str | None) for key in value):
            raise FileError(position, f"`{field.key}` must map plain values to nodes", "write {'idle': node}")
        return tuple([Case(key, _node(child, position)) for key, child in value.items()])
    if field.form in (Form.NAMES, Form.NUMBERS):
        return checked_data(field, value, position)
    if field.form is Form.BRAIN:
        from bt_critters.brains.network_file import load_network

        return load_network(value) if isinstance(value, str | os.PathLike) else value.network
    if field.form is Form.NOTHING:
        raise FileError(position, f"`{field.key}` takes no value", "remove it")
    if not isinstance(value, str | Real):
        fix = "write it in a string, as in YAML; pass Python functions to `tree` in `leaves`"
        raise FileError(position, f"`{field.key}` needs {field.form.value}, not {value!r:.60}", fix)
    text = spell(value)
    return parse_field(field, text, _position_of(text, position) if isinstance(value, str) else position)


def _position_of(text: str, call: Position) -> Position:
    """Where the call spells out this string. The call itself stands in for one that was worked out."""
    first = call.line - 1
    for number, line in enumerate(call.source.lines[first : first + _LINES_SEARCHED], call.line):
        if (quote := max(line.find(f'"{text}"'), line.find(f"'{text}'"))) >= 0:
            return call.source.at(number, quote + 2)
    return call
