"""Which of an actor's modules run and which wait, and the order in which they start and stop."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import MethodType
from typing import Any

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import Error
from bt_critters.worlds.module import Module, saves_attributes
from bt_critters.worlds.turns import call_each
from bt_critters.worlds.versions import satisfies, spell_version

Begin = Callable[["ModuleWiring", Module], None]


class ModuleWiring:
    """A module is in `waiting` or in `running`, except while it is being initialised.

    Everything here happens at once: it is the actor that puts a change off until a step ends. The order
    and the dependants are worked out by hand, not by networkx, as each birth in a step needs them.
    """

    __slots__ = ("_awaited_by", "joined", "modules", "running", "waiting")

    def __init__(self) -> None:
        self.modules: dict[str, Module] = {}
        self.running: dict[str, Module] = {}
        self.waiting: dict[str, str] = {}  # With what its `initialize` raised, if that is why.
        self.joined: dict[str, None] = {}  # Those whose `joined_world` has been called.
        self._awaited_by: dict[str, dict[str, None]] = {}  # Which to look at again when a module starts.

    def in_turn_order(self) -> list[Module]:
        """The running modules as they were added, but each after its dependencies."""
        running, ordered = self.running, {}
        if list(running) == list(self.modules):  # They started in that order, so it suits them.
            return list(running.values())
        stack = [name for name in reversed(self.modules) if name in running]
        while stack:
            name, height = stack[-1], len(stack)
            for needed in reversed([*running[name].dependencies]):
                if needed not in ordered and needed in running:
                    stack.append(needed)
            if len(stack) == height:
                ordered[stack.pop()] = running[name]
        return list(ordered.values())

    def unmet(self, module: Module) -> dict[str, str]:
        """The dependencies that hold it up, each with the reason."""
        reasons = {}
        for name, version in module.dependencies.items():
            wanted = f"needs {name}" if version is None else f"needs {name} {spell_version(version)}"
            if name not in self.modules:
                reasons[name] = f"{wanted}, which is missing"
            elif not satisfies(found := self.modules[name].version, version):
                reasons[name] = f"{wanted}, but has the incompatible {spell_version(found)}"
            elif name not in self.running:
                reasons[name] = f"{wanted}, which is itself waiting"
        return reasons

    def may_be_needed(self, name: str) -> bool:
        """False if no module here depends on this name."""
        return name in self.modules or name in self._awaited_by

    def wait(self, module: Module, failure: str = "") -> None:
        """With a failure, it stays waiting even once its dependencies run."""
        self.waiting[module.name] = failure
        self._note_needs(module)

    def start(self, name: str, begin: Begin) -> None:
        """Begin a module if it can be, and then all that waited for it, even if one raises."""
        try:
            self._begin_if_ready(name, begin)
        finally:
            if name in self.running and name in self._awaited_by:
                self._start_waiters(name, begin)

    def initialize(self, module: Module) -> None:
        module.references = {name: self.modules[name] for name in module.dependencies}
        try:
            module.initialize()
        except BaseException as error:
            self.wait(module, f"its initialize() raised {type(error).__name__}: {error}")
            raise
        self.set_running(module)

    def set_running(self, module: Module) -> None:
        self.mark_running(module)
        module.actor.modules_changed()
        if module.actor.world is not None:
            self.announce(module)

    def announce(self, module: Module) -> None:
        if module.name not in self.joined:
            self.joined[module.name] = None
            module.joined_world()

    def mark_running(self, module: Module) -> None:
        """Calls none of its hooks."""
        self.running[module.name] = module

    def stop(self, name: str) -> None:
        """Shut down all that rely on a module, and then the module, even if one raises."""
        dependants = self._dependants(name)
        for module in dependants:  # They stop last first, but should start again in their own order.
            self._note_needs(module)
        call_each(partial(self._shut_down, module) for module in reversed(dependants))

    def restart(self, module: Module, change: Callable[[], object], undo: Callable[[], object]) -> None:
        """As `Actor.restart`."""
        affected = self._dependants(module.name)
        states = [(each, each.save_state()) for each in affected if saves_attributes(each)]

        def cycle(alter: Callable[[], object]) -> None:
            self.stop(module.name)
            alter()
            refuse_cycle(module, self.modules.get)
            for each in (module, *affected):
                if each.name in self.waiting:
                    self.wait(each)
            self.start(module.name, ModuleWiring.initialize)

        try:
            cycle(change)
        except Exception:
            cycle(undo)
            raise
        finally:
            for each, state in states:
                each.load_state({name: _rebound(value) for name, value in state.items()})

    def _begin_if_ready(self, name: str, begin: Begin) -> None:
        if name not in self.waiting:
            return
        module, failure = self.modules[name], self.waiting[name]
        if failure or not self._is_met(module):
            self.wait(module, failure)
        else:
            del self.waiting[name]
            begin(self, module)

    @without_collection()
    def _start_waiters(self, first: str, begin: Begin) -> None:
        """One module may set off thousands, and all that they make stays alive."""
        queue, failure = list(self._awaited_by.pop(first)), None
        for name in queue:
            try:
                self._begin_if_ready(name, begin)
            except Exception as error:
                failure = failure or error
            if name in self.running:
                queue += self._awaited_by.pop(name, ())
        if failure:
            raise failure

    def _note_needs(self, module: Module) -> None:
        for needed in module.dependencies:
            self._awaited_by.setdefault(needed, {})[module.name] = None

    def _is_met(self, module: Module) -> bool:
        for name, version in module.dependencies.items():
            if name not in self.running or not satisfies(self.running[name].version, version):
                return False
        return True

    def _dependants(self, name: str) -> list[Module]:
        """The running module `name`, and then all that rely on it."""
        found: dict[str, Module] = {}
        for module in self.in_turn_order():
            if module.name == name or not found.keys().isdisjoint(module.dependencies):
                found[module.name] = module
        return list(found.values())

    def _shut_down(self, module: Module) -> None:
        actor = module.actor
        try:
            module.shutdown()
        finally:
            self.running.pop(module.name, None)
            self.wait(module)
            vars(module).pop("references", None)
            actor.modules_changed()


def refuse_cycle(module: Module, find: Callable[[str], Module | None]) -> None:
    """The others have no cycle among them, so it is enough to search from `module` for a way back."""
    needs, stack = {module.name: module.dependencies}, [module]
    while stack:
        for name in stack.pop().dependencies:
            if name == module.name:
                import networkx as nx

                graph = nx.from_dict_of_lists(dict(needs), nx.DiGraph)
                cycle = [needed for _, needed in nx.find_cycle(graph, name)]
                raise Error(
                    f"these modules would depend on each other in a cycle: {' -> '.join([*cycle, cycle[0]])}"
                )
            if name not in needs and (found := find(name)) is not None:
                needs[name] = found.dependencies
                stack.append(found)


def _rebound(value: Any) -> Any:
    """A module's method that was kept in an attribute, as its class now has it."""
    if isinstance(value, MethodType) and isinstance(value.__self__, Module):
        return getattr(value.__self__, value.__name__, value)
    return value
