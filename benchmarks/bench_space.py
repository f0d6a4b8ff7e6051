"""Agents that see each other: examples/flocking beside Mesa and MASON, and examples/battle at scale.

The flocks are those of JuliaDynamics/ABMFrameworksComparison, timed with their set-up. Its models shuffle the
birds on each step, and ours take turns in one order.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from statistics import mean, median

import numpy as np
from mesa.examples.basic.boid_flockers.model import BoidFlockers

import bt_critters as bt
from benchmarks.bench_agent import py_trees_guard30_seconds
from benchmarks.bench_crowd import resident_bytes
from benchmarks.harness import Row, best_time, duration, slow_down, speed_up
from examples.battle import run as battle
from examples.flocking import run as flocking

STEPS = 100
# Birds, side and sight; with the seconds that MASON and Ark.jl took where py_trees took this long on guard30.
FLOCKS = {(200, 100, 5.0): (11.3e-3, 5.8e-3), (400, 150, 15.0): (35e-3, 21e-3)}
PY_TREES_THERE = 49e-6
# Mesa adds in another order, and a flock magnifies the rounding, so the two are compared early.
STEPS_COMPARED = 5
BATTLE_STEPS = 20


def fly_agents(count, side, sight, steps, seed=1):
    space = bt.Space(size=(side, side), wrap=True)
    for pos, vel in zip(*flocking.scattered(count, side, seed).values(), strict=True):
        flocking.TREE.spawn(space=space, blackboard={"pos": pos, "vel": vel, "sight": sight})
    birds = list(space)
    for _ in range(steps):
        for bird in birds:
            bird.tick()
    return birds


def fly_mesa(count, side, sight, steps, seed=1, shuffles=True):
    model = BoidFlockers(count, side, side, vision=sight, separation=1, seed=seed)
    for bird, pos, vel in zip(model.agents, *flocking.scattered(count, side, seed).values(), strict=True):
        bird.position, bird.direction = pos, vel
    for _ in range(steps):
        (model.agents.shuffle_do if shuffles else model.agents.do)("step")
    return np.array([bird.position for bird in model.agents])


def measure_flock(setting, mason, ark):
    what, fly = "flocking, {0} birds with sight {2:g}".format(*setting), partial(flocking.fly, *setting)
    theirs = fly_mesa(*setting, STEPS_COMPARED, shuffles=False)
    np.testing.assert_allclose(fly(STEPS_COMPARED).blackboard.pos, theirs, rtol=0, atol=1e-9)
    birds = []
    agents = best_time(lambda: birds.extend(fly_agents(*setting, STEPS)), 1)
    assert fly(STEPS).blackboard.pos.tolist() == [list(bird.blackboard.pos) for bird in birds]
    ours = median(best_time(partial(fly, STEPS, seed), 1) for seed in range(25))
    mesa = best_time(partial(fly_mesa, *setting, STEPS), 1)
    yield speed_up(f"{what}: a crowd, against MASON scaled by py_trees", ours, mason, 2)
    yield speed_up(f"{what}: a crowd, against Ark.jl scaled by py_trees", ours, ark)
    yield speed_up(f"{what}: a crowd, against Mesa", ours, mesa)
    yield speed_up(f"{what}: single agents, against Mesa", agents, mesa)


def check_battle(tree):
    """Each agent is given the random stream of the member that it stands for."""
    agents, crowd = (sort(tree, *battle.muster(200)) for sort in (battle.Agents, battle.Crowd))
    for agent, stream in zip(agents.space, crowd.soldiers.rows.roster.streams.tolist(), strict=False):
        agent.progress = agent.progress._replace(random=stream)
    for _ in range(60):
        agents.step()
        crowd.step()
    assert 0 < len(crowd.soldiers) < 190
    for name in ("pos", "health", "last_seen"):
        assert np.array_equal(agents.column(name), crowd.column(name))


def fight(count, is_shuffled, steps):
    """The CPU time for each soldier's tick, the bytes that each adds to its variables, and those in sight."""
    tree = battle.load()
    battle.Crowd(tree, *battle.muster(count // 100)).step()
    space, values = battle.muster(count)
    order = np.random.default_rng(0).permutation(count) if is_shuffled else slice(None)
    values = {name: column[order] for name, column in values.items()}
    before = resident_bytes()
    armies = battle.Crowd(tree, space, values)
    soldiers, times = armies.soldiers, []
    armies.step()
    for _ in range(steps):
        living = len(soldiers)
        times.append(best_time(armies.step, 1, time.process_time) / living)
    held = resident_bytes() - before - sum(soldiers.blackboard[name].nbytes for name in soldiers.blackboard)
    places = armies.column("pos")
    seen = mean(np.count_nonzero(np.hypot(*(places - at).T) <= 5) - 1 for at in places[:: count // 100])
    return mean(times), held / count, float(seen)


def measure_battle(what, is_shuffled):
    # A fresh process has no freed memory to use again.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        (small, _, seen), (large, held, _) = (
            pool.submit(fight, count, is_shuffled, BATTLE_STEPS).result() for count in (100_000, 1_000_000)
        )
    rate = 1 / (small * 100_000)
    shown = f"{rate:.0f} ticks a second ({duration(small)} each, {seen:.0f} in sight)"
    yield Row(f"a battle of 100,000 {what}, on one core", shown, target="at least 30", met=rate >= 30)
    yield slow_down(f"each of 1,000,000 {what}, against each of 100,000", large, small, 2)
    memory = f"memory for each of 1,000,000 {what}, beyond the blackboard"
    yield Row(memory, f"{held:.0f} bytes", target="at most 300", met=held <= 300)


def measure():
    scale = py_trees_guard30_seconds() / PY_TREES_THERE
    for setting, peers in FLOCKS.items():
        yield from measure_flock(setting, *(seconds * scale for seconds in peers))
    check_battle(battle.load())
    yield from measure_battle("numbered rank by rank", is_shuffled=False)
    yield from measure_battle("numbered at random", is_shuffled=True)
