"""The rules, with numbers worked out from them beforehand."""

import re

import pytest

import bt_critters as bt
from tests.critters.helpers import SAMPLE, STILL, alone, quiet, rules

FOUR_RULES = "1 = 1 --> {};" + STILL * 3


def doing(action, **header):
    return rules(FOUR_RULES.format(action), **header)


def value_of(expression, world=None, x=2, y=2, direction=0, **header):
    world = world or quiet()
    critter = world.add_critter(rules(f"1 = 1 --> mem[7] := {expression} wait;", **header), x, y, direction)
    world.step()
    world.remove(critter)
    return critter.memory[7]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        *[("2 + 3 * 4", 14), ("10 - 3 - 2", 5), ("-2 * 3 mod 4", 2), ("1--2", 3)],
        *[("-7 / 2", -4), ("-7 mod 2", 1), ("7 / -2", -4), ("7 mod -2", -1), ("5 / 0", 0), ("5 mod 0", 0)],
        *[("2147483647 + 1", -(2**31)), ("65536 * 65536", 0), ("(-2147483647 - 1) / -1", -(2**31))],
    ],
)
@pytest.mark.parametrize("at_run_time", [False, True])
def test_arithmetic(expression, value, at_run_time):
    if at_run_time:
        expression = re.sub(r"\d+", r"(\g<0> * SIZE)", expression)
    assert value_of(expression) == value


def test_and_binds_tighter_than_or():
    world, critter = alone(rules("1 = 1 or 1 = 2 and 1 = 2 --> left;"))
    world.step()
    assert critter.direction == 5


def test_a_literal_past_32_bits_is_an_error():
    with pytest.raises(bt.FileError, match="2147483647"):
        rules("1 = 2147483648 --> wait;")


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
def test_memory_outside_its_bounds():
    assert value_of("1 + mem[8] + mem[-1]", posture=17) == 1
    world, critter = alone(
        rules("1 = 1 --> ENERGY := 9 mem[8] := 9 POSTURE := 100 POSTURE := -1 wait;", posture=17)
    )
    world.step()
    assert critter.memory == [8, 1, 1, 1, 251, 1, 17, 0]


def test_passes():
    world, critter = alone(
        rules("mem[7] < 5 --> mem[7] := mem[7] + 1; 1 = 1 --> mem[8] := PASS left;", memsize=9)
    )
    assert (critter.memory[5], critter.last_rule, critter.last_rule_text) == (1, None, None)
    world.step()
    assert critter.memory == [9, 1, 1, 1, 249, 6, 0, 5, 6]
    assert (critter.last_rule, critter.last_rule_text) == (2, "1 = 1 --> mem[8] := PASS left;")


@pytest.mark.parametrize(
    ("program", "ending"),
    [
        ("1 = 1 --> mem[7] := mem[7] + 1;", [251, 999, 0, 999]),
        ("1 = 2 --> left;", [251, 1, 0, 0]),
        ("1 = 1 --> POSTURE := 3;", [251, 999, 3, 0]),
        ("1 = 1 --> ;", [251, 999, 0, 0]),
        ("PASS = 999 --> left; 1 = 1 --> ;", [249, 999, 0, 0]),
        ("mem[SIZE + 4] = 500 --> left; 1 = 1 --> ;", [249, 500, 0, 0]),
    ],
)
def test_the_pass_limit(program, ending):
    world, critter = alone(rules(program))
    world.step()
    assert critter.memory[4:] == ending


@pytest.mark.parametrize(
    ("width", "height", "hexes"), [(50, 87, 2175), (7, 9, 32), (1, 1, 1), (4, 1, 2), (1, 6, 3)]
)
def test_how_many_hexes(width, height, hexes):
    world = quiet(width, height)
    critters = world.add_critters(rules(STILL), hexes)
    positions = {(x, y) for x in range(width) for y in range(height) if (x + y) % 2 == 0}
    assert {(critter.x, critter.y) for critter in critters} == positions
    with pytest.raises(bt.Error, match="no room"):
        world.add_critters(rules(STILL), 1)


def test_four_steps_lead_from_the_corner_to_3_5():
    world = quiet()
    critter = world.add_critter(rules(STILL), 0, 0)
    for action in ("forward", "right", "forward", "forward", "forward"):
        critter.drive(action)
        world.step()
    assert (critter.x, critter.y) == (3, 5)


def test_seeing():
    world = quiet()
    world.add_critter(rules(STILL, size=3, posture=17), 3, 3, 4)
    world.add_food(2, 4, 40)
    readings = {"ahead[1]": 3173, "nearby[0]": 3173, "nearby[6]": 3173, "nearby[-1]": -41}
    readings |= {"ahead[0]": 1000, "ahead[-3]": 1000, "ahead[2]": 0, "ahead[2147483647]": -1}
    assert {sensor: value_of(sensor, world, direction=1) for sensor in readings} == readings


@pytest.mark.parametrize(
    ("rule_count", "header", "action", "cost"),
    [
        (4, {}, "grow", 58),
        (4, {"size": 2}, "bud", 522),
        (13, {"defense": 2, "offense": 3, "size": 3}, "bud", 1359),
        (13, {"defense": 2, "offense": 3, "size": 3}, "grow", 453),
    ],
)
def test_complexity(rule_count, header, action, cost):
    energy = 500 * header.get("size", 1)
    world, critter = alone(rules(f"1 = 1 --> {action};" * rule_count, energy=energy, **header))
    world.step()
    assert energy - critter.energy == cost


@pytest.mark.parametrize(
    ("energy", "food", "after", "left"), [(250, 1000, 500, 749), (250, 10, 259, 0), (1, 10, 0, 10)]
)
def test_eating(energy, food, after, left):
    world, critter = alone(rules(SAMPLE, energy=energy))
    world.add_food(2, 4, food)
    world.step()
    assert (critter.energy, world.hex(2, 4).food, critter.eaten) == (after, left, food - left)
    assert world.hex(2, 4).kind == ("food" if left else "empty")
    assert world.hex(2, 2).food == (0 if after else 200)


def test_moving():
    world, critter = alone(doing("forward", size=2, energy=100))
    world.add_rock(2, 4)
    world.step()
    assert (critter.energy, critter.y) == (94, 2)

    world, critter = alone(doing("forward", size=2, energy=100))
    world.add_food(2, 4, 500)
    world.step()
    assert (critter.energy, critter.y, world.as_json()["food"]) == (94, 4, [])

    world, critter = alone(doing("forward", size=2, energy=6))
    world.step()
    assert (critter.alive, world.as_json()["food"]) == (False, [{"x": 2, "y": 2, "amount": 400}])


@pytest.mark.parametrize(
    ("amount", "rock", "energy", "food"),
    [(50, False, 148, 50), (50, True, 148, 0), (-5, False, 198, 0), (1000, False, 0, 198)],
)
def test_serving(amount, rock, energy, food):
    world, critter = alone(doing(f"serve[{amount}]", size=2, energy=200))
    if rock:
        world.add_rock(2, 4)
    world.step()
    assert (critter.energy, world.hex(2, 4).food, world.hex(2, 2).food) == (
        energy,
        food,
        0 if energy else 400,
    )


@pytest.mark.parametrize(
    ("size", "offense", "victim_size", "defense", "damage"),
    [
        *[(1, 1, 1, 1, 50), (1, 3, 1, 2, 55), (2, 3, 1, 2, 138), (1, 1, 3, 5, 6), (4, 1, 4, 1, 200)],
        *[(5, 10, 1, 1, 500), (1, 1, 10, 10, 0), (1, 1, 20, 999, 0)],
    ],
)
def test_damage(size, offense, victim_size, defense, damage):
    world = quiet()
    victim = world.add_critter(
        rules(STILL, size=victim_size, defense=defense, energy=500 * victim_size), 2, 4
    )
    attacker = world.add_critter(doing("attack", size=size, offense=offense), 2, 2)
    world.step()
    assert (500 * victim_size - victim.energy, attacker.energy) == (damage, 250 - 5 * size)


def test_a_critter_killed_before_its_turn_gets_none():
    world, _ = alone(doing("attack"))
    victim = world.add_critter(doing("forward", energy=50), 2, 4)
    world.step()
    assert (victim.alive, victim.age, world.hex(2, 4).food, len(world.critters)) == (False, 0, 200, 1)


def test_growing():
    world, critter = alone(doing("grow"))
    seen = []
    for _ in range(3):
        world.step()
        seen.append((critter.size, critter.energy))
    assert seen == [(2, 192), (3, 76), (3, 0)]
    assert world.hex(2, 2).food == 600


def test_budding():
    world, parent = alone(rules("1 = 1 --> POSTURE := 4 mem[7] := 9 bud;", energy=500))
    world.add_food(2, 0, 30)
    world.step()
    child = world.critters[1]
    assert (parent.energy, child.x, child.y, child.direction, child.species) == (32, 2, 0, 0, "cat")
    assert (child.memory, child.age, child.generation) == ([8, 1, 1, 1, 250, 1, 0, 0], 0, 1)
    world.step()
    assert world.census() == {"cat": (0, 0, 1, 2, 0, 0)}

    world, parent = alone(rules("1 = 1 --> bud;", energy=500))
    world.add_rock(2, 0)
    world.step()
    assert (parent.energy, len(world.critters)) == (32, 1)


@pytest.mark.parametrize(
    ("width", "height", "count", "drops"), [(27, 74, 1, 0), (50, 87, 1, 2), (13, 769, 1, 4), (50, 87, 10, 21)]
)
def test_manna_for_one_critter(width, height, count, drops):
    world, _ = alone(rules(STILL), width=width, height=height, manna=True, settings={"manna_count": count})
    world.step()
    assert world.terrain().sum() == 10 * drops


def smelled(width, height, home, food, rocks=()):
    world = quiet(width, height)
    for rock in rocks:
        world.add_rock(*rock)
    if food:
        world.add_food(*food, 5)
    return value_of("smell", world, *home)


def test_smell_on_open_ground():
    near = {(2, 4): 0, (2, 6): 30, (1, 5): 40, (3, 5): 40, (1, 3): 11, (3, 3): 13, None: -1}
    assert {food: smelled(5, 9, (2, 2), food) for food in near} == near
    far = {(20, 40): 270, (20, 42): -1, (40, 20): 593, (42, 20): -1}
    assert {food: smelled(50, 87, (20, 20), food) for food in far} == far


def test_smell_in_a_maze():
    rocks = [(1, 3), (1, 5), (1, 7), (1, 11), (2, 2), (2, 6), (3, 7), (3, 11), (4, 2), (4, 10)]
    rocks += [(5, 3), (5, 5), (5, 7), (5, 11)]
    scents = {(3, 5): 0, (2, 4): 11, (4, 4): 13, (3, 1): 31, (4, 6): 40, (2, 0): 52, (4, 0): 52, (4, 8): 83}
    scents |= {(3, 9): 123, (5, 9): 123, (2, 10): 153, (2, 8): 163, (1, 9): 193, (2, 12): 193}
    scents |= {(3, 13): 233, (4, 12): 273}
    assert {food: smelled(7, 15, (3, 3), food, rocks) for food in scents} == scents


def test_the_cap():
    world = quiet(1, 1)
    critter = world.add_critter(rules(STILL, energy=500), 0, 0)
    world.step()
    assert critter.energy == 500
    assert {world.hex(*position).kind for position in [(1, 1), (-1, -1), (-1, 31), (0, 1)]} == {"rock"}
    assert [critter.nearby(direction) for direction in range(6)] == [-1] * 6


def test_a_faulty_world(tmp_path):
    (tmp_path / "cat.txt").write_text(STILL)
    lines = [
        "name faulty",
        "size 10 15",
        "rock 2 2",
        "rock 3 5",
        "rock 9 10",
        "food 4 4 500",
        "food 1 3 1000",
    ]
    lines += [f"critter cat.txt {place} 0" for place in ("2 5", "4 3", "4 4")]
    (tmp_path / "world.txt").write_text("\n".join(lines))
    with pytest.warns(bt.FileWarning) as caught:
        world = bt.CritterWorld.load(tmp_path / "world.txt", coordinates="even")
    assert len(caught) == 4
    assert world.as_json() == {
        "steps": 0,
        "critters": [],
        "food": [{"x": 1, "y": 3, "amount": 1000}, {"x": 4, "y": 4, "amount": 500}],
        "rocks": [{"x": 2, "y": 2}, {"x": 3, "y": 5}],
    }
