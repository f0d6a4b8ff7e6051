import copy
import json
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import bt_critters as bt
from tests.compiler.stage import ticks

TEXT = "blackboard: {route: [1, 2], other: null}\nshared: {jobs: [7, 8]}\ntree: {do: hold}"
PICKS = [
    lambda agent: agent.blackboard.route,
    lambda agent: agent.shared.jobs,
    lambda agent: agent.context.cells[0, 1][0].bag,
    lambda agent: agent.context.grid,
]


@dataclass(slots=True)
class Npc:
    bag: list


def world():
    return SimpleNamespace(cells={(0, 1): [Npc([1])]}, grid=np.zeros((2, 2)), loose={Box()})


class Box:
    def __init__(self):
        self.items = []


def action(pick):
    class Hold(bt.Action):
        def start(self, agent):
            self.held = pick(agent)

        def update(self, agent):
            agent.blackboard.other = self.held is pick(agent)
            return bt.RUNNING

    return Hold


def holding(pick):
    agent = bt.loads(TEXT, {"hold": action(pick)}).spawn(world())
    agent.tick()
    return agent


def restored(agent, context, **options):
    return agent.tree.restore(json.loads(json.dumps(agent.snapshot(), sort_keys=True)), context, **options)


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda agent: restored(agent, world()),
        lambda agent: restored(agent, world(), shared=agent.tree.new_group()),
        lambda agent: restored(agent, world(), join=True),
        copy.copy,
        copy.deepcopy,
    ],
)
@pytest.mark.parametrize("pick", PICKS)
def test_an_action_goes_on_holding_the_very_object(pick, duplicate):
    twin = duplicate(holding(pick))
    assert (ticks(twin), twin.blackboard.other) == ("R", True)


@pytest.mark.parametrize("pick", PICKS)
def test_so_does_the_action_of_a_crowds_member(pick):
    text = TEXT.replace("other: null", "other: false")
    crowd = bt.loads(text, {"hold": action(pick)}).spawn_many(2, contexts=[world(), world()])
    crowd.tick()
    saved = json.loads(json.dumps(crowd.snapshot()))
    twin = crowd.tree.restore(saved, contexts=[world(), world()], shared=crowd.tree.new_group())
    twin.blackboard.other[:] = False
    twin.tick()
    assert twin.blackboard.other.tolist() == [True, True]


def test_agents_restored_one_by_one_hold_the_same_list_of_their_group():
    agent = holding(lambda agent: agent.shared.jobs)
    group = agent.tree.new_group({"jobs": []})
    twins = [restored(agent, None, shared=group) for _ in range(2)]
    assert [(ticks(twin), twin.blackboard.other) for twin in twins] == [("R", True)] * 2
    assert group.jobs == [7, 8]


def test_one_object_in_two_variables_is_decoded_once():
    agent = bt.loads("blackboard: {a: null, b: null}\ntree: success").spawn()
    agent.blackboard.a = Box()
    agent.blackboard.b = ({"box": agent.blackboard.a},)
    board = agent.tree.restore(agent.snapshot(encode=vars), decode=lambda _: Box()).blackboard
    assert board.a is board.b[0]["box"]


def test_a_part_within_another_part_is_kept_too():
    agent = bt.loads("blackboard: {a: null, b: null, c: null}\ntree: success").spawn({"bags": ([[1]],)})
    agent.blackboard.a = agent.context["bags"]
    agent.blackboard.b = agent.blackboard.c = agent.blackboard.a[0][0]
    twin = restored(agent, {"bags": ([[1]],)})
    assert twin.blackboard.b is twin.blackboard.c is twin.context["bags"][0][0] is twin.blackboard.a[0][0]


def test_a_context_that_lacks_the_part_is_refused():
    agent = holding(lambda agent: agent.context.cells[0, 1][0].bag)
    with pytest.raises(bt.Error, match=r"`context.cells\[\(0, 1\)\]`, which is missing"):
        restored(agent, SimpleNamespace(cells={}))


@pytest.mark.parametrize("path", [["__class__"], ["helper", "__globals__"], ["helper"], [[0]]])
def test_a_path_cannot_lead_out_of_the_contexts_data(path):
    tree = bt.loads("blackboard: {a: null}\ntree: success")
    saved = tree.spawn().snapshot() | {"blackboard": {"a": {"$": "context", "value": path}}}
    with pytest.raises(bt.Error, match="missing"):
        tree.restore(saved, SimpleNamespace(helper=world))


@pytest.mark.parametrize(
    ("pick", "cause"),
    [
        (lambda agent: agent.context.grid[0], "shares its memory"),
        (lambda agent: next(iter(agent.context.loose)).items, "in a set"),
    ],
)
def test_a_reference_that_cannot_be_kept_is_refused_by_name(pick, cause):
    with pytest.raises(bt.Error, match=f"field `held` of the leaf `hold`.*{cause}"):
        holding(pick).snapshot()


@pytest.mark.parametrize(
    "value",
    [
        *(np.float32(0.1), np.uint8(200), np.bool_(True), np.float16("nan"), np.str_("é")),
        *(np.zeros((0, 3), np.float32), np.array(5, ">i2"), np.arange(6, dtype=np.uint8).reshape(2, 3).T),
    ],
    ids=repr,
)
def test_numpy_values_keep_their_type_and_shape(value):
    agent = bt.loads("blackboard: {a: null}\ntree: success").spawn(blackboard={"a": value})
    found = restored(agent, None).blackboard.a
    assert (type(found), found.dtype, found.shape) == (type(value), value.dtype, value.shape)
    assert found.tobytes() == value.tobytes()
