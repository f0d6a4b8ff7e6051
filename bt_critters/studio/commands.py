"""What a page can ask for. Each public method is a command, whose arguments are checked by its annotations.

One that must touch the simulation gives the Future of a job, and the page is answered when that is done.
"""

from __future__ import annotations

from concurrent.futures import Future
from typing import Annotated, Any, Literal

from pydantic import Field

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Error
from bt_critters.studio.breakpoints import (
    NodeBreakpoint,
    NodeEvent,
    probe,
    typed_breakpoint,
)
from bt_critters.studio.diagrams import Outline, Path, Use
from bt_critters.studio.editor import Editor
from bt_critters.studio.minds import Mind
from bt_critters.studio.pace import Stop
from bt_critters.studio.recordings import record, replay_page
from bt_critters.studio.spaces import nearest_in_space
from bt_critters.studio.stand_ins import read_value
from bt_critters.studio.workspace import Workspace

MAX_SPEED = 100

Job = Future[Any]
Short = Annotated[str, Field(max_length=10_000)]
Coordinate = Annotated[float, Field(allow_inf_nan=False)]


class Chore(Future[Any]):
    """Work on a thread of its own, for which a page waits however long it takes."""


class Commands:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._session = workspace, workspace.session

    @property
    def _editor(self) -> Editor:
        self._workspace.catch_up()
        return self._workspace.editor


class RunCommands(Commands):
    def run(self) -> None:
        self._session.set_running(True)

    def pause(self) -> None:
        self._session.set_running(False)

    def rest(self) -> Job:
        """Pause, and give the step at which the simulation has come to rest."""
        self._session.set_running(False)

        def stay() -> int:
            # A pause in a gap of the timeline would otherwise run on.
            self._session.halt(self._session.pace.stop or Stop("to save the world"))
            return self._session.steps

        return self._session.ask(stay)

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
    def diagram(self, inside: Use | None = None) -> dict[str, Any] | None:
        workspace = self._workspace
        timeline = workspace.catch_up()
        return timeline.scene.diagram(workspace.sheet, workspace.folds, inside) if timeline else None

    def guest_diagram(self, place: int) -> dict[str, Any] | None:
        """That of the tree in a variable which this `use` ran on the tick on show."""
        timeline = self._workspace.watched()
        moments = timeline.moments()
        if not moments or (guest := moments[timeline.shown(moments)].tick.guests.get(place)) is None:
            return None
        outline, name = Outline(guest.places), guest.plan.definition.name
        return outline.drawn(self._workspace.sheet, outline.first_folds()) | {
            "trail": [(name, 0)],
            "brains": {},
        }

    def fold(self, place: int) -> None:
        self._workspace.fold(self._workspace.watched().scene, place)

    def write(self, group: Short, name: Short, text: Short) -> Job:
        """Set a variable to the value of an expression."""
        timeline = self._workspace.watched()
        if self._session.pace.running:
            raise Error("pause first: a variable can be changed only while nothing is running")

        return self._session.ask(lambda: timeline.mind.write(group, name, _value(timeline.mind, text)))

    def send(self, event: Short, fields: dict[str, Short]) -> Job:
        """Send the watched agent an event. Each field is an expression."""
        mind = self._workspace.watched().mind
        return self._session.ask(
            lambda: mind.send(event, {name: _value(mind, it) for name, it in fields.items()})
        )

    def select_near(self, x: Coordinate, y: Coordinate) -> Job:
        """Select the agent that is nearest to a point of the watched one's space."""
        session, mind = self._session, self._workspace.watched().mind

        def select() -> None:
            key = session.subject.key_of(nearest_in_space(mind.agent, x, y))
            try:
                session.select_key(key)
            except Error:
                raise Error("that agent is in the space, but is not among those that are watched") from None

        return session.ask(select)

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
        return self._session.ask(lambda: breakpoints.toggle(typed_breakpoint(expression.strip(), mind)))

    def remove_breakpoint(self, id: Short) -> Job:
        return self._session.ask(lambda: self._session.breakpoints.remove(id))

    def recording(self, form: Literal["json", "html"], name: Short | None = None) -> str:
        """Give the recent ticks as a file's text or, with a `name`, write that file in the folder."""
        recording = record(self._workspace.catch_up(), self._session.subject.kind)
        text = recording.to_json() if form == "json" else replay_page(recording)
        return text if name is None else str(self._workspace.folder.create(name, text))

    def _path(self, place: int) -> Path:
        paths = self._workspace.watched().scene.paths
        if not 0 <= place < len(paths):
            raise Error("the tree has changed meanwhile; click the node again")
        return paths[place]


def _value(mind: Mind, text: str) -> Any:
    return read_value(text) if text.lstrip().startswith("{") else probe(mind, text)()
