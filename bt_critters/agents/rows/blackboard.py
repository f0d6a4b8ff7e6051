"""One row's variables as a Blackboard, for a crowd's member and for a critter."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from bt_critters.agents.blackboard import Blackboard, board_class, variables_of
from bt_critters.base.errors import Error
from bt_critters.compiler.columns import Column
from bt_critters.language.variables import convert

REMOVED = "this member has been removed from its crowd"


class Access(NamedTuple):
    """How to `read(row)` one variable, and to `write(row, value)` a value of its type.

    `cells` is a short cut, a memoryview indexed by row. It takes values of the type `plain` as they are.
    """

    read: Callable[[Any], Any]
    write: Callable[[Any, Any], None]
    cells: Any = None
    plain: type | None = None


class RowBlackboard(Blackboard):
    """Every write is checked, since a cell holds only its own type. `_row` is None after removal."""

    __slots__ = ("_lists", "_row")
    _access: ClassVar[Mapping[str, Access]]

    def __init__(self, row: Any) -> None:
        self._row = row
        self._lists: dict[str, RowList] = {}


# The descriptor of the slot that holds a board's row.
ROW = vars(RowBlackboard)["_row"]


def row_class(columns: Mapping[str, Column], access: Callable[[str], Access]) -> type[RowBlackboard]:
    """A class for the cells as they are now. When they are replaced, `repoint` boards at another."""
    ways = {name: access(name) for name in columns}
    variables = {name: column.variable for name, column in columns.items()}
    properties = {
        name: _list(name) if variables[name].type.item else _scalar(name, ways[name]) for name in columns
    }
    made = board_class(variables, RowBlackboard, properties)
    made._access = ways
    return made


def repoint(board: RowBlackboard, new_class: type[RowBlackboard], row: Any) -> None:
    """Whoever holds `board` then sees these cells. With None for `row`, any use is an error."""
    board.__class__, board._row = new_class, row


def _row_of(board: RowBlackboard) -> Any:
    if board._row is None:
        raise Error(REMOVED)
    return board._row


def _store(board: RowBlackboard, name: str, value: Any) -> None:
    row, of_type = _row_of(board), variables_of(board)[name].type
    try:
        value = convert(value, of_type)
        if of_type.item and len(value) != of_type.length:
            raise ValueError(f"in a crowd or a critter it always has {of_type.length} items")
        board._access[name].write(row, value)
    except (Error, ValueError) as error:
        raise Error(f"cannot set `{name}`: {error}") from None


def _scalar(name: str, access: Access) -> property:
    read, _, cells, plain = access

    def read_cell(board: RowBlackboard) -> Any:
        try:
            return cells[board._row]
        except TypeError:
            raise Error(REMOVED) from None

    def write(board: RowBlackboard, value: Any) -> None:
        if type(value) is plain:
            try:
                cells[board._row] = value
                return
            except (TypeError, ValueError):
                pass
        _store(board, name, value)

    def read_row(board: RowBlackboard) -> Any:
        if (row := board._row) is None:
            raise Error(REMOVED)
        return read(row)

    return property(read_row if cells is None else read_cell, write)


def _list(name: str) -> property:
    def read(board: RowBlackboard) -> RowList:
        if name not in board._lists:
            board._lists[name] = RowList(board, name)
        return board._lists[name]

    def write(board: RowBlackboard, value: Any) -> None:
        held = read(board)
        old = held.tolist()
        _store(board, name, value)
        if value is not held:
            board._lists.pop(name)._old = old

    return property(read, write)


def _changing(method: str) -> Callable[..., Any]:
    """A list's method, tried on a copy, so that the variable can refuse the result."""

    def change(items: Any, /, *arguments: Any, **keywords: Any) -> Any:
        changed = list(items)
        result = getattr(changed, method)(*arguments, **keywords)
        items._become(changed)
        return items if result is changed else result

    return change


class _WritingThrough:
    __slots__ = ()
    __setitem__, __delitem__ = _changing("__setitem__"), _changing("__delitem__")
    __iadd__, __imul__ = _changing("__iadd__"), _changing("__imul__")
    sort, reverse, clear, pop = map(_changing, ("sort", "reverse", "clear", "pop"))
    append, extend, insert, remove = map(_changing, ("append", "extend", "insert", "remove"))

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A copy is a plain list."""
        return list, (list(self),)  # type: ignore[call-overload]


class RowList(_WritingThrough, Sequence[Any]):
    """A row's list variable. Its items can be changed, but not its length.

    As with an agent's list, it keeps the old items once the variable has been assigned another.
    """

    __slots__ = ("_argument", "_board", "_name", "_old")

    def __init__(self, board: RowBlackboard, name: str) -> None:
        self._board, self._name = board, name
        self._old: list[Any] | None = None
        self._argument: ListArgument | None = None

    def tolist(self) -> list[Any]:
        if self._old is not None:
            return list(self._old)
        items: list[Any] = self._board._access[self._name].read(_row_of(self._board))
        return items

    copy = tolist

    def as_argument(self) -> ListArgument:
        board = self._board
        items = board._access[self._name].read(board._row)
        if self._argument is None or self._argument != items:
            self._argument = ListArgument(items)
            self._argument.variable = self
        return self._argument

    def __len__(self) -> int:
        return len(self.tolist())

    def __getitem__(self, index: Any) -> Any:
        return self.tolist()[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.tolist())

    def __setitem__(self, index: Any, value: Any) -> None:
        access = self._board._access[self._name]
        if (
            type(value) is access.plain is float
            and type(index) is int
            and self._old is self._argument is None
        ):
            access.cells[_row_of(self._board), index] = value
        else:
            super().__setitem__(index, value)

    def __add__(self, other: Sequence[Any]) -> list[Any]:
        return [*self, *other]

    def __eq__(self, other: object) -> bool:
        return bool(self.tolist() == other)

    def __repr__(self) -> str:
        return repr(self.tolist())

    def _become(self, items: list[Any]) -> None:
        before = self.tolist()
        if self._old is None:
            _store(self._board, self._name, items)
        else:
            self._old = items
        if self._argument == before:
            list.__setitem__(self._argument, slice(None), self.tolist())


class ListArgument(_WritingThrough, list[Any]):
    """A list variable as one call of a leaf gets it: a real list, whose changes reach the variable."""

    __slots__ = ("variable",)
    variable: RowList

    def _become(self, items: list[Any]) -> None:
        variable = self.variable
        if variable._argument is not self or variable != self:
            name = variable._name
            raise Error(f"`{name}` has changed since a leaf was passed this list; get it from the blackboard")
        variable._become(items)
