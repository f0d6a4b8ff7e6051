"""A drawing in which everything already has its place, and its DOT."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from graphviz.quoting import quote

from bt_critters.drawing.boxes import Box
from bt_critters.drawing.geometry import Point, Rectangle, spelt, spline
from bt_critters.drawing.render import laid_out, size_of
from bt_critters.drawing.style import Theme, new_graph, relabel

ARROW_LENGTH = 8
_POINT = re.compile(r"(-?[\d.]+(?:e[-+]?\d+)?),(-?[\d.]+(?:e[-+]?\d+)?)")
_LABELS = ("label", "xlabel", "headlabel", "taillabel")
_POSITIONS = ("pos", "lp", "xlp", "head_lp", "tail_lp")


class Inset:
    """Another diagram, laid out by Graphviz, to be drawn inside this one."""

    def __init__(self, dot: str) -> None:
        self.graph = laid_out(dot)
        self.width, self.height = size_of(self.graph)


class Edge(NamedTuple):
    """An arrow points right, from the end of `path`."""

    name: str
    tail: Box
    head: Box
    path: list[Point]
    has_arrow: bool
    attributes: dict[str, str]


class Backdrop(NamedTuple):
    name: str
    area: Rectangle
    fill: str
    line: str


class Drawing(NamedTuple):
    """Positions are in points, right and down. An inset goes in the middle of its box."""

    extent: Rectangle
    boxes: Sequence[Box]
    edges: Sequence[Edge] = ()
    panels: Sequence[Backdrop] = ()
    insets: Sequence[tuple[Inset, Box]] = ()


def to_dot(drawing: Drawing, theme: Theme) -> str:
    canvas = _Canvas(theme, drawing.extent)
    for panel in drawing.panels:
        canvas.panel(panel)
    for inset, box in drawing.insets:
        canvas.inset(inset, box)
    for box in drawing.boxes:
        canvas.box(box)
    for edge in drawing.edges:
        canvas.edge(edge)
    return canvas.dot


class _Canvas:
    def __init__(self, theme: Theme, extent: Rectangle) -> None:
        self._left, self._bottom = extent.left, extent.bottom
        self._written: dict[Hashable, str] = {}
        self._quote = lru_cache(maxsize=None, typed=True)(quote)
        self._graph = new_graph(
            theme=theme,
            layout="nop2",
            bb=f"0,0,{extent.width:.1f},{extent.height:.1f}",
            notranslate="true",
            outputorder="edgesfirst",
            ordering="out",
        )
        self._graph.attr("node", fixedsize="shape", margin="0")
        self._graph.attr("edge", dir="none")

    @property
    def dot(self) -> str:
        return str(self._graph.source)

    def box(self, box: Box) -> None:
        listed = self._listed(box.likeness, box.attributes, self._graph.node_attr)
        self._graph.body.append(f'\t{box.name} [id={box.name} {listed} pos="{self._at(box.x, box.y)}"]\n')

    def edge(self, edge: Edge) -> None:
        name, tail, head, path, has_arrow, attributes = edge
        listed = self._listed((*attributes.items(),), attributes.copy, self._graph.edge_attr)
        points = spline([(x - self._left, self._bottom - y) for x, y in path])
        if has_arrow:
            x, y = path[-1]
            listed, points = f"{listed} dir=forward", f"e,{self._at(x + ARROW_LENGTH, y)} {points}"
        self._graph.body.append(f'\t{tail.name} -> {head.name} [id={name} {listed} pos="{points}"]\n')

    def panel(self, panel: Backdrop) -> None:
        name, area, fill, line = panel
        corners = f"{self._at(area.left, area.bottom)},{self._at(area.right, area.top)}"
        with self._graph.subgraph(name=f"cluster_{name}") as cluster:
            cluster.attr(id=name, bb=corners, style="rounded,filled", fillcolor=fill, color=line)

    def inset(self, inset: Inset, box: Box) -> None:
        """Copy a diagram's nodes and edges into the middle of `box`, whose name prefixes theirs."""
        source = inset.graph
        left, bottom = box.x - inset.width / 2, box.y + inset.height / 2

        def moved(attributes: Iterable[tuple[str, str]]) -> dict[str, str]:
            copied = {key: value for key, value in attributes if value or key == "label"}
            for key in copied.keys() & _POSITIONS:
                copied[key] = _POINT.sub(
                    lambda point: self._at(left + float(point[1]), bottom - float(point[2])), copied[key]
                )
            for key in copied.keys() & _LABELS:
                copied[key] = relabel(copied[key])
            if "id" in copied:
                copied["id"] = f"{box.name}_{copied['id']}"
            return copied

        for node in source.nodes():
            attributes = {"fixedsize": "false", "margin": "", **moved(node.attr.to_dict().items())}
            self._graph.node(f"{box.name}_{node}", **attributes)
        for edge in source.edges():
            attributes = {"dir": "forward", **moved(edge.attr.to_dict().items())}
            self._graph.edge(f"{box.name}_{edge[0]}", f"{box.name}_{edge[1]}", **attributes)

    def _listed(
        self, likeness: Hashable, attributes: Callable[[], dict[str, str]], defaults: Mapping[str, str]
    ) -> str:
        """Attributes in DOT. `Digraph.node` and `edge` are slow for quoting the same ones again and again."""
        if (listed := self._written.get(likeness)) is None:
            own = [(key, value) for key, value in attributes().items() if value != defaults.get(key)]
            listed = self._written[likeness] = " ".join([f"{key}={self._quote(value)}" for key, value in own])
        return listed

    def _at(self, x: float, y: float) -> str:
        """Graphviz measures up from the bottom left corner."""
        return spelt((x - self._left, self._bottom - y))
