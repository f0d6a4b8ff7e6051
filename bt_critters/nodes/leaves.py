"""Nodes with no children: conditions, assignments, the host's actions and the constants."""

from __future__ import annotations

from bt_critters.compiler.assignments import assignment
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Act, Block, Call, Start
from bt_critters.compiler.rivals import halt_first, take_over
from bt_critters.compiler.values import Const, Device, Lifetime, Op, Value, lift
from bt_critters.language.expressions import call_parts
from bt_critters.language.kinds import Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status
from bt_critters.language.variables import BOOL, INT, OBJECT


@node_kind("check", "condition", Form.CONDITION)
def check(plan: Lowering) -> None:
    """Succeeds if the condition is true, and fails if not."""
    plan.is_guard = True
    for holds in plan.either(plan.condition(plan.node.value)):
        plan.answer(SUCCESS if holds else FAILURE)


@node_kind("wait_until", "condition", Form.CONDITION)
def wait_until(plan: Lowering) -> None:
    """Runs until the condition is true, then succeeds."""
    for holds in plan.either(plan.condition(plan.node.value)):
        plan.answer(SUCCESS if holds else RUNNING)


@node_kind("set", "action", Form.ASSIGNMENTS)
def set_variables(plan: Lowering) -> None:
    """Assigns to variables and succeeds. Separate several assignments with `;`."""
    translator = plan.translator(plan.node.value)
    writes = [write for line in plan.node.value.syntax.body for write in assignment(translator, line)]
    halt_first(plan)
    plan.assign_together(writes)
    plan.answer(SUCCESS)


@node_kind("do", "action", Form.CALL)
def do(plan: Lowering) -> None:
    """Calls one of the host's actions, and gives its answer."""
    plan.has_leaves = True
    targets = [Block() for _ in Status]
    name = call_parts(plan.node.value.syntax)[0]
    dialect, rule = plan.compilation.definition.dialect, plan.context.rule
    if dialect.counts_passes and rule:
        plan.assign(Device("last_rule"), rule.number)
    if name in dialect.actions:
        _act(plan, name, dialect.actions[name], targets)
    else:
        _call(plan, name, targets)
    for status, target in zip(Status, targets, strict=True):
        plan.begin(target)
        if rule is None:
            plan.answer(status)
            continue
        for place in reversed(plan.place.lineage[len(rule.place.lineage) - 1 :]):
            plan.note_answer(place, status)
        plan.leave(rule.exits[status])


def _act(plan: Lowering, name: str, count: int, targets: list[Block]) -> None:
    translator = plan.translator(plan.node.value)
    _, positional, keywords = call_parts(plan.node.value.syntax)
    if keywords or len(positional) != count:
        raise ValueFault(f"`{name}` is given the wrong arguments", f"write `{name}{'(amount)' * count}`")
    arguments = tuple(translator.typed(argument, INT) for argument in positional)
    halt_first(plan)
    plan.close(Act(targets, name, arguments, plan.context.rule is not None, plan.site))


def _call(plan: Lowering, name: str, targets: list[Block]) -> None:
    translator = plan.translator(plan.node.value)
    leaf = plan.compilation.leaf(name, tuple(plan.compilation.definition.dialect.actions), plan.site.position)
    arguments, keywords = translator.arguments(leaf, plan.node.value.syntax)
    slot = None
    if leaf.has_life_cycle:
        if plan.context.rule:
            raise ValueFault(
                f"`{name}` takes time, and a rule ends within its tick", "move it out of `rules`"
            )
        slot = plan.slot("action", OBJECT, Lifetime.ACTION)
        if leaf.style is Style.ASYNC:
            _await(plan, Call(targets, leaf, arguments, keywords, slot, plan.site))
            return
        arguments = _start(plan, Start(leaf, arguments, keywords, slot, plan.site))
    else:
        halt_first(plan)
    plan.close(Call(targets, leaf, arguments, keywords if arguments else (), slot, plan.site))


def _await(plan: Lowering, call: Call) -> None:
    """A halt leaves the task to the node's clean-up, which cancels it and waits until it has ended."""
    from bt_critters.compiler.tasks import as_tasks

    if plan.compilation.numeric:
        message = f"`{call.leaf.name}` is async, which a crowd or a critter cannot wait for"
        raise ValueFault(message, "use tree.spawn(), or write it as a generator")
    assert plan.closing is not None
    assert call.slot is not None
    call.leaf, call.slot.is_task = as_tasks(call.leaf), True
    plan.compilation.actions.append(start := Start(call.leaf, (), (), call.slot, call.site))
    stop = Call([Block() for _ in Status], call.leaf, (lift(True),), ("_is_halted",), call.slot, call.site)
    with plan.when(Op("idle", (call.slot,), BOOL)):
        take_over(plan)
        owed = plan.closing.owe_stopping(plan, stop)
        plan.emit(start)
    targets, call.targets = call.targets, [Block() for _ in Status]
    plan.close(call)
    for status, answered, target in zip(Status, call.targets, targets, strict=True):
        plan.begin(answered)
        if status is not RUNNING:
            plan.assign(owed, 0)
        plan.leave(target)


def _start(plan: Lowering, start: Start) -> tuple[Value, ...]:
    """Start the action if it is idle, and give the arguments for each of its ticks."""
    idle, every_tick = Op("idle", (start.slot,), BOOL), start.leaf.style is not Style.GENERATOR
    is_kept = every_tick and not all(isinstance(value, Const) for value in start.arguments)
    if is_kept:
        with plan.when(idle):
            halt_first(plan, is_action=True)
        start.arguments = tuple(it if isinstance(it, Const) else plan.temporary(it) for it in start.arguments)
    plan.compilation.actions.append(start)
    with plan.when(idle):
        if not is_kept:
            halt_first(plan, is_action=True)
        plan.emit(start)
    return start.arguments if every_tick else ()


@node_kind("success", "constant", Form.NOTHING)
def success(plan: Lowering) -> None:
    """Always succeeds."""
    plan.answer(SUCCESS)


@node_kind("failure", "constant", Form.NOTHING)
def failure(plan: Lowering) -> None:
    """Always fails."""
    plan.answer(FAILURE)


@node_kind("running", "constant", Form.NOTHING)
def running(plan: Lowering) -> None:
    """Runs for ever."""
    plan.answer(RUNNING)
