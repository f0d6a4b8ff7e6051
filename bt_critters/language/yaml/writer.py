"""Writes a definition as a YAML tree file, laid out as a person would."""

from __future__ import annotations

import ast
import math
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from itertools import count, product
from typing import Any

import yaml

from bt_critters.base.documents import value_spelt
from bt_critters.base.errors import Error, FileError, Findings
from bt_critters.language.data import Data
from bt_critters.language.events import EventType
from bt_critters.language.expressions import LITERAL_WORDS, Expression
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node, Subtree, spell, wrapped
from bt_critters.language.variables import VECTORS, Variable, type_of
from bt_critters.language.yaml.reader import FORMAT_VERSION

# A value that is already spelt as YAML, a block list, or a block mapping whose keys are already spelt.
_Layout = str | list["_Layout"] | dict[str, "_Layout"]

_NEEDS_QUOTES = re.compile(r"""^([\s?:,\[\]{}#&*!|>'"%@`]|-(?![\w(.])|\.\.\.|$)|:\s|\s#|[\s:]$""")
_BREAKS_BRACKETS = re.compile(r"[,\[\]{}:?]")
# Our reader takes these as text, but an editor's would not.
_SPECIAL_TO_OTHERS = re.compile(r"yes|no|on|off|=|<<|[-+.0-9][-+.:\w]*", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?|-[a-z_][\w.]*", re.IGNORECASE)
_LONGEST_INLINE_NODE = 60
_LONGEST_SIMPLE_KEY = 1000


def write_yaml_tree(definition: Definition) -> str:
    """The text of a file that reads back to an equal definition. What was included is written in place."""
    findings = Findings()
    for node in definition.nodes():
        if node.kind.refusal:
            findings.add(FileError(*node.kind.refusal[:3]))
    findings.raise_errors()
    heading: dict[str, _Layout] = {"format": str(FORMAT_VERSION), "name": _text(definition.name)}
    if definition.description:
        heading["description"] = _text(definition.description)
    header = asdict(definition.critter) if definition.critter else {}
    sections: dict[str, _Layout] = {
        "critter": {key: spell_data(value) for key, value in header.items()},
        "blackboard": _variables(definition.blackboard),
        "shared": _variables(definition.shared),
        "groups": {_text(name): _variables(each) or "{}" for name, each in definition.groups.items()},
        "events": {_text(name): _event(each) for name, each in definition.events.items()},
        "subtrees": {_text(name): _subtree(each) for name, each in definition.subtrees.items()},
        "tree": _node(definition.root),
    }
    parts = [heading, *({key: section} for key, section in sections.items() if section)]
    return "\n\n".join("\n".join(_lines(part, "")) for part in parts) + "\n"


def _lines(layout: list[_Layout] | dict[str, _Layout], indent: str) -> Iterator[str]:
    inner = indent + "  "
    if isinstance(layout, list):
        for item in layout:
            lines = iter([inner + item]) if isinstance(item, str) else _lines(item, inner)
            yield f"{indent}- {next(lines)[len(inner) :]}"
            yield from lines
        return
    for key, value in layout.items():
        head = f"{indent}{key}:" if len(key) < _LONGEST_SIMPLE_KEY else f"{indent}? {key}\n{indent}:"
        if isinstance(value, str):
            yield f"{head} {value}" if value else head
        else:
            yield head
            yield from _lines(value, inner)


def _node(node: Node) -> _Layout:
    if not node.fields:
        return node.kind.name
    if node.kind.wraps and isinstance(merged := _merged(node), dict):
        return merged
    own = node.kind.fields
    for_parent = [key for key in node.fields if key not in own]
    written: dict[str, _Layout] = {}
    for key in dict.fromkeys(["id", "name", *for_parent, *own]):
        if key in node.fields:
            written[_key(key)] = _field(node.fields[key], own[key].form if key in own else None)
        elif own[key].form is Form.NOTHING:
            written[_key(key)] = ""
    return written


def _merged(wrapper: Node) -> _Layout | None:
    """A key such as `finally` goes on the node that it wraps, if that reads back the same."""
    key, child = wrapper.kind.name, wrapper.fields["child"]
    outer = {name: value for name, value in wrapper.fields.items() if name not in (key, "child")}
    is_read_first = child.kind.wraps and not (wrapper.kind.cleans_up and not child.kind.cleans_up)
    if is_read_first or key in child.kind.fields:
        return None
    if wrapped(wrapper.kind, wrapper.value, joined := child.with_fields(**outer)) != wrapper:
        return None
    written = _node(joined)
    if isinstance(written, list) or (child.kind.wraps and "child" in written):
        return None
    return {
        **(written if isinstance(written, dict) else {written: ""}),
        _key(key): _field(wrapper.value, wrapper.kind.form),
    }


def _field(value: Any, form: Form | None) -> _Layout:
    if isinstance(value, Data):
        return spell_data(value.value)
    if form is Form.BRAIN:
        return {
            key: {_text(name): spell_data(each) for name, each in part.items()}
            if part and isinstance(part, dict)
            else spell_data(part)
            for key, part in value.as_data().items()
        }
    if form is Form.CASES:
        texts = {case.value for case in value if isinstance(case.value, str)}
        return {_case_key(case.value, texts): _inline(case.node) for case in value} or "{}"
    if isinstance(value, tuple):
        return [_node(child) for child in value] or "[]"
    if isinstance(value, Node):
        return _inline(value)
    return _expression(value.text) if isinstance(value, Expression) else spell_data(value)


def _case_key(value: object, texts: set[str]) -> str:
    """Keys are told apart by their letters, so beside the text "1" the number 1 is spelt `+1`."""
    spelt = spell_data(value)
    if isinstance(value, str) or spelt not in texts:
        return spelt
    sign, rest = ("-", spelt[1:]) if spelt.startswith("-") else ("", spelt)
    others: Iterator[str]
    if rest[0].isdigit():
        others = (f"{sign or '+'}{'0' * zeros}{rest}" for zeros in count())
    else:
        others = map("".join, product(*zip(spelt.upper(), spelt, strict=True)))
    return next((other for other in others if other not in texts), spelt)


def _inline(node: Node) -> _Layout:
    """A short leaf goes on its parent's line, as in `child: {do: attack}`."""
    if len(node.fields) == 1 and isinstance(node.value, Expression):
        text = node.value.text
        if len(text) <= _LONGEST_INLINE_NODE and _expression(text, in_brackets=True) == text:
            return f"{{{_key(node.kind.name)}: {text}}}"
    return _node(node)


def _subtree(subtree: Subtree) -> _Layout:
    root = _node(subtree.root)
    own: dict[str, _Layout] = {"locals": _variables(subtree.locals)} if subtree.locals else {}
    if not subtree.params:
        return (
            {**own, "tree": root}
            if own or {"tree", "params", "locals"} & subtree.root.fields.keys()
            else root
        )
    params = [
        name if default is None else {name: _default(subtree, default.syntax)}
        for name, default in subtree.params.items()
    ]
    defaults = {name: value for param in params if isinstance(param, dict) for name, value in param.items()}
    return {"params": spell_data(defaults if len(defaults) == len(params) else params), **own, "tree": root}


def _default(subtree: Subtree, syntax: ast.AST) -> Any:
    match syntax:
        case ast.Constant(value=value):
            return value
        case ast.Name(id="inf"):
            return math.inf
        case ast.Name(id=word) if word.lower() in LITERAL_WORDS:
            return LITERAL_WORDS[word.lower()]
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_default(subtree, operand)
        case ast.List(elts=items):
            return [_default(subtree, item) for item in items]
    raise Error(
        f"the default `{ast.unparse(syntax)}` in `{subtree.name}` is not plain data; pass it in `use`"
    )


def _variables(variables: Mapping[str, Variable]) -> dict[str, _Layout]:
    return {_text(name): _variable(each) for name, each in variables.items()}


def _event(event: EventType) -> str:
    fields = {
        _text(name, True): _variable(each) if each.labels else _text(str(each.type), True)
        for name, each in event.fields.items()
    }
    return f"{{{', '.join(f'{name}: {stated}' for name, stated in fields.items())}}}"


def _variable(variable: Variable) -> str:
    default, labels = variable.default, variable.labels
    is_typed = isinstance(default, dict) or type_of(default) != variable.type
    is_typed |= variable.type in VECTORS or variable.type.item in VECTORS
    if not (is_typed or labels or variable.was):
        return spell_data(default)
    stated: dict[str, object] = (
        {"enum": labels} if variable.is_closed else {"type": str(variable.type)} if is_typed else {}
    )
    if not (variable.is_closed and default == labels[0]):
        stated["default"] = default
    others = {"labels": () if variable.is_closed else labels, "was": variable.was}
    return spell_data(stated | {key: value for key, value in others.items() if value}, True)


def spell_data(value: object, in_brackets: bool = False) -> str:
    """Plain data as YAML on one line, which reads back as the same value."""
    if isinstance(value, str):
        return _text(value, in_brackets)
    if isinstance(value, float):
        # YAML 1.1 takes `1e+30` for text, unless it has a point.
        return (
            re.sub(r"^(-?\d+)e", r"\1.0e", repr(float(value))).replace("inf", ".inf").replace("nan", ".nan")
        )
    if value is None or isinstance(value, int):
        return spell(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(spell_data(item, True) for item in value)}]"
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return (
            f"{{{', '.join(f'{_text(key, True)}: {spell_data(item, True)}' for key, item in value.items())}}}"
        )
    raise Error(f"YAML cannot hold the default {value!r:.60}; declare it as null, and pass it to `spawn`")


def _text(text: str, in_brackets: bool = False) -> str:
    """Text that will not be read as a number, a bool or null."""
    if _SPECIAL_TO_OTHERS.fullmatch(text) or value_spelt(text) != text:
        return _quoted(text)
    return spell_scalar(text, in_brackets)


@cache
def _key(word: str) -> str:
    return _text(word)


def _expression(text: str, in_brackets: bool = False) -> str:
    """One that is a lone word or number is quoted if YAML 1.1 would give it another value than we do."""
    is_misread = _SPECIAL_TO_OTHERS.fullmatch(text) and not _PLAIN_NUMBER.fullmatch(text)
    return _quoted(text) if is_misread else spell_scalar(text, in_brackets)


def spell_scalar(text: str, in_brackets: bool = False) -> str:
    """A scalar with these letters, in quotes only where YAML needs them."""
    cut_short = in_brackets and (_BREAKS_BRACKETS.search(text) or text.count("(") != text.count(")"))
    return _quoted(text) if cut_short or _NEEDS_QUOTES.search(text) or not text.isprintable() else text


def _quoted(text: str) -> str:
    return yaml.dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).rstrip("\n")
