"""A template's formulas: checked for names and cycles, then compiled."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from bt_critters.agents.expression import compile_expression
from bt_critters.base.documents import TRUTH_WORDS, BareWord
from bt_critters.base.errors import FileError, Findings, suggest
from bt_critters.base.limits import INT_MAX
from bt_critters.compiler.functions import BUILTINS
from bt_critters.language.expressions import LITERAL_WORDS, Expression, dotted_name
from bt_critters.language.variables import OBJECT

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
        self._uses = {name: formula.position for read in reads.values() for name, formula in read.items()}
        self._entries = {
            name: {role: _compiled(formula, reads[name]) for role, formula in entries[name].items()}
            for name in _in_order(reads)
        }

    def evaluate(self, settle: Callable[[str, dict[str, Any]], Any]) -> dict[str, Any]:
        """Each entry's value, which `settle(name, results of its formulas)` gives, dependencies first."""
        values: dict[str, Any] = {}
        read: dict[str, Any] = {}
        for name, formulas in self._entries.items():
            values[name] = settle(name, {role: _plain(formula(read)) for role, formula in formulas.items()})
            is_word = isinstance(values[name], str) and values[name].lower() in TRUTH_WORDS
            read[name] = BareWord(values[name], self._uses.get(name)) if is_word else values[name]
        return values


def _plain(result: Any) -> Any:
    return str(result) if isinstance(result, BareWord) else result


def _compiled(formula: Expression, names: Collection[str]) -> Callable[[Mapping[str, Any]], Any]:
    """Most limits and costs are plain numbers, which are not worth compiling."""
    number = formula.syntax.value if isinstance(formula.syntax, ast.Constant) else None
    if isinstance(number, int | float) and number <= INT_MAX:
        return lambda values: number
    return compile_expression(formula, dict.fromkeys(names, OBJECT))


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
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(reads)
    graph.add_edges_from((name, other) for name, read in reads.items() for other in read)
    try:
        return list(nx.topological_sort(graph.reverse(copy=False)))
    except nx.NetworkXUnfeasible:
        edges = nx.find_cycle(graph)
    first, second = edges[0]
    message = (
        f"these formulas depend on each other in a cycle: {' -> '.join([first, *(to for _, to in edges)])}"
    )
    raise FileError(reads[first][second].position, message, "work one of them out from the properties alone")
