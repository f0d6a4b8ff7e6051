import json

import pytest

import bt_critters as bt
from tests.compiler.random_trees import LEAVES, TreeMaker, drive, inputs, random_tree, running_actions

BATCHES = [range(start, start + 50) for start in range(0, 200, 50)]


def spawn(seed, **options):
    return bt.loads(random_tree(seed, **options), LEAVES).spawn([], seed=seed)


def assert_only_ticked_actions_run(agent, status, calls):
    running = running_actions(agent.context)
    assert running <= {number for _, number in calls}
    assert status is bt.RUNNING or not running


@pytest.mark.parametrize("seeds", BATCHES)
def test_each_started_action_ends_or_is_halted_exactly_once(seeds):
    for seed in seeds:
        agent = spawn(seed)
        for status, calls, _ in drive(agent, inputs(seed)):
            assert_only_ticked_actions_run(agent, status, calls)
        agent.halt()
        assert not running_actions(agent.context)


def test_tracing_and_reset_change_nothing():
    for seed in range(60):
        agent = spawn(seed)
        expected = list(drive(agent, inputs(seed)))
        agent.reset()
        agent.shared.total, agent.shared.marks = 0, [0, 0]
        trace = agent.trace()
        assert list(drive(agent, inputs(seed))) == expected
        assert [tick.statuses[0] for tick in trace] == [status for status, _, _ in expected]
        assert agent.explain().startswith("At time 25, tree ")


def edit(maker, node):
    """Insert, remove, move or guard something somewhere under `node`."""
    lists = [value for value in node.values() if isinstance(value, list)]
    below = [
        child
        for child in (*node.values(), *(lists[0] if lists else ()))
        if isinstance(child, dict) and "calm" not in child
    ]
    if below and maker.draw.random() < 0.5:
        return edit(maker, maker.draw.choice(below))
    change = maker.draw.randrange(4)
    if not lists or change == 0:
        return node.pop("when", None) or node.update(when="b < 3")
    children = lists[0]
    if change == 1:
        maker.draw.shuffle(children)
    elif change == 2 and len(children) > 1 and "parallel" not in node:
        children.pop(maker.draw.randrange(len(children)))
    else:
        added = maker.node(2) | ({"score": "b"} if "utility" in node else {})
        children.insert(maker.draw.randrange(len(children) + 1), added)
    return None


def test_no_edit_leaves_an_action_running_unseen():
    for seed in range(80):
        maker = TreeMaker(seed)
        file = maker.file(3)
        agent = bt.loads(json.dumps(file), LEAVES).spawn([], seed=seed)
        for tick, (status, calls, _) in enumerate(drive(agent, inputs(seed, 12))):
            assert_only_ticked_actions_run(agent, status, calls)
            if tick % 3 == 2:
                edit(maker, file["tree"])
                agent.tree.reload(text=json.dumps(file))
        agent.halt()
        assert not running_actions(agent.context)
