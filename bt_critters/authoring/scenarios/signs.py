"""What a scenario's `until` and `never` watch for."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable

from bt_critters.agents.agent import Agent
from bt_critters.agents.tree import Tree
from bt_critters.authoring.scenarios.calls import LeafCall, Pattern, parse_pattern
from bt_critters.authoring.syntax import variables_by_name
from bt_critters.authoring.verification.promises import Claim
from bt_critters.base.errors import FileError, Position, suggest
from bt_critters.language.expressions import LITERAL_WORDS, call_parts, parse_expression


class Sign:
    """A condition, as in a promise, or the call of one of the tree's `actions`."""

    def __init__(self, text: str, tree: Tree, actions: Collection[str], position: Position) -> None:
        self.text, self.position = text, position
        syntax, variables = parse_expression(text, position).syntax, variables_by_name(tree.definition)
        name = call_parts(syntax)[0]
        self.is_action = name in actions and name not in variables
        if isinstance(syntax, ast.Name) and name not in (*actions, *variables, *LITERAL_WORDS):
            fix = suggest(name, [*actions, *variables])
            raise FileError(position, f"the tree has no action or variable `{name}`", fix)
        self._test = parse_pattern(text, position) if self.is_action else Claim(text, tree, position)

    def shows(self, agent: Agent, calls: Iterable[LeafCall]) -> bool:
        """After a tick, on which the actions made these calls."""
        if isinstance(self._test, Pattern):
            return any(map(self._test.matches, calls))
        return self._test.holds(agent)
