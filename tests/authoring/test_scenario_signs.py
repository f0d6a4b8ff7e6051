"""Scenarios that send events, wait for something, rule something out, or test one subtree."""

import pytest

import bt_critters as bt

TREE = """
blackboard: {health: 100, mood: {enum: [calm, angry]}, ally: null, pos: {type: vec2}}
groups: {pack: {hits: 0}}
events: {hit: {amount: int}, help: {}}
subtrees:
  strike: {params: [windup, after], sequence: [{wait: windup}, {do: swing(windup)}, {use: after}]}
  rest: {do: sit}
tree:
  reactive_selector:
    - on: hit(amount)
      child: {sequence: [{set: health -= amount; pack.hits += 1; pos.x = 1}, {send: help, to: ally}]}
    - {name: Attack, use: "strike(3, rest)", finally: {do: sheathe}}
"""


@pytest.fixture
def outcome(tmp_path):
    def run(steps, scenario="", file=""):
        (tmp_path / "ogre.yaml").write_text(TREE)
        path = tmp_path / "ogre.scenario.yaml"
        path.write_text(f"{file}\nscenarios:\n  - name: It\n    {scenario}\n    steps: {steps}")
        [result] = bt.Suite(path).run_all()
        return [f"{failure.position.line}: {failure.message}" for failure in result.failures]

    return run


@pytest.mark.parametrize(
    ("steps", "failure"),
    [
        ("[{until: swing, expect: {status: success, actions: [swing(3), sit, sheathe]}}]", None),
        ("[{until: succeeded('Attack'), never: now > 4}]", None),
        ("[{until: swing, ticks: 3}]", "at time 3, after 3 ticks, `swing` has still not run"),
        ("[{until: health < 0}]", "at time 1000, after 1000 ticks, `health < 0` has still not come true"),
        ("[{ticks: 9, never: [health < 0, swing(3)]}]", "at time 4, `swing(3)` ran, which it never should"),
        ("[{ticks: 9, never: swing(2)}]", None),
        ("[{until: swing, never: swing}]", "at time 4, `swing` ran, which it never should"),
        ("[{ticks: 2, never: swing}, {ticks: 2}]", None),
        ("[{}, {halt: true, ticks: 0, never: sheathe}]", "at time 1, `sheathe` ran, which it never should"),
        (
            "[{set: {pack.hits: 5, ally: {}}, send: [hit(1), hit(2)],"
            " expect: {status: success, variables: {pack.hits: 7, health: 97, pos: [1, 0]}}}]",
            None,
        ),
    ],
)
def test_until_and_never(outcome, steps, failure):
    assert [it.replace("1,000", "1000") for it in outcome(steps)] == ([f"5: {failure}"] if failure else [])


def test_a_scenarios_never_covers_all_its_steps(outcome):
    assert outcome("[{}, {send: hit(200)}, {}]", "never: health < 0") == [
        "4: at time 2, `health < 0` is true, which it never should be"
    ]


@pytest.mark.parametrize(
    ("steps", "told"),
    [
        ("[{never: helth < 0}]", "did you mean `health`"),
        ("[{never: swign}]", "did you mean `swing`"),
        ("[{never: 'swing(1, 2)'}]", "never passes these arguments"),
        ("[{never: running('Atack')}]", "did you mean `Attack`"),
        ("[{never: mood == 'angyr'}]", "did you mean `angry`"),
        ("[{expect: {variables: {mood: angyr}}}]", "did you mean `angry`"),
        ("[{until: swing, expect: {status: [running, success]}}]", "only the last"),
    ],
)
def test_a_slip_cannot_make_a_scenario_pass(outcome, steps, told):
    with pytest.raises(bt.FileError, match=f"(?s)scenario.yaml:5:.*{told}"):
        outcome(steps)


def test_one_subtree_alone(outcome):
    steps = "[{ticks: 3, expect: {actions: [swing(2), after]}}]"
    assert outcome(steps, "set: {windup: 2}", "main: strike") == []
    assert outcome(steps.replace("after", "sit"), file="main: strike(2, rest)") == []
    with pytest.raises(bt.FileError, match=r"(?s)scenario.yaml:1:.*did you mean `strike`"):
        outcome(steps, file="main: strik")


def test_generated_scenarios_keep_the_subtree(cli, tmp_path):
    (tmp_path / "moves.yaml").write_text("subtrees: {rest: {do: sit}}")
    (tmp_path / "moves.scenario.yaml").write_text("main: rest\npromises: []")
    outcome = cli("test", tmp_path / "moves.scenario.yaml", "--generate", tmp_path / "all.scenario.yaml")
    assert (outcome.code, "2 of 2 nodes" in outcome.out) == (0, True)
