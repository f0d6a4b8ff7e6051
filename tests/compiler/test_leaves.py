import functools
import subprocess
import sys
import traceback
import types

import numpy as np
import pytest

import bt_critters as bt
from tests.compiler.stage import action, ticks


def run(leaf, count=1, call="leaf"):
    return ticks(bt.loads(f"tree:\n  do: {call}", {"leaf": leaf}).spawn([]), count)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (None, "S"),
        (True, "S"),
        (False, "F"),
        (np.True_, "S"),
        (np.False_, "F"),
        *zip(bt.Status, "FSR", strict=True),
    ],
)
def test_what_a_function_may_answer(answer, status):
    assert run(lambda agent: answer) == status


@pytest.mark.parametrize("answer", [0, 1, 2, 0.5, "success", [], np.array([True]), (x for x in ())])
def test_any_other_answer_is_an_error_on_the_nodes_line(answer):
    with pytest.raises(bt.TickError, match=r"^<text>:2:7: `do: leaf`: the leaf"):
        run(lambda agent: answer)


def test_a_generator_runs_over_ticks_and_its_return_is_the_answer():
    def countdown(agent, steps, result=None):
        yield from [None] * steps
        return result

    assert run(countdown, 4, "leaf(2)") == "RRSR"
    assert run(countdown, 2, "leaf(1, result=false)") == "RF"
    assert run(functools.partial(countdown, steps=1), 2) == "RS"
    assert run(functools.wraps(countdown)(lambda agent, steps: countdown(agent, steps)), 2, "leaf(1)") == "RS"


def test_a_generator_that_yields_an_answer_is_closed():
    closed = []

    def leaf(agent):
        try:
            yield bt.RUNNING
            yield bt.FAILURE
        finally:
            closed.append(agent.now)

    assert (run(leaf, 2), closed) == ("RF", [2])


def test_an_action_gets_fresh_arguments_each_tick_and_a_new_instance_each_run():
    seen = []

    class Leaf(bt.Action):
        updates = 0

        def start(self, agent, time):
            seen.append(("start", time))

        def update(self, agent, time):
            self.updates += 1
            seen.append((self.updates, time))
            return self.updates == 2 or bt.RUNNING

    assert run(Leaf, 3, "leaf(now)") == "RSR"
    assert seen == [("start", 1), (1, 1), (2, 2), ("start", 3), (1, 3)]


def test_queries_functions_and_attributes():
    module = types.ModuleType("leaves")
    module.nearest = lambda agent: agent.context.enemies[0]
    text = """
        blackboard: {target: null, damage: 0}
        tree:
          sequence:
            - set: target = nearest()
            - check: target is not null and target.health > 0
            - set: damage = double(target.health) + context.bonus"""
    context = types.SimpleNamespace(enemies=[types.SimpleNamespace(health=4)], bonus=1)
    agent = bt.loads(text, module, functions={"double": lambda x: 2 * x}).spawn(context)
    assert (ticks(agent), agent.blackboard.damage) == ("S", 9)


def test_an_exception_names_the_node_and_line_and_the_agent_halts_cleanly(tmp_path):
    (tmp_path / "part.yaml").write_text("tree:\n  name: Risky\n  do: explode\n")
    (tmp_path / "main.yaml").write_text("include: part.yaml\ntree: {parallel: [{do: A}, {use: part}]}")
    agent = bt.load(tmp_path / "main.yaml", {"A": action("A"), "explode": lambda agent: {}["key"]}).spawn([])
    with pytest.raises(KeyError) as raised:
        agent.tick()
    report = "".join(traceback.format_exception(raised.value))
    assert 'part.yaml", line 3, in Risky\n    do: explode' in report
    assert "part.yaml:3:7: raised by `do: explode` in Risky" in report
    agent.halt()
    assert agent.context == ["start A", "A", "halt A"]


def test_the_tick_after_an_exception_halts_first():
    tree = bt.loads("tree: {parallel: [{do: A}, {check: 1 / (now - 1) > 0}]}", {"A": action("A")})
    agent = tree.spawn([])
    with pytest.raises(bt.TickError, match="division by zero"):
        agent.tick()
    assert (ticks(agent), agent.context) == ("R", ["start A", "A", "halt A", "start A", "A"])


def test_one_failing_clean_up_does_not_spare_the_others():
    class Fragile(action("A")):
        def halt(self, agent):
            raise OSError("stuck")

    agent = bt.loads("tree: {parallel: [{do: A}, {do: B}]}", {"A": Fragile, "B": action("B")}).spawn([])
    agent.tick()
    with pytest.raises(OSError, match="stuck"):
        agent.halt()
    assert agent.context[-1] == "halt B"


@pytest.mark.parametrize("method", ["halt", "reset", "snapshot"])
def test_a_leaf_cannot_pull_the_rug_from_its_own_tick(method):
    with pytest.raises(bt.Error, match="after tick"):
        run(lambda agent: getattr(agent, method)())


def test_blackboards_are_separate_and_know_their_names_and_types():
    tree = bt.loads("blackboard: {health: 1, path: [1, 2]}\ntree:\n  set: path[0] = health")
    first, second = tree.spawn(blackboard={"health": np.int64(5)}), tree.spawn()
    first.tick()
    assert (dict(first.blackboard), second.blackboard.path) == ({"health": 5, "path": [5, 2]}, [1, 2])
    with pytest.raises(bt.Error, match="did you mean `health`"):
        tree.spawn(blackboard={"helth": 1})
    with pytest.raises(bt.Error, match=r"0\.5 would become 0"):
        tree.spawn(blackboard={"health": 0.5})
    with pytest.raises(AttributeError):
        first.blackboard.helth = 1


def test_the_same_seed_gives_the_same_stream_to_leaves():
    tree = bt.loads("tree: success")
    draws = [
        [agent.random.randrange(10**20), agent.random.gauss()]
        for agent in [tree.spawn(seed=seed) for seed in (1, 1, 2)]
    ]
    assert draws[0] == draws[1] != draws[2]


def test_a_host_that_only_ticks_agents_loads_nothing_heavy():
    script = "import sys, bt_critters as bt; bt.loads('tree: {wait: 1}').spawn().tick(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numba", "numpy", "pydantic", "lark", "rich"} & set(loaded)


def test_every_public_name_loads():
    assert all(getattr(bt, name) is not None for name in bt.__all__)


def test_leaves_may_be_a_list_and_a_missing_one_is_reported_once():
    def rest(agent): ...

    assert ticks(bt.loads("tree: {do: rest}", [rest]).spawn()) == "S"
    with pytest.raises(bt.FileError) as raised:
        bt.loads("tree: {sequence: [{do: walk}, {do: rest}, {do: walk}]}", [rest])
    assert len(raised.value.findings) == 1


def test_numpy_numbers_from_the_host_neither_wrap_nor_round():
    agent = bt.loads("blackboard: {n: 0, x: 0.0, mood: a}\ntree: {set: n += 1; x += 0.1}").spawn()
    agent.blackboard.n, agent.blackboard.x, agent.blackboard.mood = np.int8(127), np.float32(1), np.str_("b")
    agent.tick()
    assert repr([agent.blackboard.n, agent.blackboard.x, str(agent.blackboard.mood)]) == "[128, 1.1, 'b']"
    agent.blackboard.n = 0.5
    with pytest.raises(bt.TickError, match="`n` was given"):
        agent.tick()
