"""Events, as slots around one queue for each kind of event.

An agent numbers the events of a kind as they come. Every listener that a tick reaches sees those that came
before it began. As the tick ends, the queue drops all that no running `on` has yet to handle.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from bt_critters.compiler.plan import ABOUT_EVENTS, Drop
from bt_critters.compiler.values import Lifetime, Op, Value, apply, lift
from bt_critters.language.events import EventType
from bt_critters.language.outline import Place
from bt_critters.language.variables import INT, OBJECT

if TYPE_CHECKING:
    from bt_critters.compiler.compilation import Compilation
    from bt_critters.compiler.lowering import Lowering


def larger(left: Value, right: Value) -> Value:
    return apply("max", INT, left, right)


def raise_to(plan: Lowering, slot: Value, least: Value) -> None:
    with plan.when(slot < least):
        plan.assign(slot, least)


class Mailbox:
    """The events numbered from `first` are in the queue, and those from `fresh` up to `arrived` are news.

    Those before `heard` have been taken by some node. On a tick when they are `held`, none is dropped.
    `handlers` has, for each `on`, whether it is running and the number of its next event.
    """

    def __init__(self, compilation: Compilation, event: EventType) -> None:
        self.event = event
        self._needed: Value | None = None
        self.handlers: list[tuple[Value, Value]] = []
        self.queue = compilation.tree_slot(f"queue of {event}", Lifetime.QUEUE, OBJECT)
        self.first, self.fresh, self.arrived, self.heard, self.held = (
            compilation.tree_slot(f"{role} of {event}")
            for role in ("first", "fresh", "arrived", "heard", "held")
        )
        for number in (self.first, self.fresh, self.arrived, self.heard):
            number.is_count = True

    def field(self, number: Value, name: str) -> Value:
        position = list(self.event.fields).index(name)
        return Op(
            "event_field", (self.queue, number - self.first, lift(position)), self.event.fields[name].type
        )

    def begin_tick(self, plan: Lowering) -> None:
        queued = Op("queued", (self.queue,), INT)
        with plan.when(queued):
            plan.assign(self.arrived, self.first + queued)
            if self._needed is not None:
                plan.assign(self._needed, 0)

    def share(self, compilation: Compilation) -> Value:
        """A slot in which guests put one more than the number of the first event that they still need."""
        if self._needed is None:
            self._needed = compilation.tree_slot(f"needed of {self.event}")
            self.handlers.append((self._needed, self._needed - 1))
        return self._needed

    def keep_unhandled(self, plan: Lowering) -> None:
        """What a guest does in place of `end_tick`."""
        handlers, needed = list(self.handlers), self.share(plan.compilation)
        for is_running, following in handlers:
            with plan.when(is_running & (~needed | (following < needed))):
                plan.assign(needed, following + 1)

    def end_tick(self, plan: Lowering) -> None:
        with plan.when(self.arrived > self.first), plan.block() as end:
            with plan.when(self.held):
                plan.assign(self.held, 0)
                plan.leave(end)
            kept = plan.temporary(self.arrived)
            kept.is_count = True
            for is_running, following in self.handlers:
                with plan.when(is_running & (following < kept)):
                    plan.assign(kept, following)
            if plan.compilation.tracing:
                unheard = kept - larger(self.first, self.heard)
                with plan.when(unheard > 0):
                    sentence = f"dropped {{}} `{self.event.name}`, as no node was listening"
                    plan.remark(sentence, unheard, ABOUT_EVENTS)
            plan.emit(Drop(self.queue, kept - self.first, plan.site))
            plan.assign(self.first, kept)
            plan.assign(self.fresh, self.arrived)


@dataclass
class Listeners:
    """The tree's mailboxes by event's name, and for each the places that listen to it."""

    mailboxes: dict[str, Mailbox] = field(default_factory=dict)
    _places: dict[str, list[int]] = field(default_factory=dict)

    def listen(self, name: str, place: Place) -> Mailbox:
        insort(self._places.setdefault(name, []), place.index)
        return self.mailboxes[name]

    def under(self, place: Place) -> list[Mailbox]:
        """Those that a node lowered so far, at or under `place`, listens to."""
        last = place
        while last.children:
            last = last.children[-1]
        return [
            self.mailboxes[name]
            for name, indexes in self._places.items()
            if bisect_left(indexes, place.index) < bisect_left(indexes, last.index + 1)
        ]

    def hold(self, plan: Lowering) -> None:
        """Keep this tick's events for the listeners under a node that cannot tick them yet."""
        for mailbox in self.under(plan.place):
            with plan.when(mailbox.arrived > mailbox.first):
                plan.assign(mailbox.held, 1)
                if plan.compilation.tracing:
                    count = mailbox.arrived - larger(mailbox.first, mailbox.heard)
                    with plan.when(count > 0):
                        sentence = f"keeping {{}} `{mailbox.event.name}` until the clean-up has finished"
                        plan.remark(sentence, count, ABOUT_EVENTS)
