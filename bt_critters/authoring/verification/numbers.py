"""Arithmetic on numbers that are not known. Whatever the runtime could give is among the results."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from fractions import Fraction

from bt_critters.authoring.verification.doubts import Doubts
from bt_critters.authoring.verification.symbols import Alternative, Known, Open, Symbol, certain, union
from bt_critters.authoring.verification.terms import TRUE, Term, all_of, choice, floor, free, number
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.faults import Fault
from bt_critters.language.time import FLICKS_PER_UNIT, MAX_TIME

EXACT_IN_A_FLOAT = 2**53
_LARGEST_FLOAT = int(sys.float_info.max)
# Both are well above the true limits, 2**-53 and 2**-1074, which keeps the solver's fractions short.
_RELATIVE_ERROR, _UNDERFLOW = Fraction(1, 2**48), Fraction(1, 2**100)
# A product or a quotient is exact where one side is among these.
_SMALL = (-4, -3, -2, -1, 1, 2, 3, 4)
_HALF = Fraction(1, 2)


class Numbers:
    """`fault(kind, when)` is told where an operation raises.

    Rounding never carries a result past a float, and the model knows so of each of the `landmarks`.
    """

    def __init__(
        self, doubts: Doubts, landmarks: Sequence[float], fault: Callable[[Fault, Term], None]
    ) -> None:
        self._doubts, self._fault = doubts, fault
        self._landmarks = [number(landmark) for landmark in dict.fromkeys([0, *landmarks])]
        self._products: dict[tuple[Term, Term], Term] = {}

    def whole(self, name: str, left: Term, right: Term) -> Symbol:
        """`name` is add, sub, mul, floordiv or mod, on ints.

        A sum has no limit here. The runs that would overflow go on, which can only make a proof harder.
        """
        if name in ("add", "sub"):
            return _int(left + right if name == "add" else left - right)
        if name == "mul":
            result = self._product(left, right)
            if -1 not in (left.value, right.value):
                self._fault(Fault.OVERFLOW, (result > INT_MAX) | (result < INT_MIN))
            return _int(result)
        self._fault(Fault.DIVISION_BY_ZERO, right.equals(0))
        quotient, remainder = self._divided(left, right)
        return _int(quotient if name == "floordiv" else remainder)

    def wrapping(self, name: str, left: Term, right: Term) -> Symbol:
        """As `whole`, on a critter's 32-bit ints. To divide by zero gives zero."""
        if name in ("floordiv", "mod"):
            exact = choice(right.equals(0), number(0), self._divided(left, right)[name == "mod"])
        else:
            exact = (
                self._product(left, right) if name == "mul" else left + right * (1 if name == "add" else -1)
            )
        fits = (abs(exact) < 2**31) & (abs(left) < 2**31)
        self._doubts.note("numbers that wrap round", ~fits, avoidable=True)
        return _int(choice(fits, exact, free("Int")))

    def fractional(self, name: str, left: Term, right: Term) -> Symbol | None:
        """`name` is add, sub, mul, div, floordiv or mod, on finite floats. None stands for any float."""
        if name in ("add", "sub"):
            # To add is never to end up on the wrong side of either number.
            right = right if name == "add" else right * -1
            return self.rounded(left + right, [left, right], may_underflow=False)
        if name == "mul":
            return self.rounded(self._product(left, right))
        self._fault(Fault.DIVISION_BY_ZERO, right.equals(0))
        if right.value == 0:
            return ()
        if name == "div":
            return self.rounded(self._ratio(left, right))
        if right.op != "constant" or right.value < 0:
            return None
        quotient = floor(left * (1 / Fraction(right.value)))
        if left.sort == right.sort == "Int":
            quotient, remainder = left // right.value, left % right.value
        else:
            remainder = left - quotient * right
        if name == "mod":
            return self.rounded(remainder, [right], may_underflow=False)
        # A large quotient may be off by more than its last rounding.
        loose, is_small = free("Int"), abs(quotient) <= 2**50
        loose.guess = quotient
        self._doubts.note("rounding", ~is_small, avoidable=True)
        cases = [Alternative(is_small, Open("float", quotient))]
        wild = [Alternative(~is_small & when, piece) for when, piece in self.rounded(loose)]
        return union([*cases, *wild])

    def rounded(self, exact: Term, floats: Sequence[Term] = (), may_underflow: bool = True) -> Symbol:
        """The float nearest to `exact`. `floats` are more landmarks."""
        is_small = (exact <= EXACT_IN_A_FLOAT) & (exact >= -EXACT_IN_A_FLOAT)
        if exact.sort == "Int" and is_small is TRUE:
            return certain(Open("float", exact))
        result = free(exact.sort, *(_outwards(exact.low, -1), _outwards(exact.high, 1)))
        result.guess, is_exact = exact, result.equals(exact)
        if exact.sort == "Int":
            marks = [number(EXACT_IN_A_FLOAT), number(-EXACT_IN_A_FLOAT), *floats]
            facts = [is_small.implies(is_exact)]
        else:
            marks = [*self._landmarks, *floats]
            error = abs(exact) * _RELATIVE_ERROR + _UNDERFLOW * may_underflow
            facts = [result <= exact + error, result >= exact - error]
        for mark in marks:
            facts += [(exact <= mark).implies(result <= mark), (exact >= mark).implies(result >= mark)]
        result.facts = all_of(facts)
        self._doubts.note("rounding", ~is_exact, avoidable=True)
        above, below = result > _LARGEST_FLOAT, result < -_LARGEST_FLOAT
        ends = [Alternative(above, Known(math.inf)), Alternative(below, Known(-math.inf))]
        return union([Alternative(~above & ~below, Open("float", result)), *ends])

    def to_int(self, name: str, value: Term) -> Symbol:
        """`name` is floor, ceil, int or round."""
        down, up = floor(value), floor(value * -1) * -1
        if value.sort == "Int" or name in ("floor", "ceil"):
            return _int(up if name == "ceil" else down)
        if name == "int":
            return _int(choice(value >= 0, down, up))
        nearest = floor(value + _HALF)
        is_odd_tie = nearest.equals(value + _HALF) & (nearest % 2).equals(1)
        return _int(choice(is_odd_tie, nearest - 1, nearest))

    def flicks(self, duration: Term) -> Symbol:
        self._fault(Fault.DURATION, (duration < 0) | (duration > MAX_TIME))
        exact = duration * FLICKS_PER_UNIT
        if duration.sort == "Int":
            return _int(exact)
        result, error = free("Int"), abs(exact) * _RELATIVE_ERROR + 1
        result.guess = floor(exact)
        result.facts = (
            (result <= exact + error) & (result >= exact - error) & (exact >= 0).implies(result >= 0)
        )
        self._doubts.note("rounding", ~result.equals(exact), avoidable=True)
        return _int(result)

    def square_root(self, value: Term) -> Symbol:
        self._fault(Fault.UNDEFINED, value < 0)
        root = free("Real", 0)
        squares = [(mark, mark * mark) for mark in self._landmarks if mark.value >= 0]
        root.facts = (value >= 0).implies(
            all_of(
                (value <= square).implies(root <= mark) & (value >= square).implies(root >= mark)
                for mark, square in squares
            )
        )
        self._doubts.note("`sqrt`", ~(root * root).equals(value), avoidable=True)
        return certain(Open("float", root))

    def _product(self, left: Term, right: Term) -> Term:
        """The solver is not complete for a product of two unknowns, so a proof knows little but its sign."""
        exact = left * right
        if "constant" in (left.op, right.op):
            return exact
        if (left, right) not in self._products:
            result = self._products[left, right] = free(exact.sort, exact.low, exact.high)
            result.guess = exact
            facts = [_has_sign_of_product(result, left, right)]
            for one, other in ((left, right), (right, left)):
                size, scaled = abs(other), abs(result)
                facts += [(abs(one) <= 1).implies(scaled <= size), (abs(one) >= 1).implies(scaled >= size)]
                facts += [
                    one.equals(it).implies(result.equals(other * it)) for it in _SMALL if one.sort == "Int"
                ]
            result.facts = all_of(facts)
            self._doubts.note("a product of two variables", ~result.equals(exact), avoidable=True)
        return self._products[left, right]

    def _ratio(self, left: Term, right: Term) -> Term:
        if right.op == "constant":
            return left * (1 / Fraction(right.value))
        result = free("Real")
        size, top, bottom = abs(result), abs(left), abs(right)
        near_one = (top <= bottom).implies(size <= 1) & (top >= bottom).implies(size >= 1)
        near_left = (bottom >= 1).implies(size <= top)
        result.facts = (bottom > 0).implies(_has_sign_of_product(result, left, right) & near_one & near_left)
        is_wrong = (bottom > 0) & ~(result * right).equals(left)
        self._doubts.note("a division by a variable", is_wrong, avoidable=True)
        return result

    def _divided(self, left: Term, right: Term) -> tuple[Term, Term]:
        if right.op == "constant" and right.value > 0:
            return left // right.value, left % right.value
        if right.op == "constant" and right.value < 0:
            return (left * -1) // -right.value, ((left * -1) % -right.value) * -1
        quotient, remainder = free("Int"), free("Int")
        is_inside = choice(
            right > 0, (remainder >= 0) & (remainder < right), (remainder <= 0) & (remainder > right)
        )
        cases = [(right.equals(it), *self._divided(left, number(it))) for it in _SMALL]
        remainders = all_of(holds.implies(remainder.equals(rest)) for holds, _, rest in cases)
        quotients = all_of(holds.implies(quotient.equals(times)) for holds, times, _ in cases)
        remainder.facts = (right.equals(0) | is_inside) & remainders
        quotient.facts = (abs(quotient) <= abs(left)) & quotients
        is_wrong = ~right.equals(0) & ~(quotient * right + remainder).equals(left)
        self._doubts.note("a division by a variable", is_wrong, avoidable=True)
        return quotient, remainder


def _int(term: Term) -> Symbol:
    return certain(Open("int", term))


def _has_sign_of_product(result: Term, left: Term, right: Term) -> Term:
    is_zero = left.equals(0) | right.equals(0)
    return choice(is_zero, result.equals(0), choice((left > 0).equals(right > 0), result > 0, result < 0))


def _outwards(bound: float | Fraction, direction: int) -> float:
    """A bound on a number, as a whole one that still holds once the number has been rounded."""
    if not -EXACT_IN_A_FLOAT <= bound <= EXACT_IN_A_FLOAT:
        return direction * math.inf
    return math.ceil(bound) if direction > 0 else math.floor(bound)
