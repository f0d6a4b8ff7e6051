"""Square cells, by which those near a point are found without looking at the rest.

A space makes a grid for each size of radius that is asked for, with cells of about that size. Only cells
that hold somebody are kept, so neither the space's extent nor a clump in it matters.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain, product
from math import copysign, floor, inf, isfinite, sqrt
from operator import attrgetter

from bt_critters.agents.space.seats import Seat
from bt_critters.compiler.reach import LARGEST_RADIUS, LAST_CELL, LEAST_MARGIN, RADIUS_MARGIN, Axis, axes_for

_IN_ORDER = attrgetter("number")


def _span(axis: Axis, at: float, reach: float) -> Iterable[int]:
    """The cells within `reach` along one axis."""
    scale, cells, margin = axis
    low, high = (at - reach - margin) * scale, (at + reach + margin) * scale
    if not -LAST_CELL < low <= high < LAST_CELL:
        low, high = (min(max(end, -LAST_CELL), LAST_CELL) for end in (low, high))
    span = range(floor(low), floor(high) + 1)
    return {cell % cells for cell in span} if cells and (low < 0 or high >= cells) else span


def _cell(axis: Axis, at: float) -> int:
    scale, cells, _ = axis
    scaled = at * scale
    cell = floor(scaled if -LAST_CELL < scaled < LAST_CELL else copysign(LAST_CELL, scaled))
    return 0 if cell == cells else cell


class SeatGrid:
    """For single agents. Those in `moved` have come, gone or moved since the last search."""

    def __init__(self, radius: float, periods: Sequence[float], seats: Iterable[Seat]) -> None:
        self.moved = list(seats)
        self._axes, self._periods = axes_for(radius, periods), (*periods, inf)[:3]
        self._cells: dict[tuple[int, ...], dict[Seat, None]] = {}
        self._keys: dict[Seat, tuple[int, ...]] = {}

    def near(self, centre: Seat, radius: float) -> list[Seat]:
        """The others within `radius`, as `distance` measures it, in order of joining."""
        while self.moved:
            self._place(self.moved.pop())
        if centre not in self._keys:
            return []
        x, y, z, axes = centre.x, centre.y, centre.z, self._axes
        reach = (radius if radius < LARGEST_RADIUS else LARGEST_RADIUS) * (1 + RADIUS_MARGIN)
        spans = [_span(axes[0], x, reach), _span(axes[1], y, reach)]
        if len(axes) == 3:
            spans.append(_span(axes[2], z, reach))
        (width, height, depth), (half_width, half_height, half_depth) = self._periods, centre.halves
        loosely, found = radius * radius * (1 + RADIUS_MARGIN) + LEAST_MARGIN, []
        for seat in chain.from_iterable(filter(None, map(self._cells.get, product(*spans)))):
            if (dx := abs(seat.x - x)) > half_width:
                dx = width - dx
            if (dy := abs(seat.y - y)) > half_height:
                dy = height - dy
            if (square := dx * dx + dy * dy) <= loosely:
                if (dz := abs(seat.z - z)) > half_depth:
                    dz = depth - dz
                if sqrt(square + dz * dz) <= radius and seat is not centre:
                    found.append(seat)
        found.sort(key=_IN_ORDER)
        return found

    def _place(self, seat: Seat) -> None:
        x, y, z, axes, key = seat.x, seat.y, seat.z, self._axes, None
        if seat.position and isfinite(x) and isfinite(y) and isfinite(z):
            flat = _cell(axes[0], x), _cell(axes[1], y)
            key = flat if len(axes) == 2 else (*flat, _cell(axes[2], z))
        if key == (old := self._keys.get(seat)):
            return
        if old is not None:
            del self._cells[old][seat], self._keys[seat]
            if not self._cells[old]:
                del self._cells[old]
        if key is not None:
            self._cells.setdefault(key, {})[seat] = None
            self._keys[seat] = key
