"""The cheapest ways to come to face each nearby hex on open ground, which `smell` tries before it searches.

Positions are (u, v), where u = (dx + dy) / 2 and v = (dy - dx) / 2. The hexes in range then form a square.
"""

from __future__ import annotations

import heapq
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from bt_critters.critters.kernel.layout import DX, DY

if TYPE_CHECKING:
    from numpy.typing import NDArray

DU, DV = (DX + DY) // 2, (DY - DX) // 2
# Of equally cheap ways, the one whose first action has the lowest rank wins. A key is 4 * cost + that rank.
LEFT, RIGHT, FORWARD, BACKWARD = range(4)
# These reach about 17 hexes out. A trail has room for 21 moves.
_GOALS = 900


@lru_cache(maxsize=4)
def open_routes(move_cost: int) -> NDArray[np.int64]:
    """For each facing, the rows u, v, key and trail, with a column for each goal in order of key.

    A trail has an octal digit for each move, the first move lowest: 1 + its direction relative to the facing.
    """
    steps = list(zip(DU.tolist(), DV.tolist(), strict=True))
    goals: dict[tuple[int, int], tuple[int, int]] = {}
    settled = set()
    waiting = [(0, 0, 0, 0, 0, 0)]
    while len(goals) <= _GOALS:
        key, moves, trail, u, v, facing = heapq.heappop(waiting)
        if (u, v, facing) in settled:
            continue
        settled.add((u, v, facing))
        goals.setdefault((u + steps[facing][0], v + steps[facing][1]), (key, trail))
        for rank, turned in ((LEFT, (facing - 1) % 6), (RIGHT, (facing + 1) % 6)):
            if (u, v, turned) not in settled:
                heapq.heappush(waiting, ((key or rank) + 4, moves, trail, u, v, turned))
        for rank, way in ((FORWARD, facing), (BACKWARD, (facing + 3) % 6)):
            if (state := (u + steps[way][0], v + steps[way][1], facing)) not in settled:
                longer = trail | way + 1 << 3 * moves
                heapq.heappush(waiting, ((key or rank) + 4 * move_cost, moves + 1, longer, *state))
    routes = np.empty((6, 4, len(goals)), np.int64)
    routes[0, :2], routes[:, 2:] = np.array([*goals]).T, np.array([*goals.values()]).T
    for facing in range(1, 6):
        before = routes[facing - 1]
        routes[facing, :2] = before[1], before[1] - before[0]
    return routes
