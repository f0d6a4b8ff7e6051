"""The ways to score a candidate, and scoring a generation, here or on workers, with the same result."""

from __future__ import annotations

import math
import traceback
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.base.signatures import signature_of
from bt_critters.base.workers import core_count, run_jobs
from bt_critters.brains.brain import Brain
from bt_critters.brains.evolution.subjects import Subject
from bt_critters.brains.network import Network
from bt_critters.language.nodes import Definition

# Below this many rows, loading the batch kernel takes longer than it saves.
_FEW_EXAMPLES = 32
# Genomes differ in cost, so each core gets several shares. A cluster may have more cores than this machine.
_SHARES_PER_CORE = 4
_LEAST_SHARES = 16
# This leaves room to add up the scores of many trials.
MAX_SCORE = 1e300


class Fitness:
    """Higher is better. A `noisy` fitness depends on the seed, and is averaged over several."""

    @property
    def noisy(self) -> bool:
        return False

    def score(self, candidate: Any, seeds: Sequence[int]) -> Sequence[Any]:
        """The scores of a Network or a Definition, one for each seed."""
        raise NotImplementedError

    def score_together(self, candidates: Sequence[Any]) -> list[float] | None:
        """All their scores, where that is quicker than one at a time."""
        return None


@dataclass(frozen=True)
class PythonFitness(Fitness):
    """The function `name` in the caller's `code`, which also holds any leaves and neurons."""

    name: str
    code: Mapping[str, Any]

    @cached_property
    def noisy(self) -> bool:
        return "seed" in signature_of(self.code[self.name]).parameters

    def score(self, candidate: Network | Definition, seeds: Sequence[int]) -> list[Any]:
        function: Callable[..., Any] = self.code[self.name]

        def made() -> Brain | Tree:
            return (
                Brain(candidate, self.code) if isinstance(candidate, Network) else Tree(candidate, self.code)
            )

        return [function(made(), seed=seed) for seed in seeds] if self.noisy else [function(made())]


@dataclass(frozen=True)
class ExamplesFitness(Fitness):
    """The number of wanted outputs, less the summed squared error. Rows are given in order, as a series."""

    rows: Sequence[tuple[list[float], list[float]]]
    code: Mapping[str, Any] | None

    def score(self, candidate: Network, seeds: Sequence[int]) -> list[float]:
        activate, total = Brain(candidate, self.code).activate, 0.0
        for inputs, wanted in self.rows:
            for output, target in zip(activate(inputs), wanted, strict=True):
                total += 1.0 - (output - target) * (output - target)
        return [total]

    def score_together(self, candidates: Sequence[Network]) -> list[float] | None:
        if len(self.rows) < _FEW_EXAMPLES or any(network.custom_steps for network in candidates):
            return None
        import numpy as np

        from bt_critters.brains.batch import BrainBatch

        batch, totals = BrainBatch(candidates), np.zeros(len(candidates))
        with np.errstate(all="ignore"):
            for inputs, wanted in self.rows:
                for errors in (batch.activate(inputs) - wanted).T:
                    totals += 1.0 - errors * errors
        return list(totals.tolist())


@dataclass(frozen=True)
class DoublePoleFitness(Fitness):
    def score(self, candidate: Network, seeds: Sequence[int]) -> list[float]:
        from bt_critters.brains.evolution.double_pole import steps_balanced

        return [steps_balanced(candidate)]


class FitnessError(Error):
    """A fitness raised, or was not a finite number. `genome_text` is the genome's file."""

    genome_text = ""


class Failure(NamedTuple):
    """Text travels between processes, where an exception may not."""

    number: int
    reason: str


class _Share(NamedTuple):
    subject: Subject
    fitness: Fitness
    seeds: Sequence[int]
    first: int
    genomes: Sequence[Any]


def score_all(
    subject: Subject,
    fitness: Fitness,
    genomes: Sequence[Any],
    seeds: Sequence[int],
    executor: Executor | None,
) -> list[float] | Failure:
    """Each genome's mean score over `seeds`, or the first genome that has none."""
    shares = max(_LEAST_SHARES, _SHARES_PER_CORE * core_count()) if executor else 1
    size = math.ceil(len(genomes) / shares)
    jobs = [
        _Share(subject, fitness, seeds, at, genomes[at : at + size]) for at in range(0, len(genomes), size)
    ]
    scores: list[float] = []
    for result in run_jobs(_score_share, jobs, executor):
        if isinstance(result, Failure):
            return result
        scores.extend(result)
    return scores


def _score_share(share: _Share) -> list[float] | Failure:
    candidates = [share.subject.express(genome) for genome in share.genomes]
    known = share.fitness.score_together(candidates)
    means = []
    for place, candidate in enumerate(candidates):
        try:
            scores = [known[place]] if known else share.fitness.score(candidate, share.seeds)
        except Exception as error:
            return Failure(share.first + place, _account_of(error))
        for score in scores:
            if not _is_usable(score):
                return Failure(
                    share.first + place, f"is {score!r:.60}, and must be a finite number within ±1e300"
                )
        means.append(math.fsum(scores) / len(scores))
    return means


def _is_usable(score: Any) -> bool:
    if type(score) is not float and not isinstance(score, Real):
        return False
    # A large int cannot become a float, and NumPy's narrow floats cannot be compared with a large one.
    return abs(score if isinstance(score, int) else float(score)) <= MAX_SCORE


def _account_of(error: Exception) -> str:
    """What was raised, and the outermost and innermost lines of the user's code that led there."""
    ours = Path(__file__).parents[2]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if ours not in Path(frame.filename).parents
    ]
    places = [f"  at {frame.filename}:{frame.lineno}: {frame.line}" for frame in frames]
    heading = f"failed:\n{error}" if isinstance(error, Error) else f"raised {type(error).__name__}: {error}"
    return "\n".join([heading, *dict.fromkeys(places[:1] + places[-1:])])
