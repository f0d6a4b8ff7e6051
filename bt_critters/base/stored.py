"""The envelope of all stored JSON: its format's name, its version, and what damage looks like."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import PathLike, read_source, write_atomically
from bt_critters.base.limits import MAX_SAVED_BYTES

Data = dict[str, Any]

# What code raises when it meets data of another shape. pydantic's error is a ValueError.
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Format:
    """One kind of stored data. `noun` is what messages call it, and `limit` is the most that a file holds.

    `migrations[n]` gives data of version n + 1 for data of version n, and must not change its argument.
    """

    name: str
    version: int
    noun: str
    limit: int = MAX_SAVED_BYTES
    migrations: Mapping[int, Callable[[Data], Data]] = field(default_factory=dict)

    def stamped(self, content: Mapping[str, Any]) -> Data:
        """`content`, headed by the format's name and version."""
        return {"format": self.name, "version": self.version, **content}

    def text(self, content: Mapping[str, Any]) -> str:
        """The file's text, unless that would be too large to read back."""
        text = json.dumps(self.stamped(content), separators=(",", ":"), check_circular=False) + "\n"
        if len(text) > self.limit:
            raise Error(f"cannot write this {self.noun}: it is over the limit of {self.limit >> 20:,} MiB")
        return text

    def write(self, path: PathLike, content: Mapping[str, Any]) -> None:
        write_atomically(path, self.text(content))

    def describes(self, data: object) -> bool:
        return isinstance(data, Mapping) and data.get("format") == self.name

    def opened(self, data: Any, source: Source | None = None) -> Data:
        """Parsed data of this format, brought up to today's version."""
        if not self.describes(data):
            found = data.get("format") if isinstance(data, Mapping) else None
            actual = f", but {found!r:.60}" if isinstance(found, str) else ""
            fix = f"pass {'a file' if source else 'parsed JSON'} whose `format` is {self.name}"
            raise _fault(source, f"this is not a {self.noun}{actual}", fix)
        if type(version := data.get("version")) is int and version == self.version:
            return dict(data)
        oldest = min(self.migrations, default=self.version)
        if type(version) is not int or not oldest <= version <= self.version:
            known = f"version {oldest}" if oldest == self.version else f"versions {oldest} to {self.version}"
            message = f"this {self.noun} has format version {version!r:.40}, and this release reads {known}"
            raise _fault(source, message, "upgrade bt-critters")
        current = dict(data)
        with self.reading(source):
            for older in range(version, self.version):
                current = self.migrations[older](current) | {"version": older + 1}
        return current

    def parse(self, source: Source) -> Data:
        return self.opened(parse_json(source, self.noun), source)

    def read(self, path: PathLike) -> Data:
        return self.parse(read_source(path, self.limit))

    @contextmanager
    def reading(self, source: Source | None = None) -> Iterator[None]:
        """Report data of the wrong shape as damage. With `source`, each error also names that file."""
        try:
            yield
        except Error as error:
            if source is None or (isinstance(error, FileError) and error.position):
                raise
            raise FileError(source.at(), error.message, error.fix) from error
        except _DAMAGE as error:
            message = f"this {self.noun} is damaged: {_reason(error)}"
            raise _fault(source, message, "use another copy") from error


def parse_json(source: Source, noun: str) -> Any:
    try:
        return json.loads(source.text)
    except (RecursionError, ValueError) as error:
        position = source.at(getattr(error, "lineno", 1), getattr(error, "colno", 1))
        message = f"this {noun} is damaged or cut short: {getattr(error, 'msg', _reason(error))}"
        raise FileError(position, message, "use another copy") from None


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "it nests too deeply"
    if isinstance(error, KeyError):
        return f"it has no {error}"
    if callable(invalid_fields := getattr(error, "errors", None)):
        first = invalid_fields()[0]
        return f"`{'.'.join(map(str, first['loc']))}` is not valid ({first['msg']})"
    return str(error)


def _fault(source: Source | None, message: str, fix: str) -> Error:
    return FileError(source.at(), message, fix) if source else Error(f"{message}; {fix}")
