"""Trees and brains as policies, for each kind of space."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import bt_critters as bt
from bt_critters.bridges.gymnasium.policy import Policy

MIXED = spaces.Dict(move=spaces.Discrete(2, start=5), turn=spaces.Tuple([spaces.Box(-2, 2, (1,))]))


def env_of(action_space, observation_space=None):
    return SimpleNamespace(
        action_space=action_space, observation_space=observation_space or spaces.Discrete(2)
    )


def choosing(choice, space):
    tree = bt.loads(
        "blackboard: {observation: 0, action: null}\ntree: {set: action = choose()}",
        {"choose": lambda agent: choice},
    )
    return Policy(tree, env_of(space))(np.int64(1))


@pytest.mark.parametrize(
    ("space", "choice", "expected"),
    [
        (spaces.Discrete(3, start=-1), -1, -1),
        (spaces.Box(-1, 1, (1,)), 7.5, [1]),
        (spaces.Box(-1, 1, (2, 2)), [0, 1, -1, 0.5], [[0, 1], [-1, 0.5]]),
        (spaces.MultiDiscrete([2, 3]), [1, 2], [1, 2]),
        (spaces.MultiBinary(2), [True, False], [1, 0]),
        (spaces.Text(5), "go", "go"),
        (MIXED, [6, [1.5]], {"move": 6, "turn": ([1.5],)}),
        (MIXED, {"turn": [0], "move": 5}, {"move": 5, "turn": ([0],)}),
    ],
)
def test_a_trees_choice_takes_the_form_of_the_space(space, choice, expected):
    action = choosing(choice, space)
    assert space.contains(action)
    np.testing.assert_equal(action, expected)


@pytest.mark.parametrize("choice", [3, 0.5, None, "left", [0, 1], float("nan"), 2**70])
def test_a_choice_outside_the_space(choice):
    with pytest.raises(bt.Error, match=r"set `action` to .* not in Discrete\(3\)"):
        choosing(choice, spaces.Discrete(3))


def test_a_tree_plays_blackjack_from_a_tuple_and_explains_itself():
    tree = bt.loads("blackboard: {hand: 0, action: 0}\ntree: {when: hand > 0, set: action = hand < 17}")
    policy = Policy(tree, gymnasium.make("Blackjack-v1"), inputs={"hand": 0})
    policy.agent.trace()
    assert {policy.play(seed) for seed in range(30)} == {-1, 0, 1}
    assert "hand = " in policy.agent.explain()


def test_each_episode_starts_afresh_from_its_seed():
    text = "blackboard: {observation: [0.0], action: 0.0}\nshared: {n: 0}\n"
    text += "tree: {set: 'shared.n += 1; action += random(-1, 1) / shared.n'}"
    policy = Policy(bt.loads(text), gymnasium.make("Pendulum-v1"))
    assert policy.play(1) == policy.play(1) != policy.play(2)


def test_a_tree_that_does_not_fit():
    tree, env = bt.loads("blackboard: {x: 0.0, action: 0}\ntree: success"), gymnasium.make("CartPole-v1")
    with pytest.raises(bt.Error, match="needs a variable `observation`"):
        Policy(tree, env)
    with pytest.raises(bt.Error, match="the input `x` is item 4"):
        Policy(tree, env, inputs={"x": 4}).play()


def load_brain(folder, text):
    (folder / "brain.yaml").write_text(text)
    return bt.load_brain(folder / "brain.yaml")


def test_a_brain_balances_the_pole(tmp_path):
    wiring = "{position -> right: 0.02, velocity -> right: 0.06, angle -> right: 1, spin -> right: 0.3}"
    text = f"inputs: [position, velocity, angle, spin]\noutputs: [left, right]\nconnections: {wiring}"
    brain = load_brain(tmp_path, text)
    assert Policy(brain, gymnasium.make("CartPole-v1")).play(1) == 500
    with pytest.raises(bt.Error, match="has 4 inputs and 2 outputs, and this environment needs 3 and 1"):
        Policy(brain, gymnasium.make("Pendulum-v1"))


def test_a_brain_fills_nested_spaces_and_forgets_on_reset(tmp_path):
    text = "inputs: [a, b]\noutputs: {stay: identity, go: identity, turn: identity}\n"
    text += "connections: {a -> stay: 1, b -> go: 1, go ~> turn: 1}"
    policy = Policy(load_brain(tmp_path, text), env_of(MIXED))
    np.testing.assert_equal(
        [policy(1), policy(0)], [{"move": 6, "turn": ([-2],)}, {"move": 5, "turn": ([2],)}]
    )
    policy(1)
    policy.reset()
    assert policy(0)["turn"][0] == -2


def test_inputs_can_be_listed_in_order_and_seeds_can_be_numpys():
    tree = bt.loads("blackboard: {x: 0.0, v: 0.0, action: 0}\ntree: {set: action = 2 * (v >= 0)}")
    env = gymnasium.make("MountainCar-v0")
    score = Policy(tree, env, inputs=["x", "v"]).play(np.int64(1))
    assert score == Policy(tree, env, inputs={"v": 1}).play(1) > -200
    for wrong in ("MountainCar-v0", gymnasium.make_vec("MountainCar-v0", 2)):
        with pytest.raises(bt.Error, match="one environment"):
            Policy(tree, wrong, inputs={"v": 1})
