"""Warns of conditions that cannot change, nodes that no tick can reach, and actions that always restart."""

from __future__ import annotations

import ast

from bt_critters.authoring.checks.conditions import Reasoner, local_names
from bt_critters.authoring.checks.rehearsal import Rehearsal
from bt_critters.authoring.syntax import is_leaf_call, names_read
from bt_critters.base.errors import Findings, Position
from bt_critters.compiler.plan import Plan
from bt_critters.language.expressions import Expression
from bt_critters.language.kinds import Form
from bt_critters.language.nodes import spell
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_critters.nodes.rules import rules

_GOES_ON_AFTER = {"sequence": SUCCESS, "selector": FAILURE}
_MOST_GUARDS_TRIED = 10


def goes_on_after(parent: Place) -> Status | None:
    """The answer that lets a sequence or a selector go on to another of its children."""
    kind = parent.node.kind
    return _GOES_ON_AFTER.get(kind.family) if kind.form is Form.NODES else None


def warn_of_flow(plans: list[tuple[Plan, Rehearsal]], findings: Findings) -> None:
    mismatches = {finding.position for finding in findings.warnings}
    seen: set[int] = set()
    for plan, rehearsal in plans:
        _warn_of_unreachable(plan, rehearsal, mismatches, findings)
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
    if key == "when" and parent and parent.node.kind is rules:
        return place is parent.children[-1]
    return key == "while" and isinstance(condition.syntax, ast.Name | ast.Constant)


def _warn_of_unreachable(
    plan: Plan, rehearsal: Rehearsal, explained: set[Position | None], findings: Findings
) -> None:
    """One warning for each run of children. What lies under them gets none."""
    waiting = [plan.places[0]]
    while waiting:
        parent = waiting.pop()
        blocker = _blocker(plan, parent)
        reached = dict.fromkeys(child for child in parent.children if plan.reached[child.index])
        # A jump to where a node resumes, or a count, can hide that no run gets there.
        if reached and (blocker or (parent.node.kind.form is Form.COUNT and str(parent.node.value) == "0")):
            ticked = rehearsal.children_ticked(parent)
            reached = dict.fromkeys(child for child in reached if child in ticked)
        waiting += reached
        # What an imported tree does when it is halted lies on no tick's path.
        lost = [child for child in parent.children if child not in reached and child.role != "on_halted"]
        if any(field.form is Form.CASES for field in parent.node.kind.fields.values()):
            lost = [child for child in lost if child.node.position not in explained]
        deciding = [child for child in parent.children if not blocker or child.index <= blocker.index]
        if not lost or _has_error(plan, parent) or _depends_on_arguments(parent, deciding):
            continue
        if blocker and lost[0].index > blocker.index:
            verb = "succeeds" if goes_on_after(parent) is SUCCESS else "fails"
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
    if (goes_on := goes_on_after(parent)) is None:
        return None
    return next(
        (child for child in parent.children[:-1] if not plan.answers[child.index] & {goes_on, SKIPPED}), None
    )


def _depends_on_arguments(parent: Place, children: list[Place]) -> bool:
    """Whether another use of the subtree, with other arguments, might go another way here."""
    local = set(local_names(parent))
    nodes = (node for child in children for node in child.node.walk())
    return bool(local) and any(
        local & names_read(node) for node in (parent.node, *nodes) if not is_leaf_call(node) or node.when
    )


def warn_of_restarts(plan: Plan, rehearsal: Rehearsal, findings: Findings) -> None:
    reasoner = Reasoner(plan)
    # A node with no slots is the same on every tick. Those of a shared timer are the root's.
    lasting = {cell.place for cell in plan.slots}
    lasting |= {place.index for place in plan.places if place.node.kind.form is Form.DURATION}
    for place in reversed(plan.places):
        if place.parent and place.index in lasting:
            lasting.add(place.parent.index)
    for parent in plan.places:
        if (goes_on := goes_on_after(parent)) is None:
            continue
        steps = [child for child in parent.children if plan.reached[child.index]]
        long_ones = [step for step in steps if RUNNING in plan.answers[step.index]]
        before = [step for step in steps if long_ones and step.index < long_ones[-1].index]
        if parent.node.kind.reactive:
            suspects = [
                step for step in before if step.index in lasting and goes_on in plan.answers[step.index]
            ]
            _warn_of_habit(parent, goes_on, suspects, long_ones, rehearsal, findings)
        if goes_on is SUCCESS:
            _warn_of_undone_guards(parent, before, long_ones, reasoner, rehearsal, findings)


def _warn_of_habit(
    parent: Place,
    goes_on: Status,
    steps: list[Place],
    long_ones: list[Place],
    rehearsal: Rehearsal,
    findings: Findings,
) -> None:
    """A step that cannot let its parent go on twice in a row keeps halting what comes after it."""
    for step in steps:
        # A false `when` fails on every tick. Most branches have one, and so need no rehearsal.
        if (step.node.when and goes_on is FAILURE) or not rehearsal.cannot_repeat(step, goes_on):
            continue
        victim = next(child for child in long_ones if child.index > step.index)
        if not rehearsal.goes_on_only_after(step, goes_on, victim):
            continue
        verb, otherwise = ("succeed", "fails") if goes_on is SUCCESS else ("fail", "succeeds")
        is_slow, kind = rehearsal.is_slow(step, goes_on), parent.node.kind
        habit = (
            f"takes more than one tick each time to {verb}" if is_slow else f"{otherwise} while it cools down"
        )
        message = (
            f"`{victim.node.label}` would be restarted for ever: `{kind.name}` ticks "
            f"`{step.node.label}` again on every tick, and that {habit}"
        )
        fix = f"put these two in a `{kind.family}`, and keep only conditions before it"
        findings.warn(step.node.position, message, fix)
        return


def _warn_of_undone_guards(
    parent: Place,
    steps: list[Place],
    long_ones: list[Place],
    reasoner: Reasoner,
    rehearsal: Rehearsal,
    findings: Findings,
) -> None:
    # Nothing outside a clean-up can halt it.
    around = [above for above in parent.lineage if above.region == parent.region]
    guards = [(above, above.node.when) for above in around if above.node.when]
    for step in steps:
        kind = step.node.kind
        if kind.family == "condition" and kind.form is Form.CONDITION and parent.node.kind.reactive:
            guards.append((step, step.node.value))
        if not guards or kind.form is not Form.ASSIGNMENTS or step.node.when:
            continue
        written = reasoner.constants_written(step)
        for place, guard in guards[-_MOST_GUARDS_TRIED:] if written else ():
            if (
                reasoner.result(place, guard, written) is not False
                or reasoner.result(place, guard) is not None
            ):
                continue
            # To clear a flag and then call a quick function is a sound idiom.
            later = (child for child in long_ones if child.index > step.index)
            if parent.node.kind.reactive or any(rehearsal.is_slow(child, SUCCESS) for child in later):
                message = (
                    f"`{step.node.label}` makes `{guard}` false, and that is tested again on every tick, "
                    "so a long action after it would be halted on its second tick"
                )
                findings.warn(step.node.position, message, "use a `sequence` that starts with a `check`")
