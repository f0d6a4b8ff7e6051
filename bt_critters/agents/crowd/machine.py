"""A crowd's registers, and the loop that runs the kernel and serves its pauses."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.crowd import kernel
from bt_critters.agents.crowd.code import CrowdCode
from bt_critters.agents.crowd.failures import Failures, kernel_error
from bt_critters.agents.crowd.kernel import (
    ASKER,
    BEGIN,
    FIRST,
    GATHERED,
    LAST,
    NOBODY,
    REQUEST,
    run_crowd,
    run_crowd_briefly,
)
from bt_critters.agents.crowd.leaves import VectorizedCall
from bt_critters.agents.crowd.memory import reserve
from bt_critters.agents.crowd.roster import NO_ANSWER, Roster
from bt_critters.agents.crowd.shared import SharedCells
from bt_critters.agents.crowd.storage import Storage
from bt_critters.agents.rows.arrays import Array, Ids
from bt_critters.agents.rows.requests import halt_actions, read_argument, server
from bt_critters.agents.tracing import Trace
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.program import Program, Request
from bt_critters.compiler.plan import Site

if TYPE_CHECKING:
    from bt_critters.agents.crowd.crowd import Crowd

Run = Callable[[int], int]

# Starting a thread costs about as much as running a few thousand members, and waking it again costs less.
MEMBERS_PER_THREAD = 20_000
_MEMBERS_PER_STARTED_THREAD = 4_000
# From this many members, a tick lets the host's other threads run meanwhile.
_LONG_RUN = 5_000
# The members whose waiting bits share a cache line, and so must share a thread.
_BLOCK = 512


class Machine:
    """One tree's CrowdCode, run for the members of one crowd.

    It is passed that crowd and keeps no reference to it, so both are freed as soon as the host lets go.
    """

    def __init__(self, code: CrowdCode, roster: Roster, storage: Storage, failures: Failures) -> None:
        self.code, self.program = code, code.program
        self._roster, self._storage, self._failures = roster, storage, failures
        capacity, requests = storage.capacity, code.requests
        self.registers = reserve((capacity, code.row_size), np.int64)
        self.streams = self.registers[:, op.RANDOM].view(np.uint64)
        self._cells, self._row_size = self.registers.reshape(-1).data, code.row_size
        self._batch, self._answers, self._faults = (reserve((capacity,), np.int64, n) for n in range(3))
        self._waiting = reserve((len(requests), -(-capacity // _BLOCK) * _BLOCK // 64), np.uint64)
        self._busy = np.zeros(len(requests), np.uint8)
        self._traced = reserve((capacity,), np.uint8)
        self._recording: Mapping[int, Trace] = {}
        self.shared = SharedCells(code.program)
        self._vectorized: dict[int, VectorizedCall] = {}
        self._ordinary: dict[int, Callable[..., None]] = {}
        for number, (kind, twin) in enumerate(code.stops[["kind", "twin"]].tolist()):
            program, request = requests[number]
            if kind <= kernel.PARK_QUERY:
                self._vectorized[number] = VectorizedCall(
                    program, request, requests[twin][1], self.registers, self._traced, self._answers
                )
            elif kind == kernel.NOTE:
                self._ordinary[number] = partial(_note, program, request)
            elif kind != kernel.SKIP:
                self._ordinary[number] = server(program, request)
        self._asks = kernel.ASK in code.stops["kind"]
        # Where the order of members can be seen, there is one thread.
        self._is_ordered = self._asks or self.shared.are_written
        # From how many members Ctrl-C is held back, which takes several times as long as a small tick.
        # With no leaves, Python does not run during a tick, and so cannot be interrupted.
        self.whole_from = 0 if self.shared.are_written else 1_000 if self._asks else 100_000
        if not requests:
            self.whole_from = storage.capacity + 1
        self._header = np.zeros(kernel.HEADER_SIZE, np.int64)
        self._address = self._header.ctypes.data
        self._numbers = numbers = self._header.data
        numbers[kernel.ROW_SIZE], numbers[kernel.WORDS] = code.row_size, self._waiting.shape[1]
        numbers[kernel.TRACED_START], numbers[kernel.ASKED] = code.traced_start, NOBODY
        self._arrays: dict[int, Array] = {}
        self.connect(
            {
                kernel.HEADER: self._header,
                kernel.CODE: code.instructions,
                kernel.CELLS: self.registers.reshape(-1),
                kernel.STOPS: code.stops,
                kernel.SHARED: self.shared.cells,
                kernel.STATES: self._roster.states,
                kernel.STATUSES: self._roster.statuses,
                kernel.TRACED: self._traced,
                kernel.SYNCED: self._roster.synced,
                kernel.BATCH: self._batch,
                kernel.ANSWERS: self._answers,
                kernel.WAITING: self._waiting,
                kernel.BUSY: self._busy,
                kernel.FAULTS: self._faults,
            }
        )
        if self._asks:
            # A kernel is slow to call until it has been started, and this one is called for every leaf.
            run_crowd_briefly(self._address)

    def connect(self, arrays: dict[int, Array]) -> None:
        self._arrays.update(arrays)
        for place, array in arrays.items():
            self._header[place : place + 2] = array.ctypes.data, array.size

    def draw(self, ids: Ids) -> Array:
        """A random fraction for each of `ids`. A member that is repeated draws again each time."""
        drawn = ids.copy()
        kernel.draw_for_members.call(self._arrays[kernel.CELLS], self._row_size, drawn)
        return drawn.view(np.float64)

    def record(self, traces: Mapping[int, Trace]) -> None:
        """Have these members run the tracing program. Never call this during a tick."""
        self._traced[list(self._recording)] = False
        self._traced[list(traces)], self._recording = True, traces
        self._numbers[kernel.LOWEST_TRACED] = min(traces, default=0)
        self._numbers[kernel.HIGHEST_TRACED] = max(traces, default=0)

    def tick(self, crowd: Crowd, ids: Ids, step: int) -> None:
        """Tick these members, which must be in rising order. Their errors are left in `Failures`."""
        numbers, count = self._numbers, len(ids)
        self._batch[:count] = ids
        numbers[kernel.STEP], numbers[kernel.WAITED] = step, self._roster.waited
        numbers[REQUEST], numbers[FIRST], numbers[LAST] = BEGIN, 0, count
        try:
            if self._is_ordered or count < 2 * MEMBERS_PER_THREAD or crowd.threads < 2:
                is_brief = self._asks or count < _LONG_RUN
                self._serve(crowd, (run_crowd_briefly if is_brief else run_crowd).call)
            else:
                with ThreadPoolExecutor(crowd.threads - 1) as pool:
                    self._serve(crowd, partial(self._run_in_threads, crowd, pool))
        except BaseException:
            self._roster.interrupt(ids[self._roster.statuses[ids] == NO_ANSWER])
            self._waiting[:, : ids.item(-1) // 64 + 1] = self._busy[:] = 0
            numbers[kernel.ASKED] = NOBODY
            raise
        finally:
            if numbers[kernel.FAULTED]:
                self._report_faults(ids)

    def _serve(self, crowd: Crowd, run: Run) -> None:
        """Call `run` and do what it asks, until nobody is waiting.

        The earliest request is gathered first, so all who will reach a node are there when it is called.
        """
        address, numbers, batch, members = self._address, self._numbers, self._batch, crowd.rows.members
        one_by_one, together, cells, row_size = self._ordinary, self._vectorized, self._cells, self._row_size
        if self.shared.are_used:
            run = partial(self.shared.around, crowd.shared, run)
        while (outcome := run(address)) != NOBODY:
            if outcome >= 0:
                member = numbers[ASKER]
                view = members.get(member) or crowd.rows.member(crowd, member)
                try:
                    one_by_one[outcome](view, cells, member * row_size, view.actions)
                except Exception as error:
                    self._failures.add_at(self.code.requests[outcome][1].site, error, member)
                    self._roster.interrupt(np.array([member]))
            elif call := together.get(GATHERED - outcome):
                try:
                    call.answer(crowd, batch[: numbers[LAST]].copy())
                except Exception as error:
                    self._fail_call(call.site, batch[: numbers[LAST]], error)
            else:
                self._serve_halts(crowd, batch[: numbers[LAST]])

    def _run_in_threads(self, crowd: Crowd, pool: Executor, address: int) -> int:
        """Run a whole batch and gather the next. Traced members stop for Python, so they go first, here."""
        numbers = self._numbers
        count = numbers[LAST]
        threads = min(crowd.threads, count // _MEMBERS_PER_STARTED_THREAD)
        if threads < 2:
            return run_crowd.call(address)
        batch = self._batch.data[:count]
        places = ((bisect_left(batch, member), member) for member in sorted(self._recording))
        traced = [place for place, member in places if place < count and batch[place] == member]
        for place in traced:
            self._run_part(crowd, place, place + 1)

        def run_untraced(first: int, last: int) -> None:
            for before, end in pairwise([first - 1, *(at for at in traced if first <= at < last), last]):
                self._run_part(crowd, before + 1, end)

        starts = [bisect_left(batch, batch[n * count // threads] // _BLOCK * _BLOCK) for n in range(threads)]
        own, *others = pairwise([*starts, count])
        runs = [pool.submit(run_untraced, *part) for part in others]
        run_untraced(*own)
        for run, part in zip(runs, others, strict=True):
            # On a busy machine, a thread may not even have woken by now.
            if run.cancel():
                run_untraced(*part)
            else:
                run.result()
        numbers[FIRST] = count
        return run_crowd.call(address)

    def _run_part(self, crowd: Crowd, first: int, last: int) -> None:
        """With a header of its own, so that parts can run at once."""
        header = self._header.copy()
        address = header.ctypes.data
        header[kernel.HEADER], header[kernel.IS_PART] = address, True
        header[FIRST], header[LAST] = first, last
        while (note := run_crowd.call(address)) != NOBODY:
            member = header.item(ASKER)
            self._ordinary[note](crowd.rows.member(crowd, member), self._cells, member * self._row_size, None)
        if header[kernel.FAULTED]:
            self._numbers[kernel.FAULTED] = True

    def _fail_call(self, site: Site, ids: Ids, error: Exception) -> None:
        self._failures.add_at(site, error, ids.item(0), len(ids))
        self._roster.interrupt(ids)
        # As with an Action whose `update` raises, the action still has to be halted.
        self._answers[: len(ids)] = kernel.RUNNING

    def _serve_halts(self, crowd: Crowd, ids: Ids) -> None:
        registers = self.registers[ids, op.ANSWER]
        for register in np.unique(registers).tolist():
            self._roster.interrupt(
                self.halt_action(crowd, register - self.program.first_slot, ids[registers == register])
            )

    def halt_action(self, crowd: Crowd, slot: int, ids: Ids) -> Ids:
        """Halt one action for those of `ids` that are running it. Gives those whose clean-up raised."""
        start, register = self.program.plan.actions[slot], self.program.first_slot + slot
        running: Ids = ids[self.registers[ids, register] != 0]
        failed = []
        if start.leaf.style is not Style.VECTORIZED:
            for member in running.tolist():
                view = crowd.rows.member(crowd, member)
                for error in halt_actions(self.program, view, self.registers[member], view.actions, (slot,)):
                    self._failures.add(error, member)
                    failed.append(member)
        elif len(running):
            self.registers[running, register] = 0
            try:
                start.leaf.target.halt(crowd, running.copy())
            except Exception as error:
                self._failures.add_at(start.site, error, running.item(0), len(running))
                return running
        return np.array(failed, np.int64)

    def halt(self, crowd: Crowd, ids: Ids) -> Ids:
        """As `Agent.halt`, for each of `ids`. Gives those whose clean-up raised."""
        plan, first = self.program.plan, self.program.first_slot
        failed = [self.halt_action(crowd, slot, ids) for slot in range(len(plan.actions))]
        self.registers[ids, first + plan.spans[0].slots.start : first + plan.spans[0].slots.stop] = 0
        return np.concatenate([ids[:0], *failed])

    def _report_faults(self, ids: Ids) -> None:
        faulted = ids[self._faults[ids] != 0]
        member = faulted.item(0)
        pc, fault = divmod(self._faults.item(member), 256)
        detail, arrays = self.registers.item(member, op.ANSWER), self._storage.arrays
        self._failures.add(kernel_error(*self.code.locate(pc), fault, detail, arrays), member, len(faulted))
        self._faults[faulted] = self._numbers[kernel.FAULTED] = 0
        self._roster.any_interrupted = True


def _note(program: Program, request: Request, member: Any, cells: Any, start: int, actions: Any) -> None:
    if member.is_traced and len(trace := member.trace()):
        trace.note(request.event, *[read_argument(program, item, cells, start) for item in request.arguments])
