"""The clean-ups that an agent still owes to a tree that a reload has replaced.

The old tree's slots are kept beside the agent, and ticked by the old compiled function until nothing is due.
Until then the agent has a class of its own, so that no other pays for this.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, cast

from bt_critters.agents.agent import Agent, attachments_of, join_groups
from bt_critters.agents.blackboard import Blackboard, lent_to, variables_of
from bt_critters.agents.groups import Sharer
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import carried_variables
from bt_critters.base.errors import Error
from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.plan import AFTER_HALT, FOR_GOOD
from bt_critters.language.nodes import Definition
from bt_critters.language.status import FAILURE, RUNNING, Status
from bt_critters.language.variables import Variable


class Earlier:
    """How one board differed before one edit: its names, and the values that did not carry over."""

    def __init__(self, board: Any, old: Mapping[str, Variable], new: Mapping[str, Variable]) -> None:
        self.names = {source: name for name, source in carried_variables(old, new).items()}
        self.values = {
            name: getattr(board, name)
            for name, variable in old.items()
            if name not in self.names or not variable.type.is_like(new[self.names[name]].type)
        } | {name: guests[name] for name, guests in lent_to(board).items()}

    def view(self, board: Any) -> Any:
        """`board` as the earlier tree knew it."""
        if self.values or any(old != new for old, new in self.names.items()):
            return _View(self, board)
        return board


def groups_before(member: Sharer, edited: Definition) -> dict[str, Earlier]:
    """Call this before the groups take the edit. One that the edit removes stays as it is."""
    return {
        name: Earlier(member.groups[name], variables, edited.all_groups.get(name, variables))
        for name, variables in member.tree.definition.all_groups.items()
    }


def as_they_were(boards: Mapping[str, Any], edits: Sequence[Mapping[str, Earlier]]) -> dict[str, Any]:
    seen = dict(boards)
    for edit in reversed(edits):
        seen |= {name: edit[name].view(seen[name]) for name in edit.keys() & seen.keys()}
    return seen


def unviewed(board: Any) -> Any:
    while type(board) is _View:
        board = object.__getattribute__(board, "parts")[-1]
    return board


def keep_old_groups(agent: Agent, edited: Definition) -> None:
    """For an agent that takes an edit later than its groups do: it goes on seeing them as they are."""
    if all(board is unviewed(board) for board in agent.groups.values()):
        join_groups(agent, as_they_were(agent.groups, [groups_before(agent, edited)]))


class _View:
    def __init__(self, earlier: Earlier, board: Blackboard) -> None:
        object.__setattr__(self, "parts", (earlier.values, earlier.names, board))

    def __getattribute__(self, name: str) -> Any:
        values, names, board = object.__getattribute__(self, "parts")
        return values[name] if name in values else getattr(board, names.get(name, name))

    def __setattr__(self, name: str, value: Any) -> None:
        values, names, board = object.__getattribute__(self, "parts")
        if name in values:
            values[name] = value
        if name not in values:
            setattr(board, names.get(name, name), value)
        elif name in names:
            board[names[name]] = value

    __getitem__, __setitem__ = __getattribute__, __setattr__


@dataclass
class _Parting:
    """`edits` has, for each reload since, what it did to the blackboard (under "") and to each group."""

    clean_ups: list[str]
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


class _PartingAgent(Agent):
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
            if isinstance(self, _PartingAgent):
                clock, is_halted = self._clock, self._partings.is_halted
                self._prepare(dt)
                if failures := self._part(dt):
                    raise failures[0]
                if isinstance(self, _PartingAgent):
                    return RUNNING
                if is_halted and self.tree.plan.clean_up_switch is None:
                    self._is_running = False
                    return FAILURE
                self._clock = clock
        return self.tick(dt)

    def send(self, event: str, /, **fields: Any) -> None:
        slot, kind = self._inboxes[event]
        queue = (self._partings.state or self._state)[slot]
        if len(queue) >= MAX_WAITING_EVENTS:
            raise kind.overflow()
        self._announce(queue, event, kind.pack(fields), fields)

    @property
    def is_halting(self) -> bool:
        return self._partings.is_halted

    def __deepcopy__(self, copied: dict[int, Any]) -> NoReturn:
        raise unfinished(self._partings[0].clean_ups, "copy an agent")

    def _become(self, agent_class: type[Agent], state: list[Any] | None = None) -> None:
        if "_parting" not in vars(agent_class):
            agent_class._parting = type("Agent", (_PartingAgent, agent_class), {"__slots__": ()})  # type: ignore[attr-defined]
        for slot, _ in agent_class._inboxes.values():
            if (state or self._state)[slot] is IDLE:
                (state or self._state)[slot] = deque()
        Agent._become(self, vars(agent_class)["_parting"], state)

    def _recover(self, error: BaseException) -> None:
        """`_part` goes on to the clean-ups around the one that raised."""

    def _halt(self, how: int = AFTER_HALT) -> None:
        plan = self.tree.plan
        failures = self._halt_actions(plan.spans[0].actions)
        for parting in self._partings if how == FOR_GOOD else ():
            parting.state[parting.switch] = FOR_GOOD
        failures += self._part_now()
        if not isinstance(self, _PartingAgent):
            self._halt(how)
        else:
            # The new tree's own clean-ups may be around these, so they wait.
            cleared, self._partings.is_halted = plan.spans[0].slots, True
            self._state[cleared.start : cleared.stop] = [IDLE] * len(cleared)
            if plan.clean_up_switch is not None:
                self._state[plan.clean_up_switch.number] = how
        if failures:
            raise failures[0]

    def _part_now(self) -> list[Exception]:
        kept = self._step, self.dt
        failures = self._part(0)
        self._step, self.dt = kept
        return failures

    def _part(self, dt: float) -> list[Exception]:
        """Give the clean-ups a tick, and become an ordinary agent if they have all finished."""
        partings, failures = self._partings, []
        clock, board, groups, partings.state = self._clock, self.blackboard, self.groups, self._state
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

    def _begin(self, handover: Handover) -> list[Exception]:
        switch = self.tree.plan.clean_up_switch
        assert switch is not None
        state: list[Any] = [IDLE] * len(self._state)
        for number in handover.left:
            state[number] = self._state[number]
        for number in handover.shields:
            state[number] = 1
        state[switch.number] = AFTER_HALT
        labels = [old.facts.heading for old in handover.parting]
        self._partings.append(
            _Parting(labels, self._classes.plain._unpaused, state, switch.number, self.groups)
        )
        return self._part_now() if len(self._partings) == 1 else []

    @staticmethod
    def leave(agent: Any, handover: Handover, edited: Definition) -> list[Exception]:
        """Before an agent moves: halt what has no place in `edited`, and give what falls due a tick."""
        failures: list[Exception] = agent._halt_actions(handover.halted)
        if handover.parting:
            if not isinstance(agent, _PartingAgent):
                _PartingAgent._become(agent, type(agent))
            failures += agent._begin(handover)
        if isinstance(agent, _PartingAgent):
            edit = {"": Earlier(agent.blackboard, variables_of(agent.blackboard), edited.blackboard)}
            edit |= groups_before(agent, edited)
            for parting in agent._partings:
                parting.edits.append(edit)
        return failures

    @staticmethod
    def reset_beside_tasks(agent: Any) -> None:
        """A cancelled task cannot be made to end. It and the clean-ups around it keep the old variables."""
        plain = type(agent).__bases__[1] if isinstance(agent, _PartingAgent) else type(agent)
        partings = attachments_of(agent).pop(_Partings, _Partings())
        if (switch := agent.tree.plan.clean_up_switch) is not None:
            run = agent._classes.plain._unpaused
            partings.append(_Parting(["an async leaf"], run, [*agent._state], switch.number, agent.groups))
        edit = {"": Earlier(agent.blackboard, variables_of(agent.blackboard), {})}
        for parting in partings:
            parting.edits.append(edit)
        agent._start_afresh()
        attachments_of(agent)[_Partings], partings.is_halted, agent._is_running = partings, False, True
        _PartingAgent._become(agent, plain)

    @staticmethod
    def refuse(agent: Agent, job: str) -> None:
        if isinstance(agent, _PartingAgent):
            raise unfinished(agent._partings[0].clean_ups, job)


leave, refuse_while_parting = _PartingAgent.leave, _PartingAgent.refuse
reset_beside_tasks = _PartingAgent.reset_beside_tasks


def unfinished(clean_ups: list[str], job: str) -> Error:
    message = f"cannot {job} while `{clean_ups[0]}`, which a reload removed or a reset left, is still running"
    return Error(message, "tick until it has finished")
