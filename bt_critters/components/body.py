"""The module that holds an actor's components and materials, and keeps its totals."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from bt_critters.agents.code import Code
from bt_critters.base.errors import Error, suggest
from bt_critters.components.designs import Component, Design
from bt_critters.components.template import is_number
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.module import Module, action, sensor
from bt_critters.worlds.offers import Offer

if TYPE_CHECKING:
    from bt_critters.components.catalogue import Catalogue
    from bt_critters.worlds.loading.loader import CachedLoader

Wanted = Component | Design | str


def tidy(amount: float) -> float:
    """Ten lots of 0.1 must make exactly 1, or a job would lack a speck of steel or a step of work."""
    return amount if isinstance(amount, int) else float(f"{amount:.12g}")


class Components(Module):
    """Trees read each total as `Components.name`. Actions take a component or its design, and answer
    False if there is none to be had. `installed` and `cargo` name the designs that the actor starts with.
    """

    name = "Components"

    def __init__(
        self,
        catalogue: Catalogue,
        installed: Iterable[Design | str] = (),
        cargo: Iterable[Design | str] = (),
        materials: Mapping[str, float] | None = None,
    ) -> None:
        installed, cargo = installed or (), cargo or ()
        are_lists = all(
            isinstance(each, Iterable) and not isinstance(each, str | Mapping) for each in (installed, cargo)
        )
        if not (are_lists and isinstance(materials or {}, Mapping)):
            raise Error(
                "these settings have the wrong form", "write `cargo: [drill]`, `materials: {steel: 5}`"
            )
        self.catalogue = catalogue
        self.installed = [self._held(catalogue.make(design)) for design in installed]
        self.cargo = [self._held(catalogue.make(design)) for design in cargo]
        self.materials: dict[str, float] = {}
        self.totals = dict(catalogue.empty_totals)
        self._features_in_use: list[str] = []
        self._modules_added: list[str] = []
        for material, amount in (materials or {}).items():
            self.add_material(material, amount)

    def offers(self) -> Mapping[str, Offer]:
        return self.catalogue.offers

    def initialize(self) -> None:
        self.recalculate()

    def shutdown(self) -> None:
        self._apply([])

    def joined_world(self) -> None:
        for name, processor in self.catalogue.processors.items():
            self.world.processors.setdefault(name, processor)

    def code_reloaded(self, loader: CachedLoader) -> None:
        in_use = self.catalogue.features | self.catalogue.processors
        if (latest := loader.latest(in_use)) != in_use:
            self.catalogue.use(Code(latest))
        self.recalculate()

    def summary(self) -> dict[str, Any]:
        return {
            "installed": [component.design.name for component in self.installed],
            "cargo": [component.design.name for component in self.cargo],
            "materials": self.materials,
            "totals": self.totals,
        }

    @property
    def modules_added(self) -> list[str]:
        """The names of the modules that are on the actor only for its components' features."""
        return list(self._modules_added)

    @property
    @sensor
    def mass(self) -> float:
        """The mass of all that is installed."""
        return sum(component.design.mass for component in self.installed)

    @property
    @sensor
    def cargo_mass(self) -> float:
        """The mass of the components in the cargo."""
        return sum(component.design.mass for component in self.cargo)

    @sensor
    def has(self, design: Wanted) -> int:
        """How many of this design are installed."""
        return len(self._matching(self.installed, design))

    @sensor
    def carries(self, design: Wanted) -> int:
        """How many of this design are in the cargo."""
        return len(self._matching(self.cargo, design))

    @sensor
    def material(self, name: str) -> float:
        """How much of this material is in stock."""
        return self.materials.get(name, 0)

    @sensor
    def researched(self, design: str) -> bool:
        """Whether this design, or every design in this body, is researched."""
        return not self.catalogue.find(design).unresearched

    @action
    def install(self, component: Wanted) -> bool:
        """Install a component from the cargo."""
        return self._move(component, self.cargo, self.installed)

    @action
    def uninstall(self, component: Wanted) -> bool:
        """Put an installed component into the cargo."""
        return self._move(component, self.installed, self.cargo)

    @action
    def give(self, component: Wanted, to: Actor | str | int) -> bool:
        """Hand a component from the cargo to another actor, given as itself, its name or its id."""
        found, receiver = self._matching(self.cargo, component), self._hold_of(to)
        if not (found and receiver):
            return False
        receiver._check_fits(found[0])
        self.cargo.remove(found[0])
        receiver.cargo.append(receiver._held(found[0]))
        return True

    @action
    def take(self, component: Wanted, source: Actor | str | int) -> bool:
        """Take a component from another actor's cargo."""
        giver = self._hold_of(source)
        return giver is not None and giver.give(component, self.actor)

    @action
    def give_material(self, name: str, amount: float, to: Actor | str | int) -> bool:
        """Hand over an amount of a material, if there is that much."""
        receiver = self._hold_of(to)
        if receiver is None or not self.spend({name: amount}):
            return False
        receiver.add_material(name, amount)
        return True

    def add_material(self, name: str, amount: float) -> None:
        self.materials[name] = tidy(self.material(name) + _checked_amount(name, amount))

    def spend(self, amounts: Mapping[str, float]) -> bool:
        """Use up all of these materials, or none."""
        if any(self.material(name) < tidy(_checked_amount(name, amount)) for name, amount in amounts.items()):
            return False
        for name, amount in amounts.items():
            self.materials[name] = tidy(self.material(name) - tidy(amount))
        return True

    def stow(self, component: Component) -> Component:
        """Put a component that no actor has into the cargo."""
        if component.holder is not None:
            raise Error(f"this `{component.design.name}` is already on an actor", "use give()")
        self._check_fits(component)
        self.cargo.append(self._held(component))
        return component

    def discard(self, component: Wanted) -> Component | None:
        """Take a component out of the cargo, and return it."""
        for found in self._matching(self.cargo, component):
            self.cargo.remove(found)
            found.holder = None
            return found
        return None

    def parts(self, feature: str) -> list[Any]:
        """An instance of the Feature for each installed component that has it."""
        if feature not in self.catalogue.features:
            fix = suggest(feature, self.catalogue.features, "pass its code to the catalogue")
            raise Error(f"there is no feature `{feature}`", fix)
        return self._parts(feature, self.installed)

    def recalculate(self) -> None:
        """Work out the totals and modules from scratch. Call this when state that they use changes."""
        self._apply(self.installed)

    def _apply(self, installed: list[Component]) -> None:
        if self.actor is None:
            return
        totals, features = dict(self.catalogue.empty_totals), self.catalogue.features
        in_use: dict[str, None] = {}
        for component in installed:
            for name, value in component.design.attributes.items():
                if isinstance(value, dict):
                    in_use[name] = None
                else:
                    totals[name] += value
        needed = {kind.name: kind for kind in self.catalogue.modules_for(each.design for each in installed)}
        # Noted first, so that a failure part of the way can be undone.
        self._features_in_use = list(dict.fromkeys([*self._features_in_use, *in_use]))
        self._add_modules(needed)
        for name in self._features_in_use:
            given = features[name].recalculate(self.actor, self._parts(name, installed)) or {}
            for total, value in given.items():
                if total not in features[name].totals:
                    raise Error(f"{name}.recalculate() gave `{total}`", f"list that in {name}.totals")
                totals[total] += value if name in in_use else 0
        self.totals, self._features_in_use = totals, list(in_use)
        for name in [name for name in reversed(self._modules_added) if name not in needed]:
            self._modules_added.remove(name)
            if name in self.actor:
                self.actor.remove(name)

    def _add_modules(self, needed: Mapping[str, type[Module]]) -> None:
        """A module that the actor has of its own is left alone, now and when the component goes."""
        for name, kind in needed.items():
            if name not in self.actor:
                takes_over_later = name in self.actor.modules
                self.actor.add(kind())
                self._modules_added = list(dict.fromkeys([*self._modules_added, name]))
                if takes_over_later:
                    self.world.between_steps(self.recalculate)

    def _parts(self, feature: str, components: list[Component]) -> list[Any]:
        kind = self.catalogue.features[feature]
        return [
            kind(component, fields)
            for component in components
            if (fields := component.design.attributes.get(feature)) is not None
        ]

    def _move(self, wanted: Wanted, source: list[Component], target: list[Component]) -> bool:
        found = self._matching(source, wanted)
        if not found:
            return False
        place = source.index(found[0])
        target.append(source.pop(place))
        try:
            self.recalculate()
        except Exception:
            source.insert(place, target.pop())
            self.recalculate()
            raise
        return True

    def _matching(self, components: list[Component], wanted: Wanted) -> list[Component]:
        if isinstance(wanted, Component):
            return [wanted] if wanted in components else []
        # A component from another side's catalogue is known by its design's name too.
        found = [component for component in components if wanted in (component.design, component.design.name)]
        if not found:
            self.catalogue.find_design(wanted)
        return found

    def _held(self, component: Component) -> Component:
        component.holder = self
        return component

    def _check_fits(self, component: Component) -> None:
        for name, value in component.design.attributes.items():
            if name not in (
                self.catalogue.features if isinstance(value, dict) else self.catalogue.empty_totals
            ):
                raise Error(
                    f"`{component.design.name}` has the attribute `{name}`, which this catalogue lacks",
                    "load both catalogues from the same templates",
                )

    def _hold_of(self, other: Actor | str | int) -> Components | None:
        """None for an actor that has left, or has no Components."""
        actor = other if isinstance(other, Actor) else None
        if not isinstance(other, Actor) and self.world is not None:
            actor = self.world.find_actor(other)
        if actor is None or self.name not in actor or (self.world is not None and actor not in self.world):
            return None
        hold: Components = actor[self.name]
        return hold


def _checked_amount(name: str, amount: float) -> float:
    if not (is_number(amount) and amount >= 0):
        raise Error(f"the amount of `{name}` cannot be {amount!r:.40}", "use a number that is not negative")
    return amount
