"""Ticking an agent by the monotonic clock, on asyncio's event loop."""

from __future__ import annotations

import asyncio
import math
from contextlib import suppress
from threading import get_ident
from time import monotonic
from typing import TYPE_CHECKING

from bt_critters.agents.attachments import attachments_of
from bt_critters.base.errors import Error
from bt_critters.compiler.life_cycle import WAKER
from bt_critters.language.status import RUNNING, Status
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.agents.agent import Agent


class TickClock(int):
    """An agent's clock during a tick in real time. A timer is set by adding a duration to the clock.

    That sum counts from the present moment, so a timer is not charged for a slow leaf earlier in the tick.
    """

    began: float

    def __iadd__(self, step: int) -> TickClock:
        advanced = TickClock(int(self) + step)
        advanced.began = monotonic()
        return advanced

    def __add__(self, duration: int) -> int:
        spent = monotonic() - self.began
        # Ticks fall on a grid, and a timer that is a hair too long would wait for the next one.
        return int(self) + duration + (round(spent * FLICKS_PER_UNIT) if duration and spent > 0.002 else 0)


class RealTimeRun:
    """One `agent.run`. It is among the agent's attachments, so that events and tasks can `wake` it."""

    def __init__(self, agent: Agent, hz: float) -> None:
        if isinstance(hz, bool) or not isinstance(hz, int | float) or not 0 < hz < math.inf:
            raise Error(
                f"`hz` must be a number above 0, not {hz!r}", "give the ticks in a second, such as 20"
            )
        self._agent, self._period = agent, 1 / hz
        self._loop, self._thread = asyncio.get_running_loop(), get_ident()
        self._sleep: asyncio.Future[None] | None = None
        # How far the agent's clock has gone in this run, in seconds.
        self._start, self._elapsed = monotonic(), 0.0
        self._is_woken = self._is_ticking = False

    async def run(self, forever: bool) -> Status:
        agent = self._agent
        if attachments_of(agent).setdefault(WAKER, self) is not self:
            raise Error("this agent is already running", "await or cancel that run first")
        try:
            while True:
                # The end of a run that was halted before this one is not this one's answer.
                is_halting = agent.is_halting
                status: Status = self._tick()
                if status is not RUNNING and not (forever or is_halting):
                    return status
                await self._pause()
        except (Exception, asyncio.CancelledError, KeyboardInterrupt, SystemExit):
            await self._wind_down()
            raise
        finally:
            if agent.attachments:
                agent.attachments.pop(WAKER, None)

    @property
    def is_elsewhere(self) -> bool:
        """Whether the caller is on another thread than the loop."""
        return get_ident() != self._thread

    def wake(self) -> None:
        """From any thread. What the agent sends itself waits for the next tick, or it would never rest."""
        if self.is_elsewhere:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self.wake)
        elif not self._is_ticking:
            self._is_woken = True
            self._end_pause()

    def close(self) -> None:
        """A reset drops the agent's attachments, and the run goes on."""
        attachments_of(self._agent)[WAKER] = self

    def _tick(self) -> Status:
        elapsed = monotonic() - self._start
        on_grid = math.floor(elapsed / self._period + 1e-3) * self._period
        # A tick that is only a little late counts as on time, so that `wait: 0.1` takes two at 20 Hz.
        if elapsed - on_grid < min(0.002, self._period / 2):
            elapsed = max(on_grid, self._elapsed)
        dt = (round(elapsed * FLICKS_PER_UNIT) - round(self._elapsed * FLICKS_PER_UNIT)) / FLICKS_PER_UNIT
        self._elapsed, self._is_woken, self._is_ticking = max(elapsed, self._elapsed), False, True
        try:
            return self._agent.tick_by(TickClock, max(dt, 0.0))
        finally:
            self._is_ticking = False

    async def _pause(self) -> None:
        """Until the next multiple of the period, or a wake. Ticks that were missed are not made up."""
        due = self._start + (math.floor(self._elapsed / self._period + 1e-3) + 1) * self._period
        self._sleep = self._loop.create_future()
        timer = self._loop.call_later(0 if self._is_woken else due - monotonic(), self._end_pause)
        try:
            await self._sleep
        finally:
            timer.cancel()

    def _end_pause(self) -> None:
        if self._sleep is not None and not self._sleep.done():
            self._sleep.set_result(None)

    async def _wind_down(self) -> None:
        """Halt, and see every clean-up to its end, whatever else is raised or cancelled meanwhile."""
        agent, errors = self._agent, []
        try:
            if not agent.is_halting:
                agent.halt()
        except Exception as error:
            errors.append(error)
        while agent.is_halting:
            try:
                await self._pause()
                self._tick()
            except asyncio.CancelledError:
                pass
            except Exception as error:
                errors.append(error)
        for later in errors[1:]:
            errors[0].add_note(f"While cleaning up, another error followed: {later!r}")
        if errors:
            raise errors[0]
