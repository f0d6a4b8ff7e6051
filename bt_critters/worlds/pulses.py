"""Timed pulses: calls to named processors, due at a later world time."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from bt_critters.base.errors import Error, suggest
from bt_critters.model.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.worlds.actor import Actor
    from bt_critters.worlds.world import World

Processor = Callable[..., object]

# Pulses that schedule each other at tiny intervals would otherwise hold up one step for ever.
MAX_CHAINED_PULSES = 1_000_000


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


class Pulses:
    def __init__(self) -> None:
        self.processors: dict[str, Processor] = {}
        self.heap: list[Pulse] = []
        self.scheduled = 0
        self.running: Pulse | None = None

    def add(self, due: int, processor: str, actor: Actor | None, data: dict[str, Any]) -> None:
        if processor not in self.processors:
            fix = suggest(str(processor), self.processors, "register it in world.processors")
            raise Error(f"there is no processor named `{processor}`; {fix}")
        self.scheduled += 1
        heapq.heappush(self.heap, Pulse(due, self.scheduled, processor, actor, data))

    def run_due(self, world: World, clock: int) -> None:
        """The pulses of an actor that has left the world are dropped."""
        heap, earlier, chained = self.heap, self.scheduled, 0
        while heap and heap[0].due <= clock:
            chained += heap[0].number > earlier
            if chained > MAX_CHAINED_PULSES:
                raise Error(
                    f"pulses scheduled more than the limit of {MAX_CHAINED_PULSES:,} others within one step, "
                    f"the last for `{heap[0].processor}`; schedule them further ahead"
                )
            pulse = heapq.heappop(heap)
            if pulse.actor is not None and pulse.actor not in world:
                continue
            self.running = pulse
            try:
                self.processors[pulse.processor](world, pulse.actor, **pulse.data)
            except Exception as error:
                error.add_note(f"raised by the pulse `{pulse.processor}`, due at time {pulse.time:g}")
                raise
            finally:
                self.running = None
