"""Which ids of a crowd are in use. An id is its member's row in every array."""

from __future__ import annotations

from typing import Any

import numpy as np

from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.rows.arrays import Array, Ids, as_array, describe
from bt_critters.base.errors import Error
from bt_critters.base.limits import INT_MAX
from bt_critters.compiler.arithmetic import stream_start
from bt_critters.compiler.native.header import ABSENT, CLOSING, INTERRUPTED, LEAVING, NOBODY, READY
from bt_critters.language.time import FLICKS_PER_UNIT

NO_ANSWER = -1
# A removed id is given out again only after at least this many later removals, if there is room to wait.
RESTING_IDS = 10_000
_ID_BITS = 32
_GENERATIONS_IN_A_SPACE = 2**21 - 1


class Roster:
    """`extent` rows have been used, by at most `peak` members at once.

    The host may still hold a removed member's id, so new rows are preferred until there are twice `peak` and
    RESTING_IDS more. Memory then follows the population, and the id that is reused has long been free.
    """

    def __init__(self, capacity: int, seed: int) -> None:
        self.seed = seed
        # In a space, a handle's highest bits say which crowd it is of.
        self.crowd_bits: int | None = None
        self.extent = self.peak = self._count = 0
        self.states = reserve((capacity,), np.uint8)
        self.statuses = reserve((capacity,), np.int8)
        # Whether each has anything running, or owes a clean-up.
        self.is_running = reserve((capacity,), np.bool_)
        # A queue of int64 ids. A bytearray drops its front in constant time.
        self._free = bytearray()
        # How many members have had each id before, so that no two get the same random stream.
        self.generations = reserve((capacity,), np.uint32)
        # Each member's random stream; and in flicks, its clock and the length of its latest tick.
        self.streams = reserve((capacity,), np.uint64, 7)
        self.clocks, self.steps = (reserve((capacity,), np.int64, n) for n in (8, 9))
        # `waited` adds up the steps of spread ticks, and `synced` is its value when each member last ticked.
        self.synced = reserve((capacity,), np.int64)
        self.waited = self.spread_ticks = 0
        self.leaving: list[Ids] = []
        self.any_interrupted = False
        self._living: Ids | None = None
        # The statuses of the rows in use.
        self.answers = self.statuses[:0]

    def __len__(self) -> int:
        return self._count

    def __contains__(self, member: int) -> bool:
        return 0 <= member < self.extent and self.states.item(member) in (READY, INTERRUPTED)

    @property
    def _taken(self) -> int:
        return self.extent - len(self._free) // 8

    @property
    def free(self) -> Ids:
        """The ids that have no member, those removed longest ago first."""
        return np.frombuffer(bytes(self._free), np.int64)

    def alive(self, rows: slice = slice(None)) -> Array:
        return _is_alive(self.states[: self.extent][rows])

    @property
    def living(self) -> Ids:
        if self._living is None:
            self._living = np.flatnonzero(self.alive())
        return self._living

    def checked(self, ids: Any) -> Ids:
        """One id, a sequence of ids or a mask, as an array of members' ids. None stands for all."""
        if ids is None:
            return self.living
        given = as_array(sorted(ids) if isinstance(ids, (set, frozenset)) else ids)
        if not given.ndim:
            given = given.reshape(1)
        if given.dtype.kind == "b" and given.shape == (self.extent,):
            return np.flatnonzero(given & self.alive())
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise Error(f"ids must be whole numbers, or a mask of {self.extent:,} bools, not {describe(ids)}")
        members = given.astype(np.int64, copy=False)
        # On a few ids, count_nonzero() takes a quarter of the time of any(). ABSENT is zero.
        unknown = members.view(np.uint64) >= self.extent
        if not np.count_nonzero(unknown):
            states = self.states[members]
            if np.count_nonzero(states) == len(members):
                return members
            unknown = states == ABSENT
        raise Error(f"the crowd has no member {given[unknown][0]}; crowd.ids lists its members")

    def handles(self, ids: Ids) -> Ids:
        """The low half is the id. The high half counts from 1, so that no bare id is a handle."""
        generations = self.generations[ids].astype(np.int64)
        if self.crowd_bits is None:
            return (generations + 1) << _ID_BITS | ids
        return (generations % _GENERATIONS_IN_A_SPACE + 1) << _ID_BITS | ids | self.crowd_bits

    def find(self, handles: Any) -> Ids:
        given = np.atleast_1d(as_array(handles))
        if given.size and given.dtype.kind not in "iu":
            raise Error(f"handles are whole numbers from crowd.handles(), not {describe(handles)}")
        given = given.astype(np.int64)
        ids = np.minimum(given & (1 << _ID_BITS) - 1, len(self.states) - 1)
        return np.where((self.handles(ids) == given) & _is_alive(self.states[ids]), ids, NOBODY)

    def next_extent(self, count: int, room: int) -> int:
        """The extent once `count` members are added. It is past `room` only if there is no other way."""
        needed = self._taken + count
        preferred = min(self.extent + count, 2 * max(self.peak, needed) + RESTING_IDS, room)
        return max(self.extent, needed, preferred)

    def take(self, count: int, extent: int) -> Ids:
        """Ids for `count` new members: all those up to `extent`, and then as many free ones as it takes."""
        reused = count - (extent - self.extent)
        ids = np.arange(extent - count, extent)
        ids[:reused] = np.sort(np.frombuffer(self._free[: 8 * reused], np.int64))
        del self._free[: 8 * reused]
        self.extent, self.answers, self._living = extent, self.statuses[:extent], None
        self.peak, self._count = max(self.peak, self._taken), self._count + count
        return ids

    def next_share(self, every: int, step: int) -> Ids:
        """The members whose turn it is in a spread tick. The others' time is owed to them."""
        if self.waited + step > INT_MAX // 2:
            raise Error("this would take the crowd's clock past its limit; use smaller units of time")
        first = self.spread_ticks % every
        self.spread_ticks, self.waited = self.spread_ticks + 1, self.waited + step
        return np.flatnonzero(self.alive(slice(first, None, every))) * every + first

    def rewind(self, ids: Ids) -> None:
        self.states[ids], self.statuses[ids], self.is_running[ids] = READY, NO_ANSWER, False
        self.streams[ids], self.clocks[ids], self.steps[ids] = self._first_streams(ids), 0, FLICKS_PER_UNIT
        if self.waited:
            self.synced[ids] = self.waited

    def dismiss(self, ids: Ids) -> None:
        """These members tick no more, but keep their rows until they have been halted."""
        self.leaving.append(ids := ids[self.states[ids] < LEAVING])
        self.states[ids], self._living = LEAVING, None
        self._count -= len(self.leaving[-1])

    def release(self, ids: Ids) -> None:
        self.states[ids], self.statuses[ids] = ABSENT, NO_ANSWER
        self.generations[ids] += 1
        self._free += ids.tobytes()
        self._living = None

    def interrupt(self, ids: Ids) -> None:
        self.states[ids[self.states[ids] == READY]] = INTERRUPTED
        self.states[ids[self.states[ids] == CLOSING]] = LEAVING
        self.is_running[ids] = self.any_interrupted = True

    def _first_streams(self, ids: Ids) -> Array:
        members: Any = ids.view(np.uint64) | self.generations[ids].astype(np.uint64) << np.uint64(_ID_BITS)
        return np.asarray(stream_start(self.seed, members))


def _is_alive(states: Array) -> Array:
    alive: Array = (states != ABSENT) & (states < LEAVING)
    return alive


def in_order(ids: Ids) -> Ids:
    """Sorted, and without repeats."""
    if not np.count_nonzero(ids[1:] <= ids[:-1]):
        return ids
    ids = np.sort(ids)
    return ids.compress(np.append(True, ids[1:] != ids[:-1]))
