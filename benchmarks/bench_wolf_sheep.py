"""examples/wolf_sheep beside the model that Mesa ships, with 10,000 animals at Mesa's own densities."""

import time

import numpy as np
from mesa.examples.advanced.wolf_sheep.model import WolfSheep as MesaWolfSheep
from mesa.experimental.devs import ABMSimulator

from benchmarks.harness import Row, speed_up
from examples.wolf_sheep.run import WolfSheep

SETTING = {"width": 163, "height": 163, "initial_sheep": 6667, "initial_wolves": 3333}
STEPS, SEEDS = 50, 8
COUNTS = ["Sheep", "Wolves", "Grass"]
# With 150 comparisons on 8 seeds a side, chance alone seldom gets this far.
MOST_STANDARD_ERRORS = 5


def run_ours(seed, steps, **setting):
    """The counts at each step, and the CPU time of stepping."""
    model = WolfSheep(seed=seed, **setting)
    start = time.process_time()
    for _ in range(steps):
        model.step()
    return counts_of(model, start)


def run_mesa(seed, steps, **setting):
    model = MesaWolfSheep(seed=seed, simulator=ABMSimulator(), **setting)
    start = time.process_time()
    model.simulator.run_for(steps)
    return counts_of(model, start)


def counts_of(model, start):
    seconds = time.process_time() - start
    return model.datacollector.get_model_vars_dataframe()[COUNTS].to_numpy(), seconds


def standard_errors_apart(ours, theirs):
    """For each step and count, how far the two means over seeds differ. Adding 1 allows for rounding."""
    variance = sum((np.var(runs, axis=0, ddof=1) + 1) / len(runs) for runs in (ours, theirs))
    return abs(np.mean(ours, axis=0) - np.mean(theirs, axis=0)) / np.sqrt(variance)


def measure():
    run_ours(0, 1)
    (ours, our_times), (theirs, their_times) = (
        zip(*[run(seed, STEPS, **SETTING) for seed in range(SEEDS)], strict=True)
        for run in (run_ours, run_mesa)
    )
    what = f"a step of wolf-sheep, from 10,000 animals, mean of {STEPS}"
    yield speed_up(what, min(our_times) / STEPS, min(their_times) / STEPS, 10)
    for step in (5, 20, STEPS):
        means = (" / ".join(f"{n:,.0f}" for n in np.mean(runs, axis=0)[step]) for runs in (ours, theirs))
        yield Row(f"sheep / wolves / grass at step {step}, mean of {SEEDS} seeds", *means)
    apart = standard_errors_apart(ours, theirs).max()
    yield Row(
        "largest gap between the mean counts, at any step",
        f"{apart:.1f} standard errors",
        target=f"under {MOST_STANDARD_ERRORS}",
        met=apart < MOST_STANDARD_ERRORS,
    )
