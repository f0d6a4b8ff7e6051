"""Ranks critters by how many of each are alive after they have shared many seeded worlds."""

from __future__ import annotations

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, FileError, FileWarning, Findings, Source
from bt_critters.base.files import PathLike, read_source, shipped, source_from_text
from bt_critters.base.numbers import whole
from bt_critters.base.workers import job_seed, run_jobs
from bt_critters.critters.loading import compile_critter
from bt_critters.critters.rules.critter_file import read_critter
from bt_critters.critters.rules.world_file import (
    MAX_WORLD_FILE_BYTES,
    Coordinates,
    WorldFile,
    read_world_file,
)
from bt_critters.critters.settings import Settings, SettingsLike, as_settings
from bt_critters.critters.world import CritterWorld
from bt_critters.language.yaml.writer import write_yaml_tree

MAX_WORLDS = 100_000
MAX_ENTRANTS = 1_000
CONFIDENCE = 0.95
_RESAMPLES = 2_000
_FOOD_SHARE = 0.05


class Standing(NamedTuple):
    """One entrant's result. `population` is its mean at the end of a world, with `low` and `high` around it.

    `wins` counts the worlds where it alone was the most numerous, and `survived` those where any lived.
    `clear_lead` says that its margin over the next entrant, world by world, has an interval above zero.
    """

    rank: int
    name: str
    population: float
    low: float
    high: float
    wins: int
    survived: int
    clear_lead: bool


@dataclass(frozen=True)
class _Match:
    """All that a worker needs. Critters travel as text, as a worker may not see the caller's files."""

    entrants: dict[str, str]
    arena: WorldFile | None
    options: dict[str, Any]
    copies: int
    steps: int

    def play(self, numbered_seed: tuple[int, int]) -> list[int]:
        number, seed = numbered_seed
        world = self._empty_world(seed)
        trees = [
            (name, read_critter(source_from_text(text, f"{name}.yaml"), Findings()))
            for name, text in self.entrants.items()
        ]
        # Acting first is an advantage, so each entrant takes its turn at it.
        first = number % len(trees)
        for name, definition in trees[first:] + trees[:first]:
            world.add_critters(definition, self.copies, species=name)
        world.step(self.steps)
        census = world.census()
        return [census[name].population for name in self.entrants]

    def _empty_world(self, seed: int) -> CritterWorld:
        if self.arena is None:
            return CritterWorld.scattered(food=_FOOD_SHARE, seed=seed, **self.options)
        return CritterWorld.from_file(self.arena, seed=seed, **self.options)


def run_tournament(
    critters: Sequence[PathLike],
    *,
    worlds: int = 30,
    steps: int = 2_000,
    copies: int = 10,
    seed: int = 0,
    arena: PathLike | None = None,
    coordinates: Coordinates | None = None,
    manna: bool = True,
    mutation: bool = True,
    settings: SettingsLike = None,
    leaves: object = None,
    executor: Executor | None = None,
    on_world_done: Callable[[], object] = lambda: None,
) -> list[Standing]:
    """The entrants, best first. The table depends on the arguments alone, and not on the executor.

    Each world has random rocks and food, or those of the world file `arena`. With no executor, the worlds
    run in this process. Other processes must be able to import the `leaves`.
    """
    if not 2 <= len(critters) <= MAX_ENTRANTS:
        raise Error(f"a tournament takes from 2 to {MAX_ENTRANTS:,} critters, not {len(critters):,}")
    worlds, copies = whole(worlds, "the number of worlds", 2, MAX_WORLDS), whole(copies, "`copies`", 1)
    settings, findings = as_settings(settings), Findings()
    # A Python module cannot be sent to a worker, but its members can.
    leaves = as_code(leaves).members if isinstance(leaves, ModuleType) else leaves
    entrants = _read_entrants(critters, findings, settings, leaves)
    ground = None if arena is None else _read_arena(arena, findings, coordinates)
    for warning in findings.warnings:
        warnings.warn(str(warning), FileWarning, stacklevel=2)
    options = {"manna": manna, "mutation": mutation, "settings": settings, "leaves": leaves}
    seeds = [(number, job_seed(seed, "world", number)) for number in range(worlds)]
    # One step here finds faults early, and compiles the kernel once for all local workers.
    _Match(entrants, ground, options, copies, min(steps, 1)).play(seeds[0])
    populations = run_jobs(
        _Match(entrants, ground, options, copies, steps).play, seeds, executor, on_world_done
    )
    return rank(list(entrants), np.array(populations))


def rank(names: Sequence[str], populations: NDArray[np.int64]) -> list[Standing]:
    """Standings from a table of worlds by entrants. Intervals are percentiles of a bootstrap over worlds."""
    means, count = populations.mean(axis=0), len(populations)
    # The legacy generator's stream is the same in every NumPy release.
    random = np.random.RandomState(0)
    resampled = np.array(
        [populations[random.randint(count, size=count)].mean(axis=0) for _ in range(_RESAMPLES)]
    )
    is_top = populations == populations.max(axis=1, keepdims=True)
    wins = is_top[is_top.sum(axis=1) == 1].sum(axis=0)
    order = sorted(range(len(names)), key=lambda entrant: -means[entrant])
    return [
        Standing(
            1 + int((means > means[entrant]).sum()),
            names[entrant],
            float(means[entrant]),
            *_interval(resampled[:, entrant]),
            int(wins[entrant]),
            int(np.count_nonzero(populations[:, entrant])),
            _interval(resampled[:, entrant] - resampled[:, following])[0] > 0,
        )
        for entrant, following in zip(order, [*order[1:], order[-1]], strict=True)
    ]


def _interval(resampled: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.quantile(resampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(low), float(high)


def _read_entrants(
    paths: Sequence[PathLike], findings: Findings, settings: Settings, leaves: object
) -> dict[str, str]:
    """Each entrant's YAML under its species, with its file's name added where species are alike."""
    definitions = [read_critter(_source(path), findings, settings.energy_per_size) for path in paths]
    findings.raise_errors()
    species = [definition.critter.species for definition in definitions if definition.critter]
    uses = Counter(species)
    entrants: dict[str, str] = {}
    for path, name, definition in zip(paths, species, definitions, strict=True):
        if uses[name] > 1:
            name = f"{name} ({Path(path).name})"
        while name in entrants:
            name += "'"
        # Compiled here, so that a fault is reported in the entrant's own file.
        entrants[name] = write_yaml_tree(compile_critter(definition, leaves).definition)
    return entrants


def _source(entrant: PathLike) -> Source:
    """The entrant's file, or else the ready-made critter of that name."""
    ready_made = {path.stem: path for path in sorted((shipped("trees") / "critters").glob("*.txt"))}
    if not isinstance(entrant, str | os.PathLike):
        raise Error(f"an entrant is the path of a critter's file, not {entrant!r:.60}")
    name = os.fspath(entrant)
    if not os.path.isfile(name) and name in ready_made:  # noqa: PTH113
        return read_source(ready_made[name])
    if not os.path.exists(name):  # noqa: PTH110
        fix = f"check the path, or name a ready-made critter: {', '.join(ready_made)}"
        raise FileError(Source(name, "").at(), "there is no such file", fix)
    return read_source(entrant)


def _read_arena(path: PathLike, findings: Findings, coordinates: Coordinates | None) -> WorldFile:
    source = read_source(path, MAX_WORLD_FILE_BYTES)
    arena = read_world_file(source, findings, coordinates)
    if arena.critters:
        message = "a tournament uses only this world's size, rocks and food"
        findings.warn(source.at(), message, "give its critters as entrants if they should take part")
        arena.critters.clear()
    return arena
