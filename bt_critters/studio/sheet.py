"""A tree's diagram as the page wants it: with no colours, and with each shape placed by a transform.

An edit may move every node, but it changes few. So Graphviz draws only the shapes that are new, and the page
only moves the others.
"""

from __future__ import annotations

import re
from collections.abc import Hashable
from dataclasses import replace

from bt_critters.drawing.boxes import Box
from bt_critters.drawing.canvas import ARROW_LENGTH, Backdrop, Drawing, Edge, to_dot
from bt_critters.drawing.geometry import Point, Rectangle, spelt, spline
from bt_critters.drawing.render import render
from bt_critters.drawing.style import LIGHT

_MARGIN = 18
# Graphviz escapes every `<` and `"` in an author's text, so none of that can match these.
_SHAPE = re.compile(r'<g id="s(\d+)"[^>]*>\s*<title>[^<]*</title>(.*?)</g>', re.DOTALL)
_UNUSED = re.compile(r'\n| (?:xml:space|font-family|stroke[\w-]*)="[^"]*"| fill="#[^"]*"')


class Sheet:
    """It remembers the shapes of its last drawing."""

    def __init__(self) -> None:
        self._shapes: dict[Hashable, str] = {}

    def svg(self, drawing: Drawing) -> str:
        boxes = [(box.likeness, box) for box in drawing.boxes]
        known = self._shapes | _shapes({like: box for like, box in boxes if like not in self._shapes})
        self._shapes = {like: known[like] for like, _ in boxes}
        page = drawing.extent.grown(_MARGIN)
        parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {page.width:.1f} {page.height:.1f}">',
            f'<g id="graph" class="graph" transform="translate({-page.left:.1f} {-page.top:.1f})">',
            *map(_panel, drawing.panels),
            *map(_edge, drawing.edges),
            *(_placed(box, known[like]) for like, box in boxes),
        ]
        return "".join(parts) + "</g></svg>"


def _shapes(boxes: dict[Hashable, Box]) -> dict[Hashable, str]:
    """Each box as Graphviz draws it about the origin."""
    if not boxes:
        return {}
    piled = [replace(box, name=f"s{number}", x=0, y=0) for number, box in enumerate(boxes.values())]
    svg = render(to_dot(Drawing(Rectangle(0, -1, 1, 0), piled), LIGHT), "svg").decode()
    drawn = dict(_SHAPE.findall(svg))
    return {like: _UNUSED.sub("", drawn[str(number)]) for number, like in enumerate(boxes)}


def _placed(box: Box, shape: str) -> str:
    where = f"translate({box.x:.1f} {box.y:.1f})"
    return f'<g id="{box.name}" class="node {box.classes}" transform="{where}">{shape}</g>'


def _panel(panel: Backdrop) -> str:
    left, top, right, bottom = panel.area
    start = ((left + right) / 2, top)
    outline = [start, (right, top), (right, bottom), (left, bottom), (left, top), start]
    return f'<g id="{panel.name}" class="cluster"><path d="{_path(outline)}"/></g>'


def _edge(edge: Edge) -> str:
    tip = ""
    if edge.has_arrow:
        x, y = edge.path[-1]
        corners = ((x, y - 2.5), (x + ARROW_LENGTH - 1, y), (x, y + 2.5))
        tip = f'<polygon points="{" ".join(map(spelt, corners))}"/>'
    return f'<g id="{edge.name}" class="edge"><path fill="none" d="{_path(edge.path)}"/>{tip}</g>'


def _path(corners: list[Point]) -> str:
    return "M" + spline(corners).replace(" ", "C", 1)
