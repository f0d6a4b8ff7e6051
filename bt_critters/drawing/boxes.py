"""Shapes with text in them, sized by the fonts that will draw them."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from bt_critters.drawing.geometry import Rectangle
from bt_critters.drawing.render import POINTS_PER_INCH, laid_out
from bt_critters.drawing.style import (
    FONT_SIZE,
    SMALL_FONT_SIZE,
    Paint,
    label,
    new_graph,
    one_line,
    plain_label,
    span,
)

WRAP_COLUMNS = 28
MAX_LABEL_CHARACTERS = 2000
_LINE_HEIGHT = 1.2
_RING_GAP = 4
_SAMPLE_LENGTH = 8
_CLAUSE_END = re.compile(r" (?=(?:and|or|if|else) )|(?<=,) ")
_STATEMENT_END = re.compile(r"(?<=;) ")


class Font(NamedTuple):
    size: float
    bold: bool = False


PLAIN, BOLD = Font(FONT_SIZE), Font(FONT_SIZE, bold=True)
SMALL, SMALL_BOLD = Font(SMALL_FONT_SIZE), Font(SMALL_FONT_SIZE, bold=True)
HEADING = Font(21, bold=True)


class Line(NamedTuple):
    text: str
    font: Font


class BoxShape(NamedTuple):
    """A Graphviz shape. Each pair is across, then down.

    To hold its text it is `stretch` times as large, plus `padding`. Its outline passes the bottom right
    corner of its box at the share of its size that `cut` gives.
    """

    name: str
    style: str = "filled"
    stretch: tuple[float, float] = (1, 1)
    padding: tuple[float, float] = (22, 13)
    cut: tuple[float, float] = (0, 0)


TAG = BoxShape("box", "rounded,filled", padding=(14, 5))
BADGE = BoxShape("box", "rounded,filled", padding=(9, 3))
BARE = BoxShape("plaintext", "solid", padding=(0, 0))


@dataclass(eq=False, slots=True)
class Box:
    """`name` is its id in DOT and SVG. `x` and `y` are its middle, in points right and down."""

    name: str
    lines: Sequence[Line]
    shape: BoxShape
    paint: Paint
    classes: str = ""
    ringed: bool = False
    dashed: bool = False
    pen: float = 1.2
    width: float = 0
    height: float = 0
    x: float = 0
    y: float = 0

    @property
    def left(self) -> float:
        return self.x - self.width / 2

    @property
    def right(self) -> float:
        return self.x + self.width / 2

    @property
    def top(self) -> float:
        return self.y - self.height / 2

    @property
    def bottom(self) -> float:
        return self.y + self.height / 2

    @property
    def text_height(self) -> float:
        return sum(line.font.size for line in self.lines) * _LINE_HEIGHT

    @property
    def area(self) -> Rectangle:
        return self.area_at(self.x, self.y)

    def area_at(self, x: float, y: float) -> Rectangle:
        across, down = self.width / 2, self.height / 2
        return Rectangle(x - across, y - down, x + across, y + down)

    @property
    def likeness(self) -> Hashable:
        """Equal for boxes with equal `attributes`."""
        looks = self.shape, self.paint, self.classes, self.ringed, self.dashed, self.pen
        return *looks, self.width, self.height, *self.lines

    def attributes(self) -> dict[str, str]:
        """All that Graphviz needs to draw it, but for its name and where."""
        rings = 2 * _RING_GAP * self.ringed
        found = {
            "class": self.classes,
            "shape": self.shape.name,
            "style": self.shape.style + ",dashed" * self.dashed,
            "width": f"{(self.width - rings) / POINTS_PER_INCH:.3f}",
            "height": f"{(self.height - rings) / POINTS_PER_INCH:.3f}",
            "penwidth": f"{self.pen:g}",
            **self.paint.attributes,
            **_text_attributes(self.lines),
        }
        return found | {"peripheries": "2"} if self.ringed else found


def wrapped(text: str, font: Font, columns: int = WRAP_COLUMNS) -> list[Line]:
    """Lines break between clauses where they can. Very long text gets longer lines, not just more."""
    text = one_line(text)
    if len(text) <= columns:
        return [Line(text, font)]
    if len(text) > MAX_LABEL_CHARACTERS:
        text = text[:MAX_LABEL_CHARACTERS] + "…"
    if len(statements := _STATEMENT_END.split(text)) > 1:
        return [line for statement in statements for line in wrapped(statement, font, 2 * WRAP_COLUMNS)]
    widest = max(columns, math.isqrt(8 * len(text)))
    lines: list[str] = []
    for clause in _CLAUSE_END.split(text):
        if lines and len(lines[-1]) + len(clause) < widest:
            lines[-1] += f" {clause}"
        else:
            lines += _broken(clause, widest)
    return [Line(line, font) for line in lines]


def _broken(text: str, widest: int) -> list[str]:
    """Even lines look better than full ones over a stub. Only a very long word is split, at a sign if any."""
    even = math.ceil(len(text) / math.ceil(len(text) / widest)) + 4
    lines = textwrap.wrap(text, even, break_long_words=False, break_on_hyphens=False)
    return [
        part
        for line in lines
        for part in re.findall(rf".{{1,{2 * widest}}}(?:$|(?<=[=(/]))|.{{{2 * widest}}}", line)
    ]


def fit(boxes: Sequence[Box]) -> None:
    """Give each box the size that its text needs."""
    widths = _widths({line for box in boxes for line in box.lines})
    for box in boxes:
        rings = 2 * _RING_GAP * box.ringed
        width = max(map(widths.__getitem__, box.lines), default=0)
        box.height = box.text_height * box.shape.stretch[1] + box.shape.padding[1] + rings
        # A shape with cut corners looks like a blob unless it is clearly wider than tall.
        least = box.height * (1.6 if any(box.shape.cut) else 1)
        box.width = max(width * box.shape.stretch[0] + box.shape.padding[0] + rings, least)


def _widths(lines: Collection[Line]) -> dict[Line, float]:
    unknown = {(character, font) for text, font in lines for character in {*text}.difference(_advances(font))}
    if unknown:
        _measure(list(unknown))
    return {line: sum(map(_advances(line.font).__getitem__, line.text)) for line in lines}


@cache
def _advances(font: Font) -> dict[str, float]:
    """The width of each character measured so far. Measuring would be a third of a small diagram's time."""
    return {}


def _measure(samples: list[tuple[str, Font]]) -> None:
    """Asks Graphviz how wide each character is, which is right for whatever fonts this machine has."""
    graph = new_graph(layout="nop2")
    graph.attr("node", shape="plain", pos="0,0")
    for number, (character, font) in enumerate(samples):
        # A space cannot be measured alone, and is as wide as a full stop.
        sample = Line(character.replace(" ", ".") * _SAMPLE_LENGTH, font)
        graph.node(str(number), **_text_attributes([sample]))
    measured = laid_out(graph.source, sized=True)
    for number, (character, font) in enumerate(samples):
        inches = float(measured.get_node(number).attr["width"])
        _advances(font)[character] = inches * POINTS_PER_INCH / _SAMPLE_LENGTH


def _text_attributes(lines: Sequence[Line]) -> dict[str, str]:
    fonts = {line.font for line in lines}
    if len(fonts) == 1 and not lines[0].font.bold:
        return {"label": plain_label(*(line.text for line in lines)), "fontsize": str(lines[0].font.size)}
    return {"label": label(*(span(text, size=font.size, bold=font.bold) for text, font in lines))}
