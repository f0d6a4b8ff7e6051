"""One agent: a blackboard, a clock, a random stream and a short row of numbers."""

from __future__ import annotations

import math
import random
import sys
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error
from bt_critters.compiler import life_cycle
from bt_critters.compiler.arithmetic import below, fraction, next_random_state, random_bits
from bt_critters.compiler.blame import point_at
from bt_critters.model.status import Status
from bt_critters.model.time import FLICKS_PER_UNIT, to_flicks
from bt_critters.runtime.blackboard import Blackboard

if TYPE_CHECKING:
    from bt_critters.runtime.tracing import Trace
    from bt_critters.runtime.tree import Tree


class Agent:
    """Made by `Tree.spawn`. Each tree has a subclass whose `tick` is that tree's compiled function."""

    __slots__ = (
        *("blackboard", "context", "shared"),
        *("_state", "_clock", "_step", "_dt", "_random_state", "_origin", "_trace", "__weakref__"),
    )
    tree: Tree

    def __init__(
        self, context: Any, blackboard: Blackboard, shared: Blackboard, slots: int, stream: int
    ) -> None:
        self.context = context
        self.blackboard = blackboard
        self.shared = shared
        self._state: list[Any] = [0] * slots
        self._clock = 0
        self._step = FLICKS_PER_UNIT
        self._dt: float = 1
        self._random_state = stream
        self._origin: tuple[int, dict[str, Any] | None] = (stream, None)
        self._trace: Trace | None = None

    def __repr__(self) -> str:
        return f"<Agent of {self.tree.name!r} at time {self.now:g}>"

    def tick(self, dt: float = 1) -> Status:
        """Advance the clock by `dt`, run the tree once, and give its answer."""
        raise NotImplementedError

    @property
    def now(self) -> float:
        """Simulated time since the agent was spawned."""
        return float(self._clock) / FLICKS_PER_UNIT

    @property
    def dt(self) -> float:
        """The length of the latest tick."""
        return float(self._step) / FLICKS_PER_UNIT

    @property
    def random(self) -> random.Random:
        """The agent's own seeded stream, which snapshots save."""
        return AgentRandom(self)

    def halt(self) -> None:
        """Stop what is running. The next tick starts from the root; cooldowns and variables are kept."""
        self._refuse_mid_tick("halt")
        self._halt()

    def reset(self) -> None:
        """Halt, then make the agent as it was when spawned. Shared variables are left alone."""
        self._refuse_mid_tick("reset")
        self._halt()
        self._random_state, first_values = self._origin
        self._state[:] = [0] * len(self._state)
        self._clock, self._step, self._dt = 0, FLICKS_PER_UNIT, 1
        type(self.blackboard).__init__(self.blackboard, first_values)
        if self._trace is not None:
            self._trace.clear()

    def _halt(self) -> None:
        """Every running action is halted, even if one's clean-up raises."""
        plan, state = self.tree.plan, self._state
        failure: Exception | None = None
        for slot, start in enumerate(plan.actions):
            if state[slot] is not life_cycle.IDLE:
                try:
                    life_cycle.halt_action(self, state, slot)
                except Exception as error:
                    point_at(start.site, error, error.__traceback__)
                    failure = failure or error
        cleared = plan.spans[0].slots
        state[cleared.start : cleared.stop] = [0] * len(cleared)
        if failure:
            raise failure

    def _refuse_mid_tick(self, verb: str) -> None:
        # Looking at the stack here spares every tick the cost of a flag.
        frame = sys._getframe()
        while frame.f_back:
            frame = frame.f_back
            if frame.f_code.co_filename == "<behaviour tree>" and frame.f_locals["agent"] is self:
                raise Error(
                    f"a leaf cannot {verb} the agent that is ticking it; do that after tick() returns"
                )

    def _prepare(self, dt: float) -> None:
        """Called by `tick` when `dt` differs from the last one."""
        step = to_flicks(dt)
        if self._dt is _INTERRUPTED:
            self._halt()
        self._step, self._dt = step, dt

    def _interrupt(self) -> None:
        """Called when a tick raises. Its bookkeeping is half done, so the next tick halts first."""
        self._dt = _INTERRUPTED

    def _random_bits(self) -> int:
        self._random_state = state = next_random_state(self._random_state)
        return random_bits(state) >> 11

    def _random_below(self, limit: int) -> int:
        return below(self._random_bits(), limit)

    def _random_between(self, low: float, high: float) -> float:
        return low + (high - low) * fraction(self._random_bits())


_INTERRUPTED = math.nan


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
