"""The recent ticks of the watched agent. The simulation's thread adds to it, and any other may read it."""

from __future__ import annotations

import math
import reprlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile
from typing import Any

from bt_critters.agents.explanation import explain
from bt_critters.agents.tracing import DEFAULT_HISTORY, Notes, TickTrace, Trace, show
from bt_critters.compiler.plan import Event
from bt_critters.compiler.python.host_objects import UNCHANGING, Shown
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.sampling import Sampler
from bt_critters.studio.scene import Scene
from bt_critters.studio.subjects import Picture

MAX_SHOWN_VALUES = 200
_STRIP_CELLS = 250
_LONGEST_WORDS = 80
# By answer: failure, success, running, skipped. Halted is `h`, and not ticked is `.`.
_LETTERS = "fsrk"
_GAP = object()


@dataclass
class Moment:
    number: int
    tick: TickTrace
    values: Groups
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
        """The last action that the tick reached, or else its last leaf. This decodes only the tick's end."""
        if self.cut_short:
            return self.cut_short.index
        last_leaf = 0
        for event in self._latest_events():
            if event.answer is not None and not event.place.children:
                if event.place.node.kind.family == "action" and not self.tick.was_barred(event.place.index):
                    return event.place.index
                last_leaf = last_leaf or event.place.index
        return last_leaf

    def _latest_events(self) -> Iterator[Event]:
        events = self.tick.plan.events
        return (events[note[0] if isinstance(note, tuple) else note] for note in reversed(self.tick.notes))


class Timeline:
    """It lasts for one version of one agent's tree; `is_outdated` says when that has ended."""

    def __init__(self, mind: Mind, after_tick: Callable[[], object] | None) -> None:
        self.mind, self.scene = mind, Scene.of(mind)
        self._name = mind.name
        self._is_the_hosts: bool = mind.agent.is_traced
        self._trace: Trace = mind.agent.trace()
        self._trace.listener = after_tick
        # The copy keeps this version's plan and counts together, whatever a reload does to the trace.
        self.counter = copy(self._trace)
        self._moments: deque[Moment] = deque(maxlen=DEFAULT_HISTORY)
        self._latest_notes: object = None
        self._count = 0
        self._sampler = Sampler() if mind.can_pause_trace and not self._is_the_hosts else None
        self.is_in_gap = False
        # The tick that the pages have gone back to.
        self.cursor: int | None = None
        # The ticks since the latest moment.
        self.skipped = 0
        self.is_alive = True
        self.values: Groups = {}
        self.look()

    @property
    def is_outdated(self) -> bool:
        return self._trace.counts is not self.counter.counts or not self._trace.active

    def close(self) -> None:
        self._trace.listener = None
        if not self._is_the_hosts:
            self._trace.stop()

    def follow(self, after_tick: Callable[[], object] | None) -> Timeline:
        """The timeline of the next version. It takes over the trace, which may hold a tick already."""
        successor = Timeline(self.mind, after_tick)
        successor._is_the_hosts = self._is_the_hosts and self._trace.active
        return successor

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

    def capture(self, ticks: int, may_skip: bool) -> Moment | None:
        """Keep the agent's latest tick, if it is new. With `may_skip`, very fast ticks are only sampled."""
        moment = None
        if self.is_in_gap:
            self.skipped, self._latest_notes = self.skipped + ticks, _GAP
        elif self._latest_notes is _GAP:
            # What a tick halted depends on the tick before, so the first after a gap cannot be shown.
            self.skipped, self._latest_notes = self.skipped + 1, None
            self.look()
        else:
            moment = self._keep_latest()
        if self._sampler:
            self.pause_trace(self._sampler.skips_next(ticks, may_skip))
        return moment

    def pause_trace(self, is_paused: bool) -> None:
        if is_paused != self.is_in_gap:
            self.is_in_gap = is_paused
            self.mind.pause_trace(is_paused)

    @property
    def is_behind(self) -> bool:
        """Whether the agent has moved on from the latest moment, or is about to."""
        return self.is_alive and (self.is_in_gap or self.skipped > 0)

    def _keep_latest(self) -> Moment | None:
        self.look()
        if not len(self._trace) or (tick := self._trace[-1]).notes is self._latest_notes:
            return None
        self._latest_notes, self._count = tick.notes, self._count + 1
        tick.notes = _settled(tick.notes)
        self._moments.append(moment := Moment(self._count, tick, self.values, self.skipped))
        self.skipped = 0
        return moment

    def moments(self) -> Sequence[Moment]:
        return list(self._moments.copy())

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
        for index in tick.halted:
            states[index] = "h"
        for place in moment.cut_short.lineage if moment.cut_short else ():
            states[place.index] = "h"
        thinking = [index for index in tick.statuses if places[index].node.kind.form is Form.BRAIN]
        return {
            "number": moment.number,
            "time": tick.time,
            "skipped": moment.skipped,
            "states": "".join(states),
            "doing": moment.doing,
            "why": explain(self._name, tick, earlier),
            "values": in_words(moment.values),
            "brains": {index: _activations(tick, index) for index in thinking},
        }

    def visits(self) -> list[int]:
        visits = self.counter.visits
        return [visits[place.index] for place in self.scene.places]


def strip(moments: Sequence[Moment]) -> list[int | None]:
    """What the agent was doing at evenly spaced ticks, the same ones as time goes on. None marks a gap."""
    stride = math.ceil(len(moments) / _STRIP_CELLS) or 1
    gaps = {moment.number // stride for moment in moments if moment.skipped}
    shown = moments[-moments[0].number % stride :: stride]
    return [None if moment.number // stride in gaps else moment.doing for moment in shown]


def in_words(groups: Groups) -> dict[str, dict[str, str]]:
    return {
        group: {
            str(name): str(value) if isinstance(value, Shown) or group == "Critter" else show(value)
            for name, value in values.items()
        }
        for group, values in groups.items()
    }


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
        return Shown(show(value))
    if isinstance(value, list | tuple) and len(value) <= 20 and UNCHANGING.issuperset(map(type, value)):
        return Shown(f"[{', '.join(map(show, value))}]")
    brief = reprlib.Repr()
    brief.maxother = _LONGEST_WORDS
    return Shown(brief.repr(value))


def _activations(tick: TickTrace, index: int) -> dict[str, float]:
    from bt_critters.brains.lowering import traced_values

    return {name: value for name, value in traced_values(tick, index).items() if math.isfinite(value)}
