import subprocess
import sys

import networkx as nx

import bt_critters as bt


def test_importing_everything_needs_no_extra():
    absent = "dict.fromkeys(['py_trees', 'gymnasium', 'pettingzoo', 'distributed'])"
    code = f"import sys; sys.modules.update({absent}); from bt_critters import *; Suite, run_tournament"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_tree_as_a_graph(tmp_path):
    (part := tmp_path / "part.yaml").write_text("subtrees: {rest: {invert: {wait: 1}}}")
    (main := tmp_path / "main.yaml").write_text(
        "include: part.yaml\ntree: {if: now, then: failure, else: {use: rest}}"
    )
    graph = bt.load(main).to_networkx()
    assert list(graph.edges(data="order")) == [(0, 1, 0), (0, 2, 1), (2, 3, 0), (3, 4, 0)]
    assert graph.edges[0, 2]["role"] == "else"
    assert [graph.nodes[4][key] for key in ("heading", "subtree", "file")] == ["wait: 1", "rest", str(part)]
    nx.write_graphml(graph, tmp_path / "tree.graphml")


def test_a_brain_as_a_graph_keeps_both_connections_of_a_pair(tmp_path):
    (file := tmp_path / "b.yaml").write_text(
        "inputs: [a]\noutputs: [b]\nconnections: {a -> b: 1, a ~> b: 2, b ~> b: 3}"
    )
    graph = bt.load_brain(file).to_networkx()
    assert graph.edges["a", "b"] == {"weight": 1, "delayed_weight": 2, "delayed": False}
    assert graph.edges["b", "b"] == {"weight": 0, "delayed_weight": 3, "delayed": True}
    assert dict(graph.nodes(data="role")) == {"a": "input", "b": "output"}
