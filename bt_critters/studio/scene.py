"""One version of a watched tree: its text, its places and its diagram. Any thread may use it."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place, outline
from bt_critters.studio.diagrams import Outline, Path, Use
from bt_critters.studio.programs import ProgramFile, read_strictly

if TYPE_CHECKING:
    from bt_critters.brains.network import Network
    from bt_critters.studio.sheet import Sheet

MAX_DRAWN_LINKS = 1000

# The line and column of a node, after those of each `use` that leads to it.
Written = tuple[tuple[int, int], ...]


class Scene(Outline):
    def __init__(self, tree: Tree, program: ProgramFile) -> None:
        super().__init__(tree.plan.places)
        self.definition, self.program = tree.definition, program

    @cached_property
    def index_by_position(self) -> dict[Written, int]:
        """Where two nodes are written as one, the outer stands for both."""
        return {at: index for index, at in reversed(list(enumerate(written_at(self._as_written))))}

    def diagram(self, sheet: Sheet, folds: Collection[Path], inside: Use | None = None) -> dict[str, Any]:
        """All that a page needs to show the tree, and to colour it by any tick."""
        drawn, source = self.drawn(sheet, folds, inside), self.program.source
        keys = {source.name: key for key, source in self.program.sources.items()}
        for described, place in zip(drawn["places"], self._as_written, strict=True):
            position = place.node.position
            described |= {
                "file": position and keys.get(position.source.name),
                "line": position and position.line,
            }
        for place in (it for it in self.places if it.has_guest):
            drawn["places"][place.index]["use"] = (None, place.index)
        brains = {it.index: _wiring(it.node.value) for it in self.places if it.node.kind.form is Form.BRAIN}
        return drawn | {"brains": brains, "program": source.text if source else ""}

    @cached_property
    def _as_written(self) -> list[Place]:
        """Where the text was made from the nodes, they do not know their places in it."""
        if self.program.is_generated and self.program.source:
            with suppress(Error):
                places = outline(read_strictly(self.program.source, self.program.kinds))
                if len(places) == len(self.places):
                    return places
        return self.places


def written_at(places: list[Place]) -> Iterator[Written]:
    ways: dict[Place | None, Written] = {None: ()}
    for place in places:
        position, way = place.node.position, ways[place.parent]
        yield (own := (*way, position[1:] if position else (0, 0)))
        ways[place] = own if place.subtree else way


def _wiring(network: Network) -> dict[str, Any]:
    """The neurons that affect an output, in layers, and the strongest links between them."""
    layers = [0] * len(network.inputs)
    links = []
    for target, step in enumerate(network.steps, len(layers)):
        layers.append(1 + max((layers[source] for source, _, late in step.terms if not late), default=0))
        links += [(source, target, weight, late) for source, weight, late in step.terms]
    named = list(zip(network.live, layers, strict=True))
    last = 1 + max((layer for name, layer in named if name not in network.outputs), default=0)
    strongest = sorted(links, key=lambda link: -abs(link[2]))[:MAX_DRAWN_LINKS]
    return {
        "name": network.name,
        "neurons": [(name, last if name in network.outputs else layer) for name, layer in named],
        "links": [link[:3] for link in strongest],
        "delayed": [index for index, link in enumerate(strongest) if link[3]],
    }
