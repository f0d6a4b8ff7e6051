"""The other files that a tree's text names."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from bt_critters.base.errors import Error
from bt_critters.studio.editing.splices import Text

_KEYS_OF_FILES = ("include", "brain", "catalogue")


def moved_to(text: str, old: Path, new: Path, project: Path) -> str:
    """The text of a copy at `new` that names the same files. One outside `project` gets its full path."""
    with suppress(Error):
        moved = Text(text)
        values = [
            it.value for span in moved.root.walk() for it in span.entries if it.name.lower() in _KEYS_OF_FILES
        ]
        names = [
            it
            for value in values
            for it in ([value], [each.value for each in value.entries])[value.shape == "list"]
        ]
        for span in sorted(names, key=lambda span: -span.start):
            file = (old.parent / span.text.replace("\\", "/")).resolve()
            if span.text and file.is_file() and file != (new.parent / span.text).resolve():
                path = Path(os.path.relpath(file, new.parent)) if file.is_relative_to(project) else file
                moved = moved.rewritten(span, path.as_posix())
        return moved.text
    return text
