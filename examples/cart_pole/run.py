"""A tree as the policy for Gymnasium's CartPole. Needs the `rl` extra."""

from pathlib import Path

import gymnasium

import bt_critters as bt

env = gymnasium.make("CartPole-v1")
tree = bt.load(Path(__file__).with_name("balance.yaml"))
policy = bt.Policy(tree, env, inputs={"position": 0, "velocity": 1, "angle": 2, "spin": 3})
for seed in range(3):
    print(f"seed {seed}: balanced for {policy.play(seed):.0f} steps of 500")
