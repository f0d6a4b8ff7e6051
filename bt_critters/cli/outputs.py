"""The files that a command writes. None replaces a file that the run read, and each fails alone."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

import typer

from bt_critters.base.errors import Error, printable

PICTURES = (".svg", ".png", ".pdf")
DIAGRAMS = (*PICTURES, ".dot")


class Destination(NamedTuple):
    """`may_replace` allows an edit in place. A folder gets files whose names start with a digit."""

    path: Path | None
    suffixes: Collection[str] = ()
    may_replace: Callable[[Path], bool] = lambda path: False
    is_folder: bool = False


class Outputs:
    """A command's destinations, by option. Load in the block, `check`, run, and then `write` each of them.

    The files that were read are learnt from the interpreter, so they include what the user's own code opens.
    Failed writes are raised together as the block ends.
    """

    def __init__(self, destinations: dict[str, Destination], inputs: Iterable[Path | None] = ()) -> None:
        self._destinations = {option: to for option, to in destinations.items() if to.path}
        self._paths = {option: to.path for option, to in destinations.items() if to.path}
        self._read = {os.fspath(path) for path in inputs if path}
        self._failures: list[str] = []

    def __enter__(self) -> Self:
        self.check()
        # Watching slows the interpreter a little, and a file that does not exist yet cannot be an input.
        if any(map(os.path.exists, self._paths.values())):
            _watch_opened_files()
            _WATCHERS[id(self)] = self._read
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        _WATCHERS.pop(id(self), None)
        if self._failures and isinstance(error, Error):
            error.add_note("\n".join(self._failures))
        elif self._failures:
            raise Error("\n".join(self._failures)) from error

    def __contains__(self, option: str) -> bool:
        return option in self._paths

    def check(self) -> None:
        """Refuse now whatever would fail, or destroy something, only when a long run is over."""
        taken: dict[str, str] = {}
        for option, path in self._paths.items():
            if (other := taken.setdefault(os.path.realpath(path), option)) != option:
                raise typer.BadParameter(f"{path} is also for {other}; give each its own", param_hint=option)
            if fault := _fault(path, self._destinations[option]):
                raise typer.BadParameter(fault, param_hint=option)
            if lost := self._input_at(option):
                message = f"this run reads {lost}, and would replace it; choose another name"
                raise typer.BadParameter(message, param_hint=option)

    def write(self, option: str, writer: Callable[[Path], object], announce: bool = False) -> None:
        """Call `writer` with the option's path, if it was given."""
        if path := self._paths.get(option):
            if lost := self._input_at(option):
                names = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
                path = next(name for name in names if not os.path.lexists(name))
                self._failures.append(f"the run went on to read {lost}, so {option} goes to {path} instead")
            try:
                writer(path)
            except Error as error:
                self._failures.append(str(error))
            except Exception as error:
                self._failures.append(f"cannot write {path}: {error!r}")
            else:
                if announce:
                    print(printable(f"Wrote {path}"), file=sys.stderr)

    def _input_at(self, option: str) -> Path | None:
        """The file at this destination, if the run has read it and may not replace it."""
        path, to = self._paths[option], self._destinations[option]
        at_risk = [file for file in (path.glob("[0-9]*") if to.is_folder else [path]) if file.is_file()]
        if not at_risk:
            return None
        # An import may open only the compiled copy of its file.
        imported = [getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())]
        read = set(map(_identity, [*self._read, *imported]))
        return next((file for file in at_risk if _identity(file) in read and not to.may_replace(file)), None)


def is_stored(*kinds: str) -> Callable[[Path], bool]:
    """For `may_replace`: a run that resumes a save may bring it up to date."""
    from bt_critters.language.file_kinds import stored_kind

    return lambda path: stored_kind(path.read_text("utf-8-sig", "replace")) in kinds


def _fault(path: Path, to: Destination) -> str | None:
    try:
        if path.is_char_device() or path.is_fifo():
            return None
        if to.suffixes and path.suffix.lower() not in to.suffixes:
            return f"end its name with {' or '.join(to.suffixes)}"
        folder = path.resolve().parent
        if to.is_folder:
            folder = next(above for above in (path.resolve(), *path.resolve().parents) if above.exists())
        if not folder.is_dir():
            return f"there is no folder {folder}"
        if (path.is_dir() and not to.is_folder) or not os.access(folder, os.W_OK):
            return f"{path} cannot be written"
    except (OSError, RuntimeError) as error:
        return f"it cannot be written: {getattr(error, 'strerror', error)}"
    return None


def _identity(path: Any) -> tuple[int, int] | None:
    """The same for every name that a file goes by."""
    with suppress(OSError, TypeError, ValueError):
        status = Path(path).stat()
        return status.st_dev, status.st_ino
    return None


_WATCHERS: dict[int, set[str]] = {}


@cache
def _watch_opened_files() -> None:
    """An audit hook cannot be removed, so one serves the whole process."""

    def note(event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int) and not details[2] & os.O_WRONLY:
            for read in _WATCHERS.values():
                read.add(os.path.abspath(os.fsdecode(details[0])))  # noqa: PTH100

    sys.addaudithook(note)
