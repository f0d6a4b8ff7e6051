"""What an author's expression may assign to, and how the value is stored there."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from bt_critters.compiler import vectors
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.labels import declared, report_strays, within_labels
from bt_critters.compiler.values import (
    Cell,
    Const,
    Device,
    Op,
    Value,
    Var,
    apply,
    coerce,
)
from bt_critters.language.variables import (
    FLOAT,
    INT,
    TEXT,
    Type,
    Variable,
)

if TYPE_CHECKING:
    from bt_critters.compiler.translation import Translator


def assignment(translator: Translator, statement: ast.AST) -> list[tuple[Value, Value]]:
    """The targets and values of the writes that carry out one assignment."""
    writes: list[tuple[Value, Value]] = []
    if (of_one_number := _component_write(translator, statement)) is not None:
        return [of_one_number]
    if isinstance(statement, ast.Assign):
        target = target_of(translator, statement.targets[0])
        value = translator.value(statement.value, target.type)
    else:
        assert isinstance(statement, ast.AugAssign)
        target = target_of(translator, statement.target)
        if isinstance(target, Op | Device) and type(target.arguments[-1]) is not Const:
            # The index is needed twice, and may draw a random number.
            index = translator.temporary(target.arguments[-1].type)
            writes.append((index, target.arguments[-1]))
            target = type(target)(target.name, (*target.arguments[:-1], index), target.type)
        operand = translator.value(statement.value, target.type)
        value = translator.located(statement, lambda: translator.arithmetic(statement.op, target, operand))
    return [*writes, (target, as_stored(translator, statement, value, target))]


def _component_write(translator: Translator, statement: ast.AST) -> tuple[Value, Value] | None:
    """`pos.x = 1` gives `pos` a new vector."""
    assert isinstance(statement, ast.Assign | ast.AugAssign)
    part = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
    if not isinstance(part, ast.Attribute | ast.Subscript):
        return None
    match translator.unwatched(part):
        case Op(name="component", arguments=(Var() | Cell() as vector, Const(value=axis))):
            given = translator.typed(statement.value, FLOAT)
            change = (
                (lambda _: given)
                if isinstance(statement, ast.Assign)
                else lambda old: translator.arithmetic(statement.op, old, given)
            )
            return vector, vectors.with_component(vector, axis, change)
    return None


def as_stored(translator: Translator, syntax: ast.AST, value: Value, target: Value) -> Value:
    """`value` as it is to be stored in `target`."""
    return translator.located(
        syntax, lambda: _labelled(translator, _written_as(value, target.type), declared(target))
    )


def for_variable(translator: Translator, syntax: ast.AST, variable: Variable) -> Value:
    return as_stored(
        translator, syntax, translator.value(syntax, variable.type), Var(variable, False, variable.type)
    )


def _labelled(translator: Translator, value: Value, variable: Variable | None) -> Value:
    if variable is None or not variable.labels:
        return value
    report_strays(translator.compilation.findings, translator.expression.position, variable, value)
    return within_labels(value, variable)


def target_of(translator: Translator, syntax: ast.AST) -> Value:
    target = translator.value(syntax)
    if not is_writable(target):
        fix = "assign to a variable, `shared.name` or an item of a list; change anything else in a leaf"
        if isinstance(syntax, ast.Attribute) and any(
            isinstance(it, Op) and it.name == "field" for it in (target, *getattr(target, "arguments", ()))
        ):
            fix = "another agent's variables are read-only, so `send` it an event"
        raise translator.expression.error(syntax, f"`{ast.unparse(syntax)}` cannot be assigned to", fix)
    return target


def is_writable(value: Value) -> bool:
    if isinstance(value, Op):
        return value.name == "index" and value.arguments[0].type != TEXT and is_writable(value.arguments[0])
    return isinstance(value, Var | Cell) or (isinstance(value, Device) and value.name == "memory")


def _written_as(value: Value, target: Type) -> Value:
    if target == INT and isinstance(value, Op) and value.name in ("float_add", "float_sub"):
        whole = [part for part in value.arguments if isinstance(part, Op) and part.name == "float"]
        if whole and any(isinstance(part, Const) and part.value % 1 for part in value.arguments):
            raise Fault.NOT_WHOLE.error()
    if target == FLOAT and value.type == INT and value.unrounded is None:
        return apply("exact_float", FLOAT, value)
    return coerce(value, target)
