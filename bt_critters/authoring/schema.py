"""A JSON Schema for tree files, made from the table of kinds, for completion and checking in an editor."""

from __future__ import annotations

import inspect
import re
import sys
from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from bt_critters.agents.code import gather
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Host, Leaf, Style
from bt_critters.critters.rules.words import ACTIONS
from bt_critters.language.kinds import COMMON, Field, Form, NodeKind, standard_kinds
from bt_critters.language.nodes import CritterHeader
from bt_critters.language.variables import TYPE_NAMES
from bt_critters.language.yaml.reader import FILE_KEYS, FORMAT_VERSION

Schema = dict[str, Any]

_SCALAR = {"type": ["string", "number", "boolean"]}
_BY_FORM: dict[Form, Schema] = {
    Form.NOTHING: {"type": "null"},
    Form.DURATION: {"type": ["string", "number"], "minimum": 0},
    Form.COUNT: {"type": ["string", "integer"], "minimum": 0},
    Form.ASSIGNMENTS: {"type": "string", "pattern": "="},
    Form.CALL: {"type": "string"},
    Form.LOOP: {"type": "string", "pattern": r"\sin\b"},
    Form.FLAG: {"type": "boolean"},
    Form.NAMES: {"type": ["string", "array"], "items": {"type": "string"}},
    Form.BRAIN: {"type": ["string", "object"]},
}
# Such as `Legs.walk`, which is bound when the tree joins an actor.
_MODULE_ACTION = r"[A-Z]\w*\.\w+"


def tree_schema(leaves: object = None, kinds: Iterable[NodeKind] = ()) -> Schema:
    """With `leaves`, `do` offers them with their arguments and docstrings, and accepts no other name."""
    table = [*({**standard_kinds(), **{kind.name: kind for kind in kinds}}).values()]
    nodes = _NodeSchemas(table, Host(gather(leaves)))
    params = {
        "type": ["object", "array", "null"],
        "description": "Names, each with its default if it has one.",
    }
    variables = {"type": ["object", "null"], "additionalProperties": _variable()}
    field = {"anyOf": [{"enum": [*TYPE_NAMES]}, {"type": "object", **_variable()}]}
    event = {"type": ["object", "null"], "additionalProperties": field}
    with_params = _only(
        {"params": params, "locals": variables, "tree": _reference("node")}, required=["tree"]
    )
    subtree = {
        "if": {"type": "object", "required": ["tree"]},
        "then": with_params,
        "else": _reference("subtree"),
    }
    header = {
        each.name: _SCALAR if each.name == "species" else {"type": "integer"}
        for each in fields(CritterHeader)
    }
    shapes: dict[str, Schema] = {
        "format": {"const": FORMAT_VERSION},
        "include": {"type": ["string", "array", "null"], "items": {"type": "string"}},
        "critter": _only(header) | {"type": ["object", "null"]},
        "blackboard": variables,
        "shared": variables,
        "locals": variables,
        "groups": {"type": ["object", "null"], "additionalProperties": variables},
        "events": {"type": ["object", "null"], "additionalProperties": event},
        "subtrees": {"type": ["object", "null"], "additionalProperties": subtree},
        "params": params,
        "tree": _described(_reference("node")),
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A bt-critters tree",
        **_only({key: shapes.get(key, _SCALAR) | {"description": text} for key, text in FILE_KEYS.items()}),
        "definitions": nodes.definitions({"params": params, "locals": variables}),
    }


class _NodeSchemas:
    """One schema for a node, and one for each parent whose children have keys of their own."""

    def __init__(self, kinds: list[NodeKind], host: Host) -> None:
        self._kinds = kinds
        self._host = host

    def definitions(self, subtree_keys: dict[str, Schema]) -> Schema:
        parents = [kind for kind in self._kinds if kind.child_options]
        return {
            "node": self._node({}, []),
            "subtree": self._node(subtree_keys, []),
            **{
                f"child_of_{kind.name}": self._node(
                    {field.key: self._field(field, kind) for field in kind.child_options},
                    [field.key for field in kind.child_options if field.required],
                )
                for kind in parents
            },
        }

    def _node(self, extra: dict[str, Schema], required: list[str]) -> Schema:
        """The kind's key picks the rules, so that an editor's message is about that kind and no other."""
        keys = {kind.name: {"description": kind.summary} for kind in self._kinds}
        options = dict.fromkeys(re.escape(option.key) for kind in self._kinds for option in kind.options)
        common = {field.key: _SCALAR | {"description": field.description} for field in COMMON} | extra
        common |= {it.name: self._field(it.fields[it.name], it) for it in self._kinds if it.wraps}
        mapping = {
            "title": "node",
            **_only(keys | common, required),
            # A pattern lets these pass without being offered before the kind is known.
            "patternProperties": {f"^({'|'.join(options)})$": {}},
            "if": {"anyOf": [{"required": [name]} for name in keys]},
            "then": {"allOf": [self._rule(kind, common) for kind in self._kinds]},
            "else": {"type": "null", "errorMessage": "A node needs a kind, such as `do` or `sequence`."},
        }
        bare_words = [kind.name for kind in self._kinds if kind.form is Form.NOTHING]
        return mapping if required else {"anyOf": [mapping, {"enum": bare_words}]}

    def _rule(self, kind: NodeKind, common: dict[str, Schema]) -> Schema:
        own = {key: self._field(field, kind) for key, field in kind.fields.items() if key not in common}
        required = [option.key for option in kind.options if option.required]
        return {"if": self._is_of(kind), "then": _only(dict.fromkeys(common, True) | own, required)}

    def _is_of(self, kind: NodeKind) -> Schema:
        # One kind's name may be another's option.
        owners = [it.name for it in self._kinds if it is not kind and (kind.wraps or kind.name in it.fields)]
        unless = {"not": {"anyOf": [{"required": [name]} for name in owners]}} if owners else {}
        return {"required": [kind.name], **unless}

    def _field(self, field: Field, kind: NodeKind) -> Schema:
        child = _reference(f"child_of_{kind.name}" if kind.child_options else "node")
        shape: Schema = {
            Form.NODE: _described(child),
            Form.NODES: {"type": "array", "items": child},
            Form.CASES: {"type": "object", "additionalProperties": child},
        }.get(field.form) or _BY_FORM.get(field.form, _SCALAR)
        if field.form is Form.CASES and kind.form is Form.BRAIN:
            shape = shape | {"type": ["object", "array"], "items": child}
        if field.form is Form.NUMBERS:
            shape = _only({name: {"type": "number", "minimum": 0} for name in field.words})
        elif field.words:
            shape = (
                {"enum": [*field.words]} if field.form is Form.TEXT else shape | {"examples": [*field.words]}
            )
        if field.key == "do" and self._host.leaves is not None:
            shape = self._calls()
        return shape | {"description": field.description}

    def _calls(self) -> Schema:
        leaves = []
        for name in self._host.names:
            try:
                leaves.append(self._host.find(name))
            except ValueFault:
                continue  # A module holds other things too, such as its own classes.
        names = "|".join(re.escape(name) for name in (*(leaf.name for leaf in leaves), *ACTIONS))
        offers = [
            {"const": _usage(leaf), "description": inspect.cleandoc(leaf.target.__doc__ or leaf.style.value)}
            for leaf in leaves
            if leaf.style is not Style.PURE and _is_the_hosts_own(leaf)
        ]
        return {"type": "string", "anyOf": [*offers, {"pattern": rf"^({names}|{_MODULE_ACTION})\s*(\(|$)"}]}


def _is_the_hosts_own(leaf: Leaf) -> bool:
    """Not something that its module only imported, such as `dataclass`."""
    return str(getattr(leaf.target, "__module__", "")).partition(".")[0] not in sys.stdlib_module_names


def _usage(leaf: Leaf) -> str:
    parameters = list(leaf.signature.parameters if leaf.signature else ())[len(leaf.leading_parameters) :]
    return f"{leaf.name}({', '.join(parameters)})" if parameters else leaf.name


def _variable() -> Schema:
    stated = {
        "type": {"enum": [*TYPE_NAMES], "description": "The type, if not that of the default."},
        "default": {"description": "The value that a new agent has."},
        "labels": {"type": "array", "description": "More texts that it may hold in a crowd."},
        "enum": {
            "type": "array",
            "minItems": 1,
            "description": "The only texts that it may hold. The first is the default.",
        },
        "was": {
            "type": "string",
            "description": "Its earlier name, whose value saves and reloads move here.",
        },
    }
    rules = {
        "anyOf": [{"required": [key]} for key in ("type", "default", "enum")],
        "dependencies": {"enum": {"properties": {"type": False, "labels": False}}},
    }
    return {"if": {"type": "object"}, "then": _only(stated) | rules}


def _only(properties: dict[str, Any], required: Iterable[str] = ()) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": [*required],
        "additionalProperties": False,
    }


def _reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _described(reference: Schema) -> Schema:
    """Draft 7 ignores a description that stands beside a `$ref`."""
    return {"allOf": [reference]}
