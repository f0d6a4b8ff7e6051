"""A brain's diagram: inputs on the left, outputs on the right, and only the wiring that affects an output."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import graphviz

from bt_critters.brains.brain import Brain
from bt_critters.brains.lowering import traced_values
from bt_critters.brains.network import Network
from bt_critters.drawing.style import LIGHT, SMALL_FONT_SIZE, Theme, blend, label, new_graph, shortened, span
from bt_critters.language.nodes import Node

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace

# Graphviz takes minutes over a dense graph, and nobody could read it.
MAX_DRAWN_CONNECTIONS = 300
_LONGEST_LABEL = 40
_KEY = "blue: positive weight · red: negative · wider: stronger"


def brain_dot(brain: Brain | Network, values: Mapping[str, float] | None = None, theme: Theme = LIGHT) -> str:
    """With `values`, such as `brain.values`, nodes show theirs and connections fade with their signal."""
    network = brain.network if isinstance(brain, Brain) else brain
    graph = _Diagram(network, values or {}, theme)
    notes = [span(note, size=SMALL_FONT_SIZE, colour=theme.muted) for note in graph.notes]
    graph.dot.attr(label=label(span(network.name, size=18, bold=True), *notes), labelloc="t")
    return str(graph.dot.source)


def node_brain_dot(node: Node, theme: Theme = LIGHT, tick: TickTrace | None = None, index: int = 0) -> str:
    """The brain of a `brain` node, with no title. `tick` gives the values that the node at `index` had."""
    return str(_Diagram(node.value, traced_values(tick, index) if tick else {}, theme).dot.source)


class _Diagram:
    def __init__(self, network: Network, values: Mapping[str, float], theme: Theme) -> None:
        self._network, self._values, self._theme = network, values, theme
        self.dot: graphviz.Digraph = new_graph("", theme, rankdir="LR", ranksep="0.9", nodesep="0.18")
        # A weight of 0 carries nothing into a sum, so what lies behind it is dead too.
        carrying = {
            link: weight
            for link, weight in network.connections.items()
            if weight or network.neurons[link.target].aggregation != "sum"
        }
        live = set(network.rewired(network.neurons, carrying).live)
        links = sorted(
            (link for link in carrying if link.target in live), key=lambda link: -abs(carrying[link])
        )
        drawn = links[:MAX_DRAWN_CONNECTIONS]
        self.notes = [_KEY + " · dashed: one step late" * any(link.delayed for link in drawn)]
        if len(links) > len(drawn):
            self.notes.append(f"only the strongest {len(drawn):,} of {len(links):,} connections are shown")

        shown = {*network.outputs[:MAX_DRAWN_CONNECTIONS], *(end for link in drawn for end in link[:2])}
        self._ids = {name: f"b{number}" for number, name in enumerate((*network.inputs, *network.neurons))}
        for names, rank, hue in (
            (network.inputs, "source", "teal"),
            (network.hidden, "", "grey"),
            (network.outputs, "sink", "purple"),
        ):
            with self.dot.subgraph(graph_attr={"rank": rank} if rank else {}) as column:
                for name in filter(shown.__contains__, names):
                    self._node(column, name, hue)
        strongest = max((abs(carrying[link]) for link in drawn), default=0) or 1
        for link in reversed(drawn):
            weight = carrying[link]
            colour = theme.solid["blue" if weight >= 0 else "red"].line
            self.dot.edge(
                self._ids[link.source],
                self._ids[link.target],
                color=blend(theme.paper, colour, 0.2 + 0.7 * self._level(link.source, 1)),
                penwidth=f"{0.5 + 4.5 * abs(weight) / strongest:.2f}",
                style="dashed" if link.delayed else "solid",
                constraint=str(not link.delayed).lower(),
                arrowsize="0.5",
                tooltip=f"{weight:g}",
            )

    def _level(self, name: str, otherwise: float) -> float:
        """How active a node is, from 0 to 1."""
        value = self._values.get(name, math.nan)
        return otherwise if math.isnan(value) else min(abs(value), 1.0)

    def _node(self, column: graphviz.Digraph, name: str, hue: str) -> None:
        theme = self._theme
        if neuron := self._network.neurons.get(name):
            parts = [neuron.activation, f"of {neuron.aggregation}" * (neuron.aggregation != "sum")]
            detail = " ".join(filter(None, parts)) + (f", bias {neuron.bias:.3g}" if neuron.bias else "")
        else:
            detail = self._network.inputs[name]
        heading = shortened(name, _LONGEST_LABEL) + (
            f" = {self._values[name]:.3g}" if name in self._values else ""
        )
        lines = [span(heading, bold=True)]
        if detail != name:
            lines.append(span(shortened(detail, _LONGEST_LABEL), size=SMALL_FONT_SIZE, colour=theme.muted))
        paint = theme.soft[hue]
        if name in self._values:
            paint = paint._replace(fill=blend(theme.paper, paint.line, 0.4 * self._level(name, 0)))
        column.node(self._ids[name], label(*lines), **paint.attributes)
