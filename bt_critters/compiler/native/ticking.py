"""The loop that ticks a batch of members, with the ways in which one member's turn can end and go on."""

from __future__ import annotations

from llvmlite import ir

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native import batches
from bt_critters.compiler.native.building import BIT, BYTE, POINTER, WORD, Builder, prefetch
from bt_critters.compiler.native.header import BEGIN, NOBODY, RUNNING, Header
from bt_critters.compiler.native.python_calls import RAISED
from bt_critters.compiler.native.writer import Unit, Writer
from bt_critters.compiler.plan import Block
from bt_critters.language.status import Status

STATUS_FIX = "return bools, or statuses such as np.where(done, bt.SUCCESS, bt.RUNNING)"
# The most cells that a temporary can have.
_TEMPORARY_SIZE = 4
# Rows of more than so many bytes are fetched this many members ahead.
_SMALL_ROW, _LOOK_AHEAD = 16, 24


class TickWriter(Writer):
    """Writes `run(header)`. Once made, it stands where a member's tick begins; `close` it at the end."""

    def __init__(self, unit: Unit) -> None:
        b = Builder(unit.module, "run", WORD, [POINTER])
        header, before, top = b.function.args[0], b.block, b.new_block()
        first, last = b.read(header, Header.FIRST), b.read(header, Header.LAST)
        batch, self._request = b.read_pointer(header, Header.BATCH), b.read(header, Header.REQUEST)
        self._batch, self._last = batch, last
        self._next, self._end, self._stopped, self._parked = (b.new_block() for _ in range(4))
        b.branch(top)
        b.position_at_end(top)
        self._position = b.phi(WORD)
        self._position.add_incoming(first, before)
        b.leave_if(b.test(self._position, ">=", last), self._end)
        super().__init__(unit, b, b.read(batch, self._position))
        with b.goto_block(self._next):
            self._position.add_incoming(b.add(self._position, WORD(1)), b.block)
            b.branch(top)
        with b.goto_block(self._stopped):
            self._outcome = b.phi(WORD)
        with b.goto_block(self._parked):
            self._parked_at = b.phi(WORD)
        self.blocks: dict[Block, ir.Block] = {}
        self._finishes: dict[Status, ir.Block] = {}
        self._resumptions: dict[int, ir.Block] = {}
        if unit.parks:
            self.free = self.first_free = unit.plan.temporaries * _TEMPORARY_SIZE
            self.layout.frame_size = max(self.layout.frame_size, self.free)
            self._resuming = b.new_block()
            b.leave_if(b.test(self._request, "!=", BEGIN), self._resuming)
            with b.goto_block(self._resuming):
                # Given to a member that goes on from a vectorized leaf.
                self.answer = b.read(self.address(Header.ANSWERS), self._position)
                if self.layout.row_size > _SMALL_ROW:
                    self._look_ahead()
        self._skip_unless_ready()
        self._advance_clock()

    def coming(self, turns: int) -> ir.Value:
        """The member whose turn is this much later in the batch, or else this one."""
        b, ahead = self.b, self.b.add(self._position, WORD(turns))
        return b.read(self._batch, b.select(b.test(ahead, "<", self._last), ahead, self._position))

    def _look_ahead(self) -> None:
        """Later batches are too sparse for the processor to foresee."""
        b = self.b
        coming = self.coming(_LOOK_AHEAD)
        row = b.at(self.address(Header.ROWS), b.mul(coming, WORD(self.layout.row_size)))
        for offset in {0, min(self.layout.row_size, 64)}:
            prefetch(b, b.at(row, offset), for_writing=True)
        prefetch(b, b.at(self.address(Header.CLOCKS), coming, WORD), for_writing=False)

    def _skip_unless_ready(self) -> None:
        b = self.b
        b.leave_if(b.not_(batches.is_ready(b, b.read(self.own(Header.STATES, BYTE), 0, BYTE))), self._next)

    def _advance_clock(self) -> None:
        """By this tick's step, and by any time that the member has sat out."""
        b, before, waited = self.b, self.b.block, self.number(Header.WAITED)
        with b.if_then(b.test(waited, "!=", 0), likely=False):
            synced, catching_up = self.own(Header.SYNCED), b.block
            longer = b.add(self.number(Header.STEP), b.sub(waited, b.read(synced)))
            b.store(waited, synced)
        step = b.phi(WORD)
        step.add_incoming(self.number(Header.STEP), before)
        step.add_incoming(longer, catching_up)
        clock = self.own(Header.CLOCKS)
        b.store(self.operate("add", b.read(clock), step), clock)
        b.store(step, self.own(Header.STEPS))

    def finish(self, status: Status) -> None:
        if status not in self._finishes:
            self._finishes[status] = self.b.new_block()
            with self.b.goto_block(self._finishes[status]):
                self.b.store(BYTE(int(status)), self.own(Header.STATUSES, BYTE))
                self.b.store(BYTE(int(status == RUNNING)), self.own(Header.IS_RUNNING, BYTE))
                self.b.branch(self._next)
        self.b.branch(self._finishes[status])

    def follow(self, outcome: ir.Value, targets: dict[Status, ir.Block]) -> None:
        """Go where the outcome of a call of Python leads. Any but these ends the member's turn."""
        self._outcome.add_incoming(outcome, self.b.block)
        switch = self.b.switch(outcome, self._stopped)
        for status, target in targets.items():
            switch.add_case(WORD(int(status)), target)

    def park(self, request: int) -> None:
        """Wait until the whole batch has run and Python has served this request. Only locals survive."""
        self._parked_at.add_incoming(WORD(request), self.b.block)
        self.b.branch(self._parked)
        self._resumptions[request] = self.b.new_block()
        self.b.position_at_end(self._resumptions[request])

    def close(self) -> None:
        b, header = self.b, self.header
        if self.unit.parks:
            self._write_resuming()
        self._write_parking()
        b.position_at_end(self.failed)
        batches.note_fault(b, header, self.member, self.fault)
        b.branch(self._next)
        b.position_at_end(self._stopped)
        b.leave_if(b.test(self._outcome, "!=", RAISED), self._next)
        b.write(header, Header.ASKER, self.member)
        b.write(header, Header.FIRST, b.add(self._position, WORD(1)))
        b.ret(WORD(NOBODY))
        b.position_at_end(self._end)
        if self.unit.parks:
            with b.if_then(b.test(b.read(header, Header.IS_PART), "==", 0)):
                b.ret(batches.gather(b, header))
        b.ret(WORD(NOBODY))

    def _write_parking(self) -> None:
        b, request = self.b, self._parked_at
        b.position_at_end(self._parked)
        bit = b.add(b.mul(request, self.number(Header.CAPACITY)), self.member)
        waiting = b.at(self.address(Header.WAITING), b.lshr(bit, WORD(6)), WORD)
        b.store(b.or_(b.read(waiting), b.shl(WORD(1), b.and_(self.member, WORD(63)))), waiting)
        # Threads would fight over this byte's cache line if each member wrote it.
        with b.if_then(b.test(b.read(self.address(Header.BUSY), request, BYTE), "==", 0), likely=False):
            b.write(self.address(Header.BUSY), request, BYTE(1))
        b.branch(self._next)

    def _write_resuming(self) -> None:
        """An action's slot follows its answer even for a member that has been removed, or has failed."""
        b, requests = self.b, self.layout.requests
        slots = b.constant_array(WORD, [*(NOBODY if it.slot is None else it.slot for it in requests), NOBODY])
        with b.in_entry():
            # The request may be BEGIN, or one that only later code has.
            request = b.read(self.header, Header.REQUEST)
            last = WORD(len(requests))
            slot = b.read(slots, b.select(b.icmp_unsigned("<", request, last), request, last))
        b.position_at_end(self._resuming)
        with b.if_then(b.test(slot, "!=", NOBODY)):
            is_running = b.icmp_unsigned(">=", self.answer, WORD(RUNNING))
            b.write(self.row, slot, b.select(is_running, BYTE(RUNNING), BYTE(0)))
        self._skip_unless_ready()
        switch = b.switch(self._request, self._next)
        for request, block in self._resumptions.items():
            switch.add_case(WORD(request), block)

    def follow_answer(self, targets: list[ir.Block]) -> None:
        """Go to the target that a vectorized action's answer indexes."""
        b, wrong = self.b, self.b.new_block()
        switch = b.switch(self.answer, wrong)
        for status, target in enumerate(targets):
            switch.add_case(WORD(status), target)
        b.position_at_end(wrong)
        b.write(self.header, Header.DETAIL, self.answer)
        self.fail_if(BIT(1), _not_a_status)
        b.unreachable()


def _not_a_status(answer: int, line: int) -> ValueFault:
    return ValueFault(f"the leaf answered {answer}, which is not a status", STATUS_FIX)
