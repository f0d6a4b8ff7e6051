# A table is easier to read with one case on each line.
# ruff: noqa: E501

import pytest

from bt_critters.authoring.verification.verifier import verify
from bt_critters.base.files import shipped

HEALTH = "blackboard: {health: 100, n: 0, mode: a, items: [1, 2]}\n"

MISTAKES = {
    "a shadowed guard": (
        "{reactive_selector: [{when: health < 50, running: }, {name: Flee, when: health < 20, do: flee}]}",
        "never-runs", "`Flee` can never run: whenever it is reached, `health < 20` is false",
    ),
    "a case that nothing sets": (
        "{switch: mode, cases: {a: {set: mode = 'b'}, b: success, c: {do: rest}}}",
        "never-runs", "`do: rest` can never run",
    ),
    "an undone guard": (
        "{when: n == 0, cooldown: 20, child: {sequence: [{set: n = 3}, {wait: 1.5}, {do: rest}]}}",
        "never-finishes", "`wait: 1.5` can start, but can never finish",
    ),
    "a short timeout": ("{timeout: 2, child: {wait: 5}}", "never-finishes", "`wait: 5` can start"),
    "a division by zero": ("{set: n = 100 // health}", "raises", "division by zero"),
    "an index past the end": ("{sequence: [{do: 'go(items[n])'}, {set: n += 1}]}", "raises", "outside the list"),
    "phases that overlap": (
        "{switch: mode, cases: {a: {when: health < 50, sequence: [{wait: 2}, {set: mode = 'b'}]},"
        " b: {when: health > 30, set: mode = 'a'}}}",
        "flips", "`mode` can flip for ever",
    ),
    "phases with two causes": (
        "{switch: mode, cases: {a: {when: health < 50, set: mode = 'b'}, b: {when: not seen(), set: mode = 'a'}}}",
        "flips", "`mode` can flip for ever",
    ),
    "no gap between thresholds": (
        "{name: Day, reactive_selector: [{when: n < 1, parallel: [{set: n += 1}, {do: rest}]},"
        " {parallel: [{set: n -= 1}, {do: work}]}]}",
        "flips", "the children of `Day` can halt each other for ever",
    ),
}  # fmt: skip

SOUND = {
    "a traffic light": "{switch: mode, cases: {a: {sequence: [{wait: 2}, {set: mode = 'b'}]},"
    " b: {sequence: [{wait: 2}, {set: mode = 'a'}]}}}",
    "a gap between thresholds": "{if: mode == 'a', then: {when: health < 30, set: mode = 'b'},"
    " else: {when: health > 50, set: mode = 'a'}}",
    "a flag around an action": "{when: health > 0, sequence: [{set: n = 1}, {check: n}, {do: go}, {set: n = 0}]}",
    "a guarded division": "{when: health != 0, set: n = 100 // health}",
}


@pytest.mark.parametrize(("tree", "kind", "message"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_found_with_no_promises(files, tree, kind, message):
    [mistake] = verify(files(f"{HEALTH}tree: {tree}").with_name("tree.yaml")).findings
    assert mistake.kind == kind
    assert message in mistake.finding.message
    assert bool(mistake.story) == (kind in ("raises", "flips"))


@pytest.mark.parametrize("tree", SOUND.values(), ids=SOUND)
def test_a_sound_tree_gets_no_finding(files, tree):
    report = verify(files(f"{HEALTH}tree: {tree}"))
    assert (report.findings, report.unsettled) == ([], 0)


def test_a_node_of_a_subtree_need_run_in_only_one_use(files):
    subtrees = "subtrees: {s: {params: [k], tree: {when: k > 0, do: go}}}\n"
    assert verify(files(subtrees + "tree: {selector: [{use: s(0)}, {use: s(1)}]}")).findings == []
    assert len(verify(files(subtrees + "tree: {selector: [{use: s(0)}, {use: s(-1)}]}")).findings) == 1


def test_a_generator_that_is_always_halted_never_finishes(files):
    def chant(agent):
        yield

    path = files(HEALTH + "tree: {when: n == 0, sequence: [{set: n = 1}, {do: chant}]}")
    assert verify(path).findings == []
    assert [mistake.kind for mistake in verify(path, {"chant": chant}).findings] == ["never-finishes"]


def test_findings_fail_only_a_strict_run_and_a_raising_tick_is_written_out(cli, files, tmp_path):
    path, found = files(HEALTH + "tree: {set: n = 100 // health}"), tmp_path / "found.scenario.yaml"
    assert [cli("verify", path, *more).code for more in (["-o", found], ["--strict"])] == [0, 1]
    assert "division by zero" in cli("test", found).err
    assert "would replace it" in cli("verify", path, "-o", path).err.replace("│", "").replace(
        "\n", " "
    ).replace("  ", " ")


@pytest.mark.parametrize("name", ["fetch.yaml", "critters/forager.yaml"])
def test_generated_scenarios_reach_every_node(cli, tmp_path, name):
    code, out, _ = cli("test", shipped("trees") / name, "--generate", tmp_path / "all.scenario.yaml")
    assert code == 0
    assert "(100%)" in out
    assert out.count("  ok  ") <= 10


def test_generated_scenarios_fail_once_the_tree_changes(cli, files, tmp_path):
    tree = HEALTH + "tree: {sequence: [{check: health < 20}, {wait: 500}, {set: n = 1}, {do: flee(2)}]}"
    path, made = files(tree).with_name("tree.yaml"), tmp_path / "made.scenario.yaml"
    assert "(100%)" in cli("test", path, "--generate", made).out
    for old, new in (("flee(2)", "flee(3)"), ("n = 1", "n = 2"), ("500", "900")):
        files(tree.replace(old, new))
        assert cli("test", made).code == 1
