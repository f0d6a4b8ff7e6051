"""Many agents of one tree, held as rows of numbers and ticked together in machine code."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bt_critters.agents.attachments import close_attachments
from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.crowd.code import code_of
from bt_critters.agents.crowd.columns import Columns
from bt_critters.agents.crowd.halting import halt
from bt_critters.agents.crowd.member import Member
from bt_critters.agents.crowd.memory import check_memory, default_capacity
from bt_critters.agents.crowd.roster import NO_ANSWER, in_order
from bt_critters.agents.crowd.rows import CrowdRows
from bt_critters.agents.groups import Group
from bt_critters.agents.rows.arrays import MAX_MEMBERS, Ids
from bt_critters.agents.ticking import MAX_TICK_WAIT_SECONDS
from bt_critters.base.errors import Error
from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.base.numbers import whole, whole_seed
from bt_critters.compiler.native.header import INTERRUPTED, LEAVING, READY
from bt_critters.language.time import FLICKS_PER_UNIT, to_flicks

if TYPE_CHECKING:
    from bt_critters.agents.migration.migration import Report
    from bt_critters.agents.space.space import Space
    from bt_critters.agents.tree import Tree

Chosen = ArrayLike | Member | Collection[Member] | Collection[int]


class Crowd:
    """Made by `Tree.spawn_many`. A member's id is its row in every column, for as long as it lives.

    `blackboard` and `contexts` are as in `add`, and `columns` as in `bind`. `context` is common to all.
    `capacity` is the most members that there can be at once. `threads` defaults to the number of cores, and
    never changes a result. `round_to_float32` lets writes be rounded to fit the host's columns.

    For `ids`, pass one id or Member, several, a mask over the rows, or None for all.
    """

    def __init__(
        self,
        tree: Tree,
        count: int,
        *,
        context: Any = None,
        blackboard: Mapping[str, Any] | None = None,
        seed: int | None = None,
        columns: Mapping[str, NDArray[Any]] | None = None,
        contexts: Sequence[Any] | None = None,
        shared: Blackboard | None = None,
        groups: Mapping[str, Blackboard] | None = None,
        space: Space | None = None,
        capacity: int | None = None,
        threads: int | None = None,
        round_to_float32: bool = False,
    ) -> None:
        count = whole(count, "`count`", 0, MAX_MEMBERS)
        self.tree = tree
        joined = tree.groups_for(shared, groups)
        self.shared = joined["shared"]
        self.threads: int = _cores() if threads is None else whole(threads, "`threads`", 1, MAX_MEMBERS)
        capacity = (
            default_capacity(code_of(tree, context).layout, count)
            if capacity is None
            else whole(capacity, "`capacity`", 1, MAX_MEMBERS)
        )
        seed = int.from_bytes(os.urandom(8)) if seed is None else whole_seed(seed)
        self.rows = CrowdRows(tree, capacity, seed, round_to_float32, joined, context)
        self._roster, self._storage = self.rows.roster, self.rows.storage
        self.blackboard = Columns(self._storage)
        for name, array in (columns or {}).items():
            self._storage.borrow(name, array, count)
        # Held by the thread that is ticking or changing the crowd, so only its own leaves find it busy.
        self._lock = RLock()
        self._is_busy = self._holds_ctrl_c = False
        self._dt: float = 1
        self._step = FLICKS_PER_UNIT
        self.rows.connect(count)
        with self.locked_with(space):
            self.rows.enter(self, space)
            try:
                self.add(count, blackboard, contexts)
            except BaseException:
                if self.rows.presence:
                    self.rows.presence.close()
                raise
        tree.enrol(self)

    def __repr__(self) -> str:
        return f"<Crowd of {len(self):,} {self.tree.name!r}>"

    def __len__(self) -> int:
        return len(self._roster)

    def __getitem__(self, member: int) -> Member:
        """One member, with an Agent's attributes, and its `trace()` and `explain()`."""
        if not isinstance(member, (int, np.integer)):
            raise Error(f"index a crowd by one id, not {member!r:.40}; its columns are in crowd.blackboard")
        if int(member) not in self._roster:
            self._roster.checked(int(member))  # One that is leaving can still be seen by its clean-up.
        return self.rows.member(self, int(member))

    def __iter__(self) -> Iterator[Member]:
        return map(partial(self.rows.member, self), self.ids.tolist())

    def __contains__(self, member: object) -> bool:
        if isinstance(member, Member):
            return member.crowd is self and member.alive
        return isinstance(member, (int, np.integer)) and int(member) in self._roster

    def __reduce__(self) -> Any:
        # Machine code holds addresses, which a copy would go on using.
        raise Error("a crowd cannot be copied or pickled; use tree.restore(crowd.snapshot())")

    @property
    def context(self) -> Any:
        return self.rows.outside.context

    @context.setter
    def context(self, context: Any) -> None:
        self.rows.outside.context = context

    @property
    def groups(self) -> Mapping[str, Group]:
        """The groups that all its members are in, by name."""
        return self.rows.groups

    @property
    def space(self) -> Space | None:
        presence = self.rows.presence
        return presence.space if presence and presence.space.position else None

    @property
    def capacity(self) -> int:
        return self._storage.capacity

    @property
    def ids(self) -> Ids:
        """The members' ids, in rising order."""
        return self._roster.living.copy()

    @property
    def alive(self) -> NDArray[np.bool_]:
        """For each row of the columns, whether a member has it."""
        return self._roster.alive()

    @property
    def statuses(self) -> NDArray[np.int8]:
        """Each row's answer to the latest tick, or -1 if it gave none. Of use after a tick that raised."""
        return self._roster.answers.copy()

    def tick(self, dt: float = 1, *, ids: Chosen | None = None, every: int = 1) -> NDArray[np.int8]:
        """Tick the members and give `statuses`; or with `ids`, tick only those and give theirs in that order.

        With `every`, one in that many members ticks on each call, and is given all the time since its last.
        If some members meet an error, the rest finish their tick before it is raised.
        """
        if self.tree.waiting and not self._is_busy:
            self.tree.run_waiting()
        with self._lock:
            roster, rows = self._roster, self.rows
            if self._is_busy:
                self._refuse_if_busy("tick")
            if roster.extent >= rows.runner.whole_from and not self._holds_ctrl_c:
                return self._tick_whole(dt, ids, every)
            if dt is not self._dt:
                self._step, self._dt = to_flicks(dt), dt
            rows.runner.prepare()
            step, chosen = self._step, None
            if every != 1:
                if ids is not None:
                    raise Error("pass `ids` or `every` to tick(), not both")
                step, members = 0, roster.next_share(whole(every, "`every`", 1, MAX_MEMBERS), step)
            elif ids is None:
                members = roster.living
            else:
                chosen = self._checked(ids).copy()
                if len(members := in_order(chosen)) < len(chosen):
                    raise Error("a member can tick only once in a call; remove the repeats from `ids`")
            roster.answers.fill(NO_ANSWER)
            self._is_busy, traces = True, None
            try:
                if roster.any_interrupted:
                    self._recover(members)
                for parting in rows.partings[:] if rows.partings else ():
                    members = parting.tick(self, members, step)
                if rows.traces or rows.runner.traced:
                    traces = rows.begin_traces(members, step)
                if len(members):
                    rows.runner.tick(self, members, step, roster.waited)
                if roster.any_interrupted and rows.runner.plan.clean_up_switch is not None:
                    # What is owed cannot wait for a next tick, which may never come.
                    self._recover(members)
            finally:
                error = self._settle()
            if error is not None:
                raise error
            statuses = roster.answers.copy() if chosen is None else roster.answers[chosen]
            for trace in traces or ():
                if trace.listener:
                    trace.listener()
            return statuses

    def add(
        self,
        count: int = 1,
        blackboard: Mapping[str, Any] | None = None,
        contexts: Sequence[Any] | None = None,
    ) -> Ids:
        """Add members and give their ids. Those of removed members are a last resort. A leaf may call this.

        `blackboard` gives one value for all or one for each, and is copied. `contexts` gives each its own.
        """
        with self._lock:
            count, roster, storage = whole(count, "`count`", 0, MAX_MEMBERS), self._roster, self._storage
            extent = roster.next_extent(count, storage.room)
            storage.check_room(extent)
            check_memory(self.rows.runner.layout, extent - roster.extent)
            if isinstance(blackboard, Sequence):
                raise Error(
                    "`blackboard` maps each name to one value for all, or to a list with one for each"
                )
            values = (
                {name: storage.checked(name, blackboard[name], count) for name in blackboard}
                if blackboard
                else {}
            )
            if contexts is not None and len(contexts) != count:
                raise Error(f"there are {len(contexts):,} contexts for {count:,} members; give one for each")
            ids = roster.take(count, extent)
            storage.admit(ids, values)
            if roster.extent > storage.extent:
                storage.show(roster.extent)
            if contexts is not None:
                self.rows.contexts.update(zip(ids.tolist(), contexts, strict=True))
            self.rows.rewind(ids)
            if self.rows.presence:
                self.rows.presence.arrive(ids)
            return ids

    def remove(self, ids: Chosen) -> None:
        """Halt members and remove them. From a leaf, they stop at once and are halted as the tick ends."""
        if ids is None:
            raise Error("say which members to remove; crowd.ids is all of them")
        with self._lock:
            self._roster.dismiss(leaving := in_order(self._checked(ids)))
            if self.rows.presence:
                self.rows.presence.leave(leaving)
            if not self._is_busy and (error := self._settle()) is not None:
                raise error

    def send(self, event: str, ids: Chosen | None = None, /, **fields: Any) -> None:
        """Send an event to members, which see it on their next tick. Any thread or leaf may call this.

        Each field has one value for all, or one for each of `ids`. An id that is repeated gets it again.
        """
        inbox = self.rows.inbox(event)
        if ids is None and "ids" not in inbox.event.fields:
            ids = fields.pop("ids", None)
        # The roster's own list of the living is not for another thread to make.
        inbox.send(np.flatnonzero(self.alive) if ids is None else self._checked(ids), fields)

    def halt(self, ids: Chosen | None = None) -> None:
        """As `Agent.halt`."""
        with self._busy("halt"):
            halt(self, in_order(self._checked(ids)))

    def reset(self, ids: Chosen | None = None) -> None:
        """As `Agent.reset`. The host's own columns are left as they are."""
        with self._busy("reset"):
            members = in_order(self._checked(ids))
            members = members[~np.isin(members, halt(self, members, for_good=True))]
            self.rows.rewind(members[self._roster.states[members] != LEAVING])
            for member in members.tolist() if self.rows.members else ():
                if member in self.rows.members:
                    close_attachments(self.rows.members[member])
                if member in self.rows.traces:
                    self.rows.traces[member].clear()

    def bind(self, columns: Mapping[str, NDArray[Any]]) -> None:
        """Use the host's own arrays, with the values that they hold, as these variables' columns."""
        with self._lock:
            try:
                for name, array in columns.items():
                    self._storage.borrow(name, array, self._roster.extent)
            finally:
                self.rows.connect()

    def now(self, ids: Chosen | None = None) -> NDArray[np.float64]:
        """These members' clocks."""
        return self._times(self._roster.clocks, ids)

    def dt(self, ids: Chosen | None = None) -> NDArray[np.float64]:
        """The length of these members' latest ticks."""
        return self._times(self._roster.steps, ids)

    def random(self, ids: Chosen | None = None) -> NDArray[np.float64]:
        """A float from 0 up to 1 for each of `ids`, from that member's own stream. An id may be repeated."""
        return self.rows.runner.draw(self._checked(ids))

    def handles(self, ids: Chosen | None = None) -> Ids:
        """For each of these members, a number that no other will ever have. Keep this rather than its id."""
        return self._roster.handles(self._checked(ids))

    def find(self, handles: ArrayLike) -> Ids:
        """The id of each handle's member, or -1 if it has been removed."""
        return self._roster.find(handles)

    def snapshot(self, encode: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        """Plain JSON data for `Tree.restore`. `encode` is as in `Agent.snapshot`."""
        from bt_critters.agents.crowd.snapshot import save

        with self._lock:
            self._refuse_if_busy("take a snapshot of")
            return save(self, encode)

    @contextmanager
    def reloading(self, edited: Tree) -> Iterator[Callable[[Report], list[Exception]]]:
        """For `Tree.reload`: wait for any tick, check the edit, and give what makes the move."""
        if not self._lock.acquire(timeout=MAX_TICK_WAIT_SECONDS):
            raise Error("a tick of this tree's crowd on another thread has not ended; reload once it has")

        def finish(report: Report) -> list[Exception]:
            try:
                with self._busy("reload the tree of"):
                    move(self, report)
            except Exception as error:
                return [error]
            return []

        try:
            self._refuse_if_busy("reload the tree of")
            move = self.rows.prepare_reload(edited)
            yield finish
        finally:
            self._lock.release()

    def locked_with(self, space: Space | None) -> RLock:
        """For a crowd that is being made. All in a space share its lock, as they share its index."""
        if space is not None:
            self._lock = space.lock
        return self._lock

    def _tick_whole(self, dt: float, ids: Chosen | None, every: int) -> NDArray[np.int8]:
        interrupts: list[None] = []
        try:
            self._holds_ctrl_c = True
            with on_first_interrupt(partial(interrupts.append, None)):
                return self.tick(dt, ids=ids, every=every)
        finally:
            self._holds_ctrl_c = False
            if interrupts:
                raise KeyboardInterrupt

    def _checked(self, ids: Any) -> Ids:
        if isinstance(ids, Member):
            ids = [ids]
        if isinstance(ids, (list, tuple, set)) and isinstance(next(iter(ids), None), Member):
            if not all(isinstance(member, Member) and member.crowd is self for member in ids):
                raise Error("pass only this crowd's own members, or else only ids")
            ids = sorted(it.id for it in ids) if isinstance(ids, set) else [it.id for it in ids]
        return self._roster.checked(ids)

    def _times(self, flicks: Ids, ids: Chosen | None) -> NDArray[np.float64]:
        return np.divide(flicks[self._checked(ids)], FLICKS_PER_UNIT)

    def _recover(self, ids: Ids) -> None:
        """Halt those whose last tick met an error. As with an agent, a clean-up that raises costs a tick."""
        roster = self._roster
        interrupted = ids[roster.states[ids] == INTERRUPTED]
        halted = np.setdiff1d(interrupted, halt(self, interrupted))
        roster.states[halted[roster.states[halted] == INTERRUPTED]] = READY
        roster.any_interrupted = INTERRUPTED in roster.states[: roster.extent]

    def _refuse_if_busy(self, verb: str) -> None:
        if self._is_busy:
            raise Error(f"a leaf cannot {verb} the crowd that is calling it; do that after tick() returns")

    @contextmanager
    def _busy(self, verb: str) -> Iterator[None]:
        with self._lock:
            self._refuse_if_busy(verb)
            self._is_busy = True
            try:
                yield
            finally:
                error = self._settle()
            if error is not None:
                raise error

    def _settle(self) -> Exception | None:
        """End a call that has run leaves: see off the members that are leaving, and give any error.

        The caller raises it outside its `finally`, where it would take the place of a KeyboardInterrupt.
        """
        leaving, self._is_busy = self._roster.leaving, True
        try:
            while leaving:
                ids = in_order(np.concatenate(leaving))
                leaving[:] = [ids]
                halt(self, ids, for_good=True)
                self.rows.release(leaving.pop(0))
        finally:
            self._is_busy = False
        return self.rows.failures.take()


def _cores() -> int:
    """Those that this process may use. `os.process_cpu_count` comes only with Python 3.13."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
