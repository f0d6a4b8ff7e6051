"""Questions about how one actor's modules depend on each other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING

from bt_critters.base.errors import Error
from bt_critters.worlds.versions import satisfies, spell_version

if TYPE_CHECKING:
    from bt_critters.worlds.module import Module


def in_turn_order(modules: Mapping[str, Module], running: Collection[str]) -> list[Module]:
    """The running modules as they were added, but each after its dependencies."""
    ordered: dict[str, Module] = {}
    stack = [name for name in reversed(list(modules)) if name in running]
    while stack:
        module = modules[stack[-1]]
        if first := [name for name in module.dependencies if name not in ordered and name in running]:
            stack += reversed(first)
        else:
            ordered.setdefault(stack.pop(), module)
    return list(ordered.values())


def is_met(module: Module, modules: Mapping[str, Module], running: Collection[str]) -> bool:
    return all(
        name in running and satisfies(modules[name].version, version)
        for name, version in module.dependencies.items()
    )


def why_unmet(module: Module, modules: Mapping[str, Module], running: Collection[str]) -> dict[str, str]:
    reasons = {}
    for name, version in module.dependencies.items():
        wanted = f"needs {name}" if version is None else f"needs {name} {spell_version(version)}"
        if name not in modules:
            reasons[name] = f"{wanted}, which is missing"
        elif not satisfies(found := modules[name].version, version):
            reasons[name] = f"{wanted}, but has the incompatible {spell_version(found)}"
        elif name not in running:
            reasons[name] = f"{wanted}, which is itself waiting"
    return reasons


def refuse_cycle(module: Module, find: Callable[[str], Module | None]) -> None:
    """The others have no cycle among them, so it is enough to search from `module` for a way back."""
    needed_by: dict[str, str] = {}
    stack = [module]
    while stack and module.name not in needed_by:
        dependant = stack.pop()
        for name in dependant.dependencies:
            if name not in needed_by:
                needed_by[name] = dependant.name
                if (found := find(name)) is not None:
                    stack.append(found)
    if module.name in needed_by:
        cycle = [module.name]
        while needed_by[cycle[-1]] != module.name:
            cycle.append(needed_by[cycle[-1]])
        cycle.reverse()
        raise Error(f"these modules would depend on each other in a cycle: {' -> '.join([*cycle, cycle[0]])}")
