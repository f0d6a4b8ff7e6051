"""Square cells, by which those near a point are found without looking at the rest.

A space makes a grid for each size of radius that is asked for, with cells of about that size. Only cells
that hold somebody are kept, so neither the space's extent nor a clump in it matters.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from bt_critters.agents.space.seats import Seat

# Cells farther out than this count as the last one.
LAST_CELL = 2.0**40
# A search is widened by these shares of its radius and of the space's size, and by this much, for rounding.
RADIUS_MARGIN, SIZE_MARGIN, LEAST_MARGIN = 1e-9, 1e-14, 1e-150
# With a larger radius, a square may overflow, so there is only one cell.
LARGEST_RADIUS = 2.0**500
_SIDE_FOR_NO_RADIUS = 2.0**-10
_IN_ORDER = attrgetter("number")


class Axis(NamedTuple):
    """A coordinate times `scale` is its cell. So many `cells` go round a wrapping space; else it is 0."""

    scale: float
    cells: int
    margin: float


def axes_for(radius: float, periods: Sequence[float]) -> list[Axis]:
    """`periods` has the size along each axis, or infinity where it does not wrap."""
    side = max(radius, LEAST_MARGIN) if radius else _SIDE_FOR_NO_RADIUS
    if radius >= LARGEST_RADIUS:
        return [Axis(0.0, 1, 0.0)] * len(periods)
    axes = []
    for period in periods:
        count = 0 if period == math.inf else int(min(max(period / side, 1), LAST_CELL))
        margin = LEAST_MARGIN + (period * SIZE_MARGIN if count else 0)
        axes.append(Axis(count / period if count else 1 / side, count, margin))
    return axes


def size_class(radius: float) -> int:
    """Radii that share a grid differ by less than a factor of two."""
    return math.frexp(min(radius, LARGEST_RADIUS))[1] if radius else -2000


def _cell(scaled: float) -> int:
    return math.floor(scaled if -LAST_CELL < scaled < LAST_CELL else math.copysign(LAST_CELL, scaled))


class Grid:
    """For single agents. Those in `moved` have come, gone or moved since the last search."""

    def __init__(self, radius: float, periods: Sequence[float], seats: Iterable[Seat]) -> None:
        self.moved = list(seats)
        self._axes, self._periods = axes_for(radius, periods), (*periods, math.inf)[:3]
        self._cells: dict[tuple[int, ...], list[Seat]] = {}
        self._keys: dict[Seat, tuple[int, ...]] = {}

    def near(self, centre: Seat, radius: float) -> list[Seat]:
        """The others within `radius`, as `distance` measures it, in order of joining."""
        while self.moved:
            self._place(self.moved.pop())
        if centre not in self._keys:
            return []
        x, y, z = point = centre.x, centre.y, centre.z
        reach, spans = min(radius, LARGEST_RADIUS) * (1 + RADIUS_MARGIN), []
        for (scale, count, margin), at in zip(self._axes, point, strict=False):
            low, high = _cell((at - reach - margin) * scale), _cell((at + reach + margin) * scale)
            span = range(low, high + 1)
            spans.append({cell % count for cell in span} if count and (low < 0 or high >= count) else span)
        (width, height, depth), (half_width, half_height, half_depth) = self._periods, centre.halves
        loosely, found, root = radius * radius * (1 + RADIUS_MARGIN) + LEAST_MARGIN, [], math.sqrt
        for cell in filter(None, map(self._cells.get, product(*spans))):
            for seat in cell:
                if (dx := abs(seat.x - x)) > half_width:
                    dx = width - dx
                if (dy := abs(seat.y - y)) > half_height:
                    dy = height - dy
                if (square := dx * dx + dy * dy) <= loosely:
                    if (dz := abs(seat.z - z)) > half_depth:
                        dz = depth - dz
                    if root(square + dz * dz) <= radius and seat is not centre:
                        found.append(seat)
        found.sort(key=_IN_ORDER)
        return found

    def _place(self, seat: Seat) -> None:
        point, key = (seat.x, seat.y, seat.z), None
        if seat.position and all(map(math.isfinite, point)):
            key = tuple(
                [
                    _cell(at * scale) % count if count else _cell(at * scale)
                    for (scale, count, _), at in zip(self._axes, point, strict=False)
                ]
            )
        if key == (old := self._keys.get(seat)):
            return
        if old is not None:
            self._cells[old].remove(seat)
            if not self._cells[old]:
                del self._cells[old]
            del self._keys[seat]
        if key is not None:
            self._cells.setdefault(key, []).append(seat)
            self._keys[seat] = key
