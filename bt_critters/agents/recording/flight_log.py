"""Reading a flight recording, a few chunks at a time. It needs no leaves, and any thread may do it."""

from __future__ import annotations

import zlib
from bisect import bisect_right
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cached_property, lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple, cast

from msgspec import msgpack

from bt_critters.agents.guests import GuestTick
from bt_critters.agents.recording.editions import RecordedEdition, read_edition
from bt_critters.agents.recording.log_file import GUEST, HAS_GUESTS, RAISED, reading
from bt_critters.agents.tracing.explanation import explain
from bt_critters.agents.tracing.trace import Notes, TickTrace
from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.compiler.plan import CAUGHT, Plan
from bt_critters.compiler.python.host_objects import Shown
from bt_critters.language.nodes import Node
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING
from bt_critters.language.time import FLICKS_PER_UNIT

MAX_TICKS_LOOKED_BACK = 10_000

# Besides the tree's own, a failure of these counts as one. A condition that is false does not.
_MAY_GO_WRONG = ("do", "fail_on", "timeout")
_Decoder = partial(
    msgpack.Decoder, ext_hook=lambda code, data: bytes(data) if code == GUEST else Shown(str(data, "utf-8"))
)
_RECORDS = _Decoder(list[tuple[int, Notes, tuple[Any, ...] | None, dict[str, Any] | None]])
_GUEST = _Decoder(tuple[int, Notes, Notes])
# MessagePack's mark for an array whose length follows in four bytes.
_ARRAY = b"\xdd"
_HEADINGS = {"": "Blackboard", "shared": "Shared"}


class _Row(NamedTuple):
    id: int
    edition: bytes
    tick: int
    clock: int
    answered: tuple[int, ...] | None


class RecordedTick(NamedTuple):
    """One recorded tick. `plain` and `others` hold its variables, which `values` sorts out."""

    number: int
    edition: RecordedEdition
    clock: int
    notes: Notes
    before: Notes
    plain: tuple[Any, ...]
    others: dict[int, Any]
    more: dict[str, Any]

    @property
    def tick(self) -> TickTrace:
        plan = cast("Plan", self.edition)
        return TickTrace(plan, self.clock, self.notes, self.before, tuple(self.more.get("raised", ())))

    @property
    def values(self) -> dict[str, dict[str, Any]]:
        """The variables as the tick left them, under "Blackboard", "Shared" and the names of other groups."""
        groups: dict[str, dict[str, Any]] = {}
        for number, (group, name) in enumerate(self.edition.variables):
            value = self.plain[number] if number < len(self.plain) else self.others.get(number)
            groups.setdefault(_HEADINGS.get(group, group), {})[name] = value
        return groups

    @property
    def events(self) -> list[str]:
        """Those that were sent since the tick before began, with their fields."""
        return [
            f"{name}({', '.join(f'{key}={it!r}' for key, it in fields.items())})" if fields else name
            for name, fields in self.more.get("events", ())
        ]

    @property
    def error(self) -> str:
        """The traceback of the exception that ended the tick, if one did."""
        return str(self.more.get("traceback", ""))


def read_runs(path: PathLike) -> list[RecordedRun]:
    """Oldest first. Each `record()` and each `reset()` starts one. Call it again to see what is new."""
    runs: dict[int, list[_Row]] = {}
    with reading(path) as database:
        query = "SELECT started, id, edition, tick, clock, answered FROM chunks ORDER BY id"
        for started, number, edition, tick, clock, answered in database.execute(query).fetchall():
            row = _Row(number, edition, int(tick), int(clock), answered and tuple(msgpack.decode(answered)))
            runs.setdefault(started, []).append(row)
        if not runs:
            raise Error("this recording has no ticks yet", "tick the agent while it is being recorded")
        return [RecordedRun(path, datetime.fromtimestamp(at / 1e9, UTC), rows) for at, rows in runs.items()]


class RecordedRun:
    """An agent's ticks on one clock, numbered from 0. A cap on the file's size drops the earliest."""

    def __init__(self, path: PathLike, started: datetime, rows: list[_Row]) -> None:
        self.started, self._path, self._rows = started, path, rows
        self._entries = lru_cache(maxsize=4)(self._read_chunk)
        self._guests: dict[bytes, RecordedEdition] = {}
        self._edition = lru_cache(maxsize=4)(self._read_edition)

    @property
    def name(self) -> str:
        return self._edition(self._rows[-1].edition).name

    @cached_property
    def numbers(self) -> range:
        return range(self._rows[0].tick, self._rows[-1].tick + len(self._entries(self._rows[-1])))

    def __getitem__(self, number: int) -> RecordedTick:
        if number not in self.numbers:
            raise Error(f"this run has no tick {number}")
        return next(self._back_from(number))

    def at(self, time: float) -> RecordedTick:
        """The last tick at or before this time of the agent's clock, or else the first."""
        clock = time * FLICKS_PER_UNIT + 0.5
        row = self._rows[max(bisect_right(self._rows, clock, key=lambda it: it.clock) - 1, 0)]
        entries = self._entries(row)[: self.numbers.stop - row.tick]
        return entries[max(bisect_right(entries, clock, key=lambda it: it.clock) - 1, 0)]

    def samples(self, count: int) -> list[RecordedTick]:
        """Up to `count` ticks, evenly spaced."""
        return [self[number] for number in self.numbers[:: -(-len(self.numbers) // count)]]

    def earlier(self, entry: RecordedTick) -> Iterator[TickTrace]:
        """The ticks before, latest first, as far back as the same version of the tree ran."""
        for past in islice(self._back_from(entry.number), 1, MAX_TICKS_LOOKED_BACK):
            if past.edition.places is not entry.edition.places:
                return
            yield past.tick

    def explain(self, entry: RecordedTick) -> str:
        return explain(entry.edition.name, entry.tick, self.earlier(entry))

    def find(
        self, node: str | None = None, failed: bool = False, until: int | None = None
    ) -> RecordedTick | None:
        """The latest tick up to number `until` on which the node with this name or heading answered.

        With `failed`, it must have failed. With no node, that means a tick on which an exception was raised,
        or the tree, an action or a `timeout` failed. A node that an exception cut short has failed.
        """
        # By the id of an edition, which the value keeps alive.
        known: dict[int, tuple[RecordedEdition, set[int], set[int]]] = {}

        def wanted(edition: RecordedEdition) -> tuple[set[int], set[int]]:
            if id(edition) not in known:
                answers = _answers(edition, node, failed)
                known[id(edition)] = edition, answers, answers | _signs(edition, node)
            return known[id(edition)][1:]

        def may_hold(row: _Row) -> bool:
            return row.answered is None or not wanted(self._edition(row.edition))[1].isdisjoint(row.answered)

        def holds(tick: TickTrace) -> bool:
            events, _ = wanted(cast("RecordedEdition", tick.plan))
            places = [tick.plan.events[it].place for it in tick.notes if type(it) is int and it in events]
            # The tree fails as the clean-ups after a host's halt end, though nothing has gone wrong.
            if any(not tick.was_barred(it.index) and (it.parent or not tick.follows_a_halt) for it in places):
                return True
            return bool(tick.errors and not node) or any(map(holds, tick.guests.values()))

        def has_raised(entry: RecordedTick) -> bool:
            return bool(node) and any(node in _names(it.node) for it in _cut_short(entry.tick, entry.error))

        entries = self._back_from(self.numbers[-1] if until is None else until, may_hold)
        return next((entry for entry in entries if holds(entry.tick) or has_raised(entry)), None)

    @property
    def node_names(self) -> set[str]:
        """These include those of the trees in variables that have been read so far."""
        editions = [*map(self._edition, {row.edition for row in self._rows}), *self._guests.values()]
        return {name for edition in editions for place in edition.places for name in _names(place.node)}

    def _back_from(self, number: int, is_wanted: Callable[[_Row], bool] = bool) -> Iterator[RecordedTick]:
        for row in filter(
            is_wanted, reversed(self._rows[: bisect_right(self._rows, number, key=lambda it: it.tick)])
        ):
            yield from reversed(self._entries(row)[: number + 1 - row.tick])

    def _read_edition(self, digest: bytes) -> RecordedEdition:
        with reading(self._path) as database:
            rows = database.execute("SELECT data FROM editions WHERE digest = ?", (digest,)).fetchall()
            return read_edition(msgpack.decode(_expanded([data for (data,) in rows])))

    def _read_chunk(self, row: _Row) -> list[RecordedTick]:
        with reading(self._path) as database:
            query = "SELECT records, data FROM pieces WHERE chunk = ? ORDER BY records"
            pieces = database.execute(query, (row.id,)).fetchall()
            packed = _expanded([data for _, data in pieces])
            records = _RECORDS.decode(_ARRAY + pieces[-1][0].to_bytes(4) + packed)
            edition, clock, entries = self._edition(row.edition), row.clock, []
            notes: Notes = []
            others: dict[int, Any] = {}
            guests: list[RecordedEdition] = []
            plain: tuple[Any, ...] = ()
            for number, (step, own, changed, more) in enumerate(records, row.tick):
                more, before, notes = more or {}, notes, own
                clock, plain = clock + step, plain if changed is None else changed
                others = others | dict(more["changed"]) if "changed" in more else others
                if "before" in more:
                    before = [tuple(note) if isinstance(note, list) else note for note in more["before"]]
                guests += map(self._guest, more.get("guests", ()))
                if guests:
                    notes = _with_guests(notes, clock, guests)
                entries.append(RecordedTick(number, edition, clock, notes, before, plain, others, more))
            return entries

    def _guest(self, packed: bytes) -> RecordedEdition:
        if packed not in self._guests:
            self._guests[packed] = read_edition(msgpack.decode(_expanded([packed])))
        return self._guests[packed]


def _with_guests(notes: Notes, clock: int, guests: list[RecordedEdition]) -> Notes:
    def tick(packed: bytes) -> TickTrace:
        number, own, before = _GUEST.decode(packed)
        return GuestTick(cast("Plan", guests[number]), clock, _with_guests(own, clock, guests), before)

    return [(it[0], tick(it[1])) if isinstance(it, tuple) and type(it[1]) is bytes else it for it in notes]


def _expanded(pieces: list[bytes]) -> bytes:
    if not pieces:
        raise Error("these ticks have just been dropped to keep the file's size", "ask for a later time")
    return zlib.decompressobj().decompress(b"".join(pieces), MAX_SAVED_BYTES)


def _names(node: Node) -> list[str]:
    """`do: drive(3)` is also known as `drive`."""
    called = [str(node.value).partition("(")[0]] if node.kind.name in ("do", "use") else []
    return [name for name in (node.name, node.id, node.heading, *called) if name]


def _answers(edition: RecordedEdition, node: str | None, failed: bool) -> set[int]:
    """The numbers of the events that `find` looks for."""
    places = {
        place.index
        for place in edition.places
        if (node in _names(place.node) if node else not place.parent or place.node.kind.name in _MAY_GO_WRONG)
    }
    return {
        number
        for number, event in enumerate(edition.events)
        if event.place.index in places
        and event.answer is not None
        and (event.answer is FAILURE or not failed)
    }


def _signs(edition: RecordedEdition, node: str | None) -> set[int]:
    """What else makes a chunk worth reading. After catching an exception, a `fail_on` does not succeed."""
    above = {it.index for place in edition.places if node in _names(place.node) for it in place.lineage}
    catchers = above & {event.place.index for event in edition.events if event.text == CAUGHT}
    return {HAS_GUESTS, RAISED} | {
        number
        for number, event in enumerate(edition.events)
        if event.place.index in catchers and event.answer in (FAILURE, RUNNING)
    }


def _cut_short(tick: TickTrace, escaped: str) -> Iterator[Place]:
    """The nodes that raised an exception, which names them by heading, and those that it passed through.

    `escaped` describes one that no `fail_on` of this tree caught.
    """
    notes = [(tick.plan.events[note[0]], note[1]) for note in tick.notes if isinstance(note, tuple)]
    raised = [(event.place, str(told)) for event, told in notes if event.text == CAUGHT]
    raised += [(tick.places[0], escaped)] if escaped else []
    for top, told in raised:
        for place in tick.places:
            is_named = f"`{place.node.heading}`" in told
            if is_named and top in place.lineage and place.index not in tick.statuses:
                yield from place.lineage[place.lineage.index(top) :]
    for guest in tick.guests.values():
        yield from _cut_short(guest, "".join(told for _, told in raised))
