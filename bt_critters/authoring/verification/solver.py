"""All that touches Z3: terms as its formulas, copies of one tick, and questions that take turns."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

from bt_critters.authoring.verification.model import Model, StateRegister
from bt_critters.authoring.verification.terms import Bound, Sort, Term
from bt_critters.base.errors import Error

try:
    import z3
except ImportError:
    raise Error("verifying needs Z3; install it with `pip install 'bt-critters[verify]'`") from None

Result = TypeVar("Result")
# Work that yields after each call of the solver, so that other work and the clock get a look in.
Turns = Generator[None, None, Result]
Formula = Any

_FIRST_PATIENCE_SECONDS = 1.0
_WIDEST = 12
# Z3 takes up to a kilobyte for each term of each tick.
MAX_UNROLLED_TERMS = 600_000
_OF_MANY = {"and": z3.Z3_mk_and, "or": z3.Z3_mk_or, "+": z3.Z3_mk_add, "*": z3.Z3_mk_mul}
_OF_FEW = {
    "not": z3.Z3_mk_not,
    "ite": z3.Z3_mk_ite,
    "<=": z3.Z3_mk_le,
    "div": z3.Z3_mk_div,
    "mod": z3.Z3_mk_mod,
    "to_int": z3.Z3_mk_real2int,
    "to_real": z3.Z3_mk_int2real,
    "=": z3.Z3_mk_eq,
    "=>": z3.Z3_mk_implies,
}


class FormulaStore:
    """Makes formulas, which all last as long as it does. No question runs past `deadline`.

    It uses Z3's C interface, since the Python objects around it take ten times as long to make.
    """

    def __init__(self, deadline: float) -> None:
        self.start, self.deadline = time.monotonic(), deadline
        self.context = z3.Context()
        self._handle, self._all = self.context.ref(), z3.AstVector(ctx=self.context)
        self._sorts = {
            kind.__name__[:-4]: kind(self.context) for kind in (z3.BoolSort, z3.IntSort, z3.RealSort)
        }

    def _kept(self, formula: Formula) -> Formula:
        z3.Z3_ast_vector_push(self._handle, self._all.vector, formula)
        return formula

    def variable(self, sort: Sort = "Bool") -> Formula:
        return self._kept(z3.Z3_mk_fresh_const(self._handle, "v", self._sorts[sort].ast))

    def constant(self, value: Any, sort: Sort) -> Formula:
        if sort == "Bool":
            return self._kept((z3.Z3_mk_true if value else z3.Z3_mk_false)(self._handle))
        return self._kept(z3.Z3_mk_numeral(self._handle, str(value), self._sorts[sort].ast))

    def make(self, op: str, *arguments: Formula) -> Formula:
        if op in _OF_FEW:
            return self._kept(_OF_FEW[op](self._handle, *arguments))
        if op == "at_most_one":
            return self._kept(z3.Z3_mk_atmost(self._handle, len(arguments), _array(arguments), 1))
        if not arguments:
            return self.constant(op == "and", "Bool")
        return self._kept(_OF_MANY[op](self._handle, len(arguments), _array(arguments)))

    def within(self, formula: Formula, sort: Sort, low: Bound, high: Bound) -> list[Formula]:
        """Facts that keep a number between these bounds. Only an infinite one is a float."""
        facts = [] if isinstance(low, float) else [self.make("<=", self.constant(low, sort), formula)]
        return (
            facts
            if isinstance(high, float)
            else [*facts, self.make("<=", formula, self.constant(high, sort))]
        )

    def replacing(self, old: Sequence[Formula], new: Sequence[Formula]) -> Callable[[Formula], Formula]:
        pairs = len(old), _array(old), _array(new)
        return lambda formula: self._kept(z3.Z3_substitute(self._handle, formula, *pairs))

    def identity(self, formula: Formula) -> int:
        return int(formula.value)

    def value(self, solution: Any, formula: Formula, sort: Sort = "Bool") -> Any:
        if not z3.Z3_model_eval(self._handle, solution.model, formula, True, found := (z3.Ast * 1)()):
            raise Error("the solver could not work out a value")
        if sort == "Bool":
            return bool(z3.Z3_get_bool_value(self._handle, found[0]) == z3.Z3_L_TRUE)
        if z3.Z3_is_algebraic_number(self._handle, self._kept(found[0])):
            found[0] = z3.Z3_get_algebraic_number_lower(self._handle, found[0], 30)
        exact = Fraction(z3.Z3_get_numeral_string(self._handle, found[0]))
        return exact.numerator if exact.denominator == 1 else exact


def _array(formulas: Sequence[Formula]) -> Any:
    return (z3.Ast * len(formulas))(*formulas)


class Solver:
    """After a yes from `allows`, `solution` is an example. After a no, see `blamed`."""

    def __init__(self, circuit: Circuit) -> None:
        self._space, self._handle = circuit.space, circuit.space.context.ref()
        self._solver = z3.SimpleSolver(circuit.space.context)
        if circuit.is_linear:
            # The older arithmetic is about twice as quick on these formulas, but cannot multiply unknowns.
            self._solver.set("arith.solver", 2, "relevancy", 0)
        self._patience = 0.0

    def add(self, formula: Formula) -> None:
        z3.Z3_solver_assert(self._handle, self._solver.solver, formula)

    def switch(self, formula: Formula) -> Formula:
        """An assumption that brings `formula` in."""
        self.add(self._space.make("=>", switch := self._space.variable(), formula))
        return switch

    def allows(self, *assumptions: Formula, tries: int = 1_000) -> Turns[bool | None]:
        """Gives None if the solver cannot tell. A try may double the time spent so far."""
        patience = max(_FIRST_PATIENCE_SECONDS, int(time.monotonic() - self._space.start))
        for _ in range(tries):
            yield
            patience = max(min(patience, self._space.deadline - time.monotonic()), 0.001)
            if patience != self._patience:
                self._solver.set(timeout=int(1000 * patience), ctrl_c=False)
                self._patience = patience
            answer = z3.Z3_solver_check_assumptions(
                self._handle, self._solver.solver, len(assumptions), _array(assumptions)
            )
            if answer != z3.Z3_L_UNDEF:
                return bool(answer == z3.Z3_L_TRUE)
            if self._solver.reason_unknown() not in ("timeout", "canceled"):
                break
            patience *= 2
        return None

    @property
    def solution(self) -> Any:
        return self._solver.model()

    @property
    def blamed(self) -> set[int]:
        core = self._solver.unsat_core()
        return {z3.Z3_ast_vector_get(self._handle, core.vector, at).value for at in range(len(core))}


class Tick(NamedTuple):
    """One copy of a Circuit. `variables` has its free terms and its outputs."""

    formula: Formula
    variables: dict[Term, Formula]
    after: list[Formula]


class Circuit:
    """The part of a model that some `outputs` depend on, over any number of ticks, as formulas.

    `facts` can be met in every state. `state` has a variable for each of `registers`.
    """

    def __init__(
        self, space: FormulaStore, model: Model, outputs: Iterable[Term], leaps: bool = False
    ) -> None:
        self.space, self.outputs = space, list(dict.fromkeys(outputs))
        self._formulas: dict[Term, Formula] = {} if leaps else {model.leap: space.constant(0, "Int")}
        self._frees: list[Term] = []
        self._widths: dict[Term, int] = {}
        self._names: list[Formula] = []
        self._definitions: list[Formula] = []
        by_term = {register.now: register for register in model.registers}
        truths = {flag: truth for truth in model.truths for flag in truth.arguments}
        self.registers: list[StateRegister] = []
        facts: list[Formula] = []
        state_truths: list[Formula] = []
        for output in self.outputs:
            self.formula(output)
        for term in self._frees:
            if register := by_term.get(term):
                self.registers.append(register)
                self.formula(register.after)
            limits = space.within(self._formulas[term], term.sort, term.low, term.high)
            (state_truths if register else facts).extend(
                [*limits, *map(self.formula, filter(None, [term.facts]))]
            )
        for truth in dict.fromkeys(truths[term] for term in self._frees if term in truths):
            flags = [self._formulas[flag] for flag in truth.arguments if flag in self._formulas]
            state_truths.append(space.make("at_most_one", *flags))
        self.facts, self.truths = (
            space.make("and", *facts, *self._definitions),
            space.make("and", *state_truths),
        )
        self.state = [self._formulas[register.now] for register in self.registers]
        self.after = [self._as_sort(register.after, register.now.sort) for register in self.registers]
        self.choices = [term for term in self._frees if term not in by_term]
        self.is_linear = all(term.op != "*" or term.arguments[1].op == "constant" for term in self._formulas)
        self.most_ticks = max(MAX_UNROLLED_TERMS // len(self._formulas), 4)
        self._template: tuple[Formula, list[Formula]] | None = None

    def _as_sort(self, term: Term, sort: Sort) -> Formula:
        return self.formula(term) if term.sort == sort else self.space.make("to_real", self.formula(term))

    @property
    def terms(self) -> Iterable[Term]:
        """Each comes after its arguments."""
        return self._formulas.keys()

    def has(self, term: Term) -> bool:
        return term in self._formulas

    def formula(self, root: Term) -> Formula:
        formulas, space, waiting = self._formulas, self.space, [root]
        while waiting:
            term = waiting[-1]
            if term in formulas:
                waiting.pop()
            elif missing := [part for part in term.arguments if part not in formulas]:
                waiting += missing
            elif term.op == "constant":
                formulas[term] = space.constant(term.value, term.sort)
            elif term.op == "free":
                formulas[term] = space.variable(term.sort)
                self._frees.append(term)
            else:
                formulas[term] = space.make(term.op, *[formulas[part] for part in term.arguments])
                if term.op in ("and", "or", "not"):
                    self._name_if_wide(term)
        return formulas[root]

    def _name_if_wide(self, term: Term) -> None:
        """Z3 spells out nested ands and ors at each use, which makes a long path cost its square."""
        width = sum(self._widths.get(part, 1) for part in term.arguments)
        if width > _WIDEST and term.op != "not":
            self._names.append(name := self.space.variable())
            self._definitions.append(self.space.make("=", name, self._formulas[term]))
            self._formulas[term], width = name, 1
        self._widths[term] = width

    def first_state(self) -> list[Formula]:
        return [
            self.space.variable(it.now.sort)
            if it.first is None
            else self.space.constant(it.first.value, it.now.sort)
            for it in self.registers
        ]

    def any_state(self) -> list[Formula]:
        return [self.space.variable(register.now.sort) for register in self.registers]

    def tick_from(self, state: list[Formula]) -> Tick:
        space = self.space
        if self._template is None:
            named = [*(space.variable() for _ in self.outputs), *self.any_state()]
            meanings = [*map(self.formula, self.outputs), *self.after]
            equations = [space.make("=", *pair) for pair in zip(named, meanings, strict=True)]
            self._template = space.make("and", self.facts, self.truths, *equations), named
        template, named = self._template
        choices = [space.variable(term.sort) for term in self.choices]
        outputs, after = [space.variable() for _ in self.outputs], self.any_state()
        old = [*self.state, *map(self.formula, self.choices), *named, *self._names]
        renamed = space.replacing(
            old, [*state, *choices, *outputs, *after, *(space.variable() for _ in self._names)]
        )
        terms = [*self.outputs, *(register.now for register in self.registers), *self.choices]
        return Tick(renamed(template), dict(zip(terms, [*outputs, *state, *choices], strict=True)), after)
