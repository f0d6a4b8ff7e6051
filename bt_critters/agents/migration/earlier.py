"""Variables as an earlier edition of a tree knew them, for the clean-ups that it has yet to finish."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from bt_critters.agents.blackboard import Blackboard, lend, lent_to, takes_loans
from bt_critters.agents.groups import Sharer
from bt_critters.agents.migration.migration import carried_variables
from bt_critters.base.errors import Error
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import Variable


class Earlier:
    """How one board differed before one edit: its names, and the values that did not carry over."""

    def __init__(self, board: Any, old: Mapping[str, Variable], new: Mapping[str, Variable]) -> None:
        self._has_guests = takes_loans(board)
        self.names = {source: name for name, source in carried_variables(old, new).items()}
        self.values = {
            name: getattr(board, name)
            for name, variable in old.items()
            if name not in self.names or not variable.type.is_like(new[self.names[name]].type)
        } | {name: guests[name] for name, guests in lent_to(board).items()}

    def view(self, board: Any) -> Any:
        """`board` as the earlier tree knew it."""
        if self.values or self._has_guests or any(old != new for old, new in self.names.items()):
            return _View(self, board)
        return board


def groups_before(member: Sharer, edited: Definition) -> dict[str, Earlier]:
    """Call this before the groups take the edit. One that the edit removes stays as it is."""
    return {
        name: Earlier(member.groups[name], variables, edited.all_groups.get(name, variables))
        for name, variables in member.tree.definition.all_groups.items()
    }


def as_they_were(boards: Mapping[str, Any], edits: Sequence[Mapping[str, Earlier]]) -> dict[str, Any]:
    seen = dict(boards)
    for edit in reversed(edits):
        seen |= {name: edit[name].view(seen[name]) for name in edit.keys() & seen.keys()}
    return seen


def unviewed(board: Any) -> Any:
    while type(board) is _View:
        board = object.__getattribute__(board, "parts")[-1]
    return board


def lend_through(board: Any, guests: Blackboard) -> None:
    """As `lend`, where `board` may be a view. Today's board may have no room for a guest's variables."""
    if type(board) is not _View:
        lend(board, guests)
        return
    values = object.__getattribute__(board, "parts")[0]
    for name in guests:
        values.setdefault(name, guests[name])


class _View:
    def __init__(self, earlier: Earlier, board: Blackboard) -> None:
        object.__setattr__(self, "parts", (earlier.values, earlier.names, board))

    def __getattribute__(self, name: str) -> Any:
        values, names, board = object.__getattribute__(self, "parts")
        return values[name] if name in values else getattr(board, names.get(name, name))

    def __setattr__(self, name: str, value: Any) -> None:
        values, names, board = object.__getattribute__(self, "parts")
        if name not in values:
            setattr(board, names.get(name, name), value)
            return
        values[name] = value
        if name in names:
            board[names[name]] = value

    __getitem__, __setitem__ = __getattribute__, __setattr__


def unfinished(clean_ups: Sequence[str], job: str) -> Error:
    message = f"cannot {job} while `{clean_ups[0]}`, which a reload removed or a reset left, is still running"
    return Error(message, "tick until it has finished")
