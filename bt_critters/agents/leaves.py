"""Gathers the leaves that a host passes, as a mapping, a list, a module or any object with attributes."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from functools import partial
from os import PathLike
from types import ModuleType
from typing import Any

from bt_critters.base import extensions
from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import takes_no_agent


def gather(leaves: object) -> dict[str, Any] | None:
    if leaves is None:
        return None
    if isinstance(getattr(type(leaves), "leaves", None), property):  # A CachedLoader, or other gathered code.
        leaves = leaves.leaves  # type: ignore[attr-defined]
    if isinstance(leaves, list | tuple | set):
        if unnamed := [leaf for leaf in leaves if not getattr(leaf, "__name__", "").isidentifier()]:
            raise Error(f"the leaf {unnamed[0]!r} has no name; pass `leaves` as a mapping of names to leaves")
        leaves = {leaf.__name__: leaf for leaf in leaves}
    if isinstance(leaves, str | PathLike):
        raise Error("`leaves` is a path, and loading never imports code; import the module and pass that")
    if isinstance(leaves, Mapping):
        return {name: _adapted(name, leaf) for name, leaf in leaves.items()}
    # Reading a property would run the host's code.
    names = [name for name in dir(leaves) if not isinstance(getattr(type(leaves), name, None), property)]
    public = {name: _adapted(name, getattr(leaves, name, None)) for name in names if not name.startswith("_")}
    return {
        name: leaf
        for name, leaf in public.items()
        if callable(leaf) and (takes_no_agent(leaf) or not _is_imported_helper(leaves, leaf))
    }


def _adapted(name: str, leaf: Any) -> Any:
    """A py_trees Behaviour, or its class, becomes an Action. A host that has one has imported py_trees."""
    py_trees = sys.modules.get("py_trees")
    made = leaf.func if isinstance(leaf, partial) else leaf
    if py_trees and issubclass(made if isinstance(made, type) else type(made), py_trees.behaviour.Behaviour):
        return extensions.installed.py_trees_leaf(leaf, name)
    return leaf


def _is_imported_helper(leaves: object, leaf: object) -> bool:
    """A module's `from math import sqrt` must not replace the expression language's own."""
    return isinstance(leaves, ModuleType) and getattr(leaf, "__module__", None) in (
        "math",
        "random",
        "_random",
        None,
    )
