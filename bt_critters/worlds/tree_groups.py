"""Each world has its own copy of each tree's default groups, so that worlds are independent."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.groups import Group, default_of, make_default, unknown_group
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.worlds.saving.saveable import copied_state


class _Taken(NamedTuple):
    """The default group that a world has taken, and a copy of it from before any world changed it."""

    group: Group
    untouched: Group


class TreeGroups:
    """The first world to run a tree takes `tree.groups`. A later one starts from the values that the first
    found there, and `tree.groups` moves on to it, as it does to a game that is loaded.
    """

    def __init__(self) -> None:
        self._groups: dict[tuple[Tree, str], Group] = {}
        self._resumed: dict[tuple[str, str], list[Group]] = {}  # By their trees' YAML, and their names.

    def of(self, tree: Tree, name: str) -> Group:
        if name not in tree.groups:
            raise unknown_group(name, tree.groups)
        if (tree, name) not in self._groups:
            self._groups[tree, name] = self._saved_for(tree, name) or _take(tree, name)
        return self._groups[tree, name]

    def usual(self, tree: Tree, name: str) -> Group:
        """As `of`, but a tree that this world has not run is left as it is."""
        return self._groups.get((tree, name), tree.groups[name])

    def meant_by(self, group: Blackboard, name: str) -> Blackboard:
        """Some tree's default group stands for that tree's group in this world. Any other is itself."""
        owner = default_of(group, name)
        return group if owner is None else self.of(owner, name)

    def note_resumed(self, tree: Tree, name: str, group: Group) -> None:
        self._groups[tree, name] = _take(tree, name) if group is tree.groups[name] else group
        if group not in (alike := self._resumed.setdefault((tree.to_yaml(), name), [])):
            alike.append(group)

    def _saved_for(self, tree: Tree, name: str) -> Group | None:
        """A resumed world has copies of the host's trees, and the host goes on adding actors with its own."""
        alike = self._resumed.get((tree.to_yaml(), name), []) if self._resumed else []
        if len(alike) > 1:
            raise Error(
                f"this resumed world has {len(alike)} groups of the tree `{tree.name}`",
                "take the tree from an actor of the right one, or pass shared= or groups= to bt.TreeModule",
            )
        return alike[0] if alike else None


def _take(tree: Tree, name: str) -> Group:
    # Kept on the tree, so that it lasts exactly as long as that does.
    taken: dict[str, _Taken] = vars(tree).setdefault("_taken", {})
    if name in taken and taken[name].group is tree.groups[name]:
        untouched = taken[name].untouched
        make_default(tree, _twin(untouched))
    else:
        untouched = _twin(tree.groups[name])
    taken[name] = _Taken(tree.groups[name], untouched)
    return tree.groups[name]


def _twin(group: Group) -> Group:
    twin = copy(group)
    for name in twin:
        setattr(twin, name, copied_state(twin[name], {}))
    return twin
