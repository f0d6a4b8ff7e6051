"""Crowds, beside py_trees and beside single agents. Both sides must end with equal counters."""

import gc
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import cycle
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import bt_critters as bt
from benchmarks import trees
from benchmarks.bench_agent import guard30, spawn_peers
from benchmarks.harness import Row, best_time, duration, shared_file, slow_down, speed_up, within

TICKS = 12


@bt.vectorized
def work(crowd, ids, n):
    """Tuned for small crowds, as the manual advises: plain numbers stand for the statuses."""
    effort = crowd.blackboard.effort
    effort[ids] = after = effort[ids] + 1
    return np.where(after % n, 2, 1)


@bt.compiled
def compiled_work(agent, n):
    """`trees.work`, with the mark."""
    blackboard = agent.blackboard
    blackboard.effort += 1
    return bt.RUNNING if blackboard.effort % n else bt.SUCCESS


def inputs(count, seed=0):
    return dict(zip(trees.INPUTS, np.random.default_rng(seed).integers(100, size=(5, count)), strict=True))


def guard30_with(leaf):
    return bt.load(shared_file("bench/guard30.yaml"), {"work": leaf})


def spawn(tree, count, threads=1):
    return tree.spawn_many(count, blackboard=inputs(count), threads=threads)


def spawn_agents(tree, count):
    columns = inputs(count)
    return [tree.spawn(blackboard={name: columns[name][n] for name in columns}) for n in range(count)]


def time_crowd(crowd, repeats=5):
    crowd.tick()
    return best_time(lambda: [crowd.tick() for _ in range(TICKS)], repeats) / TICKS / len(crowd)


def against_agents(what, crowd_tree, agent_tree, count, target=None, limit=None):
    crowd, agents = spawn(crowd_tree, count), spawn_agents(agent_tree, count)

    def tick_agents(ticks=TICKS):
        for _ in range(ticks):
            for agent in agents:
                agent.tick()

    repeats = max(3, 10_000 // count)
    tick_agents(1)
    ours, theirs = time_crowd(crowd, repeats), best_time(tick_agents, repeats) / TICKS / count
    assert crowd.blackboard["effort"].tolist() == [agent.blackboard.effort for agent in agents]
    if limit:
        return slow_down(f"{what}, against single agents", ours, theirs, limit)
    return speed_up(f"{what}, against single agents", ours, theirs, target)


def against_py_trees(what, text, leaf, count, target=None, peers=300):
    """py_trees runs the first few members' inputs for as many ticks."""
    tree, columns = bt.loads(text, {"work": leaf}), inputs(count)
    npcs, roots = spawn_peers(tree, [{name: int(columns[name][n]) for name in columns} for n in range(peers)])

    def tick_peers(ticks=TICKS):
        for _ in range(ticks):
            for npc, root in zip(npcs, roots, strict=True):
                npc.now += 1
                root.tick_once()

    crowd = spawn(tree, count)
    tick_peers(1)
    ours, theirs = time_crowd(crowd), best_time(tick_peers) / TICKS / peers
    assert crowd.blackboard.effort[:peers].tolist() == [npc.effort for npc in npcs]
    return speed_up(f"{what}, {count:,} on one core, against py_trees", ours, theirs, target)


def measure_ticks():
    guard = shared_file("bench/guard30.yaml").read_text()
    others = {
        "a guard with timers": trees.BLACKBOARD + trees.BUSY_GUARD.replace("move", "work"),
        "100 generated nodes": trees.BLACKBOARD + trees.generated(100),
    }
    for name, text in {"guard30": guard, **others}.items():
        yield against_py_trees(f"{name}, compiled leaf", text, compiled_work, 100_000, 3000)
        yield against_py_trees(f"{name}, vectorized leaf", text, work, 100_000, 1500)
    for count in (1000, 1_000_000):
        yield against_py_trees("guard30, compiled leaf", guard, compiled_work, count)
    large = trees.BLACKBOARD + trees.generated(1000)
    yield against_py_trees("1,000 generated nodes, compiled leaf", large, compiled_work, 100_000, peers=30)


def measure_small_crowds():
    compiled, busy = guard30_with(compiled_work), trees.load(trees.BUSY_GUARD)
    for count, target in ((5, None), (30, 1)):
        yield against_agents(f"guard30, compiled leaf, {count}", compiled, compiled, count, target)
    for count in (100, 300):
        yield against_agents(f"guard30, vectorized leaf, {count}", guard30_with(work), guard30(), count)
    yield against_agents("guard30, ordinary leaf, 1,000", guard30(), guard30(), 1000, limit=2)
    yield against_agents("busy guard, generator leaves, 1,000", busy, busy, 1000, limit=2)
    one_leaf = trees.load("tree: {do: work(3)}")
    yield against_agents("an ordinary leaf alone, 1,000", one_leaf, one_leaf, 1000, limit=2)


def first_tick_seconds(mark):
    """All the CPU time of a new process. A crowd keeps nothing on disk between runs."""
    script = f"""import bt_critters as bt
{mark}
def work(agent, n):
    agent.blackboard.effort += 1
crowd = bt.load({str(shared_file("bench/guard30.yaml"))!r}, [work]).spawn_many(5_000)
assert crowd.tick().max() == 1"""
    return best_time(
        partial(subprocess.run, [sys.executable, "-c", script], check=True), 3, lambda: sum(os.times()[2:4])
    )


def reload_seconds(nodes, leaf, count=100_000):
    """Until the edited tree is ready to tick."""
    texts = cycle(trees.BLACKBOARD + trees.generated(nodes, seed) for seed in range(4))
    tree = bt.loads(next(texts), {"work": leaf})
    crowd = spawn(tree, count)
    crowd.tick()
    return best_time(lambda: (tree.reload(text=next(texts)), crowd.tick(ids=0)), 3)


def bytes_per_reload(reloads=60):
    tree = guard30_with(work)
    crowd, text = spawn(tree, 5_000), shared_file("bench/guard30.yaml").read_text()
    sizes = []
    for number in range(2 * reloads):
        tree.reload(text=text.replace("< 20", f"< {number}"))
        crowd.tick()
        gc.collect()
        sizes.append(resident_bytes())
    return (sizes[-1] - sizes[reloads - 1]) / reloads


def measure_compiling():
    yield within("a new process ticks its first crowd", first_tick_seconds(""), 1)
    yield within("the same with a compiled leaf", first_tick_seconds("@bt.compiled"))
    for nodes, limit in ((30, 0.1), (1000, 1.5)):
        for name, leaf in (("compiled", compiled_work), ("vectorized", work)):
            yield within(
                f"reload {nodes:,} nodes under 100,000, {name} leaf", reload_seconds(nodes, leaf), limit
            )
    size = in_a_new_process(bytes_per_reload)
    yield Row(
        "memory kept by each reload", f"{size / 1024:.1f} KiB", target="under 10 KiB", met=size < 10 * 1024
    )


def in_a_new_process(job):
    """It has no freed memory to use again."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job).result()


def measure_events(count=100_000):
    tree = bt.loads(
        "blackboard: {health: 0}\nevents: {damaged: {amount: int}}\n"
        "tree: {on: damaged(amount), child: {set: health -= amount}}"
    )
    crowd, ids = tree.spawn_many(count, threads=1), np.arange(count)
    yield within("tick with no events waiting, for each of 100,000", best_time(crowd.tick) / count)
    seconds = best_time(lambda: (crowd.send("damaged", ids, amount=ids), crowd.tick()))
    assert (crowd.blackboard.health == -5 * ids).all()
    yield within("send and handle an event, for each of 100,000", seconds / count)


def resident_bytes():
    fields = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) * 1024


def bytes_per_member(count=1_000_000):
    """All the memory that a ticked crowd holds, less its columns. The values for reset() count too."""
    tree, values = guard30_with(work), inputs(count)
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
    yield from measure_ticks()
    yield from measure_small_crowds()
    yield from measure_compiling()
    yield from measure_events()
    size, tree = in_a_new_process(bytes_per_member), guard30_with(work)
    yield Row(
        "memory beyond the blackboard, for each of 1,000,000",
        f"{size:.0f} B",
        target="under 200 B",
        met=size < 200,
    )
    yield measure_threads("compiled leaf", guard30_with(compiled_work), 1.6)
    yield measure_threads("vectorized", tree)
    yield measure_tracing(tree)
    yield from measure_upkeep(tree)
