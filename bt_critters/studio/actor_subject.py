"""A world of actors, whose minds are their tree modules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Source
from bt_critters.components.body import Components
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.subjects import Callback, Subject
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.tree_module import TreeModule, module_leaves
from bt_critters.worlds.world import World


class ActorMind(Mind):
    def __init__(self, key: str, label: str, module: TreeModule) -> None:
        super().__init__(key, label, module.agent)
        self._module, self._actor = module, module.actor

    @property
    def tree(self) -> Tree:
        return self._module.tree

    @property
    def leaves(self) -> Mapping[str, Any] | None:
        modules = self._actor.modules
        attributes = [f"{owner}.{name}" for owner, module in modules.items() for name in vars(module)]
        return {**module_leaves(self._actor, attributes), **(self.tree.host.leaves or {})}

    @property
    def is_alive(self) -> bool:
        return self._actor.world is not None and self._module.actor is self._actor

    def values(self) -> Groups:
        others = (module for module in self._actor.running if not isinstance(module, TreeModule))
        return {f"{module.name} module": module.summary() for module in others} | super().values()

    def apply(self, source: Source) -> None:
        # The modules' own leaves are bound only at the next think, which is too late to refuse an edit.
        Tree(self.read(source), self.leaves, self.tree.host.functions)
        super().apply(source)
        self._module.follow_edit()

    def sensors(self) -> Mapping[str, Callable[..., Any]]:
        leaves = module_leaves(self._actor, self._actor.modules).items()
        return {
            name: partial(it, self.agent) for name, it in leaves if self._actor.offer(name).kind != "action"
        }


class Actors(Subject):
    kind = "actors"

    def __init__(self, world: World, name: str = "World") -> None:
        holds = (
            module
            for actor in world.actors_with_modules()
            for module in actor.modules.values()
            if isinstance(module, Components)
        )
        super().__init__(name, next((hold.catalogue.sources for hold in holds), ()))
        self.world = world

    @property
    def steps(self) -> int:
        return self.world.step_count

    def step(self) -> None:
        self.world.step()

    def attach(self, after_step: Callback) -> Callback:
        return self.world.on("step_done", lambda _: after_step())

    def mind(self, key: str) -> Mind:
        number, _, name = key.partition(":")
        actor = self.world.find_actor(int(number)) if number.isdecimal() else None
        if actor is None or (module := _trees(actor).get(name)) is None:
            return super().mind(key)
        return ActorMind(key, _label(actor, name), module)

    def _entries(self, query: str) -> tuple[int, Iterable[tuple[str, str]]]:
        actors = self.world.actors_with_modules()
        return len(actors), (
            (f"{actor.id}:{name}", _label(actor, name)) for actor in actors for name in _trees(actor)
        )


def _trees(actor: Actor) -> dict[str, TreeModule]:
    modules = actor.modules.items()
    return {name: it for name, it in modules if isinstance(it, TreeModule) and it.agent is not None}


def _label(actor: Actor, module: str) -> str:
    return (actor.name or f"actor {actor.id}") + ("" if module == TreeModule.name else f" · {module}")
