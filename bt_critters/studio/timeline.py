"""The recent ticks of the watched agent. The simulation's thread adds to it, and any other may read it."""

from __future__ import annotations

import math
import reprlib
from collections import deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile, zip_longest
from typing import Any

from bt_critters.agents.tracing.explanation import explain
from bt_critters.agents.tracing.trace import DEFAULT_HISTORY, Notes, TickTrace, show, visits_in
from bt_critters.compiler.plan import Event, Plan
from bt_critters.compiler.python.host_objects import UNCHANGING, Shown
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING
from bt_critters.nodes.rules import rules
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.sampling import Sampler
from bt_critters.studio.scene import Scene
from bt_critters.studio.subjects import Picture

MAX_SHOWN_VALUES = 200
MAX_SHOWN_ITEMS = 200
MAX_SHOWN_CHARACTERS = 2000
_STRIP_CELLS = 250
_LONGEST_WORDS = 80
# By answer: failure, success, running, skipped. Halted is `h`, waiting is `w`, and not ticked is `.`.
_LETTERS = "fsrk"
_GAP = object()


@dataclass
class Moment:
    number: int
    tick: TickTrace
    values: Groups
    # The count that the page showed when it happened.
    step: int
    # After a tick that this trace did not see, the nodes that may have been running on that one.
    perhaps_running: Container[int]
    # How many ticks are missing between the moment before and this one.
    skipped: int = 0
    picture: Picture | None = None

    @cached_property
    def cut_short(self) -> Place | None:
        """The node in which the tick ended without an answer, as it does when an action kills a critter."""
        last = next(self._latest_events(), None)
        return last.place if last and last.answer is None and 0 not in self.tick.statuses else None

    @cached_property
    def doing(self) -> int:
        """What is running, or else the last action that the tick reached, or its last leaf, or the root."""
        if self.cut_short:
            return self.cut_short.index
        last_leaf, running = 0, None
        for event in self._latest_events():
            place = event.place
            if event.answer is RUNNING and place.parent is running:
                running = place
                if not place.children:
                    break
            elif event.answer is not None and not (running or place.children or self._was_barred(place)):
                if place.node.kind.family == "action":
                    return place.index
                last_leaf = last_leaf or place.index
        return running.index if running else last_leaf

    def starts(self, index: int) -> bool:
        """Whether this node began a run."""
        tick = self.tick
        answers = [answer for place, answer in tick.answers if place == index]
        if not answers or tick.was_barred(index):
            return False
        if any(answer is not RUNNING for answer in answers[:-1]):
            return True
        # A plain function keeps no state, so the trace cannot tell whether it was running.
        unsure = [it for it in tick.running if it in self.perhaps_running and not any(tick.plan.spans[it])]
        return index not in tick.running_before.union(
            above.index for it in unsure for above in tick.places[it].lineage
        )

    def _was_barred(self, place: Place) -> bool:
        """This spares most ticks from being decoded in full."""
        return place.node.when is not None and self.tick.was_barred(place.index)

    def _latest_events(self) -> Iterator[Event]:
        events = self.tick.plan.events
        return (events[note[0] if isinstance(note, tuple) else note] for note in reversed(self.tick.notes))


class Timeline:
    """It lasts for one version of one agent's tree; `is_outdated` says when that has ended."""

    def __init__(self, mind: Mind, scene: Scene) -> None:
        self.mind, self.scene = mind, scene
        self._name, self._agent = mind.name, mind.agent
        self._moments: deque[Moment] = deque(maxlen=DEFAULT_HISTORY)
        self._latest_notes: object = None
        self._count = 0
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
            self.values = {group: _kept(values) for group, values in self.mind.values().items() if values}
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
        self._latest_notes, self._count = tick.notes, self._count + 1
        tick.notes = _settled(tick.notes)
        self._follow_counts()
        self._moments.append(
            moment := Moment(self._count, tick, self.values, step, self._perhaps_running, self.skipped)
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
        return self._describe(moments[at], (moments[before].tick for before in unbroken))

    def describe_all(self) -> Iterator[dict[str, Any]]:
        """Of earlier ticks that took one path, an explanation needs only the latest."""
        earlier: dict[object, TickTrace] = {}
        for moment in self.moments():
            if moment.skipped:
                earlier.clear()
            yield self._describe(moment, reversed(earlier.values()))
            path = tuple(moment.tick.statuses), frozenset(moment.tick.running)
            earlier.pop(path, None)
            earlier[path] = moment.tick

    def _describe(self, moment: Moment, earlier: Iterator[TickTrace]) -> dict[str, Any]:
        places = self.scene.places
        tick, states = moment.tick, ["."] * len(places)
        for index, answer in tick.statuses.items():
            states[index] = _LETTERS[answer]
        for index in tick.frozen:
            states[index] = "w"
        for index in tick.halted:
            states[index] = "h"
        for place in moment.cut_short.lineage if moment.cut_short else ():
            states[place.index] = "h"
        is_idle = (
            self.scene.definition.critter is not None and places[0].node.kind is rules and not moment.doing
        )
        thinking = [index for index in tick.statuses if places[index].node.kind.form is Form.BRAIN]
        return {
            "number": moment.number,
            "step": moment.step,
            "time": tick.time,
            "skipped": moment.skipped,
            "states": "".join(states),
            "barred": [index for index in tick.statuses if tick.was_barred(index)],
            "doing": moment.doing,
            "why": explain(self._name, tick, earlier) + "\nNo rule held, so it waited." * is_idle,
            "values": in_words(moment.values),
            "brains": {index: _activations(tick, index) for index in thinking},
        }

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


def strip(moments: Sequence[Moment]) -> list[int | None]:
    """What the agent was doing at evenly spaced ticks, the same ones as time goes on. None marks a gap."""
    stride = math.ceil(len(moments) / _STRIP_CELLS) or 1
    gaps = {moment.number // stride for moment in moments if moment.skipped}
    shown = moments[-moments[0].number % stride :: stride]
    return [None if moment.number // stride in gaps else moment.doing for moment in shown]


def in_words(groups: Groups) -> dict[str, dict[str, str]]:
    return {
        group: {
            str(name): str(value) if isinstance(value, Shown) or group == "Critter" else _in_full(value)
            for name, value in values.items()
        }
        for group, values in groups.items()
    }


def _in_full(value: object) -> str:
    """A text has room here, which it lacks in a sentence."""
    return repr(value) if isinstance(value, str) and len(value) <= MAX_SHOWN_CHARACTERS else show(value)


def _kept(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """The values in a form that the simulation can no longer change."""
    if len(values) <= MAX_SHOWN_VALUES and UNCHANGING.issuperset(map(type, values.values())):
        return dict(values)
    return {name: _put_into_words(value) for name, value in islice(values.items(), MAX_SHOWN_VALUES)}


def _settled(notes: Notes) -> Notes:
    """A trace refers to the host's objects, which will change, and which no other thread may touch."""
    return [
        note if isinstance(note, int) or type(note[1]) in UNCHANGING else (note[0], _put_into_words(note[1]))
        for note in notes
    ]


def _put_into_words(value: Any) -> Shown:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) in UNCHANGING:
        return Shown(_in_full(value))
    if isinstance(value, list | tuple) and UNCHANGING.issuperset(map(type, first := value[:MAX_SHOWN_ITEMS])):
        rest = [f"and {len(value) - len(first):,} more"] * (len(value) > len(first))
        return Shown(f"[{', '.join([*map(show, first), *rest])}]")
    brief = reprlib.Repr()
    brief.maxother = _LONGEST_WORDS
    return Shown(brief.repr(value))


def _activations(tick: TickTrace, index: int) -> dict[str, float]:
    from bt_critters.brains.lowering import traced_values

    return {name: value for name, value in traced_values(tick, index).items() if math.isfinite(value)}
