"""The programs of a world of actors: their trees, in files or written in place, and the world's own file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.authoring.checks.files import check
from bt_critters.base.documents import expect_mapping, parse_document, plain
from bt_critters.base.errors import Error, FileError, Finding, Findings, Source
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import declare
from bt_critters.language.yaml.nodes import NodeReader
from bt_critters.studio.editing.spans import Route, Span, Spans
from bt_critters.studio.programs import ProgramFile, TreeProgram
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.tree_module import TreeModule, module_leaves, module_names
from bt_critters.worlds.world import World


class ActorProgram(TreeProgram):
    """A tree that actors run. It must suit each of them, whatever modules they have."""

    noun = "actor"

    def __init__(self, tree: Tree, world: World) -> None:
        super().__init__(tree)
        self._world = world
        # For each set of modules, one actor that has it and the leaves that it offers.
        self._offers: dict[tuple[object, ...], tuple[str, dict[str, Any]]] = {}
        if self.source and not self.is_generated and tree.path is None:
            self.home = _home_of(tree.definition) or ()

    @property
    def leaves(self) -> Mapping[str, Any]:
        offered = {name: leaf for _, leaves in self._offers.values() for name, leaf in leaves.items()}
        return offered | dict(self.tree.host.leaves or {})

    def count(self, actors: list[Actor]) -> None:
        """Take note of those that run it now."""
        samples = {(*actor.modules, *map(type, actor.modules.values())): actor for actor in actors}
        self.users = len(actors)
        self._offers = {kinds: self._offers.get(kinds) or _offers(it) for kinds, it in samples.items()}

    def read(self, source: Source) -> Definition:
        if not self.home:
            return super().read(source)
        actor: Any = parse_document(source)
        try:
            for step in self.home:
                actor = actor.items[step] if isinstance(step, int) else actor.entries[step]
            keys = actor.folded().entries
            written, variables = keys["tree"], keys.get("blackboard")
        except (AttributeError, LookupError):
            message = f"the tree of `{self.label}` is no longer in this file"
            raise FileError(source.at(), message, "undo that, or start the world afresh") from None
        findings, kinds = Findings(), {**standard_kinds(), **{kind.name: kind for kind in self.kinds}}
        root = NodeReader(kinds, findings).read(written)
        findings.raise_errors()
        declared = (
            expect_mapping(variables, "`blackboard`", "`name: default` lines").entries if variables else {}
        )
        blackboard = {name: declare(name, plain(it), position=it.position) for name, it in declared.items()}
        return replace(self.definition, root=root, blackboard=blackboard)

    def apply(self, source: Source) -> str:
        if self.home:
            self.tree.reload(Tree(self.read(source), self.code, self.functions))
        else:
            super().apply(source)
        for actor in self._world.actors_with_modules():
            for module in tree_modules(actor).values():
                if module.tree is self.tree and module.agent is not None:
                    module.follow_edit()
        return self._applied()

    def _written(self) -> Source | None:
        position = self.definition.root.position
        return super()._written() or (position.source if position and _home_of(self.definition) else None)

    def _checked(self, source: Source) -> list[Finding]:
        if not self.home:
            return check(source, self.leaves, functions=self.functions, kinds=self.kinds)
        try:
            return check(Tree(self.read(source), self.leaves, self.functions))
        except FileError as error:
            return error.findings

    def _rehearse(self, source: Source) -> None:
        """A name that the running tree already waits for may stay. A new one would stop the actor."""
        definition, running = self.read(source), module_names(self.tree.plan)
        for label, offered in self._offers.values():
            owners = {name.partition(".")[0] for name in offered}
            awaited = {name: _awaited for name in running if name.partition(".")[0] not in owners}
            try:
                leaves = awaited | offered | dict(self.tree.host.leaves or {})
                Tree(definition, leaves, self.functions).require_leaves()
            except FileError as error:
                raise FileError(error.position, f"on `{label}`, {error.message}", error.fix) from None


class WorldProgram(ProgramFile):
    """All of a world's file but the trees that are written in it, which are programs of their own."""

    def is_current(self, texts: Mapping[str, str]) -> bool:
        old = self.sources[self.key].text
        return (new := texts.get(self.key, old)) == old or _without_trees(new) == _without_trees(old)


def tree_modules(actor: Actor) -> dict[str, TreeModule]:
    return {name: module for name, module in actor.modules.items() if isinstance(module, TreeModule)}


def _awaited(*_: object, **__: object) -> None:
    """Stands for a leaf of a module that the actor has yet to get."""


def _offers(actor: Actor) -> tuple[str, dict[str, Any]]:
    attributes = [f"{owner}.{name}" for owner, module in actor.modules.items() for name in vars(module)]
    return actor.label, module_leaves(actor, attributes)


def _trees_in_place(world: Span) -> Iterator[tuple[Route, Span]]:
    """Each actor that has a tree of its own in the file, with its route."""
    if actors := world.word("actors"):
        for index, actor in enumerate(actors.value.entries):
            tree = actor.value.word("tree")
            if tree and (tree.value.shape != "scalar" or "." not in tree.value.text):
                yield (actors.name, actor.name if actor.key else index), actor.value


def _home_of(definition: Definition) -> Route | None:
    """The actor in a world's file under which this tree is written, if it is."""
    if position := definition.root.position:
        with suppress(Error):
            for route, actor in _trees_in_place(_parsed(position.source.text)):
                if any((it.value.line, it.value.column) == position[1:] for it in actor.entries):
                    return route
    return None


@lru_cache(maxsize=4)
def _parsed(text: str) -> Span:
    return Spans(text).root


@lru_cache(maxsize=4)
def _without_trees(text: str) -> list[tuple[str, str]] | None:
    with suppress(Error):
        entries = (
            actor.word(word) for _, actor in _trees_in_place(_parsed(text)) for word in ("tree", "blackboard")
        )
        skipped = {span for it in entries if it and it.key for span in (it.key, *it.value.walk())}
        return [(span.shape, span.text) for span in _parsed(text).walk() if span not in skipped]
    return None
