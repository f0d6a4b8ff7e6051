"""Checks on the numbers that callers pass."""

import operator

from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX, INT_MIN


def whole(value: int, what: str, least: int = INT_MIN, most: int = INT_MAX) -> int:
    if not hasattr(value, "__index__"):
        raise Error(f"{what} must be a whole number, not {value!r:.60}")
    if not least <= value <= most:
        bound = f"at least {least:,}" if value < least else f"within the limit of {most:,}"
        raise Error(f"{what} must be {bound}")
    return operator.index(value)


def share_of(value: float, what: str, total: int) -> int:
    if not (hasattr(value, "__float__") and 0 <= value <= 1):
        raise Error(f"{what} is a share of the hexes, from 0 to 1, not {value!r:.60}")
    return int(value * total)
