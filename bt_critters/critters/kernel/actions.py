"""What each action costs and does, and death."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from numba import int64, uint64

from bt_critters.compiler.arithmetic import below
from bt_critters.compiler.machine.jit import inlined, outlined, share
from bt_critters.compiler.machine.primitives import draw
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.geometry import offset
from bt_critters.critters.kernel.records import critter_at, header_at
from bt_critters.critters.limits import MAX_CELLS, MAX_ENERGY
from bt_critters.critters.rules.header import MAX_ATTRIBUTE, MAX_MEMSIZE
from bt_critters.critters.rules.world_file import MAX_FOOD

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_open(there: int) -> bool:
    """Whether a hex that holds this is empty or food."""
    return there == layout.EMPTY or there < layout.ROCK


def with_food(there: int, amount: int) -> int:
    """What an empty or food hex holds once `amount` is added."""
    return max(min(there, layout.ROCK) - amount, -1 - MAX_FOOD) if amount > 0 else there


def capacity(size: int, energy_per_size: int) -> int:
    return min(size * energy_per_size, MAX_ENERGY)


share(is_open, with_food, capacity)


@inlined
def rest(world: Any, me: Any) -> None:
    me.energy = min(me.energy + world.solar_flux * me.size, capacity(me.size, world.energy_per_size))


@inlined
def _complexity(world: Any, me: Any, programs: NDArray[Any]) -> int:
    total: int = world.rule_cost * programs[me.program].rules + world.ability_cost * (me.offense + me.defense)
    return min(total, MAX_ENERGY)


@inlined
def _has_room(world: Any) -> bool:
    return world.alive < world.max_critters and world.alive_cells + MAX_MEMSIZE < MAX_CELLS  # type: ignore[no-any-return]


@inlined
def act(
    cells: NDArray[Any],
    grid: NDArray[Any],
    programs: NDArray[Any],
    row: int,
    action: int,
    amount: int,
    forced: int,
) -> bool:
    """Take an action. One that can have no effect is declined, unless it is `forced`.

    A birth is only decided here: the header then names the parents, `mother` and `father`, for `give_birth`.
    """
    world, me = header_at(cells, 0), critter_at(cells, row)
    if action == layout.WAIT:
        rest(world, me)
        return True
    direction = int64(me.direction)
    sign = -1 if action == layout.BACKWARD or action == layout.BUD else 1
    target = uint64(me.hex + sign * offset(direction, world.stride))
    there = int64(grid[target])

    cost, useful = me.size, True
    if action <= layout.BACKWARD:
        cost, useful = cost * world.move_cost, is_open(there)
    elif action == layout.EAT:
        useful = there < layout.ROCK
    elif action == layout.ATTACK:
        cost, useful = cost * world.attack_cost, there > layout.EMPTY
    elif action == layout.GROW:
        cost = min(cost * world.grow_cost, MAX_ENERGY) * _complexity(world, me, programs)
        useful = me.size < MAX_ATTRIBUTE
    elif action == layout.BUD:
        cost, useful = world.bud_cost * _complexity(world, me, programs), is_open(there) and _has_room(world)
    elif action == layout.MATE:
        useful = there > layout.EMPTY
        if useful:
            other = critter_at(cells, there)
            useful = (
                abs(other.direction - direction) == 3
                and programs[other.program].kin == programs[me.program].kin
            )
    elif action == layout.SERVE:
        useful = amount > 0 and is_open(there)
        amount = max(min(amount, me.energy - cost), 0)
        cost += amount
        if useful:
            grid[target] = with_food(there, amount)
            me.served += amount
    if not (useful or forced):
        return False

    me.energy -= cost
    world.cost = cost
    if me.energy <= 0:
        die(cells, grid, programs, int64(row))
    elif not useful:
        pass
    elif action <= layout.BACKWARD:
        grid[uint64(me.hex)], grid[target], me.hex = layout.EMPTY, row, target
        me.x += sign * layout.DX[direction]
        me.y += sign * layout.DY[direction]
    elif action == layout.LEFT:
        me.direction = direction - 1 if direction else 5
    elif action == layout.RIGHT:
        me.direction = direction + 1 if direction < 5 else 0
    elif action == layout.EAT:
        food = -1 - there
        meal = min(food, capacity(me.size, world.energy_per_size) - me.energy)
        grid[target] = with_food(layout.EMPTY, food - meal)
        me.energy += meal
        me.eaten += meal
    elif action == layout.ATTACK:
        victim = critter_at(cells, there)
        advantage = world.damage_inc * (me.size * me.offense - victim.size * victim.defense)
        victim.energy -= math.floor(world.base_damage * me.size / (1 + math.exp(-advantage)) + 0.5)
        if victim.energy <= 0:
            die(cells, grid, programs, there)
    elif action == layout.GROW:
        me.size += 1
    elif action == layout.BUD:
        world.mother = world.father = row
    elif action == layout.MATE:
        _mate(cells, grid, programs, int64(row), there)
    return True


@outlined
def _mate(cells: NDArray[Any], grid: NDArray[Any], programs: NDArray[Any], row: int, other_row: int) -> None:
    world, me, other = header_at(cells, 0), critter_at(cells, row), critter_at(cells, other_row)
    me.willing = world.steps + 1
    step = offset(int64(me.direction), world.stride)
    behind_me, behind_other = is_open(grid[me.hex - step]), is_open(grid[other.hex + step])
    if other.willing != me.willing or not (behind_me or behind_other) or not _has_room(world):
        return
    for parent_row in (row, other_row):
        parent = critter_at(cells, parent_row)
        parent.willing = 0
        cost = world.mate_cost * _complexity(world, parent, programs)
        world.cost = cost if parent_row == row else world.cost
        parent.energy -= cost - parent.size
        parent.energy = min(parent.energy, capacity(parent.size, world.energy_per_size))
        if parent.energy <= 0:
            die(cells, grid, programs, parent_row)
    if me.energy > 0 and other.energy > 0:
        is_mine = below(draw(cells, 0), 2) == 0 if behind_me and behind_other else behind_me
        world.mother, world.father = (row, other_row) if is_mine else (other_row, row)


@outlined
def die(cells: NDArray[Any], grid: NDArray[Any], programs: NDArray[Any], row: int) -> None:
    world, me = header_at(cells, 0), critter_at(cells, row)
    me.energy = 0
    grid[me.hex] = with_food(layout.EMPTY, world.food_per_size * me.size)
    program = programs[me.program]
    program.alive -= 1
    world.alive -= 1
    world.alive_cells -= program.memory + me.memsize
    if me.is_kept or world.watch_all or program.cleans_up:
        world.news, world.also_died, world.died = 1, world.died, row
