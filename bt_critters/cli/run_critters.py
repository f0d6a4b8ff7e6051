"""Runs Critter World for `bt-critters run`, and writes what was asked for."""

from __future__ import annotations

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any

import typer

from bt_critters.base.errors import Error, printable
from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.cli.critter_options import counted, print_summary
from bt_critters.cli.progress import progress
from bt_critters.cli.user_code import reporting_user_errors
from bt_critters.critters.census import MEASURES, History
from bt_critters.critters.lineage import export_evolved
from bt_critters.critters.world import CritterWorld

DEFAULT_STEPS = 1_000
MOST_DEFAULT_SAMPLES = 10_000
MOST_FRAMES = 200
INTERRUPTED = 130
_SECONDS_BETWEEN_UPDATES = 0.1
# A population can boom, so even the quickest world is looked at this often.
_LONGEST_STRIDE = 256
_PICTURES = (".svg", ".png", ".pdf")

# Something to do every so many steps, and when the run ends.
Observer = tuple[int, Callable[[], object]]


@dataclass(frozen=True)
class Outputs:
    save: Path | None
    csv: Path | None
    chart: Path | None
    map: Path | None
    animation: Path | None
    export: Path | None
    every: int | None
    top: int

    def check(self, source: Path) -> None:
        """Refuse now whatever would fail, or destroy something, only when a long run is over."""
        suffixes = {
            "save": (".json",),
            "csv": (".csv",),
            "chart": _PICTURES,
            "map": _PICTURES,
            "animation": (".gif",),
        }
        taken = set() if self.save and self.save.resolve() == source.resolve() else {source.resolve()}
        for option, allowed in suffixes.items():
            if path := getattr(self, option):
                if fault := _fault(path, allowed, taken):
                    raise typer.BadParameter(fault, param_hint=f"--{option}")
                taken.add(path.resolve())
        if self.export and self.export.exists() and not self.export.is_dir():
            raise typer.BadParameter(f"{self.export} is not a folder", param_hint="--export")
        if self.export and source.resolve().parent == self.export.resolve() and source.name[0].isdigit():
            raise typer.BadParameter(
                f"this could overwrite {source}; use another folder", param_hint="--export"
            )


def _fault(path: Path, suffixes: tuple[str, ...], taken: set[Path]) -> str | None:
    if path.suffix.lower() not in suffixes:
        return f"end its name with {' or '.join(suffixes)}"
    if not path.parent.is_dir():
        return f"there is no folder {path.parent}"
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        return f"{path} cannot be written"
    return f"this run already uses {path}" if path.resolve() in taken else None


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
        failures = _write(world, history, outputs)
    if outputs.animation:
        _announce(outputs.animation)
    if as_json:
        print(json.dumps(world.as_json()))
    else:
        print_summary(world)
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


def _write(world: CritterWorld, history: History, outputs: Outputs) -> list[str]:
    """Write each output, the saved world first. One that fails does not stop the others."""
    writers: list[tuple[Path | None, Callable[[Path], object]]] = [
        (outputs.save, world.save),
        (outputs.csv, history.write_csv),
        (outputs.export, partial(_export, world, outputs.top)),
        (outputs.map, partial(_draw_map, world)),
        (outputs.chart, partial(_draw_chart, world, history)),
    ]
    failures = []
    for path, write in writers:
        if path:
            try:
                write(path)
            except Error as error:
                failures.append(str(error))
            else:
                _announce(path)
    return failures


def _announce(path: Path) -> None:
    print(printable(f"Wrote {path}"), file=sys.stderr)


def _export(world: CritterWorld, count: int, folder: Path) -> None:
    if not export_evolved(world, folder, count):
        print("No living critter has an evolved program, so there is none to export.", file=sys.stderr)


def _draw_map(world: CritterWorld, path: Path) -> None:
    from bt_critters.drawing.world_map import save_map

    save_map(world, path)


def _draw_chart(world: CritterWorld, history: History, path: Path) -> None:
    from bt_critters.drawing.charts import Panel, save_chart

    panels = [Panel(measure.capitalize(), history.series(measure)) for measure in MEASURES[:2]]
    for measure in MEASURES[2:]:
        totals = {species: counts.cumsum() for species, counts in history.series(measure).items()}
        panels.append(Panel(f"{measure.capitalize()} so far", totals))
    save_chart(path, history.steps, panels, x_label="step", title=world.name)
