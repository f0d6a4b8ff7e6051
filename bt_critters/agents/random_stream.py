"""An agent's seeded stream, in the form that Python programmers know."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any, NoReturn

from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import fraction


class AgentRandom(random.Random):
    """The methods of `random.Random`, drawing on an agent's stream, which gives 53 `bits` a call."""

    def __init__(self, bits: Callable[[], int]) -> None:
        self._bits = bits
        self.gauss_next = None

    def random(self) -> float:
        return fraction(self._bits())

    def getrandbits(self, k: int, /) -> int:
        bits = 0
        for _ in range(0, k, 53):
            bits = bits << 53 | self._bits()
        return bits >> (-k % 53)

    def seed(self, *_: Any, **__: Any) -> NoReturn:
        raise Error("the agent holds this stream's state; use agent.reseed(seed), or a snapshot")

    getstate = setstate = seed
