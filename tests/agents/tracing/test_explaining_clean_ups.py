"""What traces and `explain()` say of clean-ups, events and exceptions."""

import json
import random

import pytest

import bt_critters as bt

OGRE = """
name: ogre
blackboard: {health: 60}
events: {damaged: {amount: int}, whistle: {}, minion_died: {}}
tree:
  reactive_selector:
    - name: Flinch
      on: damaged(amount)
      child: {sequence: [{set: health -= amount}, {wait: 1}]}
    - name: Shield
      when: health > 0
      wait_for: minion_died
      finally: {wait: 2}
"""


def summary(agent):
    return agent.explain().partition("\nBecause:")[0].split("\n")


@pytest.fixture
def ogre():
    agent = bt.loads(OGRE).spawn(trace=True)
    agent.tick()
    return agent


def test_a_successor_waits_while_the_halted_branch_cleans_up(ogre):
    ogre.send("damaged", amount=3)
    ogre.send("damaged", amount=4)
    ogre.send("whistle")
    waiting = ["Waiting: Flinch > set: health -= amount", "Cleaning up: Shield > finally > wait: 2"]
    kept = "Events: keeping 1 `damaged` until the clean-up has finished"
    ogre.tick()
    assert summary(ogre)[1:] == [
        *waiting,
        "Halted: Shield > wait_for: minion_died",
        kept,
        "Events: dropped 1 `whistle`, as no node was listening",
    ]
    assert "Flinch: `damaged` came, amount = 3\n  Flinch: 1 more `damaged` waiting" in ogre.explain()
    ogre.tick()
    assert summary(ogre)[1:] == [*waiting, kept]
    assert ogre.trace().last.frozen == {1, 2, 3}
    ogre.tick()
    assert summary(ogre)[1:] == [
        "Doing: Flinch > wait: 1",
        "Cleaned up after: Shield > wait_for: minion_died",
    ]
    assert "Flinch: still handling `damaged`, amount = 3" in ogre.explain()


def test_the_clean_ups_of_a_halt_are_traced(ogre):
    ogre.halt()
    assert summary(ogre) == [
        "At time 1, ogre has been halted, and is cleaning up.",
        "Cleaning up: Shield > finally > wait: 2",
        "Halted: Shield > wait_for: minion_died",
    ]
    ogre.tick(2)
    assert summary(ogre)[0] == "At time 3, ogre has been halted, and has cleaned up."
    ogre.halt()
    assert len(ogre.trace()) == 3


def test_each_event_of_one_tick_is_told():
    agent = bt.loads("events: {hit: {n: int}}\ntree: {on: hit(n), child: success}").spawn(trace=True)
    for count, told in ((2, "n = 0\n  line 2: `hit` came, n = 1"), (50, "and so on, 44 more times")):
        for n in range(count):
            agent.send("hit", n=n)
        agent.tick()
        assert told in agent.explain()


@pytest.mark.parametrize(
    ("tree", "lines"),
    [
        ("{retry: 3, child: {do: grasp}}", ["Error: `do: grasp` raised TimeoutError('gripper')"]),
        (
            "{do: grasp, finally: {wait: 1}}",
            ["Error: `do: grasp` raised TimeoutError('gripper')", "Cleaning up: finally > wait: 1"],
        ),
        (
            "{set: x = 1 // x, finally: {do: grasp}}",
            [
                "Error: `set: x = 1 // x`: division by zero",
                "Error: `do: grasp` raised TimeoutError('gripper')",
            ],
        ),
    ],
)
def test_an_exception_is_named_with_its_node(tree, lines):
    def grasp(agent):
        raise TimeoutError("gripper")

    agent = bt.loads(f"blackboard: {{x: 0}}\ntree: {tree}", [grasp]).spawn()
    trace = agent.trace(history=1)
    with pytest.raises((TimeoutError, bt.TickError)):
        agent.tick()
    assert (summary(agent), len(trace)) == (["At time 1, tree was interrupted.", *lines], 1)


def test_a_visit_is_a_tick_on_which_the_node_ran():
    text = "tree: {selector: [{when: now == 2, success: }, {when: now > 99, success: }, success]}"
    agent = bt.loads(text).spawn(trace=True)
    for _ in range(43):
        agent.tick()
    assert agent.trace().visits == {0: 43, 1: 1, 3: 42}


def random_node(chance, depth, names):
    if depth == 0 or chance.random() < 0.2:
        node = {"do": f"act({next(names)})"}
    elif chance.random() < 0.2:
        node = {chance.choice(["timeout", "retry"]): 2, "child": random_node(chance, depth - 1, names)}
    else:
        kind = chance.choice(["sequence", "selector", "reactive_sequence", "reactive_selector", "parallel"])
        node = {kind: [random_node(chance, depth - 1, names) for _ in range(chance.randint(2, 3))]}
    if chance.random() < 0.3:
        node["when"] = "random() < 0.75"
    if chance.random() < 0.3:
        node["finally"] = random_node(chance, max(depth - 2, 0), names)
    return node


@pytest.mark.parametrize("seed", range(25))
def test_the_trace_knows_exactly_which_actions_are_under_way(seed):
    chance, under_way = random.Random(seed), set()

    class Act(bt.Action):
        def update(self, agent, name):
            self.name, answer = name, chance.choice([bt.RUNNING] * 3 + [bt.SUCCESS, bt.FAILURE])
            (under_way.add if answer is bt.RUNNING else under_way.discard)(f"do: act({name})")
            return answer

        def halt(self, agent):
            under_way.discard(f"do: act({self.name})")

    root = {"sequence": [random_node(chance, 3, iter(range(999)))], "finally": "success"}
    agent = bt.loads(json.dumps({"tree": root}), {"act": Act}).spawn(seed=seed, trace=True)
    assert [slot.role for slot in agent.trace().plan.slots] == [slot.role for slot in agent.tree.plan.slots]
    not_started = set()
    for _ in range(60):
        agent.halt() if chance.random() < 0.05 and not agent.is_idle else agent.tick()
        tick = agent.trace().last
        not_started = (not_started - tick.statuses.keys()) | tick.held_up
        running = {tick.places[index].node.heading for index in tick.running - not_started}
        assert {heading for heading in running if heading.startswith("do")} == under_way
        assert not tick.running & tick.halted
