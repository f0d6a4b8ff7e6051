"""Every way to pass the host's code means the same to a tree and to a world."""

from functools import partial
from types import ModuleType, SimpleNamespace

import pytest

import bt_critters as bt


def wave(agent):
    return False


class Wave(bt.Action):
    def update(self, agent):
        return False


class Namespace:
    wave = staticmethod(wave)


MODULE = ModuleType(__name__)
MODULE.wave = wave
FORMS = [
    wave,
    [wave],
    MODULE,
    [MODULE],
    [[MODULE], {}],
    {"wave": wave},
    SimpleNamespace(wave=wave),
    Namespace,
]


@pytest.mark.parametrize("leaves", FORMS)
def test_a_tree_and_a_world_find_the_same_leaf(leaves, tmp_path):
    assert bt.loads("tree: {do: wave}", leaves).spawn().tick() is bt.FAILURE
    (tmp_path / "waver.yaml").write_text("tree: {do: wave}")
    (tmp_path / "world.yaml").write_text("actors: [{name: waver, tree: waver.yaml}]")
    world = bt.load_world(tmp_path / "world.yaml", leaves)
    world.step()
    assert world.actors[0].running[0].status is bt.FAILURE


def test_one_action_class_is_a_leaf():
    assert bt.loads("tree: {do: Wave}", Wave).spawn().tick() is bt.FAILURE


@pytest.mark.parametrize("leaves", [lambda agent: True, partial(wave), [partial(wave)]])
def test_a_leaf_with_no_name_is_refused(leaves):
    with pytest.raises(bt.Error, match="has no name"):
        bt.loads("tree: {do: wave}", leaves)
