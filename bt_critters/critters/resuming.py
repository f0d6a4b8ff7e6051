"""Reads a saved Critter World. Every number is checked, since the kernel trusts what it is given."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from bt_critters.agents.json_values import Codec
from bt_critters.agents.snapshot import reading_saved_data, whole_number
from bt_critters.base import documents
from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import source_from_text
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.leaves import Host
from bt_critters.critters.genetics.genomes import Genome, RuleGenome, TreeGenome, shares_text
from bt_critters.critters.kernel import layout as at
from bt_critters.critters.kernel.geometry import hex_at
from bt_critters.critters.limits import MAX_ENERGY, SLOT_RANGE
from bt_critters.critters.loading import Options, offers_of_modules, reporting
from bt_critters.critters.roster import TOTALS
from bt_critters.critters.rules.header import MAX_ATTRIBUTE, MAX_MEMSIZE, MIN_MEMSIZE
from bt_critters.critters.rules.parser import parse_rules
from bt_critters.critters.rules.words import MAX_POSTURE
from bt_critters.critters.rules.world_file import MAX_FOOD
from bt_critters.critters.saving import VERSION, codec_for
from bt_critters.language.nodes import CritterHeader
from bt_critters.language.time import FLICKS_PER_UNIT, MAX_TIME
from bt_critters.language.yaml.reader import read_yaml_tree
from bt_critters.worlds.module import module_class
from bt_critters.worlds.saving.resuming import load_actors

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.agents.blackboard import Blackboard
    from bt_critters.agents.code import Code
    from bt_critters.critters.critter import Critter
    from bt_critters.critters.genetics.library import LoadedProgram
    from bt_critters.critters.kernel.board import Board
    from bt_critters.critters.world import CritterWorld
    from bt_critters.worlds.world import Convert

AnyWorld = TypeVar("AnyWorld", bound="CritterWorld")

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


def resume(kind: type[AnyWorld], source: Source, options: Options, decode: Convert | None = None) -> AnyWorld:
    """Options that are given replace the saved ones. A different seed starts new random streams."""
    try:
        data = json.loads(source.text)
    except (ValueError, RecursionError) as error:
        place = source.at(getattr(error, "lineno", 1), getattr(error, "colno", 1))
        reason = getattr(error, "msg", error)
        raise FileError(place, f"this saved world is damaged: {reason}", "use an earlier save") from None
    if data.get("version") != VERSION:
        message = (
            f"this release reads saved worlds of format version {VERSION}, not {data.get('version')!r:.40}"
        )
        raise FileError(source.at(), message, "upgrade bt-critters")
    try:
        with reading_saved_data("saved world"):
            return _rebuild(kind, data, options, source.name, decode)
    except Error as error:
        if isinstance(error, FileError) and error.position:
            raise
        raise FileError(source.at(), str(error)) from None


def _rebuild(
    kind: type[AnyWorld], data: Mapping[str, Any], options: Options, name: str, decode: Convert | None
) -> AnyWorld:
    saved: Any = {
        key: _typed(data[key], of) for key, of in (("seed", int), ("manna", bool), ("mutation", bool))
    }
    saved["settings"] = _typed(data["settings"], dict)
    saved |= {key: value for key, value in options.items() if value is not None}
    world = kind(
        _typed(data["width"], int), _typed(data["height"], int), name=_typed(data["name"], str), **saved
    )
    board = world._board
    world.step_count = board.header.steps = whole_number(data["steps"], _MOST)
    board.header.stream = _numbers([data["random"]], "random", INT_MIN, INT_MAX)[0]

    _claim(board, data["rocks"], at.ROCK)
    _claim(board, data["food"], -1 - _numbers(data["food"]["amount"], "amount", 1, MAX_FOOD))
    species = board.library.species = [_typed(each, str) for each in _typed(data["species"], list)]
    if len(set(species)) < len(species):
        raise ValueError("a species is listed twice")
    totals = [_numbers(data["totals_of_the_dead"][key], key, 0, _MOST, len(species)) for key in TOTALS]
    world._engine.roster.swept = np.array(totals)

    _place_critters(world, data["critters"], _programs(world, data, name))
    ids = board.table["id"][board.all_rows()]
    world.next_actor_id = whole_number(data["next_id"], _MOST)
    if (np.diff(ids, append=world.next_actor_id) <= 0).any() or not world.next_actor_id:
        raise ValueError("the critters' ids are out of order")
    for number, state in data["states"].items():
        _restore_state(world, world.critter(int(number)), state, decode)
    if data["actors"] is not None:
        if data["actors"]["next_id"] != data["next_id"]:
            raise ValueError("its actors and critters are numbered apart")
        load_actors(world, data["actors"], world._code, decode)
    if world.seed != data["seed"]:
        board.seed(world.seed)
        vars(world).pop("random", None)
    return world


def _programs(world: CritterWorld, data: Mapping[str, Any], name: str) -> list[LoadedProgram]:
    library, code = world._board.library, world._code
    families, entries = [], []
    for number, saved in enumerate(data["ancestors"], 1):
        header = CritterHeader(**saved["header"])
        _typed(header.species, str)
        for key in _SLOTS.keys() - {"passes", "energy"}:
            _numbers([getattr(header, key)], key, *_SLOTS[key])
        _numbers([header.energy], "energy", 1, INT_MAX)
        source = source_from_text(saved["text"], f"{name} (ancestor {number})")
        genome = _genome(saved["language"], source, header, _host(code, saved), (), code)
        families.append(library.family(genome, library.species[whole_number(saved["species"])]))
        _restore_variables(families[-1].shared, saved["shared"])
    for number, saved in enumerate(data["programs"], 1):
        family = families[whole_number(saved["ancestor"])]
        genome = ancestor = family.ancestor
        if saved["text"] is not None:
            source = source_from_text(saved["text"], f"{name} (program {number})")
            genome = _genome(ancestor.language, source, ancestor.header, ancestor.host, ancestor.labels, code)
            has_new_text = genome.program and genome.labels != ancestor.labels and shares_text(genome.program)
            if has_new_text or genome.definition.shared != ancestor.definition.shared:
                raise ValueError(f"program {number} does not have its ancestor's variables")
        entries.append(library.entry(family, genome, whole_number(saved["mutations"])))
        library.records[entries[-1].number].born = whole_number(saved["born"], _MOST)
    return entries


def _host(code: Code, ancestor: Mapping[str, Any]) -> Host:
    pure = _typed(ancestor.get("functions", []), list)
    leaves = {name: leaf for name, leaf in code.leaves.items() if name not in pure}
    functions = {name: function for name, function in code.functions.items() if name in pure}
    return Host(_offered(code, ancestor["offers"]) | leaves, functions, complete=True)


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
    if language != TreeGenome.language:
        raise ValueError(f"{language!r:.40} is not a language")
    document = documents.parse_document(source)
    if isinstance(document, documents.Mapping) and "include" in document.folded().entries:
        raise ValueError("a saved tree cannot include files")
    return TreeGenome(reporting(partial(read_yaml_tree, source, kinds=code.kinds.values())), host, labels)


def _place_critters(world: CritterWorld, saved: Mapping[str, Any], entries: list[LoadedProgram]) -> None:
    board, memories = world._board, _typed(saved["memory"], list)
    count = len(memories)
    board.check_room(count, 0)
    fields = {key: _numbers(saved[key], key, *bounds, count) for key, bounds in _COLUMNS.items()}
    for slot, (key, bounds) in enumerate(_SLOTS.items()):
        fields[key] = _numbers([memory[slot] for memory in memories], key, *bounds)
    if fields["memsize"].tolist() != [len(memory) for memory in memories]:
        raise ValueError("a critter's memory is not of its stated size")
    for key in ("offense", "defense"):
        _numbers((fields[key] - fields[f"{key}_bonus"]).tolist(), key, *_SLOTS[key])
    fields["energy"] = np.minimum(fields["energy"], fields["size"] * world.settings.energy_per_size)
    fields["clock"] = _numbers(saved["age"], "age", 0, MAX_TIME, count) * FLICKS_PER_UNIT
    fields["stream"] = _numbers(saved["random"], "random", INT_MIN, INT_MAX, count)

    which = _numbers(saved["program"], "program", 0, len(entries) - 1, count)
    facts = [(each.number, each.family.species, each.genome.numbered_rules) for each in entries]
    fields["program"], fields["species"], rules = np.array(facts, np.int64).reshape(-1, 3)[which].T
    if (fields["last_rule"] > rules).any():
        raise ValueError("a critter's last rule is not in its program")
    hexes = _claim(board, saved, np.full(count, at.ROCK))
    rows = board.place(hexes, **fields)

    lengths = fields["memsize"] - at.FIXED_SLOTS
    starts = rows + board.library.programs["memory"][fields["program"]] - (np.cumsum(lengths) - lengths)
    free = [*chain.from_iterable(memory[at.FIXED_SLOTS :] for memory in memories)]
    board.cells[np.repeat(starts, lengths) + np.arange(len(free))] = _numbers(free, "memory", *SLOT_RANGE)


def _restore_state(
    world: CritterWorld, critter: Critter, state: Mapping[str, Any], decode: Convert | None
) -> None:
    if "name" in state:
        critter.name = _typed(state["name"], str)
    if "order" in state:
        critter.drive(*state["order"])
    _restore_variables(critter.blackboard, state.get("blackboard", {}))
    critter.row.restore_slots(state.get("slots", {}), codec_for(critter, decode=decode))
    if critter.row.actions:
        world._engine.roster.keep(critter)


def _restore_variables(variables: Blackboard, saved: Mapping[str, Any]) -> None:
    for name, value in saved.items():
        variables[name] = Codec().decode(value)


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


def _typed(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise ValueError(f"{value!r:.40} stands where a {kind.__name__} belongs")
    return value
