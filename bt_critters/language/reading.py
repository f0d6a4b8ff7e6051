"""Picks the reader for a file that holds a tree."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from bt_critters.base import extensions
from bt_critters.base.errors import FileError, Findings, Source
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition

Language = Literal["yaml", "rules", "xml"]

_BY_SUFFIX: dict[str, Language] = {".yaml": "yaml", ".yml": "yaml", ".json": "yaml", ".xml": "xml"}
_TREE_KEY = re.compile(r"""(^[ \t]*|[{,]\s{0,80})["']?tree["']?[ \t]*:""", re.IGNORECASE | re.MULTILINE)


def language_of(source: Source) -> Language:
    """Critter files have no extension of their own, so any but the known ones is judged by its text."""
    if source.name.lower().endswith(".py"):
        raise FileError(
            source.at(), "this is Python, not a tree", "name the tree's file, and pass this one with --leaves"
        )
    if language := _BY_SUFFIX.get(Path(source.name).suffix.lower()):
        return language
    if source.text.lstrip().startswith("<"):
        return "xml"
    if "-->" not in source.text:
        return "yaml" if source.name.startswith("<") or _TREE_KEY.search(source.text) else "rules"
    return "yaml" if _TREE_KEY.search(source.text) else "rules"


def read_definition(source: Source, findings: Findings, kinds: Iterable[NodeKind] = ()) -> Definition:
    """Read a tree in any language. Warnings, and errors that reading can go on after, go to `findings`."""
    if (language := language_of(source)) != "yaml":
        definition: Definition = extensions.installed.read_tree(language, source, findings, kinds)
        return definition
    from bt_critters.language.yaml.reader import read_yaml_tree

    return read_yaml_tree(source, findings, kinds)
