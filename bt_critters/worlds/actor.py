"""An actor: a set of modules, each running once its dependencies are."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, suggest
from bt_critters.base.extensions import Drawable
from bt_critters.worlds.module import Module, check_module
from bt_critters.worlds.offers import BoundOffer, find_offer
from bt_critters.worlds.turns import ACT, THINK, Calls, call_each, nothing, run_calls
from bt_critters.worlds.versions import spell_version
from bt_critters.worlds.wiring import Begin, ModuleWiring, refuse_cycle

if TYPE_CHECKING:
    from networkx import DiGraph

    from bt_critters.agents.tree import Tree
    from bt_critters.worlds.world import World


class Actor(Drawable):
    """Use it as it is, or subclass it. `world` and `id` are None until a world takes it in.

    During a step, an added module is initialised at once and has its first turn in the next step. A
    removed one has no further turn, but stays attached, for its dependants, until the step ends.
    """

    def __init__(
        self, *modules: Module | Tree | list[Module | Tree], name: str = "", initiative: float = 0
    ) -> None:
        self.name = name
        self.world: World | None = None
        self.id: int | None = None
        self.wiring = ModuleWiring()
        self._leaving: dict[str, Module | None] = {}  # With the module that takes its place.
        self._calls: tuple[Calls, Calls] | None = None
        self._initiative: float = 0
        if initiative:
            self.initiative = initiative
        for given in modules:
            for module in given if isinstance(given, list) else [given]:
                self.add(module)

    def __repr__(self) -> str:
        waiting = ", ".join(self.wiring.waiting)
        return f"<{type(self).__name__} {self.label}{waiting and f', with {waiting} waiting'}>"

    def __getitem__(self, name: str | type[Module]) -> Any:
        """The module with this name, or with this class's."""
        try:
            return self.wiring.modules[name]  # type: ignore[index]
        except KeyError:
            if name != _name_of(name):
                return self[_name_of(name)]
            fix = suggest(str(name), self.wiring.modules, "add it first")
            raise Error(f"actor {self.label} has no module `{name}`", fix) from None

    def __contains__(self, name: str | type[Module]) -> bool:
        """False from the moment of `remove`, even while that is queued."""
        return self._planned(_name_of(name)) is not None

    @property
    def label(self) -> str:
        return self.name or ("(unnamed)" if self.id is None else f"#{self.id}")

    @property
    def initiative(self) -> float:
        """Higher goes first, and equals go in order of arrival. A change counts from the next phase."""
        return self._initiative

    @initiative.setter
    def initiative(self, initiative: float) -> None:
        if not hasattr(initiative, "__float__") or initiative != initiative:
            raise Error(f"initiative must be a number, not {initiative!r:.60}")
        if self.world is not None and initiative != self._initiative:
            if (population := self.world.native_population) and isinstance(self, population.member_class):
                raise Error(
                    f"a {type(self).__name__} has no `initiative`", "they take turns in order of arrival"
                )
            self.world.actor_turns.invalidate()
        self._initiative = initiative

    @property
    def modules(self) -> Mapping[str, Module]:
        """Every module, running or waiting, in the order of adding."""
        return MappingProxyType(self.wiring.modules)

    @property
    def running(self) -> list[Module]:
        """The modules that take turns, in their order: as added, but each after its dependencies."""
        return self.wiring.in_turn_order()

    @property
    def waiting(self) -> dict[str, str]:
        """The reason for each module that is not running."""
        return {name: self.why_waiting(name) for name in self.wiring.waiting}

    def why_waiting(self, name: str) -> str:
        """Why this module is not running; empty if it is."""
        return self.wiring.waiting.get(name) or "; ".join(self.unmet(name).values())

    def unmet(self, name: str) -> dict[str, str]:
        """The dependencies that hold up the module `name`, each with the reason."""
        return self.wiring.unmet(self[name])

    def offers(self) -> dict[str, BoundOffer]:
        """What the running modules offer, by names such as `Legs.walk`."""
        return {
            f"{module.name}.{name}": offer.bind(module)
            for module in self.running
            for name, offer in module.offers().items()
        }

    def offer(self, name: str) -> BoundOffer:
        """Bind one offer. Do so in `initialize`, which runs again whenever a dependency is replaced."""
        owner, _, member = name.partition(".")
        module = self[owner]
        if (offer := find_offer(module, member)) is None:
            fix = suggest(member, module.offers(), "decorate it with @bt.sensor or @bt.action")
            raise Error(f"{owner} offers no `{member}`", fix)
        return offer.bind(module)

    def add(self, module: Module | Tree) -> Any:
        """Attach a module, or a tree as one, and return it. It waits until its dependencies run."""
        module = self._checked(module)
        name, wiring = module.name, self.wiring
        if name in wiring.modules:
            if name not in self:
                return self.replace(module)
            raise Error(f"actor {self.label} already has a module `{name}`", "rename one, or use replace()")
        self._attach(module)
        try:
            wiring.start(name, ModuleWiring.initialize)
        except BaseException:
            if wiring.waiting.get(name):
                self._swap(name, None)
            raise
        return module

    def attach_idle(
        self, module: Module, begin: Begin = ModuleWiring.mark_running, failure: str = ""
    ) -> None:
        """Attach a module and resolve dependencies, but run no hook: for checks and diagrams.

        A resumed world gives its own way to `begin` a module, and the `failure` that kept one waiting.
        """
        if self._checked(module).name in self.wiring.modules:
            raise Error(f"actor {self.label} already has a module `{module.name}`", "remove one")
        self._attach(module)
        self.wiring.waiting[module.name] = failure
        self.wiring.start(module.name, begin)

    def remove(self, module: Module | type[Module] | str) -> Any:
        """Detach a module and return it. Its dependants shut down first, and wait for another."""
        removed = self[module.name if isinstance(module, Module) else module]
        if isinstance(module, Module) and removed is not module:
            raise Error(f"this `{module.name}` is not the one on actor {self.label}")
        self._change(removed.name, None)
        return removed

    def replace(self, module: Module | Tree) -> Any:
        """Put `module` in the place of the one with its name. Dependants are initialised again."""
        module = self._checked(module)
        self._change(self[module.name].name, module)
        return module

    def restart(self, module: Module, change: Callable[[], object], undo: Callable[[], object]) -> None:
        """Call `change` while a module and its dependants are shut down; `undo` if they then fail to start.

        They keep their state. During a step, this waits for the step to end.
        """
        if self.world is not None and self.world.is_stepping:
            self.world.between_steps(partial(self.restart, module, change, undo))
        elif module.actor is self:
            self.wiring.restart(module, change, undo)

    def to_networkx(self) -> DiGraph[str]:
        """A node for each module, and an edge to each that it depends on. See docs/world-reference.md."""
        import networkx as nx

        graph: DiGraph[str] = nx.DiGraph(name=self.label)
        turns = {module.name: turn for turn, module in enumerate(self.running)}
        for name, module in self.modules.items():
            state, version = "running" if name in turns else "waiting", spell_version(module.version)
            graph.add_node(name, state=state, version=version, reason=self.why_waiting(name))
            if name in turns:
                graph.nodes[name]["turn"] = turns[name]
        for name, module in self.modules.items():
            unmet = self.unmet(name)
            for needed, least in module.dependencies.items():
                if needed not in graph:
                    graph.add_node(needed, state="missing", version="", reason="")
                version = "" if least is None else spell_version(least)
                graph.add_edge(name, needed, version=version, met=needed not in unmet)
        return graph

    def send(self, event: str, /, **fields: Any) -> None:
        """Send an event to each of its trees that declares it."""
        if not (trees := self.trees_hearing(event)):
            fix = suggest(str(event), self.known_events(), "declare it under `events:` in one of its trees")
            raise Error(f"actor {self.label} has no event `{event}`", fix)
        for tree in trees:
            tree.send(event, **fields)

    def trees_hearing(self, event: str) -> list[Any]:
        return [module for module in self.modules.values() if event in _events_of(module)]

    def known_events(self) -> list[str]:
        return [name for module in self.modules.values() for name in _events_of(module)]

    def think(self) -> None:
        """Run every module's `think`."""
        run_calls(self._module_calls()[THINK], self.world)

    def act(self) -> None:
        """Run every module's `act`."""
        run_calls(self._module_calls()[ACT], self.world)

    def _checked(self, module: Module | Tree) -> Module:
        if not isinstance(module, Module):
            from bt_critters.worlds.tree_module import as_module

            module = as_module(module)
        if module.actor is not None:
            raise Error(f"this `{module.name}` is already on actor {module.actor.label}", "make one for each")
        check_module(module)
        name = module.name
        if self._leaving or self.wiring.may_be_needed(name) or name in module.dependencies:
            refuse_cycle(module, self._planned)
        return module

    def _planned(self, name: str) -> Module | None:
        """The module that will have this name once the step has ended."""
        return self._leaving.get(name, self.wiring.modules.get(name))

    def _attach(self, module: Module) -> None:
        name = module.name
        self.wiring.modules[name], self.wiring.waiting[name] = module, ""
        module.actor = self

    def _change(self, name: str, successor: Module | None) -> None:
        if self.world is None or not (self.world.is_stepping or name in self._leaving):
            self._swap(name, successor)
            return
        if name not in self._leaving:
            self.world.between_steps(lambda: self._swap(name, self._leaving.pop(name)))
        self._leaving[name] = successor
        hooks = (self.wiring.modules[name].think, self.wiring.modules[name].act)
        self.world.actor_turns.silence(self, hooks)
        for calls in self._calls or ():
            calls[:] = [nothing if call in hooks else call for call in calls]

    def _swap(self, name: str, successor: Module | None) -> None:
        wiring = self.wiring
        try:
            wiring.stop(name)
        finally:
            old = wiring.modules[name] if successor else wiring.modules.pop(name)
            del wiring.waiting[name], old.actor
            wiring.joined.pop(name, None)
            if successor:
                self._attach(successor)
                wiring.start(name, ModuleWiring.initialize)

    def modules_changed(self) -> None:
        """The wiring calls this when a module has started or stopped."""
        if self.world is None:
            self._calls = None
        elif self.world.is_stepping:
            self.world.between_steps(self._forget_calls)
        else:
            self._forget_calls()

    def _forget_calls(self) -> None:
        self._calls = None
        if self.world is not None:
            self.world.actor_turns.invalidate()

    def _module_calls(self) -> tuple[Calls, Calls]:
        """The hooks to call in each phase. Those left as the base class's cost nothing."""
        if self._calls is None:
            running = [module for module in self.running if module.name not in self._leaving]
            self._calls = (
                [m.think for m in running if getattr(m.think, "__func__", None) is not Module.think],
                [m.act for m in running if getattr(m.act, "__func__", None) is not Module.act],
            )
        return self._calls

    def turn_calls(self) -> tuple[Calls, Calls]:
        """What a world calls: the modules' hooks directly, unless a subclass has its own turn."""
        kind, calls = type(self), self._module_calls()
        if kind is Actor:
            return calls
        return (
            calls[THINK] if kind.think is Actor.think else [self.think],
            calls[ACT] if kind.act is Actor.act else [self.act],
        )

    def join_world(self, world: World, number: int) -> None:
        """For a world's use, like `leave_world`. A host calls `world.add`."""
        self.world, self.id = world, number
        for module in self.running:
            self.wiring.announce(module)

    def leave_world(self) -> None:
        try:
            call_each(module.left_world for module in reversed(self.running))
        finally:
            self.world = self._calls = None
            self.wiring.joined.clear()


def _events_of(module: Module) -> Mapping[str, object]:
    from bt_critters.worlds.tree_module import TreeModule

    return module.tree.definition.events if isinstance(module, TreeModule) else {}


def _name_of(wanted: Any) -> Any:
    return wanted.name if isinstance(wanted, type) and issubclass(wanted, Module) else wanted
