"""Runs Critter World for `bt-critters run`, with progress and a clean stop on Ctrl-C."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import typer

from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.base.numbers import counted
from bt_critters.cli.options import print_summary
from bt_critters.cli.outputs import Outputs
from bt_critters.cli.progress import INTERRUPTED, progress
from bt_critters.critters.genetics.lineage import export_evolved
from bt_critters.critters.tools.census import MEASURES, CensusHistory
from bt_critters.critters.world import CritterWorld

DEFAULT_STEPS = 1_000
MOST_DEFAULT_SAMPLES = 10_000
MOST_FRAMES = 200
_SECONDS_BETWEEN_UPDATES = 0.1
# A population can boom, so even the quickest world is looked at this often.
_LONGEST_STRIDE = 256
# A lone critter is traced, to say how it died. That would slow a longer run.
_MOST_STEPS_TRACED = 10_000

# Something to do every so many steps, and when the run ends.
Observer = tuple[int, Callable[[], object]]


def run_critters(
    path: Path,
    options: Mapping[str, Any],
    steps: int | None,
    outputs: Outputs,
    every: int | None,
    top: int,
    as_json: bool,
) -> None:
    """Ctrl-C ends the run after the step under way; the outputs are still written."""
    steps = DEFAULT_STEPS if steps is None else steps
    world = CritterWorld.load(path, **options)
    outputs.check()
    history = CensusHistory(world)
    is_a_trial = len(world.critters) == 1 and steps <= _MOST_STEPS_TRACED and not as_json
    lone = world.critters[0] if is_a_trial else None
    if lone:
        lone.trace(history=1)
    observers: list[Observer] = []
    if "--csv" in outputs or "--chart" in outputs:
        observers.append((every or _spacing(steps, MOST_DEFAULT_SAMPLES), history.record))
    writers: dict[str, Callable[[Path], object]] = {
        "--save": world.save,
        "--csv": history.write_csv,
        "--export": partial(_export, world, top),
        "--map": partial(_draw_map, world),
        "--chart": partial(_draw_chart, world, history),
    }
    stop = Event()
    with on_first_interrupt(stop.set), ExitStack() as stack:
        if "--animation" in outputs:
            from bt_critters.drawing.animation import Animation

            animation = stack.enter_context(closing(Animation()))
            animation.add(world)
            observers.append((_spacing(steps, MOST_FRAMES), partial(animation.add, world)))
            writers["--animation"] = animation.save
        finished = advance(world, steps, observers, stop.is_set)
        if not finished:
            print(f"Stopped at step {world.steps:,}.", file=sys.stderr)
        for option, writer in writers.items():
            outputs.write(option, writer, announce=True)
    if as_json:
        print(json.dumps(world.as_json()))
    else:
        print_summary(world)
    if lone and not lone.alive:
        print(f"\nThe last turn of the first critter:\n{lone.explain()}")
    if not finished:
        raise typer.Exit(INTERRUPTED)


def advance(
    world: CritterWorld,
    steps: int,
    observers: Sequence[Observer] = (),
    stopped: Callable[[], bool] = lambda: False,
) -> bool:
    """Step with a progress bar, and say whether the run reached its end."""
    strides = _strides(world, steps, observers, stopped)
    # The first step loads the kernel, which says nothing about how long the run will be.
    done = next(strides, 0)
    with progress(steps) as show:
        for done in strides:
            show(done, f"({counted(len(world.critters), 'critter')})")
    for every, observe in observers:
        if done % every:
            observe()
    return done == steps


def _strides(
    world: CritterWorld, steps: int, observers: Sequence[Observer], stopped: Callable[[], bool]
) -> Iterator[int]:
    """Step in batches short enough to keep the run responsive, giving the steps done after each."""
    done, stride = 0, 1
    while done < steps and not stopped():
        count = min(stride, steps - done, *[every - done % every for every, _ in observers])
        began = time.monotonic()
        world.step(count)
        in_time = int(count * _SECONDS_BETWEEN_UPDATES / (time.monotonic() - began + 1e-9))
        done, stride = done + count, max(1, min(2 * stride, _LONGEST_STRIDE, in_time))
        for every, observe in observers:
            if done % every == 0:
                observe()
        yield done


def _spacing(steps: int, most_samples: int) -> int:
    return max(1, math.ceil(steps / most_samples))


def _export(world: CritterWorld, count: int, folder: Path) -> None:
    if not export_evolved(world, folder, count):
        print("No living critter has an evolved program, so there is none to export.", file=sys.stderr)


def _draw_map(world: CritterWorld, path: Path) -> None:
    from bt_critters.drawing.world_map import save_map

    save_map(world, path)


def _draw_chart(world: CritterWorld, history: CensusHistory, path: Path) -> None:
    from bt_critters.drawing.charts import Panel, save_chart

    panels = [Panel(measure.capitalize(), history.series(measure)) for measure in MEASURES[:2]]
    for measure in MEASURES[2:]:
        totals = {species: counts.cumsum() for species, counts in history.series(measure).items()}
        panels.append(Panel(f"{measure.capitalize()} so far", totals))
    save_chart(path, history.steps, panels, x_label="step", title=world.name)
