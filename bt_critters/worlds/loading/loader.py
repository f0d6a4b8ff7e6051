"""Loads a folder of Python, and brings its edits into running worlds."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from bt_critters.agents.code import Code, is_ours
from bt_critters.agents.loading import load
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Error, FileWarning
from bt_critters.base.files import PathLike
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.loading.scripts import Scripts
from bt_critters.worlds.module import Module, module_class
from bt_critters.worlds.saving.saveable import needs_no_arguments
from bt_critters.worlds.versions import satisfies
from bt_critters.worlds.world import World


def _warn(error: Error) -> None:
    warnings.warn(str(error), FileWarning, stacklevel=2)


@dataclass
class _Watch:
    """How one world follows a loader. `applied` is the generation of the code that it has."""

    is_on: bool = True
    applied: int = -1
    interval: float = 0
    next_look: float = 0
    offered: set[str] = field(default_factory=set)  # The modules that its actors have been offered.


class CachedLoader(Code):
    """Runs each `.py` file under `folder` once, and again only when it or a file that it imports changes.

    A broken file goes to `on_error`, by default as a warning, and its last good version stays in use.
    """

    def __init__(self, folder: PathLike, on_error: Callable[[Error], object] = _warn) -> None:
        super().__init__()
        self.folder = Path(folder)
        if not self.folder.is_dir():
            raise Error(f"there is no folder {self.folder}", "pass the one that holds your Python files")
        self.generation = 0
        self.on_error = on_error
        self._scripts = Scripts(self.folder)
        self._trees: WeakSet[Tree] = WeakSet()
        self._watches: WeakKeyDictionary[World, _Watch] = WeakKeyDictionary()
        self._retired: dict[int, tuple[Any, str]] = {}
        self._reported: set[str] = set()
        self.refresh()

    @property
    def errors(self) -> list[Error]:
        """The fault in each file that is broken now."""
        return list(self._scripts.errors.values())

    @property
    def modules(self) -> dict[str, type[Module]]:
        """Module classes by their `name`."""
        return self.subclasses(Module)

    def create(self, name: str, /, **settings: Any) -> Any:
        """A new module of the class called `name`."""
        return module_class(self, name)(**settings)

    def load_tree(self, path: PathLike) -> Tree:
        """Load a tree with this folder's leaves and node kinds. `refresh` follows edits to all three."""
        tree = load(path, self.leaves, kinds=self.kinds.values())
        self.follow(tree)
        return tree

    def follow(self, tree: Tree) -> None:
        self._trees.add(tree)

    def latest(self, used: Mapping[str, Any]) -> dict[str, Any]:
        """`used`, with the newest version of each thing that came from this folder."""
        return {name: self._successor(member) for name, member in used.items()}

    def refresh(self) -> bool:
        """Load what is new or edited, and say whether there was any."""
        changed = False
        for outcome in self._scripts.run_changed():
            if isinstance(outcome, Error):
                self.on_error(outcome)
                continue
            changed = True
            for name, member in outcome.items():
                if (old := self.members.pop(name, None)) is not None:
                    self._retired[id(old)] = (old, name)
                self.members[name] = member
        if changed:
            self._reported.clear()
        for tree in list(self._trees):
            with self._reporting():
                if changed:
                    self.update_tree(tree)
                changed |= tree.reload_if_changed()
        self.generation += changed
        return changed

    def serve(self, world: World) -> None:
        self.attach(world)
        self._watches[world].applied = self.generation
        self._watches[world].offered = _offering(self.modules)

    def attach(self, world: World, interval: float = 0) -> Callable[[], None]:
        """Refresh before each step, at most once in `interval` seconds. Returns a function that ends this.

        Attaching a world again only changes the interval.
        """
        super().serve(world)
        if world not in self._watches:
            self._watches[world] = _Watch()
            world.on("step_started", self._before_step)
        watch = self._watches[world]
        watch.is_on, watch.interval = True, interval
        return partial(setattr, watch, "is_on", False)

    def update_tree(self, tree: Tree) -> None:
        """Give a tree the latest of the leaves and node kinds that it got from this folder."""
        leaves, kinds = dict(tree.host.leaves or {}), {kind.name: kind for kind in tree.kinds}
        is_outdated = any(id(used) in self._retired for used in (*leaves.values(), *kinds.values()))
        if not (is_outdated or tree in self._trees):
            return
        latest_leaves, latest_kinds = self.leaves | self.latest(leaves), self.kinds | self.latest(kinds)
        tree.kinds = tuple(latest_kinds.values())
        if latest_leaves != leaves or latest_kinds != kinds:
            definition = tree.definition.rewritten(
                lambda node: replace(node, kind=latest_kinds.get(node.kind.name, node.kind))
            )
            tree.reload(Tree(definition, latest_leaves, tree.host.functions))

    def _before_step(self, world: World) -> None:
        watch = self._watches[world]
        if not watch.is_on:
            return
        if time.monotonic() >= watch.next_look:
            self.refresh()
            watch.next_look = time.monotonic() + watch.interval
        if watch.applied != self.generation:
            watch.applied = self.generation
            self._update_world(world)

    def _successor(self, member: Any) -> Any:
        return self.members[self._retired[id(member)][1]] if id(member) in self._retired else member

    def _update_world(self, world: World) -> None:
        world.processors.update(self.processors)
        classes = self.modules
        offered = self._watches[world].offered
        for name in sorted(_offering(classes) - offered):
            offered.add(name)
            for actor in world.actors:
                with self._reporting():
                    if name not in actor and classes[name].suits(actor):
                        actor.add(classes[name]())
        for actor in world.actors_with_modules():
            for module in list(actor.modules.values()):
                if (latest := self._successor(type(module))) is not type(module):
                    with self._reporting():
                        _upgrade(actor, module, latest)
            with self._reporting():
                _supply(actor, classes)
            for module in list(actor.modules.values()):
                with self._reporting():
                    module.code_reloaded(self)

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """Report a fault once, however many actors meet it."""
        try:
            yield
        except Exception as raised:
            error = self._scripts.located(raised, self.folder)
            if str(error) not in self._reported:
                self._reported.add(str(error))
                self.on_error(error)


def _offering(classes: Mapping[str, type[Module]]) -> set[str]:
    """The modules that define `suits`. No other is worth a walk through all the actors."""
    return {name for name, kind in classes.items() if not is_ours(kind.suits)}


def _upgrade(actor: Actor, module: Module, latest: type[Module]) -> None:
    """Change a module's class in place, so that its state and all references to it are kept."""
    if module.actor is not actor:
        return
    if not (isinstance(latest, type) and issubclass(latest, Module) and latest.name == type(module).name):
        raise Error(f"the running module {module.name} has lost its name or its base class", "put that back")
    old, attributes = type(module), dict(vars(module))
    additions = vars(latest()) if needs_no_arguments(latest) else {}

    def become(kind: type[Module]) -> None:
        module.__class__ = kind
        for name in additions.keys() - attributes.keys():
            setattr(module, name, additions[name])

    actor.restart(module, partial(become, latest), partial(become, old))


def _supply(actor: Actor, classes: dict[str, type[Module]]) -> None:
    """Add the missing modules that others wait for, where the folder has a version that will do."""
    while missing := [
        classes[needed]
        for name in actor.waiting
        for needed, version in actor[name].dependencies.items()
        if needed not in actor
        and needed in classes
        and satisfies(classes[needed].version, version)
        and needs_no_arguments(classes[needed])
    ]:
        actor.add(missing[0]())
