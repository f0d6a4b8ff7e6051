"""One member of a crowd, seen as an agent. This is what ordinary leaves are passed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bt_critters.agents.rows.agent import RowAgent
from bt_critters.agents.rows.blackboard import REMOVED, RowBlackboard, repoint
from bt_critters.base.errors import Error
from bt_critters.language.status import Status

if TYPE_CHECKING:
    from collections.abc import Mapping

    from bt_critters.agents.blackboard import Blackboard
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.space.space import Space
    from bt_critters.agents.tracing.trace import Trace
    from bt_critters.agents.tree import Tree

_INSTEAD = {
    "reseed": "pass `seed` to spawn_many()",
    "snapshot": "use crowd.snapshot()",
    "copy": "use tree.restore(crowd.snapshot())",
}


class Member(RowAgent):
    """`crowd[id]`. It has an Agent's attributes, and stops working once the member is removed."""

    __slots__ = ("__weakref__", "_id", "_trace", "actions", "attachments", "blackboard", "crowd")
    _noun, _instead = "a crowd's member", _INSTEAD

    def __init__(self, crowd: Crowd, member: int, blackboard: RowBlackboard) -> None:
        self.crowd, self.blackboard = crowd, blackboard
        self._id: int | None = member
        self._trace = None
        # Its running generators and Actions, by slot.
        self.actions: dict[int, Any] = {}
        self.attachments: dict[object, Any] | None = None

    def __repr__(self) -> str:
        return f"<{'Removed member' if self._id is None else f'Member {self._id}'} of {self.crowd!r}>"

    @property
    def id(self) -> int:
        if self._id is None:
            raise Error(REMOVED)
        return self._id

    @property
    def alive(self) -> bool:
        return self._id is not None and self._id in self.crowd

    @property
    def tree(self) -> Tree:
        return self.crowd.tree

    @property
    def shared(self) -> Blackboard:
        return self.crowd.shared

    @property
    def groups(self) -> Mapping[str, Blackboard]:
        return self.crowd.groups

    @property
    def space(self) -> Space | None:
        return self.crowd.space

    @property
    def is_idle(self) -> bool:
        return not self.crowd.rows.roster.is_running[self.id]

    @property
    def context(self) -> Any:
        """Its own context if it was given one, else the crowd's."""
        outside = self.crowd.rows.outside
        return outside.contexts.get(self.id, outside.context)

    @context.setter
    def context(self, context: Any) -> None:
        self.crowd.rows.contexts[self.id] = context

    def tick(self, dt: float = 1) -> Status:
        """A member that is removed during its tick gives FAILURE."""
        return Status(max(self.crowd.tick(dt, ids=self.id).item(), Status.FAILURE))

    def send(self, event: str, /, **fields: Any) -> None:
        self.crowd.rows.inbox(event).send_one(self.id, fields)

    def halt(self) -> None:
        self.crowd.halt(self.id)

    def reset(self) -> None:
        self.crowd.reset(self.id)

    def depart(self) -> None:
        """For its crowd to call, as it frees the row. To remove a member, use `crowd.remove`."""
        self._id = None
        repoint(self.blackboard, type(self.blackboard), None)

    def _register(self, number: int) -> int:
        return self.crowd.rows.registers[number].item(self.id)  # type: ignore[no-any-return]

    def _stream(self) -> tuple[Any, int]:
        return self.crowd.rows.roster.streams, self.id

    def _start_trace(self, history: int | None) -> Trace:
        return self.crowd.rows.start_trace(self.id, history)
