"""Writes DOT in which everything already has its place."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from graphviz.quoting import quote

from bt_critters.drawing.boxes import Box
from bt_critters.drawing.geometry import Point, Rectangle, rounded
from bt_critters.drawing.render import laid_out, size_of
from bt_critters.drawing.style import Theme, new_graph, relabel

_ARROW_LENGTH = 8
_POINT = re.compile(r"(-?[\d.]+(?:e[-+]?\d+)?),(-?[\d.]+(?:e[-+]?\d+)?)")
_LABELS = ("label", "xlabel", "headlabel", "taillabel")
_POSITIONS = ("pos", "lp", "xlp", "head_lp", "tail_lp")


class Inset:
    """Another diagram, laid out by Graphviz, to be drawn inside this one."""

    def __init__(self, dot: str) -> None:
        self.graph = laid_out(dot)
        self.width, self.height = size_of(self.graph)


class Canvas:
    """Positions are in points, right and down from the top left corner of `extent`."""

    def __init__(self, theme: Theme, extent: Rectangle) -> None:
        self._extent = extent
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
        self._write(box.name, self._at((box.x, box.y)), box.attributes())

    def line(self, tail: Box, head: Box, path: list[Point], arrow: bool, **attributes: str) -> None:
        """An edge along `path`, with its corners rounded. An arrow must point right."""
        tip = ""
        if arrow:
            x, y = path[-1]
            tip, path = f"e,{self._at((x, y))} ", [*path[:-1], (x - _ARROW_LENGTH, y)]
            attributes["dir"] = "forward"
        self._write(f"{tail.name} -> {head.name}", tip + " ".join(map(self._at, rounded(path))), attributes)

    def panel(self, name: str, area: Rectangle, **attributes: str) -> None:
        corners = f"{self._at((area.left, area.bottom))},{self._at((area.right, area.top))}"
        with self._graph.subgraph(name=f"cluster_{name}") as cluster:
            cluster.attr(id=name, bb=corners, style="rounded,filled", **attributes)

    def inset(self, inset: Inset, box: Box) -> None:
        """Copy a diagram's nodes and edges into the middle of `box`, whose name prefixes theirs."""
        source = inset.graph
        left, bottom = box.x - inset.width / 2, box.y + inset.height / 2

        def moved(attributes: Iterable[tuple[str, str]]) -> dict[str, str]:
            copied = {key: value for key, value in attributes if value or key == "label"}
            for key in copied.keys() & _POSITIONS:
                copied[key] = _POINT.sub(
                    lambda point: self._at((left + float(point[1]), bottom - float(point[2]))), copied[key]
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

    def _write(self, subject: str, position: str, attributes: dict[str, str]) -> None:
        """As `Digraph.node` and `edge`, which are slow for quoting the same values again and again."""
        listed = " ".join([f"{key}={self._quote(value)}" for key, value in attributes.items()])
        self._graph.body.append(f'\t{subject} [{listed} pos="{position}"]\n')

    def _at(self, point: Point) -> str:
        return f"{point[0] - self._extent.left:.1f},{self._extent.bottom - point[1]:.1f}"
