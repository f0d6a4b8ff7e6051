"""The programs that can be edited, with their texts: checking, applying and sketching them.

For the server's thread only.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any

from bt_critters.base.errors import Error, FileError, Finding, Source
from bt_critters.language.file_kinds import language_of
from bt_critters.language.kinds import standard_kinds
from bt_critters.studio.documents import Document, Documents
from bt_critters.studio.editing.draft import Draft
from bt_critters.studio.editing.sketch import Address, Sketch
from bt_critters.studio.folder import Folder, resolved
from bt_critters.studio.programs import ProgramFile
from bt_critters.studio.session import Session


class Editor:
    def __init__(self, session: Session, folder: Folder) -> None:
        self._session, self._folder = session, folder
        self.documents = Documents(folder)
        self.programs: list[ProgramFile] = []
        self._sketch: tuple[ProgramFile, Sketch] | None = None

    def catch_up(self) -> bool:
        """Whether the programs are new. The watched agent's comes first, even if nothing runs it now."""
        timeline, programs = self._session.timeline, self._session.survey.programs
        if timeline and (own := timeline.scene.program).source:
            same = [it for it in programs if it.id == own.id] or [own]
            programs = [*same, *(it for it in programs if it.id != own.id)]
        if programs == self.programs:
            return False
        self.programs = programs
        self.documents.follow(source for program in programs for source in program.sources.values())
        return True

    def describe(self) -> dict[str, Any]:
        """Trees that were loaded from one file are shown as one."""
        texts, described = self.documents.texts(), dict[str, dict[str, Any]]()
        for program in self.programs:
            entry = described.setdefault(
                program.id,
                {"id": program.id, "label": program.label, "files": list(program.sources), "users": 0}
                | {
                    "noun": program.noun,
                    "can_apply": program.can_apply,
                    "has_tree": program.home is not None,
                    "has_file": program.home == () and not program.key.startswith("<"),
                }
                | {"is_current": program.is_current(texts), "is_watched": self._is_watched(program)},
            )
            entry["users"] += program.users
        history = self.documents.history
        return {
            "documents": [document.describe() for document in self.documents.open.values()],
            "programs": list(described.values()),
            "history": {"can_undo": history.can_undo, "can_redo": history.can_redo},
        }

    def program(self, name: str) -> ProgramFile:
        self.catch_up()
        if found := next((program for program in self.programs if program.id == name), None):
            return found
        raise Error("that tree is not running any more; choose it again")

    def reading(self) -> AbstractContextManager[object]:
        """In this block, readers see the drafts in place of the files."""
        return self._folder.reading(self.documents.texts())

    def findings(self, program: ProgramFile) -> list[Finding]:
        """Those of every program that shares a text with this one, since an edit reaches them all."""
        with self.reading():
            found = [it for each in self._related(program) for it in each.check(self._source(each))]
        return list({(str(it.position), it.message): it for it in found}.values())

    def document_of(self, finding: Finding, program: ProgramFile) -> Document | None:
        if finding.position is None:
            return None
        name = finding.position.source.name
        return self.documents.open.get(program.key if name.startswith("<") else str(resolved(name)))

    def refuse_errors(self, program: ProgramFile) -> None:
        if errors := [it for it in self.findings(program) if it.severity == "error"]:
            refusal = FileError(*errors[0][:3])
            refusal.findings = errors
            raise refusal

    def apply(self, program: ProgramFile) -> Future[str]:
        """Hot-reload whatever runs this program's texts. An error in any of them changes nothing."""
        self.refuse_errors(program)
        texts, related = self.documents.texts(), self._related(program)
        edited = [(it, self._source(it)) for it in related if it.can_apply and not it.is_current(texts)]
        later = [it.label for it in related if not (it.can_apply or it.is_current(texts))]
        if not edited:
            raise Error(self._when(later) if later else "this is already what is running")

        def reload() -> str:
            with self._folder.reading(texts):
                outcomes = [each.apply(source) for each, source in edited]
            for each, _ in edited:
                if each.key.startswith("<"):
                    # The text lives on in the new version of the tree, under a new key.
                    self.documents.open[each.key].draft = None
            own = [it for (each, _), it in zip(edited, outcomes, strict=True) if each.id == program.id]
            return " ".join([*(own or outcomes)[:1], *([self._when(later)] if later else [])])

        return self._session.ask(reload)

    def sketch(self, program: ProgramFile) -> Sketch | None:
        """None unless the program is a tree in YAML. It raises an error if that cannot be parsed."""
        if program.home is None or language_of(self._source(program)) != "yaml":
            return None
        if self._sketch and self._sketch[0] is program:
            known, texts = self._sketch[1], self.documents.texts()
            if all(texts.get(key) == it.text for key, it in known.texts.items()):
                return known
        kinds = {**standard_kinds(), **{kind.name: kind for kind in program.kinds}}
        sketch = Sketch(
            Address(program.key, program.home), lambda key: self.documents.file(key).parsed, kinds
        )
        self._sketch = program, sketch
        return sketch

    def gesture(
        self, program: ProgramFile, seen: int, make: Callable[[Draft], Address | None], how: str = "made"
    ) -> Address | None:
        """`seen` is the revision that the page showed. A gesture that is only "tried" changes nothing."""
        if (sketch := self.sketch(program)) is None or program.key.lower().endswith(".json"):
            raise Error("only a YAML tree can be edited on the diagram; change this one in its text")
        if seen != revision_of(sketch):
            raise Error("the text has changed meanwhile; try again")
        selected = make(draft := Draft(sketch))
        changed = {key: text for key, text in draft.texts.items() if text is not sketch.texts[key]}
        if how != "tried":
            for key, text in changed.items():
                # A text that YAML cannot read would blank the diagram.
                text.at(())
                self.documents.find(key).parsed = text
            self.documents.change({key: it.text for key, it in changed.items()}, is_typed=how == "typed")
        return selected

    def _related(self, program: ProgramFile) -> list[ProgramFile]:
        return [it for it in self.programs if it.sources.keys() & program.sources.keys()]

    def _source(self, program: ProgramFile) -> Source:
        return Source(program.sources[program.key].name, self.documents.find(program.key).text)

    def _is_watched(self, program: ProgramFile) -> bool:
        return bool((timeline := self._session.timeline) and timeline.scene.program.id == program.id)

    def _when(self, labels: list[str]) -> str:
        how = "the host loads it again" if self._session.pace.is_hosted else "you press Restart"
        return f"The world keeps the rest of {labels[0]} as it was until {how}."


def revision_of(sketch: Sketch) -> int:
    return zlib.crc32("\0".join(it.text for it in sketch.texts.values()).encode(errors="replace"))
