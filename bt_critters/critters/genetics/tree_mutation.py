"""Mutation and crossover of critters written as trees.

A mutation picks uniformly among the tree's nodes and the parts of their expressions, as for a rule program.
All that it adds is copied from the same tree, or is one of the critter language's own words.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace
from random import Random
from typing import NamedTuple

from bt_critters.base.errors import Error
from bt_critters.brains.genetics import cross_brains, mutate_brain
from bt_critters.critters.genetics.expression_mutation import mutable_parts, mutate_expression
from bt_critters.critters.genetics.mutation import MAX_EVOLVED_SIZE, pick, pick_two
from bt_critters.critters.rules.words import PLAIN_ACTIONS
from bt_critters.language.expressions import Expression, parse_call
from bt_critters.language.kinds import Form, standard_kinds
from bt_critters.language.nodes import Definition, Node

_ATTEMPTS = 20
# In a tree with a brain, the brain holds most of what there is to evolve.
_BRAIN_SHARE = 0.75
_COMPOSITES = ("sequence", "selector", "reactive_sequence", "reactive_selector")
_DECORATORS = ("invert", "force_success", "force_failure")
_FAMILIES = (_COMPOSITES, _DECORATORS, ("success", "failure"))


class _Spot(NamedTuple):
    """A node and the way to it: a subtree's name, or None for the main tree, then each child's index."""

    node: Node
    subtree: str | None
    path: tuple[int, ...]
    parent: Node | None
    # The parts of its expressions, each with the key that holds it.
    parts: tuple[tuple[str, ast.expr], ...]
    digest: int


class TreeParts:
    """What breeding needs to know of a tree. It is quick to make from that of a `relative`.

    `size` counts the nodes and parts of expressions that a mutation picks from. `digest` is a hash of the
    nodes, with their expressions as they are spelt.
    """

    __slots__ = ("definition", "digest", "size", "spots")

    def __init__(self, definition: Definition, relative: TreeParts | None = None) -> None:
        self.definition = definition
        self.spots: list[_Spot] = []
        known = {id(spot.node): spot for spot in relative.spots} if relative else {}
        self._visit(definition.root, None, (), None, known)
        for name, subtree in definition.subtrees.items():
            self._visit(subtree.root, name, (), None, known)
        self.size = sum([1 + len(spot.parts) for spot in self.spots])
        self.digest = hash(tuple([(spot.path, spot.digest) for spot in self.spots]))

    @property
    def shape(self) -> tuple[object, ...]:
        """Equal for trees with the same variables and the same kinds of node in the same places."""
        variables = tuple((name, variable.type) for name, variable in self.definition.blackboard.items())
        return variables, *[
            (subtree, path, node.kind.name, node.value.interface if node.kind.form is Form.BRAIN else None)
            for node, subtree, path, *_ in self.spots
        ]

    def _visit(
        self,
        node: Node,
        subtree: str | None,
        path: tuple[int, ...],
        parent: Node | None,
        known: dict[int, _Spot],
    ) -> None:
        spot = known.get(id(node))
        if spot is None:
            spot = _Spot(node, subtree, path, parent, *_contents(node))
        elif spot.parent is not parent or spot.path != path or spot.subtree != subtree:
            spot = _Spot(node, subtree, path, parent, spot.parts, spot.digest)
        self.spots.append(spot)
        for index, (_, child) in enumerate(node.branches):
            self._visit(child, subtree, (*path, index), node, known)


def mutate_tree(tree: TreeParts, random: Random, compile_tree: Callable[[TreeParts], object]) -> TreeParts:
    """One mutation. A mutant that is too large, or that `compile_tree` refuses, is drawn again."""
    for _ in range(_ATTEMPTS):
        try:
            mutant = TreeParts(_with_node(tree.definition, *_mutation(tree, random)), tree)
            if mutant.size <= max(MAX_EVOLVED_SIZE, tree.size):
                compile_tree(mutant)
                return mutant
        except Error:
            continue
    return tree


def cross_trees(
    one: TreeParts, other: TreeParts, random: Random, compile_tree: Callable[[TreeParts], object]
) -> TreeParts:
    """Each node takes its guard, action and other expressions from a random parent. Brains are crossed.

    A child that is too large, or that `compile_tree` refuses, gives way to `one`.
    """

    def blend(mine: Node, theirs: Node) -> Node:
        children = list(map(blend, mine.children, theirs.children))
        chosen, rest = pick(random, ((mine, theirs), (theirs, mine)))
        if chosen.kind.form is Form.BRAIN:
            chosen = chosen.with_fields(brain=cross_brains(chosen.value, rest.value, random))
        return chosen.with_children(children)

    first, second = one.definition, other.definition
    subtrees = {
        name: replace(subtree, root=blend(subtree.root, second.subtrees[name].root))
        for name, subtree in first.subtrees.items()
    }
    child = TreeParts(replace(first, root=blend(first.root, second.root), subtrees=subtrees), one)
    if child.definition == first or child.size > max(MAX_EVOLVED_SIZE, one.size, other.size):
        return one
    try:
        compile_tree(child)
    except Error:
        return one
    return child


def _mutation(tree: TreeParts, random: Random) -> tuple[_Spot, Node | None]:
    """A random spot, and what takes the place of its node."""
    spots = tree.spots
    brains = [spot for spot in spots if spot.node.kind.form is Form.BRAIN]
    if brains and random.random() < _BRAIN_SHARE:
        spot = pick(random, brains)
        return spot, spot.node.with_fields(brain=mutate_brain(spot.node.value, random))
    index = pick(random, range(tree.size))
    if index < len(spots):
        return spots[index], _mutate_node(spots[index], spots, random)
    parts = [(spot, part) for spot in spots for part in spot.parts]
    spot, (key, part) = parts[index - len(spots)]
    expression = mutate_expression(spot.node.fields[key], part, [donor for _, (_, donor) in parts], random)
    return spot, spot.node.with_fields(**{key: expression})


def _contents(node: Node) -> tuple[tuple[tuple[str, ast.expr], ...], int]:
    """A spot's `parts` and `digest`."""
    # Sorted by key, since a mutant's keys may be in another order once it has been saved and resumed.
    expressions = sorted([field for field in node.fields.items() if isinstance(field[1], Expression)])
    parts = [(key, part) for key, it in expressions for part in mutable_parts(it.syntax, _form(node, key))]
    kind = node.value if node.kind.form is Form.BRAIN else node.kind.name
    return tuple(parts), hash((kind, *[expression.text for _, expression in expressions]))


def _form(node: Node, key: str) -> Form:
    """A key that the kind does not list is one that its parent asks for, such as `score`."""
    return node.kind.fields[key].form if key in node.kind.fields else Form.EXPRESSION


def _mutate_node(spot: _Spot, spots: list[_Spot], random: Random) -> Node | None:
    """What takes the node's place, after one of the kinds of mutation that apply to it."""
    node, parent = spot.node, spot.parent
    children, is_list = list(node.children), node.kind.form is Form.NODES
    in_list = parent is not None and parent.kind.form is Form.NODES and len(parent.children) > 1
    applies = {
        "remove": in_list or bool(children),
        "swap": len(children) > 1,
        "replace": True,
        "transform": bool(_alternatives(node)),
        "insert": True,
        "duplicate": is_list,
    }
    kind = pick(random, [kind for kind, it_does in applies.items() if it_does])
    donor = pick(random, spots).node
    if kind == "remove":
        return None if in_list else _in_place_of(node, pick(random, children))
    if kind == "swap":
        first, second = pick_two(random, len(children))
        children[first], children[second] = children[second], children[first]
        return node.with_children(children)
    if kind == "duplicate":
        return node.with_children([*children, pick(random, children) if children else _alone(donor)])
    if kind == "transform":
        return _transformed(node, pick(random, _alternatives(node)))
    if kind == "insert":
        word = pick(random, (*_COMPOSITES, *_DECORATORS))
        pair = (_alone(node), _alone(donor))
        below = pair[0] if word in _DECORATORS else pick(random, (pair, pair[::-1]))
        donor = Node(standard_kinds()[word], {word: below}, node.position)
    return _in_place_of(node, donor)


def _alternatives(node: Node) -> list[str]:
    """The other actions of a `do`, or the other kinds that take the same children."""
    word = node.value.text.removesuffix("()") if node.kind.name == "do" else node.kind.name
    families = (PLAIN_ACTIONS,) if node.kind.name == "do" else _FAMILIES
    return [other for family in families if word in family for other in family if other != word]


def _transformed(node: Node, word: str) -> Node:
    if node.kind.name == "do":
        return node.with_fields(do=parse_call(word, node.value.position))
    kind = standard_kinds()[word]
    fields = {
        word if key == node.kind.name else key: value
        for key, value in node.fields.items()
        if key == node.kind.name or key in kind.fields or key not in node.kind.fields
    }
    return Node(kind, fields, node.position)


def _alone(node: Node) -> Node:
    """The node without the keys that only its present parent allows."""
    return replace(node, fields={key: value for key, value in node.fields.items() if key in node.kind.fields})


def _in_place_of(old: Node, new: Node) -> Node:
    for_parent = {key: value for key, value in old.fields.items() if key not in old.kind.fields}
    return replace(new, fields={**_alone(new).fields, **for_parent})


def _with_node(definition: Definition, spot: _Spot, changed: Node | None) -> Definition:
    def rebuilt(node: Node, path: tuple[int, ...]) -> Node:
        if not path:
            assert changed is not None
            return changed
        children = list(node.children)
        if changed is None and len(path) == 1:
            del children[path[0]]
        else:
            children[path[0]] = rebuilt(children[path[0]], path[1:])
        return node.with_children(children)

    if spot.subtree is None:
        return replace(definition, root=rebuilt(definition.root, spot.path))
    subtree = definition.subtrees[spot.subtree]
    subtrees = {**definition.subtrees, spot.subtree: replace(subtree, root=rebuilt(subtree.root, spot.path))}
    return replace(definition, subtrees=subtrees)
