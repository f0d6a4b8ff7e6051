"""The `population` section of a saved Critter World. `resuming` reads all of it but the `states`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from bt_critters.agents.migration.migration import Report
from bt_critters.agents.rows.slots import known_to_row, restore_slots
from bt_critters.agents.saving.arrival import Arrival, Edition
from bt_critters.agents.saving.json_values import Codec
from bt_critters.base.errors import Error
from bt_critters.base.stored import Data, Format
from bt_critters.compiler.leaves import Style
from bt_critters.critters.critter import Critter
from bt_critters.critters.genetics.lineage import descents
from bt_critters.critters.kernel import layout
from bt_critters.critters.roster import TOTALS
from bt_critters.critters.tools.statistics import memories
from bt_critters.language.nodes import group_and_name
from bt_critters.language.time import FLICKS_PER_UNIT

if TYPE_CHECKING:
    from bt_critters.agents.blackboard import Blackboard
    from bt_critters.critters.genetics.genomes import Genome
    from bt_critters.critters.genetics.library import LoadedProgram
    from bt_critters.critters.population import CritterPopulation

PLAIN_COLUMNS = (
    *("id", "x", "y", "direction", "last_rule", "generation"),
    *("offense_bonus", "defense_bonus", "eaten", "served"),
)


def _from_version_1(old: Data) -> Data:
    """The first version had the critters at the top, and the rest of the world, if any, under `actors`."""
    empty: Data = {"random": None, "actors": [], "attributes": {}, "pulses": [], "objects": []}
    rest = empty | {"next_id": old["next_id"]} if old["actors"] is None else old["actors"]
    if rest["next_id"] != old["next_id"]:
        raise ValueError("its actors and critters are numbered apart")
    # It kept no lineage, so each mutant is taken to have come straight from its ancestor.
    lineage = [[None, old["steps"], program["mutations"], False] for program in old["programs"]]
    programs = [program | {"descent": number} for number, program in enumerate(old["programs"])]
    names = {"format": old["format"], "class": "CritterWorld", "base": "CritterWorld"}
    clock = {"seed": old["seed"], "step_count": old["steps"], "dt_flicks": FLICKS_PER_UNIT}
    return {**rest, **names, **clock, "population": old | {"lineage": lineage, "programs": programs}}


FORMAT = Format("bt-critters/saved-critter-world", 2, "saved world", migrations={1: _from_version_1})


def describe(population: CritterPopulation, codec: Codec) -> dict[str, Any]:
    world, board, roster = population.world, population.board, population.engine.roster
    for edit in population.engine.unfinished:
        raise edit.refusal("save")
    library, table, rows = board.library, board.table, board.living()
    x, y, there = board.features()
    is_rock = there == layout.ROCK
    families = {family: number for number, family in enumerate(library.families.values())}
    carried = table["program"][rows].tolist()
    programs = {number: place for place, number in enumerate(dict.fromkeys(carried))}
    entries = [library.entries[number] for number in programs]
    lineage = {descent: number for number, descent in enumerate(descents(entries))}
    with_state = [
        roster.at(row)
        for row, number in zip(rows.tolist(), carried, strict=True)
        if library.entries[number].genome.program or table["is_kept"][row]
    ]
    return {
        **{name: getattr(world, name) for name in ("name", "width", "height", "manna", "mutation")},
        "settings": asdict(world.settings),
        "random": board.header.stream,
        "rocks": {"x": x[is_rock].tolist(), "y": y[is_rock].tolist()},
        "food": {
            "x": x[~is_rock].tolist(),
            "y": y[~is_rock].tolist(),
            "amount": (-1 - there[~is_rock]).tolist(),
        },
        "species": library.species,
        "totals_of_the_dead": dict(zip(TOTALS, roster.totals_of_the_dead().tolist(), strict=True)),
        "ancestors": [
            {
                "species": family.species,
                "name": family.ancestor.definition.name,
                "nodes": _nodes(family.ancestor),
                "language": family.ancestor.language,
                "header": asdict(family.ancestor.header),
                "text": family.ancestor.text,
                "offers": _offers(family.ancestor),
                "functions": _functions(family.ancestor),
                "shared": _values(family.shared_values),
            }
            for family in families
        ],
        "programs": [
            {
                "ancestor": families[entry.family],
                "text": None if entry.genome is entry.family.ancestor else entry.genome.text,
                **({"nodes": _nodes(entry.genome)} if _has_leaves(entry) else {}),
                "mutations": entry.mutations,
                "descent": entry.descent and lineage[entry.descent],
                "born": library.records[entry.number].born,
            }
            for entry in entries
        ],
        "lineage": [
            [each.parent and lineage[each.parent], each.step, each.mutations, each.is_crossed]
            for each in lineage
        ],
        "critters": {
            **{name: table[name][rows].tolist() for name in PLAIN_COLUMNS},
            "program": [programs[number] for number in carried],
            "age": (table["clock"][rows] // FLICKS_PER_UNIT).tolist(),
            "random": table["stream"][rows].tolist(),
            "memory": memories(board, rows),
        },
        "states": {str(critter.id): state for critter in with_state if (state := _state(critter, codec))},
    }


def _nodes(genome: Genome) -> str | None:
    return Edition.of(genome.program.plan).nodes if genome.program else None


def _has_leaves(entry: LoadedProgram) -> bool:
    """Whether it is a mutant whose slots today's leaves could change. Its tree itself is never replaced."""
    program = entry.genome.program
    return bool(program and program.plan.leaves and entry.genome is not entry.family.ancestor)


def _values(variables: Blackboard | Mapping[str, Any]) -> dict[str, Any]:
    values = {name: variables[name] for name in variables}
    return {
        name: Codec().encode(it.tolist() if hasattr(it, "tolist") else it, name)
        for name, it in values.items()
    }


def _state(critter: Critter, codec: Codec) -> Mapping[str, Any]:
    """What few critters have: a tree's variables and place, a name, or an order from `drive`."""
    codec.known = known_to_row(critter) if critter.row.actions else {}
    state = {
        "blackboard": _values(critter.blackboard),
        "slots": critter.row.saved_slots(codec),
        "running": not critter.is_idle,
        "name": critter.name,
        "order": critter.row.order,
    }
    codec.known = {}
    return {name: part for name, part in state.items() if part}


def restore_states(
    population: CritterPopulation, section: Mapping[str, Any], codec: Codec, report: Report
) -> None:
    """Undoes `_state`, once the rest of the world is back."""
    programs = dict(zip(section["critters"]["id"], section["critters"]["program"], strict=True))
    for number, state in section["states"].items():
        critter, saved = population.world.critter(int(number)), section["programs"][programs[int(number)]]
        if "name" in state:
            critter.name = str(state["name"])
        if "order" in state:
            critter.drive(*state["order"])
        variables, slots, row = state.get("blackboard", {}), state.get("slots", {}), critter.row
        if program := row.runs.genome.program:
            nodes = (section["ancestors"][saved["ancestor"]] if saved["text"] is None else saved).get("nodes")
            arrival = Arrival(program.plan, nodes, report)
            restore_variables(critter.blackboard.__setitem__, variables, arrival)
            # The first version of the format calls the world by name.
            codec.known = known_to_row(critter) | {"world": critter.world} if slots else {}
            restore_slots(program, row, row.actions, arrival.slots(slots, codec))
            row.fields.is_running = bool(state.get("running"))
        else:
            report.drop([*variables, *[f"the run of {critter.species}"] * bool(slots)])
        if row.actions:
            population.engine.roster.keep(critter)
    codec.known = {}


def restore_variables(
    write: Callable[[str, Any], None], saved: Mapping[str, Any], arrival: Arrival, is_shared: bool = False
) -> None:
    for name, value in arrival.variables(saved, Codec(), is_shared, is_partial=not arrival.migration).items():
        try:
            write(name, value)
        except Error:
            # A row has no room for a list of another length, or a text that its program never names.
            if arrival.migration is None:
                raise
            arrival.report.drop([".".join(group_and_name(name)) if is_shared else name])


def _offers(genome: Genome) -> dict[str, str]:
    """The modules' leaves that a tree uses, with their types: it is compiled before its modules are back."""
    leaves = genome.program.plan.leaves if genome.program else {}
    return {name: leaf.returns.name for name, leaf in leaves.items() if "." in name}


def _functions(genome: Genome) -> list[str]:
    """What a tree calls without its agent. The text does not tell these from leaves."""
    leaves = genome.program.plan.leaves if genome.program else {}
    return [
        name for name, leaf in leaves.items() if leaf.style is Style.PURE and name in genome.host.functions
    ]
