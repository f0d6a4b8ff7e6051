"""A feature: the code behind one attribute of a template."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

from bt_critters.base.errors import Error, suggest
from bt_critters.worlds.module import Module
from bt_critters.worlds.offers import offers_of

if TYPE_CHECKING:
    from bt_critters.components.designs import Component
    from bt_critters.worlds.actor import Actor


class Feature:
    """Subclass this, named as the attribute. Its data attributes are the fields that templates give.

    An instance is a *part*: those fields for one installed `component`, with that component's `state`.
    `modules` are on an actor for as long as it has any such part. `totals` names what `recalculate`
    gives. Each new component starts with a copy of `initial_state`.
    """

    modules: ClassVar[Sequence[type[Module]]] = ()
    totals: ClassVar[Sequence[str]] = ()
    initial_state: ClassVar[Mapping[str, Any]] = {}
    name: ClassVar[str]
    component: Component

    def __init__(self, component: Component, fields: Mapping[str, Any]) -> None:
        vars(self).update(fields, component=component)

    @property
    def state(self) -> dict[str, Any]:
        """The component's own data, which goes wherever it does."""
        return self.component.state

    @classmethod
    def recalculate(cls, actor: Actor, parts: Sequence[Self]) -> Mapping[str, float] | None:
        """The totals for these parts, from scratch. It is called with none once the last is removed.

        By default each total is the sum of the field with its name.
        """
        return {name: sum(getattr(part, name) for part in parts) for name in cls.totals}


def check_fields(feature: type[Feature], name: str, given: Mapping[str, object]) -> None:
    fields = offers_of(feature, Feature)
    for key in sorted(given.keys() - fields.keys()):
        fix = suggest(key, fields, "" if fields else "declare it in the class")
        raise Error(f"the feature {name} has no field `{key}`", fix)
    for key in fields:
        if key not in given and not hasattr(feature, key):
            raise Error(f"the feature {name} needs the field `{key}`", f"add `{key}:` with its formula")
    if isinstance(feature.totals, str):
        raise Error(f"{name}.totals must be a list of names", f"write `totals = ({feature.totals!r},)`")
