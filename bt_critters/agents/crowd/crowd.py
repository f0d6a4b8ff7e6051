"""Many agents of one tree, held as rows of numbers and ticked together on the Numba machine."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bt_critters.agents.agent import close_attachments
from bt_critters.agents.blackboard import Blackboard
from bt_critters.agents.crowd.arrays import MAX_MEMBERS, Ids
from bt_critters.agents.crowd.blackboard import MemberBlackboard, board_class
from bt_critters.agents.crowd.code import Code
from bt_critters.agents.crowd.columns import Columns
from bt_critters.agents.crowd.failures import Failures
from bt_critters.agents.crowd.kernel import ACCESS, INTERRUPTED, LEAVING, READY
from bt_critters.agents.crowd.machine import Machine
from bt_critters.agents.crowd.member import Member
from bt_critters.agents.crowd.memory import check_memory, default_capacity
from bt_critters.agents.crowd.roster import NO_ANSWER, Roster, in_order
from bt_critters.agents.crowd.storage import Storage
from bt_critters.agents.tracing import Trace
from bt_critters.base.errors import Error
from bt_critters.base.numbers import whole, whole_seed
from bt_critters.compiler.machine import opcodes as op
from bt_critters.language.time import FLICKS_PER_UNIT, to_flicks

if TYPE_CHECKING:
    from bt_critters.agents.crowd.reloading import Finisher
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
        capacity: int | None = None,
        threads: int | None = None,
        round_to_float32: bool = False,
    ) -> None:
        count = whole(count, "`count`", 0, MAX_MEMBERS)
        self.tree, self.context = tree, context
        self.shared = tree.group_for(shared)
        self.threads: int = (
            numba.config.NUMBA_NUM_THREADS if threads is None else whole(threads, "`threads`", 1, MAX_MEMBERS)
        )
        code = tree.crowd_code
        capacity = (
            default_capacity(code.program, count)
            if capacity is None
            else whole(capacity, "`capacity`", 1, MAX_MEMBERS)
        )
        self._roster = Roster(capacity, int.from_bytes(os.urandom(8)) if seed is None else whole_seed(seed))
        self._storage = Storage(capacity, round_to_float32)
        self._storage.lay_out(code.program, {})
        self.blackboard = Columns(self._storage)
        for name, array in (columns or {}).items():
            self._storage.borrow(name, array, count)
        self._members: dict[int, Member] = {}
        self._contexts: dict[int, Any] = {}
        self._traces: dict[int, Trace] = {}
        self._failures = Failures()
        self._is_busy = False
        self._dt: float = 1
        self._step = FLICKS_PER_UNIT
        self._machine = Machine(self, code)
        self._connect()
        self.add(count, blackboard, contexts)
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
        return self._member(int(member))

    def __iter__(self) -> Iterator[Member]:
        return map(self._member, self.ids.tolist())

    def __contains__(self, member: object) -> bool:
        if isinstance(member, Member):
            return member.crowd is self and member._id in self
        return isinstance(member, (int, np.integer)) and int(member) in self._roster

    def __reduce__(self) -> Any:
        # The kernel holds addresses, which a copy would go on using.
        raise Error("a crowd cannot be copied or pickled; use tree.restore(crowd.snapshot())")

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
        roster = self._roster
        self._refuse_if_busy("tick")
        if self.tree.waiting:
            self.tree.run_waiting()
        if dt is not self._dt:
            self._step, self._dt = to_flicks(dt), dt
        if self._machine.shared.are_used:
            self._machine.shared.read(self.shared)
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
            if self._traces or self._machine.code.traced:
                traces = self._begin_traces(members, step)
            if len(members):
                self._machine.tick(self, members, step)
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
        count, roster, storage = whole(count, "`count`", 0, MAX_MEMBERS), self._roster, self._storage
        extent = roster.next_extent(count, storage.room)
        storage.check_room(extent)
        check_memory(self._machine.program, extent - roster.extent)
        if isinstance(blackboard, Sequence):
            raise Error("`blackboard` maps each name to one value for all, or to a list with one for each")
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
            self._contexts.update(zip(ids.tolist(), contexts, strict=True))
        self._rewind(ids)
        return ids

    def remove(self, ids: Chosen) -> None:
        """Halt members and remove them. From a leaf, they stop at once and are halted as the tick ends."""
        if ids is None:
            raise Error("say which members to remove; crowd.ids is all of them")
        self._roster.dismiss(in_order(self._checked(ids)))
        if not self._is_busy and (error := self._settle()) is not None:
            raise error

    def halt(self, ids: Chosen | None = None) -> None:
        """As `Agent.halt`."""
        with self._busy("halt"):
            self._machine.halt(self, in_order(self._checked(ids)))

    def reset(self, ids: Chosen | None = None) -> None:
        """As `Agent.reset`. The host's own columns are left as they are."""
        with self._busy("reset"):
            members = in_order(self._checked(ids))
            members = members[~np.isin(members, self._machine.halt(self, members))]
            self._rewind(members[self._roster.states[members] != LEAVING])
            for member in members.tolist() if self._members else ():
                if member in self._members:
                    close_attachments(self._members[member])
                if member in self._traces:
                    self._traces[member].clear()

    def bind(self, columns: Mapping[str, NDArray[Any]]) -> None:
        """Use the host's own arrays, with the values that they hold, as these variables' columns."""
        try:
            for name, array in columns.items():
                self._storage.borrow(name, array, self._roster.extent)
        finally:
            self._connect()

    def now(self, ids: Chosen | None = None) -> NDArray[np.float64]:
        """These members' clocks."""
        return self._times(op.CLOCK, ids)

    def dt(self, ids: Chosen | None = None) -> NDArray[np.float64]:
        """The length of these members' latest ticks."""
        return self._times(op.STEP, ids)

    def random(self, ids: Chosen | None = None) -> NDArray[np.float64]:
        """A float from 0 up to 1 for each of `ids`, from that member's own stream. An id may be repeated."""
        return self._machine.draw(self._checked(ids))

    def handles(self, ids: Chosen | None = None) -> Ids:
        """For each of these members, a number that no other will ever have. Keep this rather than its id."""
        return self._roster.handles(self._checked(ids))

    def find(self, handles: ArrayLike) -> Ids:
        """The id of each handle's member, or -1 if it has been removed."""
        return self._roster.find(handles)

    def snapshot(self, encode: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        """Plain JSON data for `Tree.restore`. `encode` is as in `Agent.snapshot`."""
        from bt_critters.agents.crowd.snapshot import save

        self._refuse_if_busy("take a snapshot of")
        return save(self, encode)

    def _checked(self, ids: Any) -> Ids:
        if isinstance(ids, Member):
            ids = [ids]
        if isinstance(ids, (list, tuple, set)) and isinstance(next(iter(ids), None), Member):
            if not all(isinstance(member, Member) and member.crowd is self for member in ids):
                raise Error("pass only this crowd's own members, or else only ids")
            ids = sorted(it.id for it in ids) if isinstance(ids, set) else [it.id for it in ids]
        return self._roster.checked(ids)

    def _times(self, register: int, ids: Chosen | None) -> NDArray[np.float64]:
        return np.divide(self._machine.registers[:, register][self._checked(ids)], FLICKS_PER_UNIT)

    def _member(self, member: int) -> Member:
        if member not in self._members:
            self._members[member] = Member(self, member)
        return self._members[member]

    @cached_property
    def _board_class(self) -> type[MemberBlackboard]:
        return board_class(self._storage)

    def _connect(self) -> None:
        """Point the kernel and the members' blackboards at the columns."""
        self._machine.connect({ACCESS: self._storage.access_table()})
        vars(self).pop("_board_class", None)
        for member in self._members.values():
            member.blackboard.__class__ = self._board_class

    def _rewind(self, ids: Ids) -> None:
        registers = self._machine.registers
        registers[ids] = 0
        registers[ids, op.RANDOM], registers[ids, op.STEP] = self._roster.first_streams(ids), FLICKS_PER_UNIT
        self._roster.rewind(ids)
        self._storage.rewind(ids)

    def _recover(self, ids: Ids) -> None:
        """Halt those whose last tick met an error. As with an agent, a clean-up that raises costs a tick."""
        roster = self._roster
        interrupted = ids[roster.states[ids] == INTERRUPTED]
        halted = np.setdiff1d(interrupted, self._machine.halt(self, interrupted))
        roster.states[halted[roster.states[halted] == INTERRUPTED]] = READY
        roster.any_interrupted = INTERRUPTED in roster.states[: roster.extent]

    def _refuse_if_busy(self, verb: str) -> None:
        if self._is_busy:
            raise Error(f"a leaf cannot {verb} the crowd that is calling it; do that after tick() returns")

    @contextmanager
    def _busy(self, verb: str) -> Iterator[None]:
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
                self._machine.halt(self, ids)
                self._release(leaving.pop(0))
        finally:
            self._is_busy = False
        return self._failures.take()

    def _release(self, ids: Ids) -> None:
        for member in ids.tolist() if self._members or self._contexts else ():
            self._contexts.pop(member, None)
            if member in self._traces:
                self._traces[member].stop()
            if view := self._members.pop(member, None):
                view._id = view.blackboard._row = None
        self._roster.release(ids)

    def _start_trace(self, member: int, history: int | None) -> Trace:
        traced = self._machine.code.traced or Code(self.tree, tracing=True).traced
        assert traced is not None
        self._traces[member] = Trace(traced.plan, history, partial(self._stop_trace, member))
        return self._traces[member]

    def _stop_trace(self, member: int) -> None:
        del self._traces[member]

    def _begin_traces(self, ids: Ids, step: int) -> list[Trace]:
        roster, ticked = self._roster, {}
        if bool(self._traces) != bool(self._machine.code.traced):
            self._install(Code(self.tree, self._storage.labels, bool(self._traces)))
        for member, trace in self._traces.items():
            if roster.states[member] == READY and member in ids[np.searchsorted(ids, member) :][:1]:
                sat_out = roster.waited - roster.synced.item(member)
                trace.begin(self._machine.registers.item(member, op.CLOCK) + step + sat_out)
                ticked[member] = trace
        self._machine.record(ticked)
        return list(ticked.values())

    def _install(self, code: Code) -> None:
        """Change to other code for the same tree."""
        old, self._machine = self._machine, Machine(self, code)
        kept = np.s_[: self._roster.extent, : code.program.first_slot + len(code.program.plan.slots)]
        self._machine.registers[kept] = old.registers[kept]
        self._storage.relabel(code.program.labels)
        self._connect()

    @contextmanager
    def reloading(self, edited: Tree) -> Iterator[Finisher]:
        from bt_critters.agents.crowd.reloading import prepare

        yield prepare(self, edited)
