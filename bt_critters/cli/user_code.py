"""Python that the user names on the command line, and reports of what it raises."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from bt_critters.agents.code import Code
from bt_critters.base.errors import Error, FileError, Source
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

    def __reduce__(self) -> tuple[Any, ...]:
        files = sorted(self._path.rglob("*.py")) if self._path.is_dir() else [self._path]
        return _in_worker, (self._path, tuple(file.stat().st_mtime_ns for file in files))


@cache
def _in_worker(path: Path, modified: tuple[int, ...]) -> WorkerCode:
    """A cluster's workers outlive a run, so an edited file is run again."""
    return WorkerCode(path)
