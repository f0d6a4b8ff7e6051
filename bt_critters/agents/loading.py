"""From a file or its text to a Tree."""

from __future__ import annotations

import os
from collections.abc import Iterable

from bt_critters.agents.tree import Functions, Tree, tree_from
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.stamps import Stamps, noting_files
from bt_critters.language.kinds import NodeKind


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
    tree.path, tree.stamps = os.fspath(path), stamps
    return tree


def loads(
    text: str, leaves: object = None, *, functions: Functions | None = None, kinds: Iterable[NodeKind] = ()
) -> Tree:
    """As `load`, from a string. Includes are found from the working folder."""
    return tree_from(source_from_text(text), leaves, functions, tuple(kinds))
