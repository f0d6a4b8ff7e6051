"""The Python that a host passes, sorted by role. Files name things in it, and never import any."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence, Set, ValuesView
from functools import partial
from os import PathLike
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeVar

from bt_critters.base import extensions
from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import Action, takes_no_agent
from bt_critters.language.kinds import NodeKind

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

Base = TypeVar("Base")

# A module's `from math import sqrt` must not replace the expression language's own.
_HELPER_MODULES = ("math", "random", "_random", "bt_critters.language.vectors", None)


class Code:
    """Gathers from a module, a mapping, a function, a class, an object's methods, or a list of these."""

    def __init__(self, source: object = None) -> None:
        self.members: dict[str, Any] = {}
        self._imported: set[str] = set()
        if isinstance(source, type) and not any(map(is_ours, source.__mro__)) and not _is_behaviour(source):
            self.members |= _callables(source)
        self._add(source)

    def _add(self, source: Any, is_listed: bool = False) -> None:
        members: Mapping[str, Any]
        imported: Collection[str] = ()
        if source is None:
            return
        if isinstance(source, Mapping):
            members = source
        elif isinstance(source, Code):
            members, imported = source.members, source._imported
        elif isinstance(source, ModuleType):
            members = _defined_in(source)
            imported = [name for name, member in members.items() if _home(member) != source.__name__]
        elif isinstance(source, NodeKind):
            members = {source.name: source}
        elif isinstance(source, str | PathLike):
            raise Error(
                f"code must be Python objects, not the path {source!r}, since loading never imports code;"
                " import the module and pass that, or a bt.CachedLoader"
            )
        elif isinstance(source, Sequence | Set | ValuesView | Iterator):
            for item in source:
                self._add(item, is_listed=True)
            return
        elif hasattr(source, "is_processor") or (
            callable(source) and getattr(source, "__name__", "").isidentifier()
        ):
            members = {source.__name__: source}
        elif _is_one_leaf(source) or (is_listed and callable(source)):
            raise Error(f"the leaf {source!r} has no name; pass `leaves` as a mapping of names to leaves")
        else:
            members = _callables(source)
        self.members |= {name: _adapted(name, member) for name, member in members.items()}
        self._imported = self._imported.difference(members).union(imported)

    @property
    def classes(self) -> dict[str, type]:
        """Every class by its Python name, with the modules that features call for."""
        given = [kind for kind in self.members.values() if isinstance(kind, type)]
        called_for = [
            module
            for kind in given
            if isinstance(held := getattr(kind, "modules", ()), tuple | list)
            for module in held
        ]
        return {kind.__name__: kind for kind in (*called_for, *given) if isinstance(kind, type)}

    @property
    def kinds(self) -> dict[str, NodeKind]:
        return {kind.name: kind for kind in self.members.values() if isinstance(kind, NodeKind)}

    @property
    def neurons(self) -> dict[str, Any]:
        return {name: kind for name, kind in self.subclasses(object).items() if hasattr(kind, "is_neuron")}

    @property
    def processors(self) -> dict[str, Callable[..., object]]:
        return {name: member for name, member in self.members.items() if hasattr(member, "is_processor")}

    @property
    def leaves(self) -> dict[str, Any]:
        """Functions and Action classes; and neurons, which a tree's `brain` node finds among its leaves."""
        return {name: member for name, member in self.members.items() if _is_leaf(member)}

    @property
    def functions(self) -> dict[str, Any]:
        """What a saved tree may call with arguments of its own choosing: nothing that was merely imported."""
        return {name: leaf for name, leaf in self.leaves.items() if name not in self._imported}

    def subclasses(self, base: type[Base]) -> dict[str, type[Base]]:
        """The classes that derive from `base`, by their `name` if they have one. The latest defined wins."""
        return {
            public_name(member): member
            for member in self.members.values()
            if isinstance(member, type) and issubclass(member, base) and not is_ours(member)
        }

    def follow(self, tree: Tree) -> None:
        """Note a tree that was made from this code. A loader keeps such trees up to date."""

    def serve(self, world: Any) -> None:
        """Note a world that is being made from this code. A loader brings its edits into it."""
        world.processors.update(self.processors)


def as_code(code: object) -> Code:
    return code if isinstance(code, Code) else Code(code)


def gather(leaves: object) -> dict[str, Any] | None:
    """What a tree may name as a leaf, or None if nothing was given. The compiler refuses what is no leaf."""
    if leaves is None:
        return None
    if isinstance(leaves, Code):
        return leaves.leaves
    return {name: member for name, member in Code(leaves).members.items() if not isinstance(member, NodeKind)}


def public_name(kind: type) -> str:
    name = getattr(kind, "name", None)
    return name if isinstance(name, str) and name else kind.__name__


def is_ours(member: object) -> bool:
    """Whether the framework defines this class or method."""
    return member.__module__.startswith("bt_critters.")


def _home(member: object) -> str | None:
    return getattr(member, "__module__", None)


def _is_leaf(member: object) -> bool:
    if isinstance(member, type):
        return issubclass(member, Action) or hasattr(member, "is_neuron")
    return callable(member) and not hasattr(member, "is_processor")


def _is_one_leaf(source: object) -> bool:
    return (
        isinstance(source, partial)
        or _is_behaviour(source)
        or (callable(source) and hasattr(source, "__name__"))
    )


def _defined_in(module: ModuleType) -> dict[str, Any]:
    kinds = {name: kind for name, kind in vars(module).items() if isinstance(kind, NodeKind)}
    return kinds | {
        name: member
        for name, member in _callables(module).items()
        if takes_no_agent(member) or _home(member) not in _HELPER_MODULES
    }


def _callables(holder: object) -> dict[str, Any]:
    # Reading a property would run the host's code.
    names = [name for name in dir(holder) if not isinstance(getattr(type(holder), name, None), property)]
    public = {name: getattr(holder, name, None) for name in names if not name.startswith("_")}
    return {name: member for name, member in public.items() if callable(member) or _is_behaviour(member)}


def _is_behaviour(member: object) -> bool:
    """Whether this is a py_trees Behaviour, or makes one. A host that has one has imported py_trees."""
    if not (py_trees := sys.modules.get("py_trees")):
        return False
    made = member.func if isinstance(member, partial) else member
    return issubclass(made if isinstance(made, type) else type(made), py_trees.behaviour.Behaviour)


def _adapted(name: str, member: Any) -> Any:
    return extensions.installed.py_trees_leaf(member, name) if _is_behaviour(member) else member
