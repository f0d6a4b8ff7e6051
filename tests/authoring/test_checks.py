import json
from contextlib import suppress
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.base.files import shipped, source_from_text
from bt_critters.language.yaml.writer import write_yaml_tree
from tests.authoring.strategies import definitions


def messages(text, *leaves):
    return [finding.message for finding in bt.check(source_from_text(text), *leaves)]


def about(tree, *leaves):
    return messages(f"blackboard: {{x: 0}}  # for the host\ntree: {tree}", *leaves)


def slow(agent):
    yield


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (
            "{selector: [{set: x = 1}, {do: a}, {do: b}]}",
            ["`do: a` and the 1 after it, because `set: x = 1`"],
        ),
        ("{sequence: [failure, {wait: 3}]}", ["no tick gets to `wait: 3`"]),
        ("{selector: [{wait: 1}, {sequence: [running, {do: a}]}]}", ["no tick gets to `sequence`"]),
        ("{sequence: [{repeat: forever, child: {do: a}}, {do: b}]}", ["never succeeds"]),
        ("{selector: [{sequence: [success, {wait: 1}]}, {do: b}]}", ["never fails"]),
        ("{ordered_selector: [{force_success: {do: a}}, {do: b}]}", ["unreachable"]),
        ("{repeat: 0, child: {do: a}}", ["`repeat: 0` never runs it"]),
        ("{if: 1 > 2, then: {do: a}}", ["`1 > 2` is always false", "unreachable"]),
        ("{check: x > 1 or true}", ["is always true"]),
        ("{wait_until: not (x and false)}", ["is always true"]),
        ("{check: x < 5 and x > 10}", ["is always false"]),
        ("{check: x != 1 or x != 2}", ["is always true"]),
        ("{check: 3 < x < 2.5 and now > 1}", ["is always false"]),
        ("{check: x and not x}", ["is always false"]),
        ("{reactive_sequence: [{check: not x}, {set: x = 1}, {wait: 5}]}", ["makes `not x` false"]),
        ("{when: not x, sequence: [{set: x = 1}, {wait: 5}]}", ["makes `not x` false"]),
        ("{when: not x, cooldown: 9, child: {sequence: [{set: x = 1}, {wait: 5}]}}", ["makes `not x` false"]),
        ("{reactive_sequence: [{async_sequence: [{wait: 3}]}, {wait: 5}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{parallel: [{do: a}, {wait: x}]}, {wait: 5}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{cooldown: x, reset_when_left: true, child: {do: a}}, {do: b}]}", ["cools"]),
        ("{sequence_with_memory: [{wait: 1}, failure, {wait: 1}]}", ["`failure` before it never succeeds"]),
        ("{check: x > 1 and x < 2}", ["is always false"]),
        ("{check: x != 1.5}", ["is always true"]),
        ("{check: x == x}", ["is always true"]),
        ("{when: \"'x > 1'\", do: a}", ["is always true"]),
        ("{check: x == 'idle'}", ["type mismatch"]),
        ("{switch: x, cases: {idle: {do: a}}}", ["type mismatch"]),
        ("{reactive_sequence: [{wait: 2}, {do: work}]}", ["`do: work` would be restarted for ever"]),
        ("{reactive_sequence: [{sequence: [{do: a}, {wait: 1}]}, {wait: 9}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{repeat: 2, child: {do: a}}, {do: b}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{for_each: i in range(2), child: {do: a}}, {do: b}]}", ["restarted for ever"]),
        ("{reactive_sequence: [{cooldown: 5, child: {do: a}}, {do: b}]}", ["while it cools down"]),
        ("{reactive_selector: [{sequence: [{wait: 1}, {check: x}]}, {do: b}]}", ["each time to fail"]),
        ("{reactive_selector: [{retry: 3, child: {do: a}}, {do: b}]}", ["each time to fail"]),
    ],
)
def test_each_fault_gets_its_warning_and_no_other(tree, expected):
    found = about(tree)
    assert len(found) == len(expected), found
    assert all(part in message for part, message in zip(expected, found, strict=True)), found


@pytest.mark.parametrize(
    "tree",
    [
        "{selector: [{when: x, set: x = 1}, {do: a}]}",
        "{sequence: [{do: a}, running]}",
        "{while: true, child: {do: a}}",
        "{random_selector: [success, {do: a}]}",
        "{round_robin: [success, {do: a}]}",
        "{reactive_sequence: [{timeout: 9, child: {wait_until: now > 5}}, {do: work}]}",
        "{pipeline_sequence: [{wait: 2}, {do: work}]}",
        "{reactive_sequence: [{every: 5, child: {do: a}}, {do: work}]}",
        "{check: random() < 0.5}",
        "{check: x < inf and x > 9007199254740993}",
        "{when: x, sequence: [{set: x = 0}, {do: fire}]}",
        "{when: x, sequence: [{wait: 1}, {set: x = 0}]}",
        "{sequence: [{check: x}, {set: x = 0}, {wait: 1}]}",
        "{check: x > 1 and x < 3}",
        "{check: x == 1 or x == 2 or x % 2 == 0}",
        "{reactive_sequence: [{check: x > 0}, {set: x -= 1}, {wait: 5}]}",
        "{for_each: pi in range(5), child: {check: pi > 3}}",
        "{reactive_sequence: [{do: is_safe}, {do: work}]}",
        "{reactive_sequence: [{wait_until: x}, {do: work}]}",
        "{reactive_sequence: [{once: {wait: 2}}, {do: work}]}",
        "{reactive_sequence: [{ordered_sequence: [{wait: 1}]}, {do: work}]}",
        "{reactive_sequence: [{selector: [{check: x}, {wait: 2}]}, {do: work}]}",
        "{reactive_sequence: [{wait: 2}, {set: x = 1}]}",
        "{reactive_selector: [{sequence: [{check: x}, {wait: 1}, {do: a}]}, {do: b}]}",
        "{reactive_selector: [{when: x, retry: 3, child: {do: a}}, {do: b}]}",
    ],
)
def test_a_sound_tree_gets_no_warning(tree):
    assert about(tree) == []


comparisons = st.builds(
    "{} {} {}".format, st.sampled_from("xy"), st.sampled_from(["<", "<=", "==", "!="]), st.integers(0, 2)
)
conditions = st.recursive(
    comparisons | st.sampled_from(["x", "y", "x < y", "x % 2", "x * 2 == 1"]),
    lambda part: st.builds("({} {} {})".format, part, st.sampled_from(["and", "or", "and not"]), part),
    max_leaves=5,
)


@given(conditions)
def test_a_condition_called_constant_is_constant(condition):
    text = f"blackboard: {{x: 0.0, y: 0}}  # for the host\ntree: {{check: {condition}}}"
    tree, values = bt.loads(text), product([-1, 0, 0.5, 1, 1.5, 2, 3], range(-1, 4))
    results = {tree.spawn(blackboard={"x": x, "y": y}).tick() for x, y in values}
    for message in messages(text):
        assert results == {bt.SUCCESS if message.endswith("true") else bt.FAILURE}


def test_unused_subtrees_that_multiply_are_refused():
    doubling = ", ".join(f"s{n + 1}: {{sequence: [{{use: s{n}}}, {{use: s{n}}}]}}" for n in range(40))
    [message] = messages(f"subtrees: {{s0: success, {doubling}}}")
    assert "limit of 100,000 nodes" in message


def test_the_restart_that_is_warned_of_really_happens():
    text, leaves = "tree: {reactive_sequence: [{do: look}, {do: work}]}", {"look": slow, "work": slow}
    assert "`do: work` would be restarted for ever" in messages(text, leaves)[0]
    agent = bt.loads(text, leaves).spawn()
    assert {agent.tick() for _ in range(50)} == {bt.RUNNING}
    assert messages(text, {"look": lambda agent: True, "work": slow}) == []


def test_a_kind_of_ones_own_is_checked_by_what_it_does():
    @bt.node_kind("second_tick", "action", bt.Form.NOTHING)
    def second_tick(plan):
        begun = plan.slot("begun")
        with plan.when(begun):
            plan.answer(bt.SUCCESS)
        plan.assign(begun, 1)
        plan.answer(bt.RUNNING)

    text = source_from_text("tree: {reactive_sequence: [second_tick, {do: work}]}")
    assert "restarted for ever" in str(*bt.check(text, kinds=[second_tick]))


def test_a_class_that_is_never_running_may_stand_before_a_long_action():
    class Quick(bt.Action):
        def update(self, agent):
            return agent.now < 5

    class Slow(bt.Action):
        def update(self, agent):
            return bt.RUNNING if agent.now % 2 else bt.SUCCESS

    text = "tree: {reactive_sequence: [{do: look}, {do: work}]}"
    assert [len(messages(text, {"look": look, "work": slow})) for look in (Quick, Slow)] == [0, 1]


def test_an_argument_is_not_a_constant_condition():
    subtrees = "subtrees: {go: {params: [fast], tree: {if: fast, then: {do: run}, else: {do: walk}}}}"
    assert messages(f"{subtrees}\ntree: {{use: go(true)}}") == []


def test_variables_and_parameters_that_are_never_read():
    text = """
blackboard:
  read: 0
  written: [0]
  shadowed: 0
  output: 0  # The host shows this.
shared: {news: 0, idle: 0}
subtrees:
  go: {params: [shadowed, spare], tree: {do: walk(shadowed)}}
tree:
  sequence:
    - set: written[read] = 1; shared.news = 1
    - use: go(1, 2)
"""
    assert [message.split("`")[1] for message in messages(text)] == [
        "written",
        "shadowed",
        "shared.idle",
        "spare",
    ]


def test_a_variable_that_only_a_leaf_reads_is_not_reported(tmp_path):
    tree = tmp_path / "tree.yaml"
    tree.write_text("blackboard: {prey_kept: null, left_over: 0}\ntree: {do: hunt}")
    assert len(bt.check(tree)) == 2
    assert len(bt.check(tree, {"hunt": lambda agent: agent.blackboard.prey_kept})) == 1
    (tmp_path / "game.py").write_text("raise SystemExit(agent.blackboard['prey_kept'])")
    assert [finding.message for finding in bt.check(tree)] == ["the variable `left_over` is never read"]


def test_one_run_reports_everything_with_no_cascade():
    text = """\
blackboard:
  health: 1
  ammo: 1
  spare: 1
subtrees:
  unused: {params: [n], tree: {check: n > limit}}
tree:
  selector:
    - check: helth < 2
    - sequnce: [{check: ammo}]
    - use: nowhere
    - use: elsewhere
    - {retry: -1, child: {do: a}}
    - success
    - do: b
"""
    found = [(finding.position.line, finding.severity) for finding in bt.check(source_from_text(text))]
    assert found == [(4, "warning"), *((line, "error") for line in (6, 9, 10, 11, 12, 13)), (15, "warning")]


@pytest.mark.parametrize(
    "text",
    [
        "blackboard: {x: 0}\nsubtrees: {a: {params: [n], tree: {set: 'n[0] += 1'}}}",
        "params: [speed]\ntree: {do: walk(speed)}",
        "shared: {alarm: false}",
    ],
)
def test_a_file_for_including_needs_no_tree_or_arguments(text):
    assert messages(text) == []


def test_a_library_is_still_checked():
    assert messages("subtrees: {a: {check: typo}}") == ["unknown variable `typo`"]
    assert messages("name: empty") == ["this file has no `tree`"]


def test_critter_rules():
    def warnings(rules):
        return [finding.message for finding in bt.check(source_from_text(rules, "critter.txt"))]

    assert warnings("ahead[1] < -1 --> eat;\n1 = 1 --> POSTURE := 3 forward;") == []
    assert warnings("smell = 0 --> ENERGY := 9 mem[6] := 100 wait;") == [
        "this write is ignored: mem[4] (ENERGY) is read-only",
        "this write is ignored: a posture cannot be 100",
    ]
    assert [text.split(":")[0] for text in warnings("1 = 1 --> eat;\nsmell = 0 --> left;")] == [
        "constant condition",
        "unreachable",
    ]


def test_a_built_tree_is_checked_on_its_lines_of_python():
    [finding] = bt.check(bt.build.tree(bt.build.selector(bt.build.success(), bt.build.do("a"))))
    assert finding.position.source.name == __file__


@settings(max_examples=40)
@given(definitions())
def test_check_never_raises_and_finds_every_error_that_loading_does(definition):
    text = write_yaml_tree(definition)
    errors = [finding for finding in bt.check(source_from_text(text)) if finding.severity == "error"]
    loaded = None
    with suppress(bt.FileError):
        loaded = bt.Tree(definition)
    assert errors or loaded


def test_the_shipped_files_give_no_findings(cli):
    files = [path for path in shipped("trees").rglob("*") if path.suffix in (".yaml", ".txt")]
    outcome = cli("check", "--strict", *files)
    assert (outcome.code, outcome.err) == (0, "")
    assert len(files) >= 13


def test_the_command(cli, tmp_path):
    tree, leaves = tmp_path / "tree.yaml", tmp_path / "checked_leaves.py"
    tree.write_text("tree:\n  sequence: [{check: 1 < 2}, {do: atack}]")
    leaves.write_text("def attack(agent): ...")
    outcome = cli("check", tree)
    assert (outcome.code, outcome.out) == (0, "Checked 1 file: 1 warning.\n")
    assert outcome.err.startswith(f"{tree}:2:22: warning: constant condition")
    assert cli("check", tree, "--strict").code == 1
    outcome = cli("check", tree, tmp_path / "missing.yaml", "--leaves", leaves, "--json")
    report = json.loads(outcome.out)
    assert (outcome.code, report["errors"], report["warnings"]) == (1, 2, 1)
    assert report["findings"][1]["fix"] == "did you mean `attack`?"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("brain.yaml", "inputs: [a]\noutputs: [b]\nconnections:\n  a -> c: 1", "no node `c`"),
        ("world.yaml", "actors:\n  - {name: a, tree: gone.yaml}", "gone.yaml"),
        ("parts.yaml", "templates: {}\ndesigns:\n  a: {template: gone}", "gone"),
        ("world.txt", "name w\nsize 5 5\ncritter critter.txt 0 0 0", "read-only"),
        ("save.json", '{"format": "bt-critters/saved-world", "version": 1}', "damaged"),
        ("save.json", '{"format": "bt-critters/saved-critter-world", "version": 1}', "damaged"),
        ("leaves.py", "import math", "this is Python"),
    ],
)
def test_other_kinds_of_file_go_to_their_own_readers(tmp_path, name, text, message):
    (tmp_path / "critter.txt").write_text("smell = 0 --> SIZE := 2 wait;")
    (tmp_path / name).write_text(text)
    assert [message in finding.message for finding in bt.check(tmp_path / name)] == [True]


def test_a_brains_inputs_count_as_read():
    brain = "{inputs: {a: hunger / 2}, outputs: [eat], connections: {a -> eat: 1}}"
    assert messages(f"blackboard: {{hunger: 0}}\ntree: {{brain: {brain}, choose: [{{do: eat}}]}}") == []


def test_a_folder_stands_for_the_files_in_it_that_are_ours(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "there is no tree" in cli("check").err
    cli("new", ".")
    (tmp_path / "ci.yaml").write_text("jobs: {}")
    (tmp_path / "package.xml").write_text("<package/>")
    (tmp_path / "notes.txt").write_text("size matters --> a lot")
    assert cli("check") == (0, "Checked 2 files: all is well.\n", "")
    (tmp_path / "robot").mkdir()
    (tmp_path / "robot/broken.xml").write_text("<root><BehaviorTree></root>")
    assert cli("check", tmp_path).out == "Checked 3 files: 1 error.\n"


class Legs(bt.Module):
    name = "Legs"


def test_an_actor_world_is_checked_against_the_code(tmp_path):
    path = tmp_path / "world.yaml"
    path.write_text("actors:\n  - {name: a, modules: [Leggs]}")
    assert bt.check(path) == []
    assert "did you mean `Legs`" in str(*bt.check(path, {"Legs": Legs}))


def test_templates_are_checked_against_the_code(tmp_path):
    path = tmp_path / "parts.yaml"
    path.write_text("templates:\n  drill:\n    attributes: {Digging: {}}")
    assert bt.check(path) == []
    assert "no feature `Digging`" in str(*bt.check(path, {"Legs": Legs}))


def test_a_saved_world_is_checked_as_far_as_its_code_allows(tmp_path):
    world, actor, path = bt.FiniteWorld(steps=3), bt.Actor(), tmp_path / "save.json"
    actor.add(Legs())
    world.add(actor)
    world.save(path)
    assert bt.check(path, {"Legs": Legs}) == []
    assert [finding.severity for finding in bt.check(path)] == ["warning"]
    assert [finding.severity for finding in bt.check(path, {})] == ["error"]


def test_a_save_whose_leaves_or_processors_are_not_given_gets_a_warning(tmp_path):
    leaves = {"look": lambda agent: True}
    critters, actors, pulses = bt.CritterWorld(5, 5, leaves=leaves), bt.FiniteWorld(3), bt.FiniteWorld(3)
    critters.add_critters(bt.loads("critter: {}\ntree: {do: look}", leaves), 1)
    actors.add(bt.Actor(bt.TreeModule(bt.loads("tree: {do: look}", leaves))))
    pulses.processors["ring"] = print
    pulses.schedule("ring", after=2)
    for world in (critters, actors, pulses):
        world.save(tmp_path / "save.json")
        assert [finding.severity for finding in bt.check(tmp_path / "save.json")] == ["warning"], world


def test_a_saved_critter_world_is_checked(tmp_path):
    path = tmp_path / "save.json"
    bt.CritterWorld.scattered(5, 5, rocks=0.5, seed=1).save(path)
    assert bt.check(path) == []
    path.write_text(json.dumps(json.loads(path.read_text()) | {"population": {"width": 1}}))
    assert [finding.severity for finding in bt.check(path)] == ["error"]
