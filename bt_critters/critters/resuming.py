"""Makes a saved Critter World again from its `population` section, all of which is checked."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import numpy as np
from pydantic import Field

from bt_critters.agents.code import as_code
from bt_critters.agents.saving.arrival import Arrival
from bt_critters.base.errors import Source
from bt_critters.base.files import source_from_text
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.base.numbers import whole
from bt_critters.compiler.leaves import Host
from bt_critters.critters.genetics.genomes import Genome, RuleGenome, TreeGenome, shares_text
from bt_critters.critters.genetics.library import Descent
from bt_critters.critters.kernel import layout
from bt_critters.critters.kernel.geometry import hex_at
from bt_critters.critters.limits import MAX_ENERGY, SLOT_RANGE
from bt_critters.critters.loading import Options, compile_critter, offers_of_modules, reporting
from bt_critters.critters.population import CritterPopulation
from bt_critters.critters.reprogramming import follow
from bt_critters.critters.roster import TOTALS
from bt_critters.critters.rules.header import MAX_ATTRIBUTE, MAX_MEMSIZE, MIN_MEMSIZE
from bt_critters.critters.rules.parser import parse_rules
from bt_critters.critters.rules.words import MAX_POSTURE
from bt_critters.critters.rules.world_file import MAX_FOOD
from bt_critters.critters.saving import FORMAT, restore_variables
from bt_critters.language.nodes import CritterHeader, group_and_name
from bt_critters.language.time import FLICKS_PER_UNIT, MAX_TIME
from bt_critters.language.yaml.reader import read_yaml_tree
from bt_critters.worlds.module import module_class
from bt_critters.worlds.saving.resuming import (
    Count,
    Resumption,
    SavedHeader,
    SavedPart,
    blank_world,
    fill_world,
    refuse_includes,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.agents.code import Code
    from bt_critters.agents.tree import Tree
    from bt_critters.critters.critter import Critter
    from bt_critters.critters.genetics.library import Family, LoadedProgram
    from bt_critters.critters.kernel.board import Board
    from bt_critters.critters.world import CritterWorld

# Counters are kept this far below 64 bits, so that they can count on.
_MOST = 2**62
_SLOTS = {
    "memsize": (MIN_MEMSIZE, MAX_MEMSIZE),
    "defense": (1, MAX_ATTRIBUTE),
    "offense": (1, MAX_ATTRIBUTE),
    "size": (1, MAX_ATTRIBUTE),
    "energy": (1, MAX_ENERGY),
    "passes": (1, SLOT_RANGE[1]),
    "posture": (0, MAX_POSTURE),
}
_COLUMNS = {
    "id": (1, _MOST),
    "direction": (0, 5),
    "last_rule": (0, _MOST),
    "generation": (0, SLOT_RANGE[1]),
    "offense_bonus": (-MAX_ATTRIBUTE, MAX_ATTRIBUTE),
    "defense_bonus": (-MAX_ATTRIBUTE, MAX_ATTRIBUTE),
    "eaten": (0, _MOST),
    "served": (0, _MOST),
}


class _Ancestor(SavedPart):
    species: Count
    name: str | None = None
    nodes: str | None = None
    language: Literal["rules", "yaml"]
    header: dict[str, Any]
    text: str
    offers: dict[str, str]
    functions: list[str] = Field(default=[])
    shared: dict[str, Any]


class _Program(SavedPart):
    ancestor: Count
    text: str | None
    mutations: Count
    descent: Count | None
    born: int = Field(ge=0, le=_MOST)


class _Section(SavedPart):
    """Tables of numbers are checked as they become arrays."""

    name: str
    width: int
    height: int
    manna: bool
    mutation: bool
    settings: dict[str, Any]
    random: int = Field(ge=INT_MIN, le=INT_MAX)
    species: list[str]
    totals_of_the_dead: dict[str, Any]
    ancestors: list[_Ancestor]
    programs: list[_Program]
    lineage: list[Annotated[tuple[Count | None, Count, Count, bool], Field(strict=False)]]
    rocks: dict[str, Any]
    food: dict[str, Any]
    critters: dict[str, list[Any]]


def resume(
    source: Source, options: Options, asked: Resumption, kind: type[CritterWorld], as_saved: bool = False
) -> Any:
    """A world of `kind`, or of its subclass `as_saved`. Options that are given replace the saved ones."""
    data = FORMAT.parse(source)
    with FORMAT.reading(source):
        header, saved = SavedHeader.model_validate(data), _Section.model_validate(data["population"])
        chosen: Any = {
            "seed": header.seed,
            **saved.model_dump(include={"name", "manna", "mutation", "settings"}),
        }
        chosen |= {key: value for key, value in options.items() if value is not None}
        if as_saved:
            world = blank_world(header, kind, as_code(options.get("leaves")))
            kind.__init__(world, saved.width, saved.height, **chosen)
        else:
            world = kind(saved.width, saved.height, **chosen)
        population = cast(CritterPopulation, world.native_population)
        _populate(population, header, saved, source.name, asked)
        fill_world(world, header, data, population.code, asked)
        if world.seed != header.seed:
            population.board.seed(world.seed)
            world.random.seed(world.seed)
        return world


def _populate(
    population: CritterPopulation, header: SavedHeader, saved: _Section, name: str, asked: Resumption
) -> None:
    board, species = population.board, saved.species
    board.header.steps, board.header.stream = whole(header.step_count, "`step_count`", 0, _MOST), saved.random
    _claim(board, saved.rocks, layout.ROCK)
    _claim(board, saved.food, -1 - _numbers(saved.food["amount"], "amount", 1, MAX_FOOD))
    if len(set(species)) < len(species):
        raise ValueError("a species is listed twice")
    board.library.species = species
    totals = [_numbers(saved.totals_of_the_dead[key], key, 0, _MOST, len(species)) for key in TOTALS]
    population.engine.roster.swept = np.array(totals)
    _place_critters(population, saved.critters, _programs(population, saved, name, asked), bool(asked.trees))
    for critter_id, tree in _first_users(saved, asked):
        follow(population.engine, population.world.critter(critter_id).row.entry, tree)
    next_id = whole(header.next_id, "`next_id`", 1, _MOST)
    if (np.diff(board.table["id"][board.all_rows()], append=next_id) <= 0).any():
        raise ValueError("the critters' ids are out of order")


def _programs(
    population: CritterPopulation, section: _Section, name: str, asked: Resumption
) -> list[LoadedProgram]:
    """Today's tree goes to the critters that have their ancestor's program. Mutants keep their own."""
    library, code, entries = population.board.library, population.code, []

    @cache
    def family_of(number: int, tree: Tree | None) -> Family:
        first = section.ancestors[number]
        header = CritterHeader(**first.header)
        if not isinstance(header.species, str):
            raise TypeError("a species is not text")
        for key in _SLOTS.keys() - {"passes", "energy"}:
            _numbers([getattr(header, key)], key, *_SLOTS[key])
        _numbers([header.energy], "energy", 1, INT_MAX)
        if tree:
            offered = [_offered(code, first.offers), code]
            genome = compile_critter(tree, offered, energy_per_size=population.board.header.energy_per_size)
        else:
            source = source_from_text(first.text, f"{name} (ancestor {number + 1})")
            genome = _genome(first.language, source, header, _host(code, first), (), code)
        family = library.family(genome, library.species[first.species])
        if genome.program:
            arrival = Arrival(genome.program.plan, first.nodes, asked.report)
            restore_variables(family.set_shared, first.shared, arrival, is_shared=True)
        else:
            asked.report.drop(".".join(group_and_name(key)) for key in first.shared)
        return family

    for number, first in enumerate(section.ancestors):
        if not asked.todays(first.name, first.text):
            family_of(number, None)
    lineage: list[Descent] = []
    for parent, step, mutations, is_crossed in section.lineage:
        lineage.append(Descent(None if parent is None else lineage[parent], step, mutations, is_crossed))
    for number, saved in enumerate(section.programs, 1):
        first = section.ancestors[saved.ancestor]
        family = family_of(
            saved.ancestor, asked.todays(first.name, first.text) if saved.text is None else None
        )
        genome = ancestor = family.ancestor
        if saved.text is not None:
            source = source_from_text(saved.text, f"{name} (program {number})")
            genome = _genome(ancestor.language, source, ancestor.header, ancestor.host, ancestor.labels, code)
            has_new_text = genome.program and genome.labels != ancestor.labels and shares_text(genome.program)
            if has_new_text or genome.definition.all_shared != ancestor.definition.all_shared:
                raise ValueError(f"program {number} does not have its ancestor's variables")
        descent = None if saved.descent is None else lineage[saved.descent]
        entries.append(library.entry(family, genome, saved.mutations, descent))
        library.records[entries[-1].number].born = saved.born
    return entries


def _first_users(section: _Section, asked: Resumption) -> list[tuple[int, Tree]]:
    """For each program that is one of today's trees, a critter that has it."""
    users = dict(zip(section.critters["program"], section.critters["id"], strict=True)) if asked.trees else {}
    programs = [(critter, section.programs[number]) for number, critter in users.items()]
    names = [(critter, section.ancestors[it.ancestor].name) for critter, it in programs if it.text is None]
    return [(critter, asked.trees[name]) for critter, name in names if name in asked.trees]


def _host(code: Code, ancestor: _Ancestor) -> Host:
    pure = ancestor.functions
    leaves = {name: leaf for name, leaf in code.leaves.items() if name not in pure}
    functions = {name: function for name, function in code.functions.items() if name in pure}
    return Host(_offered(code, ancestor.offers) | leaves, functions, complete=True)


def _offered(code: Code, saved: Mapping[str, str]) -> dict[str, Any]:
    """What a module's class does not declare, such as a body's totals, is looked up on each call."""

    def late_bound(name: str) -> Any:
        def leaf(critter: Critter, *arguments: Any, **keywords: Any) -> Any:
            return critter.offer(name).call(*arguments, **keywords)

        leaf.__annotations__["return"] = saved[name].replace("text", "str")
        return leaf

    names = saved.keys() - code.leaves.keys()
    classes = [module_class(code, owner) for owner in {name.partition(".")[0] for name in names}]
    return {name: late_bound(name) for name in names} | offers_of_modules(classes)


def _genome(
    language: str, source: Source, header: CritterHeader, host: Host, labels: tuple[str, ...], code: Code
) -> Genome:
    if language == RuleGenome.language:
        return RuleGenome(parse_rules(source).program, header)
    refuse_includes(source)
    return TreeGenome(reporting(partial(read_yaml_tree, source, kinds=code.kinds.values())), host, labels)


def _place_critters(
    population: CritterPopulation, saved: Mapping[str, Any], entries: list[LoadedProgram], is_edited: bool
) -> None:
    board, memories = population.board, saved["memory"]
    count = len(memories)
    board.check_room(count, 0)
    fields = {key: _numbers(saved[key], key, *bounds, count) for key, bounds in _COLUMNS.items()}
    for slot, (key, bounds) in enumerate(_SLOTS.items()):
        fields[key] = _numbers([memory[slot] for memory in memories], key, *bounds)
    if fields["memsize"].tolist() != [len(memory) for memory in memories]:
        raise ValueError("a critter's memory is not of its stated size")
    for key in ("offense", "defense"):
        _numbers((fields[key] - fields[f"{key}_bonus"]).tolist(), key, *_SLOTS[key])
    fields["energy"] = np.minimum(
        fields["energy"], fields["size"] * population.world.settings.energy_per_size
    )
    fields["clock"] = _numbers(saved["age"], "age", 0, MAX_TIME, count) * FLICKS_PER_UNIT
    fields["stream"] = _numbers(saved["random"], "random", INT_MIN, INT_MAX, count)

    which = _numbers(saved["program"], "program", 0, len(entries) - 1, count)
    facts = [(each.number, each.family.species, each.genome.numbered_rules) for each in entries]
    fields["program"], fields["species"], rules = np.array(facts, np.int64).reshape(-1, 3)[which].T
    if is_edited:
        fields["last_rule"][fields["last_rule"] > rules] = 0
    if (fields["last_rule"] > rules).any():
        raise ValueError("a critter's last rule is not in its program")
    hexes = _claim(board, saved, np.full(count, layout.ROCK))
    rows = board.place(hexes, **fields)

    lengths = fields["memsize"] - layout.FIXED_SLOTS
    starts = rows + board.library.programs["memory"][fields["program"]] - (np.cumsum(lengths) - lengths)
    free = [*chain.from_iterable(memory[layout.FIXED_SLOTS :] for memory in memories)]
    board.cells[np.repeat(starts, lengths) + np.arange(len(free))] = _numbers(free, "memory", *SLOT_RANGE)


def _claim(board: Board, saved: Mapping[str, Any], content: Any) -> NDArray[np.int64]:
    """Put `content` at the saved positions, which must exist and be free."""
    x = _numbers(saved["x"], "x", 0, board.width - 1, None if np.isscalar(content) else len(content))
    y = _numbers(saved["y"], "y", 0, board.height - 1, len(x))
    hexes: NDArray[np.int64] = hex_at(x, y, board.stride)
    if not board.exists(x, y).all() or board.grid[hexes].any() or len(np.unique(hexes)) < len(hexes):
        raise ValueError("a position has no hex, or is used twice")
    board.grid[hexes] = content
    return hexes


def _numbers(values: Any, name: str, least: int, most: int, count: int | None = None) -> NDArray[np.int64]:
    if type(values) is not list or count not in (None, len(values)):
        raise ValueError(f"`{name}` is not a list of the right length")
    if values and not (set(map(type, values)) == {int} and least <= min(values) and max(values) <= most):
        raise ValueError(f"`{name}` must be a whole number within its limits, {least:,} to {most:,}")
    return np.array(values, np.int64)
