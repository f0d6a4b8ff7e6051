"""What a variable or an expression may be: a few cases, each under its own condition.

A case is a known Python value where that is possible, so that the runtime's own code can calculate with it.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of, choice, free, number
from bt_critters.language.vectors import Vector

# Past this, the known numbers of a symbol become one formula.
_MOST_KNOWN = 64


@dataclass(slots=True)
class Known:
    """A bool, a number, a text or null. NaN and the infinities are always cases of this kind."""

    value: Any


@dataclass(slots=True)
class Open:
    """A value that a formula tells of. By `kind`, the term is:

    "int" and "float": its value; a float whose term is an Int is a whole one.
    "text": a number that stands for a text, which is none of those that the tree compares with.
    "list": the length of a list whose items are not followed.
    "object": whether it counts as true. It is of any other type, or is a list that others may change.
    """

    kind: str
    term: Term


@dataclass(slots=True)
class Items:
    """A list, or else a vector."""

    items: tuple[Symbol, ...]
    kind: str = "list"


Piece = Known | Open | Items


class Alternative(NamedTuple):
    when: Term
    piece: Piece


# At most one case holds, and one does unless working the value out has raised.
Symbol = tuple[Alternative, ...]


def key_of(piece: Piece) -> object:
    """Pieces with one key can be merged. The text tells 1 from 1.0 and from true, and makes NaN itself."""
    if isinstance(piece, Known):
        return "known", repr(piece.value)
    return piece.kind if isinstance(piece, Open) else (piece.kind, len(piece.items))


def certain(piece: Piece) -> Symbol:
    return (Alternative(TRUE, piece),)


def constant(value: Any) -> Symbol:
    if type(value) is list or isinstance(value, Vector):
        return certain(Items(tuple(map(constant, value)), "list" if type(value) is list else "vector"))
    is_plain = value is None or isinstance(value, int | float | str)
    return certain(Known(value) if is_plain else Open("object", free()))


_YES, _NO = Known(True), Known(False)


def boolean(holds: Term) -> Symbol:
    return tuple(
        case for case in (Alternative(holds, _YES), Alternative(~holds, _NO)) if case.when is not FALSE
    )


def under(condition: Term, symbol: Symbol) -> Iterator[Alternative]:
    return (Alternative(condition & when, piece) for when, piece in symbol)


def union(cases: Iterable[Alternative]) -> Symbol:
    """One symbol from cases of which at most one holds."""
    groups: dict[object, list[Alternative]] = {}
    for case in cases:
        if case.when is not FALSE:
            groups.setdefault(key_of(case.piece), []).append(case)
    if len(groups) > _MOST_KNOWN:
        opened = [
            Alternative(when, as_formula(piece) or piece)
            for group in groups.values()
            for when, piece in group
        ]
        if len({key_of(case.piece) for case in opened}) < len(groups):
            return union(opened)
    return tuple(map(_merged, groups.values()))


def _merged(group: list[Alternative]) -> Alternative:
    if len(group) == 1:
        return group[0]
    piece = group[-1].piece
    for when, other in group[-2::-1]:
        piece = _select_piece(when, other, piece)
    return Alternative(any_of(case.when for case in group), piece)


def select(condition: Term, yes: Symbol, no: Symbol) -> Symbol:
    if condition is TRUE or yes is no:
        return yes
    if condition is FALSE:
        return no
    others = {key_of(case.piece): case for case in no}
    cases = []
    for when, piece in yes:
        other = others.pop(key_of(piece), None) or Alternative(FALSE, piece)
        cases.append(
            Alternative(choice(condition, when, other.when), _select_piece(condition, piece, other.piece))
        )
    cases += under(~condition, tuple(others.values()))
    return union(cases) if len(cases) > _MOST_KNOWN else tuple(it for it in cases if it.when is not FALSE)


def _select_piece(condition: Term, yes: Piece, no: Piece) -> Piece:
    if isinstance(yes, Open) and isinstance(no, Open):
        return Open(yes.kind, choice(condition, yes.term, no.term))
    if isinstance(yes, Items) and isinstance(no, Items):
        return Items(
            tuple(select(condition, *pair) for pair in zip(yes.items, no.items, strict=True)), yes.kind
        )
    return yes


def one_of(count: int) -> list[Term]:
    """Conditions of which exactly one holds, by a free choice. Left to its guess, it is the first."""
    conditions, rest = [], TRUE
    for _ in range(count - 1):
        conditions.append(rest & ~(onward := free()))
        rest &= onward
    return [*conditions, rest]


def any_among(options: Sequence[Symbol]) -> Symbol:
    picks = zip(one_of(len(options)), options, strict=True)
    return union(case for picked, option in picks for case in under(picked, option))


def as_formula(piece: Piece) -> Open | None:
    """A finite number as an Open piece."""
    if isinstance(piece, Open):
        return piece if piece.kind in ("int", "float") else None
    if isinstance(piece, Known) and type(piece.value) in (int, float) and math.isfinite(piece.value):
        return Open(type(piece.value).__name__, number(piece.value))
    return None


def is_true(symbol: Symbol) -> Term:
    truths = [when & _truth(piece) for when, piece in symbol]
    return TRUE if all(_truth(piece) is TRUE for _, piece in symbol) else any_of(truths)


def _truth(piece: Piece) -> Term:
    if not isinstance(piece, Open):
        return TRUE if (piece.value if isinstance(piece, Known) else piece.items) else FALSE
    return piece.term if piece.kind == "object" else TRUE if piece.kind == "text" else ~piece.term.equals(0)


def is_exactly(symbol: Symbol, value: object) -> Term:
    """Whether it is this known value, of this very type."""
    wanted = key_of(Known(value))
    return next((when for when, piece in symbol if key_of(piece) == wanted), FALSE)


def as_int(symbol: Symbol) -> Term:
    """A symbol that is sure to be an int, as one formula."""
    formulas = [(when, formula.term) for when, piece in symbol if (formula := as_formula(piece))]
    found = formulas.pop()[1] if formulas else number(0)
    for when, term in formulas:
        found = choice(when, term, found)
    return found


def is_number(symbol: Symbol, wanted: int) -> Term:
    return any_of(when & it.term.equals(wanted) for when, piece in symbol if (it := as_formula(piece)))
