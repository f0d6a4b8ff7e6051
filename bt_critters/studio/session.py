"""Where the simulation's thread and the server's meet.

Only the simulation's thread touches the simulation, in `observe` and `hold`, which it calls between ticks.
The server's thread sets the controls, queues jobs with `ask`, and reads what has been captured.
"""

from __future__ import annotations

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from bt_critters.base.errors import Error
from bt_critters.studio.breakpoints import Breakpoint, ExpressionBreakpoint, NodeBreakpoint
from bt_critters.studio.minds import Mind
from bt_critters.studio.scene import Path
from bt_critters.studio.subjects import Picture, Subject
from bt_critters.studio.timeline import Timeline

# Long enough for a page to reload without losing its place.
RELEASE_SECONDS = 3.0
MAX_WAITING_JOBS = 100
MAX_REWOUND_MAP_BYTES = 40_000
FRAMES_PER_SECOND = 50
HOSTED_FRAMES_PER_SECOND = 15
_ROSTER_SECONDS = 0.5
_UNSEEN_SECONDS = 1.0
_MOST_CATCH_UP_SECONDS = 0.25
# Pictures take at most one part in this many of the simulation's time. A host has work of its own to do.
_PICTURE_RATIO, _HOSTED_PICTURE_RATIO = 40, 80


class Stop(NamedTuple):
    """Why the simulation paused by itself."""

    reason: str
    place: int | None = None
    is_error: bool = False


class Session:
    """With `is_hosted`, the host steps the subject, and is never held while nobody is looking."""

    def __init__(self, subject: Subject, *, is_hosted: bool, running: bool, speed: int | None) -> None:
        self.is_hosted, self.running, self.speed = is_hosted, running, speed
        self.breakpoints: tuple[Breakpoint, ...] = ()
        self.frame_seconds = 1 / (HOSTED_FRAMES_PER_SECOND if is_hosted else FRAMES_PER_SECOND)
        self._picture_ratio = _HOSTED_PICTURE_RATIO if is_hosted else _PICTURE_RATIO
        self.query = ""
        self.is_closed = self._has_stepped = False
        self.version = 0
        self.viewers = 0
        self._versions = count(1)
        self._release_at = 0.0 if running else math.inf
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._wake, self._busy = threading.Event(), threading.Lock()
        self._due = self._aloof_until = 0.0
        self.timeline: Timeline | None = None
        self.stop: Stop | None = None
        # The tick that the pages have gone back to.
        self.cursor: int | None = None
        self.show(subject)
        self._detach = subject.attach(self._after_tick) if is_hosted else lambda: None
        self._knock()

    # For the server's thread.

    @property
    def is_starting(self) -> bool:
        """The first step after installing compiles the world's kernel, which takes seconds."""
        return not (self.is_hosted or self._has_stepped) and bool(self.running or self.steps_owed)

    def touch(self) -> None:
        """Say that something has changed."""
        self.version, self._aloof_until = next(self._versions), 0.0
        self._wake.set()

    def ask(self, job: Callable[[], Any]) -> Future[Any]:
        """Have the simulation's thread do `job` between ticks."""
        if len(self._jobs) >= MAX_WAITING_JOBS:
            raise Error("the host has not ticked since your earlier changes; let it tick first")
        self._jobs.append((job, future := Future[Any]()))
        self.nudge()
        return future

    def nudge(self) -> None:
        self._aloof_until = 0.0
        self._wake.set()
        self._knock()

    def set_running(self, running: bool) -> None:
        if running:
            self.stop, self.cursor = None, None
        self.running = running
        self.touch()

    def count_viewer(self, change: int) -> None:
        self._release_at = time.monotonic() + RELEASE_SECONDS
        self.viewers += change
        self._picture_at = self._roster_at = 0.0
        self.nudge()

    def close(self) -> None:
        """Let the host go. It drops the trace at its next tick."""
        self.is_closed = True
        self.nudge()

    # For the simulation's thread.

    def show(self, subject: Subject) -> None:
        """Start afresh with this subject."""
        self.select(None)
        self.subject, self.steps, self.steps_owed = subject, subject.steps or 0, 0
        self.picture: Picture | None = subject.picture()
        self.roster = subject.roster(self.query)
        self._picture_at = self._roster_at = 0.0
        self._is_stale = False
        self.select(subject.first())

    def select(self, mind: Mind | None) -> None:
        if self.timeline:
            self.timeline.close()
        self.stop = None
        self._use(Timeline(mind, self._listener) if mind else None)

    def select_key(self, key: str) -> None:
        """Selecting the watched agent again keeps its timeline."""
        if not (self.timeline and self.timeline.is_alive and self.timeline.mind.key == key):
            self.select(self.subject.mind(key))

    def observe(self) -> None:
        """Take note of the step that has just ended, and pause if it hit a breakpoint."""
        subject, before = self.subject, self.steps
        self.steps = self.steps + 1 if subject.steps is None else subject.steps
        self.steps_owed = max(self.steps_owed - 1, 0)
        self._has_stepped = True
        subject.record()
        timeline = self._follow()
        is_unhurried = bool(self.speed or not self.running)
        may_skip = not (is_unhurried or self.breakpoints)
        moment = timeline.capture(self.steps - before, may_skip) if timeline and timeline.is_alive else None
        if moment and is_unhurried and self.picture and len(self.picture.hexes) <= MAX_REWOUND_MAP_BYTES:
            moment.picture = subject.picture()
        if timeline and moment and self.breakpoints and self._is_attended():
            # All are tested, because an expression must know whether it held on the tick before.
            for hit in [it for it in self.breakpoints if it.is_hit(timeline.scene, moment.tick)][:1]:
                place = timeline.scene.index_of[hit.path] if isinstance(hit, NodeBreakpoint) else None
                self.halt(Stop(hit.text, place))
        if self.speed:
            self._due = max(self._due + 1 / self.speed, time.monotonic() - _MOST_CATCH_UP_SECONDS)
        self._is_stale, self.version = True, next(self._versions)

    def halt(self, stop: Stop) -> None:
        self.stop, self.running, self.steps_owed = stop, False, 0
        self.version = next(self._versions)

    def hold(self) -> None:
        """Do the waiting jobs, and stay here until the next step is due."""
        while True:
            self.serve()
            if self.is_closed or (delay := self._delay()) <= 0:
                return
            self.wait(delay)

    def wait(self, seconds: float) -> None:
        self._wake.wait(seconds)
        self._wake.clear()

    def serve(self) -> None:
        if self.is_closed:
            self._detach()
            self.select(None)
            return
        while self._jobs:
            self._do(*self._jobs.popleft())
        now = time.monotonic()
        is_resting = not (self.running or self.steps_owed)
        if self._is_stale and (is_resting or now >= self._picture_at):
            self._refresh(now, is_resting)

    def _do(self, job: Callable[[], Any], future: Future[Any]) -> None:
        try:
            if self.timeline:
                self.timeline.pause_trace(False)
            result = job()
            if timeline := self._follow():
                timeline.look()
            self._is_stale, self._picture_at, self._roster_at = True, 0.0, 0.0
            self.version = next(self._versions)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _refresh(self, now: float, is_resting: bool) -> None:
        started = time.thread_time()
        self.steps = self.subject.steps or self.steps
        if self.timeline is None and (first := self.subject.first()):
            self.select(first)
        elif self.timeline and self.timeline.is_behind:
            self.timeline.look()
        self.picture = self.subject.picture()
        self._picture_at = now + self._pause_after(started, self.frame_seconds)
        if is_resting or now >= self._roster_at:
            started = time.thread_time()
            self.roster = self.subject.roster(self.query)
            self._roster_at = now + 5 * self._pause_after(started, _ROSTER_SECONDS / 5)
        self._is_stale, self.version = False, next(self._versions)

    def _pause_after(self, started: float, least: float) -> float:
        return max(
            self._picture_ratio * (time.thread_time() - started), least if self.viewers else _UNSEEN_SECONDS
        )

    def _delay(self) -> float:
        if (self.speed or not self.running) and not self._is_attended():
            self.speed = None
            self.set_running(True)
        # A pause in a gap of the timeline runs on to a traced tick, so that the mind shown is the map's.
        if self.steps_owed or (self.timeline and self.timeline.is_behind and not self.stop):
            return 0
        if not self.running:
            self._due = time.monotonic()
            return _ROSTER_SECONDS
        return min(self._due - time.monotonic(), 1 / self.speed) if self.speed else 0

    def _is_attended(self) -> bool:
        return not self.is_hosted or self.viewers > 0 or time.monotonic() < self._release_at

    def _follow(self) -> Timeline | None:
        """Catch up with a reload, whether the studio or the host made it."""
        if (timeline := self.timeline) and timeline.is_outdated and timeline.mind.is_alive:
            self._use(timeline.follow(self._listener))
        return self.timeline

    def _use(self, timeline: Timeline | None) -> None:
        before = self.timeline
        if (
            timeline is None
            or before is None
            or timeline.scene.definition.name != before.scene.definition.name
        ):
            self.folds: frozenset[Path] = frozenset(timeline.scene.first_folds() if timeline else ())
        self.cursor = None
        for point in self.breakpoints:
            if timeline and isinstance(point, ExpressionBreakpoint):
                with suppress(Error):
                    point.bind(timeline.mind, timeline.scene)
        self.timeline, self.version = timeline, next(self._versions)

    @property
    def _listener(self) -> Callable[[], None] | None:
        """A world says when its step ends. Loose agents have no step but the watched one's tick."""
        return self._after_tick if self.is_hosted and self.subject.steps is None else None

    def _knock(self) -> None:
        if self.is_hosted:
            self.subject.knock(self._between_ticks)

    def _after_tick(self) -> None:
        """In a gap of the timeline there is nothing to do until the next frame."""
        if time.monotonic() < self._aloof_until:
            self._is_stale = True
            return
        self._as_guest(has_ticked=True)
        if self.timeline and self.timeline.is_in_gap and self.timeline.is_alive:
            self._aloof_until = min(self._picture_at, time.monotonic() + self.frame_seconds)

    def _between_ticks(self) -> None:
        self._is_stale = True
        if self.timeline is None:
            self._picture_at = 0.0
        self._as_guest(has_ticked=False)

    def _as_guest(self, has_ticked: bool) -> None:
        """Work on the host's thread. If it ticks on several, only one at a time comes in."""
        if not self._busy.acquire(blocking=False):
            return
        try:
            if has_ticked:
                self.observe()
            self.hold()
        except Exception as error:
            # A fault in looking must not bring the host down.
            self.stop = Stop(f"The studio could not read this tick: {error!r}", is_error=True)
            self.version = next(self._versions)
        finally:
            self._busy.release()
