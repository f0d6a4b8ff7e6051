"""The `smell` sensor: the cheapest way to come to face food.

The hexes in range form a square in the coordinates u = (dx + dy) / 2 and v = (dy - dx) / 2. A state is
8 * (its hex's place in that square, with a border) + its facing. Dijkstra's search needs no heap here: there
are only two edge costs, so one queue for turns and one for moves both stay sorted.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numba import uint64

from bt_critters.critters.layout import DX, DY, EMPTY, ROCK
from bt_critters.critters.records import critter_at, header_at
from bt_critters.machine.jit import outlined

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The rows of the search's workspace.
_BEST, _TURNS, _MOVES, _OFFSETS, _STEPS = range(5)
# A key is 4 * cost + the rank of the first action: left, right, forward, backward. These are their codes.
_CODES = np.array([1, 3, 0, 2])
_STATE_BITS = 20
_STATE_MASK = 2**_STATE_BITS - 1
_NO_ENTRY = 2**63 - 1
_OUT_OF_RANGE = -(2**63)
# A search stores its keys above a floor that is lower than all earlier keys, so nothing needs clearing.
_KEY_RANGE = 2**41
FIRST_FLOOR = 2**62
_LOWEST_FLOOR = -(2**62)


def workspace(radius: int, stride: int) -> NDArray[np.int64]:
    side = 2 * radius + 3
    space = np.zeros((5, 8 * side * side), np.int64)
    u, v = np.indices((side, side)).reshape(2, -1) - (radius + 1)
    space[_BEST] = np.repeat(np.where(np.maximum(abs(u), abs(v)) > radius, _OUT_OF_RANGE, _NO_ENTRY), 8)
    space[_OFFSETS] = np.repeat(((u + v) * stride + u - v) >> 1, 8)
    space[_STEPS, :6] = 8 * ((DX + DY) // 2 * side + (DY - DX) // 2)
    return space


@outlined
def smell(cells: NDArray[Any], grid: NDArray[Any], space: NDArray[Any], row: int) -> int:
    world, me = header_at(cells, 0), critter_at(cells, row)
    if not _food_may_be_near(grid, me.hex, world.max_smell_distance, world.stride):
        return -1
    best, turns, moves = space[_BEST], space[_TURNS], space[_MOVES]
    offsets, steps = space[_OFFSETS], space[_STEPS]
    if world.scent_floor <= _LOWEST_FLOOR:
        world.scent_floor = FIRST_FLOOR
        for state in range(len(best)):
            if best[state] != _OUT_OF_RANGE:
                best[state] = _NO_ENTRY
    world.scent_floor -= _KEY_RANGE
    floor, home, move_key = world.scent_floor, me.hex, 4 * max(world.move_cost, 1)

    state, key = len(best) // 2 - 4 + me.direction, 0
    best[uint64(state)] = floor
    next_turn = turn_count = next_move = move_count = 0
    ranked = 1
    while True:
        facing = state & 7
        step = steps[uint64(facing)]
        ahead, behind = uint64(state + step), uint64(state - step)
        there = grid[uint64(home + offsets[ahead])]
        if there < ROCK and best[ahead] != _OUT_OF_RANGE:
            world.work += turn_count
            code: int = 0 if ranked else 10 * (key >> 2) + _CODES[key & 3]
            return code
        for side in range(2):
            turned = state + (5 if facing == 0 else -1) if side == 0 else state + (-5 if facing == 5 else 1)
            cost = key + 4 + ranked * side
            if floor + cost < best[uint64(turned)]:
                best[uint64(turned)] = floor + cost
                turns[uint64(turn_count)] = cost << _STATE_BITS | turned
                turn_count += 1
        for side in range(2):
            moved = ahead if side == 0 else behind
            cost = key + move_key + ranked * (2 + side)
            # A path never crosses food: that would destroy it, and turning to face it is cheaper.
            if floor + cost < best[moved] and grid[uint64(home + offsets[moved])] == EMPTY:
                best[moved] = floor + cost
                moves[uint64(move_count)] = cost << _STATE_BITS | np.int64(moved)
                move_count += 1
        ranked = 0
        while True:
            turn = turns[uint64(next_turn)] if next_turn < turn_count else _NO_ENTRY
            move = moves[uint64(next_move)] if next_move < move_count else _NO_ENTRY
            entry = min(turn, move)
            if entry == _NO_ENTRY:
                world.work += turn_count
                return -1
            next_turn += turn <= move
            next_move += turn > move
            state, key = entry & _STATE_MASK, entry >> _STATE_BITS
            if best[uint64(state)] == floor + key:
                break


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
