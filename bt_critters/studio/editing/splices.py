"""Small changes to a YAML text, in block or flow style, that leave every other character as it was."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from bt_critters.base.errors import Error
from bt_critters.language.yaml.writer import spell_scalar
from bt_critters.studio.editing.spans import Entry, Route, Span, Spans

_INDENT = 2


class Piece(NamedTuple):
    """A value that is on its way somewhere, with the comments above it and those after its end."""

    body: str
    above: Sequence[str] = ()
    after: str = ""

    @classmethod
    def of(cls, text: str) -> Piece:
        """From YAML that stands by itself, as on the clipboard."""
        whole = Text(text)
        root = whole.root
        after = text[root.end :].rstrip()
        return whole.bare(root)._replace(above=whole.comments(0, root.start), after=after * ("#" in after))

    def __str__(self) -> str:
        return "\n".join([*self.above, self.body + self.after])

    def changed(self, body: Text) -> Piece:
        """This piece with an edited body, at whose edges comments may have been left."""
        inner = Piece.of(body.text)
        return Piece(inner.body, [*self.above, *inner.above], inner.after + self.after)


class Text(Spans):
    """Each change gives a new Text."""

    def bare(self, span: Span) -> Piece:
        """A value without the comments around it."""
        if any(part.anchor for part in span.walk()):
            raise Error("this holds a YAML anchor, which other parts may refer to; change it in the text")
        first, *rest = self.text[span.start : span.end].split("\n")
        if span.is_block:
            lines = [line[min(self.column(span.start), len(line) - len(line.lstrip())) :] for line in rest]
        else:
            margin = min((len(line) - len(line.lstrip()) for line in rest if line.strip()), default=0)
            lines = [line and " " * _INDENT + line[margin:] for line in rest]
        body = "\n".join([first, *lines])
        return Piece(f"{{{body}}}" if span.is_bare_pair else body)

    def piece(self, route: Route) -> Piece:
        """The value at `route`, with the comments that `removed` would take away."""
        owner, entry = self._entry(route)
        value = entry.value
        top, bottom = self._extent(owner, entry)
        above = self.comments(top, entry.start) + self.comments((entry.key or value).end, value.start)
        if entry.key is None:
            above = self.comments(top, value.start)
        after = re.sub(r"^[ \t]*,", "", self.text[value.end : bottom])
        after = re.sub(r"\n *", "\n" + " " * _INDENT, after)
        return Piece(self.bare(value).body, above, after * ("#" in after))

    def replaced(self, route: Route, piece: Piece) -> Text:
        """The comments around the old value stay."""
        _, entry = self._entry(route)
        old, start, before = entry.value, entry.value.start, ""
        self.bare(old)
        if old.in_brackets:
            if old.is_blank and not self.text.endswith(": ", 0, start):
                before = " " if self.text[start - 1] == ":" else ": "
            return self.spliced(start, old.end, before + self._in_flow(piece, start))
        column, least = self.column(start), self.column(entry.start) + _INDENT
        if self.begins_line(start) and not old.is_blank:
            # A list may stand level with its key, and nothing else may.
            before = " " * _INDENT * (column == self.column(entry.start))
            column += len(before)
        elif entry.key and (piece.above or Spans(piece.body).root.is_block):
            start, before, column = len(self.text[:start].rstrip(" \t")), "\n" + " " * least, least
        elif entry.key:
            before, column = " " * old.is_blank, self.column(entry.start)
        elif old.is_blank:
            before, column = " ", least
        if not piece.body:
            start, before = len(self.text[:start].rstrip(" \t")), ""
        return self.spliced(start, old.end, before + _indented(str(piece), column))

    def rewritten(self, span: Span, text: str) -> Text:
        """A scalar or a key with other words, and in the same quotes where those can hold them."""
        if span.style == '"':
            spelt = json.dumps(text, ensure_ascii=False)
        elif span.style == "'" and text.isprintable():
            spelt = "'{}'".format(text.replace("'", "''"))
        else:
            spelt = spell_scalar(text, span.in_brackets)
        return self.respelt(span, spelt)

    def respelt(self, span: Span, spelt: str) -> Text:
        anchor = f"&{span.anchor} " if span.anchor else ""
        return self.spliced(span.start, span.end, anchor + spelt)

    def inserted(self, route: Route, index: int, piece: Piece, key: str | None = None) -> Text:
        """With one more entry in the list, or with a `key` the mapping, at `route`. That may be blank."""
        owner = self.at(route)
        if owner.is_bare_pair:
            braced = self.spliced(owner.start, owner.end, self.bare(owner).body)
            return braced.inserted(route, index, piece, key)
        if owner.shape != ("list" if key is None else "mapping") and not owner.is_blank:
            raise Error(
                f"line {owner.line} does not hold a {'mapping' if key else 'list'}; mend it in the text"
            )
        if owner.in_brackets and owner.is_blank:
            return self.replaced(route, Piece("{}" if key else "[]")).inserted(route, 0, piece, key)
        if owner.entries and owner.is_block:
            return self._inserted_in_block(owner, index, _block_entry(piece, key))
        if owner.entries or owner.in_brackets or "#" in self.text[owner.start : owner.end]:
            return self._inserted_in_flow(owner, index, piece, key)
        lines = _block_entry(piece, key)
        if not route:
            return self.spliced(owner.start, owner.end, "\n" * bool(self.column(owner.start)) + lines + "\n")
        # An empty list becomes a block, under any comment that is beside it.
        _, entry = self._entry(route)
        beside = self.text[owner.end : self.bottom(entry)]
        lines = _indented("\n" + lines, self.column(entry.start) + _INDENT)
        start = len(self.text[: owner.start].rstrip(" \t"))
        return self.spliced(start, owner.end + len(beside), beside + lines)

    def removed(self, route: Route) -> Text:
        """Without this entry and its comments."""
        owner, entry = self._entry(route)
        self.bare(entry.value)
        if owner.is_bare_pair:
            return self.spliced(owner.start, owner.end, "{}")
        top, bottom = self._extent(owner, entry)
        if not owner.is_block:
            return self._removed_from_flow(owner, entry, top, bottom)
        empty = "[]" if owner.shape == "list" else "{}"
        if not self.begins_line(entry.start):
            if len(owner.entries) == 1:
                return self.spliced(top, bottom, empty)
            return self.spliced(top, len(self.text) - len(self.text[bottom:].lstrip()), "")
        shorter = self.spliced(top - 1, bottom, "") if top else self.spliced(0, bottom + 1, "")
        if len(owner.entries) > 1 or len(route) == 1:
            return shorter
        return shorter.replaced(route[:-1], Piece(empty))

    def on_one_line(self, span: Span) -> str:
        """A value as it could be typed in a field, without its comments."""
        if span.is_block or "\n" in self.text[span.start : span.end]:
            entries = [(f"{it.name}: " if it.key else "") + self.on_one_line(it.value) for it in span.entries]
            inner = ", ".join(entries)
            return {"list": f"[{inner}]", "mapping": f"{{{inner}}}"}.get(span.shape, json.dumps(span.text))
        return self.text[span.start : span.end]

    def without_last_comments(self, route: Route) -> Text:
        _, entry = self._entry(route)
        return self.spliced(entry.value.end, self.bottom(entry), "")

    def _entry(self, route: Route) -> tuple[Span, Entry]:
        self.at(route)
        owner = self.at(route[:-1])
        entry = owner.entry(route[-1])
        assert entry
        return owner, entry

    def _extent(self, owner: Span, entry: Entry) -> tuple[int, int]:
        """Between brackets, only an entry on lines of its own has comments."""
        if owner.is_block or self.has_own_lines(entry):
            return self.top(owner, entry), self.bottom(entry)
        return entry.start, entry.value.end

    def spliced(self, start: int, end: int, new: str) -> Text:
        return Text(self.text[:start] + new + self.text[end:])

    def _inserted_in_block(self, owner: Span, index: int, lines: str) -> Text:
        first = owner.entries[0]
        column = self.column(first.start)
        if index == 0 and not self.begins_line(first.start):
            return self.spliced(first.start, first.start, _indented(lines, column) + "\n" + " " * column)
        if index < len(owner.entries):
            at = self.top(owner, owner.entries[index])
            # Entries that are set apart by blank lines stay so.
            gap = "\n" * (self.text[at - 2 : at] == "\n\n")
            return self.spliced(at, at, " " * column + _indented(lines, column) + "\n" + gap)
        at = self.bottom(owner.entries[-1])
        return self.spliced(at, at, _indented("\n" + lines, column))

    def _inserted_in_flow(self, owner: Span, index: int, piece: Piece, key: str | None) -> Text:
        if not owner.entries:
            return self.spliced(owner.end - 1, owner.end - 1, self._in_flow(piece, owner.start, key))
        is_last = index >= len(owner.entries)
        neighbour = owner.entries[-1 if is_last else index]
        if not self.has_own_lines(neighbour):
            new = self._in_flow(piece, neighbour.start, key)
            at = neighbour.value.end if is_last else neighbour.start
            return self.spliced(at, at, f", {new}" if is_last else f"{new}, ")
        margin, (comments, body) = " " * self.column(neighbour.start), _flow(piece, key)
        lines = (
            "".join(f"{margin}{comment}\n" for comment in comments) + margin + _indented(body, len(margin))
        )
        if not is_last:
            at = self.top(owner, neighbour)
            return self.spliced(at, at, f"{lines},\n")
        end, at = neighbour.value.end, self.bottom(neighbour)
        if self.text[self.next_mark(end)] != ",":
            return self.spliced(end, at, f",{self.text[end:at]}\n{lines}")
        at = max(at, self.next_mark(end) + 1)
        return self.spliced(at, at, f"\n{lines},")

    def _removed_from_flow(self, owner: Span, entry: Entry, top: int, bottom: int) -> Text:
        comma, text = self.next_mark(entry.value.end), self.text
        has_comma = text[comma] == ","
        if self.has_own_lines(entry):
            rest = self.spliced(comma, comma + 1, "") if has_comma and comma >= bottom else self
            return rest.spliced(top - 1, bottom, "")
        if has_comma:
            spaces = len(text[comma + 1 :]) - len(text[comma + 1 :].lstrip(" "))
            kept = text[bottom:comma] * ("#" in text[bottom:comma])
            return self.spliced(top, comma + 1 + spaces * (text[comma + 1 + spaces] != "#"), kept)
        index = owner.entries.index(entry)
        before = self.next_mark(owner.entries[index - 1].value.end) if index else top
        return self.spliced(top if "#" in text[before:top] else before, bottom, "")

    def _in_flow(self, piece: Piece, near: int, key: str | None = None) -> str:
        """Comments cannot share a line with what follows them, so each gets a line above the value."""
        comments, body = _flow(piece, key)
        lines = "".join(f"\n{comment}" for comment in comments) + "\n" * bool(comments) + body
        return _indented(lines, self.indent(near) + 2 * _INDENT)


def _indented(text: str, column: int) -> str:
    """All but the first line are moved right."""
    return re.sub(r"\n(?=[^\n])", "\n" + " " * column, text)


def _block_entry(piece: Piece, key: str | None) -> str:
    if key is None:
        lines = "- " + _indented(piece.body + piece.after, _INDENT)
    elif Spans(piece.body).root.is_block:
        lines = _indented(f"{key}:\n{piece.body}{piece.after}", _INDENT)
    else:
        lines = f"{key}: {piece.body}".rstrip() + piece.after
    return "\n".join([*piece.above, lines])


def _flow(piece: Piece, key: str | None) -> tuple[list[str], str]:
    """A piece as it must be written between brackets, and the comments that then have no place in it."""
    source = Spans(piece.body)

    def spelt(span: Span) -> str:
        if span.is_block:
            entries = [(f"{spelt(it.key)}: " if it.key else "") + spelt(it.value) for it in span.entries]
            return ("[{}]" if span.shape == "list" else "{{{}}}").format(", ".join(entries))
        if span.shape == "scalar" and not span.is_blank and span.style not in ("'", '"'):
            return json.dumps(span.text) if span.style else spell_scalar(span.text, in_brackets=True)
        kept.append(span)
        return source.text[span.start : span.end]

    kept: list[Span] = []
    body, comments, start = spelt(source.root), list(piece.above), 0
    for span in kept:
        comments += source.comments(start, span.start, source.root)
        start = span.end
    comments += source.comments(start, len(source.text), source.root) + re.findall("#.*", piece.after)
    return comments, f"{key}: {body}" if key else body
