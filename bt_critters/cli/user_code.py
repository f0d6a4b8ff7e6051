"""Python files that the user names on the command line, and reports of what they raise."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import read_source
from bt_critters.base.user_errors import located_in
from bt_critters.language.kinds import NodeKind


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
        if located := code and located_in(code, error):
            raise located from None
        raise


def kinds_in(module: ModuleType | None) -> list[NodeKind]:
    """The node kinds that a user's file defines or imports."""
    return [value for value in vars(module).values() if isinstance(value, NodeKind)] if module else []
