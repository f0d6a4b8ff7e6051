"""What the Gymnasium and PettingZoo environments share: a world in which learners drive some critters."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, source_from_text
from bt_critters.base.numbers import whole
from bt_critters.bridges.gymnasium.library import spaces
from bt_critters.critters.critter import Critter
from bt_critters.critters.loading import CritterProgram, compile_critter
from bt_critters.critters.rules import words as critter_language
from bt_critters.critters.tools.console import map_text
from bt_critters.critters.world import CritterWorld

Observation = NDArray[np.float32]
WorldMaker = PathLike | Callable[[int], CritterWorld] | None

ACTIONS = tuple(critter_language.ACTIONS)
SERVING = 50
DEFAULT_STEPS = 500
RENDER_MODES = ["ansi"]

_PLACES = (*(f"nearby_{direction}" for direction in range(6)), "ahead_2", "ahead_3")
# In the order of the last digit of `smell`.
_WAYS = ("forward", "left", "backward", "right")
OBSERVATIONS = (
    *(f"{thing}_{place}" for place in _PLACES for thing in ("rock", "food", "critter")),
    *(f"smell_{way}" for way in _WAYS),
    *("smell_strength", "energy", "smallness"),
)

_IDLER = "critter: {species: learner}\ntree: {do: wait}\n"


class _Gone(NamedTuple):
    """What is still read of a learner that has died, which a saved world does not keep."""

    id: int
    energy: int
    size: int
    x: int
    y: int
    eaten: int
    alive: bool = False

    @classmethod
    def of(cls, critter: Critter) -> _Gone:
        return cls(*(getattr(critter, name) for name in cls._fields))


class Arena:
    """`CritterEnv` describes the arguments."""

    def __init__(
        self,
        learners: int,
        world: WorldMaker,
        critter: CritterProgram | None,
        max_steps: int,
        render_mode: str | None,
    ) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise Error(f"there is no render mode {render_mode!r}; use 'ansi'")
        if isinstance(world, CritterWorld):
            raise Error("each episode needs a new world; pass its file, or a function from a seed to a world")
        self._learners = whole(learners, "the number of learners", 1)
        self.max_steps: float = whole(max_steps, "`max_steps`", 1)
        self._maker, self._render_mode = world, render_mode
        self._genome = compile_critter(source_from_text(_IDLER) if critter is None else critter)
        self._world: CritterWorld | None = None
        self._steps = 0
        self.critters: list[Critter] = []

    def __getstate__(self) -> dict[str, Any]:
        """A world goes as the file that it saves, and each critter as its id."""
        state = {
            **vars(self),
            "critters": [_Gone.of(each) if not each.alive else each.id for each in self.critters],
        }
        if self._world is not None:
            with tempfile.TemporaryDirectory() as folder:
                self._world.save(path := Path(folder, "world.json"))
                state["_world"] = type(self._world), path.read_bytes(), dict(self._world.leaves)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._world is not None:
            kind, saved, leaves = state["_world"]
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "world.json")).write_bytes(saved)
                self._world = kind.load(path, leaves=leaves)
        self.critters = [
            self.world.critter(each) if isinstance(each, int) else each for each in state["critters"]
        ]

    @property
    def world(self) -> CritterWorld:
        if self._world is None:
            raise Error("this environment has no world yet; call reset() first")
        return self._world

    @property
    def is_out_of_time(self) -> bool:
        return self._steps >= self.max_steps

    def reset(self, random: np.random.Generator) -> None:
        seed = int(random.integers(2**63))
        if self._maker is None:
            width = max(15, math.ceil(math.sqrt(60 * self._learners)))
            world = CritterWorld.scattered(width, round(width * 1.73), food=0.06, seed=seed)
        else:
            world = self._maker(seed) if callable(self._maker) else CritterWorld.load(self._maker, seed=seed)
        if not isinstance(world, CritterWorld):
            raise Error(f"the function `world` must return a CritterWorld, not {world!r:.60}")
        self._world, self._steps = world, 0
        self.critters = list(world.add_critters(self._genome, self._learners))

    def step(self, actions: Mapping[Critter, Any]) -> list[float]:
        """Take one step of the world, and give the food that each of these critters ate in it."""
        orders = {critter: _action_name(action) for critter, action in actions.items()}
        eaten = {critter: critter.eaten for critter in actions}
        for critter, order in orders.items():
            if critter.alive:
                critter.drive(order, SERVING * critter_language.ACTIONS[order])
        self.world.step()
        self._steps += 1
        return [float(critter.eaten - before) for critter, before in eaten.items()]

    def observe(self, critter: Critter) -> Observation:
        """The values of OBSERVATIONS, each from 0 to 1. A dead critter has only its size left."""
        if not critter.alive:
            return np.array([0] * (len(OBSERVATIONS) - 1) + [1 / critter.size], np.float32)
        settings, values = self.world.settings, list[float]()
        for reading in (*map(critter.nearby, range(6)), critter.ahead(2), critter.ahead(3)):
            is_rock = reading == settings.rock_value
            values += (is_rock, reading < 0 and not is_rock, reading > 0 and not is_rock)
        cost, way = divmod(scent := critter.smell(), 10)
        values += [scent > 0 and way == number for number in range(len(_WAYS))]
        values.append(0 if scent < 0 else 10 / (10 + cost))
        values += (critter.energy / (critter.size * settings.energy_per_size), 1 / critter.size)
        return np.array(values, np.float32)

    def render(self) -> str | None:
        return map_text(self.world) if self._render_mode else None


def observation_space() -> spaces.Space[Any]:
    return spaces.Box(0, 1, (len(OBSERVATIONS),), np.float32)


def info(critter: Critter) -> dict[str, Any]:
    return {"energy": critter.energy, "size": critter.size, "x": critter.x, "y": critter.y}


def _action_name(action: Any) -> str:
    number = np.squeeze(action).tolist() if isinstance(action, np.ndarray) else action
    return ACTIONS[whole(number, "an action", 0, len(ACTIONS) - 1)]
