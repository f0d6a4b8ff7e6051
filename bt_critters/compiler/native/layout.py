"""Where a tree's state and variables lie in a crowd, and the numbers that all its machine code agrees on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from itertools import accumulate
from typing import NamedTuple

from bt_critters.base.errors import FileError, Findings
from bt_critters.compiler.columns import Column, Labels, form_of, lay_out
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf
from bt_critters.compiler.native.cells import byte_size
from bt_critters.compiler.native.outside import ContextPath, Shape
from bt_critters.compiler.plan import Plan, Site
from bt_critters.compiler.requests import Request
from bt_critters.compiler.values import Cell, Lifetime
from bt_critters.language.variables import AGENT, BOOL, FLOAT

# A fault; or what makes the error from the header's DETAIL and LINE.
Cause = ValueFault | Callable[[int, int], Exception]


class SlotPlace(NamedTuple):
    """A slot's cells in a member's row of bytes. The actions come first, so each is at its own number."""

    offset: int
    dtype: str
    length: int


class Layout:
    """`labels` are those already in use, which keep their numbers.

    The rest grows as code is written. Code that traces, or that suits other columns, asks the same things
    under the same numbers, so a member that one has parked can be served together with those of another.
    """

    def __init__(self, plan: Plan, labels: Iterable[str], findings: Findings) -> None:
        self.plan, self.labels = plan, Labels(labels)
        self.blackboard = lay_out(plan.definition.blackboard, self.labels, findings)
        # The groups' cells are numbered in one series.
        self.groups: dict[str, dict[str, Column]] = {}
        self.shared_size = 0
        for name, variables in plan.definition.all_groups.items():
            self.groups[name] = lay_out(variables, self.labels, findings, self.shared_size)
            self.shared_size += sum(len(column.cells) for column in self.groups[name].values())
        self.events = {
            name: lay_out(event.fields, self.labels, findings)
            for name, event in plan.definition.events.items()
        }
        for field in (it.variable for fields in self.events.values() for it in fields.values()):
            if field.type.item:
                fix = "send its items as separate fields"
                findings.add(
                    FileError(field.position, f"in a crowd, an event's `{field.name}` cannot be a list", fix)
                )
        self.column_numbers = {name: number for number, name in enumerate(self.blackboard)}
        shapes = [_shape(slot, len(plan.places[slot.place].children)) for slot in plan.slots]
        self.offsets = [0, *accumulate(byte_size(dtype) * count for dtype, count in shapes)]
        self.slots = [SlotPlace(offset, *shape) for offset, shape in zip(self.offsets, shapes, strict=False)]
        self.row_size = self.offsets[-1]
        self.requests: list[Request] = []
        self.faults: list[tuple[Site, Cause]] = []
        # The rows that are needed in the header's ARGUMENTS and FRAMES.
        self.arguments = self.frame_size = 0
        # What the code asks of a space, and the leaves through which it reaches single agents there.
        held = (self.blackboard, *self.groups.values(), *self.events.values())
        self.uses_space = any(it.variable.type == AGENT for columns in held for it in columns.values())
        self.searches = False
        self.read_of_others: set[str] = set()
        self.sent_to_others: set[str] = set()
        self.own_leaves: dict[Hashable, Leaf] = {}
        self._outside: dict[tuple[ContextPath, Shape], int] = {}
        self._numbers: dict[Hashable, int] = {}

    def bytes_of(self, slots: range) -> range:
        return range(self.offsets[slots.start], self.offsets[slots.stop])

    def outside_place(self, path: ContextPath, shape: Shape) -> int:
        """Where in the header's OUTSIDE a value of the host's goes."""
        return self._outside.setdefault((path, shape), sum(held.size for _, held in self._outside))

    def number(self, request: Request, key: Hashable) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.requests)
            self.requests.append(request)
        return self._numbers[key]


def _shape(slot: Cell, children: int) -> tuple[str, int]:
    """A pointer is given room to step past its last child. A queue is kept in its event's inbox."""
    if slot.lifetime is Lifetime.ACTION or 0 < slot.pointer < 255 or (slot.is_mark and children < 255):
        return "uint8", 1
    if slot.lifetime is Lifetime.QUEUE:
        return "uint8", 0
    cell, count = form_of(slot.type) or (BOOL, 1)
    return "bool" if cell == BOOL else "float64" if cell == FLOAT else "int64", count or 1
