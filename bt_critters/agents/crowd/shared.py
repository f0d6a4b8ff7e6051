"""Keeps machine code's copy of the `shared:` variables level with the group that Python sees."""

from __future__ import annotations

from collections.abc import Callable
from operator import is_
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.groups import Group, lock_of
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native.layout import Layout
from bt_critters.language.variables import convert

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.crowd.member import Member

_UNCHANGING = frozenset({bool, int, float, str})


class UnusableValueError(Error):
    """It is no one member's fault, so it ends the tick for all."""


class SharedCells:
    """Agents and other crowds may be in the same group, so it is read before each run and written after."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.cells = np.zeros(sum(len(column.cells) for column in layout.shared.values()), np.int64)
        self.are_used = self.are_written = False
        self._read: list[int] = []
        # The objects that `cells` was made from, if none of them can change in place.
        self._sources: list[object] | None = None

    def around(self, crowd: Crowd, run: Callable[[], int]) -> int:
        """Run machine code with the group's values, and put back any that it changes."""
        if not self.are_written:
            self.read(crowd.shared)
            return run()
        with lock_of(crowd.shared):
            self.read(crowd.shared)
            try:
                outcome = run()
                self._write(crowd.shared)
            except BaseException:
                # Ctrl-C must not part the members' writes from the group's. Writing twice does no harm.
                self._write(crowd.shared)
                raise
        return outcome

    def outside(self, server: Callable[..., Any]) -> Callable[..., Any]:
        """For machine code to call within `around`. The leaf sees the group as it is, and may change it."""

        def reading(member: Member, *values: Any) -> Any:
            try:
                return server(member, *values)
            finally:
                self.read(member.crowd.shared)

        def writing(member: Member, *values: Any) -> Any:
            self._write(group := member.crowd.shared)
            (lock := lock_of(group)).release()
            try:
                return server(member, *values)
            finally:
                lock.acquire()
                self.read(group)

        return writing if self.are_written else reading if self.are_used else server

    def read(self, group: Group) -> None:
        sources = [getattr(group, name) for name in self._layout.shared]
        if self._sources is not None and all(map(is_, sources, self._sources)):
            return
        cells: list[int] = []
        for (name, column), source in zip(self._layout.shared.items(), sources, strict=True):
            try:
                value = convert(source, column.variable.type)
                items = value if column.variable.type.item else [value]
                if len(items) != len(column.cells):
                    raise ValueError(f"in a crowd it always has {len(column.cells)} items")
                cells.extend(self._layout.labels.encode(item, column.cell_type) for item in items)
            except (ValueError, ValueFault) as error:
                raise UnusableValueError(
                    f"the crowd cannot use the value of `shared.{name}`: {error}"
                ) from None
        self.cells[:] = self._read = cells
        self._sources = sources if _UNCHANGING.issuperset(map(type, sources)) else None

    def _write(self, group: Group) -> None:
        if (cells := self.cells.tolist()) == self._read:
            return
        self._sources = None
        for name, column in self._layout.shared.items():
            if any(cells[cell] != self._read[cell] for cell in column.cells):
                items = [self._layout.labels.decode(cells[cell], column.cell_type) for cell in column.cells]
                if not column.variable.type.item:
                    setattr(group, name, items[0])
                elif isinstance(held := getattr(group, name), list | np.ndarray):
                    held[:] = items
                else:
                    setattr(group, name, items)
        self._read = cells
