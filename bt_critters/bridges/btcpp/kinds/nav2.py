"""The control nodes and decorators that Nav2 adds to BehaviorTree.CPP."""

from __future__ import annotations

from bt_critters.base.errors import FileError
from bt_critters.base.limits import MAX_LOOP_ROUNDS
from bt_critters.bridges.btcpp.kinds.controls import (
    all_may_skip,
    finished_flag,
    rewind_if_halted,
    until_reset,
    walk,
)
from bt_critters.compiler.assignments import target_of
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.values import Cell, Lifetime, apply, coerce, lift
from bt_critters.language.kinds import CHILD, Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.language.variables import FLOAT, INT
from bt_critters.nodes.composites import dispatch


@node_kind("pipeline_sequence", "sequence", Form.NODES, reactive=True)
def pipeline_sequence(plan: Lowering) -> None:
    """Nav2's PipelineSequence.

    On every tick it runs all the children up to the furthest that it has reached.
    """
    _overlapping(plan, plan.pointer("furthest"))


@node_kind("nonblocking_sequence", "parallel", Form.NODES, reactive=True)
def nonblocking_sequence(plan: Lowering) -> None:
    """Nav2's NonblockingSequence.

    It ticks every child on every tick, until one fails or all succeed together.
    """
    _overlapping(plan, None)


def _overlapping(plan: Lowering, furthest: Cell | None) -> None:
    children = plan.children()
    skips, unfinished = plan.temporary(lift(0)), plan.temporary(lift(False))

    def finish(answer: Answer) -> None:
        plan.halt_self()
        plan.answer(answer)

    with plan.block() as failed:
        for position, child in enumerate(children, 1):
            for answer in plan.tick(child, skips=True):
                if answer is FAILURE:
                    plan.leave(failed)
                elif answer is SKIPPED:
                    plan.assign(skips, skips + 1)
                elif answer is RUNNING and furthest is None:
                    plan.assign(unfinished, True)
                elif answer is RUNNING and furthest is not None:
                    with plan.when(furthest <= position):
                        plan.assign(furthest, position)
                        plan.answer(RUNNING)
        if furthest is None:
            with plan.when(unfinished):
                plan.answer(RUNNING)
        if all_may_skip(children):
            with plan.when(skips == len(children)):
                finish(SKIPPED)
        finish(SUCCESS)
    finish(FAILURE)


@node_kind(
    "persistent_sequence",
    "sequence",
    Form.NODES,
    Field("index", Form.EXPRESSION, "The variable that holds its place, counted from 0.", required=True),
)
def persistent_sequence(plan: Lowering) -> None:
    """Nav2's PersistentSequence: a sequence that keeps its place in a variable, and so across halts."""
    written = plan.node.fields["index"]
    index = target_of(plan.translator(written), written.syntax)
    current = plan.temporary(coerce(index, INT) + 1)

    def finish(answer: Answer) -> None:
        plan.assign(index, 0)
        plan.answer(answer)

    walk(plan, current, SUCCESS, yields=False, remembers=False, finish=finish, mirror=index)


@node_kind(
    "recovery",
    "selector",
    Form.NODE,
    Field("retries", Form.COUNT, "How many more attempts it may make. The default is 1."),
    Field("recover", Form.NODE, "The node to run between attempts.", required=True),
)
def recovery(plan: Lowering) -> None:
    """Nav2's RecoveryNode.

    When its child fails it runs `recover` and, if that succeeds, tries again in the same tick.
    """
    main, recover = plan.children()
    written = plan.node.fields.get("retries")
    retries = plan.temporary(plan.count(written)) if written else lift(1)
    used, recovering = plan.slot("used"), plan.slot("recovering")
    with plan.loop(MAX_LOOP_ROUNDS):
        with plan.when(~recovering):
            for answer in plan.tick(main):
                if answer is not FAILURE:
                    plan.answer(answer)
            with plan.when(used >= retries):
                plan.remark("it has no retries left")
                plan.answer(FAILURE)
            plan.assign(recovering, 1)
        for answer in plan.tick(recover, skips=True):
            if answer is not SUCCESS:
                plan.answer(RUNNING if answer is RUNNING else FAILURE)
        plan.assign(used, used + 1)
        plan.assign(recovering, 0)
    plan.answer(RUNNING)


@node_kind(
    "nav2_round_robin",
    "selector",
    Form.NODES,
    Field("wrap_around", Form.FLAG, "Go on from the last child to the first. Otherwise it fails there."),
)
def nav2_round_robin(plan: Lowering) -> None:
    """Nav2's RoundRobin.

    Each run starts after the last child that finished. A failure or a halt rewinds it.
    """
    children = plan.children()
    if not children:
        raise FileError(plan.node.position, "`nav2_round_robin` has no children", "add at least one")
    turn, failures = plan.pointer("turn", Lifetime.AGENT), plan.slot("failures")
    finish, skips = rewind_if_halted(plan, turn), plan.temporary(lift(0))
    with plan.block() as spent, plan.loop(len(children)):
        for position in dispatch(plan, turn, range(1, len(children) + 1)):
            for answer in plan.tick(children[position - 1], skips=True):
                if answer is RUNNING:
                    plan.answer(RUNNING)
                    continue
                plan.assign(turn, position % len(children) + 1)
                if answer is not SUCCESS:
                    count = skips if answer is SKIPPED else failures
                    plan.assign(count, count + 1)
                if position == len(children) and not plan.node.fields.get("wrap_around"):
                    plan.leave(spent)
                elif answer is SUCCESS:
                    finish(SUCCESS)
        with plan.when(failures + skips >= len(children)):
            plan.leave(spent)
    plan.assign(turn, 0)
    if all_may_skip(children):
        with plan.when(skips == len(children)):
            finish(SKIPPED)
    finish(FAILURE)


@node_kind("rate_controller", "decorator", Form.EXPRESSION, CHILD)
def rate_controller(plan: Lowering) -> None:
    """Nav2's RateController.

    In a `pipeline_sequence`, it starts its child at most this many times per unit of time.
    """
    due = until_reset(plan, "due")
    with plan.when(plan.clock < due):
        plan.remark("next due in {}", (due - plan.clock) / FLICKS_PER_UNIT)
        plan.answer(RUNNING)
    for answer in plan.tick(plan.child()):
        if answer is SUCCESS:
            period = lift(1.0) / plan.value(plan.node.value, FLOAT)
            plan.assign(due, plan.clock + apply("flicks", INT, period))
        plan.answer(answer)


@node_kind("single_trigger", "decorator", Form.NODE)
def single_trigger(plan: Lowering) -> None:
    """Nav2's SingleTrigger: it runs its child once, then fails until its parent finishes or is halted."""
    finished, lasting = finished_flag(plan)
    with plan.when(finished):
        plan.answer(FAILURE)
    for answer in plan.tick(plan.child()):
        plan.assign(finished, int(answer in lasting))
        plan.answer(answer)
