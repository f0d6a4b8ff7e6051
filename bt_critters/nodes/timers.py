"""Nodes that watch the agent's clock. Each reads its duration when the timer starts."""

from __future__ import annotations

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.lowering import KEYED_TIMER, Lowering
from bt_critters.compiler.values import Cell, Lifetime, Value
from bt_critters.language.kinds import CHILD, Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS
from bt_critters.language.time import FLICKS_PER_UNIT

_LONG_AGO = -1


def _deadline(plan: Lowering, midway: int = 0) -> Cell:
    """The time at which the node's duration has passed since entry."""
    deadline = plan.slot("deadline", midway=midway)
    with plan.when(~deadline):
        _set_timer(plan, deadline)
    return deadline


def _set_timer(plan: Lowering, timer: Cell) -> None:
    plan.assign(timer, plan.clock + plan.duration(plan.node.value))


def _time_until(plan: Lowering, moment: Cell) -> Value:
    return (moment - plan.clock) / FLICKS_PER_UNIT


def _run_until_deadline(plan: Lowering) -> None:
    deadline = _deadline(plan, midway=_LONG_AGO)
    with plan.when(plan.clock < deadline):
        plan.remark("{} left to wait", _time_until(plan, deadline))
        plan.answer(RUNNING)


@node_kind("wait", "action", Form.DURATION)
def wait(plan: Lowering) -> None:
    """Runs until this much time has passed since entry, then succeeds."""
    _run_until_deadline(plan)
    plan.answer(SUCCESS)


@node_kind("delay", "decorator", Form.DURATION, CHILD)
def delay(plan: Lowering) -> None:
    """Waits this long, then runs its child."""
    _run_until_deadline(plan)
    plan.relay(plan.child())


@node_kind("timeout", "decorator", Form.DURATION, CHILD)
def timeout(plan: Lowering) -> None:
    """Halts its child and fails once this much time has passed. The child gets its tick at the deadline."""
    child, deadline = plan.child(), _deadline(plan)
    for answer in plan.tick(child):
        if answer is RUNNING:
            with plan.when(plan.clock >= deadline):
                plan.remark("time ran out")
                plan.halt(child)
                plan.answer(FAILURE)
        plan.answer(answer)


@node_kind(
    "cooldown",
    "decorator",
    Form.DURATION,
    Field("key", Form.TEXT, "A name for the timer, which all the agent's cooldowns with that key share."),
    Field("reset_when_left", Form.FLAG, "Forget the cooldown after a tick that does not reach this node."),
    CHILD,
)
def cooldown(plan: Lowering) -> None:
    """Fails for this long after its child succeeds. The time counts on while the agent is elsewhere."""
    key = plan.node.fields.get("key")
    ready = (
        plan.compilation.tree_slot(KEYED_TIMER + key)
        if key
        else plan.slot("ready", lifetime=Lifetime.AGENT, midway=0)
    )
    if plan.node.fields.get("reset_when_left"):
        if key:
            raise ValueFault(
                "a timer with a `key` is shared, so one node cannot reset it", "remove `reset_when_left`"
            )
        with plan.after_missed_tick():
            plan.assign(ready, 0)
    child = plan.child()
    with plan.when(plan.clock < ready):
        plan.remark(f"`{key}` is " * bool(key) + "cooling down for {} more", _time_until(plan, ready))
        if key:
            # Another node may have started the timer while this one's child was running.
            plan.halt(child)
        plan.answer(FAILURE)
    for answer in plan.tick(child):
        if answer is SUCCESS:
            _set_timer(plan, ready)
        plan.answer(answer)


@node_kind("every", "decorator", Form.DURATION, CHILD)
def every(plan: Lowering) -> None:
    """Starts its child at most once in this much time, and repeats the last result in between."""
    due, succeeded = (
        plan.slot("due", lifetime=Lifetime.AGENT, midway=0),
        plan.slot("succeeded", lifetime=Lifetime.AGENT, midway=0),
    )
    started = plan.slot("started", midway=0)
    with plan.when(~started):
        with plan.when(plan.clock < due):
            plan.remark("next due in {}", _time_until(plan, due))
            for holds in plan.either(succeeded):
                plan.answer(SUCCESS if holds else FAILURE)
        _set_timer(plan, due)
        plan.assign(started, 1)
    for answer in plan.tick(plan.child()):
        if answer is not RUNNING:
            plan.assign(succeeded, int(answer is SUCCESS))
        plan.answer(answer)
