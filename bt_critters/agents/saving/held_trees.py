"""Saves a Tree that a variable holds as its text, and finds it again. Leaves are code, so none is saved."""

from __future__ import annotations

import gc
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from bt_critters.base.collector import still_held
from bt_critters.base.errors import Error, Findings
from bt_critters.base.files import source_from_text
from bt_critters.compiler.leaves import Host, Style
from bt_critters.language.reading import read_definition

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

# Every tree that the program holds, oldest first.
LOADED: WeakKeyDictionary[Tree, None] = WeakKeyDictionary()
# A reload gives a tree a new Host, so that stands for one edition of it.
_TEXTS: WeakKeyDictionary[Host, str] = WeakKeyDictionary()


def loaded_trees() -> list[Tree]:
    return still_held(LOADED)


def is_tree(value: object) -> bool:
    return hasattr(value, "blackboard_class") and value in LOADED


def saved_tree(tree: Tree, holder: Tree) -> dict[str, Any]:
    return {"name": tree.name, "text": _text(tree), "own_leaves": bool(_own_leaves(tree, holder))}


def restored_tree(data: Mapping[str, Any], holder: Tree) -> Tree:
    """A loaded tree with this text. If it needs only the holder's leaves, it can be made from the text."""

    def matches() -> list[Tree]:
        return [
            tree
            for tree in loaded_trees()
            if tree.name == data["name"]
            and bool(_own_leaves(tree, holder)) == data["own_leaves"]
            and _text(tree) == data["text"]
        ]

    def is_ambiguous(trees: list[Tree]) -> bool:
        leaves = [_own_leaves(tree, holder) for tree in trees]
        return any(each != leaves[0] for each in leaves)

    if is_ambiguous(found := matches()):
        # Trees that the host has dropped live on until their cycles are collected.
        found.clear()
        gc.collect()
        found = matches()
    if found and not is_ambiguous(found):
        return found[-1]
    if data["own_leaves"]:
        count = "several such trees are" if found else "no such tree is"
        message = (
            f"this save holds the tree `{data['name']}`, which has leaves of its own, and {count} loaded"
        )
        raise Error(message, "load just that tree first, or save and restore it with encode= and decode=")
    source, findings = source_from_text(data["text"], f"<the saved tree {data['name']}>.yaml"), Findings()
    definition = read_definition(source, findings, holder.kinds, None)
    findings.raise_errors()
    return type(holder)(definition, holder.host.leaves, holder.host.functions)


def _text(tree: Tree) -> str:
    return _TEXTS.get(tree.host) or _TEXTS.setdefault(tree.host, tree.to_yaml())


def _own_leaves(tree: Tree, holder: Tree) -> dict[str, object]:
    offered = {**holder.host.functions, **(holder.host.leaves or {})}
    return {
        name: leaf.target
        for name, leaf in tree.plan.leaves.items()
        if leaf.style is not Style.UNBOUND and leaf.target != offered.get(name)
    }
