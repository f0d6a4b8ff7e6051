"""Vectors and agents as they pass between Python and a crowd, which holds each agent as its handle."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.rows.arrays import Array, as_array, describe, fitted
from bt_critters.agents.space.saving import Awaited
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.python.host_objects import sighting
from bt_critters.compiler.requests import Argument, Register, Request
from bt_critters.language.variables import AGENT, VECTORS
from bt_critters.language.vectors import VECTOR_CLASSES

if TYPE_CHECKING:
    from bt_critters.agents.space.space import Space


class Handles:
    """One crowd's way to and from the agents of its `space`. 0 stands for null."""

    space: Space

    def find(self, handle: int) -> Any:
        return self.space.find(handle)

    def of(self, agent: Any) -> int:
        if isinstance(agent, Awaited):
            return agent.handle
        if agent is None or not getattr(agent, "alive", True):
            return 0
        if (handle := self.space.handle(agent)) is None:
            message = f"{agent!r:.60} is not an agent of this crowd's space"
            raise ValueFault(message, "spawn them both with the same space=")
        return handle

    def array(self, given: Any) -> Array:
        """From agents, nulls, or the handles that `crowd.handles()` gives."""
        values = as_array(given)
        if values.dtype.kind == "O":
            return np.array([*map(self.of, values.flat)], np.int64).reshape(values.shape)
        if values.size and (values.dtype.kind not in "iu" or ((values > 0) & (values < 2**32)).any()):
            raise ValueFault(f"{describe(given)} is not an agent", "give agents, None, or crowd.handles(ids)")
        return fitted(values, np.dtype(np.int64))

    def serving(self, request: Request, server: Callable[..., Any]) -> Callable[..., Any]:
        """`server`, given vectors for tuples and agents for handles, and answering with a handle."""
        find = (lambda handle: sighting(self.find(handle))) if request.kind == "note" else self.find
        changes = [(at, way) for at, each in enumerate(request.arguments) if (way := _change(each, find))]

        def serve(member: Any, *given: Any) -> Any:
            values = list(given)
            for at, change in changes:
                values[at] = change(values[at])
            answer = server(member, *values)
            return self.of(answer) if request.result == AGENT else answer

        return serve if changes or request.result == AGENT else server


def _change(argument: Argument, find: Callable[[int], Any]) -> Callable[[Any], Any] | None:
    if isinstance(argument, list):
        ways = [_change(item, find) for item in argument]
        if any(ways):
            return lambda items: [way(item) if way else item for way, item in zip(ways, items, strict=True)]
    elif isinstance(argument, Register) and argument.type in VECTORS:
        return partial(tuple.__new__, VECTOR_CLASSES[argument.type.name])
    return find if isinstance(argument, Register) and argument.type == AGENT else None
