"""Finding whom an event is for, and the queue that takes it."""

from __future__ import annotations

from typing import Any

from bt_critters.agents.groups import Group, members_of
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.plan import Plan
from bt_critters.language.events import EventType, find_event


class Inboxes(dict[str, tuple[int, EventType]]):
    """For each event's name, its queue's slot and its type. An unknown name raises an Error."""

    def __init__(self, plan: Plan) -> None:
        self._events = plan.definition.events
        super().__init__({name: (plan.queues[name].number, event) for name, event in self._events.items()})

    def __missing__(self, name: str) -> tuple[int, EventType]:
        return self[find_event(name, self._events).name]


def deliver(receiver: Any, event: EventType, values: tuple[Any, ...]) -> None:
    """A tree's `send`. Each receiver checks the fields against its own tree's declaration."""
    receivers = [receiver]
    if isinstance(receiver, Group):
        receivers = [member for member in members_of(receiver) if event.name in member.tree.definition.events]
    elif not hasattr(receiver, "send"):
        raise ValueFault(f"a {type(receiver).__name__} cannot be sent an event", "make `to` an agent")
    fields, refusals = dict(zip(event.fields, values, strict=True)), []
    for each in receivers:
        try:
            each.send(event.name, **fields)
        except Error as refusal:
            refusals.append(refusal)
    if refusals:
        raise ValueFault(refusals[0].message, refusals[0].fix)
