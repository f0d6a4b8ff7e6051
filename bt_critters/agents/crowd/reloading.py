"""Moves a crowd's members to an edited tree, as `reloading` does for single agents."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from bt_critters.agents.crowd.arrays import DTYPES, Array, fitted
from bt_critters.agents.crowd.code import Code
from bt_critters.agents.crowd.crowd import Crowd
from bt_critters.agents.crowd.machine import Machine
from bt_critters.agents.crowd.storage import Storage, item_shape
from bt_critters.agents.migration import Migration
from bt_critters.base.errors import FileError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.machine.program import Column, Program
from bt_critters.language.variables import TEXT

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

Finisher = Callable[[], list[Exception]]


def prepare(crowd: Crowd, edited: Tree) -> Finisher:
    """Check the edit, changing nothing. The result makes the move.

    It gives the errors that the halted actions raised.
    """
    crowd._refuse_if_busy("reload the tree of")
    old, storage = crowd._machine, crowd._storage
    code = Code(edited, storage.labels, bool(crowd._traces))
    program = code.program
    _retyped(storage, storage.arrays, program, crowd.alive)
    _retyped(storage, storage.first_values, program, crowd.alive)
    new, migration = Machine(crowd, code), Migration.between(old.program.plan, program.plan)

    def finish() -> list[Exception]:
        try:
            with crowd._busy("reload the tree of"):
                ids = crowd.ids
                for slot in migration.dropped:
                    old.halt_action(crowd, slot, ids)
                _move_variables(storage, program, crowd.alive)
                _move_state(crowd, old, new, migration)
        except Exception as error:
            return [error]
        return []

    return finish


def _move_state(crowd: Crowd, old: Machine, new: Machine, migration: Migration) -> None:
    rows, first = crowd._roster.extent, new.program.first_slot
    new.registers[:rows, :first] = old.registers[:rows, :first]
    before, after = old.registers[:rows, first:], new.registers[:rows, first:]
    for source, slot in migration.copies:
        after[:, slot] = before[:, source]
    for slot, pointed, positions, busy in migration.pointers:
        pointer = after[:, slot]
        pointer[:] = 0 if pointed is None else np.take(positions, before[:, pointed])
        for position, spans in busy:
            for span in spans:
                pointer[(pointer == 0) & after[:, span.start : span.stop].any(axis=1)] = position
    moved = dict(migration.copies)
    for member in crowd._members.values():
        member._actions = {moved[slot]: action for slot, action in member._actions.items()}
    for trace in crowd._traces.values():
        trace.clear((new.code.traced or new.program).plan)
    crowd._machine = new
    crowd._connect()


def _move_variables(storage: Storage, program: Program, alive: Array) -> None:
    """A variable whose type has not changed keeps its very column, so the host may go on holding it."""
    values, first_values = (
        _retyped(storage, held, program, alive) for held in (storage.arrays, storage.first_values)
    )
    same = {name for name, column in program.blackboard.items() if _is_same(storage.layout.get(name), column)}
    for name in storage.views.keys() - same:
        if isinstance(outdated := storage.views[name], np.ndarray):
            outdated.flags.writeable = False
    storage.lay_out(program, {name: storage.arrays[name] for name in same})
    storage.first_values = {name: first for name, first in storage.first_values.items() if name in same}
    for name, column in values.items():
        storage.arrays[name][: storage.extent][alive] = column
    for name, column in first_values.items():
        storage.first_values[name] = storage.reserved(name)
        storage.first_values[name][: storage.extent][alive] = column


def _is_same(old: Column | None, new: Column) -> bool:
    return old is not None and old.variable.type == new.variable.type


def _retyped(
    storage: Storage, arrays: Mapping[str, Array], program: Program, alive: Array
) -> dict[str, Array]:
    """The living members' values of each variable whose type the edit changes."""
    retyped = {}
    for name, new in program.blackboard.items():
        if name in arrays and not _is_same(old := storage.layout[name], new):
            try:
                if name in storage.borrowed:
                    raise ValueFault("its column is the host's own array", "")
                if item_shape(old) != item_shape(new) or TEXT in (old.cell_type, new.cell_type):
                    raise ValueFault("a column cannot change its length, or change to or from text", "")
                retyped[name] = fitted(arrays[name][: storage.extent][alive], DTYPES[new.cell_type])
            except ValueFault as fault:
                message = f"a running crowd's `{name}` does not fit its new type: {fault.message}"
                fix = "keep the old type, or give the variable a new name"
                raise FileError(new.variable.position, message, fix) from None
    return retyped
