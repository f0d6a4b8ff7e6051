"""Warns of conditions that cannot change and of nodes that no tick can reach."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from bt_critters.authoring.syntax import descendants, names_read
from bt_critters.base.errors import FileError, Findings, Position
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Host
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Const, Lifetime, Op, Value, Var
from bt_critters.model.expressions import Expression
from bt_critters.model.kinds import Form
from bt_critters.model.nodes import spell
from bt_critters.model.outline import Place
from bt_critters.model.status import FAILURE, SKIPPED, SUCCESS, Status
from bt_critters.model.variables import OBJECT

# The kinds that take their children from the left, with the answer that lets them go on to the next.
GOES_ON_AFTER: dict[str, Status] = {
    **dict.fromkeys(("sequence", "reactive_sequence", "ordered_sequence"), SUCCESS),
    **dict.fromkeys(("selector", "reactive_selector", "ordered_selector", "rules"), FAILURE),
}
_AGAINST_ITSELF = {"eq": True, "le": True, "ge": True, "ne": False, "lt": False, "gt": False}


def warn_of_flow(plans: list[Plan], findings: Findings) -> None:
    mismatches = {finding.position for finding in findings.warnings}
    seen: set[int] = set()
    for plan in plans:
        _warn_of_unreachable(plan, mismatches, findings)
        scratch = Compilation(plan.definition, Host(None, dict.fromkeys(plan.leaves, print)), Findings())
        for place in plan.places:
            if id(place.node) in seen:
                continue
            seen.add(id(place.node))
            for key, condition, holds in _constant_conditions(place, scratch):
                if not (holds and _is_idiom(place, key, condition)):
                    message = f"constant condition: `{condition}` is always {spell(holds)}"
                    findings.warn(condition.position, message, "test a variable, or remove the condition")


def _constant_conditions(place: Place, scratch: Compilation) -> Iterator[tuple[str, Expression, bool]]:
    for key, condition in place.node.fields.items():
        field = place.node.kind.fields.get(key)
        if not field or field.form is not Form.CONDITION or "tunable" in condition.text:
            continue
        # A parameter is constant in one use, but that is what it is for.
        scope = {name: Cell(OBJECT, Lifetime.RUN, 0) for name in _local_names(place)}
        scratch.findings = Findings()
        try:
            holds = _known(Translator(scratch, place, scope, condition).condition(condition.syntax))
        except (FileError, ValueFault):
            continue
        # A type mismatch makes a constant too, and has its own warning.
        if holds is not None and not scratch.findings.warnings:
            yield key, condition, holds


def _local_names(place: Place) -> Iterator[str]:
    """The parameters and loop items that a node can see."""
    above = place.parent
    while above and not above.subtree:
        if above.node.kind.form is Form.LOOP:
            yield above.node.value.syntax.left.id
        above = above.parent
    if above and above.subtree:
        yield from above.subtree.params


def _known(condition: Value) -> bool | None:
    """The condition's result, if that is the same whatever the variables hold."""
    match condition:
        case Const(value=value):
            return bool(value)
        case Op(name="not", arguments=(operand,)):
            return None if (holds := _known(operand)) is None else not holds
        case Op(name="and" | "or" as name, arguments=operands):
            results, decisive = set(map(_known, operands)), name == "or"
            return decisive if decisive in results else None if None in results else not decisive
        case Op(name=name, arguments=(Var() as left, Var() as right)) if left.variable is right.variable:
            # `x != x` is how a float or an object is tested for NaN.
            return _AGAINST_ITSELF.get(name) if name != "ne" else None
    return None


def _is_idiom(place: Place, key: str, condition: Expression) -> bool:
    """A last rule that always applies, or `while: true`."""
    parent = place.parent
    if key == "when" and parent and parent.node.kind.name == "rules":
        return place is parent.children[-1]
    return key == "while" and isinstance(condition.syntax, ast.Name | ast.Constant)


def _warn_of_unreachable(plan: Plan, explained: set[Position | None], findings: Findings) -> None:
    """One warning for each run of children. What lies under them gets none."""
    waiting = [plan.places[0]]
    while waiting:
        parent = waiting.pop()
        blocker = _blocker(plan, parent)
        cut = parent.children.index(blocker) + 1 if blocker else len(parent.children)
        if parent.node.kind.name in ("repeat", "retry") and str(parent.node.value) == "0":
            cut = 0
        reached = dict.fromkeys(child for child in parent.children[:cut] if plan.reached[child.index])
        waiting += reached
        # What an imported tree does when it is halted lies on no tick's path.
        lost = [child for child in parent.children if child not in reached and child.role != "on_halted"]
        if parent.node.kind.name == "switch":
            lost = [child for child in lost if child.node.position not in explained]
        if not lost or _has_error(plan, parent) or _depends_on_arguments(parent, parent.children[:cut]):
            continue
        if blocker and lost[0].index > blocker.index:
            verb = "succeeds" if GOES_ON_AFTER[parent.node.kind.name] is SUCCESS else "fails"
            cause, fix = f"`{blocker.node.label}` before it never {verb}", "reorder them, or add a `when`"
        elif parent.node.when and not reached:
            cause, fix = f"`{parent.node.when}` never holds", "correct the condition"
        else:
            cause, fix = f"`{parent.node.label}` never runs it", "correct its parent, or remove it"
        others = f" and the {len(lost) - 1} after it" * (len(lost) > 1 and blocker is not None)
        message = f"unreachable: no tick gets to `{lost[0].node.label}`{others}, because {cause}"
        findings.warn(lost[0].node.position, message, fix)


def _has_error(plan: Plan, parent: Place) -> bool:
    """A node with an error is lowered to a stand-in, which may succeed or fail and ticks no child."""
    ticks_a_child = any(plan.reached[child.index] for child in parent.children)
    return not ticks_a_child and plan.answers[parent.index] == {SUCCESS, FAILURE}


def _blocker(plan: Plan, parent: Place) -> Place | None:
    """The first child that never lets its parent go on."""
    if (goes_on := GOES_ON_AFTER.get(parent.node.kind.name)) is None:
        return None
    return next(
        (child for child in parent.children if not plan.answers[child.index] & {goes_on, SKIPPED}), None
    )


def _depends_on_arguments(parent: Place, children: list[Place]) -> bool:
    """Whether another use of the subtree, with other arguments, might go another way here."""
    local = set(_local_names(parent))
    nodes = (node for child in children for node in descendants(child.node))
    return bool(local) and any(
        local & names_read(node) for node in (parent.node, *nodes) if node.kind.name != "do" or node.when
    )
