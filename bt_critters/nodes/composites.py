"""Sequences, selectors and the parallel."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from bt_critters.base.errors import FileError
from bt_critters.compiler.lowering import Child, Context, Guard, Lowering
from bt_critters.compiler.mailboxes import raise_to
from bt_critters.compiler.rivals import Rivals
from bt_critters.compiler.values import Const, Lifetime, Value, lift
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer, Status

RESUME = Field("resume", Form.FLAG, "Keep the place across halts.")
HALT_FIRST = Field(
    "halt_first", Form.FLAG, "If false, a displaced action is halted only after the new one has had its tick."
)
TERMINAL = Field(
    "terminal", Form.TEXT, "After the last child: `end` (the default) or `loop`.", words=("end", "loop")
)


@node_kind("sequence", "sequence", Form.NODES, RESUME)
def sequence(plan: Lowering) -> None:
    """Runs its children in order until one fails. It resumes at the running child."""
    _stateful(plan, SUCCESS)


@node_kind("selector", "selector", Form.NODES, RESUME)
def selector(plan: Lowering) -> None:
    """Tries its children in order until one succeeds. It resumes at the running child."""
    _stateful(plan, FAILURE)


@node_kind("reactive_sequence", "sequence", Form.NODES, HALT_FIRST, reactive=True)
def reactive_sequence(plan: Lowering) -> None:
    """A sequence that starts from its first child on every tick, and halts a child it no longer reaches."""
    _reactive(plan, SUCCESS)


@node_kind("reactive_selector", "selector", Form.NODES, HALT_FIRST, reactive=True)
def reactive_selector(plan: Lowering) -> None:
    """A selector that starts from its first child on every tick, and halts a child it no longer reaches."""
    _reactive(plan, FAILURE)


@node_kind("ordered_sequence", "sequence", Form.NODES, TERMINAL)
def ordered_sequence(plan: Lowering) -> None:
    """Ticks one child per tick, and moves on when it succeeds. A child that fails is tried again."""
    _ordered(plan, SUCCESS)


@node_kind("ordered_selector", "selector", Form.NODES, TERMINAL)
def ordered_selector(plan: Lowering) -> None:
    """Ticks one child per tick, and moves on when it fails. A child that succeeds is run again."""
    _ordered(plan, FAILURE)


def _stateful(plan: Lowering, carry_on: Status) -> None:
    walk = _Walk(plan, carry_on, lambda index, context: plan.child(plan.place.children[index], context))
    children = walk.children
    resumable = [position for position, child in enumerate(children, 1) if child.can_run and position > 1]
    lifetime = Lifetime.AGENT if plan.node.fields.get("resume") else Lifetime.RUN
    current = plan.pointer("current", lifetime) if resumable else None

    def finish(answer: Answer) -> None:
        if current is not None and lifetime is Lifetime.AGENT:
            plan.assign(current, 0)
        plan.answer(answer)

    for position in _resuming(plan, current, range(1, len(children) + 1), resumable):
        for answer in walk.tick(position):
            if answer is not RUNNING:
                finish(answer)
                continue
            if current is not None and position > 1:
                plan.assign(current, position)
            plan.answer(RUNNING)
    for answer in walk.exhausted():
        finish(answer)


def _resuming(plan: Lowering, current: Value | None, positions: range, restarts: list[int]) -> Iterator[int]:
    """Yields each position while its code is written. A tick enters at `current`, if that is a restart."""
    if current is None or not restarts:
        yield from positions
        return
    # Halving finds the running child in log time, however wide the node.
    half = len(restarts) // 2
    with plan.when(current < restarts[half]):
        yield from _resuming(plan, current, range(positions.start, restarts[half]), restarts[:half])
    yield from _resuming(plan, current, range(restarts[half], positions.stop), restarts[half + 1 :])


def _reactive(plan: Lowering, carry_on: Status) -> None:
    rivals = Rivals(plan, in_order=True, carry_on=carry_on)
    walk = _Walk(
        plan, carry_on, lambda _, context: rivals.add(context, plan.node.fields.get("halt_first", True))
    )
    for position in range(1, len(walk.children) + 1):
        for answer in walk.tick(position):
            rivals.settle(position, answer)
            plan.answer(answer)
    for answer in walk.exhausted():
        plan.answer(answer)


class _Walk:
    """Passes over the children that answer `carry_on` or are skipped. If all are skipped, so is the node."""

    def __init__(self, plan: Lowering, carry_on: Status, lower: Callable[[int, Context], Child]) -> None:
        self._plan, self._carry_on, context = plan, carry_on, plan.context
        self.children = children = list[Child]()
        # In a sequence, the children after a check stand behind a guard.
        self._guards: dict[int, Guard] = {}
        for index in range(len(plan.place.children)):
            children.append(child := lower(index, context))
            if carry_on is SUCCESS and child.is_guard and (context.pending or context.armed):
                self._guards[index + 1] = Guard(plan, "check held", child)
                context = context.behind_guard(self._guards[index + 1])
        plan.is_guard = bool(children) and (any if carry_on is SUCCESS else all)(
            child.is_guard for child in children
        )
        all_may_skip = bool(children) and all(SKIPPED in child.exits for child in children)
        self._any_finished: Value | None = None
        if all_may_skip:
            self._any_finished = (
                plan.temporary(lift(0)) if plan.node.kind.reactive else plan.slot("any_finished", midway=0)
            )

    def tick(self, position: int) -> Iterator[Answer]:
        """Yields the answers that stop the walk."""
        for answer in self._plan.tick(self.children[position - 1], skips=True):
            if answer is FAILURE and position in self._guards:
                self._guards[position].failed()
            if answer not in (self._carry_on, SKIPPED):
                yield answer
            elif answer is not SKIPPED and self._any_finished is not None:
                self._plan.assign(self._any_finished, 1)

    def exhausted(self) -> Iterator[Answer]:
        if self._any_finished is not None:
            with self._plan.when(~self._any_finished):
                yield SKIPPED
        yield self._carry_on


def dispatch(plan: Lowering, position: Value, positions: Sequence[int]) -> Iterator[int]:
    """Yields each of `positions`, which ascend, while the code for that `position` is written."""
    if len(positions) <= 1:
        yield from positions
        return
    half = len(positions) // 2
    for lower_half in plan.either(position < positions[half]):
        yield from dispatch(plan, position, positions[:half] if lower_half else positions[half:])


def _ordered(plan: Lowering, carry_on: Status) -> None:
    children = plan.children()
    current = plan.pointer("current", Lifetime.UNTIL_HALT, past_end=True)
    with plan.after_missed_tick():
        plan.assign(current, 0)
    terminal = len(children) + 1
    for position in dispatch(plan, current, range(1, terminal + 1)):
        if position < terminal:
            for answer in plan.tick(children[position - 1], skips=True):
                if answer in (carry_on, SKIPPED):
                    plan.assign(current, position + 1)
                plan.answer(RUNNING if answer in (carry_on, SKIPPED) else answer)
        elif plan.node.fields.get("terminal") == "loop":
            plan.halt_self()
            plan.answer(RUNNING)
        else:
            plan.answer(carry_on)


@node_kind(
    "parallel",
    "parallel",
    Form.NODES,
    Field("successes", Form.COUNT, "How many children must succeed. The default is all.", words=("all",)),
    Field("failures", Form.COUNT, "How many failures make it fail. The default is 1.", words=("all",)),
)
def parallel(plan: Lowering) -> None:
    """Ticks every unfinished child, then decides by how many have succeeded and failed. It halts the rest."""
    children = plan.children()
    successes, failures = plan.temporary(lift(0)), plan.temporary(lift(0))
    results = [plan.slot("result", child=child, midway=0) for child in children]
    for child, result in zip(_side_by_side(plan, children), results, strict=True):
        with plan.when(~result):
            for answer in plan.tick(child, skips=True):
                if answer is not RUNNING:
                    plan.assign(result, -1 if answer is FAILURE else 1)
        with plan.when(result):
            for succeeded in plan.either(result > 0):
                tally = successes if succeeded else failures
                plan.assign(tally, tally + 1)

    needed = _threshold(plan, "successes", len(children))
    failed = plan.temporary(
        (failures >= _threshold(plan, "failures", 1)) | (failures + needed > len(children))
    )
    with plan.when(failed | (successes >= needed)):
        for child, result in zip(children, results, strict=True):
            with plan.when(~result):
                plan.halt(child)
        for holds in plan.either(failed):
            plan.answer(FAILURE if holds else SUCCESS)
    if any(child.can_run for child in children):
        plan.answer(RUNNING)
    plan.answer(SUCCESS)


def _side_by_side(plan: Lowering, children: list[Child]) -> Iterator[Child]:
    """Yields each child while its code is written. An event that one takes is there for the rest too."""
    heard_by = Counter(box for child in children for box in plan.compilation.listeners.under(child.place))
    cursors = [box.heard for box, count in heard_by.items() if count > 1]
    kept = [(cursor, plan.temporary(cursor), plan.temporary(cursor)) for cursor in cursors]
    for child in children:
        yield child
        for cursor, start, furthest in kept:
            raise_to(plan, furthest, cursor)
            plan.assign(cursor, furthest if child is children[-1] else start)


def _threshold(plan: Lowering, key: str, default: int) -> Value:
    written, width = plan.node.fields.get(key), len(plan.place.children)
    if written is None or written == "all":
        return lift(default if written is None else width)
    threshold = plan.count(written)
    if not isinstance(threshold, Const):
        return plan.temporary(threshold)
    if not 1 <= threshold.value <= width:
        raise FileError(
            written.position, f"`{key}` is {threshold.value}, of {width} children", f"use 1 to {width}"
        )
    return threshold
