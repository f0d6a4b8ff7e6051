"""Reading text files, and writing any file atomically."""

from __future__ import annotations

import glob
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from pathlib import Path

from bt_critters.base.errors import Error, FileError, Position, Source
from bt_critters.base.limits import MAX_FILE_BYTES
from bt_critters.base.stamps import note_file

PathLike = str | os.PathLike[str]


_reader: ContextVar[Callable[[Path], str | None] | None] = ContextVar("reader", default=None)


@contextmanager
def reading_through(reader: Callable[[Path], str | None]) -> Iterator[None]:
    """In this block, `reader` sees each path first. It may refuse it, give its text, or give None."""
    token = _reader.set(reader)
    try:
        yield
    finally:
        _reader.reset(token)


def read_source(path: PathLike, limit: int = MAX_FILE_BYTES) -> Source:
    """Read a UTF-8 file of at most `limit` characters."""
    start = Source(os.fspath(path), "").at()
    note_file(path)
    if (reader := _reader.get()) and (given := reader(Path(path))) is not None:
        return source_from_text(given, start.source.name, limit)
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError as error:
        if error.object[:1] == b"\x80":
            fix = "for a neat-python network, write it with neat.export.export_network_json, and load that"
            raise FileError(start, "this is a Python pickle, and opening one could run code", fix) from None
        raise FileError(start, f"this file is not UTF-8 text ({error.reason})", "save it as UTF-8") from None
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise FileError(start, f"cannot read this file: {reason}", _fix_for_path(Path(path))) from None
    return source_from_text(text, start.source.name, limit)


def _fix_for_path(path: Path) -> str:
    """The manual's examples name ready-made files as they lie in a clone."""
    folder, *rest = path.parts or ("",)
    if folder in ("trees", "neural") and os.path.isfile(ours := shipped(folder).joinpath(*rest)):  # noqa: PTH113
        return f"check the path; the ready-made file of that name is {ours}"
    return "check the path"


def neighbour(name: str, position: Position, what: str = "file") -> Path:
    """The file that is named at `position`, found from the folder of the file that names it."""
    path = Path(position.source.name).parent / name
    note_file(path)
    # Unlike Path.is_file, this does not raise for a name that is too long.
    if not os.path.isfile(path):  # noqa: PTH113
        raise FileError(position, f"there is no {what} {path}", "give its path from this file's folder")
    return path


def source_from_text(text: str, name: str = "<text>", limit: int = MAX_FILE_BYTES) -> Source:
    """Treat a string as a file with that text would be treated."""
    if len(text) > limit:
        raise FileError(
            Source(name, "").at(), f"this file is over the limit of {limit >> 20} MiB", "split it"
        )
    return Source(name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a scratch path to write to; it replaces `path` only if the block finishes."""
    if Path(path).is_char_device() or Path(path).is_fifo():
        # Such as /dev/stdout, which must be written to and never replaced.
        yield Path(path)
        return
    target = Path(path).resolve()
    stem = f".{target.stem[:100]}."
    scratch = target.with_name(f"{stem}{os.urandom(6).hex()}{target.suffix}")
    try:
        for left in target.parent.glob(f"{glob.escape(stem)}{'[0-9a-f]' * 12}{glob.escape(target.suffix)}"):
            # What a killed process left. One that is still writing holds the lock.
            with suppress(OSError), _locked(left):
                left.unlink()
        with _locked(scratch, is_new=True):
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        raise Error(f"cannot write {os.fspath(path)}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            scratch.unlink()


@contextmanager
def _locked(path: Path, is_new: bool = False) -> Iterator[None]:
    """Raises BlockingIOError if another has the lock. Windows needs none: an open file cannot be deleted."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    with path.open("xb" if is_new else "rb+") as file:
        # A file system with no locks can still be written to.
        with suppress(OSError) if is_new else nullcontext():
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def write_atomically(path: PathLike, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def shipped(folder: str) -> Path:
    """The installed copy of the project's `trees`, `neural` or `visualizer` folder."""
    from importlib import import_module

    package = "visualizer" if folder == "visualizer" else f"shipped_{folder}"
    return Path(import_module(f"bt_critters.{package}").__path__[0])
