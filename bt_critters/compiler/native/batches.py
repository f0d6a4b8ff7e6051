"""What the machine code of every tree needs for running a batch of members."""

from __future__ import annotations

from llvmlite import ir

from bt_critters.compiler.native.building import BIT, BYTE, POINTER, WORD, Builder
from bt_critters.compiler.native.header import BEGIN, INTERRUPTED, LEAVING, NOBODY, READY, Header
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.native.operations import draw


def is_ready(b: Builder, state: ir.Value) -> ir.Value:
    """Whether a member in this state may go on with its tick."""
    return b.test(b.and_(state, BYTE(3)), "==", READY)


@routine(POINTER, WORD, WORD)
def note_fault(b: Builder, header: ir.Value, member: ir.Value, fault: ir.Value) -> None:
    state = b.at(b.read_pointer(header, Header.STATES), member)
    b.store(b.select(b.test(b.read(state, 0, BYTE), "==", READY), BYTE(INTERRUPTED), BYTE(LEAVING)), state)
    b.write(b.read_pointer(header, Header.IS_RUNNING), member, BYTE(1))
    count = b.read(header, Header.FAULTS)
    b.write(header, Header.FAULTS, b.add(count, WORD(1)))
    with b.if_then(b.or_(b.test(count, "==", 0), b.test(member, "<", b.read(header, Header.FAULTED)))):
        b.write(header, Header.FAULTED, member)
        b.write(header, Header.FAULT, fault)
        b.write(header, Header.FAULT_DETAIL, b.read(header, Header.DETAIL))
        b.write(header, Header.FAULT_LINE, b.read(header, Header.LINE))
    b.ret(WORD(0))


@routine(POINTER)
def gather(b: Builder, header: ir.Value) -> None:
    """Make the batch of those parked at the earliest request, in order of id."""
    with b.if_then(b.test(b.read(header, Header.REQUEST), "==", BEGIN)):
        ids, last = b.read_pointer(header, Header.BATCH), b.sub(b.read(header, Header.LAST), WORD(1))
        b.write(header, Header.FIRST_WORD, b.lshr(b.read(ids), WORD(6)))
        b.write(header, Header.LAST_WORD, b.add(b.lshr(b.read(ids, last), WORD(6)), WORD(1)))
    busy, waiting, states, batch = (
        b.read_pointer(header, field)
        for field in (Header.BUSY, Header.WAITING, Header.STATES, Header.GATHERED)
    )
    count, left = b.variable(WORD), b.variable(WORD)
    b.write(count, 0, 0)
    with b.counting(0, b.read(header, Header.REQUESTS)) as request:
        with b.if_then(b.test(b.read(busy, request, BYTE), "!=", 0)):
            b.write(busy, request, BYTE(0))
            words = b.at(waiting, b.mul(request, b.lshr(b.read(header, Header.CAPACITY), WORD(6))), WORD)
            with b.counting(b.read(header, Header.FIRST_WORD), b.read(header, Header.LAST_WORD)) as place:
                b.write(left, 0, b.read(words, place))
                with b.looping() as done:
                    b.leave_if(b.test(bits := b.read(left), "==", 0), done)
                    b.write(words, place, 0)
                    member = b.add(b.shl(place, WORD(6)), b.cttz(bits, BIT(1)))
                    b.write(batch, position := b.read(count), member)
                    goes_on = is_ready(b, b.read(states, member, BYTE))
                    b.write(count, 0, b.add(position, b.zext(goes_on, WORD)))
                    b.write(left, 0, b.and_(bits, b.sub(bits, WORD(1))))
        with b.if_then(b.test(b.read(count), ">", 0)):
            b.write(header, Header.BATCH, b.read(header, Header.GATHERED))
            b.write(header, Header.REQUEST, request)
            b.write(header, Header.FIRST, 0)
            b.write(header, Header.LAST, b.read(count))
            b.ret(request)
    b.ret(WORD(NOBODY))


@routine(POINTER, POINTER, WORD)
def draw_for_members(b: Builder, streams: ir.Value, ids: ir.Value, count: ir.Value) -> None:
    """Replace each of `ids` by a fraction from that member's random stream."""
    with b.counting(0, count) as place:
        b.write(ids, place, draw(b, b.at(streams, b.read(ids, place), WORD)))
    b.ret(WORD(0))
