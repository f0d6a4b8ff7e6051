"""One agent on the Python back end, beside py_trees. Both sides must end with the same counters."""

import gc
import json
import tracemalloc
from functools import cache
from statistics import median

import bt_critters as bt
from benchmarks import game, trees
from benchmarks.harness import Row, best_time, duration, shared_file, slow_down, speed_up, within
from benchmarks.py_trees_peer import Npc, builder

AGENTS, TICKS, ROUNDS = 1000, 10, 5


def guard30():
    return bt.load(shared_file("bench/guard30.yaml"), trees.LEAVES)


def spawn_peers(tree, inputs):
    build = builder(tree.definition.root)
    npcs = [Npc({**values, "effort": 0, "stops": 0}) for values in inputs]
    return npcs, [build(npc) for npc in npcs]


def time_agents(agents):
    def run():
        for _ in range(TICKS):
            for agent in agents:
                agent.tick()

    return best_time(run, ROUNDS) / TICKS / len(agents)


def time_peers(roots):
    def run():
        for _ in range(TICKS):
            for root in roots:
                root.tick_once()

    return best_time(run, ROUNDS) / TICKS / len(roots)


@cache
def py_trees_guard30_seconds():
    """py_trees' time per agent-tick on guard30, which is also the yardstick for the C++ and Java peers."""
    return time_peers(spawn_peers(guard30(), trees.random_inputs(AGENTS))[1])


def compare_ticks(what, tree, target, count=AGENTS):
    inputs = trees.random_inputs(count)
    agents = [tree.spawn(blackboard=values) for values in inputs]
    npcs, roots = spawn_peers(tree, inputs)
    ours, theirs = time_agents(agents), time_peers(roots)
    assert [agent.blackboard.effort for agent in agents] == [npc.effort for npc in npcs]
    return speed_up(what, ours, theirs, target)


def compare_busy_guard():
    """Inputs are redrawn between ticks, outside the timing."""
    tree, inputs = trees.load(trees.BUSY_GUARD), trees.random_inputs(AGENTS)
    agents = [tree.spawn() for _ in inputs]
    npcs, roots = spawn_peers(tree, inputs)

    def time_ticks(holders, tick_all):
        times = []
        for tick in range(TICKS * ROUNDS):
            for holder, values in zip(holders, trees.random_inputs(AGENTS, tick), strict=True):
                for name, value in values.items():
                    setattr(holder, name, value)
            times.append(best_time(tick_all, 1) / AGENTS)
        return median(times)

    def tick_agents():
        for agent in agents:
            agent.tick()

    def tick_peers():
        for npc, root in zip(npcs, roots, strict=True):
            npc.now += 1
            root.tick_once()

    ours, theirs = (
        time_ticks([agent.blackboard for agent in agents], tick_agents),
        time_ticks(npcs, tick_peers),
    )
    assert [(a.blackboard.effort, a.blackboard.stops) for a in agents] == [(n.effort, n.stops) for n in npcs]
    return speed_up("tick, changing inputs, generators, timers, halts", ours, theirs, 25)


def compare_game(count=200):
    tree, ours, theirs = game.load(), game.make_npcs(count), game.make_npcs(count)
    agents = [tree.spawn(npc) for npc in ours]
    roots = [(npc, game.py_trees_root(npc)) for npc in theirs]
    frames = game.frame_times(20)

    def tick_agents():
        for dt in frames:
            for agent in agents:
                agent.tick(dt)

    def tick_peers():
        for dt in frames:
            for npc, root in roots:
                npc.now, npc.dt = npc.now + dt, dt
                root.tick_once()

    seconds = [best_time(run, ROUNDS) / count / len(frames) for run in (tick_agents, tick_peers)]
    assert [(npc.x, npc.y, npc.strikes) for npc in ours] == [(npc.x, npc.y, npc.strikes) for npc in theirs]
    return speed_up("tick, a game's NPC: 11 nodes, its own objects, varying `dt`", *seconds, 22)


def bytes_each(make):
    gc.collect()
    tracemalloc.start()
    kept = make()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    del kept
    return size / AGENTS


def measure_spawning(tree):
    inputs = trees.random_inputs(AGENTS)

    def spawn():
        return [tree.spawn(blackboard=values, seed=1) for values in inputs]

    ours, theirs = best_time(spawn), best_time(lambda: spawn_peers(tree, inputs), 3)
    yield speed_up("spawn with five variables and a seed, guard30", ours / AGENTS, theirs / AGENTS, 50)
    ours, theirs = bytes_each(spawn), bytes_each(lambda: spawn_peers(tree, inputs))
    yield Row(
        "memory per agent, guard30",
        f"{ours:,.0f} B",
        f"{theirs:,.0f} B",
        f"{theirs / ours:.0f}x",
        "at most 1 KB",
        ours <= 1000,
    )


def measure_tracing(what, tree):
    agents = [tree.spawn(blackboard=values) for values in trees.random_inputs(100)]
    plain = min(time_agents(agents) for _ in range(10))
    traces = [agent.trace(history=100) for agent in agents]
    yield slow_down(f"tick while tracing, {what}", median(time_agents(agents) for _ in range(10)), plain, 5)
    for trace in traces:
        trace.stop()
    # CPython needs some ticks to specialise the calling loop for the agents' class again.
    best_time(lambda: time_agents(agents), 20)
    yield slow_down(
        f"tick after tracing stops, {what}", min(time_agents(agents) for _ in range(10)), plain, 1.1
    )


def measure_loading():
    texts = {size: trees.generated(size) for size in (1000, 10_000)}
    small, large = (best_time(lambda text=text: trees.load(text).spawn(), 3) for text in texts.values())
    # The target is half of what release 0.2.0 took.
    yield within("load and compile 1,000 nodes", small, 0.085)
    yield slow_down("load and compile 10,000 nodes, against 1,000", large, small, 12)
    tree = trees.load(texts[1000])
    agents = [tree.spawn() for _ in range(1000)]
    yield within(
        "reload 1,000 nodes under 1,000 agents",
        best_time(lambda: tree.reload(text=trees.BLACKBOARD + texts[1000]), 2),
    )
    del agents


def measure():
    tree = guard30()
    yield compare_ticks("tick, guard30", tree, 40)
    yield compare_ticks("tick, 5 nodes", trees.load(trees.FIVE_NODES), 25)
    yield compare_ticks("tick, 500 nodes", trees.load(trees.generated(500)), 25, count=200)
    yield compare_busy_guard()
    yield compare_game()
    yield from measure_spawning(tree)
    yield from measure_tracing("guard30", tree)
    yield from measure_tracing("500 nodes", trees.load(trees.generated(500)))
    agent = tree.spawn()
    seconds = best_time(lambda: [tree.restore(json.loads(json.dumps(agent.snapshot()))) for _ in range(1000)])
    yield Row("snapshot, through JSON, and restore, guard30", duration(seconds / 1000))
    yield from measure_loading()
