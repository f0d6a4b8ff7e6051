"""Gathers the trees of an XML file, of those that it includes, and of those around it that it calls."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bt_critters.base.errors import FileError, Finding, Findings, Source, suggest
from bt_critters.base.files import read_source
from bt_critters.base.limits import MAX_FILE_BYTES, MAX_TREE_DEPTH, MAX_TREE_NODES
from bt_critters.bridges.btcpp.libraries import XmlLibrary, is_since_lyrical, library_of, stated
from bt_critters.bridges.btcpp.models import NodeModels
from bt_critters.bridges.btcpp.searching import Folders
from bt_critters.bridges.btcpp.xml import SUBTREE_TAGS, Element, parse_xml
from bt_critters.language.reading import XmlChoices

# A project may keep each tree in a file of its own.
MAX_XML_FILES = 1_000

_SECTIONS = ("BehaviorTree", "TreeNodesModel", "include")
_MOST_NAMES = 12


class XmlTree(NamedTuple):
    """A `BehaviorTree` element, with the library that its file was written for."""

    name: str
    element: Element
    library: XmlLibrary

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
    """`mains` has the tree to run. If nothing tells which that is, it has several, and `doubt` says so.

    `wraps` is whether Nav2's RoundRobin goes round when it does not say, or None if that is not known.
    """

    models_class = NodeModels

    def __init__(
        self, source: Source, findings: Findings, choices: XmlChoices, leaves: Mapping[str, Any] | None
    ) -> None:
        self.models = self.models_class(leaves)
        self.folders = Folders(source, choices.search)
        self.doubt: Finding | None = None
        self._stated, self.wraps = stated(choices.written_for)
        self._findings = findings
        self._given: dict[str, list[XmlTree]] = {}
        self._found: dict[str, list[XmlTree]] = {}
        self._trees: dict[str, XmlTree | None] = {}
        self._opened = {Path(source.name).resolve()}
        self._sizes: dict[str, _Size] = {}
        root = parse_xml(source)
        self._library = self._read(root, "btcpp3", self._given)
        self.mains = self._mains(root, choices.main)
        for main in self.mains:
            self._size(main.root, (main.name,), 1)

    @property
    def names(self) -> list[str]:
        return [*self._given, *self._found]

    def tree(self, name: str) -> XmlTree | None:
        """The tree of this ID in the file or its includes, or else in the folders."""
        if name not in self._trees:
            for path in () if name in self._given else self.folders.defining(name):
                self._open(path, self._library, self._found)
            found = self._given.get(name) or self._found.get(name, [])
            for other in found[1:]:
                if other.root.content != (first := found[0]).root.content:
                    message = f"there is already a different tree named `{name}`, at {first.element.position}"
                    fix = "give each an ID of its own" if name in self._given else "`<include>` the right one"
                    raise FileError(other.element.position, message, fix)
            self._trees[name] = next(iter(found), None)
        return self._trees[name]

    def subtree_called(self, element: Element, caller: str) -> str | None:
        """The ID that an element in the tree `caller` calls. Version 3 lets a tree's ID stand as a node's."""
        if element.tag in SUBTREE_TAGS:
            return element.require("ID").text
        name = element.node_id
        if name not in self._given or name == caller or element.children:
            return None
        is_own_node = name in self.models and self.models.tag(name) != "SubTree"
        return name if self._given[name][0].library == "btcpp3" and not is_own_node else None

    def library_for(self, root: Element, inherited: XmlLibrary) -> XmlLibrary:
        return self._stated or library_of(root, self.models, self._findings) or inherited

    def _read(self, root: Element, inherited: XmlLibrary, trees: dict[str, list[XmlTree]]) -> XmlLibrary:
        if root.tag != "root":
            message = f"a BehaviorTree.CPP file starts with `root`, not `{root.tag}`"
            raise FileError(root.position, message, 'put it inside <root BTCPP_format="4">')
        for key, attribute in root.attributes.items():
            for known in ("BTCPP_format", "main_tree_to_execute"):
                if key != known and key.lower() == known.lower():
                    raise FileError(attribute.key_position, f"`root` has no `{key}`", f"write `{known}`")
        for section in root.children:
            if section.tag == "TreeNodesModel":
                self.models.add(section)
        library = self.library_for(root, inherited)
        if self.wraps is None and is_since_lyrical(root):
            self.wraps = False
        for section in root.children:
            if section.tag == "BehaviorTree":
                name = section.get("ID", "tree")
                trees.setdefault(name, []).append(XmlTree(name, section, library))
            elif section.tag.lower() in ("include", "import"):
                self._include(section, library, trees)
            elif section.tag != "TreeNodesModel":
                fix = suggest(section.tag, _SECTIONS, "if it is a node, put it inside a BehaviorTree")
                self._findings.warn(section.position, f"`{section.tag}` is ignored under `root`", fix)
        return library

    def _include(self, element: Element, library: XmlLibrary, trees: dict[str, list[XmlTree]]) -> None:
        written = element.require(next((key for key in ("src", "file") if key in element.attributes), "path"))
        name, package = written.text.replace("\\", "/"), element.get("ros_pkg")
        if path := self.folders.included(name, Path(element.position.source.name).parent, package):
            self._open(path, library, trees)
        else:
            message = f"this include is left out: there is no file {name}" + f" in {package}" * bool(package)
            fix = "give its path from this file's folder, or name its folder in `search` or --search"
            self._findings.warn(written.position, message, fix)

    def _open(self, path: Path, library: XmlLibrary, trees: dict[str, list[XmlTree]]) -> None:
        if path.resolve() not in self._opened:
            self._opened.add(path.resolve())
            source = read_source(path)
            if len(self._opened) > MAX_XML_FILES:
                raise FileError(
                    source.at(), f"this is over the limit of {MAX_XML_FILES:,} files", "merge some"
                )
            self._read(parse_xml(source), library, trees)

    def _mains(self, root: Element, chosen: str | None) -> list[XmlTree]:
        written = None if chosen else root.attributes.get("main_tree_to_execute")
        if name := chosen or (written and written.text):
            if main := self.tree(name):
                return [main]
            fix = suggest(name, self._given, f"use one of: {_some(list(self._given))}")
            raise FileError(
                written.position if written else root.position, f"there is no tree named `{name}`", fix
            )
        if not self._given:
            raise FileError(root.position, "this file has no `BehaviorTree`", "add one, with a node in it")
        every = [tree for trees in self._given.values() for tree in trees]
        called = {
            node.node_id for tree in every for node in tree.element.descendants() if node.node_id != tree.name
        }
        own = [tree for tree in every if tree.element.position.source is root.position.source] or every
        names = list(dict.fromkeys(tree.name for tree in own))
        tops = [name for name in names if name not in called] or names
        if len(tops) > 1:
            fix = f'pick one with bt.load(..., main="{tops[0]}"), with --main, or with main_tree_to_execute'
            message = f"this file does not say which tree is the main one, so it cannot be run: {_some(tops)}"
            self.doubt = Finding(root.position, message, fix)
        return [tree for name in tops if (tree := self.tree(name))]

    def _size(self, element: Element, using: tuple[str, ...], depth: int) -> _Size:
        """Measure the tree with its subtrees written out, so that one past the limits is refused at once."""
        name = self.subtree_called(element, using[-1])
        if name in using:
            cycle = " -> ".join((*using[using.index(name) :], name))
            message = f"a subtree uses itself ({cycle}), and recursion is past the limits of a tree"
            raise FileError(element.position, message, "use Repeat to loop")
        if depth > MAX_TREE_DEPTH:
            parts = []
        elif name and (tree := self.tree(name)):
            if name not in self._sizes:
                self._sizes[name] = self._size(tree.root, (*using, name), depth + 1)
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


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + ", ..." * (len(names) > _MOST_NAMES)
