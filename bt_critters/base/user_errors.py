"""Finds the line of a user's own Python file that raised an exception."""

from __future__ import annotations

import traceback
from pathlib import Path

from bt_critters.base.errors import FileError
from bt_critters.base.files import read_source


def located_in(code: Path, error: BaseException) -> FileError | None:
    """`error` as a FileError at its last line in the file or folder `code`; None if it has no line there."""
    places = [
        (frame.filename, frame.lineno, (frame.colno or 0) + 1)
        for frame in traceback.extract_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno, error.offset or 1))
    for name, line, column in reversed(places):
        file = Path(name).resolve()
        is_library = "site-packages" in file.parts or file.is_relative_to(Path(__file__).resolve().parents[1])
        if (
            file.suffix == ".py"
            and file.is_relative_to(code.resolve())
            and (file == code.resolve() or not is_library)
        ):
            message = f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
            located = FileError(read_source(name).at(line or 1, column), message, "correct this Python code")
            for note in getattr(error, "__notes__", ()):
                located.add_note(note)
            return located
    return None
