"""A compiled leaf does for a member what it does, as Python, for an agent."""

import json
import math
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import bt_critters as bt
from bt_critters.compiler.arithmetic import stream_start

HEADING = """
blackboard: {n: 0, x: 0.5, on: false, items: [3, 1, 2], mood: {enum: [calm, angry, tired]}}
shared: {total: 0}
groups: {colony: {stock: 0.0}}
events: {hit: {amount: int, how: text}}
"""
SPEED, TERRAIN = 2, np.arange(6.0).reshape(2, 3)
BREEZE = bt.vec2(0.25, 0)
FIRST = {"n": [0, 1, 7, -4], "x": [0.5, -2.25, 3.0, 1e9]}


def compare(tree, leaves, context=lambda: None, between=lambda: None):
    tree = bt.loads(f"{HEADING}tree: {tree}", leaves)
    teams = [{name: tree.new_group(name=name) for name in ("shared", "colony")} for _ in range(2)]
    crowd, common = (
        tree.spawn_many(4, blackboard=FIRST, seed=1, groups=teams[0], context=context()),
        context(),
    )
    agents = [tree.spawn(common, {name: FIRST[name][n] for name in FIRST}, groups=teams[1]) for n in range(4)]
    for member, agent in enumerate(agents):
        agent._random_state = stream_start(1, member)
    for _ in range(6):
        assert crowd.tick(0.5).tolist() == [agent.tick(0.5) for agent in agents]
        assert [dict(member.blackboard) for member in crowd] == [dict(agent.blackboard) for agent in agents]
        assert [dict(group) for group in teams[0].values()] == [dict(group) for group in teams[1].values()]
        between()
    return crowd, common


def step_towards(here, goal, most=1.0):
    return here + max(-most, min(goal - here, most))


@bt.compiled
def walk(agent, goal, *, pace=1):
    board = agent.blackboard
    board.x = step_towards(board.x, goal, most=pace * agent.dt)
    board["n"] += math.floor(agent.now) ** 2 // 2
    agent.shared.total += 1
    agent.groups["colony"].stock += math.sqrt(abs(board.x)) % 0.3
    if board.x == goal:
        return True
    return None if board.n > 9 else bt.RUNNING if board.n % 3 else board.n > 3


@bt.compiled
def shuffle(agent, items, weights):
    board, dice = agent.blackboard, agent.random
    items[dice.randrange(len(items))] += dice.randint(-2, 5) * weights[1]
    board.items[-1] = sum(items) % 7 + dice.choice((1, 10))
    board.x = dice.uniform(1, 2) + agent.random.random()
    for item in items:
        board.on = board.on != (item > 2)
    first, _, last = items
    board.n = max(items) - min(first, last) + (2 in items)


@bt.compiled
def feel(agent, other) -> str:
    board = agent.blackboard
    if board.mood in ("tired", "angry"):
        agent.send("hit", how=board.mood, amount=2)
        return other
    board.mood = "angry" if board.n > 0 else "tired"
    return board.mood


@bt.compiled
@bt.function
def halved(number):
    return number // 2 if number else False


def test_numbers_groups_and_every_kind_of_answer():
    compare("{force_success: {sequence: [{do: 'walk(3, pace=2)'}, {do: walk(-x)}]}}", [walk])


def test_lists_and_the_random_stream():
    compare("{do: 'shuffle(items, [n, 3])'}", [shuffle])


def test_texts_events_and_queries():
    heard = "{on: hit(amount), child: {set: n += amount + halved(n)}}"
    compare(f"{{selector: [{heard}, {{when: halved(n), set: mood = feel('calm')}}]}}", [feel, halved])


@bt.compiled
def drift(agent, wind):
    board = agent.blackboard
    x, y = board.vel
    board.vel = (-y, x) if board.seen else -board.vel / 2 + wind
    board.pos += 2 * board.vel - bt.vec2(1, board.pos.x) * 0.5 + (1, 0) - BREEZE


@bt.compiled
def ahead(agent) -> bt.vec2:
    return agent.blackboard.pos + bt.vec2(agent.blackboard.vel)


def test_vectors_and_a_position_in_a_space():
    tree = bt.loads(
        """
blackboard: {pos: {type: vec2}, vel: {type: vec2, default: [1, 2]}, seen: 0}
tree:
  sequence:
    - do: drift(vec2(0.5, 1))
    - set: seen = count(other for other in near(4)); vel = ahead()
""",
        [drift, ahead],
    )
    places, spaces = [(n, n * n % 7) for n in range(6)], [bt.Space(size=(9, 9), wrap=True) for _ in range(2)]
    crowd = tree.spawn_many(6, space=spaces[0], blackboard={"pos": places})
    agents = [tree.spawn(space=spaces[1], blackboard={"pos": place}) for place in places]
    for _ in range(5):
        assert crowd.tick().tolist() == [agent.tick() for agent in agents]
        assert [dict(member.blackboard) for member in crowd] == [dict(agent.blackboard) for agent in agents]
    assert crowd.blackboard.seen.any()


def test_globals_and_the_context_are_live(monkeypatch):
    limit = [5]

    @bt.compiled
    def graze(agent):
        field, row = agent.context.grass, agent.blackboard.n % 2
        field[row] -= SPEED + limit[0]
        agent.blackboard.x = TERRAIN[row].sum() + field[row] * agent.context.rates["growth"]

    def change():
        TERRAIN[0, 0] += 1
        limit[0] += 1
        monkeypatch.setitem(globals(), "SPEED", SPEED + 0.5)

    def context():
        return SimpleNamespace(grass=np.zeros(4)[::2], rates={"growth": 0.25})

    crowd, common = compare("{do: graze}", [graze], context, change)
    assert crowd.context.grass.tolist() == common.grass.tolist()
    crowd.context = SimpleNamespace(grass=np.zeros(2)[::-1], rates={"growth": 0.5})
    crowd.tick()
    assert crowd.context.grass.tolist() == [-32, -32]


def test_a_leaf_is_compiled_again_for_another_helper_or_text():
    def helper():
        return 1

    @bt.compiled
    def leaf(agent):
        agent.blackboard.n += helper()
        agent.blackboard.mood = mood

    def change():
        nonlocal helper, mood
        helper, mood = (lambda: 10) if mood == "calm" else helper, "tired"

    mood = "calm"
    assert compare("{do: leaf}", [leaf], between=change)[0].blackboard.n[0] == 51


def test_a_method_is_refused():
    class Flock:
        @bt.compiled
        def rest(self, agent):
            pass

    with pytest.raises(bt.FileError, match="`rest` cannot be compiled: it is a method"):
        bt.loads("tree: {do: rest}", [Flock().rest]).spawn_many(1)


@bt.compiled
def risky(agent, how):
    board = agent.blackboard
    if how == 0:
        board.x = 1 / board.n
    elif how == 1:
        board.x = TERRAIN[0, 3 - board.n]
    elif how == 2:
        board.items[3 - board.n] = 1
    elif how == 3:
        board.x = math.sqrt(board.n - 1)
    elif how == 4:
        board.n = (2 - board.n) * 2**62 % 7
    elif how == 5:
        board.n = int(math.inf if board.n == 0 else 1.5)
    elif how == 6:
        board.n = (board.n + 1) / 2
    elif board.n == 0:
        raise KeyError("no way")


@pytest.mark.parametrize(
    ("how", "error"),
    [
        *enumerate(
            [
                ZeroDivisionError,
                IndexError,
                IndexError,
                ValueError,
                OverflowError,
                OverflowError,
                bt.TickError,
                KeyError,
            ]
        )
    ],
)
@pytest.mark.parametrize("members", [2, 5_000])
def test_an_error_has_the_lines_of_the_node_and_of_the_leaf(how, error, members):
    crowd = bt.loads(f"{HEADING}tree: {{do: risky({how})}}", [risky]).spawn_many(members, blackboard={"n": 1})
    crowd.blackboard.n[1] = 0
    with pytest.raises(error) as raised:
        crowd.tick()
    report = "\n".join([str(raised.value), *raised.value.__notes__])
    assert f"test_compiled.py:{risky.__code__.co_firstlineno + 4 + 2 * how}" in report
    assert "<text>:6:" in report
    assert crowd.statuses[:2].tolist() == [bt.SUCCESS, -1]


def test_it_writes_the_hosts_narrow_columns_and_outlives_a_reload():
    counts = np.array([254, 0], np.uint8)

    @bt.compiled
    def count(agent):
        agent.blackboard.n += 1 + agent.id

    tree = bt.loads("blackboard: {n: 0}\ntree: {do: count}", [count])
    crowd = tree.spawn_many(2, columns={"n": counts})
    crowd[1].trace()
    crowd.tick()
    tree.reload(text="blackboard: {first: 1, n: 0}\ntree: {invert: {do: count}}")
    with pytest.raises(bt.TickError, match="does not fit the host's column `n`"):
        crowd.tick()
    assert (counts.tolist(), len(count.compilations)) == ([255, 4], 1)
    assert "count" in crowd[1].explain()


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("agent.blackboard.m += 1", "no variable `m`"),
        ("agent.halt()", "cannot use `agent.halt`"),
        ("agent.blackboard.x = random.random()", "use agent.random"),
        ("agent.blackboard.x = np.random.rand()", "use agent.random"),
        ("agent.blackboard.x = agent.context.speed", "no `agent.context.speed`"),
        ("agent.blackboard.items = [1, 2, 3]", "assign to its items"),
        ("return 2", "not a status"),
        ("return leaf(agent)", "calls itself"),
        ("open('file')", "open"),
        ("agent.blackboard.x = 'a' + 1", "cannot be compiled"),
        ("return agent.blackboard.mood == 'CALM'.lower()", "only with other plain text"),
        ("import os", "cannot be compiled"),
    ],
)
def test_what_cannot_be_compiled_is_named_with_its_line(body, complaint):
    names = {"random": random, "np": np, "__name__": "leaves"}
    exec(compile(f"def leaf(agent):\n    agent.blackboard.n = 1\n    {body}", "leaves.py", "exec"), names)
    tree = bt.loads(f"{HEADING}tree: {{do: leaf}}", [bt.compiled(names["leaf"])])
    with pytest.raises(bt.FileError, match=complaint) as raised:
        tree.spawn_many(1)
    assert str(raised.value).startswith("leaves.py:3:")


def test_check_lists_all_that_keeps_a_tree_from_a_crowd(tmp_path):
    (tmp_path / "tree.yaml").write_text(
        """blackboard: {friend: null, n: 0}
tree:
  sequence:
    - check: context.speed > n
    - {do: shout, fail_on: [KeyError]}
    - do: look
    - when: friend
      do: count
"""
    )
    (tmp_path / "leaves.py").write_text(
        """import bt_critters as bt
def shout(agent): pass
@bt.compiled
def look(agent):
    agent.blackboard.n = agent.context.sight
@bt.compiled
def count(agent):
    agent.blackboard.m += 1
"""
    )
    line = [
        sys.executable,
        "-m",
        "bt_critters",
        "check",
        "tree.yaml",
        "--leaves",
        "leaves.py",
        "--json",
        "--crowd",
    ]
    done = subprocess.run(line, cwd=tmp_path, capture_output=True, check=False)
    found = [
        (Path(it["file"]).name, it["line"])
        for it in json.loads(done.stdout)["findings"]
        if it["severity"] == "error"
    ]
    assert sorted(found) == [("leaves.py", 8), ("tree.yaml", 1), ("tree.yaml", 4), ("tree.yaml", 5)]
    assert done.returncode == 1
    assert not [it for it in bt.check(tmp_path / "tree.yaml") if it.severity == "error"]


def test_only_a_plain_function_can_be_marked():
    with pytest.raises(bt.Error, match="not a plain function"):
        bt.compiled(lambda agent: (yield))


def test_a_crowd_without_one_does_not_import_numba():
    script = (
        "import sys, bt_critters as bt; bt.loads('tree: {wait: 1}').spawn_many(2).tick(); print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
