import contextlib
import warnings
from collections import deque
from enum import IntEnum
from pathlib import Path
from random import Random

import pytest

import bt_critters as bt

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


def xml(body, more="", version=4):
    marker = ' BTCPP_format="4"' * (version == 4)
    main = f'<BehaviorTree ID="Main">\n{body}\n</BehaviorTree>'
    return f'<root{marker} main_tree_to_execute="Main">\n{main}{more}</root>'


def ticks(agent, count, dt=1):
    return "".join(agent.tick(dt).name[0] for _ in range(count))


def error_of(text, leaves=None):
    with pytest.raises(bt.FileError) as raised:
        bt.loads(text, leaves)
    return raised.value


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("1 + 2 * 3 - -1", 8),
        ("7 / 2", 3.5),
        ("0x1F & 0x3 | 8", 11),
        ("6 ^ 3 & 1", 7),
        ("~5", -6),
        ("1 | 2 == 3", True),
        ("1 < 2 < 2", False),
        ("!0 + 1", 2),
        ("2 && 3", True),
        ("0 || 0 && 1", False),
        ("0 ? 1 : 0 ? 2 : 3", 3),
        ("'wp_'..(1+1)..'_'..0.5", "wp_2_0.500000"),
        ("'a;b' + '\\'", "a;b\\"),
        ("1e3", 1000.0),
        ("010", 10),
        ("'__import__(1)'", "__import__(1)"),
    ],
)
def test_scripts(script, value):
    text = xml(f'<Script code="x := {script}"/>')
    for source in (text, bt.loads(text).to_yaml()):
        agent = bt.loads(source).spawn()
        agent.tick()
        assert (agent.blackboard.x, type(agent.blackboard.x)) == (value, type(value))


def test_a_key_has_a_plain_type_only_where_the_tree_proves_it():
    code = "n := 0; n += 1; r := n; r /= 2; t := 'a'; ok := n > 1; "
    code += "mixed := 1; mixed := t; copy := given; own := own"
    tree = bt.loads(xml(f'<Sequence><Script code="{code}; lent := 0"/><Use it="{{lent}}"/></Sequence>'))
    types = {name: str(variable.type) for name, variable in tree.definition.blackboard.items()}
    objects = dict.fromkeys(("mixed", "copy", "given", "own", "lent"), "object")
    assert types == {"n": "int", "r": "float", "t": "text", "ok": "bool", **objects}


def test_keys_that_the_host_must_give_are_named_in_a_warning():
    with pytest.warns(bt.FileWarning, match=r":3:24: warning: .*`mode`, `LIMIT`"):
        tree = bt.loads(xml("<ScriptCondition code=\"mode == 'on' && 2 < LIMIT\"/>"))
    assert dict(tree.spawn().blackboard) == {"mode": "", "LIMIT": 0}
    assert tree.spawn(blackboard={"mode": "on", "LIMIT": 2.5}).tick() == bt.SUCCESS


def test_a_stored_number_still_equals_its_text():
    body = '<SetBlackboard output_key="x" value="1"/>'
    body += "<ScriptCondition code=\"x == '1' && x == 1 && '2' != x\"/>"
    assert bt.loads(xml(f"<Sequence>{body}</Sequence>")).spawn().tick() == bt.SUCCESS


def test_names_that_python_cannot_use_are_respelt():
    seen = {}
    body = '<Action ID="nav::Go" in="{dt}" agent="{_x}" a-b="{x}" c="{2 d}"/>'
    tree = bt.loads(xml(body), {"nav__Go": lambda agent, **ports: seen.update(ports)})
    tree.spawn(blackboard={"dt_": 1, "x_": 2, "x": 3, "n2_d": 4}).tick()
    assert seen == {"in_": 1, "agent_": 2, "a_b": 3, "c": 4}


def test_literals_take_the_type_that_the_model_states_or_else_that_they_spell():
    seen = {}
    ports = '<input_port name="s" type="std::string"/><input_port name="d" type="double"/>'
    model = f'<TreeNodesModel><Action ID="Go">{ports}</Action></TreeNodesModel>'
    text = xml('<Go s="42" d="2" a="-3" b="0.5" c="True" e="007" f="1;2" g="é &quot;\'"/>', model)
    bt.loads(text, {"Go": lambda agent, **ports: seen.update(ports)}).spawn().tick()
    assert repr(seen) == repr(
        {"s": "42", "d": 2.0, "a": -3, "b": 0.5, "c": True, "e": "007", "f": "1;2", "g": "é \"'"}
    )


def annotated(agent, path: bt.Port):
    path.value = [1, 2]


def quoted(agent, path: "bt.Port | None" = None):
    path.value = [1, 2]


def plain(agent, path):
    path.value = [1, 2]


@pytest.mark.parametrize(
    ("plan", "described"), [(annotated, False), (quoted, False), (plain, True), (annotated, True)]
)
def test_an_output_port_is_written_through_a_remapping(plan, described):
    model = '<TreeNodesModel><Action ID="Plan"><output_port name="path"/></Action></TreeNodesModel>'
    inner = '<BehaviorTree ID="Inner"><Plan path="{result}"/></BehaviorTree>'
    text = xml(
        '<Sequence><SubTree ID="Inner" result="{route}"/><Go route="{=}"/></Sequence>',
        inner + model * described,
    )
    for source in (text, bt.loads(text).to_yaml()):
        agent = bt.loads(source, {"Plan": plan, "Go": lambda agent, route: route == [1, 2]}).spawn()
        assert (agent.tick(), agent.blackboard.route) == (bt.SUCCESS, [1, 2])


def test_an_output_port_needs_a_key():
    assert "needs a variable" in str(error_of(xml('<Plan path="here"/>'), {"Plan": annotated}))


def test_each_use_of_a_subtree_keeps_its_own_keys():
    inner = '<BehaviorTree ID="Count up"><Script code="n += 1; out := n"/></BehaviorTree>'
    port = '<input_port name="n" default="10"/>'
    model = f'<TreeNodesModel><SubTree ID="Count up">{port}</SubTree></TreeNodesModel>'
    uses = '<SubTree ID="Count up" out="{a}"/><SubTree ID="Count up" n="0" out="{b}"/>'
    agent = bt.loads(xml(f"<Sequence>{uses}</Sequence>", inner + model)).spawn()
    ticks(agent, 2)
    assert (agent.blackboard.a, agent.blackboard.b) == (12, 2)
    assert "needs a value for its port `n`" in str(
        error_of(xml(uses[:34], inner + model.replace(' default="10"', "")))
    )


def test_uses_that_touch_the_same_keys_share_one_subtree():
    inner = '<BehaviorTree ID="Inner"><Go to="{goal}"/></BehaviorTree>'
    uses = '<SubTree ID="Inner" _autoremap="true"/><SubTree ID="Inner" goal="{goal}"/><SubTree ID="Inner"/>'
    assert list(bt.loads(xml(f"<Sequence>{uses}</Sequence>", inner)).definition.subtrees) == [
        "Inner",
        "Inner_2",
    ]


def test_version_3_calls_a_subtree_by_its_tag():
    inner = '<BehaviorTree ID="Inner"><SetBlackboard output_key="a" value="5"/></BehaviorTree>'
    agent = bt.loads(xml('<Inner a="b"/>', inner, version=3)).spawn()
    agent.tick()
    assert agent.blackboard.b == 5


def test_includes_are_found_from_the_including_file(tmp_path):
    (tmp_path / "parts").mkdir()
    tree = '<root BTCPP_format="4"><include path="{}"/><BehaviorTree ID="{}">{}</BehaviorTree></root>'
    (tmp_path / "main.xml").write_text(tree.format("parts\\a.xml", "Main", '<SubTree ID="A"/>'))
    (tmp_path / "parts/a.xml").write_text(tree.format("b.xml", "A", '<SubTree ID="B"/>'))
    (tmp_path / "parts/b.xml").write_text(tree.format("../main.xml", "B", "<AlwaysFailure/>"))
    assert bt.load(tmp_path / "main.xml").spawn().tick() == bt.FAILURE


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_a_reload_notices_an_include_that_appears(tmp_path):
    (tmp_path / "main.xml").write_text(xml("<AlwaysSuccess/>", '<include path="late.xml"/>'))
    tree = bt.load(tmp_path / "main.xml")
    assert not tree.reload_if_changed()
    (tmp_path / "late.xml").write_text("<root><TreeNodesModel/></root>")
    assert tree.reload_if_changed()


def test_with_no_main_tree_the_one_that_nothing_calls_is_used():
    trees = '<BehaviorTree ID="A"><Go/></BehaviorTree><BehaviorTree ID="B"><SubTree ID="A"/></BehaviorTree>'
    with warnings.catch_warnings(action="error"):
        assert bt.loads(f'<root BTCPP_format="4">{trees}</root>').name == "B"
    with pytest.warns(bt.FileWarning, match="which tree is the main one"):
        bt.loads(f'<root>{trees}<BehaviorTree ID="C"><Go/></BehaviorTree></root>')


@pytest.mark.parametrize("queue", [[4, 5], deque([4, 5]), "4;5", (4, 5)])
def test_a_loop_uses_up_its_queue(queue):
    seen = []
    text = xml('<LoopInt queue="{queue}" value="{n}"><Go n="{n}"/></LoopInt>')
    agent = bt.loads(text, {"Go": lambda agent, n: seen.append(n)}).spawn(blackboard={"queue": queue})
    assert (ticks(agent, 4), seen) == ("RRSS", [4, 5])


class Colour(IntEnum):
    RED = 7


@pytest.mark.parametrize(
    ("value", "answer"), [(1, "S"), ("1", "S"), (1.0, "S"), (Colour.RED, "F"), ("RED", "F"), (2, "R")]
)
def test_a_switch_compares_as_text_number_or_enum(value, answer):
    cases = '<AlwaysSuccess/><AlwaysFailure/><Sleep msec="9"/>'
    body = f'<Switch2 variable="{{x}}" case_1="1" case_2="RED">{cases}</Switch2>'
    assert ticks(bt.loads(xml(body)).spawn(blackboard={"x": value}), 1) == answer


def test_ports_of_stock_nodes_can_be_keys():
    text = xml('<Repeat num_cycles="{n}"><Timeout msec="{t}"><Sleep msec="{s}"/></Timeout></Repeat>')
    tree = bt.loads(text)
    assert ticks(tree.spawn(blackboard={"n": 2, "t": 0, "s": 500}), 3, 0.5) == "RRS"
    assert ticks(tree.spawn(blackboard={"n": -1, "t": 500, "s": 500}), 2, 0.5) == "RF"


def test_a_persistent_sequence_keeps_its_place_in_a_key():
    text = xml(
        '<PersistentSequence current_child_idx="{i}"><AlwaysFailure/><Sleep msec="1"/></PersistentSequence>'
    )
    agent = bt.loads(text).spawn(blackboard={"i": 1})
    assert (ticks(agent, 1), agent.blackboard.i) == ("R", 1)
    assert (ticks(agent, 2), agent.blackboard.i) == ("SF", 0)


def test_on_halted_survives_a_snapshot():
    tree = bt.loads(xml('<Sleep msec="9000" _onHalted="stopped := true"/>'))
    agent = tree.spawn()
    agent.tick()
    twin = tree.restore(agent.snapshot())
    twin.halt()
    assert (agent.blackboard.stopped, twin.blackboard.stopped) == (False, True)


def test_files_as_people_save_them():
    body = '<!-- a -- b -->\n<ScriptCondition\tname="a"code="1 < 2 && 2 &lt; 3"/>'
    text = '\ufeff\n<?xml version="1.0" encoding="UTF-16"?>\n' + xml(body)
    assert bt.loads(text.replace("\n", "\r\n")).spawn().tick() == bt.SUCCESS


@pytest.mark.parametrize(
    ("body", "column", "words"),
    [
        ('<Script name="é" code="x := 1 +* 2"/>', 32, "has `*` where a value is needed"),
        ('<Go _skipIf="x = 1"/>', 14, "compare with `==`"),
        ("<Script code=\"x := 'a'..1+2\"/>", 19, "mixes text and an int"),
        ('<Script code="x y"/>', 17, "an operator or `;`"),
        ('<Go _skipif="x"/>', 5, "did you mean `_skipIf`"),
        ('<Repeat num_cycle="2"><Go/></Repeat>', 9, "did you mean `num_cycles`"),
        ('<Repeat num_cycles="two"><Go/></Repeat>', 21, "whole number"),
        ("<Repeat><Go/></Repeat>", 1, "has no `num_cycles`"),
        ("<Sequence/>", 1, "1 or more"),
        ("<Inverter><Go/><Go/></Inverter>", 1, "has 2 children"),
        ('<Parallel success_count="3"><Go/></Parallel>', 26, "no more than the 1 children"),
        ('<IfThenElse><Go _skipIf="x"/><Go/></IfThenElse>', 13, "can be skipped"),
        ("<Action/>", 1, "has no `ID`"),
        ('<SubTree ID="Main"/>', 1, "Main -> Main"),
        ("<Sequence><Go></Sequence>", 17, "close the `Go` from line 3"),
    ],
)
def test_errors_give_the_place_and_the_fix(body, column, words):
    error = error_of(xml(body))
    assert (error.position.line, error.position.column) == (3, column)
    assert words in str(error)


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ('<SubTree ID="Elsewhere"/>', "Elsewhere"),
        ('<RunOnce then_skip="{n}"><Go/></RunOnce>', "RunOnce"),
    ],
)
def test_what_cannot_be_translated_draws_and_checks_but_does_not_run_or_convert(body, name, cli, tmp_path):
    path = tmp_path / "tree.xml"
    path.write_text(xml(body))
    with pytest.warns(bt.FileWarning, match=name):
        tree = bt.load(path)
    assert name in tree.to_dot()
    assert cli("check", path).code == cli("draw", path).code == 0
    for refused in (tree.spawn, tree.to_yaml, lambda: bt.load(path, {"Go": lambda agent: None})):
        with pytest.raises(bt.FileError, match=rf"tree.xml:3:\d+: .*`{name}`"):
            refused()
    assert cli("convert", path, "-o", tmp_path / "tree.yaml").code == 1
    assert not (tmp_path / "tree.yaml").exists()


def doubling(levels):
    call = '<SubTree ID="T{0}"/>'
    trees = [
        f'<BehaviorTree ID="T{n}"><Sequence>{call.format(n + 1) * 2}</Sequence></BehaviorTree>'
        for n in range(levels)
    ]
    return xml(call.format(0), "".join(trees))


@pytest.mark.parametrize(
    "text",
    [
        '<!DOCTYPE root [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + xml('<Go x="&b;"/>'),
        '<!DOCTYPE root SYSTEM "tree.dtd">' + xml("<Go/>"),
        doubling(40),
        xml("<Inverter>" * 5000 + "<Go/>" + "</Inverter>" * 5000),
        xml(f'<Script code="x := {"(" * 4000}1{")" * 4000}"/>'),
        xml(f'<Script code="x := {"1+" * 4000}1"/>'),
        xml(f'<Script code="x := {"9" * 9000}"/>'),
    ],
    ids=["entities", "dtd", "doubling", "deep", "brackets", "long sum", "digits"],
)
def test_input_past_a_limit_is_refused(text):
    assert "limit" in error_of(text).message


def test_the_deepest_tree_can_hold_the_deepest_script():
    script = f'<ScriptCondition code="{"!" * 40}1"/>'
    assert bt.loads(xml("<Inverter>" * 99 + script + "</Inverter>" * 99)).spawn().tick() == bt.FAILURE


def test_a_newer_format_is_refused_by_name():
    assert "formats 3 and 4, not `5`" in str(error_of(xml("<Go/>").replace('"4"', '"5"')))


DAMAGE = "<>&\"'{}=@/!-. \n\0é²\ud800x1"
SAMPLE = xml(
    '<Sequence _while="a < 2 && b != \'x\'"><SubTree ID="In" k="{a}"/>'
    '<Repeat num_cycles="2"><Go p="1"/></Repeat></Sequence>',
    '<BehaviorTree ID="In"><Script code="k := k ? 1.5 : 0x2 .. -k"/></BehaviorTree>',
)


def test_a_damaged_file_loads_or_gets_an_error_of_ours():
    chance, loaded = Random(0), 0
    for _ in range(400):
        start, inserted = chance.randrange(len(SAMPLE)), chance.choices(DAMAGE, k=chance.randrange(3))
        with contextlib.suppress(bt.Error):
            damaged = SAMPLE[:start] + "".join(inserted) + SAMPLE[start + chance.randrange(3) :]
            loaded += bool(bt.loads(damaged).plan.places)
    assert 60 < loaded < 340


def test_a_threshold_from_a_key_cannot_be_above_the_number_of_children():
    tree = bt.loads(xml('<Parallel success_count="{n}"><AlwaysSuccess/></Parallel>'))
    assert tree.spawn(blackboard={"n": 1}).tick() == bt.SUCCESS
    with pytest.raises(bt.Error, match="is 2, and must be no more than the 1 children"):
        tree.spawn(blackboard={"n": 2}).tick()


def test_stubs_fit_every_call(cli, tmp_path):
    model = '<TreeNodesModel><Action ID="Plan"><output_port name="path"/></Action></TreeNodesModel>'
    body = (
        '<Sequence><Plan path="{p}" speed="1"/><Plan path="{p}" speed="0.5" mode="fast"/><Stop/></Sequence>'
    )
    (tmp_path / "tree.xml").write_text(xml(body, model))
    stubs = tmp_path / "stubs.py"
    assert cli("convert", tmp_path / "tree.xml", "-o", tmp_path / "tree.yaml", "--stubs", stubs).code == 0
    assert "def Plan(agent, *, path: bt.Port, speed: float, mode: str | None = None)" in stubs.read_text()
    stubs.write_text(stubs.read_text().replace("raise NotImplementedError", "return bool"))
    for name in ("tree.xml", "tree.yaml"):
        assert "SUCCESS" in cli("run", tmp_path / name, "--leaves", stubs, "--steps", 1).out


def test_the_example_delivers(cli):
    folder = Path(__file__).parents[3] / "examples/bridges"
    outcome = cli("run", folder / "courier.xml", "--leaves", folder / "courier_leaves.py", "--steps", 12)
    assert "the answer is SUCCESS. battery = 70, delivered = 3" in outcome.out


@bt.node_kind(
    "at_most",
    "decorator",
    bt.Form.NODE,
    bt.Field("times", bt.Form.COUNT, "How often the child may succeed.", required=True),
)
def at_most(plan):
    done = plan.slot("done", lifetime=bt.Lifetime.AGENT)
    with plan.when(done >= plan.count(plan.node.fields["times"])):
        plan.answer(bt.FAILURE)
    plan.assign(done, done + 1)
    plan.relay(plan.child())


@pytest.mark.parametrize("times", ["2", "{limit}"])
def test_a_users_kind_stands_for_the_control_node_of_its_name(times):
    body = (
        f'<Sequence><Script code="limit := 2"/><AtMost times="{times}"><AlwaysSuccess/></AtMost></Sequence>'
    )
    tree = bt.loads(xml(body), {}, kinds=[at_most])
    assert ticks(tree.spawn(), 3) == "SSF"
    assert ticks(bt.loads(tree.to_yaml(), kinds=[at_most]).spawn(), 3) == "SSF"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<AtMost><Go/></AtMost>", "has no `times`"),
        ('<AtMost times="1" time="1"><Go/></AtMost>', "has no port `time`"),
        ('<AtMost times="1"><Go/><Go/></AtMost>', "has 2 children"),
    ],
)
def test_its_ports_and_children_are_checked(body, message):
    with pytest.raises(bt.FileError, match=message):
        bt.loads(xml(body), kinds=[at_most])


@pytest.mark.parametrize(("loop", "item"), [("Double", 1.0), ("Bool", True), ("Int", 1), ("String", "1")])
def test_a_loops_items_have_its_type(loop, item):
    agent = bt.loads(xml(f'<Loop{loop} queue="1" value="{{x}}"><AlwaysSuccess/></Loop{loop}>')).spawn()
    agent.tick()
    assert (type(agent.blackboard.x), agent.blackboard.x) == (type(item), item)


def test_stubs_make_a_port_of_each_key_whose_direction_is_not_given(cli, tmp_path):
    (tmp_path / "tree.xml").write_text(xml('<Sequence><Plan path="{path}" hz="2"/><Go/></Sequence>'))
    assert cli("convert", tmp_path / "tree.xml", "--stubs", tmp_path / "stubs.py").code == 0
    assert "def Plan(agent, *, path: bt.Port, hz: int)" in (tmp_path / "stubs.py").read_text()


def test_an_included_model_says_which_ports_are_outputs(cli, tmp_path):
    ports = '<input_port name="goal"/><output_port name="path"/>'
    model = f'<root><TreeNodesModel><Action ID="Plan">{ports}</Action></TreeNodesModel></root>'
    (tmp_path / "nodes.xml").write_text(model)
    (tmp_path / "tree.xml").write_text(
        xml('<Plan goal="{goal}" path="{path}"/>', '<include path="nodes.xml"/>')
    )
    assert cli("convert", tmp_path / "tree.xml", "--stubs", tmp_path / "stubs.py").code == 0
    assert "def Plan(agent, *, goal, path: bt.Port)" in (tmp_path / "stubs.py").read_text()
