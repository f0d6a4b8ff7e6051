"""A tree with its subtrees written out in full, and each node numbered.

Traces, diagrams and state all name a node by its index here, so each `use` has nodes of its own.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.base.limits import MAX_TREE_DEPTH, MAX_TREE_NODES, MAX_TREE_PARTS
from bt_critters.language.expressions import Expression, call_parts
from bt_critters.language.kinds import ARGUMENT_FORMS, NAME, WHEN
from bt_critters.language.nodes import Definition, Node, Subtree


@dataclass(eq=False, slots=True)
class Place:
    """One node at one place in the tree. `role` is its part in its parent, such as `then`."""

    index: int
    node: Node
    role: str = ""
    parent: Place | None = field(default=None, repr=False)
    children: list[Place] = field(default_factory=list, repr=False)
    subtree: Subtree | None = field(default=None, repr=False)

    @property
    def settings(self) -> tuple[object, ...]:
        """What the node itself does, whatever its children, guard, name, score or spelling."""
        node = self.node
        fields = [
            (key, getattr(node.fields[key], "canonical", node.fields[key]))
            for key, spec in node.kind.fields.items()
            if key in node.fields and spec not in (NAME, WHEN) and spec.form in ARGUMENT_FORMS
        ]
        params = self.subtree.params.items() if self.subtree else ()
        return (node.kind.name, *fields, *((name, default and default.canonical) for name, default in params))

    @property
    def lineage(self) -> list[Place]:
        """The places from the root down to this one."""
        return [*self.parent.lineage, self] if self.parent else [self]


def outline(definition: Definition) -> list[Place]:
    """Every place, parents before children and left to right. The root is at index 0."""
    _Sizes(definition).of(definition.root, (), 1)
    places: list[Place] = []

    def add(node: Node, role: str, parent: Place | None) -> Place:
        place = Place(len(places), node, role, parent, subtree=_subtree_used(node, definition))
        places.append(place)
        branches = [("", place.subtree.root)] if place.subtree else node.branches
        for child_role, child in branches:
            place.children.append(add(child, child_role, place))
        return place

    add(definition.root, "", None)
    return places


def _subtree_used(node: Node, definition: Definition) -> Subtree | None:
    if node.kind.name != "use":
        return None
    name = call_parts(node.value.syntax)[0]
    if name not in definition.subtrees:
        fix = suggest(name, definition.subtrees, "define it under `subtrees:`, or `include:` its file")
        raise FileError(node.value.position, f"there is no subtree named `{name}`", fix)
    return definition.subtrees[name]


def too_many_parts(position: Position | None) -> FileError:
    message = f"written out in full, the tree's expressions are over the limit of {MAX_TREE_PARTS:,} parts"
    return FileError(position, message, "keep long lists in variables, and use loops for repeated subtrees")


def _parts(value: object) -> int:
    # Counting is slow, and a short expression has about one part in four characters.
    if isinstance(value, Expression) and len(value.text) < 40:
        return len(value.text) // 4
    return getattr(value, "parts", 0)


class _Sizes:
    """Measures a tree without expanding it, so that one past the limits is refused at once."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._known: dict[int, tuple[int, int, int]] = {}

    def of(self, node: Node, using: tuple[str, ...], depth: int) -> tuple[int, int, int]:
        """How many nodes, levels and parts `node` expands to."""
        if id(node) not in self._known and depth <= MAX_TREE_DEPTH:
            self._known[id(node)] = self._measure(node, using, depth)
        count, height, parts = self._known.get(id(node), (1, 1, 0))
        if depth + height - 1 > MAX_TREE_DEPTH:
            raise FileError(
                node.position, f"the tree nests past the limit of {MAX_TREE_DEPTH} levels", "flatten it"
            )
        if count > MAX_TREE_NODES:
            message = f"with its subtrees written out, the tree is over the limit of {MAX_TREE_NODES:,} nodes"
            raise FileError(node.position, message, "use a loop in place of repeated subtrees")
        if parts > MAX_TREE_PARTS:
            raise too_many_parts(node.position)
        return count, height, parts

    def _measure(self, node: Node, using: tuple[str, ...], depth: int) -> tuple[int, int, int]:
        children = node.children
        if subtree := _subtree_used(node, self._definition):
            if subtree.name in using:
                cycle = " -> ".join((*using[using.index(subtree.name) :], subtree.name))
                message = f"a subtree uses itself ({cycle}), and recursion is past the limits of a tree"
                raise FileError(node.value.position, message, "use `repeat` or `while` to loop")
            children, using = (subtree.root,), (*using, subtree.name)
        count, height, parts = 1, 1, sum(map(_parts, node.fields.values()))
        for child in children:
            child_count, child_height, child_parts = self.of(child, using, depth + 1)
            count, height = count + child_count, max(height, child_height + 1)
            parts += child_parts
        return count, height, parts
