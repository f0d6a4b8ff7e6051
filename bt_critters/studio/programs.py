"""What an edit belongs to: a program, with the texts that it was read from and all the agents that run it.

The editor's findings and Apply both go through `check`, so they cannot disagree. Any thread may check, and
only the simulation's may `apply`.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bt_critters.agents.code import as_code
from bt_critters.agents.tree import Tree
from bt_critters.authoring.checks.files import check
from bt_critters.base.errors import Error, FileError, Finding, Findings, Source
from bt_critters.base.files import read_source
from bt_critters.language.file_kinds import TREE_KINDS, kind_of
from bt_critters.language.kinds import Form, NodeKind
from bt_critters.language.nodes import Definition
from bt_critters.language.reading import choosing, read_definition
from bt_critters.studio.editing.spans import Route
from bt_critters.studio.folder import resolved

if TYPE_CHECKING:
    from bt_critters.studio.stand_ins import StandIns


class ProgramFile:
    """This base is a file that is read once, as the simulation starts. `code` is what its names refer to.

    `source` is its main text, if it can be written down. `home` leads to its tree there, if it has one.
    """

    can_apply = False
    home: Route | None = None
    is_generated = False
    users = 0
    noun = "agent"

    def __init__(self, source: Source | None, code: object = None) -> None:
        self.source, self.code = source, code
        self.label = Path(source.name).name if source else ""
        self.kinds: tuple[NodeKind, ...] = tuple(as_code(code).kinds.values())

    @cached_property
    def sources(self) -> dict[str, Source]:
        """By `document_key`, with the main one first."""
        return {document_key(it): it for it in (self.source, *self._other_sources()) if it}

    @property
    def key(self) -> str:
        return next(iter(self.sources), "")

    @property
    def id(self) -> str:
        return "/".join([self.key, *map(str, self.home or ())])

    @property
    def leaves(self) -> Mapping[str, Any]:
        """Those to offer to an author."""
        return as_code(self.code).leaves

    def is_current(self, texts: Mapping[str, str]) -> bool:
        """Whether what runs is what these texts say."""
        return all(texts.get(key, source.text) == source.text for key, source in self.sources.items())

    def check(self, source: Source) -> list[Finding]:
        """What `bt-critters check` finds, and else whatever would keep this text from running here."""
        found = self._checked(source)
        if not any(it.severity == "error" for it in found):
            try:
                self._rehearse(source)
            except FileError as error:
                return [*error.findings, *found]
        return found

    def read(self, source: Source) -> Definition:
        return read_strictly(source, self.kinds)

    def apply(self, source: Source) -> str:
        """Hot-reload all that run it, and say what has happened."""
        raise NotImplementedError

    def _other_sources(self) -> Iterable[Source]:
        return ()

    def _checked(self, source: Source) -> list[Finding]:
        return check(source, self.code, kinds=self.kinds)

    def _rehearse(self, source: Source) -> None:
        """Raise what `check` cannot know of, since it depends on who runs the text."""

    def _applied(self) -> str:
        return f"Applied to {self.users:,} {self.noun}{'s' * (self.users != 1)}."


class Templates(ProgramFile):
    """The files of a catalogue. One may use another's templates, so they are checked together."""

    def __init__(self, sources: list[Source], code: object = None) -> None:
        super().__init__(sources[0], code)
        self._sources = sources

    def _other_sources(self) -> Iterable[Source]:
        return self._sources

    def _checked(self, source: Source) -> list[Finding]:
        from bt_critters.components.catalogue import Catalogue

        try:
            others = [it if it.name.startswith("<") else read_source(it.name) for it in self._sources[1:]]
            Catalogue([source, *others], self.code, on_trust=self.code is None)
        except FileError as error:
            return error.findings
        return []


class Unopened(ProgramFile):
    """A file that a mistake keeps from opening. The mistake is in `broken`, which it may only name."""

    def __init__(self, opened: Source, broken: Source, code: object) -> None:
        is_tree = [it for it in (opened, broken) if _seems_a_tree(it)]
        super().__init__(is_tree[0] if is_tree else broken, code)
        self.home, self._opened, self._broken = () if is_tree else None, opened, broken

    def is_current(self, texts: Mapping[str, str]) -> bool:
        return False

    def _other_sources(self) -> Iterable[Source]:
        return self._broken, self._opened

    def _checked(self, source: Source) -> list[Finding]:
        return super()._checked(read_source(self._opened.name))

    def _rehearse(self, source: Source) -> None:
        if self.source is self._opened and kind_of(source) == "tree":
            tree = Tree(read_strictly(source, self.kinds), self.code)
            if self.code is not None:
                tree.require_leaves()


class TreeProgram(ProgramFile):
    """One version of a tree. With `stand_ins`, a leaf may have any name."""

    can_apply = True

    def __init__(self, tree: Tree, stand_ins: StandIns | None = None) -> None:
        self.tree, self.definition, self._stand_ins = tree, tree.definition, stand_ins
        self.functions = tree.host.functions
        source = self._written()
        if source is None:
            self.is_generated = True
            with suppress(Error):
                source = Source("<text>", self._generated())
        super().__init__(source, None if stand_ins else tree.host.leaves)
        self.label, self.kinds, self.home = tree.name, tree.kinds, ()

    def read(self, source: Source) -> Definition:
        with choosing(self.tree.xml_choices):
            return super().read(source)

    def apply(self, source: Source) -> str:
        leaves = self._stand_ins and self._stand_ins.leaves_for(self.read(source))
        self.tree.reload(text=source.text, leaves=leaves)
        if self._stand_ins:
            self._stand_ins.note_edit()
        return self._applied()

    def _written(self) -> Source | None:
        """The text that the tree was read from, unless it was made some other way."""
        position = self.definition.root.position
        is_text = position is not None and (self.tree.path is not None or position.source.name == "<text>")
        return position.source if position and is_text else None

    def _generated(self) -> str:
        return self.tree.to_yaml()

    def _other_sources(self) -> Iterable[Source]:
        definition = self.definition
        parts: list[Any] = [*definition.blackboard.values(), *definition.all_shared.values()]
        parts += definition.subtrees.values()
        parts += [node.value for node in definition.nodes() if node.kind.form is Form.BRAIN]
        return {} if self.is_generated else {it.position.source: None for it in parts if it.position}

    def _checked(self, source: Source) -> list[Finding]:
        with choosing(self.tree.xml_choices):
            return check(source, self.code, functions=self.functions, kinds=self.kinds)

    def _rehearse(self, source: Source) -> None:
        tree = Tree(self.read(source), self.code, self.functions)
        if not self._stand_ins:
            tree.require_leaves()


def read_strictly(source: Source, kinds: Iterable[NodeKind] = ()) -> Definition:
    """Read a tree without compiling it. Its errors are raised, and its warnings dropped."""
    findings = Findings()
    definition = read_definition(source, findings, kinds)
    findings.raise_errors()
    return definition


def document_key(source: Source) -> str:
    """A file's full path. Text with no file is known by its content."""
    if source.name.startswith("<"):
        return f"<{zlib.crc32(source.text.encode(errors='replace')):08x}>"
    return str(resolved(source.name))


def _seems_a_tree(source: Source) -> bool:
    with suppress(Error):
        return kind_of(source) in TREE_KINDS
    return "tree:" in source.text and "actors:" not in source.text
