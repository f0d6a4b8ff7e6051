"""Hexes as numbers. Each formula serves Python, NumPy arrays and the kernel."""

from __future__ import annotations

from typing import Any

from bt_critters.critters.kernel.layout import DX, DY


def stride_for(width: int) -> int:
    """Odd, so that only positions with an even x + y need a place; and wide enough for a column of rock."""
    return (width + 1) | 1


def hex_at(x: Any, y: Any, stride: int) -> Any:
    return ((y + 2) * stride + x + 2) >> 1


def position_of(hex_number: Any, stride: int) -> tuple[Any, Any]:
    rows, x = divmod(2 * hex_number - 2, stride)
    return x, rows - 2


def offset(direction: int, stride: int) -> int:
    """What one step in this direction adds to a hex's number."""
    distance: int = (DY[direction] * stride + DX[direction]) >> 1
    return distance


def nth_hex(n: Any, width: int, height: int, stride: int) -> Any:
    """Counts through the hexes that exist. Each pair of rows has `width` of them; a last odd row has half."""
    pair, x = n // width, n % width
    x = x * (1 + (2 * pair + 1 == height))
    return hex_at(x, 2 * pair + (x & 1), stride)
