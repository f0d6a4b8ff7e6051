"""Telling when a file has changed since it was read."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

# Some file systems keep times to two seconds, so a younger file may change and keep its times.
_SETTLING_SECONDS = 2


class Stamp:
    """What a file held when it was last looked at. Make it before reading the file, so that a write during
    a slow load still counts as a change."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._status: tuple[int, ...] | None = None
        self._content: int | None = None
        self.has_changed()

    def has_changed(self) -> bool:
        """Whether the content is new since the last look. Appearing and vanishing are changes too."""
        before = self._content
        try:
            found = self._path.stat()
            status = (found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino)
            if status == self._status:
                return False
            # Reading a pipe here would leave nothing for its real reader.
            self._content = hash(self._path.read_bytes()) if stat.S_ISREG(found.st_mode) else None
            self._status = status if time.time() - found.st_ctime > _SETTLING_SECONDS else None
        except (OSError, ValueError):
            self._status = self._content = None
        return self._content != before


Stamps = dict[str, Stamp]

_noted: ContextVar[Stamps | None] = ContextVar("noted", default=None)


def any_changed(stamps: Stamps) -> bool:
    """Every file is looked at, so that each change is reported once."""
    return sum(stamp.has_changed() for stamp in stamps.values()) > 0


@contextmanager
def noting_files(stamps: Stamps) -> Iterator[None]:
    """`stamps` gets each file that the block reads or looks for, even if the block then fails."""
    token = _noted.set(stamps)
    try:
        yield
    finally:
        _noted.reset(token)


def note_file(path: str | os.PathLike[str]) -> None:
    if (stamps := _noted.get()) is not None and os.fspath(path) not in stamps:
        stamps[os.fspath(path)] = Stamp(path)
