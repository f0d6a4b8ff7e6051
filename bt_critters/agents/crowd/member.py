"""One member of a crowd, seen as an agent. This is what ordinary leaves are passed."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.crowd.blackboard import REMOVED, MemberBlackboard
from bt_critters.agents.random_stream import AgentRandom
from bt_critters.agents.tracing import DEFAULT_HISTORY, Trace
from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import next_random_state, random_bits
from bt_critters.compiler.machine import opcodes as op
from bt_critters.language.status import Status
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.tree import Tree


class Member:
    """`crowd[id]`. It has an Agent's attributes, and stops working once the member is removed."""

    __slots__ = ("__weakref__", "_actions", "_id", "_trace", "attachments", "blackboard", "crowd")

    def __init__(self, crowd: Crowd, member: int) -> None:
        self.crowd = crowd
        self._id: int | None = member
        self._actions: dict[int, Any] = {}
        self._trace: Trace | None = None
        self.attachments: dict[object, Any] | None = None
        self.blackboard: MemberBlackboard = crowd._board_class(member)

    def __repr__(self) -> str:
        return f"<{'Removed member' if self._id is None else f'Member {self._id}'} of {self.crowd!r}>"

    @property
    def id(self) -> int:
        if self._id is None:
            raise Error(REMOVED)
        return self._id

    @property
    def tree(self) -> Tree:
        return self.crowd.tree

    @property
    def shared(self) -> Blackboard:
        return self.crowd.shared

    @property
    def context(self) -> Any:
        """Its own context if it was given one, else the crowd's."""
        crowd = self.crowd
        return crowd._contexts.get(self.id, crowd.context)

    @context.setter
    def context(self, context: Any) -> None:
        self.crowd._contexts[self.id] = context

    @property
    def now(self) -> float:
        return float(self.crowd._machine.registers.item(self.id, op.CLOCK)) / FLICKS_PER_UNIT

    @property
    def dt(self) -> float:
        return float(self.crowd._machine.registers.item(self.id, op.STEP)) / FLICKS_PER_UNIT

    @property
    def random(self) -> random.Random:
        return AgentRandom(self._random_bits)

    def tick(self, dt: float = 1) -> Status:
        """A member that is removed during its tick gives FAILURE."""
        return Status(max(self.crowd.tick(dt, ids=self.id).item(), Status.FAILURE))

    def halt(self) -> None:
        self.crowd.halt(self.id)

    def reset(self) -> None:
        self.crowd.reset(self.id)

    @property
    def is_traced(self) -> bool:
        return self._trace is not None and self._trace.active

    def trace(self, history: int | None = DEFAULT_HISTORY) -> Trace:
        """Record this member's ticks from now on. The others keep their speed."""
        if self._trace is None or not self._trace.active:
            self._trace = self.crowd._start_trace(self.id, history)
        return self._trace

    def explain(self) -> str:
        if self._trace is None or not self._trace.active:
            raise Error(f"explain() reads the trace; call crowd[{self.id}].trace() before the tick")
        return self._trace.explain()

    def _random_bits(self) -> int:
        streams, member = self.crowd._machine.streams, self.id
        streams[member] = state = next_random_state(streams.item(member))
        return random_bits(state) >> 11
