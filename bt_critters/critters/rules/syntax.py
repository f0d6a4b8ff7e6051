"""The syntax tree of the critter rule language."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from bt_critters.base.limits import MAX_EXPRESSION_CHARACTERS, MAX_EXPRESSION_DEPTH
from bt_critters.critters.rules.words import ACTIONS, BARE_SENSORS, FUNCTIONS

MAX_LITERAL = 2**31 - 1
MAX_PROGRAM_SIZE = 50_000
# A condition, update or action becomes one expression of a tree, so it must fit an expression's limits.
# A node takes at most ten characters there, and Python's syntax adds a few levels.
MAX_CLAUSE_SIZE = MAX_EXPRESSION_CHARACTERS // 10
MAX_CLAUSE_DEPTH = MAX_EXPRESSION_DEPTH - 5

CONNECTIVES = ("or", "and")
COMPARISONS = ("<", "<=", "=", ">=", ">", "!=")
OPERATORS = ("+", "-", "*", "/", "mod")
LOOK_UPS = ("mem", *FUNCTIONS)

# Nodes of one category can stand in for each other.
CATEGORY = {
    "program": "program",
    "rule": "rule",
    "update": "update",
    **dict.fromkeys(ACTIONS, "action"),
    **dict.fromkeys((*CONNECTIVES, *COMPARISONS), "condition"),
    **dict.fromkeys((*OPERATORS, *LOOK_UPS, "negate", "number", *BARE_SENSORS), "expression"),
}


class Syntax(NamedTuple):
    """A node with all that is under it. Build one with `syntax` or `number`.

    `word` is a key of CATEGORY. A `program`'s parts are its rules. A `rule`'s are its condition, its updates
    and then its action, if any. An `update`'s are the slot's index and the value. Any other node's are its
    operands. `size` counts nodes and `depth` levels. Only a `number` has a `value`.

    These are plain tuples, so comparing and hashing run at native speed.
    """

    word: str
    parts: tuple[Syntax, ...]
    size: int
    depth: int
    value: int = 0


def syntax(word: str, *parts: Syntax) -> Syntax:
    size, depth = 1, 0
    for part in parts:
        size += part.size
        if part.depth > depth:
            depth = part.depth
    return Syntax(word, parts, size, depth + 1)


def number(value: int) -> Syntax:
    """A literal. The language has no negative ones, so those get a minus above them."""
    return syntax("negate", number(-value)) if value < 0 else Syntax("number", (), 1, 1, value)


def walk(node: Syntax) -> Iterator[Syntax]:
    """The node and all under it, parents first and left to right."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting.extend(reversed(node.parts))


def is_within_limits(clause: Syntax) -> bool:
    return clause.size <= MAX_CLAUSE_SIZE and clause.depth <= MAX_CLAUSE_DEPTH
