"""A tree as a networkx graph, for questions of the user's own."""

from __future__ import annotations

import networkx as nx

from bt_critters.language.nodes import Definition
from bt_critters.language.outline import outline


def tree_graph(definition: Definition) -> nx.DiGraph[int]:
    """Nodes are numbered as in a trace, with each subtree written out where it is used."""
    graph: nx.DiGraph[int] = nx.DiGraph(name=definition.name)
    for place in outline(definition):
        node, above = place.node, place.parent
        inherited = graph.nodes[above.index]["subtree"] if above else ""
        graph.add_node(
            place.index,
            label=node.label,
            name=node.name or "",
            heading=node.heading,
            kind=node.kind.name,
            family=node.kind.family,
            when=str(node.when or ""),
            subtree=above.subtree.name if above and above.subtree else inherited,
            file=node.position.source.name if node.position else "",
            line=node.position.line if node.position else 0,
        )
        if above:
            graph.add_edge(above.index, place.index, order=graph.out_degree(above.index), role=place.role)
    return graph
