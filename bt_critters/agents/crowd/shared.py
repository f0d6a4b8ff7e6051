"""Keeps the machine's copy of the `shared:` variables level with the group that Python sees."""

from __future__ import annotations

from collections.abc import Callable
from operator import is_

import numpy as np

from bt_critters.agents.groups import Group, lock_of
from bt_critters.base.errors import Error
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.program import Program
from bt_critters.language.variables import convert

_UNCHANGING = frozenset({bool, int, float, str})


class SharedCells:
    """Agents and other crowds may be in the same group, so it is read before each run and written after."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.cells = np.zeros(sum(len(column.cells) for column in program.shared.values()), np.int64)
        self.are_written = op.STORE_SHARED in program.code["op"]
        self.are_used = self.are_written or op.LOAD_SHARED in program.code["op"]
        self._read: list[int] = []
        # The objects that `cells` was made from, if none of them can change in place.
        self._sources: list[object] | None = None

    def around(self, group: Group, run: Callable[[int], int], address: int) -> int:
        """Run the kernel with the group's values, and put back any that it changes."""
        if not self.are_written:
            self.read(group)
            return run(address)
        with lock_of(group):
            self.read(group)
            try:
                outcome = run(address)
                self._write(group)
            except BaseException:
                # Ctrl-C must not part the members' writes from the group's. Writing twice does no harm.
                self._write(group)
                raise
        return outcome

    def read(self, group: Group) -> None:
        sources = [getattr(group, name) for name in self._program.shared]
        if self._sources is not None and all(map(is_, sources, self._sources)):
            return
        cells: list[int] = []
        for (name, column), source in zip(self._program.shared.items(), sources, strict=True):
            try:
                value = convert(source, column.variable.type)
                items = value if column.variable.type.item else [value]
                if len(items) != len(column.cells):
                    raise ValueError(f"in a crowd it always has {len(column.cells)} items")
                cells.extend(self._program.encode(item, column.cell_type) for item in items)
            except (ValueError, ValueFault) as error:
                raise Error(f"the crowd cannot use the value of `shared.{name}`: {error}") from None
        self.cells[:] = self._read = cells
        self._sources = sources if _UNCHANGING.issuperset(map(type, sources)) else None

    def _write(self, group: Group) -> None:
        if (cells := self.cells.tolist()) == self._read:
            return
        self._sources = None
        for name, column in self._program.shared.items():
            if any(cells[cell] != self._read[cell] for cell in column.cells):
                items = [self._program.decode(cells[cell], column.cell_type) for cell in column.cells]
                if not column.variable.type.item:
                    setattr(group, name, items[0])
                elif isinstance(held := getattr(group, name), list | np.ndarray):
                    held[:] = items
                else:
                    setattr(group, name, items)
