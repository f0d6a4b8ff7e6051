"""An agent's slots as symbols. A halt clears a whole range of them, which is put off until each is used."""

from __future__ import annotations

from bt_critters.authoring.verification.symbols import Symbol, constant, select
from bt_critters.authoring.verification.terms import FALSE, Term

ZERO = constant(0)


class Slots:
    """A segment tree: each of its nodes has the condition on which all slots under it are owed a clearing.

    Clearing them one by one would make the formula for a tree grow with the square of its size.
    """

    def __init__(self, values: list[Symbol]) -> None:
        self._values = values
        self._height = len(values).bit_length()
        self._owed = [FALSE] * (2 << self._height)

    def clear(self, slots: range, when: Term) -> None:
        low, high = slots.start + (1 << self._height), slots.stop + (1 << self._height)
        while low < high:
            if low % 2:
                self._owed[low] |= when
            if high % 2:
                self._owed[high - 1] |= when
            low, high = (low + 1) // 2, high // 2

    def __getitem__(self, slot: int) -> Symbol:
        leaf, owed = slot + (1 << self._height), self._owed
        for shift in range(self._height, 0, -1):
            if owed[node := leaf >> shift] is not FALSE:
                owed[2 * node] |= owed[node]
                owed[2 * node + 1] |= owed[node]
                owed[node] = FALSE
        self._values[slot], owed[leaf] = select(owed[leaf], ZERO, self._values[slot]), FALSE
        return self._values[slot]

    def write(self, slot: int, value: Symbol, when: Term) -> None:
        self._values[slot] = select(when, value, self[slot])
