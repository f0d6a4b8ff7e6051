"""Shares the time between the searches and the proofs, until each goal is settled or the time is up."""

from __future__ import annotations

import time
from collections.abc import Callable

from bt_critters.authoring.verification.goals import Goal
from bt_critters.authoring.verification.induction import Lemmas, deep_induction
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.replay import Player
from bt_critters.authoring.verification.search import Search
from bt_critters.authoring.verification.solver import Turns, Workspace
from bt_critters.authoring.verification.wandering import wander

# Most goals are reached within a few ticks, and proving is wasted on those.
_TICKS_BEFORE_PROVING, _TICKS_BEFORE_LEAPING = 2, 6
_SECONDS_FOR_SHORTENING = 10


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
    space = Workspace(deadline)
    search = Search(space, model, player, goals, leaps=False).turns()
    later: list[tuple[int, Turns[None]]] = [(_TICKS_BEFORE_PROVING, Lemmas(space, model, goals).turns())]
    later += [(_TICKS_BEFORE_PROVING, wander(model, player, goals))]
    later += [
        (_TICKS_BEFORE_LEAPING, deep_induction(space, model, goal)) for goal in goals if goal.needs_shortest
    ]
    later += [(_TICKS_BEFORE_LEAPING, Search(space, model, player, goals, leaps=True).turns())]
    # Each method's time so far. A later one starts level with the search, so that it does not hold it up.
    spent: dict[Turns[None], float] = {search: 0.0}
    sought, idle = goals, 0.0
    while time.monotonic() < deadline and search in spent:
        still = [goal for goal in sought if goal.is_sought]
        sought, idle = still, idle if len(still) == len(sought) else 0.0
        if not sought or idle > (_SECONDS_FOR_SHORTENING if all(goal.run for goal in sought) else patience):
            return
        depth = max(goal.depth for goal in sought)
        # A search that is slow even at the start must not keep the proofs waiting.
        while later and (later[0][0] <= depth or later[0][0] <= 4 * idle):
            spent[later.pop(0)[1]] = spent[search]
        pause()
        method, start = min(spent, key=spent.__getitem__), time.thread_time()
        has_ended = next(method, True)
        took = time.thread_time() - start
        spent[method], idle = spent[method] + took, idle + took
        if has_ended:
            del spent[method]
