"""Finding whom an event is for, and the queue that takes it."""

from __future__ import annotations

import gc
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from bt_critters.agents.groups import Group, members_of
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.plan import Plan
from bt_critters.language.events import EventType, find_event

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree


class Inboxes(dict[str, tuple[int, EventType]]):
    """For each event's name, its queue's slot and its type. An unknown name raises an Error."""

    def __init__(self, plan: Plan) -> None:
        self._events = plan.definition.events
        super().__init__({name: (plan.queues[name].number, event) for name, event in self._events.items()})

    def __missing__(self, name: str) -> tuple[int, EventType]:
        return self[find_event(name, self._events).name]


def deliver(receiver: Any, event: EventType, values: tuple[Any, ...], edited: Tree | None = None) -> None:
    """A tree's `send`. Each receiver checks the fields against its own tree's declaration.

    `edited` is a tree that no longer has the event in this form, and whose agents are passed over.
    """
    fields = dict(zip(event.fields, values, strict=True))
    if isinstance(receiver, Group):
        refusals = send_to_each(_hearing(receiver, event.name, edited), event.name, fields)
        if refusals:
            # Members that the host has dropped live on while they are in a cycle, and never empty a queue.
            gc.collect()
            refusals = {key: refusals[key] for key in map(id, members_of(receiver)) if key in refusals}
    elif not hasattr(receiver, "send"):
        raise ValueFault(f"a {type(receiver).__name__} cannot be sent an event", "make `to` an agent")
    else:
        refusals = send_to_each([receiver] if _can_hear(receiver, edited) else [], event.name, fields)
    for fault in refusals.values():
        raise fault


def send_to_each(receivers: Iterable[Any], event: str, fields: Mapping[str, Any]) -> dict[int, ValueFault]:
    """One's refusal costs the others nothing. Gives each refusal, by the `id` of its receiver."""
    refusals = {}
    for each in receivers:
        try:
            each.send(event, **fields)
        except Error as refusal:
            refusals[id(each)] = ValueFault(refusal.message, refusal.fix)
    return refusals


def has_dropped(tree: Tree, event: EventType) -> bool:
    """Whether an edit has removed or changed an event that an old clean-up still sends."""
    todays = tree.definition.events.get(event.name)
    return todays is not event and str(todays) != str(event)


def _hearing(group: Group, event: str, edited: Tree | None) -> list[Any]:
    return [it for it in members_of(group) if event in it.tree.definition.events and _can_hear(it, edited)]


def _can_hear(receiver: Any, edited: Tree | None) -> bool:
    if edited and hasattr(receiver, "tree") and receiver.tree.original is edited.original:
        return False
    # A crowd's `alive` is an array.
    return getattr(receiver, "alive", True) is not False
