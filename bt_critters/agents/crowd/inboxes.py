"""The events that wait for a crowd's members. A member with none takes four bytes for each kind."""

from __future__ import annotations

import struct
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from bt_critters.agents.crowd.handles import Handles
from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.rows.arrays import DTYPES, Array, Ids, as_array, describe, fitted, label_numbers
from bt_critters.base.errors import Error
from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.compiler.columns import Column
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native import queues
from bt_critters.compiler.native.header import NOBODY
from bt_critters.compiler.native.jit import Entry
from bt_critters.compiler.native.layout import Layout
from bt_critters.compiler.native.queues import Inbox
from bt_critters.language.events import EventType
from bt_critters.language.variables import AGENT, FLOAT, TEXT


class EventInbox:
    """The queues of one kind of event. Machine code reaches them at `address`, which never changes."""

    def __init__(self, event: EventType, layout: Layout, states: Array, handles: Handles) -> None:
        self.declare(event, layout)
        self._handles = handles
        self._states, self._lasts = states, reserve((len(states),), np.uint32)
        # The cells in a row of fields.
        self.size = sum(len(column.cells) for column in self._columns.values())
        self._words = np.zeros(len(Inbox), np.int64)
        self._words[[Inbox.LASTS, Inbox.SIZE]] = self._lasts.ctypes.data, 1 + self.size
        self._words[Inbox.CURSOR_MEMBER] = NOBODY
        self.address: int = self._words.ctypes.data
        weakref.finalize(self, _free, queues.free_pool.run, self._words).atexit = False

    def declare(self, event: EventType, layout: Layout) -> None:
        """Its fields must have the types that they had."""
        self.event, self._columns, self._labels = event, layout.events[event.name], layout.labels

    def send(self, ids: Ids, fields: Mapping[str, Any]) -> None:
        """Each field has one value for all, or one for each. Nothing is sent unless they all fit."""
        self.event.check_names(fields)
        held = [self._held(self._columns[name], fields[name], len(ids)) for name in self._columns]
        cells = np.empty((max(map(len, held), default=1) if len(ids) else 0, self.size), np.int64)
        for column, values in zip(self._columns.values(), held, strict=True):
            cells[:, column.cells.start : column.cells.stop] = values
        self.add(ids, cells)

    def add(self, ids: Ids, cells: Array) -> None:
        """`cells` has a row of fields for each of `ids`, or one for all."""
        ids, cells = np.ascontiguousarray(ids, np.int64), np.ascontiguousarray(cells, np.int64)
        stride, states = self.size * (len(cells) > 1), self._states.ctypes.data
        full = queues.append_for_each.run(
            self.address, states, ids.ctypes.data, len(ids), cells.ctypes.data, stride
        )
        if full != NOBODY:
            error = self.event.overflow()
            error.add_note(f"in member {full} of the crowd; those with room have the event")
            raise error

    def send_one(self, member: int, fields: Mapping[str, Any]) -> None:
        """As `send`, in a fraction of the time."""
        cells = [
            self._handles.of(item)
            if column.variable.type == AGENT
            else self._labels.encode(item, column.cell_type)
            for column, value in zip(self._columns.values(), self.event.pack(fields), strict=True)
            for item in (value if column.item_shape else (value,))
        ]
        if queues.append.run(self.address, member, struct.pack(f"{self.size}q", *cells)):
            raise self.event.overflow()

    def clear(self, ids: Ids) -> None:
        for member in ids[self._lasts[ids] != 0].tolist():
            queues.drop.run(self.address, member, MAX_WAITING_EVENTS)

    def waiting(self, rows: int) -> tuple[Ids, Array]:
        """Each waiting event's member, and its row of fields, in the order that `add` needs."""
        ids = np.flatnonzero(self._lasts[:rows])
        lengths = [queues.length_of.run(self.address, member) for member in ids.tolist()]
        cells = np.zeros((sum(lengths), self.size), np.int64)
        address = cells.ctypes.data
        for member, length in zip(ids.tolist(), lengths, strict=True):
            for index in range(length):
                queues.read_item.run(self.address, member, index, address)
                address += 8 * self.size
        return np.repeat(ids, lengths), cells

    def texts(self, cells: Array) -> Iterator[Array]:
        """The label numbers among rows of fields."""
        return (cells[:, it.cells.start] for it in self._columns.values() if it.cell_type == TEXT)

    def _held(self, column: Column, values: Any, count: int) -> Array:
        try:
            if column.cell_type == TEXT:
                held = label_numbers(values, self._labels, column)
            elif column.variable.type == AGENT:
                held = self._handles.array(values)
            else:
                held = fitted(as_array(values), DTYPES[column.cell_type])
            if held.shape not in (column.item_shape, (count, *column.item_shape)):
                raise ValueFault(
                    f"{describe(held)} is the wrong shape", "give one value for all, or one for each"
                )
        except ValueFault as fault:
            message = (
                f"the field `{column.variable.name}` of `{self.event.name}` does not fit: {fault.message}"
            )
            raise Error(message, fault.fix) from None
        rows = held.reshape(-1, len(column.cells))
        return rows.view(np.int64) if column.cell_type == FLOAT else rows


def _free(free_pool: Entry, words: Array) -> None:
    free_pool(words.ctypes.data)
