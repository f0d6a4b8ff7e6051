"""A damaged snapshot is refused with a bt.Error, or gives a crowd that runs.

With NUMBA_BOUNDSCHECK=1, a read past the end of one of the kernel's arrays fails these tests too.
"""

import base64
import json
import random
from contextlib import suppress

import numpy as np
import pytest

import bt_critters as bt
from bt_critters.agents.saving.arrival import slot_key
from tests.agents.crowd.test_against_agents import PAIRINGS
from tests.agents.crowd.test_saving import under_way
from tests.compiler.random_trees import random_tree

VALUES = [
    None,
    True,
    -1,
    0,
    7,
    2**31,
    2**70,
    0.5,
    float("nan"),
    "",
    "x",
    "é",
    "\ud800",
    [],
    {},
    [[]],
    [0, 0, 0],
]
CELLS = [-(2**63), -(2**40), -2, -1, 0, 1, 2, 3, 5, 64, 2**31, 2**40, 2**62, 2**63 - 1]


def places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from places(value)


def with_a_cell_changed(text, draw):
    cells = bytearray(base64.b64decode(text) or b"0")
    if len(cells) % 8:
        cells[draw.randrange(len(cells))] = draw.choice([0, 1, 2, 3, 127, 255])
    else:
        np.frombuffer(cells, "<i8")[draw.randrange(len(cells) // 8)] = draw.choice(CELLS)
    return base64.b64encode(cells).decode()


def damage(saved, draw):
    # What an Action's own fields hold is for the host to check.
    fields = [place for _, _, held in saved["actions"] for place in places(held)]
    holder, key = draw.choice(
        [place for place in places(saved) if not any(place[0] is held for held, _ in fields)]
        + [(saved["state"], key) for key in saved["state"]] * 4
    )
    chance = draw.random()
    if chance < 0.1:
        del holder[key]
    elif chance < 0.3 or not isinstance(holder[key], str):
        holder[key] = draw.choice(VALUES)
    else:
        with suppress(ValueError):
            holder[key] = with_a_cell_changed(holder[key], draw)


def spawn_random(seed):
    leaves = PAIRINGS["vectorized" if seed % 2 else "ordinary"][0]
    tree = bt.loads(random_tree(seed, depth=3, leaves=("plain", "long")), leaves)
    crowd = tree.spawn_many(3, context=[], seed=seed)
    for _ in range(3):
        crowd.tick()
    return crowd


def exercise(crowd):
    for step in (
        crowd.tick,
        crowd.tick,
        lambda: crowd.tick(every=2),
        lambda: [member.trace() for member in crowd],
        crowd.tick,
        lambda: [(member.explain(), dict(member.blackboard)) for member in crowd],
        lambda: crowd.tree.reload(text=crowd.tree.to_yaml()),
        crowd.add,
        crowd.tick,
        lambda: json.dumps(crowd.snapshot()),
        crowd.reset,
    ):
        with suppress(bt.Error):
            step()
    assert len(crowd) == len(crowd.ids)


def check_damage(crowd, seed):
    """Whether the damaged snapshot was accepted."""
    saved, draw = json.loads(json.dumps(crowd.snapshot())), random.Random(seed)
    # Slots that are all zero are left out, but can be damaged too.
    zeros = base64.b64encode(bytes(8 * saved["rows"])).decode()
    saved["state"] = {slot_key(slot): zeros for slot in crowd.rows.runner.plan.slots} | saved["state"]
    damage(saved, draw)
    try:
        # With no spare capacity to speak of, the bounds that are checked are those of the rows in use.
        tree = bt.Tree(crowd.tree.definition, crowd.tree.host.leaves)
        twin = tree.restore(saved, context=[], capacity=len(crowd.alive) + 1)
    except bt.Error:
        return False
    exercise(twin)
    return True


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_snapshot_is_refused_or_runs_safely(seed):
    crowd = spawn_random(seed) if seed else under_way()
    assert {check_damage(crowd, attempt) for attempt in range(15)} == {True, False}


def test_a_damaged_format_is_refused_whatever_the_options():
    crowd = under_way()
    with pytest.raises(bt.Error, match="this is not a"):
        crowd.tree.restore(crowd.snapshot() | {"format": "x"}, capacity=20)
