"""YAML as raw scalars with positions, free of YAML 1.1's surprises.

Documents are built from the parser's events. `yaml.compose` would drop a bare `!` tag, and its C
version recurses without a limit.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import yaml

from bt_critters.base.errors import FileError, Position, Source, suggest
from bt_critters.base.limits import MAX_FILE_BYTES, MAX_YAML_DEPTH, MAX_YAML_VALUES

_DIGITS = r"[0-9]++(?:_[0-9]++)*+"
_INTEGER = re.compile(
    rf"[-+]?(?:({_DIGITS})|0x[0-9a-f](?:_?[0-9a-f])*|0o[0-7](?:_?[0-7])*|0b[01](?:_?[01])*)"
)
_FLOAT = re.compile(rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[-+]?[0-9]+)?")
# A name such as the cell `3_4` or the day `2024_01_05`, whose underscores do not mark thousands.
_CODE = re.compile(r"(?:[0-9]++_)++(?![0-9]{3}$)[0-9]++")
_LONGEST_INTEGER = 400
TRUTH_WORDS = ("yes", "no", "on", "off")
_WORDS: dict[str, object] = {
    "true": True,
    "false": False,
    "null": None,
    "~": None,
    "": None,
    ".inf": float("inf"),
    "+.inf": float("inf"),
    "-.inf": float("-inf"),
    ".nan": float("nan"),
}
_JSON_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"|[^\s,:"\[\]{}]+|[\[\]{}]""")
# Python's `json` writes these, though JSON has no such numbers.
_JSON_WORDS = {"Infinity": ".inf", "-Infinity": "-.inf", "NaN": ".nan"}
_INDEX_IN_BRACES = re.compile(r"""[{,] *\w{1,40}: +[^'"\[\]{},]{0,200}[\w)]\[""")
_QUOTE_IT = 'inside { } or [ ], put the whole expression in quotes, as in {do: "f(a, b)"}'


def value_spelt(text: str) -> Any:
    """The number, bool, null or text that a bare word spells. `no` is text, `010` is ten, `1e3` a float."""
    word = text.lower()
    if _CODE.fullmatch(word):
        return text
    if len(word) <= _LONGEST_INTEGER and (integer := _INTEGER.fullmatch(word)):
        return int(word, 10 if integer[1] else 0)
    return float(word) if _FLOAT.fullmatch(word) else _WORDS.get(word, text)


class BareWord(str):
    """A yes, no, on or off, for values whose use alone shows whether they were meant as text or as truths."""

    position: Position | None

    def __new__(cls, text: str, position: Position | None = None) -> Self:
        word = super().__new__(cls, text)
        word.position = position
        return word

    def __bool__(self) -> bool:
        raise FileError(self.position, f"`{self}` is text, and is used as a truth", "write true or false")

    def __eq__(self, other: object) -> bool:
        return bool(self) if isinstance(other, bool) else super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


@dataclass(slots=True)
class Scalar:
    text: str
    quoted: bool
    position: Position

    @property
    def value(self) -> Any:
        return self.text if self.quoted else value_spelt(self.text)

    @property
    def is_bare_truth_word(self) -> bool:
        """Whether this is a yes, no, on or off without quotes: text here, though it looks like a truth."""
        return not self.quoted and self.text.lower() in TRUTH_WORDS

    @property
    def text_position(self) -> Position:
        return self.position.shifted(1) if self.quoted else self.position


@dataclass(slots=True)
class Sequence:
    position: Position
    items: list[Value] = field(default_factory=list)


@dataclass(slots=True)
class Mapping:
    position: Position
    entries: dict[str, Value] = field(default_factory=dict)
    keys: dict[str, Scalar] = field(default_factory=dict)

    def add(self, name: str, key: Scalar, value: Value) -> None:
        if name in self.entries:
            raise FileError(
                key.position,
                f"duplicate key `{key.text}`; it is also on line {self.keys[name].position.line}",
                "remove one, or start each item of a list with `- `",
            )
        self.entries[name] = value
        self.keys[name] = key

    def folded(self) -> Mapping:
        """The same mapping with its keys in lower case, for keys that are the format's own words."""
        if all(name.islower() for name in self.keys):
            return self
        folded = Mapping(self.position)
        for name, key in self.keys.items():
            folded.add(name.lower(), key, self.entries[name])
        return folded

    def allow_only(self, known: Collection[str], owner: str) -> None:
        for name, key in self.keys.items():
            if name not in known:
                raise FileError(key.position, f"{owner} has no key `{key.text}`", suggest(name, known))


Value = Scalar | Sequence | Mapping


def plain(value: Value, read: Callable[[Scalar], Any] = lambda scalar: scalar.value) -> Any:
    """A document as ordinary lists, dicts and scalars."""
    if isinstance(value, Scalar):
        return read(value)
    if isinstance(value, Sequence):
        return [plain(item, read) for item in value.items]
    return {name: plain(entry, read) for name, entry in value.entries.items()}


def is_blank(value: Value) -> bool:
    return isinstance(value, Scalar) and value.value is None


def expect_mapping(value: Value, what: str, example: str) -> Mapping:
    if is_blank(value):
        return Mapping(value.position)
    if not isinstance(value, Mapping):
        raise FileError(
            value.position, f"{what} must be a mapping of keys to values", f"write it as {example}"
        )
    return value


def expect_scalar(value: Value, what: str) -> Scalar:
    if not isinstance(value, Scalar):
        fix = "put it in quotes if it starts with a bracket or holds `: `"
        raise FileError(value.position, f"{what} must be a single value, not a list or a mapping", fix)
    return value


def expect_number(value: Value, what: str) -> float:
    scalar = expect_scalar(value, what)
    if type(scalar.value) not in (int, float) or not abs(scalar.value) <= sys.float_info.max:
        raise FileError(
            value.position, f"{what} must be a finite number, not `{scalar.text}`", "write one such as -1.5"
        )
    return float(scalar.value)


def check_format(document: Mapping, version: int, what: str) -> None:
    """Refuse a file whose optional `format:` is not the one that this release reads."""
    if (stated := document.entries.get("format")) and expect_scalar(stated, "`format`").text != str(version):
        if str(plain(stated)).startswith("bt-critters/"):
            kind = str(plain(stated)).removeprefix("bt-critters/")
            raise FileError(stated.position, f"this is a {kind} file", f"only {what} can be read here")
        message = f"this release reads {what} of format {version}, not {plain(stated)}"
        raise FileError(
            stated.position, message, f"upgrade bt-critters, or write `format: {version}` if it is one"
        )


def parse_document(source: Source, hint: str = "the smallest tree is `tree: success`") -> Value:
    """Parse the one YAML (or JSON) document in `source`. `hint` says what to write if it is empty."""
    composer = _Composer(source)
    try:
        for event in (
            _json_events(source) if _is_json(source.text) else yaml.parse(source.text, yaml.CSafeLoader)
        ):
            composer.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from None
    except (yaml.YAMLError, UnicodeError):
        raise _character_error(source) from None
    if composer.root is None or is_blank(composer.root):
        raise FileError(source.at(), "this file is empty", f"write it first; {hint}")
    return composer.root


def _is_json(text: str) -> bool:
    try:
        return text[:1000].lstrip().startswith("{") and isinstance(json.loads(text), dict)
    except (RecursionError, ValueError):
        return False


def _json_events(source: Source) -> Iterator[yaml.Event]:
    """YAML's parser refuses some JSON, such as an escaped emoji or a long key, and changes some text."""
    for line, text in enumerate(source.lines):
        for found in _JSON_TOKEN.finditer(text):
            token = found[0]
            mark: Any = yaml.Mark(source.name, 0, line, found.start(), None, 0)
            if token in "{[":
                start = yaml.MappingStartEvent if token == "{" else yaml.SequenceStartEvent
                yield start(None, None, True, mark)
            elif token in "}]":
                yield yaml.CollectionEndEvent()
            elif token[0] != '"':
                yield yaml.ScalarEvent(None, None, (True, False), _JSON_WORDS.get(token, token), mark)
            elif re.search("[\ud800-\udfff]", words := json.loads(token)):
                position = source.at(line + 1, found.start() + 1)
                raise FileError(position, "this text has half of an escaped character", "remove its `\\u`")
            else:
                yield yaml.ScalarEvent(None, None, (False, True), words, mark, style='"')


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    value: Sequence | Mapping
    anchor: str | None
    in_brackets: bool
    size_before: tuple[int, int]
    key: Scalar | None = None
    height: int = 1
    merged: list[Value] = field(default_factory=list)


class _Composer:
    def __init__(self, source: Source) -> None:
        self.root: Value | None = None
        self._source = source
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Value, int, int, int]] = {}
        self._values = 0
        self._characters = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.CollectionEndEvent):
            done = self._open.pop()
            if done.merged and isinstance(done.value, Mapping):
                _merge(done.value, done.merged)
            self._finish(done.value, done.anchor, done.size_before, done.height)
            return
        if not isinstance(event, yaml.NodeEvent):
            return
        position = Position(self._source, event.start_mark.line + 1, event.start_mark.column + 1)  # type: ignore[union-attr]
        size_before = (self._values, self._characters)
        if tag := getattr(event, "tag", None):
            fix = "for negation write `not`; otherwise put the value in quotes"
            raise FileError(position, f"YAML reads `{tag}` as a tag, and tags are not allowed", fix)
        if isinstance(event, yaml.ScalarEvent):
            self._grow(position, 1, len(event.value), 0)
            scalar = Scalar(event.value, bool(event.style), position)
            self._refuse_cut_call(scalar)
            self._finish(scalar, event.anchor, size_before, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._grow(position, 1, 0, 1)
            value = Mapping(position) if isinstance(event, yaml.MappingStartEvent) else Sequence(position)
            self._open.append(_Open(value, event.anchor, bool(event.flow_style), size_before))
        elif event.anchor in self._anchors:
            aliased, values, characters, height = self._anchors[event.anchor]
            self._grow(position, values, characters, height)
            self._finish(aliased, None, size_before, height)
        else:
            fix = f"mark a finished value with `&{event.anchor}` first, or put this text in quotes"
            raise FileError(position, f"the alias `*{event.anchor}` refers to nothing", fix)

    def _grow(self, position: Position, values: int, characters: int, height: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_YAML_VALUES or self._characters > MAX_FILE_BYTES:
            limit = f"{MAX_YAML_VALUES:,} values or {MAX_FILE_BYTES >> 20} MiB"
            message = f"with its aliases expanded, this file is over the limit of {limit}"
            raise FileError(position, message, "use fewer aliases, or split the file")
        if len(self._open) + height > MAX_YAML_DEPTH:
            raise _too_deep(position)

    def _refuse_cut_call(self, scalar: Scalar) -> None:
        if "(" not in scalar.text or scalar.quoted or not (self._open and self._open[-1].in_brackets):
            return
        unquoted = re.sub(r"""'[^']*'|"[^"]*\"""", "", scalar.text)
        end = scalar.position.shifted(len(scalar.text))
        rest = (
            self._source.lines[end.line - 1][end.column - 1 :] if end.line <= len(self._source.lines) else ""
        )
        if unquoted.count("(") > unquoted.count(")") and rest.lstrip().startswith(","):
            raise FileError(end, f"YAML ends the value at this comma, leaving `{scalar.text}`", _QUOTE_IT)

    def _finish(self, value: Value, anchor: str | None, size_before: tuple[int, int], height: int) -> None:
        if anchor:
            self._anchors[anchor] = (
                value,
                self._values - size_before[0],
                self._characters - size_before[1],
                height,
            )
        if not self._open:
            if self.root is None:
                self.root = value
            elif not is_blank(value):
                raise FileError(value.position, "a second YAML document starts here", "remove the `---` line")
            return
        parent = self._open[-1]
        parent.height = max(parent.height, height + 1)
        if isinstance(parent.value, Sequence):
            parent.value.items.append(value)
        elif parent.key is None:
            parent.key = expect_scalar(value, "a key")
        else:
            if parent.key.text == "<<" and not parent.key.quoted:
                parent.merged += value.items if isinstance(value, Sequence) else [value]
            else:
                parent.value.add(parent.key.text, parent.key, value)
            parent.key = None


def _merge(mapping: Mapping, others: list[Value]) -> None:
    """`<<`: the merged keys come first. A mapping's own values win, and then those merged earliest."""
    entries: dict[str, Value] = {}
    keys: dict[str, Scalar] = {}
    for other in reversed(others):
        if not isinstance(other, Mapping):
            raise FileError(
                other.position, "`<<` merges only mappings", "write `<<: *name`, or a list of such"
            )
        entries |= other.entries
        keys |= other.keys
    mapping.entries, mapping.keys = entries | mapping.entries, keys | mapping.keys


def _too_deep(position: Position) -> FileError:
    return FileError(position, f"nesting is over the limit of {MAX_YAML_DEPTH} levels", "flatten it")


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> FileError:
    mark = error.problem_mark
    position = source.at(mark.line + 1, mark.column + 1) if mark else source.at()
    line = source.lines[position.line - 1] if position.line <= len(source.lines) else ""
    found, context = line[position.column - 1 : position.column], error.context or ""
    if "\t" in line[: len(line) - len(line.lstrip())] or found == "\t":
        return FileError(position, "YAML does not allow a tab here", "indent with spaces")
    if "nesting" in (error.problem or ""):
        return _too_deep(position)
    # The scanner reads ahead, so it may stop some way past the bracket that is at fault.
    if index := _INDEX_IN_BRACES.search(line[: position.column]):
        position, found, context = source.at(position.line, index.end()), "[", "flow"
    if "flow" in context and found in ("[", "{"):
        return FileError(position, f"YAML takes this `{found}` for the start of a list or mapping", _QUOTE_IT)
    if "flow" in context or "quoted" in context:
        opened = error.context_mark.line + 1 if error.context_mark else position.line
        fix = f"close the bracket or quote opened on line {opened}; {_QUOTE_IT}"
    else:
        fix = "check the indentation, and put a value in quotes if it holds `: ` or starts with a symbol"
    return FileError(position, f"this is not valid YAML: {error.problem}", fix)


def _character_error(source: Source) -> FileError:
    match = yaml.reader.Reader.NON_PRINTABLE.search(source.text)
    before = source.text[: match.start() if match else 0]
    position = source.at(before.count("\n") + 1, len(before) - before.rfind("\n"))
    return FileError(position, "YAML does not allow this control character", "remove it, and save as UTF-8")
