"""A child's modules, which are copies of its parent's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bt_critters.components.body import Components
from bt_critters.components.workshop import Workshop
from bt_critters.worlds.saving.saveable import copied_state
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
        heir.load_state(copied_state(state, copies))
    for module in modules:
        child.add(copies[id(module)])


def _started_afresh(module: Module) -> Module | None:
    """A child is born without its parent's gear, orders and place in a tree."""
    if isinstance(module, Components):
        return Components(module.catalogue)
    if isinstance(module, Workshop):
        return Workshop(research_rate=module.research_rate, build_rate=module.build_rate)
    if isinstance(module, TreeModule):
        return TreeModule(module.tree, module.first_values, name=module.name, groups=module.groups_in(None))
    return None
