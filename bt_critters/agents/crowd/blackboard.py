"""One member's row of a crowd's columns, seen as an agent's blackboard."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.crowd.storage import Storage
from bt_critters.base.errors import Error
from bt_critters.language.variables import TEXT, convert

REMOVED = "this member has been removed from its crowd"


class MemberBlackboard(Blackboard):
    """Every write is checked, since a column holds only its own type. `_row` is None after removal."""

    __slots__ = ("_lists", "_row")

    def __init__(self, row: Any) -> None:
        self._row = row
        self._lists: dict[str, Items] | None = None


class Items(Sequence[Any]):
    """One member's list variable. Its items can be changed, but not its length.

    As with an agent's list, it keeps the old items once the variable has been assigned another.
    """

    __slots__ = ("_board", "_name", "_old", "_storage")

    def __init__(self, storage: Storage, name: str, board: MemberBlackboard) -> None:
        self._storage, self._name, self._board = storage, name, board
        self._old: list[Any] | None = None

    def tolist(self) -> Any:
        if self._old is not None:
            return list(self._old)
        return self._storage.views[self._name][_row_of(self._board)].tolist()

    def __len__(self) -> int:
        return len(self._storage.layout[self._name].cells)

    def __getitem__(self, index: Any) -> Any:
        return self.tolist()[index]

    def __iter__(self) -> Any:
        return iter(self.tolist())

    def __setitem__(self, index: Any, value: Any) -> None:
        array = self._storage.arrays[self._name]
        if self._old is not None:
            self._old[index] = value
        elif (
            type(value) is float and type(index) is int and array.dtype.char == "d" and array.flags.writeable
        ):
            array[_row_of(self._board), index] = value
        else:
            items = self.tolist()
            items[index] = value
            _store(self._storage, self._name, _row_of(self._board), items)

    def __eq__(self, other: object) -> bool:
        return bool(self.tolist() == other)

    def __repr__(self) -> str:
        return repr(self.tolist())


def board_class(storage: Storage) -> type[MemberBlackboard]:
    """A class for the columns as they are now: make another after any of them is replaced."""
    namespace: dict[str, Any] = {
        "__slots__": (),
        "_variables": {name: column.variable for name, column in storage.layout.items()},
    }
    for name, column in storage.layout.items():
        make = _list if column.variable.type.item else _text if column.cell_type == TEXT else _number
        namespace[name] = make(storage, name)
    return type("Blackboard", (MemberBlackboard,), namespace)


def _row_of(board: MemberBlackboard) -> int:
    row: int | None = board._row
    if row is None:
        raise Error(REMOVED)
    return row


def _store(storage: Storage, name: str, row: int, value: Any) -> None:
    of_type = storage.layout[name].variable.type
    try:
        value = convert(value, of_type)
        if of_type.item and len(value) != of_type.length:
            raise ValueError(f"in a crowd it always has {of_type.length} items")
        storage.arrays[name][row] = storage.as_held(name, value)
    except (Error, ValueError) as error:
        raise Error(f"cannot set `{name}`: {error}") from None


def _number(storage: Storage, name: str) -> property:
    """A memoryview is the quickest way to a cell, and refuses a number that is out of range."""
    array = storage.arrays[name]
    cells: Any = array.data
    # It cannot read a field of a packed record, and would round to float32 without a word.
    is_native = len(cells.format) == 1
    is_exact = is_native and array.dtype != "f4"
    plain_type = type(storage.layout[name].variable.default) if is_exact else None

    def read(board: MemberBlackboard) -> Any:
        try:
            return cells[board._row]
        except TypeError:
            raise Error(REMOVED) from None

    def write(board: MemberBlackboard, value: Any) -> None:
        if type(value) is plain_type:
            try:
                cells[board._row] = value
                return
            except (TypeError, ValueError):
                pass
        _store(storage, name, _row_of(board), value)

    return property(read if is_native else lambda board: array.item(_row_of(board)), write)


def _text(storage: Storage, name: str) -> property:
    array, labels = storage.arrays[name], storage.labels
    texts = list(labels)

    def write(board: MemberBlackboard, value: Any) -> None:
        if type(value) is str and value in labels:
            array[_row_of(board)] = labels[value]
        else:
            _store(storage, name, _row_of(board), value)

    return property(lambda board: texts[array.item(_row_of(board))], write)


def _list(storage: Storage, name: str) -> property:
    def read(board: MemberBlackboard) -> Items:
        if board._lists is None:
            board._lists = {}
        if name not in board._lists:
            board._lists[name] = Items(storage, name, board)
        return board._lists[name]

    def write(board: MemberBlackboard, value: Any) -> None:
        held = read(board)
        old = held.tolist()
        _store(storage, name, _row_of(board), value)
        if value is not held and board._lists:
            board._lists.pop(name)._old = old

    return property(read, write)
