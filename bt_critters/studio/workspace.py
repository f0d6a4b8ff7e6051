"""All that the pages show, in one place, so that every tab shows the same. For the server's thread only."""

from __future__ import annotations

from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, FileError, printable
from bt_critters.base.files import PathLike, read_source
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.studio.designing import Designer, describe_yard
from bt_critters.studio.diagrams import Outline, Path
from bt_critters.studio.editor import Editor
from bt_critters.studio.folder import Folder
from bt_critters.studio.moments import colours, in_words, sightings, strip
from bt_critters.studio.programs import Templates, Unopened
from bt_critters.studio.scene import Scene
from bt_critters.studio.session import Session
from bt_critters.studio.sheet import Sheet
from bt_critters.studio.subjects import Picture
from bt_critters.studio.timeline import Timeline

if TYPE_CHECKING:
    from bt_critters.critters.loading import Options
    from bt_critters.studio.stand_ins import StandIns


class Workspace:
    """`options` are for the Critter Worlds that the user makes or loads."""

    def __init__(self, session: Session, folder: Folder, options: Options | None = None) -> None:
        self.session, self.folder, self.options = session, folder, options or {}
        self.editor = Editor(session, folder)
        self.sheet, self.sketch_sheet, self.folds = Sheet(), Sheet(), set[Path]()
        self.notice: dict[str, Any] | None = None
        self._scene: Scene | None = None
        self._scene_number = self._fold_count = 0
        self.designer = Designer()
        self._subject: tuple[object, int] = (None, 0)
        self._state: tuple[int, dict[str, Any]] = (-1, {})

    def catch_up(self) -> Timeline | None:
        """The watched timeline, with the editor brought into line with it."""
        timeline = self.session.timeline
        scene = timeline.scene if timeline else None
        if scene is not self._scene:
            if scene and not (self._scene and scene.definition.name == self._scene.definition.name):
                self.folds = scene.first_folds()
            self._scene, self._scene_number = scene, self._scene_number + 1
        if self.editor.catch_up():
            self._read_templates()
        return timeline

    def watched(self) -> Timeline:
        if (timeline := self.catch_up()) is None:
            raise Error("no agent is being watched; select one first")
        return timeline

    def fold(self, outline: Outline, place: int) -> None:
        if not 0 <= place < len(outline.places):
            raise Error("the tree has changed meanwhile; click the node again")
        self.folds ^= {outline.paths[place]}
        self._fold_count += 1
        self.session.touch()

    def follow_edit(self) -> dict[str, Any]:
        """Gives what the next frame will say of the texts, so that a diagram need not wait for it."""
        self._read_templates()
        self.session.touch()
        return self.editor.describe()

    def refuse_if_hosted(self) -> None:
        if self.session.pace.is_hosted:
            raise Error("this simulation belongs to its host, so the studio cannot replace it")

    def open_file(self, path: PathLike, stand_ins: StandIns | None = None) -> Future[str]:
        """Replace the simulation with a new one, which is paused. Drafts stand in for their files."""
        from bt_critters.agents.recording.log_file import is_flight_log
        from bt_critters.studio.opening import flight, open_or_repair

        self.refuse_if_hosted()
        session, texts = self.session, self.editor.documents.texts()

        def show() -> str:
            if self.folder.holds(path) and is_flight_log(path):
                session.show(flight(path))
                return ""
            with self.folder.reading(texts):
                source = read_source(path, MAX_SAVED_BYTES)
            session.show(open_or_repair(source, self.options, self.folder, texts, stand_ins))
            session.pace.running = False
            return session.subject.problem or "Started afresh. Press Step or Run."

        return session.ask(show)

    def restart(self) -> Future[str]:
        self.refuse_if_hosted()
        self.catch_up()
        if (file := self.session.subject.file) is None:
            raise Error("this world was not opened from a file, so it cannot be started afresh")
        texts = self.editor.documents.texts()
        for program in self.editor.programs:
            if not program.is_current(texts):
                self.editor.refuse_errors(program)
        return self.open_file(file, self.session.subject.stand_ins)

    def look_at_disk(self) -> None:
        """Show what another editor saved. Where the studio runs the simulation, run that too."""
        self.catch_up()
        documents = self.editor.documents
        if not (changed := {document.key for document in documents.changed_on_disk()}):
            return
        self.follow_edit()
        for program in () if self.session.pace.is_hosted else self.editor.programs:
            is_saved = all(documents.find(key).draft is None for key in program.sources)
            if not (is_saved and changed & program.sources.keys()) or program.is_current(documents.texts()):
                continue
            changed -= program.sources.keys()
            try:
                job = self.restart() if isinstance(program, Unopened) else self.editor.apply(program)
                job.add_done_callback(partial(self.report, tells_success=True))
            except Error as error:
                if not isinstance(program, Unopened):
                    self._tell(in_full(error), "error" if isinstance(error, FileError) else "warning")

    def report(self, job: Future[Any], tells_success: bool = False) -> None:
        """Tell every page how a job ended that none of them is waiting for."""
        if error := job.exception():
            self._tell(in_full(error), "error")
        elif tells_success:
            self._tell(job.result(), "")

    def _tell(self, text: str, severity: str) -> None:
        self.notice = {"number": self.session.version, "text": text, "severity": severity}
        self.session.touch()

    def _read_templates(self) -> None:
        keys = next((it.sources for it in self.editor.programs if isinstance(it, Templates)), ())
        self.designer.read([self.editor.documents.find(key).source for key in keys])

    def state(self) -> dict[str, Any]:
        """Each part is sent to a page only when it differs from what that page has."""
        if (version := self.session.version) != self._state[0]:
            self._state = version, self._describe()
        return self._state[1]

    def _describe(self) -> dict[str, Any]:
        session, steps, timeline = self.session, self.session.steps, self.catch_up()
        subject, picture, scene = (
            session.subject,
            session.survey.picture,
            timeline.scene if timeline else None,
        )
        stand_ins = timeline and subject.stand_ins and subject.stand_ins.describe(timeline.mind.tree)
        edited = self.designer.catalogue
        if subject is not self._subject[0]:
            self._subject = subject, self._subject[1] + 1
        state = {
            "about": {"name": subject.name, "kind": subject.kind, "is_hosted": session.pace.is_hosted}
            | {
                "file": subject.file,
                "has_stand_ins": subject.stand_ins is not None,
                "number": self._subject[1],
            },
            "problem": printable(subject.problem),
            "clock": {
                "running": session.pace.running,
                "speed": session.pace.speed,
                "steps": steps,
                "is_starting": session.pace.is_starting,
            },
            "stop": session.pace.stop and session.pace.stop._asdict(),
            "notice": self.notice,
            "roster": session.survey.roster,
            **self._pictured(picture),
            **self.editor.describe(),
            "folds": self._fold_count,
            "breakpoints": [point.describe(scene) for point in session.breakpoints.points],
            "stand_ins": stand_ins or [],
            "design": self.designer.shown,
            "yard": describe_yard(edited, {}) if edited and subject.world is None else session.survey.yard,
            **dict.fromkeys(("mind", "timeline", "tick", "values", "visits")),
        }
        return state | (self._describe_mind(timeline, state) if timeline else {})

    def _pictured(self, picture: Picture | None) -> dict[str, Any]:
        parts = dict.fromkeys(("world", "hexes", "space"))
        if picture is None:
            return parts
        return parts | (
            {"world": picture.summary, "hexes": picture.hexes}
            if picture.hexes
            else {"space": picture.summary}
        )

    def _describe_mind(self, timeline: Timeline, latest: dict[str, Any]) -> dict[str, Any]:
        """With an earlier tick on show, this replaces each part of the state that has changed since."""
        moments, program, mind = timeline.moments(), timeline.scene.program, timeline.mind
        described: dict[str, Any] = {
            "mind": {"key": mind.key, "label": mind.label, "is_alive": timeline.is_alive}
            | {"scene": self._scene_number, "program": program.id, "files": list(program.sources)}
            | timeline.declared,
            "values": in_words(timeline.values),
        }
        if not moments:
            return described | {"visits": timeline.visits()}
        moment = moments[at := timeline.shown(moments)]
        is_past = moment is not moments[-1]
        described["tick"] = tick = timeline.describe(moments, at)
        tick["label"] = timeline.scene.places[moment.doing].node.label
        tick["guests"] = {
            at: colours(it) | {"tree": str(id(it.plan))} for at, it in moment.tick.guests.items()
        }
        tick["sightings"] = sightings(moment.tick) if latest["space"] else []
        described["visits"] = timeline.visits(moments[at + 1 :])
        described["timeline"] = {
            "first": moments[0].number,
            "last": moments[-1].number,
            "strip": strip(moments),
            "has_map": bool(is_past and moment.picture),
            "is_behind": timeline.skipped > 0,
        }
        if is_past or (timeline.skipped and not timeline.is_alive):
            described["values"] = tick["values"]
        if is_past:
            described |= {"clock": latest["clock"] | {"steps": moment.step}, "stop": None}
        if is_past and moment.picture:
            described |= self._pictured(moment.picture)
        elif is_past and (world := latest["world"]):
            *history, now = [it for it in world["history"] if it[0] <= moment.step] or [world["now"]]
            described["world"] = world | {"history": history, "now": now}
        return described


def in_full(error: BaseException) -> str:
    text = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
    return printable("\n".join([text, *getattr(error, "__notes__", ())]))
