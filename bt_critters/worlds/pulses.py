"""Timed pulses: calls to named processors, due at a later world time."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from bt_critters.base.errors import Error, suggest
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.worlds.actor import Actor
    from bt_critters.worlds.world import World

Processor = Callable[..., object]
Function = TypeVar("Function", bound=Processor)

# Pulses that schedule each other at tiny intervals would otherwise hold up one step for ever.
MAX_CHAINED_PULSES = 1_000_000


def processor(function: Function) -> Function:
    """Mark `function(world, actor, **data)` as one that pulses may call by its name."""
    vars(function)["is_processor"] = True
    return function


class Pulse(NamedTuple):
    """Pulses run by `due`, in flicks, and then in the order in which they were scheduled."""

    due: int
    number: int
    processor: str
    actor: Actor | None
    data: dict[str, Any]

    @property
    def time(self) -> float:
        return self.due / FLICKS_PER_UNIT


# A Pulse's fields, with None for empty data.
_Entry = tuple[int, int, str, "Actor | None", dict[str, Any] | None]


class Pulses:
    """A calendar with a page for each step, so a pulse costs much the same however many wait.

    A page is a flat list of its pulses' fields. An object for each pulse would set off the cycle
    collector, which then goes through everything else in the program too.
    """

    def __init__(self, step_flicks: int) -> None:
        self.processors: dict[str, Processor] = {}
        self.heap: list[int] = []  # The steps in the calendar.
        self.due_now: int | None = None  # The time of the pulse that is running.
        self.step_flicks = step_flicks
        self._calendar: dict[int, list[Any]] = {}
        self._scheduled = 0
        # While a step's pulses run: those that were waiting, last first, and a heap of those they add to it.
        self._step = -1
        self._batch: list[_Entry] = []
        self._chained: list[_Entry] = []

    def __iter__(self) -> Iterator[Pulse]:
        pending = chain(self._batch, self._chained, *map(_entries, self._calendar.values()))
        return (Pulse(due, number, name, actor, data or {}) for due, number, name, actor, data in pending)

    def clear(self) -> None:
        self.heap.clear()
        self._calendar.clear()

    def register(self, function: Processor) -> str:
        """Its name. One that is registered already stays, since a loader may have put in a newer one."""
        name = getattr(function, "__name__", "")
        if not hasattr(function, "is_processor") and self.processors.get(name) is not function:
            raise Error(f"a pulse cannot call {function!r:.60}", "mark a named function with @bt.processor")
        known = self.processors.setdefault(name, function)
        if known is not function and _origin(known) != _origin(function):
            raise Error(f"this world has another processor named `{name}`", "rename one")
        return name

    def add(self, due: int, processor: str, actor: Actor | None, data: dict[str, Any]) -> None:
        if processor not in self.processors:
            fix = suggest(str(processor), self.processors, "register it in world.processors")
            raise Error(f"there is no processor named `{processor}`", fix)
        self._scheduled += 1
        self._file((due, self._scheduled, processor, actor, data or None))

    def run_due(self, world: World) -> None:
        """The pulses of an actor that has left are dropped. If one raises, the rest stay pending."""
        while self.heap and self.heap[0] <= world.step_count:
            self._step = heapq.heappop(self.heap)
            self._batch = sorted(_entries(self._calendar.pop(self._step)), key=itemgetter(0))
            self._batch.reverse()
            try:
                self._run_batch(world)
            finally:
                left = sorted(self._batch + self._chained)
                self._step, self.due_now, self._batch, self._chained = -1, None, [], []
                for entry in left:
                    self._file(entry)

    def _file(self, entry: _Entry) -> None:
        step = -(-entry[0] // self.step_flicks)
        if step == self._step:
            heapq.heappush(self._chained, entry)
        elif step in self._calendar:
            self._calendar[step] += entry
        else:
            self._calendar[step] = list(entry)
            heapq.heappush(self.heap, step)

    def _run_batch(self, world: World) -> None:
        batch, chained, allowance = self._batch, self._chained, MAX_CHAINED_PULSES
        while batch or chained:
            if batch and not (chained and chained[0] < batch[-1]):
                entry = batch.pop()
            elif (allowance := allowance - 1) >= 0:
                entry = heapq.heappop(chained)
            else:
                raise Error(
                    f"pulses scheduled more than the limit of {MAX_CHAINED_PULSES:,} others within one step",
                    "schedule them further ahead",
                )
            self.due_now, _, processor, actor, data = entry
            try:
                if actor is None or actor in world:
                    self.processors[processor](world, actor, **data or {})
            except Exception as error:
                error.add_note(f"raised by the pulse `{processor}`, due at time {world.now:g}")
                raise


def _entries(page: list[Any]) -> Iterator[_Entry]:
    fields = iter(page)
    return zip(fields, fields, fields, fields, fields, strict=True)


def _origin(function: Processor) -> tuple[object, ...]:
    """What an edited function has in common with its earlier self. No two closures are alike."""
    closure = getattr(function, "__closure__", None)
    return function.__module__, getattr(function, "__qualname__", ""), closure and id(function)
