"""What the ready-made critters do."""

import pytest

import bt_critters as bt
from bt_critters.base.files import shipped

CRITTERS = shipped("trees") / "critters"
both_languages = pytest.mark.parametrize("suffix", [".txt", ".yaml"])
pytestmark = pytest.mark.filterwarnings("error::bt_critters.FileWarning")


def alone(name, x=30, y=60, direction=0):
    world = bt.CritterWorld(61, 121, manna=False, mutation=False, seed=1)
    return world, world.add_critter(CRITTERS / name, x, y, direction)


def distance(x, y):
    return max(abs(x), (abs(x) + abs(y)) // 2)


@both_languages
def test_spiral_visits_each_hex_once_ring_by_ring(suffix):
    world, spiral = alone(f"spiral{suffix}")
    path = [(0, 0)]
    while len(path) < 1 + 3 * 8 * 9:
        world.step()
        assert spiral.alive
        if (here := (spiral.x - 30, spiral.y - 60)) != path[-1]:
            path.append(here)
    assert len(set(path)) == len(path)
    assert [distance(*spot) for spot in path] == [0] + [ring for ring in range(1, 9) for _ in range(6 * ring)]


@both_languages
def test_spiral_eats_only_food_in_its_path(suffix):
    world, spiral = alone(f"spiral{suffix}")
    world.add_food(30, 62, 40)
    world.add_food(30, 58, 70)
    world.step(2)
    assert (spiral.x, spiral.y, spiral.energy, world.hex(30, 58).food) == (30, 62, 250 - 1 + 40 - 3, 70)
    world.step(15)
    assert world.census()["spiral"].eaten == 110


@both_languages
def test_eat_and_bud_stays_put_until_food_is_beside_it(suffix):
    world, critter = alone(f"eat-and-bud{suffix}")
    world.add_food(30, 64, 100)
    world.step(200)
    assert (critter.x, critter.y, world.hex(30, 64).food) == (30, 60, 100)


@both_languages
@pytest.mark.parametrize("food", [(30, 62), (31, 61), (31, 59), (30, 58), (29, 59), (29, 61)])
def test_eat_and_bud_eats_adjacent_food_and_steps_onto_its_hex(suffix, food):
    world, critter = alone(f"eat-and-bud{suffix}")
    world.add_food(*food, 100)
    world.step(10)
    assert (critter.x, critter.y, world.census()["eat-and-bud"].eaten) == (*food, 100)


@both_languages
def test_eat_and_bud_buds_within_100_of_the_cap_and_lives(suffix):
    world, critter = alone(f"eat-and-bud{suffix}")
    energies = []
    while len(world.critters) == 1 and world.steps < 1_000:
        energies.append(critter.energy)
        world.step()
    assert energies[-2] < 500 * critter.size - 100 <= energies[-1]
    world.step(2_000)
    assert len(world.critters) > 10
    assert world.census()["eat-and-bud"].deaths == 0


def test_prolific_outbreeds_the_others_from_one_critter():
    populations = {}
    for name in ("prolific", "forager", "eat-and-bud"):
        world, _ = alone(f"{name}.txt")
        world.step(1_000)
        populations[name] = len(world.critters)
    assert populations.pop("prolific") > 1.5 * max(populations.values())


@both_languages
def test_forager_follows_the_smell_round_a_wall(suffix):
    world, _ = alone(f"forager{suffix}")
    for x in range(27, 34):
        world.add_rock(x, 62 + x % 2)
    world.add_food(30, 68, 100)
    world.step(25)
    assert world.census()["forager"].eaten == 100


@both_languages
def test_predator_kills_and_eats_its_prey(suffix):
    world, predator = alone(f"predator{suffix}")
    world.step(60)
    prey = world.add_critter(bt.loads("1 = 1 --> POSTURE := 20 wait;"), 30, 68)
    world.step(100)
    assert (prey.alive, predator.alive, world.census()["predator"].eaten) == (False, True, 200)


def test_the_meadow_is_still_alive_after_thousands_of_steps():
    world = bt.CritterWorld.load(shipped("trees") / "worlds" / "meadow.txt", seed=1)
    world.step(3_000)
    before = world.census()
    world.step(1_000)
    for species, tally in world.census().items():
        assert tally.population > 0
        assert tally.births > before[species].births
        assert tally.deaths > before[species].deaths
