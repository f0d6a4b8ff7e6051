from collections import Counter

import pytest

import bt_critters as bt
from tests.critters.helpers import STILL, alone, quiet, rules, tree

MATE = "1 = 1 --> mate;"


def couple(first, second, **options):
    world = quiet(**options)
    return world, world.add_critter(first, 2, 4, 0), world.add_critter(second, 2, 6, 3)


def test_each_parent_pays_for_its_own_complexity():
    world, one, other = couple(
        rules(MATE * 4, energy=500), rules(MATE * 13, size=3, energy=900, defense=2, offense=3)
    )
    world.step()
    child = world.critters[2]
    assert (500 - one.energy, 900 - other.energy) == (290, 755)
    assert (child.x, child.y, child.direction) in [(2, 2, 0), (2, 8, 3)]
    assert (child.size, child.energy, child.posture, child.age) == (1, 250, 0, 0)


def test_mating_alone_costs_size_and_is_forgotten_at_the_end_of_the_step():
    world, one, other = couple(rules(STILL, energy=400), rules(STILL, size=2, energy=400))
    other.drive("mate")
    world.step()
    one.drive("mate")
    world.step()
    assert (one.energy, other.energy, len(world.critters)) == (400, 400, 2)


@pytest.mark.parametrize(("rocks", "child"), [([2], [8]), ([8], [2]), ([2, 8], [])])
def test_the_child_goes_where_there_is_room(rocks, child):
    world, one, _ = couple(rules(MATE, energy=500), rules(MATE, energy=500))
    for y in rocks:
        world.add_rock(2, y)
    world.step()
    assert ([each.y for each in world.critters[2:]], one.energy) == (child, 240 if child else 499)


def test_a_parent_that_cannot_pay_dies_and_there_is_no_child():
    world, one, other = couple(rules(MATE, energy=500), rules(MATE, energy=260))
    world.step()
    assert (one.energy, other.alive, len(world.critters), world.hex(2, 6).food) == (240, False, 1, 200)


def test_partners_must_face_each_other():
    world, _ = alone(rules(MATE, energy=500))
    world.add_critter(rules(MATE, energy=500), 2, 4, 0)
    world.step()
    assert [each.energy for each in world.critters] == [499, 499]


def test_each_trait_comes_from_either_parent():
    one = rules(f"{MATE} 1 = 2 --> left;", species="a", energy=500)
    other = rules(
        "2 = 2 --> mate; 1 = 2 --> right; 3 = 3 --> eat;",
        species="b",
        memsize=9,
        offense=2,
        defense=2,
        size=2,
        energy=900,
    )
    children = []
    for seed in range(300):
        world, *_ = couple(one, other, seed=seed)
        world.step()
        child = world.critters[2]
        children.append((child.species, child.y, *child.memory[:3], child.program))
    *traits, programs = zip(*children, strict=True)
    assert all(110 < count < 190 for trait in traits for count in Counter(trait).values())
    assert len({child[:-1] for child in children}) == 2**5
    assert len(set(programs)) == 2**3


@pytest.mark.parametrize(
    ("partner", "breeds"),
    [
        (tree("{selector: [{do: mate}, {do: right}]}", energy=500), True),
        (tree("{sequence: [{do: mate}, {do: right}]}", energy=500), False),
        (rules(MATE, energy=500), False),
    ],
)
def test_trees_mate_only_with_their_own_shape(partner, breeds):
    world, *_ = couple(tree("{selector: [{do: mate}, {do: left}]}", energy=500), partner)
    world.step()
    assert len(world.critters) == 2 + breeds


def test_a_tree_s_child_takes_each_node_from_either_parent():
    parents = [
        tree(f"{{selector: [{{do: mate}}, {{do: {turn}}}]}}", species=turn, energy=500)
        for turn in ("left", "right")
    ]
    children = Counter()
    for seed in range(240):
        world, *_ = couple(*parents, seed=seed)
        world.step()
        children[world.critters[2].species, "do: left" in world.critters[2].program] += 1
    assert len(children) == 4
    assert all(40 < count < 80 for count in children.values())


def test_rules_converted_to_yaml_still_mate_with_rules():
    program = rules(MATE, energy=500)
    world, *_ = couple(program, bt.loads(program.to_yaml()))
    world.step()
    assert len(world.critters) == 3


def test_mutations_come_with_the_stated_odds():
    world = quiet(400, 700, mutation=True)
    world.add_critters(
        rules("1 = 1 --> mem[7] := 5 bud;", memsize=20, offense=9, defense=9, size=9, energy=4500), 8000
    )
    world.step()
    children = world.table()[8000:]
    assert len(children) > 7000
    # Each of the six changes of an attribute is a twelfth of the 1/3 of a mutation that a child gets.
    for column, start in (("memsize", 20), ("offense", 9), ("defense", 9)):
        for sign in (1, -1):
            assert (sign * (children[column] - start)).clip(0).mean() == pytest.approx(1 / 36, rel=0.2)
    mutants = sum(record.alive for record in world.programs() if record.genome is not record.ancestor)
    # One child in seven has its rules mutated, though a mutation may change nothing.
    assert 0.09 < mutants / len(children) < 1 / 7


def test_attributes_never_mutate_below_their_least():
    world = quiet(100, 170, mutation=True, settings={"mutation_probability": 0.7})
    world.add_critters(rules("1 = 1 --> bud;", memsize=7, energy=500), 300)
    world.step()
    table = world.table()
    assert (table.memsize.min(), table.offense.min(), table.defense.min()) == (7, 1, 1)
    assert min(table.memsize.max() - 7, table.offense.max() - 1, table.defense.max() - 1) > 0


def test_a_tree_s_child_starts_with_fresh_variables_and_the_same_group():
    body = "{sequence: [{set: 'count += 1; shared.born += 1; mood = \"tired\"'}, {do: bud}, running]}"
    top = "blackboard: {count: 5, mood: calm, rates: [0.5, 2.0]}\nshared: {born: 0}"
    world, parent = alone(tree(body, top=top, energy=500))
    world.step()
    child = world.critters[1]
    assert dict(parent.blackboard) == {"count": 6, "mood": "tired", "rates": [0.5, 2.0]}
    assert dict(child.blackboard) == {"count": 5, "mood": "calm", "rates": [0.5, 2.0]}
    world.step()
    assert (parent.shared.born, child.shared.born) == (2, 2)


def test_births_stop_at_the_limit():
    world = quiet(50, 87, settings={"max_critters": 30, "bud_cost": 0})
    world.add_critters(rules("random[2] = 0 --> bud; 1 = 1 --> left;"), 5)
    world.step(50)
    assert len(world.critters) == 30


def test_the_programs_of_the_dead_are_freed():
    world = quiet(
        30,
        50,
        mutation=True,
        settings={"bud_cost": 0, "mutation_probability": 0.5, "solar_flux": 0, "initial_energy": 6},
    )
    world.add_critters(rules("random[2] = 0 --> bud; 1 = 1 --> left;"), 20)
    ever = set()
    for _ in range(30):
        world.step(5)
        ever |= {record.genome.text for record in world.programs()}
        for critter in world.critters[60:]:
            world.remove(critter)
    assert len(world._board.library.entries) < len(ever) / 3
    assert len({record.genome.text for record in world.programs()}) == len(world.programs())


def test_a_record_s_file_loads_as_the_same_program(tmp_path):
    world = quiet(50, 87, mutation=True, settings={"mutation_probability": 0.6})
    world.add_critters(rules("1 = 1 --> bud;", energy=500), 20)
    world.add_critters(tree("{selector: [{do: bud}, {do: left}]}", size=2, energy=1000), 20)
    world.step()
    records = world.programs()
    assert sum(record.alive for record in records) == len(world.critters)
    assert {record.genome.suffix for record in records if record.mutations} == {".txt", ".yaml"}
    for record in records:
        path = tmp_path / f"evolved{record.genome.suffix}"
        path.write_text(record.file_text())
        critter = alone(path)[1]
        assert (critter.species, critter.offense) == (record.species, record.header.offense)
        assert critter.tree.definition.root == record.genome.definition.root
