"""A tree's places as a page draws them: whole or from one subtree down, and with some branches folded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bt_critters.drawing.style import LIGHT
from bt_critters.drawing.tree_colours import ByFamily
from bt_critters.drawing.tree_diagram import TreeDiagram
from bt_critters.language.outline import Place

if TYPE_CHECKING:
    from bt_critters.drawing.canvas import Drawing
    from bt_critters.drawing.tree_layout import Layout
    from bt_critters.studio.sheet import Sheet

MAX_UNFOLDED_NODES = 1500
_MOST_NODES_TO_COMPARE = 100
# A laptop's diagram panel, in pixels.
_PANEL = (720, 420)

# A node by the labels on the way to it, each with how many earlier siblings share it. This outlives an edit.
Path = tuple[tuple[str, int], ...]
# One use of a subtree: its name, and how many uses of it come earlier.
Use = tuple[str, int]


class Outline:
    """`places` may hold further roots after the tree's own. The fields of a sketch's nodes are only text."""

    def __init__(self, places: list[Place], is_sketch: bool = False) -> None:
        self.places, self._is_sketch = places, is_sketch

    @cached_property
    def paths(self) -> list[Path]:
        paths: list[Path] = [()] * len(self.places)
        for place in self.places:
            if place.index and not place.parent:
                paths[place.index] = ((place.node.label, -1),)
            seen: dict[str, int] = {}
            for child in place.children:
                label = child.node.label
                seen[label] = seen.get(label, -1) + 1
                paths[child.index] = (*paths[place.index], (label, seen[label]))
        return paths

    @cached_property
    def index_of(self) -> dict[Path, int]:
        return {path: index for index, path in enumerate(self.paths)}

    @cached_property
    def uses(self) -> dict[Use, Place]:
        uses, counts = {}, Counter[str]()
        for place in self.places:
            if place.subtree:
                uses[place.subtree.name, counts[place.subtree.name]] = place
                counts[place.subtree.name] += 1
        return uses

    def indexes(self, paths: Collection[Path]) -> list[int]:
        return sorted(self.index_of[path] for path in paths if path in self.index_of)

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

    def drawn(
        self, sheet: Sheet, folds: Collection[Path], inside: Use | None = None, layout: Layout | None = None
    ) -> dict[str, Any]:
        """`trail` has the uses of subtrees that lead to the root on show."""
        entered = self.uses.get(inside) if inside else None
        root, folded = entered.children[0] if entered else self.places[0], self.indexes(folds)
        use_at = {place.index: use for use, place in self.uses.items()}
        places: list[dict[str, Any]] = [
            {"label": it.node.label, "parent": it.parent and it.parent.index} for it in self.places
        ]
        for index, use in use_at.items():
            places[index]["use"] = use
        return {
            "svg": sheet.svg(self._drawing(root, folded, layout)),
            "places": places,
            "root": root.index,
            "trail": [use_at[place.index] for place in root.lineage[:-1] if place.subtree],
            "folded": folded,
        }

    def _drawing(self, root: Place, folded: list[int], layout: Layout | None) -> Drawing:
        usual = TreeDiagram(root, ByFamily(LIGHT), folded, is_sketch=self._is_sketch).drawing(
            layout or "auto"
        )
        if layout or len(self.places) > _MOST_NODES_TO_COMPARE:
            return usual
        compact = TreeDiagram(root, ByFamily(LIGHT), folded, is_sketch=self._is_sketch).drawing("columns")
        # The usual layout is easier to read, so the other must come out clearly larger.
        return compact if _scale_to_fit(compact) > 1.2 * _scale_to_fit(usual) else usual


def _scale_to_fit(drawing: Drawing) -> float:
    return min(_PANEL[0] / drawing.extent.width, _PANEL[1] / drawing.extent.height, 0.85)
