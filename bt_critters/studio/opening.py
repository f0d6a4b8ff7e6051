"""From a file of any kind to something that the studio can run."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from bt_critters.base.errors import FileError, Source
from bt_critters.critters.loading import Options
from bt_critters.critters.world import CritterWorld
from bt_critters.formats.file_kinds import kind_of
from bt_critters.runtime.tree import load
from bt_critters.studio.actor_subject import Actors
from bt_critters.studio.critter_subject import Critters
from bt_critters.studio.minds import read_strictly
from bt_critters.studio.stand_ins import StandIns
from bt_critters.studio.subjects import Agents, Subject
from bt_critters.worlds.code import as_code
from bt_critters.worlds.world_file import WorldFile, load_world


def open_subject(source: Source, options: Options) -> Subject:
    """`options` has the seed and the user's code, whatever the kind of file."""
    path, kind, code = Path(source.name), kind_of(source), options.get("leaves")
    if kind in ("actor-world", "saved-world"):
        world = load_world(path, code, seed=options.get("seed"))
        return Actors(world, WorldFile(source, None).name if kind == "actor-world" else path.stem)
    if kind == "templates":
        from bt_critters.components.catalogue import Catalogue

        return Subject(path.stem, Catalogue([source], None, on_trust=True).sources)
    if kind not in ("tree", "critter-world", "saved-critter-world"):
        fix = "open a world, a critter, a tree, templates or a recording"
        raise FileError(source.at(), f"the studio cannot open this {kind} file by itself", fix)
    kinds = list(as_code(code).kinds.values())
    if kind != "tree" or (definition := read_strictly(source, kinds)).critter:
        return Critters(CritterWorld.load(path, **options))
    if code is None:
        stand_ins = StandIns()
        tree = load(path, stand_ins.leaves_for(definition))
        return Agents(tree.spawn(stand_ins.context, seed=options.get("seed")), stand_ins)
    make_context: Any = getattr(code, "make_context", lambda: None)
    return Agents(load(path, code, kinds=kinds).spawn(make_context(), seed=options.get("seed")))
