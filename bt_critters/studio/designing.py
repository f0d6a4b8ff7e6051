"""The design screens: a component from a template, and a ship from components."""

from __future__ import annotations

from copy import copy
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error, Source
from bt_critters.language.yaml.writer import spell_data
from bt_critters.studio.editing.splices import Piece, Text

if TYPE_CHECKING:
    from bt_critters.components.catalogue import Catalogue
    from bt_critters.components.workshop import Workshop
    from bt_critters.worlds.world import World


class Designer:
    """It works from the templates as the editor has them. For the server's thread only.

    `values` holds only what the user has chosen, so that the other properties follow their defaults.
    """

    def __init__(self) -> None:
        self.catalogue: Catalogue | None = None
        self.template, self.values = "", dict[str, Any]()
        self.shown: dict[str, Any] | None = None
        self._fault = ""

    def read(self, sources: list[Source]) -> None:
        """While an edit has errors, the last good templates stay, and the screen says so."""
        if not sources:
            self.catalogue = self.shown = None
            return
        from bt_critters.components.catalogue import Catalogue

        try:
            self.catalogue, self._fault = Catalogue(sources, None, on_trust=True), ""
        except Error as error:
            self._fault = f"The templates have an error: {error.message}"
        if self.catalogue and (names := list(self.catalogue.templates)):
            name = self.template if self.template in names else names[0]
            known = self.catalogue.templates[name].properties.keys() if name == self.template else set()
            self.choose(name, {key: value for key, value in self.values.items() if key in known})

    def choose(self, name: str, values: dict[str, Any]) -> None:
        """If a formula fails at these values, the controls stay and the figures give way to the error."""
        if self.catalogue is None:
            raise Error("there are no templates here; open a file of them")
        template, problem = self.catalogue.template(name), self._fault
        try:
            shown = template.preview(values)
        except Error as error:
            if not values.keys() <= template.properties.keys():
                raise
            shown = self.shown if self.shown and name == self.template else {"properties": {}}
            asked = {
                key: it | {"value": values.get(key, it["value"])} for key, it in shown["properties"].items()
            }
            shown, problem = (
                {"template": name, "description": template.description, "properties": asked},
                error.message,
            )
        self.template, self.values = name, values
        self.shown = shown | {
            "templates": list(self.catalogue.templates),
            "chosen": values,
            "problem": problem,
        }
        self.shown["yaml"] = f"  {spell_data(f'my_{name}')}: {spell_data(self.design())}"

    def design(self) -> dict[str, Any]:
        """The design on show, as it is written under `designs`."""
        properties = self.shown["properties"] if self.shown else {}
        return {"template": self.template, "values": {key: it["value"] for key, it in properties.items()}}


def written(text: Text, section: str, name: str, value: object) -> str:
    """A file of templates with one more design or body."""
    if (entry := text.root.word(section)) is None:
        text = text.inserted((), len(text.root.entries), Piece(""), section)
    route = (entry.name if entry else section,)
    return text.inserted(route, len(text.at(route).entries), Piece(spell_data(value)), spell_data(name)).text


def workshops_of(world: World | None, catalogue: Catalogue) -> dict[int, Workshop]:
    """By their actors' ids."""
    from bt_critters.components.workshop import Workshop

    actors = world.actors_with_modules() if world else ()
    running = ((actor, it) for actor in actors for it in actor.running if isinstance(it, Workshop))
    return {actor.id or 0: it for actor, it in running if actor["Components"].catalogue is catalogue}


def describe_yard(catalogue: Catalogue, workshops: dict[int, Workshop]) -> dict[str, Any]:
    """What has been designed, how far its research has come, and who could work on it."""
    return {
        "designs": [
            {
                "name": it.name,
                "template": it.template,
                "mass": it.mass,
                "research": it.research,
                "done": it.research_done,
            }
            for it in catalogue.designs.values()
        ],
        "bodies": {
            name: {part.name: n for part, n in it.parts.items()} for name, it in catalogue.bodies.items()
        },
        "workshops": [[number, it.actor.label] for number, it in workshops.items()],
    }


def totals_of(catalogue: Catalogue, parts: dict[str, int]) -> dict[str, Any]:
    """Those of a ship with so many of each design. It is put together outside the world, and thrown away."""
    from bt_critters.components.body import Components
    from bt_critters.worlds.actor import Actor

    scratch = copy(catalogue)
    scratch.bodies = {}
    body = scratch.plan("this ship", parts)
    designs = [design for design, count in body.parts.items() for _ in range(count)]
    described = {"mass": body.mass, "build": body.build, "materials": body.materials}
    described["research"] = sum(it.research - it.research_done for it in body.unresearched)
    unknown = {name for it in body.parts for name, value in it.attributes.items() if isinstance(value, dict)}
    unknown -= catalogue.features.keys()
    totals: dict[str, float] = {}
    for name, value in (
        pair for it in designs for pair in it.attributes.items() if not isinstance(pair[1], dict)
    ):
        totals[name] = totals.get(name, 0) + value
    if not unknown:
        Actor(hold := Components(scratch, installed=designs))
        totals = hold.totals
    return described | {"totals": totals, "unknown": sorted(unknown)}
