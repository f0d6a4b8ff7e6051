"""The state of a run between two generations, and the file that holds it."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import PathLike, read_source, write_atomically
from bt_critters.brains.evolution.experiment import Experiment
from bt_critters.brains.neat import Population, Species

FORMAT = "bt-critters/checkpoint"
VERSION = 1
MAX_CHECKPOINT_BYTES = 2**30


class Generation(NamedTuple):
    """One generation's `best` and `mean` fitness, the champion's so far, and each species' size."""

    best: float
    mean: float
    champion: float
    species: dict[int, int]


@dataclass(frozen=True)
class State:
    """`population` is yet to be scored. No random state is kept: each generation's comes from the seed."""

    seed: int
    population: Population[Any]
    history: tuple[Generation, ...] = ()
    champion: Any = None
    evaluations: int = 0


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: Literal["bt-critters/checkpoint"]
    version: int
    finished: bool
    experiment: str
    seed: int
    evaluations: int
    threshold: float
    species_founded: int
    champion: Any
    history: list[Generation]
    species: list[tuple[int, Any, float, int]]
    genomes: list[Any] = Field(min_length=2)


def save_checkpoint(path: PathLike, experiment: Experiment, state: State, finished: bool) -> None:
    population, to_data = state.population, experiment.subject.to_data
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "finished": finished,
        "experiment": experiment.fingerprint,
        "seed": state.seed,
        "evaluations": state.evaluations,
        "threshold": population.threshold,
        "species_founded": population.species_founded,
        "champion": state.champion and to_data(state.champion),
        "history": state.history,
        "species": [
            [one.number, to_data(one.representative), one.best, one.stale] for one in population.species
        ],
        "genomes": list(map(to_data, population.genomes)),
    }
    write_atomically(path, json.dumps(stored, separators=(",", ":")))


def load_checkpoint(path: PathLike, experiment: Experiment) -> State:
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
    population = Population(genomes, species, stored.threshold, stored.species_founded)
    return State(stored.seed, population, tuple(stored.history), champion, stored.evaluations)


def holds_unfinished_run(path: PathLike) -> bool:
    stored = _read(path)
    return bool(stored.history) and not stored.finished


def _read(path: PathLike) -> _Stored:
    try:
        data = json.loads(read_source(path, MAX_CHECKPOINT_BYTES).text)
        if data["format"] == FORMAT and data["version"] != VERSION:
            message = f"this release reads checkpoints of version {VERSION}, not {data['version']!r:.20}"
            raise _fault(path, message, "upgrade bt-critters")
        return _Stored.model_validate(data)
    except (LookupError, RecursionError, TypeError, ValueError):
        raise _fault(
            path, "this is not a checkpoint, or it is damaged", "name one that `evolve` wrote"
        ) from None


def _fault(path: PathLike, message: str, fix: str) -> FileError:
    return FileError(Source(os.fspath(path), "").at(), message, fix)
