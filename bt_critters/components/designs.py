"""What is made from templates: designs, bodies planned from them, and the components that get built."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bt_critters.worlds.saving.saveable import Saveable

if TYPE_CHECKING:
    from bt_critters.components.body import Components


@dataclass(eq=False, repr=False)
class Design(Saveable):
    """A template with its properties chosen. Its figures are fixed, and all its components share them."""

    name: str
    template: str
    values: dict[str, Any]
    figures: dict[str, Any]
    mass: float
    research: float
    build: float
    materials: dict[str, float]
    attributes: dict[str, Any]
    research_done: float = 0

    def __repr__(self) -> str:
        return f"<Design {self.name!r}>"

    @property
    def is_researched(self) -> bool:
        return self.research_done >= self.research

    @property
    def unresearched(self) -> list[Design]:
        """What must be researched before this can be built."""
        return [] if self.is_researched else [self]


@dataclass(eq=False)
class Body(Saveable):
    """The plan of a whole actor: how many it has of each design. Those need no research until it is built."""

    name: str
    parts: dict[Design, int]

    @property
    def mass(self) -> float:
        return sum(design.mass * count for design, count in self.parts.items())

    @property
    def build(self) -> float:
        return sum(design.build * count for design, count in self.parts.items())

    @property
    def materials(self) -> dict[str, float]:
        needed: Counter[str] = Counter()
        for design, count in self.parts.items():
            needed.update({name: amount * count for name, amount in design.materials.items()})
        return dict(needed)

    @property
    def unresearched(self) -> list[Design]:
        return [design for design in self.parts if not design.is_researched]


@dataclass(eq=False)
class Component(Saveable):
    """One built thing. Its `state` stays with it, installed or not. `holder` is whoever has it now."""

    design: Design
    number: int
    state: dict[str, Any] = field(default_factory=dict)
    holder: Components | None = field(default=None, repr=False)
