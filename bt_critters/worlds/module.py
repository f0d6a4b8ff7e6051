"""A module: one named, versioned piece of an actor's behaviour."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from bt_critters.agents.code import Code
from bt_critters.base import extensions
from bt_critters.base.errors import AsksForCode, Error, suggest
from bt_critters.worlds.offers import DATA, BoundOffer, Offer, offers_of, setting
from bt_critters.worlds.offers import action as action
from bt_critters.worlds.offers import sensor as sensor
from bt_critters.worlds.saving.saveable import Saveable
from bt_critters.worlds.versions import WrittenVersion, check_declarations

if TYPE_CHECKING:
    from bt_critters.worlds.actor import Actor
    from bt_critters.worlds.loading.loader import CachedLoader
    from bt_critters.worlds.world import World

BUILT_IN_MODULES = ("Components", "Workshop")

_WIRED = frozenset({"actor", "references", "world"})
_BOUND = (partial, BoundOffer)


# Unlike a property, these let a subclass or an instance simply assign over them.
class _ClassName:
    def __get__(self, module: Module | None, owner: type) -> str:
        return owner.__name__


class _ActorsWorld:
    def __get__(self, module: Module | None, owner: type) -> World | None:
        return None if module is None or module.actor is None else module.actor.world


class Module(Saveable):
    """Subclass this, and override the hooks you need.

    `name` defaults to the class's. `dependencies` maps names to the least version needed, or to None for
    any; `references` maps the same names to the modules. Public data attributes are *settings*:
    trees read them, brains may write them, and the constructor takes the class's own by keyword.
    `actor` is None until the module is added, and `world` until that actor is in one.
    """

    name: str
    version: WrittenVersion = (1, 0, 0)
    dependencies: Mapping[str, WrittenVersion | None] = MappingProxyType({})
    references: Mapping[str, Any] = MappingProxyType({})
    actor: Actor
    world: World
    class_offers: ClassVar[Mapping[str, Offer]] = {}
    # Each list and dict in the class body, with how it read when the class was first checked.
    _class_data: ClassVar[dict[str, tuple[object, str]] | None] = None

    if not TYPE_CHECKING:
        name = _ClassName()
        world = _ActorsWorld()
        actor = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.class_offers = offers_of(cls, Module)
        cls._class_data = None

    def __init__(self, /, **settings: Any) -> None:
        for name, value in settings.items():
            offer = self.class_offers.get(name)
            if offer is None or offer.write is None:
                known = [name for name, offer in self.class_offers.items() if offer.write]
                fix = suggest(name, known, "" if known else "declare it in the class, with a default")
                raise Error(f"{self.name} has no setting `{name}`", fix)
            offer.write(self, value)

    def __repr__(self) -> str:
        return f"<Module {self.name}>"

    @classmethod
    def suits(cls, actor: Actor) -> bool:
        """Asked once for each actor of a running world, when a loader finds this module. True adds one."""
        return False

    def initialize(self) -> None:
        """Called once all dependencies are initialised and in `references`."""

    def think(self) -> None:
        """Called on every step, before any module of any actor acts."""

    def act(self) -> None:
        """Called on every step, after all have thought."""

    def shutdown(self) -> None:
        """Undoes `initialize`. Called when this module or a dependency is removed or replaced."""

    def joined_world(self) -> None:
        """Called once, as soon as the module is both initialised and in a world."""

    def left_world(self) -> None:
        """Called when the actor is removed from its world, while `world` is still set."""

    def code_reloaded(self, loader: CachedLoader) -> None:
        """Called between steps, after a loader that is attached to the world has loaded edits."""

    def offers(self) -> Mapping[str, Offer]:
        """The actions, sensors and settings, by name. An override should return the same Offers each time."""
        own = {
            name: setting(name)
            for name, value in vars(self).items()
            if isinstance(value, DATA) and not name.startswith("_") and not hasattr(Module, name)
        }
        return {**own, **self.class_offers}

    def summary(self) -> dict[str, Any]:
        """What `bt-critters run` shows: by default, the settings."""
        settings = [name for name, offer in self.offers().items() if offer.kind == "setting"]
        return {name: getattr(self, name, None) for name in settings}

    def why_waiting(self) -> str:
        """Why the module is not running; empty if it is."""
        return self.actor.why_waiting(self.name) if self.actor is not None else "is on no actor"

    def save_state(self) -> Any:
        """What a saved world keeps: by default every attribute but the offers that `initialize` binds."""
        return {
            name: value
            for name, value in super().save_state().items()
            if name not in _WIRED and not (isinstance(value, _BOUND) and _is_bound_offer(value))
        }


def check_module(module: Module) -> None:
    """Refuse a module whose declarations are malformed, or one of whose hooks would never run."""
    check_declarations(module)
    if (kind := type(module))._class_data is None:
        _check_hooks(kind)
        data = {name: getattr(kind, name, None) for name in kind.class_offers}
        kind._class_data = {name: (it, repr(it)) for name, it in data.items() if isinstance(it, list | dict)}


def refuse_changed_class_data(kind: type[Module]) -> None:
    """State that a module keeps in its class would be missing from a save."""
    for name, (value, at_first) in (kind._class_data or {}).items():
        if repr(value) != at_first:
            raise Error(
                f"cannot save `{kind.__name__}.{name}`, which has changed, and belongs to the class",
                f"give each module its own in __init__, or call it `_{name}` to leave it out",
            )


def _check_hooks(kind: type[Module]) -> None:
    if hasattr(kind, "initialise") and kind.initialize is Module.initialize:
        raise Error(f"{kind.__name__}.initialise() would never be called", "spell it `initialize`")
    for name in ("initialize", "think", "act", "shutdown", "joined_world", "left_world", "code_reloaded"):
        hook = getattr(kind, name)
        if inspect.isgeneratorfunction(hook) or inspect.iscoroutinefunction(hook):
            raise Error(
                f"{kind.__name__}.{name}() cannot yield or be async",
                "put work that lasts several steps in a @bt.action, and call that from a tree",
            )


def _is_bound_offer(value: object) -> bool:
    if isinstance(value, partial):
        return (
            len(value.args) == 1
            and isinstance(value.args[0], Module)
            and not value.keywords
            and any(value.func in (offer.call, offer.write) for offer in value.args[0].offers().values())
        )
    return isinstance(value, BoundOffer)


def saves_attributes(holder: Saveable) -> bool:
    """Whether its state is simply its attributes, which can be put back at any time."""
    return type(holder).load_state is Saveable.load_state


def module_class(code: Code, name: str) -> type[Module]:
    """The class that a file means by `name`."""
    modules = code.subclasses(Module)
    found = (
        modules.get(name)
        or code.members.get(name)
        or (name in BUILT_IN_MODULES and extensions.installed.built_in_class(name))
    )
    if not (isinstance(found, type) and issubclass(found, Module)):
        otherwise = AsksForCode("define it as a subclass of bt.Module, and pass that code (--leaves FILE.py)")
        raise Error(f"there is no module `{name}`", suggest(name, [*modules, *BUILT_IN_MODULES], otherwise))
    return found
