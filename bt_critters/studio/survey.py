"""The latest look at the whole simulation. Looks are spaced so that they take little of its time."""

from __future__ import annotations

import time
from typing import Any

from bt_critters.studio.designing import describe_yard, workshops_of
from bt_critters.studio.minds import Mind
from bt_critters.studio.spaces import space_picture
from bt_critters.studio.subjects import Picture, Subject

FRAMES_PER_SECOND = 50
HOSTED_FRAMES_PER_SECOND = 15
_ROSTER_SECONDS = 0.5
_UNSEEN_SECONDS = 1.0
# Pictures take at most one part in this many of the simulation's time. A host has work of its own to do.
_PICTURE_RATIO, _HOSTED_PICTURE_RATIO = 40, 80


class Survey:
    """The simulation's thread takes it, and any other may read it. `query` filters the roster."""

    def __init__(self, subject: Subject, is_hosted: bool) -> None:
        self.subject, self.query = subject, ""
        self.frame_seconds = 1 / (HOSTED_FRAMES_PER_SECOND if is_hosted else FRAMES_PER_SECOND)
        self._ratio = _HOSTED_PICTURE_RATIO if is_hosted else _PICTURE_RATIO
        self.picture, self.roster = subject.picture(), subject.roster(self.query)
        self.programs, self.yard = subject.programs(), self._yard()
        self.is_stale = False
        self.due = self._roster_due = self._programs_due = 0.0

    def hurry(self) -> None:
        self.is_stale = True
        self.due = self._roster_due = self._programs_due = 0.0

    def take(self, watched: Mind | None, is_resting: bool, is_seen: bool) -> None:
        now, started = time.monotonic(), time.thread_time()
        self.picture = self.picture_of(watched)
        self.due = now + self._pause_after(started, self.frame_seconds if is_seen else _UNSEEN_SECONDS)
        least = _ROSTER_SECONDS / 5 if is_seen else _UNSEEN_SECONDS
        if is_resting or now >= self._roster_due:
            started = time.thread_time()
            self.roster = self.subject.roster(self.query)
            if watched:
                label = self.subject.label_of(watched)
                watched.label, watched.is_listed = label or watched.label, label is not None
            self._roster_due = now + 5 * self._pause_after(started, least)
        if is_resting or now >= self._programs_due:
            started = time.thread_time()
            self.programs, self.yard = self.subject.programs(), self._yard()
            self._programs_due = now + 10 * self._pause_after(started, least)
        self.is_stale = False

    def picture_of(self, watched: Mind | None, in_full: bool = False) -> Picture | None:
        """The world's map, or else one of the watched agent's space."""
        return self.subject.picture(in_full) or (space_picture(watched.agent) if watched else None)

    def _yard(self) -> dict[str, Any] | None:
        catalogue = self.subject.catalogue
        return describe_yard(catalogue, workshops_of(self.subject.world, catalogue)) if catalogue else None

    def _pause_after(self, started: float, least: float) -> float:
        return max(self._ratio * (time.thread_time() - started), least)
