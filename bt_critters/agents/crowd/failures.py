"""The errors that a crowd's members meet, kept until the others have finished."""

from __future__ import annotations

from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.plan import Site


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
