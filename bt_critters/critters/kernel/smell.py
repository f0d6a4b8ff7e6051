"""The `smell` sensor: the cheapest way to come to face food.

It first tries the ways that are cheapest on open ground. If a cheaper one than the first clear one is
blocked, Dijkstra's search looks for a way round, keeping to the hexes from which that could still win.

A state is 8 * (its hex's place in the square that is in range, with a border) + its facing. The search needs
no heap: there are only two edge costs, so one queue for turns and one for moves both stay sorted.
"""

from __future__ import annotations

import heapq
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import int64, uint64

from bt_critters.compiler.machine.jit import inlined, outlined
from bt_critters.critters.kernel.layout import DX, DY, EMPTY, ROCK
from bt_critters.critters.kernel.records import critter_at, header_at

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Positions are (u, v), where u = (dx + dy) / 2 and v = (dy - dx) / 2. The hexes in range then form a square.
DU, DV = (DX + DY) // 2, (DY - DX) // 2
# Of equally cheap ways, the one whose first action has the lowest rank wins. A key is 4 * cost + that rank.
LEFT, RIGHT, FORWARD, BACKWARD = range(4)
# These reach about 17 hexes out. A trail has room for 21 moves.
_GOALS = 900

# The rows of the workspace. These are by state, and an offset is from the critter's hex in the grid.
_BEST, _OFFSETS, _U, _V = range(4)
# The search's queues, and the states of the food that it is to find a way round to.
_TURNS, _MOVES, _BLOCKED = range(4, 7)
# The open routes to the goals that are in range, for each facing in turn.
_GOAL_OFFSETS, _GOAL_STATES, _KEYS, _TRAILS = range(7, 11)
# By facing: what a step adds to a state, and where its routes start.
_STEPS, _FIRST_ROUTES = range(11, 13)

# What `smell` reads for the first action of each rank.
_CODES = np.array([1, 3, 0, 2])
_STATE_BITS = 20
_STATE_MASK = 2**_STATE_BITS - 1
_NO_ENTRY = 2**63 - 1
_OUT_OF_RANGE = -(2**63)
# A search stores its keys above a floor that is lower than all earlier keys, so nothing needs clearing.
_KEY_RANGE = 2**41
FIRST_FLOOR = 2**62
_LOWEST_FLOOR = -(2**62)
_NO_WAY = _KEY_RANGE - 1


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


def workspace(radius: int, move_cost: int, stride: int) -> NDArray[np.int64]:
    side = 2 * radius + 3
    space = np.zeros((_FIRST_ROUTES + 1, 8 * side * side), np.int64)
    space[_U], space[_V] = u, v = np.repeat(np.indices((side, side)).reshape(2, -1) - (radius + 1), 8, axis=1)
    space[_BEST] = np.where(np.maximum(abs(u), abs(v)) > radius, _OUT_OF_RANGE, _NO_ENTRY)
    space[_OFFSETS] = ((u + v) * stride + u - v) >> 1
    space[_STEPS, :6] = 8 * (DU * side + DV)

    routes = open_routes(max(move_cost, 1))
    in_range = abs(routes[:, :2]).max(axis=1) <= radius
    u, v, keys, trails = routes.swapaxes(0, 1)[:, in_range]
    states = 8 * ((u + radius + 1) * side + v + radius + 1)
    space[_GOAL_OFFSETS : _TRAILS + 1, : len(states)] = space[_OFFSETS, states], states, keys, trails
    space[_FIRST_ROUTES, 1:7] = in_range.sum(axis=1).cumsum()
    return space


@outlined
def smell(cells: NDArray[Any], grid: NDArray[Any], space: NDArray[Any], row: int) -> int:
    world, me = header_at(cells, 0), critter_at(cells, row)
    world.work += 4
    if not _food_may_be_near(grid, me.hex, world.max_smell_distance, world.stride):
        return -1
    key = _lowest_key(world, grid, space, int64(me.hex), int64(me.direction))
    return -1 if key == _NO_WAY else 10 * (key >> 2) + _CODES[key & 3] if key else 0


@inlined
def _lowest_key(world: Any, grid: NDArray[Any], space: NDArray[Any], home: int, facing: int) -> int:
    offsets, keys = space[_GOAL_OFFSETS], space[_KEYS]
    first, stop = space[_FIRST_ROUTES, facing], space[_FIRST_ROUTES, facing + 1]
    # Any food that could have a key below `bound` is the goal of a route, and ends up among the blocked.
    bound, blocked, is_clear = keys[stop - 1], 0, False
    for route in range(first, stop):
        # Past the world's sides this sees other hexes, harmlessly: the border blocks the way to them.
        goal = uint64(home + offsets[uint64(route)])
        if goal >= uint64(len(grid)) or grid[goal] >= ROCK:
            continue
        if keys[route] > bound:
            break
        if _is_clear(grid, space, home, facing, space[_TRAILS, route]):
            bound, is_clear = keys[route], True
            break
        space[_BLOCKED, blocked] = space[_GOAL_STATES, route]
        blocked += 1
        # Most ways round add no more than two moves and four turns.
        bound = min(bound, keys[route] + 4 * (2 * world.move_cost + 5))
    key: int = _search(world, grid, space, home, facing, bound, int64(blocked)) if blocked else bound
    if is_clear or key < bound:
        return key
    return _search(world, grid, space, home, facing, int64(_NO_WAY), int64(0))


@inlined
def _centre(space: NDArray[Any]) -> int:
    return len(space[_BEST]) // 2 - 4


@inlined
def _is_clear(grid: NDArray[Any], space: NDArray[Any], home: int, facing: int, trail: int) -> bool:
    state = _centre(space)
    while trail:
        state += space[_STEPS, (facing + (trail & 7) - 1) % 6]
        if space[_BEST, state] == _OUT_OF_RANGE or grid[uint64(home + space[_OFFSETS, state])] != EMPTY:
            return False
        trail >>= 3
    return True


@inlined
def _moves_needed(space: NDArray[Any], state: int, blocked: int) -> int:
    """The fewest moves from a state to a hex beside one of the first `blocked` goals."""
    fewest = _STATE_MASK if blocked else 0
    for index in range(blocked):
        goal = uint64(space[_BLOCKED, index])
        du, dv = space[_U, goal] - space[_U, state], space[_V, goal] - space[_V, state]
        fewest = min(fewest, max(abs(du), abs(dv), abs(du - dv)) - 1)
    return fewest


@outlined
def _search(
    world: Any, grid: NDArray[Any], space: NDArray[Any], home: int, facing: int, bound: int, blocked: int
) -> int:
    """The lowest key of any way, or `bound` if none is lower. Any `blocked` goals are all that could be."""
    best, turns, moves = space[_BEST], space[_TURNS], space[_MOVES]
    offsets, steps = space[_OFFSETS], space[_STEPS]
    floor, move_key = _lower_floor(world, best), 4 * max(world.move_cost, 1)
    state, key = _centre(space) + facing, 0
    best[uint64(state)] = floor
    next_turn = turn_count = next_move = move_count = 0
    # Only the first action adds its rank.
    ranked = 1
    while key < bound:
        facing = state & 7
        step = steps[uint64(facing)]
        ahead, behind = uint64(state + step), uint64(state - step)
        if grid[uint64(home + offsets[ahead])] < ROCK and best[ahead] != _OUT_OF_RANGE:
            break
        for side in range(2):
            turned = state + (5 if facing == 0 else -1) if side == 0 else state + (-5 if facing == 5 else 1)
            cost = key + 4 + ranked * (LEFT + side)
            if floor + cost < best[uint64(turned)]:
                best[uint64(turned)] = floor + cost
                turns[uint64(turn_count)] = cost << _STATE_BITS | turned
                turn_count += 1
        for side in range(2):
            moved = ahead if side == 0 else behind
            cost = key + move_key + ranked * (FORWARD + side)
            # A path never crosses food: that would destroy it, and turning to face it is cheaper.
            is_better = floor + cost < best[moved] and grid[uint64(home + offsets[moved])] == EMPTY
            if is_better and cost + move_key * _moves_needed(space, moved, blocked) < bound:
                best[moved] = floor + cost
                moves[uint64(move_count)] = cost << _STATE_BITS | int64(moved)
                move_count += 1
        ranked = 0
        while True:
            turn = turns[uint64(next_turn)] if next_turn < turn_count else _NO_ENTRY
            move = moves[uint64(next_move)] if next_move < move_count else _NO_ENTRY
            entry = min(turn, move)
            next_turn += turn <= move
            next_move += turn > move
            state, key = entry & _STATE_MASK, entry >> _STATE_BITS
            if key >= bound or best[uint64(state)] == floor + key:
                break
    world.work += turn_count
    return min(key, bound)


@inlined
def _lower_floor(world: Any, best: NDArray[Any]) -> int:
    if world.scent_floor <= _LOWEST_FLOOR:
        world.scent_floor = FIRST_FLOOR
        for state in range(len(best)):
            if best[state] != _OUT_OF_RANGE:
                best[state] = _NO_ENTRY
    world.scent_floor -= _KEY_RANGE
    floor: int = world.scent_floor
    return floor


@outlined
def _food_may_be_near(grid: NDArray[Any], home: int, radius: int, stride: int) -> bool:
    """A quick scan that spares the longest searches. Past the sides it sees other hexes, harmlessly."""
    for dy in range(-2 * radius, 2 * radius + 1):
        reach = 2 * radius - abs(dy)
        first = home + ((dy * stride - reach) >> 1)
        for hex_number in range(max(first, 0), min(first + reach + 1, len(grid))):
            if grid[uint64(hex_number)] < ROCK:
                return True
    return False
