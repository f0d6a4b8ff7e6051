"""From a file or its text to a Tree."""

from __future__ import annotations

import os
from collections.abc import Iterable

from bt_critters.agents.tree import Functions, Tree, tree_from
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.stamps import Stamps, noting_files
from bt_critters.language.kinds import NodeKind
from bt_critters.language.reading import XmlChoices, choosing


def load(
    path: PathLike,
    leaves: object = None,
    *,
    functions: Functions | None = None,
    kinds: Iterable[NodeKind] = (),
    main: str | None = None,
    search: PathLike | Iterable[PathLike] = (),
    written_for: str | None = None,
) -> Tree:
    """Load a YAML tree, a critter file or BehaviorTree.CPP XML.

    `leaves` is a mapping or a module of callables that take the agent first. `functions` take only
    their arguments. `kinds` adds node kinds of your own.

    `main` picks a subtree to run alone: a call such as `strike(windup=2)`, or in XML a tree's ID.
    For XML, `search` has more folders in which to find subtrees.
    `written_for` names the library or the release of Nav2, for a file that does not show it.
    """
    stamps: Stamps = {}
    with noting_files(stamps), choosing(_choices(main, search, written_for)):
        tree = tree_from(read_source(path), leaves, functions, tuple(kinds))
    tree.path, tree.stamps = os.fspath(path), stamps
    return tree


def loads(
    text: str,
    leaves: object = None,
    *,
    functions: Functions | None = None,
    kinds: Iterable[NodeKind] = (),
    main: str | None = None,
    search: PathLike | Iterable[PathLike] = (),
    written_for: str | None = None,
) -> Tree:
    """As `load`, from a string. Includes are found from the working folder."""
    with choosing(_choices(main, search, written_for)):
        return tree_from(source_from_text(text), leaves, functions, tuple(kinds))


def _choices(main: str | None, search: PathLike | Iterable[PathLike], written_for: str | None) -> XmlChoices:
    return XmlChoices(
        main, (search,) if isinstance(search, str | os.PathLike) else tuple(search), written_for
    )
