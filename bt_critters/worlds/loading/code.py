"""The Python that a caller passes, sorted by role. Files name things in it, and never import any."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, TypeVar

from bt_critters.agents.leaves import gather
from bt_critters.agents.tree import Tree
from bt_critters.base import extensions
from bt_critters.base.errors import Error, suggest
from bt_critters.compiler.leaves import Action
from bt_critters.language.kinds import NodeKind
from bt_critters.worlds.module import Module
from bt_critters.worlds.pulses import Processor
from bt_critters.worlds.world import World

Base = TypeVar("Base")
Function = TypeVar("Function", bound=Processor)

BUILT_IN_MODULES = ("Components", "Workshop")


def processor(function: Function) -> Function:
    """Mark `function(world, actor, **data)` as one that pulses may call by its name."""
    vars(function)["is_processor"] = True
    return function


class Code:
    """Gathers from Python modules, mappings, single classes and functions, and lists of all these."""

    def __init__(self, *sources: object) -> None:
        self.members: dict[str, Any] = {}
        self._imported: set[str] = set()
        for source in _flattened(sources):
            members = _members(source)
            self.members |= members
            self._imported = self._imported - members.keys() | _imported_by(source, members)

    @property
    def modules(self) -> dict[str, type[Module]]:
        """Module classes by their `name`."""
        return self.subclasses(Module)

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
        classes = self.subclasses(object).items()
        return {name: kind for name, kind in classes if getattr(kind, "is_neuron", False)}

    @property
    def processors(self) -> dict[str, Processor]:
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

    def module_class(self, name: str) -> type[Module]:
        modules = self.modules
        found = (
            modules.get(name)
            or self.members.get(name)
            or (name in BUILT_IN_MODULES and extensions.installed.built_in_class(name))
        )
        if not (isinstance(found, type) and issubclass(found, Module)):
            otherwise = "define it as a subclass of bt.Module, and pass that code (--leaves FILE.py)"
            raise Error(
                f"there is no module `{name}`; {suggest(name, [*modules, *BUILT_IN_MODULES], otherwise)}"
            )
        return found

    def create(self, name: str, /, **settings: Any) -> Any:
        """A new module of the class called `name`."""
        return self.module_class(name)(**settings)

    def follow(self, tree: Tree) -> None:
        """Note a tree that was made from this code. A loader keeps such trees up to date."""

    def serve(self, world: World) -> None:
        """Note a world that is being made from this code. A loader brings its edits into it."""
        world.processors.update(self.processors)


def as_code(code: object) -> Code:
    return code if isinstance(code, Code) else Code(code)


def public_name(kind: type) -> str:
    name = getattr(kind, "name", None)
    return name if isinstance(name, str) and name else kind.__name__


def _is_leaf(member: object) -> bool:
    if isinstance(member, type):
        return issubclass(member, Action) or hasattr(member, "is_neuron")
    return callable(member) and not hasattr(member, "is_processor")


def is_ours(member: object) -> bool:
    """Whether the framework defines this class or method."""
    return member.__module__.startswith("bt_critters.")


def _flattened(sources: Iterable[object]) -> Iterator[object]:
    for source in sources:
        if isinstance(source, Iterable) and not isinstance(source, str | Mapping | type | NodeKind):
            yield from _flattened(source)
        else:
            yield source


def _imported_by(source: object, members: Mapping[str, Any]) -> set[str]:
    if not isinstance(source, ModuleType):
        return source._imported if isinstance(source, Code) else set()
    return {name for name, member in members.items() if getattr(member, "__module__", "") != source.__name__}


def _members(source: Any) -> dict[str, Any]:
    if source is None or isinstance(source, Code):
        return dict(source.members) if source else {}
    if isinstance(source, str | os.PathLike):
        raise Error(f"code must be Python objects, not {source!r}; import it, or pass a bt.CachedLoader")
    if isinstance(source, Mapping):
        return dict(source)
    if isinstance(source, NodeKind):
        return {source.name: source}
    if callable(source) and hasattr(source, "__name__"):
        return {source.__name__: source}
    held = vars(source).items() if isinstance(source, ModuleType) else ()
    return (gather(source) or {}) | {name: kind for name, kind in held if isinstance(kind, NodeKind)}
