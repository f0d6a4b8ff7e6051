"""The one folder that the studio may read and write. The shipped examples may be read too."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Mapping
from contextlib import AbstractContextManager
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from bt_critters.authoring.searching import files_under
from bt_critters.base.errors import Error, FileError, Source
from bt_critters.base.files import (
    PathLike,
    read_source,
    reading_through,
    replacing,
    shipped,
    write_atomically,
)
from bt_critters.language.file_kinds import glance

# Never Python: a host may be running whatever appears in this folder.
WRITABLE_SUFFIXES = (".yaml", ".yml", ".json", ".txt", ".xml", ".html")
MAX_FILES_SEARCHED = 3000
_OPENABLE = (
    "tree",
    "critter",
    "critter-world",
    "actor-world",
    "templates",
    "saved-world",
    "saved-critter-world",
    "flight recording",
)
_CHOICES = {"critter": "critter", "critter-world": "world", "saved-critter-world": "world"}


class Folder:
    def __init__(self, root: PathLike) -> None:
        self.root = Path(root).resolve()
        self._uploads: TemporaryDirectory[str] | None = None
        self._examples = [shipped("trees").resolve(), shipped("neural").resolve()]

    def holds(self, path: PathLike) -> bool:
        """Whether the path ends up inside, once links are followed."""
        return resolved(path).is_relative_to(self.root)

    def reading(self, texts: Mapping[str, str] | None = None) -> AbstractContextManager[object]:
        """In this block every reader is confined. `texts` stand in for files, by resolved path."""

        uploads = [Path(self._uploads.name).resolve()] if self._uploads else []

        def read(path: Path) -> str | None:
            target = resolved(path)
            if texts and str(target) in texts:
                return texts[str(target)]
            start = Source(os.fspath(path), "").at()
            if not any(map(target.is_relative_to, (self.root, *self._examples, *uploads))):
                fix = "move it inside, or open a wider folder with `--folder` (in Python, `folder=`)"
                raise FileError(start, f"this file is outside the studio's folder, {self.root}", fix)
            # Unlike Path's, these do not raise for a name that is too long. The reader explains that.
            if os.path.exists(target) and not os.path.isfile(target):  # noqa: PTH110, PTH113
                raise FileError(start, "this is not an ordinary file", "check the path")
            return None

        return reading_through(read)

    def receive(self, files: Mapping[str, str]) -> Path:
        """A readable folder for files that were uploaded together. It lasts until the studio ends."""
        self._uploads = self._uploads or TemporaryDirectory(prefix="bt-critters-")
        place = Path(mkdtemp(dir=self._uploads.name))
        for name, text in files.items():
            write_atomically(place / (Path(name).name.lstrip(".") or "upload"), text.encode(errors="replace"))
        return place

    def read(self, path: PathLike) -> str:
        with self.reading():
            return read_source(path).text

    def create(self, name: str, content: str) -> Path:
        """Write a new file. One that exists is never replaced."""
        target = resolved(self.root / name)
        if not self.holds(target) or target == self.root:
            raise Error(f"`{name}` is outside the studio's folder, {self.root}; choose a name inside it")
        if any(part.startswith(".") for part in target.relative_to(self.root).parts):
            raise Error(f"the studio does not write hidden files such as `{name}`; choose another name")
        if target.suffix.lower() not in WRITABLE_SUFFIXES:
            raise Error(f"cannot save as `{name}`; end the name with one of: {', '.join(WRITABLE_SUFFIXES)}")
        with replacing(target) as scratch:
            scratch.write_bytes(content.encode(errors="replace"))
            if target.exists():
                raise Error(f"`{name}` already exists; choose another name")
        return target

    def update(self, path: PathLike, base: str | None, text: str) -> None:
        """Replace a file's text, provided that it is still `base`. Its line endings and mark are kept."""
        target = resolved(path)
        if not self.holds(target):
            raise Error(f"{target.name} is outside the studio's folder, {self.root}; save a copy")
        with replacing(target) as scratch:
            # A file that has been moved or deleted is written anew.
            before = target.read_bytes() if target.exists() else None
            scratch.write_bytes(_with_endings_of(before or b"", text))
            if before is not None and self.read(target) != base:
                raise Error(f"{target.name} has changed on disk meanwhile; save a copy, or discard your edit")

    def openable(self) -> list[dict[str, str]]:
        paths = islice(files_under(self.root, MAX_FILES_SEARCHED), MAX_FILES_SEARCHED)
        kinds = (
            (path, "flight recording" if path.suffix == ".btlog" else glance(path))
            for path in paths
            if self.holds(path)
        )
        return [
            {"path": it.relative_to(self.root).as_posix(), "kind": kind}
            for it, kind in kinds
            if kind in _OPENABLE
        ]

    def choices(self) -> list[dict[str, str]]:
        """The worlds and critters that can be loaded: the folder's own, then the examples."""
        found: dict[Path, dict[str, str]] = {}
        for root in (self.root, *self._examples):
            for path in islice(files_under(root, MAX_FILES_SEARCHED), MAX_FILES_SEARCHED):
                is_new = path not in found and resolved(path).is_relative_to(root)
                if is_new and (kind := _CHOICES.get(glance(path) or "")):
                    origin = "folder" if root == self.root else "example"
                    label = path.relative_to(root).as_posix()
                    found[path] = {"path": str(path), "label": label, "kind": kind, "origin": origin}
        return list(found.values())


def _with_endings_of(before: bytes, text: str) -> bytes:
    """Each line that is still there keeps its ending, and a new one gets the commonest."""
    old = before.removeprefix(BOM_UTF8).splitlines(keepends=True)
    bare = [line.rstrip(b"\r\n") for line in old]
    endings = [line[len(words) :] for line, words in zip(old, bare, strict=True)]
    counts = Counter(filter(None, endings))
    *lines, last = text.encode(errors="replace").split(b"\n")
    chosen = [max(counts, key=counts.__getitem__, default=b"\n")] * len(lines)
    for was, now, size in (
        SequenceMatcher(None, bare, lines, autojunk=False).get_matching_blocks() if len(counts) > 1 else ()
    ):
        chosen[now : now + size] = [it or chosen[now] for it in endings[was : was + size]]
    return BOM_UTF8 * before.startswith(BOM_UTF8) + b"".join(map(bytes.__add__, lines, chosen)) + last


def resolved(path: PathLike) -> Path:
    try:
        return Path(path).resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise Error(f"cannot use the path {os.fspath(path)!r:.80}: {error}") from None
