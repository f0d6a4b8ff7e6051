"""Assignments as a function of their own, to run outside a tick."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from typing import Any

from bt_critters.compiler.python.values import STORE, PythonValues
from bt_critters.compiler.values import Value

_FRAME = "def assign(agent): blackboard, shared, state = agent.blackboard, agent.shared, agent._state"


def compile_assignments(writes: Iterable[tuple[Value, Value]]) -> Callable[[Any], None]:
    """A function of an agent that gives each target its value. The Plan's slots must be numbered."""
    values, module = PythonValues(), ast.parse(_FRAME)
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body += [values.assign(values.value(target, STORE), values.value(new)) for target, new in writes]
    exec(compile(module, "<assignments>", "exec"), values.namespace)
    assign: Callable[[Any], None] = values.namespace["assign"]
    return assign
