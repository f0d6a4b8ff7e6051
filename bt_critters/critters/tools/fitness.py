"""Fitness from how critters with a candidate's mind fare in Critter World."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.base import documents
from bt_critters.base.errors import Error, FileError, suggest
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.validation import validate
from bt_critters.brains.evolution.experiment_file import ExperimentFile, RandomWorld
from bt_critters.brains.evolution.fitness import Fitness
from bt_critters.brains.evolution.subjects import BrainSubject, Subject
from bt_critters.brains.network import Network
from bt_critters.critters.loading import CritterProgram, Options, compile_critter, reporting
from bt_critters.critters.rules.words import ACTIONS
from bt_critters.critters.rules.world_file import MAX_WORLD_FILE_BYTES, WorldFile, read_world_file
from bt_critters.critters.world import CritterWorld
from bt_critters.language.expressions import parse_call
from bt_critters.language.file_kinds import kind_of
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Case, CritterHeader, Definition, Node

# No file can give a species this name, so the candidate's totals are its own.
_SPECIES = " candidate"
_WORLD_STEPS = 200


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
        cases.append(Case(name, Node(standard_kinds()["do"], {"do": parse_call(name, position)}, position)))
    root = Node(standard_kinds()["brain"], {"brain": network, "choose": tuple(cases)}, network.position)
    return Definition(network.name, root, critter=CritterHeader(network.name))


def read_world_fitness(file: ExperimentFile, subject: Subject) -> tuple[Subject, Fitness]:
    if isinstance(subject, BrainSubject) and subject.tree is None:
        subject = replace(subject, tree=critter_for(subject.first))
    assert subject.tree is not None
    if subject.tree.critter is None:
        position = file.at("tune" if file.keys.tune else "tree")
        raise FileError(position, "this tree is not a critter", "add `critter:` to it")
    # Compiling it finds the inputs that bind to nothing.
    Tree(subject.tree, file.leaves)
    keys, written = file.keys.fitness, file.fitness_entries["world"]
    listed = written.items if isinstance(written, documents.Sequence) and written.items else [written]
    worlds = [_world(file, world) for world in listed]
    fitness = WorldFitness(worlds, keys.critters, keys.steps or _WORLD_STEPS, keys.score, file.code)
    if not file.trusting:
        try:
            for _ in fitness.populated(subject.tree, 0):
                pass
        except FileError:
            raise
        except Error as error:
            raise FileError(written.position, str(error), "change the world, or `critters`") from None
    return subject, fitness


def _world(file: ExperimentFile, written: documents.Value) -> Any:
    if isinstance(written, documents.Scalar) and not documents.is_blank(written):
        return read_world(file.path(written.text, "fitness", "world"))
    settings = documents.expect_mapping(written, "a world", "a file, or `{width: 30, height: 50}`")
    return validate(RandomWorld, settings.folded()).model_dump()
