"""`bt.watch`: the studio, for a simulation that the host runs itself."""

from __future__ import annotations

import sys
import webbrowser
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, Self

from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.base.files import PathLike, write_atomically
from bt_critters.compiler.spare_loop import SpareLoop
from bt_critters.studio.folder import Folder
from bt_critters.studio.pace import Stop
from bt_critters.studio.recordings import record, replay_page
from bt_critters.studio.server import LOOPBACK, Server, app_routes
from bt_critters.studio.session import DIED_OUT, Session
from bt_critters.studio.subjects import Agents, Subject
from bt_critters.studio.workspace import Workspace, in_full
from bt_critters.worlds.world import World

if TYPE_CHECKING:
    from bt_critters.critters.loading import Options

# How long async leaves work before each step.
_TASK_SECONDS = 0.005
_IDLE_SECONDS = 0.5


class Studio:
    """A running studio, at `url`. A `with` block closes it."""

    def __init__(
        self, session: Session, folder: Folder, host: str, port: int, options: Options | None = None
    ) -> None:
        self._session = session
        try:
            self._server = Server(app_routes(Workspace(session, folder, options)), host, port)
        except Error:
            session.close()
            raise
        self.url = self._server.url

    def __repr__(self) -> str:
        return f"<Studio at {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the server, and release the host if it is paused. Any thread may call this."""
        self._session.close()
        self._server.close()

    def save(self, path: PathLike) -> None:
        """Write the watched agent's recent ticks as a recording or, to a .html file, as a replay."""
        recording = record(self._session.timeline, self._session.subject.kind)
        is_page = Path(path).suffix.lower() == ".html"
        write_atomically(path, replay_page(recording) if is_page else recording.to_json())

    def wait(self) -> None:
        """Keep the studio open until Ctrl-C or `close`. Call it on the thread that ticked, after the run."""
        session = self._session
        with suppress(KeyboardInterrupt):
            while not session.is_closed:
                if not session.pace.is_resting:
                    session.halt(Stop("the host's run is over"))
                session.serve()
                session.wait(_IDLE_SECONDS)

    def drive(self) -> None:
        """Step a simulation that has no host, until `close`. An error pauses it, as does the last death."""
        session = self._session
        with SpareLoop() as loop:
            session.hold()
            while not session.is_closed:
                subject = session.subject
                had_died_out = subject.has_died_out
                try:
                    try:
                        loop.run_for(_TASK_SECONDS)
                        subject.step()
                    finally:
                        session.observe()
                except Exception as error:
                    session.halt(Stop(in_full(error), is_error=True))
                if subject.has_died_out and not had_died_out and not session.pace.stop:
                    session.halt(DIED_OUT)
                session.hold()


def watch(
    thing: Any,
    *,
    paused: bool = False,
    browser: bool = True,
    folder: PathLike = ".",
    port: int = 0,
    host: str = LOOPBACK,
) -> Studio:
    """Show an agent, a list or dict of agents, a tree, a crowd or a world, which you keep ticking.

    Call this on the thread that ticks. With `paused`, it returns only when you press Run or Step in the
    browser, or close the page. The editor reads and writes only inside `folder`.
    """
    session = Session(subject_for(thing), is_hosted=True, running=not paused, speed=None)
    studio = Studio(session, Folder(folder), host, port)
    announce(studio.url, browser)
    session.hold()
    return studio


def announce(url: str, browser: bool) -> None:
    print(f"The studio is at {url}", file=sys.stderr, flush=True)
    if browser:
        # Some browsers keep their launcher waiting until they close.
        Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def subject_for(thing: Any) -> Subject:
    if isinstance(thing, World):
        from bt_critters.critters.world import CritterWorld
        from bt_critters.studio.actor_subject import Actors
        from bt_critters.studio.critter_subject import Critters

        return Critters(thing) if isinstance(thing, CritterWorld) else Actors(thing)
    if isinstance(thing, Tree) or _ticks_a_tree(thing):
        return Agents(thing)
    members = thing.values() if isinstance(thing, Mapping) else thing
    if isinstance(members, Collection) and not isinstance(members, str) and all(map(_ticks_a_tree, members)):
        return Agents(thing)
    fix = "pass an agent, a list or dict of agents, a tree, a crowd or a world"
    raise Error(f"the studio cannot watch {thing!r:.60}; {fix}")


def _ticks_a_tree(thing: Any) -> bool:
    return hasattr(thing, "tick") and isinstance(getattr(thing, "tree", None), Tree)
