"""Critter World on one core. The Java figures are scaled by py_trees' speed here, as their source says to."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bt_critters as bt
from benchmarks.bench_agent import py_trees_guard30_seconds
from benchmarks.harness import Row, duration, shared_file, slow_down, speed_up, within
from bt_critters.base.files import shipped

# Critter-turns per second of henrytso/critter-world on OpenJDK 17, on a machine where py_trees took 39 µs.
JAVA = {
    "simple": {100: 5_020_000, 1000: 3_320_000, 10_000: 993_000},
    "twenty": {100: 582_000, 1000: 376_000, 10_000: 187_000},
    "simple_smell": {100: 18_900, 1000: 16_400, 10_000: 18_800},
    "twenty_smell": {100: 16_200, 1000: 16_200, 10_000: 17_200},
}
PY_TREES_THERE = 39e-6
STEPS = 40
COLONIES = {
    "prolific": {"critters/prolific.txt": 8000},
    "plants and grazers": {"worlds/meadow/plant.txt": 4000, "worlds/meadow/grazer.txt": 1000},
    "plants and YAML predators": {"worlds/meadow/plant.txt": 2000, "worlds/meadow/predator.yaml": 600},
}
SPINNERS = {
    "that changes nothing": "1 = 1 --> POSTURE := 1;",
    "that counts": "1 = 1 --> mem[7] := mem[7] + 1;",
    "that counts and smells": "smell != -2 --> mem[7] := mem[7] + 1;",
}


def field(program, count, seed=0, **options):
    """100 critters for each 2,175 hexes, with 2% rock and 3% food."""
    scale = (count / 100) ** 0.5
    options = {"manna": False, "mutation": False} | options
    world = bt.CritterWorld.scattered(round(50 * scale), round(87 * scale), food=0.03, seed=seed, **options)
    world.add_critters(program, count)
    return world


def turn_time(program, count, batch=STEPS, turns=400_000):
    """The time per turn over fresh worlds of 40 steps each, in the best of three rounds."""
    rounds = []
    for _ in range(3):
        seconds = taken = 0
        for seed in range(max(turns // (count * STEPS), 1)):
            world = field(program, count, seed)
            start = time.process_time()
            for _ in range(STEPS // batch):
                world.step(batch)
            seconds += time.process_time() - start
            # Ages count the turns of the living only, so deaths would make this figure worse, never better.
            taken += world.table().age.sum()
        rounds.append(seconds / taken)
    return min(rounds)


def bench_critter(name):
    return bt.compile_critter(shared_file(f"bench/{name}.txt"))


def against_java():
    slower = py_trees_guard30_seconds() / PY_TREES_THERE
    for name, cells in JAVA.items():
        target, turns = (10, 80_000) if "smell" in name else (3, 400_000)
        for count, rate in cells.items():
            ours = turn_time(bench_critter(name), count, turns=turns)
            yield speed_up(f"Turn of {name}, {count:,} critters, beside Java", ours, slower / rate, target)
        ours = turn_time(bench_critter(name), 1000, batch=1, turns=turns)
        yield speed_up(f"Turn of {name}, 1,000 critters, by step(1)", ours, slower / cells[1000], target)


def turns_taken(world, steps):
    """Time per turn, with the population sampled between batches."""
    seconds = turns = 0
    for _ in range(steps // 10):
        before, start = len(world.critters), time.process_time()
        world.step(10)
        seconds += time.process_time() - start
        turns += 5 * (before + len(world.critters))
    return seconds / turns


def evolution(what, populate, steps=300):
    """The same world with and without mutation, each timed from step 700 on."""
    times = {}
    for mutation in (False, True):
        world = populate(mutation)
        world.step(700)
        births = sum(tally.births for tally in world.census().values())
        times[mutation] = turns_taken(world, steps)
        births = sum(tally.births for tally in world.census().values()) - births
    label = f"{len(world.critters):,} critters, {len(world.programs()):,} programs, {births:,} births"
    return slow_down(f"Turn with mutation, beside none: {what} ({label})", times[True], times[False], 3)


def colony(counts):
    """A large field of shipped critters, each named by its path under trees/."""

    def populate(mutation):
        world = bt.CritterWorld.scattered(250, 435, food=0.03, seed=1, mutation=mutation)
        for path, count in counts.items():
            world.add_critters(shipped("trees") / path, count)
        return world

    return populate


def meadow(mutation=True):
    return bt.CritterWorld.load(shipped("trees") / "worlds" / "meadow.txt", seed=1, mutation=mutation)


def peak_megabytes():
    """Linux only. `getrusage` would not do: its peak carries over from the parent process."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def million():
    world = field(bench_critter("simple"), 1_000_000)
    world.step()
    start = time.process_time()
    world.step(STEPS - 1)
    return (time.process_time() - start) / (world.table().age - 1).sum(), peak_megabytes()


def long_demo():
    world = meadow()
    world.step(100_000)
    early = peak_megabytes()
    world.step(900_000)
    return early, peak_megabytes(), len(world.critters), time.process_time()


def in_new_process(job):
    """Peak memory is a process's, so each of these jobs gets its own."""
    program = f"import json, benchmarks.bench_critters as b; print(json.dumps(b.{job.__name__}()))"
    root = Path(__file__).parents[1]
    return json.loads(
        subprocess.run([sys.executable, "-c", program], cwd=root, stdout=subprocess.PIPE, check=True).stdout
    )


def start_up_times():
    program = "import bt_critters as bt, time; bt.CritterWorld(9, 9).step(); print(time.process_time())"
    with tempfile.TemporaryDirectory() as cache:
        for what, limit in (("the first time", 13), ("once compiled", None)):
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            done = subprocess.run(
                [sys.executable, "-c", program], env=environment, capture_output=True, check=True
            )
            yield within(f"From starting Python to a world's first step, {what}", float(done.stdout), limit)


def turn_times():
    yield from against_java()
    ordinary = turn_time(bench_critter("simple"), 1000)
    per_turn, megabytes = in_new_process(million)
    yield slow_down("Turn at 1,000,000 critters, beside 1,000", per_turn, ordinary, 4)
    yield Row(
        "Peak memory at 1,000,000 critters", f"{megabytes:,.0f} MiB", target="under 1 GB", met=megabytes < 953
    )
    for what, text in SPINNERS.items():
        yield within(f"Turn of 999 passes, by a rule {what}", turn_time(bt.loads(text), 100, turns=4000))


def breeding_and_starting():
    for what, counts in COLONIES.items():
        yield evolution(what, colony(counts))
    yield evolution("the demo's meadow", meadow, 10_000)
    yield from start_up_times()


def demo_memory():
    early, late, alive, seconds = in_new_process(long_demo)
    what = f"Peak memory of the demo at step 1,000,000 ({alive:,} alive, {duration(seconds)}) and 100,000"
    return Row(
        what,
        f"{late:,.0f} MiB",
        f"{early:,.0f} MiB",
        f"{late / early:.2f}x",
        "within 5%",
        late < 1.05 * early,
    )


def measure():
    yield from turn_times()
    # The long run is as long as all the rest, and only its memory is wanted, so it gets the other core.
    with ThreadPoolExecutor() as background:
        memory = background.submit(demo_memory)
        yield from breeding_and_starting()
        yield memory.result()
