"""The Plan's values as instructions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal

from bt_critters.base.errors import FileError, Findings
from bt_critters.base.limits import INT_MAX, INT_MIN, MAX_TREE_PARTS
from bt_critters.compiler.columns import SCALARS, Labels, float_bits, lay_out, unsupported
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.listing import Instruction, Label, Listing
from bt_critters.compiler.machine.program import Wiring
from bt_critters.compiler.plan import Site
from bt_critters.compiler.requests import Argument, Register, Request, VariableItems
from bt_critters.compiler.values import (
    Cell,
    Const,
    Device,
    Lifetime,
    Op,
    Query,
    Value,
    Var,
    Watch,
    apply,
    article,
    coerce,
    lift,
)
from bt_critters.language.nodes import Definition, shared_key
from bt_critters.language.variables import BOOL, FLOAT, INT, NUMBERS, Type

_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_AGENT_REGISTERS = {"clock": op.CLOCK, "step": op.STEP}
_LIST_FOLDS = {"object_sum": "add", "float_sum": "float_add", "object_min": "min", "object_max": "max"}


class ValueCode(Listing):
    def __init__(
        self, site: Site, definition: Definition, wiring: Wiring, slots: int, temporaries: int
    ) -> None:
        super().__init__(site)
        self.wiring = wiring
        self._items_written = 0
        self.requests: list[Request] = []
        self.labels, findings = Labels(wiring.labels), Findings()
        self.blackboard = lay_out(definition.blackboard, self.labels, findings)
        self.shared = lay_out(definition.all_shared, self.labels, findings)
        fields = [lay_out(event.fields, self.labels, findings) for event in definition.events.values()]
        for variable, *_ in (it for each in (self.blackboard, self.shared, *fields) for it in each.values()):
            if not (variable.type in SCALARS or variable.type.item):
                message = f"a critter cannot hold `{variable.name}`, which is {article(variable.type)}"
                findings.add(FileError(variable.position, message, "it has only numbers, and its own senses"))
        findings.raise_errors()
        # For each queue's slot, its event's name.
        self.queues: dict[int, str] = {}
        self.first_slot = wiring.first_register
        self._first_temporary = self.first_slot + slots
        self.first_scratch = self.next_scratch = self.row_size = self._first_temporary + temporaries

    def scratch(self, of_type: Type) -> Register:
        self.next_scratch += 1
        self.row_size = max(self.row_size, self.next_scratch)
        return Register(self.next_scratch - 1, of_type)

    def register_of(self, value: Value) -> int | None:
        """The register that already holds `value`, if any."""
        if isinstance(value, Register):
            return value.number
        if isinstance(value, Cell):
            if value.type not in SCALARS and value.lifetime not in (Lifetime.ACTION, Lifetime.QUEUE):
                raise unsupported(f"keep {article(value.type)} here")
            return value.number + (
                self._first_temporary if value.lifetime is Lifetime.TICK else self.first_slot
            )
        if isinstance(value, Device):
            return self.wiring.readable.get(device_key(value))
        return _AGENT_REGISTERS.get(value.name) if isinstance(value, Op) else None

    def held(self, value: Value) -> Register:
        """`value` in a register."""
        if (number := self.register_of(value)) is not None:
            return Register(number, value.type)
        free = self.next_scratch
        last = self.compute(value)
        self.next_scratch = free
        register = self.scratch(value.type)
        last.dest = register.number
        return register

    def settled(self, value: Value) -> Const | Register:
        return value if isinstance(value, Const) else self.held(value)

    def argument(self, value: Value) -> Argument:
        if not value.type.item:
            return self.settled(value)
        items = [self.settled(item) for item in self.items(value)]
        if isinstance(source := value.value if isinstance(value, Watch) else value, Var):
            items = VariableItems(items)
            items.source = source
        return items

    def pause(self, request: Request) -> Instruction:
        pause = self.emit(op.PAUSE)
        pause.low = len(self.requests)
        self.requests.append(request)
        return pause

    def about_queue(self, kind: Literal["query", "drop"], queue: Value, *values: Value) -> Request:
        """The host keeps a queue's events, and keeps their number in its register."""
        assert isinstance(queue, Cell)
        arguments = tuple(map(self.argument, values))
        return Request(kind, self.site, arguments=arguments, message=(self.queues[queue.number], ""))

    def operate(self, code: int, operands: Sequence[Value]) -> Instruction:
        """The last operand is y, and may be an immediate; one before it is x."""
        a = self.held(operands[0]).number if len(operands) == 2 else op.ZERO
        if not operands:
            return self.emit(code)
        if isinstance(operands[-1], Const):
            return self.emit(code, a, op.ZERO, self._immediate(operands[-1]))
        return self.emit(code, a, self.held(operands[-1]).number)

    def _immediate(self, constant: Const) -> int:
        if isinstance(constant.value, str):
            return self.labels.number(constant.value)
        if constant.value is None:
            raise unsupported("use null")
        return float_bits(constant.value) if constant.type == FLOAT else int(constant.value)

    def compute(self, value: Value) -> Instruction:
        """Work out `value`. The caller says where the last instruction puts it, or how it branches."""
        if isinstance(value, Const) or self.register_of(value) is not None:
            return self.operate(op.MOVE, [value])
        if isinstance(value, Op):
            return self._operation(value)
        if isinstance(value, Device):
            return self.operate(self.port(self.wiring.read_ports, value.name), value.arguments)
        if isinstance(value, Watch):
            watched = self.settled(value.value)
            self.pause(Request("note", self.site, arguments=(watched,), event=value.event))
            return self.compute(watched)
        if value.type not in SCALARS:
            raise unsupported(f"work with {article(value.type)} here")
        if isinstance(value, Var):
            return self.access(value, None, None)
        assert isinstance(value, Query)
        arguments = tuple(map(self.argument, value.arguments))
        request = Request("query", self.site, value.leaf, arguments, value.keywords, result=value.type)
        self.pause(request._replace(is_compared=value.is_compared))
        return self.emit(op.MOVE, b=op.ANSWER)

    def port(self, ports: Mapping[str, int], name: str) -> int:
        if name not in ports:
            raise ValueFault(f"a critter's `{name}` needs Critter World", "add this tree to a CritterWorld")
        return ports[name]

    def access(self, variable: Var, index: Value | None, stored: Register | None) -> Instruction:
        """Load a variable or one of its items, or store to it."""
        name = variable.variable.name
        cells = (
            self.shared[shared_key(variable.group, name)] if variable.shared else self.blackboard[name]
        ).cells
        code = (op.LOAD_SHARED if variable.shared else op.LOAD) + (stored is not None)
        a = op.ZERO if stored is None else stored.number
        if index is None:
            return self.emit(code, a, k=cells.start)
        if isinstance(index, Const) and -len(cells) <= index.value < len(cells):
            return self.emit(code, a, k=cells[index.value])
        return self.emit(code, a, self._bounded(index, len(cells)).number, cells.start)

    def _bounded(self, index: Value, length: int) -> Register:
        check, register = self.operate(op.INDEX, [index, lift(length)]), self.scratch(INT)
        check.dest = register.number
        return register

    def items(self, value: Value) -> list[Value]:
        """A list's items. Those of a variable are not read until they are used."""
        if isinstance(value, Watch):
            watched = [self.settled(item) for item in self.items(value.value)]
            self.pause(Request("note", self.site, arguments=(watched,), event=value.event))
            return list(watched)
        if isinstance(value, Var) and value.type.item:
            self._items_written += value.type.length or 0
            if self._items_written > MAX_TREE_PARTS:
                raise unsupported(f"write out lists past the limit of {MAX_TREE_PARTS:,} items in all")
            return [
                Op("index", (value, lift(index)), value.type.item) for index in range(value.type.length or 0)
            ]
        if isinstance(value, Op) and value.name == "list":
            return [self.settled(item) for item in value.arguments]
        if isinstance(value, Op) and value.name == "convert" and value.type.item:
            return [coerce(item, value.type.item) for item in self.items(value.arguments[0])]
        raise unsupported("work out a list" if value.type.item else f"look inside {article(value.type)}")

    def _operation(self, value: Op) -> Instruction:
        name, arguments = value.name, value.arguments
        if name in ("and", "or", "if", "not", "truth", "idle", "contains"):
            return self.compute(self._chosen(value))
        if name == "index":
            return self._item(*arguments)
        if name == "queued":
            return self.compute(arguments[0])
        if name == "event_field" and value.type in SCALARS:
            self.pause(self.about_queue("query", *arguments)._replace(result=value.type))
            return self.emit(op.MOVE, b=op.ANSWER)
        if name == "len":
            return self.compute(lift(len(self.items(arguments[0]))))
        if name in _LIST_FOLDS:
            return self.compute(self._folded(_LIST_FOLDS[name], self.items(arguments[0]), value.type))
        if name == "bind":
            self.compute(arguments[1]).dest = self.held(arguments[0]).number
        if name in ("bind", "bool_to_int"):
            return self.compute(arguments[0])
        types = {argument.type for argument in arguments}
        if not hasattr(op, name.upper()) or not types <= set(SCALARS if name in ("eq", "ne") else NUMBERS):
            others = sorted(str(other) for other in types if other not in NUMBERS)
            raise unsupported(f"do this with {others[0]} values" if others else f"use `{name}`")
        is_generic = name in _MIRRORED or name in ("min", "max")
        return self.operate(
            getattr(op, f"FLOAT_{name.upper()}" if is_generic and FLOAT in types else name.upper()), arguments
        )

    def _chosen(self, value: Op) -> Register:
        """The value of an operation that needs branches."""
        result, end, yes, no = self.scratch(value.type), Label(), Label(), Label()
        if value.name in ("and", "or"):
            for part in value.arguments[:-1]:
                self.compute(part).dest, onward = result.number, Label()
                self.branch(result, *((onward, end) if value.name == "and" else (end, onward)))
                self.mark(onward)
            self.compute(value.arguments[-1]).dest = result.number
        else:
            test, if_true, if_false = (
                value.arguments if value.name == "if" else (value, lift(True), lift(False))
            )
            self.branch(test, yes, no)
            for label, outcome in ((yes, if_true), (no, if_false)):
                self.mark(label)
                last = self.compute(outcome)
                last.dest, last.next = result.number, end
        self.mark(end)
        return result

    def _item(self, items: Value, index: Value) -> Instruction:
        if isinstance(items, Var) and items.type.item:
            return self.access(items, index, None)
        choices = self.items(items)
        position, result = self._bounded(index, len(choices)), self.scratch(items.type.item or INT)
        for number, choice in enumerate(choices):
            take, skip = Label(), Label()
            self.compute(position).branch(number, number, take, skip)
            self.mark(take)
            self.compute(choice).dest = result.number
            self.mark(skip)
        return self.compute(result)

    def _folded(self, name: str, items: list[Value], of_type: Type) -> Register:
        if name.endswith("add"):
            items = [coerce(lift(0), of_type), *items]
        elif not items:
            raise ValueFault(f"an empty list has no {name}", "give it an item")
        total = self.scratch(of_type)
        self.compute(items[0]).dest = total.number
        for item in items[1:]:
            self.compute(apply(name, of_type, total, item)).dest = total.number
            self.next_scratch = total.number + 1
        return total

    def branch(self, condition: Value, yes: Label, no: Label) -> None:
        name, arguments = (condition.name, condition.arguments) if isinstance(condition, Op) else ("", ())
        if name == "truth":
            self.branch(arguments[0], yes, no)
        elif name in ("not", "idle"):
            self.branch(arguments[0], no, yes)
        elif name in ("and", "or"):
            for part in arguments[:-1]:
                onward, free = Label(), self.next_scratch
                self.branch(part, *((onward, no) if name == "and" else (yes, onward)))
                self.mark(onward)
                self.next_scratch = free
            self.branch(arguments[-1], yes, no)
        elif name == "contains":
            self._branch_on_membership(self.settled(arguments[0]), self.items(arguments[1]), yes, no)
        elif name in _MIRRORED and arguments[0].type in (BOOL, INT) and Const in map(type, arguments):
            left, right = arguments
            if isinstance(left, Const):
                name, left, right = _MIRRORED[name], right, left
            assert isinstance(right, Const)
            self._branch_on_range(name, left, right, yes, no)
        elif condition.type.item:
            self.branch(lift(bool(self.items(condition))), yes, no)
        else:
            self.compute(condition != 0.0 if condition.type == FLOAT else condition).branch(0, 0, no, yes)

    def _branch_on_range(self, name: str, value: Value, limit: Const, yes: Label, no: Label) -> None:
        bound = self._immediate(limit)
        low = INT_MIN if name in ("le", "gt") else bound
        high = INT_MAX if name in ("ge", "lt") else bound
        self.compute(value).branch(low, high, *((yes, no) if name in ("eq", "le", "ge") else (no, yes)))

    def _branch_on_membership(self, wanted: Value, items: list[Value], yes: Label, no: Label) -> None:
        for item in items:
            onward, free = Label(), self.next_scratch
            self.branch(wanted == item, yes, onward)
            self.mark(onward)
            self.next_scratch = free
        self.emit(op.MOVE).next = no


def device_key(device: Device) -> tuple[str | int, ...]:
    return (
        device.name,
        *(argument.value if isinstance(argument, Const) else "?" for argument in device.arguments),
    )
