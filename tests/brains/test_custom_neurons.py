"""A HiddenNode does the same on its own and in a tree, also while it is being edited."""

import itertools
import json

import pytest

import bt_critters as bt
from tests.brains.helpers import brain_from, tree_around, write

MIND = "inputs: [x]\noutputs: {y: Cell}\nconnections: {x -> y: 1}"
CELL = """\
import bt_critters as bt

class Cell(bt.HiddenNode):
    total = 0
    gain = 1

    def activate(self, z):
        self.total += z
        return self.total * self.gain
"""


def alone(folder, loader):
    brain = brain_from(MIND, loader).copy()
    return lambda: brain.activate([1])[0]


def in_a_tree(folder, loader):
    write(folder, "mind.yaml", MIND)
    path = write(folder, "tree.yaml", "blackboard: {x: 1.0, y: 0.0}\ntree: {brain: mind.yaml}")
    agent = loader.load_tree(path).spawn()

    def step():
        agent.tick()
        return agent.blackboard.y

    return step


@pytest.mark.parametrize("start", [alone, in_a_tree])
@pytest.mark.parametrize(
    ("edited", "wanted"),
    [
        (CELL.replace("* self.gain", "+ 100"), 103),
        (CELL.replace("gain = 1", "gain = 2.5"), 7.5),
        (CELL.replace("gain", "factor").replace("factor = 1", "factor = 7"), 21),
        (CELL + "    def __init__(self):\n        self.gain = 10\n", 30),
    ],
    ids=["formula", "constant", "new constant", "new attribute"],
)
def test_an_edit_takes_effect_and_the_state_is_kept(tmp_path, start, edited, wanted):
    write(tmp_path, "cells.py", CELL)
    loader = bt.CachedLoader(tmp_path)
    step = start(tmp_path, loader)
    assert [step(), step()] == [1, 2]
    write(tmp_path, "cells.py", edited)
    assert loader.refresh()
    assert step() == wanted


@pytest.mark.parametrize("members", [None, 3])
def test_in_a_tree_it_is_called_once_a_step_even_with_the_same_input(members):
    calls = itertools.count(1)

    class Cell(bt.HiddenNode):
        fired = False

        def activate(self, z):
            assert type(self.fired) is bool
            self.fired = True
            return next(calls)

    tree = tree_around(brain_from(MIND, [Cell]), [Cell])
    runner = tree.spawn_many(members) if members else tree.spawn()
    for _ in range(4):
        runner.tick()
    if members:
        assert sorted(runner.blackboard["y"]) == [10, 11, 12]
    else:
        assert runner.blackboard.y == 4


def test_it_steers_a_critter_through_a_save(tmp_path):
    write(tmp_path, "cells.py", CELL)
    leaves = bt.CachedLoader(tmp_path).leaves
    mind = {"inputs": {"x": "size"}, "outputs": {"y": "Cell"}, "connections": {"x -> y": 1}}
    keys = {"critter": {}, "blackboard": {"y": 0.0}, "tree": {"brain": mind}}
    world = bt.CritterWorld(9, 15)
    world.add_critter(bt.loads(json.dumps(keys), leaves), 4, 4)
    world.step(2)
    world.save(tmp_path / "saved.json")
    resumed = bt.CritterWorld.load(tmp_path / "saved.json", leaves=leaves)
    resumed.step()
    assert resumed.critters[0].blackboard.y == 3
