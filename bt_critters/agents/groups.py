"""Groups of shared variables, and whose they are.

An agent is in one group for each name that its tree declares, and `shared` is just one of those names.
A group is one object for life, and is owned by the tree that made it. Agents of other trees are its guests.
It has the variables of every tree that uses it, so a reload of one takes nothing from another. Restoring is
loading: the group takes the saved values, except that a guest never overwrites what the owner is using.
"""

from __future__ import annotations

import gc
from _thread import RLock
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import deepcopy
from functools import partial
from operator import attrgetter
from types import MappingProxyType, SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Protocol
from weakref import WeakKeyDictionary, WeakSet

from bt_critters.agents.blackboard import Blackboard, board_class, contents, variables_of
from bt_critters.agents.migration.migration import carried_values, carried_variables
from bt_critters.base.collector import still_held
from bt_critters.base.errors import Error, FileError, suggest
from bt_critters.language.nodes import Definition, group_and_name, shared_key
from bt_critters.language.variables import Variable

if TYPE_CHECKING:
    from bt_critters.agents.saving.json_values import Codec
    from bt_critters.agents.tree import Tree


class Sharer(Protocol):
    """An agent or a crowd."""

    @property
    def tree(self) -> Tree: ...

    @property
    def groups(self) -> Mapping[str, Any]: ...


class Group(Blackboard):
    """Made by `Tree.new_group`. It has no public methods, so that any name is free for a variable.

    Variables that a reload adds have no slot, and live in `_added`. `_is_main` marks a group that is or
    has been its owner's default.
    """

    __slots__ = ("_added", "_guests", "_is_main", "_lock", "_members", "_name", "_owner")
    _slotted: ClassVar[type[Group]]

    def __init__(
        self, owner: Tree, name: str, values: Mapping[str, Any] | None = None, is_main: bool = False
    ) -> None:
        self._owner, self._name, self._is_main, self._lock = owner, name, is_main, RLock()
        self._members: WeakKeyDictionary[Sharer, None] = WeakKeyDictionary()
        self._guests: WeakSet[Tree] | None = None
        for stray in (values or {}).keys() - variables_of(self).keys():
            if homes := [role for role, declared in owner.definition.all_groups.items() if stray in declared]:
                raise Error(
                    f"`{stray}` is in the group `{homes[0]}`, not `{name}`", f'pass name="{homes[0]}"'
                )
        super().__init__(values)

    def __copy__(self) -> Group:
        return deepcopy(self, {id(value): value for value in contents(self).values()})

    def __deepcopy__(self, copied: dict[int, Any]) -> Group:
        twin: Group = copied.get(id(self._owner), self._owner).new_group(name=self._name)
        copied[id(self)], twin._is_main = twin, self._is_main
        _declare(twin, _class_with(twin, variables_of(self)), deepcopy(contents(self), copied))
        return twin


class GroupClasses(dict[str, type[Group]]):
    """For each of a tree's names for a group, the class that holds its variables."""

    def __init__(self, definition: Definition) -> None:
        for name, variables in definition.all_groups.items():
            self[name] = made = board_class(variables, Group)
            made._slotted = made

    def __missing__(self, name: str) -> NoReturn:
        raise unknown_group(name, self)


def unknown_group(name: object, declared: Iterable[str]) -> Error:
    return Error(
        f"the tree has no group `{name}`", suggest(str(name), declared, "declare it under `groups:`")
    )


def chosen(
    definition: Definition, shared: Blackboard | None, groups: Mapping[str, Blackboard] | None
) -> dict[str, Blackboard]:
    """A host's `shared=` and `groups=` as one mapping."""
    if not isinstance(groups, Mapping | None):
        raise Error("`groups` maps each name to a group", 'write groups={"colony": group}')
    given = dict(groups or {})
    if shared is not None and given.setdefault("shared", shared) is not shared:
        raise Error("`shared=` and `groups=` give different groups for `shared`", "pass only one")
    for name in given.keys() - definition.all_groups.keys():
        raise unknown_group(name, definition.all_groups)
    return given


def default_of(group: object, name: str) -> Tree | None:
    """The tree whose default group of this name it is or has been. None for a team's own group."""
    is_default = isinstance(group, Group) and group._is_main and group._name == name in group._owner.groups
    return group._owner if is_default else None  # type: ignore[attr-defined]


def make_default(tree: Tree, group: Group) -> None:
    """Have the tree's agents join `group` from now on, unless they are given another of its name."""
    tree.groups, group._is_main = MappingProxyType({**tree.groups, group._name: group}), True


def lock_of(group: Group) -> RLock:
    """The re-entrant lock that each `set` on the group's variables holds."""
    return group._lock


def all_locked(member: Sharer) -> AbstractContextManager[object]:
    """Hold the locks of all its groups, taken in order of name as a `set` takes them."""
    groups = member.groups
    return lock_of(groups["shared"]) if len(groups) == 1 else _each_locked(groups)


@contextmanager
def _each_locked(groups: Mapping[str, Group]) -> Iterator[None]:
    with ExitStack() as held:
        for _, group in sorted(groups.items()):
            held.enter_context(group._lock)
        yield


def members_of(group: Group) -> list[Sharer]:
    """The agents and crowds that the host still holds, in order of joining."""
    return still_held(group._members)


def add_member(member: Sharer) -> None:
    """A tree that uses no groups is on no list, which would slow every plain agent's spawning."""
    for group in member.groups.values():
        if variables_of(group) or member.tree.definition.uses_groups:
            group._members[member] = None


def remove_member(member: Sharer) -> None:
    for group in member.groups.values():
        group._members.pop(member, None)


def admit(tree: Tree, group: object, role: str) -> Group:
    """Check that agents of `tree` can have `group` as their `role`. It then keeps their variables."""
    if not isinstance(group, Group) or group._name != role:
        other = f", not one made for `{group._name}`" if isinstance(group, Group) else ""
        named = "" if role == "shared" else f'name="{role}"'
        raise Error(f"`{role}` must be a group{other}; make one with tree.new_group({named})")
    held = variables_of(group)
    for name, variable in tree.definition.all_groups[role].items():
        if name not in held or not _are_alike(held[name], variable):
            raise Error(
                f"this group has no `{name}` of type {_kind(variable)}; declare it alike in both trees"
            )
    if tree.original is not group._owner:
        group._guests = group._guests or WeakSet()
        group._guests.add(tree.original)
    return group


def _are_alike(one: Variable, other: Variable) -> bool:
    return _kind(one) == _kind(other)


def _kind(variable: Variable) -> str:
    return f"enum [{', '.join(sorted(variable.labels))}]" if variable.is_closed else str(variable.type)


def _declared_by(tree: Tree, group: Group) -> Mapping[str, Variable]:
    return tree.definition.all_groups.get(group._name, {})


def redeclaring(groups: Iterable[Group], tree: Tree, edited: Definition) -> Callable[[], None]:
    """Check that `tree` may change its variables in these groups to those of `edited`. The result does it."""
    classes: dict[tuple[object, ...], type[Group]] = {}
    changes = []
    for group in groups:
        if group._name not in edited.all_groups:
            continue
        variables = _needed(group, tree, edited.all_groups[group._name])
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
        for name in _declared_by(other, group).keys() & held.keys():
            variable = needed.setdefault(name, held[name])
            if not _are_alike(variable, held[name]) and _is_used_by(group, other):
                message = f"running agents of `{other.name}` share `{name}` as {_kind(held[name])}"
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


def shared_values(member: Sharer) -> dict[str, Any]:
    """The values of all the groups' variables that its tree declares, each under its `shared_key`."""
    values = {}
    for key in member.tree.definition.all_shared:
        group, name = group_and_name(key)
        values[key] = getattr(member.groups[group], name)
    return values


def saved_group(member: Sharer, codec: Codec) -> dict[str, Any]:
    """The groups' part of a snapshot."""
    with all_locked(member):
        values = {
            key: value
            if type(value) is int
            else codec.encode(value, "the variable `{}.{}`".format(*group_and_name(key)))
            for key, value in shared_values(member).items()
        }
    is_default = {name: group._is_main for name, group in member.groups.items()}
    saved = {"shared": values, "default_group": is_default.pop("shared")}
    return saved | {"default_groups": is_default} if is_default else saved


@contextmanager
def restoring_groups(
    member: Sharer, values: Mapping[str, Any], snapshot: Mapping[str, Any], join: bool
) -> Iterator[dict[str, Any]]:
    """Gives the `shared_values` that `member` will have once the block has restored it without an error."""
    # An old snapshot does not say which were defaults.
    defaults = {"shared": snapshot.get("default_group"), **snapshot.get("default_groups", {})}
    loaded: dict[str, Any] = {}
    new_defaults = []
    for role, group in member.groups.items():
        saved = {name: values[key] for name in group if (key := shared_key(role, name)) in values}
        owner, is_in_use = group._owner, _has_others(group, member)
        if is_in_use and join:
            saved = {}
        elif member.tree.original is not owner and _is_used_by(group, owner):
            saved = {name: value for name, value in saved.items() if name not in _declared_by(owner, group)}
        elif is_in_use and defaults.get(role) is False and group is owner.groups.get(role):
            _refuse_to_mix_teams(group, member, saved)
        loaded |= {shared_key(role, name): value for name, value in saved.items()}
        if defaults.get(role) and not (is_in_use or join) and owner.groups.get(role, group) is not group:
            new_defaults.append(group)
    yield shared_values(member) | loaded
    set_shared_values(member, loaded)
    for group in new_defaults:
        make_default(group._owner, group)


def set_shared_values(member: Sharer, values: Mapping[str, Any]) -> None:
    with all_locked(member):
        for key, value in values.items():
            group, name = group_and_name(key)
            setattr(member.groups[group], name, value)


def _refuse_to_mix_teams(group: Group, member: Sharer, saved: Mapping[str, Any]) -> None:
    from bt_critters.agents.saving.json_values import is_same_data

    # Two squads may hold equal values, or none, and would then become one without a word.
    role = group._name
    lost = [name for name, value in saved.items() if not is_same_data(value, group[name], True)]
    if not lost and role == "shared":
        return
    # Members that the host has dropped live on while they are in a cycle, as with their context.
    gc.collect()
    if _has_others(group, member):
        clash = f"hold another `{role}.{lost[0]}`" if lost else f"in the default `{role}` may be another team"
        raise Error(
            f"this was saved in a group of its own, and the other agents {clash};"
            f" pass its team's group {'as shared=' if role == 'shared' else 'in groups='},"
            " or join=True to take their values"
        )


def _has_others(group: Group, member: Sharer) -> bool:
    return len(group._members) > (member in group._members)


def _is_used_by(group: Group, tree: Tree) -> bool:
    return any(member.tree.original is tree for member in members_of(group))
