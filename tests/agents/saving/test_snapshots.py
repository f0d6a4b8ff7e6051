import copy
import json
import pickle
from collections import deque
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import bt_critters as bt
from tests.compiler.stage import spawn, ticks

STORED = Path(__file__).parents[2] / "stored" / "agent"


class Walk(bt.Action):
    def start(self, agent, steps):
        self.left, self.world = steps, agent.context

    def update(self, agent, steps):
        self.left -= 1
        self.world.append(self.left)
        return self.left <= 0 or bt.RUNNING


def through_json(agent, **options):
    return json.loads(json.dumps(agent.snapshot(**options), allow_nan=False))


def test_an_actions_fields_are_saved_and_its_context_is_the_new_one():
    tree = bt.loads("tree: {do: walk(3)}", {"walk": Walk})
    agent = tree.spawn([])
    agent.tick()
    twin = tree.restore(through_json(agent), context=[])
    assert (ticks(twin, 2), twin.context, agent.context) == ("RS", [1, 0], [2])


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_runs_by_itself_and_follows_reloads(duplicate):
    agent = bt.loads("tree: {do: walk(3)}", {"walk": Walk}).spawn([])
    agent.tick()
    twin = duplicate(agent)
    assert ticks(twin, 2) == ticks(agent, 2) == "RS"
    assert (twin.context is agent.context) == (duplicate is copy.copy)
    agent.tree.reload(text="tree: failure")
    assert ticks(twin) == "F"


@pytest.mark.parametrize(
    "value", [(1, [2.5]), {1: "a", "$": None}, {3}, float("-inf"), bt.RUNNING, deque([1], 4), np.arange(3.0)]
)
def test_values_that_json_lacks_come_back_as_they_were(value):
    agent = spawn("blackboard: {thing: null}\ntree: success")
    agent.blackboard.thing = value
    assert repr(agent.tree.restore(through_json(agent)).blackboard.thing) == repr(value)


def test_other_objects_are_refused_by_name_or_saved_through_hooks():
    agent = spawn("blackboard: {target: null}\ntree: success")
    agent.blackboard.target = Path("orc")
    with pytest.raises(bt.Error, match=r"the variable `target`.*encode="):
        agent.snapshot()
    assert agent.tree.restore(through_json(agent, encode=str), decode=Path).blackboard.target == Path("orc")


def test_a_running_generator_is_named_with_what_to_use():
    def stroll(agent):
        yield

    agent = bt.loads("tree: {do: stroll}", {"stroll": stroll}).spawn()
    agent.tick()
    with pytest.raises(bt.Error, match=r"(?s)generator `stroll`.*bt\.Action"):
        agent.snapshot()


def test_version_1_needs_its_own_tree_and_a_later_version_is_refused():
    saved = json.loads((STORED / "snapshot-1.json").read_text())
    edited = bt.loads((STORED / "patrol.yaml").read_text().replace("9", "8"), {"walk": Walk})
    with pytest.raises(bt.Error, match=r"version 1.*the tree that it came from"):
        edited.migrate(saved, [])
    with pytest.raises(bt.Error, match="format version 3"):
        bt.loads("tree: success").restore(saved | {"version": 3})


@pytest.mark.parametrize(("encode", "cause"), [(lambda _: None, "None"), (lambda same: same, "unchanged")])
def test_an_object_that_encode_passes_over_is_refused(encode, cause):
    agent = bt.loads("blackboard: {thing: null}\ntree: success").spawn(blackboard={"thing": object()})
    with pytest.raises(bt.Error, match=f"`thing`.*{cause}"):
        agent.snapshot(encode=encode)


def test_pickling_an_agent_points_to_snapshots():
    with pytest.raises(bt.Error, match="snapshot"):
        pickle.dumps(spawn("tree: success"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_snapshot_still_opens(version):
    tree = bt.load(STORED / "patrol.yaml", {"walk": Walk})
    unbroken = tree.spawn([], seed=7)
    ticks(unbroken, 6)
    saved = json.loads((STORED / f"snapshot-{version}.json").read_text())
    restored = bt.load(STORED / "patrol.yaml", {"walk": Walk}).restore(saved, [])
    assert ticks(restored, 40) == ticks(unbroken, 40)
    assert restored.snapshot() == unbroken.snapshot()


def test_a_damaged_snapshot_is_refused_or_runs():
    tree = bt.load(STORED / "patrol.yaml", {"walk": Walk})
    text = (STORED / "snapshot-2.json").read_text()
    whole, refused, ran = json.loads(text), [], []
    paths = [(key, inner) for key in whole for inner in (whole[key] if type(whole[key]) is dict else ())]
    damages = [None, -1, 10**30, 0.5, "x", [], {"$": "x"}, {"$": "link", "value": 0}, {"__class__": 1}, True]
    for (*outer, key), damage in product([*zip(whole), *paths], damages):
        saved = json.loads(text)
        (saved[outer[0]] if outer else saved)[key] = damage
        try:
            ticks(tree.restore(saved, []), 5)
            ran.append(key)
        except bt.Error:
            refused.append(key)
    assert ran.count("tree") == refused.count("format") == refused.count("nodes") == len(damages)
    assert len(ran) > len(refused) / 10
