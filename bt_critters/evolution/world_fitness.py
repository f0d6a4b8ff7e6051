"""Fitness from how critters with a candidate's mind fare in Critter World."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from bt_critters.base.errors import FileError, suggest
from bt_critters.base.files import PathLike, read_source
from bt_critters.critters.loading import CritterProgram, Options, compile_critter, reporting
from bt_critters.critters.world import CritterWorld
from bt_critters.evolution.fitness import Fitness
from bt_critters.formats.file_kinds import kind_of
from bt_critters.formats.world_file import MAX_WORLD_FILE_BYTES, WorldFile, read_world_file
from bt_critters.model.critter_language import ACTIONS
from bt_critters.model.expressions import parse_call
from bt_critters.model.nodes import Case, CritterHeader, Definition, Node
from bt_critters.neural.network import Network
from bt_critters.nodes import STANDARD_KINDS

# No file can give a species this name, so the candidate's totals are its own.
_SPECIES = " candidate"


@dataclass(frozen=True)
class WorldFitness(Fitness):
    """Each of `worlds` is a file, or the arguments of `CritterWorld.scattered`. A trial runs them all.

    The score is the mean for each critter put in.
    """

    worlds: Sequence[WorldFile | Mapping[str, Any]]
    critters: int
    steps: int
    measure: str
    code: Mapping[str, Any] | None

    @property
    def noisy(self) -> bool:
        return True

    def score(self, candidate: CritterProgram, seeds: Sequence[int]) -> list[float]:
        genome = compile_critter(candidate, self.code)
        return [fmean(self._outcome(world) for world in self.populated(genome, seed)) for seed in seeds]

    def populated(self, candidate: CritterProgram, seed: int) -> Iterator[CritterWorld]:
        # A mutant's doings would count for a genome that is not its own.
        options: Options = {"seed": seed, "mutation": False, "leaves": self.code}
        for layout in self.worlds:
            if isinstance(layout, WorldFile):
                world = CritterWorld.from_file(layout, **options)
            else:
                world = CritterWorld.scattered(**layout, **options)
            world.add_critters(candidate, self.critters, species=_SPECIES)
            yield world

    def _outcome(self, world: CritterWorld) -> float:
        world.step(self.steps)
        tally = world.census()[_SPECIES]
        total: int = tally.eaten - tally.served if self.measure == "food" else getattr(tally, self.measure)
        return total / self.critters


def read_world(path: PathLike) -> WorldFile:
    source = read_source(path, MAX_WORLD_FILE_BYTES)
    if kind_of(source) != "critter-world":
        raise FileError(
            source.at(), "this is not a world file", "give one with `size`, `food` and such lines"
        )
    return reporting(lambda findings: read_world_file(source, findings))


def critter_for(network: Network) -> Definition:
    """The simplest body for a brain whose outputs are named after actions."""
    cases = []
    plain_actions = [action for action, arguments in ACTIONS.items() if not arguments]
    for name in network.outputs:
        position = network.positions.get(name)
        if name not in plain_actions:
            fix = f"{suggest(name, plain_actions)} (with `tree:`, an output can choose any node)"
            raise network.error(name, f"the output `{name}` is not a critter's action", fix)
        cases.append(Case(name, Node(STANDARD_KINDS["do"], {"do": parse_call(name, position)}, position)))
    root = Node(STANDARD_KINDS["brain"], {"brain": network, "choose": tuple(cases)}, network.position)
    return Definition(network.name, root, critter=CritterHeader(network.name))
