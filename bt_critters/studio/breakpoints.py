"""Breakpoints, and the expressions that the user types. Those go through the tree's own compiler."""

from __future__ import annotations

import ast
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal, cast

from bt_critters.agents.blackboard import contents
from bt_critters.agents.tracing import TickTrace
from bt_critters.agents.tree import Tree
from bt_critters.base.errors import Source
from bt_critters.language.expressions import Expression, parse_expression
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.status import FAILURE, SUCCESS
from bt_critters.language.variables import declare
from bt_critters.studio.minds import Mind
from bt_critters.studio.scene import Path, Scene

NodeEvent = Literal["starts", "succeeds", "fails"]
# A probe has a clock of its own, so it reads the watched agent's from variables.
_CLOCK = {"now": "watched_now", "dt": "watched_dt"}


class Probe:
    """A one-node tree that works out an expression on a copy of an agent's variables."""

    def __init__(self, mind: Mind, scene: Scene, text: str) -> None:
        self._mind, self._result = mind, None
        expression = parse_expression(text, Source("expression", text).at())
        for part in ast.walk(syntax := deepcopy(expression.syntax)):
            if isinstance(part, ast.Name):
                part.id = _CLOCK.get(part.id, part.id)
        call = ast.Call(ast.Name("keep", ast.Load()), [cast(ast.expr, syntax)], [])
        ast.fix_missing_locations(call)
        root = Node(standard_kinds()["do"], {"do": Expression(text, call, expression.position)})
        variables = {
            **mind.declared(scene.definition),
            **{name: declare(name, 0.0) for name in _CLOCK.values()},
        }
        definition = Definition("expression", root, variables, scene.definition.shared)
        leaves = {**mind.sensors(), "keep": lambda _, value: setattr(self, "_result", value)}
        self._agent = Tree(definition, leaves, scene.functions).spawn(seed=0)

    def evaluate(self) -> Any:
        probe, agent = self._agent, self._mind.agent
        readings = {**self._mind.readings(), **{ours: getattr(agent, name) for name, ours in _CLOCK.items()}}
        for board, values in ((probe.blackboard, readings), (probe.shared, contents(agent.shared))):
            for name, value in values.items():
                setattr(board, name, value.tolist() if hasattr(value, "tolist") else value)
        probe.context = agent.context
        probe.tick()
        return self._result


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


class ExpressionBreakpoint:
    """It is hit as its expression turns true, so that Run gets past it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.problem = ""
        self._probe: Probe | None = None
        self._was_true = False

    def bind(self, mind: Mind, scene: Scene) -> None:
        self._probe, self._was_true = None, False
        self._probe = Probe(mind, scene, self.text)

    def is_hit(self, scene: Scene, tick: TickTrace) -> bool:
        was_true = self._was_true
        try:
            self._was_true, self.problem = self._probe is not None and bool(self._probe.evaluate()), ""
        except Exception as error:
            # Such as `target.health < 5` while there is no target. That must not reach the host.
            self._was_true, self.problem = False, getattr(error, "message", str(error))
        return self._was_true and not was_true

    @property
    def is_bound(self) -> bool:
        return self._probe is not None


Breakpoint = NodeBreakpoint | ExpressionBreakpoint


def describe(point: Breakpoint, scene: Scene | None) -> dict[str, Any]:
    """A breakpoint whose node or variables the watched tree lacks is kept, but has a `problem`."""
    absent = "not in this tree"
    if isinstance(point, ExpressionBreakpoint):
        return {"text": point.text, "problem": point.problem if point.is_bound else absent}
    place = scene.index_of.get(point.path) if scene else None
    return {"text": point.text, "place": place, "event": point.event, "problem": absent * (place is None)}
