"""A world that steps on a timer, and that other threads may change."""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from bt_critters.agents.space.space import Space
from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.language.time import to_flicks
from bt_critters.worlds.world import AnyActor, Convert, World

if TYPE_CHECKING:
    from bt_critters.base.files import PathLike
    from bt_critters.worlds.actor import Actor

# A timer that falls further behind than this, as after a suspend, drops the steps it missed.
MAX_CATCH_UP_SECONDS = 1.0


class IndefiniteWorld(World):
    """`start` steps once every `interval` seconds of real time, until `stop` or Ctrl-C.

    Other threads may call `add`, `remove`, `save` and `stop`, and anything else while they hold `lock`.
    """

    def __init__(
        self, interval: float = 0.1, *, seed: int | None = None, dt: float = 1, space: Space | None = None
    ) -> None:
        super().__init__(seed=seed, dt=dt, space=space)
        to_flicks(interval, "the interval")
        self.interval = interval
        self.lock = threading.RLock()
        # Unlike an Event, this queue may be written from a signal handler.
        self._wake: SimpleQueue[None] = SimpleQueue()
        self._has_run = False

    def add(self, actor: AnyActor) -> AnyActor:
        with self.lock:
            return super().add(actor)

    def remove(self, actor: Actor) -> None:
        with self.lock:
            super().remove(actor)

    def step(self, n: int = 1) -> None:
        with self.lock:
            super().step(n)

    def save(self, path: PathLike, encode: Convert | None = None) -> None:
        with self.lock:
            super().save(path, encode)

    def own_attributes(self) -> frozenset[str]:
        return super().own_attributes() | {"lock", "_wake", "_has_run"}

    def start(self) -> None:
        """Step k is due k intervals after the first. A module's exception is raised from here."""
        with self._running(), on_first_interrupt(self.stop):
            self._has_run = True
            due = time.monotonic()
            while not self._stop_asked:
                early = due - time.monotonic()
                if early > 0:
                    with suppress(Empty):
                        self._wake.get(timeout=early)
                    continue
                if self.interval and -early > MAX_CATCH_UP_SECONDS:
                    due += -early // self.interval * self.interval
                self.step()
                due += self.interval

    def stop(self) -> None:
        """End the run after the current step, even if this overtakes the thread that first starts it."""
        self._stop_asked = self.is_running or not self._has_run
        self._wake.put(None)
