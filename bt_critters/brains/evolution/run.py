"""`evolve`: runs an experiment, a generation at a time."""

from __future__ import annotations

import math
import pickle
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.base import extensions
from bt_critters.base.errors import Error, FileWarning
from bt_critters.base.files import PathLike, write_atomically
from bt_critters.base.numbers import whole
from bt_critters.base.workers import job_seed, open_executor
from bt_critters.brains.brain import Brain
from bt_critters.brains.evolution.checkpoint import (
    Generation,
    RunState,
    holds_unfinished_run,
    load_checkpoint,
    save_checkpoint,
)
from bt_critters.brains.evolution.experiment import Experiment, load_experiment
from bt_critters.brains.evolution.fitness import Failure, FitnessError, score_all
from bt_critters.brains.neat import GenePool, next_generation
from bt_critters.brains.network import Network

# A noisy fitness flatters the luckiest genome, so each generation's best is tried again this many times over.
_RETRIALS = 5
_MAX_SEED = 2**256
_SECONDS_BETWEEN_CHECKPOINTS = 5.0
# Sharing out a generation costs about the first. Workers start once they could have saved the second.
_QUICK_SECONDS = 0.1
_SECONDS_TO_START_WORKERS = 2.0


class EvolutionRun:
    """An experiment under way. `step()` scores and breeds one generation."""

    def __init__(
        self, experiment: Experiment, seed: int | None = None, resume: PathLike | None = None
    ) -> None:
        self.experiment = experiment
        seed = None if seed is None else whole(seed, "the seed", -_MAX_SEED, _MAX_SEED)
        if resume is not None:
            self.state = load_checkpoint(resume, experiment)
            if seed not in (None, self.state.seed):
                raise Error(f"this checkpoint's seed is {self.state.seed}; leave the seed out to resume it")
            if self.history:
                self._confirm_scores()
            return
        seed = experiment.seed if seed is None else seed
        rng = Random(job_seed(seed, "founders"))
        founders = [experiment.subject.founder(number, rng) for number in range(experiment.population)]
        self.state = RunState(seed, GenePool(founders))

    def __repr__(self) -> str:
        return (
            f"<Run of {self.experiment.name!r}: fitness {self.fitness:.6g} at generation {self.generations}>"
        )

    @property
    def history(self) -> Sequence[Generation]:
        return self.state.history

    @property
    def generations(self) -> int:
        return len(self.state.history)

    @property
    def evaluations(self) -> int:
        """How many genomes have been scored."""
        return self.state.evaluations

    @property
    def fitness(self) -> float:
        """The champion's."""
        return self.history[-1].champion if self.history else -math.inf

    @property
    def solved(self) -> bool:
        return self.experiment.target is not None and self.fitness >= self.experiment.target

    @property
    def champion(self) -> Brain | Tree:
        """The best brain so far, or the best tree if the experiment tunes one."""
        genome, code = self._champion, self.experiment.code
        if isinstance(genome, Network):
            return Brain(genome, code)
        return Tree(self.experiment.subject.express(genome), code)  # type: ignore[arg-type]

    def step(self, executor: Executor | None = None) -> None:
        experiment, state = self.experiment, self.state
        genomes, generation = state.population.genomes, self.generations + 1

        def name_of(number: int) -> str:
            return f"genome {number + 1} of generation {generation}"

        scores = self._scores(genomes, name_of, generation, experiment.trials, executor)
        best = max(range(len(scores)), key=scores.__getitem__)
        claims, evaluations = {best: scores[best]}, len(genomes)
        if experiment.fitness.noisy:
            contenders = {0, best} if generation == 1 and experiment.subject.has_incumbent else {best}
            claims = {
                number: self._retrial(genomes[number], name_of(number)) for number in sorted(contenders)
            }
            evaluations += _RETRIALS * len(claims)
        claimant = max(claims, key=claims.__getitem__)
        claim = claims[claimant]
        rng = Random(job_seed(state.seed, "breeding", generation))
        breeder: Any = experiment.subject
        population, sizes = next_generation(state.population, scores, breeder, experiment.selection, rng)
        mean = math.fsum(score / len(scores) for score in scores)
        record = Generation(scores[best], mean, max(claim, self.fitness), sizes)
        champion = genomes[claimant] if claim > self.fitness else state.champion
        # One assignment, so that Ctrl-C at any moment leaves a whole generation.
        self.state = RunState(
            state.seed, population, (*state.history, record), champion, state.evaluations + evaluations
        )

    def save_champion(self, path: PathLike) -> None:
        """Write a brain file, or the tuned tree."""
        description = f"Evolved with seed {self.state.seed}, to a fitness of {self.fitness:.6g}."
        write_atomically(path, self.experiment.subject.file_text(self._champion, description))

    def save_chart(self, path: PathLike) -> None:
        """Write the fitness and the size of each species, by generation, as .svg, .png or .pdf."""
        extensions.installed.chart_evolution(path, self.experiment, self.history)

    @property
    def _champion(self) -> Any:
        if not self.history:
            raise Error("there is no champion until a generation has been scored")
        return self.state.champion

    def _confirm_scores(self) -> None:
        """A checkpoint cannot tell whether the fitness's code or files were edited, but its champion can."""
        state = self.state
        score = self._retrial(state.champion, "the champion")
        if math.isclose(score, self.fitness):
            return
        message = (
            f"the champion scored {self.fitness:.6g} and now scores {score:.6g}, so the fitness has changed"
        )
        warnings.warn(
            f"{message}, or is random and takes no `seed`; the earlier scores are dropped",
            FileWarning,
            stacklevel=4,
        )
        history = [Generation(math.nan, math.nan, math.nan, one.species) for one in state.history]
        history[-1] = history[-1]._replace(champion=score)
        self.state = replace(state, population=replace(state.population, species=()), history=tuple(history))

    def _retrial(self, genome: Any, name: str) -> float:
        return self._scores([genome], lambda _: name, "retrial", _RETRIALS * self.experiment.trials, None)[0]

    def _scores(
        self,
        genomes: Sequence[Any],
        name_of: Callable[[int], str],
        label: int | str,
        trials: int,
        executor: Executor | None,
    ) -> list[float]:
        """All genomes meet the same seeds, so that luck does not rank them."""
        subject = self.experiment.subject
        seeds = [job_seed(self.state.seed, label, trial) >> 32 for trial in range(trials)]
        scores = score_all(subject, self.experiment.fitness, genomes, seeds, executor)
        if not isinstance(scores, Failure):
            return scores
        name = name_of(scores.number)
        error = FitnessError(f"the fitness of {name} {scores.reason}")
        error.genome_text = subject.file_text(genomes[scores.number], f"The fitness failed for {name}.")
        raise error


def evolve(
    experiment: Experiment | PathLike | Mapping[str, Any],
    code: object = None,
    *,
    seed: int | None = None,
    generations: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | None = None,
    workers: int | None = 1,
    executor: Executor | None = None,
    on_generation: Callable[[EvolutionRun], object] = lambda run: None,
) -> EvolutionRun:
    """Run an experiment, or anything that `load_experiment` takes, to its target or its last generation.

    The `checkpoint`, by default the one that is resumed, is written every few seconds and however the run
    ends. `workers=None` uses every core once generations prove slow. The result does not depend on it.
    """
    if not isinstance(experiment, Experiment):
        experiment = load_experiment(experiment, code)
    checkpoint = checkpoint or resume
    if checkpoint is not None and Path(checkpoint).exists():
        is_resumed = resume is not None and Path(resume).resolve() == Path(checkpoint).resolve()
        if not is_resumed and holds_unfinished_run(checkpoint):
            raise Error(
                f"{checkpoint} holds an unfinished run; resume it with --resume {checkpoint}, or delete it"
            )
    if executor is None and workers != 1:
        _check_portable(experiment)
    run = EvolutionRun(experiment, seed, resume)
    last = experiment.generations if generations is None else whole(generations, "`generations`", 0)

    def is_over() -> bool:
        return run.solved or run.generations >= last

    def save() -> None:
        if checkpoint is not None:
            save_checkpoint(checkpoint, run.experiment, run.state, is_over())

    with ExitStack() as stack:
        if executor is None and workers is not None:
            executor = stack.enter_context(open_executor(workers))
        save()
        stack.callback(save)
        saved_at, slow_seconds = time.monotonic(), 0.0
        while not is_over():
            started = time.monotonic()
            run.step(executor)
            slow_seconds += max(time.monotonic() - started - _QUICK_SECONDS, 0)
            if workers is None and executor is None and slow_seconds > _SECONDS_TO_START_WORKERS:
                executor = stack.enter_context(open_executor())
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
                save()
                saved_at = time.monotonic()
            on_generation(run)
    return run


def _check_portable(experiment: Experiment) -> None:
    try:
        pickle.dumps(experiment)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        fix = "define it with `def` at the top level of a module, or pass workers=1"
        raise Error(f"the code cannot be sent to other processes ({error}); {fix}") from None
