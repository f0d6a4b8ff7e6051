"""Choosing the best of some items, such as the nearest enemy."""

from __future__ import annotations

from bt_critters.compiler.assignments import as_stored, target_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Event
from bt_critters.compiler.rivals import halt_first
from bt_critters.compiler.scans import ALWAYS, each
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Const, Lifetime, Op, Temp, Value, Watch, coerce, lift
from bt_critters.compiler.vectors import Steps
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.status import FAILURE, SUCCESS
from bt_critters.language.variables import AGENT, BOOL, FLOAT, INT, OBJECT, declare

WHERE = Field("where", Form.CONDITION, "What an item must satisfy. The default is to consider them all.")
BY = Field("by", Form.EXPRESSION, "An item's score. The highest wins, and the earliest of equals.")
# The subjects of the trace's events.
CANDIDATE, SCORE, PICKED = "candidate", "score", "picked"


@node_kind("pick", "condition", Form.LOOP, WHERE, BY)
def pick(plan: Lowering) -> None:
    """Sets a variable to the best item of `near(radius)`, a list or a query. It fails if none passes."""
    plan.is_guard = True
    loop, fields = plan.node.value.syntax, plan.node.fields
    translator = plan.translator(plan.node.value)
    target, items = target_of(translator, loop.left), translator.unwatched(loop.comparators[0], OBJECT)
    if target.type.item:
        raise ValueFault(f"`{loop.left.id}` is a list, and `pick` gives one item", "name another variable")
    is_near = isinstance(items, Op) and items.name == "near"
    may_be_null = target.type in (AGENT, OBJECT)

    steps = Steps()
    found = steps.variable(lift(False))
    chosen = steps.variable(Const(declare("nothing", None, target.type.name).default, target.type))
    before = len(steps.done)
    with each(steps, items, ALWAYS if "by" in fields else ~found) as (item, body):
        if item.type == OBJECT:
            item = body.keep(coerce(item, target.type))

        def reading(key: str) -> Translator:
            scope = plan.context.scope
            return Translator(plan.compilation, plan.place, scope, fields[key]).within(loop.left.id, item)

        _note(plan, body, CANDIDATE, item)
        passes = reading("where").condition(fields["where"].syntax) if "where" in fields else ALWAYS
        score = reading("by").value(fields["by"].syntax) if "by" in fields else lift(0)
        passed, better = Steps(), Steps()
        score = passed.variable(coerce(score, INT if score.type in (BOOL, INT) else FLOAT))
        _note(plan, passed, SCORE, score)
        best = Temp(score.type, is_fixed=False)
        steps.done.insert(before, Op("bind", (best, coerce(lift(0), best.type)), best.type))
        better.set(best, score)
        better.set(chosen, as_stored(translator, loop.left, item, target))
        better.set(found, lift(True))
        # A score that is not a number never wins.
        passed.when((score > best) | (~found & (score == score)), better)
        body.when(passes if is_near or item.type != AGENT else item & passes, passed)

    result = plan.compilation.cell(target.type, Lifetime.TICK, plan.place.index)
    steps.done.append(Op("bind", (result, chosen), result.type))
    halt_first(plan)
    with plan.when(steps.giving(found)):
        plan.assign_together([(target, result)])
        plan.remark(f"picked {loop.left.id} = {{}}", result, PICKED)
        plan.answer(SUCCESS)
    if may_be_null:
        plan.assign_together([(target, result)])
    plan.remark(f"found no {loop.left.id} to pick", subject=PICKED)
    plan.answer(FAILURE)


def _note(plan: Lowering, steps: Steps, subject: str, value: Value) -> None:
    if plan.compilation.tracing:
        event = plan.compilation.event(Event(plan.place, "value", subject=subject))
        steps.done.append(Watch(event, value, value.type))
