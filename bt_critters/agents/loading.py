"""From a file or its text to a Tree."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable

from bt_critters.agents.tree import Functions, Tree
from bt_critters.base.collector import without_collection
from bt_critters.base.errors import FileWarning, Findings, Source
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.stamps import Stamps, noting_files
from bt_critters.language.kinds import NodeKind
from bt_critters.language.reading import read_definition


def load(
    path: PathLike,
    leaves: object = None,
    *,
    functions: Functions | None = None,
    kinds: Iterable[NodeKind] = (),
) -> Tree:
    """Load a YAML tree, a critter file or BehaviorTree.CPP XML.

    `leaves` is a mapping or a module of callables that take the agent first. `functions` take only
    their arguments. `kinds` adds node kinds of your own.
    """
    stamps: Stamps = {}
    with noting_files(stamps):
        tree = tree_from(read_source(path), leaves, functions, tuple(kinds))
    tree.path, tree._file_stamps = os.fspath(path), stamps
    return tree


def loads(
    text: str, leaves: object = None, *, functions: Functions | None = None, kinds: Iterable[NodeKind] = ()
) -> Tree:
    """As `load`, from a string. Includes are found from the working folder."""
    return tree_from(source_from_text(text), leaves, functions, tuple(kinds))


@without_collection()
def tree_from(
    source: Source, leaves: object, functions: Functions | None, kinds: tuple[NodeKind, ...], depth: int = 1
) -> Tree:
    """`depth` counts our calls between the host's and this one, so that a warning names the host's line."""
    findings = Findings()
    with findings.catching():
        tree = Tree(read_definition(source, findings, kinds), leaves, functions)
    findings.raise_errors()
    for warning in findings.warnings:
        warnings.warn(str(warning), FileWarning, stacklevel=depth + 3)
    tree.kinds = kinds
    return tree
