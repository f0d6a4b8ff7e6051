"""Keeps machine code's copy of the groups' variables level with the groups that Python sees."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from operator import is_
from typing import Any

import numpy as np

from bt_critters.agents.crowd.handles import Handles
from bt_critters.agents.groups import Group, lock_of
from bt_critters.agents.rows.arrays import Array
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native.layout import Layout
from bt_critters.language.variables import AGENT

_UNCHANGING = frozenset({bool, int, float, str})


class UnusableValueError(Error):
    """It is no one member's fault, so it ends the tick for all."""


class SharedCells:
    """Others may be in the same groups, so those are read before each run and written after."""

    def __init__(self, layout: Layout, groups: Mapping[str, Group], handles: Handles) -> None:
        self._layout, self._groups, self._handles = layout, groups, handles
        self.cells = np.zeros(layout.shared_size, np.int64)
        self.use((), ())

    def use(self, used: Sequence[str], written: Sequence[str], *readers: Callable[[], None]) -> None:
        """Name the groups that the code touches, in order. `readers` are called whenever those are read."""
        groups = self._groups
        mirrors = [_Mirror(name, groups[name], self._layout, self.cells, self._handles) for name in used]
        self._written = [mirror for mirror in mirrors if mirror.name in written]
        self.readers = [*(mirror.read for mirror in mirrors), *readers]
        self._locks = [lock_of(groups[name]) for name in written]

    def read(self) -> None:
        for read in self.readers:
            read()

    def around(self, run: Callable[[], int]) -> int:
        """Run machine code with the groups' values, and put back any that it changes."""
        self._acquire()
        try:
            self.read()
            outcome = run()
            self._write()
        except BaseException:
            # Ctrl-C must not part the members' writes from the group's. Writing twice does no harm.
            self._write()
            raise
        finally:
            self._release()
        return outcome

    def outside(self, server: Callable[..., Any]) -> Callable[..., Any]:
        """For machine code to call within `around`. The leaf sees the groups, and may change them."""

        def serve(*arguments: Any) -> Any:
            if self._locks:
                self._write()
                self._release()
            try:
                return server(*arguments)
            finally:
                if self._locks:
                    self._acquire()
                for read in self.readers:
                    read()

        return serve if self.readers else server

    def _acquire(self) -> None:
        for lock in self._locks:
            lock.acquire()

    def _release(self) -> None:
        for lock in self._locks:
            lock.release()

    def _write(self) -> None:
        for mirror in self._written:
            mirror.write()


class _Mirror:
    """One group, and its part of the cells."""

    def __init__(self, name: str, group: Group, layout: Layout, cells: Array, handles: Handles) -> None:
        self._handles = handles
        self.name, self._group, self._columns, self._labels = name, group, layout.groups[name], layout.labels
        numbers = [cell for column in self._columns.values() for cell in column.cells] or [0]
        self._first, self._cells = numbers[0], cells[numbers[0] : numbers[-1] + 1]
        self._read: list[int] = self._cells.tolist()
        # The objects that the cells were made from, if none of them can change in place.
        self._sources: list[object] | None = None

    def read(self) -> None:
        sources = [getattr(self._group, name) for name in self._columns]
        if self._sources is not None and all(map(is_, sources, self._sources)):
            return
        cells: list[int] = []
        for (name, column), source in zip(self._columns.items(), sources, strict=True):
            try:
                value: Any = column.variable.accepted(source)
                value = self._handles.of(value) if column.variable.type == AGENT else value
                items = value if column.item_shape else [value]
                if len(items) != len(column.cells):
                    raise ValueError(f"in a crowd it always has {len(column.cells)} items")
                cells.extend(self._labels.encode(item, column.cell_type) for item in items)
            except (ValueError, ValueFault) as error:
                raise UnusableValueError(
                    f"the crowd cannot use the value of `{self.name}.{name}`: {error}"
                ) from None
        self._cells[:] = self._read = cells
        self._sources = sources if _UNCHANGING.issuperset(map(type, sources)) else None

    def write(self) -> None:
        if (cells := self._cells.tolist()) == self._read:
            return
        self._sources, group = None, self._group
        for name, column in self._columns.items():
            part = slice(column.cells.start - self._first, column.cells.stop - self._first)
            if cells[part] != self._read[part]:
                items = [self._labels.decode(cell, column.cell_type) for cell in cells[part]]
                if column.variable.type == AGENT:
                    setattr(group, name, self._handles.find(items[0]))
                elif not column.item_shape:
                    setattr(group, name, items[0])
                elif isinstance(held := getattr(group, name), list | np.ndarray):
                    held[:] = items
                else:
                    setattr(group, name, column.variable.accepted(items))
        self._read = cells
