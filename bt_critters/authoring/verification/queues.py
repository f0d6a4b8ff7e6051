"""An event's queue as symbols. Its length has no bound, but only its first few events are followed.

Any later one may have whatever fields a sender could give it, so the bound never makes a proof wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from bt_critters.authoring.verification.symbols import Items, Open, Symbol, as_int, certain, constant, select
from bt_critters.authoring.verification.terms import Term, choice, number
from bt_critters.language.events import EventType

MAX_EVENTS_FOLLOWED = 3

Fields = Sequence[Symbol]


class Queue(NamedTuple):
    """`stranger` makes the fields of an event that is not followed."""

    length: Term
    events: list[Fields]
    stranger: Callable[[], Fields]

    @classmethod
    def from_symbol(cls, symbol: Symbol, stranger: Callable[[], Fields]) -> Queue:
        [(_, piece)] = symbol
        assert isinstance(piece, Items)
        length, *fields = piece.items
        width = len(fields) // MAX_EVENTS_FOLLOWED
        events: list[Fields] = [fields[at * width : (at + 1) * width] for at in range(MAX_EVENTS_FOLLOWED)]
        return cls(as_int(length), events, stranger)

    def as_symbol(self) -> Symbol:
        length = certain(Open("int", self.length))
        return certain(Items((length, *(field for event in self.events for field in event))))

    def at(self, index: Term) -> Fields:
        found = self.stranger()
        for position, event in enumerate(self.events):
            found = _either(index.equals(position) & (self.length > position), event, found)
        return found

    def extended(self, count: Term, newcomers: list[Fields]) -> Queue:
        """`newcomers` has, for each position, the fields of an event that lands there."""
        pairs = enumerate(zip(newcomers, self.events, strict=True))
        events = [
            _either((self.length <= position) & (count > 0), new, old) for position, (new, old) in pairs
        ]
        return Queue(self.length + count, events, self.stranger)

    def dropped(self, count: Term, when: Term) -> Queue:
        events = [
            _either(when, self.at(count + position), event) for position, event in enumerate(self.events)
        ]
        return Queue(self.length - choice(when, count, number(0)), events, self.stranger)


def empty_queue(event: EventType) -> Symbol:
    fields = [constant(field.default) for field in event.fields.values()]
    return Queue(number(0), [fields] * MAX_EVENTS_FOLLOWED, list).as_symbol()


def _either(condition: Term, yes: Fields, no: Fields) -> Fields:
    return [select(condition, *pair) for pair in zip(yes, no, strict=True)]
