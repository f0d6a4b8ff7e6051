from collections import Counter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from bt_critters.critters.genetics.mutation import MAX_EVOLVED_SIZE, cross_programs, mutate_program, shifted
from bt_critters.critters.genetics.tree_mutation import TreeParts, mutate_tree
from bt_critters.critters.rules.parser import parse_program
from bt_critters.critters.rules.printer import print_rules
from bt_critters.critters.rules.syntax import MAX_CLAUSE_DEPTH, MAX_LITERAL, walk
from bt_critters.critters.rules.trees import program_definition
from bt_critters.language.nodes import CritterHeader
from tests.critters.rules.strategies import programs

PROGRAM = parse_program(
    "smell < 10 and 11 = 12 --> mem[13] := 14 + 15 mem[16] := ahead[17] eat; 18 > 19 --> left;"
)
KINDS = {
    "program": "swap duplicate",
    "rule": "remove replace duplicate",
    "update": "remove replace",
    "eat": "remove replace transform",
    "left": "replace transform",
    "smell": "replace insert",
    "number": "replace transform insert",
    "ahead": "remove replace transform insert",
    **dict.fromkeys(["and", "+"], "remove swap replace transform insert"),
    **dict.fromkeys("<=>", "swap replace transform insert"),
}


def test_a_uniform_node_gets_a_uniform_kind_among_those_that_apply():
    random, draws = Random(1), 40_000
    seen = Counter(
        (id(mutant.node), mutant.kind) for mutant in (mutate_program(PROGRAM, random) for _ in range(draws))
    )
    expected = {}
    for node in walk(PROGRAM):
        kinds = KINDS[node.word].split() + ["swap"] * (node is PROGRAM.parts[0])
        expected |= {(id(node), kind): draws / PROGRAM.size / len(kinds) for kind in kinds}
    assert seen.keys() == expected.keys()
    assert all(abs(seen[key] - mean) < 4 * mean**0.5 for key, mean in expected.items())


@pytest.mark.parametrize(
    ("kind", "result"),
    [
        ("remove", "1 + 2 < 3 --> eat;\n4 = 5 --> left;"),
        ("remove", "2 < 3 --> mem[7] := 8 eat;\n4 = 5 --> left;"),
        ("remove", "4 = 5 --> left;"),
        ("swap", "4 = 5 --> left;\n1 + 2 < 3 --> mem[7] := 8 eat;"),
        ("swap", "3 < 1 + 2 --> mem[7] := 8 eat;\n4 = 5 --> left;"),
        ("replace", "1 + 2 < 3 --> mem[7] := 8 eat;\n4 = 1 + 2 --> left;"),
        ("transform", "1 mod 2 < 3 --> mem[7] := 8 eat;\n4 = 5 --> left;"),
        ("transform", "1 + 2 < 3 --> mem[7] := 8 eat;\n4 = 5 --> mate;"),
        ("transform", "1 + 2 < 3 --> mem[7] := 8 eat;\n4 = 6 --> left;"),
        ("insert", "1 + 2 < 3 --> mem[7] := 8 eat;\n4 = 5 or 1 + 2 < 3 --> left;"),
        ("insert", "1 + 2 < 3 --> mem[7] := 8 eat;\nrandom[4] = 5 --> left;"),
        ("duplicate", "1 + 2 < 3 --> mem[7] := 8 eat;\n4 = 5 --> mem[7] := 8 left;"),
        ("duplicate", "1 + 2 < 3 --> mem[7] := 8 eat;\n4 = 5 --> left;\n4 = 5 --> left;"),
    ],
)
def test_each_kind_does_what_its_name_says(kind, result):
    program, random = parse_program("1 + 2 < 3 --> mem[7] := 8 eat; 4 = 5 --> left;"), Random(2)
    wanted = (parse_program(result), kind)
    assert any(mutate_program(program, random)[:2] == wanted for _ in range(20_000))


def test_a_literal_shifts_by_k_with_the_stated_odds():
    random, draws = Random(3), 60_000
    shifts = Counter(shifted(100, random) - 100 for _ in range(draws))
    for k in (1, 2, 3, -1, -2, -3):
        assert shifts[k] / draws == pytest.approx(1 / (2 * abs(k) * (abs(k) + 1)), rel=0.07)
    assert all(shifted(MAX_LITERAL, random) <= MAX_LITERAL for _ in range(100))


@settings(max_examples=30)
@given(programs, st.integers(0, 1000))
def test_mutants_print_parse_back_and_compile(program, seed):
    random = Random(seed)
    for _ in range(60):
        program = mutate_program(program, random).program
    assert parse_program(print_rules(program)) == program
    bt.Tree(program_definition(program, CritterHeader("mutant")), leaves={})


def test_growth_stops_at_the_cap():
    program, random = parse_program("1 = 1 --> wait;"), Random(4)
    for _ in range(3_000):
        program = max(program, mutate_program(program, random).program, key=lambda one: one.size)
    assert program.size == MAX_EVOLVED_SIZE
    assert parse_program(print_rules(program)) == program


def test_nesting_stops_at_the_limit():
    deepest, random = parse_program("-" * (MAX_CLAUSE_DEPTH - 2) + "1 = 1 --> wait;"), Random(5)
    assert max(mutate_program(deepest, random).program.depth for _ in range(200)) == deepest.depth


def test_untouched_rules_stay_the_same_objects():
    random, old = Random(6), set(map(id, PROGRAM.parts))
    for _ in range(200):
        assert sum(id(rule) not in old for rule in mutate_program(PROGRAM, random).program.parts) <= 1


def test_crossing_takes_the_length_and_each_rule_from_a_random_parent():
    short, long = (
        parse_program("1=1-->eat; 1=1-->bud;"),
        parse_program("1=1-->left; 1=1-->right; 1=1-->grow;"),
    )
    random = Random(7)
    children = Counter(
        " ".join(rule.parts[-1].word for rule in cross_programs(short, long, random).parts)
        for _ in range(8_000)
    )
    assert set(children) == {
        f"{a} {b}{c}" for a in ("eat", "left") for b in ("bud", "right") for c in ("", " grow")
    }
    assert all(880 < count < 1120 for count in children.values())


TREE = """
critter: {memsize: 9}
blackboard: {mood: calm, seen: [0, 0, 0], haste: 0.5}
subtrees:
  turn:
    params: {times: 1}
    tree: {repeat: times, child: {do: left}}
tree:
  selector:
    - name: Eat
      when: nearby(0) < -1 and not mood == 'wild'
      sequence:
        - set: seen[size % 3] += 1; mem[7] = min(energy, 40)
        - do: eat
    - utility:
        - {score: haste * 2, do: forward}
        - {score: energy / 100, use: turn(2)}
    - switch: mood
      cases:
        calm: {cooldown: 3, child: {do: serve(5)}}
      default: {invert: {check: smell() > 0}}
    - if: energy > 400
      then: {for_each: n in seen, child: {do: grow}}
      else: success
"""


def compiled(text):
    return bt.compile_critter(bt.loads(text))


@pytest.mark.filterwarnings("ignore::bt_critters.FileWarning")
@pytest.mark.parametrize("seed", range(2))
def test_mutant_trees_print_load_back_and_compile(seed):
    genome, random = compiled(TREE), Random(seed)
    world, changes = bt.CritterWorld(9, 9), 0
    for _ in range(40):
        parent, genome = genome, genome.descendant(None, 1, random)
        definition = genome.definition
        changes += definition != parent.definition
        assert bt.loads(bt.Tree(definition).to_yaml(), leaves={}).definition == definition
    world.add_critter(definition, 4, 4)
    assert changes > 25


def test_a_world_of_heavily_mutated_trees_keeps_running():
    breeder = TREE.replace("  selector:\n", "  selector:\n    - {when: energy > 200, do: bud}\n", 1)
    settings = {"mutation_probability": 0.8, "bud_cost": 0}
    world = bt.CritterWorld.scattered(11, 15, food=0.1, seed=1, settings=settings)
    world.add_critters(bt.loads(breeder), 5)
    world.step(60)
    assert world.steps == 60
    assert len(world.programs()) > 20


def test_a_mutant_tree_that_is_refused_is_never_returned():
    def refuse(_):
        raise bt.Error("no")

    tree = TreeParts(bt.loads(TREE).definition)
    assert mutate_tree(tree, Random(1), refuse) is tree


def test_tree_growth_stops_at_the_cap():
    checks = "".join("\n    - check: energy > 1" for _ in range(MAX_EVOLVED_SIZE // 4))
    tree, random = TreeParts(bt.loads(f"critter: {{}}\ntree:\n  selector:{checks}").definition), Random(1)
    assert max(mutate_tree(tree, random, lambda _: None).size for _ in range(20)) == tree.size


def test_trees_of_one_shape_cross_node_by_node():
    def tree(first, second, kind="selector"):
        return compiled(f"critter: {{}}\ntree: {{{kind}: [{{do: {first}}}, {{do: {second}}}]}}")

    one, other, random = tree("eat", "left"), tree("bud", "right"), Random(1)
    assert one.kin == other.kin != tree("eat", "left", "sequence").kin
    children = {
        tuple(str(node.value) for node in one.descendant(other, 0, random).definition.root.children)
        for _ in range(40)
    }
    assert children == {("eat", "left"), ("eat", "right"), ("bud", "left"), ("bud", "right")}


BRAINY = """
critter: {}
tree:
  brain:
    inputs: {hunger: energy / 500}
    outputs: [rest, walk]
    connections: {hunger -> rest: 1.0, hunger -> walk: -1.0}
  choose:
    rest: {do: wait}
    walk: {do: forward}
"""


def test_a_brain_takes_most_mutations_and_its_mutants_can_mate():
    def brain(genome):
        return genome.definition.root.value

    parent, random = compiled(BRAINY), Random(1)
    mutants = [parent.descendant(None, 1, random) for _ in range(40)]
    rewired = [one for one in mutants if one.kin == parent.kin and brain(one) != brain(parent)]
    assert len(rewired) > 20
    children = [rewired[0].descendant(rewired[1], 0, random) for _ in range(20)]
    assert any(brain(child) not in map(brain, rewired[:2]) for child in children)
