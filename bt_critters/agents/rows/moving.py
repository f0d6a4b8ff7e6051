"""Applies what a Migration decides to many rows at once, for crowds and for critters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from bt_critters.agents.migration.description import SlotFacts
from bt_critters.agents.migration.handover import Handover
from bt_critters.agents.migration.migration import misfit
from bt_critters.agents.rows.arrays import DTYPES, Array, Ids, fitted
from bt_critters.compiler.columns import Column
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.variables import AGENT, TEXT, Variable


def alike_rows(
    slots: list[SlotFacts], columns: Mapping[int, Array], rows: Ids
) -> list[tuple[dict[int, int], Ids]]:
    """These rows in groups that are at the same point, each with the `values` that a Handover takes."""
    marks = {
        number: cells if slots[number].pointer else (cells != 0).reshape(len(rows), -1).any(axis=1)
        for number, column in columns.items()
        if (cells := column[rows]).any()
    }
    point = np.zeros(len(rows), np.int64)
    for number, mark in marks.items():
        if point.max() > 2**40:
            point = np.unique(point, return_inverse=True)[1]
        point = point * (max(slots[number].pointer, 1) + 1) + mark
    order = np.argsort(point, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(point[order])) + 1) if len(rows) else []
    return [
        ({number: int(mark[group[0]]) for number, mark in marks.items() if mark[group[0]]}, rows[group])
        for group in groups
    ]


def move_slots(
    handovers: Iterable[tuple[Handover, Ids]], before: Mapping[int, Array], after: Callable[[int], Array]
) -> None:
    """Fill in the columns that `after` gives, which are zeros."""
    for handover, rows in handovers:
        for number, source in handover.copies.items():
            if source in before:
                after(number)[rows] = before[source][rows]
        for number, value in handover.constants.items():
            after(number)[rows] = value


def move_actions(handover: Handover | None, actions: dict[int, Any]) -> None:
    """Renumber one row's running actions, once those that have no place are halted."""
    copies = handover.copies.items() if handover else ()
    moved = {number: actions[source] for number, source in copies if source in actions}
    actions.clear()
    actions.update(moved)


def retyped(values: Array, old: Column, new: Column) -> Array:
    """A variable's values as its new type. Refused unless they all stay what they are."""
    before, after = old.variable.type, new.variable.type
    if AGENT in (before, after):
        raise misfit(new.variable, "it cannot change to or from an agent")
    if old.item_shape != new.item_shape or (old.cell_type == TEXT) != (new.cell_type == TEXT):
        raise misfit(new.variable, "it cannot change its length, or change to or from text")
    try:
        return fitted(values, DTYPES[new.cell_type])
    except ValueFault as fault:
        raise misfit(new.variable, fault.message) from None


def check_labels(numbers: Array, labels: Iterable[str], variable: Variable) -> None:
    """Refuse to make an enum of a variable that holds, by these numbers, a text that the enum lacks."""
    texts = list(labels)
    for number in np.unique(numbers).tolist() if variable.is_closed else ():
        try:
            variable.accepted(texts[number])
        except ValueError as error:
            raise misfit(variable, str(error)) from None
