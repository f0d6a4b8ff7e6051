"""Telling when a file has changed since it was read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Stamps = dict[str, object]

_noted: ContextVar[Stamps | None] = ContextVar("noted", default=None)


def file_stamp(path: str) -> object:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


@contextmanager
def noting_files(stamps: Stamps) -> Iterator[None]:
    """`stamps` gets each file that the block reads or looks for, even if the block then fails."""
    token = _noted.set(stamps)
    try:
        yield
    finally:
        _noted.reset(token)


def note_file(path: str | os.PathLike[str]) -> None:
    """Call this before reading, so that a write during a slow load still counts as a change."""
    if (stamps := _noted.get()) is not None:
        stamps.setdefault(os.fspath(path), file_stamp(os.fspath(path)))
