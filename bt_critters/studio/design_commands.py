"""The commands of the design screens. A design goes into the running game, or into the file of templates."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import TYPE_CHECKING, Any

from bt_critters.base.errors import Error
from bt_critters.studio.commands import Commands, Job, Short
from bt_critters.studio.designing import totals_of, workshops_of, written
from bt_critters.studio.programs import ProgramFile, Templates

if TYPE_CHECKING:
    from bt_critters.components.catalogue import Catalogue
    from bt_critters.components.workshop import Workshop


class DesignCommands(Commands):
    def design(self, template: Short, values: dict[str, bool | int | float | str | None]) -> None:
        self._workspace.catch_up()
        self._workspace.designer.choose(template, values)
        self._session.touch()

    def write_design(self, name: Short, parts: dict[str, int] | None = None) -> str:
        """Add the design on show, or with `parts` a body, to the draft of the last file of templates."""
        templates, designer = self._templates(), self._workspace.designer
        catalogue = _scratch(designer.catalogue)
        if parts is None:
            catalogue.design(_named(name), designer.template, **designer.design()["values"])
        else:
            catalogue.plan(_named(name), parts)
        document = self._editor.documents.find(list(templates.sources)[-1])
        section, value = ("designs", designer.design()) if parts is None else ("bodies", parts)
        self._editor.documents.change({document.key: written(document.parsed, section, _named(name), value)})
        self._workspace.follow_edit()
        return f"Added to {document.describe()['label']}. Save it in the editor."

    def add_design(self, name: Short, workshop: int | None = None) -> Job:
        """Put the design on show into the game. `workshop` is the actor that is to research it."""
        self._templates()
        design = self._workspace.designer.design()
        shown = self._workspace.designer.shown or {}

        def add(catalogue: Catalogue, shop: Workshop | None) -> str:
            live = catalogue.template(design["template"]).preview(design["values"])
            if any(live[key] != shown.get(key) for key in live.keys() - {"properties", "description"}):
                raise Error("the game has other templates than the editor; start it afresh, or undo the edit")
            made = catalogue.design(_named(name), design["template"], **design["values"])
            if shop:
                shop.queue_research(made)
            return f"`{made.name}` is in the game" + (
                f", and {shop.actor.label} will research it." if shop else "."
            )

        return self._in_the_game(add, workshop)

    def ship_totals(self, parts: dict[str, int]) -> Job:
        edited = self._workspace.designer.catalogue
        is_live = self._session.subject.world is not None
        return self._in_the_game(
            lambda catalogue, _: totals_of(catalogue if is_live else _scratch(edited), parts)
        )

    def add_ship(self, name: Short, parts: dict[str, int]) -> Job:
        def plan(catalogue: Catalogue, _: Workshop | None) -> str:
            return f"`{catalogue.plan(_named(name), parts).name}` is in the game."

        return self._in_the_game(plan)

    def order(self, name: Short, workshop: int) -> Job:
        """Have a workshop research a design or a ship or, once that is done, build one."""

        def queue(catalogue: Catalogue, shop: Workshop | None) -> str:
            assert shop
            if (product := catalogue.find(name)).unresearched:
                shop.queue_research(product)
                return f"{shop.actor.label} will research `{name}`."
            shop.queue_build(product)
            obstacle = shop.obstacle(product)
            return f"{shop.actor.label} will build `{name}`" + (f", but {obstacle}." if obstacle else ".")

        return self._in_the_game(queue, workshop)

    def _templates(self) -> ProgramFile:
        found = next((it for it in self._editor.programs if isinstance(it, Templates)), None)
        if found is None or not (shown := self._workspace.designer.shown):
            raise Error("there are no templates here; open a file of them")
        if shown["problem"]:
            raise Error(shown["problem"])
        return found

    def _in_the_game(
        self, work: Callable[[Catalogue, Workshop | None], Any], actor: int | None = None
    ) -> Job:
        def job() -> Any:
            subject = self._session.subject
            if subject.catalogue is None:
                raise Error("there are no templates here; open a file of them")
            shops = workshops_of(subject.world, subject.catalogue)
            if actor is not None and actor not in shops:
                raise Error("that workshop has gone; choose another")
            return work(subject.catalogue, None if actor is None else shops[actor])

        return self._session.ask(job)


def _scratch(catalogue: Catalogue | None) -> Catalogue:
    """One in which designs can be tried."""
    assert catalogue
    twin = copy(catalogue)
    twin.designs, twin.bodies = dict(catalogue.designs), dict(catalogue.bodies)
    return twin


def _named(name: str) -> str:
    if not name.strip():
        raise Error("it needs a name")
    return name.strip()
