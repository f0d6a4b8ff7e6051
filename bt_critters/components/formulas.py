"""A template's formulas: checked for names and cycles, then compiled as a tree with one to a tick."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from bt_critters.agents.tree import Tree
from bt_critters.base.errors import FileError, Findings, suggest
from bt_critters.compiler.functions import BUILTINS
from bt_critters.language.expressions import LITERAL_WORDS, Expression, dotted_name
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.variables import OBJECT, Variable

# No author's name can start with an underscore.
_RESULT = "_result"
_CONSTANTS = ("pi", "inf", *LITERAL_WORDS)
_FUNCTIONS = BUILTINS.keys() - {"random", "tunable"}


class Formulas:
    """An entry may have several formulas, as a property has limits. They may name `readable` entries."""

    def __init__(self, entries: Mapping[str, Mapping[str, Expression]], readable: Collection[str]) -> None:
        findings = Findings()
        reads: dict[str, dict[str, Expression]] = {name: {} for name in entries}
        for name, formulas in entries.items():
            for formula in formulas.values():
                with findings.catching():
                    reads[name] |= dict.fromkeys(_names_read(formula, formula.syntax, readable), formula)
        findings.raise_errors()
        self._entries = {name: entries[name] for name in _in_order(reads)}
        steps = [_assignment(formula) for formulas in self._entries.values() for formula in formulas.values()]
        root = Node(standard_kinds()["ordered_sequence"], {"ordered_sequence": tuple(steps)})
        variables = {name: Variable(name, OBJECT, None) for name in (*readable, _RESULT)}
        self._tree = Tree(Definition("formulas", root, variables), leaves={})

    def evaluate(self, settle: Callable[[str, dict[str, Any]], Any]) -> dict[str, Any]:
        """Each entry's value, which `settle(name, results of its formulas)` gives, dependencies first."""
        agent, values = self._tree.spawn(seed=0), {}
        for name, formulas in self._entries.items():
            results = {}
            for role in formulas:
                agent.tick()
                results[role] = agent.blackboard[_RESULT]
            values[name] = settle(name, results)
            if name in agent.blackboard:
                agent.blackboard[name] = values[name]
        return values


def _names_read(formula: Expression, part: ast.AST, readable: Collection[str]) -> Iterator[str]:
    children = list(ast.iter_child_nodes(part))
    if isinstance(part, ast.Call):
        children.remove(part.func)
        if (function := dotted_name(part.func)) not in _FUNCTIONS:
            raise formula.error(part, f"a formula cannot call `{function}`", suggest(function, _FUNCTIONS))
    elif isinstance(part, ast.Attribute):
        raise formula.error(part, "a formula reads only plain names", "name a property or a figure")
    elif isinstance(part, ast.Name):
        if part.id in readable:
            yield part.id
        elif part.id.lower() not in _CONSTANTS:
            raise formula.error(part, f"unknown name `{part.id}`", suggest(part.id, readable))
    for child in children:
        yield from _names_read(formula, child, readable)


def _in_order(reads: dict[str, dict[str, Expression]]) -> list[str]:
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"these formulas depend on each other in a cycle: {' -> '.join(cycle)}"
        position = reads[cycle[0]][cycle[1]].position
        raise FileError(position, message, "work one of them out from the properties alone") from None


def _assignment(formula: Expression) -> Node:
    assert isinstance(formula.syntax, ast.expr)
    statement = ast.Assign([ast.Name(_RESULT, ast.Store())], formula.syntax, lineno=1, col_offset=0)
    assignment = replace(formula, syntax=ast.Module([statement], []))
    return Node(standard_kinds()["set"], {"set": assignment}, formula.position)
