"""Finds the files that `check` and `test` mean, when they are given folders."""

# Path.is_dir raises on a name that is too long, where os.path says no.
# ruff: noqa: PTH112

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

from bt_critters.base.errors import Error
from bt_critters.language.file_kinds import SCENARIO_SUFFIXES, STORED_KINDS, TREE_KINDS, glance

# A virtual environment holds the files that ship with this package.
_NOT_THE_PROJECTS = ("site-packages", "node_modules", "__pycache__")
_OF_A_TREE = re.compile(
    r"^tree[ \t]*:[ \t]*\S|\bexpect:\s*\{?\s*status:[ \[]*(running|failure)\b", re.IGNORECASE | re.MULTILINE
)


def find_scenario_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the scenario files under it, and a tree for the one of its name."""
    named = [path if os.path.isdir(path) else scenarios_of(path) for path in paths]
    return _expanded(named, _is_scenario_file, "*.scenario.yaml file")


def find_files_to_check(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the files under it that look like ours."""
    return _expanded(paths, _looks_like_ours, "tree, world or scenario file")


def _expanded(paths: Iterable[Path], is_wanted: Callable[[Path], bool], wanted: str) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        files = list(filter(is_wanted, files_under(path))) if os.path.isdir(path) else [path]
        if not files:
            raise Error(f"there is no {wanted} under {path.resolve()}; `bt-critters new` writes one")
        found += files
    return list({os.path.realpath(file): file for file in found}.values())


def files_under(root: Path, most_folders: int | None = None) -> Iterator[Path]:
    """A project's own ordinary files, in order: none that is hidden or installed."""
    for folder, inner, names in islice(os.walk(root), most_folders):
        inner[:] = sorted(
            name for name in inner if not name.startswith(".") and name not in _NOT_THE_PROJECTS
        )
        paths = (Path(folder, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def scenarios_of(tree: Path) -> Path:
    beside = (tree.with_name(tree.stem + suffix) for suffix in SCENARIO_SUFFIXES)
    return next(filter(os.path.isfile, beside), tree)


def is_our_scenario_file(path: Path) -> bool:
    """Other programs use the name too. Ours has a tree, or else looks as if it has lost one."""
    beside = path.with_name(path.name.replace(".scenario.", "."))
    if glance(beside) in TREE_KINDS:
        return True
    return glance(path) == "scenario" and bool(_OF_A_TREE.search(path.read_text("utf-8-sig", "replace")))


def _is_scenario_file(path: Path) -> bool:
    return path.name.lower().endswith(SCENARIO_SUFFIXES)


def _looks_like_ours(path: Path) -> bool:
    return _is_scenario_file(path) or glance(path) not in (None, *STORED_KINDS.values())
