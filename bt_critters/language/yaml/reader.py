"""Reads a YAML tree file, with the files that it includes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bt_critters.base import extensions
from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Sequence,
    Value,
    check_format,
    expect_mapping,
    expect_scalar,
    is_blank,
    parse_document,
    plain,
)
from bt_critters.base.errors import FileError, Findings, Source
from bt_critters.base.files import neighbour, read_source
from bt_critters.base.limits import MAX_INCLUDED_FILES
from bt_critters.language.events import EventType
from bt_critters.language.expressions import Expression, parse_expression
from bt_critters.language.file_kinds import TREE_KINDS, kind_by_keys, wrong_kind
from bt_critters.language.kinds import NodeKind, standard_kinds
from bt_critters.language.nodes import CritterHeader, Definition, Node, Subtree
from bt_critters.language.variables import Variable, declare, identifier
from bt_critters.language.yaml.declarations import read_event, read_variable
from bt_critters.language.yaml.nodes import NodeReader

FORMAT_VERSION = 1
FILE_KEYS = {
    "format": "The version of the file format. It may be left out.",
    "name": "The tree's name. The default is the file's.",
    "description": "What the tree is for.",
    "include": "Files whose subtrees and variables this one may use. Their `tree` is a subtree too.",
    "critter": "Makes this a critter, and gives its species and starting attributes.",
    "blackboard": "Each agent's own variables, with their defaults.",
    "shared": "Variables common to a group of agents, read as `shared.name`.",
    "groups": "Further sets of shared variables, each read by its own name, as in `colony.stock`.",
    "events": "What can be sent to an agent, each with the types of its fields.",
    "subtrees": "Named trees for `use`, each with a `tree` and optional `params` and `locals`.",
    "params": "The parameters of this file's `tree`, for files that include it.",
    "locals": "Variables of this file's `tree` that are fresh for each run of it.",
    "tree": "The root node.",
}


def read_yaml_tree(
    source: Source,
    findings: Findings,
    kinds: Iterable[NodeKind] = (),
    library: bool = False,
    energy_per_size: int = 500,
) -> Definition:
    """Faults in single nodes go to `findings`. A `library` file need not have a `tree`."""
    reader = _FileReader(
        NodeReader({**standard_kinds(), **{kind.name: kind for kind in kinds}}, findings), findings
    )
    document = _open(source)
    name = _name(document, source)
    root = reader.read(document, (Path(source.name).resolve(),))
    if root is None and not library:
        fix = "add `tree:` with the root node under it"
        fix += f", or pick a subtree with `main`: {', '.join(reader.subtrees):.200}" * bool(reader.subtrees)
        raise FileError(document.position, "this file has no `tree`", fix)
    if root is not None and document.entries.keys() & {"params", "locals"}:
        # Run on its own, such a file is its tree with the default arguments.
        subtree = reader.add_tree_as_subtree(document, source, root)
        root = Node(standard_kinds()["use"], {"use": parse_expression(subtree, root.position)}, root.position)
    description = document.entries.get("description")
    return Definition(
        name,
        root or Node(standard_kinds()["success"], {}, document.position),
        reader.blackboard,
        reader.groups.pop("shared"),
        reader.subtrees,
        _critter(
            document,
            name,
            findings,
            [*filter(None, [root]), *(subtree.root for subtree in reader.subtrees.values())],
            energy_per_size,
        ),
        expect_scalar(description, "`description`").text if description else "",
        reader.events,
        reader.groups,
    )


def _open(source: Source) -> Mapping:
    document = expect_mapping(
        parse_document(source), "a tree file", "`tree:` with the root node under it"
    ).folded()
    if (kind := kind_by_keys(document.keys)) and kind not in TREE_KINDS:
        raise wrong_kind(source, kind, "a tree")
    check_format(document, FORMAT_VERSION, "tree files")
    misplaced = next((key for name, key in document.keys.items() if name in standard_kinds()), None)
    if misplaced:
        raise FileError(
            misplaced.position, f"`{misplaced.text}` is outside the tree", "indent it under `tree:`"
        )
    document.allow_only(FILE_KEYS, "a tree file")
    return document


def _name(document: Mapping, source: Source) -> str:
    if "name" in document.entries:
        return expect_scalar(document.entries["name"], "`name`").text
    return "tree" if source.name.startswith("<") else Path(source.name).stem


def _critter(
    document: Mapping, name: str, findings: Findings, roots: list[Node], energy_per_size: int
) -> CritterHeader | None:
    if "critter" not in document.entries:
        return None
    header: CritterHeader = extensions.installed.read_critter_header(
        expect_mapping(document.entries["critter"], "`critter`", "`critter: {size: 1}`"),
        name,
        findings,
        roots,
        energy_per_size,
    )
    return header


class _FileReader:
    """Gathers the variables and subtrees of a file and of all that it includes."""

    def __init__(self, nodes: NodeReader, findings: Findings) -> None:
        self.blackboard: dict[str, Variable] = {}
        self.groups: dict[str, dict[str, Variable]] = {"shared": {}}
        self.events: dict[str, EventType] = {}
        self.subtrees: dict[str, Subtree] = {}
        self._nodes = nodes
        self._findings = findings
        self._included: set[Path] = set()

    def read(self, document: Mapping, chain: tuple[Path, ...]) -> Node | None:
        self._variables(document, "blackboard", self.blackboard)
        self._variables(document, "shared", self.groups["shared"])
        for key, _ in _entries(document, "groups", "`colony: {stock: 0}` lines"):
            with self._findings.catching():
                self._group(key, expect_mapping(document.entries["groups"], "", ""))
        for key, value in _entries(document, "events", "`damaged: {amount: int}` lines"):
            self._event(key, value)
        includes = document.entries.get("include")
        if includes and not is_blank(includes):
            for entry in includes.items if isinstance(includes, Sequence) else [includes]:
                self._include(expect_scalar(entry, "an included file"), chain)
        for key, value in _entries(document, "subtrees", "`name: node` lines"):
            self._subtree(key, value)
        return self._nodes.read(document.entries["tree"]) if "tree" in document.entries else None

    def add_tree_as_subtree(self, document: Mapping, source: Source, root: Node) -> str:
        name = "".join(letter if letter.isalnum() else "_" for letter in _name(document, source))
        params, own = _params(document), self._variables(document, "locals", {})
        self._add(Subtree(identifier(name, document.position), params, root, document.position, own))
        return name

    def _variables(self, owner: Mapping, section: str, declared: dict[str, Variable]) -> dict[str, Variable]:
        for key, value in _entries(owner, section, "`name: default` lines"):
            with self._findings.catching():
                self._declare(declared, key, value)
        return declared

    def _group(self, key: Scalar, groups: Mapping) -> None:
        self._variables(groups, key.text, self.groups.setdefault(identifier(key.text, key.position), {}))

    def _event(self, key: Scalar, value: Value) -> None:
        event = read_event(key, value)
        if (earlier := self.events.setdefault(event.name, event)) != event:
            message = f"this event is declared as {earlier} at {earlier.position}"
            raise FileError(key.position, message, "give both the same fields, or rename one")

    def _declare(self, declared: dict[str, Variable], key: Scalar, value: Value) -> None:
        try:
            variable = read_variable(key, value)
        except FileError:
            # Keep the name known, so that its uses raise no errors of their own.
            declared.setdefault(key.text, declare(key.text, position=key.position))
            raise
        earlier = declared.setdefault(variable.name, variable)
        if not earlier.type.is_like(variable.type):
            message = f"`{variable.name}` is {variable.type} here, but {earlier.type} at {earlier.position}"
            raise FileError(key.position, message, "give both the same type, or rename one")

    def _include(self, entry: Scalar, chain: tuple[Path, ...]) -> None:
        path = neighbour(entry.text.replace("\\", "/"), entry.position)
        resolved = path.resolve()
        if resolved in chain:
            cycle = " -> ".join(link.name for link in (*chain[chain.index(resolved) :], resolved))
            message = f"these files include each other ({cycle}), and a cycle is past the limits of a tree"
            raise FileError(entry.position, message, "move what they share into a third file")
        if resolved in self._included:
            return
        self._included.add(resolved)
        if len(self._included) > MAX_INCLUDED_FILES:
            raise FileError(
                entry.position, f"this is over the limit of {MAX_INCLUDED_FILES} included files", "merge some"
            )
        included = read_source(path)
        document = _open(included)
        if root := self.read(document, (*chain, resolved)):
            self.add_tree_as_subtree(document, included, root)

    def _subtree(self, key: Scalar, value: Value) -> None:
        params: dict[str, Expression | None] = {}
        own: dict[str, Variable] = {}
        if isinstance(value, Mapping):
            value = value.folded()
            params, own = _params(value), self._variables(value, "locals", {})
            if "tree" in value.entries:
                value.allow_only(("params", "locals", "tree"), "a subtree")
                value = value.entries["tree"]
            else:
                node_keys = {
                    name: key for name, key in value.keys.items() if name not in ("params", "locals")
                }
                value = replace(
                    value, entries={name: value.entries[name] for name in node_keys}, keys=node_keys
                )
        self._add(
            Subtree(identifier(key.text, key.position), params, self._nodes.read(value), key.position, own)
        )

    def _add(self, subtree: Subtree) -> None:
        if earlier := self.subtrees.get(subtree.name):
            message = f"there is already a subtree named `{subtree.name}`, at {earlier.position}"
            raise FileError(subtree.position, message, "rename one")
        self.subtrees[subtree.name] = subtree


def _entries(document: Mapping, key: str, example: str) -> list[tuple[Scalar, Value]]:
    if key not in document.entries:
        return []
    mapping = expect_mapping(document.entries[key], f"`{key}`", example)
    return list(zip(mapping.keys.values(), mapping.entries.values(), strict=True))


def _params(owner: Mapping) -> dict[str, Expression | None]:
    """Parameters as a mapping of defaults, or as a list of names and such mappings."""
    written = owner.entries.get("params")
    params: dict[str, Expression | None] = {}
    for item in written.items if isinstance(written, Sequence) else [written] if written else []:
        if isinstance(item, Scalar) and not is_blank(item):
            params[identifier(item.text, item.position)] = None
            continue
        mapping = expect_mapping(item, "`params`", "`params: {speed: 1}`")
        for key, default in zip(mapping.keys.values(), mapping.entries.values(), strict=True):
            params[identifier(key.text, key.position)] = _default(default)
    return params


def _default(value: Value) -> Expression | None:
    """A default is data, as on the blackboard. A key with nothing after it has none."""
    if isinstance(value, Scalar) and not value.text and not value.quoted:
        return None
    return parse_expression(repr(plain(value)), value.position)
