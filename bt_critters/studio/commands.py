"""What a page can ask for. Each public method is a command, whose arguments are checked by its annotations.

One that must touch the simulation gives the Future of a job, and the page is answered when that is done.
"""

from __future__ import annotations

from concurrent.futures import Future
from typing import Annotated, Any, Literal

from pydantic import Field

from bt_critters.authoring.checks.files import check
from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Error, FileError
from bt_critters.studio.breakpoints import ExpressionBreakpoint, NodeBreakpoint, NodeEvent, probe
from bt_critters.studio.folder import resolved
from bt_critters.studio.recordings import record, replay_page
from bt_critters.studio.scene import Path, document_key
from bt_critters.studio.stand_ins import read_value
from bt_critters.studio.vocabulary import vocabulary
from bt_critters.studio.workspace import Workspace

MAX_SPEED = 100

Job = Future[Any]
Short = Annotated[str, Field(max_length=10_000)]


class Commands:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._session = workspace, workspace.session


class RunCommands(Commands):
    def run(self) -> None:
        self._session.set_running(True)

    def pause(self) -> None:
        self._session.set_running(False)

    def step(self) -> Job:
        session = self._session

        def owe() -> None:
            session.clear_stop()
            session.pace.steps_owed += 1

        session.set_running(False)
        return session.ask(owe)

    def set_speed(self, speed: Annotated[int, Field(ge=1, le=MAX_SPEED)] | None) -> None:
        """In steps a second. None is flat out."""
        self._session.pace.speed = speed
        self._session.touch()

    def seek(self, tick: int | None) -> None:
        """Look at an earlier tick, or with None at the latest. It pauses, or that tick would soon be gone."""
        self._workspace.watched().cursor = tick
        self._session.set_running(False)


class MindCommands(Commands):
    def select(self, key: Short) -> Job:
        return self._session.ask(lambda: self._session.select_key(key))

    def search(self, query: Short) -> Job:
        return self._session.ask(lambda: setattr(self._session.survey, "query", query.strip()))

    @without_collection()
    def diagram(self, as_edited: bool = False) -> dict[str, Any] | None:
        """With `as_edited`, the tree as the editor has it; None while that cannot be read."""
        workspace = self._workspace
        if (timeline := workspace.catch_up()) is None:
            return None
        scene = timeline.scene
        if as_edited and scene.source:
            document = workspace.documents.find(document_key(scene.source))
            try:
                with workspace.folder.reading(workspace.documents.texts()):
                    edited = scene.edited(document.source)
            except FileError:
                return None
            return edited.diagram(
                workspace.sheet, self._workspace.folds, {document.running.name: document.key}
            )
        return scene.diagram(workspace.sheet, self._workspace.folds)

    def fold(self, place: int) -> None:
        self._workspace.folds ^= {self._path(place)}
        self._session.touch()

    def write(self, group: Short, name: Short, text: Short) -> Job:
        """Set a variable to the value of an expression."""
        timeline = self._workspace.watched()
        if self._session.pace.running:
            raise Error("pause first: a variable can be changed only while nothing is running")

        def assign() -> None:
            is_object = text.lstrip().startswith("{")
            value = read_value(text) if is_object else probe(timeline.mind, text)()
            timeline.mind.write(group, name, value)

        return self._session.ask(assign)

    def set_stand_in(self, name: Short, text: Short) -> Job:
        if (stand_ins := self._session.subject.stand_ins) is None:
            raise Error("this tree has leaves of its own")
        return self._session.ask(lambda: stand_ins.set(name, text))

    def toggle_breakpoint(self, place: int, event: NodeEvent) -> Job:
        path, node = self._path(place), self._workspace.watched().scene.places[place].node
        return self._session.ask(
            lambda: self._session.breakpoints.toggle(NodeBreakpoint(path, event, node.label))
        )

    def add_breakpoint(self, expression: Short) -> Job:
        mind, breakpoints = self._workspace.watched().mind, self._session.breakpoints
        return self._session.ask(lambda: breakpoints.toggle(ExpressionBreakpoint(expression.strip(), mind)))

    def remove_breakpoint(self, index: Annotated[int, Field(ge=0)]) -> Job:
        points = self._session.breakpoints.points[index : index + 1]
        return self._session.ask(lambda: self._session.breakpoints.remove(*points))

    def recording(self, form: Literal["json", "html"], name: Short | None = None) -> str:
        """Give the recent ticks as a file's text or, with a `name`, write that file in the folder."""
        recording = record(self._workspace.catch_up())
        text = recording.to_json() if form == "json" else replay_page(recording)
        return text if name is None else str(self._workspace.folder.create(name, text))

    def design(self, template: Short, values: dict[str, bool | int | float | str | None]) -> None:
        self._workspace.catch_up()
        self._workspace.design(template, values)

    def _path(self, place: int) -> Path:
        paths = self._workspace.watched().scene.paths
        if not 0 <= place < len(paths):
            raise Error("the tree has changed meanwhile; click the node again")
        return paths[place]


class EditorCommands(Commands):
    def open(self, key: Short) -> dict[str, Any]:
        timeline = self._workspace.catch_up()
        document = self._workspace.documents.find(key)
        words = vocabulary(timeline.scene) if timeline and key in timeline.scene.sources else None
        return {"text": document.text, "revision": document.revision, "words": words}

    def edit(self, key: Short, text: str, since: int | None = None) -> dict[str, Any]:
        """Keep a draft, and describe the document."""
        workspace = self._workspace
        workspace.catch_up()
        document = workspace.documents.edit(key, text, since)
        workspace.read_templates()
        self._session.touch()
        return document.describe()

    def discard(self, key: Short) -> None:
        self.edit(key, self._workspace.documents.find(key).clean)

    def findings(self, key: Short) -> list[dict[str, object]]:
        """The errors and warnings in a document. An included file is checked as part of its tree."""
        workspace = self._workspace
        timeline, documents = workspace.catch_up(), workspace.documents
        scene = timeline.scene if timeline and key in timeline.scene.sources else None
        checked = documents.find(next(iter(scene.sources)) if scene else key)
        with workspace.folder.reading(documents.texts()):
            if scene:
                found = check(checked.source, scene.leaves, functions=scene.functions, kinds=scene.kinds)
            else:
                found = check(checked.source)

        def is_here(name: str) -> bool:
            return name == documents.find(key).running.name or str(resolved(name)) == key

        return [
            it.as_json() | {"is_here": bool(it.position and is_here(it.position.source.name))} for it in found
        ]

    def apply(self) -> Job:
        return self._workspace.apply()

    def save(self, key: Short) -> None:
        try:
            self._workspace.documents.save(key)
        finally:
            self._workspace.look_at_disk()

    def save_copy(self, key: Short, name: Short) -> str:
        return str(self._workspace.folder.create(name, self._workspace.documents.find(key).text))
