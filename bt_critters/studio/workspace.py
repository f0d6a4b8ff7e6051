"""All that the pages show, in one place, so that every tab shows the same. For the server's thread only."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, printable
from bt_critters.studio.documents import Documents
from bt_critters.studio.folder import Folder
from bt_critters.studio.scene import Path, Scene, document_key
from bt_critters.studio.session import Session
from bt_critters.studio.sheet import Sheet
from bt_critters.studio.subjects import Subject
from bt_critters.studio.timeline import Timeline, in_words, strip

if TYPE_CHECKING:
    from bt_critters.components.catalogue import Catalogue
    from bt_critters.critters.loading import Options


class Workspace:
    """`options` are for the Critter Worlds that the user makes or loads."""

    def __init__(self, session: Session, folder: Folder, options: Options | None = None) -> None:
        self.session, self.folder, self.options = session, folder, options or {}
        self.documents = Documents(folder)
        self.sheet, self.folds = Sheet(), set[Path]()
        self.notice: dict[str, Any] | None = None
        self._scene: Scene | None = None
        self._subject: Subject | None = None
        self._scene_number = 0
        self._catalogue: Catalogue | None = None
        self._chosen: tuple[str, dict[str, Any]] = ("", {})
        self._design: dict[str, Any] | None = None
        self._state: tuple[int, dict[str, Any]] = (-1, {})

    def catch_up(self) -> Timeline | None:
        """The watched timeline, with the documents brought into line with it."""
        subject, timeline = self.session.subject, self.session.timeline
        scene = timeline.scene if timeline else None
        if scene is not self._scene or subject is not self._subject:
            if not (scene and self._scene and scene.definition.name == self._scene.definition.name):
                self.folds = scene.first_folds() if scene else set()
            self._scene, self._subject, self._scene_number = scene, subject, self._scene_number + 1
            own = scene.sources.values() if scene else filter(None, [subject.broken])
            self.documents.follow([*own, *subject.templates])
            self.read_templates()
        return timeline

    def watched(self) -> Timeline:
        if (timeline := self.catch_up()) is None:
            raise Error("no agent is being watched; select one first")
        return timeline

    def apply(self) -> Future[Any]:
        """Hot-reload the watched tree from the texts in the editor."""
        timeline, session, texts = self.watched(), self.session, self.documents.texts()
        if timeline.scene.source is None:
            raise Error("this tree cannot be written as text, so it cannot be edited here")
        document = self.documents.find(document_key(timeline.scene.source))
        source = document.source

        def reload() -> None:
            if session.timeline is None or session.timeline.mind is not timeline.mind:
                raise Error("another agent has been selected meanwhile; apply the edit again")
            with self.folder.reading(texts):
                timeline.mind.apply(source)
            if document.key.startswith("<"):
                # The text lives on in the new version of the tree, under a new key.
                document.draft = None

        return session.ask(reload)

    def look_at_disk(self) -> None:
        """Show what another editor saved. Where the studio runs the simulation, run that too."""
        timeline = self.catch_up()
        if changed := self.documents.changed_on_disk():
            self.read_templates()
            self.session.touch()
            if reopen := self.session.subject.reopen:
                self.session.ask(lambda: self.session.show(reopen())).add_done_callback(self.report)
            sources = timeline.scene.sources if timeline and timeline.is_alive else {}
            ours = [document for document in self.documents.open if document.key in sources]
            is_new = any(it in ours and it.text != it.running.text for it in changed)
            if is_new and not self.session.pace.is_hosted and all(it.draft is None for it in ours):
                self.apply().add_done_callback(self.report)

    def report(self, job: Future[Any]) -> None:
        """Tell every page of the failure of a job that none of them is waiting for."""
        if error := job.exception():
            self.notice = {"number": self.session.version, "text": in_full(error)}
            self.session.touch()

    def read_templates(self) -> None:
        """While an edit has errors, the last good templates stay."""
        if not (sources := self.session.subject.templates):
            self._catalogue = self._design = None
            return
        from bt_critters.components.catalogue import Catalogue

        with suppress(Error):
            edited = [self.documents.find(document_key(source)).source for source in sources]
            self._catalogue = catalogue = Catalogue(edited, None, on_trust=True)
            name, values = self._chosen
            if template := catalogue.templates.get(name) or next(iter(catalogue.templates.values()), None):
                self.design(template.name, {key: values[key] for key in values.keys() & template.properties})

    def design(self, template: str, values: dict[str, Any]) -> None:
        if self._catalogue is None:
            raise Error("there are no templates here; open a file of them")
        shown = self._catalogue.template(template).preview(values)
        self._chosen, self._design = (
            (template, values),
            shown | {"templates": list(self._catalogue.templates)},
        )
        self.session.touch()

    def state(self) -> dict[str, Any]:
        """Each part is sent to a page only when it differs from what that page has."""
        if (version := self.session.version) != self._state[0]:
            self._state = version, self._describe()
        return self._state[1]

    def _describe(self) -> dict[str, Any]:
        session, timeline = self.session, self.catch_up()
        subject, picture, scene = (
            session.subject,
            session.survey.picture,
            timeline.scene if timeline else None,
        )
        stand_ins = timeline and subject.stand_ins and subject.stand_ins.describe(timeline.mind.tree)
        return {
            "about": {"name": subject.name, "kind": subject.kind, "is_hosted": session.pace.is_hosted},
            "problem": printable(subject.problem),
            "clock": {
                "running": session.pace.running,
                "speed": session.pace.speed,
                "steps": session.steps,
                "is_starting": session.pace.is_starting,
            },
            "stop": session.pace.stop and session.pace.stop._asdict(),
            "notice": self.notice,
            "roster": session.survey.roster,
            "world": picture and picture.summary,
            "hexes": picture and picture.hexes,
            "documents": [document.describe() for document in self.documents.open],
            "breakpoints": [point.describe(scene) for point in session.breakpoints.points],
            "stand_ins": stand_ins or [],
            "design": self._design,
            **dict.fromkeys(("mind", "timeline", "tick", "values", "visits")),
            **(self._describe_mind(timeline) if timeline else {}),
        }

    def _describe_mind(self, timeline: Timeline) -> dict[str, Any]:
        moments, cursor, scene = timeline.moments(), timeline.cursor, timeline.scene
        described: dict[str, Any] = {
            "mind": {
                "key": timeline.mind.key,
                "label": timeline.mind.label,
                "is_alive": timeline.is_alive,
                "scene": self._scene_number,
                "files": list(scene.sources),
                "folded": sorted(scene.index_of[path] for path in self.folds & scene.index_of.keys()),
            },
            "values": in_words(timeline.values),
            "visits": timeline.visits(),
        }
        if moments:
            first, last = moments[0].number, moments[-1].number
            shown = last if cursor is None else min(max(cursor, first), last)
            described["tick"] = tick = timeline.describe(moments, shown - first)
            then = moments[shown - first].picture if shown != last else None
            described["timeline"] = {
                "first": first,
                "last": last,
                "strip": strip(moments),
                "has_map": bool(then),
                "is_behind": timeline.skipped > 0,
            }
            if shown != last or (timeline.skipped and not timeline.is_alive):
                described["values"] = tick["values"]
            if then:
                described["hexes"] = then.hexes
        return described


def in_full(error: BaseException) -> str:
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return printable("\n".join([text, *getattr(error, "__notes__", ())]))
