"""The six kinds of mutation of a rule program, and the crossing of two.

Only the path from the root to the changed node is rebuilt, so every other rule stays the same object.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple, TypeVar

from bt_critters.critters.rules.syntax import (
    CATEGORY,
    COMPARISONS,
    CONNECTIVES,
    LOOK_UPS,
    MAX_CLAUSE_DEPTH,
    MAX_CLAUSE_SIZE,
    MAX_LITERAL,
    OPERATORS,
    Syntax,
    number,
    syntax,
)
from bt_critters.critters.rules.words import ACTIONS, PLAIN_ACTIONS

# Breeding never grows a program past this many nodes. No clause of such a program can be too large.
MAX_EVOLVED_SIZE = MAX_CLAUSE_SIZE

_UNARY = (*LOOK_UPS, "negate")
_OTHER_WORDS = {
    word: tuple(other for other in family if other != word)
    for family in (CONNECTIVES, COMPARISONS, OPERATORS, _UNARY, PLAIN_ACTIONS)
    for word in family
}
_PARENT_WORDS = {"condition": CONNECTIVES, "expression": (*OPERATORS, *_UNARY)}

Item = TypeVar("Item")


class Mutant(NamedTuple):
    """The new program, the kind of mutation that made it, and the old node that it was applied to."""

    program: Syntax
    kind: str
    node: Syntax


def pick(random: Random, items: Sequence[Item]) -> Item:
    """Python keeps only `random()` the same in every version, so all draws are made from it."""
    return items[int(random.random() * len(items))]


def pick_two(random: Random, count: int) -> tuple[int, int]:
    first = pick(random, range(count))
    return first, (first + pick(random, range(1, count))) % count


def shifted(value: int, random: Random) -> int:
    """A literal moved by 1 half the time, and by k with probability about 1 / (k * (k + 1))."""
    while True:
        if divisor := int(random.random() * 2**32) - 2**31:
            result = value + MAX_LITERAL // abs(divisor) * (1 if divisor > 0 else -1)
            if abs(result) <= MAX_LITERAL:
                return result


def mutate_program(program: Syntax, random: Random) -> Mutant:
    """Pick a node, then one of the kinds that apply to it. A result past the limits is drawn again."""
    while True:
        node, path = _random_node(program, random)
        kinds = kinds_for(node, path[-1][0] if path else None, program)
        if not kinds:
            continue
        kind = pick(random, kinds)
        changed = _KINDS[kind](node, program, random)
        for parent, index in reversed(path):
            changed = (syntax(parent.word, *parent.parts[:index], *changed, *parent.parts[index + 1 :]),)
        mutant = changed[0]
        # The program and a rule are the two levels above a clause.
        if mutant.size <= max(MAX_EVOLVED_SIZE, program.size) and mutant.depth <= MAX_CLAUSE_DEPTH + 2:
            return Mutant(mutant, kind, node)


def cross_programs(one: Syntax, other: Syntax, random: Random) -> Syntax:
    """As many rules as a random parent has, each from a random parent that has a rule in that place."""
    model = pick(random, (one, other))
    shared = [pick(random, pair) for pair in zip(one.parts, other.parts, strict=False)]
    child = syntax("program", *shared, *model.parts[len(shared) :])
    return child if child.size <= max(MAX_EVOLVED_SIZE, one.size, other.size) else model


def kinds_for(node: Syntax, parent: Syntax | None, program: Syntax) -> list[str]:
    """The kinds of mutation that apply to a node."""
    category = CATEGORY[node.word]
    if parent is None:
        return ["swap", "duplicate"] if len(node.parts) > 1 else ["duplicate"]
    kinds = ["replace"]
    if category in _PARENT_WORDS:
        kinds.append("insert")
        if node.parts and CATEGORY[node.parts[0].word] == category:
            kinds.append("remove")
        if len(node.parts) == 2:
            kinds.append("swap")
    # A program keeps a rule, and a rule keeps a command after its condition.
    elif len(parent.parts) > (1 if category == "rule" else 2):
        kinds.append("remove")
    if node.word in _OTHER_WORDS or node.word == "number":
        kinds.append("transform")
    if category == "rule":
        if _update_count(node) > 1:
            kinds.append("swap")
        if any(map(_update_count, program.parts)):
            kinds.append("duplicate")
    return kinds


def _random_node(program: Syntax, random: Random) -> tuple[Syntax, list[tuple[Syntax, int]]]:
    """A uniformly random node, with each of its ancestors and the index of the part that leads to it."""
    node, path, remaining = program, [], int(random.random() * program.size)
    while remaining:
        remaining -= 1
        for index, part in enumerate(node.parts):
            if remaining < part.size:
                path.append((node, index))
                node = part
                break
            remaining -= part.size
    return node, path


def _random_of(category: str, program: Syntax, random: Random) -> Syntax:
    if category == "rule":
        return pick(random, program.parts)
    if category in ("update", "action"):
        return pick(
            random, [part for rule in program.parts for part in rule.parts if CATEGORY[part.word] == category]
        )
    while True:
        node, _ = _random_node(program, random)
        if CATEGORY[node.word] == category:
            return node


def _update_count(rule: Syntax) -> int:
    return len(rule.parts) - 1 - (rule.parts[-1].word in ACTIONS)


# Each kind gives the nodes, none or one, that take the place of the node it is given.


def _remove(node: Syntax, program: Syntax, random: Random) -> tuple[Syntax, ...]:
    return (pick(random, node.parts),) if CATEGORY[node.word] in _PARENT_WORDS else ()


def _swap(node: Syntax, program: Syntax, random: Random) -> tuple[Syntax, ...]:
    parts = list(node.parts)
    start, count = (1, _update_count(node)) if node.word == "rule" else (0, len(parts))
    first, second = pick_two(random, count)
    parts[start + first], parts[start + second] = parts[start + second], parts[start + first]
    return (syntax(node.word, *parts),)


def _replace(node: Syntax, program: Syntax, random: Random) -> tuple[Syntax, ...]:
    return (_random_of(CATEGORY[node.word], program, random),)


def _transform(node: Syntax, program: Syntax, random: Random) -> tuple[Syntax, ...]:
    if node.word == "number":
        return (number(shifted(node.value, random)),)
    return (node._replace(word=pick(random, _OTHER_WORDS[node.word])),)


def _insert(node: Syntax, program: Syntax, random: Random) -> tuple[Syntax, ...]:
    category = CATEGORY[node.word]
    word = pick(random, _PARENT_WORDS[category])
    if word in _UNARY:
        return (syntax(word, node),)
    other = _random_of(category, program, random)
    return (syntax(word, *pick(random, ((node, other), (other, node)))),)


def _duplicate(node: Syntax, program: Syntax, random: Random) -> tuple[Syntax, ...]:
    if node.word == "program":
        return (syntax("program", *node.parts, _random_of("rule", program, random)),)
    end = 1 + _update_count(node)
    return (syntax("rule", *node.parts[:end], _random_of("update", program, random), *node.parts[end:]),)


_KINDS: dict[str, Callable[[Syntax, Syntax, Random], tuple[Syntax, ...]]] = {
    "remove": _remove,
    "swap": _swap,
    "replace": _replace,
    "transform": _transform,
    "insert": _insert,
    "duplicate": _duplicate,
}
