"""The host's part in one tick: the choices that it makes, and how they read as a scenario's step."""

from __future__ import annotations

import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

from bt_critters.authoring.scenarios.calls import LeafCall, Pattern
from bt_critters.authoring.scenarios.format import Reply
from bt_critters.authoring.verification.calculation import Calculator
from bt_critters.authoring.verification.doubts import Doubts
from bt_critters.authoring.verification.host import AssumedHost
from bt_critters.authoring.verification.queues import MAX_EVENTS_FOLLOWED, Fields, Queue
from bt_critters.authoring.verification.symbols import (
    Items,
    Known,
    Piece,
    Symbol,
    any_among,
    constant,
    is_exactly,
    select,
)
from bt_critters.authoring.verification.terms import (
    FALSE,
    TRUE,
    Term,
    Valuation,
    all_of,
    choice,
    free,
    number,
)
from bt_critters.language.events import EventType
from bt_critters.language.status import Status
from bt_critters.language.variables import OBJECT, Type

ANY_REPLY = [Reply(answer=word) for word in ("success", "failure", "running")]
_DEEPEST_OBJECT = 2
_LARGEST_FLOAT = sys.float_info.max

Step = dict[str, Any]


class HostWrite(NamedTuple):
    name: str
    when: Term
    value: Symbol


class Sending(NamedTuple):
    name: str
    when: Term
    fields: dict[str, Symbol]


class Answering(NamedTuple):
    """One call of an action. `picked` is the position of its reply in `replies`."""

    name: str
    when: Term
    replies: list[Reply]
    picked: Symbol
    writes: list[HostWrite]

    def is_status(self, status: Status) -> Term:
        found = FALSE
        for position, reply in enumerate(self.replies):
            if reply.answer == status.name.lower():
                found |= is_exactly(self.picked, position)
        return found


class Script:
    """`readings` has, for each query or attribute as a scenario names it, when it is read and its value.

    `draws` has the condition for each random draw.
    """

    def __init__(self, host: AssumedHost, doubts: Doubts, calculator: Calculator) -> None:
        self._host, self._doubts, self._calculator = host, doubts, calculator
        self.writes: list[HostWrite] = []
        self.answers: list[Answering] = []
        self.readings: dict[str, tuple[Term, Symbol]] = {}
        self.draws: list[Term] = []
        self.sends: list[Sending] = []

    def may_write(self, name: str, when: Term) -> HostWrite:
        return HostWrite(name, when, self._host.chosen(name, self._doubts))

    def may_send(self, event: EventType, queue: Queue, when: Term) -> Queue:
        """The queue once the host has sent any number of this event."""
        count = choice(when, free("Int", 0), number(0))
        newcomers: list[Fields] = []
        for position in range(MAX_EVENTS_FOLLOWED):
            fields = {key: self._host.chosen(f"{event.name}.{key}", self._doubts) for key in event.fields}
            lands = (queue.length <= position) & (queue.length + count > position)
            self.sends.append(Sending(event.name, lands, fields))
            newcomers.append([*fields.values()])
        return self.sent(queue, count, newcomers)

    def sent(self, queue: Queue, count: Term, newcomers: list[Fields]) -> Queue:
        longer = queue.extended(count, newcomers)
        self._doubts.note("many events at once", longer.length > MAX_EVENTS_FOLLOWED, avoidable=True)
        return longer

    def answer(self, name: str, arguments: Sequence[Symbol] | None, keywords: Sequence[str]) -> Answering:
        """`arguments` is None if they are not known."""
        entries = self._host.replies.get(name, [])
        replies: list[Reply] = []
        picked: Symbol = ()
        if not entries or entries[0][0].arguments is not None:
            entries = [(Pattern(name, None, {}), ANY_REPLY), *entries]
        for pattern, allowed in entries:
            among = any_among([constant(len(replies) + offset) for offset in range(len(allowed))])
            picked = select(self._matches(pattern, arguments, keywords), among, picked)
            replies += allowed
        self.answers.append(Answering(name, self._doubts.here, replies, picked, []))
        return self.answers[-1]

    def query(self, name: str, arguments: Sequence[Symbol], keywords: Sequence[str], of_type: Type) -> Symbol:
        entries = [] if name in self._host.steady else self._host.values.get(name, [])
        matches = [self._matches(pattern, arguments, keywords) for pattern, _ in entries]
        value: Symbol = ()
        if TRUE not in matches:
            known = [it[0].piece.value for it in arguments if len(it) == 1 and isinstance(it[0].piece, Known)]
            is_plain = name not in self._host.survey.with_variable_arguments and len(known) == len(arguments)
            split = len(known) - len(keywords)
            named = dict(zip(keywords, known[split:], strict=False))
            key = str(LeafCall(name, *known[:split], **named)) if is_plain else name
            with self._calculator.assuming(all_of(~match for match in matches)):
                value = self.read(key, name, of_type, is_steady=is_plain and name in self._host.steady)
        for match, (_, fixed) in zip(matches, entries, strict=True):
            value = select(match, constant(fixed), value)
        return value

    def of_context(self, path: list[str]) -> Symbol:
        name, held = ".".join(["context", *path]), self._host.content.context
        for attribute in path:
            if name in self._host.steady or not (isinstance(held, dict) and attribute in held):
                return self.read(name, name, OBJECT, is_steady=name in self._host.steady)
            held = held[attribute]
        return constant(held)

    def read(self, key: str, name: str, of_type: Type, is_steady: bool = False) -> Symbol:
        """A scenario gives a key one value for a whole tick, but the real host need not."""

        def chosen() -> Symbol:
            is_ranged = self._host.steady.get(name) is not None
            return self._host.chosen(name, self._doubts) if is_ranged else self._doubts.anything(of_type)

        is_first = key not in self.readings
        when, usual = (FALSE, chosen()) if is_first else self.readings[key]
        self.readings[key] = when | self._doubts.here, usual
        if is_first or is_steady:
            return usual
        differs = free()
        self._doubts.note(f"`{key.lstrip('.')}` changing within a tick", differs, avoidable=True)
        with self._calculator.assuming(differs):
            return select(differs, chosen(), usual)

    def _matches(self, pattern: Pattern, arguments: Sequence[Symbol] | None, keywords: Sequence[str]) -> Term:
        if pattern.arguments is None:
            return TRUE
        if arguments is None:
            return self._doubts.truth("a generator's arguments")
        if len(pattern.arguments) + len(keywords) != len(arguments) or pattern.keywords.keys() != {*keywords}:
            return FALSE
        wanted = [*pattern.arguments, *(pattern.keywords[keyword] for keyword in keywords)]
        return all_of(map(self._calculator.equal, map(constant, wanted), arguments))

    def step(self, value: Valuation) -> Step:
        """The step that makes the host choose as it does in this valuation."""

        def pick(symbol: Symbol) -> Piece:
            return next((piece for when, piece in symbol if value(when)), Known(0))

        step, answers = self.choices(value, pick, value), defaultdict(list)
        for answer in self.answers:
            if not value(answer.when):
                continue
            reply = answer.replies[self._plain(answer.picked, pick, value)]
            writes = {it.name: self._plain(it.value, pick, value) for it in answer.writes if value(it.when)}
            if answer.name in self._host.file.queries:
                step.setdefault("values", {})[answer.name] = reply.answer == "success"
            else:
                answers[answer.name].append(reply.model_copy(update={"set": reply.set | writes}).as_written)
        if answers:
            step["answers"] = {
                name: replies if replies[1:] else replies[0] for name, replies in answers.items()
            }
        return step

    def choices(
        self, holds: Callable[[Term], bool], pick: Callable[[Symbol], Piece], value: Valuation
    ) -> Step:
        """A step with all but the actions' answers."""
        writes = {
            write.name: self._plain(write.value, pick, value) for write in self.writes if holds(write.when)
        }
        step: Step = {"set": writes, "values": {}, "context": {}}
        for key, (when, symbol) in sorted(self.readings.items()):
            if key.startswith(".") or not holds(when):
                continue
            *owners, name = key.split(".") if key.startswith("context.") else ("values", key)
            held = step
            for owner in owners:
                held[owner] = held[owner] if isinstance(held.get(owner), dict) else {}
                held = held[owner]
            held[name] = self._plain(symbol, pick, value)
        step["send"] = [
            {it.name: {key: self._plain(field, pick, value) for key, field in it.fields.items()}}
            for it in self.sends
            if holds(it.when)
        ]
        return {key: entries for key, entries in step.items() if entries}

    def _plain(
        self, symbol: Symbol, pick: Callable[[Symbol], Piece], value: Valuation, depth: int = 0
    ) -> Any:
        piece = pick(symbol)
        if isinstance(piece, Known):
            return piece.value
        if isinstance(piece, Items):
            return [self._plain(item, pick, value, depth) for item in piece.items]
        held = value(piece.term)
        match piece.kind:
            case "int":
                return int(held)
            case "float":
                return float(max(min(held, _LARGEST_FLOAT), -_LARGEST_FLOAT))
            case "text":
                return next(
                    text for n in count() if (text := f"other{held or ''}{'_' * n}") not in self._doubts.texts
                )
            case "object" if held:
                keys = [key for key in self.readings if key[0] == "." and depth < _DEEPEST_OBJECT]
                return {key[1:]: self._plain(self.readings[key][1], pick, value, depth + 1) for key in keys}
        return []
