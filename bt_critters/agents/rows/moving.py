"""Applies what a Migration decides to many rows at once, for crowds and for critters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bt_critters.agents.migration import Migration, misfit
from bt_critters.agents.rows.arrays import DTYPES, Array, fitted
from bt_critters.compiler.columns import Column
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.variables import TEXT


def move_slots(migration: Migration, before: Array, after: Array) -> None:
    """Fill in `after`, which is zeros. Both have a row for each agent and a column for each slot."""
    for source, slot in migration.copies:
        after[:, slot] = before[:, source]
    for slot, pointed, positions, busy in migration.pointers:
        pointer = after[:, slot]
        pointer[:] = 0 if pointed is None else np.take(positions, before[:, pointed])
        for position, spans in busy:
            for span in spans:
                pointer[(pointer == 0) & after[:, span.start : span.stop].any(axis=1)] = position


def move_actions(moves: Mapping[int, int], actions: dict[int, Any]) -> None:
    """Renumber one row's running actions by `dict(migration.copies)`, once the dropped ones are halted."""
    moved = {moves[slot]: action for slot, action in actions.items()}
    actions.clear()
    actions.update(moved)


def retyped(values: Array, old: Column, new: Column) -> Array:
    """A variable's values as its new type. Refused unless they all stay what they are."""
    before, after = old.variable.type, new.variable.type
    if before.length != after.length or (old.cell_type == TEXT) != (new.cell_type == TEXT):
        raise misfit(new.variable, "it cannot change its length, or change to or from text")
    try:
        return fitted(values, DTYPES[new.cell_type])
    except ValueFault as fault:
        raise misfit(new.variable, fault.message) from None
