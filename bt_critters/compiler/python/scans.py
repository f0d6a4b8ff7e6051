"""The Plan's vectors, other agents and loops within expressions, as Python."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.operations import OPERATIONS, if_alive
from bt_critters.compiler.values import Cell, Const, Op, Value, Var
from bt_critters.language.variables import AGENT, OBJECT, PYTHON_TYPES, Type
from bt_critters.language.vectors import VECTOR_CLASSES

if TYPE_CHECKING:
    from bt_critters.compiler.python.values import PythonValues

_LOAD, _STORE = ast.Load(), ast.Store()


def _then(w: PythonValues, then: Op) -> ast.expr:
    """`...` is no value of a tree's, so every assignment in the chain is made."""
    *steps, result = then.arguments
    if any(isinstance(step, Op) and step.name == "each" for step in steps):
        return _as_function(w, steps, result)
    chain = [w.compare(w.value(step), ast.Is(), w.constant(...)) for step in steps]
    return ast.BoolOp(ast.Or(), [*chain, w.value(result)], **w.at)


def _as_function(w: PythonValues, steps: Sequence[Value], result: Value) -> ast.expr:
    """An expression cannot hold a loop. The function is passed each local that it reads."""
    *_, last = steps
    body = _statements(w, steps)
    # Its last step may set one of the node's temporaries, as a second result.
    second = last.arguments[0] if isinstance(last, Op) and isinstance(last.arguments[0], Cell) else None
    returned = (
        w.value(result) if second is None else ast.Tuple([w.value(second), w.value(result)], _LOAD, **w.at)
    )
    body.append(ast.Return(returned, **w.at))
    names = [part for step in body for part in ast.walk(step) if isinstance(part, ast.Name)]
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)} | w.namespace.keys()
    free = sorted({"agent", *(name.id for name in names if not name.id.startswith("routine_"))} - own)
    function = ast.parse(f"def routine_of_{len(w.definitions)}({', '.join(free)}): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = body
    w.definitions.append(function)
    called = w.call(w.name(function.name), [*map(w.name, free)])
    if second is None:
        return called
    both = ast.NamedExpr(w.name("result", _STORE), called, **w.at)
    kept = ast.NamedExpr(w.value(second, _STORE), _item(w, both, 0), **w.at)  # type: ignore[arg-type]
    return _item(w, ast.Tuple([kept, _item(w, w.name("result"), 1)], _LOAD, **w.at), 1)


def _statements(w: PythonValues, steps: Sequence[Value]) -> list[ast.stmt]:
    written: list[ast.stmt] = []
    for step in steps:
        match step:
            case Op(name="bind", arguments=(kept, Op(name="then", arguments=(*first, value)))):
                written += _statements(w, [*first, Op("bind", (kept, value), kept.type)])
            case Op(name="bind", arguments=(kept, value)):
                written.append(w.assign(w.value(kept, _STORE), w.number(value)))
            case Op(name="when", arguments=(condition, *inside)):
                written.append(w.branch(w.test(condition), _statements(w, inside)))
            case Op(name="each", arguments=(item, items, going_on, *inside)):
                is_near = isinstance(items, Op) and items.name == "near"
                source = _near(w, items) if is_near else w.value(items)
                body = _statements(w, inside)
                if not is_near and item.type not in (OBJECT, AGENT):
                    body.insert(0, w.assign(w.value(item, _STORE), _as(w, w.value(item), item.type)))
                if not isinstance(going_on, Const):
                    body.append(w.branch(w.test(going_on), [], [ast.Break(**w.at)]))
                written.append(ast.For(w.value(item, _STORE), source, body, [], **w.at))
            case _:
                written.append(w.run(w.value(step)))
    return written


def _item(w: PythonValues, holder: ast.expr, index: int) -> ast.expr:
    return ast.Subscript(holder, w.constant(index), _LOAD, **w.at)


def _as(w: PythonValues, value: ast.expr, declared: Type) -> ast.expr:
    usual = PYTHON_TYPES.get(declared.name) or VECTOR_CLASSES.get(declared.name)
    return w.unless_type(usual, value, OPERATIONS["convert"], declared) if usual else value


def _seat(w: PythonValues, name: str) -> ast.expr:
    return w.attribute(w.attribute(w.name("blackboard"), "_seat"), name)


def _near(w: PythonValues, near: Any) -> ast.expr:
    """The space keeps this list for the next `near` that asks the same, so only a loop may have it."""
    return w.call(_seat(w, "near"), [w.number(near.arguments[0])])


def _vector(w: PythonValues, vector: Op) -> ast.expr:
    parts = ast.Tuple([*map(w.number, vector.arguments)], _LOAD, **w.at)
    return w.call(w.refer(tuple.__new__), [w.refer(VECTOR_CLASSES[vector.type.name]), parts])


def _short_way(w: PythonValues, way: Op) -> ast.expr:
    gap, axis = ast.NamedExpr(w.name("result", _STORE), w.value(way.arguments[0]), **w.at), _constant(way, 1)
    is_short = w.compare(w.call(w.refer(abs), [gap]), ast.LtE(), _item(w, _seat(w, "halves"), axis))
    shortened = w.call(_seat(w, "short_way"), [w.name("result"), w.constant(axis)])
    return ast.IfExp(is_short, w.name("result"), shortened, **w.at)


def _field(w: PythonValues, field: Op) -> ast.expr:
    """The other's tree may give the variable another type."""
    board = w.attribute(w.value(field.arguments[0]), "blackboard")
    return _as(w, w.attribute(board, _constant(field, 1)), field.type)


def _living(w: PythonValues, living: Op) -> ast.expr:
    """A blackboard makes this test itself."""
    held = living.arguments[0]
    return w.value(held) if isinstance(held, Var) else w.call(w.refer(if_alive), [w.value(held)])


def _require(w: PythonValues, required: Op) -> ast.expr:
    refused = w.call(w.refer(_refuse), [w.refer(_constant(required, 1))])
    return ast.BoolOp(ast.Or(), [w.test(required.arguments[0]), refused], **w.at)


def _refuse(fault: ValueFault) -> NoReturn:
    raise ValueFault(fault.message, fault.fix)


def _constant(operation: Op, position: int) -> Any:
    constant = operation.arguments[position]
    assert isinstance(constant, Const)
    return constant.value


WRITERS: dict[str, Callable[[PythonValues, Op], ast.expr]] = {
    "then": _then,
    "require": _require,
    "vector": _vector,
    "component": lambda w, part: w.attribute(w.value(part.arguments[0]), "xyz"[_constant(part, 1)]),
    "short_way": _short_way,
    "near": lambda w, near: w.call(w.refer(list), [_near(w, near)]),
    "field": _field,
    "living": _living,
    "self": lambda w, _: w.name("agent"),
}
