"""BehaviorTree.CPP's control nodes, where they mean something other than a standard kind."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from bt_critters.base.errors import FileError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.lowering import Child, Lowering
from bt_critters.compiler.values import Cell, Const, Lifetime, Query, Value, choose, lift
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.nodes import Node
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer, Status
from bt_critters.language.variables import INT, Type

_THEN = Field("then", Form.NODE, "The node to run if the condition succeeds.", required=True)
_ELSE = Field("else", Form.NODE, "The node to run if it fails. Without one, the answer is failure.")

Finisher = Callable[[Answer], None]


def rewind_if_halted(plan: Lowering, position: Cell) -> Finisher:
    """Zero a lasting `position` after a halt that found the node running. Finish through the result.

    A halt clears the slots of idle nodes too, which BehaviorTree.CPP leaves alone. So it is told here
    by a run that began, never finished, and has lost its slot.
    """
    begun, running = plan.slot("begun", lifetime=Lifetime.AGENT), plan.slot("running")
    with plan.when(begun & ~running):
        plan.assign(position, 0)
    plan.assign(begun, 1)
    plan.assign(running, 1)

    def finish(answer: Answer) -> None:
        plan.assign(begun, 0)
        plan.answer(answer)

    return finish


def _seat(plan: Lowering) -> tuple[Node | None, bool]:
    """The node's parent in the XML, and whether it stands there as the condition."""
    place = plan.place
    while place.parent and place.parent.node.kind.name == "conditioned":
        place = place.parent
    return place.parent.node if place.parent else None, place.role not in (_THEN.key, _ELSE.key)


def until_reset(plan: Lowering, role: str, of_type: Type = INT) -> Cell:
    """A slot that outlives an answer only where the parent ticks a finished child without resetting it."""
    parent, is_condition = _seat(plan)
    name = parent and parent.kind.name
    lasts = name in ("pipeline_sequence", "nonblocking_sequence") or (
        name == "while_do_else" and is_condition
    )
    return plan.slot(role, of_type, Lifetime.UNTIL_HALT if lasts else Lifetime.RUN)


def finished_flag(plan: Lowering) -> tuple[Cell, tuple[Answer, ...]]:
    """A slot for whether the node has finished and not been reset since, and the answers that set it.

    An IfThenElse with no `else` does not reset a condition that fails, and nothing above can.
    """
    parent, is_condition = _seat(plan)
    if parent and parent.kind.name == "if_then_else" and is_condition and _ELSE.key not in parent.fields:
        return plan.slot("finished", lifetime=Lifetime.AGENT), (FAILURE,)
    return until_reset(plan, "finished"), (SUCCESS, FAILURE)


def walk(
    plan: Lowering,
    current: Cell,
    carry_on: Status,
    *,
    yields: bool,
    remembers: bool,
    finish: Finisher,
    mirror: Value | None = None,
) -> None:
    """Tick the children from the one at `current` for as long as they answer `carry_on` or are skipped.

    One that `yields` pauses for a tick after an instant child. One that `remembers` keeps its place on
    failure. `mirror` is a variable that gets the running child's index.
    """
    children = plan.children()
    skipped, waiting = plan.slot("skipped"), plan.slot("waiting")
    for position, child in enumerate(children, 1):
        with plan.when(current <= position):
            plan.assign(current, position)
            for answer in plan.tick(child, skips=True):
                if answer is RUNNING:
                    plan.assign(waiting, 1)
                    if mirror is not None:
                        plan.assign(mirror, position - 1)
                    plan.answer(RUNNING)
                elif answer is SKIPPED:
                    plan.assign(skipped, skipped + 1)
                elif answer is not carry_on:
                    if not remembers:
                        plan.assign(current, 0)
                    finish(answer)
                elif yields and position < len(children):
                    with plan.when(~waiting):
                        plan.assign(current, position + 1)
                        plan.answer(RUNNING)
            plan.assign(waiting, 0)
    plan.assign(current, 0)
    if all_may_skip(children):
        with plan.when(skipped == len(children)):
            finish(SKIPPED)
    finish(carry_on)


def all_may_skip(children: list[Child]) -> bool:
    return bool(children) and all(SKIPPED in child.exits for child in children)


@node_kind("async_sequence", "sequence", Form.NODES)
def async_sequence(plan: Lowering) -> None:
    """BehaviorTree.CPP's AsyncSequence.

    A sequence that pauses for a tick after a child that succeeds at once.
    """
    walk(plan, plan.pointer("current"), SUCCESS, yields=True, remembers=False, finish=plan.answer)


@node_kind("async_selector", "selector", Form.NODES)
def async_selector(plan: Lowering) -> None:
    """BehaviorTree.CPP's AsyncFallback.

    A selector that pauses for a tick after a child that fails at once.
    """
    walk(plan, plan.pointer("current"), FAILURE, yields=True, remembers=False, finish=plan.answer)


@node_kind("sequence_with_memory", "sequence", Form.NODES)
def sequence_with_memory(plan: Lowering) -> None:
    """BehaviorTree.CPP's SequenceWithMemory.

    An `async_sequence` that keeps its place after a failure or a halt.
    """
    current = plan.pointer("current", Lifetime.AGENT)
    walk(plan, current, SUCCESS, yields=True, remembers=True, finish=plan.answer)


@node_kind("sequence_star", "sequence", Form.NODES)
def sequence_star(plan: Lowering) -> None:
    """BehaviorTree.CPP 3's SequenceStar.

    A sequence that keeps its place after a failure, but not after a halt.
    """
    current = plan.pointer("current", Lifetime.AGENT)
    walk(plan, current, SUCCESS, yields=False, remembers=True, finish=rewind_if_halted(plan, current))


def _threshold(plan: Lowering, key: str, default: int) -> tuple[Value, Value]:
    """A number of children, and whether it was counted from the end, where -1 is all of them."""
    written, width = plan.node.fields.get(key), len(plan.place.children)
    number = plan.value(written, INT) if written else lift(default)

    def refuse(threshold: int) -> int:
        message = f"`{key}` is {threshold}, and must be no more than the {width} children"
        raise ValueFault(message, f"use 1 to {width}, or -1 for all")

    if not isinstance(number, Const):
        number = plan.temporary(number)
        with plan.when(number > width):
            plan.temporary(Query(Leaf(key, Style.PURE, refuse), (number,), (), INT))
    elif number.value > width:
        refuse(number.value)
    return choose(number < 0, number + (width + 1), number), number < 0


class _Tally:
    """Ticks the children of a parallel that have not finished, and counts their answers."""

    def __init__(self, plan: Lowering, recounts: bool = False) -> None:
        self._plan, self.recounts = plan, recounts
        self.children = plan.children()
        self.successes, self.failures = (
            plan.temporary(lift(0)) if recounts else plan.slot(role) for role in ("successes", "failures")
        )
        self.skips = plan.temporary(lift(0))

    def tick(self, child: Child) -> None:
        plan = self._plan
        finished = plan.slot("result" if self.recounts else "finished", child=child)
        counts: dict[Answer, Cell] = {SUCCESS: self.successes, FAILURE: self.failures, SKIPPED: self.skips}
        marks: dict[Answer, int] = {SUCCESS: 1, FAILURE: -1 if self.recounts else 1, SKIPPED: 0}
        for earlier in (SUCCESS, FAILURE) if self.recounts else ():
            with plan.when(finished == marks[earlier]):
                plan.assign(counts[earlier], counts[earlier] + 1)
        with plan.when(~finished):
            for answer in plan.tick(child, skips=True):
                if answer is not RUNNING:
                    plan.assign(counts[answer], counts[answer] + 1)
                    plan.assign(finished, marks[answer])

    def skip_if_all_were(self) -> None:
        if all_may_skip(self.children):
            with self._plan.when(self.skips == len(self.children)):
                self._plan.answer(SKIPPED)


@node_kind(
    "btcpp_parallel",
    "parallel",
    Form.NODES,
    Field("successes", Form.EXPRESSION, "How many children must succeed. The default, -1, is all."),
    Field("failures", Form.EXPRESSION, "How many failures make it fail. The default is 1."),
    Field("recounts", Form.FLAG, "Count from the first child on each tick, as BehaviorTree.CPP 3 does."),
)
def btcpp_parallel(plan: Lowering) -> None:
    """BehaviorTree.CPP's Parallel: it decides after each child, so later ones may miss the last tick."""
    (needed, skips_count), (fatal, _) = _threshold(plan, "successes", -1), _threshold(plan, "failures", 1)
    tally = _Tally(plan, recounts=bool(plan.node.fields.get("recounts")))
    hopeless = lift(len(tally.children) + 1) - needed
    fatal = choose((fatal < hopeless) & ((fatal > 0) | (not tally.recounts)), fatal, hopeless)
    passed = choose(skips_count, tally.successes + tally.skips, tally.successes)
    with plan.block() as decided:
        for child in tally.children:
            tally.tick(child)
            with plan.when((passed >= needed) | (tally.failures >= fatal)):
                plan.leave(decided)
        tally.skip_if_all_were()
        plan.answer(RUNNING)
    succeeded = plan.temporary(passed >= needed)
    plan.halt_self()
    for holds in plan.either(succeeded):
        plan.answer(SUCCESS if holds else FAILURE)


@node_kind(
    "parallel_all",
    "parallel",
    Form.NODES,
    Field("failures", Form.EXPRESSION, "How many failures make it fail. The default is 1."),
)
def parallel_all(plan: Lowering) -> None:
    """BehaviorTree.CPP's ParallelAll: it lets every child finish, then counts the failures."""
    fatal, _ = _threshold(plan, "failures", 1)
    tally = _Tally(plan)
    for child in tally.children:
        tally.tick(child)
    tally.skip_if_all_were()
    with plan.when(tally.successes + tally.failures + tally.skips < len(tally.children)):
        plan.answer(RUNNING)
    for holds in plan.either(tally.failures >= fatal):
        plan.answer(FAILURE if holds else SUCCESS)


def _choose(plan: Lowering, condition: Child, branch: Cell) -> None:
    """Tick the condition, and set `branch` to the position of the child that it picks."""
    if SKIPPED in condition.exits:
        message = f"the condition of `{plan.node.label}` can be skipped, and then it has no branch to take"
        raise FileError(condition.place.node.position, message, "use `_failureIf` or `_successIf` on it")
    for answer in plan.tick(condition):
        if answer is RUNNING:
            plan.answer(RUNNING)
        else:
            plan.assign(branch, 2 if answer is SUCCESS else 3)


def _run_branch(plan: Lowering, branches: list[Child], branch: Cell) -> Iterator[Answer]:
    """Yields each answer of the chosen branch, and failure for an `else` that is not there."""
    for position, child in enumerate(branches, 2):
        with plan.when(branch == position):
            yield from plan.tick(child, skips=True)
    yield FAILURE


@node_kind("if_then_else", "choice", Form.NODE, _THEN, _ELSE)
def if_then_else(plan: Lowering) -> None:
    """BehaviorTree.CPP's IfThenElse: it runs a node as its condition, then commits to a branch."""
    condition, *branches = plan.children()
    branch = plan.pointer("branch")
    with plan.when(~branch):
        _choose(plan, condition, branch)
    for answer in _run_branch(plan, branches, branch):
        plan.answer(answer)


@node_kind("while_do_else", "choice", Form.NODE, _THEN, _ELSE, reactive=True)
def while_do_else(plan: Lowering) -> None:
    """BehaviorTree.CPP's WhileDoElse.

    It ticks a node as its condition on every tick, and halts the other branch first.
    """
    condition, *branches = plan.children()
    branch = plan.pointer("branch")
    previous = plan.temporary(branch)
    _choose(plan, condition, branch)
    for position, child in enumerate(branches, 2):
        with plan.when((previous == position) & (branch != position)):
            plan.halt(child)
    for answer in _run_branch(plan, branches, branch):
        if answer is not RUNNING:
            plan.halt(condition)
        plan.answer(answer)


@node_kind(
    "try", "sequence", Form.NODE, Field("catch", Form.NODE, "The node to run after a failure.", required=True)
)
def try_catch(plan: Lowering) -> None:
    """BehaviorTree.CPP's TryCatch: if its child fails it runs `catch`, and then fails."""
    attempt, catch = plan.children()
    catching = plan.slot("catching")
    with plan.when(~catching):
        for answer in plan.tick(attempt):
            if answer is not FAILURE:
                plan.answer(answer)
        plan.assign(catching, 1)
    for answer in plan.tick(catch, skips=True):
        plan.answer(RUNNING if answer is RUNNING else FAILURE)
