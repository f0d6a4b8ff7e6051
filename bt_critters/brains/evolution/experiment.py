"""An experiment: what evolves, how it is scored, and for how long."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bt_critters.agents.code import gather
from bt_critters.base.errors import Source
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.brains.evolution.experiment_file import ExperimentFile
from bt_critters.brains.evolution.fitness import Fitness
from bt_critters.brains.evolution.fitness_reader import read_fitness
from bt_critters.brains.evolution.subject_reader import read_subject
from bt_critters.brains.evolution.subjects import BrainSubject, Subject
from bt_critters.brains.neat import Selection


@dataclass(frozen=True)
class Experiment:
    """Made by `load_experiment`. One can resume another's run if they have the same `fingerprint`."""

    name: str
    subject: Subject
    fitness: Fitness
    fingerprint: str
    code: Mapping[str, Any] | None
    trials: int
    population: int
    generations: int
    target: float | None
    seed: int
    selection: Selection
    tree_file: Path | None

    @property
    def evolves_brain(self) -> bool:
        return isinstance(self.subject, BrainSubject)


def load_experiment(
    source: PathLike | Mapping[str, Any], code: object = None, *, start: PathLike | None = None
) -> Experiment:
    """Load an experiment file, or a mapping with the same keys, in which `fitness` may be a function.

    `code` is a module or mapping with the fitness function, leaves and neurons. `start` is a brain file.
    """
    members = code if isinstance(code, dict) else gather(code)
    if not isinstance(source, Mapping):
        return _read(ExperimentFile(read_source(source), members, Path(source).stem), start)
    data = dict(source)
    if callable(data.get("fitness")):
        members = {**(members or {}), "fitness": data["fitness"]}
        data["fitness"] = {"python": "fitness"}
    text = json.dumps(data, default=_as_data, ensure_ascii=False)
    return _read(ExperimentFile(source_from_text(text, "<experiment>"), members, "brain"), start)


def check_experiment(file: PathLike | Source, code: object = None) -> None:
    """Raise the faults in an experiment. Without `code`, what it would hold is taken on trust."""
    source = file if isinstance(file, Source) else read_source(file)
    _read(ExperimentFile(source, gather(code), Path(source.name).stem, trusting=code is None), None)


def _as_data(value: Any) -> Any:
    """NumPy's arrays and numbers as Python's, and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _read(file: ExperimentFile, start: PathLike | None) -> Experiment:
    subject, fitness = read_fitness(file, read_subject(file, start))
    return Experiment(
        name=file.name,
        subject=subject,
        fitness=fitness,
        fingerprint=file.fingerprint,
        code=file.code,
        trials=file.keys.fitness.trials,
        population=file.keys.population,
        generations=file.keys.generations,
        target=file.keys.target,
        seed=file.keys.seed,
        selection=Selection(**file.keys.selection.model_dump()),
        tree_file=next((file.path(name) for name in (file.keys.tree, file.keys.tune) if name), None),
    )
