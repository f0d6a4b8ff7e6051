"""Nodes that choose a child: by a condition, a value, a score, chance or turn."""

from __future__ import annotations

import math
from collections.abc import Callable

from bt_critters.base.errors import FileError
from bt_critters.compiler.comparisons import compared_as_text, mismatch
from bt_critters.compiler.functions import BUILTINS
from bt_critters.compiler.labels import declared, report_strays
from bt_critters.compiler.lowering import Child, Guard, Lowering
from bt_critters.compiler.rivals import Rivals
from bt_critters.compiler.values import Cell, Const, Lifetime, Value, apply, comparable, lift
from bt_critters.language.kinds import Field, Form, node_kind
from bt_critters.language.nodes import Case
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Status
from bt_critters.language.variables import FLOAT, OBJECT
from bt_critters.nodes.composites import dispatch

_TRUTH_FIX = "write true or false; if text is meant, annotate the query with `-> str`"
MARGIN = Field("margin", Form.EXPRESSION, "By how much a running child must be beaten. The default is 0.")
SCORE = Field("score", Form.EXPRESSION, "How much this child is wanted now.", required=True)
WEIGHT = Field(
    "weight", Form.EXPRESSION, "How likely this child is to come next. The default is 1; 0 leaves it out."
)


@node_kind(
    "if",
    "choice",
    Form.CONDITION,
    Field("then", Form.NODE, "The node to run while the condition is true.", required=True),
    Field("else", Form.NODE, "The node to run while it is false. Without one, the answer is failure."),
    reactive=True,
)
def if_then_else(plan: Lowering) -> None:
    """Tests its condition on every tick and runs `then` or `else`, halting the other first."""
    branches = _Branches(plan, guarded=1)
    for holds in plan.either(plan.condition(plan.node.value)):
        branches.run(1 if holds else 2)


@node_kind(
    "switch",
    "choice",
    Form.EXPRESSION,
    Field("cases", Form.CASES, "The node to run for each value.", required=True),
    Field("default", Form.NODE, "The node to run if no case matches. Without one, the answer is failure."),
    reactive=True,
)
def switch(plan: Lowering) -> None:
    """Runs the case that matches a value, chosen on every tick. It halts the old case first."""
    cases = plan.node.fields["cases"]
    branches = _Branches(plan, guarded=len(cases))
    translator = plan.translator(plan.node.value, watching=True)
    value = plan.noted(translator, translator.value(plan.node.value.syntax))
    if any(isinstance(case.value, str) for case in cases):
        value = compared_as_text(translator, value)
    elif any(isinstance(case.value, float) for case in cases) and value.unrounded is not None:
        value = value.unrounded
    subject, variable = value, declared(value)
    missed = [label for label in variable.labels if label not in dict(cases)] if variable else []
    if variable and missed and "default" not in plan.node.fields:
        message = f"this `switch` has no case for `{missed[0]}`, and no `default`"
        plan.compilation.findings.warn(plan.node.position, message, "add one, or `default: failure`")
    value = value if isinstance(value, Const) else plan.temporary(value)
    for position, case in enumerate(cases, 1):
        if value.type == OBJECT and _are_truth_words(cases):
            raise FileError(case.node.position, f"the case `{case.value}` is text", _TRUTH_FIX)
        report_strays(plan.compilation.findings, case.node.position, variable, lift(case.value))
        if not comparable(value.type, lift(case.value).type):
            fix = "put a text case in quotes, and no other"
            mismatch(translator, case.node.position, subject, lift(case.value), fix)
        with plan.when(value == case.value):
            plan.remark(f"{plan.node.value} is {{}}, so it takes that case", value)
            branches.run(position)
    plan.remark(f"{plan.node.value} is {{}}, and no case matches", value)
    branches.run(len(cases) + 1)


def _are_truth_words(cases: tuple[Case, ...]) -> bool:
    return {str(case.value).lower() for case in cases} <= {"yes", "no"}


class _Branches:
    """Children of which one is chosen before it is ticked. The first `guarded` stand behind a test."""

    def __init__(self, plan: Lowering, guarded: int) -> None:
        self._plan = plan
        self._rivals = Rivals(plan, in_order=False)
        self._guard = Guard(plan, "case held")
        self._children = [
            plan.child(
                place, plan.context.behind_guard(self._guard, index + 1) if index < guarded else plan.context
            )
            for index, place in enumerate(plan.place.children)
        ]
        self._any_to_halt = any(child.needs_halting for child in self._children)

    def run(self, position: int) -> None:
        exists = position <= len(self._children)
        self._guard.failed(unless=position)
        if self._any_to_halt:
            self._rivals.switch_to(position if exists else 0)
        if exists:
            self._plan.relay(self._children[position - 1])
        else:
            self._plan.answer(FAILURE)


@node_kind(
    "utility",
    "choice",
    Form.NODES,
    MARGIN,
    child_options=(SCORE,),
    reactive=True,
)
def utility(plan: Lowering) -> None:
    """Runs the child with the highest `score`, and tries the next best if it fails."""
    run_best(plan, lambda child: plan.value(child.place.node.fields["score"], FLOAT))


def run_best(plan: Lowering, score_of: Callable[[Child], Value]) -> None:
    """Tick the children from the highest score down, until one does not fail."""
    if not plan.place.children:
        plan.answer(FAILURE)
        return
    rivals = Rivals(plan, in_order=False)
    children = [rivals.add() for _ in plan.place.children]
    margin = plan.node.fields.get("margin")
    bonus = plan.temporary(apply("non_negative", FLOAT, plan.value(margin, FLOAT))) if margin else None
    scores = [plan.temporary(score_of(child)) for child in children]
    for position, (child, score) in enumerate(zip(children, scores, strict=True), 1):
        plan.remark(f"{child.place.role or child.place.node.label} scores {{}}", score)
        if bonus is not None:
            with plan.when(rivals.current == position):
                plan.assign(score, score + bonus)
    with plan.loop(len(children)):
        best = _highest(plan, scores, rivals.current)
        with plan.when(~best):
            rivals.switch_to(0)
            plan.answer(FAILURE)
        for position in dispatch(plan, best, range(1, len(children) + 1)):
            for answer in plan.tick(children[position - 1], skips=True):
                if answer in (FAILURE, SKIPPED):
                    plan.assign(scores[position - 1], math.nan)
                    with plan.when(rivals.current == position):
                        plan.assign(rivals.current, 0)
                else:
                    rivals.settle(position, answer)
                    plan.answer(answer)
    plan.answer(FAILURE)


def _highest(plan: Lowering, scores: list[Cell], running: Cell) -> Cell:
    """The position of the best score, or 0. NaN marks a child as tried, and the running child wins ties."""
    best, best_score = plan.temporary(lift(0)), plan.temporary(lift(-math.inf))
    for position, score in enumerate(scores, 1):
        with plan.when((score >= best_score) & ((score > best_score) | ~best | (running == position))):
            plan.assign(best, position)
            plan.assign(best_score, score)
    return best


@node_kind("random_selector", "selector", Form.NODES, child_options=(WEIGHT,))
def random_selector(plan: Lowering) -> None:
    """A selector whose order is drawn at random on entry, by each child's `weight`."""
    _shuffled(plan, FAILURE)


@node_kind("random_sequence", "sequence", Form.NODES, child_options=(WEIGHT,))
def random_sequence(plan: Lowering) -> None:
    """A sequence whose order is drawn at random on entry, by each child's `weight`."""
    _shuffled(plan, SUCCESS)


def _shuffled(plan: Lowering, carry_on: Status) -> None:
    children = plan.children()
    current = plan.pointer("current")
    weights = [plan.slot("weight", FLOAT, child=child) for child in children]
    with plan.when(~current):
        for child, weight in zip(children, weights, strict=True):
            plan.assign(weight, _weight(plan, child))
    with plan.loop(max(len(children), 1)):
        with plan.when(~current):
            _draw(plan, weights, current)
            with plan.when(~current):
                plan.answer(carry_on)
        for position in dispatch(plan, current, range(1, len(children) + 1)):
            plan.assign(weights[position - 1], 0.0)
            for answer in plan.tick(children[position - 1], skips=True):
                if answer not in (carry_on, SKIPPED):
                    plan.answer(answer)
        plan.assign(current, 0)
    plan.answer(carry_on)


def _weight(plan: Lowering, child: Child) -> Value:
    written = child.place.node.fields.get("weight")
    return apply("non_negative", FLOAT, plan.value(written, FLOAT)) if written else lift(1.0)


def _draw(plan: Lowering, weights: list[Cell], chosen: Cell) -> None:
    """Point `chosen` at a child whose weight is left. Rounding can only favour the last such child."""
    remaining = plan.temporary(lift(0.0))
    for weight in weights:
        plan.assign(remaining, remaining + weight)
    plan.assign(remaining, remaining * BUILTINS["random"].build())
    for position, weight in enumerate(weights, 1):
        with plan.when((weight > 0.0) & ~(remaining < 0.0)):
            plan.assign(chosen, position)
            plan.assign(remaining, remaining - weight)


@node_kind("round_robin", "selector", Form.NODES)
def round_robin(plan: Lowering) -> None:
    """A selector whose children take turns to go first: each run starts after the last one to finish."""
    children = plan.children()
    if not children:
        raise FileError(plan.node.position, "`round_robin` has no children", "add at least one")
    turn, failures = plan.pointer("turn", Lifetime.AGENT), plan.slot("failures")
    with plan.loop(len(children)):
        for position in dispatch(plan, turn, range(1, len(children) + 1)):
            for answer in plan.tick(children[position - 1], skips=True):
                if answer is not RUNNING:
                    plan.assign(turn, position % len(children) + 1)
                if answer in (SUCCESS, RUNNING):
                    plan.answer(answer)
        plan.assign(failures, failures + 1)
        with plan.when(failures >= len(children)):
            plan.answer(FAILURE)
    plan.answer(FAILURE)
