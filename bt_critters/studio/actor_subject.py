"""A world of actors, whose minds are their tree modules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, partial
from typing import Any

from bt_critters.agents.contract import AnyAgent
from bt_critters.agents.loading import loads
from bt_critters.agents.tree import Tree
from bt_critters.compiler.python.host_objects import Shown
from bt_critters.components.body import Components
from bt_critters.studio.actor_programs import ActorProgram, tree_modules
from bt_critters.studio.minds import Groups, Mind
from bt_critters.studio.programs import ProgramFile
from bt_critters.studio.subjects import Callback, RosterEntry, Subject
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.tree_module import TreeModule, module_leaves
from bt_critters.worlds.world import World


class ActorMind(Mind):
    """While its tree waits, or if it has none, its agent is one that never ticks."""

    def __init__(self, key: str, label: str, actor: Actor, module: TreeModule | None) -> None:
        self.key, self.label, self._actor, self._module = key, label, actor, module

    @property
    def agent(self) -> AnyAgent:  # type: ignore[override]
        if self._module is None or self._module.agent is None:
            is_outdated = self._idle.tree.definition is not self.tree.definition
            if is_outdated:
                del self._idle
            return self._idle
        return self._module.agent

    @property
    def tree(self) -> Tree:
        return self._module.tree if self._module else self._no_tree

    @property
    def has_tree(self) -> bool:
        return self._module is not None

    @property
    def is_alive(self) -> bool:
        is_attached = self._module is None or self._actor.modules.get(self._module.name) is self._module
        return self._actor.world is not None and is_attached

    def values(self) -> Groups:
        others = (module for module in self._actor.running if not isinstance(module, TreeModule))
        waiting = {"Waiting": {name: Shown(reason) for name, reason in self._actor.waiting.items()}}
        own = super().values() if self._module and self._module.agent is not None else {}
        return waiting | {f"{module.name} module": module.summary() for module in others} | own

    def sensors(self) -> Mapping[str, Callable[..., Any]]:
        leaves = module_leaves(self._actor, self._actor.modules).items()
        return {
            name: partial(it, self.agent) for name, it in leaves if self._actor.offer(name).kind != "action"
        }

    @cached_property
    def _no_tree(self) -> Tree:
        return loads("name: no tree\ntree: {name: This actor has no tree, running: }")

    @cached_property
    def _idle(self) -> AnyAgent:
        leaves = dict.fromkeys(self.tree.plan.leaves, lambda *_, **__: None)
        return Tree(self.tree.definition, leaves).spawn(self._actor, seed=0)


class Actors(Subject):
    kind = "actors"
    world: World

    def __init__(self, world: World, name: str = "World") -> None:
        holds = (
            module
            for actor in world.actors_with_modules()
            for module in actor.modules.values()
            if isinstance(module, Components)
        )
        super().__init__(name, next((hold.catalogue for hold in holds), None))
        self.world = world

    @property
    def steps(self) -> int:
        return self.world.step_count

    def step(self) -> None:
        self.world.step()

    def attach(self, after_step: Callback) -> Callback:
        return self.world.on("step_done", lambda _: after_step())

    def first(self) -> Mind | None:
        keys = [entry.key for entry in self._entries("")[1]]
        return next(map(self.mind, sorted(keys, key=lambda key: key.endswith(":"))), None)

    def mind(self, key: str) -> Mind:
        number, _, name = key.partition(":")
        actor = self.world.find_actor(int(number)) if number.isdecimal() else None
        if actor is None or (name and name not in tree_modules(actor)):
            return super().mind(key)
        return ActorMind(key, _label(actor, name), actor, tree_modules(actor).get(name))

    def key_of(self, agent: AnyAgent) -> str:
        modules = tree_modules(agent.context).items() if isinstance(agent.context, Actor) else ()
        return next((f"{agent.context.id}:{name}" for name, it in modules if it.agent is agent), "")

    def program_of(self, mind: Mind) -> ProgramFile:
        if isinstance(mind, ActorMind) and not mind.has_tree:
            return ProgramFile(None)
        return next(it for it in self._tree_programs([mind.tree]) if it.tree is mind.tree)

    def _running(self) -> Iterable[ProgramFile]:
        return self._tree_programs([])

    def _tree_programs(self, also: list[Tree]) -> list[ActorProgram]:
        users = defaultdict[Tree, list[Actor]](list, {tree: [] for tree in also})
        for actor in self.world.actors_with_modules():
            for module in tree_modules(actor).values():
                users[module.tree].append(actor)
        programs = []
        for tree, actors in self._first_few(users.items()):
            programs.append(
                program := self._program(tree.definition, partial(ActorProgram, tree, self.world))
            )
            program.count(actors)
        return programs

    def _entries(self, query: str) -> tuple[int, Iterable[RosterEntry]]:
        actors = self.world.actors_with_modules()
        return len(actors), (
            RosterEntry(f"{actor.id}:{name}", _label(actor, name), _note(actor, name))
            for actor in actors
            for name in tree_modules(actor) or [""]
        )


def _label(actor: Actor, module: str) -> str:
    return (actor.name or f"actor {actor.id}") + ("" if module in (TreeModule.name, "") else f" · {module}")


def _note(actor: Actor, module: str) -> str:
    return "no tree" if not module else "waiting" if module in actor.waiting else ""
