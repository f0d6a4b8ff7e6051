"""Promises as tests of a real agent. Nothing here needs the solver."""

from __future__ import annotations

import ast
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from bt_critters.agents.blackboard import holder_of
from bt_critters.agents.expression import compile_expression
from bt_critters.agents.tracing.trace import TickTrace
from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.format import Promise
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.base.errors import Position, TickError, suggest
from bt_critters.compiler.faults import Fault
from bt_critters.language.expressions import Expression, call_parts, dotted_name, parse_expression
from bt_critters.language.status import FAILURE, SUCCESS
from bt_critters.language.variables import BOOL, FLOAT, OBJECT

NODE_STATES: dict[str, Callable[[TickTrace, int], bool]] = {
    "running": lambda tick, index: index in tick.running,
    "succeeded": lambda tick, index: tick.statuses.get(index) is SUCCESS,
    "failed": lambda tick, index: tick.statuses.get(index) is FAILURE,
    "halted": lambda tick, index: index in tick.halted,
}
_OF_THE_AGENT = {"now": FLOAT, "dt": FLOAT, "context": OBJECT}


class Claim:
    """A condition on an agent that has just ticked: an expression that may also ask about nodes.

    In `expression`, each such question has become a name, for which `questions` has the state and the places.
    """

    def __init__(self, text: str, tree: Tree, position: Position | None = None) -> None:
        written = parse_expression(text, position)
        self.text = written.text
        asker = _Asker(written, tree)
        self.expression = Expression(written.text, asker.visit(deepcopy(written.syntax)), position)
        self.questions = asker.questions
        variables = {name: variable.type for name, variable in variables_by_name(tree.definition).items()}
        self.variables = [name for name in variables if name in asker.names]
        names = _OF_THE_AGENT | variables | dict.fromkeys(self.questions, BOOL)
        self._evaluate = compile_expression(self.expression, names)

    def holds(self, agent: Any, tick: TickTrace | None = None) -> bool:
        """`tick` is by default the latest in the agent's trace. It may raise a TickError."""
        values = {name: getattr(agent, name) for name in _OF_THE_AGENT}
        for name in self.variables:
            board, key = holder_of(agent, name)
            values[name] = board[key]
        for name, (state, places) in self.questions.items():
            latest = tick or agent.trace().last
            values[name] = any(NODE_STATES[state](latest, index) for index in places)
        return bool(self._evaluate(values))


class _Asker(ast.NodeTransformer):
    def __init__(self, written: Expression, tree: Tree) -> None:
        self._written, self._places = written, tree.plan.places
        self.questions: dict[str, tuple[str, list[int]]] = {}
        self.names: set[str] = set()
        self._enums = {name: it for name, it in variables_by_name(tree.definition).items() if it.is_closed}

    def visit_Compare(self, syntax: ast.Compare) -> ast.AST:
        """A misspelt label would make a `never` true of every run."""
        sides = [syntax.left, *syntax.comparators]
        items = [item for side in sides for item in (side.elts if isinstance(side, ast.List) else [side])]
        for enum in (self._enums[name] for name in map(dotted_name, sides) if name in self._enums):
            for item in items:
                if (
                    isinstance(item, ast.Constant)
                    and type(item.value) is str
                    and item.value not in enum.labels
                ):
                    message = f"`{item.value}` is not one of the labels of `{enum.name}`"
                    raise self._written.error(item, message, suggest(item.value, enum.labels))
        return self.generic_visit(syntax)

    def visit_Name(self, syntax: ast.Name) -> ast.AST:
        if syntax.id == "random":
            raise self._written.error(syntax, "a promise cannot depend on chance", "remove `random`")
        self.names.add(syntax.id)
        return syntax

    def visit_Attribute(self, syntax: ast.Attribute) -> ast.AST:
        self.names.add(ast.unparse(syntax))
        return self.generic_visit(syntax)

    def visit_Call(self, syntax: ast.Call) -> ast.AST:
        state, arguments, keywords = call_parts(syntax)
        if state not in NODE_STATES:
            return self.generic_visit(syntax)
        match arguments:
            case [ast.Constant(value=str() as name)] if not keywords:
                places = [it.index for it in self._places if name in (it.node.name, it.node.heading)]
            case _:
                fix = f"write its name or heading in quotes, as in {state}('Patrol')"
                raise self._written.error(syntax, f"`{state}` takes one node", fix)
        if not places:
            known = {label for place in self._places for label in (place.node.label, place.node.heading)}
            raise self._written.error(arguments[0], f"the tree has no node `{name}`", suggest(name, known))
        # No variable's name starts with an underscore.
        self.questions[key := f"_{len(self.questions)}"] = state, places
        return ast.copy_location(ast.Name(key, ast.Load()), syntax)


class PromiseCheck:
    """One promise, tested on one agent after each of its ticks. The agent must be traced.

    `locate` gives the place of one of the promise's keys in its file. `is_met` says whether a `possibly`
    has come true so far.
    """

    def __init__(
        self, promise: Promise, tree: Tree, locate: Callable[[str], Position | None] = lambda key: None
    ) -> None:
        self.promise, self.name, self.position = promise, promise.title, locate("name")
        self.claims = {key: Claim(text, tree, locate(key)) for key, text in promise.conditions.items()}
        self.restart()

    def restart(self) -> None:
        """Forget the ticks so far, as for another agent."""
        self.is_met = False
        self._waited = 0

    def breach(self, agent: Any, tick: TickTrace | None = None) -> str:
        """How the tick that has just ended breaks the promise, or nothing if it keeps it."""
        try:
            truths = {key: claim.holds(agent, tick) for key, claim in self.claims.items() if key != "then"}
            is_waiting = truths.get("whenever", False) and not self.claims["then"].holds(agent, tick)
        except (TickError, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            problem, self._waited = getattr(error, "message", str(error)), 0
            # A sum in a promise is meant as in mathematics, so its being too large here breaks nothing.
            is_excused = "possibly" in self.claims or problem.endswith(Fault.OVERFLOW.error().message)
            return "" if is_excused else f"it cannot be worked out: {problem}"
        self.is_met |= truths.get("possibly", False)
        self._waited = self._waited + 1 if is_waiting else 0
        if truths.get("never"):
            return f"`{self.claims['never'].text}` is true"
        if not truths.get("always", True):
            return f"`{self.claims['always'].text}` is false"
        if self._waited < self.promise.within:
            return ""
        span = f" for {self._waited:,} ticks" * (self._waited > 1)
        return f"`{self.claims['whenever'].text}` has held{span} without `{self.claims['then'].text}`"
