"""What can be known of a condition without running the tree."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bt_critters.base.errors import FileError, Findings
from bt_critters.compiler.assignments import assignment
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.operations import OPERATIONS
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Const, Lifetime, Op, Value, Var
from bt_critters.language.expressions import Expression
from bt_critters.language.outline import Place
from bt_critters.language.variables import BOOL, INT, NUMBERS, OBJECT, TEXT, Type

# Values for some variables, by the `id` of their declarations.
Assumptions = Mapping[int, Any]

_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
_CONVERSIONS = ("float", "bool_to_int", "truth")
_MOST_COMPARISONS_TRIED = 40
_UNKNOWN: Any = object()


def local_names(place: Place) -> Iterator[str]:
    """The parameters, locals, loop items and fields of events that a node can see."""
    above = place.parent
    while above and not above.subtree:
        yield from above.names_bound
        above = above.parent
    if above and above.subtree:
        yield from (*above.subtree.params, *above.subtree.locals)


class Reasoner:
    """Reads a Plan's expressions again, with parameters unknown: they are meant to be fixed in one use."""

    def __init__(self, plan: Plan) -> None:
        host = Host(None, dict.fromkeys(plan.leaves, print))
        self._scratch = Compilation(plan.definition, host, Findings())

    def result(self, place: Place, condition: Expression, assumed: Assumptions | None = None) -> bool | None:
        """What the condition always gives. None if that varies, or if it has a finding of its own."""
        if "tunable" in condition.text:
            return None
        try:
            value = self._translator(place, condition).condition(condition.syntax)
        except (FileError, ValueFault):
            return None
        if self._scratch.findings.warnings:
            return None
        for trials in [[assumed]] if assumed else _trials(value):
            results = {_evaluate(value, trial) for trial in trials}
            if len(results) == 1 and _UNKNOWN not in results:
                return bool(results.pop())
        return None

    def constants_written(self, place: Place) -> Assumptions:
        """The variables that a `set` node leaves at a fixed value."""
        written: dict[int, Any] = {}
        try:
            translator = self._translator(place, place.node.value)
            for statement in place.node.value.syntax.body:
                target, value = assignment(translator, statement)[-1]
                if isinstance(target, Var) and target.type in (*NUMBERS, TEXT):
                    written[id(target.variable)] = _evaluate(value, written)
        except (FileError, ValueFault):
            return {}
        return written

    def _translator(self, place: Place, expression: Expression) -> Translator:
        self._scratch.findings = Findings()
        scope = {name: Cell(OBJECT, Lifetime.RUN, 0) for name in local_names(place)}
        return Translator(self._scratch, place, scope, expression)


def _trials(condition: Value) -> Iterator[list[Assumptions]]:
    """First no assumption; then, for each variable, a value in each range that its comparisons mark out.

    Any other use of that variable makes the result unknown, so these values stand for all.
    """
    yield [{}]
    if len(found := list(_bounds(condition))) > _MOST_COMPARISONS_TRIED:
        return
    bounds: dict[int, list[tuple[Var, Any]]] = defaultdict(list)
    for variable, mark in found:
        bounds[id(variable.variable)].append((variable, mark))
    for key, marks in bounds.items():
        yield [{key: value} for variable, mark in marks for value in _around(mark, variable.type)]


def _around(mark: Any, of_type: Type) -> Sequence[Any]:
    if isinstance(mark, str):
        return mark, "", mark + "\0"
    if of_type == BOOL:
        return False, True
    if not math.isfinite(mark):
        return mark, 0
    if of_type == INT:
        return range(math.floor(mark) - 1, math.ceil(mark) + 2)
    return mark, math.nextafter(mark, -math.inf), math.nextafter(mark, math.inf)


def _bounds(value: Value) -> Iterator[tuple[Var, Any]]:
    match value:
        case Op(name="and" | "or" | "not", arguments=parts):
            for part in parts:
                yield from _bounds(part)
        case Op(name=name, arguments=(left, right)) if name in _COMPARISONS:
            for one, other in ((_bare(left), right), (_bare(right), left)):
                if isinstance(one, Var) and isinstance(other, Const) and OBJECT not in (one.type, other.type):
                    yield one, other.value
                elif isinstance(one, Op):
                    yield from _bounds(one)
        case _:
            if isinstance(bare := _bare(value), Var) and bare.type in NUMBERS:
                yield bare, 0
            elif bare is not value:
                yield from _bounds(bare)


def _bare(value: Value) -> Value:
    return _bare(value.arguments[0]) if isinstance(value, Op) and value.name in _CONVERSIONS else value


def _evaluate(value: Value, assumed: Assumptions) -> Any:
    match value:
        case Const(value=constant):
            return constant
        case Var(variable=variable):
            return assumed.get(id(variable), _UNKNOWN)
        case Op(name="and" | "or" as name, arguments=parts) if value.type.name == "bool":
            results = [_evaluate(part, assumed) for part in parts]
            decisive = name == "or"
            if any(result is not _UNKNOWN and bool(result) is decisive for result in results):
                return decisive
            return _UNKNOWN if _UNKNOWN in results else not decisive
        # `x != x` is left alone, as the way to test for NaN.
        case Op(name="eq" | "le" | "ge" | "lt" | "gt" as name, arguments=(Var() as left, Var() as right)):
            return name not in ("lt", "gt") if left.variable is right.variable else _UNKNOWN
        case Op(name=name, arguments=parts) if name in (*_COMPARISONS, *_CONVERSIONS, "not"):
            operands = [_evaluate(part, assumed) for part in parts]
            is_plain = len(parts) == 1 or any(isinstance(part, Const) for part in parts)
            if not is_plain or any(operand is _UNKNOWN or operand is None for operand in operands):
                return _UNKNOWN
            return operands[0] if name in ("float", "bool_to_int") else OPERATIONS[name](*operands)
    return _UNKNOWN
