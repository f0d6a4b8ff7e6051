"""Critter World: a grid of hexes on which critters take turns to eat, fight, grow and breed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn, Self, Unpack, cast

import numpy as np

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, FileError
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.base.numbers import whole
from bt_critters.critters.critter import Critter
from bt_critters.critters.genetics.lineage import lineage_graph
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.actions import is_open, with_food
from bt_critters.critters.kernel.board import Board
from bt_critters.critters.kernel.geometry import hex_at
from bt_critters.critters.kernel.placing import free_hex, lay_out, place_critters, strew
from bt_critters.critters.limits import MAX_CRITTERS
from bt_critters.critters.loading import CritterProgram, Options, compile_critter, reporting
from bt_critters.critters.population import CritterPopulation
from bt_critters.critters.roster import LivingCritters
from bt_critters.critters.rules.world_file import (
    MAX_FOOD,
    MAX_SIDE,
    MAX_WORLD_FILE_BYTES,
    WorldFile,
    read_world_file,
)
from bt_critters.critters.settings import SettingsLike, as_settings
from bt_critters.critters.tools import maps, statistics
from bt_critters.language.file_kinds import TREE_KINDS, kind_of
from bt_critters.worlds.module import Module
from bt_critters.worlds.tree_module import as_module
from bt_critters.worlds.world import World

if TYPE_CHECKING:
    from networkx import DiGraph
    from numpy.typing import NDArray

    from bt_critters.critters.genetics.genomes import Genome
    from bt_critters.critters.rules.world_file import Coordinates
    from bt_critters.worlds.world import Convert


class Hex(NamedTuple):
    kind: Literal["empty", "rock", "food", "critter"]
    food: int = 0
    critter: Critter | None = None


class CritterWorld(World):
    """An empty world, by default of the size in its settings. `leaves` are for critters written in YAML.

    In each step every critter has a turn, in order of arrival. Any other actors think before them and act
    after them. The same seed gives the same run.
    """

    def __init__(
        self,
        width: int | None = None,
        height: int | None = None,
        *,
        name: str = "world",
        seed: int | None = None,
        manna: bool | None = None,
        mutation: bool | None = None,
        settings: SettingsLike = None,
        leaves: object = None,
    ) -> None:
        self.name, self.settings, self._code = name, as_settings(settings), as_code(leaves)
        self.width = whole(self.settings.width if width is None else width, "the width", 1, MAX_SIDE)
        self.height = whole(self.settings.height if height is None else height, "the height", 1, MAX_SIDE)
        self._board = Board(self.width, self.height, self.settings)
        super().__init__(seed=seed)
        self._board.seed(self.seed)
        self.native_population = population = CritterPopulation(self, self._board, self._code)
        self._engine = population.engine
        self._code.serve(self)
        self.manna, self.mutation = manna is None or manna, mutation is None or mutation

    @classmethod
    def scattered(
        cls,
        width: int | None = None,
        height: int | None = None,
        *,
        rocks: float = 0.02,
        food: float = 0.0,
        food_amount: int = 100,
        name: str = "world",
        **options: Unpack[Options],
    ) -> Self:
        """A world with these shares of its hexes under rock and under food."""
        world = cls(width, height, name=name, **options)
        strew(world._board, rocks, food, food_amount)
        return world

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        coordinates: Coordinates | None = None,
        decode: Convert | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """Start from a world file, resume a saved world, or put one critter among some rocks and food."""
        source = read_source(path, MAX_SAVED_BYTES)
        kind = kind_of(source)
        if kind == "saved-critter-world":
            from bt_critters.critters.resuming import resume
            from bt_critters.worlds.saving.resuming import Resumption

            return cast(Self, resume(source, options, Resumption(decode), cls))
        settings = options["settings"] = as_settings(options.get("settings"))
        if kind == "critter-world":
            source = source_from_text(source.text, source.name, MAX_WORLD_FILE_BYTES)
            read = partial(
                read_world_file, source, coordinates=coordinates, energy_per_size=settings.energy_per_size
            )
            return cls.from_file(reporting(read), **options)
        if kind not in TREE_KINDS:
            message = f"this file holds {kind.replace('-', ' ')} data, not a Critter World"
            raise FileError(source.at(), message, "give a world file, a saved Critter World or a critter")
        world = cls.scattered(food=0.03, **options)
        world.name = world.add_critters(source_from_text(source.text, source.name), 1)[0].species
        return world

    @classmethod
    def from_file(cls, content: WorldFile, **options: Unpack[Options]) -> Self:
        """A world from a file that has been read already, which is quick to do for many seeds."""
        world = cls(content.width, content.height, name=content.name, **options)
        lay_out(world._board, content, world._compile)
        return world

    def __repr__(self) -> str:
        size, count = f"{self.width} by {self.height}", len(self.critters)
        return f"<CritterWorld {self.name!r}, {size}: {count:,} critters at step {self.steps:,}>"

    def __reduce__(self) -> NoReturn:
        """Its arrays are views of each other, which `copy` and `pickle` would part."""
        raise Error(
            "a Critter World cannot be copied or pickled; save() it, and CritterWorld.load() the file"
        )

    @property
    def steps(self) -> int:
        """The same as `step_count`."""
        return self.step_count

    @property
    def manna(self) -> bool:
        return self._manna

    @manna.setter
    def manna(self, falls: bool) -> None:
        self._manna = bool(falls)
        self._board.header.manna_drops = self._manna * self.settings.manna_count * self._board.hexes // 1000

    @property
    def mutation(self) -> bool:
        return bool(self._board.header.mutation)

    @mutation.setter
    def mutation(self, happens: bool) -> None:
        self._board.header.mutation = bool(happens)

    @property
    def critters(self) -> Sequence[Critter]:
        """The living, in turn order."""
        return LivingCritters(self._engine.roster, self._board)

    @property
    def species(self) -> list[str]:
        """Every species that has lived here, in order of arrival."""
        return list(self._board.library.species)

    def critter(self, number: int) -> Critter:
        """The living critter with this id."""
        if (critter := self._engine.roster.find(whole(number, "a critter's id"))) is None:
            raise Error(f"no living critter has the id {number}")
        return critter

    def hex(self, x: int, y: int) -> Hex:
        """What is at a position. Where there is no hex, there is rock."""
        x, y, board = whole(x, "x"), whole(y, "y"), self._board
        there = int(board.grid[hex_at(x, y, board.stride)]) if board.exists(x, y) else layout.ROCK
        if there > layout.EMPTY:
            return Hex("critter", critter=self._engine.roster.at(there))
        return Hex("food", -1 - there) if there < layout.ROCK else Hex("rock" if there else "empty")

    def terrain(self) -> NDArray[np.int32]:
        """The map, indexed by [y, x]: the amount of food, -1 for rock, and 0 for anything else."""
        return maps.terrain(self._board)

    def table(self) -> np.recarray[Any, Any]:
        """A copy of the living critters' numbers, in turn order. `species` indexes `world.species`."""
        return statistics.table(self._board)

    def column(self, name: str) -> NDArray[Any]:
        """One column of `table()` other than `age`, at a small part of its cost."""
        return np.asarray(self._board.table[name][self._board.living()])

    def packed_map(self) -> NDArray[np.int32]:
        return maps.packed_map(self._board)

    @property
    def leaves(self) -> Mapping[str, Any]:
        """The Python leaves that every critter here may call."""
        return self._code.leaves

    def census(self) -> dict[str, statistics.Tally]:
        return statistics.census(self._board, self._engine.roster)

    def programs(self) -> list[statistics.ProgramRecord]:
        """The programs of the living, the most numerous first."""
        return statistics.programs(self._board)

    def lineage_graph(self) -> DiGraph[int]:
        """The living programs and their forebears, with an edge from each to those that arose from it."""
        return lineage_graph(self._board)

    def as_json(self) -> dict[str, Any]:
        return statistics.as_json(self._board)

    def add_critter(
        self,
        program: CritterProgram,
        x: int,
        y: int,
        direction: int = 0,
        *,
        species: str | None = None,
        modules: Iterable[Module] = (),
    ) -> Critter:
        """Put a critter on an empty hex. It gets the `modules`, and its tree may use what they offer."""
        modules = [module if isinstance(module, Module) else as_module(module) for module in modules]
        direction = whole(direction, "the direction") % 6
        hex_number = free_hex(self._board, x, y, "a critter")
        genome = self._compile(program, modules)
        ids = place_critters(
            self._board, [genome], np.zeros(1, int), np.array([hex_number]), direction, species
        )
        critter = self.critter(ids[0])
        try:
            for module in modules:
                critter.add(module)
        except BaseException:
            self.remove(critter)
            raise
        self._arrived(ids, program)
        return critter

    def add_critters(
        self, program: CritterProgram, count: int, *, species: str | None = None
    ) -> Sequence[Critter]:
        """Put copies of a critter on random empty hexes, facing at random."""
        count, board = whole(count, "the number of critters", 0, MAX_CRITTERS), self._board
        genome = self._compile(program)
        board.check_room(count, count * (genome.registers + len(genome.defaults) + genome.header.memsize))
        hexes, directions = board.scatter(count, layout.ROCK), board.draws().random_raw(count) % 6
        return self._arrived(
            place_critters(board, [genome], np.zeros(count, int), hexes, directions, species), program
        )

    def reprogram(self, critter: Critter, program: CritterProgram) -> int:
        """Give an edited program to every critter that has this one's, and say how many that is.

        They keep their memory. Their variables and running state carry over as in `Tree.reload`.
        """
        if critter not in self:
            raise Error("reprogram() takes a living critter of this world, between steps")
        return self._engine.reprogram(critter, program)

    def add_rock(self, x: int, y: int) -> None:
        self._board.grid[free_hex(self._board, x, y, "a rock")] = layout.ROCK

    def add_food(self, x: int, y: int, amount: int) -> None:
        """Put food on a hex that is empty or already has some."""
        amount = whole(amount, "the amount of food", 1, MAX_FOOD)
        hex_number = free_hex(self._board, x, y, "food", is_open)
        self._board.grid[hex_number] = with_food(int(self._board.grid[hex_number]), amount)

    def clear(self, x: int, y: int) -> None:
        """Make a hex empty, removing any critter that is there."""
        hex_number = free_hex(self._board, x, y, "an empty hex", lambda _: True)
        if critter := self.hex(x, y).critter:
            self.remove(critter)
        else:
            self._board.grid[hex_number] = layout.EMPTY

    def _compile(self, program: CritterProgram, modules: Sequence[Module] = ()) -> Genome:
        return compile_critter(
            program, self._code, modules=modules, energy_per_size=self.settings.energy_per_size
        )

    def _arrived(self, ids: range, program: CritterProgram) -> LivingCritters:
        added = LivingCritters(self._engine.roster, self._board, ids)
        if ids:
            self._engine.follow(program, ids[0])
        if self.has_listeners("actor_added"):
            for critter in added:
                self.between_steps(partial(self.emit, "actor_added", critter))
        return added
