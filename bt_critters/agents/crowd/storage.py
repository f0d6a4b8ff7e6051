"""The arrays behind a crowd's columns: its own, and those that it borrows from the host."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bt_critters.agents.crowd.columns import TextColumn
from bt_critters.agents.crowd.handles import Handles
from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.migration.migration import misfit
from bt_critters.agents.rows.arrays import (
    DTYPES,
    Array,
    Ids,
    describe,
    fitted,
    label_numbers,
)
from bt_critters.agents.rows.blackboard import Access
from bt_critters.agents.rows.moving import check_labels, retyped
from bt_critters.base.errors import Error, suggest
from bt_critters.compiler.columns import Column
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native.cells import Kind, kind_of
from bt_critters.compiler.native.layout import Layout
from bt_critters.language.variables import AGENT, BOOL, FLOAT, INT, PYTHON_TYPES, TEXT
from bt_critters.language.vectors import VECTOR_CLASSES

_HOST_DTYPES = {
    BOOL: ("b1",),
    INT: ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"),
    FLOAT: ("f4", "f8"),
}


class Storage:
    """The arrays behind the columns. Those in `borrowed` are the host's; the rest are reserved in full."""

    def __init__(self, capacity: int, may_round: bool) -> None:
        self.capacity, self.may_round = capacity, may_round
        self.layout: dict[str, Column] = {}
        self.labels: dict[str, int] = {}
        self.arrays: dict[str, Array] = {}
        self.borrowed: set[str] = set()
        self.first_values: dict[str, Array] = {}
        self.views: dict[str, Any] = {}
        self.extent = 0
        self.handles = Handles()
        # A space takes this over, to follow the positions.
        self.write_vector: Callable[[str, Array, int, Any], None] = _write_row

    def lay_out(self, layout: Layout, kept: Mapping[str, Array]) -> None:
        """Take on a tree's variables. Those that are not `kept` get new columns."""
        self.layout = layout.blackboard
        self.relabel(layout.labels)
        self.arrays = {name: kept[name] if name in kept else self.reserved(name) for name in self.layout}
        for name in self.layout.keys() - kept.keys():
            self.arrays[name][: self.extent] = self.default(name)
        self.show(self.extent)

    def relabel(self, labels: Mapping[str, int]) -> None:
        """In place, for the text columns that the host holds."""
        self.labels.clear()
        self.labels.update(labels)

    def reserved(self, name: str) -> Array:
        column = self.layout[name]
        return reserve((self.capacity, *column.item_shape), DTYPES[column.cell_type], column.cells.start)

    def show(self, extent: int) -> None:
        self.extent = extent
        self.views.clear()
        for name, array in self.arrays.items():
            is_text = self.layout[name].cell_type == TEXT
            self.views[name] = (
                TextColumn(array[:extent], self.labels, self.layout[name]) if is_text else array[:extent]
            )

    def unknown(self, name: str) -> Error:
        fix = suggest(str(name), self.layout, "declare it first")
        return Error(f"the tree has no variable `{name}`; {fix}")

    def declared(self, name: str) -> Column:
        if name not in self.layout:
            raise self.unknown(name)
        return self.layout[name]

    def borrow(self, name: str, array: Any, rows: int) -> None:
        column = self.declared(name)
        if column.cell_type == TEXT:
            raise Error(
                f"`{name}` is text, which the crowd must hold itself; pass its values in `blackboard`"
            )
        if not isinstance(array, np.ndarray) or isinstance(array, np.ma.MaskedArray):
            raise Error(f"the column `{name}` must be a plain NumPy array; to copy values, use `blackboard`")
        codes = ("i8",) if column.variable.type == AGENT else _HOST_DTYPES[column.cell_type]
        allowed = [np.dtype(code) for code in codes]
        if array.dtype not in allowed:
            raise Error(
                f"`{name}` is of type {column.cell_type}, so its column cannot be of {array.dtype};"
                f" use {', '.join(map(str, allowed))}, or declare the variable with another default"
            )
        if array.ndim == 0 or array.shape[1:] != column.item_shape or len(array) < rows:
            shape = (rows, *column.item_shape)
            raise Error(f"the column `{name}` has shape {array.shape}; it needs {shape}, or more rows")
        # With a view of our own, it does not matter if the host later gives its array another shape.
        self.arrays[name] = view = array.view(np.ndarray)
        if any(stride == 0 and length > 1 for stride, length in zip(view.strides, view.shape, strict=True)):
            view.flags.writeable = False
        self.borrowed.add(name)
        self.first_values.pop(name, None)
        self.show(self.extent)

    @property
    def room(self) -> int:
        """The most rows that there can be."""
        return min([self.capacity, *(len(self.arrays[name]) for name in self.borrowed)])

    def check_room(self, extent: int) -> None:
        if extent > self.capacity:
            raise Error(
                f"this would take the crowd past its capacity of {self.capacity:,} members;"
                " pass a larger `capacity` to spawn_many(), which costs no memory until it is used"
            )
        for name in sorted(self.borrowed):
            if extent > len(self.arrays[name]):
                raise Error(
                    f"the host's column `{name}` has {len(self.arrays[name]):,} rows, not {extent:,};"
                    " pass a longer array to crowd.bind() first"
                )

    def checked(self, name: str, values: Any, count: int) -> Array:
        """One value for all, or one for each of `count` members, in the form that the column holds."""
        column, array = self.declared(name), self.arrays[name]
        try:
            if not array.flags.writeable:
                raise ValueFault("the host's column is read-only", "pass a writable array")
            held = self.as_held(name, values)
            if held.shape not in (array.shape[1:], (count, *array.shape[1:])):
                fix = f"give one {column.variable.type} for all, or shape {(count, *array.shape[1:])}"
                raise ValueFault(f"{describe(held)} is the wrong shape", fix)
        except ValueFault as fault:
            raise Error(f"cannot set `{name}`: {fault}") from None
        return held

    def as_held(self, name: str, values: Any) -> Array:
        if self.layout[name].cell_type == TEXT:
            return label_numbers(values, self.labels, self.layout[name])
        if self.layout[name].variable.type == AGENT:
            values = self.handles.array(values)
        return fitted(values, self.arrays[name].dtype, self.may_round)

    def default(self, name: str) -> Array:
        return self.as_held(name, self.layout[name].variable.default)

    def admit(self, ids: Ids, values: Mapping[str, Array]) -> None:
        """Note new members' checked first values, for `rewind`. The host's columns take theirs at once."""
        for name in values.keys() - self.borrowed - self.first_values.keys():
            self.first_values[name] = self.reserved(name)
            self.first_values[name][: self.extent] = self.default(name)
        for name, first in self.first_values.items():
            first[ids] = values[name] if name in values else self.default(name)
        for name in values.keys() & self.borrowed:
            self.arrays[name][ids] = values[name]

    def rewind(self, ids: Ids) -> None:
        for name in self.arrays.keys() - self.borrowed:
            self.arrays[name][ids] = (
                self.first_values[name][ids] if name in self.first_values else self.default(name)
            )

    def check_move(self, layout: Layout, names: Mapping[str, str], alive: Array) -> None:
        for arrays in (self.arrays, self.first_values):
            self._retyped(arrays, layout, names, alive)
        for name, old in names.items():
            check_labels(
                self.arrays[old][: self.extent][alive], self.labels, layout.blackboard[name].variable
            )

    def move(self, layout: Layout, names: Mapping[str, str], alive: Array) -> None:
        """Take on an edited tree's layout. `names` has the old name of each variable that carries over.

        One whose type has not changed keeps its very column, so the host may go on holding it.
        """
        values = self._retyped(self.arrays, layout, names, alive)
        first_values = self._retyped(self.first_values, layout, names, alive)
        same = {name: old for name, old in names.items() if name not in values}
        for name in self.views.keys() - same.values():
            if isinstance(outdated := self.views[name], np.ndarray):
                outdated.flags.writeable = False
        self.borrowed = {name for name, old in same.items() if old in self.borrowed}
        first = self.first_values
        self.first_values = {name: first[old] for name, old in same.items() if old in first}
        self.lay_out(layout, {name: self.arrays[old] for name, old in same.items()})
        self.first_values |= {name: self.reserved(name) for name in first_values}
        for arrays, changed in ((self.arrays, values), (self.first_values, first_values)):
            for name, column in changed.items():
                arrays[name][: self.extent][alive] = column

    def _retyped(
        self, arrays: Mapping[str, Array], layout: Layout, names: Mapping[str, str], alive: Array
    ) -> dict[str, Array]:
        """The living members' values of each variable whose type the edit changes."""
        changed = {}
        for name, old in names.items():
            before, after = self.layout[old], layout.blackboard[name]
            if old in arrays and before.variable.type != after.variable.type:
                if old in self.borrowed:
                    raise misfit(after.variable, "its column is the host's own array")
                changed[name] = retyped(arrays[old][: self.extent][alive], before, after)
        return changed

    def access(self, name: str) -> Access:
        """How a member's blackboard reaches a column."""
        array, labels, column = self.arrays[name], self.labels, self.layout[name]
        allowed = column.allowed(labels)

        def write(row: int, value: Any) -> None:
            is_label = type(value) is str and value in allowed
            array[row] = labels[value] if is_label else self.as_held(name, value)

        def write_vector(row: int, value: Any) -> None:
            self.write_vector(name, array, row, value if array.dtype == "f8" else self.as_held(name, value))

        if kind := VECTOR_CLASSES.get(column.variable.type.name):
            return Access(lambda row: tuple.__new__(kind, array[row].tolist()), write_vector)
        if column.variable.type == AGENT:
            return Access(lambda row: self.handles.find(array.item(row)), write)
        if column.cell_type == TEXT:
            texts = list(labels)
            if column.variable.type.item:
                return Access(lambda row: [texts[number] for number in array[row].tolist()], write)
            return Access(lambda row: texts[array.item(row)], write)
        # A memoryview refuses a number that is out of range. But it cannot read a field of a packed record,
        # and would round to float32 without a word.
        cells = array.data if len(array.data.format) == 1 else None
        is_exact = cells is not None and array.dtype != "f4" and array.flags.writeable
        plain = PYTHON_TYPES[column.cell_type.name] if is_exact else None
        return Access(lambda row: array[row].tolist(), write, cells, plain)

    def kinds(self) -> dict[str, Kind]:
        return {name: kind_of(array, self.may_round) for name, array in self.arrays.items()}


def _write_row(name: str, array: Array, row: int, value: Any) -> None:
    array[row] = value
