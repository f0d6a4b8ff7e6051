"""Each feature at a small size, a usual one and ten times that, which may cost at most 15 times as much."""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import bt_critters as bt
from benchmarks import trees
from benchmarks.harness import Row, best_time, duration
from bt_critters.base.files import shipped

MOST_GROWTH = 15
TREE_SIZES, WORLD_SIZES = (30, 300, 3000), (100, 1000, 10_000)


def command(folder, *arguments):
    return lambda: subprocess.run(
        [sys.executable, "-m", "bt_critters", *map(str, arguments)],
        cwd=folder,
        check=True,
        capture_output=True,
    )


def tree_jobs(folder, size):
    path = folder / "tree.yaml"
    path.write_text(trees.BLACKBOARD + trees.generated(size, seed=9))
    (folder / "leaves.py").write_text("def work(agent, n):\n    return agent.now % n == 0\n")
    tree = bt.load(path, trees.LEAVES)
    agents = [tree.spawn(blackboard=values) for values in trees.random_inputs(100, seed=9)]
    traced = tree.spawn(trace=True)
    yield "load and compile", lambda: bt.load(path, trees.LEAVES).spawn()
    yield "check", lambda: bt.check(path)
    yield "draw SVG", lambda: tree.draw(folder / "tree.svg")
    yield "write YAML", tree.to_yaml
    yield "spawn 100", lambda: [tree.spawn() for _ in range(100)]
    yield "tick 100", lambda: [agent.tick() for agent in agents]
    yield "trace and explain a tick", lambda: (traced.tick(), traced.explain())
    yield "snapshot and restore", lambda: tree.restore(json.loads(json.dumps(agents[0].snapshot())))
    yield "reload under 100 agents", tree.reload
    yield "compile and spawn a crowd of 100", lambda: bt.load(path, trees.LEAVES).spawn_many(100)
    yield "`check`", command(folder, "check", path)
    yield "`draw`", command(folder, "draw", path, "-o", "tree.svg")
    yield "`run`, 1,000 ticks", command(folder, "run", path, "--leaves", "leaves.py", "--steps", 1000)


def world_jobs(folder, size):
    scale, path = (size / 100) ** 0.5, folder / "world.json"
    critter = shipped("trees") / "critters" / "forager.txt"

    def populate():
        world = bt.CritterWorld.scattered(round(50 * scale), round(87 * scale), food=0.03, seed=9)
        world.add_critters(critter, size)
        return world

    world = populate()
    yield "make a world", populate
    yield "make it and take 100 steps", lambda: populate().step(100)
    yield "save", lambda: world.save(path)
    yield "resume", lambda: bt.CritterWorld.load(path)
    yield (
        "`run`, 100 steps, JSON and CSV",
        command(folder, "run", path, "--steps", 100, "--json", "--csv", "census.csv"),
    )
    yield "`draw` the map", command(folder, "draw", path, "-o", "map.png")


def measure():
    for jobs, sizes, unit in ((tree_jobs, TREE_SIZES, "nodes"), (world_jobs, WORLD_SIZES, "critters")):
        times = {}
        for size in sizes:
            with TemporaryDirectory() as folder:
                for what, job in jobs(Path(folder), size):
                    times.setdefault(what, []).append(best_time(job, 3, time.perf_counter))
        for what, seconds in times.items():
            growth = seconds[2] / seconds[1]
            yield Row(
                f"{what}; {' / '.join(f'{size:,}' for size in sizes)} {unit}",
                " / ".join(map(duration, seconds)),
                ratio=f"{growth:.1f}x",
                target=f"at most {MOST_GROWTH}x",
                met=growth <= MOST_GROWTH,
            )
