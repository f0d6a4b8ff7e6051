"""Formulas over truths, whole numbers and real numbers, simplified as they are built.

They are cheap to make and to drop, and only those that a question needs ever reach the solver.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, Literal

Sort = Literal["Bool", "Int", "Real"]
Number = int | Fraction
Bound = Number | float


class Term:
    """`op` is "constant", "free", or a key of `MEANINGS`. A number is known to be from `low` to `high`.

    A free term may have `facts`, which limit it but can always be met, and a `guess` that meets them.
    """

    __slots__ = ("arguments", "facts", "guess", "high", "low", "negation", "op", "sort", "value")

    def __init__(
        self,
        op: str,
        sort: Sort,
        arguments: tuple[Term, ...] = (),
        low: Bound = -math.inf,
        high: Bound = math.inf,
    ) -> None:
        self.op, self.sort, self.arguments, self.low, self.high = op, sort, arguments, low, high
        self.value: Any = None
        self.negation: Term | None = None
        self.facts: Term | None = None
        self.guess: Term | None = None

    def __and__(self, other: Term) -> Term:
        if self is TRUE or other is FALSE or self is other:
            return other
        if other is TRUE or self is FALSE:
            return self
        return FALSE if self.negation is other else Term("and", "Bool", (self, other))

    def __or__(self, other: Term) -> Term:
        if self is FALSE or other is TRUE or self is other:
            return other
        if other is FALSE or self is TRUE:
            return self
        return TRUE if self.negation is other else Term("or", "Bool", (self, other))

    def __invert__(self) -> Term:
        if self.negation is None:
            self.negation = Term("not", "Bool", (self,))
            self.negation.negation = self
        return self.negation

    def __add__(self, other: Term | Number) -> Term:
        other = _lifted(other)
        if self.op == other.op == "constant":
            return number(self.value + other.value)
        if self.value == 0 or other.value == 0:
            return self if other.value == 0 else other
        low, high = sum_of(self.low, other.low), sum_of(self.high, other.high)
        return Term("+", *_alike(self, other), low, high)

    def __sub__(self, other: Term | Number) -> Term:
        return self + _lifted(other) * -1

    def __mul__(self, other: Term | Number) -> Term:
        other = _lifted(other)
        if self.op == "constant":
            return number(self.value * other.value) if other.op == "constant" else other * self
        if other.value in (0, 1):
            return self if other.value else other
        corners = [product_of(a, b) for a in (self.low, self.high) for b in (other.low, other.high)]
        return Term("*", *_alike(self, other), min(corners), max(corners))

    def __floordiv__(self, divisor: int) -> Term:
        """`divisor` must be positive, here and for `%`: only then does the solver round as Python does."""
        if self.op == "constant":
            return number(self.value // divisor)
        low, high = (end if isinstance(end, float) else end // divisor for end in (self.low, self.high))
        return Term("div", "Int", (self, number(divisor)), low, high)

    def __mod__(self, divisor: int) -> Term:
        if self.op == "constant":
            return number(self.value % divisor)
        return Term("mod", "Int", (self, number(divisor)), 0, divisor - 1)

    def __le__(self, other: Term | Number) -> Term:
        other = _lifted(other)
        if self is other or self.high <= other.low:
            return TRUE
        return FALSE if self.low > other.high else Term("<=", "Bool", _alike(self, other)[1])

    def __ge__(self, other: Term | Number) -> Term:
        return _lifted(other) <= self

    def __lt__(self, other: Term | Number) -> Term:
        return ~(self >= other)

    def __gt__(self, other: Term | Number) -> Term:
        return ~(self <= other)

    def __abs__(self) -> Term:
        size = choice(self >= 0, self, self * -1)
        if size.op == "ite":
            size.low = 0
        return size

    def equals(self, other: Term | Number) -> Term:
        if isinstance(other, Term) and self.sort == "Bool":
            return choice(self, other, ~other)
        return (self <= other) & (self >= other)

    def implies(self, other: Term) -> Term:
        return ~self | other


def _constant(value: Any, sort: Sort) -> Term:
    term = Term("constant", sort, (), value, value)
    term.value = value
    return term


TRUE, FALSE = _constant(True, "Bool"), _constant(False, "Bool")
TRUE.negation, FALSE.negation = FALSE, TRUE


def number(value: Bound) -> Term:
    """A finite float stands for exactly the number that it holds."""
    exact = Fraction(value)
    return _constant(exact.numerator, "Int") if exact.denominator == 1 else _constant(exact, "Real")


def free(sort: Sort = "Bool", low: Bound = -math.inf, high: Bound = math.inf) -> Term:
    low, high = (end if end in (math.inf, -math.inf) else number(end).value for end in (low, high))
    return Term("free", sort, (), low, high)


def floor(term: Term) -> Term:
    if term.sort == "Int":
        return term
    low, high = (end if isinstance(end, float) else math.floor(end) for end in (term.low, term.high))
    return number(low) if low == high else Term("to_int", "Int", (term,), low, high)


def choice(condition: Term, yes: Term, no: Term) -> Term:
    if condition is TRUE or yes is no:
        return yes
    if condition is FALSE:
        return no
    if yes.sort != "Bool":
        return Term("ite", (alike := _alike(yes, no))[0], (condition, *alike[1]), *_span(yes, no))
    if yes.op == "constant":
        return condition | no if yes is TRUE else ~condition & no
    if no.op == "constant":
        return ~condition | yes if no is TRUE else condition & yes
    return Term("ite", "Bool", (condition, yes, no))


def all_of(terms: Iterable[Term]) -> Term:
    kept = dict.fromkeys(term for term in terms if term is not TRUE)
    if FALSE in kept:
        return FALSE
    return Term("and", "Bool", tuple(kept)) if len(kept) > 1 else next(iter(kept), TRUE)


def any_of(terms: Iterable[Term]) -> Term:
    """Where two paths that forked meet again, this gives back the condition from before the fork."""
    kept: dict[object, Term] = {}
    for term in terms:
        while term.op == "and" and len(term.arguments) == 2:
            before, fork = term.arguments
            if kept.pop((before, fork.negation), None) is None:
                break
            term = before
        if term is TRUE or _key(term.negation) in kept:
            return TRUE
        if term is not FALSE:
            kept[_key(term)] = term
    return Term("or", "Bool", tuple(kept.values())) if len(kept) > 1 else next(iter(kept.values()), FALSE)


def at_most_one(terms: Sequence[Term]) -> Term:
    return Term("at_most_one", "Bool", tuple(terms)) if len(terms) > 1 else TRUE


def _key(term: Term | None) -> object:
    return term.arguments if term is not None and term.op == "and" else term


def _lifted(term: Term | Number) -> Term:
    return term if isinstance(term, Term) else number(term)


def _span(one: Term, other: Term) -> tuple[Bound, Bound]:
    return min(one.low, other.low), max(one.high, other.high)


def sum_of(one: Bound, other: Bound) -> Bound:
    """Only an infinite bound is a float. Python would overflow in mixing it with a vast exact one."""
    return one if isinstance(one, float) else other if isinstance(other, float) else one + other


def product_of(one: Bound, other: Bound) -> Bound:
    if one and other and (isinstance(one, float) or isinstance(other, float)):
        return math.inf if (one > 0) == (other > 0) else -math.inf
    return one * other if one and other else 0


def as_real(term: Term) -> Term:
    if term.op == "constant":
        return _constant(term.value, "Real")
    return term if term.sort == "Real" else Term("to_real", "Real", (term,), term.low, term.high)


def _alike(one: Term, other: Term) -> tuple[Sort, tuple[Term, Term]]:
    if one.sort == other.sort:
        return one.sort, (one, other)
    return "Real", (as_real(one), as_real(other))


MEANINGS: dict[str, Callable[..., Any]] = {
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
    "not": operator.not_,
    "at_most_one": lambda *parts: sum(parts) <= 1,
    "ite": lambda condition, yes, no: yes if condition else no,
    "<=": operator.le,
    "+": operator.add,
    "*": operator.mul,
    "div": operator.floordiv,
    "mod": operator.mod,
    "to_int": math.floor,
    "to_real": lambda whole: whole,
}


class Valuation:
    """Works out terms. `given` has the value of a free term, or None to leave it to its guess."""

    def __init__(self, given: Callable[[Term], Any]) -> None:
        self._given = given
        self._values: dict[Term, Any] = {}

    def __call__(self, root: Term) -> Any:
        values, waiting = self._values, [root]
        while waiting:
            term = waiting[-1]
            if term in values:
                waiting.pop()
            elif term.op == "constant":
                values[term] = term.value
            elif term.op != "free":
                needed = self._needed(term)
                if missing := [part for part in needed if part not in values]:
                    waiting += missing
                else:
                    values[term] = MEANINGS[term.op](*[values.get(part) for part in term.arguments])
            elif (value := self._given(term)) is not None:
                values[term] = value
            elif term.guess is None:
                values[term] = False if term.sort == "Bool" else min(max(0, term.low), term.high)
            elif term.guess in values:
                values[term] = values[term.guess]
            else:
                waiting.append(term.guess)
        return values[root]

    def _needed(self, term: Term) -> Sequence[Term]:
        """The arguments that matter, as far as is known. Most of a large tree is not reached on a tick."""
        first = term.arguments[0]
        if term.op not in ("and", "or", "ite"):
            return term.arguments
        if first not in self._values:
            return (first,)
        if term.op == "ite":
            return (term.arguments[1 if self._values[first] else 2],)
        return () if self._values[first] == (term.op == "or") else term.arguments
