"""Prints rule syntax, in the rule language or as a tree's expressions, with no needless brackets."""

from __future__ import annotations

from typing import NamedTuple

from bt_critters.critters.rules.syntax import COMPARISONS, CONNECTIVES, Syntax
from bt_critters.critters.rules.words import MEMORY_NAMES, PASS

_BINDING = {"or": 1, "and": 2, **dict.fromkeys(COMPARISONS, 3), "+": 4, "-": 4, "*": 5, "/": 5, "mod": 5}
_TIGHTEST = 6


class _Dialect(NamedTuple):
    slots: tuple[str, ...]
    spellings: dict[str, str]
    call: str
    grouped_condition: str


_RULES = _Dialect(tuple(name.upper() for name in MEMORY_NAMES), {"update": ":="}, "{}[{}]", "{{{}}}")
_TREES = _Dialect(
    tuple("PASS" if slot == PASS else name for slot, name in enumerate(MEMORY_NAMES)),
    {"update": "=", "=": "==", "mod": "%", "smell": "smell()"},
    "{}({})",
    "({})",
)


def print_rules(node: Syntax) -> str:
    """A program, a rule or any part of one, as text that parses back to it. A program has a line per rule."""
    if node.word == "program":
        return "".join(f"{print_rules(rule)}\n" for rule in node.parts)
    if node.word == "rule":
        condition, *commands = [_text(part, _RULES) for part in node.parts]
        return f"{condition} --> {' '.join(commands)};"
    return _text(node, _RULES)


def print_expression(clause: Syntax) -> str:
    """A condition, update or action as a YAML tree spells it."""
    return _text(clause, _TREES)


def _text(node: Syntax, dialect: _Dialect, tightness: int = 0) -> str:
    word, parts = node.word, node.parts
    if word == "number":
        return str(node.value)
    spelling = dialect.spellings.get(word, word)
    if binding := _BINDING.get(word):
        text = f"{_text(parts[0], dialect, binding)} {spelling} {_text(parts[1], dialect, binding + 1)}"
        if binding >= tightness:
            return text
        return dialect.grouped_condition.format(text) if word in CONNECTIVES else f"({text})"
    if word == "mem":
        return _slot(parts[0], dialect)
    if word == "update":
        return f"{_slot(parts[0], dialect)} {spelling} {_text(parts[1], dialect)}"
    if word == "negate":
        return f"-{_text(parts[0], dialect, _TIGHTEST)}"
    return dialect.call.format(word, _text(parts[0], dialect)) if parts else spelling


def _slot(index: Syntax, dialect: _Dialect) -> str:
    if index.word == "number" and index.value < len(dialect.slots):
        return dialect.slots[index.value]
    return f"mem[{_text(index, dialect)}]"
