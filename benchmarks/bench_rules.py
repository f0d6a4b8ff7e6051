"""Reading and mutating critter programs. No Python peer reads this language."""

from functools import partial
from random import Random

import bt_critters as bt
from benchmarks.harness import best_time, within
from bt_critters.base.errors import Findings
from bt_critters.base.files import shipped, source_from_text
from bt_critters.critters.genetics.mutation import mutate_program
from bt_critters.critters.rules.parser import parse_program
from bt_critters.critters.rules.printer import print_rules
from bt_critters.critters.rules.trees import program_of
from bt_critters.critters.rules.world_file import read_world_file


def each(work, count):
    return best_time(lambda: [work() for _ in range(count)], repeats=3) / count


def measure():
    critters, random = shipped("trees") / "critters", Random(1)
    ten_rules = print_rules(program_of(bt.load(critters / "forager.txt").definition))
    for rules in (20, 1_000):
        text = ten_rules * (rules // 10)
        program = parse_program(text)
        yield within(f"parse {rules:,} rules", each(lambda text=text: parse_program(text), 3))
        seconds = each(lambda program=program: mutate_program(program, random), 1_000)
        yield within(f"mutate a program of {rules:,} rules", seconds, 50e-6 if rules == 20 else None)
    for language, name in (("rule", "forager.txt"), ("YAML", "predator.yaml")):
        breed = partial(bt.compile_critter(critters / name).descendant, None, 1, random)
        yield within(f"mutate and compile a {language} critter", each(breed, 500))
    rocks = "".join(f"rock {x} {y}\n" for x in range(0, 1_000, 2) for y in range(0, 400, 2))
    world = source_from_text(f"name rocks\nsize 1000 400\n{rocks}")
    yield within("read a world file of 100,000 lines", each(lambda: read_world_file(world, Findings()), 1))
