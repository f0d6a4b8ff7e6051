"""Halting members from outside a tick, as `Agent.halt` halts an agent."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bt_critters.agents.rows.arrays import Ids
from bt_critters.agents.rows.requests import halt_slot
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native.header import CLOSING, INTERRUPTED, LEAVING, READY
from bt_critters.compiler.plan import AFTER_HALT, FOR_GOOD

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd


def halt(crowd: Crowd, ids: Ids, for_good: bool = False) -> Ids:
    """Each clean-up gets one tick, and `for_good` no more. Gives the members that met errors."""
    rows, plan = crowd.rows, crowd.rows.runner.plan
    failed, span = [ids[:0]], plan.spans[0]
    for member, trace in rows.traces.items():
        if member in ids:
            trace.note_halt()
    # A clean-up that raises is not run again, so each round leaves fewer.
    for _ in range(len(plan.owed) + 1):
        failed += [halt_action(crowd, slot, ids) for slot in span.actions]
        rows.runner.slots.clear(ids, span.slots)
        rows.roster.is_running[ids] = False
        # The clean-ups of a tree that a reload replaced come first.
        free = ids
        for parting in rows.partings[:]:
            free = parting.hurry(crowd, free, FOR_GOOD if for_good else AFTER_HALT)
        if plan.clean_up_switch is None or not len(ids):
            break
        switch = rows.runner.slots.column(plan.clean_up_switch.number)
        switch[ids] = np.where(for_good | (switch[ids] == FOR_GOOD), FOR_GOOD, AFTER_HALT)
        failed.append(ids := clean_up(crowd, free) if len(free) else free)
    return np.concatenate(failed)


def halt_action(crowd: Crowd, slot: int, ids: Ids) -> Ids:
    """Halt one action for those of `ids` that are running it. Gives those for which that raised."""
    rows = crowd.rows
    start, column = rows.runner.plan.actions[slot], rows.runner.slots.rows[:, slot]
    running: Ids = ids[column[ids] != 0]
    failed = []
    if start.leaf.style is not Style.VECTORIZED:
        for member in running.tolist():
            column[member], view = 0, rows.member(crowd, member)
            try:
                halt_slot(view, view.actions, slot)
            except Exception as error:
                rows.failures.add_at(start.site, error, member)
                failed.append(member)
    elif len(running):
        column[running] = 0
        try:
            start.leaf.target.halt(crowd, running.copy())
        except Exception as error:
            rows.failures.add_at(start.site, error, running.item(0), len(running))
            return running
    return np.array(failed, np.int64)


def clean_up(crowd: Crowd, ids: Ids) -> Ids:
    """A tick that takes no time, and leaves no status and no trace. Gives those that it stopped."""
    roster, runner = crowd.rows.roster, crowd.rows.runner
    states, steps, statuses, traced = roster.states, roster.steps[ids], roster.statuses[ids], runner.traced
    states[ids], runner.traced = (ready := np.where(states[ids] >= LEAVING, CLOSING, READY)), []
    try:
        runner.tick(crowd, ids, 0, 0)
        stopped: Ids = ids[states[ids] != ready]
    finally:
        roster.steps[ids], roster.statuses[ids], runner.traced = steps, statuses, traced
        states[ids[states[ids] == CLOSING]] = LEAVING
    states[stopped[states[stopped] == INTERRUPTED]] = READY
    return stopped
