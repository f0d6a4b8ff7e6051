"""What can be read off a Plan without running it, including whether the model knows all that is in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

from bt_critters.compiler.plan import Assign, Block, Call, Plan, Rescue, Routine, Send, Start
from bt_critters.compiler.values import Cell, Const, Device, Op, Query, Value, Var, Watch
from bt_critters.language.variables import OBJECT, VECTORS

# The fields whose meaning the model has. A part with any other field in use may do anything.
_FAMILIAR = {
    "Assign": "target value site is_locked",
    "Start": "leaf arguments keywords slot site",
    "Halt": "places pointer actions_only site",
    "Note": "event value site",
    "Jump": "targets",
    "Branch": "targets condition site",
    "Call": "targets leaf arguments keywords slot site",
    "Act": "targets action arguments forced site",
    "Send": "event values to site",
    "Drop": "queue count site",
    "Run": "targets routine site",
    "Rescue": "targets routine answers place names caught site",
    "Finish": "targets status",
    "Block": "statements exit number",
    "Const": "value type unrounded",
    "Var": "variable shared type group",
    "Op": "name arguments type unrounded",
    "Query": "leaf arguments keywords type is_compared",
    "Device": "name arguments type",
    "Watch": "event value type",
}
_OF_LISTS = ("index", "len", "contains", "object_items", "object_sum", "object_min", "object_max")


def is_familiar(part: object) -> bool:
    """A cell is just a place to keep a value, whatever else is noted of it."""
    kind: Any = type(part)
    if kind is Cell:
        return True
    return kind.__name__ in _FAMILIAR and not any(
        _is_in_use(getattr(part, it)) for it in _strange_fields(kind)
    )


def _is_in_use(field: object) -> bool:
    return isinstance(field, Value) or bool(field) or type(field) is int


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind)) if is_dataclass(kind) else tuple(kind.__slots__)


@cache
def _strange_fields(kind: Any) -> set[str]:
    return set(_field_names(kind)) - set(_FAMILIAR[kind.__name__].split())


def has_hidden_code(plan: Plan) -> bool:
    """Whether a Plan keeps blocks anywhere that the model does not look."""

    def holds_blocks(held: object) -> bool:
        items = held.values() if isinstance(held, dict) else held if isinstance(held, list | tuple) else ()
        return isinstance(held, Block | Routine) or any(map(holds_blocks, items))

    return any(holds_blocks(held) for name, held in vars(plan).items() if name not in ("blocks", "routines"))


def values_in(part: object) -> Iterator[Value]:
    """The values within a statement, an exit or a value, at any depth."""
    kind: Any = type(part)
    for name in _field_names(kind):
        held = getattr(part, name) if name != "unrounded" else None
        for item in held if isinstance(held, tuple | list) else (held,):
            if isinstance(item, Value):
                yield item
                yield from values_in(item)


def unwatched(value: Value) -> Value:
    return unwatched(value.value) if isinstance(value, Watch) else value


def name_of(variable: Var) -> str:
    """As an expression writes it."""
    return f"{variable.group}.{variable.variable.name}" if variable.shared else variable.variable.name


def _variables_among(values: Iterable[Value]) -> set[str]:
    return {name_of(it) for it in map(unwatched, values) if isinstance(it, Var)}


def holder_of(target: Value) -> Value:
    """The variable or cell that a write to `target` changes."""
    is_item = isinstance(target, Op) and target.name == "index"
    return holder_of(target.arguments[0]) if is_item and isinstance(target, Op) else unwatched(target)


def is_port(value: Value, plan: Plan) -> bool:
    return (
        isinstance(value, Query) and value.leaf.name == "port" and value.leaf is not plan.leaves.get("port")
    )


class PlanSurvey:
    """`calls` maps a place to its Call. `ports` maps a place to the variables that it lets a leaf write.

    Those under None are kept where any leaf may get them. With `bare_ports`, as in XML that has no model of
    its leaves, a variable that is simply passed to an action counts too.
    """

    def __init__(self, plan: Plan, bare_ports: bool = False) -> None:
        self.parts: list[Any] = [
            part for block in plan.all_blocks for part in (*block.statements, block.exit)
        ]
        self.assignments = [part for part in self.parts if isinstance(part, Assign)]
        self.calls = {part.site.place.index: part for part in self.parts if isinstance(part, Call)}
        holders = [holder_of(assignment.target) for assignment in self.assignments]
        self.written = {name_of(holder) for holder in holders if isinstance(holder, Var)}
        self.rescues = any(isinstance(part, Rescue) for part in self.parts)
        self.sent = {part.event.name for part in self.parts if isinstance(part, Send)}
        self.writes_items = any(isinstance(assignment.target, Op) for assignment in self.assignments)
        self.ports: dict[int | None, set[str]] = defaultdict(set)
        self.constants: list[Any] = []
        self.with_variable_arguments: set[str] = set()
        self.passed: dict[str, set[str]] = defaultdict(set)
        # All variables but those that are only ever passed to actions as they are.
        self.used: set[str] = set()
        self.read: set[str] = set()
        self.takes_objects_as_lists = False
        for part in self.parts:
            for value in values_in(part):
                if isinstance(value, Query):
                    self.passed[value.leaf.name] |= _variables_among(value.arguments)
                if isinstance(value, Const) and not self.is_argument(part):
                    self.constants.append(value.value)
                elif (
                    isinstance(value, Op)
                    and value.arguments
                    and value.arguments[value.name == "contains"].type == OBJECT
                ):
                    is_made_a_list = value.name == "convert" and (
                        bool(value.type.item) or value.type in VECTORS
                    )
                    self.takes_objects_as_lists |= is_made_a_list or value.name in _OF_LISTS
                elif isinstance(value, Var) and value is not getattr(part, "target", None):
                    self.read.add(name_of(value))
                elif isinstance(value, Query) and is_port(value, plan):
                    self._add_port(part, value)
                elif isinstance(value, Query | Device) and not all(
                    isinstance(it, Const) for it in value.arguments
                ):
                    self.with_variable_arguments.add(
                        value.leaf.name if isinstance(value, Query) else value.name
                    )
            given = (
                []
                if not self.is_argument(part)
                else [part.value]
                if isinstance(part, Assign)
                else part.arguments
            )
            worked_out = [it for it in given if not isinstance(unwatched(it), Var)]
            self.used |= _variables_among(
                it for root in (worked_out if given else [part]) for it in values_in(root)
            )
            if given:
                passed = _variables_among(given)
                self.passed[self.calls[part.site.place.index].leaf.name] |= passed
                self.ports[part.site.place.index] |= passed if bare_ports else set()

    def is_argument(self, part: object) -> bool:
        """Whether a part does nothing but work out what an action is passed."""
        if not isinstance(part, Assign | Start | Call) or part.site.place.index not in self.calls:
            return False
        is_own = part.site.expression is self.calls[part.site.place.index].site.expression
        return is_own and (not isinstance(part, Assign) or isinstance(part.target, Cell))

    def _add_port(self, part: Any, port: Query) -> None:
        name = ".".join(it.value for it in reversed(port.arguments) if isinstance(it, Const))
        self.ports[part.site.place.index if self.is_argument(part) else None].add(name)
