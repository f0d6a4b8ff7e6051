"""An assembled program, and what a host needs to know to run it."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bt_critters.base.errors import TickError, suggest
from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.compiler.leaves import Leaf
from bt_critters.compiler.machine.opcodes import FIRST_FREE_REGISTER
from bt_critters.compiler.plan import Branch, Plan, Site
from bt_critters.compiler.values import Const, Value, Var
from bt_critters.language.variables import BOOL, FLOAT, TEXT, Type, Variable

# How many values that are not labels are remembered, for a trace to show.
_MOST_STRANGERS = 1000


@dataclass(frozen=True)
class Wiring:
    """How a world's devices and actions reach the machine.

    `readable` and `writable` put a Device with these constant arguments straight into a register; any other
    goes to its port. The row's registers from `first_register` on belong to the program. An action pauses
    with its argument in y, and with `-1 - (2 * number + forced)` in place of a request's number.
    """

    first_register: int = FIRST_FREE_REGISTER
    readable: Mapping[tuple[str | int, ...], int] = field(default_factory=dict)
    writable: Mapping[tuple[str | int, ...], int] = field(default_factory=dict)
    read_ports: Mapping[str, int] = field(default_factory=dict)
    write_ports: Mapping[str, int] = field(default_factory=dict)
    actions: Mapping[str, int] = field(default_factory=dict)
    # Numbered first, so that stored label numbers hold for a traced or reloaded program too.
    labels: tuple[str, ...] = ()


@dataclass(eq=False, slots=True)
class Register(Value):
    number: int
    type: Type


class VariableItems(list[Const | Register]):
    """A list argument that is the variable `source` itself, so that a leaf may change it."""

    source: Var


Argument = Const | Register | list[Const | Register]


class Request(NamedTuple):
    """What the host is to do at a pause.

    call   Tick `leaf`, and put its Status in ANSWER. If it has a `slot` and has ended, zero that register.
    start  Begin `leaf`. The program has already set its `slot`.
    query  Put `leaf`'s value, of type `result`, in ANSWER.
    halt   Halt the action whose slot is register y, which is also in ANSWER, and zero that register.
    note   Record the Plan's event number `event`, with the argument if there is one.
    """

    kind: Literal["call", "start", "query", "halt", "note"]
    site: Site
    leaf: Leaf | None = None
    arguments: tuple[Argument, ...] = ()
    keywords: tuple[str, ...] = ()
    slot: int | None = None
    result: Type | None = None
    event: int = -1
    is_compared: bool = False


class Column(NamedTuple):
    """A variable's cells: one, or one for each item of a list."""

    variable: Variable
    cells: range

    @property
    def cell_type(self) -> Type:
        return self.variable.type.item or self.variable.type


class BranchCode(NamedTuple):
    """The instructions from `start` to `stop` carry out `source`, and go on at `yes` or at `no`."""

    source: Branch
    start: int
    stop: int
    yes: int
    no: int


@dataclass
class Program:
    """A row needs `row_size` registers, all zero at first. The Plan's slot n is register `first_slot + n`."""

    plan: Plan
    code: NDArray[np.void]
    sites: list[Site]
    requests: list[Request]
    branches: list[BranchCode]
    first_slot: int
    row_size: int
    blackboard: dict[str, Column]
    shared: dict[str, Column]
    labels: dict[str, int]
    _strangers: dict[int, object] = field(default_factory=dict)

    def error(self, pc: int, fault: int) -> TickError:
        return self.sites[pc].error(Fault(fault).error())

    def encode(self, value: Any, of_type: Type) -> int:
        """A bool, int, float or text as a register holds it."""
        if of_type == TEXT:
            if value not in self.labels:
                fix = suggest(str(value), self.labels, "list it under the variable's `labels:`")
                raise ValueFault(f"{value!r} is not one of this tree's labels", fix)
            return self.labels[value]
        return float_bits(value) if of_type == FLOAT else int(value)

    def encode_compared(self, value: object) -> int:
        """A value that is only compared with text. One that is no label gets a number below zero."""
        if isinstance(value, str) and value in self.labels:
            return self.labels[value]
        if len(self._strangers) > _MOST_STRANGERS:
            self._strangers.clear()
        number = hash(str.__str__(value) if isinstance(value, str) else id(value)) | -(2**63)
        self._strangers[number] = value
        return number

    def decode(self, cell: int, of_type: Type) -> Any:
        if of_type == TEXT:
            return list(self.labels)[cell] if cell >= 0 else self._strangers.get(cell, "another text")
        if of_type == FLOAT:
            return struct.unpack("d", struct.pack("q", cell))[0]
        return bool(cell) if of_type == BOOL else int(cell)


def float_bits(value: float) -> int:
    bits: int = struct.unpack("q", struct.pack("d", value))[0]
    return bits
