"""The ways to score a candidate, apart from Critter World. Each can be sent to another process."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.brains.brain import Brain
from bt_critters.brains.network import Network
from bt_critters.language.nodes import Definition

# Below this many rows, loading the batch kernel takes longer than it saves.
_FEW_EXAMPLES = 32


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
        return "seed" in inspect.signature(self.code[self.name]).parameters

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
