"""One version of a watched tree: its text, its places and its diagram. Any thread may use it."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, Position, Source
from bt_critters.drawing.style import LIGHT
from bt_critters.drawing.tree_colours import ByFamily
from bt_critters.drawing.tree_diagram import TreeDiagram
from bt_critters.language.kinds import Form, NodeKind
from bt_critters.language.nodes import Definition
from bt_critters.language.outline import Place, outline
from bt_critters.studio.folder import resolved
from bt_critters.studio.minds import Mind, read_strictly

if TYPE_CHECKING:
    from bt_critters.brains.network import Network
    from bt_critters.drawing.canvas import Drawing
    from bt_critters.studio.sheet import Sheet

MAX_UNFOLDED_NODES = 1500
MAX_DRAWN_LINKS = 1000
_MOST_NODES_TO_COMPARE = 100
# A laptop's diagram panel, in pixels.
_PANEL = (720, 420)

# A node by the labels on the way to it, each with how many earlier siblings share it. This outlives an edit.
Path = tuple[tuple[str, int], ...]


@dataclass(eq=False)
class Scene:
    """`source` is None if the tree cannot be written down. With `is_generated`, its nodes came first."""

    definition: Definition
    places: list[Place]
    source: Source | None
    is_generated: bool = False
    kinds: tuple[NodeKind, ...] = ()
    leaves: Mapping[str, Any] | None = None
    functions: Mapping[str, Any] | None = None

    @classmethod
    def of(cls, mind: Mind) -> Scene:
        tree, source = mind.tree, mind.written()
        is_generated = source is None
        if source is None:
            with suppress(Error):
                source = Source("<text>", mind.generated())
        code = tree.kinds, mind.leaves, tree.host.functions
        return cls(tree.definition, tree.plan.places, source, is_generated, *code)

    def edited(self, source: Source) -> Scene:
        definition = read_strictly(source, self.kinds)
        return Scene(definition, outline(definition), source, kinds=self.kinds)

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The texts that the tree was read from, by `document_key`, with its own first."""
        if self.source is None:
            return {}
        parts: list[Any] = [*self.definition.blackboard.values(), *self.definition.shared.values()]
        parts += [*self.definition.subtrees.values(), *self._brains.values()]
        included = {} if self.is_generated else {it.position.source: None for it in parts if it.position}
        return {document_key(source): source for source in (self.source, *included)}

    @cached_property
    def paths(self) -> list[Path]:
        paths: list[Path] = [()] * len(self.places)
        for place in self.places:
            seen: dict[str, int] = {}
            for child in place.children:
                label = child.node.label
                seen[label] = seen.get(label, -1) + 1
                paths[child.index] = (*paths[place.index], (label, seen[label]))
        return paths

    @cached_property
    def index_of(self) -> dict[Path, int]:
        return {path: index for index, path in enumerate(self.paths)}

    def first_folds(self) -> set[Path]:
        """A very large tree opens folded, below the deepest level that keeps it quick to draw."""
        level, shown, folds = self.places[:1], 1, set[Path]()
        while level:
            below = []
            for place in level:
                if shown + len(place.children) > MAX_UNFOLDED_NODES and place.parent and place.children:
                    folds.add(self.paths[place.index])
                else:
                    shown += len(place.children)
                    below += place.children
            level = below
        return folds

    def diagram(
        self, sheet: Sheet, folds: Collection[Path], keys: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        """All that a page needs to show the tree, and to colour it by any tick.

        `keys` names documents by their source's name, for a draft whose text is not the one in its key.
        """
        keys = {source.name: key for key, source in self.sources.items()} | dict(keys or {})
        return {
            "svg": sheet.svg(self._drawing(folds)),
            "places": [
                {
                    "label": place.node.label,
                    "parent": place.parent and place.parent.index,
                    "file": position and keys.get(position.source.name),
                    "line": position and position.line,
                }
                for place, position in zip(self.places, self._positions(), strict=True)
            ],
            "brains": {index: _wiring(network) for index, network in self._brains.items()},
            "program": self.source.text if self.source else "",
        }

    def _drawing(self, folds: Collection[Path]) -> Drawing:
        folded = {self.index_of[path] for path in folds if path in self.index_of}
        usual = TreeDiagram(self.places[0], ByFamily(LIGHT), folded).drawing("auto")
        if len(self.places) > _MOST_NODES_TO_COMPARE:
            return usual
        compact = TreeDiagram(self.places[0], ByFamily(LIGHT), folded).drawing("columns")
        # The usual layout is easier to read, so the other must come out clearly larger.
        return compact if _scale_to_fit(compact) > 1.2 * _scale_to_fit(usual) else usual

    @cached_property
    def _brains(self) -> dict[int, Network]:
        return {place.index: place.node.value for place in self.places if place.node.kind.form is Form.BRAIN}

    def _positions(self) -> Iterable[Position | None]:
        places = self.places
        if self.is_generated and self.source:
            with suppress(Error):
                if len(as_written := self.edited(self.source).places) == len(places):
                    places = as_written
        return (place.node.position for place in places)


def document_key(source: Source) -> str:
    """A file's full path. Text with no file is known by its content."""
    if source.name.startswith("<"):
        return f"<{zlib.crc32(source.text.encode(errors='replace')):08x}>"
    return str(resolved(source.name))


def _scale_to_fit(drawing: Drawing) -> float:
    return min(_PANEL[0] / drawing.extent.width, _PANEL[1] / drawing.extent.height, 0.85)


def _wiring(network: Network) -> dict[str, Any]:
    """The neurons that affect an output, in layers, and the strongest links between them."""
    layers = [0] * len(network.inputs)
    links = []
    for target, step in enumerate(network.steps, len(layers)):
        layers.append(1 + max((layers[source] for source, _, late in step.terms if not late), default=0))
        links += [(source, target, weight) for source, weight, _ in step.terms]
    named = list(zip(network.live, layers, strict=True))
    last = 1 + max((layer for name, layer in named if name not in network.outputs), default=0)
    return {
        "name": network.name,
        "neurons": [(name, last if name in network.outputs else layer) for name, layer in named],
        "links": sorted(links, key=lambda link: -abs(link[2]))[:MAX_DRAWN_LINKS],
    }
