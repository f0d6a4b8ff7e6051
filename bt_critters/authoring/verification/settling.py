"""Shares the time between the searches and the proofs, until each goal is settled or the time is up."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass

from bt_critters.authoring.verification.goals import Goal
from bt_critters.authoring.verification.induction import Lemmas, deep_induction
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.replay import Player
from bt_critters.authoring.verification.search import Search
from bt_critters.authoring.verification.solver import FormulaStore, Turns
from bt_critters.authoring.verification.wandering import wander

# Most goals are reached within a few ticks, and proving is wasted on those.
_TICKS_BEFORE_PROVING, _TICKS_BEFORE_LEAPING = 2, 6
_SECONDS_FOR_SHORTENING = 10


@dataclass(eq=False)
class _Method:
    """It gets time in proportion to its `share`, once runs of `after` ticks have been searched."""

    turns: Turns[None]
    share: float
    after: int
    spent: float = 0.0


def settle(
    model: Model,
    player: Player,
    goals: list[Goal],
    deadline: float,
    patience: float,
    pause: Callable[[], None],
) -> None:
    """`deadline` is by the monotonic clock. It also gives up after `patience` seconds of its own work in
    which no goal was settled. `pause` is called often, and may raise to stop it."""
    space, promises = FormulaStore(deadline), [goal for goal in goals if goal.needs_shortest]
    search = _Method(Search(space, model, player, goals, leaps=False).turns(), 1, 0)
    # A promise is likely to be kept, whereas a node is likely to be reachable.
    lemmas, hope = Lemmas(space, model, goals), 1 if promises else 0.2
    later = [
        _Method(lemmas.learning(), 4 * hope, _TICKS_BEFORE_PROVING),
        _Method(lemmas.guessing(), hope, _TICKS_BEFORE_PROVING),
        _Method(wander(model, player, goals), 0.5, _TICKS_BEFORE_PROVING),
        *(
            _Method(deep_induction(space, model, it), 0.3 / len(promises), _TICKS_BEFORE_LEAPING)
            for it in promises
        ),
        _Method(Search(space, model, player, goals, leaps=False).counting(), 1, _TICKS_BEFORE_LEAPING),
        _Method(Search(space, model, player, goals, leaps=True).turns(), 0.3, _TICKS_BEFORE_LEAPING),
    ]
    active, sought, idle = [search], goals, 0.0
    while time.monotonic() < deadline and (active or later):
        still = [goal for goal in sought if goal.is_sought]
        sought, idle = still, idle if len(still) == len(sought) else 0.0
        if not sought or idle > (_SECONDS_FOR_SHORTENING if all(goal.run for goal in sought) else patience):
            return
        # A search that is slow even at the start must not keep the others waiting.
        while later and (not active or later[0].after <= max(4 * idle, *(goal.depth for goal in sought))):
            active.append(later.pop(0))
            active[-1].spent = search.spent
        pause()
        method, start = min(active, key=lambda it: it.spent), time.thread_time()
        if next(method.turns, True):
            active.remove(method)
        took = time.thread_time() - start
        method.spent, idle = method.spent + took / method.share, idle + took
