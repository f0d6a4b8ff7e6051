"""Diagrams beside py_trees' own, and maps and animations of small and large worlds."""

import random
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import py_trees
import pygraphviz

import bt_critters as bt
from benchmarks.harness import Row, best_time, speed_up, within
from bt_critters.base.files import shipped
from bt_critters.drawing.animation import recording
from bt_critters.drawing.render import laid_out, render, size_of
from bt_critters.drawing.tree_diagram import tree_dot
from bt_critters.drawing.world_map import save_map
from bt_critters.language.nodes import Definition, Node
from tests.drawing.trees import random_tree

FRAMES = 20


def measure() -> Iterator[Row]:
    for size in (30, 200, 1000):
        yield from _beside_py_trees(random_tree(size, seed=7))
    yield within("SVG of 500 nodes", best_time(partial(_picture, random_tree(500, 7))))
    yield within("SVG of 10,000 nodes", best_time(partial(_picture, random_tree(10_000, 7)), 1))
    definition = random_tree(200, 7)
    for format in ("png", "pdf"):
        ours, peer = partial(_picture, definition, format), _peer(definition, format)
        yield speed_up(f"{format.upper()} of 200 nodes", best_time(ours, 3), best_time(peer, 3))
    with tempfile.TemporaryDirectory() as folder:
        for width, height, critters in ((50, 87, 500), (1000, 1740, 100_000)):
            yield from _maps(Path(folder), width, height, critters)


def _picture(definition: Definition, format: str = "svg") -> bytes:
    return render(tree_dot(definition), format)


def _peer(definition: Definition, format: str = "svg") -> Callable[[], pygraphviz.AGraph]:
    """py_trees' DOT goes to the same Graphviz in this process, which spares it its usual subprocess."""
    root = _as_py_trees(definition.root, random.Random(0))

    def draw() -> pygraphviz.AGraph:
        graph = pygraphviz.AGraph(string=py_trees.display.dot_tree(root).to_string())
        graph.draw(format=format, prog="dot")
        return graph

    return draw


def _beside_py_trees(definition: Definition) -> Iterator[Row]:
    peer = _peer(definition)
    nodes = _picture(definition).count(b'class="node place')
    graph = peer()
    assert graph.number_of_nodes() == nodes
    yield speed_up(
        f"SVG of {definition.name}", best_time(partial(_picture, definition), 3), best_time(peer, 3)
    )
    graph.layout("dot")
    ours, theirs = size_of(laid_out(tree_dot(definition))), size_of(graph)
    yield Row(
        f"Page for {definition.name}, in points",
        *("{:,.0f} by {:,.0f}".format(*size) for size in (ours, theirs)),
    )


def _as_py_trees(node: Node, chance: random.Random) -> Any:
    """The same shape and labels. py_trees would pad a repeated name with asterisks, and misread a colon."""
    name = f"{node.label.replace(':', '')} {chance.randrange(1000)}"
    if not node.children:
        return py_trees.behaviours.Success(name)
    return py_trees.composites.Sequence(name, True, [_as_py_trees(child, chance) for child in node.children])


def _maps(folder: Path, width: int, height: int, critters: int) -> Iterator[Row]:
    world = bt.CritterWorld.scattered(width, height, food=0.1, seed=1)
    world.add_critters(shipped("trees") / "critters" / "spiral.txt", critters)
    what = f"{width:,} by {height:,} with {critters:,} critters"
    yield within(f"PNG map, {what}", best_time(lambda: save_map(world, folder / "map.png"), 3))
    with recording(folder / "map.gif") as animation:
        animation.add(world)
        times = []
        for _ in range(FRAMES):
            world.step()
            times.append(best_time(lambda: animation.add(world), 1))
    yield within(f"GIF frame, {what}", sum(times) / FRAMES)
