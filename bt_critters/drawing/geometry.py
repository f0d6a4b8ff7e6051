"""Rectangles, contours and curves, in points right and down."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

Point = tuple[float, float]
# A left and a right edge.
_Span = tuple[float, float]

BAND = 6
_CORNER_RADIUS = 7
# How far from a rounded corner its control points lie, as a share of its radius.
_CORNER_PULL = 0.45
_NOTHING = (math.inf, -math.inf)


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
    if len(rectangles) == 1:
        return rectangles[0]
    lefts, tops, rights, bottoms = zip(*rectangles, strict=True)
    return Rectangle(min(lefts), min(tops), max(rights), max(bottoms))


class Contour:
    """The left and right edge of some shapes in each band of height BAND, so that branches can interlock."""

    def __init__(self, *rectangles: Rectangle) -> None:
        # Only the bands at which the edges change, from the top down.
        self._steps: dict[int, _Span] = {}
        for left, top, right, bottom in rectangles:
            self._merge({math.floor(top / BAND) - 1: (left, right), math.ceil(bottom / BAND) + 1: _NOTHING})

    def add(self, other: Contour, x: float, y: float = 0) -> None:
        """Take in `other`, moved right by `x` and down by `y`, which is a whole number of bands."""
        down = round(y / BAND)
        self._merge({band + down: (left + x, right + x) for band, (left, right) in other._steps.items()})

    def clearance(self, other: Contour) -> float:
        """How far right `other` must move to be clear of this."""
        return max(right - left for _, (_, right), (left, _) in self._beside(other._steps))

    def _merge(self, steps: dict[int, _Span]) -> None:
        if self._steps:
            pairs, steps, above = self._beside(steps), {}, _NOTHING
            for band, own, new in pairs:
                if (span := (min(own[0], new[0]), max(own[1], new[1]))) != above:
                    steps[band] = above = span
        self._steps = steps

    def _beside(self, steps: dict[int, _Span]) -> Iterator[tuple[int, _Span, _Span]]:
        own = other = _NOTHING
        for band in sorted(self._steps.keys() | steps.keys()):
            own, other = self._steps.get(band, own), steps.get(band, other)
            yield band, own, other


def spelt(point: Point) -> str:
    return f"{point[0]:.1f},{point[1]:.1f}"


def spline(path: list[Point]) -> str:
    """The control points of a Bézier spline that rounds the corners of a path of level and upright lines."""
    corners = path[:1]
    for x, y in path[1:]:
        if math.dist(corners[-1], (x, y)) < 0.05:
            continue
        if len(corners) > 1 and min(abs(x - corners[-2][0]), abs(y - corners[-2][1])) < 0.05:
            corners.pop()
        corners.append((x, y))
    points, last = [spelt(corners[0])], spelt(corners[-1])
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        back, ahead = math.dist(before, corner), math.dist(after, corner)
        radius = min(_CORNER_RADIUS, back / 2, ahead / 2)
        start, pull_in = _approach(corner, before, radius / back)
        end, pull_out = _approach(corner, after, radius / ahead)
        points += [points[-1], start, start, pull_in, pull_out, end]
    return " ".join([*points, points[-1], last, last])


def _approach(corner: Point, neighbour: Point, share: float) -> tuple[str, str]:
    """Where the curve leaves the line from `neighbour`, and its control point on that line."""
    x, y = corner
    across, down = (neighbour[0] - x) * share, (neighbour[1] - y) * share
    return spelt((x + across, y + down)), spelt((x + across * _CORNER_PULL, y + down * _CORNER_PULL))
