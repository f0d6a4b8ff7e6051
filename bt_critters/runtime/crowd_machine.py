"""A crowd's registers, and the loop that runs the kernel and serves its pauses."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from bt_critters.base.errors import TickError
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.plan import Site
from bt_critters.machine import opcodes as op
from bt_critters.machine.program import Program, Request
from bt_critters.model.status import Status
from bt_critters.runtime import crowd_kernel as kernel
from bt_critters.runtime.crowd_arrays import Array, Ids, reserve
from bt_critters.runtime.crowd_kernel import BEGIN, COUNT, GATHERED, NOBODY, run_crowd
from bt_critters.runtime.crowd_leaves import STATUS_FIX, VectorizedCall
from bt_critters.runtime.crowd_roster import NO_ANSWER
from bt_critters.runtime.crowd_shared import SharedCells
from bt_critters.runtime.requests import halt_one, read_argument, serve

if TYPE_CHECKING:
    from bt_critters.runtime.crowd import Crowd

# Starting a thread costs about as much as running a few thousand members.
MEMBERS_PER_THREAD = 20_000
# The members whose waiting bits share a cache line, and so must share a thread.
_BLOCK = 512


class Failures:
    """The errors met in one call. The other members carry on, and that of the lowest id is raised at the end."""

    def __init__(self) -> None:
        self.error: Exception | None = None
        self._member = self._count = 0

    def add(self, error: Exception, member: int, count: int = 1) -> None:
        if self.error is None or member < self._member:
            self.error, self._member = error, member
        self._count += count

    def add_at(self, site: Site, error: Exception, member: int, count: int = 1) -> None:
        if isinstance(error, ValueFault):
            error = site.error(error)
        else:
            point_at(site, error, error.__traceback__)
        self.add(error, member, count)

    def take(self) -> Exception | None:
        error, others = self.error, self._count - 1
        if error is not None:
            error.add_note(
                f"in member {self._member} of the crowd" + f"; {others:,} more met errors" * bool(others)
            )
        self.error, self._count = None, 0
        return error


class Machine:
    """One program, run for the members of one crowd."""

    def __init__(self, crowd: Crowd, program: Program) -> None:
        self.program = program
        self._crowd, self._roster, self._failures = crowd, crowd._roster, crowd._failures
        capacity, requests = crowd.capacity, program.requests
        self.registers = reserve((capacity, program.row_size), np.int64)
        self._cells, self._row_size = memoryview(self.registers.reshape(-1)), program.row_size
        self._batch, self._answers, self._faults = (reserve((capacity,), np.int64, n) for n in range(3))
        self._waiting = reserve((len(requests), -(-capacity // _BLOCK) * _BLOCK // 64), np.uint64)
        self._busy = np.zeros(len(requests), np.uint8)
        self._shared = SharedCells(program)
        self._stops = _stops(program)
        self._calls = [
            VectorizedCall(program, request, self.registers) if kind <= kernel.PARK_QUERY else None
            for request, kind in zip(requests, self._stops["kind"], strict=True)
        ]
        # Where the order of members can be seen, there is one thread.
        self._is_ordered = self._shared.are_written or bool(
            np.isin(self._stops["kind"], (kernel.ASK, kernel.NOTE)).any()
        )
        self._header = np.zeros(kernel.HEADER_SIZE, np.int64)
        self._numbers = memoryview(self._header)
        self._numbers[kernel.ROW_SIZE], self._numbers[kernel.WORDS] = program.row_size, self._waiting.shape[1]
        self._arrays: dict[int, Array] = {}
        self.connect(
            {
                kernel.CODE: program.code,
                kernel.CELLS: self.registers,
                kernel.STOPS: self._stops,
                kernel.SHARED: self._shared.cells,
                kernel.STATES: self._roster.states,
                kernel.STATUSES: self._roster.statuses,
                kernel.TRACED: self._roster.traced,
                kernel.SYNCED: self._roster.synced,
                kernel.BATCH: self._batch,
                kernel.ANSWERS: self._answers,
                kernel.WAITING: self._waiting,
                kernel.BUSY: self._busy,
                kernel.FAULTS: self._faults,
            }
        )

    def connect(self, arrays: dict[int, Array]) -> None:
        self._arrays.update(arrays)
        for place, array in arrays.items():
            self._header[place : place + 2] = array.ctypes.data, array.size

    def row(self, member: int) -> memoryview:
        return self._cells[member * self._row_size : (member + 1) * self._row_size]

    def check_shared(self) -> None:
        if self._shared.are_used:
            self._shared.read(self._crowd.shared)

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
        """Serving the earliest request first brings all who will reach a node there before its leaf is called."""
        crowd, header, numbers, batch = self._crowd, self._header, self._numbers, self._batch
        is_plain = not (self._is_ordered or self._shared.are_used)
        request, run, calls, answers = BEGIN, run_crowd.call, self._calls, self._answers
        while True:
            if is_plain and count < 2 * MEMBERS_PER_THREAD:
                outcome = run(header, request, 0, count, NOBODY, True)
            else:
                outcome = self._run_batch(request, count)
            if outcome == NOBODY:
                return
            request, count = GATHERED - outcome, numbers[COUNT]
            if call := calls[request]:
                try:
                    answers[:count] = call.answers(crowd, batch[:count].copy())
                except Exception as error:
                    self._fail_call(self.program.requests[request], batch[:count], error)
            else:
                self._serve_halts(batch[:count])

    def _run_batch(self, request: int, count: int) -> int:
        shared, first, asked = self._shared, 0, NOBODY
        threads = 1 if self._is_ordered else min(self._crowd.threads, count // MEMBERS_PER_THREAD)
        while True:
            if shared.are_used:
                shared.read(self._crowd.shared)
            if threads > 1:
                self._run_in_threads(request, count, threads)
                first = count
            outcome = run_crowd.call(self._header, request, first, count, asked, True)
            if shared.are_written:
                shared.write(self._crowd.shared)
            if outcome < 0:
                return outcome
            first, asked = self._numbers[COUNT], outcome
            self._serve(self.program.requests[asked], self._batch.item(first))

    def _run_in_threads(self, request: int, count: int, threads: int) -> None:
        batch = self._batch[:count]
        starts = np.searchsorted(batch, batch[np.arange(threads) * count // threads] // _BLOCK * _BLOCK)
        own, *others = pairwise([*starts.tolist(), count])
        with ThreadPoolExecutor(len(others)) as pool:
            runs = [pool.submit(run_crowd, self._header, request, *part, NOBODY, False) for part in others]
            run_crowd(self._header, request, *own, NOBODY, False)
        for run in runs:
            run.result()

    def _serve(self, request: Request, member: int) -> None:
        view, row = self._crowd._member(member), self.row(member)
        if request.kind == "note":
            assert view._trace is not None
            view._trace.note(
                request.event, *[read_argument(self.program, value, row) for value in request.arguments]
            )
            return
        try:
            serve(self.program, request, view, row, view._actions)
        except Exception as error:
            self._failures.add(error, member)
            self._roster.interrupt(np.array([member]))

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
        running, failed = ids[self.registers[ids, register] != 0], []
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
        self._failures.add(self._fault(pc, fault, self.row(member)[op.ANSWER]), member, len(faulted))
        self._faults[faulted] = self._numbers[kernel.FAULTED] = 0
        self._roster.any_interrupted = True

    def _fault(self, pc: int, fault: int, detail: int) -> TickError:
        site = self.program.sites[pc]
        if fault == kernel.NOT_A_STATUS:
            return site.error(ValueFault(f"the leaf answered {detail}, which is not a status", STATUS_FIX))
        if fault not in (kernel.READ_ONLY, kernel.DOES_NOT_FIT):
            return self.program.error(pc, fault)
        name = next(name for name, column in self.program.blackboard.items() if detail in column.cells)
        if fault == kernel.READ_ONLY:
            return site.error(ValueFault(f"the host's column `{name}` is read-only", "pass a writable array"))
        message = (
            f"the value does not fit the host's column `{name}`, of {self._crowd.blackboard[name].dtype}"
        )
        return site.error(ValueFault(message, "use a wider dtype, or clamp() the value"))


def _stops(program: Program) -> Array:
    stops = np.zeros(len(program.requests), kernel.STOP)
    for pc in np.flatnonzero(program.code["op"] == op.PAUSE):
        number = program.code["low"][pc]
        request = program.requests[number]
        if request.leaf is None:
            kind = kernel.HALT if request.kind == "halt" else kernel.NOTE
        elif request.leaf.style is Style.VECTORIZED:
            kind = {"call": kernel.PARK_CALL, "query": kernel.PARK_QUERY, "start": kernel.SKIP}[request.kind]
        else:
            kind = kernel.ASK
        onward = [_past_tests(program, int(pc) + 1, status) for status in Status if kind == kernel.PARK_CALL]
        stops[number] = kind, pc, op.ANSWER if request.slot is None else request.slot, onward or 0
    return stops


def _past_tests(program: Program, pc: int, status: int) -> int:
    """Follow the instructions after a call that only branch on its answer."""
    while True:
        code, dest, _, source, inside, outside, added, low, span = program.code[pc].item()
        if (code, dest, source, added) != (op.MOVE, op.ANSWER, op.ANSWER, 0):
            return pc
        pc += inside if low <= status <= low + span else outside
