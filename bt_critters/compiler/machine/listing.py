"""Instructions as they are written, with labels, before jumps become distances."""

from __future__ import annotations

import struct
from dataclasses import dataclass

from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.plan import Site

ALL_VALUES = 2**64 - 1
Label = object
# Packs the fields of op.INSTRUCTION: op, dest, a, b, next, jump, k, low, span.
pack = struct.Struct("4I2i2qQ").pack


@dataclass(slots=True)
class Instruction:
    """See `opcodes`. With no `next`, control goes on to the following instruction."""

    code: int
    site: Site
    a: int = op.ZERO
    b: int = op.ZERO
    k: int = 0
    dest: int = op.ANSWER
    low: int = 0
    span: int = ALL_VALUES
    next: Label | None = None
    jump: Label | None = None

    def branch(self, low: int, high: int, inside: Label, outside: Label) -> None:
        self.low, self.span, self.next, self.jump = low, high - low, inside, outside


class Listing:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.instructions: list[Instruction] = []
        self.places: dict[Label, int] = {}
        self._last_marked = 0

    def emit(self, code: int, a: int = op.ZERO, b: int = op.ZERO, k: int = 0) -> Instruction:
        instruction = Instruction(code, self.site, a, b, k)
        self.instructions.append(instruction)
        return instruction

    def mark(self, label: Label) -> None:
        self.places[label] = self._last_marked = len(self.instructions)

    def go_to(self, label: Label) -> None:
        """The instruction before takes the jump, unless something else also leads here."""
        shared = self._last_marked == len(self.instructions) or self.instructions[-1].code == op.PAUSE
        (self.emit(op.MOVE) if shared else self.instructions[-1]).next = label

    def encode(self) -> bytes:
        places, rows = self.places, []
        for pc, item in enumerate(self.instructions):
            onward = 1 if item.next is None else places[item.next] - pc
            jump = 1 if item.jump is None else places[item.jump] - pc
            low = jump if item.code == op.TABLE else item.low
            rows.append(pack(item.code, item.dest, item.a, item.b, onward, jump, item.k, low, item.span))
        return b"".join(rows)
