"""What events, groups and clean-ups do in a crowd, beyond what they do for one agent."""

import enum
import json
import threading

import numpy as np
import pytest

import bt_critters as bt
from bt_critters.base.limits import MAX_WAITING_EVENTS

HEADING = """
blackboard:
  {health: 100, heard: 0, x: 0.0, order: {enum: [work, flee]}, word: {default: work, labels: [rest]}}
groups: {colony: {stock: 0}}
events: {damaged: {amount: int}, told: {what: {enum: [work, flee]}, far: float}, whistle: {}}
"""
HURT = "{on: damaged(amount), child: {set: health -= amount}}"


def load(tree, leaves=None):
    return bt.loads(f"{HEADING}tree: {tree}", leaves)


def test_each_field_has_one_value_for_all_or_one_for_each():
    crowd = load(f"{{parallel: [{HURT}, {{wait_for: 'told(order, x)'}}], failures: 2}}").spawn_many(4)
    crowd.send("damaged", [3, 1, 3], amount=np.array([5, 7, 11], np.uint8))
    crowd.send("damaged", amount=1)
    crowd.send("told", ids=[0, 2], what=["flee", "work"], far=2)
    crowd.send("damaged", [], amount=[])
    crowd.tick()
    assert crowd.blackboard.health.tolist() == [99, 92, 99, 83]
    assert crowd.blackboard.order.tolist() == ["flee", "work", "work", "work"]
    assert crowd.blackboard.x.tolist() == [2, 0, 2, 0]


@pytest.mark.parametrize(
    ("event", "fields", "complaint"),
    [
        ("damage", {"amount": 1}, "did you mean `damaged`"),
        ("damaged", {}, "needs a value for `amount`"),
        ("damaged", {"amount": [1, 2.5]}, "`amount` of `damaged` does not fit: 2.5"),
        ("damaged", {"amount": [1, 2, 3]}, "wrong shape"),
        ("told", {"what": "rest", "far": 1}, "'rest' is not one of"),
    ],
)
def test_a_wrong_event_is_refused_and_nobody_gets_it(event, fields, complaint):
    crowd = load(HURT).spawn_many(2)
    with pytest.raises(bt.Error, match=complaint):
        crowd.send(event, **fields)
    assert crowd.tick().tolist() == [bt.FAILURE] * 2


def test_a_full_queue_is_an_error_that_costs_the_others_nothing():
    crowd = load(HURT).spawn_many(2)
    crowd.send("damaged", [0] * MAX_WAITING_EVENTS, amount=1)
    with pytest.raises(bt.Error, match="limit"):
        crowd.send("damaged", amount=3)
    crowd.tick()
    assert crowd.blackboard.health.tolist() == [100 - MAX_WAITING_EVENTS, 97]


def test_a_newcomer_hears_nothing_that_was_sent_to_its_id_before():
    crowd = load(HURT).spawn_many(2, capacity=2)
    crowd.send("damaged", amount=3)
    crowd.remove(0)
    crowd.add()
    crowd.tick()
    assert crowd.blackboard.health.tolist() == [100, 97]


def test_a_group_hears_as_a_loop_over_agents_would():
    tree = load(
        "{sequence: [{force_success: {on: whistle, child: {set: heard += 1; colony.stock += 1}}},"
        " {when: x > 0, send: whistle, to: colony}]}"
    )
    teams = [{"colony": tree.new_group(name="colony")} for _ in range(2)]
    crowd = tree.spawn_many(3, groups=teams[0], blackboard={"x": [0, 1, 0]})
    agents = [tree.spawn(groups=teams[1], blackboard={"x": x}) for x in (0, 1, 0)]
    guests, outsiders = [tree.spawn(groups=team) for team in teams], tree.spawn_many(1)
    for _ in range(3):
        for each in (crowd, *agents, *guests, outsiders):
            each.tick()
    assert crowd.blackboard.heard.tolist() == [agent.blackboard.heard for agent in agents] == [2, 2, 3]
    assert [guest.blackboard.heard for guest in guests] == [3, 3]
    assert (crowd.groups["colony"].stock, outsiders.groups["colony"].stock) == (10, 0)


def test_another_thread_may_send_while_threads_tick():
    crowd = load(HURT).spawn_many(100_000, threads=2)
    ids = np.arange(0, 100_000, 7)
    sender = threading.Thread(target=lambda: [crowd.send("damaged", ids, amount=1) for _ in range(40)])
    sender.start()
    while sender.is_alive():
        crowd.tick()
    crowd.tick()
    assert np.array_equal(crowd.blackboard.health, np.where(np.arange(100_000) % 7, 100, 60))


def test_waiting_events_outlive_a_snapshot_and_a_reload():
    tree = load(HURT)
    crowd = tree.spawn_many(2)
    crowd.send("damaged", [1, 0, 1], amount=[1, 2, 3])
    twin = tree.restore(json.loads(json.dumps(crowd.snapshot())))
    tree.reload(text=HEADING + "tree: {on: damaged(amount), child: {set: health = 10 * health + amount}}")
    for each in (crowd, twin):
        each.tick()
        assert each.blackboard.health.tolist() == [1002, 10013]


def test_an_enum_takes_only_its_own_labels():
    crowd = load("{set: order = word}").spawn_many(2, blackboard={"word": ["flee", "rest"]})
    with pytest.raises(bt.TickError, match=r"6:13: .*cannot set `order`: 'rest' is not one of its labels"):
        crowd.tick()
    for write in (
        lambda: crowd.blackboard.order.__setitem__(0, "rest"),
        lambda: setattr(crowd.blackboard, "order", "rest"),
        lambda: setattr(crowd[0].blackboard, "order", "rest"),
        lambda: crowd.add(1, {"order": "rest"}),
    ):
        with pytest.raises(
            bt.Error, match=r"'rest' is not one of (its|the) labels.*; use one of: flee, work$"
        ):
            write()
    with pytest.raises(bt.Error, match="'rest' is not one of the labels of `what`"):
        crowd.send("told", what="rest", far=1.0)
    assert crowd.blackboard.order.tolist() == ["flee", "work"]


def test_removal_gives_each_clean_up_one_tick():
    @bt.vectorized
    def release(crowd, ids):
        crowd.context.append((ids.tolist(), len(crowd)))
        return bt.RUNNING

    tree = load(
        "{sequence: [{wait: 9, finally: {do: release}}], finally: {set: colony.stock += 1}}", [release]
    )
    crowd = tree.spawn_many(3, context=[])
    crowd.tick()
    crowd.remove([0, 2])
    assert (crowd.context, crowd.groups["colony"].stock, crowd.ids.tolist()) == ([([0, 2], 1)], 2, [1])


@pytest.mark.parametrize("bases", [(enum.StrEnum,), (str, enum.Enum)])
@pytest.mark.parametrize("is_crowd", [False, True])
def test_a_member_of_the_hosts_own_enum_is_held_as_its_label(bases, is_crowd):
    class Order(*bases):
        FLEE = "flee"

    for node, write in [
        ("success", lambda it: setattr(it.blackboard, "order", Order.FLEE)),
        ("{wait_for: 'told(order, x)'}", lambda it: it.send("told", what=Order.FLEE, far=1.0)),
        ("{set: order = ask()}", lambda it: None),
    ]:
        tree = load(node, {"ask": lambda agent: Order.FLEE})
        ticked = tree.spawn_many(1) if is_crowd else tree.spawn()
        write(ticked)
        ticked.tick()
        twin = tree.restore(json.loads(json.dumps(ticked.snapshot())))
        assert (twin[0] if is_crowd else twin).blackboard.order == "flee"
