"""Serving the machine's pauses with ordinary Python leaves, for one member of a crowd or one critter.

`row` is the member's registers; a slice of a memoryview is the fastest. `actions` holds its running
generators and Actions by the Plan's slot number, and starts empty. `agent` is what the leaves are passed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from bt_critters.compiler import life_cycle
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.operations import OPERATIONS
from bt_critters.compiler.values import Const
from bt_critters.machine.opcodes import ANSWER
from bt_critters.machine.program import Argument, Program, Request
from bt_critters.model.status import RUNNING, Status
from bt_critters.model.variables import BOOL, OBJECT, Type

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Row = memoryview | NDArray[Any]

Item = TypeVar("Item")


def read_argument(program: Program, argument: Argument, row: Row) -> Any:
    if isinstance(argument, Const):
        return argument.value
    if isinstance(argument, list):
        return [read_argument(program, item, row) for item in argument]
    return program.decode(row[argument.number], argument.type)


def split_keywords(request: Request, values: Sequence[Item]) -> tuple[Sequence[Item], dict[str, Item]]:
    """A request's argument values, as those to pass by position and those to pass by name."""
    if not request.keywords:
        return values, {}
    count = len(values) - len(request.keywords)
    return values[:count], dict(zip(request.keywords, values[count:], strict=True))


def serve(program: Program, request: Request, agent: Any, row: Row, actions: Any) -> None:
    """Carry out any request but a note, leaving `row` ready to resume. Errors name the author's node."""
    leaf = request.leaf
    try:
        if leaf is None:
            halt_one(program, agent, row, actions, int(row[ANSWER]))
            return
        # This runs for each member and leaf, so the common cases make no calls.
        values: Any = []
        for item in request.arguments:
            values.append(item.value if type(item) is Const else read_argument(program, item, row))
        values, named = split_keywords(request, values) if request.keywords else (values, {})
        if request.slot is not None:
            slot = request.slot - program.first_slot
            try:
                if request.kind == "call":
                    row[ANSWER] = _continue(leaf, agent, actions, slot, values, named)
                elif leaf.style is Style.CLASS:
                    actions[slot] = life_cycle.begin(leaf, agent, *values, **named)
                else:
                    actions[slot] = leaf.target(agent, *values, **named)
            finally:
                if actions.get(slot, life_cycle.IDLE) is life_cycle.IDLE:
                    actions.pop(slot, None)
                    row[request.slot] = 0
        elif request.result is None:
            answer = leaf.target(agent, *values, **named)
            row[ANSWER] = answer if type(answer) is Status else life_cycle.to_status(answer)
        else:
            leading = () if leaf.style is Style.PURE else (agent,)
            value = leaf.target(*leading, *values, **named)
            row[ANSWER] = program.encode(_as_result(leaf, value, request.result), request.result)
    except ValueFault as fault:
        raise request.site.error(fault) from None
    except Exception as error:
        point_at(request.site, error, error.__traceback__)
        raise


def halt_all(program: Program, agent: Any, row: Row, actions: Any) -> None:
    """As `Agent.halt`: every running action is halted, even if one's clean-up raises."""
    failure: Exception | None = None
    for slot in sorted(actions):
        try:
            halt_one(program, agent, row, actions, program.first_slot + slot)
        except Exception as error:
            point_at(program.plan.actions[slot].site, error, error.__traceback__)
            failure = failure or error
    for slot in program.plan.spans[0].slots:
        row[program.first_slot + slot] = 0
    if failure:
        raise failure


def is_truth_test(leaf: Leaf, result: Type) -> bool:
    """Whether a query stands where any value will do, as in `check: enemies_near()`."""
    return result == BOOL and leaf.returns == OBJECT


def _as_result(leaf: Leaf, value: Any, result: Type) -> Any:
    if is_truth_test(leaf, result):
        return bool(value)
    try:
        return OPERATIONS["convert"](value, result)
    except ValueFault as fault:
        if leaf.returns != OBJECT:
            raise
        fix = f"return a {result}, or annotate `{leaf.name}` with `-> bool`, `int`, `float` or `str`"
        raise ValueFault(fault.message, fix) from None


def _continue(
    leaf: Leaf, agent: Any, actions: Any, slot: int, positional: Sequence[Any], named: dict[str, Any]
) -> Status:
    if leaf.style is Style.GENERATOR:
        return life_cycle.advance(actions, slot)
    answer = actions[slot].update(agent, *positional, **named)
    return RUNNING if answer is RUNNING else life_cycle.end(agent, actions, slot, answer)


def halt_one(program: Program, agent: Any, row: Row, actions: Any, register: int) -> None:
    row[register] = 0
    try:
        life_cycle.halt_action(agent, actions, register - program.first_slot)
    finally:
        del actions[register - program.first_slot]
