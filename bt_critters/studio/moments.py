"""One tick with the variables that it left, kept so that it cannot change, and put as a page wants it."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from bt_critters.agents.space.space import Sighting
from bt_critters.agents.tracing.explanation import explain
from bt_critters.agents.tracing.showing import show
from bt_critters.agents.tracing.trace import Notes, TickTrace
from bt_critters.compiler.plan import Event, Plan
from bt_critters.compiler.python.host_objects import UNCHANGING, Shown
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING
from bt_critters.nodes.rules import rules
from bt_critters.studio.minds import Groups
from bt_critters.studio.subjects import Picture

MAX_SHOWN_VALUES = 200
MAX_SHOWN_ITEMS = 200
MAX_SHOWN_CHARACTERS = 2000
_STRIP_CELLS = 250
_LONGEST_WORDS = 80
_MOST_NESTED_ITEMS = 30
# By answer: failure, success, running, skipped. Halted is `h`, waiting is `w`, and not ticked is `.`.
_LETTERS = "fsrk"
_LASTING = UNCHANGING | {Sighting}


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


def colours(tick: TickTrace, cut_short: Place | None = None) -> dict[str, Any]:
    states = ["."] * len(tick.places)
    for index, answer in tick.statuses.items():
        states[index] = _LETTERS[answer]
    for index in tick.frozen:
        states[index] = "w"
    for index in (*tick.halted, *(it.index for it in (cut_short.lineage if cut_short else ()))):
        states[index] = "h"
    return {"states": "".join(states), "barred": [index for index in tick.statuses if tick.was_barred(index)]}


def describe(name: str, moment: Moment, earlier: Iterator[TickTrace]) -> dict[str, Any]:
    """`earlier` gives the ticks before, latest first."""
    tick, places = moment.tick, moment.tick.places
    is_idle = (
        places[0].node.kind is rules
        and not moment.doing
        and isinstance(tick.plan, Plan)
        and tick.plan.definition.critter
    )
    thinking = [index for index in tick.statuses if hasattr(places[index].node.value, "outputs")]
    return {
        "number": moment.number,
        "step": moment.step,
        "time": tick.time,
        "skipped": moment.skipped,
        **colours(tick, moment.cut_short),
        "doing": moment.doing,
        "why": explain(name, tick, earlier) + "\nNo rule held, so it waited." * bool(is_idle),
        "values": in_words(moment.values),
        "brains": {index: _activations(tick, index) for index in thinking},
    }


def describe_all(
    name: str, moments: Iterable[Moment], before: Iterable[TickTrace] = ()
) -> Iterator[dict[str, Any]]:
    """Of earlier ticks that took one path, an explanation needs only the latest."""
    earlier: dict[object, TickTrace] = {}

    def note(tick: TickTrace) -> None:
        path = tuple(tick.statuses), frozenset(tick.running)
        earlier.pop(path, None)
        earlier[path] = tick

    for tick in before:
        note(tick)
    for moment in moments:
        if moment.skipped:
            earlier.clear()
        yield describe(name, moment, reversed(earlier.values()))
        note(moment.tick)


def sightings(tick: TickTrace) -> list[tuple[list[float], str]]:
    """Where each agent stood that a `pick` looked at, and whether it was chosen, passed or refused."""
    return [
        (
            list(it.item.position[:2]),
            "chosen" if it.item == pick.chosen else "refused" if it.score is None else "passed",
        )
        for pick in tick.picks.values()
        for it in pick.candidates[:MAX_SHOWN_ITEMS]
        if isinstance(it.item, Sighting)
    ]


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


def kept(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """The values in a form that the simulation can no longer change."""
    if len(values) <= MAX_SHOWN_VALUES and UNCHANGING.issuperset(map(type, values.values())):
        return dict(values)
    return {name: _put_into_words(value) for name, value in islice(values.items(), MAX_SHOWN_VALUES)}


def settled(notes: Notes) -> Notes:
    """A trace refers to the host's objects, which will change, and which no other thread may touch."""
    return [
        note if isinstance(note, int) or type(note[1]) in _LASTING else (note[0], _settled(note[1]))
        for note in notes
    ]


def _settled(value: object) -> object:
    if not isinstance(value, TickTrace):
        return _put_into_words(value)
    # The part of the tick that a tree in a variable took.
    guest = copy(value)
    guest.notes = settled(value.notes)
    return guest


def _put_into_words(value: Any) -> Shown:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if type(value) in UNCHANGING:
        return Shown(_in_full(value))
    if isinstance(value, list | tuple) and UNCHANGING.issuperset(map(type, first := value[:MAX_SHOWN_ITEMS])):
        rest = [f"and {len(value) - len(first):,} more"] * (len(value) > len(first))
        return Shown(f"[{', '.join([*map(show, first), *rest])}]")
    brief = reprlib.Repr()
    brief.maxother = brief.maxstring = _LONGEST_WORDS
    brief.maxdict = brief.maxlist = brief.maxtuple = brief.maxset = _MOST_NESTED_ITEMS
    brief.maxlevel = 2
    return Shown(brief.repr(value))


def _activations(tick: TickTrace, index: int) -> dict[str, float]:
    from bt_critters.brains.lowering import traced_values

    return {name: value for name, value in traced_values(tick, index).items() if math.isfinite(value)}
