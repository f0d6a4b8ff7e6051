"""A single agent's place in a space, and the variables that keep that place up to date."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error
from bt_critters.compiler.faults import no_space
from bt_critters.compiler.operations import if_alive
from bt_critters.language.variables import AGENT, Variable

if TYPE_CHECKING:
    from bt_critters.agents.agent import Agent
    from bt_critters.agents.space.space import Space


class Seat:
    """What a blackboard knows of its agent's space. `number` is the agent's turn in the order of joining.

    `halves` is half the space's size along each axis that wraps. `near` is what its tree calls.
    """

    __slots__ = ("agent", "alive", "halves", "near", "number", "position", "space", "x", "y", "z")
    agent: Agent

    def __init__(self) -> None:
        self.space: Space | None = None
        self.alive, self.number, self.position = True, 0, ""
        self.x = self.y = self.z = 0.0
        self.halves = (math.inf,) * 3
        self.near: Callable[[float], list[Any]] = _near_nothing

    def short_way(self, gap: float, axis: int) -> float:
        return math.remainder(gap, 2 * self.halves[axis]) if math.isfinite(gap) else math.nan


def _near_nothing(radius: float) -> list[Any]:
    raise no_space()


# For every blackboard that has no seat of its own.
NOWHERE = Seat()


def spatial_property(variable: Variable, slot: Any) -> property:
    """A vector or an agent, which is checked as it is written. `slot` is the attribute that holds it."""
    name, usual, fetch, store = variable.name, type(variable.default), slot.__get__, slot.__set__

    def write(board: Any, value: Any) -> None:
        if type(value) is not usual:
            try:
                # A group's class outlives reloads.
                value = board._variables.get(name, variable).accepted(value)
            except ValueError as error:
                raise Error(f"cannot set `{name}`: {error}") from None
        seat = board._seat
        store(board, seat.space.move(seat, value) if seat.position == name else value)

    return property((lambda board: if_alive(fetch(board))) if variable.type == AGENT else fetch, write)
