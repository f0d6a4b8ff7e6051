"""Nodes, and the definition that a tree file holds."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import is_
from typing import Any, NamedTuple

from bt_critters.base import extensions
from bt_critters.base.errors import Position
from bt_critters.language.dialect import PLAIN, Dialect
from bt_critters.language.events import EventType
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import ARGUMENT_FORMS, COMMON, ID, Form, NodeKind
from bt_critters.language.variables import Variable


class Case(NamedTuple):
    value: bool | int | float | str | None
    node: Node


@dataclass(frozen=True)
class Node:
    """An immutable node. `fields` maps its YAML keys, the kind's own among them, to their values.

    By the key's form, a value is an Expression, a bool, a str, a brain's Network, a Node, or a tuple
    of Nodes or of Cases.
    """

    kind: NodeKind
    fields: Mapping[str, Any]
    position: Position | None = field(default=None, compare=False, repr=False)

    @property
    def id(self) -> str:
        """Its lasting identity, if any. A kind of the host's own may use that key for something else."""
        written = self.fields.get("id")
        return written if isinstance(written, str) and self.kind.fields["id"] == ID else ""

    @property
    def name(self) -> str | None:
        return self.fields.get("name")

    @property
    def when(self) -> Expression | None:
        return self.fields.get("when")

    @property
    def value(self) -> Any:
        """What follows the kind's own key."""
        return self.fields.get(self.kind.name)

    @property
    def heading(self) -> str:
        """The kind with its argument, such as `check: health < 20` or `sequence`."""
        return f"{self.kind.name}: {self.value}" if self.kind.form in ARGUMENT_FORMS else self.kind.name

    @property
    def label(self) -> str:
        """A node with a clean-up is known by what it does, and not by the word `finally`."""
        return self.name or (self.children[0].label if self.kind.cleans_up else self.heading)

    @cached_property
    def branches(self) -> tuple[tuple[str, Node], ...]:
        """The children in order, each with its role: `then`, a case's value, or nothing."""
        branches: list[tuple[str, Node]] = []
        for key, spec in self.kind.fields.items():
            if key not in self.fields:
                continue
            value = self.fields[key]
            if spec.form is Form.NODE:
                is_only = key == "child" or (key == self.kind.name and not self.kind.cleans_up)
                branches.append(("" if is_only else key, value))
            elif spec.form is Form.NODES:
                branches.extend(("", child) for child in value)
            elif spec.form is Form.CASES:
                branches.extend((spell(case.value), case.node) for case in value)
        return tuple(branches)

    @property
    def children(self) -> tuple[Node, ...]:
        return tuple(child for _, child in self.branches)

    def walk(self) -> Iterator[Node]:
        """This node and all under it, parents first. A subtree that is used is not entered."""
        yield self
        for _, child in self.branches:
            yield from child.walk()

    def with_fields(self, **fields: Any) -> Node:
        return Node(self.kind, {**self.fields, **fields}, self.position)

    def with_children(self, children: Iterable[Node]) -> Node:
        """A copy with these in place of `children`. A list of nodes takes all that are left."""
        remaining, fields = iter(children), dict(self.fields)
        for key, spec in self.kind.fields.items():
            if key in fields and spec.form is Form.NODE:
                fields[key] = next(remaining)
            elif key in fields and spec.form is Form.NODES:
                fields[key] = tuple(remaining)
            elif key in fields and spec.form is Form.CASES:
                fields[key] = tuple([Case(case.value, next(remaining)) for case in fields[key]])
        return Node(self.kind, fields, self.position)

    def rewritten(self, rewrite: Callable[[Node], Node]) -> Node:
        """A copy in which `rewrite` has been applied to every node, parents first. It may be `self`."""
        node = rewrite(self)
        children = [child.rewritten(rewrite) for child in node.children]
        return node if all(map(is_, children, node.children)) else node.with_children(children)


@dataclass(frozen=True)
class Subtree:
    """A reusable tree. `params` maps each parameter to its default, or to None if it must be given."""

    name: str
    params: Mapping[str, Expression | None]
    root: Node
    position: Position | None = field(default=None, compare=False, repr=False)
    locals: Mapping[str, Variable] = field(default_factory=dict)


@dataclass(frozen=True)
class CritterHeader:
    """A critter's species and starting attributes, already checked and with defaults filled in."""

    species: str
    memsize: int = 7
    defense: int = 1
    offense: int = 1
    size: int = 1
    energy: int = 250
    posture: int = 0


@dataclass(frozen=True)
class Definition:
    """Everything that a tree file says, with its includes merged in. `critter` marks a critter's tree."""

    name: str
    root: Node
    blackboard: Mapping[str, Variable] = field(default_factory=dict)
    shared: Mapping[str, Variable] = field(default_factory=dict)
    subtrees: Mapping[str, Subtree] = field(default_factory=dict)
    critter: CritterHeader | None = None
    description: str = ""
    events: Mapping[str, EventType] = field(default_factory=dict)
    groups: Mapping[str, Mapping[str, Variable]] = field(default_factory=dict)

    @property
    def all_groups(self) -> Mapping[str, Mapping[str, Variable]]:
        """The variables of `shared` and of each further group, by the name that expressions give it."""
        return {"shared": self.shared, **self.groups}

    @cached_property
    def all_shared(self) -> Mapping[str, Variable]:
        """The variables of every group, each under its `shared_key`."""
        return {
            shared_key(group, name): variable
            for group, variables in self.all_groups.items()
            for name, variable in variables.items()
        }

    @cached_property
    def uses_groups(self) -> bool:
        """Whether it matters which groups an agent is in."""
        return bool(self.shared or self.groups or self.events)

    @property
    def dialect(self) -> Dialect:
        return extensions.installed.critter_dialect if self.critter else PLAIN

    def nodes(self) -> Iterator[Node]:
        """Each node as it is written, in the tree and in every subtree."""
        for root in (self.root, *(subtree.root for subtree in self.subtrees.values())):
            yield from root.walk()

    def rewritten(self, rewrite: Callable[[Node], Node]) -> Definition:
        """A copy in which `rewrite` has been applied to every node, in the order of `nodes`."""
        root = self.root.rewritten(rewrite)
        subtrees = {name: replace(it, root=it.root.rewritten(rewrite)) for name, it in self.subtrees.items()}
        return replace(self, root=root, subtrees=subtrees)


def wrapped(kind: NodeKind, value: Any, node: Node) -> Node:
    """`node` with the key of a kind that `wraps`. The name, guard and the like move to the wrapper."""
    inner = {
        key: held for key, held in node.fields.items() if node.kind.fields.get(key) not in (None, *COMMON)
    }
    outer = {key: held for key, held in node.fields.items() if key not in inner}
    child = Node(node.kind, inner, node.position)
    return Node(kind, {**outer, "child": child, kind.name: value}, node.position)


def shared_key(group: str, name: str) -> str:
    """`gold` for `shared.gold`, and `colony.stock` for a further group's variable."""
    return name if group == "shared" else f"{group}.{name}"


def group_and_name(key: str) -> tuple[str, str]:
    """Undoes `shared_key`."""
    group, _, name = key.rpartition(".")
    return group or "shared", name


def spell(value: object) -> str:
    """A value as an author would write it."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(value)
