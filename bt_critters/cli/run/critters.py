"""Runs Critter World for `bt-critters run`, with progress and a clean stop on Ctrl-C."""

from __future__ import annotations

import json
import math
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import typer

from bt_critters.base.errors import Error
from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.base.numbers import counted
from bt_critters.cli.critter_options import print_summary
from bt_critters.cli.progress import progress
from bt_critters.cli.run.outputs import Outputs, announce
from bt_critters.cli.user_code import reporting_user_errors
from bt_critters.critters.tools.census import History
from bt_critters.critters.world import CritterWorld

DEFAULT_STEPS = 1_000
MOST_DEFAULT_SAMPLES = 10_000
MOST_FRAMES = 200
INTERRUPTED = 130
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
    leaves: Path | None,
    as_json: bool,
) -> None:
    """Ctrl-C ends the run after the step under way; the outputs are still written."""
    steps = DEFAULT_STEPS if steps is None else steps
    world = CritterWorld.load(path, **options)
    history = History(world)
    is_a_trial = len(world.critters) == 1 and steps <= _MOST_STEPS_TRACED and not as_json
    lone = world.critters[0] if is_a_trial else None
    if lone:
        lone.trace(history=1)
    observers: list[Observer] = []
    if outputs.csv or outputs.chart:
        observers.append((outputs.every or _spacing(steps, MOST_DEFAULT_SAMPLES), history.record))
    stop = Event()
    with on_first_interrupt(stop.set), ExitStack() as unfinished:
        if outputs.animation:
            from bt_critters.drawing.animation import recording

            animation = unfinished.enter_context(recording(outputs.animation))
            animation.add(world)
            observers.append((_spacing(steps, MOST_FRAMES), partial(animation.add, world)))
        with reporting_user_errors(leaves and leaves.parent):
            finished = advance(world, steps, observers, stop.is_set)
        if not finished:
            print(f"Stopped at step {world.steps:,}.", file=sys.stderr)
        failures = outputs.write(world, history)
    if outputs.animation:
        announce(outputs.animation)
    if as_json:
        print(json.dumps(world.as_json()))
    else:
        print_summary(world)
    if lone and not lone.alive:
        print(f"\nThe last turn of the first critter:\n{lone.explain()}")
    if failures:
        raise Error("\n".join(failures))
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
