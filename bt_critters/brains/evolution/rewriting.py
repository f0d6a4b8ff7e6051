"""Finds the parts of a tree that evolution may change, and makes copies with other values there."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from bt_critters.brains.network import Network
from bt_critters.language.expressions import Expression, parse_assignments, parse_expression
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node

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
    return list(dict.fromkeys(node.value for node in definition.nodes() if node.kind.form is Form.BRAIN))


def with_brain(definition: Definition, network: Network) -> Definition:
    return definition.rewritten(
        lambda node: node.with_fields(**{node.kind.name: network}) if node.kind.form is Form.BRAIN else node
    )


def tunables_in(definition: Definition) -> list[Tunable]:
    found: list[Tunable] = []
    for expression in _expressions(definition):
        for call in _marks(expression):
            try:
                found.append(Tunable(*map(ast.literal_eval, call.args)))
            except (TypeError, ValueError):
                fix = "write tunable(value, lowest, highest)"
                raise expression.error(call, "tuning needs three plain numbers here", fix) from None
            if not all(abs(number) <= MAX_TUNABLE for number in found[-1]):
                raise expression.error(call, "this range is too wide to tune", "keep it within ±1e300")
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

    tuned = {id(expression): retune(expression) for expression in _expressions(definition)}
    return definition.rewritten(
        lambda node: node.with_fields(**{key: tuned.get(id(old), old) for key, old in node.fields.items()})
    )


def _marks(expression: Expression) -> list[ast.Call]:
    calls = (part for part in ast.walk(expression.syntax) if isinstance(part, ast.Call))
    marks = [call for call in calls if isinstance(call.func, ast.Name) and call.func.id == "tunable"]
    return sorted(marks, key=lambda call: call.col_offset)


def _expressions(part: Any) -> Iterator[Expression]:
    """The subtrees' and then the tree's, as they are written. Checkpoints keep numbers in this order."""
    if isinstance(part, Definition):
        part = (*(subtree.root for subtree in part.subtrees.values()), part.root)
    if isinstance(part, Expression):
        yield part
    elif isinstance(part, Node | tuple):
        for inner in part.fields.values() if isinstance(part, Node) else part:
            yield from _expressions(inner)
