"""The turn order, flattened to one list of calls for each phase so that a step is a bare loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from itertools import accumulate, chain
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bt_critters.worlds.actor import Actor
    from bt_critters.worlds.world import World

Calls = list[Callable[[], object]]
THINK, ACT = 0, 1
_ACTORS_PER_BLANK = 8


def nothing() -> None:
    """Stands in for the turn of an actor or module that was removed during the step."""


def run_calls(calls: Calls, world: World | None) -> None:
    """An exception gets a note that names the module, its actor and the step."""
    try:
        for call in calls:
            call()
    except Exception as error:
        module = getattr(call, "__self__", None)
        if (actor := getattr(module, "actor", None)) is not None:
            step = "" if world is None else f", in step {world.step_count}"
            hook = f"{getattr(module, 'name', '')}.{call.__name__}"
            error.add_note(f"raised by {hook} of actor {actor.label}{step}")
        raise


def call_each(calls: Iterable[Callable[[], object]]) -> None:
    """Make every call even if one raises, and then raise the first exception."""
    failure: Exception | None = None
    for call in calls:
        try:
            call()
        except Exception as error:
            failure = failure or error
    if failure:
        raise failure


class Turns:
    """A birth is appended and a removal is blanked. Other changes rebuild the lists, between phases."""

    def __init__(self, actors: dict[int, Actor]) -> None:
        self.actors = actors
        self._stale = True
        self._order: list[Actor] = []
        self._newcomers: list[Actor] = []
        self._lowest = math.inf
        self._blanked = 0
        self._own_calls: list[tuple[Calls, Calls]] = []
        self._calls: list[Calls] = [[], []]
        # Where each actor's calls start. Worked out only once something is removed.
        self._places: dict[int, int] = {}
        self._starts: list[list[int]] = []

    def invalidate(self) -> None:
        self._stale = True
        self._newcomers.clear()

    def order(self) -> list[Actor]:
        return sorted(self.actors.values(), key=attrgetter("initiative"), reverse=True)

    def admit(self, actor: Actor) -> None:
        if self._stale or actor.initiative > self._lowest:
            self.invalidate()
        else:
            self._lowest = actor.initiative
            self._newcomers.append(actor)

    def dismiss(self, actor: Actor) -> None:
        self._blanked += 1
        if self._stale or self._blanked * _ACTORS_PER_BLANK > len(self._order):
            self.invalidate()
        else:
            self._append_newcomers()
            self.silence(actor)

    def calls(self, phase: int, removed: Collection[Actor]) -> Calls:
        if self._stale or self._newcomers:
            (self._rebuild if self._stale else self._append_newcomers)()
            for actor in removed:
                self.silence(actor)
        return self._calls[phase]

    def _rebuild(self) -> None:
        self._stale, self._blanked, self._places = False, 0, {}
        self._order = self.order()
        self._lowest = self._order[-1].initiative if self._order else math.inf
        self._own_calls = [actor.turn_calls() for actor in self._order]
        self._calls = [list(chain.from_iterable(self._by_actor(phase))) for phase in (THINK, ACT)]

    def _append_newcomers(self) -> None:
        for actor in self._newcomers:
            self._order.append(actor)
            self._own_calls.append(actor.turn_calls())
            for phase, calls in enumerate(self._calls):
                calls += self._own_calls[-1][phase]
                if self._places:
                    self._places[id(actor)] = len(self._order) - 1
                    self._starts[phase].append(len(calls))
        self._newcomers.clear()

    def silence(self, actor: Actor, only: Collection[object] | None = None) -> None:
        """Blank an actor's calls, or `only` these, even in a list that is being run."""
        if not self._places:
            self._places = {id(each): place for place, each in enumerate(self._order)}
            self._starts = [[0, *accumulate(map(len, self._by_actor(each)))] for each in (THINK, ACT)]
        if (place := self._places.get(id(actor))) is None:
            return
        for calls, starts in zip(self._calls, self._starts, strict=True):
            for index in range(starts[place], starts[place + 1]):
                if only is None or calls[index] in only:
                    calls[index] = nothing

    def _by_actor(self, phase: int) -> map[Calls]:
        return map(itemgetter(phase), self._own_calls)
