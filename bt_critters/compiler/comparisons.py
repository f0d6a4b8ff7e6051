"""An author's comparisons, and the warnings for those that can never hold."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TYPE_CHECKING

from bt_critters.base.errors import Position
from bt_critters.compiler import vectors
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.labels import declared, report_strays
from bt_critters.compiler.truth_words import unless_truth_word
from bt_critters.compiler.values import (
    Cell,
    Const,
    Op,
    Query,
    Value,
    Var,
    Watch,
    article,
    coerce,
    comparable,
    living,
    logical,
)
from bt_critters.language.variables import (
    AGENT,
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    OBJECT,
    TEXT,
    VECTORS,
)

if TYPE_CHECKING:
    from bt_critters.compiler.translation import Translator

_COMPARISONS: dict[type, str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}


def comparison(translator: Translator, syntax: ast.Compare) -> Value:
    operands = [translator.value(part) for part in (syntax.left, *syntax.comparators)]
    if any(FLOAT in (operand.type, operand.type.item) for operand in operands):
        operands = [part if part.unrounded is None else part.unrounded for part in operands]
    if any(TEXT in (operand.type, operand.type.item) for operand in operands):
        operands = [compared_as_text(translator, operand) for operand in operands]
    tests: list[Value] = []
    previous = operands[0]
    for position, operator in enumerate(syntax.ops, 1):
        left, right = previous, operands[position]
        previous = right
        if position < len(syntax.ops) and not isinstance(right, Const | Var | Cell):
            previous = translator.temporary(right.type)
            right = Op("bind", (previous, right), right.type)
        tests.append(_test(translator, syntax, operator, left, right))
    return logical("and", tests) if len(tests) > 1 else tests[0]


def compared_as_text(translator: Translator, value: Value) -> Value:
    """On the machine, a query that is compared with text is taken to give text."""
    if isinstance(value, Watch) and (inner := compared_as_text(translator, value.value)) is not value.value:
        return Watch(value.event, inner, TEXT)
    if isinstance(value, Query) and translator.compilation.numeric and value.leaf.returns in (OBJECT, TEXT):
        return replace(value, type=TEXT, is_compared=True)
    return value


def mismatch(translator: Translator, position: Position | None, left: Value, right: Value, fix: str) -> None:
    """Report two values that can never be equal."""
    if BOOL in (left.type, right.type.item or right.type):
        unless_truth_word(left), unless_truth_word(right)
    if translator.guessed:
        raise ValueFault(
            f"the type of `{translator.guessed.name}` is not known here", "annotate it, as in `-> str`"
        )
    message = f"type mismatch: {article(left.type)} never equals {article(right.type.item or right.type)}"
    translator.compilation.findings.warn(position, message, fix)


def _test(translator: Translator, syntax: ast.AST, operator: ast.AST, left: Value, right: Value) -> Value:
    if isinstance(operator, ast.Is | ast.IsNot):
        if not (isinstance(right, Const) and right.value is None):
            raise ValueFault("`is` tests only for null", "compare with `==`")
        test = (
            Op("is_null", (left,), BOOL) if left.type == OBJECT and type(left) is not Const else left == right
        )
        return test if isinstance(operator, ast.Is) else ~test
    if isinstance(operator, ast.Eq | ast.NotEq) and _are_vectors(left, right):
        test = vectors.vectors_equal(left, right)
        return test if isinstance(operator, ast.Eq) else ~test
    other, position = right.type, translator.expression.position_of(syntax)
    if isinstance(operator, ast.Eq | ast.NotEq) or right.type.item:
        report_strays(translator.compilation.findings, position, declared(left), right)
        report_strays(translator.compilation.findings, position, declared(right), left)
    if isinstance(operator, ast.In | ast.NotIn):
        if right.type in (*NUMBERS, AGENT) or (right.type == TEXT and left.type not in (TEXT, OBJECT)):
            raise ValueFault(
                f"`in` cannot look for {article(left.type)} in {article(right.type)}", "use a list"
            )
        other = right.type.item or OBJECT
        test = Op(
            "contains",
            (coerce(left, FLOAT) if left.type == INT and other == FLOAT else living(left), right),
            BOOL,
        )
        test = test if isinstance(operator, ast.In) else ~test
    else:
        test = vectors.compared(_COMPARISONS[type(operator)], left, right)
    if not comparable(left.type, other):
        mismatch(translator, position, left, right, "compare like with like")
    return test


def _are_vectors(*values: Value) -> bool:
    """Whether one is a vector, and the other may stand for one."""
    unknown = [it for it in values if it.type not in VECTORS and not it.type.item]
    is_possible = all(it.type == OBJECT and not isinstance(it, Const) for it in unknown)
    return is_possible and any(it.type in VECTORS for it in values)
