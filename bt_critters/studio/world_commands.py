"""The commands of the world view. A world that fails to load leaves the running one alone."""

from __future__ import annotations

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from bt_critters.agents.code import as_code
from bt_critters.base.errors import Error, FileError, Findings, Source
from bt_critters.base.files import read_source, source_from_text
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.critters.rules.world_file import Coordinates, read_world_file
from bt_critters.language.file_kinds import glance, kind_of
from bt_critters.language.reading import read_definition
from bt_critters.studio.commands import Commands, Job, Short
from bt_critters.studio.folder import resolved
from bt_critters.studio.subjects import Picture

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld

MAX_UPLOADED_FILES = 100
_MOST_WARNINGS = 10
Uploads = Annotated[dict[Short, str], Field(max_length=MAX_UPLOADED_FILES)]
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

    def load_world(
        self, path: Short, uploads: Uploads | None = None, coordinates: Coordinates | None = None
    ) -> Job:
        """Gives its warnings."""
        from bt_critters.critters.world import CritterWorld

        self._workspace.refuse_if_hosted()
        target, reading = self._locate(path, uploads, ("critter-world", "saved-critter-world"))

        def load() -> str:
            with reading:
                source, findings = read_source(target, MAX_SAVED_BYTES), Findings()
                if kind_of(source) == "critter-world":
                    _read_world(source, findings, coordinates)
                self._show(CritterWorld.load(target, coordinates=coordinates, **self._workspace.options))
            return _warnings(findings)

        return self._session.ask(load)

    def check_critter(self, path: Short, uploads: Uploads | None = None) -> str:
        """Raise its errors, and give its warnings."""
        target, reading = self._locate(path, uploads, ("critter",))
        with reading:
            read_definition(
                read_source(target),
                findings := Findings(),
                as_code(self._workspace.options.get("leaves")).kinds.values(),
            )
        findings.raise_errors()
        return _warnings(findings)

    def add_critters(
        self, path: Short, uploads: Uploads | None = None, count: int = 1, hex: tuple[int, int] | None = None
    ) -> Job:
        """So many at random, or one on `hex`."""
        target, reading = self._locate(path, uploads, ("critter",))

        def add() -> None:
            world = self._world()
            if hex and (held := world.hex(*hex).kind) != "empty":
                raise Error(
                    f"that hex has {'food' if held == 'food' else f'a {held}'} on it; click an empty one"
                )
            with reading:
                if hex is None:
                    world.add_critters(read_source(target), count)
                else:
                    self._session.select_key(str(world.add_critter(read_source(target), *hex).id))

        return self._session.ask(add)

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

        if name is not None and not name.lower().endswith(".json"):
            raise Error("a saved world is JSON; end the name with .json")

        def save() -> str:
            text = saved_text(self._world())
            return text if name is None else str(self._workspace.folder.create(name, text))

        return self._session.ask(save)

    def _locate(
        self, path: str, uploads: Uploads | None, wanted: tuple[str, ...]
    ) -> tuple[Path, AbstractContextManager[object]]:
        """The file, and how to read it. One upload seems to lie in the folder, and several side by side."""
        folder = self._workspace.folder
        if not uploads:
            return folder.root / path, folder.reading()
        if len(uploads) > 1:
            files = sorted(folder.receive(uploads).iterdir())
            return next((file for file in files if glance(file) in wanted), files[0]), folder.reading()
        [(name, text)] = uploads.items()
        target = folder.root / (Path(name).name or "upload")
        with suppress(Error):
            if folder.read(target) != source_from_text(text).text:
                target = target.with_stem(f"{target.stem}-uploaded")
        return target, folder.reading({str(resolved(target)): text})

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


def _read_world(source: Source, findings: Findings, coordinates: Coordinates | None) -> None:
    """The reader would advise a command-line option for a world in skewed coordinates."""
    try:
        read_world_file(source, findings, coordinates)
        findings.raise_errors()
    except FileError as error:
        if coordinates is not None:
            raise
        _read_world(source, Findings(), "even")
        raise FileError(
            error.position, error.message, "choose Skewed under Coordinates, or Even to skip such lines"
        ) from None


def _warnings(findings: Findings) -> str:
    return "\n".join(map(str, findings.warnings[:_MOST_WARNINGS]))
