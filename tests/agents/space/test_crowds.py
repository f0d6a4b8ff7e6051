import json
import math
import random

import numpy as np
import pytest

import bt_critters as bt

from .test_space import HUNTER
from .test_vectors import BOARD, VALUES

ROVER = """
name: rover
blackboard:
  pos: {type: VEC}
  pull: {type: VEC}
  sight: 3.0
  team: 0
  kind: {default: KIND, labels: [LABELS]}
  seen_kind: ''
  health: 0
  crowded: 0
  target: {type: agent}
  blamed: {type: agent}
events:
  hit: {amount: int, by: agent, origin: VEC}
tree:
  sequence:
    - force_success:
        on: hit(amount, by, origin)
        child: {set: "health -= amount; blamed = by; pos = towards(pos, origin, -0.5)"}
    - set: |
        pull = sum(offset(pos, other.pos) * other.health for other in near(sight) if other.kind != 'ram')
        crowded = len(near(sight)) + sum(count(near(1)) for other in near(2) if other.target == self)
    - force_success:
        when: blamed != null and blamed in near(4)
        set: seen_kind = blamed.kind; pull += blamed.pos
    - do: meddle(target, pos)
    - pick: target in near(sight)
      where: other_team(target) if team == 2 else target.team != team
      by: -distance(pos, target.pos)
    - {send: "hit(1 + random(3), self, pos)", to: target}
    - set: pos += (target.pos - pos) / (health + 6)
"""
ODD = [math.nan, math.inf, -math.inf, 1e300, -1e-20, 1e12]
RADII = [0, 1, 2.5, 3, 3, 5, 40, -1, math.nan, math.inf, 1e-200, 1e200]


class Game:
    """Groups of rovers, each either a crowd or single agents. All else is the same.

    A game that `is_large` has no leaves, and a host of onlookers who are nowhere.
    """

    def __init__(self, size, axes, as_crowds, is_large=False):
        self.space, self.axes, self.chance = bt.Space(size, wrap=bool(size)), axes, random.Random(5)
        self.everybody, self.groups = [], []
        for number, is_crowd in enumerate(as_crowds):
            text = ROVER.replace("VEC", f"vec{axes}").replace("1 + random(3)", "2")
            if is_large:
                text = text.replace("- do: meddle(target, pos)", "- set: team = (team + crowded) % 3")
                text = text.replace("other_team(target)", "target.team != 2")
            kind = ["ram", "wolf", "ewe"][number]
            tree = bt.loads(
                text.replace("KIND", kind).replace("LABELS", "ram"), [self.meddle, self.other_team]
            )
            self.groups.append((tree, tree.spawn_many(0, space=self.space) if is_crowd else None, []))
        self.is_large = is_large
        if is_large and all(as_crowds):
            self.groups[0][0].spawn_many(10_001, space=self.space, blackboard={"pos": [math.nan] * axes})
        for number in range(45):
            self.add(number % len(as_crowds))

    def anywhere(self):
        chance = self.chance
        return [
            chance.choice(ODD) if chance.random() < 0.02 else chance.randint(-9, 9) / 2
            for _ in range(self.axes)
        ]

    def add(self, group):
        tree, crowd, members = self.groups[group]
        values = {"pos": self.anywhere(), "team": self.chance.randrange(3)}
        new = (
            tree.spawn(space=self.space, blackboard=values)
            if crowd is None
            else crowd[crowd.add(1, values)[0]]
        )
        members.append(new)
        self.everybody.append(new)

    def disturb(self, agent):
        other, luck = self.chance.choice([it for it in self.everybody if it.alive]), self.chance.random()
        if luck < 0.01 and other is not agent:
            self.space.remove(other)
        elif luck < 0.1 and hasattr(other, "crowd"):
            other.crowd.blackboard.pos[other.id] = self.anywhere()
        elif luck < 0.2:
            other.blackboard.pos = self.anywhere()
        elif luck < 0.3:
            other.blackboard.sight = float(self.chance.choice(RADII))

    def meddle(self, agent, target, pos):
        assert type(pos) in (bt.vec2, bt.vec3)
        assert target is agent.blackboard.target
        self.disturb(agent)

    def other_team(self, agent, other) -> bool:
        return other.blackboard.team != 2

    def tick(self):
        """Gives the first error of each group."""
        self.add(self.chance.randrange(len(self.groups)))
        for _ in range(40 * self.is_large):
            self.disturb(None)
        errors = {}
        for number, (_, crowd, members) in enumerate(self.groups):
            for ticked in members if crowd is None else [crowd]:
                try:
                    if getattr(ticked, "alive", True) is not False:
                        ticked.tick()
                except bt.TickError as error:
                    errors.setdefault(number, str(error))
        return errors

    def state(self):
        def plain(value):
            return self.everybody.index(value) if hasattr(value, "tick") else value

        living = [it for it in self.everybody if it.alive] if self.is_large else self.space
        return repr([[plain(it.blackboard[name]) for name in it.blackboard] for it in living])


@pytest.mark.parametrize(
    ("size", "axes", "as_crowds", "is_large"),
    [
        (None, 2, [True], False),
        ((9, 7), 2, [True, False, True], False),
        ((1e9, 6, 6), 3, [False, True], False),
        ((9, 7), 2, [True, True], True),
    ],
)
def test_crowds_do_what_agents_do_whatever_happens(size, axes, as_crowds, is_large):
    agents, mixed = (Game(size, axes, sorts, is_large) for sorts in ([False] * len(as_crowds), as_crowds))
    errors = 0
    for _ in range(25):
        met = mixed.tick()
        assert met == agents.tick()
        assert mixed.state() == agents.state()
        errors += len(met)
    assert errors > 0
    assert sum(it.blackboard.health for it in mixed.everybody if it.alive) < -300
    assert sum(not it.alive for it in mixed.everybody) > 3


def test_every_value_is_the_same_in_a_crowd():
    declared = "".join(f"  out{n}: {{type: {of_type}}}\n" for n, (_, of_type, _) in enumerate(VALUES))
    lines = "; ".join(f"out{n} = {expression}" for n, (expression, _, _) in enumerate(VALUES))
    crowd = bt.loads(f"{BOARD}{declared}tree: {{set: '{lines}'}}").spawn_many(1)
    crowd.tick()
    assert [crowd[0].blackboard[f"out{n}"] for n in range(len(VALUES))] == [value for *_, value in VALUES]


def hunters(count, side, seed=0):
    rng = np.random.default_rng(seed)
    return {"pos": rng.integers(side, size=(count, 2)).astype(float), "team": np.arange(count) % 2}


@pytest.fixture(scope="module")
def hunter():
    return bt.loads(HUNTER)


def test_any_bits_in_a_column_of_agents_are_safe():
    tree = bt.loads("""
        blackboard: {pos: {type: vec2}, target: {type: agent}, got: -1.0}
        tree: {when: target != null, set: got = target.pos.x}""")
    space, rng = bt.Space(), np.random.default_rng(1)
    others = tree.spawn_many(3, space=space, blackboard={"pos": (7, 0)})
    crowd = tree.spawn_many(3000, space=space, blackboard={"pos": (5, 0)})
    real = np.concatenate([others.handles(), crowd.handles([0, 2999])])
    others.remove(1)
    crowd.blackboard.target[:] = rng.choice(real, 3000) ^ 1 << rng.integers(64, size=3000)
    crowd.blackboard.target[:5] = real
    crowd.tick()
    assert crowd.blackboard.got[:5].tolist() == [7, -1, 7, 5, 5]
    expected = [getattr(it.blackboard.target, "crowd", None) for it in crowd]
    assert crowd.blackboard.got.tolist() == [{others: 7, crowd: 5, None: -1}[it] for it in expected]
    assert others.find(crowd.blackboard.target[:4]).tolist() == [0, -1, 2, -1]
    with pytest.raises(bt.Error, match="not an agent"):
        crowd.blackboard.target = 3


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_threads_clumps_and_the_hosts_columns_change_nothing(dtype):
    tree = bt.loads("""
        blackboard: {pos: {type: vec2}, sight: 1.0, worth: 0.0, total: 0.0}
        tree: {set: total = sum(other.worth for other in near(sight))}""")
    rng = np.random.default_rng(2)
    positions, worth = np.zeros((2, 4000), dtype).T, 10 ** rng.uniform(-9, 9, 4000)
    values = {"worth": worth, "sight": rng.choice([0.01, 1, 3], 4000)}
    crowd = tree.spawn_many(4000, space=bt.Space(), columns={"pos": positions}, blackboard=values, threads=3)
    for clump in (0, 1200):
        positions[:] = rng.integers(-200, 200, (4000, 2)) / 4
        positions[:clump] = 1e6
        crowd.tick()
        for member in range(0, 4000, 97):
            is_near = np.hypot(*(positions - positions[member]).T) <= values["sight"][member]
            is_near[member] = False
            assert crowd.blackboard.total[member] == np.cumsum([0, *worth[is_near]])[-1]


@pytest.mark.parametrize("joined_before", [70_000, 2**33])
def test_the_index_is_made_again_as_a_crowd_spreads_and_grows(joined_before):
    tree = bt.loads("""
        blackboard: {pos: {type: vec2}, goal: {type: vec2}, seen: {type: vec2}}
        tree: {set: pos = goal; seen = sum(other.pos for other in near(1))}""")
    space, rng = bt.Space(), np.random.default_rng(3)
    space.joined = joined_before
    crowd = tree.spawn_many(2, space=space)
    for side in (40, 1e4, 40):
        crowd.tick()
        crowd.add(5000, {"pos": rng.uniform(0, 50, (5000, 2))})
        before, crowd.blackboard.goal = crowd.blackboard.pos.copy(), rng.uniform(0, side, (len(crowd), 2))
        crowd.tick()
        for member in range(0, len(crowd), 499):
            others = np.concatenate([crowd.blackboard.pos[:member], before[member + 1 :]])
            near = others[np.hypot(*(others - crowd.blackboard.pos[member]).T) <= 1]
            assert crowd[member].blackboard.seen == tuple(np.cumsum([(0, 0), *near], axis=0)[-1])


def random_vector(chance, depth, names):
    """Sums over `near`, side by side and one inside another, with much in common."""
    if depth <= 0:
        return chance.choice(["pos", "vel", *(f"{it}.{part}" for it in names for part in ("pos", "vel"))])
    a, b = (random_vector(chance, depth - chance.randint(1, 2), names) for _ in range(2))
    item = f"n{len(names)}"
    each, tested = (random_vector(chance, depth - 2, [*names, item]) for _ in range(2))
    source = f"for {item} in near({chance.choice(['3', '3', 'vel.x'])})"
    test = chance.choice(["", f" if distance(pos, {tested}) < 2"])
    sums = [f"{a} + sum({each} {source}{test})", f"mean(({each} {source}{test}), default={a}) - {b}"]
    return "(" + chance.choice([f"offset({a}, {b})", f"{a} - {b}", f"normalized({a})", *sums * 2]) + ")"


def test_sums_that_share_a_loop_give_what_they_give_apart():
    chance = random.Random(4)
    lines = [f"out{n} = {random_vector(chance, 4, [])}" for n in range(12)]
    names = ["pos", "vel", *(line.split()[0] for line in lines)]
    declared = ", ".join(f"{name}: {{type: vec2}}" for name in names)
    tree = bt.loads(f"blackboard: {{{declared}}}\ntree: {{set: '{'; '.join(lines)}'}}")
    values = dict(zip(names, np.random.default_rng(0).uniform(0, 7, (2, 9, 2)), strict=False))
    spaces = [bt.Space((7, 7), wrap=True) for _ in range(3)]
    tree.spawn_many(9, space=spaces[0], blackboard=values).tick()
    # A trace shows each sum by itself, so a traced agent shares no loop.
    for space, is_traced in zip(spaces[1:], (False, True), strict=True):
        for pos, vel in zip(*values.values(), strict=True):
            tree.spawn(space=space, blackboard={"pos": pos, "vel": vel}, trace=is_traced)
        for agent in space:
            agent.tick()
    crowd, shared, apart = ([dict(it.blackboard) for it in space] for space in spaces)
    assert crowd == shared == apart


def test_a_vectorized_leaf_may_move_everybody():
    @bt.vectorized
    def gather(crowd, ids, pos) -> float:
        crowd.blackboard.pos[ids] = pos / 100 + 200
        return 2

    tree = bt.loads(
        "blackboard: {pos: {type: vec2}, n: 0.0}\n"
        "tree: {set: 'n = (vec2(len(near(2)), 1) * gather(pos)).x + len(near(2))'}",
        [gather],
    )
    crowd = tree.spawn_many(
        3, space=bt.Space((100, 100), True), blackboard={"pos": [(0, 0), (1, 0), (50, 0)]}
    )
    crowd.tick()
    assert crowd.blackboard.n.tolist() == [4, 4, 2]
    assert crowd.blackboard.pos[2].tolist() == [0.5, 0]


SHOVER = """
blackboard: {pos: {type: vec2}, n: 0}
tree: {sequence: [{set: pos = pos}, {do: shove}, {set: n = len(near(1))}]}"""


@pytest.mark.parametrize(
    "cover_up",
    [
        lambda crowd: None,
        lambda crowd: setattr(crowd[7].blackboard, "pos", (0, 0)),
        lambda crowd: crowd.remove(7),
        lambda crowd: crowd.add(50),
        lambda crowd: crowd.bind(pos=np.zeros((2000, 2))),
    ],
)
def test_a_write_that_near_cannot_follow_is_an_error_whatever_comes_after(cover_up, shover):
    def shove(agent):
        if agent.id == 5:
            agent.crowd.blackboard.pos[7] = 50
        elif agent.id == 6:
            cover_up(agent.crowd)

    crowd = shover.spawn_many(1001, context=shove, space=bt.Space())
    for ids in ([5, 6], [5, 7], [5, 6, 8]):
        with pytest.raises(bt.Error, match="another member's row"):
            crowd.tick(ids=ids)
        if 7 not in crowd:
            break
        crowd.blackboard.pos = (0, 0)


@pytest.fixture(scope="module")
def shover():
    return bt.loads(SHOVER, {"shove": lambda agent: agent.context(agent)})


def test_a_leaf_may_write_its_own_row_and_assign_to_others(shover):
    def shove(agent):
        agent.crowd.blackboard.pos[agent.id] = 50
        agent.crowd[agent.id + 100].blackboard.pos = (50, 50)
        agent.crowd.add(10)

    crowd = shover.spawn_many(1001, context=shove, space=bt.Space())
    crowd.tick(ids=[5, 6])
    assert crowd.blackboard.n[5:7].tolist() == [1, 3]


def test_a_compiled_leaf_that_writes_to_a_column_is_followed_too():
    @bt.compiled
    def shove(agent):
        agent.context[agent.id, 0] = agent.context[max(agent.id, 6), 0] = 50

    tree = bt.loads(SHOVER, [shove])
    small, large = (
        tree.spawn_many(len(it), columns={"pos": it}, context=it, space=bt.Space())
        for it in (np.zeros((10, 2)), np.zeros((10_001, 2)))
    )
    small.tick(ids=[5])
    large.tick(ids=[7, 8])
    assert (small.blackboard.n[5], large.blackboard.n[8]) == (1, 1)
    with pytest.raises(bt.Error, match="another member's row"):
        large.tick(ids=[5, 6])


@pytest.mark.parametrize("dtype", ["i8", "i2"])
@pytest.mark.parametrize("written", ["worth", "alias"])
def test_a_large_crowd_reads_what_was_last_written(dtype, written):
    tree = bt.loads(f"""
        blackboard: {{pos: {{type: vec2}}, worth: 0, alias: 0}}
        tree: {{set: {written} = (worth + sum(other.worth for other in near(1))) % 1000}}""")
    worth, positions = np.zeros(10_001, dtype), np.arange(10_001)[:, None] * [1.0, 0]
    columns = {"worth": worth, written: worth}
    crowd = tree.spawn_many(len(worth), space=bt.Space(), columns=columns, blackboard={"pos": positions})
    for first in (1, 7):
        worth[:] = np.arange(first, first + len(worth))
        expected = [0, *worth.tolist(), 0]
        for member in range(1, len(worth) + 1):
            expected[member] = sum(expected[member - 1 : member + 2]) % 1000
        crowd.tick()
        assert worth.tolist() == expected[1:-1]


def test_moving_by_another_name_is_an_error():
    tree = bt.loads("blackboard: {pos: {type: vec2}, x: 0.0}\ntree: {set: x += len(near(1))}")
    positions = np.zeros((3, 2))
    with pytest.raises(bt.Error, match="through another column"):
        tree.spawn_many(3, space=bt.Space(), columns={"pos": positions, "x": positions[:, 0]}).tick()


def test_a_member_explains_its_pick_as_an_agent_does(hunter):
    values, space = hunters(8, 9), bt.Space()
    agents = [
        hunter.spawn(space=space, blackboard={"pos": p, "team": t})
        for p, t in zip(*values.values(), strict=True)
    ]
    member = hunter.spawn_many(8, space=bt.Space(), blackboard=values)[0]
    for each in (member, agents[0]):
        each.trace()
        each.tick()
    assert "scored" in member.explain()
    assert member.explain() == agents[0].explain()


def test_crowds_and_agents_are_restored_together_and_reloaded():
    tree, (space, again) = bt.loads(HUNTER), (bt.Space((9, 9), wrap=True) for _ in range(2))
    first = tree.spawn_many(9, space=space, blackboard=hunters(9, 9))
    parts = [first, tree.spawn(space=space), tree.spawn_many(7, space=space, blackboard=hunters(7, 9, 1))]
    first.add(2)
    for part in parts:
        part.tick()
    first.remove(3)
    saved = json.loads(json.dumps([part.snapshot() for part in parts]))
    restored = [tree.restore(each, space=again) for each in reversed(saved)][::-1]
    for turn in range(4):
        assert [part.snapshot() for part in restored] == [part.snapshot() for part in parts]
        if turn == 1:
            tree.reload(text=HUNTER.replace("blackboard:", "blackboard:\n  luck: 1"))
        for part in (*parts, *restored):
            part.tick()
    assert len(again) == sum(len(chart.handles) for chart in again.chart()) == 18
    with pytest.raises(bt.Error, match="is taken"):
        tree.restore(first.snapshot(), space=again)
    space.remove(first)
    assert len(space) == 8
    assert all(getattr(it.blackboard.target, "crowd", None) is not first for it in space)
    parts[2].tick()


def test_groups_hold_vectors_and_agents():
    tree = bt.loads("""
        blackboard: {pos: {type: vec2}}
        shared: {leader: {type: agent}, goal: {type: vec2}}
        tree:
          selector:
            - {when: shared.leader == null, set: shared.leader = self; shared.goal = pos}
            - set: pos = shared.leader.pos + shared.goal""")
    crowd = tree.spawn_many(2, blackboard={"pos": [(1, 2), (0, 0)]})
    crowd.tick()
    assert (tree.shared.leader, tree.shared.goal, crowd[1].blackboard.pos) == (crowd[0], (1, 2), (2, 4))


def test_what_a_crowd_cannot_do_is_named(hunter):
    with pytest.raises(bt.TickError, match="needs a space"):
        hunter.spawn_many(1).tick()
    with pytest.raises(bt.FileError, match="what `ranks` gives"):
        bt.loads("tree: {check: any(n > 1 for n in ranks())}", {"ranks": lambda agent: [1]}).spawn_many(1)


def test_an_old_clean_up_sends_an_event_that_a_reload_has_removed():
    board = "blackboard: {pos: {type: vec2}, friend: {type: agent}, heard: 0}\n"
    events, space = "events: {bye: {n: int}}\n", bt.Space()
    listener = bt.loads(f"{board}{events}tree: {{on: bye(n), child: {{set: heard += n}}}}").spawn(space=space)
    tree = bt.loads(
        f"{board}{events}tree: {{sequence: [{{wait: 9}}], finally: {{send: bye(4), to: friend}}}}"
    )
    crowd = tree.spawn_many(1, space=space)
    crowd[0].blackboard.friend = listener
    crowd.tick()
    tree.reload(text=f"{board}tree: {{check: true}}")
    crowd.tick()
    listener.tick()
    assert listener.blackboard.heard == 4
