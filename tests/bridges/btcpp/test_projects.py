"""Trees that are spread over files, and the library that a file was written for."""

import warnings

import pytest

import bt_critters as bt
from tests.bridges.btcpp.test_btcpp_reader import ticks, xml

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")


def write(path, marker=' BTCPP_format="4"', more="", **trees):
    path.parent.mkdir(parents=True, exist_ok=True)
    bodies = "".join(f'<BehaviorTree ID="{name}">{body}</BehaviorTree>' for name, body in trees.items())
    path.write_text(f"<root{marker}>{more}{bodies}</root>")
    return path


def test_subtrees_are_found_beside_the_file_and_under_the_searched_folders(tmp_path, cli):
    main = write(tmp_path / "app/main.xml", Main='<SubTree ID="Near"/>')
    write(tmp_path / "app/near.XML", Near='<SubTree ID="Far" a="hello"/>')
    write(tmp_path / "app/twin.xml", Near='<SubTree a="hello"\nID="Far"/>')
    (tmp_path / "app/broken.xml").write_bytes(b"<launch \xff")
    (tmp_path / "app/old.xml").write_text('<root><!-- <BehaviorTree ID="Near"> --')
    far = write(tmp_path / "parts/deep/far.xml", marker="", Far='<Say text="{a}"/>')
    with pytest.raises(bt.FileError, match="`Far` is defined elsewhere"):
        bt.load(main).spawn()
    tree = bt.load(main, {"Say": lambda agent, text: text == "hello"}, search=[tmp_path / "parts"])
    agent = tree.spawn()
    assert agent.tick() == bt.SUCCESS
    write(far, Far="<AlwaysFailure/>")
    assert tree.reload_if_changed()
    assert agent.tick() == bt.FAILURE
    assert "FAILURE" in cli("run", main, "--search", tmp_path / "parts", "--steps", 1).out


def test_two_different_trees_of_one_id_are_an_error_where_it_is_used(tmp_path):
    write(tmp_path / "a.xml", Part="<AlwaysSuccess/>")
    write(tmp_path / "b.xml", Part="<AlwaysFailure/>", Other="<AlwaysSuccess/>")
    with pytest.raises(bt.FileError, match=r"b\.xml.*different tree named `Part`, at .*a\.xml"):
        bt.load(write(tmp_path / "main.xml", Main='<SubTree ID="Part"/>'))
    assert ticks(bt.load(write(tmp_path / "main.xml", Main='<SubTree ID="Other"/>')).spawn(), 1) == "S"
    settled = write(tmp_path / "main.xml", more='<include path="b.xml"/>', Main='<SubTree ID="Part"/>')
    assert ticks(bt.load(settled).spawn(), 1) == "F"


def test_a_project_runs_only_once_its_main_tree_is_named(tmp_path, cli):
    write(tmp_path / "trees.xml", Dive="<AlwaysFailure/>", Surface="<AlwaysSuccess/>")
    project = write(tmp_path / "missions.btproj", more='<include path="trees.xml"/>')
    assert "Surface" in bt.load(project).to_dot()
    with pytest.raises(bt.FileError, match="Dive, Surface"):
        bt.load(project).spawn()
    tree = bt.load(project, main="Surface")
    tree.reload()
    assert (tree.name, ticks(tree.spawn(), 1)) == ("Surface", "S")
    with pytest.raises(bt.FileError, match="did you mean `Surface`"):
        bt.load(project, main="surface")
    with pytest.raises(bt.FileError, match="no subtree named"):
        bt.loads("tree: success", main="Surface")
    assert "SUCCESS" in cli("run", project, "--main", "Surface", "--steps", 1).out
    assert "tree: success" in cli("convert", project, "--main", "Surface").out
    assert "Dive" not in cli("draw", project, "--main", "Surface").out
    assert "main one" not in "".join(map(str, cli("check", project, "--main", "Surface")))


def test_an_include_is_found_in_its_ros_package(tmp_path, monkeypatch):
    write(tmp_path / "src/arm/trees/grip.xml", Grip='<SubTree ID="Look"/>')
    write(tmp_path / "install/share/eyes/look.xml", Look="<AlwaysFailure/>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    includes = '<include ros_pkg="arm" path="trees/grip.xml"/><include ros_pkg="eyes" path="look.xml"/>'
    main = write(tmp_path / "src/robot/trees/main.xml", more=includes, Main='<SubTree ID="Grip"/>')
    assert ticks(bt.load(main).spawn(), 1) == "F"


def test_a_leaf_stands_for_a_subtree_that_is_nowhere():
    tree = bt.loads(
        xml('<SubTree ID="Move To" place="dock"/>'), {"Move_To": lambda agent, place: place == "dock"}
    )
    assert ticks(tree.spawn(), 1) == "S"


def test_nodes_that_only_version_4_has_reveal_it():
    inner = "<BehaviorTree ID='In'><ScriptCondition code=\"a == 'hello'\"/></BehaviorTree>"
    text = xml('<SubTree ID="In" a="hello"/>', inner, version=3)
    assert ticks(bt.loads(text).spawn(), 1) == "S"
    assert ticks(bt.loads(text, written_for="btcpp3").spawn(), 1) == "F"
    with pytest.raises(bt.Error, match="did you mean `jazzy`"):
        bt.loads(text, written_for="jazy")


@pytest.mark.parametrize(
    "node", ['<Action ID="Sleep"/>', "<Sleep/>", '<Sleep msec="5"/>', '<Script file="a"/>']
)
def test_version_3_leaves_the_names_of_later_nodes_to_the_user(node):
    leaves = dict.fromkeys(("Sleep", "Script"), lambda agent, **ports: False)
    assert ticks(bt.loads(xml(node, version=3), leaves).spawn(), 1) == "F"


@pytest.mark.parametrize(
    ("ports", "second", "answers"),
    [
        ('success_threshold="2"', "RF", "RF"),
        ('threshold="2"', "RF", "RS"),
        ('threshold="3"', "F", "F"),
    ],
)
def test_version_3s_parallel_recounts_in_order(ports, second, answers):
    replies = {"A": iter("RS"), "B": iter(second), "C": iter("S")}
    statuses = {status.name[0]: status for status in bt.Status}
    leaves = {name: lambda agent, left=left: statuses[next(left)] for name, left in replies.items()}
    agent = bt.loads(xml(f"<Parallel {ports}><A/><B/><C/></Parallel>", version=3), leaves).spawn()
    assert ticks(agent, len(answers)) == answers


@pytest.mark.parametrize(
    ("written_for", "more", "answer", "warns"),
    [
        (None, "", "S", True),
        ("jazzy", "", "S", False),
        ("lyrical", "", "F", False),
        (None, '<BehaviorTree ID="B"><PathHandlerSelector/></BehaviorTree>', "F", False),
    ],
)
def test_a_round_robin_wraps_by_the_release_of_nav2(written_for, more, answer, warns):
    replies = iter([False] * 4 + [True])
    recoveries = f"<RoundRobin>{'<AlwaysSuccess/>' * 4}</RoundRobin>"
    body = f'<RecoveryNode number_of_retries="6"><Go/>{recoveries}</RecoveryNode>'
    with warnings.catch_warnings(record=True, action="always") as warned:
        tree = bt.loads(xml(body, more), {"Go": lambda agent: next(replies)}, written_for=written_for)
    assert (ticks(tree.spawn(), 1), bool(warned)) == (answer, warns)


def test_a_search_that_finds_nothing_says_where_it_looked(tmp_path):
    main = write(tmp_path / "app/main.xml", Main='<SubTree ID="Far"/>')
    far = write(tmp_path / "parts/far.xml", Far="<AlwaysSuccess/>")
    far.write_text(far.read_text(), encoding="utf-16")
    with pytest.raises(bt.FileError, match=r"no XML file under .*parts has that ID; .* saved as UTF-8"):
        bt.load(main, search=[far.parent]).spawn()
