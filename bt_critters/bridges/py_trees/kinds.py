"""py_trees' stock composites and decorators as kinds of node, with py_trees' own order of stopping."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from bt_critters.base.errors import Error
from bt_critters.bridges.py_trees.driving import (
    THEIR_FAILURE,
    THEIR_RUNNING,
    THEIRS,
    TheirStatus,
    ours,
    tick_plain,
    tick_whole,
)
from bt_critters.bridges.py_trees.hosting import HostedInstance
from bt_critters.bridges.py_trees.instance import Instance, mark_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Block, Call, Start
from bt_critters.compiler.values import Cell, Lifetime, Op, Operand, Query, Value, lift
from bt_critters.language.kinds import CHILD, Family, Field, Form, NodeKind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Answer, Status
from bt_critters.language.variables import INT, OBJECT, Type


def attach(
    supply: Callable[[Any], Instance], is_hosted: bool, lower: Callable[[Lowering], None], plan: Lowering
) -> None:
    """The meaning of a root: fetch the agent's py_trees objects, then do as `lower` says."""
    if plan.compilation.numeric:
        # A ValueFault would let lowering go on to the children, which need the objects fetched here.
        raise Error("a crowd cannot run a tree from py_trees; use tree.spawn() for each agent")
    instance, action = (
        plan.slot("py_trees", OBJECT, Lifetime.AGENT),
        plan.slot("action", OBJECT, Lifetime.ACTION),
    )
    leaf = Leaf("py_trees", Style.FUNCTION, supply)
    with plan.when(~instance):
        plan.assign(instance, Query(leaf, (), (), OBJECT))
    # In an action's slot, it hears of a halt of the agent.
    plan.compilation.actions.append(Start(leaf, (), (), action, plan.site))
    plan.assign(action, instance)
    fields = {
        name: plan.temporary(Op("attribute", (instance, lift(name)), OBJECT))
        for name in ("behaviours", "marks")
    }
    if is_hosted:
        fields["host"] = instance
        plan.temporary(_ask(HostedInstance.begin, instance))
    plan.context = plan.context._replace(scope={"instance": instance, **fields})
    lower(plan)


def _ask(function: Callable[..., Any], *arguments: Operand) -> Value:
    return Query(Leaf(function.__name__, Style.PURE, function), tuple(map(lift, arguments)), (), OBJECT)


class _Node:
    """Writes a node's part in its agent's Instance."""

    def __init__(self, plan: Lowering) -> None:
        self.plan, self.fields, self.index = plan, plan.node.fields, plan.place.index
        self.behaviour = Op("index", (plan.context.scope["behaviours"], lift(self.index)), OBJECT)
        self.is_entered = self.mark(self.index) != mark_of(RUNNING)
        self.host = plan.context.scope.get("host")
        self.children = plan.children()

    def mark(self, index: int) -> Value:
        return Op("index", (self.plan.context.scope["marks"], lift(index)), INT)

    def slot(self, role: str, of_type: Type = INT) -> Cell:
        """Its mark, not a halt, tells a node to start afresh."""
        return self.plan.slot(role, of_type, Lifetime.AGENT)

    def answer(self, answer: Answer) -> None:
        self.plan.assign(self.mark(self.index), mark_of(answer))
        if self.host is not None:
            self.run(HostedInstance.answered, self.index, int(answer))
        self.plan.answer(answer)

    def run(self, method: Callable[..., None], *arguments: Operand) -> None:
        self.plan.temporary(_ask(method, self.plan.context.scope["instance"], *arguments))

    def stop_children(self, first: int, end: Operand = None) -> None:
        if first < len(self.children):
            self.run(Instance.stop_children, self.index, first, end)

    def call(self, function: Callable[..., Status], *arguments: Operand) -> Iterator[Status]:
        """Yields each answer of `function(agent, behaviour, ...)`, while the code for it is written."""
        targets, leaf = [Block() for _ in Status], Leaf(self.plan.node.label, Style.FUNCTION, function)
        self.plan.has_leaves = True
        self.plan.close(
            Call(targets, leaf, (self.behaviour, *map(lift, arguments)), (), None, self.plan.site)
        )
        for status, target in zip(Status, targets, strict=True):
            self.plan.begin(target)
            yield status

    def decorate(self, childs: Answer, answer: Answer) -> None:
        """Answer as a decorator, which stops its child if it finishes first."""
        if childs is RUNNING and answer is not RUNNING:
            self.run(Instance.stop, self.index + 1)
        self.answer(answer)


def _leaf(function: Callable[..., Status], node: _Node, *arguments: Value) -> None:
    plan = node.plan
    for status in node.call(function, *arguments):
        if plan.compilation.tracing:
            feedback = Op("attribute", (node.behaviour, lift("feedback_message")), OBJECT)
            with plan.when(feedback):
                plan.remark(f"answered {status.name.lower()}, saying {{}}", feedback)
        node.answer(status)


def _whole(node: _Node) -> None:
    if node.host is None:
        _leaf(tick_whole, node)
    else:
        _leaf(lambda agent, behaviour, host: host.tick_whole(behaviour), node, node.host)


def _sequence(node: _Node) -> None:
    plan, current = node.plan, node.slot("current") if node.fields["memory"] else None

    def stop_from(first: int) -> None:
        # The children that have been ticked are always the first few.
        for child in node.children[first : first + 1]:
            with plan.when(node.mark(child.place.index)):
                node.stop_children(first)

    with plan.when(node.is_entered):
        stop_from(0)
        if current is not None:
            plan.assign(current, 0)
    for number, child in enumerate(node.children):
        with plan.when(lift(True) if current is None else current <= number):
            for answer in plan.tick(child):
                if answer is SUCCESS:
                    continue
                if current is None:
                    stop_from(number + 1)
                else:
                    plan.assign(current, number)
                node.answer(answer)
    node.answer(SUCCESS)


def _selector(node: _Node) -> None:
    plan, current, memory = node.plan, node.slot("current"), node.fields["memory"]
    with plan.when(node.is_entered):
        plan.assign(current, 0)
    if memory:
        with plan.when(current):
            node.stop_children(0, current)
    for number, child in enumerate(node.children):
        with plan.when(current <= number if memory else lift(True)):
            for answer in plan.tick(child):
                if answer is FAILURE:
                    continue
                with plan.when(current != number):
                    node.stop_children(number + 1)
                    plan.assign(current, number)
                node.answer(answer)
    node.answer(FAILURE)


def _parallel(node: _Node) -> None:
    plan, marks = node.plan, [node.mark(child.place.index) for child in node.children]
    with plan.when(node.is_entered):
        node.stop_children(0)
    failed, successes = plan.temporary(lift(False)), plan.temporary(lift(0))
    policy = node.fields["policy"]
    counted = range(1, len(marks) + 1) if policy in ("all", "one") else {int(n) for n in policy.split(", ")}
    for position, (child, mark) in enumerate(zip(node.children, marks, strict=True), 1):
        with plan.when(mark != mark_of(SUCCESS) if node.fields["synchronise"] else lift(True)):
            for answer in plan.tick(child):
                if answer is FAILURE:
                    plan.assign(failed, True)
        if position in counted:
            with plan.when(mark == mark_of(SUCCESS)):
                plan.assign(successes, successes + 1)
    with plan.when(failed | (successes >= (min(1, len(marks)) if policy == "one" else len(counted)))):
        node.run(Instance.stop_running_children, node.index)
        for holds in plan.either(failed):
            node.answer(FAILURE if holds else SUCCESS)
    node.answer(RUNNING)


def _mapped(replacements: dict[Answer, Answer], node: _Node) -> None:
    for answer in node.plan.tick(node.children[0]):
        node.decorate(answer, replacements.get(answer, answer))


def _condition(node: _Node) -> None:
    _mapped({status: SUCCESS if status.name == node.plan.node.value else RUNNING for status in Status}, node)


def _counted(again_on: Status, node: _Node) -> None:
    plan, done, limit = node.plan, node.slot("done"), int(node.plan.node.value)
    with plan.when(node.is_entered):
        plan.assign(done, 0)
    for answer in plan.tick(node.children[0]):
        if answer is again_on:
            plan.assign(done, done + 1)
            with plan.when(done != limit if again_on is SUCCESS else done < limit):
                node.answer(RUNNING)
        node.answer(answer)


def _deadline_of(timeout: Any) -> float:
    return float(time.monotonic() + timeout.duration)


def _is_past(deadline: float) -> bool:
    return time.monotonic() > deadline


def _timeout(node: _Node) -> None:
    plan, deadline = node.plan, node.slot("deadline", OBJECT)
    with plan.when(node.is_entered):
        plan.assign(deadline, _ask(_deadline_of, node.behaviour))
    for answer in plan.tick(node.children[0]):
        if answer is RUNNING:
            with plan.when(_ask(_is_past, deadline)):
                plan.remark("time ran out")
                node.decorate(RUNNING, FAILURE)
        node.answer(answer)


def _bars(guard: Any) -> bool:
    result = guard.condition()
    if not isinstance(result, bool | TheirStatus):
        raise ValueFault(f"the guard's condition gave {result!r:.60}", "return a bool or a py_trees Status")
    return result is False or result is THEIR_FAILURE


def _eternal_guard(node: _Node) -> None:
    with node.plan.when(_ask(_bars, node.behaviour)):
        node.plan.remark("its condition is false")
        with node.plan.when(node.mark(node.index + 1) == mark_of(RUNNING)):
            node.decorate(RUNNING, FAILURE)
        node.answer(FAILURE)
    _mapped({}, node)


def _one_shot(node: _Node) -> None:
    plan, final = node.plan, node.slot("final")
    latching = [status for status in (SUCCESS, FAILURE) if status.name in plan.node.value]
    for status in latching:
        with plan.when(final == mark_of(status)):
            plan.remark("it has already run")
            node.answer(status)
    for answer in plan.tick(node.children[0]):
        if answer in latching:
            plan.assign(final, mark_of(answer))
        node.answer(answer)


def _begin(decorator: Any) -> None:
    if decorator.status is not THEIR_RUNNING:
        decorator.initialise()


def _update(agent: Any, decorator: Any, childs: int) -> Status:
    decorator.decorated.status = THEIRS[Status(childs)]
    status = decorator.update()
    if status is not THEIR_RUNNING:
        decorator.terminate(status)
    decorator.status = status
    return ours(decorator, status)


def _delegated(node: _Node) -> None:
    """A decorator that keeps counts or writes the blackboard does so itself, around its compiled child."""
    node.plan.temporary(_ask(_begin, node.behaviour))
    for childs in node.plan.tick(node.children[0]):
        for answer in node.call(_update, int(childs)):
            node.decorate(childs, answer)


def _kind(name: str, family: Family, form: Form, write: Callable[[_Node], None], *options: Field) -> NodeKind:
    return NodeKind(name, family, form, f"py_trees' {name}.", lambda plan: write(_Node(plan)), options)


_MEMORY = Field("memory", Form.FLAG, "Resume at the running child.")
_REPLACEMENTS: dict[str, dict[Answer, Answer]] = {
    "Inverter": {SUCCESS: FAILURE, FAILURE: SUCCESS},
    "PassThrough": {},
    **{
        f"{old.name.title()}Is{new.name.title()}": {old: new}
        for old in Status
        for new in Status
        if old is not new
    },
}

PLAIN_LEAF = _kind("Behaviour", "action", Form.TEXT, partial(_leaf, tick_plain))
WHOLE_LEAF = _kind("Whole", "action", Form.TEXT, _whole)
KINDS = {
    kind.name: kind
    for kind in (
        _kind("Sequence", "sequence", Form.NODES, _sequence, _MEMORY),
        _kind("Selector", "selector", Form.NODES, _selector, _MEMORY),
        _kind(
            "Parallel",
            "parallel",
            Form.NODES,
            _parallel,
            Field(
                "policy", Form.TEXT, "Which must succeed: `all`, `one`, or the children at these positions."
            ),
            Field("synchronise", Form.FLAG, "Do not tick a child again once it has succeeded."),
        ),
        *(
            _kind(name, "decorator", Form.NODE, partial(_mapped, swaps))
            for name, swaps in _REPLACEMENTS.items()
        ),
        *(
            _kind(name, "decorator", Form.NODE, _delegated)
            for name in ("Count", "StatusToBlackboard", "ForEach")
        ),
        _kind("EternalGuard", "decorator", Form.NODE, _eternal_guard),
        _kind("Condition", "decorator", Form.TEXT, _condition, CHILD),
        _kind("Repeat", "decorator", Form.TEXT, partial(_counted, SUCCESS), CHILD),
        _kind("Retry", "decorator", Form.TEXT, partial(_counted, FAILURE), CHILD),
        _kind("Timeout", "decorator", Form.NODE, _timeout),
        _kind("OneShot", "decorator", Form.TEXT, _one_shot, CHILD),
    )
}
