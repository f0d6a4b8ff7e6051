"""From files and trees to genomes and worlds."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, TypedDict, TypeVar

from bt_critters.agents.code import as_code
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, FileWarning, Findings, Source
from bt_critters.base.files import PathLike, read_source
from bt_critters.compiler.leaves import Host
from bt_critters.critters.genetics.genomes import Genome, genome_of
from bt_critters.critters.rules.critter_file import read_critter
from bt_critters.critters.rules.header import ENERGY_PER_SIZE
from bt_critters.critters.settings import SettingsLike
from bt_critters.language.nodes import Definition
from bt_critters.worlds.module import Module

Read = TypeVar("Read")
CritterProgram = PathLike | Source | Tree | Definition | Genome


class Options(TypedDict, total=False):
    """The keywords of CritterWorld's constructor. None means the default, or what a saved world had."""

    seed: int | None
    manna: bool | None
    mutation: bool | None
    settings: SettingsLike
    leaves: object


def reporting(read: Callable[[Findings], Read]) -> Read:
    """Raise the errors that `read` finds, and issue its warnings."""
    findings = Findings()
    with findings.catching():
        result = read(findings)
    findings.raise_errors()
    for warning in findings.warnings:
        warnings.warn(str(warning), FileWarning, stacklevel=4)
    return result


def compile_critter(
    program: CritterProgram,
    leaves: object = None,
    *,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    modules: Sequence[Module] = (),
    energy_per_size: int = ENERGY_PER_SIZE,
) -> Genome:
    """Read and compile a critter once, to add it to any number of worlds. A Tree brings its own leaves."""
    if isinstance(program, Genome):
        return program
    code = as_code(leaves)
    offered = offers_of_modules([*code.subclasses(Module).values(), *modules]) | code.leaves
    if isinstance(program, Tree):
        offered |= program.host.leaves or {}
        definition, functions = program.definition, {**(functions or {}), **program.host.functions}
    elif isinstance(program, Definition):
        definition = program
    elif isinstance(program, str | Source) or hasattr(program, "__fspath__"):
        source = program if isinstance(program, Source) else read_source(program)
        definition = reporting(lambda findings: read_critter(source, findings, energy_per_size))
    else:
        raise Error(f"a critter's program is a path or a bt.Tree, not {program!r:.60}")
    return genome_of(definition, Host(offered, functions, complete=True))


def offers_of_modules(modules: Sequence[Module | type[Module]]) -> dict[str, Any]:
    """Leaves such as `Legs.walk`, which call the module of that name on whichever critter reaches them."""
    if not modules:
        return {}
    from bt_critters.worlds.tree_module import module_leaves

    by_name: Any = {
        each.name: SimpleNamespace(offers=partial(dict, each.class_offers))
        if isinstance(each, type)
        else each
        for each in modules
    }
    return module_leaves(by_name, by_name)
