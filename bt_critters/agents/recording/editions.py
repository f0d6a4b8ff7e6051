"""What a flight recording keeps of a tree: enough to explain and draw its ticks, with none of its code.

A Plan depends on the leaves and on the release, so its places and events are kept, and not compiled again.
"""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

from bt_critters.base.errors import Error, Source
from bt_critters.compiler.plan import Event, Plan
from bt_critters.language.expressions import parse_expression
from bt_critters.language.kinds import ARGUMENT_FORMS, Form, NodeKind, standard_kinds
from bt_critters.language.nodes import Node, Subtree, spell
from bt_critters.language.outline import Place, SubtreeCall
from bt_critters.language.status import SKIPPED, Answer, Status

_ANSWERS: dict[str | None, Answer | None] = {None: None, **{it.name: it for it in (*Status, SKIPPED)}}


class RecordedEdition(NamedTuple):
    """One version of a tree. It stands in for the Plan in a TickTrace, and its nodes' fields are text.

    `variables` has the group and the name of each, in the order of the records. The blackboard is "".
    """

    name: str
    places: list[Place]
    events: list[Event]
    variables: list[tuple[str, str]]
    reception: None = None

    @property
    def definition(self) -> RecordedEdition:
        """A trace reads only its `name`."""
        return self


def describe_edition(plan: Plan, variables: list[tuple[str, str]]) -> dict[str, Any]:
    events = [
        (it.place.index, it.kind, it.text, None if it.answer is None else it.answer.name, it.subject)
        for it in plan.events
    ]
    places = list(map(_describe_place, plan.places))
    return {"name": plan.definition.name, "places": places, "events": events, "variables": variables}


def read_edition(data: dict[str, Any]) -> RecordedEdition:
    places: list[Place] = []
    for kind, fields, position, role, parent, region, subtree in data["places"]:
        at = position and Source(position[0], "").at(*position[1:])
        node = Node(_kind(*kind), fields, at)
        if node.kind.form is Form.LOOP or node.kind.name == "on":
            # A picture reads from these the names that they bind.
            fields[node.kind.name] = parse_expression(node.value, at)
        place = Place(len(places), node, role, None if parent is None else places[parent], region=region)
        if place.parent:
            place.parent.children.append(place)
        if subtree:
            place.subtree, place.call = Subtree(subtree, {}, node), SubtreeCall(ast.Name(subtree), place)
        places.append(place)
    for place in places:
        # No field holds a node's children, so fill in what it would work out from them.
        vars(place.node)["branches"] = tuple((it.role, it.node) for it in place.children if not place.subtree)
    events = [
        Event(places[place], kind, text, _ANSWERS[answer], subject)
        for place, kind, text, answer, subject in data["events"]
    ]
    return RecordedEdition(data["name"], places, events, [(group, name) for group, name in data["variables"]])


def _describe_place(place: Place) -> tuple[object, ...]:
    node, kind = place.node, place.node.kind
    fields = {
        key: spell(value)
        for key, value in node.fields.items()
        if key not in kind.fields or kind.fields[key].form in ARGUMENT_FORMS
    }
    return (
        (kind.name, kind.family, kind.form.name, kind.reactive, kind.wraps),
        fields,
        node.position and (node.position.source.name, *node.position[1:]),
        place.role,
        place.parent and place.parent.index,
        place.region,
        place.subtree and place.subtree.name,
    )


def _kind(name: str, family: Any, form: str, reactive: bool, wraps: bool) -> NodeKind:
    """A kind that the host defined is known only by these facts."""
    known = standard_kinds().get(name)
    if known and (known.family, known.form.name, known.reactive) == (family, form, reactive):
        return known
    return NodeKind(name, family, Form[form], "", _refuse_to_run, reactive=reactive, wraps=wraps)


def _refuse_to_run(_: object) -> None:
    raise Error("a recorded tree cannot be run")
