"""Groups of shared variables, and whose they are.

A group is one object for life, and is owned by the tree that made it. Agents of other trees are its guests.
It has the variables of every tree that uses it, so a reload of one takes nothing from another. Restoring is
loading: the group takes the saved values, except that a guest never overwrites what the owner is using.
"""

from __future__ import annotations

import gc
from _thread import RLock
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Protocol
from weakref import WeakKeyDictionary, WeakSet

from bt_critters.agents.blackboard import Blackboard, board_class, contents, variables_of
from bt_critters.agents.migration import carried_values, carried_variables
from bt_critters.base.errors import Error, FileError
from bt_critters.language.variables import Variable

if TYPE_CHECKING:
    from bt_critters.agents.json_values import Codec
    from bt_critters.agents.tree import Tree


class Sharer(Protocol):
    """An agent or a crowd."""

    @property
    def tree(self) -> Tree: ...

    @property
    def shared(self) -> Any: ...


class Group(Blackboard):
    """Made by `Tree.new_group`. It has no public methods, so that any name is free for a variable.

    Variables that a reload adds have no slot, and live in `_added`. `_is_main` marks a group that is or
    has been its owner's default.
    """

    __slots__ = ("_added", "_guests", "_is_main", "_lock", "_members", "_owner")
    _slotted: ClassVar[type[Group]]

    def __init__(self, owner: Tree, values: Mapping[str, Any] | None = None, is_main: bool = False) -> None:
        self._owner, self._is_main, self._lock = owner, is_main, RLock()
        self._members: WeakKeyDictionary[Sharer, None] = WeakKeyDictionary()
        self._guests: WeakSet[Tree] | None = None
        super().__init__(values)

    def __copy__(self) -> Group:
        return deepcopy(self, {id(value): value for value in contents(self).values()})

    def __deepcopy__(self, copied: dict[int, Any]) -> Group:
        twin: Group = copied.get(id(self._owner), self._owner).new_group()
        copied[id(self)], twin._is_main = twin, self._is_main
        _declare(twin, _class_with(twin, variables_of(self)), deepcopy(contents(self), copied))
        return twin


def group_class(variables: Mapping[str, Variable]) -> type[Group]:
    made = board_class(variables, Group)
    made._slotted = made
    return made


def default_of(group: object) -> Tree | None:
    """The tree whose `shared` this is or has been. None for a team's own group."""
    return group._owner if isinstance(group, Group) and group._is_main else None


def lock_of(group: Group) -> RLock:
    """The re-entrant lock that each `set` on the group's variables holds."""
    return group._lock


def members_of(group: Group) -> list[Sharer]:
    """The agents and crowds that the host still holds, in order of joining."""
    return [member for reference in group._members.keyrefs() if (member := reference()) is not None]


def add_member(member: Sharer) -> None:
    """With no variables or events a group keeps no list, which would slow every plain agent's spawning."""
    if isinstance(group := member.shared, Group) and (variables_of(group) or member.tree.definition.events):
        group._members[member] = None


def remove_member(member: Sharer) -> None:
    if isinstance(member.shared, Group):
        member.shared._members.pop(member, None)


def admit(tree: Tree, group: object) -> Group:
    """Check that agents of `tree` can be in `group`, which from now on keeps their variables."""
    if not isinstance(group, Group):
        raise Error("`shared` must be a group; make one with tree.new_group()")
    held = variables_of(group)
    for name, variable in tree.definition.shared.items():
        if name not in held or not held[name].type.is_like(variable.type):
            raise Error(f"this group has no `{name}` of type {variable.type}; declare it alike in both trees")
    if tree.original is not group._owner:
        group._guests = group._guests or WeakSet()
        group._guests.add(tree.original)
    return group


def redeclaring(groups: Iterable[Group], tree: Tree, declared: Mapping[str, Variable]) -> Callable[[], None]:
    """Check that `tree` may change its variables in these groups to `declared`. The result does it."""
    classes: dict[tuple[object, ...], type[Group]] = {}
    changes = []
    for group in groups:
        variables = _needed(group, tree, declared)
        carried = partial(carried_values, group, carried_variables(variables_of(group), variables), variables)
        carried()
        key = (type(group), *map(id, variables.values()))
        if key not in classes:
            classes[key] = _class_with(group, variables)
        changes.append((group, classes[key], carried))

    def redeclare() -> None:
        for group, new_class, carried in changes:
            with group._lock:
                _declare(group, new_class, carried())

    return redeclare


def _needed(group: Group, tree: Tree, declared: Mapping[str, Variable]) -> dict[str, Variable]:
    """`declared`, and whichever of the group's variables another tree declares."""
    needed, held = dict(declared), variables_of(group)
    for other in {group._owner, *(group._guests or ())} - {tree}:
        for name in other.definition.shared.keys() & held.keys():
            variable = needed.setdefault(name, held[name])
            if not variable.type.is_like(held[name].type) and _is_used_by(group, other):
                message = f"running agents of `{other.name}` share `{name}` as {held[name].type}"
                raise FileError(variable.position, message, "keep that type, or give the variable a new name")
    return needed


def _class_with(group: Group, variables: Mapping[str, Variable]) -> type[Group]:
    """A class that `group` can change to, since it has the same slots."""
    slots = variables_of(group._slotted).keys()
    changed = {name: _added(name) for name in variables.keys() - slots}
    changed |= {name: _removed(name) for name in slots - variables.keys()}
    return board_class(variables, group._slotted, changed)


def _added(name: str) -> property:
    return property(attrgetter(f"_added.{name}"), lambda group, value: setattr(group._added, name, value))


def _removed(name: str) -> property:
    def refuse(*_: object) -> NoReturn:
        raise AttributeError(f"the group no longer has a variable `{name}`")

    return property(refuse, refuse)


def _declare(group: Group, new_class: type[Group], values: Mapping[str, Any]) -> None:
    """Other trees may be ticking, so no variable that stays is ever without its value."""
    group._added = getattr(group, "_added", None) or SimpleNamespace()
    group.__class__ = new_class
    for name, variable in variables_of(group).items():
        setattr(group, name, values[name] if name in values else deepcopy(variable.default))


def saved_group(member: Sharer, codec: Codec) -> dict[str, Any]:
    """The group's part of a snapshot."""
    group: Group = member.shared
    with group._lock:
        names = member.tree.definition.shared
        values = {name: codec.encode(group[name], f"the variable `shared.{name}`") for name in names}
    return {"shared": values, "default_group": group._is_main}


@contextmanager
def restoring_group(
    member: Sharer, saved: Mapping[str, Any], was_default: bool | None, join: bool
) -> Iterator[dict[str, Any]]:
    """Gives the values that the group will have once the block has restored `member` without an error.

    `was_default` is the snapshot's `default_group`, or None if it is too old to say.
    """
    group: Group = member.shared
    owner, is_in_use = group._owner, _has_others(member)
    if is_in_use and join:
        saved = {}
    elif member.tree.original is not owner and _is_used_by(group, owner):
        saved = {name: value for name, value in saved.items() if name not in owner.definition.shared}
    elif is_in_use and was_default is False and group is owner.shared:
        _refuse_to_mix_teams(member, saved)
    yield contents(group) | dict(saved)
    with group._lock:
        for name, value in saved.items():
            setattr(group, name, value)
    if was_default and not (is_in_use or join):
        owner.shared, group._is_main = group, True


def _refuse_to_mix_teams(member: Sharer, saved: Mapping[str, Any]) -> None:
    from bt_critters.agents.json_values import is_same_data

    lost = [name for name, value in saved.items() if not is_same_data(value, member.shared[name], True)]
    if lost:
        # Members that the host has dropped live on while they are in a cycle, as with their context.
        gc.collect()
    if lost and _has_others(member):
        raise Error(
            f"this was saved in a group of its own, and the other agents hold another `shared.{lost[0]}`;"
            " pass its team's group as shared=, or join=True to take their values"
        )


def _has_others(member: Sharer) -> bool:
    group: Group = member.shared
    return len(group._members) > (member in group._members)


def _is_used_by(group: Group, tree: Tree) -> bool:
    members = (reference() for reference in group._members.keyrefs())
    return any(member is not None and member.tree.original is tree for member in members)
