"""Runs a folder's Python files, and again as they change."""

from __future__ import annotations

import builtins
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from bt_critters.agents.code import Code, public_name
from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.python_files import located_in, run_python_file
from bt_critters.base.stamps import Stamp
from bt_critters.language.kinds import NodeKind
from bt_critters.worlds.module import Module
from bt_critters.worlds.versions import check_declarations

MAX_SCRIPTS = 1_000


@dataclass
class _Script:
    stamp: Stamp
    module: ModuleType | None = None
    imports: set[Path] = field(default_factory=set)
    claims: set[str] = field(default_factory=set)


class Scripts:
    def __init__(self, folder: Path) -> None:
        self.errors: dict[Path, Error] = {}
        self._folder = folder
        self._scripts: dict[Path, _Script] = {}
        self._due: set[Path] = set()
        self._under_way: set[Path] = set()
        self._outcomes: list[dict[str, Any] | Error] = []

    def run_changed(self) -> list[dict[str, Any] | Error]:
        """For each file that had to be run, what it defines or else its fault."""
        before, self._scripts = self._scripts, {}
        for path in self._paths():
            self._scripts[path] = before.get(path) or _Script(Stamp(path))
        self._due = {path for path in self._scripts if path not in before or before[path].stamp.has_changed()}
        if not self._due and before.keys() == self._scripts.keys():
            return []
        # A broken file may be mended by a change to another.
        earlier_errors = {str(error) for error in self.errors.values()}
        self._due |= self.errors.keys() & self._scripts.keys()
        self.errors.clear()
        while (
            more := {path for path, script in self._scripts.items() if script.imports & self._due} - self._due
        ):
            self._due |= more
        self._outcomes = []
        for path in sorted(self._due):
            self._run_if_due(path)
        return [each for each in self._outcomes if isinstance(each, dict) or str(each) not in earlier_errors]

    def located(self, error: BaseException, path: Path) -> Error:
        if isinstance(error, FileError):
            return error
        start = Source(str(path), "").at()
        return located_in(self._folder, error) or FileError(start, str(error), "correct this Python code")

    def _paths(self) -> Iterator[Path]:
        count = 0
        for folder, subfolders, files in os.walk(self._folder):
            subfolders[:] = [name for name in subfolders if not name.startswith((".", "__"))]
            for name in files:
                if name.endswith(".py") and not name.startswith("."):
                    if (count := count + 1) > MAX_SCRIPTS:
                        raise Error(f"{self._folder} is over the limit of {MAX_SCRIPTS:,} Python files")
                    yield Path(folder, name)

    def _run_if_due(self, path: Path) -> None:
        if path not in self._due:
            return
        self._due.remove(path)
        self._under_way.add(path)
        script = self._scripts[path]
        name = f"loaded_{id(self):x}.{path.stem}"
        try:
            module = run_python_file(path, name, partial(self._import, path))
            defined = self._definitions(path, module)
        except (Exception, SystemExit) as error:
            self.errors[path] = self.located(error, path)
            self._outcomes.append(self.errors[path])
        else:
            script.module = module
            self._outcomes.append(defined)
        finally:
            sys.modules.pop(name, None)
            self._under_way.remove(path)

    def _import(self, importer: Path, name: str, *arguments: Any, **keywords: Any) -> Any:
        """A file's neighbours come from this cache, so that it sees their edits too."""
        path = importer.with_name(f"{name}.py")
        if path == importer or path not in self._scripts:
            return builtins.__import__(name, *arguments, **keywords)
        if importer in self._scripts:
            self._scripts[importer].imports.add(path)
        self._run_if_due(path)
        if path in self._under_way or self._scripts[path].module is None:
            raise ImportError(f"{path.name} is broken, or imports this file in turn")
        return self._scripts[path].module

    def _definitions(self, path: Path, module: ModuleType) -> dict[str, Any]:
        defined = {
            name: member
            for name, member in Code(module).members.items()
            if getattr(member.lower if isinstance(member, NodeKind) else member, "__module__", "")
            == module.__name__
        }
        claims = set(defined)
        for member in defined.values():
            if isinstance(member, type) and issubclass(member, Module):
                check_declarations(member)
                claims.add(public_name(member))
        for other, script in self._scripts.items():
            if other != path and other not in self._due and (both := claims & script.claims):
                raise Error(f"`{min(both)}` is also defined in {other}", "rename one, or start it with `_`")
        self._scripts[path].claims = claims
        return defined
