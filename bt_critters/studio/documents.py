"""The texts that the editor can open, with their unsaved drafts. For the server's thread only.

Drafts are kept here and not in the page, so that a reload or a second tab has them too.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bt_critters.base.errors import Error, Source
from bt_critters.base.files import source_from_text
from bt_critters.base.stamps import Stamp
from bt_critters.language.file_kinds import language_of
from bt_critters.studio.folder import Folder
from bt_critters.studio.scene import document_key

MAX_DRAFTS = 100


@dataclass
class Document:
    """The simulation has `running`, the disk has `stored`, and `draft` began from `base`."""

    key: str
    running: Source
    stored: str | None = None
    draft: str | None = None
    base: str | None = None
    stamp: Stamp | None = None

    @property
    def clean(self) -> str:
        return self.running.text if self.stored is None else self.stored

    @property
    def text(self) -> str:
        return self.clean if self.draft is None else self.draft

    @property
    def source(self) -> Source:
        return Source(self.running.name, self.text)

    @property
    def revision(self) -> int:
        return zlib.crc32(self.text.encode(errors="replace"))

    def describe(self) -> dict[str, Any]:
        is_file = not self.key.startswith("<")
        return {
            "key": self.key,
            "label": Path(self.key).name if is_file else "Not in a file",
            "folder": Path(self.key).parent.name if is_file else "",
            "language": language_of(self.running),
            "revision": self.revision,
            "is_stored": self.stored is not None,
            "is_edited": self.draft is not None,
            "is_applied": self.text == self.running.text,
            "is_in_conflict": self.draft is not None and self.stored not in (None, self.base),
        }


class Documents:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._known: dict[str, Document] = {}
        self.open: list[Document] = []

    def follow(self, sources: Iterable[Source]) -> None:
        """These are what is running now. Any other document is kept only if it has a draft."""
        self.open = []
        for key, source in {document_key(source): source for source in sources}.items():
            document = self._known.setdefault(key, Document(key, source))
            document.running = source
            self._reread(document)
            self.open.append(document)
        drafts = [it for it in self._known.values() if it.draft is not None][-MAX_DRAFTS:]
        self._known = {document.key: document for document in (*drafts, *self.open)}

    def changed_on_disk(self) -> list[Document]:
        return [document for document in self.open if self._reread(document)]

    def find(self, key: str) -> Document:
        if found := next((document for document in self.open if document.key == key), None):
            return found
        raise Error("that text does not belong to the watched agent any more; select the agent again")

    def edit(self, key: str, text: str, since: int | None = None) -> Document:
        """`since` is the revision that the typist saw. If the file had moved on, the draft is in conflict."""
        document = self.find(key)
        text = source_from_text(text, document.running.name).text
        if document.draft is None:
            document.base = document.stored if since in (None, document.revision) else None
        document.draft = None if text == document.clean else text
        return document

    def save(self, key: str) -> None:
        document = self.find(key)
        if document.stored is None:
            raise Error("this text has no file in the studio's folder; save a copy")
        if document.draft is not None:
            self._folder.update(key, document.base, document.draft)

    def texts(self) -> dict[str, str]:
        """What readers should see in place of the files."""
        return {document.key: document.text for document in self.open}

    def _reread(self, document: Document) -> bool:
        """Whether the text on disk is new."""
        if document.key.startswith("<") or (document.stamp and not document.stamp.has_changed()):
            return False
        before, document.stamp = document.stored, document.stamp or Stamp(document.key)
        # An editor that saves by renaming leaves no file for a moment, so the last text read stays.
        with suppress(Error):
            if self._folder.holds(document.key):
                document.stored = self._folder.read(document.key)
        if document.draft == document.stored:
            document.draft = None
        return document.stored != before
