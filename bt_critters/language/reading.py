"""Picks the reader for a file that holds a tree."""

from __future__ import annotations

from collections.abc import Iterable

from bt_critters.base import extensions
from bt_critters.base.errors import Findings, Source
from bt_critters.language.file_kinds import language_of
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition


def read_definition(source: Source, findings: Findings, kinds: Iterable[NodeKind] = ()) -> Definition:
    """Read a tree in any language. Warnings, and errors that reading can go on after, go to `findings`."""
    if (language := language_of(source)) != "yaml":
        definition: Definition = extensions.installed.read_tree(language, source, findings, kinds)
        return definition
    from bt_critters.language.yaml.reader import read_yaml_tree

    return read_yaml_tree(source, findings, kinds)
