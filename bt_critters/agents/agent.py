"""One agent: a blackboard, a clock, a random stream and a short row of numbers."""

from __future__ import annotations

import math
import random
import sys
import weakref
from collections.abc import Callable, Iterable
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NoReturn

from bt_critters.agents.blackboard import Blackboard, copied_values
from bt_critters.agents.random_stream import AgentRandom
from bt_critters.agents.tracing import DEFAULT_HISTORY, Trace
from bt_critters.base.errors import Error
from bt_critters.compiler import life_cycle
from bt_critters.compiler.arithmetic import below, fraction, next_random_state, random_bits, stream_start
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.python.function import TICK_FILENAME
from bt_critters.language.status import Status
from bt_critters.language.time import FLICKS_PER_UNIT, to_flicks

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

# Unequal to every dt, so the next tick takes the slow path.
_INTERRUPTED = math.nan
_UNIT = float(FLICKS_PER_UNIT)
# A host passes each frame's time to all its agents.
_frame_in_flicks = lru_cache(maxsize=16)(to_flicks)


class Agent:
    """Made by `Tree.spawn`. Each tree has a subclass whose `tick` is that tree's compiled function."""

    __slots__ = (
        *("blackboard", "context", "shared", "__weakref__"),
        *("_state", "_clock", "_step", "_dt", "_random_state", "_origin", "_trace", "_attachments"),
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
        self._attachments: dict[object, Any] | None = None

    def __repr__(self) -> str:
        return f"<Agent of {self.tree.name!r} at time {self.now:g}>"

    def __copy__(self) -> Agent:
        """A twin that carries on from here by itself, with the same context and group."""
        return deepcopy(self, {id(self.context): self.context})

    def __deepcopy__(self, copied: dict[int, Any]) -> Agent:
        twin = self.tree.spawn(self.context, seed=0, shared=self.shared)
        copied.update({id(self): twin, id(self.blackboard): twin.blackboard, id(self.shared): self.shared})
        for start, action in zip(self.tree.plan.actions, self._state, strict=False):
            if action is not life_cycle.IDLE:
                life_cycle.refuse_generator(start, action, "copy an agent")
        for name in self.blackboard:
            setattr(twin.blackboard, name, deepcopy(self.blackboard[name], copied))
        for name in ("context", "_state", "_clock", "_step", "_dt", "_random_state", "_origin"):
            setattr(twin, name, deepcopy(getattr(self, name), copied))
        return twin

    def __reduce__(self) -> NoReturn:
        raise Error("an agent cannot be pickled; keep its snapshot(), and pass that to tree.restore()")

    def tick(self, dt: float = 1) -> Status:
        """Advance the clock by `dt`, run the tree once, and give its answer."""
        raise NotImplementedError

    @property
    def now(self) -> float:
        """Simulated time since the agent was spawned."""
        return self._clock / _UNIT

    @property
    def dt(self) -> float:
        """The length of the latest tick."""
        return self._step / _UNIT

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
        type(self.blackboard).__init__(self.blackboard, copied_values(first_values or {}))
        if self._trace is not None:
            self._trace.clear()
        close_attachments(self)

    def reseed(self, seed: int) -> None:
        """Restart the random stream as `spawn(seed=seed)` starts it."""
        self._random_state = stream_start(whole_seed(seed), 0)
        self._origin = self._random_state, self._origin[1]

    @property
    def is_traced(self) -> bool:
        return self._trace is not None and self._trace.active

    def trace(self, history: int | None = DEFAULT_HISTORY) -> Trace:
        """Record ticks from now on, keeping the latest `history`. If already tracing, gives that trace."""
        if self._trace is None or not self._trace.active:
            agent = weakref.ref(self)
            self._trace = Trace(self.tree._traced_plan, history, lambda: _stop_tracing(agent()))
            self.__class__ = self.tree._traced_class
        return self._trace

    def explain(self) -> str:
        """Why the latest tick did this and not that, with the values that decided. Needs `trace()` first."""
        if self._trace is None or not self._trace.active:
            raise Error(
                "explain() reads the trace; call agent.trace() before the tick, or spawn with trace=True"
            )
        return self._trace.explain()

    def snapshot(self, encode: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        """Plain JSON data for `Tree.restore`. `encode` turns any object that JSON cannot hold into data."""
        from bt_critters.agents.json_values import Codec
        from bt_critters.agents.snapshot import save

        self._refuse_mid_tick("take a snapshot of")
        return save(self, Codec(encode_object=encode))

    def _halt(self) -> None:
        plan = self.tree.plan
        failures = self._halt_actions(range(len(plan.actions)))
        cleared = plan.spans[0].slots
        self._state[cleared.start : cleared.stop] = [0] * len(cleared)
        if failures:
            raise failures[0]

    def _halt_actions(self, slots: Iterable[int]) -> list[Exception]:
        """Each one that is running is halted, even if another's clean-up raises."""
        failures = []
        for slot in slots:
            if self._state[slot] is not life_cycle.IDLE:
                try:
                    life_cycle.halt_action(self, self._state, slot)
                except Exception as error:
                    point_at(self.tree.plan.actions[slot].site, error, error.__traceback__)
                    failures.append(error)
        return failures

    def _refuse_mid_tick(self, verb: str) -> None:
        refuse_mid_tick(verb, lambda agent: agent is self)

    @property
    def _was_interrupted(self) -> bool:
        return self._dt is _INTERRUPTED

    def _prepare(self, dt: float) -> None:
        """Called by `tick` when `dt` differs from the last one."""
        step = _frame_in_flicks(dt) if type(dt) is float else to_flicks(dt)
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


def attachments_of(agent: Any) -> dict[object, Any]:
    """Where an adapter keeps objects for an agent or a crowd's member. A reset calls their `close`."""
    if agent._attachments is None:
        agent._attachments = {}
    attachments: dict[object, Any] = agent._attachments
    return attachments


def close_attachments(agent: Any) -> None:
    attachments, agent._attachments = agent._attachments, None
    for attachment in attachments.values() if attachments else ():
        attachment.close()


def whole_seed(seed: int) -> int:
    if not hasattr(seed, "__index__"):
        raise Error(f"a seed must be a whole number, not {seed!r}")
    return int(seed)


def refuse_mid_tick(verb: str, is_affected: Callable[[Agent], bool]) -> None:
    # Looking at the stack here spares every tick the cost of a flag.
    frame = sys._getframe()
    while frame.f_back:
        frame = frame.f_back
        if frame.f_code.co_filename == TICK_FILENAME and is_affected(frame.f_locals["agent"]):
            raise Error(f"a leaf cannot {verb} the agent that is ticking it; do that after tick() returns")


def _stop_tracing(agent: Agent | None) -> None:
    if agent is not None:
        agent.__class__ = agent.tree._agent_class
