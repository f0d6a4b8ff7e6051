"""The clean-ups that an agent still owes to a tree that a reload has replaced.

The old tree's slots are kept beside the agent, and ticked by the old compiled function until nothing is due.
Until then the agent has a class of its own, so that no other pays for this.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, cast

from bt_critters.agents.agent import Agent, join_groups
from bt_critters.agents.attachments import attachments_of
from bt_critters.agents.blackboard import Blackboard, variables_of
from bt_critters.agents.groups import Group
from bt_critters.agents.migration.earlier import Earlier, as_they_were, groups_before, unviewed
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.sending import deliver, has_dropped
from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.compiler.life_cycle import IDLE, TASKS_ACTION
from bt_critters.compiler.plan import AFTER_HALT, FOR_GOOD, Plan
from bt_critters.language.events import EventType
from bt_critters.language.nodes import Definition
from bt_critters.language.status import FAILURE, RUNNING, Status
from bt_critters.language.variables import Variable

_BLACKBOARD = vars(Agent)["blackboard"]


@dataclass
class _Parting:
    """`edits` has, for each reload since, what it did to the blackboard (under "") and to each group."""

    clean_ups: list[str]
    plan: Plan
    run: Callable[..., Status]
    state: list[Any]
    switch: int
    groups: Mapping[str, Any]
    edits: list[dict[str, Earlier]] = field(default_factory=list)


class _Partings(list[_Parting]):
    """Oldest first. `state` is the agent's own, while one of these is in its place."""

    state: list[Any] | None = None
    is_halted = False

    def close(self) -> None:
        """A reset has already ended them."""


class PartingAgent(Agent):
    __slots__ = ()
    _gate: Any

    @property
    def _partings(self) -> _Partings:
        return cast("_Partings", attachments_of(self).setdefault(_Partings, _Partings()))

    def tick(self, dt: float = 1) -> Status:
        if self.tree.waiting:
            self.tree.run_waiting()
        with self._gate:
            # The host may have kept this method, or a reload may have just finished the work.
            if isinstance(self, PartingAgent):
                clock, is_halted = self._clock, self._partings.is_halted
                self._prepare(dt)
                if failures := self._part(dt):
                    PartingAgent._trace_failure(self, failures[0])
                    raise failures[0]
                if isinstance(self, PartingAgent):
                    return RUNNING
                if is_halted and self.tree.plan.clean_up_switch is None:
                    self._is_running = False
                    return FAILURE
                self._clock = clock
        return self.tick(dt)

    def send(self, event: str, /, **fields: Any) -> None:
        kind, queue = self._inboxes[event][1], self._queue(event)
        if len(queue) >= MAX_WAITING_EVENTS:
            raise kind.overflow()
        self._announce(queue, event, kind.pack(fields), fields)

    @property
    def blackboard(self) -> Blackboard:
        """A cancelled task runs between ticks, and must go on seeing the old variables."""
        board: Blackboard = _BLACKBOARD.__get__(self)
        if (action := TASKS_ACTION.get()) is not None and self._partings.state is None:
            for parting in self._partings:
                if any(held is action for held in parting.state):
                    return cast("Blackboard", as_they_were({"": board}, parting.edits)[""])
        return board

    @blackboard.setter
    def blackboard(self, board: Blackboard) -> None:
        _BLACKBOARD.__set__(self, board)

    @property
    def groups(self) -> Mapping[str, Group]:
        """The old tree may have further groups where the new has none, or the reverse."""
        return getattr(self, "_groups", None) or MappingProxyType({"shared": self.shared})

    @property
    def is_halting(self) -> bool:
        return self._partings.is_halted

    @property
    def parting_clean_ups(self) -> Sequence[str]:
        return [label for parting in self._partings for label in parting.clean_ups]

    @property
    def running_plan(self) -> Plan:
        """For a guest, which must be compiled for the edition of the tree that is ticking it."""
        return self._partings[0].plan

    def explain(self) -> str:
        if not self.is_traced:
            return super().explain()
        awaited = self.parting_clean_ups[0]
        return f"{self.tree.name} waits for `{awaited}`, which a reload removed or a reset left"

    @property
    def _own_state(self) -> list[Any]:
        return self._partings.state or self._state

    def _send(self, receiver: Any, event: EventType, values: tuple[Any, ...]) -> None:  # type: ignore[override]
        """An event that the edit has removed or changed is only for these clean-ups, and for other trees."""
        if not has_dropped(self.tree, event):
            deliver(receiver, event, values)
        elif receiver is self:
            self._state[self.running_plan.queues[event.name].number].append(values)
        else:
            deliver(receiver, event, values, self.tree)

    def _become(self, agent_class: type[Agent], state: list[Any] | None = None) -> None:
        Agent._become(self, parting_class(agent_class), state)

    def _recover(self, error: BaseException) -> None:
        """`_part` goes on to the clean-ups around the one that raised."""

    def _halt(self, how: int = AFTER_HALT) -> None:
        plan = self.tree.plan
        failures = self._halt_actions(plan.spans[0].actions)
        for parting in self._partings if how == FOR_GOOD else ():
            parting.state[parting.switch] = FOR_GOOD
        failures += self._part_now()
        if not isinstance(self, PartingAgent):
            self._halt(how)
        else:
            # The new tree's own clean-ups may be around these, so they wait.
            cleared, self._partings.is_halted = plan.spans[0].slots, True
            self._state[cleared.start : cleared.stop] = [IDLE] * len(cleared)
            if plan.clean_up_switch is not None:
                self._state[plan.clean_up_switch.number] = how
        if failures:
            raise failures[0]

    def _trace_failure(self, error: Exception) -> None:
        """A trace has no places for the old tree's nodes, so of these ticks it keeps those that raise."""
        if (trace := self._trace_in_use) is not None:
            trace.begin(self._clock)
            with self._noting(error):
                trace.note_halt()

    def _part_now(self) -> list[Exception]:
        kept = self._step, self.dt
        failures = self._part(0)
        self._step, self.dt = kept
        return failures

    def _part(self, dt: float) -> list[Exception]:
        """Give the clean-ups a tick, and become an ordinary agent if they have all finished."""
        partings, failures = self._partings, []
        partings.state = self._state
        clock, board, groups = self._clock, self.blackboard, self.groups
        was_running = self._is_running
        try:
            while partings:
                parting = partings[0]
                boards = as_they_were({**parting.groups, "": board}, parting.edits)
                self.blackboard = boards.pop("")
                join_groups(self, boards)
                self._state, self._clock, self._dt = parting.state, clock, math.nan
                try:
                    if parting.run(self, dt) is RUNNING:
                        break
                    del partings[0]
                except Exception as error:
                    failures.append(error)
        finally:
            self._state, self.blackboard, self._dt = partings.state, board, math.nan
            partings.state, self._is_running = None, was_running or bool(partings)
            join_groups(self, groups)
        if not partings:
            del attachments_of(self)[_Partings]
            self.__class__ = type(self).__bases__[1]
        return failures

    def _part_from(self, handover: Handover, edited: Definition) -> list[Exception]:
        failures = self._begin(handover) if handover.parting else []
        if isinstance(self, PartingAgent):
            self._note_edit(edited.blackboard, groups_before(self, edited))
        return failures

    def _begin(self, handover: Handover) -> list[Exception]:
        # The two trees share their queues, so that the old clean-ups can wait for events.
        for event in self._inboxes:
            self._queue(event)
        state: list[Any] = [IDLE] * len(self._state)
        for number in handover.left:
            state[number] = self._state[number]
        for number in handover.shields:
            state[number] = 1
        parting = self._set_aside([old.facts.heading for old in handover.parting], state)
        state[parting.switch] = AFTER_HALT
        return self._part_now() if len(self._partings) == 1 else []

    def _start_afresh(self) -> None:
        """A cancelled task cannot be made to end. It and the clean-ups around it keep the old variables."""
        if self.tree.plan.clean_up_switch is not None:
            self._set_aside(["an async leaf"], [*self._state])
        self._note_edit({}, {})
        partings = attachments_of(self).pop(_Partings)
        Agent._start_afresh(self)
        attachments_of(self)[_Partings], partings.is_halted, self._is_running = partings, False, True

    def _set_aside(self, clean_ups: list[str], state: list[Any]) -> _Parting:
        switch = self.tree.plan.clean_up_switch
        assert switch is not None
        self._partings.append(
            _Parting(clean_ups, self.tree.plan, self._classes.unpaused(), state, switch.number, self.groups)
        )
        return self._partings[-1]

    def _note_edit(self, variables: Mapping[str, Variable], groups: dict[str, Earlier]) -> None:
        board = _BLACKBOARD.__get__(self)
        edit = {"": Earlier(board, variables_of(board), variables), **groups}
        for parting in self._partings:
            parting.edits.append(edit)


def parting_class(agent_class: type[Agent]) -> type[Agent]:
    """The class that an agent of this one has while it is parting."""
    made: type[Agent] | None = getattr(agent_class, "_parting_twin", None)
    if made is None:
        made = type("Agent", (PartingAgent, agent_class), {"__slots__": ()})
        agent_class._parting_twin = made  # type: ignore[attr-defined]
    return made


def keep_old_groups(agent: Agent, edited: Definition) -> None:
    """For an agent that takes an edit later than its groups do: it goes on seeing them as they are."""
    if all(board is unviewed(board) for board in agent.groups.values()):
        join_groups(agent, as_they_were(agent.groups, [groups_before(agent, edited)]))
