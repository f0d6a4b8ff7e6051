"""Places a tree's boxes, in time that grows in step with the tree.

A node's children are either fanned out below it or listed down its left side. A small tree is all fanned.
In a large one, each branch up to some height is listed, and neighbouring lists share a column.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import Literal, NamedTuple

from bt_critters.drawing.boxes import Box
from bt_critters.drawing.geometry import BAND, Contour, Point, Rectangle, around

Layout = Literal["auto", "fan", "columns", "list"]

_MOST_FANNED_LEAVES = 20
_MOST_FANNED_WIDTH = 2600
_SLIDE_RATIO = 16 / 9
_USUAL_COLUMN_WIDTH = 200
_SIBLING_GAP = 14
_COLUMN_GAP = 26
_LEVEL_GAP = 40
_ROW_GAP = 8
_RULE_GAP = 12
_TAG_GAP = 2
_SPINE_INSET = 16
_HOOK = 20
_ARROW = 30
_FRAME_PADDING = 9
# How far a child's number stands out from the line that it sits on.
_NUMBER_REACH = 8


@dataclass(eq=False, slots=True)
class Figure:
    """A node's boxes. Laying out places them, and sets `path` (from the parent), `frame` and `number`.

    A `panel` is room for something large, directly under a leaf. `overhang` is room for a badge below.
    """

    body: Box
    guard: Box | None = None
    note: Box | None = None
    panel: Box | None = None
    children: list[Figure] = field(default_factory=list)
    framed: bool = False
    holds_rules: bool = False
    is_rule: bool = False
    in_a_row: bool = False
    overhang: float = 0
    path: list[Point] = field(default_factory=list)
    frame: Rectangle | None = None
    number: tuple[int, Point] | None = None

    @property
    def boxes(self) -> list[Box]:
        return [box for box in (self.body, self.guard, self.note) if box]


class _Way(Enum):
    """How a line reaches a child: from above, from a spine on its left, or from the box before it."""

    DROP = auto()
    HANG = auto()
    FOLLOW = auto()


class _Part(NamedTuple):
    """A child's block, where it goes, and the corners of the line to it."""

    block: _Block
    x: float
    y: float
    way: _Way
    corners: tuple[Point, ...]
    numbered: bool = False


@dataclass(slots=True)
class _Block:
    """One arrangement of a figure and all below it, measured from the middle of the figure's body."""

    figure: Figure
    tags: list[tuple[Box, float, float]]
    parts: list[_Part]
    contour: Contour | None = None
    extent: Rectangle = field(init=False)

    def __post_init__(self) -> None:
        areas = self.own_rectangles() + [p.block.extent.moved(p.x, p.y) for p in self.parts]
        if self.parts and self.parts[0].numbered:
            x, y = self.parts[0].corners[-1]
            areas.append(Rectangle(x - _NUMBER_REACH, y, x, y))
        inner = around(areas)
        self.extent = inner.grown(_FRAME_PADDING) if self.figure.framed else inner

    def own_rectangles(self) -> list[Rectangle]:
        body = self.figure.body.area_at(0, 0)
        body = body._replace(bottom=body.bottom + self.figure.overhang)
        return [body, *(box.area_at(x, y) for box, x, y in self.tags)]


def lay_out(root: Figure, layout: Layout) -> Rectangle:
    """Place every box, with the top left corner at the origin, and give the whole extent."""
    block = _Arranger(root).arrange(layout)
    _settle(block, -block.extent.left, -block.extent.top)
    return Rectangle(0, 0, block.extent.width, block.extent.height)


class _Arranger:
    def __init__(self, root: Figure) -> None:
        self._root = root
        self._lists: dict[Figure, _Block] = {}
        self._list(root, guard_width=0)
        # Every node of one level is centred on one line, so the tallest sets the spacing.
        self._above: dict[int, float] = defaultdict(float)
        self._below: dict[int, float] = defaultdict(float)
        self._leaves = self._survey(root, 0)

    def arrange(self, layout: Layout) -> _Block:
        whole = self._lists[self._root]
        if layout == "list":
            return whole
        if layout == "fan" or (layout == "auto" and self._leaves <= _MOST_FANNED_LEAVES):
            fanned = self._branch(self._root, 0, limit=0)
            if layout == "fan" or fanned.extent.width <= _MOST_FANNED_WIDTH:
                return fanned
        return self._best_for_a_slide(whole.extent.height)

    def _best_for_a_slide(self, listed_height: float) -> _Block:
        """Taller columns make a narrower page. Find where it has a slide's shape, and look around there."""
        evenly_filled = math.sqrt(listed_height * _USUAL_COLUMN_WIDTH / _SLIDE_RATIO)

        @cache
        def attempt(step: int) -> _Block:
            return self._branch(self._root, 0, evenly_filled * 1.18**step)

        def is_tall(step: int) -> bool:
            return attempt(step).extent.width < attempt(step).extent.height * _SLIDE_RATIO

        steps = range(-6, 9)
        turn = steps.start + bisect_left(steps, True, key=is_tall)
        nearby = map(attempt, range(turn - 2, turn + 1))
        return min(nearby, key=lambda block: max(block.extent.width / _SLIDE_RATIO, block.extent.height))

    def _survey(self, figure: Figure, depth: int) -> int:
        """Note the room that each level needs, and count the leaves."""
        tags = sum(box.height + _TAG_GAP for box in figure.boxes[1:])
        half = figure.body.height / 2
        self._above[depth] = max(self._above[depth], half + tags + _FRAME_PADDING * figure.framed)
        self._below[depth] = max(self._below[depth], half)
        if figure.holds_rules:
            return max(len(figure.children), 1)
        return sum(self._survey(child, depth + 1) for child in figure.children) or 1

    def _list(self, figure: Figure, guard_width: float) -> _Block:
        body, parts = figure.body, []
        guards = [child.guard.width for child in figure.children if child.is_rule and child.guard]
        blocks = [self._list(child, max(guards, default=0)) for child in figure.children]
        tags = _tags_beside(figure, guard_width)
        if figure.in_a_row:
            x = body.width / 2
            for block in blocks:
                parts.append(
                    _Part(block, x + _SIBLING_GAP - block.extent.left, 0, _Way.FOLLOW, ((x - _ROW_GAP, 0),))
                )
                x += _SIBLING_GAP + block.extent.width
        elif blocks:
            spine = min(_SPINE_INSET - body.width / 2, 0)
            top = max(box.height for box in (figure.boxes if figure.is_rule else [body])) / 2 + _ROW_GAP
            parts = _hang(blocks, spine, top + figure.overhang, ((spine, 0),), figure.holds_rules)
        self._lists[figure] = _Block(figure, tags, parts)
        return self._lists[figure]

    def _is_listed(self, figure: Figure, limit: float) -> bool:
        """Whether all below the figure goes in one column. A limit of 0 lists nothing but rules."""
        if not limit:
            return figure.holds_rules or not figure.children
        return sum(self._lists[child].extent.height + _ROW_GAP for child in figure.children) <= limit

    def _branch(self, figure: Figure, depth: int, limit: float) -> _Block:
        """The figure as the head of its own column, or of a fan of them."""
        tags = _tags_above(figure)
        if self._is_listed(figure, limit):
            block = _Block(figure, tags, self._lists[figure].parts)
            block.contour = Contour(block.extent)
            return block
        bus = self._below[depth] + _LEVEL_GAP / 2
        head = 0 if figure.holds_rules else self._above[depth + 1]
        level = BAND * math.ceil((bus + _LEVEL_GAP / 2 + head) / BAND)
        parts, contour = self._fan(figure, depth, limit, bus, level)
        block = _Block(figure, tags, parts)
        bar = Rectangle(parts[0].corners[-1][0], bus, parts[-1].corners[-1][0], level)
        block.contour = Contour(block.extent) if figure.framed else Contour(*block.own_rectangles(), bar)
        block.contour.add(contour, 0, level)
        return block

    def _fan(
        self, figure: Figure, depth: int, limit: float, bus: float, level: float
    ) -> tuple[list[_Part], Contour]:
        columns = self._columns(figure, limit)
        numbered = figure.holds_rules or 1 < len(columns) < len(figure.children)
        row = Contour()
        placed: list[tuple[float, list[_Part]]] = []
        for column in columns:
            if len(column) == 1 and not figure.holds_rules:
                block = self._branch(column[0], depth + 1, limit)
                parts, contour = [_Part(block, 0, level, _Way.DROP, (), numbered)], block.contour
            else:
                blocks = [self._lists[child] for child in column]
                top = level if figure.holds_rules else level + blocks[0].extent.top
                parts = _hang(blocks, 0, top, (), numbered)
                extent = around([part.block.extent.moved(part.x, part.y - level) for part in parts])
                contour = Contour(extent._replace(left=-_ROW_GAP))
            assert contour is not None
            heads = [parts[0], *(placed[-1][1] if placed else ())]
            gap = _COLUMN_GAP if limit or any(part.block.parts for part in heads) else _SIBLING_GAP
            x = row.clearance(contour) + gap if placed else 0
            row.add(contour, x)
            placed.append((x, parts))
        middle = placed[-1][0] / 2
        # A child that is nearly under its parent goes exactly under it, to spare the line a kink.
        nearest = min((x for x, _ in placed), key=lambda x: abs(x - middle))
        middle = nearest if abs(nearest - middle) < _COLUMN_GAP else middle
        centred = Contour()
        centred.add(row, -middle)
        return [
            _Part(block, right + x - middle, down, way, ((0, 0), (0, bus), (x - middle, bus)), numbered)
            for x, parts in placed
            for block, right, down, way, _, _ in parts
        ], centred

    def _columns(self, figure: Figure, limit: float) -> list[list[Figure]]:
        columns: list[list[Figure]] = []
        room = 0.0
        for child in figure.children:
            height = self._lists[child].extent.height + _ROW_GAP
            if height > room:
                columns.append([])
                room = limit
            columns[-1].append(child)
            room -= height
        return columns


def _tags_above(figure: Figure) -> list[tuple[Box, float, float]]:
    tags, y = [], -figure.body.height / 2
    for box in figure.boxes[1:]:
        tags.append((box, 0.0, y - _TAG_GAP - box.height / 2))
        y -= _TAG_GAP + box.height
    if figure.panel:
        tags.append((figure.panel, 0.0, figure.panel.height / 2))
    return tags


def _tags_beside(figure: Figure, guard_width: float) -> list[tuple[Box, float, float]]:
    """In a list the note is on the line into the body. So is a rule's guard, in a column with the others."""
    body, guard, note = figure.body, figure.guard, figure.note
    tags, x = [], -body.width / 2
    if guard and figure.is_rule:
        x -= _ARROW + guard_width
        tags.append((guard, x + guard.width / 2, 0.0))
    elif guard:
        tags.append((guard, x + guard.width / 2, -(body.height + guard.height) / 2 - _TAG_GAP))
    if figure.panel:
        tags.append((figure.panel, x - _ROW_GAP + figure.panel.width / 2, figure.panel.height / 2))
    if note:
        tags.append((note, x - _ROW_GAP - note.width / 2, 0.0))
    return tags


def _hang(
    blocks: list[_Block], spine: float, top: float, corners: tuple[Point, ...], numbered: bool
) -> list[_Part]:
    parts = []
    for block in blocks:
        x, y = spine + _HOOK - block.extent.left, top - block.extent.top
        parts.append(_Part(block, x, y, _Way.HANG, corners, numbered))
        top += block.extent.height + (_RULE_GAP if block.figure.is_rule else _ROW_GAP)
    return parts


def _settle(block: _Block, x: float, y: float) -> None:
    """Turn a block's relative positions into the figures' final ones."""
    figure = block.figure
    figure.body.x, figure.body.y = x, y
    for box, right, down in block.tags:
        box.x, box.y = x + right, y + down
    if figure.framed:
        figure.frame = block.extent.moved(x, y)
    for number, part in enumerate(block.parts, 1):
        _settle(part.block, x + part.x, y + part.y)
        child = part.block.figure
        body = child.body
        child.path = [(x + right, y + down) for right, down in part.corners]
        spine, start = child.path[-1]
        # Not every shape fills its box, so a line with no arrow runs on a little, under the shape.
        reach = 0 if child.is_rule or body.ringed else _ROW_GAP
        if part.way is _Way.DROP:
            child.path.append((body.x, body.top + reach))
            badge = (spine, start + _LEVEL_GAP / 2 - _ROW_GAP)
        else:
            child.path += [(spine, body.y), (body.left + reach, body.y)]
            badge = (spine, body.y)
        if part.numbered:
            child.number = (number, badge)
