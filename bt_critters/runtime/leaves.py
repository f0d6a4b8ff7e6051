"""Gathers the leaves that a host passes, as a mapping, a module or any object with attributes."""

from __future__ import annotations

from collections.abc import Mapping
from types import ModuleType
from typing import Any


def gather(leaves: object) -> dict[str, Any] | None:
    if leaves is None:
        return None
    if isinstance(leaves, Mapping):
        return dict(leaves)
    # Reading a property would run the host's code.
    names = [name for name in dir(leaves) if not isinstance(getattr(type(leaves), name, None), property)]
    public = {name: getattr(leaves, name, None) for name in names if not name.startswith("_")}
    return {
        name: leaf
        for name, leaf in public.items()
        if callable(leaf) and not _is_imported_helper(leaves, leaf)
    }


def _is_imported_helper(leaves: object, leaf: object) -> bool:
    """A module's `from math import sqrt` must not replace the expression language's own."""
    return isinstance(leaves, ModuleType) and getattr(leaf, "__module__", None) in (
        "math",
        "random",
        "_random",
        None,
    )
