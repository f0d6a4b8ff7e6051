"""The calls that a scenario scripts and expects, and how they are matched with those that a tree makes."""

from __future__ import annotations

import ast
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, Generic, NamedTuple, TypeVar

from bt_critters.agents.tracing.showing import show
from bt_critters.base.documents import BareWord, Scalar
from bt_critters.base.errors import Error, FileError, Position
from bt_critters.compiler.ports import Port
from bt_critters.language.events import EventType, find_event
from bt_critters.language.expressions import LITERAL_WORDS, call_parts, parse_call

Entry = TypeVar("Entry")


class Thing(SimpleNamespace):
    """A mapping in a scenario, which a tree may read as `target.health` or as `target['health']`."""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __contains__(self, key: str) -> bool:
        return key in vars(self)

    def send(self, event: str, /, **fields: Any) -> None:
        """It may stand for another agent, to which the tree sends events."""


def scripted_value(scalar: Scalar) -> Any:
    return BareWord(scalar.text, scalar.position) if scalar.is_bare_truth_word else scalar.value


def as_objects(data: Any) -> Any:
    if isinstance(data, dict):
        return Thing(**{key: as_objects(value) for key, value in data.items()})
    return [as_objects(item) for item in data] if isinstance(data, list) else data


def same(expected: Any, actual: Any) -> bool:
    """Equality that forgives the rounding of floats."""
    actual = vars(actual) if isinstance(actual, Thing) else actual
    actual = list(actual) if isinstance(actual, tuple) else actual
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(same(expected[key], actual[key]) for key in expected)
    if isinstance(expected, list) and isinstance(actual, list):
        return len(expected) == len(actual) and all(map(same, expected, actual))
    if isinstance(expected, int | float) and isinstance(actual, float):
        return math.isclose(expected, actual, abs_tol=1e-12)
    return bool(expected == actual)


class LeafCall:
    """A call that the tree made. Lists and ports are read at once, as the tree may change them later."""

    def __init__(self, name: str, /, *arguments: Any, **keywords: Any) -> None:
        self.name = name
        self.arguments = [*map(_as_passed, arguments)]
        self.keywords = {key: _as_passed(value) for key, value in keywords.items()}

    def __str__(self) -> str:
        shown = [
            *map(show, self.arguments),
            *(f"{key}={show(value)}" for key, value in self.keywords.items()),
        ]
        return f"{self.name}({', '.join(shown)})" if shown else self.name


def _as_passed(argument: Any) -> Any:
    return as_objects(argument.value if isinstance(argument, Port) else argument)


class Pattern(NamedTuple):
    """A call as a scenario writes it. `arguments` is None for a bare name, which matches any."""

    name: str
    arguments: list[Any] | None
    keywords: dict[str, Any]

    def matches(self, call: LeafCall) -> bool:
        return self.name == call.name and (
            self.arguments is None or same([self.arguments, self.keywords], [call.arguments, call.keywords])
        )


def parse_pattern(text: str, position: Position | None = None) -> Pattern:
    call = parse_call(text, position).syntax
    name, positional, keywords = call_parts(call)

    def literal(syntax: ast.expr) -> Any:
        if isinstance(syntax, ast.Name):
            return LITERAL_WORDS.get(syntax.id.lower(), syntax.id)
        if isinstance(syntax, ast.List | ast.Tuple):
            return [literal(item) for item in syntax.elts]
        try:
            return ast.literal_eval(syntax)
        except ValueError:
            message = f"`{ast.unparse(syntax)}` is not a plain value"
            raise FileError(position, message, "write its result, and a vector as a list: `[3, 4]`") from None

    arguments = [*map(literal, positional)] if isinstance(call, ast.Call) else None
    return Pattern(name, arguments, {key: literal(value) for key, value in keywords.items()})


class ScriptedCalls(Generic[Entry]):
    """What a scenario has put in place for calls. An entry with arguments wins over the bare name."""

    def __init__(self) -> None:
        self._by_name: dict[str, dict[str, tuple[Pattern, Entry]]] = defaultdict(dict)

    def update(self, entries: dict[str, Entry]) -> None:
        for text, entry in entries.items():
            pattern = parse_pattern(text)
            key = (
                ""
                if pattern.arguments is None
                else repr((pattern.arguments, sorted(pattern.keywords.items())))
            )
            self._by_name[pattern.name][key] = pattern, entry

    def get(self, call: LeafCall, default: Entry) -> Entry:
        entries = self._by_name[call.name]
        for key, (pattern, entry) in reversed(entries.items()):
            if key and pattern.matches(call):
                return entry
        return entries[""][1] if "" in entries else default


def events_in(
    sent: list[str | dict[str, dict[str, Any]]], declared: Mapping[str, EventType]
) -> Iterator[tuple[EventType, dict[str, Any]]]:
    """What a step sends, each written as `damaged(amount=5)` or as `{damaged: {amount: 5}}`."""
    for entry in sent:
        patterns = (
            [parse_pattern(entry)] if isinstance(entry, str) else [Pattern(it, [], entry[it]) for it in entry]
        )
        for name, arguments, keywords in patterns:
            event = find_event(name, declared)
            fields = dict(zip(event.fields, arguments or (), strict=False)) | keywords
            if len(fields) < len(arguments or ()) + len(keywords):
                raise Error(f"the event `{name}` is given too many values; it is declared as {event}")
            yield event, {key: as_objects(value) for key, value in fields.items()}
