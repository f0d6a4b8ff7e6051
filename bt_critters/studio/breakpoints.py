"""Breakpoints, and the expressions that the user types. Those go through the tree's own compiler."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ValidationError

from bt_critters.agents.expression import compile_expression
from bt_critters.authoring.scenarios.format import Promise
from bt_critters.authoring.verification.promises import PromiseCheck
from bt_critters.base.errors import Error, Source
from bt_critters.language.expressions import parse_expression
from bt_critters.language.status import FAILURE, SUCCESS
from bt_critters.studio.diagrams import Path
from bt_critters.studio.minds import Mind
from bt_critters.studio.moments import Moment
from bt_critters.studio.pace import Stop
from bt_critters.studio.scene import Scene

MAX_BREAKPOINTS = 100
_PROMISE_KEY = re.compile(r"(?:^|;)\s*(never|always|whenever|within|then)\s*:")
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

    @property
    def id(self) -> str:
        return f"{hash(self):x}"

    def is_hit(self, scene: Scene, moment: Moment) -> bool:
        index = scene.index_of.get(self.path, -1)
        if self.event == "starts":
            return moment.starts(index)
        return (index, SUCCESS if self.event == "succeeds" else FAILURE) in moment.tick.answers

    def describe(self, scene: Scene | None) -> dict[str, Any]:
        place = scene.index_of.get(self.path) if scene else None
        problem = "not in this tree" * (place is None)
        return {"id": self.id, "text": self.text, "place": place, "event": self.event, "problem": problem}


class ExpressionBreakpoint:
    """It is hit as its expression turns true, so that Run gets past it."""

    def __init__(self, text: str, mind: Mind) -> None:
        self.text = self.id = text
        self.bind(mind)

    def bind(self, mind: Mind) -> None:
        self._evaluate: Callable[[], Any] | None = None
        self._was_true, self._problem = False, "not in this tree"
        self._evaluate, self._problem = probe(mind, self.text), ""
        self.look()

    def is_hit(self, scene: Scene, moment: Moment) -> bool:
        was_true = self._was_true
        self.look()
        return self._was_true and not was_true

    def look(self) -> None:
        try:
            if self._evaluate:
                self._was_true, self._problem = bool(self._evaluate()), ""
        except Exception as error:
            # Such as `target.health < 5` while there is no target. That must not reach the host.
            self._was_true, self._problem = False, getattr(error, "message", str(error))

    def describe(self, scene: Scene | None) -> dict[str, Any]:
        return {"id": self.id, "text": self.text, "problem": self._problem}


class PromiseBreakpoint(ExpressionBreakpoint):
    """A promise on one line, with `;` between its keys. It is hit on the first tick of each breach."""

    def bind(self, mind: Mind) -> None:
        self._check: PromiseCheck | None = None
        self._agent, self._was_true, self._problem = mind.agent, False, "not in this tree"
        parts = _PROMISE_KEY.split(self.text)[1:]
        try:
            promise = Promise.model_validate(dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True)))
        except ValidationError:
            fix = "write `never: ...`, `always: ...` or `whenever: ...; within: 2; then: ...`"
            raise Error("this is not a whole promise", fix) from None
        self._check, self._problem = PromiseCheck(promise, mind.tree), ""

    def is_hit(self, scene: Scene, moment: Moment) -> bool:
        was_true = self._was_true
        self._was_true = bool(self._check and self._check.breach(self._agent, moment.tick))
        return self._was_true and not was_true

    def look(self) -> None:
        """A promise is about ticks alone."""


def typed_breakpoint(text: str, mind: Mind) -> ExpressionBreakpoint:
    return (PromiseBreakpoint if _PROMISE_KEY.match(text) else ExpressionBreakpoint)(text, mind)


Breakpoint = NodeBreakpoint | ExpressionBreakpoint


class Breakpoints:
    """One whose node or variables the watched tree lacks is kept. The simulation's thread changes them."""

    def __init__(self) -> None:
        self.points: tuple[Breakpoint, ...] = ()

    def toggle(self, point: Breakpoint) -> None:
        if point in self.points:
            self.remove(point.id)
        elif any(it.id == point.id for it in self.points):
            raise Error("there is already a breakpoint with this expression")
        elif len(self.points) < MAX_BREAKPOINTS:
            self.points += (point,)
        else:
            raise Error(f"this is over the limit of {MAX_BREAKPOINTS} breakpoints; remove some")

    def remove(self, id: str) -> None:
        self.points = tuple(it for it in self.points if it.id != id)

    def bind(self, mind: Mind) -> None:
        for point in self.points:
            if isinstance(point, ExpressionBreakpoint):
                with suppress(Error):
                    point.bind(mind)

    def look(self) -> None:
        """Take note of a change that was made between ticks."""
        for point in self.points:
            if isinstance(point, ExpressionBreakpoint):
                point.look()

    def test(self, scene: Scene, moment: Moment) -> Stop | None:
        if not (hits := [point for point in self.points if point.is_hit(scene, moment)]):
            return None
        places = [scene.index_of[it.path] for it in hits if isinstance(it, NodeBreakpoint)]
        return Stop(", and ".join(it.text for it in hits), tuple(places))
