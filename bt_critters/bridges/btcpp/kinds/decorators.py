"""BehaviorTree.CPP's decorators, where they mean something other than a standard kind."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from bt_critters.base.limits import MAX_LOOP_ROUNDS
from bt_critters.bridges.btcpp.kinds.controls import until_reset
from bt_critters.bridges.btcpp.values import btcpp_value
from bt_critters.compiler.assignments import target_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.functions import length
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Lifetime, Op, Query, Value, lift
from bt_critters.language.kinds import CHILD, Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer, Status
from bt_critters.language.variables import OBJECT

ANSWERS: dict[str, Answer] = {answer.name.lower(): answer for answer in (*Status, SKIPPED)}
_AT_ONCE = Field("at_once", Form.FLAG, "Never pause between rounds, as in BehaviorTree.CPP 3.")


@node_kind("btcpp_repeat", "decorator", Form.COUNT, _AT_ONCE, CHILD, words=("forever",))
def btcpp_repeat(plan: Lowering) -> None:
    """BehaviorTree.CPP's Repeat: after a round that took several ticks, the next starts in the same tick."""
    _counted(plan, SUCCESS)


@node_kind("btcpp_retry", "decorator", Form.COUNT, _AT_ONCE, CHILD, words=("forever",))
def btcpp_retry(plan: Lowering) -> None:
    """BehaviorTree.CPP's RetryUntilSuccessful.

    After an attempt that took several ticks, the next starts in the same tick.
    """
    _counted(plan, FAILURE)


def _counted(plan: Lowering, again_on: Status) -> None:
    child, at_once = plan.child(), plan.node.fields.get("at_once")
    rounds = lift(-1) if plan.node.value == "forever" else plan.temporary(plan.count(plan.node.value))
    done, waiting = plan.slot("done"), plan.slot("waiting")
    spent = (rounds != -1) & (done >= rounds)
    with plan.when(spent):
        plan.halt(child)
        plan.answer(again_on)
    with plan.loop(MAX_LOOP_ROUNDS if at_once else 2):
        for answer in plan.tick(child):
            if answer is RUNNING:
                plan.assign(waiting, 1)
            if answer is not again_on:
                plan.answer(answer)
        plan.assign(done, done + 1)
        with plan.when(spent):
            plan.answer(again_on)
        if not at_once:
            with plan.when(~waiting):
                plan.answer(RUNNING)
        plan.assign(waiting, 0)
    plan.answer(RUNNING)


@node_kind("btcpp_timeout", "decorator", Form.DURATION, CHILD)
def btcpp_timeout(plan: Lowering) -> None:
    """BehaviorTree.CPP's Timeout: the child gets no tick at the deadline, and 0 means no limit."""
    child, deadline = plan.child(), plan.slot("deadline")
    with plan.when(~deadline):
        allowed = plan.temporary(plan.duration(plan.node.value))
        for limited in plan.either(allowed > 0):
            plan.assign(deadline, plan.clock + allowed if limited else -1)
    with plan.when((deadline > 0) & (plan.clock >= deadline)):
        plan.remark("time ran out")
        plan.halt(child)
        plan.answer(FAILURE)
    plan.relay(child)


@node_kind("once_then_skip", "decorator", Form.NODE)
def once_then_skip(plan: Lowering) -> None:
    """BehaviorTree.CPP's RunOnce: it runs its child until that finishes, and is skipped ever after."""
    finished = plan.slot("finished", lifetime=Lifetime.AGENT)
    with plan.when(finished):
        plan.remark("it has already run")
        plan.answer(SKIPPED)
    for answer in plan.tick(plan.child()):
        if answer is not RUNNING:
            plan.assign(finished, 1)
        plan.answer(answer)


@node_kind("once_successful", "decorator", Form.NODE)
def once_successful(plan: Lowering) -> None:
    """py_trees' OneShot: once its child has succeeded, it succeeds without running the child again."""
    succeeded = plan.slot("succeeded", lifetime=Lifetime.AGENT)
    with plan.when(succeeded):
        plan.remark("it has already succeeded")
        plan.answer(SUCCESS)
    for answer in plan.tick(plan.child()):
        plan.assign(succeeded, int(answer is SUCCESS))
        plan.answer(answer)


@node_kind(
    "replace_answer",
    "decorator",
    Form.NODE,
    *(
        Field(f"if_{word}", Form.TEXT, f"The answer in place of {word}.", words=tuple(ANSWERS)[:3])
        for word in tuple(ANSWERS)[:3]
    ),
)
def replace_answer(plan: Lowering) -> None:
    """py_trees' RunningIsFailure and its like. A child that is left running is halted."""
    child = plan.child()
    for answer in plan.tick(child):
        word = answer.name.lower()
        replaced = ANSWERS[plan.node.fields.get(f"if_{word}", word)]
        if answer is RUNNING and replaced is not RUNNING:
            plan.halt(child)
        plan.answer(replaced)


@node_kind(
    "precondition",
    "decorator",
    Form.CONDITION,
    Field("otherwise", Form.TEXT, "The answer if it is false. The default is failure.", words=tuple(ANSWERS)),
    CHILD,
)
def precondition(plan: Lowering) -> None:
    """BehaviorTree.CPP's Precondition.

    Once it has passed, it is not tested again until the child finishes, even after a halt.
    """
    passed = plan.slot("passed", lifetime=Lifetime.AGENT)
    with plan.when(~passed & ~plan.condition(plan.node.value)):
        plan.answer(ANSWERS[plan.node.fields.get("otherwise", "failure")])
    for answer in plan.tick(plan.child()):
        plan.assign(passed, int(answer is RUNNING))
        plan.answer(answer)


@node_kind(
    "drain",
    "decorator",
    Form.LOOP,
    Field(
        "if_empty",
        Form.TEXT,
        "The answer once no item is left. The default is success.",
        words=tuple(ANSWERS),
    ),
    CHILD,
)
def drain(plan: Lowering) -> None:
    """BehaviorTree.CPP's Loop nodes: each round takes an item off a list and puts it in a variable."""
    loop, translator = plan.node.value.syntax, plan.translator(plan.node.value)
    item, source = target_of(translator, loop.left), loop.comparators[0]
    waiting, taken = plan.slot("waiting"), until_reset(plan, "taken")
    first: Value
    with plan.when(~waiting):
        if isinstance(source, ast.List):
            queue = translator.value(source)
            is_empty, first = taken >= length(queue), Op("index", (queue, taken), queue.type.item or OBJECT)
        else:
            queue = target_of(translator, source)
            plan.assign(queue, _in_python(plan, _as_queue, queue))
            is_empty, first = length(queue) == 0, _in_python(plan, _take_first, queue)
        with plan.when(is_empty):
            plan.answer(ANSWERS[plan.node.fields.get("if_empty", "success")])
        plan.assign(item, first)
        plan.assign(taken, taken + 1)
    for answer in plan.tick(plan.child(), skips=True):
        plan.assign(waiting, int(answer is RUNNING))
        plan.answer(FAILURE if answer is FAILURE else RUNNING)


def _in_python(plan: Lowering, function: Callable[[Any], Any], queue: Value) -> Value:
    if plan.compilation.numeric:
        raise ValueFault("a crowd's lists cannot change length", "use `for_each`, or single agents")
    return Query(Leaf("drain", Style.PURE, function), (queue,), (), OBJECT)


def _as_queue(items: Any) -> Any:
    if isinstance(items, str):
        return [btcpp_value(item) for item in items.split(";") if item]
    if isinstance(items, int | float):
        return [items]
    return [] if items is None else list(items) if isinstance(items, tuple | range) else items


def _take_first(queue: Any) -> Any:
    first = queue[0]
    del queue[0]
    return first
