"""From a file of any kind to something that the studio can run."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from bt_critters.agents.code import as_code
from bt_critters.agents.loading import load
from bt_critters.agents.recording.flight_log import read_runs
from bt_critters.base.errors import FileError, Source
from bt_critters.base.files import PathLike
from bt_critters.base.limits import MAX_FILE_BYTES
from bt_critters.critters.loading import Options
from bt_critters.critters.world import CritterWorld
from bt_critters.language.file_kinds import kind_of
from bt_critters.studio.actor_programs import WorldProgram
from bt_critters.studio.actor_subject import Actors
from bt_critters.studio.critter_subject import Critters
from bt_critters.studio.folder import Folder
from bt_critters.studio.programs import Unopened, read_strictly
from bt_critters.studio.stand_ins import StandIns
from bt_critters.studio.subjects import Agents, Subject
from bt_critters.worlds.loading.world_file import ActorWorldFile, load_world


class UnopenableError(FileError):
    """The file is of a kind that no edit would let the studio open."""


def open_or_repair(
    source: Source,
    options: Options,
    folder: Folder,
    drafts: Mapping[str, str] | None = None,
    stand_ins: StandIns | None = None,
) -> Subject:
    """As `open_subject`, but a mistake in one of the folder's files gives a subject with that to edit."""
    try:
        with folder.reading(drafts):
            return open_subject(source, options, stand_ins)
    except FileError as error:
        text = error.position.source if error.position else source
        if (
            isinstance(error, UnopenableError)
            or not folder.holds(text.name)
            or len(text.text) > MAX_FILE_BYTES
        ):
            raise
        subject = nothing(Path(source.name).name)
        subject.file, subject.problem = source.name, str(error)
        subject.setup = [Unopened(source, text, options.get("leaves"))]
        return subject


def nothing(name: str) -> Subject:
    """What the studio shows while no file is open."""
    subject = Subject(name)
    subject.kind = "nothing"
    return subject


def flight(path: PathLike) -> Subject:
    """A flight recording runs nothing. The page asks for its ticks."""
    subject = Subject(read_runs(path)[-1].name)
    subject.kind, subject.file = "flight", os.fspath(path)
    return subject


def open_subject(source: Source, options: Options, stand_ins: StandIns | None = None) -> Subject:
    """`options` has the seed and the user's code, whatever the kind of file."""
    subject = _opened(source, options, stand_ins or StandIns())
    subject.file, subject.code = source.name, options.get("leaves")
    return subject


def _opened(source: Source, options: Options, stand_ins: StandIns) -> Subject:
    path, kind, code, seed = Path(source.name), kind_of(source), options.get("leaves"), options.get("seed")
    if kind == "saved-world":
        return Actors(load_world(path, code, seed=seed), path.stem)
    if kind == "actor-world":
        subject = Actors(load_world(path, code, seed=seed), ActorWorldFile(source, None).name)
        subject.setup = [WorldProgram(source, code)]
        return subject
    if kind == "templates":
        from bt_critters.components.catalogue import Catalogue

        return Subject(path.stem, Catalogue([source], code, on_trust=code is None))
    if kind in ("critter", "critter-world", "saved-critter-world"):
        return Critters(CritterWorld.load(path, **options))
    if kind != "tree":
        fix = "open a world, a critter, a tree, templates or a recording"
        raise UnopenableError(source.at(), f"the studio cannot open this {kind} file by itself", fix)
    kinds = list(as_code(code).kinds.values())
    if code is None:
        return Agents(
            stand_ins.spawn(load(path, stand_ins.leaves_for(read_strictly(source))), seed), stand_ins
        )
    make_context: Any = as_code(code).members.get("make_context", lambda: None)
    tree = load(path, code, kinds=kinds)
    return Agents(tree.spawn(make_context(), seed=seed, space=tree.new_space()))
