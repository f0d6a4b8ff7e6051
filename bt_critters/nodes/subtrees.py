"""Subtrees and their arguments."""

from __future__ import annotations

import ast
from typing import Any

from bt_critters.base.errors import FileError, suggest
from bt_critters.compiler.assignments import is_writable
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.guests import run_guest
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Const, Device, Op, Value, coerce, lift
from bt_critters.language.expressions import call_parts, dotted_name
from bt_critters.language.kinds import Form, node_kind
from bt_critters.language.nodes import Subtree
from bt_critters.language.outline import Place
from bt_critters.language.variables import FLOAT, INT, Variable
from bt_critters.nodes.events import wait_for
from bt_critters.nodes.picking import pick


@node_kind("use", "subtree", Form.CALL)
def use(plan: Lowering) -> None:
    """Runs a subtree, or the tree that a variable holds. A variable passed to a subtree is used in place."""
    if plan.place.has_guest:
        run_guest(plan)
        return
    subtree, call = plan.place.subtree, plan.place.call
    assert subtree is not None
    assert call is not None
    plan.translator(plan.node.value)
    scopes = plan.compilation.scopes
    scopes[plan.place.index] = plan.context.scope
    translator = Translator(plan.compilation, plan.place, scopes[call.place.index], call.place.node.value)
    given = _given_arguments(subtree, call.syntax)
    scope: dict[str, Value] = {}
    copies: list[tuple[Value, Value]] = []
    for name, default in subtree.params.items():
        if name in plan.place.subtree_params:
            continue
        default_value = (
            Translator(plan.compilation, plan.place, {}, default).value(default.syntax) if default else None
        )
        value = translator.value(given[name]) if name in given else default_value
        if value is None:
            raise ValueFault(f"`{subtree.name}` needs a value for `{name}`", f"write {_usage(subtree)}")
        if _is_variable(value) or (_is_constant(value) and not _is_written(plan.place.children[0], name)):
            scope[name] = value
            continue
        widened = value.type == INT and default_value is not None and default_value.type == FLOAT
        scope[name] = plan.binding(f"argument {name}", FLOAT if widened else value.type)
        copies.append((scope[name], coerce(value, scope[name].type)))
    for name, variable in subtree.locals.items():
        if name in subtree.params:
            raise FileError(variable.position, f"`{name}` is both a parameter and a local", "rename one")
        scope[name] = local = plan.binding(f"local {name}", variable.type)
        local.variable = variable
        copies.append((local, _fresh(variable.default, variable)))
    if copies:
        entered = plan.slot("entered", midway=0)
        with plan.when(~entered):
            for slot, value in copies:
                plan.assign(slot, value)
            plan.assign(entered, 1)
    child = plan.child(context=plan.context._replace(scope=scope))
    plan.is_guard = child.is_guard
    plan.relay(child)


def _fresh(default: Any, variable: Variable) -> Value:
    if isinstance(default, dict):
        raise FileError(variable.position, "a local cannot start as a mapping", "start it as null")
    if isinstance(default, list):
        return Op("list", tuple(_fresh(item, variable) for item in default), variable.type)
    return lift(default) if default is not None else Const(None, variable.type.item or variable.type)


def _usage(subtree: Subtree) -> str:
    params = (f"{name}={default}" if default else name for name, default in subtree.params.items())
    return f"{subtree.name}({', '.join(params)})"


def _given_arguments(subtree: Subtree, call: ast.AST) -> dict[str, ast.expr]:
    _, positional, keywords = call_parts(call)
    usage = f"write {_usage(subtree)}"
    if len(positional) > len(subtree.params):
        raise ValueFault(f"`{subtree.name}` is given too many arguments", usage)
    given = dict(zip(subtree.params, positional, strict=False))
    for name in keywords:
        if name not in subtree.params:
            raise ValueFault(
                f"`{subtree.name}` has no parameter `{name}`", suggest(name, subtree.params, usage)
            )
        if name in given:
            raise ValueFault(f"`{subtree.name}` is given `{name}` twice", usage)
    return given | keywords


def _is_variable(value: Value) -> bool:
    """Whether this is a variable, or a fixed item of one such as `mem[7]`."""
    return is_writable(value) and (
        not isinstance(value, Op | Device) or isinstance(value.arguments[-1], Const)
    )


def _is_constant(value: Value) -> bool:
    if isinstance(value, Op) and value.name == "list":
        return all(map(_is_constant, value.arguments))
    return isinstance(value, Const)


def _is_written(place: Place, name: str) -> bool:
    """Whether a `set` under `place` may assign to `name`, directly or through further subtrees."""
    node = place.node
    if place.subtree and place.call:
        if place.subtree_params and name in place.node.value.text:
            return True
        passed = _given_arguments(place.subtree, place.call.syntax).items()
        aliases = [param for param, syntax in passed if isinstance(syntax, ast.Name) and syntax.id == name]
        return any(_is_written(place.children[0], alias) for alias in aliases)
    if node.kind is wait_for and any(dotted_name(part) == name for part in ast.walk(node.value.syntax)):
        return True
    if node.kind is pick and node.value.syntax.left.id == name:
        return True
    if node.kind.form is Form.ASSIGNMENTS:
        for statement in node.value.syntax.body:
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            while isinstance(target, ast.Subscript | ast.Attribute):
                target = target.value
            if isinstance(target, ast.Name) and target.id == name:
                return True
    return any(_is_written(child, name) for child in place.children)
