"""The one place that runs a user's Python file."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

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
