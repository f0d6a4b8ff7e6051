"""A child's modules, which are copies of its parent's."""

from __future__ import annotations

import copy
import dataclasses
from collections import deque
from types import MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.components.body import Components
from bt_critters.components.workshop import Workshop
from bt_critters.worlds.saving.saveable import Saveable
from bt_critters.worlds.tree_module import TreeModule

if TYPE_CHECKING:
    from bt_critters.agents.code import Code
    from bt_critters.critters.critter import Critter
    from bt_critters.worlds.module import Module


def hand_down(parent: Critter, child: Critter, code: Code) -> None:
    """Copy the state that a save would hold, and then add the copies, which runs their `initialize`."""
    if not child.alive:
        return
    holds = [module for module in parent.modules.values() if isinstance(module, Components)]
    with_gear = {name for hold in holds for name in hold.modules_added}
    modules = [module for name, module in parent.modules.items() if name not in with_gear]
    copies: dict[int, Any] = {id(parent): child}
    states = []
    for module in modules:
        heir = _started_afresh(module)
        if heir is None:
            state = module.save_state()
            heir = type(module).blank(state, code)
            states.append((heir, state))
        copies[id(module)] = heir
    for heir, state in states:
        heir.load_state(_copied(state, copies))
    for module in modules:
        child.add(copies[id(module)])


def _started_afresh(module: Module) -> Module | None:
    """A child is born without its parent's gear, orders and place in a tree."""
    if isinstance(module, Components):
        return Components(module.catalogue)
    if isinstance(module, Workshop):
        return Workshop(research_rate=module.research_rate, build_rate=module.build_rate)
    if isinstance(module, TreeModule):
        return TreeModule(module.tree, module.first_values, name=module.name, shared=module.group)
    return None


def _copied(value: Any, copies: dict[int, Any]) -> Any:
    """Containers, arrays and dataclasses are copied. Any other object is shared, unless it is in `copies`."""
    if id(value) in copies:
        return copies[id(value)]
    if isinstance(value, MethodType):
        return MethodType(value.__func__, copies.get(id(value.__self__), value.__self__))
    if type(value) is tuple:
        return tuple(_copied(item, copies) for item in value)
    is_record = dataclasses.is_dataclass(type(value)) and not isinstance(value, Saveable)
    if not (is_record or isinstance(value, list | deque | dict | set | bytearray | np.ndarray)):
        return value
    twin = copies[id(value)] = copy.copy(value)
    if is_record:
        for field in dataclasses.fields(value):
            object.__setattr__(twin, field.name, _copied(getattr(value, field.name), copies))
    elif isinstance(value, list | deque | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            twin[key] = _copied(item, copies)
    return twin
