"""Lets a subtree in a YAML file stand for a decorator or control node that only the user's C++ defines."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from bt_critters.base.errors import FileError, Findings, Position
from bt_critters.base.files import read_source
from bt_critters.bridges.btcpp.searching import Folders
from bt_critters.language.kinds import NodeKind
from bt_critters.language.nodes import Definition, Subtree

_SECTIONS = ("blackboard", "shared", "groups", "events", "subtrees")


class OwnSubtrees:
    def __init__(self, folders: Folders, findings: Findings, kinds: tuple[NodeKind, ...]) -> None:
        self._folders, self._findings, self._kinds = folders, findings, kinds
        self._read: dict[Path, Definition] = {}
        self._used: dict[Path, Definition] = {}

    def find(self, name: str, position: Position) -> Subtree | None:
        """The subtree of this name in a file around the XML that has `subtrees` and no `tree`."""
        paths = [path for path in self._folders.libraries_naming(name) if name in self._open(path).subtrees]
        found = [self._read[path].subtrees[name] for path in paths]
        if any(other != found[0] for other in found):
            places = " and ".join(str(each.position) for each in found[:2])
            raise FileError(position, f"`{name}` has different definitions, at {places}", "keep one")
        self._used |= {path: self._read[path] for path in paths[:1]}
        return next(iter(found), None)

    def added_to(self, definition: Definition) -> Definition:
        """The tree with what the files that it used declare. A key of the same name is their variable."""
        for library in self._used.values():
            for name, subtree in library.subtrees.items():
                if (other := definition.subtrees.get(name, subtree)) != subtree:
                    message = f"there is already a subtree named `{name}`, at {other.position}"
                    raise FileError(subtree.position, message, "rename one")
            merged = {key: {**getattr(definition, key), **getattr(library, key)} for key in _SECTIONS}
            definition = replace(definition, **merged)  # type: ignore[arg-type]
        return definition

    def _open(self, path: Path) -> Definition:
        from bt_critters.language.yaml.reader import read_yaml_tree

        if path not in self._read:
            self._read[path] = read_yaml_tree(read_source(path), self._findings, self._kinds, library=True)
        return self._read[path]
