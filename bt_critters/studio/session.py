"""Where the simulation's thread and the server's meet.

Only the simulation's thread touches the simulation, in `observe` and `hold`, which it calls between ticks.
The server's thread sets the pace, queues jobs with `ask`, and reads what has been captured.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.studio.breakpoints import Breakpoints
from bt_critters.studio.minds import Mind
from bt_critters.studio.pace import Pace, Stop
from bt_critters.studio.scene import Scene
from bt_critters.studio.subjects import Subject
from bt_critters.studio.survey import Survey
from bt_critters.studio.timeline import Timeline

MAX_WAITING_JOBS = 100
MAX_KEPT_TIMELINES = 8
DIED_OUT = Stop("every critter has died")
MAX_REWOUND_MAP_BYTES = 40_000


class Session:
    """With `is_hosted`, the host steps the subject. `version` changes whenever anything else does."""

    def __init__(self, subject: Subject, *, is_hosted: bool, running: bool, speed: int | None) -> None:
        self.pace, self.breakpoints = Pace(is_hosted, running, speed), Breakpoints()
        self.is_closed = False
        self.version, self._versions = 0, count(1)
        self._jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._woken, self._busy = threading.Event(), threading.Lock()
        self._ignore_ticks_until, self._ignored = 0.0, 0
        self.timeline: Timeline | None = None
        self._kept: dict[str, Timeline] = {}
        # Loose agents have no step but one agent's tick. Another counts them once the watched one has gone.
        self._step_counter: Timeline | None = None
        self.show(subject)
        self._detach = subject.attach(self._after_tick) if is_hosted else lambda: None
        self.wake()

    @property
    def subject(self) -> Subject:
        return self.survey.subject

    # For the server's thread.

    def touch(self) -> None:
        """Say that something has changed."""
        self.version, self._ignore_ticks_until = next(self._versions), 0.0
        self._woken.set()

    def ask(self, job: Callable[[], Any]) -> Future[Any]:
        """Have the simulation's thread do `job` between ticks."""
        if len(self._jobs) >= MAX_WAITING_JOBS:
            raise Error("the host has not ticked since your earlier changes; let it tick first")
        self._jobs.append((job, future := Future[Any]()))
        self.wake()
        return future

    def wake(self) -> None:
        """Have the simulation's thread come to `serve` soon, even if the watched agent no longer ticks."""
        self._ignore_ticks_until = 0.0
        self._woken.set()
        if self.pace.is_hosted:
            self.subject.before_next_tick(self._between_ticks)

    def set_running(self, running: bool) -> None:
        if running:
            self.clear_stop()
        self.pace.running = running
        self.touch()

    def clear_stop(self) -> None:
        self.pace.stop = None
        if self.timeline:
            self.timeline.cursor = None

    def count_viewer(self, change: int) -> None:
        self.pace.count_viewer(change)
        self.survey.hurry()
        self.wake()

    def close(self) -> None:
        """Let the host go. It drops the trace at its next tick."""
        self.is_closed = True
        self.wake()

    # For the simulation's thread.

    def show(self, subject: Subject) -> None:
        """Start afresh with this subject."""
        self.select(None)
        self._kept.clear()
        self.survey = Survey(subject, self.pace.is_hosted)
        self.steps, self.pace.steps_owed = subject.steps or 0, 0
        self.select(subject.first())
        self.survey.hurry()

    def select(self, mind: Mind | None) -> None:
        """The last few timelines are kept, and carry on if their agents are selected again."""
        self._count_steps_by(None)
        if old := self.timeline:
            old.close()
            self._kept = dict([*self._kept.items(), (old.mind.key, old)][-MAX_KEPT_TIMELINES:])
        self.pace.stop = None
        timeline = self._kept.pop(mind.key, None) if mind else None
        if mind and not (timeline and timeline.mind.is_alive and not timeline.is_outdated):
            timeline = self._new_timeline(mind)
        if timeline:
            timeline.open(self._listener)
        self._use(timeline)

    def select_key(self, key: str) -> None:
        if not (self.timeline and self.timeline.is_alive and self.timeline.mind.key == key):
            self.select(self.subject.mind(key))

    def observe(self) -> None:
        """Take note of the step that has just ended, and pause if it hit a breakpoint."""
        subject, pace = self.subject, self.pace
        steps = self.steps + self._ignored + 1 if subject.steps is None else subject.steps
        self._ignored = 0
        pace.count_step()
        subject.record()
        timeline, picture = self._follow(), self.survey.picture
        may_skip = pace.is_flat_out and not self.breakpoints.points
        moment = (
            timeline.capture(steps, steps - self.steps, may_skip) if timeline and timeline.is_alive else None
        )
        if moment and not pace.is_flat_out and picture and len(picture.hexes) <= MAX_REWOUND_MAP_BYTES:
            moment.picture = self.survey.picture_of(timeline.mind if timeline else None, in_full=True)
        if (
            timeline
            and moment
            and pace.is_attended
            and (hit := self.breakpoints.test(timeline.scene, moment))
        ):
            self.halt(hit)
        # The count changes last, so that no page shows it with the tick before.
        self.steps, self.survey.is_stale, self.version = steps, True, next(self._versions)

    def halt(self, stop: Stop) -> None:
        self.pace.stop, self.pace.running, self.pace.steps_owed = stop, False, 0
        self.version = next(self._versions)

    def hold(self) -> None:
        """Do the waiting jobs, and stay here until the next step is due."""
        while True:
            self.serve()
            if not (self.pace.is_flat_out or self.pace.is_attended):
                self.pace.speed = None
                self.set_running(True)
            # A pause in a gap of the timeline runs on to a traced tick, so that the mind shown is the map's.
            is_behind = self.timeline and self.timeline.is_behind and not self.pace.stop
            if self.is_closed or is_behind or (delay := self.pace.delay()) <= 0:
                return
            self.wait(delay)

    def wait(self, seconds: float) -> None:
        self._woken.wait(seconds)
        self._woken.clear()

    def serve(self) -> None:
        if self.is_closed:
            self._detach()
            self.select(None)
            return
        while self._jobs:
            self._do(*self._jobs.popleft())
        if self.survey.is_stale and (self.pace.is_resting or time.monotonic() >= self.survey.due):
            self.steps = self.subject.steps or self.steps
            self._follow()
            watched = self.timeline.mind if self.timeline else None
            self.survey.take(watched, self.pace.is_resting, self.pace.viewers > 0)
            if self.timeline is None and (first := self.subject.first()):
                self.select(first)
            elif self.timeline and (
                self.timeline.is_behind or self.timeline.is_alive != self.timeline.mind.is_alive
            ):
                self.timeline.look()
            if self._listener and self.timeline:
                counter = self._step_counter
                if self.timeline.is_alive:
                    self._count_steps_by(None)
                elif not (counter and counter.mind.is_alive and self.subject.label_of(counter.mind)):
                    self._count_steps_by(self.subject.first())
            self.version = next(self._versions)

    def _do(self, job: Callable[[], Any], future: Future[Any]) -> None:
        try:
            if self.timeline:
                self.timeline.pause_trace(False)
            result = job()
            self.subject.record()
            if timeline := self._follow():
                timeline.look()
                self.breakpoints.look()
            if self.pace.stop is DIED_OUT and not self.subject.has_died_out:
                self.pace.stop = None
            self.survey.hurry()
            self.version = next(self._versions)
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _follow(self) -> Timeline | None:
        """Catch up with a reload, whether the studio or the host made it."""
        if (timeline := self.timeline) and timeline.is_outdated and timeline.mind.is_alive:
            timeline.close(successor := self._new_timeline(timeline.mind))
            self._use(successor)
            self.survey.hurry()
        return self.timeline

    def _new_timeline(self, mind: Mind) -> Timeline:
        return Timeline(mind, Scene(mind.tree, self.subject.program_of(mind)))

    def _count_steps_by(self, mind: Mind | None) -> None:
        if self._step_counter:
            self._step_counter.close()
        self._step_counter = self._new_timeline(mind) if mind else None
        if self._step_counter:
            self._step_counter.open(self._listener)

    def _use(self, timeline: Timeline | None) -> None:
        if timeline:
            self.breakpoints.bind(timeline.mind)
        self.timeline, self.version = timeline, next(self._versions)

    @property
    def _listener(self) -> Callable[[], None] | None:
        """A world says when its step ends. Loose agents have no step but the watched one's tick."""
        return self._after_tick if self.pace.is_hosted and self.subject.steps is None else None

    def _after_tick(self) -> None:
        """In a gap of the timeline there is nothing to do until the next frame."""
        if time.monotonic() < self._ignore_ticks_until:
            self.survey.is_stale, self._ignored = True, self._ignored + 1
            return
        self._on_hosts_thread(has_ticked=True)
        if self.timeline and self.timeline.is_in_gap and self.timeline.is_alive:
            self._ignore_ticks_until = min(self.survey.due, time.monotonic() + self.survey.frame_seconds)

    def _between_ticks(self) -> None:
        self.survey.is_stale = True
        if self.timeline is None or not self.pace.running:
            self.survey.hurry()
        self._on_hosts_thread(has_ticked=False)

    def _on_hosts_thread(self, has_ticked: bool) -> None:
        """If the host ticks on several threads, only one at a time comes in."""
        if not self._busy.acquire(blocking=False):
            return
        try:
            if has_ticked:
                self.observe()
            self.hold()
        except Exception as error:
            # A fault in looking must not bring the host down.
            self.pace.stop = Stop(f"The studio could not read this tick: {error!r}", is_error=True)
            self.version = next(self._versions)
        finally:
            self._busy.release()
