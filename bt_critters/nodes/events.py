"""Sending events, and listening for them."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from bt_critters.base.limits import MAX_WAITING_EVENTS
from bt_critters.compiler.assignments import as_stored, for_variable, target_of
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.lowering import Guard, Lowering
from bt_critters.compiler.mailboxes import Mailbox, larger, raise_to
from bt_critters.compiler.plan import EACH_TIME, Event, Send
from bt_critters.compiler.rivals import halt_first, is_held_up
from bt_critters.compiler.values import Const, Op, Value, article, living
from bt_critters.language.events import EventType, find_event
from bt_critters.language.expressions import call_parts, dotted_name
from bt_critters.language.kinds import CHILD, Field, Form, node_kind
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS
from bt_critters.language.variables import AGENT, BOOL, OBJECT, identifier

# What an `on` that is running is doing. A child that is held up by a clean-up has not had its turn yet.
_HANDLING, _BETWEEN, _HELD_UP = 1, 2, 3
RESTART = Field(
    "restart", Form.FLAG, "Halt the child and start it again for each event, in place of waiting."
)
TO = Field("to", Form.EXPRESSION, "An agent, `shared` or a group's name. The default is the agent itself.")


@node_kind("on", "decorator", Form.CALL, RESTART, CHILD)
def on(plan: Lowering) -> None:
    """Fails unless this event has come. For each one in turn, it runs its child with that one's fields."""
    mailbox, written = _listen(plan, by_position=False)
    bound = {}
    for field, syntax in written.items():
        name = identifier(dotted_name(syntax) or ast.unparse(syntax), plan.site.position)
        bound[field] = name, plan.binding(f"field {field}", mailbox.event.fields[field].type)
        bound[field][1].variable = mailbox.event.fields[field]
    guard, restarts = Guard(plan, "event held"), plan.node.fields.get("restart")
    context = plan.context.behind_guard(guard)
    child = plan.child(context=context._replace(scope={**context.scope, **dict(bound.values())}))
    following, is_busy = plan.hint(f"next of {mailbox.event}", midway=None), plan.slot("busy")
    following.is_count = True
    mailbox.handlers.append((is_busy, following))
    with plan.when(~is_busy):
        with plan.when((mailbox.arrived <= mailbox.fresh) | (mailbox.arrived <= following)):
            guard.failed()
            plan.remark(f"no `{mailbox.event.name}` has come")
            plan.answer(FAILURE)
        raise_to(plan, following, mailbox.fresh)
        plan.assign(is_busy, _BETWEEN)
    has_more = following < mailbox.arrived
    if plan.compilation.tracing:
        with plan.when((is_busy == _HANDLING) & ~has_more if restarts else is_busy == _HANDLING):
            _tell(plan, f"still handling `{mailbox.event.name}`", bound.values())
    with plan.loop(MAX_WAITING_EVENTS + 1) as next_event:
        if restarts:
            with plan.when((is_busy == _HANDLING) & has_more):
                plan.remark(f"starts again for a new `{mailbox.event.name}`")
                plan.halt(child)
                plan.assign(is_busy, _BETWEEN)
        with plan.when(is_busy == _BETWEEN):
            # The clean-up of the last event may still read its fields.
            plan.pause_for_clean_ups()
            for field, (_, slot) in bound.items():
                plan.assign(slot, mailbox.field(following, field))
            _tell(plan, f"`{mailbox.event.name}` came", bound.values(), EACH_TIME)
            plan.assign(following, following + 1)
            raise_to(plan, mailbox.heard, following)
            plan.assign(is_busy, _HANDLING)
        for answer in plan.tick(child):
            if answer is not RUNNING:
                plan.end_round(child)
                plan.assign(is_busy, _BETWEEN)
            elif restarts and not isinstance(must_wait := is_held_up(plan), Const):
                with plan.when(must_wait):
                    plan.assign(is_busy, _HELD_UP)
                    plan.answer(RUNNING)
                plan.assign(is_busy, _HANDLING)
            if answer is not RUNNING or restarts:
                with plan.when(has_more):
                    plan.leave(next_event)
            elif plan.compilation.tracing:
                with plan.when(has_more):
                    plan.remark(f"{{}} more `{mailbox.event.name}` waiting", mailbox.arrived - following)
            plan.answer(answer)
    plan.answer(FAILURE)


@node_kind("wait_for", "condition", Form.CALL)
def wait_for(plan: Lowering) -> None:
    """Runs until this event comes. It then writes the fields to the variables named, and succeeds."""
    mailbox, written = _listen(plan, by_position=True)
    translator, number = plan.translator(plan.node.value), larger(mailbox.heard, mailbox.fresh)
    with plan.when((mailbox.arrived <= mailbox.fresh) | (mailbox.arrived <= mailbox.heard)):
        plan.remark(f"no `{mailbox.event.name}` has come")
        plan.answer(RUNNING)
    writes = []
    for field, syntax in written.items():
        target = target_of(translator, syntax)
        writes.append((target, as_stored(translator, syntax, mailbox.field(number, field), target)))
    plan.assign_together(writes)
    plan.assign(mailbox.heard, number + 1)
    told = [
        (ast.unparse(syntax), target) for syntax, (target, _) in zip(written.values(), writes, strict=True)
    ]
    _tell(plan, f"`{mailbox.event.name}` came", told, EACH_TIME)
    plan.answer(SUCCESS)


@node_kind("send", "action", Form.CALL, TO)
def send(plan: Lowering) -> None:
    """Sends an event, which is seen on the receiver's next tick, and succeeds. It fails if `to` is null."""
    translator = plan.translator(plan.node.value)
    event, given = _event_and_fields(plan, by_position=True, is_sent=True)
    event.check_names(given)
    values = tuple(for_variable(translator, given[name], declared) for name, declared in event.fields.items())
    halt_first(plan)
    to = plan.node.fields.get("to")
    receiver: Value | str | None = to and dotted_name(to.syntax)
    if to and receiver not in plan.compilation.definition.all_groups:
        receiver = plan.temporary(living(plan.value(to)))
        if receiver.type not in (OBJECT, AGENT):
            raise ValueFault(f"`to` is {article(receiver.type)}", "name an agent, `shared` or a group")
        with plan.when(Op("is_null", (receiver,), BOOL)):
            plan.remark(f"there is no one to send `{event.name}` to")
            plan.answer(FAILURE)
    plan.emit(Send(event, values, receiver, plan.site._replace(expression=plan.node.value)))
    plan.answer(SUCCESS)


def _tell(plan: Lowering, sentence: str, fields: Iterable[tuple[str, Value]], subject: str = "") -> None:
    for name, value in fields:
        plan.note(Event(plan.place, "value", name), value)
    plan.remark(sentence, subject=subject)


def _listen(plan: Lowering, by_position: bool) -> tuple[Mailbox, dict[str, ast.expr]]:
    event, written = _event_and_fields(plan, by_position)
    event.check_names({**event.fields, **written})
    return plan.compilation.listeners.listen(event.name, plan.place), written


def _event_and_fields(
    plan: Lowering, by_position: bool, is_sent: bool = False
) -> tuple[EventType, dict[str, ast.expr]]:
    """What is written for each field. A listener may pick a field by its name, wherever that stands."""
    plan.translator(plan.node.value)
    name, positional, keywords = call_parts(plan.node.value.syntax)
    event = find_event(name, plan.compilation.definition.events)
    if len(positional) > len(event.fields):
        raise ValueFault(f"the event `{name}` does not have so many fields", f"it is declared as {event}")
    written: dict[str, ast.expr] = {}
    for field, syntax in zip(event.fields, positional, strict=False):
        is_named = not is_sent and (dotted_name(syntax) in event.fields or not by_position)
        written[ast.unparse(syntax) if is_named else field] = syntax
    if len(written | keywords) < len(positional) + len(keywords):
        raise ValueFault(f"a field of `{name}` is given twice", f"it is declared as {event}")
    return event, written | keywords
