"""Loops. Each runs one round per tick, and is running between rounds."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from bt_critters.base.errors import FileError
from bt_critters.compiler.assignments import is_writable
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.functions import BUILTINS, length
from bt_critters.compiler.lowering import Child, Guard, Lowering
from bt_critters.compiler.names import look_up
from bt_critters.compiler.values import Cell, Const, Op, Value, Var, apply, article, choose, coerce, lift
from bt_critters.language.expressions import call_parts
from bt_critters.language.kinds import CHILD, Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status
from bt_critters.language.time import FLICKS_PER_UNIT, MAX_TIME
from bt_critters.language.variables import FLOAT, INT, OBJECT, Type, identifier


def _round(plan: Lowering, child: Child, again_on: Status) -> Iterator[None]:
    """Tick the child. Yields while the code for the end of a round is written; other answers go up."""
    for answer in plan.tick(child):
        if answer is not RUNNING:
            plan.end_round(child)
        if answer is again_on:
            yield
        plan.answer(RUNNING if answer is again_on else answer)


@node_kind("repeat", "decorator", Form.COUNT, CHILD, words=("forever",))
def repeat(plan: Lowering) -> None:
    """Runs its child until it has succeeded this many times, or `forever`. It fails if the child does."""
    _counted(plan, SUCCESS)


BACKOFF = Field(
    "backoff",
    Form.NUMBERS,
    "Pauses between attempts: `first` (1 by default), then `factor` (2) times as long each time, up to"
    " `longest`. Each is varied at random by up to the share `jitter` (0).",
    words=("first", "factor", "longest", "jitter"),
)


@node_kind("retry", "decorator", Form.COUNT, BACKOFF, CHILD, words=("forever",))
def retry(plan: Lowering) -> None:
    """Gives its child this many attempts to succeed, or tries `forever`."""
    _counted(plan, FAILURE)


def _counted(plan: Lowering, again_on: Status) -> None:
    child, back_off = plan.child(), _pausing(plan)
    if plan.node.value == "forever":
        for _ in _round(plan, child, again_on):
            plan.remark("it will go round again")
            back_off()
        return
    rounds = plan.count(plan.node.value)
    left = plan.slot("left", midway=0 if isinstance(rounds, Const) and rounds.value else None)
    with plan.when(~left):
        plan.assign(left, rounds)
        with plan.when(left <= 0):
            plan.answer(again_on)
    for _ in _round(plan, child, again_on):
        plan.assign(left, left - 1)
        plan.remark("rounds left: {}", left)
        with plan.when(~left):
            plan.answer(again_on)
        back_off()


def _pausing(plan: Lowering) -> Callable[[], None]:
    """Keep running until any pause is over. What this gives writes the start of the next pause."""
    if (backoff := plan.node.fields.get("backoff")) is None:
        return lambda: None
    defaults = {"first": 1, "factor": 2, "longest": MAX_TIME, "jitter": 0}
    first, factor, longest, jitter = map(float, (defaults | backoff.value).values())
    if jitter > 1 or factor < 1 or not first > 0:
        fix = "keep `first` above 0, `factor` at 1 or more, and `jitter` at 1 or less"
        raise FileError(backoff.position, "these numbers do not make pauses that grow", fix)
    pause, resume = plan.slot("pause", FLOAT, midway=0), plan.slot("resume", midway=0)
    with plan.when(plan.clock < resume):
        plan.remark("backing off for {} more", (resume - plan.clock) / FLICKS_PER_UNIT)
        plan.answer(RUNNING)

    def back_off() -> None:
        least, ceiling = BUILTINS["min"].build, lift(min(longest, float(MAX_TIME)))
        plan.assign(pause, least(choose(pause > 0.0, pause * factor, first), ceiling))
        varied = pause * BUILTINS["random"].build(lift(1 - jitter), lift(1 + jitter)) if jitter else pause
        plan.assign(resume, plan.clock + apply("flicks", INT, least(varied, ceiling)))

    return back_off


@node_kind("while", "decorator", Form.CONDITION, CHILD)
def while_true(plan: Lowering) -> None:
    """Tests its condition before each round, and succeeds once it is false. It fails if the child does."""
    guard = Guard(plan, "test held")
    child = plan.child(context=plan.context.behind_guard(guard))
    in_round = plan.slot("in_round", midway=1)
    with plan.when(~in_round):
        with plan.when(~plan.condition(plan.node.value)):
            guard.failed()
            plan.answer(SUCCESS)
        plan.assign(in_round, 1)
    for _ in _round(plan, child, SUCCESS):
        plan.assign(in_round, 0)


@node_kind("for_each", "decorator", Form.LOOP, CHILD)
def for_each(plan: Lowering) -> None:
    """Runs its child once for each item of a list or of `range(n)`. It fails if the child does."""
    loop = plan.node.value.syntax
    done, in_round = plan.slot("done"), plan.slot("in_round")
    with plan.when(~done & ~in_round):
        count, item_at = _items(plan, loop.comparators[0])
    item = _item_variable(plan, loop.left.id, item_at(done).type)
    with plan.when(~in_round):
        with plan.when(done >= count):
            plan.answer(SUCCESS)
        plan.assign(item, coerce(item_at(done), item.type))
        plan.assign(in_round, 1)
    child = plan.child(context=plan.context._replace(scope={**plan.context.scope, loop.left.id: item}))
    for _ in _round(plan, child, SUCCESS):
        plan.assign(done, done + 1)
        plan.assign(in_round, 0)
        with plan.when(done >= count):
            plan.answer(SUCCESS)


def _items(plan: Lowering, syntax: ast.expr) -> tuple[Value, Callable[[Value], Value]]:
    """The number of items and a way to get one. A list variable is read afresh; all else is kept on entry."""
    translator = plan.translator(plan.node.value)
    name, bounds, keywords = call_parts(syntax)
    if name == "range" and isinstance(syntax, ast.Call):
        if keywords or len(bounds) not in (1, 2):
            raise ValueFault(
                "`range` is given the wrong arguments", "write range(stop) or range(start, stop)"
            )
        start, count = plan.slot("start"), plan.slot("count")
        plan.assign(start, translator.typed(bounds[0], INT) if len(bounds) == 2 else lift(0))
        plan.assign(count, translator.typed(bounds[-1], INT) - start)
        return count, lambda index: start + index
    items = translator.value(syntax, OBJECT)
    if items.type != OBJECT and not items.type.item:
        raise ValueFault(f"this is {article(items.type)}, not a list", "use a list, or range(n)")
    is_literal = isinstance(items, Op) and items.name == "list"
    if not (items.type.item and (is_literal or isinstance(items, Var | Cell))):
        kept = plan.slot("items", Type("list", items.type.item or OBJECT))
        plan.assign(kept, apply("object_items", kept.type, items))
        items = kept
    return length(items), lambda index: Op("index", (items, index), items.type.item or OBJECT)


def _item_variable(plan: Lowering, name: str, item_type: Type) -> Value:
    """The variable of that name if there is one, else a new one that only the child sees."""
    existing = look_up(name, plan.context.scope, plan.compilation.definition)
    if existing is not None and is_writable(existing):
        return existing
    return plan.binding(f"item {identifier(name, plan.node.value.position)}", item_type)
