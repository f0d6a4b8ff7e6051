"""A row's slots as JSON data, in the form that an agent's snapshot has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bt_critters.agents.blackboard import variables_of
from bt_critters.agents.rows.blackboard import RowBlackboard
from bt_critters.agents.saving.arrival import encode_slot, slot_key
from bt_critters.agents.saving.json_values import Codec
from bt_critters.agents.saving.snapshot import known_to
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.values import Lifetime

if TYPE_CHECKING:
    from bt_critters.agents.contract import AnyAgent
    from bt_critters.agents.rows.requests import Actions, Row
    from bt_critters.compiler.machine.program import Program
    from bt_critters.compiler.values import Cell


def known_to_row(agent: AnyAgent) -> dict[str, object]:
    """The objects that are saved by name. A list in a row is a view of its cells, and so is one of them."""
    known = known_to(agent)
    for owner, board in list(known.items()):
        if isinstance(board, RowBlackboard):
            known |= {
                f"{owner}.{name}": board[name] for name, it in variables_of(board).items() if it.type.item
            }
    return known


def saved_slots(
    program: Program, row: Row, actions: Actions, slots: Iterable[Cell], codec: Codec
) -> dict[str, Any]:
    """Those of `slots` that are in use, by their keys."""
    saved = {}
    for slot in slots:
        if cell := int(row[program.first_slot + slot.number]):
            is_object = slot.lifetime in (Lifetime.ACTION, Lifetime.QUEUE)
            value = actions[slot.number] if is_object else program.labels.decode(cell, slot.type)
            saved[slot_key(slot)] = encode_slot(program.plan, slot, value, codec)
    return saved


def restore_slots(program: Program, row: Row, actions: Actions, values: Iterable[tuple[int, Any]]) -> None:
    for number, value in values:
        if value is not IDLE:
            slot = program.plan.slots[number]
            if slot.lifetime in (Lifetime.ACTION, Lifetime.QUEUE):
                actions[number], value = value, 1 if slot.lifetime is Lifetime.ACTION else len(value)
            row[program.first_slot + number] = program.labels.encode(value, slot.type)
