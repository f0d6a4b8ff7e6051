"""The commands of the editor: on its texts, on its diagram, and on the folder."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, validate_call

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Error
from bt_critters.drawing.tree_layout import Layout
from bt_critters.language.outline import outline
from bt_critters.language.yaml.reader import FORMAT_VERSION
from bt_critters.language.yaml.writer import spell_data
from bt_critters.studio import forms
from bt_critters.studio.commands import Commands, Job, Short
from bt_critters.studio.diagrams import Outline, Use
from bt_critters.studio.editing import gestures, names
from bt_critters.studio.editing.draft import Draft
from bt_critters.studio.editing.references import moved_to
from bt_critters.studio.editing.sketch import Address, Sketch
from bt_critters.studio.editor import revision_of
from bt_critters.studio.programs import ProgramFile, TreeProgram, Unopened
from bt_critters.studio.scene import written_at

_GESTURES: dict[str, Callable[..., Address | None]] = {
    gesture.__name__: validate_call(config={"arbitrary_types_allowed": True})(gesture)
    for gesture in (
        *(gestures.add, gestures.paste, gestures.duplicate, gestures.move, gestures.delete, gestures.unwrap),
        *(gestures.change_kind, gestures.set_field, gestures.set_case, gestures.extract),
        *(names.declare, names.undeclare, names.rename),
    )
}


class TextCommands(Commands):
    def open(self, key: Short) -> dict[str, Any]:
        document = self._editor.documents.find(key)
        return {"text": document.text, "revision": document.revision}

    def edit(self, key: Short, text: str, since: int | None = None) -> dict[str, Any]:
        """Keep a draft. Like each command that changes one, it gives the parts of the state that follow."""
        self._editor.documents.type(key, text, since)
        return self._workspace.follow_edit()

    def undo(self, is_redo: bool = False) -> dict[str, Any]:
        """`undone` has the keys of the documents that change."""
        keys = self._editor.documents.undo(is_redo)
        return self._workspace.follow_edit() | {"undone": keys}

    def discard(self, key: Short) -> dict[str, Any]:
        self._editor.documents.discard(key)
        return self._workspace.follow_edit()

    def findings(self, program: Short) -> list[dict[str, object]]:
        """Errors and warnings, each with the `key` of its document if the editor has that."""
        editor, checked = self._editor, self._editor.program(program)
        return [
            it.as_json() | {"key": (document := editor.document_of(it, checked)) and document.key}
            for it in editor.findings(checked)
        ]

    def apply(self, program: Short) -> Job:
        """Gives a sentence that says what has happened."""
        chosen, stand_ins = self._editor.program(program), self._session.subject.stand_ins
        # Before the first tick there is nothing to keep, and a fresh agent has the new defaults.
        is_unplayed = stand_ins and not (
            self._session.steps or stand_ins.play.turn.written or stand_ins.play.turn.sent
        )
        return (
            self._workspace.restart()
            if is_unplayed or isinstance(chosen, Unopened)
            else self._editor.apply(chosen)
        )

    def save(self, key: Short) -> None:
        try:
            self._editor.documents.save(key)
        finally:
            self._workspace.look_at_disk()

    def save_copy(self, key: Short, name: Short) -> str:
        """The files that it names are named anew, from where the copy lies."""
        folder, document = self._workspace.folder, self._editor.documents.find(key)
        is_yaml = document.is_file and document.describe()["language"] == "yaml"
        text = (
            moved_to(document.text, Path(key), folder.root / name, folder.root) if is_yaml else document.text
        )
        return str(folder.create(name, text))


class DiagramCommands(Commands):
    @without_collection()
    def sketch(
        self, program: Short, inside: Use | None = None, layout: Layout = "auto"
    ) -> dict[str, Any] | None:
        """The tree as the editor has it, or None while that cannot be read.

        A place's `live` is its index in the watched agent's tree, while that is the same.
        """
        workspace, chosen = self._workspace, self._editor.program(program)
        try:
            sketch, shape = self._outlined(chosen)
            drawn = shape.drawn(workspace.sketch_sheet, workspace.folds, inside, layout)
        except Error:
            return None
        timeline, running = self._session.timeline, {}
        if (
            timeline
            and timeline.scene.program.id == chosen.id
            and chosen.is_current(self._editor.documents.texts())
        ):
            running = timeline.scene.index_by_position
        for place, described, position in zip(
            shape.places, drawn["places"], written_at(shape.places), strict=True
        ):
            where = place.node.position
            described |= {"file": chosen.key, "line": where and where.line, "column": where and where.column}
            described["live"] = running.get(position)
        for spot, described in zip(sketch.outline[1] if sketch else (), drawn["places"], strict=False):
            described |= {"file": spot.address.file, "route": spot.address.route}
            described |= {"is_unfilled": True} if spot.is_unfilled else {}
            described |= {"is_hole": True} if spot.is_hole else {}
            described |= {"is_leaf": True} if spot.kind and not gestures.holders(spot.kind) else {}
        return drawn | {
            "revision": sketch and revision_of(sketch),
            "files": list(sketch.texts) if sketch else [],
        }

    def fold_sketch(self, program: Short, place: Annotated[int, Field(ge=0)]) -> None:
        self._workspace.fold(self._outlined(self._editor.program(program))[1], place)

    def vocabulary(self, program: Short) -> dict[str, Any]:
        """The palette, the declarations and the words to complete."""
        chosen = self._editor.program(program)
        try:
            return forms.vocabulary(chosen, self._editor.sketch(chosen))
        except Error:
            return {}

    def node(self, program: Short, at: Address) -> dict[str, Any] | None:
        sketch = self._editor.sketch(self._editor.program(program))
        return forms.form(Draft(sketch), at) if sketch else None

    @without_collection()
    def gesture(
        self,
        program: Short,
        seen: int,
        name: Short,
        arguments: dict[str, Any],
        how: Literal["made", "typed", "tried"] = "made",
    ) -> dict[str, Any]:
        """`at` is the node to select."""
        if name not in _GESTURES:
            raise Error(f"the editor has no gesture `{name:.40}`")
        editor, chosen = self._editor, self._editor.program(program)
        selected = editor.gesture(chosen, seen, lambda draft: _GESTURES[name](draft, **arguments), how)
        return {} if how == "tried" else self._workspace.follow_edit() | {"at": selected}

    def _outlined(self, program: ProgramFile) -> tuple[Sketch | None, Outline]:
        if sketch := self._editor.sketch(program):
            return sketch, Outline(sketch.outline[0], is_sketch=True)
        if program.home is None:
            raise Error("this file holds no tree")
        with self._editor.reading():
            source = self._editor.documents.find(program.key).source
            return None, Outline(outline(program.read(source)))


class FolderCommands(Commands):
    def files(self) -> list[dict[str, str]]:
        """Those of the folder that the studio can open."""
        return self._workspace.folder.openable()

    def open_file(self, path: Short) -> Job:
        return self._workspace.open_file(self._workspace.folder.root / path)

    def new_tree(self, name: Short) -> Job:
        """Write a file whose tree is yet to be filled in, and open it."""
        self._workspace.refuse_if_hosted()
        if not (name := name.strip()):
            raise Error("the tree needs a name")
        file = name if name.lower().endswith((".yaml", ".yml")) else f"{name}.yaml"
        text = f"format: {FORMAT_VERSION}\nname: {spell_data(Path(file).stem)}\n\ntree:\n"
        return self._workspace.open_file(self._workspace.folder.create(file, text))

    def restart(self) -> Job:
        """Start afresh, from the texts as the editor has them."""
        return self._workspace.restart()

    def save_scenario(self, name: Short) -> Job:
        """Add what has been played with the stand-ins to the tree's scenario file, and give its path."""
        from bt_critters.studio.playing import save_scenario

        stand_ins, program = self._session.subject.stand_ins, self._workspace.watched().scene.program
        if not (stand_ins and isinstance(program, TreeProgram)):
            raise Error("a scenario is recorded from stand-ins; open the tree without --leaves")
        folder, main = self._workspace.folder, program.tree.xml_choices.main
        return self._session.ask(
            lambda: str(save_scenario(stand_ins.play, name, Path(program.key), folder, main))
        )
