"""An assembled program, and what a host needs to know to run it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bt_critters.base.errors import TickError
from bt_critters.compiler.columns import Column, Labels
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.machine.opcodes import FIRST_FREE_REGISTER
from bt_critters.compiler.plan import Branch, Plan, Site
from bt_critters.compiler.requests import Request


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


class BranchCode(NamedTuple):
    """The instructions from `start` to `stop` carry out `source`, and go on at `yes` or at `no`."""

    source: Branch
    start: int
    stop: int
    yes: int
    no: int


@dataclass
class Program:
    """A row needs `row_size` registers, all zero at first. The Plan's slot n is register `first_slot + n`.

    A request's `slot` is a register. Its answer goes in ANSWER, which for a halt holds the slot's register.
    """

    plan: Plan
    code: NDArray[np.void]
    sites: list[Site]
    requests: list[Request]
    branches: list[BranchCode]
    first_slot: int
    row_size: int
    blackboard: dict[str, Column]
    shared: dict[str, Column]
    labels: Labels

    def error(self, pc: int, fault: int) -> TickError:
        return self.sites[pc].error(Fault(fault).error())
