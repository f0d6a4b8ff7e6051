"""Finds every error and warning in a file of any kind, without running it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bt_critters.agents.code import gather
from bt_critters.agents.tree import Functions, Tree
from bt_critters.authoring.checks.trees import check_definition, check_for_a_crowd, check_tree_file
from bt_critters.base.collector import without_collection
from bt_critters.base.errors import AsksForCode, FileError, Finding, Findings, Source
from bt_critters.base.files import PathLike, read_source, reading_through, source_from_text
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.compiler.leaves import Host
from bt_critters.language.file_kinds import kind_of, wrong_kind
from bt_critters.language.kinds import NodeKind

if TYPE_CHECKING:
    from bt_critters.critters.rules.world_file import Coordinates


@without_collection()
def check(
    target: PathLike | Source | Tree,
    leaves: object = None,
    *,
    functions: Functions | None = None,
    kinds: Iterable[NodeKind] = (),
    coordinates: Coordinates | None = None,
    crowd: bool = False,
) -> list[Finding]:
    """All the findings for a file, for unsaved text in a Source, or for a loaded tree, in file order.

    `leaves` also holds the classes that a world, a save or a template names. Without it, any name is taken
    on trust. `coordinates` is for a Critter World file. With `crowd`, whatever keeps a tree from a crowd is
    an error too.
    """
    findings = Findings()
    host = Host(gather(leaves), functions)
    # At a hundred errors `findings` raises what it already holds.
    with suppress(FileError), findings.catching():
        if isinstance(target, Tree):
            host = target.host if leaves is None else host
            check_definition(target.definition, host, findings)
            if crowd:
                check_for_a_crowd(target.definition, host, findings)
        else:
            source = target if isinstance(target, Source) else read_source(target, MAX_SAVED_BYTES)
            _check_source(source, leaves, host, tuple(kinds), coordinates, crowd, findings)
    return list(findings)


def _check_source(
    source: Source,
    code: object,
    host: Host,
    kinds: tuple[NodeKind, ...],
    coordinates: Coordinates | None,
    crowd: bool,
    findings: Findings,
) -> None:
    kind = kind_of(source)
    if kind in ("saved-world", "saved-critter-world"):
        _check_saved_world(source, code, findings)
        return
    source_from_text(source.text, source.name)  # Only a save may be past the usual limit of size.
    match kind:
        case "tree" | "critter":
            definition = check_tree_file(source, host, kinds, findings)
            if crowd:
                check_for_a_crowd(definition, host, findings)
        case "critter-world":
            _check_critter_world(source, host, coordinates, findings)
        case "scenario":
            from bt_critters.authoring.scenarios.file import read_scenarios

            read_scenarios(source, kinds)
        case "brain":
            from bt_critters.brains.brain_file import check_brain

            check_brain(source, code)
        case "experiment":
            from bt_critters.brains.evolution.experiment import check_experiment

            check_experiment(source, code)
        case "actor-world":
            from bt_critters.worlds.loading.world_file import check_actor_world

            check_actor_world(source, findings, code)
        case "templates":
            from bt_critters.components.catalogue import Catalogue

            Catalogue([source], code, on_trust=code is None)
        case _:
            raise wrong_kind(source, kind, "one that can be checked")


def _check_saved_world(source: Source, code: object, findings: Findings) -> None:
    """Resume it and throw it away. A save may hold objects that only the host's classes can read."""
    from bt_critters.worlds.loading.world_file import load_world

    try:
        with reading_through(lambda path: source.text if path == Path(source.name) else None):
            load_world(source.name, code)
    except FileError as error:
        if code is not None or not isinstance(error.fix, AsksForCode):
            raise
        findings.warn(source.at(), f"this save is checked only in part: {error.message}", error.fix)


def _check_critter_world(
    source: Source, host: Host, coordinates: Coordinates | None, findings: Findings
) -> None:
    from bt_critters.critters.rules.world_file import read_world_file

    critters = read_world_file(source, findings, coordinates).critters
    for definition in {id(critter.definition): critter.definition for critter in critters}.values():
        with findings.catching():
            check_definition(definition, host, findings)
