"""Breakpoints, and the expressions that the user types. Those go through the tree's own compiler."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from bt_critters.agents.expression import compile_expression
from bt_critters.agents.tracing import TickTrace
from bt_critters.base.errors import Error, Source
from bt_critters.language.expressions import parse_expression
from bt_critters.language.status import FAILURE, SUCCESS
from bt_critters.studio.minds import Mind
from bt_critters.studio.pace import Stop
from bt_critters.studio.scene import Path, Scene

MAX_BREAKPOINTS = 100
NodeEvent = Literal["starts", "succeeds", "fails"]


def probe(mind: Mind, text: str) -> Callable[[], Any]:
    """A function that works out an expression on the agent as it then is."""
    expression = parse_expression(text, Source("expression", text).at())
    evaluate = compile_expression(
        expression, mind.types(), {**(mind.tree.host.functions or {}), **mind.sensors()}
    )
    return lambda: evaluate(mind.readings())


@dataclass(frozen=True)
class NodeBreakpoint:
    path: Path
    event: NodeEvent
    label: str

    @property
    def text(self) -> str:
        return f"{self.label} {self.event}"

    def is_hit(self, scene: Scene, tick: TickTrace) -> bool:
        index = scene.index_of.get(self.path, -1)
        if index not in tick.statuses:
            return False
        if self.event != "starts":
            return tick.statuses[index] is (SUCCESS if self.event == "succeeds" else FAILURE)
        return index not in tick.running_before and not tick.was_barred(index)

    def describe(self, scene: Scene | None) -> dict[str, Any]:
        place = scene.index_of.get(self.path) if scene else None
        problem = "not in this tree" * (place is None)
        return {"text": self.text, "place": place, "event": self.event, "problem": problem}


class ExpressionBreakpoint:
    """It is hit as its expression turns true, so that Run gets past it."""

    def __init__(self, text: str, mind: Mind) -> None:
        self.text = text
        self.bind(mind)

    def bind(self, mind: Mind) -> None:
        self._evaluate: Callable[[], Any] | None = None
        self._was_true, self._problem = False, "not in this tree"
        self._evaluate, self._problem = probe(mind, self.text), ""

    def is_hit(self, scene: Scene, tick: TickTrace) -> bool:
        was_true = self._was_true
        try:
            if self._evaluate:
                self._was_true, self._problem = bool(self._evaluate()), ""
        except Exception as error:
            # Such as `target.health < 5` while there is no target. That must not reach the host.
            self._was_true, self._problem = False, getattr(error, "message", str(error))
        return self._was_true and not was_true

    def describe(self, scene: Scene | None) -> dict[str, Any]:
        return {"text": self.text, "problem": self._problem}


Breakpoint = NodeBreakpoint | ExpressionBreakpoint


class Breakpoints:
    """One whose node or variables the watched tree lacks is kept. The simulation's thread changes them."""

    def __init__(self) -> None:
        self.points: tuple[Breakpoint, ...] = ()

    def toggle(self, point: Breakpoint) -> None:
        if point in self.points:
            self.remove(point)
        elif len(self.points) < MAX_BREAKPOINTS:
            self.points += (point,)
        else:
            raise Error(f"this is over the limit of {MAX_BREAKPOINTS} breakpoints; remove some")

    def remove(self, *points: Breakpoint) -> None:
        self.points = tuple(it for it in self.points if it not in points)

    def bind(self, mind: Mind) -> None:
        for point in self.points:
            if isinstance(point, ExpressionBreakpoint):
                with suppress(Error):
                    point.bind(mind)

    def test(self, scene: Scene, tick: TickTrace) -> Stop | None:
        # All are tested, because an expression must know whether it held on the tick before.
        hits = [point for point in self.points if point.is_hit(scene, tick)]
        return Stop(hits[0].text, hits[0].describe(scene).get("place")) if hits else None
