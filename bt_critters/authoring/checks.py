"""Finds every error and warning in a file of any kind, without running it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from bt_critters.authoring.tree_checks import check_definition, check_tree_file
from bt_critters.base.errors import FileError, Finding, Findings, Source
from bt_critters.base.files import PathLike, read_source
from bt_critters.compiler.leaves import Host
from bt_critters.formats.file_kinds import kind_of
from bt_critters.model.kinds import NodeKind
from bt_critters.runtime.leaves import gather
from bt_critters.runtime.tree import Functions, Tree

if TYPE_CHECKING:
    from bt_critters.formats.world_file import Coordinates


def check(
    target: PathLike | Source | Tree,
    leaves: object = None,
    *,
    functions: Functions | None = None,
    kinds: Iterable[NodeKind] = (),
    coordinates: Coordinates | None = None,
) -> list[Finding]:
    """All the findings for a file, for unsaved text in a Source, or for a loaded tree, in file order.

    Without `leaves`, any leaf's name is taken on trust. `coordinates` is for a Critter World file.
    """
    findings = Findings()
    host = Host(gather(leaves), functions)
    # At a hundred errors `findings` raises what it already holds.
    with suppress(FileError), findings.catching():
        if isinstance(target, Tree):
            check_definition(target.definition, target.host if leaves is None else host, findings)
            return list(findings)
        source = target if isinstance(target, Source) else read_source(target)
        match kind_of(source):
            case "tree":
                check_tree_file(source, host, tuple(kinds), findings)
            case "critter-world":
                _check_critter_world(source, host, coordinates, findings)
            case "scenario":
                from bt_critters.authoring.scenario_file import read_scenarios

                read_scenarios(source, kinds)
            case "brain":
                from bt_critters.neural.brain_file import check_brain

                check_brain(source, leaves)
            case "experiment":
                from bt_critters.evolution.experiment import check_experiment

                check_experiment(source, leaves)
            case "actor-world":
                from bt_critters.worlds.world_file import check_actor_world

                check_actor_world(source, findings)
            case "templates":
                from bt_critters.components.templates import check_templates

                check_templates(source, findings)
            case "saved-world" | "saved-critter-world":
                fix = "open it with `bt-critters run FILE --steps 0`"
                findings.warn(source.at(), "a saved world is checked only as it is loaded", fix)
    return list(findings)


def _check_critter_world(
    source: Source, host: Host, coordinates: Coordinates | None, findings: Findings
) -> None:
    from bt_critters.formats.world_file import read_world_file

    critters = read_world_file(source, findings, coordinates).critters
    for definition in {id(critter.definition): critter.definition for critter in critters}.values():
        with findings.catching():
            check_definition(definition, host, findings)
