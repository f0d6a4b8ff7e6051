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
