import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import bt_critters as bt
from bt_critters.authoring.scenarios.suite import Suite, unvisited
from bt_critters.base.files import shipped

TREE = """\
blackboard: {health: 100, level: 0.0}
shared: {alarm: false}
tree:
  reactive_selector:
    - {name: Flee, when: health < 20, do: flee(speed=2)}
    - {name: Look, when: shared.alarm, set: level += danger() + context.light}
    - do: walk('home')
"""


@pytest.fixture
def write(tmp_path):
    """Writes one scenario, whose first step is on line 4."""

    def write(*steps, tree=TREE):
        (tmp_path / "t.yaml").write_text(tree)
        path = tmp_path / "t.scenario.yaml"
        path.write_text("scenarios:\n- name: It\n  steps:\n" + "".join(f"  - {step}\n" for step in steps))
        return path

    return write


def test_a_scenario_scripts_the_host_and_passes(write):
    path = write(
        "{answers: {walk: Running}, ticks: 3, expect: {status: running, actions: [walk(home)], halted: []}}",
        "{set: {health: 5}, expect: {actions: flee(speed=2), halted: [walk]}}",
        "expect: {nodes: {Flee: success, Look: idle}}",
        "{set: {health: 50, shared.alarm: true}, values: {danger: 0.1}, context: {light: 0.2}}",
        "{ticks: 0, expect: {variables: {level: 0.3}}}",
        "{set: {shared.alarm: false}, ticks: 0}",
        "{answers: {walk: [false, running]}, expect: {status: [failure, running]}}",
        "{halt: true, ticks: 0, expect: {halted: [walk]}}",
    )
    [result] = Suite(path).run_all()
    assert result.passed, str(result)


@pytest.mark.parametrize(
    ("expect", "message"),
    [
        ("status: failure", "expected failure, but got success"),
        ("status: [running, success]", "expected running, success, but got success, success"),
        ("actions: []", "expected actions [], but got [walk('home')]"),
        ("actions: [walk(work)]", "but got [walk('home')]"),
        ("actions: [walk()]", "but got [walk('home')]"),
        ("actions: [flee]", "but got [walk('home')]"),
        ("halted: [walk]", "expected halted [walk], but got []"),
        ("variables: {health: 99}", "expected health = 99, but got 100"),
        ("nodes: {Flee: idle}", "expected `Flee` to be idle, but got failure"),
    ],
)
def test_each_expectation_can_fail_with_its_line_and_the_reason(write, expect, message):
    [result] = Suite(write("{}", f"expect: {{{expect}}}")).run_all()
    assert not result.passed
    assert result.failures[0].position.line == 5
    assert message in str(result)
    assert "health < 20 is false, health = 100" in str(result)


@pytest.mark.parametrize(
    ("setting", "message"), [("values: {}", "add `values: {danger: ...}`"), ("values: {danger: 1}", "light")]
)
def test_a_tick_that_raises_fails_the_scenario(write, setting, message):
    [result] = Suite(
        write(f"{{set: {{shared.alarm: true}}, {setting}, expect: {{status: success}}}}")
    ).run_all()
    assert not result.passed
    assert message in str(result)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("set: {helth: 1}", "did you mean `health`"),
        ("set: {alarm: true}", "shared.alarm"),
        ("set: {health: 0.5}", "cannot hold this"),
        ("answers: {wlak: running}", "did you mean `walk`"),
        ("answers: {danger: true}", "put it under `values:`"),
        ("answers: {walk: runing}", "'running'"),
        ("values: {walk: 1}", "no query `walk`"),
        ("expect: {actions: [flea]}", "did you mean `flee`"),
        ("expect: {actions: [flee(1 + 1)]}", "not a plain value"),
        ("expect: {actions: ['flee(vec2(1, 1))']}", "a vector as a list"),
        ("expect: {nodes: {Fle: idle}}", "did you mean `Flee`"),
        ("expect: {state: success}", "did you mean `status`"),
        ("{ticks: 3, expect: {status: [success, success]}}", "3 ticks, but expects 2"),
        ("tick: 2", "did you mean `ticks`"),
        ("ticks: 1000001", "1000000"),
        ("dt: -1", "greater than or equal to 0"),
    ],
)
def test_a_mistake_in_the_file_is_refused_on_its_line(write, step, message):
    [finding] = bt.check(write(step, "expect: {status: success}"))
    assert finding.position.line == 4
    assert message in str(finding)


def test_keys_may_be_in_any_case_and_a_blank_list_is_empty(write):
    [result] = Suite(write("{Set: , Ticks: '2', EXPECT: {Actions: }}")).run_all()
    assert "at time 2, expected actions [], but got [walk('home'), walk('home')]" in str(result)


def test_a_scenario_must_expect_something(write):
    with pytest.raises(bt.FileError, match="cannot fail"):
        Suite(write("ticks: 3"))


def test_a_newer_format_is_refused(write):
    path = write("later: 1")
    path.write_text("format: 2\n" + path.read_text())
    with pytest.raises(bt.FileError, match="format 1, not 2"):
        Suite(path)


def test_the_stored_format_still_runs():
    [result] = Suite(Path(__file__).parents[1] / "stored/authoring/door.scenario.yaml").run_all()
    assert result.passed, str(result)


def test_rules_can_be_scripted(write):
    path = write("{answers: {a: failure}, expect: {status: failure}}", tree="tree: {rules: [{do: a}]}")
    assert Suite(path).run(0).passed


def test_scenarios_do_not_affect_each_other(write):
    path = write("expect: {variables: {shared.alarm: false}}", "{set: {shared.alarm: true}, ticks: 0}")
    suite = Suite(path)
    assert [suite.run(0).passed, suite.run(0).passed] == [True, True]


def test_the_command_reports_and_draws_coverage(cli, write, tmp_path):
    path = write("{set: {health: 1}, expect: {status: success}}")
    outcome = cli("test", tmp_path / "t.yaml", "--draw", tmp_path / "coverage.svg")
    assert outcome.code == 0
    assert "Coverage: 2 of 4 nodes (50%)" in outcome.out
    assert "t.yaml:6:7: never ran: Look" in outcome.out
    assert "<svg" in (tmp_path / "coverage.svg").read_text()
    write("expect: {status: failure}")
    outcome = cli("test", tmp_path)
    assert (outcome.code, "FAIL  It" in outcome.out, outcome.err.startswith(f"{path}:4:")) == (1, True, True)


def test_a_node_whose_guard_never_held_is_not_covered(write):
    suite = Suite(write("{set: {health: 1}, answers: {flee: failure}, expect: {status: success}}"))
    suite.run_all()
    assert [place.node.label for place in unvisited(suite.tree, suite.visits)] == ["Look"]


def test_finding_no_scenarios_is_a_failure(cli, tmp_path):
    assert cli("test", tmp_path).code == 1
    shutil.copy(shipped("trees") / "guard.yaml", tmp_path)
    assert "has no scenarios" in cli("test", tmp_path / "guard.yaml").err


def test_the_shipped_scenarios_reach_every_node(cli):
    outcome = cli("test", *shipped("trees").glob("*.scenario.yaml"))
    assert outcome.code == 0
    assert outcome.out.count("(100%)") == outcome.out.count("Coverage") >= 6


def test_pytest_collects_scenario_files(write, tmp_path, monkeypatch):
    write("expect: {status: failure}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "bt_critters"], cwd=tmp_path, capture_output=True
    )
    assert b"FAILED t.scenario.yaml::It" in ran.stdout
    assert b"expected failure, but got success" in ran.stdout


ERRAND = "tree: {sequence: [{do: go(to=1)}, {check: far(2) > far(3)}, {do: go(to=2)}]}"


def test_an_entry_with_arguments_wins_over_the_bare_name(write):
    path = write(
        "{answers: {go(to=2): running, go: success}, values: {far(2): 9, far: 1}, expect: {status: running}}",
        "{answers: {go( to = 2 ): failure}, expect: {status: failure, actions: [go(to=2)]}}",
        "{values: {far(3): 10}, expect: {status: failure, actions: [go(to=1)]}}",
        tree=ERRAND,
    )
    [result] = Suite(path).run_all()
    assert result.passed, str(result)


@pytest.mark.parametrize("setting", ["answers: {go(2): failure}", "values: {far(n=2): 1}"])
def test_an_entry_that_no_call_could_match_is_an_error(write, setting):
    with pytest.raises(bt.FileError, match="never passes these arguments"):
        Suite(write(f"{{{setting}, expect: {{status: failure}}}}", tree=ERRAND))


def test_a_port_is_compared_by_its_value(write):
    tree = "blackboard: {goal: 4}\ntree: {do: plan(port(goal))}"
    assert Suite(write("expect: {actions: [plan(4)]}", tree=tree)).run(0).passed


GRAZER = """\
critter: {memsize: 8}
tree:
  selector:
    - {when: energy < 100, sequence: [{set: "mem[7] += ahead(1); mem[4] = 1"}, {do: eat}, {do: serve(5)}]}
    - {when: nearby(0) == 0, do: forward}
"""


def test_a_scenario_plays_a_critters_world(write):
    path = write(
        "{values: {nearby: 0}, expect: {status: success, actions: [forward]}}",
        "{values: {nearby(0): -1}, expect: {status: failure, actions: [wait]}}",
        "{set: {energy: 50}, values: {ahead: -3}, expect: {status: running, actions: [eat]}}",
        "expect: {actions: [serve(5)], variables: {ENERGY: 50, 'mem[7]': -3}}",
        "{answers: {eat: failure}, values: {nearby(0): 0}, expect: {actions: [eat, forward]}}",
        tree=GRAZER,
    )
    [result] = Suite(path).run_all()
    assert result.passed, str(result)


@pytest.mark.parametrize("setting", ["values: {ahead(1): rock}", "set: {'mem[8]': 1}", "set: {energy: 0.5}"])
def test_what_a_critter_cannot_hold_is_an_error(write, setting):
    with pytest.raises(bt.FileError, match=r"cannot hold|no variable"):
        Suite(write(f"{{{setting}, expect: {{status: failure}}}}", tree=GRAZER))


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_a_rule_program_has_the_memory_that_it_would_have_in_the_world(tmp_path):
    (tmp_path / "c.txt").write_text(
        "PASS < 4 --> mem[7] := mem[7] + PASS + mem[99]  POSTURE := 40 * PASS  mem[0 - 1] := 5  SIZE := 9;\n"
        "mem[7] < 10 --> left;"
    )
    world = bt.CritterWorld(5, 5, manna=False)
    [critter] = world.add_critters(tmp_path / "c.txt", 1)
    steps = []
    for action in ("left", "wait"):
        world.step()
        held = {f"mem[{slot}]": value for slot, value in enumerate(critter.memory) if slot != 4}
        steps.append({"expect": {"actions": [action], "variables": held}})
    path = tmp_path / "c.scenario.yaml"
    path.write_text(json.dumps({"tree": "c.txt", "scenarios": [{"name": "It", "steps": steps}]}))
    [result] = Suite(path).run_all()
    assert result.passed, str(result)
