"""Saved worlds, and what must hold in any run."""

import copy
import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.critters.rules.printer import print_rules
from bt_critters.worlds.pulses import processor
from tests.critters.helpers import alone, quiet, rules, state, tree
from tests.critters.rules.strategies import programs

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

STORED = Path(__file__).parents[1] / "stored" / "critter_world"
BREEDER = """
    ahead[1] < -1 --> eat;
    ahead[1] mod 10 = 3 and ahead[1] > 0 --> mate;
    random[9] = 0 --> mem[7] := mem[7] + smell bud;
    ahead[1] > 0 and random[2] = 0 --> attack;
    random[3] = 0 --> left;
    1 = 1 --> forward;
"""
NESTER = """
  reactive_selector:
    - {do: eat}
    - {do: mate}
    - {do: attack}
    - cooldown: 9
      child: {sequence: [{do: bud}, {set: "mood = 'proud'; shared.eggs += 1; rates[1] *= 1.5"}]}
    - random_selector: [{repeat: 3, child: {do: forward}}, {sequence: [{wait: 2}, {do: right}]}]
"""
FERTILE = {
    "bud_cost": 1,
    "ability_cost": 3,
    "max_critters": 60,
    "mate_cost": 1,
    "manna_count": 30,
    "manna_amount": 20,
    "initial_energy": 60,
    "food_per_size": 20,
}


def ecosystem(seed, width=16, height=24, count=8):
    world = bt.CritterWorld.scattered(width, height, food=0.2, seed=seed, settings=FERTILE)
    world.add_critters(rules(BREEDER), count)
    world.add_critters(
        tree(NESTER, top="blackboard: {mood: calm, rates: [1.0, 2.0]}\nshared: {eggs: 0}"), count
    )
    return world


def assert_sound(world, added):
    data, table = world.as_json(), world.table()
    positions = [(each["x"], each["y"]) for kind in ("critters", "food", "rocks") for each in data[kind]]
    assert len(set(positions)) == len(positions)
    assert all(0 <= x < world.width and 0 <= y < world.height and (x + y) % 2 == 0 for x, y in positions)
    assert all(world.hex(each.x, each.y).critter is each for each in world.critters)
    assert ((table.energy >= 1) & (table.energy <= 500 * table["size"]) & (table.posture < 100)).all()
    assert added + sum(tally.births - tally.deaths for tally in world.census().values()) == len(
        world.critters
    )
    assert sum(record.alive for record in world.programs()) == len(table) == len(world.critters)


@pytest.mark.parametrize("seed", range(3))
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, seed):
    unbroken, broken = ecosystem(seed), ecosystem(seed)
    unbroken.step(90)
    for steps in (0, 1, 29, 30):
        broken.step(steps)
        broken.save(tmp_path / "saved.json")
        broken = bt.CritterWorld.load(tmp_path / "saved.json")
    for _ in range(30):
        broken.step()
    assert state(broken) == state(unbroken)
    assert len(broken.programs()) > 5
    assert_sound(broken, 16)


@settings(max_examples=25)
@given(st.lists(programs, min_size=1, max_size=3), st.integers(0, 99), st.integers(4, 12), st.integers(8, 12))
def test_random_programs_keep_the_world_sound(tmp_path_factory, chosen, seed, width, height):
    world = bt.CritterWorld.scattered(
        width, height, food=0.2, seed=seed, settings=FERTILE | {"max_rules_per_turn": 20}
    )
    for program in chosen:
        world.add_critters(rules(f"random[5] = 0 --> bud; {print_rules(program)}{BREEDER}"), 3)
    world.step(20)
    path = tmp_path_factory.getbasetemp() / "sound.json"
    world.save(path)
    resumed = bt.CritterWorld.load(path)
    for each in (world, resumed):
        each.step(20)
        assert_sound(each, 3 * len(chosen))
    assert state(resumed) == state(world)


def test_options_replace_the_saved_ones(tmp_path):
    ecosystem(1).save(tmp_path / "saved.json")
    worlds = [
        bt.CritterWorld.load(tmp_path / "saved.json", seed=seed, mutation=False) for seed in (None, 1, 2)
    ]
    for world in worlds:
        world.step(10)
    assert (worlds[0].mutation, worlds[0].manna, worlds[0].settings.bud_cost) == (False, True, 1)
    assert state(worlds[0]) == state(worlds[1]) != state(worlds[2])


class Count(bt.Action):
    def start(self, critter):
        self.turns = 0

    def update(self, critter):
        self.turns += 1
        return bt.RUNNING if self.turns < 4 else critter.do("left")


def test_running_actions_names_and_orders_are_saved(tmp_path):
    world, critter = alone(tree("{do: count}", {"count": Count}))
    world.step(2)
    critter.name = "Wol"
    critter.drive("forward")
    world.save(tmp_path / "saved.json")
    with pytest.raises(bt.FileError, match="no leaf named `count`"):
        bt.CritterWorld.load(tmp_path / "saved.json")
    resumed = bt.CritterWorld.load(tmp_path / "saved.json", leaves={"count": Count})
    resumed.step(3)
    assert [(each.name, each.y, each.direction) for each in resumed.critters] == [("Wol", 4, 5)]


class Stomach(bt.Module):
    rumbles = 0

    def think(self):
        self.rumbles += self.world.random.randrange(3)

    @bt.sensor
    def hunger(self) -> int:
        return self.rumbles


def test_modules_and_pulses_are_saved(tmp_path):
    code = [Stomach, processor(lambda world, critter: critter.set_bonus(defense=4))]
    world = quiet(leaves=code)
    world.add_critter(tree("{set: 'mem[7] += Stomach.hunger / 2'}"), 2, 2, modules=[Stomach()])
    world.schedule("<lambda>", world.critters[0], after=8)
    world.step(5)
    world.save(tmp_path / "saved.json")
    with pytest.raises(bt.FileError, match="no module `Stomach`"):
        bt.CritterWorld.load(tmp_path / "saved.json")
    resumed = bt.CritterWorld.load(tmp_path / "saved.json", leaves=code)
    world.step(5)
    resumed.step(5)
    assert state(resumed) == state(world)
    assert (resumed.critters[0].defense, resumed.critters[0].memory[7] > 0) == (5, True)


def test_a_host_s_own_objects_go_through_encode_and_decode(tmp_path):
    class Compass(bt.Module):
        pass

    class Circle(bt.Action):
        def update(self, critter):
            self.centre = 3 + 4j
            return bt.RUNNING

    leaves = {"circle": Circle, "Compass": Compass}
    world, critter = alone(tree("{do: circle}", {"circle": Circle}))
    critter.add(Compass())
    critter["Compass"].heading = 1j
    world.step()
    world.save(tmp_path / "saved.json", encode=str)
    seen = []
    resumed = bt.CritterWorld.load(
        tmp_path / "saved.json", leaves=leaves, decode=lambda text: seen.append(text) or complex(text)
    )
    assert (resumed.critters[0]["Compass"].heading, set(seen)) == (1j, {"(3+4j)", "1j"})


def test_a_tree_with_functions_is_resumed(tmp_path):
    def double(number) -> int:
        return 2 * number

    world = quiet()
    text = "critter: {}\ntree: {set: 'mem[7] = double(mem[7] + 1)'}"
    world.add_critter(bt.loads(text, functions={"double": double}), 2, 2)
    world.step(2)
    world.save(tmp_path / "saved.json")
    with pytest.raises(bt.FileError, match="`double`"):
        bt.CritterWorld.load(tmp_path / "saved.json")
    resumed = bt.CritterWorld.load(tmp_path / "saved.json", leaves=[double])
    resumed.step()
    assert resumed.critters[0].memory[7] == 14


@pytest.mark.parametrize("place", ["blackboard", "shared"])
def test_a_mutant_that_uses_a_text_its_ancestor_never_could_is_resumed(tmp_path, place):
    mood = "mood" if place == "blackboard" else "shared.mood"
    body = f"{{selector: [{{when: false, set: \"{mood} = 'sly'\"}}, {{do: bud}}, {{do: left}}]}}"
    world = quiet(15, 25, mutation=True, settings={"bud_cost": 0, "mutation_probability": 0.6})
    world.add_critters(tree(body, top=f"{place}: {{mood: calm}}"), 20)
    world.step(15)
    moods = {getattr(critter, place).mood for critter in world.critters}
    assert moods == ({"calm", "sly"} if place == "blackboard" else {"calm"})
    world.save(tmp_path / "saved.json")
    assert state(bt.CritterWorld.load(tmp_path / "saved.json")) == state(world)


def test_copying_is_refused_with_the_way_to_do_it():
    world = quiet()
    critter = world.add_critter(tree("{do: wait}"), 2, 2)
    for original, advice in ((world, "save"), (critter, "add_critter")):
        with pytest.raises(bt.Error, match=advice):
            copy.deepcopy(original)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    def nap(critter):
        yield

    world, _ = alone(tree("{do: nap}", {"nap": nap}))
    world.save(tmp_path / "saved.json")
    world.step()
    with pytest.raises(bt.Error, match="generator `nap`"):
        world.save(tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["step_count"] == 0


def test_the_stored_world_of_version_1_opens():
    world = bt.CritterWorld.load(STORED / "version1.json")
    saved = json.loads((STORED / "version1.json").read_text())
    assert [critter.memory for critter in world.critters] == saved["critters"]["memory"]
    assert {record.genome.suffix for record in world.programs() if record.mutations} == {".txt", ".yaml"}
    world.step(5)
    assert world.steps == saved["steps"] + 5


def test_a_newer_or_cut_file_is_refused_by_name(tmp_path):
    text = (STORED / "version1.json").read_text()
    for damaged, message in (
        (text.replace('"version":1', '"version":3'), "version 3"),
        (text[:900], "damaged"),
    ):
        (tmp_path / "saved.json").write_text(damaged)
        with pytest.raises(bt.FileError, match=f"saved.json:1:.*{message}"):
            bt.CritterWorld.load(tmp_path / "saved.json")


def test_a_damaged_file_is_refused_or_gives_a_sound_world(tmp_path):
    chance, refused = random.Random(0), 0
    for _ in range(150):
        holder = data = json.loads((STORED / "version1.json").read_text())
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key] and chance.random() < 0.9):
                break
            holder = holder[key]
        holder[key] = chance.choice([-1, 0, 1, 7, 10**6, 2**31, 2**70, 0.5, None, "x", [], {}, [1], True])
        (tmp_path / "saved.json").write_text(json.dumps(data))
        try:
            world = bt.CritterWorld.load(tmp_path / "saved.json")
        except bt.FileError:
            refused += 1
            continue
        added = len(world.critters) - sum(tally.births - tally.deaths for tally in world.census().values())
        world.step(2)
        assert_sound(world, added)
    assert 75 < refused < 150
