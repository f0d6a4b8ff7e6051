"""Simulated time, counted in whole flicks so that steps such as 0.1 or 1/144 add up exactly."""

from numbers import Real

from bt_critters.base.errors import Error

FLICKS_PER_UNIT = 705_600_000
# A clock and a duration of this size still add up within 64 bits.
MAX_TIME = 6_000_000_000
_NUMBERS = (float, int, Real)


def to_flicks(time: float, what: str = "dt") -> int:
    if not (isinstance(time, _NUMBERS) and 0 <= time <= MAX_TIME):
        raise Error(f"{what} must be a number from 0 to {MAX_TIME:,}, not {time!r}")
    return round(float(time) * FLICKS_PER_UNIT) if time % 1 else int(time) * FLICKS_PER_UNIT
