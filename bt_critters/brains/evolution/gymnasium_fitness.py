"""Fitness as the reward that a brain gathers in a Gymnasium environment."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.brains.brain import Brain
from bt_critters.brains.evolution.fitness import Fitness
from bt_critters.brains.network import THRESHOLD, Network

ACTION_SPACES = (spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box)


@dataclass(frozen=True)
class GymnasiumFitness(Fitness):
    """One episode for each seed, cut short after `steps`."""

    environment: str
    steps: int
    code: Mapping[str, Any] | None

    @property
    def noisy(self) -> bool:
        return True

    def score(self, candidate: Network, seeds: Sequence[int]) -> list[float]:
        brain, rewards = Brain(candidate, self.code), []
        with gymnasium.make(self.environment, disable_env_checker=True) as environment:
            seen, choose = environment.observation_space, action_chooser(environment.action_space)
            is_flat = isinstance(seen, spaces.Box) and len(seen.shape) == 1
            for seed in seeds:
                brain.reset()
                observation, total = environment.reset(seed=seed)[0], 0.0
                for _ in range(self.steps):
                    inputs: Any = observation if is_flat else spaces.flatten(seen, observation)
                    observation, reward, *ended, _ = environment.step(choose(brain.activate(inputs.tolist())))
                    total += float(reward)
                    if any(ended):
                        break
                rewards.append(total)
        return rewards


def sizes_of(name: str, position: Position) -> tuple[int, int]:
    """How many inputs and outputs a brain needs for the environment."""
    # `make` would import a module named in the id, so only registered ids get that far.
    if name not in gymnasium.registry:
        fix = suggest(name, gymnasium.registry, "register it in the Python that you pass with --code")
        raise FileError(position, f"Gymnasium has no environment `{name}`", fix)
    try:
        with gymnasium.make(name) as environment:
            seen, actions = environment.observation_space, environment.action_space
    except (gymnasium.error.Error, ImportError) as error:
        raise FileError(
            position, f"Gymnasium cannot make `{name}`: {error}", "install what it needs"
        ) from None
    if not (seen.is_np_flattenable and isinstance(actions, ACTION_SPACES)):
        fix = "use Discrete, MultiDiscrete, MultiBinary or Box actions, and observations of a fixed size"
        raise FileError(position, f"a brain cannot be wired to the spaces of `{name}`", fix)
    return spaces.flatdim(seen), spaces.flatdim(actions)


def action_chooser(space: Any) -> Callable[[list[float]], Any]:
    """The highest output picks a discrete action. Outputs from 0 to 1 span a bounded Box."""
    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return lambda outputs: start + outputs.index(max(outputs))
    if isinstance(space, spaces.MultiDiscrete):
        ends = np.cumsum(space.nvec)[:-1]
        return lambda outputs: (
            space.start + np.reshape([*map(np.argmax, np.split(outputs, ends))], space.shape)
        )
    if isinstance(space, spaces.MultiBinary):
        return lambda outputs: (np.reshape(outputs, space.shape) > THRESHOLD).astype(space.dtype)
    bounded = space.bounded_below & space.bounded_above
    low = np.where(bounded, space.low, 0.0)
    span = np.where(bounded, space.high, 1.0) - low
    return lambda outputs: (
        (low + span * np.reshape(outputs, space.shape)).clip(space.low, space.high).astype(space.dtype)
    )
