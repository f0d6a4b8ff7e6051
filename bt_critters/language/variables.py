"""Blackboard variables and their types."""

from __future__ import annotations

import keyword
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple

from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.language.vectors import VECTOR_CLASSES, as_vector, vec2, vec3

RESERVED_NAMES = frozenset({"true", "false", "null", "now", "dt", "context", "shared", "random"})


class Type(NamedTuple):
    """A value's type. A list also has the type of its items, and the length it starts with if known."""

    name: str
    item: Type | None = None
    length: int | None = None

    def is_like(self, other: Type) -> bool:
        """Whether the two differ in nothing but a list's length."""
        return (self.name, self.item) == (other.name, other.item)

    def __str__(self) -> str:
        return f"list[{self.item}]" if self.item not in (None, OBJECT) else self.name


BOOL, INT, FLOAT, TEXT, OBJECT = (Type(name) for name in ("bool", "int", "float", "text", "object"))
NUMBERS = (BOOL, INT, FLOAT)
VEC2, VEC3, AGENT = Type("vec2"), Type("vec3"), Type("agent")
# How many numbers each has.
VECTORS = {VEC2: 2, VEC3: 3}
_SIMPLE = {simple.name: simple for simple in (BOOL, INT, FLOAT, TEXT, OBJECT, VEC2, VEC3, AGENT)}
TYPE_NAMES = {
    **_SIMPLE,
    "list": Type("list", OBJECT),
    **{f"list[{name}]": Type("list", item) for name, item in _SIMPLE.items()},
}
PYTHON_TYPES: dict[str, type] = {"bool": bool, "int": int, "float": float, "text": str}
_BY_PYTHON_TYPE = {kind: _SIMPLE[name] for name, kind in (PYTHON_TYPES | VECTOR_CLASSES).items()}
_EXACT_IN_A_FLOAT = 2**53
_EMPTY: dict[str, Any] = {"bool": False, "int": 0, "float": 0.0, "text": "", "list": [], "object": None}
_EMPTY |= {"vec2": vec2(0, 0), "vec3": vec3(0, 0, 0), "agent": None}


@dataclass(frozen=True)
class Variable:
    """A declared variable. `labels` lists texts it may hold on the machine, beyond those the tree names.

    An enum is text that `is_closed`: it holds one of its labels and nothing else. `was` is an earlier name.
    """

    name: str
    type: Type
    default: Any
    labels: tuple[str, ...] = ()
    position: Position | None = field(default=None, compare=False, repr=False)
    is_closed: bool = False
    was: str = ""

    def accepted(self, value: Any) -> Any:
        """`value` as this variable holds it. Raises ValueError if it cannot."""
        if self.is_closed and not (isinstance(value, str) and value in self.labels):
            raise ValueError(f"{value!r:.60} is not one of its labels; {suggest(str(value), self.labels)}")
        # A member of one of the host's own enums of text is held as its plain label, which can be saved.
        return str.__str__(value) if self.is_closed else convert(value, self.type)


def declare(
    name: str,
    default: Any = None,
    type_name: str | None = None,
    labels: Iterable[str] = (),
    position: Position | None = None,
) -> Variable:
    """Make a variable whose type is `type_name`, or else that of its default."""
    name = identifier(name, position)
    if type_name is not None and type_name not in TYPE_NAMES:
        raise FileError(position, f"unknown type `{type_name}`", suggest(type_name, TYPE_NAMES))
    declared = type_of(default) if type_name is None else TYPE_NAMES[type_name]
    try:
        default = convert(_EMPTY[declared.name] if default is None else default, declared)
    except ValueError as error:
        raise FileError(
            position,
            f"the default of `{name}` does not fit: {error}",
            "write true or false" if declared == BOOL else "change it or the type",
        ) from None
    if declared.item:
        declared = declared._replace(length=len(default))
    return Variable(name, declared, default, tuple(labels), position)


def declare_enum(
    name: str, labels: Iterable[str], default: str | None, position: Position | None
) -> Variable:
    """Text that is always one of `labels`, and by default the first."""
    labels = tuple(labels)
    if not labels or len(set(labels)) < len(labels):
        raise FileError(position, f"the enum `{name}` needs labels that differ", "write `enum: [idle, busy]`")
    if default is not None and default not in labels:
        raise FileError(
            position, f"the default of `{name}` is not one of its labels", suggest(default, labels)
        )
    return Variable(identifier(name, position), TEXT, default or labels[0], labels, position, is_closed=True)


def identifier(name: str, position: Position | None) -> str:
    """Check a name that expressions will use, and spell its accents as Python's parser does."""
    name = unicodedata.normalize("NFKC", name)
    if not name.isidentifier() or name.startswith("_"):
        fix = "use letters, digits and `_`, starting with a letter"
        raise FileError(position, f"`{name}` cannot be used as a name", fix)
    if keyword.iskeyword(name) or name.lower() in ("true", "false", "null") or name in RESERVED_NAMES:
        raise FileError(position, f"`{name}` already has a meaning in expressions", "choose another name")
    return name


def common_type(types: Iterable[Type]) -> Type:
    """The narrowest type that holds values of all these types."""
    distinct = set(types)
    if len(distinct) == 1:
        return distinct.pop()
    if distinct and distinct <= set(NUMBERS):
        return FLOAT if FLOAT in distinct else INT
    return OBJECT


def type_of(value: object) -> Type:
    if isinstance(value, list | tuple) and type(value) not in _BY_PYTHON_TYPE:
        item = common_type(map(type_of, value))
        return Type("list", OBJECT if item.item else item, len(value))
    return _BY_PYTHON_TYPE.get(type(value), OBJECT)


def convert(value: Any, target: Type) -> Any:
    """`value` as the `target` type. Raises ValueError if that would lose information."""
    kind, wanted = type(value), PYTHON_TYPES.get(target.name)
    if kind is int:
        if -_EXACT_IN_A_FLOAT <= value <= _EXACT_IN_A_FLOAT and (wanted is int or wanted is float):
            return wanted(value)
    elif kind is wanted:
        return value
    if target == OBJECT:
        return value
    if target in VECTORS:
        return as_vector(value, VECTOR_CLASSES[target.name])
    if target == AGENT:
        if value is None or (hasattr(value, "alive") and hasattr(type(value), "tick")):
            return value
        raise ValueError(f"{value!r:.60} is not an agent")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if target.item:
        if isinstance(value, list | tuple | range):
            return [convert(item, target.item) for item in value]
    elif target == TEXT:
        if isinstance(value, str):
            return value
    elif isinstance(value, int | float | Real):
        return _convert_number(value, target)
    raise ValueError(f"{value!r:.60} is not {'an' if target == INT else 'a'} {target}")


def _convert_number(value: Any, target: Type) -> Any:
    if target == FLOAT and not isinstance(value, int | Integral):
        return float(value)
    if not INT_MIN <= value <= INT_MAX:
        raise ValueError("this number is past the limit of a 64-bit int")
    converted = PYTHON_TYPES[target.name](value)
    if converted != value:
        raise ValueError(f"{value} would become {converted} as {'an' if target == INT else 'a'} {target}")
    return converted
