"""Snapshots and reloads of crowds."""

import gc
import json
from pathlib import Path

import numpy as np
import pytest

import bt_critters as bt
from bt_critters.compiler.native.jit import MachineCode

STORED = Path(__file__).parents[2] / "stored/crowd"
TREE = """
blackboard: {n: 0, x: 0.5, on: false, path: [1, 2], mood: calm}
shared: {total: 0}
tree:
  reactive_selector:
    - when: n % 4 == 3
      sequence: [{set: "mood = 'cross'; n += 1"}, {do: count}]
    - round_robin:
        - sequence: [{wait: 2}, {set: "n += 1; shared.total += 1; x = random()"}]
        - sequence: [{do: guard}, {set: "path[0] += n; on = not on"}]
        - do: count
"""


class Count(bt.Action):
    def start(self, agent):
        self.left = 2

    def update(self, agent):
        self.left -= 1
        return bt.RUNNING if self.left else bt.SUCCESS


@bt.vectorized
def guard(crowd, ids):
    return np.where(crowd.random(ids) < 0.5, bt.RUNNING, bt.SUCCESS)


guard.on_halt(lambda crowd, ids: None)


def load():
    return bt.loads(TREE, {"count": Count, "guard": guard})


def under_way():
    crowd = load().spawn_many(12, blackboard={"n": np.arange(12)}, seed=3)
    for _ in range(9):
        crowd.tick(every=2)
    crowd.remove([7, 2])
    crowd.add()
    crowd.remove(5)
    return crowd


def carry_on(crowd):
    crowd.add()
    crowd.reset(3)
    return [crowd.tick(every=2).tolist() for _ in range(12)], crowd.snapshot()


def test_a_restored_crowd_carries_on_exactly():
    crowd = under_way()
    saved = json.loads(json.dumps(crowd.snapshot(), allow_nan=False))
    assert saved["actions"]
    assert carry_on(load().restore(saved)) == carry_on(crowd)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_snapshot_still_opens(version):
    saved = json.loads((STORED / f"snapshot-{version}.json").read_text())
    assert carry_on(load().restore(saved)) == carry_on(under_way())


def test_restoring_fills_the_hosts_arrays():
    crowd, column = under_way(), np.zeros(20, "i2")
    twin = load().restore(crowd.snapshot(), columns={"n": column})
    assert column[:13].tolist() == crowd.blackboard.n.tolist()
    assert twin.snapshot()["blackboard"] == crowd.snapshot()["blackboard"]


def test_snapshots_that_are_refused():
    saved = under_way().snapshot()
    with pytest.raises(bt.Error, match="different tree"):
        bt.loads("tree: success").restore(saved)
    with pytest.raises(bt.Error, match="upgrade"):
        load().restore({**saved, "version": 3})
    with pytest.raises(bt.Error, match="damaged"):
        load().restore({**saved, "rows": 2**30})


def test_a_running_generator_cannot_be_saved():
    def stroll(agent):
        yield

    crowd = bt.loads("tree: {do: stroll}", {"stroll": stroll}).spawn_many(2)
    crowd.tick()
    with pytest.raises(bt.Error, match="generator `stroll`"):
        crowd.snapshot()


def test_a_reload_keeps_columns_and_halts_what_is_dropped():
    halted = []
    hold = bt.vectorized(lambda crowd, ids: bt.RUNNING)
    hold.on_halt(lambda crowd, ids: halted.append(ids.tolist()))
    variables = "blackboard: {n: 1, x: 2, old: 0, mood: calm}\n"
    tree = bt.loads(variables + "tree: {if: n, then: {do: hold}, else: {wait: 2}}", {"hold": hold})
    crowd = tree.spawn_many(3, blackboard={"n": [1, 0, 1], "x": 5})
    held, retyped, board = crowd.blackboard.n, crowd.blackboard.x, crowd[0].blackboard
    crowd.tick()
    variables = "blackboard: {mood: glad, new: 7, x: 0.0, n: 1}\nshared: {total: 0}\n"
    tree.reload(
        text=variables + "tree: {if: n, then: {set: n += new; x /= 2; shared.total += 1}, else: {wait: 2}}"
    )
    assert halted == [[0, 2]]
    assert [crowd.tick()[1] for _ in range(2)] == [bt.RUNNING, bt.SUCCESS]
    assert (held.tolist(), board.x, board.mood, tree.shared.total) == ([15, 0, 15], 1.25, "calm", 4)
    assert not retyped.flags.writeable
    crowd.reset()
    assert (board.x, board.mood) == (5, "glad")


@pytest.mark.parametrize("variables", ["{x: 0}", "{x: far}", "{path: [1, 2, 3]}", "{target: null}"])
def test_a_reload_that_a_crowd_cannot_take_changes_nothing(variables):
    crowd = under_way()
    with pytest.raises(bt.FileError, match=f"`{variables[1:].split(':')[0]}`"):
        crowd.tree.reload(text=f"blackboard: {variables}\ntree: success")
    assert carry_on(crowd) == carry_on(under_way())


def test_a_crowd_spawned_after_a_reload_runs_the_edited_tree():
    tree = bt.loads("tree: success")
    assert tree.spawn_many(1).tick().tolist() == [bt.SUCCESS]
    tree.reload(text="tree: failure")
    assert tree.spawn_many(1).tick().tolist() == [bt.FAILURE]


def test_a_reload_frees_the_old_machine_code():
    def modules():
        gc.collect()
        return sum(isinstance(each, MachineCode) for each in gc.get_objects())

    tree = bt.loads("tree: {wait: 1}")
    crowd = tree.spawn_many(2)
    crowd[0].trace()
    crowd.tick()
    before = modules()
    for number in range(3):
        tree.reload(text=f"tree: {{wait: {number}}}")
        crowd.tick()
    assert modules() <= before
