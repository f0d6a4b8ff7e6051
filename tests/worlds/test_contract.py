"""What every sort of world does alike. Its members are actors in a World, and critters in a CritterWorld."""

import json
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import pytest

import bt_critters as bt

STORED = Path(__file__).parents[1] / "stored"
MINER = "shared: {gold: 0, finds: [0]}\ntree: {set: 'shared.gold += 1; shared.finds[0] += 1'}"


class Diary(bt.Module):
    def __init__(self, log=None):
        self.log = [] if log is None else log

    def think(self):
        self.log.append(("think", self.actor.id))

    def act(self):
        self.log.append(("act", self.actor.id))


@dataclass
class Purse:
    coins: int


class Arena(bt.CritterWorld):
    def __init__(self):
        super().__init__(9, 15, seed=1)


class Field(bt.World):
    def __init__(self):
        super().__init__(seed=1)


@pytest.fixture(params=["World", "CritterWorld"])
def new_world(request):
    if request.param == "World":
        return bt.World
    return lambda **options: bt.CritterWorld(9, 15, mutation=False, manna=False, **options)


@pytest.fixture
def resumed(tmp_path):
    def resume(world, *code, **conversions):
        world.save(tmp_path / "saved.json", conversions.get("encode"))
        return bt.load_world(tmp_path / "saved.json", [Diary, Purse, *code], decode=conversions.get("decode"))

    return resume


def add(world, *modules):
    if isinstance(world, bt.CritterWorld):
        idler = bt.loads("critter: {}\ntree: {do: wait}")
        return world.add_critter(idler, 2 * len(world.critters), 2, modules=modules)
    return world.add(bt.Actor(*modules))


def gold(actor):
    return actor["Tree"].agent.shared.gold


def test_members_are_listed_found_and_removed(new_world):
    world, changes = new_world(), []
    world.on("actor_added", lambda actor: changes.append(("added", actor.id)))
    world.on("actor_removed", lambda actor: changes.append(("removed", actor.id)))
    first, second = add(world), add(world, Diary())
    second.name = "Bo"
    assert list(world.actors) == [first, second]
    assert (world.actor(1), world.actor("Bo"), world.find_actor(3)) == (first, second, None)
    assert world.actors_with_modules() == [second]
    with pytest.raises(bt.Error):
        world.add(first)
    world.remove(first)
    world.remove(first)
    assert (first in world, second in world, world.find_actor(1)) == (False, True, None)
    assert world.add(bt.Actor()).id == 3
    assert changes == [("added", 1), ("added", 2), ("removed", 1), ("added", 3)]


def test_steps_count_alike_and_run_pulses_and_listeners(new_world):
    world, seen = new_world(), []
    add(world)
    world.step(3)
    world.processors["ring"] = lambda world, actor: seen.append(world.now)
    world.schedule("ring", after=2)
    world.on("step_done", lambda world: seen.append(f"step {world.step_count}"))
    world.run(2)
    assert seen == ["step 4", 5, "step 5"]


def test_initiative_orders_the_turns_or_is_refused(new_world):
    world, log = new_world(), []
    members = [add(world, Diary(log)) for _ in range(2)]
    if isinstance(world, bt.CritterWorld):
        with pytest.raises(bt.Error, match="`initiative`"):
            members[1].initiative = 9
    else:
        members[1].initiative = 9
    world.step()
    assert [number for phase, number in log if phase == "act"] == [actor.id for actor in world.actors]
    assert world.actors[0].initiative == max(member.initiative for member in members)


@pytest.mark.parametrize("half", ["think", "act"])
def test_half_a_step_runs_the_modules_or_is_refused(new_world, half):
    world, log = new_world(), []
    add(world, Diary(log))
    if isinstance(world, bt.CritterWorld):
        with pytest.raises(bt.Error, match=r"call step\(\)"):
            getattr(world, half)()
    else:
        getattr(world, half)()
        assert log == [(half, 1)]
    assert world.step_count == 0


def test_a_step_of_one_s_own_gives_every_member_its_turn(new_world):
    world, log = new_world(), []
    add(world, Diary(log))
    with world.stepping():
        world.think()
        world.act()
    assert log == [("think", 1), ("act", 1)]


def test_attributes_are_saved_with_their_references(new_world, resumed):
    world = new_world(seed=1)
    plain, diarist = add(world), add(world, Diary())
    world.score, world.leader, world.log = 3, plain, diarist["Diary"].log
    plain.purse = diarist.purse = Purse(7)
    plain.context = "camp"
    add(world)._secret = 5
    twin = resumed(world)
    assert (type(twin), twin.score, twin.leader) == (type(world), 3, twin.actor(1))
    assert (twin.leader.purse, twin.leader.context, twin.actor(3)._secret) == (Purse(7), "camp", 5)
    assert twin.actor(2).purse is twin.leader.purse
    assert twin.log is twin.actor(2)["Diary"].log


@pytest.mark.parametrize("holder", [lambda world: world, add], ids=["world", "member"])
def test_an_attribute_that_json_cannot_hold_is_refused_by_name(new_world, resumed, holder):
    world = new_world()
    holder(world).phase = 2j
    with pytest.raises(bt.Error, match=r"`phase` of (the world|actor #1)"):
        resumed(world)
    twin = resumed(world, encode=str, decode=complex)
    assert (twin.actors[0] if twin.actors else twin).phase == 2j


@pytest.mark.parametrize("kind", [Field, Arena])
def test_a_subclass_is_resumed_as_itself(kind, resumed):
    assert type(resumed(kind(), kind)) is kind
    with pytest.raises(bt.FileError, match=f"needs the class `{kind.__name__}`"):
        resumed(kind())


def test_a_resumed_world_carries_on_as_the_unbroken_one(new_world, resumed):
    world = new_world(seed=1)
    add(world, Diary(), bt.loads(MINER))
    world.step(2)
    world.random.random()
    twin = resumed(world)
    for each in (world, twin):
        each.step(3)
    assert twin.actor(1)["Diary"].log == world.actor(1)["Diary"].log
    assert (twin.step_count, gold(twin.actor(1)), twin.random.random()) == (5, 5, world.random.random())


def test_saving_within_a_step_is_refused(new_world, resumed):
    world = new_world()
    with world.stepping(), pytest.raises(bt.Error, match="during a step"):
        resumed(world)


@pytest.mark.parametrize("number", [1.5, True, "1"])
def test_seeds_and_steps_are_whole_numbers(new_world, number):
    with pytest.raises(bt.Error, match="seed must be a whole number"):
        new_world(seed=number)
    with pytest.raises(bt.Error, match="number of steps"):
        new_world().step(number)


def test_a_critter_world_takes_code_in_any_form():
    module = ModuleType(__name__)
    module.gold = gold
    assert [list(bt.CritterWorld(9, 15, leaves=code).leaves) for code in (gold, [module])] == [["gold"]] * 2


def test_worlds_of_one_tree_are_independent_and_start_alike(new_world):
    tree, worlds = bt.loads(MINER), []
    tree.shared.gold = 100
    for _ in range(3):
        worlds.append(new_world(seed=1))
        add(worlds[-1], tree)
        worlds[-1].step(3)
        assert (tree.shared.gold, tree.shared.finds) == (103, [3])
    add(worlds[0], tree)
    worlds[0].step()
    assert [world.group_of(tree).gold for world in worlds] == [105, 103, 103]
    tree.reload(text=MINER.replace("gold += 1", "gold += 10"))
    worlds[1].step()
    assert [world.group_of(tree).gold for world in worlds] == [105, 113, 103]


def test_another_tree_s_shared_means_that_tree_s_group_in_this_world(new_world, resumed):
    boss, helper, worlds = bt.loads(MINER), bt.loads(MINER), [new_world(), new_world()]
    for world in worlds:
        add(world, bt.TreeModule(helper, shared=boss.shared))
        add(world, boss)
        world.step()
    for world in (*worlds, resumed(worlds[0])):
        world.step()
        assert list(map(gold, world.actors)) == [4, 4]


def test_worlds_share_a_group_that_they_are_given(new_world):
    tree = bt.loads(MINER)
    team = tree.new_group()
    for world in (new_world(), new_world()):
        add(world, bt.TreeModule(tree, shared=team))
        world.step()
    assert team.gold == 2


def test_an_actor_added_after_loading_joins_the_loaded_game(new_world, resumed):
    tree, world = bt.loads(MINER), new_world()
    add(world, tree)
    world.step(2)
    twin = resumed(world)
    world.step(50)
    add(twin, tree)
    for each in (twin, resumed(twin)):
        each.step()
        assert list(map(gold, each.actors)) == [4, 4]
    assert gold(world.actor(1)) == 52


def test_a_tree_that_two_loaded_teams_have_is_refused(new_world, resumed):
    red, blue, world = bt.loads(MINER), bt.loads(MINER), new_world()
    add(world, red)
    add(world, blue)
    with pytest.raises(bt.Error, match="2 groups of the tree"):
        add(resumed(world), blue)


def test_critters_of_one_tree_share_nothing_across_worlds(resumed):
    tree, worlds = bt.loads(f"critter: {{}}\n{MINER}"), [bt.CritterWorld(9, 15, seed=1) for _ in range(2)]
    for world in worlds:
        world.add_critter(tree, 2, 2)
        world.step(3)
    twin = resumed(worlds[0])
    twin.add_critter(tree, 4, 2)
    twin.step()
    assert [[critter.shared.gold for critter in world.critters] for world in (*worlds, twin)] == [
        [3],
        [3],
        [5, 5],
    ]


@pytest.mark.parametrize("name", ["worlds/version2.json", "critter_world/version2.json"])
def test_the_stored_worlds_of_version_2_open(name):
    assert json.loads((STORED / name).read_text())["version"] == 2
    world = bt.load_world(STORED / name, [Diary, Purse])
    world.step()
    assert (world.score, world.actor(1).purse, gold(world.actor(1))) == (3, Purse(7), 3)
