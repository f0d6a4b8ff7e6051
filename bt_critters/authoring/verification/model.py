"""A tree and its host as a transition system: registers, and formulas for what one tick does to them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bt_critters.authoring.verification.evaluation import Evaluator
from bt_critters.authoring.verification.host import AssumedHost
from bt_critters.authoring.verification.notes import Nodes
from bt_critters.authoring.verification.promises import Claim
from bt_critters.authoring.verification.shapes import ValueShape
from bt_critters.authoring.verification.stepping import (
    NOTHING,
    PAUSED_AT,
    Key,
    SymbolicStep,
    begins_a_tick,
    first_state,
)
from bt_critters.authoring.verification.survey import name_of, values_in
from bt_critters.authoring.verification.symbols import (
    Alternative,
    Items,
    Open,
    Symbol,
    boolean,
    constant,
    is_true,
    key_of,
)
from bt_critters.authoring.verification.terms import (
    FALSE,
    TRUE,
    Sort,
    Term,
    all_of,
    any_of,
    choice,
    free,
    number,
)
from bt_critters.base.errors import Findings
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.leaves import Host as Leaves
from bt_critters.compiler.translation import Translator
from bt_critters.compiler.values import Cell, Const, Lifetime, Value, Var
from bt_critters.language.status import FAILURE, SUCCESS, Status
from bt_critters.language.variables import BOOL

MAX_LEAP = 100_000
_MOST_LANDMARKS = 10
# Each widening of a shape runs the whole Plan again, so a large one gets fewer.
_MOST_WIDENINGS, _FEWEST_WIDENINGS, _PARTS_FOR_WIDENING = 8, 2, 4000


@dataclass(eq=False)
class StateRegister:
    """`now` is free. It starts as `first`, or as anything if that is None, and each tick makes it `after`."""

    now: Term
    first: Term | None
    after: Term


class Model:
    """Every real run is a run of the model. A run goes on only from a step for which `goes_on` holds, and
    one that `completes` has also finished a tick.

    `before` is the state, and `numbers` are the registers in it that hold the variables' numbers.
    `truths` hold of the registers in every state. On a step that `is_playable`, a scenario can make the
    host's choices, and on one that `is_plain` they are everyday ones too. `leap` is a number of ticks that
    pass before this one with nothing happening; only a search for long runs lets it be other than 0.
    """

    def __init__(
        self, host: AssumedHost, claims: Sequence[Claim] = (), pause: Callable[[], object] = lambda: None
    ) -> None:
        self.host, self._places = host, host.plan.places
        self._is_unchanged: Term | None = None
        self._conditions = {claim: self._translated(claim) for claim in claims}
        parts = [part for condition, _ in self._conditions.values() for part in values_in(condition)]
        self._constants = [part.value for part in parts if isinstance(part, Const)]
        spans = [end for span in (host.content.inputs or {}).values() for end in span or ()]
        numbers = (
            it for it in (0, *self._constants, *spans, *host.survey.constants) if type(it) in (int, float)
        )
        self.landmarks = [*dict.fromkeys(it for it in numbers if abs(it) < MAX_LEAP)][:_MOST_LANDMARKS]
        self._build(pause)
        step = self._step
        self._evaluator, self._lost, self.at_end = step.evaluator, step.lost, step.evaluator.variables
        self._follow_rest()
        self.nodes = Nodes(host.plan, step.marks, step.lost, partial(self.memory, "Bool"))
        self._readings = {claim: self._read(claim) for claim in claims}

        self.raisings = self._evaluator.raisings
        self.goes_on = self._lost | ~any_of(raising.when for raising in self.raisings if raising.stops)
        self.completes = self.goes_on & step.ends
        self.doubts, self.script = self._evaluator.doubts.listed, self._evaluator.script
        self.is_playable = ~any_of(doubt.when for doubt in self.doubts if doubt.avoidable)
        self.is_plain = self.is_playable & ~any_of(self._evaluator.doubts.odd)

    def memory(self, sort: Sort, after: Callable[[Term], Term]) -> tuple[Term, Term]:
        """A new register, false or 0 at first, which each tick changes by a rule. A number is a count.

        Gives its value before this tick and after it.
        """
        now, first = (free(), FALSE) if sort == "Bool" else (free(sort, 0), number(0))
        then = after(now)
        self.registers.append(StateRegister(now, first, choice(self._step.ends, then, now)))
        return now, then

    def _build(self, pause: Callable[[], object]) -> None:
        """Run the Plan on ever wider shapes, until the state after a step has room in the state before."""
        first = first_state(self.host)
        texts = Evaluator(self.host, number(0), self._constants, {}).doubts.texts
        shapes = self._first_shapes(first, texts)
        is_settled = False
        while not is_settled:
            pause()
            self.truths: list[Term] = []
            before = {key: shape.symbol(self.truths) for key, shape in shapes.items()}
            self.begins, self.leap, ticks = begins_a_tick(before), free("Int", 0, MAX_LEAP), free("Int", 0)
            self.clock = StateRegister(
                ticks, number(0), ticks + self.leap + choice(self.begins, number(1), number(0))
            )
            self._step = SymbolicStep(self.host, before, self.clock.after, self._constants)
            after, is_settled = self._step.after, self._step.after.keys() <= shapes.keys()
            for key in after:
                if key not in shapes:
                    first[key], shapes[key] = NOTHING, ValueShape(texts, 1 + _FEWEST_WIDENINGS)
                    shapes[key].widen(NOTHING)
                is_settled &= not shapes[key].widen(after[key])
        self.before, self.registers = before, [self.clock]
        held = (term for key in before if isinstance(key, str) for term in _terms_of(before[key]))
        self.numbers = {term for term in held if term.sort != "Bool"}
        for key, shape in shapes.items():
            starts = dict(shape.wires(before[key], first[key]))
            for now, then in shape.wires(before[key], after[key]):
                self.registers.append(
                    StateRegister(now, starts[now] if starts[now].op == "constant" else None, then)
                )

    def _first_shapes(self, first: dict[Key, Symbol], texts: Collection[str]) -> dict[Key, ValueShape]:
        """The constants that the Plan assigns are a head start."""
        survey = self.host.survey
        assigned: dict[Key, list[Alternative]] = defaultdict(list)
        for assignment in survey.assignments:
            match assignment.target, assignment.value:
                case Var() as variable, Const(value):
                    assigned[name_of(variable)] += constant(value)
                case Cell(lifetime=lifetime, number=slot), Const(value) if lifetime is not Lifetime.TICK:
                    assigned[slot] += constant(value)
        for start in self.host.plan.actions:
            assigned[start.slot.number] += constant(1)
        patience = min(max(_PARTS_FOR_WIDENING // len(survey.parts), _FEWEST_WIDENINGS), _MOST_WIDENINGS)
        shapes = {key: ValueShape(texts, 1 + patience) for key in first}
        # Where a tick has paused must always be known, so each block's number counts as a text to keep.
        shapes[PAUSED_AT] = ValueShape([str(number) for number in range(len(self.host.plan.blocks))], 1)
        for key, shape in shapes.items():
            shape.widen((*first[key], *assigned[key]))
        return shapes

    def _follow_rest(self) -> None:
        """`is_at_rest` says that the last tick changed nothing but numbers. It is only a hint, for leaps."""
        is_same = all_of(it.now.equals(it.after) for it in self.registers if it.now.sort == "Bool")
        self.is_at_rest, _ = self.memory("Bool", lambda _: is_same)

    def keeps(self, name: str) -> Term:
        """Whether the tick leaves a variable as it found it. It is only a hint."""
        return _is_same(self._step.at_start[name], self.at_end[name])

    def stands_still(self, word: str) -> Term:
        """Whether the host gives what it gave last tick, with each action answering `word` if it may."""
        if self._is_unchanged is None:
            kept = [write.when for write in self.script.writes if write.when is not self.begins]
            kept += [sending.when for sending in self.script.sends]
            given = [write.value for write in self.script.writes if write.when is self.begins]
            given += [symbol for _, symbol in self.script.readings.values()]
            registers = []
            for term in (term for symbol in given for term in _terms_of(symbol)):
                registers.append(StateRegister(free(term.sort), None, term))
            self.registers += registers
            same = [register.now.equals(register.after) for register in registers]
            self._is_unchanged = all_of(same) & ~any_of(kept)
        status = Status[word.upper()]
        answers = [
            it.when.implies(it.is_status(status) & ~any_of(write.when for write in it.writes))
            for it in self.script.answers
            if it.is_status(status) is not FALSE
        ]
        return self._is_unchanged & all_of(answers)

    def _translated(self, claim: Claim) -> tuple[Value, list[Cell]]:
        compilation = Compilation(replace(self.host.plan.definition, critter=None), Leaves({}), Findings())
        questions = {name: compilation.cell(BOOL, Lifetime.TICK, 0) for name in claim.questions}
        translator = Translator(compilation, self._places[0], questions, claim.expression)
        condition = translator.condition(claim.expression.syntax)
        for position, cell in enumerate(compilation.cells):
            cell.number = position
        return condition, [*questions.values()]

    def _read(self, claim: Claim) -> tuple[Term, Term]:
        states: dict[str, Callable[[int], Term]] = {
            "running": self.nodes.running.__getitem__,
            "succeeded": lambda place: self.nodes.answered(place, SUCCESS),
            "failed": lambda place: self.nodes.answered(place, FAILURE),
            "halted": self.nodes.halted,
        }
        evaluator, (condition, cells) = self._evaluator, self._conditions[claim]
        evaluator.temporaries = {
            cell.number: boolean(any_of(map(states[state], places)))
            for cell, (state, places) in zip(cells, claim.questions.values(), strict=True)
        }
        of_the_tree, evaluator.raisings = evaluator.raisings, []
        holds = is_true(evaluator.value(condition))
        raises, evaluator.raisings = (
            any_of(it.when for it in evaluator.raisings if it.kind is not Fault.OVERFLOW),
            of_the_tree,
        )
        return holds & ~raises, raises

    def holds(self, claim: Claim) -> Term:
        """Whether a claim is true once the tick has ended."""
        return self._readings[claim][0]

    def raises(self, claim: Claim) -> Term:
        return self._readings[claim][1]


def _terms_of(symbol: Symbol) -> Iterator[Term]:
    for when, piece in symbol:
        if when is not TRUE:
            yield when
        if isinstance(piece, Open):
            yield piece.term
        for item in piece.items if isinstance(piece, Items) else ():
            yield from _terms_of(item)


def _is_same(one: Symbol, other: Symbol) -> Term:
    if one is other:
        return TRUE
    others = {key_of(piece): (when, piece) for when, piece in other}
    matches = []
    for when, piece in one:
        also, twin = others.get(key_of(piece), (FALSE, piece))
        is_equal = (
            piece.term.equals(twin.term) if isinstance(piece, Open) and isinstance(twin, Open) else TRUE
        )
        matches.append(when & also & is_equal)
    return any_of(matches)
