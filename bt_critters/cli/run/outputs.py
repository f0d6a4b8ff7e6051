"""The files that `bt-critters run` writes about a Critter World."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bt_critters.base.errors import Error, printable
from bt_critters.critters.genetics.lineage import export_evolved
from bt_critters.critters.tools.census import MEASURES, History

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

_PICTURES = (".svg", ".png", ".pdf")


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

    def write(self, world: CritterWorld, history: History) -> list[str]:
        """Write each output, the saved world first, and list the failures. One does not stop the others."""
        writers: list[tuple[Path | None, Callable[[Path], object]]] = [
            (self.save, world.save),
            (self.csv, history.write_csv),
            (self.export, partial(_export, world, self.top)),
            (self.map, partial(_draw_map, world)),
            (self.chart, partial(_draw_chart, world, history)),
        ]
        failures = []
        for path, write in writers:
            if path:
                try:
                    write(path)
                except Error as error:
                    failures.append(str(error))
                else:
                    announce(path)
        return failures


def _fault(path: Path, suffixes: tuple[str, ...], taken: set[Path]) -> str | None:
    if path.suffix.lower() not in suffixes:
        return f"end its name with {' or '.join(suffixes)}"
    if not path.parent.is_dir():
        return f"there is no folder {path.parent}"
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        return f"{path} cannot be written"
    return f"this run already uses {path}" if path.resolve() in taken else None


def announce(path: Path) -> None:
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
