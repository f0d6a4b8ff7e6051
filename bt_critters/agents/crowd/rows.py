"""All that a crowd holds for its members, kept in step as they come, go, are traced and are reloaded."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd.code import CrowdCode, code_of
from bt_critters.agents.crowd.failures import Failures
from bt_critters.agents.crowd.kernel import ACCESS, READY
from bt_critters.agents.crowd.machine import Machine
from bt_critters.agents.crowd.member import Member
from bt_critters.agents.crowd.roster import Roster
from bt_critters.agents.crowd.storage import Storage
from bt_critters.agents.migration import Migration
from bt_critters.agents.rows.arrays import Ids
from bt_critters.agents.rows.blackboard import RowBlackboard, repoint, row_class
from bt_critters.agents.rows.moving import move_actions, move_slots
from bt_critters.agents.tracing import Trace
from bt_critters.compiler.machine import opcodes as op
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.tree import Tree


class CrowdRows:
    """`crowd.rows`, for the package's own use. `members` has only those that Python has asked for."""

    def __init__(self, tree: Tree, capacity: int, seed: int, may_round: bool) -> None:
        code = code_of(tree)
        self.tree = tree
        self.roster, self.storage = Roster(capacity, seed), Storage(capacity, may_round)
        self.storage.lay_out(code.program, {})
        self.failures = Failures()
        self.members: dict[int, Member] = {}
        self.contexts: dict[int, Any] = {}
        self.traces: dict[int, Trace] = {}
        self.machine = self._machine_for(code)

    def member(self, crowd: Crowd, member: int) -> Member:
        if member not in self.members:
            self.members[member] = Member(crowd, member, self._board_class(member))
        return self.members[member]

    def connect(self) -> None:
        """Point the kernel and the members' blackboards at the columns."""
        self.machine.connect({ACCESS: self.storage.access_table()})
        vars(self).pop("_board_class", None)
        for member, view in self.members.items():
            repoint(view.blackboard, self._board_class, member)

    def rewind(self, ids: Ids) -> None:
        registers = self.machine.registers
        registers[ids] = 0
        registers[ids, op.RANDOM], registers[ids, op.STEP] = self.roster.first_streams(ids), FLICKS_PER_UNIT
        self.roster.rewind(ids)
        self.storage.rewind(ids)

    def release(self, ids: Ids) -> None:
        """Free the rows of members that have been halted."""
        for member in ids.tolist() if self.members or self.contexts else ():
            self.contexts.pop(member, None)
            if member in self.traces:
                self.traces[member].stop()
            if view := self.members.pop(member, None):
                view.depart()
        self.roster.release(ids)

    def start_trace(self, member: int, history: int | None) -> Trace:
        traced = self.machine.code.traced or CrowdCode(self.tree, tracing=True).traced
        assert traced is not None
        self.traces[member] = Trace(traced.plan, history, partial(self.traces.__delitem__, member))
        return self.traces[member]

    def begin_traces(self, ids: Ids, step: int) -> list[Trace]:
        roster, ticked = self.roster, {}
        if bool(self.traces) != bool(self.machine.code.traced):
            self.install(CrowdCode(self.tree, self.storage.labels, bool(self.traces)))
        for member, trace in self.traces.items():
            if roster.states[member] == READY and member in ids[np.searchsorted(ids, member) :][:1]:
                sat_out = roster.waited - roster.synced.item(member)
                trace.begin(self.machine.registers.item(member, op.CLOCK) + step + sat_out)
                ticked[member] = trace
        self.machine.record(ticked)
        return list(ticked.values())

    def install(self, code: CrowdCode) -> None:
        """Change to other code for the same tree."""
        old, self.machine = self.machine, self._machine_for(code)
        kept = np.s_[: self.roster.extent, : code.program.first_slot + len(code.program.plan.slots)]
        self.machine.registers[kept] = old.registers[kept]
        self.storage.relabel(code.program.labels)
        self.connect()

    def prepare_reload(self, edited: Tree) -> Callable[[Crowd], None]:
        """Check the edit, changing nothing. The result makes the move."""
        code = CrowdCode(edited, self.storage.labels, bool(self.traces))
        old, new, program = self.machine, self._machine_for(code), code.program
        migration = Migration.between(old.program.plan, program.plan)
        self.storage.check_move(program, migration.variables, self.roster.alive())

        def move(crowd: Crowd) -> None:
            ids = crowd.ids
            for slot in migration.dropped:
                old.halt_action(crowd, slot, ids)
            self.storage.move(program, migration.variables, self.roster.alive())
            rows, first, moves = self.roster.extent, program.first_slot, dict(migration.copies)
            new.registers[:rows, :first] = old.registers[:rows, :first]
            move_slots(migration, old.registers[:rows, first:], new.registers[:rows, first:])
            for member in self.members.values():
                move_actions(moves, member.actions)
            for trace in self.traces.values():
                trace.clear((code.traced or program).plan)
            self.machine = new
            self.connect()

        return move

    def _machine_for(self, code: CrowdCode) -> Machine:
        return Machine(code, self.roster, self.storage, self.failures)

    @cached_property
    def _board_class(self) -> type[RowBlackboard]:
        return row_class(self.storage.layout, self.storage.access)
