"""Where each value of a YAML text begins and ends, and which comments belong to it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import yaml

from bt_critters.base.documents import parse_document
from bt_critters.base.errors import Error, Source
from bt_critters.base.limits import MAX_YAML_DEPTH

# The keys and list indexes that lead to a value.
Route = tuple[str | int, ...]

_FILLER = re.compile(r"(?:\s+|#.*)*")
_BEFORE_DASH = re.compile(r"(?:\s+|#.*|&\S+)*")
_COMMENT = re.compile(r"#.*")
_REST_OF_LINE = re.compile(r"[ \t]*,?[ \t]*(#.*)?$", re.MULTILINE)
_COMMENT_LINE = re.compile(r"\n( *)#.*")


@dataclass(eq=False, slots=True)
class Span:
    """One value. `style` is a scalar's quote, `|` or `>`, or a flow collection's opening bracket."""

    shape: Literal["scalar", "list", "mapping", "alias"]
    start: int
    end: int
    line: int
    column: int
    in_brackets: bool
    style: str = ""
    text: str = ""
    anchor: str | None = None
    entries: list[Entry] = field(default_factory=list)

    @property
    def is_blank(self) -> bool:
        return self.shape == "scalar" and not self.text and not self.style

    @property
    def is_block(self) -> bool:
        return self.shape in ("list", "mapping") and not self.style and not self.in_brackets

    @property
    def is_bare_pair(self) -> bool:
        """Such as the item of `[do: walk]`, a mapping with no braces."""
        return self.shape == "mapping" and self.in_brackets and not self.style

    def entry(self, step: str | int) -> Entry | None:
        if isinstance(step, int):
            return self.entries[step] if self.shape == "list" and 0 <= step < len(self.entries) else None
        return next((entry for entry in self.entries if entry.key and entry.name == step), None)

    def word(self, word: str) -> Entry | None:
        """The entry for one of the format's own keys, which may be in any letter case."""
        return next((entry for entry in self.entries if entry.name.lower() == word), None)

    def walk(self) -> Iterator[Span]:
        yield self
        for entry in self.entries:
            if entry.key:
                yield entry.key
            yield from entry.value.walk()


class Entry(NamedTuple):
    """An item of a list or a key with its value. It starts at its dash or its key."""

    start: int
    key: Span | None
    value: Span

    @property
    def name(self) -> str:
        return self.key.text if self.key else ""


class Spans:
    """A text, which is parsed when it is first asked about."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def root(self) -> Span:
        try:
            return _compose(self.text)
        except (yaml.YAMLError, UnicodeError, RecursionError):
            # The usual reader words the fault.
            parse_document(Source("the text", self.text))
            raise

    def find(self, route: Route) -> Span | None:
        span = self.root
        for step in route:
            if (entry := span.entry(step)) is None:
                return None
            span = entry.value
        return span

    def at(self, route: Route) -> Span:
        if (span := self.find(route)) is None:
            raise Error("the text has changed meanwhile; select the node again")
        return span

    def column(self, offset: int) -> int:
        return offset - self.text.rfind("\n", 0, offset) - 1

    def indent(self, offset: int) -> int:
        """That of the line that holds this offset."""
        before = self.text[offset - self.column(offset) : offset]
        return len(before) - len(before.lstrip())

    def begins_line(self, offset: int) -> bool:
        return self.indent(offset) == self.column(offset)

    def next_mark(self, offset: int) -> int:
        """The first place from here that is neither space nor comment."""
        return _skip(_FILLER, self.text, offset)

    def top(self, owner: Span, entry: Entry) -> int:
        """Where an entry starts, with the comment lines straight above it."""
        if not self.begins_line(entry.start):
            return entry.start
        index = owner.entries.index(entry)
        floor = self.bottom(owner.entries[index - 1]) if index else -1
        top = first = entry.start - self.column(entry.start)
        while top and (above := top - 1 - self.column(top - 1)) > floor:
            if not self.text[above:top].lstrip().startswith("#"):
                break
            top = above
        # A file's opening comment is about the whole file.
        return top or first

    def bottom(self, entry: Entry) -> int:
        """Where an entry ends, with the comment beside it and any that are indented under it."""
        if not (rest := _REST_OF_LINE.match(self.text, entry.value.end)):
            return entry.value.end
        end, column = rest.end(), self.column(entry.start)
        while (below := _COMMENT_LINE.match(self.text, end)) and len(below[1]) > column:
            end = below.end()
        return end

    def has_own_lines(self, entry: Entry) -> bool:
        return self.begins_line(entry.start) and bool(_REST_OF_LINE.match(self.text, entry.value.end))

    def comments(self, start: int, end: int, within: Span | None = None) -> list[str]:
        """Those in a stretch of the text. `within` holds any scalars there, in which a `#` is no comment."""
        found = []
        for span in within.walk() if within else ():
            if span.shape == "scalar" and start <= span.start < end:
                found += _COMMENT.findall(self.text, start, span.start)
                start = span.end
        return found + _COMMENT.findall(self.text, start, end)


def _skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    return match.end() if (match := pattern.match(text, offset)) else offset


def _compose(text: str) -> Span:
    top = Span("list", 0, 0, 1, 1, False)
    owners: list[Span] = [top]
    keys: list[Span | None] = [None]
    event: Any
    for event in yaml.parse(text, Loader=yaml.CSafeLoader):
        end = event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            span, _ = owners.pop(), keys.pop()
            span.end = end if span.style else span.entries[-1].value.end
        elif isinstance(event, yaml.NodeEvent):
            span = _opened(event, text, owners[-1], keys[-1])
            if span.shape in ("list", "mapping"):
                owners.append(span)
                keys.append(None)
                if len(owners) > MAX_YAML_DEPTH + 1:
                    raise RecursionError
                continue
        else:
            continue
        owner, key = owners[-1], keys[-1]
        if owner.shape == "mapping" and key is None:
            keys[-1] = span
            continue
        start, keys[-1] = (key or span).start, None
        if owner is not top and owner.shape == "list" and not owner.style:
            start = _skip(_BEFORE_DASH, text, owner.entries[-1].value.end if owner.entries else owner.start)
        owner.entries.append(Entry(start, key, span))
    return top.entries[0].value if top.entries else Span("scalar", len(text), len(text), 1, 1, False)


def _opened(event: Any, text: str, owner: Span, key: Span | None) -> Span:
    mark, end = event.start_mark, event.end_mark.index
    in_brackets = owner.in_brackets or bool(owner.style)
    span = Span("scalar", mark.index, end, mark.line + 1, mark.column + 1, in_brackets, anchor=event.anchor)
    if isinstance(event, yaml.ScalarEvent):
        span.text, span.style = event.value, event.style or ""
        if span.style in ("|", ">"):
            span.end = span.start + len(text[span.start : end].rstrip())
        elif key and span.is_blank and not span.anchor:
            colon = _skip(_FILLER, text, key.end)
            # Between brackets, a colon needs its space.
            marks = (": ", ":") if in_brackets else (":",)
            span.start = span.end = next(
                (colon + len(it) for it in marks if text.startswith(it, colon)), key.end
            )
    elif isinstance(event, yaml.AliasEvent):
        span.shape, span.text, span.anchor = "alias", str(event.anchor), None
    else:
        span.shape = "list" if isinstance(event, yaml.SequenceStartEvent) else "mapping"
        opening = "[" if span.shape == "list" else "{"
        span.style = opening if event.flow_style and text[end - 1] == opening else ""
        if span.shape == "mapping" and in_brackets and end == span.start:
            span.style = ""
    return span
