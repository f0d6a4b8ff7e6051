"""An agent's seeded stream, in the form that Python programmers know."""

from __future__ import annotations

import random
from typing import Any, NoReturn

from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import fraction


class AgentRandom(random.Random):
    """The methods of `random.Random`, drawing on an agent's stream."""

    def __init__(self, agent: Any) -> None:
        self._agent = agent
        self.gauss_next = None

    def random(self) -> float:
        return fraction(self._agent._random_bits())

    def getrandbits(self, k: int, /) -> int:
        bits = 0
        for _ in range(0, k, 53):
            bits = bits << 53 | self._agent._random_bits()
        return bits >> (-k % 53)

    def seed(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("the agent holds this stream's state; use agent.reseed(seed), or a snapshot")

    getstate = setstate = seed
