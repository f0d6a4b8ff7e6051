from array import array

import numpy as np
import pytest

import bt_critters as bt

VARIABLES = """
blackboard: {alert: false, hp: 1, most: 9, speed: 0.5, mood: calm, route: [1, 2], out: null}
shared: {gold: 0}
subtrees: {hurt: {params: [level], tree: {check: level < 3}}}
"""


def ticked(node, name, value, trace):
    agent = bt.loads(f"{VARIABLES}tree:\n  {node}", {"use_it": lambda agent, it: True}).spawn(trace=trace)
    setattr(agent.shared if name == "shared.gold" else agent.blackboard, name.removeprefix("shared."), value)
    return agent.tick()


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize(
    ("node", "name", "value"),
    [
        ("check: alert", "alert", "false"),
        ("check: not alert", "alert", None),
        ("check: hp == 5", "hp", "5"),
        ("check: 5 != hp", "hp", "5"),
        ("check: hp == most", "most", "1"),
        ("check: hp < 5", "hp", None),
        ("check: hp < 5.5", "hp", "5"),
        ("check: hp", "hp", "0"),
        ("check: hp + 1 > 0", "hp", 1.5),
        ("check: hp in route", "hp", "1"),
        ("check: speed >= 1", "speed", [1]),
        ("check: mood == 'calm'", "mood", 3),
        ("check: len(route) == 2", "route", "12"),
        ("check: route[0] == 1", "route", ["1"]),
        ("check: shared.gold == 5", "shared.gold", "5"),
        ("do: use_it(hp)", "hp", "5"),
        ("set: out = alert", "alert", "no"),
        ("use: hurt(hp)", "hp", "5"),
    ],
)
def test_a_value_of_the_wrong_type_is_named_at_its_first_use(node, name, value, trace):
    with pytest.raises(bt.TickError, match=f"`{name}` was given a value of the wrong type"):
        ticked(node, name, value, trace)


@pytest.mark.parametrize("trace", [False, True])
@pytest.mark.parametrize(
    ("node", "name", "value"),
    [
        ("check: alert", "alert", np.bool_(True)),
        ("check: not alert", "alert", 0),
        ("check: hp == 5 and not hp != 5", "hp", np.uint8(5)),
        ("check: hp * 100 == 500", "hp", np.uint8(5)),
        ("check: speed == 2.0", "speed", 2),
        ("check: speed != 2.0 and not speed == 2.0", "speed", float("nan")),
        ("check: route[1] == 4", "route", (3, 4)),
        ("check: route[1] == 4", "route", np.array([3, 4])),
    ],
)
def test_other_classes_of_the_right_sort_pass(node, name, value, trace):
    assert ticked(node, name, value, trace) == bt.SUCCESS


def test_a_leaf_that_ticks_its_own_agent_runs_nothing_twice():
    turns = [bt.Agent.halt, lambda agent: agent.tick()]
    text = "blackboard: {n: 0}\ntree: {sequence: [{do: again}, {set: n += 1}]}"
    agent = bt.loads(text, {"again": lambda agent: turns.pop()(agent) if turns else True}).spawn()
    for refusal in ("ticks its own agent", "cannot halt"):
        with pytest.raises(bt.Error, match=refusal):
            agent.tick()
    assert (agent.tick(), agent.blackboard.n, agent.now) == (bt.SUCCESS, 1, 3)


def test_a_reset_and_a_snapshot_have_the_first_values_and_not_the_hosts_objects():
    tree = bt.loads("blackboard: {pos: {type: vec2}, route: [0, 0]}\ntree: success")
    pos, route = array("d", [1, 2]), np.array([3, 4])
    agent = tree.spawn(blackboard={"pos": pos, "route": route})
    (world := bt.World()).add(actor := bt.Actor(bt.TreeModule(tree, {"pos": pos, "route": route})))
    pos[0] = route[0] = 9
    world.step()
    for each in (agent, tree.restore(agent.snapshot()), actor["Tree"].agent):
        each.reset()
        assert (list(each.blackboard.pos), each.blackboard.route) == ([1, 2], [3, 4])
