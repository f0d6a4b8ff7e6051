"""Tells what a file holds, and in which language."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from bt_critters.base.documents import Mapping, parse_document
from bt_critters.base.errors import FileError, Source
from bt_critters.language.foreign import refuse_foreign

Language = Literal["yaml", "rules", "xml"]
FileKind = Literal[
    "tree", "critter", "critter-world", "actor-world", "brain", "experiment", "scenario", "templates",
    "saved-critter-world", "saved-world", "snapshot", "crowd-snapshot", "brain-state", "checkpoint",
    "recording",
]  # fmt: skip


class _Signs(NamedTuple):
    keys: tuple[str, ...]  # Any of these at the top of a YAML file. The first kind that matches wins.
    use: str  # What to do with such a file, for one who gave it in the wrong place.
    is_stored: bool = False  # We write it, as JSON whose `format` is `bt-critters/` and the kind.


_KINDS: dict[FileKind, _Signs] = {
    "scenario": _Signs(("scenarios", "promises"), "try `bt-critters test`"),
    "experiment": _Signs(("fitness",), "try `bt-critters evolve`"),
    "actor-world": _Signs(("actors",), "try `bt-critters run`, or bt.load_world"),
    "templates": _Signs(("templates",), "try `bt-critters check`"),
    "brain": _Signs(("connections",), "name it in a tree's `brain:`, or try `bt-critters draw`"),
    "critter": _Signs(("critter",), "try `bt-critters run`"),
    "tree": _Signs(("tree", "subtrees"), "try `bt-critters run`, or bt.load"),
    "critter-world": _Signs((), "try `bt-critters run`, or bt.CritterWorld.load"),
    "saved-critter-world": _Signs((), "try `bt-critters run`, or bt.load_world", is_stored=True),
    "saved-world": _Signs((), "try `bt-critters run`, or bt.load_world", is_stored=True),
    "snapshot": _Signs((), "give its data to tree.restore", is_stored=True),
    "crowd-snapshot": _Signs((), "give its data to tree.restore", is_stored=True),
    "brain-state": _Signs((), "give its data to brain.restore", is_stored=True),
    "checkpoint": _Signs((), "run `bt-critters evolve` on its experiment", is_stored=True),
    "recording": _Signs((), "try `bt-critters studio`", is_stored=True),
}
TREE_KINDS = ("tree", "critter")
STORED_KINDS = {f"bt-critters/{kind}": kind for kind, signs in _KINDS.items() if signs.is_stored}
SCENARIO_SUFFIXES = (".scenario.yaml", ".scenario.yml")

_GLANCE_CHARACTERS = 2**16
_LINES = re.IGNORECASE | re.MULTILINE
_BY_SUFFIX: dict[str, Language] = {".yaml": "yaml", ".yml": "yaml", ".json": "yaml", ".xml": "xml"}
_FORMAT = re.compile(r'(\A\s*\{\s*)?"format"\s*:\s*"(bt-critters/[\w-]+)"')
_TREE_KEY = re.compile(r"""(^[ \t]*|[{,]\s{0,80})["']?tree["']?[ \t]*:""", _LINES)
_TOP_KEY = re.compile(r"^(\w+)[ \t]*:", _LINES)
_WORLD_LINE = re.compile(r"^[ \t]*(name|size|rock|food|critter)\b(?![ \t]*[:<>=!+*/])", _LINES)
# A project holds much text that is not ours, so a glance asks for more than a line's first word.
_SURELY_WORLD = re.compile(r"^[ \t]*(size|rock|food|critter[ \t]+\S+)[ \t]+\d+[ \t]+\d", _LINES)
_SURELY_CRITTER = re.compile(r"^species[ \t]*:|-->\s*\w[^;\n]{0,200};[ \t]*(//.*)?$", _LINES)


def language_of(source: Source) -> Language:
    """Critter files have no extension of their own, so any but the known ones is judged by its text."""
    if source.name.lower().endswith(".py"):
        raise FileError(
            source.at(), "this is Python, not a tree", "name the tree's file, and pass this one with --leaves"
        )
    refuse_foreign(source)
    if language := _BY_SUFFIX.get(Path(source.name).suffix.lower()):
        return language
    if source.text.lstrip().startswith("<"):
        return "xml"
    is_unnamed_yaml = source.name.startswith("<") and "-->" not in source.text
    return "yaml" if is_unnamed_yaml or _TREE_KEY.search(source.text) else "rules"


def kind_of(source: Source) -> FileKind:
    """What a file that the user named holds. One with no sign of any kind is taken for a faulty tree."""
    if kind := stored_kind(source.text):
        return kind
    language = language_of(source)
    if language == "rules":
        has_rules = "-->" in re.sub(r"//.*", "", source.text)
        return "critter-world" if not has_rules and _WORLD_LINE.search(source.text) else "critter"
    if language == "yaml" and isinstance(document := parse_document(source), Mapping):
        return kind_by_keys(document.keys) or "tree"
    return "tree"


def stored_kind(text: str) -> FileKind | None:
    """The kind of JSON that we wrote. Its format comes first, so a large file is not parsed."""
    if not text[:1000].lstrip().startswith("{") or not (found := _FORMAT.search(text)):
        return None
    if not found[1]:
        # Another tool has sorted the keys, so what was found may be the format of a snapshot inside.
        with suppress(ValueError, RecursionError):
            return STORED_KINDS.get(str(json.loads(text).get("format")))
    return STORED_KINDS.get(found[2])


def kind_by_keys(keys: Iterable[str]) -> FileKind | None:
    found = {key.lower() for key in keys}
    return next((kind for kind, signs in _KINDS.items() if found.intersection(signs.keys)), None)


def glance(path: Path) -> FileKind | None:
    """What a file that was met in a folder seems to hold, from its start alone. None if it is not ours."""
    suffix = path.suffix.lower()
    if suffix not in (*_BY_SUFFIX, "", ".txt", ".wld"):
        return None
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = file.read(_GLANCE_CHARACTERS)
    except OSError:
        return None
    if suffix == ".json":
        return stored_kind(head)
    if suffix == ".xml":
        return "tree" if re.search(r"<BehaviorTree\b", head, _LINES) else None
    if suffix in _BY_SUFFIX:
        return kind_by_keys(_TOP_KEY.findall(head))
    if _SURELY_CRITTER.search(head):
        return "critter"
    return "critter-world" if _SURELY_WORLD.search(head) else None


def wrong_kind(source: Source, kind: FileKind, wanted: str) -> FileError:
    return FileError(source.at(), f"this {kind} file is not {wanted}", _KINDS[kind].use)
