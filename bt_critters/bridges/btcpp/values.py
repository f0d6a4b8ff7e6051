"""How BehaviorTree.CPP turns text into values and back."""

from __future__ import annotations

import math
import re
from enum import Enum
from typing import Any

# A leading zero marks a code such as `007`, which a number would not keep.
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_REAL = re.compile(r"[-+]?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+|[0-9](?=[eE]))([eE][-+]?[0-9]+)?")
_TRUTHS = {"true": True, "false": False}
# Reals are equal within the precision of a 32-bit float.
TOLERANCE = 2.0**-23


def btcpp_value(value: Any) -> Any:
    """Text that spells a number or a truth becomes one, and an enum's member becomes its name."""
    if isinstance(value, Enum):
        return value.name
    if not isinstance(value, str):
        return value
    word = value.strip()
    if _WHOLE.fullmatch(word):
        return int(word)
    if _REAL.fullmatch(word) and math.isfinite(float(word)):
        return float(word)
    return _TRUTHS.get(word.lower(), value)


def btcpp_text(value: Any) -> str:
    """A value as the `..` operator writes it: a truth as 0 or 1, and a fraction with six decimals."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    return f"{value:f}" if isinstance(value, float) else str(value)


def btcpp_equal(left: Any, right: Any) -> bool:
    """What `==` means: text that meets a number is read as one, and reals need only be very close."""
    if isinstance(left, str) != isinstance(right, str):
        left, right = btcpp_value(left), btcpp_value(right)
    if isinstance(left, int | float) and isinstance(right, int | float):
        return left == right or abs(left - right) <= TOLERANCE
    return bool(left == right)


def nav2_newer(goal: Any, update: Any) -> Any:
    """The goal that Nav2's GoalUpdater passes on. ROS messages are judged by their time stamps."""
    if update is None or (isinstance(goals := getattr(update, "goals", update), list) and not goals):
        return goal
    stamps = [getattr(getattr(each, "header", None), "stamp", None) for each in (goal, update)]
    old, new = [stamp and (stamp.sec, stamp.nanosec) for stamp in stamps]
    return goal if new == (0, 0) or (old and new and new < old) else update
