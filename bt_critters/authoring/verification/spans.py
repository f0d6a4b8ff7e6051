"""Rough bounds on every term, tick by tick from the start. They spare the solver most of a deep search."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from bt_critters.authoring.verification.terms import Bound, Term, product_of, sum_of

# The lowest and the highest value. A truth is 0 or 1.
Span = tuple[Bound, Bound]


def spans_of(terms: Iterable[Term], given: Mapping[Term, Span]) -> dict[Term, Span]:
    """Each of `terms` must come after its arguments."""
    spans = dict(given)
    for term in terms:
        if term not in spans:
            spans[term] = _span(term, [spans[part] for part in term.arguments])
    return spans


def _span(term: Term, parts: list[Span]) -> Span:
    match term.op:
        case "and":
            return min(parts)[0], min(high for _, high in parts)
        case "or":
            return max(parts)[0], max(high for _, high in parts)
        case "not":
            return 1 - parts[0][1], 1 - parts[0][0]
        case "ite":
            (surely, possibly), yes, no = parts
            return yes if surely else (min(yes[0], no[0]), max(yes[1], no[1])) if possibly else no
        case "<=":
            return parts[0][1] <= parts[1][0], parts[0][0] <= parts[1][1]
        case "+":
            return sum_of(parts[0][0], parts[1][0]), sum_of(parts[0][1], parts[1][1])
        case "*":
            corners = [product_of(one, other) for one in parts[0] for other in parts[1]]
            return min(corners), max(corners)
        case "to_real":
            return parts[0]
    return (0, 1) if term.sort == "Bool" and term.low == -math.inf else (term.low, term.high)
