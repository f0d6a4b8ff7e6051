"""Walks over what an author wrote, for the tools that need no Plan."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress

from bt_critters.base.errors import FileError
from bt_critters.language.expressions import Expression, call_parts, dotted_name, parse_expression
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import Definition, Node
from bt_critters.language.outline import Place
from bt_critters.language.variables import Variable
from bt_critters.nodes.events import on, send, wait_for


def is_leaf_call(node: Node) -> bool:
    """Whether it runs one of the host's actions, as `do` does."""
    return node.kind.family == "action" and node.kind.form is Form.CALL and node.kind is not send


def is_use(node: Node) -> bool:
    """Whether it runs a subtree by name."""
    return node.kind.family == "subtree" and node.kind.form is Form.CALL


def callee(node: Node) -> str:
    """The leaf that a `do` names, the subtree of a `use`, or the event of an `on`."""
    return call_parts(node.value.syntax)[0]


def parts_read(node: Node) -> Iterator[ast.AST]:
    """The parts of this node's expressions that are evaluated for their value."""
    if node.kind.form is Form.BRAIN:
        for reading in node.value.inputs.values():
            # Lowering reports an input that is no expression.
            with suppress(FileError):
                yield from ast.walk(parse_expression(reading).syntax)
    for key, expression in node.fields.items():
        if not isinstance(expression, Expression):
            continue
        syntax, field = expression.syntax, node.kind.fields.get(key)
        roots = [syntax]
        if key == node.kind.name and node.kind in (on, wait_for):
            roots = []
        elif field and field.form is Form.CALL:
            roots = [*syntax.args, *syntax.keywords] if isinstance(syntax, ast.Call) else []
        elif field and field.form is Form.LOOP and isinstance(syntax, ast.Compare):
            roots = [*syntax.comparators]
        for root in roots:
            parts = list(ast.walk(root))
            overwritten = {_holder(part.targets[0]) for part in parts if isinstance(part, ast.Assign)}
            yield from (part for part in parts if part not in overwritten)


def variables_by_name(definition: Definition) -> dict[str, Variable]:
    """Each variable under the name that an expression gives it: `health` or `shared.alarm`."""
    groups = definition.all_groups
    shared = {f"{group}.{name}": each for group in groups for name, each in groups[group].items()}
    return {**definition.blackboard, **shared}


def names_read(node: Node) -> set[str]:
    """Such as `health`, `shared.alarm`, or the name of a query."""
    return {dotted_name(part) for part in parts_read(node)} - {""}


def under(place: Place) -> Iterator[Place]:
    for child in place.children:
        yield child
        yield from under(child)


def functions_called(places: Iterable[Place]) -> set[str]:
    """What expressions call for a value. A subtree that is passed to another may be written as a call too."""
    called: set[str] = set()
    for place in places:
        passed = (
            {each.subtree.name for each in under(place) if each.subtree} if place.subtree_params else set()
        )
        calls = (part for part in parts_read(place.node) if isinstance(part, ast.Call))
        called |= {dotted_name(call.func) for call in calls} - passed
    return called


def _holder(target: ast.AST) -> ast.AST:
    return _holder(target.value) if isinstance(target, ast.Subscript) else target
