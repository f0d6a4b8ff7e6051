"""py_trees' own XML, against its own parser."""

import random
from typing import ClassVar

import py_trees
import pytest

import bt_critters as bt
from tests.bridges.btcpp.test_btcpp_reader import xml

ports = pytest.importorskip("py_trees.ports")
pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

PARENTS = [
    *(f'{tag} memory="{flag}"' for tag in ("Sequence", "Selector", "fallback") for flag in ("true", "False")),
    *("Parallel", 'Parallel policy="success_on_all"', "Sequence"),
]
DECORATORS = [
    *("Inverter", "PassThrough", "Count", "RunningIsFailure", "RunningIsSuccess", "FailureIsSuccess"),
    *("FailureIsRunning", "SuccessIsFailure", "SuccessIsRunning", 'Condition status="FAILURE"'),
    *(f'{node}="{count}"' for node in ("Repeat num_success", "Retry num_failures") for count in (-1, 0, 2)),
    *('OneShot policy="ON_COMPLETION"', 'OneShot policy="ON_SUCCESSFUL_COMPLETION"'),
]


def random_node(chance, depth):
    if depth == 0:
        return f'<Step seed="{chance.randrange(10**6)}"/>'
    is_parent = chance.random() < 0.6
    opening = chance.choice(PARENTS if is_parent else DECORATORS)
    children = "".join(
        random_node(chance, depth - 1) for _ in range(chance.randint(1, 3 if is_parent else 1))
    )
    return f"<{opening}>{children}</{opening.split()[0]}>"


def step_class(log):
    class Step(ports.BehaviourWithPorts, register=False):
        INPUT_PORTS: ClassVar = {"seed": ports.PortInformation(int)}
        OUTPUT_PORTS: ClassVar = {}

        def update(self):
            log.append((self.get_input("seed"), self.status.name == "RUNNING"))
            return random.Random(len(log)).choice(list(py_trees.common.Status)[:3])

    return Step


def test_random_files_tick_as_py_trees_reads_them(tmp_path):
    from py_trees.parsers.behaviour_tree_xml import parse_behaviour_tree_xml

    for seed in range(80):
        body = f"<Selector>{random_node(random.Random(seed), 3)}</Selector>"
        path = tmp_path / f"{seed}.xml"
        path.write_text(f'<root main_tree_to_execute="T"><BehaviorTree ID="T">{body}</BehaviorTree></root>')
        their_log, our_log = [], []
        theirs = parse_behaviour_tree_xml(str(path), node_registry={"Step": step_class(their_log)})
        agent = bt.load(path, {"Step": step_class(our_log)}).spawn()
        for _ in range(15):
            theirs.tick_once()
            assert (agent.tick().name, our_log) == (theirs.status.name, their_log), body
    py_trees.blackboard.Blackboard.clear()


def test_imports_and_the_defaults_of_a_subtrees_ports(tmp_path):
    greet = '<BehaviorTree ID="Greet" who="world"><Say text="{who}"/></BehaviorTree>'
    (tmp_path / "parts.txt").write_text(f"<root>{greet}</root>")
    calls = '<Sequence><SubTree ID="Greet"/><SubTree ID="Greet" who="you"/></Sequence>'
    (tmp_path / "main.xml").write_text(
        f'<root><Import src="parts.txt"/><BehaviorTree>{calls}</BehaviorTree></root>'
    )
    said = []
    bt.load(tmp_path / "main.xml", {"Say": lambda agent, text: said.append(text)}).spawn().tick()
    assert said == ["world", "you"]


def test_a_bare_parallel_that_may_be_either_librarys_is_pointed_out():
    text = xml("<Parallel><A/><B/></Parallel>", version=3)
    leaves = {"A": lambda agent: True, "B": lambda agent: bt.RUNNING}
    with pytest.warns(bt.FileWarning, match="read as py_trees' XML"):
        assert bt.loads(text, leaves).spawn().tick() == bt.SUCCESS
    assert bt.loads(text, leaves, written_for="btcpp4").spawn().tick() == bt.RUNNING
