"""Running a user's Python file, and finding the line of it that raised an exception."""

from __future__ import annotations

import builtins
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from bt_critters.base.errors import FileError
from bt_critters.base.files import read_source


def run_python_file(path: Path, name: str, importer: Callable[..., object] | None = None) -> ModuleType:
    """Run the file as the module `name`, and leave it in `sys.modules`. `importer` serves its imports.

    It runs from its text, since Python's own cache misses an edit within the same second.
    """
    code = compile(read_source(path).text, path, "exec", dont_inherit=True)
    module = ModuleType(name)
    module.__file__ = str(path)
    if importer:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": importer}
    # Dataclasses look their module up while they are being defined.
    sys.modules[name] = module
    try:
        exec(code, vars(module))
    except BaseException:
        sys.modules.pop(name, None)
        raise
    return module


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
