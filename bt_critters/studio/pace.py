"""When the simulation may take its next step. Either thread may set the controls."""

from __future__ import annotations

import math
import time
from typing import NamedTuple

# Long enough for a page to reload without losing its place.
RELEASE_SECONDS = 3.0
_RESTING_SECONDS = 0.5
_MOST_CATCH_UP_SECONDS = 0.25


class Stop(NamedTuple):
    """Why the simulation paused by itself."""

    reason: str
    places: tuple[int, ...] = ()
    is_error: bool = False


class Pace:
    """`speed` is in steps a second, or None for flat out. A host is never held while nobody is looking."""

    def __init__(self, is_hosted: bool, running: bool, speed: int | None) -> None:
        self.is_hosted, self.running, self.speed = is_hosted, running, speed
        self.stop: Stop | None = None
        self.steps_owed = self.viewers = 0
        self._has_stepped = False
        self._due, self._release_at = 0.0, 0.0 if running else math.inf

    @property
    def is_resting(self) -> bool:
        return not (self.running or self.steps_owed)

    @property
    def is_flat_out(self) -> bool:
        return self.running and not self.speed

    @property
    def is_starting(self) -> bool:
        """The first step after installing compiles the world's kernel, which takes seconds."""
        return not (self.is_hosted or self._has_stepped or self.is_resting)

    @property
    def is_attended(self) -> bool:
        return not self.is_hosted or self.viewers > 0 or time.monotonic() < self._release_at

    def count_viewer(self, change: int) -> None:
        self._release_at = time.monotonic() + RELEASE_SECONDS
        self.viewers += change

    def count_step(self) -> None:
        self.steps_owed, self._has_stepped = max(self.steps_owed - 1, 0), True
        if self.speed:
            self._due = max(self._due + 1 / self.speed, time.monotonic() - _MOST_CATCH_UP_SECONDS)

    def delay(self) -> float:
        """How long to wait before asking again. The step is due once this is not above zero."""
        if self.steps_owed:
            return 0
        if not self.running:
            self._due = time.monotonic()
            return _RESTING_SECONDS
        return min(self._due - time.monotonic(), 1 / self.speed) if self.speed else 0
