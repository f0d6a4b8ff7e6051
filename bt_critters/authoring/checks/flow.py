"""Warns of conditions that cannot change and of nodes that no tick can reach."""

from __future__ import annotations

import ast

from bt_critters.authoring.checks.conditions import Reasoner, local_names
from bt_critters.authoring.syntax import descendants, names_read
from bt_critters.base.errors import Findings, Position
from bt_critters.compiler.plan import Plan
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import spell
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, SKIPPED, SUCCESS, Status

# The kinds that take their children from the left, with the answer that lets them go on to the next.
GOES_ON_AFTER: dict[str, Status] = {
    **dict.fromkeys(("sequence", "reactive_sequence", "ordered_sequence"), SUCCESS),
    **dict.fromkeys(("selector", "reactive_selector", "ordered_selector", "rules"), FAILURE),
}


def warn_of_flow(plans: list[Plan], findings: Findings) -> None:
    mismatches = {finding.position for finding in findings.warnings}
    seen: set[int] = set()
    for plan in plans:
        _warn_of_unreachable(plan, mismatches, findings)
        reasoner = Reasoner(plan)
        for place in plan.places:
            if id(place.node) not in seen:
                seen.add(id(place.node))
                _warn_of_constants(place, reasoner, findings)


def _warn_of_constants(place: Place, reasoner: Reasoner, findings: Findings) -> None:
    for key, field in place.node.kind.fields.items():
        if field.form is Form.CONDITION and (condition := place.node.fields.get(key)):
            holds = reasoner.result(place, condition)
            if holds is not None and not (holds and _is_idiom(place, key, condition)):
                message = f"constant condition: `{condition}` is always {spell(holds)}"
                findings.warn(condition.position, message, "correct the condition, or remove it")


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
    local = set(local_names(parent))
    nodes = (node for child in children for node in descendants(child.node))
    return bool(local) and any(
        local & names_read(node) for node in (parent.node, *nodes) if node.kind.name != "do" or node.when
    )
