"""A decorator or control node whose meaning is a Python generator."""

from __future__ import annotations

from collections.abc import Generator
from functools import partial
from typing import Any, NamedTuple

from bt_critters.base.limits import MAX_LOOP_ROUNDS
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.life_cycle import IDLE, to_status
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Start
from bt_critters.compiler.values import Const, Lifetime, Op, Query
from bt_critters.language.expressions import call_parts
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer
from bt_critters.language.variables import BOOL, INT, OBJECT

_ANSWERS: tuple[Answer, ...] = (FAILURE, SUCCESS, RUNNING, SKIPPED)


class _Request(NamedTuple):
    """Numbered after the answers: two for each child, to tick it and to halt it."""

    number: int


class ChildNode:
    """A child of a `control` node, as its generator gets it. Call each method with `yield from`."""

    def __init__(self, position: int) -> None:
        self._first = len(_ANSWERS) + 2 * position

    def tick(self) -> Generator[Any, Any, Answer]:
        """Tick the child once, within this tick, and give its answer."""
        answer: Answer = yield _Request(self._first)
        return answer

    def run(self) -> Generator[Any, Any, Answer]:
        """Tick the child on this tick and each later one until it finishes, and give its answer."""
        while (answer := (yield from self.tick())) is RUNNING:
            yield
        return answer

    def halt(self) -> Generator[Any, Any, None]:
        """Stop the child if it is running."""
        yield _Request(self._first + 1)


def child_parameter(leaf: Leaf | None) -> str | None:
    """`child` or `children`, if this leaf is a generator that takes one of them."""
    parameters = (
        leaf.signature.parameters if leaf and leaf.style is Style.GENERATOR and leaf.signature else ()
    )
    return next((name for name in ("child", "children") if name in parameters), None)


def _resume(generator: Generator[Any, Any, Any], reply: int) -> int:
    """`reply` is one more than a child's answer, or 0. Gives the generator's answer or request."""
    try:
        step = generator.send(_ANSWERS[reply - 1] if reply else None)
    except StopIteration as stop:
        if stop.value is RUNNING:
            message = "the generator returned RUNNING, but it has ended"
            raise ValueFault(message, "use `yield from child.run()`, or `yield` to keep running") from None
        return SKIPPED if stop.value is SKIPPED else to_status(stop.value)
    if type(step) is _Request:
        return step.number
    if step is None or step is RUNNING:
        return RUNNING
    raise ValueFault(
        f"the generator yielded {step!r:.60}", "write `yield from child.run()`, and `return` the answer"
    )


@node_kind("control", "decorator", Form.CALL, Field("children", Form.NODES, "The nodes that it runs.", True))
def control(plan: Lowering) -> None:
    """Calls one of the host's generators, which decides when to tick its `child` or `children`."""
    name, translator = call_parts(plan.node.value.syntax)[0], plan.translator(plan.node.value)
    if plan.compilation.numeric:
        raise ValueFault(f"a crowd cannot run `{name}`", "use single agents, or write it as a subtree")
    leaf = _given_children(plan.compilation.leaf(name), len(plan.place.children))
    arguments, keywords = translator.arguments(leaf, plan.node.value.syntax)
    plan.has_leaves = True
    children, generator = plan.children(), plan.slot("action", OBJECT, Lifetime.ACTION)
    start, reply = Start(leaf, arguments, keywords, generator, plan.site), plan.slot("reply")
    plan.compilation.actions.append(start)
    with plan.when(Op("idle", (generator,), BOOL)):
        plan.emit(start)
    with plan.block() as ended, plan.loop(MAX_LOOP_ROUNDS):
        step = plan.temporary(Query(Leaf(name, Style.PURE, _resume), (generator, reply), (), INT))
        plan.assign(reply, 0)
        with plan.when(step == int(RUNNING)):
            plan.answer(RUNNING)
        with plan.when(step < len(_ANSWERS)):
            plan.leave(ended)
        for number, child in enumerate(children):
            with plan.when(step == len(_ANSWERS) + 2 * number):
                for answer in plan.tick(child, skips=True):
                    plan.assign(reply, answer + 1)
            with plan.when(step == len(_ANSWERS) + 2 * number + 1):
                plan.halt(child)
    with plan.when(step >= len(_ANSWERS)):
        plan.answer(RUNNING)
    plan.assign(generator, Const(IDLE, OBJECT))
    plan.halt_self()
    if any(SKIPPED in child.exits for child in children):
        with plan.when(step == int(SKIPPED)):
            plan.answer(SKIPPED)
    for holds in plan.either(step == int(SUCCESS)):
        plan.answer(SUCCESS if holds else FAILURE)


def _given_children(leaf: Leaf, count: int) -> Leaf:
    if leaf.style is Style.UNBOUND:
        return leaf
    parameter, children = child_parameter(leaf), tuple(map(ChildNode, range(count)))
    if parameter is None or (parameter == "child" and count != 1):
        wanted = "child" if count == 1 else "children"
        use = "child.run()" if count == 1 else "children[0].run()"
        raise ValueFault(
            f"`{leaf.name}` has nodes under it, so it must be a generator that takes `{wanted}`",
            f"write `def {leaf.name}(agent, {wanted}, ...)`, with `return (yield from {use})` in it",
        )
    given = partial(leaf.target, **{parameter: children[0] if parameter == "child" else children})
    return Leaf(leaf.name, Style.GENERATOR, given)
