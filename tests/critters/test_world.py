"""Building a world, reading it, its settings and its limits."""

import os
import pickle
import subprocess
import sys
import tracemalloc

import pytest

import bt_critters as bt
from bt_critters.critters.settings import Settings, read_settings
from tests.critters.helpers import SAMPLE, STILL, alone, quiet, rules, state, tree


def test_the_views_agree():
    world = bt.CritterWorld.scattered(21, 30, rocks=0.1, food=0.2, food_amount=7, seed=3)
    world.add_critters(rules(SAMPLE), 30)
    world.add_critters(rules("1 = 1 --> attack;"), 30, species="wolf")
    assert ((world.terrain() == -1).sum(), (world.terrain() == 7).sum()) == (31, 63)
    world.step(20)
    data, terrain, table = world.as_json(), world.terrain(), world.table()
    assert len(data["food"]) + len(data["rocks"]) == (terrain != 0).sum()
    assert all(
        terrain[each["y"], each["x"]] == each["amount"] == world.hex(each["x"], each["y"]).food
        for each in data["food"]
    )
    for critter, row, plain in zip(world.critters, table, data["critters"], strict=True):
        assert world.hex(critter.x, critter.y).critter is critter is world.critter(row.id)
        assert (row.x, row.y, row.energy, world.species[row.species]) == (
            critter.x,
            critter.y,
            critter.energy,
            critter.species,
        )
        assert plain == {
            name: getattr(critter, name) for name in ("species", "x", "y", "direction", "memory")
        }
    wolves = table[table.species == 1]
    assert world.census()["wolf"] == (len(wolves), wolves.energy.sum(), 0, 30 - len(wolves), 0, 0)


def test_critters_outlast_the_sweeping_of_the_dead():
    world = quiet(50, 87)
    doomed = list(world.add_critters(rules("1 = 1 --> mem[7] := 8 grow;", energy=5), 600))
    survivor = world.add_critters(rules(STILL), 1)[0]
    world.critters[-1].name = "Last"
    world.step(3)
    assert (doomed[5].alive, doomed[5].id, doomed[5].memory[7]) == (False, 6, 8)
    assert (survivor.energy, survivor.name, world.critters, world.census()["cat"].deaths) == (
        253,
        "Last",
        [survivor],
        600,
    )
    with pytest.raises(bt.Error, match="no living critter"):
        world.critter(6)


def test_manna_falls_once_a_step_on_average_whatever_the_population():
    world = quiet(50, 87, manna=True)
    world.add_critters(rules(STILL), 100)
    world.step(4000)
    terrain = world.terrain()
    assert terrain.sum() == pytest.approx(4000 * 2 * 10 * (1 - 100 / 2175), rel=0.05)
    assert all(edge.any() for edge in (terrain[0], terrain[-1], terrain[:, 0], terrain[:, -1]))


def test_seeds_decide_runs():
    def run(seed):
        world = bt.CritterWorld.scattered(seed=seed, food=0.1)
        world.add_critters(rules(SAMPLE), 20)
        world.step(30)
        return state(world)

    assert run(1) == run(1) != run(2)


def test_world_files_keep_their_order_and_mix_languages(tmp_path):
    (tmp_path / "cat.txt").write_text(STILL)
    (tmp_path / "owl.yaml").write_text(
        "critter: {size: 2, energy: 1000}\nblackboard: {n: 4}\ntree: {do: hoot}"
    )
    (tmp_path / "world.txt").write_text(
        "name Barn\nsize 5 5\ncritter owl.yaml 4 4 1\ncritter cat.txt 0 0 2\ncritter owl.yaml 1 1 3"
    )
    hoots = []
    world = bt.CritterWorld.load(
        tmp_path / "world.txt",
        leaves={"hoot": lambda owl: hoots.append((owl.x, owl.blackboard.n))},
        settings={"energy_per_size": 600},
    )
    world.step()
    assert (world.name, hoots) == ("Barn", [(4, 4), (1, 4)])
    assert [(each.species, each.direction, each.energy) for each in world.critters] == [
        ("owl", 1, 1002),
        ("cat", 2, 251),
        ("owl", 3, 1002),
    ]
    assert [each.species for each in bt.CritterWorld.load(tmp_path / "cat.txt").critters] == ["cat"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda world: world.add_rock(1, 2), "x \\+ y is even"),
        (lambda world: world.add_rock(-2, 0), "a hex exists only"),
        (lambda world: world.add_rock(2, 2), "has a critter"),
        (lambda world: world.add_food(2, 2, 5), "has a critter"),
        (lambda world: world.add_food(0, 0, 0), "at least 1"),
        (lambda world: world.add_rock(0.5, 0), "whole number"),
        (lambda world: world.add_critter(rules(STILL), 2, 2), "has a critter"),
        (lambda world: world.add_critter(5, 0, 0), "a path or a bt.Tree"),
        (lambda world: world.add_critters(rules(STILL), -1), "at least 0"),
        (lambda world: world.add_critters(rules(STILL), 68), "no room"),
        (lambda world: world.step(-1), "at least 0"),
        (lambda world: setattr(world.critters[0], "energy", 5), "only by the world's rules"),
    ],
)
def test_a_refused_change_changes_nothing(change, message):
    world, _ = alone(rules(STILL))
    before = state(world)
    with pytest.raises(bt.Error, match=message):
        change(world)
    assert state(world) == before


@pytest.mark.parametrize(
    "attempt",
    [
        lambda world: bt.CritterWorld(100_000, 100_000),
        lambda world: bt.CritterWorld(10**30, 1),
        lambda world: bt.CritterWorld(settings={"max_critters": 10**9}),
        lambda world: world.add_critters(rules(STILL), 10**12),
        lambda world: world.add_critters(rules(STILL), 3_000_000),
        lambda world: world.add_critters(rules(STILL, memsize=10**9), 1),
        lambda world: world.add_critters(rules(STILL, memsize=10_000), 100_000),
    ],
)
def test_what_is_past_a_limit_is_refused_before_allocating(attempt):
    world, _ = alone(rules(STILL), width=500, height=870)
    tracemalloc.start()
    try:
        with pytest.raises(bt.Error, match="limit"):
            attempt(world)
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()


def test_food_and_energy_stop_at_32_bits():
    world, critter = alone(
        rules("1 = 1 --> mem[7] := ahead[1] eat;", size=1_000_000, energy=500_000_000),
        settings={"energy_per_size": 1_000_000},
    )
    for _ in range(2):
        world.add_food(2, 4, 2**31 - 2)
    world.step()
    assert (critter.memory[7], critter.energy) == (-(2**31) + 1, 2**31 - 1)


def test_settings_change_the_rules():
    settings = {"SOLAR_FLUX": 7, "max_rules_per_turn": 2000, "rock_value": -9, "width": 3, "height": 3}
    world = bt.CritterWorld(settings=settings)
    critter = world.add_critter(rules("1 = 1 --> mem[7] := mem[7] + ahead[1];"), 2, 2)
    world.step()
    assert (critter.energy, critter.memory[7]) == (257, -18_000)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "constants.txt",
            "MOVE_COST 4 {What a\nstep costs}\n\nDAMAGE_INC\t.5 {}\nCOLUMNS 10 {Across}\nROWS 12\n",
        ),
        ("constants.txt", "\ufeffmove_cost = 4 // dearer\r\nDAMAGE_INC: 0.5\r\nMAX_COLUMN 9\r\nMAX_ROW 11"),
        ("settings.yaml", "format: 1\nmove_cost: 4\nDAMAGE_INC: 0.5\nwidth: 10\nheight: 14"),
    ],
)
def test_settings_from_files(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert bt.CritterWorld(settings=tmp_path / name).settings == Settings(
        move_cost=4, damage_inc=0.5, width=10, height=14
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nMOVE_CSOT 4", r"(?s):2:1: .*did you mean `move_cost`"),
        ("MOVE_COST 4.5", r"(?s):1:1: .*whole number"),
        ("DAMAGE_INC 0,2", r"(?s):1:1: .*use a number"),
        ("MOVE_COST 1 000", r":1:1: this is not a constant"),
        ("MOVE_COST 4\nmove_cost 5", "also on line 1"),
        ("MUTATION_PROBABILITY 1", "0 to 0.99"),
        ("COLUMNS 50", "make no world"),
        ("", "no constants"),
    ],
)
def test_faulty_settings(tmp_path, text, message):
    (tmp_path / "constants.txt").write_text(text)
    with pytest.raises(bt.FileError, match=message):
        read_settings(tmp_path / "constants.txt")


def test_newer_settings_are_refused(tmp_path):
    (tmp_path / "settings.yaml").write_text("format: 2")
    with pytest.raises(bt.FileError, match="upgrade"):
        read_settings(tmp_path / "settings.yaml")


def test_a_compiled_critter_means_the_same_in_another_process():
    programs = [rules(SAMPLE), tree("{selector: [{do: eat}, {do: left}]}")]
    check = (
        "import pickle, sys, bt_critters as bt\n"
        "for sent in pickle.load(sys.stdin.buffer):\n"
        "    made = bt.compile_critter(sent.definition)\n"
        "    print(sent == made, sent.kin == made.kin)"
    )
    sent = pickle.dumps([bt.compile_critter(program) for program in programs])
    done = subprocess.run(
        [sys.executable, "-c", check],
        input=sent,
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
    )
    assert done.stdout.split() == [b"True"] * 4, done.stderr
