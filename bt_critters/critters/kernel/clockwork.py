"""The world's clockwork: steps, turns and manna. It pauses whenever it needs Python."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numba import int64, uint64

from bt_critters.compiler.arithmetic import below, fraction
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.interpreter import interpreter
from bt_critters.compiler.machine.jit import EntryPoint, inlined, outlined, share
from bt_critters.compiler.machine.primitives import draw
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.actions import act, is_open, rest, with_food
from bt_critters.critters.kernel.births import give_birth
from bt_critters.critters.kernel.geometry import nth_hex, offset
from bt_critters.critters.kernel.records import critter_at, header_at, prefetch
from bt_critters.critters.kernel.senses import device
from bt_critters.language import status

if TYPE_CHECKING:
    from numpy.typing import NDArray

RUNNING = int(status.RUNNING)
# About a hundredth of a second, counted in plain turns. Python then gets a chance to notice Ctrl-C.
_WORK_PER_CALL = 250_000
# In a world with more critters than this, their hexes are not in the processor's cache.
_CROWDED = 5000
_MANY_PROGRAMS = 100
_LOOK_AHEAD = 4
_FIRST_INSTRUCTIONS = 10

_run = interpreter(device)
share(layout.needs_sweeping)


@EntryPoint
def critter_world(
    cells: NDArray[Any],
    grid: NDArray[Any],
    rows: NDArray[Any],
    programs: NDArray[Any],
    code: NDArray[Any],
    shared: NDArray[Any],
    space: NDArray[Any],
) -> int:
    """Go on from the header's `row` and `pc`, towards its `last_step`. Gives the reason for returning."""
    world = header_at(cells, 0)
    row, pc = uint64(world.row), world.pc
    while True:
        if pc == layout.NEW_STEP:
            if (
                world.steps >= world.last_step
                or world.work > _WORK_PER_CALL
                or layout.needs_sweeping(world.count, world.alive)
            ):
                world.pc, world.work = pc, 0
                return layout.BETWEEN_STEPS
            world.turn, world.turns, pc = 0, world.count, layout.NEXT_TURN
            world.work += world.count + 1

        if pc == layout.NEXT_TURN:
            turn = world.turn
            if turn == world.turns:
                world.steps += 1
                pc = layout.NEW_STEP
                continue
            world.turn = turn + 1
            if world.turns > _CROWDED and turn + 2 * _LOOK_AHEAD < world.turns:
                _look_ahead(cells, grid, rows, programs, code, uint64(turn))
            row = uint64(rows[uint64(turn)])
            me = critter_at(cells, row)
            if me.energy <= 0:
                continue
            me.clock += me.step
            me.passes, world.acted, world.scent = 1, 0, layout.NOT_SMELLED
            pc = programs[uint64(me.runs)].entry
            if me.needs_python:
                world.row, world.pc = row, pc
                return layout.THINK

        me = critter_at(cells, row)
        while pc >= 0 and (me.energy > 0 or world.is_direct):
            pc, reason, y = _run(code, pc, cells, row, (grid, programs, shared, space))
            pause = code[uint64(pc)]
            if reason < op.PAUSED:
                if not world.is_direct:
                    me.is_running = reason == RUNNING
                break
            if reason > op.PAUSED or pause.low >= 0:
                world.row, world.pc, world.reason = row, pc, reason
                return layout.STOPPED
            order = -1 - pause.low
            if world.acted:
                me.answer = RUNNING
            else:
                world.acted = me.answer = act(cells, grid, programs, row, order >> 1, y, order & 1)
                world.scent = layout.NOT_SMELLED
            # In a linked rule program, nothing follows an action, and `jump` is its rule's number.
            if pause.next:
                pc += 1
            else:
                pc, me.last_rule = layout.AFTER_PROGRAM, pause.jump
            if world.mother:
                give_birth(cells, grid, rows, programs, code)
            if world.news:
                world.row, world.pc = row, pc
                return layout.NEWS

        if world.is_direct:
            return layout.DIRECT_DONE
        if me.energy > 0:
            if me.needs_python and pc != layout.END_TURN:
                world.row, world.pc = row, layout.END_TURN
                return layout.ACT
            if not world.acted:
                rest(world, me)
        if world.manna_drops and world.alive and fraction(draw(cells, 0)) * world.alive < 1:
            _drop_manna(cells, grid)
        pc = layout.NEXT_TURN


@inlined
def _look_ahead(
    cells: NDArray[Any],
    grid: NDArray[Any],
    rows: NDArray[Any],
    programs: NDArray[Any],
    code: NDArray[Any],
    turn: int,
) -> None:
    """Start loading what coming turns will read. Of the hexes, fetching more than the one ahead is slower."""
    later = critter_at(cells, rows[turn + uint64(2 * _LOOK_AHEAD)])
    prefetch(programs, later.runs)
    prefetch(grid, later.hex + offset(int64(later.direction), header_at(cells, 0).stride))
    if len(programs) > _MANY_PROGRAMS:
        entry = programs[uint64(critter_at(cells, rows[turn + uint64(_LOOK_AHEAD)]).runs)].entry
        for pc in range(_FIRST_INSTRUCTIONS):
            prefetch(code, min(entry + pc, len(code) - 1))


@outlined
def _drop_manna(cells: NDArray[Any], grid: NDArray[Any]) -> None:
    world = header_at(cells, 0)
    world.work += world.manna_drops
    for _ in range(world.manna_drops):
        hex_number = nth_hex(below(draw(cells, 0), world.hexes), world.width, world.height, world.stride)
        there = int64(grid[hex_number])
        if is_open(there):
            grid[hex_number] = with_food(there, world.manna_amount)
