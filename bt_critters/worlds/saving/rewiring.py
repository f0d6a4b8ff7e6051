"""Puts saved modules back on their actors and initialises them, undoing what that adds to the world."""

from __future__ import annotations

import warnings
from typing import NamedTuple

from bt_critters.agents.code import is_ours
from bt_critters.base.errors import FileWarning
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.module import Module, saves_attributes
from bt_critters.worlds.saving.writing import Departed
from bt_critters.worlds.wiring import ModuleWiring
from bt_critters.worlds.world import World


class SavedModules(NamedTuple):
    """An actor's saved modules, and the reason for each whose `initialize` had raised."""

    actor: Actor
    modules: dict[str, Module]
    failures: dict[str, str]


def rewire(world: World, saved: list[SavedModules]) -> None:
    saved_ids = set(world.actor_turns.actors)
    # An `initialize` may look at the modules of an actor whose own turn is still to come.
    for actor, modules, _ in saved:
        actor.wiring.modules = modules
    for actor, modules, failures in saved:
        actor.wiring.modules = {}
        if isinstance(actor, Departed):
            for module in modules.values():
                actor.attach_idle(module)
        elif actor.world is None and actor.id is not None:
            # It has left, but its modules were initialised in this world, and may need it for that again.
            actor.join_world(world, actor.id)
            _attach(actor, modules, failures)
            actor.leave_world()
        else:
            _attach(actor, modules, failures)
    for newborn in [actor for number, actor in world.actor_turns.actors.items() if number not in saved_ids]:
        world.remove(newborn)


def _attach(actor: Actor, saved: dict[str, Module], failures: dict[str, str]) -> None:
    """The saved modules take the place of any that an `initialize` adds again."""
    for name, module in saved.items():
        if name in actor.modules:
            actor.remove(name)
        actor.attach_idle(module, _initialize_again, failures.get(name, ""))
    for name in actor.modules.keys() - saved.keys():
        actor.remove(name)
    actor.wiring.modules = saved


def _initialize_again(wiring: ModuleWiring, module: Module) -> None:
    """What an `initialize` once looked up may be gone by now, and that must not cost the whole save."""
    try:
        wiring.initialize(module)
    except Exception as error:
        if not saves_attributes(module) or (is_ours(module.initialize) and is_ours(module.joined_world)):
            raise
        message = f"on resuming, {module.name} of actor {module.actor.label} raised {error!r}"
        warnings.warn(f"{message}; it carries on with its saved attributes", FileWarning, stacklevel=1)
        wiring.waiting.pop(module.name, None)
        wiring.set_running(module)
