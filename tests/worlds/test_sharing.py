"""What modules share, and the actors that they remember, across a save."""

from dataclasses import dataclass

import numpy as np
import pytest

import bt_critters as bt
from tests.worlds.parts import world_of

CRITTER = "critter: {species: walker}\ntree: {do: wait}"


class Holder(bt.Module):
    def __init__(self, held=None):
        self.held = held


class Settler(bt.Module):
    def initialize(self):
        self.born = self.world.now


@dataclass(frozen=True, eq=False)
class Team:
    name: str


def held_after_saving(tmp_path, *values, code=()):
    world_of(*(bt.Actor(Holder(value)) for value in values)).save(tmp_path / "a.json")
    return [actor[Holder].held for actor in bt.load_world(tmp_path / "a.json", [Holder, *code]).actors]


@pytest.mark.parametrize("order", "CF")
def test_an_array_and_its_views_share_memory_again(tmp_path, order):
    grid = np.arange(12.0).reshape(3, 4).copy(order)
    first, second, row, column = held_after_saving(tmp_path, grid, grid, grid[1], grid[::-1, 2])
    assert first is second
    assert first.tolist() == grid.tolist()
    first[1:, 2] = -1
    assert (row.tolist(), column.tolist()) == ([4, 5, -1, 7], [-1, -1, 2])


@pytest.mark.parametrize(
    "array",
    [
        np.zeros((0, 3)),
        np.arange(4)[4:],
        np.array(2.5),
        np.array([np.nan, 1], np.float32),
        np.array([True, False]),
        np.broadcast_to(np.arange(3), (2, 3)),
        np.array([(1, 2.5), (3, 4.5)], "i2,f8")["f1"],
    ],
)
def test_an_array_keeps_its_shape_type_and_values(tmp_path, array):
    np.testing.assert_array_equal(held_after_saving(tmp_path, array)[0], array, strict=True)


def test_what_initialize_does_to_an_array_does_not_last(tmp_path):
    class Claimer(Holder):
        def initialize(self):
            self.held += 1

    world_of(bt.Actor(Claimer(np.zeros(1)))).save(tmp_path / "a.json")
    assert bt.load_world(tmp_path / "a.json", Claimer).actor(1)[Claimer].held.tolist() == [1]


def test_a_generator_and_a_frozen_object_with_an_identity_stay_one(tmp_path):
    shared = (np.random.default_rng(1), Team("red"))
    first, second = held_after_saving(tmp_path, shared, shared, code=[Team])
    assert first[1] is second[1]
    assert [first[0].random(), second[0].random()] == shared[0].random(2).tolist()


@pytest.mark.parametrize("value", [np.array(["a"]), np.array([None]), np.ma.array([1]), bytearray(1)])
def test_what_could_not_be_brought_back_is_refused(tmp_path, value):
    with pytest.raises(bt.Error, match="cannot save `held` of Holder"):
        held_after_saving(tmp_path, value)


def test_a_removed_actor_is_remembered_though_its_modules_need_a_world(tmp_path):
    prey = bt.Actor(name="prey")
    world = world_of(bt.Actor(Holder(prey)), prey)
    prey.add(Settler())
    world.step()
    world.remove(prey)
    world.save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", [Holder, Settler])
    prey = resumed.actor(1)[Holder].held
    assert (prey in resumed, prey.world, prey.name, prey[Settler].born) == (False, None, "prey", 0)


def test_a_dead_critter_is_remembered(tmp_path):
    world = bt.CritterWorld(9, 9, seed=1)
    prey = world.add_critter(bt.loads(CRITTER), 2, 2, modules=[Settler()])
    hunter = world.add_critter(bt.loads(CRITTER), 4, 4, modules=[Holder(prey)])
    world.remove(prey)
    for _ in range(2):
        world.step()
        world.save(tmp_path / "a.json")
        world = bt.CritterWorld.load(tmp_path / "a.json", leaves=[Holder, Settler])
    held = world.critter(hunter.id)[Holder].held
    assert (held in world, held.alive, held.id, held.x, held.species) == (False, False, prey.id, 2, "walker")
    assert held[Settler].born == 0


def test_a_module_whose_initialize_failed_still_waits(tmp_path):
    class Fragile(bt.Module):
        dependencies = {"Holder": None}

        def initialize(self):
            raise RuntimeError("no")

    world = world_of(bt.Actor(Fragile()))
    with pytest.raises(RuntimeError):
        world.actor(1).add(Holder())
    world.save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", [Holder, Fragile])
    assert resumed.actor(1).waiting == {"Fragile": "its initialize() raised RuntimeError: no"}


class Visitor(bt.Module):
    visits = 0

    def initialize(self):
        self.host = self.world.actor("host")[Holder]

    def act(self):
        self.visits += 1


def visited_world():
    world = world_of(bt.Actor(), bt.Actor(Holder("tea"), name="host"))
    world.actor(1).add(Visitor())
    return world


def test_initialize_finds_the_modules_of_a_later_actor_on_resuming(tmp_path):
    visited_world().save(tmp_path / "a.json")
    resumed = bt.load_world(tmp_path / "a.json", [Holder, Visitor])
    assert resumed.actor(1)[Visitor].host is resumed.actor("host")[Holder]


def test_a_save_outlasts_what_initialize_once_looked_up(tmp_path):
    world = visited_world()
    world.remove(world.actor("host"))
    world.save(tmp_path / "a.json")
    with pytest.warns(bt.FileWarning, match="Visitor of actor #1 raised"):
        resumed = bt.load_world(tmp_path / "a.json", [Holder, Visitor])
    resumed.step()
    assert (resumed.actor(1)[Visitor].host.held, resumed.actor(1)[Visitor].visits) == ("tea", 1)


def played_on(tmp_path, world):
    """The shared variables that each tree sees a step later, which must be the same after resuming."""
    world.step()
    world.save(tmp_path / "a.json")
    seen = []
    for each in (world, bt.load_world(tmp_path / "a.json")):
        each.step()
        seen.append([actor["Tree"].agent.shared.alarms for actor in each.actors])
    assert seen[0] == seen[1]
    return seen[1]


def alarmist(also):
    return bt.loads(f"shared: {{alarms: 0, {also}: 0}}\ntree: {{set: shared.alarms += 1}}")


@pytest.mark.parametrize("turn", [1, -1])
def test_a_tree_that_joins_another_s_group_is_in_it_again(tmp_path, turn):
    guard, dog = alarmist("keys"), alarmist("keys")
    actors = [bt.Actor(guard), bt.Actor(bt.TreeModule(dog, shared=guard.shared))]
    assert played_on(tmp_path, world_of(*actors[::turn])) == [4, 4]


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_a_group_may_have_variables_that_its_members_lack(tmp_path, names):
    group = bt.loads("shared: {alarms: 0, a: 0, b: 0, c: 0}\ntree: success").new_group()
    actors = [bt.Actor(bt.TreeModule(alarmist(name), shared=group)) for name in names]
    assert played_on(tmp_path, world_of(*actors)) == [2 * len(names)] * len(names)


def test_shared_variables_outlast_their_last_agent(tmp_path):
    tree = alarmist("keys")
    tree.shared.keys = 3
    assert held_after_saving(tmp_path, tree)[0].shared.keys == 3


class Vector:
    def __init__(self, x):
        self.x = x


class Drifter(Holder):
    def initialize(self):
        self.held.x += 1


def test_encode_saves_other_objects_and_each_stays_one(tmp_path):
    path, spot = tmp_path / "a.json", Vector(4)
    tree = bt.loads("blackboard: {seen: null}\ntree: {set: seen = Holder.held}")
    world = world_of(bt.Actor(Holder(spot), tree), bt.Actor(Drifter(spot)), bt.Actor(Holder([Vector(5)])))
    world.step()
    with pytest.raises(bt.Error, match=r"`held` of Holder .* holds a Vector.* pass encode="):
        world.save(path)
    with pytest.raises(bt.Error, match="encode= gave None"):
        world.save(path, lambda _: None)
    world.save(path, encode=vars)
    with pytest.raises(bt.Error, match="pass decode="):
        bt.load_world(path, [Holder, Drifter])
    first, second, third = bt.load_world(path, [Holder, Drifter], decode=lambda data: Vector(**data)).actors
    assert first[Holder].held is second[Drifter].held is first["Tree"].blackboard.seen
    assert first[Holder].held is not third[Holder].held[0]
    assert first[Holder].held.x == third[Holder].held[0].x == 5


def test_a_tree_reads_an_attribute_that_has_come_to_hold_an_actor(tmp_path):
    actor = bt.Actor(Holder(), bt.loads("tree: {check: Holder.held.name == 'Ada'}"), name="Ada")
    actor[Holder].held = actor
    world_of(actor).save(tmp_path / "a.json")
    twin = bt.load_world(tmp_path / "a.json", Holder)
    twin.step()
    assert twin.actor("Ada")["Tree"].status is bt.SUCCESS


class Ledger(bt.Saveable):
    def __init__(self, entries=b""):
        self.entries = entries

    def save_state(self):
        return self.entries.hex()

    def load_state(self, state):
        self.entries = bytes.fromhex(state)


def test_a_saveable_chooses_its_own_state_and_stays_one(tmp_path):
    ledger = Ledger(b"owed")
    first, second = held_after_saving(tmp_path, ledger, ledger, code=[Ledger])
    assert first is second
    assert first.entries == b"owed"
