"""The device that wires the machine to a critter: its sensors, memory, variables and passes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numba import int64, uint64

from bt_critters.base.limits import MAX_PASSES
from bt_critters.compiler.arithmetic import wrap32
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.jit import inlined, share
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.geometry import hex_at, nth_hex, offset
from bt_critters.critters.kernel.records import critter_at, header_at
from bt_critters.critters.kernel.smell import smell
from bt_critters.critters.rules.words import PASS, takes_write

if TYPE_CHECKING:
    from numpy.typing import NDArray

NEARBY, AHEAD, SMELL = (layout.SENSOR_PORTS[name] for name in ("nearby", "ahead", "smell"))

share(hex_at, nth_hex, offset, takes_write)


@inlined
def device(host: Any, cells: NDArray[Any], row: int, port: int, x: int, y: int) -> tuple[int, int]:
    grid, programs, shared, space = host
    world, me = header_at(cells, 0), critter_at(cells, row)
    if port <= op.STORE_SHARED:
        program = programs[uint64(me.runs)]
        own = port <= op.STORE
        store, cell = (
            (cells, row + uint64(program.variables + y)) if own else (shared, uint64(program.shared + y))
        )
        if port == op.STORE or port == op.STORE_SHARED:
            store[cell] = x
        return store[cell], 0

    if port <= AHEAD:
        direction, distance = int64(me.direction), 1
        if port == NEARBY:
            direction = (direction + wrap32(y)) % 6
        else:
            distance = min(max(y, 0), 2**32)
            column, line = me.x + distance * layout.DX[direction], me.y + distance * layout.DY[direction]
            if uint64(column) >= uint64(world.width) or uint64(line) >= uint64(world.height):
                return world.rock_value, 0
        there = int64(grid[uint64(me.hex + distance * offset(direction, world.stride))])
        if there <= layout.EMPTY:
            return world.rock_value if there == layout.ROCK else there, 0
        other = critter_at(cells, there)
        return other.size * 1000 + other.posture * 10 + (other.direction - me.direction) % 6, 0

    if port == SMELL:
        if world.scent == layout.NOT_SMELLED:
            world.scent = smell(cells, grid, space, row)
        return world.scent, 0

    if port <= layout.WRITE_MEMORY:
        if uint64(y) >= uint64(me.memsize):
            return 0, 0
        start = (
            layout.FIRST_SLOT
            if y < layout.FIXED_SLOTS
            else programs[uint64(me.runs)].memory - layout.FIXED_SLOTS
        )
        cell = row + uint64(start + y)
        if port == layout.READ_MEMORY:
            world.changed |= y == PASS
        elif takes_write(y, x):
            world.changed |= cells[cell] != x
            cells[cell] = wrap32(x)
        return cells[cell], 0

    if port == layout.NEXT_PASS:
        # A pass that changed nothing, drew no number and did not read PASS would be repeated to the limit.
        if me.passes > 1 and not world.changed and world.stream_at_pass == me.stream:
            me.passes = world.max_rules_per_turn
        world.changed, world.stream_at_pass, me.last_rule = 0, me.stream, y
        if me.passes >= world.max_rules_per_turn:
            return 0, 0
    # A `rules` node's loop counts to MAX_PASSES. It is told that it is there when the world's own limit is.
    elif port == layout.PASSES_SPENT:
        return MAX_PASSES if me.passes >= world.max_rules_per_turn else 1, 0
    elif y == 1:
        me.passes = 0
    me.passes += 1
    world.work += 4
    return 1, 0
