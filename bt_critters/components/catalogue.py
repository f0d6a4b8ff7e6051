"""A catalogue: templates, the features behind their attributes, and one side's designs and research."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

from bt_critters.agents.code import Code, as_code
from bt_critters.base.errors import AsksForCode, Error, FileError, Findings, Source, placed_at, suggest
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.components.designs import Body, Component, Design
from bt_critters.components.features import Feature, check_fields
from bt_critters.components.template import COSTS, Template
from bt_critters.worlds.module import Module
from bt_critters.worlds.offers import Offer
from bt_critters.worlds.saving.saveable import Saveable

MAX_BODY_PARTS = 10_000


class Catalogue(Saveable):
    """Made by `load` or `loads`. Actors that share a catalogue share its designs and research."""

    def __init__(self, sources: Iterable[Source], code: object, on_trust: bool = False) -> None:
        """With `on_trust`, attributes are not checked against features."""
        from bt_critters.components.template_file import read_templates

        self.sources = list(sources)
        self.templates: dict[str, Template] = {}
        self.designs: dict[str, Design] = {}
        self.bodies: dict[str, Body] = {}
        self._built = 0
        findings = Findings()
        files = [read_templates(source, findings) for source in self.sources]
        for template, position in (pair for file in files for pair in file.templates):
            if self.templates.setdefault(template.name, template) is not template:
                findings.add(
                    FileError(position, f"another file has a template `{template.name}`", "rename one")
                )
        findings.raise_errors()
        for name, design, position in (each for file in files for each in file.designs):
            with findings.catching(), placed_at(position):
                made = self.design(name, design.template, **design.values)
                made.research_done = made.research if design.researched else 0
        findings.raise_errors()
        for name, parts, position in (each for file in files for each in file.bodies):
            with findings.catching(), placed_at(position):
                self.plan(name, parts)
        findings.raise_errors()
        self.use(as_code(code), on_trust)

    @classmethod
    def load(cls, paths: PathLike | Iterable[PathLike], code: object = None) -> Self:
        """Read one YAML or JSON file, or several. `code` holds the features and processors."""
        return cls(map(read_source, [paths] if isinstance(paths, str | os.PathLike) else paths), code)

    @classmethod
    def loads(cls, text: str, code: object = None) -> Self:
        return cls([source_from_text(text)], code)

    def use(self, code: Code, on_trust: bool = False) -> None:
        """Take the features and processors from `code`, provided that they fit the templates."""
        from bt_critters.components.body import Components

        features, findings = code.subclasses(Feature), Findings()
        totals: dict[str, float] = {}
        for template in self.templates.values():
            for name, attribute in template.attributes.items():
                with findings.catching(), placed_at(template.positions[name]):
                    if on_trust and isinstance(attribute, dict):
                        continue
                    for total in _totals_of(name, attribute, features):
                        if total in Components.class_offers:
                            raise Error(f"`Components.{total}` already has a meaning", "choose another name")
                        totals[total] = 0
        findings.raise_errors()
        self.features, self.processors = features, code.processors
        self.empty_totals = totals
        self.offers = {name: _total_sensor(name) for name in totals} | dict(Components.class_offers)

    def template(self, name: str) -> Template:
        if name not in self.templates:
            raise Error(f"there is no template `{name}`", suggest(str(name), self.templates))
        return self.templates[name]

    def design(self, name: str, template: str | None = None, /, **values: Any) -> Design:
        """Make a design from `template`, by default its namesake. Other properties keep their defaults."""
        self._refuse_taken(name)
        shown = self.template(template or name).preview(values)
        if problems := [each["problem"] for each in shown["properties"].values() if each["problem"]]:
            raise Error(
                f"in the design `{name}`, {', and '.join(problems)}", "choose a value that is allowed"
            )
        chosen = {key: each["value"] for key, each in shown["properties"].items()}
        figures = {key: shown[key] for key in (*COSTS, "figures", "materials", "attributes")}
        self.designs[name] = Design(name, shown["template"], chosen, **figures)
        return self.designs[name]

    def plan(self, name: str, parts: Mapping[Any, int]) -> Body:
        """Plan a body with so many of each design, researched or not."""
        self._refuse_taken(name)
        counts = parts.values()
        if any(type(count) is not int or count < 1 for count in counts) or sum(counts) > MAX_BODY_PARTS:
            raise Error(
                f"the body `{name}` has a wrong count", f"use whole numbers from 1, {MAX_BODY_PARTS:,} in all"
            )
        self.bodies[name] = Body(name, {self.find_design(design): count for design, count in parts.items()})
        return self.bodies[name]

    def find(self, wanted: Design | Body | str) -> Design | Body:
        """The design or body with this name."""
        if isinstance(wanted, Design | Body):
            return wanted
        if found := isinstance(wanted, str) and (self.designs.get(wanted) or self.bodies.get(wanted)):
            return found
        fix = "make one from a template, under `designs:` or with catalogue.design()"
        if wanted not in list(self.templates):
            fix = suggest(str(wanted), [*self.designs, *self.bodies], fix)
        raise Error(f"there is no design `{wanted}`", fix)

    def find_design(self, wanted: Design | str) -> Design:
        found = self.find(wanted)
        if isinstance(found, Body):
            raise Error(f"`{found.name}` is a whole body", "name one of its designs")
        return found

    def make(self, design: Design | str) -> Component:
        """A component out of nothing, researched or not: for what a world starts with."""
        design = self.find_design(design)
        self._built += 1
        component = Component(design, self._built)
        for name in design.attributes:
            if name in self.features:
                component.state |= deepcopy(dict(self.features[name].initial_state))
        return component

    def modules_for(self, designs: Iterable[Design]) -> list[type[Module]]:
        """The modules that these designs' features put on an actor."""
        names = dict.fromkeys(name for design in dict.fromkeys(designs) for name in design.attributes)
        return [kind for name in names if name in self.features for kind in self.features[name].modules]

    def save_state(self) -> Any:
        sources = [[Path(source.name).name, source.text] for source in self.sources]
        return {"sources": sources, "designs": self.designs, "bodies": self.bodies, "built": self._built}

    def load_state(self, state: Any) -> None:
        self.designs, self.bodies, self._built = state["designs"], state["bodies"], state["built"]

    @classmethod
    def blank(cls, state: Any, code: Code) -> Self:
        return cls([source_from_text(text, name) for name, text in state["sources"]], code)

    def _refuse_taken(self, name: str) -> None:
        if name in self.designs or name in self.bodies:
            raise Error(f"there is already a design or body named `{name}`", "choose another name")


def _totals_of(name: str, attribute: object, features: Mapping[str, type[Feature]]) -> Iterable[str]:
    if not isinstance(attribute, dict):
        if name in features:
            raise Error(f"`{name}` is a feature", f"give its fields, as in `{name}: {{field: formula}}`")
        return [name]
    if name not in features:
        otherwise = AsksForCode(
            "define it as a subclass of bt.Feature, and pass that code (--leaves FILE.py)"
        )
        raise Error(f"there is no feature `{name}`", suggest(name, features, otherwise))
    check_fields(features[name], name, attribute)
    return features[name].totals


def _total_sensor(name: str) -> Offer:
    return Offer("sensor", lambda components: components.totals[name], None, "A total of what is installed.")
