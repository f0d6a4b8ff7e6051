"""A row's slots as JSON data, in the form that an agent's snapshot has."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bt_critters.agents.json_values import Codec
from bt_critters.agents.snapshot import decode_slot, encode_slot, slot_key
from bt_critters.compiler.values import Lifetime

if TYPE_CHECKING:
    from bt_critters.agents.rows.requests import Actions, Row
    from bt_critters.compiler.machine.program import Program
    from bt_critters.compiler.values import Cell


def saved_slots(
    program: Program, row: Row, actions: Actions, slots: Iterable[Cell], codec: Codec
) -> dict[str, Any]:
    """Those of `slots` that are in use, by their keys."""
    saved = {}
    for slot in slots:
        if cell := int(row[program.first_slot + slot.number]):
            is_action = slot.lifetime is Lifetime.ACTION
            value = actions[slot.number] if is_action else program.labels.decode(cell, slot.type)
            saved[slot_key(slot)] = encode_slot(program.plan, slot, value, codec)
    return saved


def restore_slot(program: Program, row: Row, actions: Actions, slot: Cell, data: Any, codec: Codec) -> None:
    value = decode_slot(program.plan, slot, data, codec)
    if slot.lifetime is Lifetime.ACTION:
        actions[slot.number], value = value, 1
    row[program.first_slot + slot.number] = program.labels.encode(value, slot.type)
