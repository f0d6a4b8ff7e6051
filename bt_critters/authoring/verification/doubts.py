"""Makes the values that the model leaves open, and keeps account of where it is wider than the runtime.

Nothing here narrows a proof. The conditions only steer the search for runs that a scenario can play.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bt_critters.authoring.verification.symbols import (
    Items,
    Known,
    Open,
    Symbol,
    any_among,
    boolean,
    certain,
    constant,
    is_true,
)
from bt_critters.authoring.verification.terms import FALSE, TRUE, Sort, Term, free
from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.language.variables import AGENT, BOOL, FLOAT, INT, OBJECT, TEXT, VECTORS, Type

_ORDINARY_SIZE = 100_000
_LONGEST_LIST_FOLLOWED = 3
NOT_FINITE = (math.inf, -math.inf, math.nan)


class Doubt(NamedTuple):
    """`reason` says what the model does not follow exactly, on a tick where `when` holds.

    If it is `avoidable`, runs on which it never holds are tried first.
    """

    when: Term
    reason: str
    avoidable: bool


class Doubts:
    """`here` is the condition for reaching the code in hand. `odd` holds where a value is a strange one.

    `texts` are those that the tree compares with. `with_lists` offers short lists among the host's objects.
    """

    def __init__(self, texts: Iterable[str], with_lists: bool) -> None:
        self._with_lists = with_lists
        self.texts = dict.fromkeys(["", *texts])
        self.here = TRUE
        self.listed: list[Doubt] = []
        self.odd: list[Term] = []

    def note(self, reason: str, when: Term = TRUE, avoidable: bool = False) -> None:
        if (when := self.here & when) is not FALSE:
            self.listed.append(Doubt(when, reason, avoidable))

    def truth(self, reason: str) -> Term:
        self.note(reason)
        return free()

    def unknown(self, of_type: Type, reason: str) -> Symbol:
        """A result that the model cannot work out."""
        self.note(reason)
        return self.anything(of_type, is_result=True)

    def anything(self, of_type: Type, is_result: bool = False) -> Symbol:
        """Any value of a type. Unless it `is_result`, the host chooses it, and plain ones come first."""
        if of_type == BOOL:
            return boolean(free())
        symbol = any_among(self._options(of_type, is_result))
        if of_type == AGENT and not is_result:
            self.note("another agent", is_true(symbol), avoidable=True)
        return symbol if is_result else self.plain(symbol)

    def plain(self, symbol: Symbol, span: Sequence[float] = (-math.inf, math.inf)) -> Symbol:
        """Note when the host's choice is a strange one. No number within a finite `span` is."""
        low, high = span
        for when, piece in symbol:
            if isinstance(piece, Open) and piece.kind in ("int", "float"):
                if high == math.inf:
                    self.odd.append(when & (piece.term > math.ceil(max(low, 0)) + _ORDINARY_SIZE))
                if low == -math.inf:
                    self.odd.append(when & (piece.term < math.floor(min(high, 0)) - _ORDINARY_SIZE))
            elif isinstance(piece, Open) and piece.kind == "list":
                self.note("a long list", when, avoidable=True)
            elif isinstance(piece, Known) and repr(piece.value) in map(repr, NOT_FINITE):
                self.odd.append(when)
        return symbol

    def _options(self, of_type: Type, is_result: bool) -> list[Symbol]:
        def opened(kind: str, sort: Sort, *bounds: float) -> Symbol:
            return certain(Open(kind, free(sort, *bounds)))

        if of_type == INT:
            return [opened("int", "Int", INT_MIN, INT_MAX)]
        if of_type == FLOAT:
            return [opened("float", "Real"), *map(constant, NOT_FINITE)]
        if of_type == TEXT:
            return [*map(constant, self.texts), opened("text", "Int", 0)]
        if of_type.name == "list" and of_type.item:
            return [*self._short_lists(of_type.item, is_result), opened("list", "Int", 0)]
        if of_type in VECTORS:
            return [
                certain(
                    Items(tuple(self.anything(FLOAT, is_result) for _ in range(VECTORS[of_type])), "vector")
                )
            ]
        if of_type == AGENT:
            return [constant(None), certain(Open("object", TRUE))]
        if of_type != OBJECT:
            self.note(f"a value of type {of_type}")
        plain = [*map(constant, (False, True, None)), opened("int", "Int"), *self._options(FLOAT, is_result)]
        plain += self._short_lists(OBJECT, is_result) if self._with_lists else []
        return [*plain, *self._options(TEXT, is_result), opened("object", "Bool")]

    def _short_lists(self, item: Type, is_result: bool) -> list[Symbol]:
        """These are only for a scenario to play. Another case always stands for every list."""

        def any_item() -> Symbol:
            if item != OBJECT:
                return self.anything(item)
            return any_among([certain(Open("int", free("Int", -9, 9))), certain(Open("object", TRUE))])

        lengths = range(0 if is_result else _LONGEST_LIST_FOLLOWED + 1)
        return [certain(Items(tuple(any_item() for _ in range(length)))) for length in lengths]
