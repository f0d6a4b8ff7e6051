"""Errors and warnings that say where the fault is and how to fix it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Text that is pasted from a web page brings these, and the errors that follow seem to have other causes.
_FROM_PASTING = {
    re.compile(r"^[ \xa0-]*\xa0|\w:\xa0"): "line {} has a no-break space, so type a plain one in its place",
    re.compile(r"^ *```"): "line {} is a Markdown fence, so remove it",
}
_EXCERPT_WIDTH = 120
_MOST_ERRORS = 100


class Error(Exception):
    """The base of every error that bt_critters raises. It reads as `message; fix`."""

    def __init__(self, message: str = "", fix: str = "") -> None:
        super().__init__(f"{message}; {fix}" if fix else message)
        self.message = message
        self.fix = fix


class AsksForCode(str):
    """A fix that says to pass more Python. Where none was passed, `check` makes its error a warning."""


class Source:
    """A file's name and text, kept so that messages can quote it."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    def __repr__(self) -> str:
        return f"<Source {self.name}>"

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def at(self, line: int = 1, column: int = 1) -> Position:
        return Position(self, line, column)


class Position(NamedTuple):
    """A place in a file. Lines and columns count from 1."""

    source: Source
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def shifted(self, columns: int) -> Position:
        return Position(self.source, self.line, self.column + columns)

    def pasting_fault(self) -> str:
        """The fix for a mark of pasting on this line or the one before, if there is one."""
        for number in range(max(self.line - 1, 1), min(self.line, len(self.source.lines)) + 1):
            for mark, fix in _FROM_PASTING.items():
                if mark.search(self.source.lines[number - 1][:_EXCERPT_WIDTH]):
                    return fix.format(number)
        return ""

    def excerpt(self) -> str:
        """The line with a caret under this place, or nothing if the line is blank."""
        lines = self.source.lines
        line = lines[self.line - 1].rstrip().replace("\t", " ") if 0 < self.line <= len(lines) else ""
        if not line:
            return ""
        start = 0 if len(line) <= _EXCERPT_WIDTH else max(0, self.column - _EXCERPT_WIDTH // 2)
        return f"    {line[start : start + _EXCERPT_WIDTH]}\n    {' ' * (self.column - 1 - start)}^"


class Finding(NamedTuple):
    """One error or warning. `position` is None for a tree that was built in Python."""

    position: Position | None
    message: str
    fix: str = ""
    severity: str = "error"

    def __str__(self) -> str:
        heading = self.message if self.severity == "error" else f"{self.severity}: {self.message}"
        parts = [f"{self.position}: {heading}", self.position.excerpt()] if self.position else [heading]
        if self.fix:
            parts.append(f"  fix: {self.fix}")
        return printable("\n".join(filter(None, parts)))

    def as_json(self) -> dict[str, object]:
        place = self.position
        return {
            "file": place and place.source.name,
            "line": place and place.line,
            "column": place and place.column,
            "severity": self.severity,
            "message": self.message,
            "fix": self.fix,
        }


class FileError(Error):
    """A fault in what an author wrote. `findings` holds it and any others found with it."""

    def __init__(self, position: Position | None, message: str, fix: str = "") -> None:
        self.args = (position, message, fix)
        if position and (pasted := position.pasting_fault()) and not fix.startswith(pasted):
            fix = f"{pasted}; if that is not the cause, {fix}"
        self.position = position
        self.message = message
        self.fix = fix
        self.findings = [Finding(position, message, fix)]

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


class TickError(FileError):
    """A fault that shows only while a tree runs, such as a division by zero."""


@contextmanager
def placed_at(position: Position | None) -> Iterator[None]:
    """Give a place to an error that has none."""
    try:
        yield
    except FileError:
        raise
    except Error as error:
        raise FileError(position, error.message, error.fix or "change it") from None


class FileWarning(UserWarning):
    """Something wrong in a file that loading got past, such as a critter's energy above its cap."""


class Findings:
    """Collects errors and warnings, so that one run can report them all."""

    def __init__(self) -> None:
        self._found: dict[Finding, None] = {}
        self._error_count = 0

    def __iter__(self) -> Iterator[Finding]:
        return iter(sorted(self._found, key=_file_order))

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self if finding.severity == "error"]

    @property
    def warnings(self) -> list[Finding]:
        return [finding for finding in self if finding.severity == "warning"]

    def warn(self, position: Position | None, message: str, fix: str = "") -> None:
        self._found[Finding(position, message, fix, "warning")] = None

    def add(self, error: FileError) -> None:
        """Record an error. Past a hundred, give up and raise them: suggestions are slow to find."""
        self._found.update(dict.fromkeys(error.findings))
        self._error_count += 1
        if self._error_count >= _MOST_ERRORS:
            self.raise_errors()

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record a FileError raised in the block, and carry on after it."""
        try:
            yield
        except FileError as error:
            self.add(error)

    def raise_errors(self) -> None:
        if errors := self.errors:
            combined = FileError(errors[0].position, errors[0].message, errors[0].fix)
            combined.findings = errors
            raise combined from None


def _file_order(finding: Finding) -> tuple[str, int, int]:
    place = finding.position
    return (place.source.name, place.line, place.column) if place else ("", 0, 0)


def printable(text: str) -> str:
    """Make an author's text safe for a terminal by spelling out its control characters."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def closest(word: str, known: Iterable[str]) -> str | None:
    """The name that this is likely a misspelling of."""
    by_lower_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower()[:100], by_lower_case, n=1, cutoff=0.7)
    return by_lower_case[close[0]] if close else None


def suggest(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """The fix for a misspelt name: its closest match, else `otherwise`, else the choices."""
    names = sorted(set(known))
    if meant := closest(word, names):
        return f"did you mean `{meant}`?"
    return otherwise or "use one of: " + ", ".join(names)
