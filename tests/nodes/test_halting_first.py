"""A guarded action halts the one below it first, but never starves it."""

import pytest

import bt_critters as bt
from tests.compiler.stage import spawn, step

GUARDED = [
    "{when: enemy, do: attack}",
    "{sequence: [{check: enemy}, {do: attack}]}",
    "{if: enemy, then: {do: attack}}",
    "{switch: enemy, cases: {true: {do: attack}}}",
]
PARENTS = [
    "reactive_selector: [{}, {{do: walk}}]",
    "utility: [{{score: 2, sequence: [{}]}}, {{score: 1, do: walk}}]",
]


def patrol(tree, **scripts):
    agent = spawn(f"blackboard: {{enemy: false}}\ntree: {{{tree}}}", walk="R", **scripts)
    agent.tick()
    return agent


@pytest.mark.parametrize("parent", PARENTS)
@pytest.mark.parametrize("branch", GUARDED)
def test_an_action_that_fails_at_once_is_then_only_tried_until_its_guard_has_been_false(parent, branch):
    agent = patrol(parent.format(branch), attack="F")
    failing = ["start attack", "attack", "finish attack"]
    for _ in range(2):
        assert step(agent, enemy=True) == ["halt walk", *failing, "start walk", "walk"]
        assert step(agent) == step(agent) == [*failing, "walk"]
        assert step(agent, enemy=False) == ["walk"]


@pytest.mark.parametrize("parent", PARENTS)
@pytest.mark.parametrize("answer", "SR")
def test_it_halts_first_again_once_it_has_taken_over(parent, answer):
    agent = patrol(parent.format(GUARDED[0]), attack=f"F{answer}F")
    step(agent, enemy=True)
    assert step(agent)[-1] == "halt walk"
    assert step(agent)[-2:] == ["start walk", "walk"]
    assert step(agent)[0] == "halt walk"


@pytest.mark.parametrize(
    "tree",
    [
        "reactive_selector: [{when: enemy, sequence: [{do: aim}, {do: attack}]}, {do: walk}]",
        "reactive_selector: [{when: enemy, every: 3, child: {do: attack}}, {do: walk}]",
        "reactive_selector: [{when: enemy, selector: [{do: attack}, {invert: {do: aim}}]}, {do: walk}]",
        "reactive_sequence: [{force_success: {when: enemy, do: aim}}, {do: walk}]",
    ],
)
def test_no_branch_that_gives_way_at_once_restarts_the_lower_action_twice(tree):
    agent = patrol(tree, attack="F", aim="S")
    for _ in range(10):
        step(agent, enemy=True)
    assert agent.context.count("halt walk") == 1


def test_another_action_behind_the_same_guard_still_halts_first():
    branch = "{when: enemy, selector: [{do: attack}, {when: now > 3, do: charge}]}"
    agent = patrol(PARENTS[0].format(branch), attack="F", charge="R")
    step(agent, enemy=True), step(agent)
    assert step(agent)[-3:] == ["halt walk", "start charge", "charge"]


def test_a_brain_s_choice_that_fails_at_once_does_not_starve_the_next():
    brain = "{inputs: [now], outputs: [attack, walk], connections: {now -> attack: 0, now -> walk: -1}}"
    tree = f"brain: {brain}, choose: [{{do: attack}}, {{do: walk}}]"
    agent = patrol(tree, attack="F")
    assert [agent.tick() for _ in range(6)] == [bt.RUNNING] * 6
    assert agent.context.count("halt walk") == 1
