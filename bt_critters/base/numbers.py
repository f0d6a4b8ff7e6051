"""Numbers as callers pass them, and as messages show them."""

import math
import operator
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX, INT_MIN


def whole(value: Any, what: str, least: float = INT_MIN, most: float = INT_MAX) -> int:
    """An argument as a plain int. NumPy's ints pass; a bool or a float does not."""
    try:
        number = operator.index(value)
    except TypeError:
        number = None
    if number is None or isinstance(value, bool):
        raise Error(f"{what} must be a whole number, not {value!r:.60}")
    if not least <= number <= most:
        bound = f"of at least {least:,}" if number < least else f"within the limit of {most:,}"
        raise Error(f"{what} must be a whole number {bound}")
    return number


def whole_seed(seed: Any) -> int:
    """A seed may be of any size, as one from `secrets` or a hash is."""
    return seed if type(seed) is int else whole(seed, "a seed", -math.inf, math.inf)


def counted(count: int, noun: str) -> str:
    """Such as `1 step` or `2,000 steps`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
