"""Decorators that change their child's answer."""

from __future__ import annotations

import builtins
from difflib import get_close_matches

from bt_critters.compiler.lowering import Child, Lowering
from bt_critters.compiler.values import Lifetime
from bt_critters.language.kinds import CHILD, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Answer


def _mapped(plan: Lowering, replacements: dict[Answer, Answer]) -> Child:
    child = plan.child()
    for answer in plan.tick(child):
        plan.answer(replacements.get(answer, answer))
    return child


@node_kind("invert", "decorator", Form.NODE)
def invert(plan: Lowering) -> None:
    """Swaps its child's success and failure."""
    child = _mapped(plan, {SUCCESS: FAILURE, FAILURE: SUCCESS})
    plan.is_guard = child.is_guard and not child.has_leaves


@node_kind("force_success", "decorator", Form.NODE)
def force_success(plan: Lowering) -> None:
    """Succeeds when its child finishes, whatever the result."""
    _mapped(plan, {FAILURE: SUCCESS})


@node_kind("force_failure", "decorator", Form.NODE)
def force_failure(plan: Lowering) -> None:
    """Fails when its child finishes, whatever the result."""
    _mapped(plan, {SUCCESS: FAILURE})


@node_kind("once", "decorator", Form.NODE)
def once(plan: Lowering) -> None:
    """Runs its child until it finishes, then repeats that result until the agent is reset."""
    result = plan.slot("result", lifetime=Lifetime.AGENT, midway=0)
    with plan.when(result):
        plan.remark("it has already run")
        for succeeded in plan.either(result > 0):
            plan.answer(SUCCESS if succeeded else FAILURE)
    for answer in plan.tick(plan.child()):
        if answer is not RUNNING:
            plan.assign(result, 1 if answer is SUCCESS else -1)
        plan.answer(answer)


@node_kind("finally", "decorator", Form.NODE, CHILD, wraps=True, cleans_up=True)
def finally_(plan: Lowering) -> None:
    """Runs this clean-up exactly once after each run of the node that has the key, however that ends."""
    assert plan.closing is not None
    child = plan.child()
    plan.is_guard = child.is_guard
    plan.closing.protect(plan, child, plan.place.children[1])


@node_kind("fail_on", "decorator", Form.NAMES, CHILD, wraps=True)
def fail_on(plan: Lowering) -> None:
    """Fails, once it has halted what is under it, if a leaf there raises one of these exceptions."""
    names = tuple(name.rpartition(".")[2] for name in plan.node.value.value)
    for name in names:
        if not hasattr(builtins, name) and (close := get_close_matches(name, dir(builtins), 1, 0.9)):
            message = f"`{name}` is not one of Python's own exceptions"
            plan.compilation.findings.warn(plan.node.value.position, message, f"did you mean `{close[0]}`?")
    child = plan.child(context=plan.context._replace(rescued=(*plan.context.rescued, *names)))
    plan.is_guard = child.is_guard
    for answer in plan.attempt(child, names):
        if answer is None:
            plan.halt_self()
        plan.answer(FAILURE if answer is None else answer)
