"""The code that a crowd runs: its program, followed by the tracing one while any member is traced."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from bt_critters.agents.crowd import kernel
from bt_critters.agents.rows.requests import with_lists_replaced
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.assembler import assemble
from bt_critters.compiler.machine.program import Program, Request, Wiring
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.language.status import Status

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree

_VECTORIZED = {"call": kernel.PARK_CALL, "query": kernel.PARK_QUERY, "start": kernel.SKIP}
_COMPILED: WeakKeyDictionary[Tree, tuple[Plan, CrowdCode]] = WeakKeyDictionary()


class CrowdCode:
    """`labels` are those already in use, which keep their numbers.

    Both programs have the same slots. Their requests are numbered in one series, and a traced member waits
    at the twin of its request, so that a vectorized leaf is called for it together with the others.
    """

    def __init__(self, tree: Tree, labels: Iterable[str] = (), tracing: bool = False) -> None:
        self.program = _compile(tree, labels, False)
        self.traced = _compile(tree, self.program.labels, True) if tracing else None
        programs = [self.program, self.traced] if self.traced else [self.program]
        self.program.labels.update(programs[-1].labels)
        self.row_size = max(program.row_size for program in programs)
        self.requests = [(program, request) for program in programs for request in program.requests]
        self.instructions = np.concatenate([program.code for program in programs], dtype=op.INSTRUCTION)
        self.traced_start = len(self.program.code) if tracing else 0
        self.stops = np.zeros(len(self.requests), kernel.STOP)
        for pc in np.flatnonzero(self.instructions["op"] == op.PAUSE).tolist():
            if pc >= len(self.program.code):
                self.instructions["low"][pc] += len(self.program.requests)
            self._describe_stop(int(self.instructions["low"][pc]), pc)
        if self.traced:
            self._pair_twins(self.traced)

    def locate(self, pc: int) -> tuple[Program, int]:
        if self.traced and pc >= self.traced_start:
            return self.traced, pc - self.traced_start
        return self.program, pc

    def _describe_stop(self, number: int, pc: int) -> None:
        request = self.requests[number][1]
        if request.leaf is None:
            kind = kernel.HALT if request.kind == "halt" else kernel.NOTE
        else:
            kind = _VECTORIZED[request.kind] if request.leaf.style is Style.VECTORIZED else kernel.ASK
        onward = [self._past_tests(pc + 1, status) for status in Status] if kind == kernel.PARK_CALL else 0
        self.stops[number] = kind, pc, op.ANSWER if request.slot is None else request.slot, number, onward

    def _past_tests(self, pc: int, status: int) -> int:
        """Follow the instructions after a call that only branch on its answer."""
        while True:
            code, dest, _, source, inside, outside, added, low, span = self.instructions[pc].item()
            if (code, dest, source, added) != (op.MOVE, op.ANSWER, op.ANSWER, 0):
                return pc
            pc += inside if low <= status <= low + span else outside

    def _pair_twins(self, traced: Program) -> None:
        alike: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for number in np.flatnonzero(self.stops["kind"] <= kernel.HALT).tolist():
            program, request = self.requests[number]
            alike[_likeness(request)][program is traced].append(number)
        for plain, recorded in alike.values():
            if len(plain) == len(recorded):
                self.stops["twin"][plain + recorded] = recorded + plain


def code_of(tree: Tree) -> CrowdCode:
    """The code that a new crowd starts with, which is compiled once for each version of a tree."""
    plan, code = _COMPILED.get(tree, (None, None))
    if code is None or plan is not tree.plan:
        _COMPILED[tree] = tree.plan, (code := CrowdCode(tree))
    return code


def _likeness(request: Request) -> Hashable:
    return request.kind, request.site.place.index, request.leaf, len(request.arguments), request.result


def _compile(tree: Tree, labels: Iterable[str], tracing: bool) -> Program:
    plan = make_plan(tree.definition, tree.host, numeric=True, tracing=tracing)
    if any(leaf.style is Style.UNBOUND for leaf in plan.leaves.values()):
        tree.require_leaves()
    return assemble(with_lists_replaced(plan), Wiring(labels=tuple(labels)))
