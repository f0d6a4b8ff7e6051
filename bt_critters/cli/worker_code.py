"""A user's Python file, in a form that can be sent to worker processes."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import Any

from bt_critters.agents.code import gather
from bt_critters.cli.user_code import import_file


class WorkerCode(dict[str, Any]):
    """What a Python file defines. A worker gets its path, and runs the file for itself."""

    def __init__(self, path: Path) -> None:
        super().__init__(gather(import_file(path)) or {})
        self._path = path.resolve()

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_worker, (self._path, self._path.stat().st_mtime_ns)


@cache
def _in_worker(path: Path, modified: int) -> WorkerCode:
    """A cluster's workers outlive a run, so an edited file is run again."""
    return WorkerCode(path)
