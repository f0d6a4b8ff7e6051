"""Critter objects, which are made only when someone asks for one, and the totals of those that have died."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, overload
from weakref import WeakValueDictionary

import numpy as np

from bt_critters.critters.critter import Critter

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from bt_critters.critters.engine import Engine
    from bt_critters.critters.kernel.board import Board

TOTALS = ("births", "deaths", "eaten", "served")


class CritterRoster:
    """There is at most one object for each critter. One that has state of its own is `kept` until it dies."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._board = engine, engine.board
        self._made: WeakValueDictionary[int, Critter] = WeakValueDictionary()
        self.kept: dict[int, Critter] = {}
        # The TOTALS of the critters that have been swept away, by species.
        self.swept = np.zeros((len(TOTALS), 0), np.int64)

    def at(self, row: int) -> Critter:
        number = self._board.table["id"].item(row)
        critter = self.kept.get(number) or self._made.get(number)
        if critter is None:
            critter = self._made[number] = Critter(self._engine, number, row)
        return critter

    def find(self, number: int) -> Critter | None:
        row = self._board.row_of(number)
        return self.at(row) if row is not None and self._board.table["energy"][row] > 0 else None

    def made(self) -> list[Critter]:
        return list(self._made.values())

    def keep(self, critter: Critter) -> None:
        """Hold on to it, and have its turn start and end in Python for only as long as that is needed."""
        if critter.alive:
            self.kept[critter.id] = critter
            row, fields = critter.row, critter.row.fields
            fields.is_kept = 1
            fields.needs_python = bool(critter.wiring.running or row.order or row.recording is not None)

    def release(self, critter: Critter) -> None:
        self.kept.pop(critter.id, None)

    def totals(self, rows: NDArray[Any]) -> NDArray[np.int64]:
        """The TOTALS by species, of these rows and of all that were swept."""
        table, count = self._board.table, len(self._board.library.species)
        totals = np.zeros((len(TOTALS), count), np.int64)
        totals[:, : self.swept.shape[1]] = self.swept
        species = table["species"][rows]
        parts = (
            table["generation"][rows] > 0,
            table["energy"][rows] <= 0,
            table["eaten"][rows],
            table["served"][rows],
        )
        for total, part in zip(totals, parts, strict=True):
            total += np.bincount(species, part, count).astype(np.int64)
        return totals

    def totals_of_the_dead(self) -> NDArray[np.int64]:
        rows = self._board.all_rows()
        return self.totals(rows[self._board.table["energy"][rows] <= 0])

    def sweep(self) -> None:
        for critter in self.made():
            if not critter.alive:
                critter.row.freeze()
                del self._made[critter.id]
        self.swept = self.totals_of_the_dead()
        self._board.sweep()


class LivingCritters(Sequence[Critter]):
    """The living critters in turn order, or those with an id in `ids`. It changes with the world."""

    def __init__(self, roster: CritterRoster, board: Board, ids: range | None = None) -> None:
        self._roster, self._board, self._ids = roster, board, ids

    def __repr__(self) -> str:
        return f"<{len(self):,} critters>"

    def __len__(self) -> int:
        return self._board.header.alive if self._ids is None else len(self._rows())

    @overload
    def __getitem__(self, index: int) -> Critter: ...

    @overload
    def __getitem__(self, index: slice) -> list[Critter]: ...

    def __getitem__(self, index: int | slice) -> Critter | list[Critter]:
        rows = self._rows()[index].tolist()
        return list(map(self._roster.at, rows)) if isinstance(index, slice) else self._roster.at(rows)

    def __iter__(self) -> Iterator[Critter]:
        """Goes through those alive now, skipping any that die meanwhile."""
        board, rows, moves = self._board, self._rows(), self._board.moves
        for number, row in zip(board.table["id"][rows].tolist(), rows.tolist(), strict=True):
            found = row if board.moves == moves else board.row_of(number)
            if found is not None and board.table["energy"][found] > 0:
                yield self._roster.at(found)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def _rows(self) -> NDArray[np.int32]:
        rows = self._board.living()
        if self._ids is None:
            return rows
        id_at = self._board.table["id"].item
        return rows[
            bisect_left(rows, self._ids.start, key=id_at) : bisect_left(rows, self._ids.stop, key=id_at)
        ]
