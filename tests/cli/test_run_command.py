import json

import pytest

import bt_critters as bt
from bt_critters.base.files import shipped
from bt_critters.cli.app import COMMANDS

TREE = "blackboard: {n: 0}\ntree:\n  sequence:\n    - {name: Count, do: count}\n    - wait: 1\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "tree.yaml").write_text(TREE)
    return tmp_path


def test_a_tree_runs_with_its_leaves(cli, project):
    (project / "counting.py").write_text("def count(agent):\n    agent.blackboard.n += 1\n")
    assert (
        "After 3 ticks, the answer is RUNNING. n = 2"
        in cli("run", "tree.yaml", "--leaves", "counting.py", "--steps", 3).out
    )
    outcome = cli("run", "tree.yaml", "--leaves", "counting.py", "--steps", 4, "--json")
    assert json.loads(outcome.out) == {
        "steps": 4,
        "time": 4,
        "status": "SUCCESS",
        "blackboard": {"n": 2},
        "shared": {},
    }


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "def count(agent):\n    return 1 / 0\n",
            ["faulty.py:2:12: ZeroDivisionError", "tree.yaml:4:25: raised by `do: count` in Count"],
        ),
        ("def count(agent:\n", ["faulty.py:1:10: SyntaxError"]),
        ("import no_such_module\n", ["faulty.py:1:1: ModuleNotFoundError"]),
        (
            "def cuont(agent): ...\n",
            ["tree.yaml:4:25: there is no leaf named `count`", "did you mean `cuont`"],
        ),
    ],
)
def test_a_fault_in_the_leaves_gives_its_line_and_no_traceback(cli, project, code, expected):
    (project / "faulty.py").write_text(code)
    outcome = cli("run", "tree.yaml", "--leaves", "faulty.py")
    assert outcome.code == 1
    assert [part for part in expected if part not in outcome.err] == []
    assert "Traceback" not in outcome.err


OGRE = """
blackboard: {health: 100}
groups: {pack: {hits: 0}}
events: {damaged: {amount: int}}
tree:
  reactive_selector:
    - {name: Flinch, on: damaged(amount), child: {set: health -= amount; pack.hits += 1}}
    - {when: enemies() > context.courage, do: flee}
    - {do: patrol, finally: {do: stop}}
"""


def test_with_no_leaves_stand_ins_answer_and_the_command_plays_the_host(cli, project):
    (project / "ogre.yaml").write_text(OGRE)
    cues = ("--set=patrol=running", "--send=3: damaged(7)", "--set=5:enemies=2", "--set=6: context.courage=3")
    outcome = cli("run", "ogre.yaml", "--steps", 6, *cues)
    assert "patrol=running" in outcome.err
    assert [line.split(None, 2)[::2] for line in outcome.out.splitlines()[:-1]] == [
        ["1", "do: patrol"],
        ["3", "finally do: stop, set: health -= amount; pack.hits += 1"],
        ["4", "do: patrol"],
        ["5", "finally do: stop, do: flee"],
        ["6", "do: patrol"],
    ]
    assert outcome.out.endswith("health = 93, pack.hits = 1\n")
    assert "Flinch: `damaged` came" in cli("run", "ogre.yaml", "--explain", *cues).out


@pytest.mark.parametrize(
    ("option", "told"),
    [
        ("--send=9: damged(1)", "did you mean `damaged`"),
        ("--send=9: damaged(much)", "does not fit"),
        ("--send=21: damaged(1)", "no tick 21"),
        ("--set=9: patrl=running", "did you mean `patrol`"),
        ("--set=patrol=runing", "did you mean `running`"),
    ],
)
def test_a_mistaken_cue_is_refused_before_the_run(cli, project, option, told):
    (project / "ogre.yaml").write_text(OGRE)
    outcome = cli("run", "ogre.yaml", option)
    assert (outcome.code > 0, outcome.out, told in outcome.err) == (True, "", True)


def test_help_lists_every_command_and_wrong_usage_exits_with_2(cli):
    listing = cli("--help").out
    assert all(f" {name} " in listing for name in COMMANDS)
    assert (cli("fly").code, cli("run").code) == (2, 2)


def test_set_gives_variables_their_first_values(cli, tmp_path):
    path = tmp_path / "tree.yaml"
    path.write_text("blackboard: {goal: null, code: a, speed: 1.0}\nshared: {alarm: false}\ntree: success")
    values = ("goal=[1, 2]", "code = 007", "speed=2", "shared.alarm=true")
    ended = json.loads(cli("run", path, "--json", *(f"--set={value}" for value in values)).out)
    assert ended["blackboard"] == {"goal": [1, 2], "code": "007", "speed": 2.0}
    assert ended["shared"] == {"alarm": True}
    assert "did you mean `speed`" in cli("run", path, "--set", "sped=1").err
    assert [cli("run", path, "--set", value).code for value in ("speed=fast", "speed")] == [1, 2]
    assert cli("run", shipped("trees") / "critters" / "forager.txt", "--set", "speed=1").code == 2


@pytest.mark.parametrize("command", ["run", "draw -o out.svg", "check", "test", "studio --no-browser"])
def test_a_ready_made_file_is_pointed_to_from_outside_a_clone(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    outcome = cli(*command.split(), "trees/guard.yaml")
    assert str(shipped("trees") / "guard.yaml") in outcome.err + outcome.out


def test_a_brain_is_not_taken_for_a_tree():
    with pytest.raises(bt.FileError, match="this brain file is not a tree"):
        bt.load(shipped("neural") / "forager_brain.yaml")


def test_an_action_whose_guard_is_false_is_not_listed(cli, tmp_path):
    path = tmp_path / "tree.yaml"
    path.write_text("tree: {selector: [{name: Flee, when: now > 5, wait: 2}, {name: Idle, wait: 2}]}")
    assert cli("run", path, "--steps", 1).out.split("\n")[0].split() == ["1", "RUNNING", "Idle"]


def test_a_lone_subtree_runs_with_an_action_for_the_subtree_that_it_is_passed(cli, project):
    (project / "moves.yaml").write_text("subtrees: {carefully: {params: [work], use: work}}")
    assert "SUCCESS  do: dig" in cli("run", "moves.yaml", "--main", "carefully(dig)").out
