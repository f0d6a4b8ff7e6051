"""Reads a rendered diagram back, so that tests judge what a user would see."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from bt_critters.drawing.render import render

_NAMESPACE = "{http://www.w3.org/2000/svg}"


class Drawn(NamedTuple):
    text: str
    classes: set
    left: float
    top: float
    right: float
    bottom: float
    fill: str
    outlines: int

    @property
    def x(self):
        return (self.left + self.right) / 2

    @property
    def y(self):
        return (self.top + self.bottom) / 2

    def overlaps(self, other):
        across = min(self.right, other.right) - max(self.left, other.left)
        return across > 0.5 and min(self.bottom, other.bottom) - max(self.top, other.top) > 0.5

    def holds(self, other):
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom


def drawn(dot):
    return parts_of(render(dot, "svg"))


def parts_of(svg):
    """Each node, edge and cluster, by its id."""
    found = {}
    for group in ElementTree.fromstring(svg).iter(f"{_NAMESPACE}g"):
        if group.get("class", "graph") == "graph":
            continue
        assert group.get("id") not in found
        shapes = [part for part in group if part.tag.endswith(("polygon", "path", "ellipse"))]
        xs, ys = zip(*([point for shape in shapes for point in _points(shape)] or [(0, 0)]), strict=True)
        text = " ".join(part.text or "" for part in group.iter(f"{_NAMESPACE}text"))
        fill = shapes[0].get("fill") if shapes else ""
        classes = set(group.get("class").split())
        found[group.get("id")] = Drawn(text, classes, min(xs), min(ys), max(xs), max(ys), fill, len(shapes))
    return found


def _points(shape):
    if shape.tag.endswith("ellipse"):
        x, y, across, down = (float(shape.get(name)) for name in ("cx", "cy", "rx", "ry"))
        return [(x - across, y - down), (x + across, y + down)]
    pairs = re.findall(r"(-?[\d.]+),(-?[\d.]+)", shape.get("points") or shape.get("d"))
    return [(float(x), float(y)) for x, y in pairs]
