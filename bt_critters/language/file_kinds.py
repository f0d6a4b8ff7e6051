"""Tells what a file holds, for the commands that take any file."""

from __future__ import annotations

import re
from typing import Literal

from bt_critters.base.documents import Mapping, parse_document
from bt_critters.base.errors import FileError, Source
from bt_critters.language.reading import language_of

FileKind = Literal[
    "tree", "critter-world", "actor-world", "brain", "experiment", "scenario", "templates",
    "saved-critter-world", "saved-world",
]  # fmt: skip

# Files that we write as JSON start with their format's name, so a large one is known from its first bytes.
_SAVED = re.compile(r'\s*\{\s*"format":\s*"bt-critters/(saved-critter-world|saved-world)"')
_WORLD_LINE = re.compile(
    r"^[ \t]*(name|size|rock|food|critter)\b(?![ \t]*[:<>=!+*/])", re.IGNORECASE | re.MULTILINE
)
_BY_KEY: dict[str, FileKind] = {
    "scenarios": "scenario",
    "fitness": "experiment",
    "actors": "actor-world",
    "templates": "templates",
    "connections": "brain",
}
_USES = {
    "scenario": "try `bt-critters test`",
    "experiment": "try `bt-critters evolve`",
    "actor-world": "try `bt-critters run`, or bt.load_world",
    "brain": "name it in a tree's `brain:`, or try `bt-critters draw`",
}


def kind_of(source: Source) -> FileKind:
    if saved := _SAVED.match(source.text):
        return "saved-world" if saved[1] == "saved-world" else "saved-critter-world"
    language = language_of(source)
    if language == "rules":
        has_rules = "-->" in re.sub(r"//.*", "", source.text)
        return "critter-world" if not has_rules and _WORLD_LINE.search(source.text) else "tree"
    if language == "yaml" and isinstance(document := parse_document(source), Mapping):
        return kind_by_keys(document)
    return "tree"


def kind_by_keys(document: Mapping) -> FileKind:
    keys = {key.lower() for key in document.keys}
    return next((kind for key, kind in _BY_KEY.items() if key in keys), "tree")


def wrong_kind(source: Source, kind: FileKind, wanted: str) -> FileError:
    return FileError(
        source.at(), f"this {kind} file is not {wanted}", _USES.get(kind, "try `bt-critters check`")
    )
