"""Critters' events. A queue is kept beside the row's actions, and its register holds its length."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bt_critters.agents.rows.requests import read_argument
from bt_critters.agents.sending import send_to_each
from bt_critters.base.errors import Error
from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.machine.opcodes import ANSWER
from bt_critters.compiler.operations import drop
from bt_critters.language.variables import TEXT

if TYPE_CHECKING:
    from bt_critters.compiler.machine.program import Program
    from bt_critters.compiler.requests import Request
    from bt_critters.critters.critter import Critter
    from bt_critters.critters.engine import Engine


def post(engine: Engine, critter: Critter, program: Program, name: str, fields: Mapping[str, Any]) -> None:
    """Queue an event that the critter's own program declares."""
    event, slot = program.plan.definition.events[name], program.plan.queues[name].number
    values = event.pack(fields)
    for value, declared in zip(values, event.fields.values(), strict=True):
        if declared.type == TEXT:
            try:
                program.labels.known(value)
            except ValueFault as fault:
                raise Error(f"the field `{declared.name}` of `{name}`: {fault.message}", fault.fix) from None
    queue = critter.row.actions.setdefault(slot, deque())
    if len(queue) >= MAX_WAITING_EVENTS:
        raise event.overflow()
    queue.append(values)
    critter.row[program.first_slot + slot] = len(queue)
    engine.roster.keep(critter)


def serve_mail(engine: Engine, critter: Critter, program: Program, request: Request) -> None:
    """Carry out a request that has a `message`."""
    assert request.message is not None
    (name, group), row = request.message, critter.row
    slot = program.plan.queues[name].number
    values = [read_argument(program, argument, row) for argument in request.arguments]
    if request.result is not None:
        row[ANSWER] = program.labels.encode(row.actions[slot][values[0]][values[1]], request.result)
    elif request.kind == "drop":
        drop(row.actions[slot], values[0])
        row[program.first_slot + slot] = len(row.actions[slot])
    else:
        fields = dict(zip(program.plan.definition.events[name].fields, values, strict=True))
        for fault in send_to_each(_kin(engine, critter) if group else [critter], name, fields).values():
            raise request.site.error(fault)


def _kin(engine: Engine, critter: Critter) -> list[Critter]:
    """A critter's groups are those of its family."""
    board, family = engine.board, critter.row.entry.family
    entries = [entry for entry in board.library.living() if entry.family is family]
    return [engine.roster.at(row) for entry in entries for row in board.rows_with(entry).tolist()]
