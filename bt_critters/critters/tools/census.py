"""A record of each species' numbers over a run."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bt_critters.base.errors import printable
from bt_critters.base.files import PathLike, replacing

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

MEASURES = ("population", "energy", "births", "deaths")
_RUNNING_TOTALS = ("births", "deaths")


class CensusHistory:
    """Starts with the world as it is now. Call `record` whenever another sample is wanted."""

    def __init__(self, world: CritterWorld) -> None:
        self.steps: list[int] = []
        self._world = world
        self._samples: list[dict[str, tuple[int, ...]]] = []
        self.record()

    def record(self) -> None:
        """Take a sample, unless this step has one."""
        if self.steps[-1:] != [self._world.steps]:
            census = self._world.census().items()
            self._samples.append({name: tuple(getattr(tally, m) for m in MEASURES) for name, tally in census})
            self.steps.append(self._world.steps)

    def series(self, measure: str) -> dict[str, NDArray[np.int64]]:
        """One of MEASURES for each species at each sample. Births and deaths are since the one before."""
        column, absent = MEASURES.index(measure), (0,) * len(MEASURES)
        series = {}
        for species in self._samples[-1]:
            values = np.array([sample.get(species, absent)[column] for sample in self._samples], np.int64)
            series[species] = np.diff(values, prepend=values[0]) if measure in _RUNNING_TOTALS else values
        return series

    def write_csv(self, path: PathLike) -> None:
        """A row for each species at each sample."""
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("step", "species", *MEASURES))
            writer.writerows(self._rows())

    def _rows(self) -> Iterator[tuple[object, ...]]:
        columns = [self.series(measure) for measure in MEASURES]
        cells = {species: _as_text(species) for species in columns[0]}
        for sample, step in enumerate(self.steps):
            for species, cell in cells.items():
                yield step, cell, *[column[species][sample] for column in columns]


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    name = printable(name)
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
