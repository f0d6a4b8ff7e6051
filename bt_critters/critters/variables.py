"""A critter's `blackboard:` or `shared:` variables, read and written in place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, suggest
from bt_critters.compiler.machine.program import Column, Program
from bt_critters.critters.genetics.genomes import encoded
from bt_critters.language.variables import convert

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Variables:
    """As attributes, or by name in brackets. A list is read as a tuple: assign a new one to change it."""

    _program: Program
    _columns: Mapping[str, Column]
    _cells: Callable[[], NDArray[Any]]

    def __init__(self, program: Program | None, shared: bool, cells: Callable[[], NDArray[Any]]) -> None:
        columns = {} if program is None else program.shared if shared else program.blackboard
        vars(self).update(_program=program, _columns=columns, _cells=cells)

    def __repr__(self) -> str:
        return f"Blackboard({', '.join(f'{name}={self[name]!r}' for name in self)})"

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def keys(self) -> Iterator[str]:
        """Lets `dict(blackboard)` work."""
        return iter(self._columns)

    def __getitem__(self, name: str) -> Any:
        column = self._column(name)
        cells = self._cells()[column.cells.start : column.cells.stop].tolist()
        items = tuple(self._program.decode(cell, column.cell_type) for cell in cells)
        return items if column.variable.type.item else items[0]

    def __setitem__(self, name: str, value: Any) -> None:
        column = self._column(name)
        try:
            cells = encoded(self._program, column, convert(value, column.variable.type))
        except ValueError as error:
            raise Error(f"cannot set `{name}`: {error}; declare it with another type or default") from None
        if len(cells) != len(column.cells):
            raise Error(f"in a critter, `{name}` always has {len(column.cells)} items; assign that many")
        self._cells()[column.cells.start : column.cells.stop] = cells

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            fix = suggest(str(name), self._columns, "declare it first")
            raise Error(f"the tree has no variable `{name}`; {fix}")
        return self._columns[name]
