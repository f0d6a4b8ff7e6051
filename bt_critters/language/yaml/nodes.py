"""Reads nodes from YAML, as the table of kinds directs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from collections.abc import Mapping as MappingType
from typing import Any

from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Sequence,
    Value,
    expect_mapping,
    expect_scalar,
    is_blank,
    plain,
)
from bt_critters.base.errors import FileError, Findings, Position, suggest
from bt_critters.base.limits import MAX_TREE_DEPTH, MAX_TREE_NODES
from bt_critters.language.data import checked_data
from bt_critters.language.expressions import (
    Expression,
    call_parts,
    parse_assignments,
    parse_call,
    parse_expression,
    parse_loop,
)
from bt_critters.language.kinds import Field, Form, NodeKind
from bt_critters.language.nodes import Case, Node, wrapped


def _lower_unreadable(plan: Any) -> None:
    plan.answer_anything()


_UNREADABLE = NodeKind(
    "unreadable", "constant", Form.NOTHING, "Stands in for a node with an error.", _lower_unreadable
)
_USUAL_KINDS = (
    "the kind is the key, such as `sequence:`, `selector:`, `check:` or `do:`; docs/nodes.md has all"
)
_PARSERS = {Form.ASSIGNMENTS: parse_assignments, Form.CALL: parse_call, Form.LOOP: parse_loop}


def parse_field(field: Field, text: str, position: Position | None) -> Any:
    """The value of a key whose form is not a node or nodes."""
    word = text.strip().lower()
    if word in field.words:
        return word
    if field.form is Form.FLAG:
        if word not in ("true", "false"):
            raise FileError(position, f"`{field.key}` cannot be `{text}`", "write true or false")
        return word == "true"
    if field.form is Form.TEXT:
        if field.words:
            raise FileError(position, f"`{field.key}` cannot be `{text}`", suggest(text, field.words))
        return text
    if field.form is Form.DURATION and (timed := re.fullmatch(r"([0-9.]+) *(m?s|sec|seconds?|ticks?)", word)):
        raise FileError(
            position, "a duration has no unit", f"write a number, such as {timed[1]}, in the units of `dt`"
        )
    return _PARSERS.get(field.form, parse_expression)(text, position)


def named_cases(children: Iterable[Node]) -> tuple[Case, ...]:
    """Children known by their `name`, or else by the leaf or subtree that they call."""
    cases: dict[str, Case] = {}
    for child in children:
        name = child.name or (call_parts(child.value.syntax)[0] if child.kind.form is Form.CALL else None)
        if name is None or name in cases:
            raise FileError(child.position, "this choice has no name of its own", "give it a `name:`")
        cases[name] = Case(name, child)
    return tuple(cases.values())


class NodeReader:
    """A node with an error is recorded in `findings` and replaced, so that reading goes on."""

    def __init__(self, kinds: MappingType[str, NodeKind], findings: Findings) -> None:
        self._kinds = kinds
        # A clean-up goes outermost, so that it follows whatever the others make of the node.
        self._wrappers = sorted(
            (kind for kind in kinds.values() if kind.wraps), key=lambda it: not it.cleans_up
        )
        self._findings = findings
        self._count = 0
        self._parsed: dict[tuple[int, str], object] = {}

    def read(self, value: Value, parent: NodeKind | None = None, depth: int = 1) -> Node:
        self._count += 1
        if self._count > MAX_TREE_NODES:
            self._findings.add(
                FileError(
                    value.position, f"the tree is over the limit of {MAX_TREE_NODES:,} nodes", "split it"
                )
            )
            self._findings.raise_errors()
        try:
            if depth > MAX_TREE_DEPTH:
                raise FileError(
                    value.position, f"the tree nests past the limit of {MAX_TREE_DEPTH} levels", "flatten it"
                )
            return self._read(self._as_mapping(value), parent.child_options if parent else (), depth)
        except FileError as error:
            if self._count > MAX_TREE_NODES:
                raise
            self._findings.add(error)
            return Node(_UNREADABLE, {"score": parse_expression("0")}, value.position)

    def _as_mapping(self, value: Value) -> Mapping:
        if isinstance(value, Mapping):
            return value.folded()
        if isinstance(value, Sequence):
            raise FileError(value.position, "a list is not a node", "put it under `sequence:` or `selector:`")
        if is_blank(value):
            raise FileError(
                value.position, "a node is missing here", "write one, such as `do: name` or `success`"
            )
        word = value.text.lower()
        if word not in self._kinds or self._kinds[word].form is not Form.NOTHING:
            bare_words = [name for name, kind in self._kinds.items() if kind.form is Form.NOTHING]
            key, colon, rest = value.text.partition(":")
            fix = f"write `{key}: {rest}`, with a space" if colon else f"for a leaf, write `do: {value.text}`"
            raise FileError(value.position, f"`{value.text}` is not a node", suggest(word, bare_words, fix))
        return Mapping(value.position, {word: Scalar("", False, value.position)}, {word: value})

    def _read(self, mapping: Mapping, inherited: tuple[Field, ...], depth: int) -> Node:
        wrapper = next((kind for kind in self._wrappers if self._is_added(kind, mapping)), None)
        if wrapper and (inner := self._without(wrapper, mapping)):
            node = self._read(inner, inherited, depth + 1)
            value = self._field(wrapper.fields[wrapper.name], mapping.entries[wrapper.name], wrapper, depth)
            return wrapped(wrapper, value, node)
        kind = self._kind_of(mapping)
        allowed = kind.fields | {field.key: field for field in inherited} if inherited else kind.fields
        for name, key in mapping.keys.items():
            if name not in allowed:
                raise FileError(
                    key.position, f"`{kind.name}` has no key `{key.text}`", self._fix_for_key(name, allowed)
                )
        fields: dict[str, Any] = {}
        for name, field in allowed.items():
            if name not in mapping.entries:
                if field.required:
                    message = f"this `{kind.name}` node has no `{name}`"
                    raise FileError(mapping.position, message, f"add `{name}:` with {field.form.value}")
            elif field.form is not Form.NOTHING:
                fields[name] = self._field(field, mapping.entries[name], kind, depth)
            elif not is_blank(mapping.entries[name]):
                raise FileError(
                    mapping.entries[name].position, f"`{name}` takes no value", f"write just `{name}`"
                )
        return Node(kind, fields, mapping.position)

    def _is_added(self, wrapper: NodeKind, mapping: Mapping) -> bool:
        """A kind of the host's own may have an option of that name, which comes first."""
        return wrapper.name in mapping.entries and not any(
            kind is not wrapper and wrapper.name in kind.fields
            for kind in map(self._kinds.get, mapping.entries)
            if kind
        )

    def _without(self, wrapper: NodeKind, mapping: Mapping) -> Mapping | None:
        """The node that a wrapper's key has been added to, if there is one."""
        keys = {name: key for name, key in mapping.keys.items() if name != wrapper.name}
        if "child" in keys and not keys.keys() & self._kinds.keys():
            return None
        return Mapping(mapping.position, {name: mapping.entries[name] for name in keys}, keys)

    def _kind_of(self, mapping: Mapping) -> NodeKind:
        named = [self._kinds[name] for name in mapping.entries if name in self._kinds]
        if len(named) > 1:
            # One kind's name may be another's option.
            named = [
                kind
                for kind in named
                if not any(other is not kind and kind.name in other.fields for other in named)
            ] or named
        if len(named) == 1:
            return named[0]
        if named:
            first, second = (kind.name for kind in named[:2])
            fix = "make each a list item of its own with `- `, or put one under the other's `child:`"
            raise FileError(
                mapping.keys[second].position, f"this node has two kinds, `{first}` and `{second}`", fix
            )
        options = {
            key
            for kind in self._kinds.values()
            for key in (*kind.fields, *(f.key for f in kind.child_options))
        }
        for name, key in mapping.keys.items():
            if name not in options:
                raise FileError(
                    key.position,
                    f"unknown kind of node `{key.text}`",
                    suggest(name, self._kinds, _USUAL_KINDS),
                )
        raise FileError(
            mapping.position, "this node has no kind", "add one, such as `do:`, `check:` or `sequence:`"
        )

    def _fix_for_key(self, name: str, allowed: MappingType[str, Field]) -> str:
        parents = [
            f"`{kind.name}`"
            for kind in self._kinds.values()
            if any(f.key == name for f in kind.child_options)
        ]
        return f"it is only for a child of {' or '.join(parents)}" if parents else suggest(name, allowed)

    def _field(self, field: Field, value: Value, kind: NodeKind, depth: int) -> Any:
        if field.form is Form.NODE:
            return self.read(value, kind, depth + 1)
        if field.form is Form.NODES:
            if not isinstance(value, Sequence):
                raise FileError(
                    value.position, f"`{field.key}` needs a list of nodes", "start each child with `- `"
                )
            return tuple([self.read(item, kind, depth + 1) for item in value.items])
        if field.form in (Form.NAMES, Form.NUMBERS):
            return checked_data(field, plain(value), value.position)
        if field.form is Form.BRAIN and kind.read:
            return kind.read(value)
        if field.form is Form.CASES and kind.form is Form.BRAIN and isinstance(value, Sequence):
            choices = [self.read(item, kind, depth + 1) for item in value.items]
            if any(choice.kind is _UNREADABLE for choice in choices):
                # A stand-in has no name, which would be reported as a fault of its own.
                self._findings.raise_errors()
            return named_cases(choices)
        if field.form is Form.CASES:
            return self._cases(expect_mapping(value, "`cases`", "`value: node` lines"), kind, depth)
        if isinstance(value, Mapping) and field.key == kind.name and "child" in kind.fields:
            fix = f"give it {field.form.value}, and put the node under `child:` beside it"
            raise FileError(value.position, f"`{kind.name}` does not take a node here", fix)
        scalar = expect_scalar(value, f"`{field.key}`")
        if scalar.text.lower() in (".inf", "+.inf", "-.inf") and field.form is not Form.TEXT:
            return parse_field(field, str(scalar.value), scalar.position)
        known = self._parsed.get((id(field), scalar.text))
        if isinstance(known, Expression):
            return Expression(known.text, known.syntax, scalar.text_position)
        parsed = self._parsed[id(field), scalar.text] = parse_field(field, scalar.text, scalar.text_position)
        return parsed

    def _cases(self, mapping: Mapping, kind: NodeKind, depth: int) -> tuple[Case, ...]:
        cases: dict[Any, Node] = {}
        for name, key in mapping.keys.items():
            if key.value in cases:
                raise FileError(key.position, f"duplicate case `{key.text}`", "remove one")
            cases[key.value] = self.read(mapping.entries[name], kind, depth + 1)
        return tuple(Case(value, node) for value, node in cases.items())
