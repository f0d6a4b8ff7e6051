"""Warns where a reactive parent would cut a long action short every time that it starts."""

from __future__ import annotations

import ast
from functools import cache

from bt_critters.authoring.checks.conditions import Reasoner
from bt_critters.authoring.syntax import callee
from bt_critters.base.errors import Findings
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.plan import Plan
from bt_critters.language.expressions import Expression
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS, Status

_REACTIVE = {"reactive_sequence": SUCCESS, "reactive_selector": FAILURE}
_GOES_ON_AFTER = {**_REACTIVE, "sequence": SUCCESS, "selector": FAILURE}
_MOST_GUARDS_TRIED = 10
_OTHER = {SUCCESS: FAILURE, FAILURE: SUCCESS}


def warn_of_restarts(plan: Plan, findings: Findings) -> None:
    timing, reasoner = _Timing(plan), Reasoner(plan)
    for parent in plan.places:
        kind = parent.node.kind.name
        if kind not in _GOES_ON_AFTER:
            continue
        steps = [child for child in parent.children if plan.reached[child.index]]
        long_ones = [step for step in steps if RUNNING in plan.answers[step.index]]
        if kind == "sequence":
            # To clear a flag and then call a quick function is a sound idiom.
            long_ones = [step for step in long_ones if timing.is_slow(step, SUCCESS)]
        before = [step for step in steps if long_ones and step.index < long_ones[-1].index]
        if kind in _REACTIVE:
            _warn_of_habit(parent, before, long_ones, timing, findings)
        if _GOES_ON_AFTER[kind] is SUCCESS:
            guards = [parent.node.when] if parent.node.when else []
            for step in before:
                if step.node.kind.name == "set" and not step.node.when:
                    _warn_of_undone_guard(step, guards, reasoner, findings)
                elif step.node.kind.name == "check" and kind in _REACTIVE:
                    guards.append(step.node.value)


def _warn_of_habit(
    parent: Place, steps: list[Place], long_ones: list[Place], timing: _Timing, findings: Findings
) -> None:
    kind = parent.node.kind.name
    for step in steps:
        if habit := timing.habit(step, _REACTIVE[kind]):
            victim = next(child for child in long_ones if child.index > step.index)
            message = (
                f"`{victim.node.label}` would be restarted for ever: `{kind}` ticks "
                f"`{step.node.label}` again on every tick, and that {habit}"
            )
            fix = f"put these two in a `{kind.removeprefix('reactive_')}`, and keep only conditions before it"
            findings.warn(step.node.position, message, fix)
            return


def _warn_of_undone_guard(
    step: Place, guards: list[Expression], reasoner: Reasoner, findings: Findings
) -> None:
    written = reasoner.constants_written(step) if guards else {}
    for guard in guards[-_MOST_GUARDS_TRIED:] if written else ():
        if reasoner.result(step, guard, written) is False and reasoner.result(step, guard) is None:
            message = (
                f"`{step.node.label}` makes `{guard}` false, and that is tested again on every tick, "
                "so a long action after it would be halted on its second tick"
            )
            findings.warn(step.node.position, message, "use a `sequence` that starts with a `check`")


class _Timing:
    """How long nodes take. A leaf that was not given may answer at once."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.is_slow = cache(self._work_out)

    def habit(self, step: Place, answer: Status) -> str:
        """Why `step` cannot give `answer` on two ticks in a row, if it cannot."""
        if answer not in self._plan.answers[step.index]:
            return ""
        if self.is_slow(step, answer):
            return f"takes more than one tick each time to {'succeed' if answer is SUCCESS else 'fail'}"
        return "fails while it cools down" if answer is SUCCESS and self._cools_down(step) else ""

    def _cools_down(self, place: Place) -> bool:
        kind = place.node.kind.name
        if kind == "cooldown":
            return _literal(place.node.value) != 0
        return kind in ("use", "sequence", "reactive_sequence") and any(map(self._cools_down, place.children))

    def _work_out(self, place: Place, answer: Status) -> bool:
        """Whether a fresh run of `place` never gives `answer` on its first tick."""
        node, children = place.node, place.children
        kind = node.kind.name
        if answer not in self._plan.answers[place.index]:
            return True
        if (node.when and answer is FAILURE) or RUNNING not in self._plan.answers[place.index]:
            return False
        if kind in ("wait", "delay") and _literal(node.value) != 0:
            return True
        if kind in _GOES_ON_AFTER:
            return self._is_slow_in_order(children, _GOES_ON_AFTER[kind], answer)
        if kind in ("repeat", "retry"):
            counts = answer is (SUCCESS if kind == "repeat" else FAILURE)
            return (counts and (_literal(node.value) or 0) > 1) or self.is_slow(children[0], answer)
        if kind in ("use", "timeout") or (kind == "cooldown" and answer is SUCCESS):
            return self.is_slow(children[0], answer)
        if kind == "invert":
            return self.is_slow(children[0], _OTHER[answer])
        if kind in ("force_success", "force_failure"):
            return all(self.is_slow(children[0], either) for either in _OTHER)
        if answer is FAILURE:
            return False
        if kind == "for_each":
            return True
        if kind == "do":
            leaf = self._plan.leaves.get(callee(node))
            return leaf is not None and _takes_time(leaf)
        if kind == "random_sequence" or (kind == "parallel" and node.fields.get("successes", "all") == "all"):
            return any(self.is_slow(child, SUCCESS) for child in children)
        picks_one = kind in ("if", "switch", "utility", "random_selector", "round_robin", "parallel")
        return picks_one and all(self.is_slow(child, SUCCESS) for child in children)

    def _is_slow_in_order(self, children: list[Place], goes_on: Status, answer: Status) -> bool:
        for child in children:
            if answer is not goes_on and not self.is_slow(child, answer):
                return False
            if self.is_slow(child, goes_on):
                return True
        return answer is not goes_on


def _takes_time(leaf: Leaf) -> bool:
    """An Action may be a class only to keep some state, so it counts if its `update` names RUNNING."""
    if leaf.style is Style.CLASS:
        code = getattr(getattr(leaf.target, "update", None), "__code__", None)
        return code is not None and "RUNNING" in code.co_names
    return leaf.style is Style.GENERATOR


def _literal(written: Expression | str) -> float | None:
    match written:
        case Expression(syntax=ast.Constant(value=int() | float() as number)):
            return number
    return None
