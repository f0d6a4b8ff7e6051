"""The critter language's pass loop."""

from __future__ import annotations

from bt_critters.base.errors import FileError
from bt_critters.base.limits import MAX_PASSES
from bt_critters.compiler.lowering import Context, Lowering, Rule
from bt_critters.compiler.plan import Block
from bt_critters.compiler.rivals import halt_first
from bt_critters.compiler.values import Device
from bt_critters.language.kinds import Form, node_kind
from bt_critters.language.status import FAILURE, SUCCESS, Status


@node_kind("rules", "selector", Form.NODES, reactive=True)
def rules(plan: Lowering) -> None:
    """Runs the first rule whose `when` holds, again and again, until one reaches a `do`.

    It gives that action's answer. It fails if no rule applies, or after 999 passes.
    """
    if plan.context.rule:
        raise FileError(
            plan.node.position, "`rules` cannot be inside `rules`", "put all the rules in one list"
        )
    if plan.closing:
        raise FileError(
            plan.node.position, "a rule cannot have a `finally`", "put it on the `rules` node itself"
        )
    halt_first(plan)
    is_counted = plan.compilation.definition.dialect.counts_passes
    acted = {status: Block() for status in Status}
    with plan.loop(MAX_PASSES, Device("pass") if is_counted else None) as next_pass:
        for number, place in enumerate(plan.place.children, 1):
            rule = plan.child(place, Context(plan.context.scope, rule=Rule(place, number, acted)))
            if rule.can_run:
                raise FileError(
                    place.node.position, "a rule must end within its tick", "move it out of `rules`"
                )
            plan.has_leaves |= rule.has_leaves
            for answer in plan.tick(rule, skips=True):
                if answer is SUCCESS:
                    if is_counted:
                        plan.assign(Device("last_rule"), number)
                    plan.leave(next_pass)
        plan.answer(FAILURE)
    plan.answer(FAILURE)
    for status, block in acted.items():
        plan.begin(block, reached=plan.has_leaves)
        # The `do` jumped straight here, past the nodes that would have cleared their own slots.
        plan.halt_self()
        plan.answer(status)
