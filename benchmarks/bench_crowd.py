"""Crowds, beside py_trees and beside single agents. A crowd and its agents must end with equal counters."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numba
import numpy as np

import bt_critters as bt
from benchmarks import trees
from benchmarks.bench_agent import guard30, py_trees_guard30_seconds
from benchmarks.harness import Row, best_time, duration, shared_file, slow_down, speed_up, within

TICKS = 12


@bt.vectorized
def work(crowd, ids, n):
    """Tuned for small crowds, as docs/crowds.md advises: plain numbers stand for the statuses."""
    effort = crowd.blackboard.effort
    effort[ids] = after = effort[ids] + 1
    return np.where(after % n, 2, 1)


@bt.vectorized
def work_with_statuses(crowd, ids, n):
    """As most people would write it."""
    effort = crowd.blackboard["effort"]
    effort[ids] = after = effort[ids] + 1
    return np.where(after % n, bt.RUNNING, bt.SUCCESS)


@numba.njit
def add_effort(effort, ids, n):
    statuses = np.empty(len(ids), np.int8)
    for place, member in enumerate(ids):
        effort[member] += 1
        statuses[place] = 2 if effort[member] % n else 1
    return statuses


@bt.vectorized
def compiled_work(crowd, ids, n):
    """On a handful of members, each NumPy call in `work` costs more than an agent's whole tick."""
    return add_effort(crowd.blackboard.effort, ids, n)


def inputs(count, seed=0):
    return dict(zip(trees.INPUTS, np.random.default_rng(seed).integers(100, size=(5, count)), strict=True))


def vectorized_guard30(leaf=work):
    return bt.load(shared_file("bench/guard30.yaml"), {"work": leaf})


def spawn(tree, count, threads=1):
    return tree.spawn_many(count, blackboard=inputs(count), threads=threads)


def spawn_agents(tree, count):
    columns = inputs(count)
    return [tree.spawn(blackboard={name: columns[name][n] for name in columns}) for n in range(count)]


def time_crowd(crowd, repeats=5):
    crowd.tick()
    return best_time(lambda: [crowd.tick() for _ in range(TICKS)], repeats) / TICKS / len(crowd)


def against_agents(what, crowd_tree, agent_tree, count, target=None):
    crowd, agents = spawn(crowd_tree, count), spawn_agents(agent_tree, count)

    def tick_agents(ticks=TICKS):
        for _ in range(ticks):
            for agent in agents:
                agent.tick()

    repeats = max(3, 10_000 // count)
    tick_agents(1)
    ours, theirs = time_crowd(crowd, repeats), best_time(tick_agents, repeats) / TICKS / count
    assert crowd.blackboard["effort"].tolist() == [agent.blackboard.effort for agent in agents]
    return speed_up(f"{what}, against single agents", ours, theirs, target)


def measure_own_share(count=100):
    """The leaf's part of a tick is timed by making the same calls with no tree."""
    calls = []

    @bt.vectorized
    def recorded(crowd, ids, n):
        calls.append((ids, n))
        return work.function(crowd, ids, n)

    crowd = spawn(vectorized_guard30(recorded), count)
    for _ in range(TICKS):
        crowd.tick()

    def replay(leaf=work.function):
        for ids, n in calls:
            leaf(crowd, ids, n)

    in_leaf = best_time(replay, 100) / TICKS
    whole = time_crowd(spawn(vectorized_guard30(), count), 100) * count
    yield within(f"tick of {count}, the part in the NumPy leaf", in_leaf)
    yield within(f"tick of {count}, the rest", whole - in_leaf)


def leafless_guard30():
    """guard30 with `work` written in the tree itself."""
    text = shared_file("bench/guard30.yaml").read_text().replace("do: work", "use: work")
    return bt.loads(
        text + "subtrees:\n  work:\n    params: [n]\n"
        "    tree: {reactive_sequence: [{set: effort += 1}, {wait_until: effort % n == 0}]}\n"
    )


def resident_bytes():
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) * 1024


def bytes_per_member(count=1_000_000):
    """All the memory that a ticked crowd holds, less its columns. The values for reset() count too."""
    tree, values = vectorized_guard30(), inputs(count)
    spawn(tree, 10).tick()
    before = resident_bytes()
    crowd = tree.spawn_many(count, blackboard=values)
    for _ in range(TICKS):
        crowd.tick()
    columns = sum(crowd.blackboard[name].nbytes for name in crowd.blackboard)
    return (resident_bytes() - before - columns) / count


def time_in_turn(crowds, clock, rounds=60):
    """The best time for one tick of each. Taking turns gives them the same share of any disturbance."""
    times = [[best_time(crowd.tick, 1, clock) for crowd in crowds] for _ in range(TICKS + rounds)]
    return np.min(times[TICKS:], axis=0).tolist()


def measure_threads(what, tree, target=None):
    one, two = time_in_turn([spawn(tree, 200_000, threads) for threads in (1, 2)], time.perf_counter)
    return speed_up(f"tick of 200,000, {what}, two threads against one (wall clock)", two, one, target)


def measure_tracing(tree):
    crowds = [spawn(tree, 100_000) for _ in range(2)]
    crowds[0][0].trace()
    return slow_down("tick of 100,000 while one is traced", *time_in_turn(crowds, time.process_time), 1.1)


def come_and_go(crowd, count):
    crowd.remove(crowd.add(count))


def measure_upkeep(tree, count=100_000):
    crowd, values = spawn(tree, count), inputs(count)
    yield within(
        "spawn, for each of 100,000", best_time(lambda: tree.spawn_many(count, blackboard=values)) / count
    )
    yield within("spawn a crowd of 10", best_time(lambda: tree.spawn_many(10), 50))
    for number in (1000, 1):
        yield within(
            f"add and remove {number:,} of 100,000", best_time(partial(come_and_go, crowd, number), 50)
        )
    crowd = spawn(tree, count)
    whole = time_crowd(crowd) * count
    share = best_time(lambda: [crowd.tick(every=5) for _ in range(10)]) / 10
    yield speed_up("a step with every=5, against a whole tick of 100,000", share, whole)
    seconds = best_time(lambda: tree.restore(json.loads(json.dumps(crowd.snapshot()))), 3)
    yield Row("snapshot, through JSON, and restore, for each of 100,000", duration(seconds / count))


def measure():
    tree, peer = vectorized_guard30(), py_trees_guard30_seconds()
    for count, target in ((1000, None), (100_000, 300), (1_000_000, None)):
        ours = time_crowd(spawn(tree, count), 2 if count > 100_000 else 10)
        yield speed_up(f"guard30, vectorized, {count:,} on one core, against py_trees", ours, peer, target)
    yield speed_up(
        "guard30, no leaves, 100,000, against py_trees", time_crowd(spawn(leafless_guard30(), 100_000)), peer
    )
    yield against_agents("guard30, leaf in NumPy, 100", tree, guard30(), 100, 1)
    yield from measure_own_share()
    with_statuses = vectorized_guard30(work_with_statuses)
    yield against_agents(
        "guard30, leaf in NumPy with bt.Status values, 100", with_statuses, guard30(), 100, 1
    )
    for count in (150, 300):
        yield against_agents(f"guard30, leaf in NumPy, {count}", tree, guard30(), count)
        yield against_agents(
            f"guard30, leaf in NumPy with bt.Status values, {count}", with_statuses, guard30(), count
        )
    yield against_agents("guard30, leaf in Numba, 100", vectorized_guard30(compiled_work), guard30(), 100, 1)
    yield against_agents("guard30, no leaves, 100", leafless_guard30(), leafless_guard30(), 100, 1)
    yield against_agents("guard30, ordinary leaves, 1,000", guard30(), guard30(), 1000)
    busy = trees.load(trees.BUSY_GUARD)
    yield against_agents("busy guard, generator leaves, 1,000", busy, busy, 1000)
    large = trees.BLACKBOARD + trees.generated(500)
    yield against_agents(
        "500 nodes, vectorized, 10,000",
        bt.loads(large, {"work": work}),
        bt.loads(large, trees.LEAVES),
        10_000,
    )

    # A new process has no freed memory to use again.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        size = pool.submit(bytes_per_member).result()
    yield Row(
        "memory beyond the blackboard, for each of 1,000,000",
        f"{size:.0f} B",
        target="under 200 B",
        met=size < 200,
    )
    yield measure_threads("no leaves", leafless_guard30(), 1.6)
    yield measure_threads("vectorized", tree)
    yield measure_tracing(tree)
    yield from measure_upkeep(tree)
