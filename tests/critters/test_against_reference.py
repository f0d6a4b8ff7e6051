"""The kernel against a plain Python world, and linked rules against the same rules lowered as a tree."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bt_critters.critters.genetics.mutation import mutate_program
from bt_critters.critters.rules.parser import parse_program
from bt_critters.critters.rules.printer import print_rules
from tests.critters.helpers import STILL, quiet, rules, state
from tests.critters.reference import Beast, Land
from tests.critters.rules.strategies import programs

pytestmark = pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")

LIVELY = """
    ahead[1] < -1 and ENERGY < 400 * SIZE --> eat;
    PASS < 3 and mem[7] mod 3 = 0 --> mem[7] := mem[7] + 1 mem[8 + random[2]] := random[50] - nearby[mem[7]];
    ahead[1] > 0 --> POSTURE := ahead[1] mod 120 attack;
    random[9] = 0 --> serve[mem[8] * 3];
    ENERGY > 400 or random[30] = 0 --> grow;
    nearby[3] = 0 and random[5] = 0 --> mem[7] := mem[7] - ahead[2] / 7 backward;
    nearby[1] < -1 or ahead[1] = -1 --> right;
    nearby[-1] != 0 --> mem[9] := smell left;
    1 = 1 --> mem[7] := mem[7] + 2 forward;
"""


def lively(chance):
    program = parse_program(LIVELY)
    for _ in range(chance.randrange(12)):
        program = mutate_program(program, chance).program
    return print_rules(program)


def lay_out(chance, width, height, rocks, food, **options):
    """The same land in both worlds, and its empty positions."""
    world, land = quiet(width, height, **options), Land(width, height)
    empty = []
    for position in [(x, y) for x in range(width) for y in range(height) if (x + y) % 2 == 0]:
        roll = chance.random()
        if roll < rocks:
            world.add_rock(*position)
            land.things[position] = "rock"
        elif roll < rocks + food:
            land.things[position] = chance.randint(1, 300)
            world.add_food(*position, land.things[position])
        else:
            empty.append(position)
    chance.shuffle(empty)
    return world, land, empty


def compare(texts, seed, steps):
    chance = random.Random(seed)
    world, land, empty = lay_out(chance, 6, 9, 0.1, 0.2, seed=seed)
    pairs = []
    for text in texts:
        # Only the first critter's random stream can be given to an agent.
        text = re.sub("bud|mate", "eat", text.replace("random", "ahead") if pairs else text)
        program = rules(text, memsize=10, size=chance.randint(1, 3), offense=chance.randint(1, 3))
        position, direction = empty.pop(), chance.randrange(6)
        pairs.append(
            (
                world.add_critter(program, *position, direction),
                Beast(land, program, position, direction, seed),
            )
        )
    for _ in range(steps):
        world.step()
        land.step()
        for critter, beast in pairs:
            beast.memory[4] = max(beast.memory[4], 0)
            assert (critter.memory, critter.last_rule) == (beast.memory, beast.last_rule)
            assert ((critter.x, critter.y), critter.direction) == (beast.position, beast.direction)
        food = {
            position: thing for position, thing in land.things.items() if isinstance(thing, int) and thing
        }
        assert {(each["x"], each["y"]): each["amount"] for each in world.as_json()["food"]} == food


@pytest.mark.parametrize("seed", range(25))
def test_mutants_of_a_busy_program(seed):
    chance = random.Random(seed)
    compare([lively(chance) for _ in range(4)], seed, 25)


@settings(max_examples=60)
@given(programs, st.integers(0, 1000))
def test_random_programs(program, seed):
    compare([print_rules(program).replace("smell", "ahead[2]"), STILL], seed, 2)


@pytest.mark.parametrize("seed", range(12))
def test_linked_rules_equal_the_traced_tree(seed):
    chance = random.Random(seed)
    critters = [rules(lively(chance), memsize=10, energy=500) for _ in range(3)]
    limit = chance.choice([1, 2, 40])
    worlds = [
        quiet(8, 11, seed=seed, settings={"max_rules_per_turn": limit, "bud_cost": 1}) for _ in range(2)
    ]
    for world in worlds:
        for program in critters:
            world.add_critters(program, 2)
    traces = [critter.trace(1) for critter in worlds[1].critters]
    for world in worlds:
        world.step(15)
    assert state(worlds[0]) == state(worlds[1])
    assert any(trace.visits[0] for trace in traces)


@pytest.mark.parametrize("seed", range(40))
def test_smell_equals_an_independent_search(seed):
    chance = random.Random(seed)
    radius, move_cost = chance.choice([0, 1, 2, 5, 10, 10, 10, 17]), chance.choice([1, 2, 3, 3, 3, 7])
    rocks, food = chance.choice([0, 0.1, 0.4]), chance.choice([0.003, 0.02, 0.1])
    settings = {"max_smell_distance": radius, "move_cost": move_cost}
    world, land, empty = lay_out(
        chance, chance.randint(1, 45), chance.randint(9, 50), rocks, food, settings=settings
    )
    still = rules(STILL)
    critters = [world.add_critter(still, *position, chance.randrange(6)) for position in empty[:20]]
    land.things |= dict.fromkeys(empty[:20], "critter")
    for critter in critters:
        assert critter.smell() == land.smell((critter.x, critter.y), critter.direction, radius, move_cost)
