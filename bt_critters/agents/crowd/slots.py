"""The state of every member's nodes: a row of bytes each, in which a slot takes no more than it needs."""

from __future__ import annotations

from typing import Any

import numpy as np

from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.compiler.native.layout import Layout


class SlotColumns:
    """`slots[rows, n]` is slot n of those rows. `slots[rows, m:n]` is the bytes of those slots."""

    def __init__(self, layout: Layout, rows: Array) -> None:
        self._layout, self.rows = layout, rows

    @classmethod
    def reserved(cls, layout: Layout, capacity: int) -> SlotColumns:
        return cls(layout, reserve((capacity, layout.row_size), np.uint8))

    def first(self, count: int) -> SlotColumns:
        return SlotColumns(self._layout, self.rows[:count])

    def column(self, slot: int) -> Array:
        (start, dtype, count), stop = self._layout.slots[slot], self._layout.offsets[slot + 1]
        cells = self.rows[:, start:stop].view(dtype)
        return cells[:, 0] if count == 1 else cells

    def clear(self, ids: Ids, slots: range) -> None:
        self[ids, slots.start : slots.stop] = 0

    def __getitem__(self, key: tuple[Any, int | slice]) -> Array:
        return self._selected(key[1])[key[0]]  # type: ignore[no-any-return]

    def __setitem__(self, key: tuple[Any, int | slice], values: Any) -> None:
        self._selected(key[1])[key[0]] = values

    def _selected(self, slots: int | slice) -> Array:
        if isinstance(slots, int):
            return self.column(slots)
        return self.rows[:, self._layout.offsets[slots.start] : self._layout.offsets[slots.stop]]
