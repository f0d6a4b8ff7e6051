"""Finds the parts of a tree that evolution may change, and makes copies with other values there."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from bt_critters.brains.network import Network
from bt_critters.language.expressions import Expression, parse_assignments, parse_expression
from bt_critters.language.nodes import Case, Definition, Node

# This leaves room for the width of a range, and for a step past its end.
MAX_TUNABLE = 1e300


class Tunable(NamedTuple):
    """A `tunable(value, lowest, highest)`. It stays whole if all three are."""

    value: float
    lowest: float
    highest: float

    @property
    def is_whole(self) -> bool:
        return all(isinstance(number, int) for number in self)


def brains_in(definition: Definition) -> list[Network]:
    """Each distinct brain of the tree."""
    found: dict[Network, Network] = {}
    _rewrite(definition, Network, lambda network: found.setdefault(network, network))
    return list(found)


def with_brain(definition: Definition, network: Network) -> Definition:
    return _rewrite(definition, Network, lambda _: network)


def tunables_in(definition: Definition) -> list[Tunable]:
    found: list[Tunable] = []

    def note(expression: Expression) -> Expression:
        for call in _marks(expression):
            try:
                found.append(Tunable(*map(ast.literal_eval, call.args)))
            except (TypeError, ValueError):
                fix = "write tunable(value, lowest, highest)"
                raise expression.error(call, "tuning needs three plain numbers here", fix) from None
            if not all(abs(number) <= MAX_TUNABLE for number in found[-1]):
                raise expression.error(call, "this range is too wide to tune", "keep it within ±1e300")
        return expression

    _rewrite(definition, Expression, note)
    return found


def with_values(definition: Definition, values: Iterable[float]) -> Definition:
    """The tree with these as the values of its tunables, in the order of `tunables_in`."""
    remaining = iter(values)

    def retune(expression: Expression) -> Expression:
        edits = [(call.args[0], next(remaining)) for call in _marks(expression)]
        if not edits:
            return expression
        # `ast` counts columns in UTF-8 bytes.
        text = expression.text.encode()
        for old, value in reversed(edits):
            text = text[: old.col_offset] + repr(value).encode() + text[old.end_col_offset :]
        parse = parse_assignments if isinstance(expression.syntax, ast.Module) else parse_expression
        return parse(text.decode(), expression.position)

    return _rewrite(definition, Expression, retune)


def _marks(expression: Expression) -> list[ast.Call]:
    calls = (part for part in ast.walk(expression.syntax) if isinstance(part, ast.Call))
    marks = [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == "tunable"]
    return sorted(marks, key=lambda call: call.col_offset)


def _rewrite(definition: Definition, kind: type, change: Callable[[Any], Any]) -> Definition:
    def visit(value: Any) -> Any:
        if isinstance(value, Node):
            return replace(value, fields={key: visit(field) for key, field in value.fields.items()})
        if isinstance(value, Case):
            return Case(value.value, visit(value.node))
        if isinstance(value, kind):
            return change(value)
        return tuple(map(visit, value)) if type(value) is tuple else value

    subtrees = {
        name: replace(
            subtree,
            params={param: visit(default) for param, default in subtree.params.items()},
            root=visit(subtree.root),
        )
        for name, subtree in definition.subtrees.items()
    }
    return replace(definition, root=visit(definition.root), subtrees=subtrees)
