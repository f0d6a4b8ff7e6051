import copy
import json
import sys
import threading

import pytest

import bt_critters as bt
from tests.compiler.stage import ticks

GOLD = "shared: {gold: 0, wood: 0}\ntree: {set: shared.gold += 1}"
WOOD = "shared: {gold: 0, wood: 0}\ntree: {set: shared.wood += 1}"


def saved_after_one_tick(tree, **options):
    agent = tree.spawn(**options)
    agent.tick()
    saved = json.loads(json.dumps(agent.snapshot()))
    ticks(agent, 4)
    return agent, saved


def test_restoring_gives_the_saved_game_every_time():
    tree = bt.loads(GOLD)
    agent, saved = saved_after_one_tick(tree)
    for group in (None, tree.shared, new := tree.new_group(), new):
        agent = tree.restore(saved, shared=group)
        assert agent.shared.gold == 1
        ticks(agent, 3)


def test_an_agent_that_joins_takes_the_values_of_a_group_in_use():
    tree = bt.loads(GOLD)
    agent, saved = saved_after_one_tick(tree)
    assert tree.restore(saved, join=True).shared.gold == agent.shared.gold == 5
    assert tree.restore(saved, shared=tree.new_group(), join=True).shared.gold == 1
    assert tree.shared is agent.shared


def test_newcomers_join_the_game_that_was_loaded_and_not_a_restored_team():
    tree = bt.loads(GOLD)
    old, saved = saved_after_one_tick(tree)
    _, of_team = saved_after_one_tick(tree, shared=tree.new_group({"gold": 70}))
    loaded, team = (tree.restore(each, shared=tree.new_group()) for each in (saved, of_team))
    assert tree.spawn().shared is loaded.shared
    assert (old.shared.gold, loaded.shared.gold, team.shared.gold) == (5, 1, 71)


def test_a_teams_values_do_not_replace_those_of_the_other_agents():
    tree = bt.loads(GOLD)
    agent = tree.spawn([])
    agent.context.append(agent)
    _, saved = saved_after_one_tick(tree, shared=tree.new_group())
    with pytest.raises(bt.Error, match=r"`shared.gold`.*shared="):
        tree.restore(saved)
    assert (tree.shared.gold, tree.agents[-1]) == (0, _)
    del agent
    assert tree.restore(saved).shared.gold == 1


def test_a_guest_does_not_overwrite_what_the_owner_is_using():
    owner, guest = bt.loads(GOLD), bt.loads(WOOD)
    _, saved = saved_after_one_tick(guest, shared=owner.shared)
    assert guest.restore(saved, shared=owner.shared).shared.wood == 1
    miner = owner.spawn()
    ticks(miner, 50)
    assert guest.restore(saved, shared=owner.shared).shared.gold == 50


def test_a_snapshot_that_is_refused_leaves_the_group_alone():
    tree = bt.loads(GOLD)
    agent, saved = saved_after_one_tick(tree)
    with pytest.raises(bt.Error, match="damaged") as _held:
        tree.restore(saved | {"clock": "noon"})
    assert (agent.shared.gold, tree.agents) == (5, [agent])


def test_a_reload_takes_no_variable_from_another_tree():
    owner, guest = bt.loads(GOLD), bt.loads(WOOD)
    cutter = guest.spawn(shared=(group := owner.shared))
    ticks(cutter, 5)
    owner.reload(text="shared: {gold: 0, iron: [1]}\ntree: success")
    cutter.tick()
    guest.reload(text="shared: {wood: 0, stone: 2}\ntree: {set: shared.stone += shared.wood}")
    cutter.tick()
    assert owner.shared is cutter.shared is group
    assert dict(group) == {"gold": 0, "iron": [1], "wood": 6, "stone": 8}
    guest.reload(text="tree: success")
    assert dict(group) == {"gold": 0, "iron": [1]}
    for name in ("wood", "stone", "misspelt"):
        with pytest.raises(AttributeError):
            setattr(group, name, 1)


def test_a_type_that_another_trees_agents_rely_on_cannot_change():
    owner = bt.loads(GOLD)
    cutter = bt.loads(WOOD).spawn(shared=owner.shared)
    with pytest.raises(bt.FileError, match="share `wood` as int"):
        owner.reload(text="shared: {wood: 0.5}\ntree: success")
    assert ticks(cutter) == "S"
    del cutter
    owner.reload(text="shared: {wood: 0.5}\ntree: success")
    assert repr(owner.shared.wood) == "1.0"


@pytest.mark.parametrize("group", [{}, bt.loads("shared: {gold: 0.5, wood: 0}\ntree: success").shared])
def test_a_group_that_does_not_fit_is_refused(group):
    with pytest.raises(bt.Error, match="group"):
        bt.loads(GOLD).spawn(shared=group)


def test_a_set_is_atomic_across_threads():
    tree = bt.loads("shared: {gold: 0}\ntree: {set: shared.gold += earn()}", {"earn": lambda agent: 1})
    threads = [threading.Thread(target=ticks, args=(tree.spawn(), 5000)) for _ in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert tree.shared.gold == 20_000


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_a_copy_of_a_tree_has_its_own_agents_group_and_edits(duplicate):
    tree = bt.loads(GOLD)
    (agent := tree.spawn()).tick()
    twin = duplicate(tree)
    (other := twin.spawn()).tick()
    twin.reload(text="shared: {gold: 0}\ntree: failure")
    assert (other.tree, twin.agents, twin.shared.gold, tree.shared.gold) == (twin, [other], 2, 1)
    assert (ticks(agent), ticks(other)) == ("S", "F")


def test_a_deep_copy_of_a_game_shares_nothing_with_it():
    class Game:
        def __init__(self):
            self.laps = 0
            self.tree = bt.loads("shared: {gold: 0}\ntree: {set: shared.gold += lap()}", self)
            self.agent = self.tree.spawn()

        def lap(self, agent):
            self.laps += 1
            return 10

    twin = copy.deepcopy(game := Game())
    twin.agent.tick()
    assert (game.laps, game.tree.shared.gold, twin.laps, twin.tree.shared.gold) == (0, 0, 1, 10)
