"""A single agent's place in a space."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bt_critters.compiler.faults import no_space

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
