"""Decides which ticks go untraced, when they come far faster than anyone could follow."""

from __future__ import annotations

from time import monotonic

from bt_critters.agents.tracing.trace import DEFAULT_HISTORY

MAX_TRACED_RATE = 500
_BURST_TICKS = 20
# A gap is this many times as long as the burst before it, with the cost of switching the trace on and off.
_GAP_RATIO = 50
_LONGEST_GAP_SECONDS = 1.0


class Sampler:
    """All ticks are traced until a whole timeline goes by at over MAX_TRACED_RATE. Then only bursts are."""

    def __init__(self) -> None:
        self._since = self._gap_ends = monotonic()
        self._ticks, self._burst, self._is_in_gap = 0, DEFAULT_HISTORY, False

    def skips_next(self, ticks: int, is_allowed: bool) -> bool:
        """Call this after each traced tick, and now and then in a gap, with the ticks since the last call."""
        now = monotonic()
        self._ticks += ticks
        if is_allowed and (now < self._gap_ends if self._is_in_gap else self._ticks < self._burst):
            return self._is_in_gap
        seconds = now - self._since
        is_fast = is_allowed and self._ticks > MAX_TRACED_RATE * seconds
        # A burst is too short to judge by, so the gap after it decides whether sampling goes on.
        starts_gap = is_allowed and not self._is_in_gap and (is_fast or self._burst == _BURST_TICKS)
        self._burst = _BURST_TICKS if is_fast else DEFAULT_HISTORY
        self._since, self._ticks, self._is_in_gap = now, 0, starts_gap
        self._gap_ends = now + min(_GAP_RATIO * seconds, _LONGEST_GAP_SECONDS)
        return starts_gap
