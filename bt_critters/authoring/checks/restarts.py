"""Warns where a long action would be cut short every time that it starts."""

from __future__ import annotations

from bt_critters.authoring.checks.conditions import Reasoner
from bt_critters.authoring.checks.flow import goes_on_after
from bt_critters.authoring.checks.rehearsal import Rehearsal
from bt_critters.base.errors import Findings
from bt_critters.compiler.plan import Plan
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, SUCCESS, Status

_MOST_GUARDS_TRIED = 10


def warn_of_restarts(plan: Plan, rehearsal: Rehearsal, findings: Findings) -> None:
    reasoner = Reasoner(plan)
    # A node with no slots is the same on every tick.
    lasting = {cell.place for cell in plan.slots}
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
        if not rehearsal.cannot_repeat(step, goes_on):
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
    guards = [(above, above.node.when) for above in parent.lineage if above.node.when]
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
