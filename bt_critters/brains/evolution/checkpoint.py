"""The state of a run between two generations, and the file that holds it."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.stored import Format
from bt_critters.brains.evolution.experiment import Experiment
from bt_critters.brains.neat import GenePool, Species

MAX_CHECKPOINT_BYTES = 2**30
# Since version 2, a score in the history may be null.
FORMAT = Format("bt-critters/checkpoint", 2, "checkpoint", MAX_CHECKPOINT_BYTES, {1: dict})


class Generation(NamedTuple):
    """One generation's `best` and `mean` fitness, the champion's so far, and each species' size.

    A fitness is NaN if the way of scoring has changed since.
    """

    best: float
    mean: float
    champion: float
    species: dict[int, int]


@dataclass(frozen=True)
class RunState:
    """`population` is yet to be scored. No random state is kept: each generation's comes from the seed."""

    seed: int
    population: GenePool[Any]
    history: tuple[Generation, ...] = ()
    champion: Any = None
    evaluations: int = 0


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: str
    version: int
    finished: bool
    experiment: str
    seed: int
    evaluations: int
    threshold: float
    species_founded: int
    champion: Any
    history: list[tuple[float | None, float | None, float | None, dict[int, int]]]
    species: list[tuple[int, Any, float, int]]
    genomes: list[Any] = Field(min_length=2)


def save_checkpoint(path: PathLike, experiment: Experiment, state: RunState, finished: bool) -> None:
    population, to_data = state.population, experiment.subject.to_data
    stored = {
        "finished": finished,
        "experiment": experiment.fingerprint,
        "seed": state.seed,
        "evaluations": state.evaluations,
        "threshold": population.threshold,
        "species_founded": population.species_founded,
        "champion": state.champion and to_data(state.champion),
        "history": [
            [*(None if math.isnan(score) else score for score in one[:3]), one.species]
            for one in state.history
        ],
        "species": [
            [one.number, to_data(one.representative), one.best, one.stale] for one in population.species
        ],
        "genomes": list(map(to_data, population.genomes)),
    }
    FORMAT.write(path, stored)


def load_checkpoint(path: PathLike, experiment: Experiment) -> RunState:
    stored, from_data = _read(path), experiment.subject.from_data
    if stored.experiment != experiment.fingerprint:
        fix = "change only `generations` and `target`, or begin a new run from its champion with --start"
        raise _fault(path, "this checkpoint is of an experiment with other settings", fix)
    try:
        species: list[Species[Any]] = [
            Species(number, from_data(genome), best, stale) for number, genome, best, stale in stored.species
        ]
        genomes: list[Any] = list(map(from_data, stored.genomes))
        champion = from_data(stored.champion) if stored.history else None
    except (Error, AttributeError, LookupError, TypeError, ValueError):
        raise _fault(path, "a genome in this checkpoint is damaged", "use a copy, or start again") from None
    population = GenePool(genomes, species, stored.threshold, stored.species_founded)
    history = tuple(
        Generation._make([*(math.nan if score is None else score for score in scores), sizes])
        for *scores, sizes in stored.history
    )
    return RunState(stored.seed, population, history, champion, stored.evaluations)


def holds_unfinished_run(path: PathLike) -> bool:
    stored = _read(path)
    return bool(stored.history) and not stored.finished


def _read(path: PathLike) -> _Stored:
    source = read_source(path, FORMAT.limit)
    with FORMAT.reading(source):
        return _Stored.model_validate(FORMAT.parse(source))


def _fault(path: PathLike, message: str, fix: str) -> FileError:
    return FileError(Source(os.fspath(path), "").at(), message, fix)
