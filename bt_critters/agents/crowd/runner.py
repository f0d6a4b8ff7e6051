"""The loop that runs a crowd's machine code, and serves the members that it parks."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from functools import cache, partial
from itertools import pairwise
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd.code import CrowdCode
from bt_critters.agents.crowd.failures import Failures
from bt_critters.agents.crowd.halting import halt_action
from bt_critters.agents.crowd.leaves import VectorizedCall
from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.crowd.outside import OutsideWords
from bt_critters.agents.crowd.roster import NO_ANSWER, Roster
from bt_critters.agents.crowd.shared import SharedCells, UnusableValueError
from bt_critters.agents.crowd.slots import SlotColumns
from bt_critters.agents.crowd.storage import Storage
from bt_critters.agents.groups import Group
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.agents.rows.requests import Keeper, server
from bt_critters.agents.sending import deliver, has_dropped
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.native import batches
from bt_critters.compiler.native.cells import Descriptor, describe
from bt_critters.compiler.native.generator import NativeCode
from bt_critters.compiler.native.header import BEGIN, NOBODY, RUNNING, Header
from bt_critters.compiler.native.jit import Entry
from bt_critters.compiler.requests import Request

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd
    from bt_critters.agents.crowd.member import Member
    from bt_critters.agents.space.presence import Presence

# Waking a thread costs about as much as running this many members.
MEMBERS_PER_THREAD = 40_000
# From this many members, a tick lets the host's other threads run meanwhile.
_LONG_RUN = 20_000
# The members whose waiting bits share a cache line, and so must share a thread.
_BLOCK = 512
# A crowd is taken to have this many more ticks to come.
_EXPECTED_TICKS = 10_000

# Plain ints, which index more quickly.
_BATCH, _FIRST, _LAST, _REQUEST = map(int, (Header.BATCH, Header.FIRST, Header.LAST, Header.REQUEST))
_STEP, _WAITED, _FAULTS = map(int, (Header.STEP, Header.WAITED, Header.FAULTS))


class Runner:
    """`header` stays in one place for the crowd's life, so other machine code may keep its `address`.

    It is passed the crowd and keeps no reference to it, so both are freed as soon as the host lets go.
    """

    def __init__(
        self,
        roster: Roster,
        storage: Storage,
        failures: Failures,
        members: Mapping[int, Member],
        outside: OutsideWords,
    ) -> None:
        self._roster, self._storage, self._failures = roster, storage, failures
        self._outside = outside
        self.header = np.zeros(len(Header), np.int64)
        self.address: int = self.header.ctypes.data
        self._numbers: Any = self.header.data
        self._kept: dict[Header, object] = {}
        self._capacity = -(-storage.capacity // _BLOCK) * _BLOCK
        self._gathered, self._answers = (reserve((storage.capacity,), np.int64, n) for n in range(2))
        self._batch: tuple[Ids | None, int] = None, 0
        self.traced: list[int] = []
        self._work = 0
        self.presence: Presence | None = None
        self.header[[Header.CAPACITY, Header.ASKER]] = self._capacity, NOBODY
        self.point(
            {
                Header.STATES: roster.states,
                Header.STATUSES: roster.statuses,
                Header.IS_RUNNING: roster.is_running,
                Header.GENERATIONS: roster.generations,
                Header.STREAMS: roster.streams,
                Header.CLOCKS: roster.clocks,
                Header.STEPS: roster.steps,
                Header.SYNCED: roster.synced,
                Header.GATHERED: self._gathered,
                Header.ANSWERS: self._answers,
                Header.MEMBERS: members,
            }
        )

    def point(self, targets: Mapping[Header, object]) -> None:
        """Put the addresses of these arrays' data, or of these other objects, in the header."""
        self._kept.update(targets)
        for field, target in targets.items():
            self.header[field] = target.ctypes.data if isinstance(target, np.ndarray) else id(target)

    def load(
        self, code: CrowdCode, slots: SlotColumns, groups: Mapping[str, Group], inboxes: Iterable[int]
    ) -> None:
        """Take on a version of the tree, with the address of each event's inbox. `connect` must follow."""
        self.code, self.layout, self.plan, self.slots = code, code.layout, code.plan, slots
        self.shared = SharedCells(code.layout, groups, self._storage.handles)
        self._columns = np.zeros((len(code.layout.blackboard), len(Descriptor)), np.int64)
        self.traced, self._requests, self._work = [], -1, 0
        self.point(
            {
                Header.ROWS: slots.rows,
                Header.COLUMNS: self._columns,
                Header.SHARED: self.shared.cells,
                Header.INBOXES: np.array([*inboxes], np.int64),
                Header.LABELS: code.layout.labels.text,
            }
        )

    def connect(self, members: int = 0) -> None:
        """Point at the columns, with code that suits them and this many members. A leaf may cause this."""
        arrays, kinds = self._storage.arrays, self._storage.kinds()
        for name, number in self.layout.column_numbers.items():
            self._columns[number] = describe(arrays[name], kinds[name])
        expected = self._work + _EXPECTED_TICKS * max(members, len(self._roster))
        self.native = native = self.code.native(
            kinds, self._outside.context, expected >= self.code.worth_optimising
        )
        self._tracing = self.code.traced(self._outside.context) if self.traced else native
        self._outside.use(native.outside | self._tracing.outside)
        self.point({Header.OUTSIDE: self._outside.words})
        # From how many members Ctrl-C is held back, which takes several times as long as a small tick.
        # With no requests, Python does not run during a tick, and so cannot be interrupted.
        self.whole_from = 0 if native.groups_written else 1_000 if native.calls_leaves else 100_000
        if not self.layout.requests:
            self.whole_from = self._capacity + 1
        if self._requests < 0:
            readers = [partial(_read, self._outside)] if native.outside else []
            self.shared.use(native.groups_used, native.groups_written, *readers)
            self._take_requests()

    def record(self, members: Iterable[int]) -> None:
        """Have these members run the tracing code. Never call this during a tick."""
        self.traced = sorted(members)
        if self.traced and self._tracing is self.native:
            self.connect()
            self._take_requests()

    def prepare(self) -> None:
        """Before a tick: make sure that the code suits the host's values, and that it can use the groups'."""
        if self.shared.readers:
            if self._outside.refresh():
                self.connect()
            self.shared.read()

    def _take_requests(self) -> None:
        layout, requests = self.layout, list(self.layout.requests)
        self._numbers[Header.REQUESTS] = self._requests = len(requests)
        self._arguments = reserve((layout.arguments, self._capacity), np.int64)
        self._waiting = reserve((len(requests), self._capacity // 64), np.uint64)
        self._busy = np.zeros(len(requests), np.uint8)
        self._vectorized: dict[int, VectorizedCall] = {}
        servers, keeper = np.empty(len(requests), object), _keeper(self.slots)
        for number, request in enumerate(requests):
            if request.leaf and request.leaf.style is Style.VECTORIZED:
                self._vectorized[number] = VectorizedCall(
                    request, layout.labels, self._arguments, self._answers
                )
            elif request.kind == "note":
                servers[number] = partial(_note, request)
            elif request.message:
                servers[number] = self.shared.outside(partial(_send, *request.message))
            else:
                servers[number] = self.shared.outside(server(request, layout.labels, keeper))
            servers[number] = servers[number] and self._storage.handles.serving(request, servers[number])
        self.point(
            {
                Header.ARGUMENTS: self._arguments,
                Header.FRAMES: reserve((layout.frame_size, self._capacity), np.int64, 2),
                Header.WAITING: self._waiting,
                Header.BUSY: self._busy,
                Header.SERVERS: servers,
            }
        )

    def draw(self, ids: Ids) -> Array:
        """A random fraction for each of `ids`. A member that is repeated draws again each time."""
        drawn = ids.copy()
        batches.draw_for_members.run(self._numbers[Header.STREAMS], drawn.ctypes.data, len(drawn))
        return drawn.view(np.float64)

    def tick(self, crowd: Crowd, ids: Ids, step: int, waited: int) -> None:
        """Tick these members, which must be in rising order. Their errors are left in `Failures`."""
        numbers, count, native = self._numbers, len(ids), self.native
        if not native.is_optimised:
            self._work += count
            if self._work + _EXPECTED_TICKS * count >= self.code.worth_optimising:
                self.connect(count)
        if ids is not self._batch[0]:
            ids = np.ascontiguousarray(ids)
            self._batch = ids, ids.ctypes.data
        numbers[_STEP], numbers[_WAITED], numbers[_REQUEST] = step, waited, BEGIN
        numbers[_BATCH], numbers[_FIRST], numbers[_LAST] = self._batch[1], 0, count
        if native.calls_python or self.traced or self.presence:
            make_member = partial(crowd.rows.member, crowd)
            numbers[Header.MAKE_MEMBER] = id(make_member)
        try:
            if count * native.weight < 2 * MEMBERS_PER_THREAD or native.is_ordered or crowd.threads < 2:
                self._serve(crowd, partial(self._run_in_parts, ids, None, 1) if self.traced else self._run)
            else:
                pool = _pool(crowd.threads, os.getpid())
                self._serve(crowd, partial(self._run_in_parts, ids, pool, crowd.threads))
        except BaseException:
            self._roster.interrupt(ids[self._roster.statuses[ids] == NO_ANSWER])
            self._waiting[:, : ids.item(-1) // 64 + 1] = self._busy[:] = 0
            numbers[Header.ASKER], numbers[Header.IS_PART] = NOBODY, False
            raise
        finally:
            if numbers[_FAULTS]:
                self._report_faults(self.header)

    def _serve(self, crowd: Crowd, run: Callable[[], int]) -> None:
        """Call `run`, and serve the batch that it gathers, until nobody is waiting.

        The earliest request is gathered first, so all who will reach a node are there when it is called.
        """
        if self.shared.readers:
            run = partial(self.shared.around, run)
        if self.presence:
            run = partial(self.presence.around, run)
        while (request := run()) != NOBODY:
            ids = self._gathered[: self._numbers[_LAST]]
            if call := self._vectorized.get(request):
                try:
                    call.answer(crowd, ids.copy())
                except Exception as error:
                    self._failures.add_at(call.site, error, ids.item(0), len(ids))
                    self._roster.interrupt(ids)
                    # As with an Action whose `update` raises, the action still has to be halted.
                    self._answers[: len(ids)] = RUNNING
            else:
                slots = self._arguments[0][ids]
                for slot in np.unique(slots).tolist():
                    self._roster.interrupt(halt_action(crowd, slot, ids[slots == slot]))

    def _run(self, native: NativeCode | None = None) -> int:
        """Run the header's batch. A member whose leaf raises is passed over."""
        numbers, native = self._numbers, native or self.native
        is_brief = (numbers[_LAST] - numbers[_FIRST]) * native.weight < _LONG_RUN
        is_brief |= self.presence is not None and self.presence.has_python
        while True:
            try:
                return (native.run_briefly if is_brief else native.run)(self.address)
            except Exception as error:
                member, numbers[Header.ASKER] = numbers[Header.ASKER], NOBODY
                if member == NOBODY or isinstance(error, UnusableValueError):
                    raise
                self._failures.add_at(self.layout.requests[numbers[Header.ASKED]].site, error, member)
                self._roster.interrupt(np.array([member]))

    def _run_in_parts(self, ids: Ids, pool: Executor | None, threads: int) -> int:
        """Run the header's batch, its traced members apart from the rest, and gather the next."""
        numbers, count = self._numbers, self._numbers[_LAST]
        batch: Any = (ids if numbers[_REQUEST] == BEGIN else self._gathered).data[:count]
        places = ((bisect_left(batch, member), member) for member in self.traced)
        traced = [place for place, member in places if place < count and batch[place] == member]
        threads = min(threads, count * self.native.weight // MEMBERS_PER_THREAD)
        is_threaded = pool is not None and threads > 1 and not (self.presence and self.presence.is_ordered)
        if not (traced or is_threaded):
            return self._run()
        numbers[Header.IS_PART] = True
        for before, end in pairwise([-1, *traced, count]):
            if not is_threaded:
                numbers[_FIRST], numbers[_LAST] = before + 1, end
                self._run()
            if end < count:
                numbers[_FIRST], numbers[_LAST] = end, end + 1
                self._run(self._tracing)
        if pool and is_threaded:
            starts = [
                bisect_left(batch, batch[n * count // threads] // _BLOCK * _BLOCK) for n in range(threads)
            ]
            self._run_in_threads(pool, [*starts, count], traced)
        numbers[Header.IS_PART], numbers[_LAST] = False, count
        return batches.gather.run(self.address)

    def _run_in_threads(self, pool: Executor, bounds: list[int], traced: list[int]) -> None:
        jobs = [
            partial(
                _run_part,
                self.native.run,
                self.header,
                [first - 1, *(at for at in traced if first <= at < last), last],
            )
            for first, last in pairwise(bounds)
        ]
        others = [pool.submit(job) for job in jobs[1:]]
        try:
            headers = [jobs[0]()]
            # On a busy machine, a thread may not even have woken by now.
            headers += [
                job() if run.cancel() else run.result() for run, job in zip(others, jobs[1:], strict=True)
            ]
        except BaseException:
            wait([run for run in others if not run.cancel()])
            raise
        for header in headers:
            if header[_FAULTS]:
                self._report_faults(header)

    def _report_faults(self, header: Array) -> None:
        count, member, fault, detail, line = header[Header.FAULTS : Header.FAULT_LINE + 1].tolist()
        site, cause = self.layout.faults[fault]
        self._failures.add_at(
            site, cause if isinstance(cause, ValueFault) else cause(detail, line), member, count
        )
        header[_FAULTS], self._roster.any_interrupted = 0, True


@cache
def _pool(threads: int, process: int) -> Executor:
    """It outlives the tick, which may take no longer than starting a thread does. A fork needs its own."""
    return ThreadPoolExecutor(threads - 1)


def _run_part(run: Entry, header: Array, gaps: list[int]) -> Array:
    """Run the positions between `gaps`, with a header of its own, so that parts can run at once."""
    header = header.copy()
    header[_FAULTS] = 0
    for before, end in pairwise(gaps):
        header[_FIRST], header[_LAST] = before + 1, end
        run(header.ctypes.data)
    return header


def _read(outside: OutsideWords) -> None:
    if path := outside.refresh():
        raise UnusableValueError(
            f"a leaf has given `{path.written}` another type, while compiled leaves are using it",
            "keep its type, or change it between ticks",
        )


def _keeper(slots: SlotColumns) -> Keeper:
    cells, size = slots.rows.reshape(-1).data, slots.rows.shape[1]

    def mark(member: Any, slot: int, is_running: bool) -> None:
        cells[member.id * size + slot] = is_running

    return Keeper(attrgetter("actions"), mark)


def _note(request: Request, member: Member, *values: object) -> None:
    if trace := member.active_trace:
        trace.note(request.event, *values)


def _send(name: str, group: str, member: Member, *values: object) -> None:
    event, tree = member.crowd.rows.runner.plan.definition.events[name], member.tree
    deliver(member.groups[group], event, values, tree if has_dropped(tree, event) else None)
