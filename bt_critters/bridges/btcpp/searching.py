"""Finds what an XML file uses and does not include: hosts register whole folders of trees."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from bt_critters.base.errors import Error, Source
from bt_critters.base.files import PathLike
from bt_critters.base.limits import MAX_FILE_BYTES
from bt_critters.base.stamps import note_file

MAX_SEARCHED_FILES = 10_000

_TOP_KEY = re.compile(r"^(subtrees|tree)[ \t]*:", re.IGNORECASE | re.MULTILINE)
_TREE_ID = re.compile(r"""<!--.*?(?:-->|\Z)|<BehaviorTree\b[^<>]*?\sID\s*=\s*(?:"([^"]*)"|'([^']*)')""", re.S)


class Folders:
    """The folder of `source`, and each of `search` with the folders under it."""

    def __init__(self, source: Source, search: Sequence[PathLike]) -> None:
        self._own = [] if source.name.startswith("<") else [Path(source.name).parent]
        self._search = [Path(folder) for folder in search]
        for folder in self._search:
            if not folder.is_dir():
                raise Error(f"there is no folder {folder} to search; check the path")

    @property
    def advice(self) -> str:
        """What to do about a tree that was not found."""
        if not self._search:
            return "`<include>` its file, or name its folder in `search` or --search"
        searched = ", ".join(map(str, self._search))
        return f"no XML file under {searched} has that ID; check that its file is there, and saved as UTF-8"

    def defining(self, tree: str) -> list[Path]:
        """The XML files that have a tree of this ID."""
        if tree not in self._by_tree:
            # A reload should notice the file that supplies it.
            for folder in (*self._own, *self._search):
                note_file(folder)
        return self._by_tree.get(tree, [])

    def included(self, name: str, folder: Path, package: str) -> Path | None:
        """The file that an include in `folder` names, perhaps within a ROS package."""
        bases = [folder, *self._own, *self._search]
        if package:
            prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
            around = [above for base in bases for above in (base.resolve(), *base.resolve().parents)]
            bases = [each / package for each in (*around, *(Path(prefix, "share") for prefix in prefixes))]
        note_file(bases[0] / name)
        # Unlike Path.is_file, this does not raise for a name that is too long.
        return next((base / name for base in bases if os.path.isfile(base / name)), None)  # noqa: PTH113

    def libraries_naming(self, word: str) -> list[Path]:
        """The YAML files of subtrees, with no `tree` of their own, that have this word as a key."""
        key = re.compile(rf"\b{re.escape(word)}[\"']?[ \t]*:")
        return [path for path, text in self._libraries.items() if key.search(text)]

    @cached_property
    def _libraries(self) -> dict[Path, str]:
        texts = self._texts((".yaml", ".yml"))
        return {
            path: text for path, text in texts if {*map(str.lower, _TOP_KEY.findall(text))} == {"subtrees"}
        }

    @cached_property
    def _by_tree(self) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for path, text in self._texts((".xml",)):
            for double, single in _TREE_ID.findall(text):
                found.setdefault(double or single, []).append(path)
        return found

    def _texts(self, suffixes: tuple[str, ...]) -> Iterator[tuple[Path, str]]:
        paths = list(islice(self._files(suffixes), MAX_SEARCHED_FILES + 1))
        if len(paths) > MAX_SEARCHED_FILES:
            raise Error(f"the search is over the limit of {MAX_SEARCHED_FILES:,} files; name fewer folders")
        for path in sorted(paths):
            text = ""
            # Not `read_source`: most of these are no part of the tree, so they need no watching.
            with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
                text = file.read(MAX_FILE_BYTES)
            yield path, text

    def _files(self, suffixes: tuple[str, ...]) -> Iterator[Path]:
        for folder in (*self._own, *self._search):
            for path in folder.rglob("*") if folder in self._search else folder.glob("*"):
                is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
                if path.suffix.lower() in suffixes and not is_hidden and path.is_file():
                    yield path
