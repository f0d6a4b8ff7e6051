"""Critter World for Gymnasium and PettingZoo."""

import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

import bt_critters as bt
from bt_critters import CritterEnv
from bt_critters.base.files import shipped
from bt_critters.bridges.gymnasium.arena import ACTIONS, OBSERVATIONS
from bt_critters.bridges.gymnasium.pettingzoo_env import CritterParallelEnv
from bt_critters.bridges.gymnasium.policy import Policy


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("world", [None, shipped("trees") / "worlds/meadow.txt"])
def test_gymnasiums_checker(world):
    check_env(gymnasium.make("CritterWorld-v0", world=world, render_mode="ansi").unwrapped)


@pytest.mark.filterwarnings("error::UserWarning")
def test_pettingzoos_checkers():
    parallel_api_test(CritterParallelEnv(), num_cycles=200)
    parallel_seed_test(CritterParallelEnv)
    api_test(parallel_to_aec(CritterParallelEnv(max_steps=30)), num_cycles=60)


def larder(seed):
    """Food on every hex but the middle one."""
    world = bt.CritterWorld(5, 9, seed=seed, manna=False)
    for x, y in ((x, y) for x in range(5) for y in range(9) if (x + y) % 2 == 0 and (x, y) != (2, 4)):
        world.add_food(x, y, 40)
    return world


def test_what_the_learner_sees_and_earns():
    env = CritterEnv(larder, max_steps=2, render_mode="ansi")
    seen = dict(zip(OBSERVATIONS, env.reset(seed=1)[0], strict=True))
    assert (seen["food_nearby_0"], seen["rock_nearby_0"], seen["rock_ahead_3"]) == (1, 0, 1)
    assert (seen["smell_strength"], seen["energy"]) == (1, 0.5)
    observation, *outcome, info = env.step(ACTIONS.index("eat"))
    assert (outcome, info["energy"]) == ([40, False, False], 289)
    assert dict(zip(OBSERVATIONS, observation, strict=True))["smell_left"] == 1
    assert env.step(ACTIONS.index("eat"))[1:4] == (0, False, True)
    assert env.render().count("F") == 21


def test_learners_leave_as_they_die():
    env = CritterParallelEnv(2)
    env.reset(seed=1)
    while len(env.agents) == 2:
        seen, _, died, _, _ = env.step(
            {"critter_0": ACTIONS.index("attack"), "critter_1": ACTIONS.index("wait")}
        )
    assert (env.agents, died, seen["critter_0"][:-1].any()) == (
        ["critter_1"],
        {"critter_0": True, "critter_1": False},
        False,
    )
    with pytest.raises(bt.Error, match="no action for critter_1"):
        env.step({})


@pytest.mark.parametrize("action", [-1, len(ACTIONS), 0.5, "eat", [1]])
def test_an_action_outside_the_space(action):
    env = CritterEnv()
    with pytest.raises(bt.Error, match="reset"):
        env.step(0)
    env.reset()
    with pytest.raises(bt.Error, match="an action"):
        env.step(action)


def test_the_observation_is_enough_to_forage_by():
    tree = bt.loads("""
        blackboard: {food: 0.0, forward: 0.0, backward: 0.0, left: 0.0, action: 0}
        tree:
          set: action = 5 if food else 1 if forward else 2 if backward else 3 if left else 4
        """)
    names = {"food": "food_nearby_0", **{way: f"smell_{way}" for way in ("forward", "backward", "left")}}
    env = CritterEnv(max_steps=100)
    assert (
        Policy(tree, env, inputs={name: OBSERVATIONS.index(it) for name, it in names.items()}).play(1) > 300
    )


@pytest.mark.parametrize(("module", "missing"), [("policy", "gymnasium"), ("pettingzoo_env", "pettingzoo")])
def test_without_the_library_the_error_names_the_extra(module, missing):
    code = f"import sys; sys.modules[{missing!r}] = None; import bt_critters.bridges.gymnasium.{module}"
    assert (
        "bt-critters[rl]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_worlds_and_actions_in_the_wrong_form():
    with pytest.raises(bt.Error, match="function from a seed"):
        CritterEnv(bt.CritterWorld.scattered(10, 17))
    with pytest.raises(bt.Error, match="must return a CritterWorld"):
        CritterEnv(lambda seed: None).reset()
    env = CritterEnv()
    env.reset(seed=1)
    env.step(np.array([1]))
    with pytest.raises(bt.Error, match="whole number"):
        env.step(np.array([1, 2]))


@pytest.mark.parametrize(
    ("options", "steps"), [({}, 500), ({"max_episode_steps": 520}, 520), ({"max_steps": 510}, 510)]
)
def test_either_limit_on_steps_replaces_the_default(options, steps):
    env = gymnasium.make("CritterWorld-v0", **options)
    env.reset(seed=1)
    truncated = [env.step(ACTIONS.index("wait"))[3] for _ in range(steps)]
    assert truncated.index(True) == steps - 1


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_as_its_original_does(twin_of):
    env = CritterParallelEnv(2)
    env.reset(seed=1)
    while len(env.agents) == 2:
        env.step({"critter_0": ACTIONS.index("attack"), "critter_1": ACTIONS.index("wait")})
    twin = twin_of(env)
    for step in range(30):
        order = {"critter_1": ACTIONS.index(("forward", "eat", "left")[step % 3])}
        assert twin.step(order)[1:] == env.step(order)[1:]
        assert twin.state().tolist() == env.state().tolist()
    assert env.state_space.contains(env.state())
    assert twin.reset()[1] == env.reset()[1]
    single = gymnasium.make("CritterWorld-v0")
    single.reset(seed=2)
    assert twin_of(single).step(1)[1:] == single.step(1)[1:]
