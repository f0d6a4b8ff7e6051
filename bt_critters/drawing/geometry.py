"""Rectangles, contours and curves, in points right and down."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

Point = tuple[float, float]

BAND = 6
_CORNER_RADIUS = 7


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def moved(self, x: float, y: float) -> Rectangle:
        return Rectangle(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, by: float) -> Rectangle:
        return Rectangle(self.left - by, self.top - by, self.right + by, self.bottom + by)


def around(rectangles: list[Rectangle]) -> Rectangle:
    lefts, tops, rights, bottoms = zip(*rectangles, strict=True)
    return Rectangle(min(lefts), min(tops), max(rights), max(bottoms))


class Contour:
    """The left and right edge of some shapes in each band of height BAND, so that branches can interlock."""

    def __init__(self, *rectangles: Rectangle) -> None:
        self._first = 0
        self._lefts: list[float] = []
        self._rights: list[float] = []
        for left, top, right, bottom in rectangles:
            first = math.floor(top / BAND) - 1
            count = math.ceil(bottom / BAND) + 1 - first
            self._merge(first, [left] * count, [right] * count)

    def add(self, other: Contour, x: float, y: float = 0) -> None:
        """Take in `other`, moved right by `x` and down by `y`, which is a whole number of bands."""
        lefts, rights = [left + x for left in other._lefts], [right + x for right in other._rights]
        self._merge(other._first + round(y / BAND), lefts, rights)

    def clearance(self, other: Contour) -> float:
        """How far right `other` must move to be clear of this."""
        start = max(self._first, other._first)
        rights, lefts = self._rights[start - self._first :], other._lefts[start - other._first :]
        return max(right - left for right, left in zip(rights, lefts, strict=False))

    def _merge(self, first: int, lefts: list[float], rights: list[float]) -> None:
        above = max(self._first - first, 0)
        self._first -= above
        start = first - self._first
        stop = start + len(lefts)
        for own, new, outer, empty in (
            (self._lefts, lefts, min, math.inf),
            (self._rights, rights, max, -math.inf),
        ):
            own[:0] = [empty] * above
            own += [empty] * (stop - len(own))
            own[start:stop] = map(outer, own[start:stop], new)


def rounded(path: list[Point]) -> list[Point]:
    """The control points of a Bézier spline that runs straight between the corners."""
    corners = [path[0], *(end for start, end in pairwise(path) if math.dist(start, end) > 0.05)]
    points = [corners[0]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        radius = min(_CORNER_RADIUS, math.dist(before, corner) / 2, math.dist(corner, after) / 2)
        start, end = _towards(corner, before, radius), _towards(corner, after, radius)
        points += [points[-1], start, start, _towards(corner, before, radius / 2.2)]
        points += [_towards(corner, after, radius / 2.2), end]
    return [*points, points[-1], corners[-1], corners[-1]]


def _towards(start: Point, end: Point, distance: float) -> Point:
    share = distance / math.dist(start, end)
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share
