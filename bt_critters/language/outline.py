"""A tree with its subtrees written out in full, and each node numbered.

Traces, diagrams and state all name a node by its index here, so each `use` has nodes of its own.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.base.limits import MAX_TREE_DEPTH, MAX_TREE_NODES, MAX_TREE_PARTS
from bt_critters.language.expressions import Expression, call_parts, dotted_name
from bt_critters.language.kinds import ARGUMENT_FORMS, COMMON, Form
from bt_critters.language.nodes import Definition, Node, Subtree
from bt_critters.language.variables import OBJECT


class SubtreeCall(NamedTuple):
    """A subtree's name and arguments, and the `use` in whose text they stand."""

    syntax: ast.AST
    place: Place


@dataclass(eq=False, slots=True)
class Place:
    """One node at one place in the tree. `role` is its part in its parent, such as `then`.

    `region` is the index of the innermost clean-up that it is in, or 0. A `use` has the `subtree` that it
    runs, the `call` that gives the arguments, and the names of those that are subtrees themselves. One that
    names a variable `has_guest` instead: the tree that the variable holds when it is ticked.
    """

    index: int
    node: Node
    role: str = ""
    parent: Place | None = field(default=None, repr=False)
    children: list[Place] = field(default_factory=list, repr=False)
    subtree: Subtree | None = field(default=None, repr=False)
    region: int = field(default=0, repr=False)
    call: SubtreeCall | None = field(default=None, repr=False)
    subtree_params: set[str] = field(default_factory=set, repr=False)
    has_guest: bool = field(default=False, repr=False)

    @property
    def written_at(self) -> Place:
        """The `use` in whose text this one's arguments stand."""
        return self.call.place if self.call else self

    @property
    def settings(self) -> tuple[object, ...]:
        """What the node itself does, whatever its children, guard, name, score or spelling."""
        node = self.node
        fields = [
            (key, getattr(node.fields[key], "canonical", node.fields[key]))
            for key, spec in node.kind.fields.items()
            if key in node.fields and spec not in COMMON and spec.form in ARGUMENT_FORMS
        ]
        params = self.subtree.params.items() if self.subtree else ()
        return (node.kind.name, *fields, *((name, default and default.canonical) for name, default in params))

    @property
    def names_bound(self) -> list[str]:
        """The names that only its children have: a loop's item, or an event's fields."""
        node = self.node
        if node.kind.form is Form.LOOP:
            return [node.value.syntax.left.id]
        _, positional, keywords = call_parts(node.value.syntax) if node.kind.name == "on" else ("", [], {})
        return [dotted_name(name) for name in (*positional, *keywords.values())]

    @property
    def is_clean_up(self) -> bool:
        return self.index > 0 and self.region == self.index

    @property
    def lineage(self) -> list[Place]:
        """The places from the root down to this one."""
        return [*self.parent.lineage, self] if self.parent else [self]


class _Argument(NamedTuple):
    """What the `use` at `caller` gave for the parameter `name`, with the names that it could see."""

    name: str
    syntax: ast.AST
    caller: Place
    names: _Names


class _Names(NamedTuple):
    """The parameters in scope, and the subtrees in whose text this lies."""

    arguments: Mapping[str, _Argument]
    using: tuple[str, ...]


def outline(definition: Definition) -> list[Place]:
    """Every place, parents before children and left to right. The root is at index 0."""
    places: list[Place] = []
    parts = 0
    ids: dict[str, Place] = {}

    def add(node: Node, role: str, parent: Place | None, names: _Names, depth: int) -> Place:
        nonlocal parts
        place = Place(len(places), node, role, parent)
        places.append(place)
        parts += sum(map(_parts, node.fields.values()))
        _check_size(node, len(places), depth, parts)
        if node.id:
            _check_id(place, ids.setdefault(node.id, place))
        if parent:
            place.region = place.index if role and parent.node.kind.cleans_up else parent.region
        branches = node.branches
        if node.kind.name == "use":
            names = _resolve(place, names, definition)
            branches = (("", place.subtree.root),) if place.subtree else ()
        for child_role, child in branches:
            place.children.append(add(child, child_role, place, names, depth + 1))
        return place

    add(definition.root, "", None, _Names({}, ()), 1)
    return places


def _resolve(place: Place, names: _Names, definition: Definition) -> _Names:
    """Find the subtree that a `use` runs, following any parameter that stands for it. Gives its names."""
    call = SubtreeCall(place.node.value.syntax, place)
    name, seen, followed = call_parts(call.syntax)[0], names, []
    while argument := seen.arguments.get(name):
        followed.append(argument)
        given, seen = argument.syntax, argument.names
        name = (
            given.value
            if isinstance(given, ast.Constant) and type(given.value) is str
            else call_parts(given)[0]
        )
    if name in definition.subtrees:
        for argument in followed:
            argument.caller.subtree_params.add(argument.name)
            if isinstance(argument.syntax, ast.Call):
                if isinstance(call.syntax, ast.Call):
                    message = f"`{name}` is given arguments both here and where it is passed"
                    raise FileError(place.node.value.position, message, "keep one of the two")
                call, names = SubtreeCall(argument.syntax, argument.caller.written_at), argument.names
    elif (name := call_parts(call.syntax)[0]) in definition.subtrees:
        seen = names
    elif _is_variable(*((followed[-1].syntax, followed[-1].caller) if followed else call), definition):
        if isinstance(call.syntax, ast.Call):
            message = f"the tree in the variable `{name}` takes no arguments"
            raise FileError(place.node.value.position, message, "give it values through variables")
        place.has_guest = True
        return names
    else:
        known = [
            *definition.subtrees,
            *names.arguments,
            *(key for key, it in definition.blackboard.items() if it.type == OBJECT),
        ]
        fix = suggest(name, known, "define it under `subtrees:`, or `include:` its file")
        if followed:
            message = f"`{ast.unparse(followed[-1].syntax)}` is passed for `{name}`, but is not a subtree"
            given_name = call_parts(followed[-1].syntax)[0]
            fix = suggest(given_name, definition.subtrees, "pass one of those under `subtrees:`")
            raise followed[-1].caller.written_at.node.value.error(followed[-1].syntax, message, fix)
        raise FileError(place.node.value.position, f"there is no subtree named `{name}`", fix)
    if name in seen.using:
        cycle = " -> ".join((*seen.using[seen.using.index(name) :], name))
        message = f"a subtree uses itself ({cycle}), and recursion is past the limits of a tree"
        raise FileError(place.node.value.position, message, "use `repeat` or `while` to loop")
    place.subtree, place.call = (subtree := definition.subtrees[name]), call
    _, positional, keywords = call_parts(call.syntax)
    arguments = {
        **{
            key: _Argument(key, it.syntax, place, _Names({}, seen.using))
            for key, it in subtree.params.items()
            if it
        },
        **{
            key: _Argument(key, syntax, place, names)
            for key, syntax in (*zip(subtree.params, positional, strict=False), *keywords.items())
        },
    }
    return _Names(arguments, (*seen.using, name))


def _is_variable(syntax: ast.AST, use: Place, definition: Definition) -> bool:
    """Whether this names a variable, or a part of one, where `use` stands."""
    while isinstance(syntax, ast.Attribute):
        syntax = syntax.value
    known = {*definition.blackboard, *definition.all_groups, "context"}
    for above in use.lineage[:-1]:
        known.update(above.names_bound, above.subtree.locals if above.subtree else ())
    return call_parts(syntax)[0] in known


def _check_id(place: Place, first: Place) -> None:
    """Each use of a subtree has the ids that are written in it."""

    def nearest_use(inner: Place) -> Place | None:
        return next((it for it in reversed(inner.lineage[:-1]) if it.subtree), None)

    if place is not first and (place.node is not first.node or nearest_use(place) is nearest_use(first)):
        where = f" at {first.node.position}" if first.node.position else ""
        message = f"the id `{place.node.id}` already belongs to the node{where}"
        raise FileError(place.node.position, message, "give each node an id of its own")


def _check_size(node: Node, count: int, depth: int, parts: int) -> None:
    if depth > MAX_TREE_DEPTH:
        raise FileError(
            node.position, f"the tree nests past the limit of {MAX_TREE_DEPTH} levels", "flatten it"
        )
    if count > MAX_TREE_NODES:
        message = f"with its subtrees written out, the tree is over the limit of {MAX_TREE_NODES:,} nodes"
        raise FileError(node.position, message, "use a loop in place of repeated subtrees")
    if parts > MAX_TREE_PARTS:
        raise too_many_parts(node.position)


def too_many_parts(position: Position | None) -> FileError:
    message = f"written out in full, the tree's expressions are over the limit of {MAX_TREE_PARTS:,} parts"
    return FileError(position, message, "keep long lists in variables, and use loops for repeated subtrees")


def _parts(value: object) -> int:
    # Counting is slow, and a short expression has about one part in four characters.
    if isinstance(value, Expression) and len(value.text) < 40:
        return len(value.text) // 4
    return getattr(value, "parts", 0)
