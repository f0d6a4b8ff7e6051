"""The clean-ups that members still owe to a tree that a reload has replaced.

The old code and slots are kept, and take the crowd's own places for as long as it takes to tick them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd.halting import clean_up
from bt_critters.agents.crowd.roster import NO_ANSWER
from bt_critters.agents.crowd.slots import SlotColumns
from bt_critters.agents.migration.earlier import Earlier, as_they_were
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.compiler.native.header import INTERRUPTED
from bt_critters.compiler.plan import AFTER_HALT, FOR_GOOD

if TYPE_CHECKING:
    from bt_critters.agents.crowd.code import CrowdCode
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.crowd.inboxes import EventInbox
    from bt_critters.agents.groups import Group


class CrowdParting:
    """Made as the crowd leaves a tree. `ids` are the members that have yet to finish, in rising order."""

    def __init__(self, crowd: Crowd, handovers: list[tuple[Handover, Ids]]) -> None:
        rows, runner = crowd.rows, crowd.rows.runner
        assert runner.plan.clean_up_switch is not None
        self.clean_ups = [node.facts.heading for handover, _ in handovers for node in handover.parting]
        self.ids = np.sort(np.concatenate([ids for _, ids in handovers]))
        self._halted = self.ids[:0]
        self._code, self._slots = runner.code, SlotColumns.reserved(runner.layout, crowd.capacity)
        self._switch = self._slots.column(runner.plan.clean_up_switch.number)
        self._groups, self._inboxes, self._arrays = rows.groups, rows.inboxes, rows.storage.arrays
        # Today's name for each old variable that lives on, and what each edit since has done to the groups.
        self._names = {name: name for name in self._arrays}
        self._edits: list[Mapping[str, Earlier]] = []
        self._actions: dict[int, dict[int, Any]] = {}
        for handover, ids in handovers:
            for number in handover.left:
                self._slots[ids, number] = runner.slots[ids, number]
            for number in handover.shields:
                self._slots[ids, number] = 1
            for member in rows.members.keys() & ids.tolist() if rows.members else ():
                held = rows.members[member].actions
                self._actions[member] = {slot: held[slot] for slot in held if slot in handover.left}
        self._switch[self.ids] = AFTER_HALT

    def follow(self, variables: Mapping[str, str], groups: Mapping[str, Earlier]) -> None:
        """Note an edit. `variables` has the old name of each that it keeps."""
        renamed = {old: new for new, old in variables.items()}
        self._names = {first: renamed[name] for first, name in self._names.items() if name in renamed}
        self._edits.append(groups)

    def tick(self, crowd: Crowd, ids: Ids, step: int) -> Ids:
        """Tick those of `ids` that are here. Gives the ones whose tick goes on into the new tree."""
        roster, runner = crowd.rows.roster, crowd.rows.runner
        mine = np.intersect1d(self.ids, ids, assume_unique=True)
        if not len(mine):
            return ids
        clocks, synced, halted = roster.clocks[mine], roster.synced[mine], self._halted
        with self._in_place(crowd):
            runner.tick(crowd, mine, step, roster.waited)
            stopped = failed = mine[roster.states[mine] == INTERRUPTED]
            while len(stopped):
                stopped = clean_up(crowd, stopped)
        # With no clean-ups of its own, the new tree would not know that it had been halted.
        ended = np.union1d(failed, halted if runner.plan.clean_up_switch is None else halted[:0])
        goes_on = (self._switch[mine] == 0) & ~np.isin(mine, ended)
        again = mine[goes_on]
        roster.clocks[again], roster.synced[again] = clocks[goes_on], synced[goes_on]
        roster.statuses[again], roster.is_running[failed] = NO_ANSWER, True
        return np.setdiff1d(ids, mine[~goes_on], assume_unique=True)

    def hurry(self, crowd: Crowd, ids: Ids, how: int = 0) -> Ids:
        """A tick that takes no time, for a reload or a halt `how`. Gives those that owe nothing here."""
        roster, mine = crowd.rows.roster, np.intersect1d(self.ids, ids, assume_unique=True)
        if len(stopped := mine):
            was_running = roster.is_running[mine]
            self._switch[mine] = FOR_GOOD if how == FOR_GOOD else AFTER_HALT
            with self._in_place(crowd):
                while len(stopped):
                    stopped = clean_up(crowd, stopped)
            roster.is_running[mine] = was_running | (self._switch[mine] != 0)
        if how:
            self._halted = np.union1d(self._halted, mine)
        return np.setdiff1d(ids, self.ids, assume_unique=True)

    @contextmanager
    def _in_place(self, crowd: Crowd) -> Iterator[None]:
        rows, runner, storage = crowd.rows, crowd.rows.runner, crowd.rows.storage
        own = runner.code, runner.slots, rows.groups, rows.inboxes, storage.arrays
        living, traced, first_values, borrowed = (
            crowd.ids,
            runner.traced,
            storage.first_values,
            storage.borrowed,
        )
        # The columns may hold texts that only a later tree names.
        for text in storage.labels:
            self._code.layout.labels.number(text)
        arrays = self._arrays | {old: storage.arrays[new] for old, new in self._names.items()}
        storage.first_values = {
            old: first_values[new] for old, new in self._names.items() if new in first_values
        }
        storage.borrowed = {old for old, new in self._names.items() if new in borrowed}
        groups = as_they_were(self._groups, self._edits)
        try:
            self._install(crowd, self._code, self._slots, groups, rows.inboxes | self._inboxes, arrays)
            yield
        finally:
            storage.first_values, storage.borrowed = first_values, borrowed
            self._install(crowd, *own)
            runner.record(traced)
            # A clean-up may have added members, which know nothing of what the new tree has.
            runner.slots.rows[added := np.setdiff1d(crowd.ids, living, assume_unique=True)] = 0
            for name in storage.arrays.keys() - self._names.values() - borrowed:
                storage.arrays[name][added] = storage.default(name)
            self.ids = self.ids[self._switch[self.ids] != 0]
            if not len(self.ids):
                rows.partings.remove(self)

    def _install(
        self,
        crowd: Crowd,
        code: CrowdCode,
        slots: SlotColumns,
        groups: Mapping[str, Group],
        inboxes: dict[str, EventInbox],
        arrays: dict[str, Array],
    ) -> None:
        rows, storage = crowd.rows, crowd.rows.storage
        rows.groups, crowd.shared, rows.inboxes = groups, groups["shared"], inboxes
        storage.layout, storage.arrays = code.layout.blackboard, arrays
        storage.show(storage.extent)
        rows.runner.load(code, slots, groups, [inboxes[name].address for name in code.plan.queues])
        rows.connect()
        for member in rows.members.keys() & self.ids.tolist() if rows.members else ():
            view = rows.members[member]
            view.actions, self._actions[member] = self._actions.get(member, {}), view.actions
