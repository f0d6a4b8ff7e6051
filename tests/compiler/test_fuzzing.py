"""Whatever a tree file holds, using it either works or raises a bt.Error."""

import random
import re
import warnings
from collections import Counter
from contextlib import suppress

import pytest
import yaml

import bt_critters as bt
from tests.compiler.random_trees import LEAVES, TreeMaker

PIECES = """items mood x a null true [] [[1]] {} '' 'calm' -1 0 1e999 99999999999999999999 now context
    shared.a items[0] mood[0] random() len(a) min() sum(mood) range(2) plain(1) slow a.b a[b]
    ( ) [ ] , : - * ** % / and not in is if = += ; " ' # &a *a ! | \\ \u00e9 \x00 \t
    sequence child when name score use params do set critter shared rules forever
    f(a=1) port(a) mem[7] energy"""


def damaged(seed):
    draw = random.Random(seed)
    text = yaml.safe_dump(TreeMaker(seed).file(2), default_flow_style=draw.choice([False, False, None]))
    text = draw.choice(["", "", "", "critter: {}\n", "shared: {a: [1.5]}\n"]) + text
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(draw.randint(1, 2)):
        at = draw.choice(
            [index for index, token in enumerate(tokens) if token.isalnum() or draw.random() < 0.1]
        )
        tokens[at] = draw.choice(
            [
                *PIECES.split(),
                "",
                f"{tokens[at]} {draw.choice(['+', '*', '<', 'in', 'or'])} {draw.choice(PIECES.split()[:28])}",
            ]
            + [draw.choice(tokens)] * 10
        )
    return "".join(tokens)


def use(text):
    """How far the file got: it was refused, or it loaded, was ticked and saved, and ran as a crowd."""

    def leaf(agent, number=0):
        return bt.RUNNING if agent.now % 2 else None

    reached = []
    with suppress(bt.Error), warnings.catch_warnings(action="ignore", category=bt.FileWarning):
        tree = bt.loads(
            text, dict.fromkeys(LEAVES, leaf) | {name: LEAVES[name] for name in ("weather", "total")}
        )
        assert bt.loads(tree.to_yaml()).definition == tree.definition
        reached.append("loaded")
        with suppress(bt.Error):
            agent = tree.spawn(trace=True)
            for _ in range(4):
                agent.tick()
                agent.explain()
                tree.restore(agent.snapshot(), shared=tree.new_group())
            reached.append("saved")
        crowd = tree.spawn_many(2)
        for _ in range(4):
            crowd.tick()
        reached.append("crowd")
    return reached


@pytest.mark.parametrize("first", [0, 300])
def test_damaged_tree_files(first):
    reached = Counter(stage for seed in range(first, first + 300) for stage in use(damaged(seed)))
    assert 15 < reached["loaded"] < 300
    # Up to two in five of those that load are critters, which run only in a world.
    assert min(reached["saved"], reached["crowd"]) > 0.5 * reached["loaded"]
