"""The graph of which program arose from which."""

from pathlib import Path

import networkx as nx

import bt_critters as bt

STORED = Path(__file__).parents[1] / "stored" / "critter_world"


def evolving():
    world = bt.CritterWorld(15, 25, seed=1, settings={"bud_cost": 0, "mutation_probability": 0.5})
    for species in ("ant", "bee"):
        tree = bt.loads("critter: {}\ntree: {selector: [{when: random(4) == 0, do: bud}, {do: left}]}")
        world.add_critters(tree, 3, species=species)
    return world


def test_each_living_program_descends_from_one_that_was_loaded():
    world = evolving()
    world.step(20)
    graph = world.lineage_graph()
    nodes = graph.nodes
    assert nx.is_branching(graph)
    assert [nodes[node]["species"] for node in graph if not graph.in_degree(node)] == ["ant", "bee"]
    assert nx.dag_longest_path_length(graph) > 1
    living = sorted((data["program"], data["alive"]) for data in nodes.values() if data["alive"])
    assert living == sorted((record.genome.text, record.alive) for record in world.programs())
    for parent, child in graph.edges:
        assert nodes[parent]["step"] < nodes[child]["step"] <= 20
        assert nodes[parent]["mutations"] < nodes[child]["mutations"]


def test_a_resumed_world_has_the_same_lineage(tmp_path):
    world = evolving()
    world.step(10)
    world.save(tmp_path / "saved.json")
    twin = bt.load_world(tmp_path / "saved.json")
    for each in (world, twin):
        each.step(10)
    assert nx.utils.graphs_equal(world.lineage_graph(), twin.lineage_graph())


def test_the_mutants_of_a_version_1_save_come_from_their_ancestors():
    world = bt.load_world(STORED / "version1.json")
    graph = world.lineage_graph()
    assert (
        graph.number_of_edges()
        == sum(record.genome is not record.ancestor for record in world.programs())
        > 0
    )
    assert nx.dag_longest_path_length(graph) == 1
