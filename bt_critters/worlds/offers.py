"""What a module offers to trees and brains: actions, sensors and settings."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from bt_critters.base.signatures import annotations_of

if TYPE_CHECKING:
    from bt_critters.worlds.module import Module

Member = TypeVar("Member")
Kind = Literal["action", "sensor", "setting"]

_MARK = "_offered_as"
DATA = (bool, int, float, str, list, tuple, dict, type(None))


def action(method: Member) -> Member:
    """Offer a method, a generator method or a nested `Action` class as `do: Module.name(...)`."""
    setattr(method, _MARK, "action")
    return method


def sensor(method: Member) -> Member:
    """Offer a method or a property as `Module.name`, or as `Module.name(...)` if it takes arguments."""
    setattr(method.fget if isinstance(method, property) else method, _MARK, "sensor")
    return method


@dataclass(frozen=True, eq=False)
class Offer:
    """`call(module, ...)` reads or runs it, unless it is an Action class. `write(module, value)` sets it."""

    kind: Kind
    call: Callable[..., Any]
    write: Callable[[Any, Any], object] | None = None
    description: str = ""
    member: str = ""  # The method or property behind `call`, which an edit to the class may replace.
    is_property: bool = False
    leaves: dict[str, Any] = field(default_factory=dict, repr=False)  # As trees call it, by module name.

    def bind(self, module: object) -> BoundOffer:
        call = self.call if isinstance(self.call, type) else partial(self.call, module)
        return BoundOffer(self.kind, call, self.write and partial(self.write, module), self.description)


class BoundOffer(NamedTuple):
    """An offer of one module: `call(...)` reads or runs it, and `write(value)`, if not None, sets it."""

    kind: Kind
    call: Callable[..., Any]
    write: Callable[[Any], object] | None
    description: str


def find_offer(module: Module, name: str) -> Offer | None:
    """Any public attribute can be read too: one that is None today may hold an actor or a vector tomorrow."""
    if offer := module.offers().get(name):
        return offer
    return setting(name) if name in vars(module) and not name.startswith("_") else None


def offers_of(owner: type, base: type) -> dict[str, Offer]:
    """The decorated members and public data attributes that `owner` has beyond those of `base`."""
    kinds: dict[str, Kind] = {}
    members: dict[str, Any] = {}
    for ancestor in reversed(owner.__mro__):
        declared = dict.fromkeys(annotations_of(ancestor).keys() - members.keys()) | dict(vars(ancestor))
        for name, member in sorted(declared.items()):
            if name.startswith("_") or hasattr(base, name) or name in annotations_of(base):
                continue
            members[name] = member
            if isinstance(member, DATA):
                kinds[name] = "setting"
            elif mark := getattr(member.fget if isinstance(member, property) else member, _MARK, None):
                kinds[name] = mark
    return {name: _offer(name, kind, members[name]) for name, kind in kinds.items()}


def _offer(name: str, kind: Kind, member: Any) -> Offer:
    description = (inspect.getdoc(member) or "").partition("\n")[0]
    if isinstance(member, property) and member.fget:
        kind = "sensor" if kind == "setting" else kind
        return Offer(kind, member.fget, member.fset, description, name, is_property=True)
    if kind != "setting" and callable(member):
        return Offer(kind, member, None, description, name)
    return setting(name)


@cache
def setting(name: str) -> Offer:
    return Offer("setting", attrgetter(name), lambda module, value: setattr(module, name, value))
