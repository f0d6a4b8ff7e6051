"""BehaviorTree.CPP's blackboards, one for each use of a subtree, as the variables of one agent."""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bt_critters.base.errors import Findings, Position
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.language.expressions import LITERAL_WORDS
from bt_critters.language.nodes import spell
from bt_critters.language.variables import (
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    OBJECT,
    RESERVED_NAMES,
    TEXT,
    Type,
    Variable,
    common_type,
    declare,
    type_of,
)

_RESULTS = {
    "bool": BOOL,
    "btcpp_equal": BOOL,
    "btcpp_text": TEXT,
    "bit_and": INT,
    "bit_or": INT,
    "bit_xor": INT,
}
_MOST_NAMES_IN_A_WARNING = 8


def python_name(text: str, reserved: frozenset[str] = RESERVED_NAMES) -> str:
    """`text` if expressions can use it as a name; otherwise the nearest that they can."""
    text = unicodedata.normalize("NFKC", text)
    name = "".join(letter if f"a{letter}".isidentifier() else "_" for letter in text)
    if name.startswith("_"):
        name = name.strip("_") + "_"
    if not name[:1].isidentifier() or name.startswith("_"):
        name = f"n{name}"
    return (
        f"{name}_" if keyword.iskeyword(name) or name in reserved or name.lower() in LITERAL_WORDS else name
    )


class Names:
    """Gives out names that are all different."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def fresh(self, text: str) -> str:
        name = stem = python_name(text)
        while self._uses[name]:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._uses[name] += 1
        return name


@dataclass
class _Entry:
    """What the tree does with a key. It is `open` if a leaf may write it, with any value.

    It is `watched` if a node must tell whether it has a value. `spelt` has each literal put in it that spells
    a number or a truth, by that value. `copies` are the keys that it is copied to or from.
    """

    position: Position
    preset: Any = None
    created: bool = False
    open: bool = False
    watched: bool = False
    is_text: bool = False
    spelt: dict[Any, str] = field(default_factory=dict)
    read_as_text: bool = False
    copies: list[str] = field(default_factory=list)
    first_read: Position | None = None
    values: list[ast.expr] = field(default_factory=list)


class Hindsight(NamedTuple):
    """What only the whole tree shows: each key's type, and the keys whose literals must stay as written."""

    types: dict[str, Type]
    as_written: set[str]


class KeyUses:
    """Notes how each key is used, and from that declares a variable for it.

    A tree is read once with no `hindsight`, and again if that would change its translation.
    `surely_set` has the variables that must have been written by the time that the node being read runs.
    """

    def __init__(self, hindsight: Hindsight | None = None) -> None:
        self.entries: dict[str, _Entry] = {}
        self.mentions: list[str] = []
        self.surely_set: frozenset[str] = frozenset()
        self.hindsight = hindsight or Hindsight({}, set())
        self._is_first_reading = hindsight is None
        self._names = Names()
        self._compared: list[ast.expr] = []

    def useful_hindsight(self) -> Hindsight | None:
        types = self._types()
        linked = [name for name, entry in self.entries.items() if entry.read_as_text]
        is_useful = any(types[name] in NUMBERS for name in linked)
        seen = set(linked)
        for name in linked:
            new = set(self.entries[name].copies) - seen
            seen |= new
            linked += new
        as_written = {name for name in seen if self.entries[name].spelt or self.entries[name].copies}
        is_useful |= any(self.entries[name].spelt for name in as_written)
        is_useful |= any(_type_of(value, types) not in (INT, BOOL) for value in self._compared)
        return Hindsight(types, as_written) if is_useful else None

    def equality(self, left: ast.expr, right: ast.expr) -> ast.expr:
        """`==`, which needs a function unless both sides are known to be whole numbers."""
        self._compared += left, right
        types = self.hindsight.types
        if not self._is_first_reading and any(
            _type_of(side, types) not in (INT, BOOL) for side in (left, right)
        ):
            return call("btcpp_equal", left, right)
        return ast.Compare(left, [ast.Eq()], [right])

    def add(self, label: str, position: Position, preset: str | None = None) -> str:
        name = self._names.fresh(label)
        entry = self.entries[name] = _Entry(position, created=preset is not None)
        if preset is not None:
            entry.preset = self.stored(name, preset)
            entry.values.append(ast.Constant(entry.preset))
        return name

    def stored(self, name: str, text: str) -> Any:
        """What a literal puts in a variable: the value that it spells, unless a leaf wants the text."""
        value = btcpp_value(text)
        if value is not text:
            self.entries[name].spelt[value] = text
        return text if name in self.hindsight.as_written else value

    def value_of(self, name: str) -> ast.expr:
        """A variable, for a reader that does not want text."""
        return call("btcpp_value", ast.Name(name)) if name in self.hindsight.as_written else ast.Name(name)

    def text_of(self, name: str) -> ast.expr:
        """A variable, for a reader that wants text."""
        entry, types = self.entries[name], self.hindsight.types
        entry.read_as_text = True
        is_number = types.get(name) in NUMBERS and name not in self.hindsight.as_written
        return call("btcpp_text", ast.Name(name)) if is_number else ast.Name(name)

    def declared(self, findings: Findings) -> dict[str, Variable]:
        types = self._types()
        unset = {
            name: entry.first_read
            for name, entry in self.entries.items()
            if entry.first_read and not (entry.created or entry.open)
        }
        if unset:
            names = ", ".join(f"`{name}`" for name in list(unset)[:_MOST_NAMES_IN_A_WARNING])
            if len(unset) > _MOST_NAMES_IN_A_WARNING:
                names += f" and {len(unset) - _MOST_NAMES_IN_A_WARNING} more"
            message = f"the tree reads but never creates {names}"
            findings.warn(next(iter(unset.values())), message, "pass each in `spawn(blackboard={...})`")
        return {
            name: declare(name, _default(entry, types[name]), types[name].name, position=entry.position)
            for name, entry in self.entries.items()
        }

    def _types(self) -> dict[str, Type]:
        """A key has a plain type only if the tree creates it and every value that it gets is known to fit."""
        types = {
            name: OBJECT
            for name, entry in self.entries.items()
            if entry.open or entry.watched or not entry.created
        }
        writes = [(name, value) for name, entry in self.entries.items() for value in entry.values]
        readers = defaultdict(list)
        for write in writes:
            for name in {part.id for part in ast.walk(write[1]) if isinstance(part, ast.Name)}:
                readers[name].append(write)
        while writes:
            name, value = writes.pop()
            if written := _type_of(value, types):
                widened = common_type([written, types.get(name, written)])
                if widened != types.get(name):
                    types[name] = widened
                    writes += readers[name]
            if not writes:
                # What is left is only ever worked out from itself.
                for name in self.entries.keys() - types.keys():
                    types[name] = OBJECT
                    writes += readers[name]
        return types


def _default(entry: _Entry, of_type: Type) -> Any:
    if entry.preset is not None or of_type != OBJECT or entry.watched or not entry.first_read:
        return entry.preset
    is_text = entry.is_text or any(_type_of(value, {}) == TEXT for value in entry.values)
    return "" if is_text else 0


def _type_of(value: ast.expr, types: dict[str, Type]) -> Type | None:
    """None while it depends on a variable whose type is not known yet."""
    match value:
        case ast.Constant(value=constant):
            return type_of(constant)
        case ast.Name(id=name):
            return type_of(LITERAL_WORDS[name]) if name in LITERAL_WORDS else types.get(name)
        case ast.Call(func=ast.Name(id=name)):
            return _RESULTS.get(name, OBJECT)
        case ast.IfExp(body=left, orelse=right):
            known = [part for part in (_type_of(left, types), _type_of(right, types)) if part]
            return common_type(known) if known else None
        case ast.BinOp(left=left, right=right) | ast.UnaryOp(op=ast.USub(), operand=(left as right)):
            first = _type_of(left, types)
            second = first if right is left else _type_of(right, types)
            if not (first and second):
                return None
            if first not in NUMBERS or second not in NUMBERS:
                return common_type([first, second])
            return FLOAT if isinstance(value.op, ast.Div) else common_type([first, second, INT])
    return BOOL


class KeyScope:
    """One blackboard. `links` maps its keys to variables; with `autoremap`, the rest are its caller's."""

    def __init__(
        self, variables: KeyUses, prefix: str = "", caller: KeyScope | None = None, autoremap: bool = False
    ) -> None:
        self.variables = variables
        self.links: dict[str, str] = {}
        self._prefix, self._caller, self._autoremap = prefix, caller, autoremap

    def name(self, key: str, position: Position) -> str:
        """The variable that `key` stands for here."""
        self.variables.mentions.append(self._resolve(key, position))
        return self.variables.mentions[-1]

    def _resolve(self, key: str, position: Position) -> str:
        if self._caller and key.startswith("@"):
            return self._caller._resolve(key, position)
        key = key.removeprefix("@")
        if key not in self.links:
            if self._caller and self._autoremap and not key.startswith("_"):
                self.links[key] = self._caller._resolve(key, position)
            else:
                self.preset(key, None, position)
        return self.links[key]

    def preset(self, key: str, text: str | None, position: Position) -> None:
        self.links[key] = self.variables.add(self._prefix + key, position, text)

    def read(self, key: str, position: Position) -> ast.expr:
        """A key whose value the tree itself needs."""
        name = self.name(key, position)
        entry = self.variables.entries[name]
        entry.first_read = entry.first_read or position
        return self.variables.value_of(name)

    def watch(self, key: str, position: Position) -> ast.expr:
        """A key that is null until it is given a value."""
        self.variables.entries[self.name(key, position)].watched = True
        return self.read(key, position)

    def watch_unless_set(self, key: str, position: Position) -> None:
        """One that cannot lack a value here keeps its plain type, which a crowd needs."""
        entry = self.variables.entries[name := self._resolve(key, position)]
        entry.watched |= entry.preset is None and name not in self.variables.surely_set

    def copy(self, source: str, target: str, position: Position) -> ast.Name:
        names = self.name(source, position), self.name(target, position)
        for one, other in (names, names[::-1]):
            self.variables.entries[one].copies.append(other)
        return ast.Name(names[0])

    def write(self, key: str, value: ast.expr, position: Position, creates: bool = True) -> ast.Name:
        name = self.name(key, position)
        entry = self.variables.entries[name]
        entry.values.append(value)
        entry.created |= creates
        self.variables.surely_set |= {name}
        return ast.Name(name)

    def open(self, key: str, position: Position) -> ast.Name:
        """A key that may be written with any value."""
        name = self.name(key, position)
        self.variables.entries[name].open = True
        return ast.Name(name)

    def note_text(self, value: ast.expr) -> None:
        if isinstance(value, ast.Name) and value.id in self.variables.entries:
            self.variables.entries[value.id].is_text = True


def key_in(text: str, port: str) -> str | None:
    """The key that `{key}`, `${key}` or `{=}` names; None for a literal."""
    text = text.strip()
    if text in ("=", "{=}"):
        return port
    braced = re.fullmatch(r"\$?\{([^{}]+)\}", text)
    return braced[1].strip() if braced else None


def call(function: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(function), list(arguments), [])


def uncalled(value: ast.expr) -> ast.expr:
    """`key`, for `btcpp_value(key)`."""
    match value:
        case ast.Call(func=ast.Name(id="btcpp_value"), args=[key]):
            return key
    return value


def literal(value: Any) -> ast.expr:
    """A constant, spelt as in a YAML tree."""
    if value is None or isinstance(value, bool):
        return ast.Name(spell(value))
    return ast.Constant(value)
