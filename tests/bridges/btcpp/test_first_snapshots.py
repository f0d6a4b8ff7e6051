"""Snapshots that 0.2.0 took, after two ticks, of XML whose reading has since been corrected."""

import json
from pathlib import Path

import pytest

import bt_critters as bt

STORED = Path(__file__).parents[2] / "stored" / "xml"
NAMES = ["parallel", "scripts", "unmarked", "annotated"]

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


class Work(bt.Action):
    def start(self, agent, **ports):
        self.updates = 0

    def update(self, agent, **ports):
        self.updates += 1
        agent.context.append(ports)
        return bt.SUCCESS if self.updates == 5 else bt.RUNNING


class Say(Work):
    def update(self, agent, label: str):
        return super().update(agent, label=label)


def saved(name):
    return json.loads((STORED / f"{name}-snapshot-1.json").read_text())


def tree_of(name):
    return bt.load(STORED / f"{name}.xml", {"Work": Work, "Say": Say})


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_is_where_an_unbroken_run_would_be(name):
    tree = tree_of(name)
    restored, unbroken = tree.restore(saved(name), []), tree.spawn([], seed=1)
    assert [unbroken.tick(), unbroken.tick()] == [bt.RUNNING] * 2
    assert restored.snapshot() == unbroken.snapshot()
    assert [restored.tick() for _ in range(3)] == [bt.RUNNING, bt.RUNNING, bt.SUCCESS]


def test_a_running_leaf_gets_its_ports_as_corrected():
    agent = tree_of("scripts").restore(saved("scripts"), [])
    agent.tick()
    assert (agent.context[0]["label"], agent.context[0]["speed"]) == ("12", 2)


def test_a_crowd_is_where_an_unbroken_run_would_be():
    tree = tree_of("parallel")
    restored, unbroken = tree.restore(saved("parallel-crowd")), tree.spawn_many(3, seed=1)
    unbroken.tick()
    unbroken.tick()
    unbroken[1].reset()
    assert restored.snapshot()["state"] == unbroken.snapshot()["state"]
    assert [restored.tick().tolist() for _ in range(6)] == [unbroken.tick().tolist() for _ in range(6)]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [("parallel", "4000", "3000"), ("scripts", "gain == 0.5", "gain != 0.5"), ("unmarked", '"1"', '"2"')],
)
def test_a_different_tree_is_still_refused(name, before, after):
    text = (STORED / f"{name}.xml").read_text()
    assert bt.loads(text, {"Work": Work}).restore(saved(name))
    with pytest.raises(bt.Error, match="different tree"):
        bt.loads(text.replace(before, after), {"Work": Work}).restore(saved(name))


def test_a_tree_that_was_not_read_from_xml_is_refused_as_different():
    with pytest.raises(bt.Error, match="different tree"):
        bt.build.tree(bt.build.wait(1)).restore(saved("unmarked"))


@pytest.mark.parametrize(
    "setter",
    [
        "<Inverter><Sequence><AlwaysFailure/>SET</Sequence></Inverter>",
        "<Fallback><AlwaysSuccess/>SET</Fallback>",
        '<Sequence _successIf="true">SET</Sequence>',
        '<AlwaysSuccess _onFailure="mode := 0"/>',
    ],
)
def test_a_key_that_may_have_been_passed_over_still_matches_no_case(setter):
    setter = setter.replace("SET", '<SetBlackboard output_key="mode" value="0"/>')
    check = '<BlackboardCheckInt value_A="{mode}" value_B="0"><AlwaysSuccess/></BlackboardCheckInt>'
    tree = bt.loads(f'<root><BehaviorTree ID="M"><Sequence>{setter}{check}</Sequence></BehaviorTree></root>')
    assert tree.spawn().tick() is bt.FAILURE
