"""The author's tools on small and large trees, and the inline composites beside py_trees."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import py_trees

import bt_critters as bt
from benchmarks.harness import Row, best_time, slow_down, speed_up, within
from bt_critters import build as b
from bt_critters.authoring.scenarios.suite import Suite
from bt_critters.base.files import shipped

BRANCH_NODES = 5
STEPS = 5
TICKS = 20_000


def wide_tree(nodes: int) -> bt.Tree:
    branches = [
        b.sequence(
            b.check(f"level > {n}"),
            b.timeout(9, b.do(f"work({n}, speed=2)")),
            b.set_(f"level -= {n}"),
            name=f"Branch {n}",
            when=f"level % 7 != {n % 7}",
        )
        for n in range(nodes // BRANCH_NODES)
    ]
    return b.tree(b.reactive_selector(*branches), blackboard={"level": 0})


def tools(nodes: int, folder: Path) -> Iterator[Row]:
    tree, path = wide_tree(nodes), folder / "wide.yaml"
    path.write_text(tree.to_yaml())
    assert bt.load(path).definition.root == tree.definition.root
    assert bt.check(path) == []
    loading = best_time(lambda: bt.load(path), 3)
    yield slow_down(
        f"check {nodes:,} nodes, against loading", best_time(lambda: bt.check(path), 3), loading, 3
    )
    yield speed_up(f"build {nodes:,} nodes, against loading", best_time(lambda: wide_tree(nodes), 3), loading)
    yield within(f"write {nodes:,} nodes as YAML", best_time(tree.to_yaml, 3))


class Tally:
    calls = 0

    def step(self) -> bool:
        self.calls += 1
        return True


class PeerStep(py_trees.behaviour.Behaviour):
    """py_trees moves on within a tick, so this works on one tick and succeeds as the next starts."""

    def __init__(self, tally: Tally) -> None:
        super().__init__("step")
        self.tally = tally

    def update(self) -> py_trees.common.Status:
        if self.status is py_trees.common.Status.RUNNING:
            return py_trees.common.Status.SUCCESS
        self.tally.step()
        return py_trees.common.Status.RUNNING


def with_chain() -> int:
    steps, tally = bt.OrderedSequence(), Tally()
    step = tally.step
    for _ in range(TICKS):
        steps.first(step).then(step).then(step).then(step).then(step).loop()
    return tally.calls


def with_match() -> int:
    steps, tally = bt.OrderedSequence(), Tally()
    for _ in range(TICKS):
        match steps.current(of=STEPS):
            case 0 | 1 | 2 | 3 | 4:
                steps.run(tally.step)
            case _:
                steps.loop()
    return tally.calls


def with_py_trees() -> int:
    tally = Tally()
    steps = py_trees.composites.Sequence(
        "steps", memory=True, children=[PeerStep(tally) for _ in range(STEPS)]
    )
    for _ in range(TICKS):
        steps.tick_once()
    return tally.calls


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for nodes in (30, 1000, 10_000):
            yield from tools(nodes, Path(folder))
    files = list(shipped("trees").glob("*.scenario.yaml"))
    yield within(
        "load and run the shipped scenarios", best_time(lambda: [Suite(file).run_all() for file in files])
    )
    assert with_chain() == with_match() == with_py_trees()
    peer = best_time(with_py_trees, 3) / TICKS
    for notation, work in (("chain", with_chain), ("match", with_match)):
        yield speed_up(
            f"one tick of an inline sequence ({notation}), against py_trees", best_time(work) / TICKS, peer
        )
