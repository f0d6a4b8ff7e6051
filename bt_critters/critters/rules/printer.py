"""Prints rule syntax, in the rule language or as a tree's expressions, with no needless brackets."""

from __future__ import annotations

from typing import NamedTuple

from bt_critters.critters.rules.syntax import COMPARISONS, CONNECTIVES, Syntax
from bt_critters.critters.rules.words import BARE_SENSORS, MEMORY_NAMES, PASS, SLOT_NAMES

_BINDING = {"or": 1, "and": 2, **dict.fromkeys(COMPARISONS, 3), "+": 4, "-": 4, "*": 5, "/": 5, "mod": 5}
_TIGHTEST = 6


class _Notation(NamedTuple):
    slots: tuple[str, ...]
    spellings: dict[str, str]
    call: str
    grouped_condition: str


_RULES = _Notation(SLOT_NAMES, {"update": ":="}, "{}[{}]", "{{{}}}")
_TREES = _Notation(
    tuple("PASS" if slot == PASS else name for slot, name in enumerate(MEMORY_NAMES)),
    {"update": "=", "=": "==", "mod": "%", **{word: f"{word}()" for word in BARE_SENSORS}},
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


def _text(node: Syntax, notation: _Notation, tightness: int = 0) -> str:
    word, parts = node.word, node.parts
    if word == "number":
        return str(node.value)
    spelling = notation.spellings.get(word, word)
    if binding := _BINDING.get(word):
        text = f"{_text(parts[0], notation, binding)} {spelling} {_text(parts[1], notation, binding + 1)}"
        if binding >= tightness:
            return text
        return notation.grouped_condition.format(text) if word in CONNECTIVES else f"({text})"
    if word == "mem":
        return _slot(parts[0], notation)
    if word == "update":
        return f"{_slot(parts[0], notation)} {spelling} {_text(parts[1], notation)}"
    if word == "negate":
        return f"-{_text(parts[0], notation, _TIGHTEST)}"
    return notation.call.format(word, _text(parts[0], notation)) if parts else spelling


def _slot(index: Syntax, notation: _Notation) -> str:
    if index.word == "number" and index.value < len(notation.slots):
        return notation.slots[index.value]
    return f"mem[{_text(index, notation)}]"
