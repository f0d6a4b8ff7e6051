"""How a kind of node is described. One table of these drives parsing, the schema, drawing and meaning."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

from bt_critters.base import extensions

if TYPE_CHECKING:
    from bt_critters.base.documents import Value
    from bt_critters.base.errors import Finding
    from bt_critters.compiler.lowering import Lowering

Family = Literal[
    "condition", "action", "constant", "sequence", "selector", "parallel", "choice", "decorator", "subtree"
]


class Form(Enum):
    """What a key's value looks like."""

    NOTHING = "nothing: the kind is a bare word"
    CONDITION = "a condition"
    EXPRESSION = "an expression"
    DURATION = "a duration"
    COUNT = "a whole number"
    ASSIGNMENTS = "assignments"
    CALL = "a name or a call"
    LOOP = "`item in items`"
    FLAG = "true or false"
    TEXT = "text"
    BRAIN = "a brain file, or a brain written in place"
    NAMES = "a list of names"
    NUMBERS = "a mapping of names to numbers"
    NODE = "a node"
    NODES = "a list of nodes"
    CASES = "a mapping of values to nodes"


ARGUMENT_FORMS = frozenset(Form) - {Form.NOTHING, Form.NODE, Form.NODES, Form.CASES}


@dataclass(frozen=True)
class Field:
    """A key that a node may have.

    `words` are the only values of a TEXT, the extra ones of a COUNT, or the names in a NUMBERS.
    """

    key: str
    form: Form
    description: str
    required: bool = False
    words: tuple[str, ...] = ()


NAME = Field("name", Form.TEXT, "A label for diagrams, traces and messages.")
ID = Field("id", Form.TEXT, "A lasting identity, by which saves and reloads know the node.")
WHEN = Field(
    "when", Form.CONDITION, "A guard, tested on every tick. When false, the node is halted and fails."
)
COMMON = (ID, NAME, WHEN)
CHILD = Field("child", Form.NODE, "The node to run.", required=True)


@dataclass(frozen=True)
class NodeKind:
    """A kind of node: its key, the form of that key's value, its other keys, and its meaning.

    `lower` writes the meaning, once for both back ends. `child_options` are keys that this kind's
    children may carry, such as `score`. A `reactive` kind reconsiders its children on every tick.
    `read` reads the value of a BRAIN key. A kind with a `refusal` stands for a node that cannot be written.
    The key of a kind that `wraps` may be added to any node, which becomes its `child`. The value of one that
    `cleans_up` is a node that nothing outside it can halt.
    """

    name: str
    family: Family
    form: Form = field(repr=False)
    summary: str = field(repr=False)
    lower: Callable[[Lowering], None] = field(repr=False)
    options: tuple[Field, ...] = field(default=(), repr=False)
    child_options: tuple[Field, ...] = field(default=(), repr=False)
    words: tuple[str, ...] = field(default=(), repr=False)
    reactive: bool = field(default=False, repr=False)
    read: Callable[[Value], Any] | None = field(default=None, repr=False)
    refusal: Finding | None = field(default=None, repr=False)
    wraps: bool = field(default=False, repr=False)
    cleans_up: bool = field(default=False, repr=False)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Go to worker processes by name, because `node_kind` leaves a kind in its function's place."""
        module, name = self.lower.__module__, getattr(self.lower, "__qualname__", "")
        if getattr(sys.modules.get(module), name, None) is self:
            return resolve_name, (f"{module}:{name}",)
        return super().__reduce_ex__(protocol)

    @property
    def binds_names(self) -> bool:
        """Whether its children may use names that only it gives them, as those of `for_each` and `on` do."""
        return self.form in (Form.LOOP, Form.CALL)

    @cached_property
    def fields(self) -> dict[str, Field]:
        """Every key of such a node, in the order that it is written."""
        own = Field(self.name, self.form, self.summary, self.form is not Form.NOTHING, self.words)
        keys = (*self.options, own) if self.cleans_up else (own, *self.options)
        return {field.key: field for field in (*COMMON, *keys)}


def standard_kinds() -> Mapping[str, NodeKind]:
    """The core kinds, with those that brains and the bridges add."""
    return extensions.installed.kinds


def node_kind(
    name: str,
    family: Family,
    form: Form,
    *options: Field,
    child_options: tuple[Field, ...] = (),
    words: tuple[str, ...] = (),
    reactive: bool = False,
    read: Callable[[Value], Any] | None = None,
    wraps: bool = False,
    cleans_up: bool = False,
) -> Callable[[Callable[[Lowering], None]], NodeKind]:
    """Make a kind of node from the function that writes its meaning. The docstring is its summary."""

    def define(lower: Callable[[Lowering], None]) -> NodeKind:
        summary = " ".join((lower.__doc__ or name).split())
        kind = NodeKind(name, family, form, summary, lower, options, child_options, words, reactive, read)
        return replace(kind, wraps=wraps, cleans_up=cleans_up)

    return define
