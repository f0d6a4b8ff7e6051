"""How a variable or slot is kept from one tick to the next.

One that only ever holds a few values is kept as a truth for each, which is exact and quick to solve. Its
shape starts from its first value, and is widened until it has room for all that a tick can leave there.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from bt_critters.authoring.verification.symbols import (
    Alternative,
    Items,
    Known,
    Open,
    Piece,
    Symbol,
    as_formula,
    key_of,
    union,
)
from bt_critters.authoring.verification.terms import FALSE, Sort, Term, any_of, at_most_one, free, number

_MOST_KNOWN = 48


class Room(NamedTuple):
    """Room for any Open piece of a kind."""

    kind: str
    sort: Sort


class ValueShape:
    """`texts` are those that must always be known for what they are.

    After growing `patience` times, it stops listing values and makes room for all of their kind.
    """

    def __init__(self, texts: Collection[str], patience: int) -> None:
        self._texts, self._patience = texts, patience
        self._rooms: dict[Any, Known | Room | list[ValueShape]] = {}

    def widen(self, symbol: Symbol, is_patient: bool = True) -> bool:
        """Make room for a value, and say whether any was lacking."""
        is_patient = is_patient and self._patience > 0 and len(self._rooms) + len(symbol) <= 2 * _MOST_KNOWN
        grew = False
        for _, piece in symbol:
            if self._fitted(piece) is None:
                self._add(piece if is_patient else self._generalised(piece))
                grew = True
            if isinstance(piece, Items) and isinstance(shapes := self._rooms.get(key_of(piece)), list):
                widened = [it.widen(item, is_patient) for it, item in zip(shapes, piece.items, strict=True)]
                grew |= any(widened)
        self._patience -= grew
        return grew

    def _generalised(self, piece: Piece) -> Piece:
        if isinstance(piece, Items) and piece.kind == "list":
            return Open("list", number(len(piece.items)))
        if isinstance(piece, Known) and isinstance(piece.value, str) and piece.value not in self._texts:
            return Open("text", free("Int", 0))
        return as_formula(piece) or piece

    def _add(self, piece: Piece) -> None:
        if isinstance(piece, Items):
            self._rooms[key_of(piece)] = [ValueShape(self._texts, self._patience) for _ in piece.items]
            return
        self._rooms[key_of(piece)] = piece if isinstance(piece, Known) else Room(piece.kind, piece.term.sort)
        if isinstance(piece, Open) and as_formula(piece):
            known = [room for room in self._rooms.values() if isinstance(room, Known)]
            for room in known:
                if (formula := as_formula(room)) and formula.kind == piece.kind:
                    del self._rooms[key_of(room)]
                    if formula.term.sort == "Real":
                        self._rooms[piece.kind] = Room(piece.kind, "Real")

    def _fitted(self, piece: Piece) -> Piece | None:
        """The piece as it would be kept."""
        if not isinstance(piece, Open) and key_of(piece) in self._rooms:
            return piece
        general = self._generalised(piece)
        room = self._rooms.get(key_of(general))
        fits = (
            isinstance(general, Open) and isinstance(room, Room) and room.sort in (general.term.sort, "Real")
        )
        return general if fits else None

    def symbol(self, truths: list[Term]) -> Symbol:
        """A value of this shape, made of free terms. `truths` gets what holds of any such value."""
        flags = [free() for _ in range(len(self._rooms) - 1)]
        truths.append(at_most_one(flags))
        pieces: list[Piece] = []
        for key, room in self._rooms.items():
            if isinstance(room, Room):
                is_count = room.kind in ("list", "text")
                pieces.append(Open(room.kind, free(room.sort, 0) if is_count else free(room.sort)))
            else:
                pieces.append(
                    room
                    if isinstance(room, Known)
                    else Items(tuple(it.symbol(truths) for it in room), key[0])
                )
        return tuple(map(Alternative, [~any_of(flags), *flags], pieces))

    def wires(self, kept: Symbol, value: Symbol) -> Iterator[tuple[Term, Term]]:
        """Pairs each free term of `kept`, which `symbol` made, with what it must be to hold `value`."""
        fitted = union(Alternative(when, self._fitted(piece) or piece) for when, piece in value)
        cases = {key_of(case.piece): case for case in fitted}
        assert cases.keys() <= self._rooms.keys()
        for position, ((key, room), (flag, piece)) in enumerate(zip(self._rooms.items(), kept, strict=True)):
            when, given = cases.get(key, (FALSE, None))
            if position:
                yield flag, when
            # The host may change an object between ticks, so nothing is kept of one.
            if isinstance(piece, Open) and piece.kind != "object":
                yield piece.term, given.term if isinstance(given, Open) else number(0)
            elif isinstance(piece, Items) and isinstance(room, list):
                items = given.items if isinstance(given, Items) else [()] * len(room)
                for shape, item, new in zip(room, piece.items, items, strict=True):
                    yield from shape.wires(item, new)
