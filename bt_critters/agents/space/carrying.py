"""Which variables the index of a large space copies into its entries, where neighbours read them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bt_critters.agents.space.index import Rows, SpaceIndex
from bt_critters.compiler.native.grids import MOST_WORDS, POINT
from bt_critters.language.variables import TEXT

if TYPE_CHECKING:
    from bt_critters.agents.crowd.rows import CrowdRows
    from bt_critters.agents.crowd.storage import Storage


def carry(index: SpaceIndex, position: str, crowds: Mapping[Rows, CrowdRows]) -> dict[str, int]:
    """Carry as many as fit of the variables that searching trees read of others. Gives the word of each."""
    storages, layouts = [it.storage for it in crowds.values()], [it.runner.layout for it in crowds.values()]
    wanted = sorted({name for layout in layouts if layout.searches for name in layout.read_of_others})
    first = end = POINT + len(index.periods)
    places = {}
    for name in filter(lambda name: _is_copied_exactly(name, storages), wanted):
        size = len(storages[0].layout[name].cells)
        if name == position:
            # A position is wrapped in the index even where it cannot be in its column.
            if all(storage.arrays[name].flags.writeable for storage in storages):
                places[name] = POINT
        elif end + size <= MOST_WORDS:
            places[name], end = end, end + size
    index.carry(end - first)
    for part, storage in zip(crowds, storages, strict=True):
        columns = (storage.arrays[name] for name in places if name != position)
        part.read_from(storage.arrays[position], [cell for it in columns for cell in np.atleast_2d(it.T)])
    return places


def _is_copied_exactly(name: str, storages: Sequence[Storage]) -> bool:
    """Trees number their texts differently, and a uint64 may overflow as it is read."""
    types = {it.layout[name].variable.type if name in it.layout else None for it in storages}
    if None in types or len(types) > 1 or (TEXT in types and len(storages) > 1):
        return False
    return all(it.arrays[name].dtype != np.uint64 for it in storages)
