"""What can go wrong in a tree's own arithmetic, worded once for both back ends."""

from __future__ import annotations

from enum import IntEnum

from bt_critters.base.errors import Error
from bt_critters.language.time import MAX_TIME


class ValueFault(Error):  # noqa: N818
    """A fault with its fix, before the place in the author's file is known."""


class Fault(IntEnum):
    """Numbered from 4, after the machine's other reasons to stop."""

    DIVISION_BY_ZERO = 4
    OVERFLOW = 5
    NEGATIVE_POWER = 6
    UNDEFINED = 7
    NOT_WHOLE = 8
    NOT_BOOL = 9
    INDEX = 10
    DURATION = 11
    NEGATIVE = 12
    NOT_EXACT = 13

    def error(self) -> ValueFault:
        return ValueFault(*_WORDING[self])


_WORDING = {
    Fault.DIVISION_BY_ZERO: ("division by zero", "test the divisor first"),
    Fault.OVERFLOW: (
        "integer overflow: the result is past the limit of a 64-bit int",
        "use a float, or keep the value smaller",
    ),
    Fault.NEGATIVE_POWER: ("an int to a negative power is not an int", "make the base a float, such as 2.0"),
    Fault.UNDEFINED: ("the result is undefined, or past the limit of a float", "test the arguments first"),
    Fault.NOT_WHOLE: (
        "a fraction would be lost in an int",
        "give the variable a float default, such as 0.0, or use round(), int() or `//`",
    ),
    Fault.NOT_BOOL: ("a number other than 0 or 1 would be lost in a bool", "compare it, as in `x != 0`"),
    Fault.NOT_EXACT: ("this int has more digits than a float can hold", "use float() to round it"),
    Fault.INDEX: ("the index is outside the list", "test it against len() first"),
    Fault.DURATION: (f"a duration must be from 0 to {MAX_TIME:,}", "use max(0, ...)"),
    Fault.NEGATIVE: ("this must be a finite number that is not negative", "use max(0, ...)"),
}


def no_such_variable(name: str) -> ValueFault:
    fix = "declare it there too, or first test a variable that tells the two apart"
    return ValueFault(f"the other agent's tree has no variable `{name}`", fix)


def no_space() -> ValueFault:
    return ValueFault("`near` needs a space, and this agent is in none", "spawn it with space=bt.Space()")
