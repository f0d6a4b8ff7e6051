"""Python that the user names on the command line, and reports of what it raises."""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from bt_critters.agents.code import Code
from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import read_source
from bt_critters.base.python_files import located_in, run_python_file
from bt_critters.language.kinds import NodeKind


def import_file(path: Path) -> ModuleType:
    """Run the file as a module. It may import its neighbours, as a script can."""
    if path.suffix.lower() != ".py":
        raise FileError(Source(str(path), "").at(), "this is not a Python file", "pass one that ends in .py")
    sys.path.insert(0, str(path.resolve().parent))
    with reporting_user_errors(path):
        return run_python_file(path, path.stem if path.stem not in sys.modules else f"user_{path.stem}")


def load_code(path: Path | None) -> Code | None:
    """A Python file, or a folder of them. At the start, a broken one has no good version to fall back on."""
    if path is None or not path.is_dir():
        return Code(import_file(path)) if path else None
    from bt_critters.worlds.loading.loader import CachedLoader

    errors: list[Error] = []
    loader = CachedLoader(path, on_error=errors.append)
    if errors:
        raise errors[0]
    loader.on_error = lambda error: print(error, file=sys.stderr)
    return loader


def kinds_in(code: Code | None) -> list[NodeKind]:
    return list(code.kinds.values()) if code else []


@contextmanager
def reporting_user_errors(code: Path | None) -> Iterator[None]:
    """Turn an exception from this file or folder, or a neighbour, into an error that gives its line."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        if located := code and located_in(code if code.is_dir() else code.parent, error):
            raise located from None
        raise


class WorkerCode(dict[str, Any]):
    """What the user's Python defines. A worker process gets its path, and runs it for itself."""

    def __init__(self, path: Path) -> None:
        super().__init__(Code(load_code(path)).members)
        self._path = path.resolve()
        files = sorted(self._path.rglob("*.py")) if self._path.is_dir() else [self._path]
        self.digest = hashlib.sha256("\0".join(read_source(file).text for file in files).encode()).digest()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._path, self.digest)


@cache
def _in_worker(path: Path, digest: bytes) -> Mapping[str, Any]:
    """A cluster's workers outlive a run, so an edited file is run again."""
    if (code := WorkerCode(path)).digest != digest:
        raise Error("it differs from the one that the run began with")
    return code


def _unpickled(path: Path, digest: bytes) -> Mapping[str, Any]:
    try:
        return _in_worker(path, digest)
    except Error as error:
        return _Unusable(f"a worker cannot use {path}: {error}")


class _Unusable(Mapping[str, Any]):
    """It raises on first use. To raise while a job is unpickled would end the worker, and lose the reason."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __getitem__(self, *_: object) -> NoReturn:
        raise Error(self._reason)

    __iter__ = __len__ = __getitem__
