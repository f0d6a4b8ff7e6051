"""BehaviorTree.CPP's pre- and post-conditions, such as `_skipIf` and `_onSuccess`."""

from __future__ import annotations

import ast
from functools import cache
from typing import Any

from bt_critters.base.errors import FileError
from bt_critters.bridges.btcpp.kinds.controls import finished_flag
from bt_critters.compiler.assignments import assignment
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Action, Leaf, Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.lowering import Lowering
from bt_critters.compiler.plan import Start
from bt_critters.compiler.python.assignments import compile_assignments
from bt_critters.compiler.values import Const, Lifetime, Op, Value
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer
from bt_critters.language.variables import BOOL, OBJECT

_ON_ENTRY: dict[str, Answer] = {"failure_if": FAILURE, "success_if": SUCCESS, "skip_if": SKIPPED}
_AFTER: dict[Answer, tuple[str, ...]] = {SUCCESS: ("on_success", "post"), FAILURE: ("on_failure", "post")}

Writes = list[tuple[Value, Value]]


@node_kind(
    "conditioned",
    "decorator",
    Form.NODE,
    Field("failure_if", Form.CONDITION, "Fail on entry, without ticking the child."),
    Field("success_if", Form.CONDITION, "Succeed on entry, without ticking the child."),
    Field("skip_if", Form.CONDITION, "Be skipped on entry: sequences and selectors pass over it."),
    Field("only_while", Form.CONDITION, "Tested on every tick. When false, halt the child and be skipped."),
    Field("on_success", Form.ASSIGNMENTS, "Run after a success."),
    Field("on_failure", Form.ASSIGNMENTS, "Run after a failure."),
    Field("post", Form.ASSIGNMENTS, "Run after either of those."),
    Field("on_halted", Form.NODE, "A `set` to run after the child is halted while running."),
)
def conditioned(plan: Lowering) -> None:
    """Runs its child with BehaviorTree.CPP's pre- and post-conditions."""
    fields, child = plan.node.fields, plan.child()
    # A finished node is not entered again until its parent resets it, so no pre-condition is tested then.
    running, (finished, lasting) = plan.slot("running"), finished_flag(plan)
    hook = _halt_hook(plan, plan.place.children[1]) if "on_halted" in fields else None

    def finish(answer: Answer) -> None:
        plan.assign(finished, int(answer in lasting))
        if hook:
            plan.assign(hook.slot, Const(IDLE, OBJECT))
        for key in _AFTER.get(answer, ()):
            for target, value in _writes(plan, fields[key]) if key in fields else ():
                plan.assign(target, value)
        plan.answer(answer)

    with plan.when(~running & ~finished):
        for key, answer in _ON_ENTRY.items():
            if key in fields:
                with plan.when(plan.condition(fields[key])):
                    finish(answer)
    if "only_while" in fields:
        with plan.when(~finished & ~plan.condition(fields["only_while"])):
            with plan.when(running):
                plan.halt_self()
            plan.answer(SKIPPED)
    for answer in plan.tick(child, skips=True):
        if answer is not RUNNING:
            finish(answer)
            continue
        plan.assign(running, 1)
        plan.assign(finished, 0)
        if hook:
            with plan.when(Op("idle", (hook.slot,), BOOL)):
                plan.emit(hook)
        plan.answer(RUNNING)


def _writes(plan: Lowering, script: Expression) -> Writes:
    translator = plan.translator(script)
    assert isinstance(script.syntax, ast.Module)
    return [write for statement in script.syntax.body for write in assignment(translator, statement)]


def _halt_hook(plan: Lowering, place: Place) -> Start:
    """An action that does nothing but run the script when it is halted: a halt runs no other code."""
    if place.node.kind.name != "set" or place.node.when:
        raise FileError(place.node.position, "`on_halted` must be a plain `set`", "write `{set: x = 1}`")
    if plan.compilation.numeric:
        raise ValueFault("a crowd cannot run `on_halted`", "use a leaf's `on_halt` hook, or single agents")
    writes = _writes(plan, place.node.value)
    # Slots have no numbers until the whole tree is lowered.
    script = cache(lambda: compile_assignments(writes))

    class OnHalted(Action):
        def update(self, agent: Any) -> Answer:
            return RUNNING

        def halt(self, agent: Any) -> None:
            script()(agent)

    slot = plan.slot("action", OBJECT, Lifetime.ACTION)
    # Actions are halted in the order of their places, and this one's comes after all of the child's.
    slot.place = place.index
    start = Start(Leaf("on_halted", Style.CLASS, OnHalted), (), (), slot, plan.site)
    plan.compilation.actions.append(start)
    return start
