"""Critter World as a Gymnasium environment. Importing this registers it as `CritterWorld-v0`."""

from __future__ import annotations

import math
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.bridges.gymnasium import arena
from bt_critters.bridges.gymnasium.arena import ACTIONS, Observation
from bt_critters.bridges.gymnasium.library import gymnasium, spaces
from bt_critters.critters.critter import Critter
from bt_critters.critters.loading import CritterProgram
from bt_critters.critters.world import CritterWorld


class CritterEnv(gymnasium.Env[Observation, Any]):
    """The learner drives one critter, and earns the food it eats, until it dies or `max_steps` pass.

    `world` is a world file, or a function from a seed to a CritterWorld; its own critters run their programs.
    `critter` is the program whose header the learner starts with, and whose rules its offspring run.
    """

    metadata = {"render_modes": arena.RENDER_MODES, "render_fps": 10}  # noqa: RUF012
    ACTIONS, OBSERVATIONS = arena.ACTIONS, arena.OBSERVATIONS

    def __init__(
        self,
        world: arena.WorldMaker = None,
        critter: CritterProgram | None = None,
        max_steps: int = arena.DEFAULT_STEPS,
        render_mode: str | None = None,
    ) -> None:
        self._arena = arena.Arena(1, world, critter, max_steps, render_mode)
        self.render_mode = render_mode
        self.observation_space, self.action_space = arena.observation_space(), spaces.Discrete(len(ACTIONS))

    @property
    def world(self) -> CritterWorld:
        return self._arena.world

    @property
    def critter(self) -> Critter:
        if not self._arena.critters:
            raise Error("this environment has no critter yet; call reset() first")
        return self._arena.critters[0]

    def lift_step_limit(self) -> None:
        self._arena.max_steps = math.inf

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._arena.reset(self.np_random)
        return self._arena.observe(self.critter), arena.info(self.critter)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        critter = self.critter
        (reward,) = self._arena.step({critter: action})
        seen = self._arena.observe(critter)
        return seen, reward, not critter.alive, self._arena.is_out_of_time, arena.info(critter)

    def render(self) -> Any:
        return self._arena.render()


class OneStepLimit(gymnasium.Wrapper[Any, Any, Any, Any], gymnasium.utils.RecordConstructorArgs):
    """Lets `gymnasium.make`'s `max_episode_steps` take the place of the default `max_steps`."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        gymnasium.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        inner, spec = env.unwrapped, env.spec
        if (
            isinstance(inner, CritterEnv)
            and spec
            and spec.max_episode_steps
            and "max_steps" not in spec.kwargs
        ):
            inner.lift_step_limit()


gymnasium.register(
    "CritterWorld-v0", f"{__name__}:CritterEnv", additional_wrappers=(OneStepLimit.wrapper_spec(),)
)
