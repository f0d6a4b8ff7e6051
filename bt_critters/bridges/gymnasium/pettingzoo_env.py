"""Critter World as a PettingZoo parallel environment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bt_critters.base.errors import Error
from bt_critters.bridges.gymnasium import arena
from bt_critters.bridges.gymnasium.arena import ACTIONS, OBSERVATIONS, Observation
from bt_critters.bridges.gymnasium.library import spaces
from bt_critters.critters.critter import Critter
from bt_critters.critters.loading import CritterProgram
from bt_critters.critters.world import CritterWorld

try:
    from pettingzoo import ParallelEnv
except ModuleNotFoundError:
    raise Error("this needs PettingZoo; install it with `pip install 'bt-critters[rl]'`") from None

__all__ = ["ACTIONS", "OBSERVATIONS", "CritterParallelEnv"]

Infos = dict[str, dict[str, Any]]


class CritterParallelEnv(ParallelEnv):  # type: ignore[misc]
    """As `CritterEnv`, for several `learners`. All choose at once, and then act in turn order."""

    metadata = {"name": "critter_world_v0", "render_modes": arena.RENDER_MODES}  # noqa: RUF012

    def __init__(
        self,
        learners: int = 4,
        world: arena.WorldMaker = None,
        critter: CritterProgram | None = None,
        max_steps: int = arena.DEFAULT_STEPS,
        render_mode: str | None = None,
    ) -> None:
        self._arena = arena.Arena(learners, world, critter, max_steps, render_mode)
        self._random = np.random.default_rng()
        self.render_mode = render_mode
        self.possible_agents = [f"critter_{number}" for number in range(learners)]
        self.agents: list[str] = []
        self.observation_spaces = {agent: arena.observation_space() for agent in self.possible_agents}
        self.state_space = spaces.Box(0, 1, (learners * len(OBSERVATIONS),), np.float32)
        self.action_spaces = {agent: spaces.Discrete(len(ACTIONS)) for agent in self.possible_agents}

    @property
    def world(self) -> CritterWorld:
        return self._arena.world

    @property
    def critters(self) -> dict[str, Critter]:
        return dict(zip(self.possible_agents, self._arena.critters, strict=False))

    def state(self) -> Observation:
        """Every learner's observation in turn, for a critic that sees them all."""
        if not self._arena.critters:
            raise Error("this environment has no state yet; call reset() first")
        return np.concatenate([self._arena.observe(critter) for critter in self._arena.critters])

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], Infos]:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._arena.reset(self._random)
        self.agents = list(self.possible_agents)
        return self._views(self.critters)

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[dict[str, Observation], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise Error(f"there is no action for {missing[0]}; give one for each of env.agents")
        critters = self.critters
        acting = {agent: critters[agent] for agent in self.agents}
        rewards = self._arena.step({critter: actions[agent] for agent, critter in acting.items()})
        died = {agent: not critter.alive for agent, critter in acting.items()}
        is_over = self._arena.is_out_of_time
        self.agents = [agent for agent in acting if not (died[agent] or is_over)]
        seen, infos = self._views(acting)
        return seen, dict(zip(acting, rewards, strict=True)), died, dict.fromkeys(acting, is_over), infos

    def render(self) -> str | None:
        return self._arena.render()

    def _views(self, critters: Mapping[str, Critter]) -> tuple[dict[str, Observation], Infos]:
        seen = {agent: self._arena.observe(critter) for agent, critter in critters.items()}
        return seen, {agent: arena.info(critter) for agent, critter in critters.items()}
