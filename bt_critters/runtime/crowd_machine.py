"""A crowd's registers, and the loop that runs the kernel and serves its pauses."""

from __future__ import annotations

import weakref
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from bt_critters.compiler.leaves import Style
from bt_critters.machine import opcodes as op
from bt_critters.machine.program import Program, Request
from bt_critters.runtime import crowd_kernel as kernel
from bt_critters.runtime.crowd_arrays import Array, Ids
from bt_critters.runtime.crowd_code import Code
from bt_critters.runtime.crowd_failures import kernel_error
from bt_critters.runtime.crowd_kernel import BEGIN, COUNT, GATHERED, NOBODY, run_crowd
from bt_critters.runtime.crowd_leaves import VectorizedCall
from bt_critters.runtime.crowd_memory import reserve
from bt_critters.runtime.crowd_roster import NO_ANSWER
from bt_critters.runtime.crowd_shared import SharedCells
from bt_critters.runtime.requests import halt_one, read_argument, serve
from bt_critters.runtime.tracing import Trace

if TYPE_CHECKING:
    from bt_critters.runtime.crowd import Crowd

# Starting a thread costs about as much as running a few thousand members.
MEMBERS_PER_THREAD = 20_000
# The members whose waiting bits share a cache line, and so must share a thread.
_BLOCK = 512


class Machine:
    """One tree's Code, run for the members of one crowd."""

    def __init__(self, crowd: Crowd, code: Code) -> None:
        self.code, self.program = code, code.program
        # With no cycle, a crowd's memory is freed as soon as the host drops it.
        self._owner = weakref.ref(crowd)
        self._roster, self._failures = crowd._roster, crowd._failures
        capacity, requests = crowd.capacity, code.requests
        self.registers = reserve((capacity, code.row_size), np.int64)
        self._cells, self._row_size = self.registers.reshape(-1).data, code.row_size
        self._batch, self._answers, self._faults = (reserve((capacity,), np.int64, n) for n in range(3))
        self._waiting = reserve((len(requests), -(-capacity // _BLOCK) * _BLOCK // 64), np.uint64)
        self._busy = np.zeros(len(requests), np.uint8)
        self._traced = reserve((capacity,), np.uint8)
        self._recording: Mapping[int, Trace] = {}
        self._shared = SharedCells(code.program)
        self._calls = [
            VectorizedCall(program, request, requests[stop["twin"]][1], self.registers, self._traced)
            if stop["kind"] <= kernel.PARK_QUERY
            else None
            for (program, request), stop in zip(requests, code.stops, strict=True)
        ]
        # Where the order of members can be seen, there is one thread.
        self._is_ordered = self._shared.are_written or kernel.ASK in code.stops["kind"]
        self._is_plain = not (self._is_ordered or self._shared.are_used or code.traced)
        self._header = np.zeros(kernel.HEADER_SIZE, np.int64)
        self._address = self._header.ctypes.data
        self._numbers = numbers = self._header.data
        numbers[kernel.ROW_SIZE], numbers[kernel.WORDS] = code.row_size, self._waiting.shape[1]
        numbers[kernel.TRACED_START] = code.traced_start
        self._arrays: dict[int, Array] = {}
        self.connect(
            {
                kernel.HEADER: self._header,
                kernel.CODE: code.instructions,
                kernel.CELLS: self.registers,
                kernel.STOPS: code.stops,
                kernel.SHARED: self._shared.cells,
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

    @property
    def _crowd(self) -> Crowd:
        crowd = self._owner()
        assert crowd is not None
        return crowd

    def connect(self, arrays: dict[int, Array]) -> None:
        self._arrays.update(arrays)
        for place, array in arrays.items():
            self._header[place : place + 2] = array.ctypes.data, array.size

    def row(self, member: int) -> memoryview:
        return self._cells[member * self._row_size : (member + 1) * self._row_size]

    def check_shared(self) -> None:
        if self._shared.are_used:
            self._shared.read(self._crowd.shared)

    def record(self, traces: Mapping[int, Trace]) -> None:
        """Have these members run the tracing program. Never call this during a tick."""
        self._traced[list(self._recording)] = False
        self._traced[list(traces)], self._recording = True, traces

    def tick(self, ids: Ids, step: int) -> None:
        """Tick these members, which must be in rising order. Their errors are left in `Failures`."""
        numbers, count = self._numbers, len(ids)
        self._batch[:count] = ids
        numbers[kernel.FIRST_WORD], numbers[kernel.LAST_WORD] = ids.item(0) // 64, ids.item(-1) // 64 + 1
        numbers[kernel.STEP], numbers[kernel.WAITED] = step, self._roster.waited
        try:
            self._run(count)
        except BaseException:
            self._roster.interrupt(ids[self._roster.statuses[ids] == NO_ANSWER])
            self._waiting[:, numbers[kernel.FIRST_WORD] : numbers[kernel.LAST_WORD]] = self._busy[:] = 0
            raise
        finally:
            if numbers[kernel.FAULTED]:
                self._report_faults(ids)

    def _run(self, count: int) -> None:
        """Serving the earliest request first brings all who will reach a node there before it is called."""
        crowd, address, numbers, batch = self._crowd, self._address, self._numbers, self._batch
        request, run, calls, answers = BEGIN, run_crowd.call, self._calls, self._answers
        # No later batch is larger than the first.
        is_direct = self._is_plain and count < 2 * MEMBERS_PER_THREAD
        while True:
            if is_direct:
                outcome = run(address, request, 0, count, NOBODY, True)
            elif self._is_ordered or (threads := min(crowd.threads, count // MEMBERS_PER_THREAD)) < 2:
                outcome = self._run_in_order(request, 0, count, True)
            else:
                outcome = self._run_in_threads(request, count, threads)
            if outcome == NOBODY:
                return
            request, count = GATHERED - outcome, numbers[COUNT]
            if call := calls[request]:
                try:
                    answers[:count] = call.answers(crowd, batch[:count].copy())
                except Exception as error:
                    self._fail_call(self.code.requests[request][1], batch[:count], error)
            else:
                self._serve_halts(batch[:count])

    def _run_in_order(self, request: int, first: int, last: int, gather: bool) -> int:
        """Run part of the batch on this thread, serving each ordinary leaf as soon as a member reaches it."""
        crowd, shared, requests, asked = self._crowd, self._shared, self.code.requests, NOBODY
        address, numbers, batch, members = self._address, self._numbers, self._batch.data, crowd._members
        while True:
            if shared.are_used:
                shared.read(crowd.shared)
            asked = run_crowd.call(address, request, first, last, asked, gather)
            if shared.are_written:
                shared.write(crowd.shared)
            if asked < 0:
                return asked
            first = numbers[COUNT]
            member, (program, wanted) = batch[first], requests[asked]
            if wanted.kind == "note":
                self._note(program, wanted, member)
                continue
            view = members.get(member) or crowd._member(member)
            try:
                serve(program, wanted, view, self.row(member), view._actions)
            except Exception as error:
                self._failures.add(error, member)
                self._roster.interrupt(np.array([member]))

    def _run_in_threads(self, request: int, count: int, threads: int) -> int:
        """Traced members stop for Python, so they run first, on this thread."""
        batch = self._batch[:count]
        places = np.searchsorted(batch, list(self._recording)).clip(max=count - 1)
        traced = sorted(set(places[self._traced[batch[places]] != 0].tolist()))
        for place in traced:
            self._run_in_order(request, place, place + 1, False)
        self.check_shared()

        def run_part(first: int, last: int) -> None:
            for before, end in pairwise([first - 1, *(at for at in traced if first <= at < last), last]):
                run_crowd.call(self._address, request, before + 1, end, NOBODY, False)

        starts = np.searchsorted(batch, batch[np.arange(threads) * count // threads] // _BLOCK * _BLOCK)
        own, *others = pairwise([*starts.tolist(), count])
        with ThreadPoolExecutor(len(others)) as pool:
            runs = [pool.submit(run_part, *part) for part in others]
            run_part(*own)
        for run in runs:
            run.result()
        return self._run_in_order(request, count, count, True)

    def _note(self, program: Program, request: Request, member: int) -> None:
        values = [read_argument(program, argument, self.row(member)) for argument in request.arguments]
        if len(trace := self._recording[member]) and trace.active:
            trace.note(request.event, *values)

    def _fail_call(self, request: Request, ids: Ids, error: Exception) -> None:
        self._failures.add_at(request.site, error, ids.item(0), len(ids))
        self._roster.interrupt(ids)
        # As with an Action whose `update` raises, the action still has to be halted.
        self._answers[: len(ids)] = kernel.RUNNING

    def _serve_halts(self, ids: Ids) -> None:
        registers = self.registers[ids, op.ANSWER]
        for register in np.unique(registers).tolist():
            self._roster.interrupt(
                self.halt_action(register - self.program.first_slot, ids[registers == register])
            )

    def halt_action(self, slot: int, ids: Ids) -> Ids:
        """Halt one action for those of `ids` that are running it. Gives those whose clean-up raised."""
        start, register = self.program.plan.actions[slot], self.program.first_slot + slot
        running: Ids = ids[self.registers[ids, register] != 0]
        failed = []
        if start.leaf.style is not Style.VECTORIZED:
            for member in running.tolist():
                view = self._crowd._member(member)
                try:
                    halt_one(self.program, view, self.row(member), view._actions, register)
                except Exception as error:
                    self._failures.add_at(start.site, error, member)
                    failed.append(member)
        elif len(running):
            self.registers[running, register] = 0
            try:
                start.leaf.target.halt(self._crowd, running.copy())
            except Exception as error:
                self._failures.add_at(start.site, error, running.item(0), len(running))
                return running
        return np.array(failed, np.int64)

    def halt(self, ids: Ids) -> Ids:
        """As `Agent.halt`, for each of `ids`. Gives those whose clean-up raised."""
        plan, first = self.program.plan, self.program.first_slot
        failed = [self.halt_action(slot, ids) for slot in range(len(plan.actions))]
        self.registers[ids, first + plan.spans[0].slots.start : first + plan.spans[0].slots.stop] = 0
        return np.concatenate([ids[:0], *failed])

    def _report_faults(self, ids: Ids) -> None:
        faulted = ids[self._faults[ids] != 0]
        member = faulted.item(0)
        pc, fault = divmod(self._faults.item(member), 256)
        detail, arrays = self.row(member)[op.ANSWER], self._crowd._storage.arrays
        self._failures.add(kernel_error(*self.code.locate(pc), fault, detail, arrays), member, len(faulted))
        self._faults[faulted] = self._numbers[kernel.FAULTED] = 0
        self._roster.any_interrupted = True
