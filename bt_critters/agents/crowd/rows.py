"""All that a crowd holds for its members, kept in step as they come, go, are traced and are reloaded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd.code import CrowdCode, code_of, forget, new_code
from bt_critters.agents.crowd.failures import Failures
from bt_critters.agents.crowd.halting import halt_action
from bt_critters.agents.crowd.inboxes import EventInbox
from bt_critters.agents.crowd.member import Member
from bt_critters.agents.crowd.outside import OutsideWords
from bt_critters.agents.crowd.parting import CrowdParting
from bt_critters.agents.crowd.roster import Roster
from bt_critters.agents.crowd.runner import Runner
from bt_critters.agents.crowd.slots import SlotColumns
from bt_critters.agents.crowd.storage import Storage
from bt_critters.agents.groups import Group, add_member, remove_member
from bt_critters.agents.migration.earlier import groups_before
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import Migration, Report, misfit
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.agents.rows.blackboard import ROW, RowBlackboard, repoint, row_class
from bt_critters.agents.rows.moving import alike_rows, move_actions, move_slots
from bt_critters.agents.tracing.trace import Trace
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.native.accessors import speed_up
from bt_critters.compiler.native.header import READY
from bt_critters.language.events import find_event
from bt_critters.language.variables import NUMBERS

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.space.presence import Presence
    from bt_critters.agents.space.space import Space
    from bt_critters.agents.tree import Tree


class CrowdRows:
    """`crowd.rows`, for the package's own use. `members` has only those that Python has asked for."""

    def __init__(
        self, tree: Tree, capacity: int, seed: int, may_round: bool, groups: Mapping[str, Group], context: Any
    ) -> None:
        code = code_of(tree, context)
        self.tree, self.groups = tree, groups
        self.roster, self.storage = Roster(capacity, seed), Storage(capacity, may_round)
        self.storage.lay_out(code.layout, {})
        self.failures = Failures()
        self.members: dict[int, Member] = {}
        self.outside = OutsideWords(context)
        self.contexts = self.outside.contexts
        self.traces: dict[int, Trace] = {}
        roster = self.roster
        self.registers = {
            op.RANDOM: roster.streams.view(np.int64),
            op.CLOCK: roster.clocks,
            op.STEP: roster.steps,
        }
        self.runner = Runner(roster, self.storage, self.failures, self.members, self.outside)
        self.presence: Presence | None = None
        self.partings: list[CrowdParting] = []
        self.inboxes: dict[str, EventInbox] = {}
        self._load(code, SlotColumns.reserved(code.layout, capacity), {})

    def member(self, crowd: Crowd, member: int) -> Member:
        if member not in self.members:
            self.members[member] = Member(crowd, member, self._board_class(member))
        return self.members[member]

    def inbox(self, event: str) -> EventInbox:
        return self.inboxes.get(event) or self.inboxes[find_event(event, self.tree.definition.events).name]

    def connect(self, members: int = 0) -> None:
        """Point the machine code and the members' blackboards at the columns. `members` are about to come."""
        self.runner.connect(members)
        if self.presence:
            self.presence.connect()
        self._repoint()

    def enter(self, crowd: Crowd, space: Space | None) -> None:
        """Join a space with all the members that it has. Code that needs one makes do with a private one."""
        if self.presence is None and (space is not None or self.runner.layout.uses_space):
            from bt_critters.agents.space.presence import Presence

            Presence(crowd, space).arrive(self.roster.living)

    def learn_labels(self, texts: Iterable[str]) -> list[int]:
        """The numbers of texts that are read from other trees' agents, which may be new to this one."""
        labels = self.runner.layout.labels
        numbers = [labels.number(text) for text in tuple(texts)]
        if len(labels) > len(self.storage.labels):
            self.storage.relabel(labels)
            self._repoint()
        return numbers

    def _repoint(self) -> None:
        vars(self).pop("_board_class", None)
        for member, view in self.members.items():
            repoint(view.blackboard, self._board_class, member)

    def rewind(self, ids: Ids) -> None:
        self.runner.slots.rows[ids] = 0
        for inbox in self.inboxes.values():
            inbox.clear(ids)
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
        for inbox in self.inboxes.values():
            inbox.clear(ids)
        self.roster.release(ids)

    def start_trace(self, member: int, history: int | None) -> Trace:
        self.traces[member] = Trace(
            self.runner.code.traced_plan, history, partial(self.traces.__delitem__, member)
        )
        return self.traces[member]

    def begin_traces(self, ids: Ids, step: int) -> list[Trace]:
        """Gives the traces whose listeners are to hear of this tick."""
        roster, ticked, paused = self.roster, {}, []
        for member, trace in self.traces.items():
            if trace.is_paused:
                paused.append(trace)
            elif roster.states[member] == READY and member in ids[np.searchsorted(ids, member) :][:1]:
                sat_out = roster.waited - roster.synced.item(member)
                in_use = (self.runner.slots[member, number].any() for number in range(len(trace.plan.slots)))
                trace.begin(roster.clocks.item(member) + step + sat_out, in_use)
                ticked[member] = trace
        self.runner.record(ticked)
        # Tracing code may name texts that plain code has no need of.
        self.learn_labels(())
        return [*ticked.values(), *paused]

    def relabel(self, labels: list[str]) -> None:
        """Number the texts in this way. It is only for a crowd that has not yet ticked."""
        code = new_code(self.tree, self.outside.context, labels)
        self._load(code, SlotColumns.reserved(code.layout, self.storage.capacity), {})
        self.storage.relabel(code.layout.labels)
        self.connect()

    def prepare_reload(self, edited: Tree) -> Callable[[Crowd, Report], None]:
        """Check the edit, changing nothing. The result makes the move."""
        runner, code = self.runner, new_code(edited, self.outside.context, self.storage.labels)
        migration, slots = (
            Migration.between(runner.plan, code.plan),
            SlotColumns.reserved(code.layout, self.storage.capacity),
        )
        if self.presence:
            self.presence.space.admit(edited.definition)
        self.storage.check_move(code.layout, migration.variables, self.roster.alive())

        groups = groups_before(self, edited.definition)
        for name, source in migration.variables.items():
            # It gets a new column, and what an old clean-up wrote to the old one would be lost.
            variable = code.layout.blackboard[name].variable
            is_retyped = variable.type != runner.layout.blackboard[source].variable.type
            if is_retyped and (self.partings or any(it.parting for it, _ in self._handovers(migration)[1])):
                raise misfit(variable, "in a crowd it cannot change while the old tree's clean-ups are due")

        def move(crowd: Crowd, report: Report) -> None:
            (before, handovers), held = self._handovers(migration), self.roster.living
            for slot in sorted({slot for handover, _ in handovers for slot in handover.halted}):
                halted = [ids for handover, ids in handovers if slot in handover.halted]
                halt_action(crowd, slot, np.sort(np.concatenate(halted)))
            if parted := [(handover, ids) for handover, ids in handovers if handover.parting]:
                self.partings.append(CrowdParting(crowd, parted))
            for parting in self.partings:
                parting.follow(migration.variables, groups)
            self.storage.move(code.layout, migration.variables, self.roster.alive())
            move_slots(handovers, before, slots.column)
            for handover, ids in handovers:
                report.add(handover)
                for member in self.members.keys() & ids.tolist() if self.members else ():
                    move_actions(handover, self.members[member].actions)
            for trace in self.traces.values():
                trace.clear(code.traced_plan)
            forget(self.tree)
            remove_member(crowd)
            self.groups = self.tree.regrouped(self.groups)
            add_member(crowd)
            moves = {old: new for new, old in migration.tree_copies.items()}
            queues = {moves.get(slot.number): self.inboxes[name] for name, slot in runner.plan.queues.items()}
            lost = [name for name, slot in runner.plan.queues.items() if slot.number not in moves]
            report.drop(
                f"event {name}" for name in lost if len(self.inboxes[name].waiting(self.roster.extent)[0])
            )
            self._load(code, slots, queues)
            self.connect()
            self.enter(crowd, None)
            if parted:
                for earlier in self.partings[:-1]:
                    held = np.setdiff1d(held, earlier.ids)
                self.partings[-1].hurry(crowd, held)

        return move

    def _handovers(self, migration: Migration) -> tuple[dict[int, Array], list[tuple[Handover, Ids]]]:
        """The column of each slot, and what becomes of the members at each point in the tree."""
        slots = self.runner.slots.first(self.roster.extent)
        columns = {number: slots.column(number) for number in range(len(self.runner.plan.slots))}
        alike = alike_rows(migration.old.slots, columns, self.roster.living)
        return columns, [(migration.handover(values), ids) for values, ids in alike]

    def _load(self, code: CrowdCode, slots: SlotColumns, kept: Mapping[int | None, EventInbox]) -> None:
        """`kept` has the inboxes that carry over, by their queues' new slots."""
        inboxes = {}
        for name, queue in code.plan.queues.items():
            event = code.plan.definition.events[name]
            inboxes[name] = kept.get(queue.number) or EventInbox(
                event, code.layout, self.roster.states, self.storage.handles
            )
            inboxes[name].declare(event, code.layout)
        self.inboxes = inboxes
        self.runner.load(code, slots, self.groups, [inbox.address for inbox in inboxes.values()])

    @cached_property
    def _board_class(self) -> type[RowBlackboard]:
        made = row_class(self.storage.layout, self.storage.access)
        for name, column in self.storage.layout.items():
            if self.runner.native.calls_leaves and column.variable.type in NUMBERS:
                speed_up(made, name, ROW, self.storage.arrays[name])
        return made
