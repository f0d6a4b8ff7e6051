import gc
import re
import weakref
from functools import partial
from types import SimpleNamespace
from typing import ClassVar

import py_trees
import pytest
from py_trees import behaviours, composites
from py_trees.common import Status

import bt_critters as bt

GUARDED = "blackboard: {go: true}\ntree: {when: go, do: walk}"


class Walk(py_trees.behaviour.Behaviour):
    def __init__(self, name, steps=2, log=None):
        super().__init__(name)
        self.steps, self.log = steps, [] if log is None else log

    def setup(self, **options):
        self.log.append(("setup", self.name, *options.values()))

    def initialise(self):
        self.left = self.steps
        self.log.append("initialise")

    def update(self):
        self.left -= 1
        return Status.RUNNING if self.left else Status.SUCCESS

    def terminate(self, new_status):
        self.log.append(new_status)


def ticks(agent, count):
    return "".join(agent.tick().name[0] for _ in range(count))


def test_the_life_cycle_is_honoured():
    walk = Walk("walk")
    agent = bt.loads(GUARDED, {"walk": walk}).spawn()
    assert ticks(agent, 3) == "RSR"
    agent.blackboard.go = False
    assert ticks(agent, 2) == "FF"
    assert walk.log == [("setup", "walk"), "initialise", Status.SUCCESS, "initialise", Status.INVALID]


def test_a_subtree_is_set_up_and_halted_as_a_whole():
    log = []
    subtree = composites.Sequence("both", True, [Walk("a", 1, log), Walk("b", 9, log)])
    agent = bt.loads(GUARDED, {"walk": bt.py_trees_leaf(subtree, setup={"robot": "r2"})}).spawn()
    assert ticks(agent, 1) == "R"
    agent.halt()
    assert log[:2] == [("setup", "a", "r2"), ("setup", "b", "r2")]
    assert [node.status for node in subtree.iterate()] == [Status.INVALID] * 3


def test_setup_can_be_left_to_the_host():
    walk = Walk("walk")
    bt.loads(GUARDED, {"walk": bt.py_trees_leaf(walk, setup=None)}).spawn().tick()
    assert walk.log == ["initialise"]


@pytest.mark.parametrize("leaf", [Walk, partial(Walk, steps=2), bt.py_trees_leaf(lambda: Walk("walk"))])
def test_a_class_or_a_function_serves_many_agents(leaf):
    tree = bt.loads(GUARDED, SimpleNamespace(walk=leaf))
    first, second = tree.spawn(), tree.spawn()
    assert ticks(first, 1) + ticks(second, 1) + ticks(first, 1) + ticks(second, 1) == "RRSS"


def test_a_behaviour_keeps_its_fields_from_run_to_run_until_a_reset():
    agent = bt.loads("tree: {do: third(3)}", {"third": behaviours.SuccessEveryN}).spawn()
    assert ticks(agent, 5) == "FFSFF"
    agent.reset()
    assert ticks(agent, 3) == "FFS"


@pytest.mark.parametrize("spawn", [lambda tree: tree.spawn(), lambda tree: tree.spawn_many(1)])
def test_a_reset_shuts_down_only_what_was_made_and_set_up_for_the_agent(spawn):
    ended = []

    class Ending(Walk):
        def shutdown(self):
            ended.append(self.name)

    leaves = {"made": Ending, "given": Ending("given"), "raw": bt.py_trees_leaf(Ending, setup=None)}
    agent = spawn(bt.loads("tree: {parallel: [{do: made}, {do: given}, {do: raw}]}", leaves))
    agent.tick()
    agent.reset()
    agent.reset()
    assert ended == ["made"]


def test_the_oldest_idle_behaviour_is_shut_down_past_the_limit():
    ended = []

    class Ending(behaviours.Success):
        def __init__(self, number):
            super().__init__(str(number))

        def shutdown(self):
            ended.append(self.name)

    text = "blackboard: {n: 0}\ntree: {sequence: [{do: go(n)}, {set: n += 1}]}"
    ticks(bt.loads(text, {"go": Ending}).spawn(), 66)
    assert ended == ["0", "1"]


def test_arguments_go_to_the_constructor():
    text = "blackboard: {n: 1}\ntree: {sequence: [{do: walk(steps=n)}, {set: n += 1}]}"
    assert ticks(bt.loads(text, {"walk": Walk}).spawn(), 6) == "SRSRRS"


def test_an_instance_is_never_shared():
    tree = bt.loads(GUARDED, {"walk": Walk("walk")})
    first = tree.spawn()
    first.tick()
    with pytest.raises(bt.Error, match=r"another agent(.|\n)*pass its class"):
        tree.spawn().tick()
    assert ticks(first, 1) == "S"
    twice = "tree: {parallel: [{do: walk}, {do: walk}]}"
    with pytest.raises(bt.Error, match="at once"):
        bt.loads(twice, {"walk": Walk("walk")}).spawn().tick()
    assert ticks(bt.loads(twice, {"walk": Walk}).spawn(), 2) == "RS"


def test_a_behaviour_that_holds_its_agent_does_not_keep_it_alive():
    def make(agent):
        return Walk("walk", log=[agent])

    tree = bt.loads(GUARDED, {"walk": bt.py_trees_leaf(make)})
    agent = tree.spawn()
    agent.tick()
    reference = weakref.ref(agent)
    del agent
    gc.collect()
    assert reference() is None


def test_a_running_behaviour_is_not_saved():
    agent = bt.loads(GUARDED, {"walk": Walk}).spawn()
    agent.tick()
    with pytest.raises(bt.Error, match="cannot save the py_trees behaviour `walk`"):
        agent.snapshot()


def test_each_member_of_a_crowd_gets_its_own():
    crowd = bt.loads(GUARDED, {"walk": Walk}).spawn_many(2)
    assert crowd[0].tick() == bt.RUNNING
    assert list(crowd.tick()) == [bt.SUCCESS, bt.RUNNING]


PATROL = """
name: patrol
tree:
  name: Round
  sequence:
    - {name: Look, check: now > 0}
    - {name: Walk, do: walk}
"""


def patrol(log):
    def walk(agent):
        try:
            yield
            yield
        finally:
            log.append("stopped")

    return bt.loads(PATROL, {"walk": walk}).spawn()


@pytest.mark.parametrize("show_nodes", [True, False])
def test_py_trees_ticks_and_interrupts_an_agent(show_nodes):
    log = []
    agent = patrol(log)
    alarm = behaviours.StatusQueue("alarm", [Status.FAILURE, Status.SUCCESS], Status.FAILURE)
    root = composites.Selector(
        "root", False, [alarm, bt.AgentBehaviour(agent, dt=0.5, show_nodes=show_nodes)]
    )
    answers = []
    for _ in range(5):
        root.tick_once()
        answers.append((root.status.name[0], len(log)))
    assert answers == [("R", 0), ("S", 1), ("R", 1), ("R", 1), ("S", 2)]
    assert agent.now == 2


def test_visitors_and_displays_see_the_agents_nodes():
    tree = py_trees.trees.BehaviourTree(composites.Sequence("root", True, [bt.AgentBehaviour(patrol([]))]))
    visitor = py_trees.visitors.SnapshotVisitor()
    tree.add_visitor(visitor)
    tree.setup()
    tree.tick()
    seen = {node.name: visitor.visited[node.id].name[0] for node in tree.root.iterate()}
    assert seen == {"Look": "S", "Walk": "R", "Round": "R", "patrol": "R", "root": "R"}
    assert tree.tip().name == "Walk"
    assert "Walk [*]" in re.sub(
        r"\x1b\[[0-9;]*m", "", py_trees.display.ascii_tree(tree.root, show_status=True)
    )
    assert "Look" in py_trees.display.dot_tree(tree.root).to_string()
    tree.root.stop(Status.INVALID)
    assert {node.status for node in tree.root.iterate()} == {Status.INVALID}


def test_a_behaviours_ports_are_the_nodes_arguments():
    ports = pytest.importorskip("py_trees.ports")

    class Weigh(ports.BehaviourWithPorts, register=False):
        INPUT_PORTS: ClassVar = {
            "label": ports.PortInformation(str),
            "tare": ports.PortInformation(float, default_value=0.5),
            "items": ports.PortInformation(list[int]),
        }
        OUTPUT_PORTS: ClassVar = {"reading": ports.PortInformation(str)}

        def update(self):
            net = sum(self.get_input("items")) - self.get_input("tare")
            self._set_output("reading", f"{self.get_input('label')}: {net}")
            return py_trees.common.Status.SUCCESS

    body = '<Weigh label="1.10" items="3;4" reading="{a}"/>'
    body += '<Weigh label="{a}" items="{n}" tare="1" reading="{b}"/>'
    text = f"<root><BehaviorTree><Sequence>{body}</Sequence></BehaviorTree></root>"
    tree = bt.loads(text, {"Weigh": Weigh})
    agents = [tree.spawn(blackboard={"n": [n]}) for n in (2, 5)]
    assert [agent.tick() for agent in agents] == [bt.SUCCESS] * 2
    assert [agent.blackboard.b for agent in agents] == ["1.10: 6.5: 1.0", "1.10: 6.5: 4.0"]
