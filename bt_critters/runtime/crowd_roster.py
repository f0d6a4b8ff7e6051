"""Which ids of a crowd are in use. An id is its member's row in every array."""

from __future__ import annotations

from typing import Any

import numpy as np

from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import stream_start
from bt_critters.runtime.crowd_arrays import Array, Ids, as_array, describe, reserve
from bt_critters.runtime.crowd_kernel import ABSENT, INTERRUPTED, LEAVING, READY

NO_ANSWER = -1


class Roster:
    """`extent` rows have been used. `free` is a stack of those among them that can be used again."""

    def __init__(self, capacity: int, seed: int) -> None:
        self.seed = seed
        self.extent = self.free_count = 0
        self.states = reserve((capacity,), np.uint8)
        self.statuses = reserve((capacity,), np.int8)
        self.free = reserve((capacity,), np.int64)
        # How many members have had each id before, so that no two get the same random stream.
        self.generations = reserve((capacity,), np.uint32)
        # `waited` adds up the steps of spread ticks, and `synced` is its value when each member last ticked.
        self.synced = reserve((capacity,), np.int64)
        self.waited = self.spread_ticks = 0
        self.leaving: list[Ids] = []
        self.any_interrupted = False
        self._living: Ids | None = None

    def alive(self, rows: slice = slice(None)) -> Array:
        states = self.states[: self.extent][rows]
        alive: Array = (states != ABSENT) & (states != LEAVING)
        return alive

    @property
    def living(self) -> Ids:
        if self._living is None:
            self._living = np.flatnonzero(self.alive())
        return self._living

    def checked(self, ids: Any) -> Ids:
        """One id, a sequence of ids or a mask, as an array of members' ids. None stands for all."""
        if ids is None:
            return self.living
        given = np.atleast_1d(as_array(sorted(ids) if isinstance(ids, set | frozenset) else ids))
        if given.dtype.kind == "b" and given.shape == (self.extent,):
            return np.flatnonzero(given & self.alive())
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise Error(f"ids must be whole numbers, or a mask of {self.extent:,} bools, not {describe(ids)}")
        members = given.astype(np.int64, copy=False)
        unknown = members.view(np.uint64) >= self.extent
        if unknown.any() or (unknown := self.states[members] == ABSENT).any():
            raise Error(f"the crowd has no member {given[unknown][0]}; crowd.ids lists its members")
        return members

    def distinct(self, ids: Any) -> Ids:
        """As `checked`, in rising order and without repeats."""
        return in_order(self.checked(ids))

    def next_extent(self, count: int) -> int:
        return self.extent + max(0, count - self.free_count)

    def take(self, count: int) -> Ids:
        reused, extent = min(count, self.free_count), self.next_extent(count)
        self.free_count -= reused
        ids = np.arange(extent - count, extent)
        ids[:reused] = np.sort(self.free[self.free_count : self.free_count + reused])
        self.extent, self._living = extent, None
        return ids

    def rewind(self, ids: Ids) -> None:
        self.states[ids], self.statuses[ids] = READY, NO_ANSWER
        if self.waited:
            self.synced[ids] = self.waited

    def dismiss(self, ids: Ids) -> None:
        """These members tick no more, but keep their rows until they have been halted."""
        self.leaving.append(ids[self.states[ids] != LEAVING])
        self.states[ids], self._living = LEAVING, None

    def release(self, ids: Ids) -> None:
        self.states[ids], self.statuses[ids] = ABSENT, NO_ANSWER
        self.generations[ids] += 1
        self.free[self.free_count : self.free_count + len(ids)] = ids[::-1]
        self.free_count += len(ids)

    def interrupt(self, ids: Ids) -> None:
        self.states[ids[self.states[ids] == READY]] = INTERRUPTED
        self.any_interrupted = True

    def first_streams(self, ids: Ids) -> Array:
        members: Any = ids.view(np.uint64) | self.generations[ids].astype(np.uint64) << np.uint64(32)
        return np.asarray(stream_start(self.seed, members)).view(np.int64)


def in_order(ids: Ids) -> Ids:
    if (ids[1:] > ids[:-1]).all():
        return ids
    ids = np.sort(ids)
    return ids.compress(np.append(True, ids[1:] != ids[:-1]))
