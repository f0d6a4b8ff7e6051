"""From a Plan to a Program for the machine. Needs NumPy, but not Numba."""

from __future__ import annotations

import numpy as np

from bt_critters.base.collector import without_collection
from bt_critters.base.errors import FileError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.flattening import flattened
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.listing import Instruction, Label
from bt_critters.compiler.machine.program import BranchCode, Program, Wiring
from bt_critters.compiler.machine.value_code import ValueCode, device_key
from bt_critters.compiler.plan import (
    Act,
    Assign,
    Branch,
    Call,
    Drop,
    Exit,
    Finish,
    Halt,
    Jump,
    Note,
    Plan,
    Rescue,
    Run,
    Send,
    Site,
    Start,
    Statement,
)
from bt_critters.compiler.requests import Request
from bt_critters.compiler.values import Device, Op, Value, Var, lift
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS


@without_collection()
def assemble(plan: Plan, wiring: Wiring | None = None) -> Program:
    """`plan` must have been made with `numeric=True`. What the machine cannot do is refused by name."""
    plan = flattened(plan)
    code = _Assembler(plan, wiring or Wiring())
    try:
        code.write()
    except ValueFault as fault:
        raise FileError(code.site.position, f"{code.site.description}: {fault.message}", fault.fix) from None
    sites = [instruction.site for instruction in code.instructions]
    branches = [
        BranchCode(branch, start, stop, code.places[branch.targets[0]], code.places[branch.targets[1]])
        for branch, start, stop in code.branches
    ]
    return Program(
        plan,
        np.frombuffer(bytearray(code.encode()), op.INSTRUCTION),
        sites,
        code.requests,
        branches,
        code.first_slot,
        code.row_size,
        code.blackboard,
        code.shared,
        code.labels,
    )


class _Assembler(ValueCode):
    def __init__(self, plan: Plan, wiring: Wiring) -> None:
        super().__init__(Site(plan.places[0]), plan.definition, wiring, len(plan.slots), plan.temporaries)
        self.branches: list[tuple[Branch, int, int]] = []
        self._plan, self.queues = plan, {queue.number: name for name, queue in plan.queues.items()}
        self._tables: dict[tuple[int, int], tuple[Label, list[range]]] = {}

    def write(self) -> None:
        for block in self._plan.blocks:
            self.mark(block)
            for statement in block.statements:
                self.site, self.next_scratch = statement.site, self.first_scratch
                self._statement(statement)
            self.next_scratch = self.first_scratch
            self._exit(block.exit)
        for label, ranges in self._tables.values():
            self.mark(label)
            self.emit(op.MOVE).low = len(ranges)
            for slots in ranges:
                self.emit(op.MOVE, k=self._packed(slots))

    def _statement(self, statement: Statement) -> None:
        match statement:
            case Assign(target=target, value=value):
                self._assign(target, value)
            case Drop(queue=queue, count=count):
                self.pause(self.about_queue("drop", queue, count))
            case Send(event=sent, values=values, to=to):
                if isinstance(to, Value):
                    raise ValueFault("a critter cannot hold an agent", "make `to` a group, or use a leaf")
                fields = tuple(map(self.argument, values))
                self.pause(Request("send", self.site, arguments=fields, message=(sent.name, to or "")))
            case Halt():
                self._halt(statement)
            case Note(event=event, value=noted):
                self.pause(
                    Request(
                        "note",
                        self.site,
                        arguments=() if noted is None else (self.argument(noted),),
                        event=event,
                    )
                )
            case Start(leaf=leaf, keywords=keywords):
                arguments, slot = (
                    tuple(map(self.argument, statement.arguments)),
                    self.held(statement.slot).number,
                )
                self.emit(op.MOVE, k=1).dest = slot
                self.pause(Request("start", self.site, leaf, arguments, keywords, slot))

    def _assign(self, target: Value, value: Value) -> None:
        if isinstance(target, Device):
            register = self.wiring.writable.get(device_key(target))
            if register is None:
                self.operate(self.port(self.wiring.write_ports, target.name), [value, *target.arguments])
            else:
                self.compute(value).dest = register
        elif isinstance(target, Var) and target.type.item:
            items = self.items(value)
            if len(items) != target.type.length:
                message = f"on the machine, `{target.variable.name}` always has {target.type.length} items"
                raise ValueFault(message, "assign a list of that length, or change its default")
            free = self.next_scratch
            for index, item in enumerate(items):
                self.access(target, lift(index), self.held(item))
                self.next_scratch = free
        elif isinstance(target, Var):
            self.access(target, None, self.held(value))
        elif isinstance(target, Op) and isinstance(variable := target.arguments[0], Var):
            self.access(variable, target.arguments[1], self.held(value))
        else:
            register = self.held(target.arguments[0] if isinstance(target, Op) else target).number
            self.compute(value).dest = register

    def _halt(self, halt: Halt) -> None:
        first, last = (self._plan.spans[halt.places[end].index] for end in (0, -1))
        if last.actions.stop > first.actions.start:
            search, found, done = Label(), Label(), Label()
            self.mark(search)
            self._on_range(op.FIND, halt, 0).branch(0, 0, done, found)
            self.mark(found)
            self.pause(Request("halt", self.site)).b = op.ANSWER
            self.go_to(search)
            self.mark(done)
        if last.slots.stop > first.slots.start and not halt.actions_only:
            if halt.pointer is None and len(first.slots) == 1:
                self.emit(op.MOVE).dest = self.first_slot + first.slots.start
            else:
                self._on_range(op.CLEAR, halt, 1)

    def _on_range(self, code: int, halt: Halt, part: int) -> Instruction:
        """Apply an operation to the actions (`part` 0) or the slots (1) of the place to halt."""
        first = halt.places[0].index
        if halt.pointer is None:
            return self.emit(code, k=self._packed(self._plan.spans[first][part]))
        if (first, part) not in self._tables:
            self._tables[first, part] = (
                Label(),
                [self._plan.spans[place.index][part] for place in halt.places],
            )
        self.operate(op.TABLE, [halt.pointer]).jump = self._tables[first, part][0]
        return self.emit(code, b=op.ANSWER)

    def _packed(self, slots: range) -> int:
        return (self.first_slot + slots.start) | (self.first_slot + slots.stop) << 32

    def _exit(self, way_out: Exit) -> None:
        if isinstance(way_out, Finish):
            self.emit(op.FINISH, k=way_out.status)
        elif isinstance(way_out, Jump):
            self.go_to(way_out.targets[0])
        elif isinstance(way_out, Branch):
            self.site, start = way_out.site, len(self.instructions)
            self.branch(way_out.condition, *way_out.targets)
            self.branches.append((way_out, start, len(self.instructions)))
        else:
            assert not isinstance(way_out, Run | Rescue)
            self.site = way_out.site
            self._ask_host(way_out)
            finished = Label()
            self.emit(op.MOVE, b=op.ANSWER).branch(RUNNING, RUNNING, way_out.targets[RUNNING], finished)
            self.mark(finished)
            self.emit(op.MOVE, b=op.ANSWER).branch(
                SUCCESS, SUCCESS, way_out.targets[SUCCESS], way_out.targets[FAILURE]
            )

    def _ask_host(self, call: Call | Act) -> None:
        if isinstance(call, Act):
            number = self.port(self.wiring.actions, call.action)
            self.operate(op.PAUSE, call.arguments).low = -1 - (2 * number + call.forced)
        else:
            slot = None if call.slot is None else self.held(call.slot).number
            arguments = tuple(map(self.argument, call.arguments))
            self.pause(Request("call", self.site, call.leaf, arguments, call.keywords, slot))
