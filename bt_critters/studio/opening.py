"""From a file of any kind to something that the studio can run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from bt_critters.agents.code import as_code
from bt_critters.agents.loading import load
from bt_critters.base.errors import FileError, Source
from bt_critters.base.files import read_source
from bt_critters.base.limits import MAX_FILE_BYTES
from bt_critters.critters.loading import Options
from bt_critters.critters.world import CritterWorld
from bt_critters.language.file_kinds import kind_of
from bt_critters.studio.actor_subject import Actors
from bt_critters.studio.critter_subject import Critters
from bt_critters.studio.folder import Folder
from bt_critters.studio.minds import read_strictly
from bt_critters.studio.stand_ins import StandIns
from bt_critters.studio.subjects import Agents, Subject
from bt_critters.worlds.loading.world_file import ActorWorldFile, load_world


class UnopenableError(FileError):
    """The file is of a kind that no edit would let the studio open."""


def open_or_repair(source: Source, options: Options, folder: Folder) -> Subject:
    """As `open_subject`, but a mistake in one of the folder's files gives a subject with that to edit."""
    try:
        with folder.reading():
            return open_subject(source, options)
    except FileError as error:
        text = error.position.source if error.position else source
        if (
            isinstance(error, UnopenableError)
            or not folder.holds(text.name)
            or len(text.text) > MAX_FILE_BYTES
        ):
            raise
        subject = Subject(Path(source.name).name)
        subject.broken, subject.problem = text, str(error)
        subject.reopen = lambda: open_or_repair(read_source(source.name), options, folder)
        return subject


def open_subject(source: Source, options: Options) -> Subject:
    """`options` has the seed and the user's code, whatever the kind of file."""
    path, kind, code = Path(source.name), kind_of(source), options.get("leaves")
    if kind in ("actor-world", "saved-world"):
        world = load_world(path, code, seed=options.get("seed"))
        return Actors(world, ActorWorldFile(source, None).name if kind == "actor-world" else path.stem)
    if kind == "templates":
        from bt_critters.components.catalogue import Catalogue

        return Subject(path.stem, Catalogue([source], None, on_trust=True).sources)
    if kind not in ("tree", "critter", "critter-world", "saved-critter-world"):
        fix = "open a world, a critter, a tree, templates or a recording"
        raise UnopenableError(source.at(), f"the studio cannot open this {kind} file by itself", fix)
    kinds = list(as_code(code).kinds.values())
    if kind != "tree":
        return Critters(CritterWorld.load(path, **options))
    if code is None:
        stand_ins = StandIns()
        tree = load(path, stand_ins.leaves_for(read_strictly(source, kinds)))
        return Agents(tree.spawn(stand_ins.context, seed=options.get("seed")), stand_ins)
    make_context: Any = getattr(code, "make_context", lambda: None)
    return Agents(load(path, code, kinds=kinds).spawn(make_context(), seed=options.get("seed")))
