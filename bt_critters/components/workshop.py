"""The module that researches designs and builds them, a step's worth of effort at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.base.numbers import whole
from bt_critters.components.body import Components, tidy
from bt_critters.components.catalogue import Catalogue
from bt_critters.components.designs import Body, Component, Design
from bt_critters.components.template import is_number
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.module import Module, action, sensor
from bt_critters.worlds.saving.saveable import Saveable

Buildable = Design | Body | str


@dataclass(eq=False)
class Job(Saveable):
    """An order for `count` more of something."""

    product: Design | Body
    count: int
    install: bool


class Workshop(Module):
    """Trees call `research` and `build` on each tick. Python can queue the same work, which is done in `act`.

    The rates are points per unit of time, and are shared by all that a step asks for.
    """

    name = "Workshop"
    dependencies = {"Components": (1, 0, 0)}  # noqa: RUF012
    research_rate = 1.0
    build_rate = 1.0

    def __init__(self, /, **settings: Any) -> None:
        super().__init__(**settings)
        self.research_queue: list[Design | Body] = []
        self.build_queue: list[Job] = []
        self.under_way: dict[Design | Body, float] = {}  # Paid for, with the work done so far.
        self.last_built: Component | Actor | None = None
        self._spent = {"research": 0.0, "build": 0.0}
        for kind in self._spent:
            self._rate(kind)

    @action
    def research(self, design: Buildable) -> Status:
        """Work on a design, or on those in a body, until researched. Progress is kept across halts."""
        for part in self._hold.catalogue.find(design).unresearched:
            part.research_done = self._work("research", part.research_done, part.research)
            if not part.is_researched:
                return RUNNING
        return SUCCESS

    @action
    def build(self, design: Buildable, install: bool = False) -> Status:
        """Build one into the cargo, or a body as a new actor. Fails if unresearched, or short of materials.

        The materials are spent at the start. A halted build carries on when it is next asked for.
        """
        product = self._hold.catalogue.find(design)
        if product not in self.under_way and (
            product.unresearched or not self._hold.spend(product.materials)
        ):
            return FAILURE
        self.under_way[product] = self._work("build", self.under_way.get(product, 0), product.build)
        if self.under_way[product] < product.build:
            return RUNNING
        del self.under_way[product]
        self._deliver(product, install)
        return SUCCESS

    @action
    def cancel(self, design: Buildable) -> bool:
        """Drop the orders for a design, and get back the materials of one that is under way."""
        product = self._hold.catalogue.find(design)
        was_wanted = product in self.under_way or any(job.product is product for job in self.build_queue)
        self.build_queue = [job for job in self.build_queue if job.product is not product]
        if self.under_way.pop(product, None) is not None:
            for name, amount in product.materials.items():
                self._hold.add_material(name, amount)
        return was_wanted

    @sensor
    def obstacle(self, design: Buildable) -> str:
        """Why this cannot be built now; empty if it can."""
        product = self._hold.catalogue.find(design)
        if product in self.under_way:
            return ""
        reasons = [f"`{part.name}` is not researched" for part in product.unresearched]
        for name, amount in product.materials.items():
            if (stock := self._hold.material(name)) < tidy(amount):
                reasons.append(f"it needs {amount:g} {name}, and has {stock:g}")
        return ", ".join(reasons)

    @sensor
    def can_build(self, design: Buildable) -> bool:
        """Whether it is researched, and the materials are in stock."""
        return not self.obstacle(design)

    def queue_research(self, design: Buildable) -> None:
        self.research_queue.append(self._hold.catalogue.find(design))

    def queue_build(self, design: Buildable, count: int = 1, install: bool = False) -> None:
        """Orders are worked on in turn. One that is short of materials waits, and lets later ones pass."""
        product = self._hold.catalogue.find(design)
        if missing := ", ".join(f"`{part.name}`" for part in product.unresearched):
            raise Error(f"`{product.name}` cannot be built yet", f"first research {missing}")
        if whole(count, "a count", 0):
            self.build_queue.append(Job(product, count, install))

    def act(self) -> None:
        while self.research_queue and self.research(self.research_queue[0]) is SUCCESS:
            del self.research_queue[0]
        if self.build_queue:
            self._work_on_orders()
        self._spent = {"research": 0.0, "build": 0.0}

    def summary(self) -> dict[str, Any]:
        return {
            "under_way": {product.name: done for product, done in self.under_way.items()},
            "orders": [[job.product.name, job.count] for job in self.build_queue],
        }

    @property
    def _hold(self) -> Components:
        if not self.references:
            raise Error(f"this Workshop {self.why_waiting()}", "add it and bt.Components to one actor")
        hold: Components = self.references["Components"]
        return hold

    def _work_on_orders(self) -> None:
        for job in list(self.build_queue):
            while job.count and (self._effort_left("build") or not job.product.build):
                if self.build(job.product, job.install) is not SUCCESS:
                    break
                job.count -= 1
        self.build_queue = [job for job in self.build_queue if job.count]

    def _rate(self, kind: str) -> float:
        rate: float = getattr(self, f"{kind}_rate")
        if not (is_number(rate) and rate >= 0):
            raise Error(
                f"a Workshop's {kind}_rate cannot be {rate!r:.40}", "use a number that is not negative"
            )
        return rate

    def _effort_left(self, kind: str) -> float:
        return max(0, self._rate(kind) * (1 if self.world is None else self.world.dt) - self._spent[kind])

    def _work(self, kind: str, done: float, needed: float) -> float:
        """The work done after using what is left of this step's effort."""
        effort = min(self._effort_left(kind), needed - done)
        self._spent[kind] += effort
        return needed if done + effort >= needed * (1 - 1e-9) else done + effort

    def _deliver(self, product: Design | Body, install: bool) -> None:
        catalogue = self._hold.catalogue
        if isinstance(product, Design):
            self.last_built = self._hold.stow(catalogue.make(product))
            if install:
                self._hold.install(self.last_built)
            return
        parts = [design for design, count in product.parts.items() for _ in range(count)]
        self.last_built = Actor(Components(catalogue, installed=parts), name=product.name)
        if self.world is not None:
            self.world.add(self.last_built)


SAVEABLE: dict[str, type] = {
    kind.__name__: kind for kind in (Components, Workshop, Catalogue, Design, Body, Component, Job)
}
