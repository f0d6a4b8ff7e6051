"""Gathers the trees and port descriptions of a BehaviorTree.CPP file and of those that it includes."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bt_critters.base.errors import FileError, Findings, Source, suggest
from bt_critters.base.files import read_source
from bt_critters.base.limits import MAX_FILE_BYTES, MAX_INCLUDED_FILES, MAX_TREE_DEPTH, MAX_TREE_NODES
from bt_critters.base.stamps import note_file
from bt_critters.bridges.btcpp.xml import Element, parse_xml

SUBTREE_TAGS = ("SubTree", "SubTreePlus")
_SECTIONS = ("BehaviorTree", "TreeNodesModel", "include")
_PORT_TAGS = ("input_port", "output_port", "inout_port")


class XmlTree(NamedTuple):
    """A `BehaviorTree` element, with the format version of its file."""

    name: str
    element: Element
    version: int

    @property
    def root(self) -> Element:
        if len(self.element.children) != 1:
            message = f"the tree `{self.name}` has {len(self.element.children)} root nodes"
            raise FileError(self.element.position, message, "give it one, such as a Sequence")
        return self.element.children[0]


class _Size(NamedTuple):
    nodes: int
    levels: int
    characters: int


class TreeFiles:
    """`trees` by ID, and `ports`: for each described node, its port elements by name."""

    def __init__(self, source: Source, findings: Findings) -> None:
        self.trees: dict[str, XmlTree] = {}
        self.ports: dict[str, dict[str, Element]] = {}
        self._findings = findings
        self._included = {Path(source.name).resolve()}
        self._sizes: dict[str, _Size] = {}
        self.main = self._main(self._read(source))
        self._size(self.main.root, (self.main.name,), 1)

    def subtree_called(self, element: Element) -> str | None:
        """The ID that an element calls. Version 3 also lets a tree's ID stand as a tag."""
        if element.tag in SUBTREE_TAGS:
            return element.require("ID").text
        tree = self.trees.get(element.tag)
        is_call = tree and tree.version == 3 and not element.children and tree.element.children != [element]
        return element.tag if is_call and element.tag != self.main.name else None

    def _read(self, source: Source) -> Element:
        root = parse_xml(source)
        if root.tag != "root":
            message = f"a BehaviorTree.CPP file starts with `root`, not `{root.tag}`"
            raise FileError(root.position, message, 'put it inside <root BTCPP_format="4">')
        version = root.get("BTCPP_format", "3").strip()
        if version not in ("3", "4"):
            message = f"this release reads BehaviorTree.CPP formats 3 and 4, not `{version}`"
            raise FileError(root.attributes["BTCPP_format"].position, message, "upgrade bt-critters")
        for key, attribute in root.attributes.items():
            for known in ("BTCPP_format", "main_tree_to_execute"):
                if key != known and key.lower() == known.lower():
                    raise FileError(attribute.key_position, f"`root` has no `{key}`", f"write `{known}`")
        for section in root.children:
            if section.tag == "BehaviorTree":
                self._add(XmlTree(section.get("ID", "tree"), section, int(version)))
            elif section.tag == "TreeNodesModel":
                for model in section.children:
                    ports = {port.get("name"): port for port in model.children if port.tag in _PORT_TAGS}
                    self.ports.setdefault(model.get("ID"), ports)
            elif section.tag == "include":
                self._include(section, source)
            else:
                message = f"`{section.tag}` cannot stand directly under `root`"
                fix = suggest(section.tag, _SECTIONS, "put it inside a BehaviorTree")
                raise FileError(section.position, message, fix)
        return root

    def _add(self, tree: XmlTree) -> None:
        if earlier := self.trees.get(tree.name):
            message = f"there is already a tree named `{tree.name}`, at {earlier.element.position}"
            raise FileError(tree.element.position, message, "give each an ID of its own")
        self.trees[tree.name] = tree

    def _include(self, element: Element, source: Source) -> None:
        written = element.require("path")
        path = Path(source.name).parent / written.text.replace("\\", "/")
        note_file(path)
        if "ros_pkg" in element.attributes or not os.path.isfile(path):  # noqa: PTH113 (a bad name is no file)
            missing = (
                "ROS packages are not searched" if element.get("ros_pkg") else f"there is no file {path}"
            )
            fix = "give its path from this file's folder, with no `ros_pkg`"
            self._findings.warn(written.position, f"this include is left out: {missing}", fix)
        elif path.resolve() not in self._included:
            if len(self._included) > MAX_INCLUDED_FILES:
                message = f"this is over the limit of {MAX_INCLUDED_FILES} included files"
                raise FileError(written.position, message, "merge some")
            self._included.add(path.resolve())
            self._read(read_source(path))

    def _main(self, root: Element) -> XmlTree:
        if chosen := root.attributes.get("main_tree_to_execute"):
            if chosen.text not in self.trees:
                fix = suggest(chosen.text, self.trees, "give the ID of a BehaviorTree")
                raise FileError(chosen.position, f"there is no tree named `{chosen.text}`", fix)
            return self.trees[chosen.text]
        source = root.position.source
        own = [tree for tree in self.trees.values() if tree.element.position.source is source]
        if not self.trees:
            raise FileError(root.position, "this file has no `BehaviorTree`", "add one, with a node in it")
        called = {name for tree in self.trees.values() for name in _names_used(tree.element)}
        candidates = own or list(self.trees.values())
        tops = [tree for tree in candidates if tree.name not in called] or candidates
        if len(tops) > 1:
            message = (
                f"this file has several trees and names none as the main one, so `{tops[0].name}` is used"
            )
            self._findings.warn(root.position, message, f'add main_tree_to_execute="{tops[0].name}"')
        return tops[0]

    def _size(self, element: Element, using: tuple[str, ...], depth: int) -> _Size:
        """Measure the tree with its subtrees written out, so that one past the limits is refused at once."""
        name = self.subtree_called(element)
        if name in using:
            cycle = " -> ".join((*using[using.index(name) :], name))
            message = f"a subtree uses itself ({cycle}), and recursion is past the limits of a tree"
            raise FileError(element.position, message, "use Repeat to loop")
        if depth > MAX_TREE_DEPTH:
            parts = []
        elif name in self.trees:
            if name not in self._sizes:
                self._sizes[name] = self._size(self.trees[name].root, (*using, name), depth + 1)
            parts = [self._sizes[name]]
        else:
            parts = [self._size(child, using, depth + 1) for child in element.children]
        written = [element.tag, *(f"{key}{value.text}" for key, value in element.attributes.items())]
        size = _Size(
            1 + sum(part.nodes for part in parts),
            1 + max((part.levels for part in parts), default=0),
            sum(map(len, written)) + sum(part.characters for part in parts),
        )
        if depth + size.levels - 1 > MAX_TREE_DEPTH:
            message = f"the tree nests past the limit of {MAX_TREE_DEPTH} levels"
            raise FileError(element.position, message, "flatten it")
        if size.nodes > MAX_TREE_NODES or size.characters > MAX_FILE_BYTES:
            limit = f"{MAX_TREE_NODES:,} nodes or {MAX_FILE_BYTES >> 20} MiB"
            message = f"with its subtrees written out, the tree is over the limit of {limit}"
            raise FileError(element.position, message, "use a loop in place of repeated subtrees")
        return size


def _names_used(element: Element) -> Iterator[str]:
    for child in element.children:
        yield child.get("ID") if child.tag in SUBTREE_TAGS else child.tag
        yield from _names_used(child)
