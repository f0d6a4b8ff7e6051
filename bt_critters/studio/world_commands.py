"""The commands of the world view. A world that fails to load leaves the running one alone."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from bt_critters.base.errors import Error
from bt_critters.base.files import read_source, source_from_text
from bt_critters.studio.commands import Commands, Job, Short
from bt_critters.studio.folder import resolved

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

Share = Annotated[float, Field(ge=0, le=1)]


class WorldCommands(Commands):
    def choices(self) -> list[dict[str, str]]:
        return self._workspace.folder.choices()

    def new_world(self, width: int, height: int, rocks: Share, food: Share) -> Job:
        from bt_critters.studio.critter_subject import check_size

        check_size((width * height + 1) // 2)
        options = self._workspace.options
        return self._replace(
            lambda kind: kind.scattered(width, height, rocks=rocks, food=food, name="New world", **options)
        )

    def load_world(self, path: Short, text: str | None = None) -> Job:
        """With `text`, this is an upload, and the critters that it names are sought in the folder."""
        folder = self._workspace.folder
        target = folder.root / (path if text is None else Path(path).name)

        def load(kind: type[CritterWorld]) -> CritterWorld:
            with folder.reading(None if text is None else {str(resolved(target)): text}):
                return kind.load(target, **self._workspace.options)

        return self._replace(load)

    def add_critters(
        self, path: Short, text: str | None = None, count: int = 1, hex: tuple[int, int] | None = None
    ) -> Job:
        """So many at random, or one on `hex`. With `text`, this is an upload."""
        folder, session = self._workspace.folder, self._session

        def add() -> None:
            world = self._world()
            with folder.reading():
                source = (
                    read_source(folder.root / path) if text is None else source_from_text(text, "<upload>")
                )
                if hex is None:
                    world.add_critters(source, count)
                else:
                    session.select_key(str(world.add_critter(source, *hex).id))

        return session.ask(add)

    def select_at(self, x: int, y: int) -> Job:
        """The map on the page may be a few steps old, so a critter that has just moved off is taken too."""

        def select() -> None:
            world = self._world()
            near = ((0, 0), (0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1))
            for right, up in near if self._session.running else near[:1]:
                if critter := world.hex(x + right, y + up).critter:
                    return self._session.select_key(str(critter.id))
            return None

        return self._session.ask(select)

    def save_world(self, name: Short | None = None) -> Job:
        """Give the saved world's text or, with a `name`, write that file in the folder."""
        from bt_critters.critters.saving import saved_text

        def save() -> str:
            text = saved_text(self._world())
            return text if name is None else str(self._workspace.folder.create(name, text))

        return self._session.ask(save)

    def _world(self) -> CritterWorld:
        from bt_critters.studio.critter_subject import Critters

        if not isinstance(subject := self._session.subject, Critters):
            raise Error("this needs a Critter World; open one")
        return subject.world

    def _replace(self, make: Callable[[type[CritterWorld]], CritterWorld]) -> Job:
        from bt_critters.critters.world import CritterWorld
        from bt_critters.studio.critter_subject import Critters

        session = self._session
        if session.is_hosted:
            raise Error("this simulation belongs to its host, so the studio cannot replace it")

        def replace() -> None:
            session.show(Critters(make(CritterWorld)))
            session.running = False

        return session.ask(replace)
