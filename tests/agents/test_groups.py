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


SQUADS = """
shared: {days: 0}
groups:
  colony: {stock: 0}
  squad: {loads: 0, heard: 0, order: {enum: [work, rest]}}
events: {whistle: {}}
blackboard: {is_leader: false}
tree:
  sequence:
    - set: colony.stock += 1
    - set: squad.loads += 1
    - force_success: {when: is_leader, send: whistle, to: squad}
    - {on: whistle, child: {set: squad.heard += 1}}
"""


def squads_of(tree):
    red, blue = (tree.new_group(name="squad") for _ in range(2))
    return [tree.spawn(groups={"squad": squad}) for squad in (red, red, blue)], red, blue


def test_each_name_has_its_own_group_and_its_own_events():
    tree = bt.loads(SQUADS)
    agents, red, blue = squads_of(tree)
    agents[1].blackboard.is_leader = True
    for agent in agents * 2:
        agent.tick()
    assert (tree.groups["colony"].stock, red.loads, blue.loads, red.heard, blue.heard) == (6, 4, 2, 2, 0)
    assert agents[2].groups == {"shared": tree.shared, "colony": tree.groups["colony"], "squad": blue}
    tree.take_over(agents[2], groups={"squad": red})
    ticks(agents[1], 1)
    assert agents[2].tick() is bt.SUCCESS
    assert bt.loads("tree: success").spawn().groups.keys() == {"shared"}


def test_snapshots_and_copies_keep_every_group():
    tree = bt.loads(SQUADS)
    agent, saved = saved_after_one_tick(tree, groups={"squad": tree.new_group({"loads": 7}, "squad")})
    fresh = {name: tree.new_group(name=name) for name in ("colony", "squad")}
    loaded = tree.restore(saved, groups=fresh)
    assert (fresh["colony"].stock, fresh["squad"].loads, agent.groups["squad"].loads) == (1, 8, 12)
    newcomer = tree.spawn()
    assert (newcomer.groups["colony"], newcomer.groups["squad"].loads) == (fresh["colony"], 0)
    with pytest.raises(bt.Error, match=r"`squad.loads`.*groups="):
        tree.restore(saved)
    assert copy.copy(loaded).groups == loaded.groups
    _, twin = copy.deepcopy((tree, loaded))
    twin.tick()
    assert (twin.groups["squad"].loads, twin.tree.groups["colony"].stock, fresh["colony"].stock) == (9, 2, 1)


def test_a_reload_adds_changes_and_removes_groups():
    tree = bt.loads(GOLD)
    agent = tree.spawn(shared=(team := tree.new_group()))
    tree.reload(text=SQUADS)
    agents, red, _ = squads_of(tree)
    ticks(agent, 2)
    agents[0].tick()
    assert (agent.shared, agent.groups["squad"].loads, agent.groups["colony"].stock) == (team, 2, 3)
    red.order = "rest"
    with pytest.raises(bt.Error, match="`order` does not fit"):
        tree.reload(text=SQUADS.replace("work, rest", "work, flee"))
    tree.reload(
        text=SQUADS.replace("loads: 0", "loads: 0.5, size: 3").replace("work, rest", "flee, work, rest")
    )
    red.order = "flee"
    assert dict(red) == {"loads": 1.0, "size": 3, "heard": 0, "order": "flee"}
    tree.reload(text=GOLD)
    assert (agent.tick(), agent.groups, team.gold) == (bt.SUCCESS, {"shared": team}, 1)


def test_worlds_have_their_own_groups_and_save_them(tmp_path):
    tree = bt.loads(SQUADS)
    east, west, red = bt.World(), bt.World(), tree.new_group(name="squad")
    east.add(bt.Actor(bt.TreeModule(tree, {"is_leader": True}, groups={"squad": red})))
    east.add(bt.Actor(bt.TreeModule(tree, groups={"squad": red})))
    east.add(bt.Actor(tree))
    west.add(bt.Actor(tree))
    east.step(2)
    west.step()
    assert [world.group_of(tree, "colony").stock for world in (east, west)] == [6, 1]
    east.save(tmp_path / "east.json")
    for world in (bt.load_world(tmp_path / "east.json"), east):
        world.step()
        groups = [actor["Tree"].agent.groups for actor in world.actors]
        seen = [(each["colony"].stock, each["squad"].loads, each["squad"].heard) for each in groups]
        assert seen == [(9, 6, 5), (9, 6, 5), (9, 3, 0)]


def test_a_tree_can_send_to_a_whole_crowd():
    crowd = bt.loads("events: {call: {}}\ntree: {on: call, child: success}").spawn_many(3)
    caller = bt.loads("blackboard: {all: null}\nevents: {call: {}}\ntree: {send: call, to: all}")
    caller.spawn(blackboard={"all": crowd}).tick()
    assert crowd.tick().tolist() == [bt.SUCCESS] * 3


def test_a_dropped_agents_full_queue_does_not_stop_its_groups_events():
    tree = bt.loads(SQUADS)
    leader, dropped = tree.spawn(blackboard={"is_leader": True}), tree.spawn([])
    dropped.context.append(dropped)
    for _ in range(10_000):
        dropped.send("whistle")
    with pytest.raises(bt.Error, match="limit"):
        leader.tick()
    del dropped
    assert leader.tick() is bt.SUCCESS


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda tree: tree.reload(text=SQUADS.replace("to: squad", "to: sqaud")), "did you mean `squad`"),
        (lambda tree: tree.new_group(name="sqaud"), "no group `sqaud`.*`squad`"),
        (lambda tree: tree.spawn(groups={"sqaud": tree.shared}), "no group `sqaud`.*`squad`"),
        (lambda tree: tree.spawn(groups={"squad": tree.new_group()}), 'new_group\\(name="squad"\\)'),
        (lambda tree: tree.spawn(groups=[tree.shared]), "maps each name"),
        (lambda tree: tree.spawn(shared=tree.shared, groups={"shared": tree.new_group()}), "only one"),
        (lambda tree: setattr(tree.groups["squad"], "order", "rset"), "`order`.*`rest`"),
        (lambda tree: tree.new_group({"order": 1}, "squad"), "not one of its labels"),
        (lambda tree: tree.reload(text=SQUADS.replace("is_leader", "colony")), "both a group and a variable"),
        (
            lambda tree: tree.reload(text=SQUADS.replace("colony:", "shared:")),
            "`shared` already has a meaning",
        ),
    ],
)
def test_mistakes_with_groups_are_named(mistake, message):
    with pytest.raises(bt.Error, match=message):
        mistake(bt.loads(SQUADS))


def test_an_agent_that_has_left_its_space_is_not_sent_its_groups_events():
    text = "blackboard: {pos: {type: vec2}}\nevents: {call: {}}\ntree: {send: call, to: shared}"
    tree, space = bt.loads(text), bt.Space()
    caller, gone = tree.spawn(space=space), tree.spawn(space=space)
    space.remove(gone)
    before = gone.snapshot()
    caller.tick()
    assert gone.snapshot() == before


@pytest.mark.parametrize("variables", ["{}", "{loads: 0}"])
@pytest.mark.parametrize("count", [None, 2])
def test_two_saved_squads_that_look_alike_do_not_become_one(variables, count):
    text = f"groups: {{squad: {variables}}}\nevents: {{go: {{}}}}\ntree: {{send: go, to: squad}}"
    old, tree = bt.loads(text), bt.loads(text)
    teams = [{"squad": old.new_group(name="squad")} for _ in range(2)]
    red, blue = ((old.spawn_many(count, groups=it) if count else old.spawn(groups=it)) for it in teams)
    first = tree.restore(red.snapshot())
    with pytest.raises(bt.Error, match="may be another team; pass its team's group in groups="):
        tree.restore(blue.snapshot())
    assert tree.restore(blue.snapshot(), join=True).groups["squad"] is first.groups["squad"]


def test_a_new_group_that_lacks_its_name_is_told_where_that_goes():
    tree = bt.loads("groups: {squad: {loads: 0}}\ntree: success")
    for values in ("squad", {"loads": 1}):
        with pytest.raises(bt.Error, match=r"name=.squad."):
            tree.new_group(values)


def test_an_agent_that_changes_squad_gives_back_to_the_old_one():
    tree = bt.loads(
        "groups: {squad: {claims: 0}}\n"
        "tree: {sequence: [{set: squad.claims += 1}, {wait: 5}], finally: {set: squad.claims -= 1}}"
    )
    red, blue = tree.new_group(name="squad"), tree.new_group(name="squad")
    agent = tree.spawn(groups={"squad": red})
    agent.tick()
    tree.take_over(agent, groups={"squad": blue})
    agent.tick()
    assert (red.claims, blue.claims) == (0, 1)
