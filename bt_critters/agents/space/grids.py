"""Square cells, by which those near a point are found without looking at the rest.

A space makes a grid for each size of radius that is asked for, with cells of about that size. Only cells
that hold somebody are kept, so neither the space's extent nor a clump in it matters.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product
from operator import attrgetter

from bt_critters.agents.space.seats import Seat
from bt_critters.compiler.reach import LARGEST_RADIUS, LAST_CELL, LEAST_MARGIN, RADIUS_MARGIN, axes_for

_IN_ORDER = attrgetter("number")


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
