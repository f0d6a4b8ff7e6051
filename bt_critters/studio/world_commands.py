"""The commands of the world view. A world that fails to load leaves the running one alone."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from bt_critters.base.errors import Error, Findings
from bt_critters.base.files import read_source, source_from_text
from bt_critters.critters.rules.world_file import read_world_file
from bt_critters.language.file_kinds import kind_of
from bt_critters.studio.commands import Commands, Job, Short
from bt_critters.studio.folder import resolved
from bt_critters.studio.subjects import Picture

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

_MOST_WARNINGS = 10
Share = Annotated[float, Field(ge=0, le=1)]


class WorldCommands(Commands):
    def choices(self) -> list[dict[str, str]]:
        return self._workspace.folder.choices()

    def new_world(self, width: int, height: int, rocks: Share, food: Share) -> Job:
        from bt_critters.critters.world import CritterWorld
        from bt_critters.studio.critter_subject import check_size

        self._workspace.refuse_if_hosted()
        check_size(width, height)
        options = self._workspace.options
        world = CritterWorld.scattered(width, height, rocks=rocks, food=food, name="New world", **options)
        return self._session.ask(lambda: self._show(world))

    def load_world(self, path: Short, text: str | None = None) -> Job:
        """Gives its warnings. With `text` it is an upload, whose critters are sought in the folder."""
        from bt_critters.base.limits import MAX_SAVED_BYTES
        from bt_critters.critters.world import CritterWorld

        self._workspace.refuse_if_hosted()
        folder, options = self._workspace.folder, self._workspace.options
        target = folder.root / (path if text is None else Path(path).name)

        def load() -> str:
            with folder.reading(None if text is None else {str(resolved(target)): text}):
                source, findings = read_source(target, MAX_SAVED_BYTES), Findings()
                if kind_of(source) == "critter-world":
                    read_world_file(source, findings)
                self._show(CritterWorld.load(target, **options))
            return "\n".join(map(str, findings.warnings[:_MOST_WARNINGS]))

        return self._session.ask(load)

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
            world, timeline = self._world(), self._session.timeline
            moments = timeline.moments() if timeline else []
            if timeline and moments and (moment := moments[timeline.shown(moments)]) is not moments[-1]:
                return self._select_as_it_was(moment.picture, x, y)
            near = ((0, 0), (0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1))
            for right, up in near if self._session.pace.running else near[:1]:
                if critter := world.hex(x + right, y + up).critter:
                    return self._session.select_key(str(critter.id))
            return None

        return self._session.ask(select)

    def save_world(self, name: Short | None = None) -> Job:
        """Give the saved world's text or, with a `name`, write that file in the folder."""
        from bt_critters.worlds.saving.writing import saved_text

        def save() -> str:
            text = saved_text(self._world())
            return text if name is None else str(self._workspace.folder.create(name, text))

        return self._session.ask(save)

    def _select_as_it_was(self, picture: Picture | None, x: int, y: int) -> None:
        if picture is None:
            raise Error("the map of this step was not kept; go to the latest step to pick a critter")
        if (number := picture.critters.get((x, y))) is not None:
            if self._world().find_actor(number) is None:
                raise Error(f"that was critter {number}, which has died since")
            self._session.select_key(str(number))

    def _world(self) -> CritterWorld:
        from bt_critters.studio.critter_subject import Critters

        if not isinstance(subject := self._session.subject, Critters):
            raise Error("this needs a Critter World; open one")
        return subject.world

    def _show(self, world: CritterWorld) -> None:
        from bt_critters.studio.critter_subject import Critters

        self._session.show(Critters(world))
        self._session.pace.running = False
