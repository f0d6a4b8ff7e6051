"""A record of what each node answered on each recent tick, and of the values that decided it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

from bt_critters.agents.tracing.picks import Pick, picks_in
from bt_critters.agents.tracing.showing import show
from bt_critters.base.errors import Error, TickError
from bt_critters.compiler.blame import RaisedBy
from bt_critters.compiler.plan import ABOUT_EVENTS, BY_THE_HOST, EACH_TIME, HELD_UP, Event, Plan
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, Answer
from bt_critters.language.time import FLICKS_PER_UNIT

DEFAULT_HISTORY = 1000

# An event's number, alone or with its value.
Notes = list[int | tuple[int, Any]]


class Reason(NamedTuple):
    """A condition that was tested, with what it read; or, if `result` is None, a node's own remark."""

    text: str
    result: bool | None
    values: dict[str, Any]


@dataclass
class _Decoded:
    answers: list[tuple[int, Answer]] = field(default_factory=list)
    statuses: dict[int, Answer] = field(default_factory=dict)
    reasons: dict[int, dict[int, Reason]] = field(default_factory=dict)
    # For each node, how many answers the tick had had by its last answer, and by its last halt.
    answered: dict[int, int] = field(default_factory=dict)
    halts: dict[int, int] = field(default_factory=dict)
    held_up: set[int] = field(default_factory=set)
    event_news: dict[str, None] = field(default_factory=dict)
    follows_a_halt: bool = False


class TickTrace:
    """One tick. Nodes are known by their index in `places`; `status(name)` finds one by name.

    `errors` describes each exception that ended it, or that a clean-up then raised.
    """

    def __init__(
        self, plan: Plan, clock: int, notes: Notes, notes_before: Notes, errors: tuple[str, ...] = ()
    ) -> None:
        self.errors = errors
        self.places: list[Place] = plan.places
        self.time = clock / FLICKS_PER_UNIT
        self.plan, self.notes, self.notes_before = plan, notes, notes_before

    def __repr__(self) -> str:
        return f"<TickTrace at time {self.time:g}: {self.statuses.get(0, 'interrupted')!s}>"

    @property
    def statuses(self) -> dict[int, Answer]:
        """The answer of each node that was ticked, in the order that they answered."""
        return self._decoded.statuses

    @property
    def answers(self) -> list[tuple[int, Answer]]:
        """Every answer with its node, in order. A node that is restarted within the tick has several."""
        return self._decoded.answers

    @property
    def reached(self) -> set[int]:
        """The nodes that answered, or that gave a reason before the tick was interrupted."""
        return self.statuses.keys() | self._decoded.reasons.keys()

    def status(self, name: str) -> Answer | None:
        """The answer of the node with this name or heading, or None if it was not ticked."""
        indexes = [place.index for place in self.places if name in (place.node.name, place.node.heading)]
        if not indexes:
            for guest in self.guests.values():
                with suppress(Error):
                    return guest.status(name)
            if self.plan.reception is None:
                raise Error(f"the tree has no node named `{name}`")
        return next((self.statuses[index] for index in indexes if index in self.statuses), None)

    @cached_property
    def guests(self) -> dict[int, TickTrace]:
        """For each `use` that ticked a tree in a variable, that tree's part of the tick."""
        noted = (note for note in self.notes if isinstance(note, tuple) and isinstance(note[1], TickTrace))
        return {self.plan.events[event].place.index: guest for event, guest in noted}

    def reasons(self, index: int) -> list[Reason]:
        return list(self._decoded.reasons.get(index, {}).values())

    @cached_property
    def running(self) -> set[int]:
        """The nodes still running when the tick ended. A clean-up may run under a node that does not."""
        running: set[int] = set()
        held_up = self.held_up
        for index in sorted(self.statuses.keys() | (self.running_before if held_up else ())):
            place = self.places[index]
            parent = place.parent.index if place.parent else None
            if index in self.statuses:
                runs = self.statuses[index] is RUNNING and (parent in running or place.region == index)
            else:
                runs = parent in running and (parent in held_up or parent not in self.statuses)
            if runs and not self._was_stopped(place):
                running.add(index)
        return running

    @property
    def held_up(self) -> set[int]:
        """The nodes that said that they wait for a clean-up."""
        return self._decoded.held_up

    @property
    def frozen(self) -> set[int]:
        """The running nodes that were not ticked, because a node above them waits for a clean-up."""
        return self.running - self.statuses.keys()

    @property
    def follows_a_halt(self) -> bool:
        """Whether the host had halted the agent, so that only clean-ups ran."""
        return self._decoded.follows_a_halt

    @property
    def event_news(self) -> list[str]:
        """What became of the events that no node took."""
        return list(self._decoded.event_news)

    def _was_stopped(self, place: Place) -> bool:
        """Whether a halt reached it after its last answer."""
        halts, answered = self._decoded.halts, self._decoded.answered
        lineage = place.lineage if halts else ()
        since = answered.get(place.index, 0)
        return any(halts.get(above.index, -1) >= since for above in lineage if above.region == place.region)

    @cached_property
    def running_before(self) -> set[int]:
        """The nodes that were running when the tick began."""
        return TickTrace(self.plan, 0, self.notes_before, []).running

    @cached_property
    def halted(self) -> set[int]:
        """The running nodes that this tick abandoned."""
        cut_short = {index for index, answer in self.statuses.items() if answer is RUNNING} - self.running
        return cut_short | {
            index
            for index in self.running_before - self.running
            if index not in self.statuses or self.was_barred(index)
        }

    @cached_property
    def picks(self) -> dict[int, Pick]:
        """What each `pick` that was ticked chose, and from which candidates."""
        return picks_in(self)

    def was_barred(self, index: int) -> bool:
        """Whether the `when` of this ticked node was false."""
        if self.places[index].node.when is None:
            return False
        # One that waits for a clean-up answers without testing it.
        return next((not reason.result for reason in self.reasons(index) if reason.result is not None), False)

    @cached_property
    def _decoded(self) -> _Decoded:
        decoded = _Decoded()
        read: dict[str, Any] = {}
        for at, note in enumerate(self.notes):
            number, value = note if isinstance(note, tuple) else (note, None)
            event = self.plan.events[number]
            if event.kind == "value":
                if event.text:
                    read[event.text] = value
                continue
            if event.answer is not None:
                decoded.statuses[event.place.index] = event.answer
                decoded.answers.append((event.place.index, event.answer))
                decoded.answered[event.place.index] = len(decoded.answers)
            elif event.kind == "halt":
                for place in [event.place] if value is None else event.place.children[value - 1 : value]:
                    decoded.halts[place.index] = len(decoded.answers)
                decoded.follows_a_halt |= event.subject == BY_THE_HOST
            elif event.subject == ABOUT_EVENTS:
                decoded.event_news[_filled(event.text, value)] = None
            elif event.kind != "passed":
                if event.kind == "test":
                    reason = Reason(event.text, bool(value), read)
                else:
                    reason = Reason(_filled(event.text, value), None, read)
                # A loop within the tick may come here again; its last visit counts.
                key = ~at if event.subject == EACH_TIME else number
                decoded.reasons.setdefault(event.place.index, {})[key] = reason
                if event.subject == HELD_UP:
                    decoded.held_up.add(event.place.index)
            read = {}
        return decoded


class Trace:
    """The latest `history` ticks, oldest first, and counts over all ticks. A `with` block stops it.

    `plan` is a tracing Plan. A host of the machine calls `begin` for each tick and `note` for each note.
    """

    def __init__(
        self, plan: Plan, history: int | None = DEFAULT_HISTORY, on_stop: Callable[[], None] | None = None
    ) -> None:
        if history is not None and history < 1:
            raise Error("a trace must keep at least 1 tick; pass history=None to keep all")
        self.active = True
        self._latest: Notes | None
        # Called after each traced tick has returned, so it may pause the host or reload the tree.
        self.listener: Callable[[], object] | None = None
        # A tool that watches sets these. It may stop only a trace that the host has not asked for.
        self.is_only_watched = self.is_paused = False
        self.after_stop: Callable[[], object] | None = None
        self._on_stop = on_stop
        # Each has its clock, its notes, and those of the tick before, on which its halts depend.
        self._ticks: deque[tuple[int, Notes, Notes, tuple[str, ...]]] = deque(maxlen=history)
        self.clear(plan)

    def clear(self, plan: Plan | None = None) -> None:
        """Forget all ticks. After a reload, pass the new Plan."""
        self.plan: Plan = plan or self.plan
        self.counts = [0] * len(self.plan.events)
        self._waits = {number for number, event in enumerate(self.plan.events) if event.subject == HELD_UP}
        self._ticks.clear()
        self.note_halt()

    def claim(self, history: int | None) -> Self:
        """The host has asked for this trace, so it lasts until the host stops it."""
        if self.is_only_watched:
            self.is_only_watched, self._ticks = False, deque(self._ticks, history)
        return self

    def note_halt(self) -> None:
        """The latest tick no longer says what is running, so the next one reads that from the slots."""
        self._latest = None

    def stop(self) -> None:
        """Stop recording, and go back to full speed. What was recorded can still be read."""
        if self.active and self._on_stop:
            self._on_stop()
        was_active, self.active, self._on_stop = self.active, False, None
        if was_active and self.after_stop:
            self.after_stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def begin(self, clock: int, slots: Iterable[object] = ()) -> Notes:
        before = self._running_in(slots) if self._latest is None else self._latest
        if self._waits and any(type(note) is int and note in self._waits for note in before):
            # A frozen node has no note, so the tick after next would not know of it.
            running = self.last.running
            before = [number for number, it in self._running_events() if it.place.index in running]
        notes: Notes = []
        self._latest = notes
        self._ticks.append((clock, notes, before, ()))
        return notes

    def _running_in(self, slots: Iterable[object]) -> Notes:
        """The notes of a tick that left these slots. A node that keeps no state is not seen to run."""
        used = [slot for slot, held in zip(range(len(self.plan.slots)), slots, strict=False) if held != 0]
        return [
            number
            for number, event in (self._running_events() if used else ())
            if any(slot in part for part in self.plan.spans[event.place.index] for slot in used)
        ]

    def _running_events(self) -> Iterator[tuple[int, Event]]:
        return ((number, event) for number, event in enumerate(self.plan.events) if event.answer is RUNNING)

    @contextmanager
    def recovering(self, error: BaseException) -> Iterator[None]:
        """The latest tick has raised. The clean-ups that run in this block count as its end."""
        clock, notes, before, _ = interrupted = self._ticks.pop()
        kept, self._ticks, errors = self._ticks, deque([interrupted]), [_in_words(error)]
        try:
            yield
        finally:
            for _, later, _, later_errors in list(self._ticks)[1:]:
                numbers = (note[0] if isinstance(note, tuple) else note for note in later)
                notes += compress(later, (self.plan.events[number].place.region for number in numbers))
                errors += later_errors
            self._ticks = kept
            kept.append((clock, notes, before, tuple(errors)))

    def note(self, event: int, *value: Any) -> None:
        self._ticks[-1][1].append((event, value[0]) if value else event)
        self.counts[event] += 1

    def __len__(self) -> int:
        return len(self._ticks)

    def __getitem__(self, index: int) -> TickTrace:
        return TickTrace(self.plan, *self._ticks[index])

    def __iter__(self) -> Iterator[TickTrace]:
        return (self[index] for index in range(len(self)))

    @property
    def last(self) -> TickTrace:
        if not self._ticks:
            raise Error("no tick has been traced yet; tick the agent first")
        return self[-1]

    @property
    def newest(self) -> tuple[int, Notes, Notes, tuple[str, ...]]:
        """What `last` is made from, for a recorder that cannot afford to make it."""
        return self._ticks[-1]

    @property
    def outcomes(self) -> Counter[tuple[int, Answer]]:
        """How often each node has given each answer."""
        outcomes: Counter[tuple[int, Answer]] = Counter()
        for event, count in zip(self.plan.events, self.counts, strict=True):
            if count and event.answer is not None:
                outcomes[event.place.index, event.answer] += count
        return outcomes

    @property
    def visits(self) -> Counter[int]:
        """How often each node has been ticked, not counting the times when its `when` was false."""
        return visits_in(self.plan.events, self.counts)

    def explain(self, index: int = -1) -> str:
        """Why the agent did what it did on the latest tick, or on the one at `index`."""
        from bt_critters.agents.tracing.explanation import explain

        latest = self[index] if self._ticks else self.last
        return explain(
            self.plan.definition.name, latest, (self[at] for at in reversed(range(index % len(self))))
        )


def visits_in(events: Iterable[Event], counts: Iterable[int]) -> Counter[int]:
    visits: Counter[int] = Counter()
    for event, count in zip(events, counts, strict=False):
        if event.kind == ("passed" if event.place.node.when else "answer"):
            visits[event.place.index] += count
    return +visits


def _filled(sentence: str, value: object) -> str:
    return show(value).join(sentence.rsplit("{}", 1))


def _in_words(error: BaseException) -> str:
    """The tree's own faults name their node, and the host's exceptions have been given a note that does."""
    if isinstance(error, TickError):
        return error.message
    blamed = [note.node for note in getattr(error, "__notes__", ()) if isinstance(note, RaisedBy)]
    return f"{blamed[-1] if blamed else 'the tick'} raised {error!r:.200}"
