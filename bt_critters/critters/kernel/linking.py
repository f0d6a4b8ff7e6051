"""Code for critters: the wiring that trees are assembled with, and a short cut for rule programs.

Lowering a whole tree takes milliseconds, and a mutant is born every few hundred turns. So each rule is
assembled alone, straight from its syntax, and a program is its rules end to end. The tests hold this equal
to the whole-tree route and to the Python back end.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.machine import opcodes as op
from bt_critters.compiler.machine.listing import ALL_VALUES, pack
from bt_critters.compiler.machine.program import Wiring
from bt_critters.critters.kernel import layout
from bt_critters.critters.rules.syntax import CONNECTIVES, Syntax
from bt_critters.critters.rules.words import PASS
from bt_critters.language.status import FAILURE

WIRING = Wiring(
    first_register=layout.CRITTER_CELLS,
    # PASS goes through its port, which notes that passes can no longer be skipped.
    readable={
        ("memory", slot): layout.FIRST_SLOT + slot for slot in range(layout.FIXED_SLOTS) if slot != PASS
    },
    writable={("last_rule",): layout.LAST_RULE},
    read_ports={**layout.SENSOR_PORTS, "memory": layout.READ_MEMORY, "pass": layout.PASSES_SPENT},
    write_ports={"memory": layout.WRITE_MEMORY, "pass": layout.COUNT_PASS},
    actions=layout.ACTION_NUMBERS,
)

# With one operand, x is 0, so a subtraction negates.
_OPCODES = {
    "+": op.ADD32, "-": op.SUB32, "negate": op.SUB32, "*": op.MUL32, "/": op.FLOORDIV32, "mod": op.MOD32,
    "<": op.LT, "<=": op.LE, "=": op.EQ, ">=": op.GE, ">": op.GT, "!=": op.NE,
    "mem": layout.READ_MEMORY, "random": op.RANDOM_BELOW, **layout.SENSOR_PORTS,
}  # fmt: skip
# An instruction's `next`, `jump`, `low` and `span`.
_Test = tuple[int, int, int, int]
_ONWARD = (1, 1, 0, ALL_VALUES)
_NOTHING = (op.ZERO, 0)
_SIZE = op.INSTRUCTION.itemsize
_FINISH = pack(op.FINISH, op.ANSWER, 0, 0, 1, 1, FAILURE, 0, ALL_VALUES)


class Fragment(NamedTuple):
    """A rule's code but for its last instruction, which depends on the rule's place in a program.

    `action` is that instruction's `b`, `k` and `low`, or None for a rule that starts another pass.
    """

    body: bytes
    action: tuple[int, int, int] | None
    registers: int
    digest: int


def assemble_rule(rule: Syntax) -> Fragment:
    condition, *commands = rule.parts
    code, taken = _Backwards(), None
    if commands and commands[-1].word != "update":
        action = commands.pop()
        amount = code.operand(action.parts[0], layout.CRITTER_CELLS) if action.parts else _NOTHING
        taken = (*amount, _order(action.word, forced=True))
    for update in reversed(commands):
        code.operate(layout.WRITE_MEMORY, update.parts[::-1], op.ANSWER, layout.CRITTER_CELLS)
    code.branch(condition, len(code.written) - 1, -1)
    return Fragment(b"".join(code.written[::-1]), taken, code.registers, hash(rule))


class _Backwards:
    """Writes a rule from its end to its start, so that every jump's target is already known.

    A target is an index in `written`: 0 is the rule's last instruction, and -1 is the next rule.
    Registers from `free` on may be used.
    """

    def __init__(self) -> None:
        self.written = [b""]
        self.registers = layout.CRITTER_CELLS

    def branch(self, condition: Syntax, yes: int, no: int) -> None:
        word, (left, right) = condition.word, condition.parts
        if word in CONNECTIVES:
            self.branch(right, yes, no)
            onward = len(self.written) - 1
            self.branch(left, *((onward, no) if word == "and" else (yes, onward)))
            return
        here = len(self.written)
        register, limit = _at_hand(right) or (None, 0)
        if register != op.ZERO:
            self.operate(
                _OPCODES[word],
                condition.parts,
                op.ANSWER,
                layout.CRITTER_CELLS,
                (here - yes, here - no, 1, 0),
            )
            return
        low, high = INT_MIN if word in ("<=", ">") else limit, INT_MAX if word in (">=", "<") else limit
        inside, outside = (yes, no) if word in ("=", "<=", ">=") else (no, yes)
        self.compute(left, op.ANSWER, layout.CRITTER_CELLS, (here - inside, here - outside, low, high - low))

    def compute(self, value: Syntax, result: int, free: int, test: _Test = _ONWARD) -> None:
        if _at_hand(value):
            self.operate(op.MOVE, (value,), result, free, test)
        else:
            self.operate(_OPCODES[value.word], value.parts, result, free, test)

    def operand(self, value: Syntax, free: int) -> tuple[int, int]:
        """Have `value` ready for the instruction last written, as its `b` and `k`."""
        if ready := _at_hand(value):
            return ready
        self.registers = max(self.registers, free + 1)
        self.compute(value, free, free)
        return free, 0

    def operate(
        self, code: int, operands: Sequence[Syntax], result: int, free: int, test: _Test = _ONWARD
    ) -> None:
        here, a = len(self.written), op.ZERO
        self.written.append(b"")
        b, k = self.operand(operands[-1], free + len(operands) - 1) if operands else _NOTHING
        if len(operands) == 2:
            a, constant = self.operand(operands[0], free)
            if constant:
                a, self.registers = free, max(self.registers, free + 1)
                self.compute(operands[0], a, a)
        onward, jump, low, span = test
        self.written[here] = pack(code, result, a, b, onward, jump, k, low, span)


def _at_hand(value: Syntax) -> tuple[int, int] | None:
    """A register and a constant whose sum is `value`, if it needs no instruction."""
    word = value.word
    if word == "number":
        return op.ZERO, value.value
    if word in ("negate", "mem") and (inner := value.parts[0]).word == "number":
        if word == "negate":
            return op.ZERO, -inner.value
        if register := WIRING.readable.get(("memory", inner.value)):
            return register, 0
    return None


def link(fragments: Sequence[Fragment]) -> bytes:
    end = sum(len(fragment.body) for fragment in fragments) // _SIZE + len(fragments)
    parts: list[bytes] = []
    pc = -1
    for number, (body, action, _, _) in enumerate(fragments, 1):
        pc += len(body) // _SIZE + 1
        if action:
            register, constant, order = action
            last = pack(op.PAUSE, op.ANSWER, 0, register, 0, number, constant, order, 0)
        else:
            last = pack(layout.NEXT_PASS, op.ANSWER, 0, 0, -pc, end - pc, number, 1, 0)
        parts += (body, last)
    return b"".join(parts) + _FINISH


def sensing(sensor: str, argument: int) -> bytes:
    """Code for a direct run, which leaves a sensor's reading in ANSWER."""
    return pack(layout.SENSOR_PORTS[sensor], op.ANSWER, 0, 0, 1, 1, argument, 0, ALL_VALUES) + _FINISH


def acting(action: str, amount: int, forced: bool) -> bytes:
    """Code for a direct run, which leaves an action's Status in ANSWER."""
    return pack(op.PAUSE, op.ANSWER, 0, 0, 1, 1, amount, _order(action, forced), 0) + _FINISH


def _order(action: str, forced: bool) -> int:
    return -1 - (2 * layout.ACTION_NUMBERS[action] + forced)
