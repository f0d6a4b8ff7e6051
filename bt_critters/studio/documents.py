"""The texts that the editor can open, with their unsaved drafts. For the server's thread only.

Drafts and their history are kept here and not in the page, so that a reload or a second tab has them too.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bt_critters.base.errors import Error, Source
from bt_critters.base.files import source_from_text
from bt_critters.base.stamps import Stamp
from bt_critters.language.file_kinds import language_of
from bt_critters.studio.editing.history import History
from bt_critters.studio.editing.splices import Text
from bt_critters.studio.folder import Folder
from bt_critters.studio.programs import document_key

MAX_DRAFTS = 100


@dataclass
class Document:
    """It was read as `loaded`. The disk has `stored`, and `draft` began from `base`."""

    key: str
    loaded: Source
    stored: str | None = None
    draft: str | None = None
    base: str | None = None
    stamp: Stamp | None = None
    is_missing: bool = False
    _parsed: Text | None = None

    @property
    def clean(self) -> str:
        return self.loaded.text if self.stored is None else self.stored

    @property
    def text(self) -> str:
        return self.clean if self.draft is None else self.draft

    @property
    def source(self) -> Source:
        return Source(self.loaded.name, self.text)

    @property
    def parsed(self) -> Text:
        if self._parsed is None or self._parsed.text != self.text:
            self._parsed = Text(self.text)
        return self._parsed

    @parsed.setter
    def parsed(self, text: Text) -> None:
        self._parsed = text

    @property
    def revision(self) -> int:
        return zlib.crc32(self.text.encode(errors="replace"))

    @property
    def is_file(self) -> bool:
        return not self.key.startswith("<")

    def describe(self) -> dict[str, Any]:
        return {
            "key": self.key,
            "label": Path(self.key).name if self.is_file else "Not in a file",
            "folder": Path(self.key).parent.name if self.is_file else "",
            "language": language_of(self.loaded),
            "revision": self.revision,
            "is_stored": self.stored is not None,
            "is_missing": self.is_missing,
            "is_edited": self.draft is not None,
            "is_in_conflict": self.draft is not None and self.stored not in (None, self.base),
        }


class Documents:
    def __init__(self, folder: Folder) -> None:
        self._folder, self.history = folder, History()
        self.open: dict[str, Document] = {}

    def follow(self, sources: Iterable[Source]) -> None:
        """These are what is running now. Any other document is kept only for its draft or its history."""
        running = {}
        for key, source in {document_key(source): source for source in sources}.items():
            running[key] = self.open.get(key) or self._opened(key, source)
            if running[key].stored is None and running[key].loaded.text != source.text:
                self.history.forget(key)
            running[key].loaded = source
        used = self.history.keys()
        others = [it for it in self.open.values() if it.key not in running and (it.draft or it.key in used)]
        for dropped in others[:-MAX_DRAFTS]:
            self.history.forget(dropped.key)
        self.open = running | {document.key: document for document in others[-MAX_DRAFTS:]}

    def changed_on_disk(self) -> list[Document]:
        return [document for document in self.open.values() if self._reread(document)]

    def find(self, key: str) -> Document:
        if key not in self.open:
            raise Error("that text is not open any more; choose its tree again")
        return self.open[key]

    def file(self, path: str) -> Document:
        """One that nothing runs yet, such as a file that a draft includes."""
        if path not in self.open:
            self.open[path] = self._opened(path, Source(path, self._folder.read(path)))
        return self.open[path]

    def type(self, key: str, text: str, since: int | None = None) -> Document:
        """`since` is the revision that the typist saw. If the file had moved on, the draft is in conflict."""
        document = self.find(key)
        is_outdated = document.draft is None and since not in (None, document.revision)
        self.change({key: source_from_text(text, document.loaded.name).text}, is_typed=True)
        if is_outdated:
            document.base = None
        return document

    def change(self, texts: Mapping[str, str], is_typed: bool = False) -> None:
        """One step of the history."""
        self.history.record(self.texts(), texts, is_typed)
        self._draft(texts)

    def undo(self, is_redo: bool = False) -> list[str]:
        """Gives the keys of the texts that change."""
        self._draft(changed := (self.history.redo if is_redo else self.history.undo)(self.texts()))
        return list(changed)

    def discard(self, key: str) -> None:
        document = self.find(key)
        if document.describe()["is_in_conflict"]:
            self.history.forget(key)
            document.draft = None
        else:
            self.change({key: document.clean})

    def save(self, key: str) -> None:
        document = self.find(key)
        if document.stored is None:
            raise Error("this text has no file in the studio's folder; save a copy")
        if document.draft is not None or document.is_missing:
            self._folder.update(
                key, document.stored if document.draft is None else document.base, document.text
            )

    def texts(self) -> dict[str, str]:
        """What readers should see in place of the files."""
        return {key: document.text for key, document in self.open.items()}

    def _opened(self, key: str, source: Source) -> Document:
        self._reread(document := Document(key, source))
        return document

    def _draft(self, texts: Mapping[str, str]) -> None:
        for key, text in texts.items():
            document = self.open[key]
            if document.draft is None:
                document.base = document.stored
            document.draft = None if text == document.clean else text

    def _reread(self, document: Document) -> bool:
        """Whether the file is new."""
        if not document.is_file or (document.stamp and not document.stamp.has_changed()):
            return False
        before, shown = (document.stored, document.is_missing), document.text
        document.stamp = document.stamp or Stamp(document.key)
        # An editor that saves by renaming leaves no file for a moment, so the last text read stays.
        with suppress(Error):
            if self._folder.holds(document.key):
                document.is_missing = document.stored is not None and not Path(document.key).exists()
                document.stored = self._folder.read(document.key)
        if document.draft == document.stored:
            document.draft = None
        if document.text != shown:
            self.history.forget(document.key)
        return (document.stored, document.is_missing) != before
