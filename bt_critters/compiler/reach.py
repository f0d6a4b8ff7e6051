"""How far a search for neighbours must look, so that rounding never hides one. Both back ends use it."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

# Cells farther out than this count as the last one.
LAST_CELL = 2.0**40
# A search is widened by these shares of its radius and of the space's size, and by this much.
RADIUS_MARGIN, _SIZE_MARGIN, LEAST_MARGIN = 1e-9, 1e-14, 1e-150
# With a larger radius, a square may overflow, so there is only one cell.
LARGEST_RADIUS = 2.0**500
_SIDE_FOR_NO_RADIUS = 2.0**-10


class Axis(NamedTuple):
    """A coordinate times `scale` is its cell. So many `cells` go round a wrapping space; else it is 0."""

    scale: float
    cells: int
    margin: float


def axes_for(radius: float, periods: Sequence[float]) -> list[Axis]:
    """Cells that are about `radius` wide. `periods` is the size along each axis that wraps, or infinity."""
    side = max(radius, LEAST_MARGIN) if radius else _SIDE_FOR_NO_RADIUS
    if radius >= LARGEST_RADIUS:
        return [Axis(0.0, 1, 0.0)] * len(periods)
    axes = []
    for period in periods:
        cells = 0 if period == math.inf else int(min(max(period / side, 1), LAST_CELL / 2))
        margin = LEAST_MARGIN + (period * _SIZE_MARGIN if cells else 0)
        axes.append(Axis(cells / period if cells else 1 / side, cells, margin))
    return axes


def size_class(radius: float) -> int:
    """A float's exponent as it is stored. Radii that share a grid differ by less than a factor of two."""
    if radius < sys.float_info.min:
        return 0
    return math.frexp(radius if radius < LARGEST_RADIUS else LARGEST_RADIUS)[1] + 1022
