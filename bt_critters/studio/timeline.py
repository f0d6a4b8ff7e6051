"""The recent ticks of the watched agent. The simulation's thread adds to it, and any other may read it."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Container, Sequence
from itertools import takewhile, zip_longest
from typing import Any

from bt_critters.agents.tracing.trace import DEFAULT_HISTORY, visits_in
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.python.host_objects import Shown
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.moments import Moment, describe, kept, settled
from bt_critters.studio.sampling import Sampler
from bt_critters.studio.scene import Scene

_GAP = object()


class Timeline:
    """It lasts for one version of one agent's tree; `is_outdated` says when that has ended."""

    def __init__(self, mind: Mind, scene: Scene) -> None:
        self.mind, self.scene = mind, scene
        self.name, self._agent = mind.name, mind.agent
        self.declared = mind.declared()
        self._moments: deque[Moment] = deque(maxlen=DEFAULT_HISTORY)
        self._latest_notes: object = None
        self.count = 0
        self._plan: Plan | None = None
        # The counts of the present trace with their values at its start, and the sums of earlier ones.
        self._counts: tuple[list[int], list[int], list[int]] = [], [], []
        self.is_in_gap = self._is_open = False
        # The tick that the pages have gone back to.
        self.cursor: int | None = None
        # The ticks since the latest moment.
        self.skipped = 0
        self.is_alive = True
        self.values: Groups = {}
        self._seen_at = 0.0

    @property
    def is_outdated(self) -> bool:
        if self._is_open and self._trace.plan is not self._plan:
            return True
        return self.mind.agent is not self._agent or self.mind.tree.definition is not self.scene.definition

    def open(self, after_tick: Callable[[], object] | None) -> None:
        """Start tracing, or share the host's trace. If the host stops that, another is started."""
        agent = self._agent
        is_ours = not agent.is_traced
        (trace := agent.trace()).is_only_watched = is_ours
        trace.listener, trace.after_stop = after_tick, lambda: self.open(after_tick) if agent.alive else None
        self._trace, self._is_open, self._plan = trace, True, self._plan or trace.plan
        self._latest_notes = trace[-1].notes if len(trace) and self._moments else None
        has_ticked = agent.now != self._seen_at
        self._perhaps_running: Container[int] = range(len(self.scene.places) * has_ticked)
        self.skipped += bool(self._moments and has_ticked)
        self._sampler = Sampler() if self.mind.can_pause_trace and trace.is_only_watched else None
        self._follow_counts()
        self.look()

    def close(self, successor: Timeline | None = None) -> None:
        """The timeline of the next version takes over the trace, which may hold a tick already."""
        trace, self._is_open = self._trace, False
        self.pause_trace(False)
        after_tick, trace.listener, trace.after_stop = trace.listener, None, None
        self._counts = [], [], self._all_counts()
        is_ours = trace.is_only_watched
        if is_ours and not (successor and successor._agent is self._agent):
            trace.stop()
        if successor:
            successor.open(after_tick)
            trace.is_only_watched = is_ours
            successor._sampler = self._sampler
            if self._moments and not self.skipped:
                running = [self.scene.paths[index] for index in self._moments[-1].tick.running]
                successor._perhaps_running = successor.scene.indexes(running)

    def look(self) -> None:
        """Take note of the variables as they are now."""
        self.is_alive = self.mind.is_alive
        if not self.is_alive:
            return
        try:
            self.values = {group: kept(values) for group, values in self.mind.values().items() if values}
        except Exception as error:
            # Reading runs the host's code, such as a module's `summary`. Looking must not break its run.
            self.values = {"Could not be read": {type(error).__name__: Shown(error)}}

    def capture(self, step: int, ticks: int, may_skip: bool) -> Moment | None:
        """Keep the agent's latest tick, if it is new. With `may_skip`, very fast ticks are only sampled."""
        moment = None
        if self.is_in_gap:
            self.skipped, self._latest_notes = self.skipped + ticks, _GAP
        elif self._latest_notes is _GAP:
            # What a tick halted depends on the tick before, so the first after a gap cannot be shown.
            self.skipped, self._latest_notes = self.skipped + 1, None
            self.look()
        else:
            moment = self._keep_latest(step)
        if self._sampler:
            self.pause_trace(self._sampler.skips_next(ticks, may_skip and self._trace.is_only_watched))
        return moment

    def pause_trace(self, is_paused: bool) -> None:
        if is_paused != self.is_in_gap:
            self.is_in_gap = is_paused
            self.mind.pause_trace(is_paused)

    @property
    def is_behind(self) -> bool:
        """Whether the agent has moved on from the latest moment, or is about to."""
        return self.is_alive and (self.is_in_gap or self.skipped > 0)

    def _keep_latest(self, step: int) -> Moment | None:
        self.look()
        if not len(self._trace) or (tick := self._trace[-1]).notes is self._latest_notes:
            return None
        self._latest_notes, self.count = tick.notes, self.count + 1
        tick.notes = settled(tick.notes)
        self._follow_counts()
        self._moments.append(
            moment := Moment(self.count, tick, self.values, step, self._perhaps_running, self.skipped)
        )
        self.skipped, self._perhaps_running, self._seen_at = 0, (), tick.time
        return moment

    def moments(self) -> Sequence[Moment]:
        return list(self._moments.copy())

    def shown(self, moments: Sequence[Moment]) -> int:
        """The index of the moment that the pages show."""
        last = len(moments) - 1
        return last if self.cursor is None else min(max(self.cursor - moments[0].number, 0), last)

    def describe(self, moments: Sequence[Moment], at: int) -> dict[str, Any]:
        unbroken = takewhile(lambda before: not moments[before + 1].skipped, reversed(range(at)))
        return describe(self.name, moments[at], (moments[before].tick for before in unbroken))

    def visits(self, later: Sequence[Moment] = ()) -> list[int]:
        """For each place, leaving out the `later` moments."""
        counts = self._all_counts()
        for note in (note for moment in later for note in moment.tick.notes if isinstance(note, int)):
            counts[note] -= 1
        visits = visits_in(self._plan.events if self._plan else (), counts)
        return [visits[place.index] for place in self.scene.places]

    def _all_counts(self) -> list[int]:
        return [now - start + earlier for now, start, earlier in zip_longest(*self._counts, fillvalue=0)]

    def _follow_counts(self) -> None:
        """A trace has new counts after a reset, and the host's may have counted before we came."""
        if self._trace.counts is not self._counts[0]:
            start = [] if self._counts[0] or not self._moments else list(self._trace.counts)
            self._counts = self._trace.counts, start, self._all_counts()
