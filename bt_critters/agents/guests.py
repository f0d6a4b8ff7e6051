"""Runs a Tree that a variable holds, the guest, as a subtree of the agent that holds it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, cast

from bt_critters.agents.blackboard import TASK_VISITS, Blackboard, board_class
from bt_critters.agents.migration.description import declared, type_text
from bt_critters.agents.migration.earlier import lend_through
from bt_critters.agents.migration.migration import Migration, carried_values, carried_variables, moved
from bt_critters.agents.saving.held_trees import is_tree
from bt_critters.agents.tracing.trace import Notes, TickTrace, Trace
from bt_critters.base.errors import FileError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.guests import GUESTS_TIMERS, OWN_VISIT, STOPPING
from bt_critters.compiler.leaves import Action, Host, Style
from bt_critters.compiler.life_cycle import IDLE, halt_action, refuse_generator
from bt_critters.compiler.lowering import KEYED_TIMER
from bt_critters.compiler.plan import Plan, Reception
from bt_critters.compiler.planner import make_plan
from bt_critters.compiler.python.function import compile_tick
from bt_critters.compiler.values import Lifetime
from bt_critters.language.nodes import Definition
from bt_critters.language.status import RUNNING, Status
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree


class GuestProgram:
    """One edition of a guest, compiled for one holder. `variables` are those that the holder lacks."""

    def __init__(self, holder: Plan, guest: Tree) -> None:
        assert holder.reception is not None
        offered, holders, theirs = holder.reception.host, holder.reception.holders, guest.definition
        if any(each.root is theirs.root for each in holders):
            cycle = " -> ".join(each.name for each in (*holders, theirs))
            raise ValueFault(f"a tree holds itself ({cycle})", "use `repeat` or `while` to loop")
        if theirs.critter:
            raise ValueFault(f"`{theirs.name}` is a critter, which needs a world", "give it another tree")
        _check_agreement(ours := holder.definition, theirs)
        self.variables = {name: it for name, it in theirs.blackboard.items() if name not in ours.blackboard}
        self.board_class = board_class(self.variables, Blackboard)
        self._definition = replace(
            theirs,
            blackboard={**ours.blackboard, **self.variables},
            shared=ours.shared,
            groups=ours.groups,
            events=ours.events if guest.plan.reception else theirs.events,
        )
        leaves = {**(offered.leaves or {}), **(guest.host.leaves or {})}
        self._host = Host(leaves, {**offered.functions, **guest.host.functions}, complete=True)
        # Its holder finds it by the id of `_edition`, which must therefore stay alive.
        self._holder, self._edition = holder.reception, guest.host
        self.plan = make_plan(self._definition, self._host, holder=self._holder)
        self.run = compile_tick(self.plan, is_guest=True)
        self._tree_slots = {slot.role: slot.number for slot in self.plan.slots if slot.of_tree}
        self.stopping, self.own_visit = self._tree_slots.pop(STOPPING), self._tree_slots.pop(OWN_VISIT)
        has_tasks = self.plan.reception or any(it.style is Style.ASYNC for it in self.plan.leaves.values())
        self.lends_to_tasks = bool(self.variables and has_tasks)
        self.timers = {
            role: number
            for role, number in self._tree_slots.items()
            if role.startswith(KEYED_TIMER) and role not in self._holder.tree_slots
        }
        self.links = cache(self._links)

    def _links(self, holder: Reception) -> list[tuple[int, int, bool]]:
        """The slots that both trees have, such as mailboxes and keyed cooldowns, and if it writes each."""
        return [
            (self._tree_slots[role], slot.number, slot.lifetime is not Lifetime.QUEUE)
            for role, slot in holder.tree_slots.items()
            if role in self._tree_slots
        ]

    @staticmethod
    def of(holder: Plan, guest: Tree) -> GuestProgram:
        assert holder.reception is not None
        if not is_tree(guest):
            message = f"the variable holds {guest!r:.60}, which is not a tree"
            raise ValueFault(message, "give it what bt.load() gives, or None")
        # A guest's leaves may lead back to it, so the holder must not keep the program alive.
        programs: MutableMapping[int, GuestProgram] = holder.reception.programs
        if (program := programs.get(id(guest.host))) is None:
            program = programs.setdefault(id(guest.host), GuestProgram(holder, guest))
            guest.as_guest.append(program)
        return program

    @cached_property
    def traced(self) -> tuple[Plan, Callable[..., Status]]:
        plan = make_plan(self._definition, self._host, tracing=True, holder=self._holder)
        return plan, compile_tick(plan, is_guest=True)

    def __deepcopy__(self, _: object) -> GuestProgram:
        return self


def _check_agreement(ours: Definition, theirs: Definition) -> None:
    def typed(definition: Definition) -> dict[str, tuple[str, Any]]:
        events = {
            f"the event `{name}`": (str({key: type_text(it) for key, it in event.fields.items()}), event)
            for name, event in definition.events.items()
        }
        return events | {f"`{name}`": (type_text(it), it) for name, it in declared(definition).items()}

    known, own = typed(ours), {f"`{name}`" for name in theirs.blackboard}
    for name, (kind, written) in typed(theirs).items():
        if name not in known and name not in own:
            message = f"`{theirs.name}` has {name}, which its holder `{ours.name}` lacks"
            raise FileError(written.position, message, f"declare it in `{ours.name}` too")
        if name in known and (other := known[name])[0] != kind:
            where = f" ({other[1].position})" if other[1].position else ""
            message = (
                f"{name} is {kind} in `{theirs.name}`, but {other[0]} in its holder `{ours.name}`{where}"
            )
            raise FileError(written.position, message, "give both the same type, or rename one")


class GuestTick(TickTrace):
    """A guest's part of a tick, which the holder's trace keeps as a value."""

    def __repr__(self) -> str:
        return f"the tree `{self.plan.definition.name}`"

    def __hash__(self) -> int:
        """A trace keeps only the text of a value that has no hash of its own."""
        return id(self.notes)


class Visit(Action):
    """One guest's state at one `use` of one agent. It outlasts a run, as a subtree's cooldowns do.

    Methods take `outer`, the visit whose guest holds this one, or 0 if the agent's own tree does.
    """

    def __init__(self, tree: Tree, program: GuestProgram, values: Mapping[str, Any] | None = None) -> None:
        self.tree, self.program, self.is_running = tree, program, False
        self.slots: list[Any] = [IDLE] * len(program.plan.slots)
        self.board = program.board_class(values)
        self._trace: Trace | None = None
        self._notes: Notes | None = None
        self._editions: tuple[object, object] = (None, None)

    def __getstate__(self) -> object:
        for start, action in zip(self.program.plan.actions, self.slots, strict=False):
            if action is not IDLE:
                refuse_generator(start, action, "copy an agent")
        return vars(self) | {"_trace": None, "_editions": (None, None)}

    def is_outdated(self, agent: Any, outer: Visit, tree: object) -> bool:
        """Whether the variable has another tree, or an edit of either tree has ended this run."""
        if tree is not self.tree:
            return True
        holder = outer.program.plan if outer else agent.running_plan
        if self._editions[0] is holder.reception and self._editions[1] is self.tree.host:
            return False
        if (program := GuestProgram.of(holder, self.tree)) is self.program:
            self._editions = holder.reception, self.tree.host
            return False
        migration = Migration.between(self.program.plan, program.plan)
        handover = migration.handover_for(self.slots)
        if handover.halted or handover.parting:
            return True
        sources = carried_variables(self.program.variables, program.variables)
        board = program.board_class(carried_values(self.board, sources, program.variables))
        self.slots = moved(handover, self.slots, len(program.plan.slots))
        self.program, self.board, self._trace = program, board, None
        return False

    def begin_trace(self, agent: Any) -> GuestTick:
        """Have the guest's next tick traced."""
        if self._trace is None:
            self._trace = Trace(self.program.traced[0], history=1)
        self._notes = self._trace.begin(round(agent.now * FLICKS_PER_UNIT), self.slots)
        (tick := self._trace.last).__class__ = GuestTick
        return cast("GuestTick", tick)

    def tick(self, agent: Any, lent: list[Any], holder: Reception, stopping: int = 0) -> Status:
        """`lent` are the holder's slots."""
        program, slots, notes, token, timers = self.program, self.slots, self._notes, None, None
        if program.variables:
            lend_through(agent.blackboard, self.board)
            if program.lends_to_tasks:
                # A task takes a copy of the context in which it is made.
                token = TASK_VISITS.set(((agent, self), *TASK_VISITS.get()))
        if program.timers:
            if (timers := lent[number := holder.tree_slots[GUESTS_TIMERS].number]) is IDLE:
                timers = lent[number] = {}
            for role, own in program.timers.items():
                slots[own] = timers.get(role, IDLE)
        for own, theirs, _ in (links := program.links(holder)):
            slots[own] = lent[theirs]
        slots[program.own_visit], slots[program.stopping] = self, stopping
        self.is_running, self._notes = True, None
        try:
            if notes is None or self._trace is None:
                status = program.run(agent, slots)
                self._trace = None
            else:
                status = program.traced[1](agent, slots, notes, self._trace.counts)
        finally:
            if token:
                TASK_VISITS.reset(token)
            slots[program.own_visit] = slots[program.stopping] = IDLE
            if timers is not None:
                for role, own in program.timers.items():
                    timers[role], slots[own] = slots[own], IDLE
            for own, theirs, is_written in links:
                if is_written:
                    lent[theirs] = slots[own]
                slots[own] = IDLE
        self.is_running = status is RUNNING
        return status

    def halt(self, agent: Any) -> None:
        lend_through(agent.blackboard, self.board)
        for slot in self.program.plan.spans[0].actions:
            if self.slots[slot] is not IDLE:
                halt_action(agent, self.slots, slot)

    def stop(self, agent: Any, lent: list[Any], holder: Reception) -> Status:
        """End the guest's run. It answers RUNNING for as long as its clean-ups take."""
        return self.tick(agent, lent, holder, stopping=1)


def receive(agent: Any, visit: Visit, outer: Visit, tree: Tree) -> Visit:
    """The visit for a new run of `tree`: the last one, unless that was another tree's."""
    if visit and not visit.is_running and not visit.is_outdated(agent, outer, tree):
        return visit
    return Visit(tree, GuestProgram.of(outer.program.plan if outer else agent.running_plan, tree))
