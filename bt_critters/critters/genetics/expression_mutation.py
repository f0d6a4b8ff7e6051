"""Mutation inside one expression of a critter's tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from random import Random
from typing import Any

from bt_critters.critters.genetics.mutation import pick, pick_two, shifted
from bt_critters.critters.rules.words import FUNCTIONS
from bt_critters.language.expressions import Expression, dotted_name, parse_assignments, parse_expression
from bt_critters.language.kinds import Form

_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod)
_COMPARISONS = (ast.Lt, ast.LtE, ast.Eq, ast.GtE, ast.Gt, ast.NotEq)
_CONNECTIVES = (ast.And, ast.Or)


def mutable_parts(syntax: ast.AST, form: Form) -> tuple[ast.expr, ...]:
    """The values in an expression. What is called, assigned to or looped over keeps its name."""
    if form is Form.LOOP:
        return ()
    if form in (Form.CALL, Form.ASSIGNMENTS):
        return tuple(_values_in(syntax))
    assert isinstance(syntax, ast.expr)
    return syntax, *_values_in(syntax)


def mutate_expression(
    expression: Expression, part: ast.expr, donors: Sequence[ast.expr], random: Random
) -> Expression:
    """Change `part` by one of the kinds that apply to it, copying from `donors`. May raise a FileError."""
    is_test = _is_test(part)
    operands = _operands(part)
    fitting = [operand for operand in operands if _is_test(operand) == is_test]
    transformed = _transformed(part, random)
    applies = {
        "remove": bool(fitting),
        "swap": len(operands) > 1,
        "replace": True,
        "transform": transformed is not part,
        "insert": True,
    }
    kind = pick(random, [kind for kind, it_does in applies.items() if it_does])
    donor = pick(random, [donor for donor in donors if _is_test(donor) == is_test])
    if kind == "remove":
        changed = pick(random, fitting)
    elif kind == "swap":
        first, second = (operands[index] for index in pick_two(random, len(operands)))
        changed = _substituted(part, {first: second, second: first})
    elif kind == "insert":
        left, right = pick(random, ((part, donor), (donor, part)))
        if is_test:
            changed = ast.BoolOp(pick(random, _CONNECTIVES)(), [left, right])
        else:
            changed = ast.BinOp(left, pick(random, _OPERATORS)(), right)
    else:
        changed = transformed if kind == "transform" else donor
    # Going through text keeps the mutant to what a file can say.
    parse = parse_assignments if isinstance(expression.syntax, ast.Module) else parse_expression
    return parse(ast.unparse(_substituted(expression.syntax, {part: changed})), expression.position)


def _values_in(parent: ast.AST) -> Iterator[ast.expr]:
    for field, content in ast.iter_fields(parent):
        if field == "func" or (field == "value" and isinstance(parent, ast.Subscript | ast.Attribute)):
            continue
        for child in content if isinstance(content, list) else [content]:
            if isinstance(child, ast.expr) and field not in ("target", "targets"):
                yield child
            if isinstance(child, ast.AST):
                yield from _values_in(child)


def _is_test(part: ast.expr) -> bool:
    if type(part) is ast.Constant:
        return type(part.value) is bool
    return type(part) in (ast.BoolOp, ast.Compare) or (type(part) is ast.UnaryOp and type(part.op) is ast.Not)


def _operands(part: ast.expr) -> list[ast.expr]:
    if isinstance(part, ast.BoolOp | ast.BinOp | ast.Compare | ast.UnaryOp):
        return [child for child in ast.iter_child_nodes(part) if isinstance(child, ast.expr)]
    if isinstance(part, ast.Subscript):
        return [part.slice]
    return part.args[:1] if isinstance(part, ast.Call) else []


def _transformed(part: ast.expr, random: Random) -> ast.expr:
    """The part with another operator, sensor or number, or the part itself if it has none."""
    match part:
        case ast.Constant(value=bool() as value):
            return ast.Constant(not value)
        case ast.Constant(value=int() as value):
            return _literal(shifted(value, random))
        case ast.Constant(value=float() as value):
            return _literal(value * (1 + shifted(0, random) / 10) if value else shifted(0, random) / 10)
        case ast.BinOp(left=left, op=operator, right=right):
            return ast.BinOp(
                left, pick(random, [new for new in _OPERATORS if new is not type(operator)])(), right
            )
        case ast.BoolOp(op=connective, values=values):
            return ast.BoolOp(ast.Or() if isinstance(connective, ast.And) else ast.And(), values)
        case ast.Compare(left=left, ops=[old], comparators=right) if isinstance(old, _COMPARISONS):
            return ast.Compare(
                left, [pick(random, [new for new in _COMPARISONS if new is not type(old)])()], right
            )
        case ast.Call(func=function, args=[argument]) if (name := dotted_name(function)) in FUNCTIONS:
            return ast.Call(ast.Name(pick(random, [new for new in FUNCTIONS if new != name])), [argument], [])
    return part


def _literal(value: float) -> ast.expr:
    return ast.UnaryOp(ast.USub(), ast.Constant(-value)) if value < 0 else ast.Constant(value)


def _substituted(original: Any, changes: dict[ast.expr, ast.expr]) -> Any:
    """A copy of some syntax, or of a field's value, with some parts exchanged."""
    if type(original) is list:
        return [_substituted(item, changes) for item in original]
    if original in changes:
        return changes[original]
    if (
        not isinstance(original, ast.AST)
        or type(original) in (ast.Name, ast.Constant)
        or not original._fields
    ):
        return original
    fields = [_substituted(getattr(original, name), changes) for name in original._fields]
    # `ast.unparse` reads an assignment's line number.
    return type(original)(*fields, lineno=1) if type(original) is ast.Assign else type(original)(*fields)
