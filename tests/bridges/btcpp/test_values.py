"""What ports and scripts make of text, and when a key counts as written."""

import json

import pytest

import bt_critters as bt
from tests.bridges.btcpp.test_btcpp_reader import ticks, xml

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

MODEL = """<TreeNodesModel>
  <Action ID="Say"><input_port name="text" type="std::string"/></Action>
  <Action ID="Count"><input_port name="n" type="double"/></Action>
  <Condition ID="Spin">
    <input_port name="angle" type="double" default="2"/>
    <input_port name="topic" type="string" default="&quot;12&quot;"/>
    <output_port name="error" default="{error}"/>
  </Condition>
</TreeNodesModel>"""


@pytest.mark.parametrize(
    ("setting", "text", "number"),
    [
        ('<SetBlackboard output_key="p" value="1.10"/>', "1.10", 1.1),
        (
            '<SetBlackboard output_key="q" value="true"/><SetBlackboard output_key="p" value="{q}"/>',
            "true",
            True,
        ),
        ('<Script code="p := 7"/>', "7", 7),
        (
            '<SetBlackboard output_key="p" value="1.50"/><ScriptCondition code="p &gt; 1 && p == 1.5"/>',
            "1.50",
            1.5,
        ),
    ],
)
def test_a_text_port_gets_text_and_a_number_port_a_number(setting, text, number):
    source = xml(f'<Sequence>{setting}<Say text="{{p}}"/><Count n="{{p}}"/></Sequence>', MODEL)
    for written in (source, bt.loads(source).to_yaml()):
        seen = []
        leaves = dict.fromkeys(("Say", "Count"), lambda agent, seen=seen, **port: seen.extend(port.values()))
        assert ticks(bt.loads(written, leaves).spawn(), 1) == "S"
        assert repr(seen) == repr([text, number])


def test_a_leafs_annotation_says_that_a_port_is_text():
    seen = []

    def say(agent, text: str, n):
        seen.append((text, n))

    inner = '<BehaviorTree ID="In"><Say text="{p}" n="{p}"/></BehaviorTree>'
    body = '<Sequence><SubTree ID="In" p="101"/><Say text="1.10" n="1.10"/></Sequence>'
    bt.loads(xml(body, inner), {"Say": say}).spawn().tick()
    assert seen == [("101", 101), ("1.10", 1.1)]


def test_a_port_that_is_left_out_takes_the_models_default():
    def spin(agent, angle, topic, error):
        error.value = angle, topic

    agent = bt.loads(xml("<Spin/>", MODEL), {"Spin": spin}).spawn()
    agent.tick()
    assert repr(agent.blackboard.error) == "(2.0, '12')"
    assert (
        ticks(bt.loads(xml('<Spin angle="3"/>', MODEL), {"Spin": lambda agent, angle: angle == 3}).spawn(), 1)
        == "S"
    )


def test_a_condition_is_not_drawn_as_an_action():
    pictures = {
        bt.loads(xml(node, MODEL)).to_dot() for node in ('<Action ID="Wet"/>', '<Condition ID="Wet"/>')
    }
    assert len(pictures) == 2


@pytest.mark.parametrize(
    ("code", "given", "answer"),
    [
        ("a == 0; a == 1", {"a": 1}, "S"),
        ("a == 0; a == 1", {"a": 0}, "F"),
        ("b := a + 1; b == 2", {"a": 1}, "S"),
        ("a -= 1", {"a": 1}, "F"),
        ("0.1 + 0.2 == 0.3", {}, "S"),
        ("a * 3 != 0.3", {"a": 0.1}, "F"),
        ("a == 3", {"a": "3"}, "S"),
        ("a == b", {"a": "3", "b": "3.0"}, "F"),
    ],
)
def test_a_script_condition_is_its_last_statement(code, given, answer):
    assert ticks(bt.loads(xml(f'<ScriptCondition code="{code}"/>')).spawn(blackboard=given), 1) == answer


def test_a_key_with_no_value_does_not_match_zero():
    check = '<BlackboardCheckBool value_A="{done}" value_B="false"><AlwaysSuccess/></BlackboardCheckBool>'
    setting = '<ForceFailure><SetBlackboard output_key="done" value="false"/></ForceFailure>'
    assert ticks(bt.loads(xml(f"<Fallback>{check}{setting}</Fallback>", version=3)).spawn(), 2) == "FS"


@pytest.mark.parametrize(
    ("body", "idle"),
    [
        ('<WasEntryUpdated entry="{x}"/>', "F"),
        ('<WaitValueUpdate entry="x"><AlwaysSuccess/></WaitValueUpdate>', "R"),
    ],
)
def test_a_write_is_noticed_once_even_of_the_same_value(body, idle):
    tree = bt.loads(xml(body))
    agent, other = tree.spawn(), tree.spawn(blackboard={"x": 0})
    assert (ticks(agent, 1), ticks(other, 2)) == (idle, "S" + idle)
    for _ in range(2):
        agent.blackboard.x = 5
        assert (ticks(agent, 2), ticks(other, 1)) == ("S" + idle, idle)
    assert ticks(tree.restore(json.loads(json.dumps(agent.snapshot()))), 1) == idle
    agent.blackboard["x"] = 6
    assert ticks(tree.restore(agent.snapshot()), 2) == "S" + idle
    tree.reload(text=xml(body))
    assert ticks(agent, 2) == "S" + idle


def test_the_trees_own_writes_are_noticed():
    watcher = '<SkipUnlessUpdated entry="x"><Script code="seen += 1"/></SkipUnlessUpdated>'
    body = f'<Sequence><Script code="x := 1" _skipIf="quiet"/>{watcher}</Sequence>'
    agent = bt.loads(xml(body)).spawn()
    ticks(agent, 3)
    agent.blackboard.quiet = True
    ticks(agent, 3)
    assert agent.blackboard.seen == 3
