"""The flight recorder: turns each traced tick of an agent into a record, for the file's writer.

A record is the time since the last one, the tick's notes, the plain variables if any has changed, and a
mapping of whatever else is new, if anything is.
"""

from __future__ import annotations

import re
import reprlib
import time
import traceback
import weakref
import zlib
from collections import deque
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from msgspec import msgpack

from bt_critters.agents.attachments import attachments_of
from bt_critters.agents.recording.editions import describe_edition
from bt_critters.agents.recording.log_file import GUEST, HAS_GUESTS, RAISED, WORDS, Chunk, LogWriter
from bt_critters.agents.tracing.showing import show
from bt_critters.agents.tracing.trace import Notes, TickTrace, Trace
from bt_critters.base.errors import Error, printable
from bt_critters.base.files import PathLike
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.life_cycle import RECORDER
from bt_critters.compiler.plan import Event, Plan
from bt_critters.compiler.python.host_objects import UNCHANGING
from bt_critters.language.variables import BOOL, FLOAT, INT, TEXT
from bt_critters.language.vectors import Vector

if TYPE_CHECKING:
    from bt_critters.agents.agent import Agent

MAX_RECORDED_ITEMS = 200
MAX_RECORDED_CHARACTERS = 10_000

_CHUNK_BYTES = 128 * 1024
_PLAIN = (BOOL, INT, FLOAT, TEXT)
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNSEEN = object()
_BRIEF = reprlib.Repr()
_BRIEF.maxother = _BRIEF.maxstring = 200


class Recording:
    """What `agent.record` gives. It goes on until `stop`, the end of a `with` block, or the program's."""

    def __init__(
        self, agent: Agent, path: PathLike, max_bytes: int | None, on_stop: Callable[[Agent], None]
    ) -> None:
        if RECORDER in attachments_of(agent):
            raise Error("this agent is already being recorded", "stop that recording first")
        self._writer = LogWriter(path, max_bytes)
        self._agent, self._on_stop = weakref.ref(agent), on_stop
        self._close_file = weakref.finalize(self, self._writer.close)
        self._pack = msgpack.Encoder().encode
        # Each event that no record has yet, with the notes of the last tick to begin before it was sent.
        self._sent: deque[tuple[Notes | None, object]] = deque()
        self._plan: Plan | None = None
        # What the chunk's `answered` needs beside the trace's counts.
        self._marks: set[int] = set()
        self._chunk: Chunk | None = None
        self._counts: list[int] | None = None
        self._notes: Notes | None = None
        self._clock = self._room = 0
        self._is_recovering = False
        # The variables as the latest record left them: the plain ones, and the others by number.
        self._values: tuple[Any, ...] | None = None
        self._kept: dict[int, Any] = {}
        # The trees in variables that this chunk has met, by their ids, and those that no record has yet.
        self._guests: dict[int, tuple[int, Plan]] = {}
        self._new_guests: list[bytes] = []
        self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def failure(self) -> str | None:
        """Why the recording stopped by itself, as on a full disk. None if it has not."""
        return self._writer.failure

    def flush(self) -> None:
        """Wait until every tick so far is in the file, as each otherwise is within a second."""
        self._writer.flush()

    def stop(self) -> None:
        """Write what is left, and close the file."""
        if (agent := self._agent()) and attachments_of(agent).get(RECORDER) is self:
            del attachments_of(agent)[RECORDER]
            self._on_stop(agent)
        self._end_chunk()
        self._close_file()

    def close(self) -> None:
        """For the agent: a reset drops its attachments and winds back its clock, which starts a new run."""
        self._end_chunk()
        self._sent.clear()
        self._started, self._tick = time.time_ns(), 0
        if agent := self._agent():
            attachments_of(agent)[RECORDER] = self

    def note_event(self, trace: Trace | None, event: str, fields: dict[str, Any]) -> None:
        """For the agent, from any thread."""
        kept = {name: _kept(value) for name, value in fields.items()}
        self._sent.append((trace.newest[1] if trace else None, (event, kept)))

    @contextmanager
    def recovering(self, agent: Agent, trace: Trace, error: BaseException) -> Iterator[None]:
        """For the agent: its tick has raised, and the clean-ups that run in this block are part of it."""
        was_recovering, self._is_recovering = self._is_recovering, True
        try:
            yield
        finally:
            self._is_recovering = was_recovering
            self.note_tick(agent, trace, error)

    def note_tick(self, agent: Agent, trace: Trace, error: BaseException | None = None) -> None:
        """For the agent, after each tick. A trace that a leaf has only just started lacks that one."""
        try:
            try:
                clock, notes, before, raised = trace.newest
            except IndexError:
                return
            more: dict[str, Any] | None = None
            if before is not self._notes or self._room <= 0:
                if notes is self._notes or self._is_recovering:
                    return
                if self._room <= 0 or trace.counts is not self._counts:
                    self._begin_chunk(trace, clock)
                more = {"before": self._with_words(trace.plan, before, self._object_events)}
            self._notes = notes
            if self._others or self._sent or raised:
                more = (more or {}) | self._news(agent, raised, error)
            if self._object_events:
                notes = self._with_words(trace.plan, notes, self._object_events)
                if self._new_guests:
                    more, self._new_guests = (more or {}) | {"guests": self._new_guests}, []
            values = self._read_plain(agent.blackboard)
            try:
                record = self._pack(
                    (clock - self._clock, notes, None if values == self._values else values, more)
                )
            except (OverflowError, RecursionError, TypeError, ValueError):
                # The host has put something such as a NumPy number where a plain one is declared.
                values, notes = tuple(map(_kept, values)), self._with_words(trace.plan, self._notes)
                if more and "before" in more:
                    more["before"] = self._with_words(trace.plan, before)
                record = self._pack((clock - self._clock, notes, values, more))
            self._records.append(record)
            self._clock, self._values = clock, values
            self._room -= len(record)
        except Exception as fault:
            self._writer.failure = self._writer.failure or repr(fault)
        if self._writer.failure:
            self.stop()

    def _news(self, agent: Agent, raised: tuple[str, ...], error: BaseException | None) -> dict[str, Any]:
        news: dict[str, Any] = {}
        for number, (group, name) in self._others:
            value = _kept(getattr(agent.groups[group] if group else agent.blackboard, name))
            if type(last := self._kept[number]) is not type(value) or last != value:
                news.setdefault("changed", []).append((number, value))
                self._kept[number] = value
        while self._sent and self._sent[0][0] is not self._notes:
            news.setdefault("events", []).append(self._sent.popleft()[1])
        if raised:
            self._marks.add(RAISED)
            told = "".join(traceback.format_exception(error))[-MAX_RECORDED_CHARACTERS:]
            news |= {"raised": [*map(printable, raised)], "traceback": printable(told)}
        return news

    def _begin_chunk(self, trace: Trace, clock: int) -> None:
        """Its first record has every variable. A new trace has counted only the ticks of this chunk."""
        is_same_trace = trace.counts is self._counts
        self._end_chunk()
        if trace.plan is not self._plan:
            self._follow(trace.plan)
        self._counts, self._first_counts = trace.counts, [*trace.counts] if is_same_trace else None
        self._marks = {note for note in trace.newest[1] if isinstance(note, int)}
        self._chunk = chunk = Chunk(self._started, self._edition, self._tick, int(clock))
        self._records, self._clock, self._room = chunk.records, clock, _CHUNK_BYTES
        self._guests.clear()
        self._values = None
        self._kept = {number: _UNSEEN for number, _ in self._others}
        self._writer.add(chunk)

    def _end_chunk(self) -> None:
        """`answered` lets a search pass over the chunk. It may have answers from the tick after it too."""
        if chunk := self._chunk:
            first = self._first_counts
            answered = {
                at for at, count in enumerate(self._counts or ()) if count != (first[at] if first else 0)
            }
            chunk.answered = self._pack(answered | self._marks)
            self._tick += len(chunk.records)
        self._chunk, self._room = None, 0

    def _follow(self, plan: Plan) -> None:
        definition = plan.definition
        plain = [name for name, variable in definition.blackboard.items() if variable.type in _PLAIN]
        # An attrgetter gives a tuple only for several names.
        self._read_plain = attrgetter(*plain) if len(plain) > 1 else lambda _: ()
        variables = dict.fromkeys(("", name) for name in plain if len(plain) > 1)
        count = len(variables)
        for group, declared in {"": definition.blackboard, **definition.all_groups}.items():
            variables |= dict.fromkeys((group, name) for name in declared)
        self._others = list(enumerate(variables))[count:]
        self._object_events = {event for event, noted in plan.noted_types.items() if noted not in _PLAIN}
        self._plan, self._edition = plan, _packed_edition(plan, [*variables])

    def _with_words(self, plan: Plan, notes: Notes, events: Container[int] | None = None) -> Notes:
        """The objects that these events noted, or else any, as `explain()` reads them."""
        return [
            note
            if isinstance(note, int) or (events is not None and note[0] not in events) or _is_plain(note[1])
            else (note[0], self._noted(plan.events[note[0]], note[1]))
            for note in notes
        ]

    def _noted(self, event: Event, value: object) -> object:
        if event.kind == "test":
            # A comparison may give an object, as NumPy's do.
            return bool(value)
        if not isinstance(value, TickTrace):
            return _shown(value)
        if id(plan := value.plan) not in self._guests:
            self._guests[id(plan)] = len(self._guests), plan
            self._new_guests.append(_packed_edition(plan, []))
            self._marks.add(HAS_GUESTS)
        parts = self._with_words(plan, value.notes), self._with_words(plan, value.notes_before)
        return msgpack.Ext(GUEST, self._pack((self._guests[id(plan)][0], *parts)))


def _packed_edition(plan: Plan, variables: list[tuple[str, str]]) -> bytes:
    return zlib.compress(msgpack.encode(describe_edition(plan, variables), enc_hook=str))


def _shown(value: object) -> object:
    return float(value) if isinstance(value, float) else _in_words(value)


def _is_plain(value: object) -> bool:
    """Whether MessagePack holds it as it is."""
    if type(value) is str:
        return value.isascii() or not _SURROGATE.search(value)
    return INT_MIN <= value <= INT_MAX if type(value) is int else type(value) in UNCHANGING


def _kept(value: Any) -> Any:
    """A variable's value in a form that a later change cannot alter."""
    if _is_plain(value):
        return value
    if type(value) is list and all(map(_is_plain, first := value[:MAX_RECORDED_ITEMS])):
        rest = len(value) - len(first)
        return [*first, _in_words(f"and {rest:,} more", str)] if rest else first
    return _shown(value) if isinstance(value, Vector | float) else _in_words(value, _BRIEF.repr)


def _in_words(value: object, tell: Callable[[Any], str] = show) -> msgpack.Ext:
    """Text that stands for an object. The host's `__repr__` may raise."""
    try:
        text = tell(value)
    except Exception:
        text = object.__repr__(value)
    return msgpack.Ext(WORDS, text.encode(errors="backslashreplace"))
