"""The errors that a crowd's members meet, kept until the others have finished."""

from __future__ import annotations

from collections.abc import Mapping

from bt_critters.agents.crowd.device import DOES_NOT_FIT, NOT_A_STATUS, READ_ONLY, WOULD_ROUND
from bt_critters.agents.rows.arrays import ROUNDING_FIX, Array
from bt_critters.base.errors import TickError
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.machine.program import Program
from bt_critters.compiler.plan import Site

STATUS_FIX = "return bools, or statuses such as np.where(done, bt.SUCCESS, bt.RUNNING)"

_COLUMN_FAULTS = {
    READ_ONLY: ("the host's column `{name}` is read-only", "pass a writable array"),
    DOES_NOT_FIT: (
        "the value does not fit the host's column `{name}`, of {dtype}",
        "use a wider dtype, or clamp() the value",
    ),
    WOULD_ROUND: (
        "the value would be rounded in the host's column `{name}`, of {dtype}",
        ROUNDING_FIX,
    ),
}


class Failures:
    """The errors met in one call. The other members carry on, and the lowest id's is raised at the end."""

    def __init__(self) -> None:
        self._error: Exception | None = None
        self._member = self._count = 0

    def add(self, error: Exception, member: int, count: int = 1) -> None:
        if self._error is None or member < self._member:
            self._error, self._member = error, member
        self._count += count

    def add_at(self, site: Site, error: Exception, member: int, count: int = 1) -> None:
        if isinstance(error, ValueFault):
            error = site.error(error)
        else:
            point_at(site, error, error.__traceback__)
        self.add(error, member, count)

    def take(self) -> Exception | None:
        if (error := self._error) is not None:
            others = f"; {self._count - 1:,} more met errors" if self._count > 1 else ""
            error.add_note(f"in member {self._member} of the crowd{others}")
            self._error, self._count = None, 0
        return error


def kernel_error(
    program: Program, pc: int, fault: int, detail: int, arrays: Mapping[str, Array]
) -> TickError:
    """A fault that the kernel noted. `detail` is the leaf's answer, or the cell that was being written."""
    site = program.sites[pc]
    if fault == NOT_A_STATUS:
        return site.error(ValueFault(f"the leaf answered {detail}, which is not a status", STATUS_FIX))
    if fault not in _COLUMN_FAULTS:
        return program.error(pc, fault)
    name = next(name for name, column in program.blackboard.items() if detail in column.cells)
    message, fix = _COLUMN_FAULTS[fault]
    return site.error(ValueFault(message.format(name=name, dtype=arrays[name].dtype), fix))
