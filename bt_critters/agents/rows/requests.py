"""Serving requests with ordinary Python leaves, for one member of a crowd or one critter.

`actions` holds its running generators and Actions by the Plan's slot number, and starts empty. `agent` is
what the leaves are passed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from bt_critters.agents.rows.blackboard import RowList
from bt_critters.compiler import life_cycle
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.columns import Labels, float_bits
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.machine.opcodes import ANSWER
from bt_critters.compiler.machine.program import Program
from bt_critters.compiler.operations import OPERATIONS
from bt_critters.compiler.plan import Assign, Plan
from bt_critters.compiler.python.host_objects import truth_of
from bt_critters.compiler.requests import Argument, Request, VariableItems
from bt_critters.compiler.values import Cell, Const, Lifetime, Query, Var
from bt_critters.language.status import RUNNING, Status
from bt_critters.language.variables import BOOL, FLOAT, OBJECT, PYTHON_TYPES, TEXT, Type

if TYPE_CHECKING:
    from bt_critters.agents.contract import AnyAgent

    class Row(Protocol):
        def __getitem__(self, register: int, /) -> Any: ...

        def __setitem__(self, register: int, value: Any, /) -> None: ...

    # The life cycle indexes these as it does an agent's list of slots.
    Actions = Any

Item = TypeVar("Item")


# Takes an agent and the values of a request's arguments, and gives its answer.
Server = Callable[..., Any]


class Keeper(NamedTuple):
    """How to get an agent's `actions`, and to `mark(agent, slot, is_running)` for its compiled code."""

    actions: Callable[[Any], Actions]
    mark: Callable[[Any, int, bool], None]


def read_argument(program: Program, argument: Argument, row: Row) -> Any:
    """From a row of the machine's registers."""
    if isinstance(argument, list):
        return [read_argument(program, item, row) for item in argument]
    if isinstance(argument, Const):
        return argument.value
    return program.labels.decode(row[argument.number], argument.type)


def _passer(request: Request, argument: VariableItems) -> Callable[[AnyAgent], Any]:
    """Gives a list variable in such a way that a leaf's changes reach it."""
    source = argument.source

    def variable(agent: AnyAgent) -> Any:
        return getattr(_holder(source, agent), source.variable.name)

    # A lasting action keeps what it is given, and must see later changes to the items.
    if request.kind == "start":
        return variable
    return lambda agent: it.as_argument() if type(it := variable(agent)) is RowList else it


def _holder(variable: Var, agent: AnyAgent) -> Any:
    return agent.groups[variable.group] if variable.shared else agent.blackboard


def with_lists_replaced(plan: Plan) -> Plan:
    """Have an assignment to a list leave the old items with any running action that holds them.

    The machine writes over the items, where an agent's variable gets a new list. Changes `plan` in place.
    """
    if any(start.leaf.style is not Style.VECTORIZED for start in plan.actions):
        ignored = Cell(BOOL, Lifetime.TICK, 0, number=plan.temporaries)
        for block in plan.all_blocks:
            for at, step in reversed(list(enumerate(block.statements))):
                if isinstance(step, Assign) and isinstance(step.target, Var) and step.target.type.item:
                    leaf = Leaf("=", Style.FUNCTION, partial(_replace_list, step.target))
                    block.statements.insert(at, Assign(ignored, Query(leaf, (), (), BOOL), step.site))
                    plan.temporaries = ignored.number + 1
    return plan


def _replace_list(target: Var, agent: AnyAgent) -> bool:
    board, name = _holder(target, agent), target.variable.name
    setattr(board, name, list(getattr(board, name)))
    return True


def split_keywords(request: Request, values: Sequence[Item]) -> tuple[Sequence[Item], dict[str, Item]]:
    """A request's argument values, as those to pass by position and those to pass by name."""
    if not request.keywords:
        return values, {}
    count = len(values) - len(request.keywords)
    return values[:count], dict(zip(request.keywords, values[count:], strict=True))


def constant_arguments(request: Request) -> tuple[Any, ...] | None:
    """The arguments, if they are the same on every call and are all passed by position."""
    constants = tuple(item.value for item in request.arguments if isinstance(item, Const))
    return constants if len(constants) == len(request.arguments) and not request.keywords else None


def serve(program: Program, request: Request, agent: AnyAgent, row: Row, actions: Actions) -> None:
    """Carry out any request of the machine's but a note, leaving `row` ready to resume."""
    first = program.first_slot
    keeper = Keeper(lambda _: actions, lambda _, slot, is_running: row.__setitem__(first + slot, is_running))
    values = [read_argument(program, argument, row) for argument in request.arguments]
    if request.kind == "halt":
        values = [int(row[ANSWER]) - first]
    elif request.slot is not None:
        request = request._replace(slot=request.slot - first)
        keeper.mark(agent, request.slot or 0, request.kind == "call")
    try:
        answer = server(request, program.labels, keeper)(agent, *values)
        if request.result is None:
            answer = life_cycle.to_status(answer)
        row[ANSWER] = float_bits(answer) if request.result == FLOAT else answer
    except ValueFault as fault:
        raise request.site.error(fault) from None
    except Exception as error:
        point_at(request.site, error, error.__traceback__)
        raise


def server(request: Request, labels: Labels, keeper: Keeper) -> Server:
    """A query's answer is as a cell holds it. Any other is for `to_status`. It adds nothing to errors."""
    if (leaf := request.leaf) is None:

        def halt(agent: AnyAgent, slot: int) -> None:
            keeper.mark(agent, slot, False)
            halt_slot(agent, keeper.actions(agent), slot)

        return halt
    if request.slot is not None:
        return _lasting_action(request, leaf, request.slot, keeper)
    target = leaf.target
    function = (lambda _, *values, **named: target(*values, **named)) if leaf.style is Style.PURE else target
    call = _with_arguments(request, function)
    return call if request.result is None else _query(request, leaf, request.result, labels, call)


def _with_arguments(request: Request, function: Server) -> Server:
    """`function`, taking its keywords by position, and given list variables themselves for their items."""
    lists = [
        (position, _passer(request, item))
        for position, item in enumerate(request.arguments)
        if isinstance(item, VariableItems)
    ]

    def call(agent: AnyAgent, *given: Any) -> Any:
        values = list(given)
        for position, pass_on in lists:
            values[position] = pass_on(agent)
        positional, named = split_keywords(request, values)
        return function(agent, *positional, **named)

    return call if lists or request.keywords else function


def _query(request: Request, leaf: Leaf, result: Type, labels: Labels, call: Server) -> Server:
    is_test = is_truth_test(leaf, result)
    # An int's size must be tested, and text must be looked up.
    usual = PYTHON_TYPES[result.name] if result in (BOOL, FLOAT) else None

    def ask(agent: AnyAgent, *values: Any) -> Any:
        value = call(agent, *values)
        if type(value) is usual:
            return value
        if is_test:
            return truth_of(value, leaf.name)
        if request.is_compared:
            return labels.compared(value)
        value = _as_result(leaf, value, result)
        return labels.known(value) if result == TEXT else value

    return ask


def _lasting_action(request: Request, leaf: Leaf, slot: int, keeper: Keeper) -> Server:
    (actions_of, mark), is_class = keeper, leaf.style is Style.CLASS
    if request.kind == "start":
        make = _with_arguments(request, partial(life_cycle.begin, leaf) if is_class else leaf.target)

        def begin(agent: AnyAgent, *values: Any) -> None:
            actions_of(agent)[slot] = make(agent, *values)
            mark(agent, slot, True)

        return begin

    def call_update(agent: AnyAgent, /, *values: Any, **named: Any) -> Any:
        return actions_of(agent)[slot].update(agent, *values, **named)

    update = _with_arguments(request, call_update)

    def carry_on(agent: AnyAgent, *values: Any) -> Status:
        actions = actions_of(agent)
        try:
            if not is_class:
                return life_cycle.advance(actions, slot)
            answer = (actions[slot].update if update is call_update else update)(agent, *values)
            return RUNNING if answer is RUNNING else life_cycle.end(agent, actions, slot, answer)
        finally:
            if actions.get(slot, IDLE) is IDLE:
                actions.pop(slot, None)
                mark(agent, slot, False)

    return carry_on


def halt_actions(
    program: Program, agent: AnyAgent, row: Row, actions: Actions, slots: Iterable[int]
) -> list[Exception]:
    """Halt those of these actions that are running, even if one's clean-up raises. Gives the errors."""
    failures = []
    for slot in [slot for slot in slots if slot in actions and slot < len(program.plan.actions)]:
        row[program.first_slot + slot] = 0
        try:
            halt_slot(agent, actions, slot)
        except Exception as error:
            point_at(program.plan.actions[slot].site, error, error.__traceback__)
            failures.append(error)
    return failures


def is_truth_test(leaf: Leaf, result: Type) -> bool:
    """Whether a query stands where any value will do, as in `check: enemies_near()`."""
    return result == BOOL and leaf.returns == OBJECT


def _as_result(leaf: Leaf, value: Any, result: Type) -> Any:
    try:
        return OPERATIONS["convert"](value, result)
    except ValueFault as fault:
        if leaf.returns != OBJECT:
            raise
        fix = f"return a {result}, or annotate `{leaf.name}` with `-> bool`, `int`, `float` or `str`"
        raise ValueFault(fault.message, fix) from None


def halt_slot(agent: AnyAgent, actions: Actions, slot: int) -> None:
    """Halt a running action, whose slot the caller has zeroed."""
    try:
        life_cycle.halt_action(agent, actions, slot)
    finally:
        del actions[slot]
