"""Each world has its own copy of each tree's `shared:` variables, so that worlds are independent."""

from __future__ import annotations

from copy import copy
from typing import NamedTuple

from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.groups import Group, default_of
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error
from bt_critters.worlds.saving.saveable import copied_state


class _Taken(NamedTuple):
    """The default group that a world has taken, and a copy of it from before any world changed it."""

    group: Group
    untouched: Group


class TreeGroups:
    """The first world to run a tree takes `tree.shared`. A later one starts from the values that the first
    found there, and `tree.shared` moves on to it, as it does to a game that is loaded.
    """

    def __init__(self) -> None:
        self.by_tree: dict[Tree, Group] = {}
        self._resumed: dict[str, list[Group]] = {}  # By their trees' YAML.

    def of(self, tree: Tree) -> Group:
        if tree not in self.by_tree:
            self.by_tree[tree] = _take(tree) if (saved := self._saved_for(tree)) is None else saved
        return self.by_tree[tree]

    def meant_by(self, group: Blackboard) -> Blackboard:
        """Some tree's `shared` stands for that tree's group in this world. Any other group is itself."""
        owner = default_of(group)
        return group if owner is None else self.of(owner)

    def note_resumed(self, tree: Tree, group: Group) -> None:
        self.by_tree[tree] = _take(tree) if group is tree.shared else group
        if group not in (alike := self._resumed.setdefault(tree.to_yaml(), [])):
            alike.append(group)

    def _saved_for(self, tree: Tree) -> Group | None:
        """A resumed world has copies of the host's trees, and the host goes on adding actors with its own."""
        alike = self._resumed.get(tree.to_yaml(), []) if self._resumed else []
        if len(alike) > 1:
            raise Error(
                f"this resumed world has {len(alike)} groups of the tree `{tree.name}`",
                "take the tree from an actor of the right one, or pass shared= to bt.TreeModule",
            )
        return alike[0] if alike else None


def _take(tree: Tree) -> Group:
    # Kept on the tree, so that it lasts exactly as long as that does.
    taken: _Taken | None = vars(tree).get("_taken")
    if taken is None or taken.group is not tree.shared:
        untouched = _twin(tree.shared)
    else:
        untouched, tree.shared = taken.untouched, _twin(taken.untouched)
    vars(tree)["_taken"] = _Taken(tree.shared, untouched)
    return tree.shared


def _twin(group: Group) -> Group:
    twin = copy(group)
    for name in twin:
        setattr(twin, name, copied_state(twin[name], {}))
    return twin
