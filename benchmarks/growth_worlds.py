"""The `scaling` suite's jobs on Critter World, critters' programs and worlds of actors."""

from itertools import cycle, islice
from random import Random

import bt_critters as bt
from benchmarks.harness import command
from bt_critters.base.files import shipped

CRITTER = shipped("trees") / "critters" / "forager.txt"
MODULES = """
import bt_critters as bt

class Legs(bt.Module):
    position = 0

    @bt.action
    def walk(self, distance):
        self.position += distance
"""
ANTS = """
steps: 10
actors:
  ant:
    count: {count}
    modules: [Legs]
    tree: {{sequence: [{{do: Legs.walk(2)}}, {{wait: 2}}]}}
"""


def world_jobs(folder, size):
    scale, path = (size / 100) ** 0.5, folder / "world.json"

    def populate():
        world = bt.CritterWorld.scattered(round(50 * scale), round(87 * scale), food=0.03, seed=9)
        world.add_critters(CRITTER, size)
        return world

    world = populate()
    outputs = ("--json", "--csv", "census.csv")
    yield "make a world", populate
    yield "make it and take 100 steps", lambda: populate().step(100)
    yield "save", lambda: world.save(path)
    yield "resume", lambda: bt.CritterWorld.load(path)
    yield "`run`, 100 steps, JSON and CSV", command(folder, "run", path, "--steps", 100, *outputs)
    yield "`console`, 10 steps and `info`", command(folder, "console", path, typed="step 10\ninfo\n")
    yield "`draw` the map", command(folder, "draw", path, "-o", "map.png")


def program_jobs(folder, size):
    rules = (f"ENERGY > {n} and ahead[{n % 3}] = 0 --> mem[6] := {n % 9} {act};" for n, act in _actions(size))
    (path := folder / "rules.txt").write_text("\n".join(rules))
    branches = (f"{{when: energy > {n} and ahead({n % 3}) == 0, do: {act}}}" for n, act in _actions(size))
    (written := folder / "tree.yaml").write_text(
        f"critter: {{}}\ntree: {{selector: [{', '.join(branches)}]}}"
    )
    yield "compile a rule program", lambda: bt.compile_critter(path)
    for language, genome in (("rules", bt.compile_critter(path)), ("YAML", bt.compile_critter(written))):
        yield (
            f"mutate and compile 100 times, {language}",
            lambda genome=genome: [genome.descendant(None, 1, Random(seed)) for seed in range(100)],
        )
    yield "`convert` rules", command(folder, "convert", path, "-o", "rules.yaml")


def _actions(count):
    return enumerate(islice(cycle(("eat", "forward", "left", "attack", "bud")), count))


def actor_jobs(folder, size):
    path, saved, code = folder / "ants.yaml", folder / "ants.json", folder / "code"
    path.write_text(ANTS.format(count=size))
    code.mkdir()
    (code / "legs.py").write_text(MODULES)
    loader = bt.CachedLoader(code)
    world = bt.load_world(path, loader)
    yield "load a world of actors", lambda: bt.load_world(path, loader)
    yield "step it", world.step
    yield "save it", lambda: world.save(saved)
    yield "resume it", lambda: bt.load_world(saved, loader)
    yield "`run` it, 10 steps", command(folder, "run", path, "--leaves", code / "legs.py")


GROUPS = [
    (world_jobs, (100, 1000, 10_000), "critters"),
    (program_jobs, (3, 30, 300), "rules"),
    (actor_jobs, (100, 1000, 10_000), "actors"),
]
