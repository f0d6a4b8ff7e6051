"""A Plan's places and slots as plain data: all that a migration needs to know of a tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from bt_critters.compiler.plan import Plan
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import ARGUMENT_FORMS, COMMON
from bt_critters.language.outline import Place


class PlaceFacts(NamedTuple):
    """`children` are indexes. `deed` is what a childless node does, whatever its numbers.

    `is_call` marks a leaf or a `use`. `code` holds the host's generators and Actions that a leaf runs.
    """

    kind: str
    family: str
    role: str
    name: str
    settings: str
    when: str
    deed: str
    is_call: bool
    children: list[int]
    code: list[object]


class SlotFacts(NamedTuple):
    """As a Cell, with its type and lifetime by name. A slot of the whole tree has no `place`."""

    number: int
    place: int | None
    role: str
    type: str
    lifetime: str
    pointer: int
    child: int | None


class Description(NamedTuple):
    places: list[PlaceFacts]
    slots: list[SlotFacts]
    variables: list[str]


def describe(plan: Plan) -> Description:
    slots = [
        SlotFacts(
            slot.number,
            None if slot.of_tree else slot.place,
            slot.role,
            str(slot.type),
            slot.lifetime.name,
            slot.pointer,
            slot.child,
        )
        for slot in plan.slots
    ]
    return Description(list(_places(plan)), slots, list(plan.definition.blackboard))


def _places(plan: Plan) -> Iterator[PlaceFacts]:
    # For each place, the parameters in scope, and the words of the arguments that they were given.
    scopes: dict[Place | None, tuple[set[str], list[str]]] = {None: (set(), [])}
    known: dict[str, list[str]] = {}
    for place in plan.places:
        node, is_call = place.node, bool(place.subtree or not place.children)
        parameters, arguments = scopes[place] = scopes[place.parent]
        settings = repr(place.settings)
        if settings not in known:
            known[settings] = _words(place) if is_call else []
        words = known[settings] if parameters.isdisjoint(known[settings]) else known[settings] + arguments
        if place.subtree:
            scopes[place] = set(place.subtree.params), [word for word in words if word != place.subtree.name]
        actions = () if place.children else plan.spans[place.index].actions
        yield PlaceFacts(
            node.kind.name,
            node.kind.family,
            place.role,
            node.name or "",
            settings,
            node.when.canonical if node.when else "",
            "" if place.children else " ".join([node.kind.name, *words]),
            is_call,
            [child.index for child in place.children],
            [plan.actions[slot].leaf.target for slot in actions],
        )


def _words(place: Place) -> list[str]:
    """The names, texts and operators in a node's arguments. Tuning a number leaves them as they are."""
    node = place.node
    values = [
        node.fields[key]
        for key, spec in node.kind.fields.items()
        if key in node.fields and spec not in COMMON and spec.form in ARGUMENT_FORMS
    ]
    words = []
    for value in (*values, *(place.subtree.params.values() if place.subtree else ())):
        if isinstance(value, str):
            words.append(repr(value))
        for part in ast.walk(value.syntax) if isinstance(value, Expression) else ():
            match part:
                case ast.Name(id=word) | ast.Attribute(attr=word):
                    words.append(word)
                case ast.Constant(value=str() | bool() | None):
                    words.append(repr(part.value))
                case ast.operator() | ast.cmpop() | ast.Not():
                    words.append(type(part).__name__)
    return words
