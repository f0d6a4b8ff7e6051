"""A module: one named, versioned piece of an actor's behaviour."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

from bt_critters.base.errors import Error, suggest
from bt_critters.worlds.offers import Offer, offers_of
from bt_critters.worlds.offers import action as action
from bt_critters.worlds.offers import sensor as sensor
from bt_critters.worlds.versions import WrittenVersion

if TYPE_CHECKING:
    from bt_critters.worlds.actor import Actor
    from bt_critters.worlds.world import World


class _Default:
    """Like a property, except that a subclass or an instance may simply assign over it."""

    def __init__(self, find: Callable[[Any, type], Any]) -> None:
        self._find = find

    def __get__(self, module: Module | None, owner: type) -> Any:
        return self._find(module, owner)


def _world_of(module: Module | None, _: type) -> World | None:
    return None if module is None or module.actor is None else module.actor.world


class Module:
    """Subclass this, and override the hooks you need.

    `name` defaults to the class's. `dependencies` maps names to the least version needed, or to None for
    any; `references` maps the same names to the modules. Public data attributes of the class are
    *settings*: the constructor takes them by keyword, trees read them, and brains may write them.
    `actor` is None until the module is added, and `world` until that actor is in one.
    """

    name: str
    version: WrittenVersion = (1, 0, 0)
    dependencies: Mapping[str, WrittenVersion | None] = MappingProxyType({})
    references: Mapping[str, Any] = MappingProxyType({})
    actor: Actor
    world: World
    _class_offers: ClassVar[Mapping[str, Offer]] = {}

    if not TYPE_CHECKING:
        name = _Default(lambda _, owner: owner.__name__)
        world = _Default(_world_of)
        actor = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._class_offers = offers_of(cls, Module)

    def __init__(self, **settings: Any) -> None:
        for name, value in settings.items():
            offer = self._class_offers.get(name)
            if offer is None or offer.write is None:
                known = [name for name, offer in self._class_offers.items() if offer.write]
                fix = suggest(name, known, "" if known else "declare it in the class, with a default")
                raise Error(f"{self.name} has no setting `{name}`; {fix}")
            offer.write(self, value)

    def __repr__(self) -> str:
        return f"<Module {self.name}>"

    def initialize(self) -> None:
        """Called once all dependencies are initialised and in `references`."""

    def think(self) -> None:
        """Called on every step, before any module of any actor acts."""

    def act(self) -> None:
        """Called on every step, after all have thought."""

    def shutdown(self) -> None:
        """Undoes `initialize`. Called when this module or a dependency is removed or replaced."""

    def joined_world(self) -> None:
        """Called as soon as the module is both initialised and in a world."""

    def left_world(self) -> None:
        """Called when the actor is removed from its world, while `world` is still set."""

    def offers(self) -> Mapping[str, Offer]:
        """The actions, sensors and settings, by name. An override should return the same Offers each time."""
        return self._class_offers

    def why_waiting(self) -> str:
        """Why the module is not running; empty if it is."""
        return self.actor.waiting.get(self.name, "") if self.actor is not None else "is on no actor"

    def save_state(self) -> Any:
        """What a saved world keeps: by default every attribute but those that `initialize` wires up."""
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("actor", "references", "world") and not self._is_wiring(value)
        }

    def load_state(self, state: Any) -> None:
        """Take back what `save_state` gave. Called after `initialize`."""
        vars(self).update(state)

    def _is_wiring(self, value: object) -> bool:
        owner = getattr(value, "__self__", value)
        return any(owner is known for known in self.references.values())
