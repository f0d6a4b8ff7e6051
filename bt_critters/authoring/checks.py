"""Finds every error and warning in a file of any kind, without running it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from contextlib import suppress

from bt_critters.authoring.tree_checks import check_definition, check_tree_file
from bt_critters.base.errors import FileError, Finding, Findings, Source
from bt_critters.base.files import PathLike, read_source
from bt_critters.compiler.leaves import Host
from bt_critters.formats.file_kinds import kind_of
from bt_critters.model.kinds import NodeKind
from bt_critters.runtime.leaves import gather
from bt_critters.runtime.tree import Functions, Tree


def check(
    target: PathLike | Source | Tree,
    leaves: object = None,
    *,
    functions: Functions | None = None,
    kinds: Iterable[NodeKind] = (),
    coordinates: str | None = None,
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
        else:
            source = target if isinstance(target, Source) else read_source(target)
            _check_file(source, host, tuple(kinds), coordinates, findings)
    return list(findings)


def _check_file(
    source: Source, host: Host, kinds: tuple[NodeKind, ...], coordinates: str | None, findings: Findings
) -> None:
    match kind_of(source):
        case "tree":
            check_tree_file(source, host, kinds, findings)
        case "scenario":
            from bt_critters.authoring.scenario_file import read_scenarios

            read_scenarios(source, kinds)
