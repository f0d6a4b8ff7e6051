"""Python files that the user names on the command line, and reports of what they raise."""

from __future__ import annotations

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import read_source


def import_file(path: Path) -> ModuleType:
    """Run the file as a module. It may import its neighbours, as a script can."""
    read_source(path)
    name = path.stem if path.stem not in sys.modules else f"user_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise FileError(Source(str(path), "").at(), "this is not a Python file", "pass one that ends in .py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.resolve().parent))
    with reporting_user_errors(path):
        spec.loader.exec_module(module)
    return module


@contextmanager
def reporting_user_errors(code: Path | None) -> Iterator[None]:
    """Turn an exception from the file or folder `code` into an error that gives the line which raised it."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        place = code and _last_line_in(code.resolve(), error)
        if not place:
            raise
        message = f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
        reported = FileError(read_source(place[0]).at(*place[1:]), message, "correct this Python code")
        for note in getattr(error, "__notes__", ()):
            reported.add_note(note)
        raise reported from None


def _last_line_in(code: Path, error: Exception) -> tuple[str, int, int] | None:
    places = [
        (frame.filename, frame.lineno or 1, (frame.colno or 0) + 1)
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno or 1, error.offset or 1))
    for place in reversed(places):
        file = Path(place[0]).resolve()
        if file.suffix == ".py" and file.is_relative_to(code):
            return place
    return None
