"""Rule programs as ordinary trees, and back."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest

from bt_critters.base.errors import Position
from bt_critters.critters.rules.printer import print_expression
from bt_critters.critters.rules.syntax import (
    CATEGORY,
    MAX_LITERAL,
    MAX_PROGRAM_SIZE,
    Syntax,
    is_within_limits,
    number,
    syntax,
)
from bt_critters.critters.rules.words import ACTIONS, SENSORS, SLOTS
from bt_critters.language.expressions import Expression, call_parts
from bt_critters.language.kinds import standard_kinds
from bt_critters.language.nodes import CritterHeader, Definition, Node

_WORDS: dict[type, str] = {
    ast.Or: "or", ast.And: "and",
    ast.Lt: "<", ast.LtE: "<=", ast.Eq: "=", ast.GtE: ">=", ast.Gt: ">", ast.NotEq: "!=",
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "/", ast.Mod: "mod",
}  # fmt: skip
_FUNCTIONS = {**SENSORS, "random": 1}


def rule_node(rule: Syntax, positions: Sequence[Position] = ()) -> Node:
    """One child of a `rules` node. `positions` says where each part of the rule starts."""
    (condition, start), *commands = zip_longest(rule.parts, positions)
    steps = tuple([_command_node(*command) for command in commands])
    when = _expression(condition, start)
    if len(steps) == 1:
        return Node(steps[0].kind, {"when": when, **steps[0].fields}, start)
    if steps:
        return Node(standard_kinds()["sequence"], {"when": when, "sequence": steps}, start)
    return Node(standard_kinds()["success"], {"when": when}, start)


def rules_node(program: Syntax, positions: Sequence[Sequence[Position]] = ()) -> Node:
    children = tuple(map(rule_node, program.parts, positions or [()] * len(program.parts)))
    return Node(standard_kinds()["rules"], {"rules": children}, children[0].position)


def program_definition(program: Syntax, header: CritterHeader) -> Definition:
    """The tree of a program that came from no file, such as a mutant."""
    return Definition(header.species, rules_node(program), critter=header)


def _command_node(command: Syntax, position: Position | None) -> Node:
    kind = "set" if command.word == "update" else "do"
    return Node(standard_kinds()[kind], {kind: _expression(command, position)}, position)


def _expression(clause: Syntax, position: Position | None) -> Expression:
    # The printer writes only allowed syntax, so this skips the slower checks on authors' text.
    text = print_expression(clause)
    parsed = ast.parse(text) if clause.word == "update" else ast.parse(text, mode="eval").body
    return Expression(text, parsed, position)


class _NotRulesError(Exception):
    """The tree says something that the rule language cannot."""


def program_of(definition: Definition) -> Syntax | None:
    """The rule program that compiles to this tree, if there is one, even after conversion to YAML."""
    root = definition.root
    if (
        not definition.critter
        or definition.blackboard
        or root.fields.keys() != {"rules"}
        or not root.children
    ):
        return None
    try:
        program = syntax("program", *map(_rule, root.children))
    except _NotRulesError:
        return None
    clauses = (clause for rule in program.parts for clause in rule.parts)
    return program if program.size <= MAX_PROGRAM_SIZE and all(map(is_within_limits, clauses)) else None


def _rule(node: Node) -> Syntax:
    steps = node.children if node.kind.name == "sequence" else () if node.kind.name == "success" else (node,)
    has_extras = any(step is not node and step.fields.keys() != {step.kind.name} for step in steps)
    if node.when is None or node.fields.keys() - {"when", node.kind.name} or has_extras:
        raise _NotRulesError
    commands = [command for step in steps for command in _commands(step)]
    if any(CATEGORY[command.word] == "action" for command in commands[:-1]):
        raise _NotRulesError
    return syntax("rule", _condition(node.when.syntax), *commands)


def _commands(step: Node) -> list[Syntax]:
    if step.kind.name == "set":
        return [_update(statement) for statement in step.value.syntax.body]
    if step.kind.name == "do":
        return [_call(step.value.syntax, ACTIONS)]
    raise _NotRulesError


def _update(statement: ast.AST) -> Syntax:
    if isinstance(statement, ast.Assign) and (target := _value(statement.targets[0])).word == "mem":
        return syntax("update", target.parts[0], _value(statement.value))
    raise _NotRulesError


def _condition(part: ast.AST) -> Syntax:
    match part:
        case ast.BoolOp(op=connective, values=operands):
            word = _WORDS[type(connective)]
            return reduce(lambda left, right: syntax(word, left, right), map(_condition, operands))
        case ast.Compare(left=left, ops=[comparison], comparators=[right]) if type(comparison) in _WORDS:
            return syntax(_WORDS[type(comparison)], _value(left), _value(right))
    raise _NotRulesError


def _value(part: ast.AST) -> Syntax:
    match part:
        case ast.Constant(value=value) if type(value) is int and value <= MAX_LITERAL:
            return number(value)
        case ast.Name(id=name) if name in SLOTS:
            return syntax("mem", number(SLOTS[name]))
        case ast.Subscript(value=ast.Name(id="mem"), slice=index):
            return syntax("mem", _value(index))
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _WORDS:
            return syntax(_WORDS[type(operator)], _value(left), _value(right))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return syntax("negate", _value(operand))
    return _call(part, _FUNCTIONS)


def _call(part: ast.AST, argument_counts: dict[str, int]) -> Syntax:
    name, positional, keywords = call_parts(part)
    if keywords or argument_counts.get(name) != len(positional):
        raise _NotRulesError
    return syntax(name, *map(_value, positional))
