"""Widens one state that the solver found into a set of states that behave alike.

It follows only the parts of a formula that decide it in that state, and then removes the host's choices.
The sets only steer the learning of lemmas, so a set that is too wide can never make a proof wrong.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from bt_critters.authoring.verification.model import StateRegister
from bt_critters.authoring.verification.terms import Number, Term, Valuation, number

# Facts about the registers, which stand for the states in which all hold.
Cube = list[Term]
# A sum, as the factor of each term. The key None is for its constant.
Sum = dict[Term | None, Number]


class _Limit(NamedTuple):
    """The sum is at most 0, or below it if it `is_strict`."""

    sum: Sum
    is_strict: bool


class Cubes:
    """Equal facts are one and the same term. `is_fixed` tells of the free terms that never vary."""

    def __init__(self, registers: Iterable[StateRegister], is_fixed: Callable[[Term], bool]) -> None:
        self._after = {register.now: register.after for register in registers}
        self._is_fixed = is_fixed
        self._made: dict[object, Term] = {}
        self._meanings: dict[Term, _Limit] = {}

    def one_tick_on(self, fact: Term) -> Term:
        if fact.op in ("free", "constant"):
            return self._after.get(fact, fact)
        return Term(fact.op, fact.sort, tuple(map(self.one_tick_on, fact.arguments)))

    def around(self, value: Valuation, truths: list[Term]) -> Cube:
        """States from which, as from this one, some choices make all the `truths` hold."""
        self._value, self._waiting = value, list(truths)
        self._limits: list[_Limit] = []
        self._sums: dict[Term, Sum] = {}
        self._choices: list[Term] = []
        flags, seen = [], set()
        while self._waiting:
            if (term := self._waiting.pop()) in seen:
                continue
            seen.add(term)
            holds, parts = value(term), term.arguments
            if term in self._after:
                flags.append(term if holds else ~term)
            elif term.op == "<=":
                difference = _combined(self._sum(parts[0]), self._sum(parts[1]), -1)
                self._limits.append(_Limit(difference if holds else _combined({}, difference, -1), not holds))
            elif term.op == "ite":
                self._waiting += [parts[0], parts[1 if value(parts[0]) else 2]]
            elif term.op in ("and", "or") and holds == (term.op == "or"):
                deciding = [part for part in parts if value(part) == holds]
                self._waiting.append(min(deciding, key=lambda it: (it not in seen, not self._is_choice(it))))
            else:
                self._waiting += parts
        for choice in reversed(self._choices):
            self._remove(choice)
        # Numbers come first, so that they are the first that a lemma tries to do without.
        return [*self._tightest(), *flags]

    def along(self, one: Cube, other: Cube) -> Cube | None:
        """If between two cubes one bound has gone up and another down, all the states on or past the line
        through them. That tells at once how a count keeps pace with a timer."""
        ends = {_terms_in(limit): limit.sum.get(None, 0) for it in other if (limit := self._meanings.get(it))}
        limits = [limit for it in one if (limit := self._meanings.get(it)) and _terms_in(limit) in ends]
        moves = [(limit.sum.get(None, 0) - ends[_terms_in(limit)], limit) for limit in limits]
        rise, up = max(moves, key=lambda move: move[0], default=(0, None))
        fall, down = min(moves, key=lambda move: move[0], default=(0, None))
        if not (up and down and fall < 0 < rise):
            return None
        line = _combined(_combined({}, up.sum, -fall), down.sum, rise)
        self._limits = [_Limit(line, up.is_strict or down.is_strict)]
        return [*slanted, *(fact for fact in one if fact in other)] if (slanted := self._tightest()) else None

    def _is_choice(self, truth: Term) -> bool:
        truth = truth.arguments[0] if truth.op == "not" else truth
        return truth.op == "free" and truth not in self._after

    def _sum(self, root: Term) -> Sum:
        """Chains of `ite` are as long as the tree is large, so they are followed without recursion."""
        term = root
        while term.op in ("ite", "to_real") and term not in self._sums:
            self._waiting += term.arguments[:1] if term.op == "ite" else ()
            term = term.arguments[0 if term.op == "to_real" else 1 if self._value(term.arguments[0]) else 2]
        if term not in self._sums:
            self._sums[term] = self._sum_of(term)
        self._sums[root] = self._sums[term]
        return self._sums[root]

    def _sum_of(self, term: Term) -> Sum:
        if term.op == "constant" or (term.op == "free" and self._is_fixed(term)):
            return {None: self._value(term)}
        if term.op == "free":
            if term not in self._after:
                self._choices.append(term)
                self._waiting += filter(None, [term.facts])
                ends = ((term.low, -1), (term.high, 1))
                self._limits += [
                    _Limit({term: sign, None: -sign * end}, False)
                    for end, sign in ends
                    if not isinstance(end, float) and -(2**62) < end < 2**62
                ]
            return {term: 1}
        first, *rest = term.arguments
        if term.op == "+":
            return _combined(self._sum(first), self._sum(rest[0]), 1)
        if term.op == "*" and rest[0].op == "constant":
            return _combined({}, self._sum(first), rest[0].value)
        inner = self._sum(first)
        if (
            term.op != "*"
            and all(part is None or part in self._after for part in inner)
            and inner.keys() - {None}
        ):
            key = term.op, frozenset(inner.items()), *(part.value for part in rest)
            operand = self._term(inner)
            if operand.sort == first.sort:
                return {self._made.setdefault(key, Term(term.op, "Int", (operand, *rest))): 1}
        for part in term.arguments:
            pinned = _combined(self._sum(part), {None: self._value(part)}, -1)
            self._limits += [_Limit(pinned, False), _Limit(_combined({}, pinned, -1), False)]
        return {None: self._value(term)}

    def _remove(self, choice: Term) -> None:
        """Put in its place the lower limit that is highest in this state (Loos and Weispfenning)."""
        with_it = [limit for limit in self._limits if choice in limit.sum]
        self._limits = [limit for limit in self._limits if choice not in limit.sum]
        if choice.sort == "Int":
            with_it = [_whole(limit) for limit in with_it]
        scaled = [
            _Limit(_combined({}, it.sum, 1 / abs(Fraction(it.sum[choice]))), it.is_strict) for it in with_it
        ]
        lower = [limit for limit in scaled if limit.sum[choice] < 0]
        if not lower or len(lower) == len(scaled):
            return
        highest = max(lower, key=lambda limit: (self._total(limit.sum), limit.is_strict))
        for limit in scaled:
            if limit.sum[choice] > 0:
                self._limits.append(
                    _Limit(_combined(limit.sum, highest.sum, 1), limit.is_strict or highest.is_strict)
                )
            elif limit is not highest:
                self._limits.append(
                    _Limit(_combined(limit.sum, highest.sum, -1), limit.is_strict and not highest.is_strict)
                )

    def _total(self, total: Sum) -> Number:
        return sum((factor * (1 if term is None else self._value(term)) for term, factor in total.items()), 0)

    def _tightest(self) -> list[Term]:
        tightest: dict[object, tuple[Number, bool, Sum]] = {}
        for limit in map(_whole, self._limits):
            total: Sum = {term: factor for term, factor in limit.sum.items() if term is not None}
            if total:
                new, key = (-limit.sum.get(None, 0), not limit.is_strict, total), frozenset(total.items())
                tightest[key] = min(tightest.get(key, new), new, key=lambda it: it[:2])
        facts = []
        for terms, (bound, may_equal, total) in tightest.items():
            if (terms, bound, may_equal) not in self._made:
                term = self._term(total)
                self._made[terms, bound, may_equal] = fact = term <= bound if may_equal else term < bound
                self._meanings[fact] = _Limit(total | {None: -bound}, not may_equal)
            facts.append(self._made[terms, bound, may_equal])
        return [fact for fact in facts if fact.op != "constant"]

    def _term(self, total: Sum) -> Term:
        return sum((number(it) if term is None else term * it for term, it in total.items()), number(0))


def _terms_in(limit: _Limit) -> object:
    return frozenset((term, factor) for term, factor in limit.sum.items() if term is not None)


def _combined(one: Sum, other: Sum, factor: Number) -> Sum:
    total: Sum = defaultdict(int, one)
    for term, amount in other.items():
        total[term] += amount * factor
    return {term: amount for term, amount in total.items() if amount}


def _whole(limit: _Limit) -> _Limit:
    """The same limit with whole factors in lowest terms, and as tight as can be if its terms are whole."""
    factors = [Fraction(factor) for term, factor in limit.sum.items() if term is not None]
    if not factors:
        return limit
    scale = Fraction(
        math.lcm(*(it.denominator for it in factors)), math.gcd(*(it.numerator for it in factors))
    )
    total = _combined({}, limit.sum, scale)
    if any(term is not None and term.sort == "Real" for term in total):
        return _Limit(total, limit.is_strict)
    constant = total.get(None, 0)
    return _Limit(total | {None: math.floor(constant) + 1 if limit.is_strict else math.ceil(constant)}, False)
