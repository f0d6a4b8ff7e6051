import copy
import json
import math
import random
import subprocess
import sys

import pytest

import bt_critters as bt

HUNTER = """
name: hunter
blackboard:
  pos: {type: vec2}
  team: 0
  health: 9
  target: {type: agent}
  blamed: {type: agent}
events:
  hit: {amount: int, by: agent, origin: vec2}
tree:
  selector:
    - on: hit(amount, by, origin)
      child: {set: "health -= amount; blamed = by; pos = towards(pos, origin, -1)"}
    - sequence:
        - pick: target in near(12)
          where: target.team != team
          by: -distance(pos, target.pos)
        - {send: "hit(3, self, pos)", to: target}
"""


def hunters(tree, space, *places):
    return [tree.spawn(space=space, seed=1, blackboard={"pos": at, "team": team}) for at, team in places]


def brute_force(space, agent, radius):
    def distance(other):
        gaps = [b - a for a, b in zip(agent.blackboard.pos, other.blackboard.pos, strict=True)]
        if not all(map(math.isfinite, gaps)):
            return math.nan
        gaps = map(math.remainder, gaps, space.size) if space.wrap else gaps
        return math.sqrt(sum(gap * gap for gap in gaps))

    return [other for other in space if other is not agent and distance(other) <= radius]


@pytest.mark.parametrize("size", [None, (20, 7), (1e9, 1e9), (9, 9, 9)])
def test_near_finds_what_a_loop_would(size):
    chance, axes = random.Random(1), len(size or "xy")
    tree = bt.loads(
        f"blackboard: {{pos: {{type: vec{axes}}}, sight: 1.0, seen: {{type: 'list[agent]'}}}}\n"
        "tree: {set: seen = near(sight)}"
    )
    space, found = bt.Space(size, wrap=bool(size)), 0

    def anywhere():
        odd = chance.choice([math.nan, math.inf, 1e300, -1e-20, 1e12])
        return [odd if chance.random() < 0.03 else chance.randint(-12, 12) / 2 for _ in range(axes)]

    for _ in range(900):
        if len(space) < 40:
            tree.spawn(space=space, blackboard={"pos": anywhere()})
        agent, mover = chance.choices(list(space), k=2)
        mover.blackboard.pos = anywhere()
        if mover is not agent and chance.random() < 0.1:
            space.remove(mover)
        agent.blackboard.sight = chance.choice([0, 1, 2.5, 3, 5, 40, -1, math.nan, math.inf, 1e-200, 1e200])
        agent.tick()
        assert agent.blackboard.seen == brute_force(space, agent, agent.blackboard.sight)
        found += len(agent.blackboard.seen)
    assert found > 5000


def test_a_wrapping_space_takes_the_short_way():
    tree = bt.loads("""
        blackboard: {pos: {type: vec2}, way: {type: vec2}}
        tree: {set: "way = offset(pos, [98, 1]); pos = towards(pos, [98, 1], 2)"}""")
    agent = tree.spawn(space=bt.Space((100, 50), wrap=True), blackboard={"pos": (101, -49)})
    assert agent.blackboard.pos == (1, 1)
    agent.tick()
    assert (agent.blackboard.way, agent.blackboard.pos) == ((-3, 0), (99, 1))


def test_pick_takes_the_best_and_then_the_first_to_join():
    space = bt.Space()
    me, _, far, first, second = hunters(
        bt.loads(HUNTER), space, ((0, 0), 0), ((1, 0), 0), ((12, 0), 1), ((0, 5), 1), ((3, 4), 1)
    )
    for expected in (first, second, far):
        assert me.tick() is bt.SUCCESS
        assert me.blackboard.target is expected
        expected.tick()
        assert (expected.blackboard.health, expected.blackboard.blamed) == (6, me)
        space.remove(expected)
        assert me.blackboard.target is None
    assert me.tick() is bt.FAILURE


def test_a_trace_says_what_was_picked_and_why():
    me, _, far, near = hunters(
        bt.loads(HUNTER), space := bt.Space(), ((0, 0), 0), ((1, 0), 0), ((9, 0), 1), ((3, 4), 1)
    )
    trace = me.trace()
    me.tick()
    near.blackboard.pos = (7, 7)
    [pick] = trace.last.picks.values()
    assert (space.find(pick.chosen.handle), pick.chosen.position) == (near, (3, 4))
    assert [score for _, score in pick.candidates] == [None, -9, -5]
    assert space.find(pick.candidates[1].item.handle) is far
    assert [line.partition(": ")[2] for line in me.explain().splitlines()[3:6]] == [
        "picked target = hunter 3",
        "by `-distance(pos, target.pos)`: hunter 3 scored -5, hunter 2 scored -9",
        "`target.team != team` ruled out hunter 1",
    ]


def test_pick_over_a_list_or_a_query():
    tree = bt.loads(
        """
        blackboard: {n: 0, word: null}
        tree:
          sequence:
            - {pick: "n in [4, 7, 9]", where: n > 4}
            - {pick: word in words(), by: len(word)}
            - {pick: "n in [1]", where: n > 4}""",
        leaves={"words": lambda agent: iter(["a", "ccc", "ddd"])},
    )
    agent = tree.spawn()
    assert agent.tick() is bt.FAILURE
    assert dict(agent.blackboard) == {"n": 7, "word": "ccc"}


def test_other_trees_are_read_by_name():
    space, tree = bt.Space(), bt.loads(HUNTER)
    [me] = hunters(tree, space, ((0, 0), 0))
    bt.loads("blackboard: {pos: {type: vec2}}\ntree: success").spawn(space=space)
    with pytest.raises(bt.TickError, match="the other agent's tree has no variable `team`"):
        me.tick()
    with pytest.raises(bt.FileError, match="needs a vec2 named `pos`"):
        bt.loads("tree: success").spawn(space=space)
    with pytest.raises(bt.FileError, match="read-only"):
        bt.loads(HUNTER.replace("health -= amount", "target.health -= amount"))


def test_snapshots_keep_references_and_order_whatever_is_restored_first():
    tree, chance = bt.loads(HUNTER), random.Random(2)
    space, again = bt.Space((9, 9), wrap=True), bt.Space((9, 9), wrap=True)
    hunters(tree, space, *[((chance.randrange(9), chance.randrange(9)), n % 2) for n in range(12)])
    for agent in space:
        agent.tick()
    space.remove(next(iter(space)).blackboard.target)
    saved = json.loads(json.dumps([agent.snapshot() for agent in space]))
    for each in reversed(saved):
        tree.restore(each, space=again)
    for _ in range(4):
        assert [agent.snapshot() for agent in again] == [agent.snapshot() for agent in space]
        for agent in (*space, *again):
            agent.tick()
    with pytest.raises(bt.Error, match="is taken"):
        tree.restore(saved[0], space=again)
    with pytest.raises(bt.Error, match="pass space="):
        tree.restore(saved[0])


def test_reload_and_reset_keep_an_agent_in_its_space():
    tree, space = bt.loads(HUNTER), bt.Space()
    me, other = hunters(tree, space, ((0, 0), 0), ((5, 0), 1))
    with pytest.raises(bt.FileError, match="needs a vec2 named `pos`"):
        tree.reload(text=HUNTER.replace("pos", "place"))
    tree.reload(text=HUNTER.replace("team: 0", "team: 0\n  luck: 1"))
    other.blackboard.pos = (50, 0)
    assert me.tick() is bt.FAILURE
    other.reset()
    assert me.tick() is bt.SUCCESS


def test_actors_are_in_their_worlds_space_and_are_saved_with_it(tmp_path):
    (tmp_path / "hunter.yaml").write_text(HUNTER)
    (tmp_path / "world.yaml").write_text("""
        space: {size: [20, 20], wrap: true}
        actors:
          - {name: a, tree: hunter.yaml, blackboard: {pos: [1, 0]}}
          - {name: b, tree: hunter.yaml, blackboard: {pos: [18, 0], team: 1}}
          - {name: c, tree: hunter.yaml, blackboard: {pos: [5, 0], team: 1}}
          - {name: d, tree: hunter.yaml, blackboard: {pos: [17, 0], team: 1}}""")
    world = bt.load_world(tmp_path / "world.yaml")
    world.step()
    a, b, *_ = world.actors
    assert a["Tree"].blackboard.target is b["Tree"].agent
    world.remove(b)
    assert a["Tree"].blackboard.target is None
    world.save(tmp_path / "world.json")
    resumed = bt.load_world(tmp_path / "world.json")
    for _ in range(3):
        assert [it.snapshot() for it in resumed.space] == [it.snapshot() for it in world.space]
        world.step()
        resumed.step()
    assert len(resumed.space) == 3


def test_a_world_makes_a_space_for_a_tree_that_needs_one():
    world, tree = bt.World(), bt.loads(HUNTER)
    for team in (0, 1):
        world.add(bt.Actor(bt.TreeModule(tree, {"team": team})))
    world.step()
    assert [agent.blackboard.health for agent in world.space] == [9, 6]


def test_a_copy_joins_the_space_and_keeps_its_target():
    space = bt.Space()
    me, other = hunters(bt.loads(HUNTER), space, ((0, 0), 0), ((5, 0), 1))
    me.tick()
    twin = copy.copy(me)
    twin.blackboard.pos = (6, 0)
    assert (list(space), twin.blackboard.target) == ([me, other, twin], other)
    other.tick()
    other.tick()
    assert other.blackboard.target is twin


def test_commands_run_a_tree_that_needs_a_space(tmp_path):
    (tmp_path / "hunter.yaml").write_text(HUNTER)
    (tmp_path / "alone.scenario.yaml").write_text("""
        tree: hunter.yaml
        scenarios:
          - name: Alone
            steps:
              - set: {pos: [1, 2]}
                expect: {status: failure, variables: {pos: [1, 2], target: null}}""")

    def output(*arguments):
        line = [sys.executable, "-m", "bt_critters", *arguments]
        return subprocess.run(line, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    assert json.loads(output("run", "hunter.yaml", "--json", "--set", "pos=[1,2]"))["blackboard"]["pos"] == [
        1,
        2,
    ]
    assert "1 of 1 scenario passed" in output("test", "alone.scenario.yaml")


RESERVER = """
blackboard: {pos: {type: vec2}, reserved: false}
tree:
  sequence: [{set: reserved = true}, {do: work}, {wait: 9}]
  finally: {set: reserved = false}"""


@pytest.mark.parametrize(("leave", "is_kept"), [("remove", False), ("release", True)])
def test_removal_runs_clean_ups_and_release_does_not(leave, is_kept):
    space = bt.Space()
    agent = bt.loads(RESERVER, {"work": lambda agent: True}).spawn(space=space)
    agent.tick()
    getattr(space, leave)(agent)
    assert (agent in space, agent.blackboard.reserved) == (False, is_kept)


def test_a_leaf_removes_its_own_agent_only_if_nothing_could_be_left_running():
    space, leaves = bt.Space(), {"work": lambda agent: agent.space.remove(agent)}
    bt.loads("blackboard: {pos: {type: vec2}}\ntree: {do: work}", leaves).spawn(space=space).tick()
    assert len(space) == 0
    with pytest.raises(bt.Error, match="after tick"):
        bt.loads(RESERVER, leaves).spawn(space=space).tick()
