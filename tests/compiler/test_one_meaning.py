"""A tree means the same however it is run. `python -m tests.compiler.test_one_meaning 20000` tries more."""

import copy
import json
import sys

import pytest

import bt_critters as bt
from tests.compiler.random_trees import LEAVES, drive, inputs, random_tree

TICKS = 10


def run(text, seed, start, between_ticks=lambda agent, tick: agent):
    agent, outcomes = start(bt.loads(text, LEAVES), seed), []
    for tick, values in enumerate(inputs(seed, TICKS)):
        agent = between_ticks(agent, tick)
        outcomes += drive(agent, [values])
    return outcomes


def as_agent(tree, seed):
    return tree.spawn([], seed=seed)


def as_member(tree, seed):
    return tree.spawn_many(1, context=[], seed=seed)[0]


def restored(agent, tick):
    tree, is_member = agent.tree, isinstance(agent, bt.Member)
    saved = json.loads(json.dumps((agent.crowd if is_member else agent).snapshot(), allow_nan=False))
    twin = tree.restore(saved, [], shared=tree.new_group())
    return twin[0] if is_member else twin


def compare(seed, in_crowds=True):
    # A running generator cannot be saved or copied, so only every other tree has them.
    is_saved = seed % 2
    text = random_tree(seed, depth=3, leaves=("plain", "long") if is_saved else ("plain", "slow", "long"))

    def traced(agent, tick):
        if tick == seed % TICKS:
            agent.trace()
        return agent

    def reloaded(agent, tick):
        if tick == seed // 2 % TICKS:
            agent.tree.reload(text=text)
        return agent

    ways = {"crowd": (as_member,), "traced": (as_agent, traced), "reloaded": (as_agent, reloaded)}
    ways |= {"traced crowd": (as_member, traced), "reloaded crowd": (as_member, reloaded)}
    if is_saved:
        ways |= {"copied": (as_agent, lambda agent, tick: copy.copy(agent))}
        ways |= {"restored": (as_agent, restored), "restored crowd": (as_member, restored)}
    expected = run(text, seed, as_agent)
    for name, way in ways.items():
        if in_crowds or "crowd" not in name:
            assert run(text, seed, *way) == expected, f"{name}, seed {seed}"


@pytest.mark.parametrize("first", range(0, 100, 25))
def test_random_trees_of_every_kind(first):
    for seed in range(first, first + 25):
        # Each crowd has machine code made for it, which takes far longer than the rest.
        compare(seed, in_crowds=seed % 7 == 0)


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    for each in seeds:
        compare(each)
    print(f"{len(seeds):,} trees agree")
