"""Serving the machine's pauses with ordinary Python leaves, for one member of a crowd or one critter.

`row` is the member's registers; a slice of a memoryview is the fastest. `actions` holds its running
generators and Actions by the Plan's slot number, and starts empty. `agent` is what the leaves are passed.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from bt_critters.agents.rows.blackboard import Items
from bt_critters.compiler import life_cycle
from bt_critters.compiler.blame import point_at
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.machine.opcodes import ANSWER
from bt_critters.compiler.machine.program import Argument, Program, Request, VariableItems
from bt_critters.compiler.operations import OPERATIONS
from bt_critters.compiler.plan import Assign, Plan
from bt_critters.compiler.python.host_objects import truth_of
from bt_critters.compiler.values import Cell, Const, Lifetime, Query, Var
from bt_critters.language.status import RUNNING, Status
from bt_critters.language.variables import BOOL, INT, OBJECT, Type

if TYPE_CHECKING:
    from bt_critters.agents.contract import AnyAgent

    class Row(Protocol):
        def __getitem__(self, register: int, /) -> Any: ...

        def __setitem__(self, register: int, value: Any, /) -> None: ...

    # The life cycle indexes these as it does an agent's list of slots.
    Actions = Any
    # Takes an agent, cells, where its row starts among them, and its actions.
    Server = Callable[[AnyAgent, Row, int, Actions], None]

Item = TypeVar("Item")


def read_argument(program: Program, argument: Argument, cells: Row, start: int = 0) -> Any:
    return _reader(program, argument)(cells, start)


def _reader(program: Program, argument: Argument) -> Callable[..., Any]:
    """It takes the cells and the row's start, and ignores an agent."""
    if isinstance(argument, Const):
        return lambda cells, start, _=None: argument.value
    if isinstance(argument, list):
        readers = [_reader(program, item) for item in argument]
        return lambda cells, start, _=None: [read(cells, start) for read in readers]
    number, of_type = argument.number, argument.type
    if of_type == INT:
        return lambda cells, start, _=None: int(cells[start + number])
    return lambda cells, start, _=None: program.decode(cells[start + number], of_type)


def _passer(program: Program, request: Request, argument: Argument) -> Callable[[Row, int, AnyAgent], Any]:
    """As `_reader`, except that a leaf's changes to a list variable reach that variable."""
    if not isinstance(argument, VariableItems):
        return _reader(program, argument)
    source = argument.source
    variable = attrgetter(f"{'shared' if source.shared else 'blackboard'}.{source.variable.name}")
    # A lasting action keeps what it is given, and must see later changes to the items.
    if request.kind == "start":
        return lambda cells, start, agent: variable(agent)
    return lambda cells, start, agent: it.as_argument() if type(it := variable(agent)) is Items else it


def with_lists_replaced(plan: Plan) -> Plan:
    """Have an assignment to a list leave the old items with any running action that holds them.

    The machine writes over the items, where an agent's variable gets a new list. Changes `plan` in place.
    """
    if any(start.leaf.style is not Style.VECTORIZED for start in plan.actions):
        ignored = Cell(BOOL, Lifetime.TICK, 0, number=plan.temporaries)
        for block in plan.blocks:
            for at, step in reversed(list(enumerate(block.statements))):
                if isinstance(step, Assign) and isinstance(step.target, Var) and step.target.type.item:
                    leaf = Leaf("=", Style.FUNCTION, partial(_replace_list, step.target))
                    block.statements.insert(at, Assign(ignored, Query(leaf, (), (), BOOL), step.site))
                    plan.temporaries = ignored.number + 1
    return plan


def _replace_list(target: Var, agent: AnyAgent) -> bool:
    board, name = agent.shared if target.shared else agent.blackboard, target.variable.name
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
    """Carry out any request but a note, leaving `row` ready to resume. Errors name the author's node."""
    try:
        server(program, request)(agent, row, 0, actions)
    except ValueFault as fault:
        raise request.site.error(fault) from None
    except Exception as error:
        point_at(request.site, error, error.__traceback__)
        raise


def server(program: Program, request: Request) -> Server:
    """What `serve` does, decided once for a host that serves the request often. It adds nothing to errors."""
    if request.leaf is None:

        def halt(agent: AnyAgent, cells: Row, start: int, actions: Actions) -> None:
            register = int(cells[start + ANSWER])
            cells[start + register] = 0
            _halt_slot(agent, actions, register - program.first_slot)

        return halt
    if request.slot is not None:
        return _lasting_action(program, request, request.leaf, request.slot)
    if request.result is not None:
        return _query(program, request, request.leaf, request.result)
    function, constants = request.leaf.target, constant_arguments(request)
    call = _caller(program, request)

    def act(agent: AnyAgent, cells: Row, start: int, actions: Actions) -> None:
        answer = call(function, agent, cells, start) if constants is None else function(agent, *constants)
        cells[start + ANSWER] = answer if type(answer) is Status else life_cycle.to_status(answer)

    return act


def _caller(program: Program, request: Request) -> Callable[[Any, Any, Row, int], Any]:
    """A function that calls `function(agent, ...)` with the request's arguments."""
    constants = constant_arguments(request)
    readers = [_passer(program, request, item) for item in request.arguments if constants is None]

    def call(function: Any, agent: AnyAgent, cells: Row, start: int) -> Any:
        if constants is not None:
            return function(agent, *constants)
        values = []
        for read in readers:
            values.append(read(cells, start, agent))
        if not request.keywords:
            return function(agent, *values)
        positional, named = split_keywords(request, values)
        return function(agent, *positional, **named)

    return call


def _query(program: Program, request: Request, leaf: Leaf, result: Type) -> Server:
    target, call, is_test = leaf.target, _caller(program, request), is_truth_test(leaf, result)
    function = (lambda _, *values, **named: target(*values, **named)) if leaf.style is Style.PURE else target

    def ask(agent: AnyAgent, cells: Row, start: int, actions: Actions) -> None:
        value = call(function, agent, cells, start)
        if is_test:
            cells[start + ANSWER] = value if type(value) is bool else truth_of(value, leaf.name)
        elif request.is_compared:
            cells[start + ANSWER] = program.encode_compared(value)
        else:
            cells[start + ANSWER] = program.encode(_as_result(leaf, value, result), result)

    return ask


def _lasting_action(program: Program, request: Request, leaf: Leaf, register: int) -> Server:
    slot, call, is_class = register - program.first_slot, _caller(program, request), leaf.style is Style.CLASS
    make = partial(life_cycle.begin, leaf) if is_class else leaf.target

    def begin(agent: AnyAgent, cells: Row, start: int, actions: Actions) -> None:
        try:
            actions[slot] = call(make, agent, cells, start)
        except BaseException:
            cells[start + register] = 0
            raise

    def carry_on(agent: AnyAgent, cells: Row, start: int, actions: Actions) -> None:
        try:
            if not is_class:
                answer = life_cycle.advance(actions, slot)
            elif (answer := call(actions[slot].update, agent, cells, start)) is not RUNNING:
                answer = life_cycle.end(agent, actions, slot, answer)
            cells[start + ANSWER] = answer
        finally:
            if actions.get(slot, IDLE) is IDLE:
                actions.pop(slot, None)
                cells[start + register] = 0

    return begin if request.kind == "start" else carry_on


def halt_actions(
    program: Program, agent: AnyAgent, row: Row, actions: Actions, slots: Iterable[int]
) -> list[Exception]:
    """Halt those of these actions that are running, even if one's clean-up raises. Gives the errors."""
    failures = []
    for slot in filter(actions.__contains__, slots):
        row[program.first_slot + slot] = 0
        try:
            _halt_slot(agent, actions, slot)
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


def _halt_slot(agent: AnyAgent, actions: Actions, slot: int) -> None:
    """Halt a running action, whose register the caller has zeroed."""
    try:
        life_cycle.halt_action(agent, actions, slot)
    finally:
        del actions[slot]
