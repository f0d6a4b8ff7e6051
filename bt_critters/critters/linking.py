"""Code for critters: the wiring that trees are assembled with, and a short cut for rule programs.

Lowering a whole tree takes milliseconds, which is too slow for every mutant. So each rule is assembled alone,
with relative jumps, and a program is its rules end to end. The tests hold this equal to the whole-tree route.
"""

from __future__ import annotations

import struct
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from bt_critters.compiler.functions import BUILTINS
from bt_critters.compiler.plan import Plan
from bt_critters.compiler.planner import make_plan
from bt_critters.compiler.values import Const, Device, Value, arithmetic, compare, logical
from bt_critters.critters import layout as at
from bt_critters.formats.rule_syntax import CONNECTIVES, Syntax
from bt_critters.machine import opcodes as op
from bt_critters.machine.listing import ALL_VALUES, Label
from bt_critters.machine.program import Wiring
from bt_critters.machine.value_code import ValueCode
from bt_critters.model.critter_language import PASS
from bt_critters.model.nodes import Definition, Node
from bt_critters.model.status import FAILURE
from bt_critters.model.variables import INT
from bt_critters.nodes import STANDARD_KINDS

WIRING = Wiring(
    first_register=at.CRITTER_CELLS,
    # PASS goes through its port, which notes that passes can no longer be skipped.
    readable={("memory", slot): at.FIRST_SLOT + slot for slot in range(at.FIXED_SLOTS) if slot != PASS},
    writable={("last_rule",): at.LAST_RULE},
    read_ports={
        "nearby": at.NEARBY,
        "ahead": at.AHEAD,
        "smell": at.SMELL,
        "memory": at.READ_MEMORY,
        "pass": at.PASSES_SPENT,
    },
    write_ports={"memory": at.WRITE_MEMORY, "pass": at.COUNT_PASS},
    actions=at.ACTION_NUMBERS,
)

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "mod": "mod"}
_COMPARISONS = {"<": "lt", "<=": "le", "=": "eq", ">=": "ge", ">": "gt", "!=": "ne"}
# The fields of op.INSTRUCTION: op, dest, a, b, next, jump, k, low, span.
_pack = struct.Struct("4I2i2qQ").pack
_SIZE = op.INSTRUCTION.itemsize
_FINISH = _pack(op.FINISH, op.ANSWER, 0, 0, 1, 1, FAILURE, 0, ALL_VALUES)


class Fragment(NamedTuple):
    """A rule's code but for its last instruction, which depends on the rule's place in a program.

    `action` is that instruction's `b`, `k` and `low`, or None for a rule that starts another pass.
    """

    body: bytes
    action: tuple[int, int, int] | None
    registers: int


def assemble_rule(rule: Syntax) -> Fragment:
    code = ValueCode(_blank_plan(), WIRING)
    condition, *commands = rule.parts
    applies, next_rule = Label(), Label()
    code.branch(_value(condition), applies, next_rule)
    code.mark(applies)
    action = commands.pop() if commands and commands[-1].word != "update" else None
    for update in commands:
        code.next_scratch = code.first_scratch
        code.operate(at.WRITE_MEMORY, [_value(update.parts[1]), _value(update.parts[0])])
    code.next_scratch = code.first_scratch
    last = code.operate(op.PAUSE, [_value(part) for part in action.parts] if action else [])
    code.mark(next_rule)
    taken = action and (last.b, last.k, _order(action.word, forced=True))
    return Fragment(code.encode().tobytes()[:-_SIZE], taken, code.row_size)


def link(fragments: Sequence[Fragment]) -> bytes:
    end = sum(len(fragment.body) for fragment in fragments) // _SIZE + len(fragments)
    parts, pc = [], -1
    for number, (body, action, _) in enumerate(fragments, 1):
        pc += len(body) // _SIZE + 1
        if action:
            register, constant, order = action
            last = _pack(op.PAUSE, op.ANSWER, 0, register, 0, number, constant, order, 0)
        else:
            last = _pack(at.NEXT_PASS, op.ANSWER, 0, 0, -pc, end - pc, number, 1, 0)
        parts += (body, last)
    return b"".join(parts) + _FINISH


def sensing(port: int, argument: int) -> bytes:
    """An errand that leaves a port's reading in ANSWER."""
    return _pack(port, op.ANSWER, 0, 0, 1, 1, argument, 0, ALL_VALUES) + _FINISH


def acting(action: str, amount: int, forced: bool) -> bytes:
    """An errand that leaves an action's Status in ANSWER."""
    return _pack(op.PAUSE, op.ANSWER, 0, 0, 1, 1, amount, _order(action, forced), 0) + _FINISH


def _order(action: str, forced: bool) -> int:
    return -1 - (2 * at.ACTION_NUMBERS[action] + forced)


def _value(node: Syntax) -> Value:
    word = node.word
    if word == "number":
        return Const(node.value, INT)
    parts = [_value(part) for part in node.parts]
    if word in _COMPARISONS:
        return compare(_COMPARISONS[word], *parts)
    if word in _ARITHMETIC:
        return arithmetic(_ARITHMETIC[word], parts[0], parts[1], wrap32=True)
    if word in CONNECTIVES:
        return logical(word, parts)
    if word == "negate":
        return arithmetic("mul", parts[0], Const(-1, INT), wrap32=True)
    if word == "random":
        return BUILTINS["random"].build(*parts)
    return Device("memory" if word == "mem" else word, tuple(parts))


@cache
def _blank_plan() -> Plan:
    return make_plan(Definition("", Node(STANDARD_KINDS["success"], {})), numeric=True)
