"""An agent's variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from bt_critters.agents.space.seats import NOWHERE, Seat
from bt_critters.base.errors import Error, suggest
from bt_critters.compiler.operations import if_alive
from bt_critters.language.variables import AGENT, VECTORS, Variable, convert


class Blackboard:
    """Variables as attributes, or by name in brackets. Only declared names exist.

    Writes in brackets are checked against the variable's type. Attribute writes are plain and fast, and
    are checked when the tree reads them, except that an enum checks every write.
    """

    __slots__ = ("__weakref__", "_successor")
    _seat = NOWHERE
    # The variables that guests have brought, each with the board that keeps it.
    _lent: Mapping[str, Blackboard] = {}
    _variables: ClassVar[Mapping[str, Variable]] = {}
    _fixed_defaults: ClassVar[list[tuple[str, Any]]] = []
    _copied_defaults: ClassVar[list[tuple[str, Any]]] = []

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        for name, default in self._fixed_defaults:
            setattr(self, name, default)
        for name, default in self._copied_defaults:
            setattr(self, name, deepcopy(default))
        if values:
            for name, value in values.items():
                self[name] = value

    def __getitem__(self, name: str) -> Any:
        return getattr(self, self._declared(name).name)

    def __setitem__(self, name: str, value: Any) -> None:
        variable = self._declared(name)
        if (type(value) is not type(variable.default) or variable.type.item) and not variable.is_closed:
            try:
                value = convert(value, variable.type)
            except ValueError as error:
                raise Error(
                    f"cannot set `{name}`: {error}; change its type or default (0.0 makes a float)"
                ) from None
        setattr(self, name, value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._variables)

    def __contains__(self, name: str) -> bool:
        return name in self._variables

    def __repr__(self) -> str:
        return f"Blackboard({', '.join(f'{name}={self[name]!r}' for name in self)})"

    def keys(self) -> Iterator[str]:
        """Lets `dict(blackboard)` work."""
        return iter(self._variables)

    def _declared(self, name: str) -> Variable:
        if name not in self._variables:
            if name in lent_to(self):
                return self._lent[name]._variables[name]
            fix = suggest(str(name), self._variables, "declare it first")
            raise Error(f"the tree has no variable `{name}`; {fix}")
        return self._variables[name]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...


Board = TypeVar("Board", bound=Blackboard)


def board_class(
    variables: Mapping[str, Variable],
    base: type[Board],
    properties: Mapping[str, property] | None = None,
    has_guests: bool = False,
) -> type[Board]:
    """A class of `base` with these variables: each in a slot, unless `properties` is given."""
    defaults = [(name, variable.default) for name, variable in variables.items()]
    slots = (*variables, *["_lent"] * has_guests)
    namespace: dict[str, object] = {
        "__slots__": slots if properties is None else (),
        "_variables": variables,
        "_fixed_defaults": [pair for pair in defaults if not isinstance(pair[1], list | dict)],
        "_copied_defaults": [pair for pair in defaults if isinstance(pair[1], list | dict)],
    }
    if base is Blackboard and any(variable.type in VECTORS for variable in variables.values()):
        namespace |= {"__slots__": (*slots, "_seat"), "__new__": _unseated}
    made: type[Board] = type(Blackboard.__name__, (base,), {**namespace, **(properties or {})})
    for name, variable in variables.items():
        if variable.is_closed:
            setattr(made, name, _checking(name, getattr(made, name)))
        elif variable.type in (*VECTORS, AGENT):
            setattr(made, name, _spatial(variable, getattr(made, name)))
    return made


def _unseated(kind: type[Blackboard], values: object = None) -> Blackboard:
    """A reset calls `__init__` again, and must leave the agent in its space."""
    take_seat(board := object.__new__(kind), NOWHERE)
    return board


# Each agent and visit whose guest started the running task. Two guests may each have a variable of one name.
TASK_VISITS: ContextVar[tuple[tuple[Any, Any], ...]] = ContextVar("task_visits", default=())


class _Lent(dict[str, Blackboard]):
    latest: object


def lend(board: Blackboard, guests: Blackboard) -> None:
    """Make a guest's own variables readable and writable through its holder's board."""
    loan, lent = (type(board), guests), lent_to(board)
    if getattr(lent, "latest", None) != loan:
        set_loans(board, {**lent, **dict.fromkeys(guests._variables, guests)}, loan)


def takes_loans(board: Blackboard) -> bool:
    """Whether its tree has guests."""
    return "_lent" in getattr(type(board), "__slots__", ())


def set_loans(board: Blackboard, keepers: Mapping[str, Blackboard], latest: object = None) -> None:
    if takes_loans(board):
        board._lent = lent = _Lent({name: it for name, it in keepers.items() if name not in board})
        lent.latest = latest
        for name in lent.keys() - vars(type(board)).keys():
            setattr(type(board), name, _lent_property(name))


def lent_to(board: Blackboard) -> Mapping[str, Blackboard]:
    return getattr(board, "_lent", {})


def _lent_property(name: str) -> property:
    def keeper(board: Blackboard) -> Blackboard:
        for agent, visit in TASK_VISITS.get():
            if agent.blackboard is board and name in visit.board:
                return visit.board  # type: ignore[no-any-return]
        try:
            return board._lent[name]
        except (AttributeError, KeyError):
            raise AttributeError(f"the tree has no variable `{name}`") from None

    return property(
        lambda board: getattr(keeper(board), name), lambda board, value: setattr(keeper(board), name, value)
    )


def seat_of(board: Blackboard) -> Seat:
    return board._seat


def take_seat(board: Blackboard, seat: Seat) -> None:
    board._seat = seat


def _checking(name: str, unchecked: Any) -> property:
    """An enum's attribute. A group's class outlives reloads, so the labels are looked up on each write."""
    store = unchecked.__set__

    def write(board: Blackboard, value: Any) -> None:
        variable = board._variables.get(name)
        if variable and variable.is_closed and not (type(value) is str and value in variable.labels):
            value = _accepted(variable, value)
        store(board, value)

    return property(unchecked.__get__, write)


def _spatial(variable: Variable, slot: Any) -> property:
    """A vector or an agent, which is checked as it is written. `slot` is the attribute that holds it."""
    name, usual, fetch, store = variable.name, type(variable.default), slot.__get__, slot.__set__

    def write(board: Any, value: Any) -> None:
        if type(value) is not usual:
            value = _accepted(board._variables.get(name, variable), value)
        seat = board._seat
        store(board, seat.space.move(seat, value) if seat.position == name else value)

    return property((lambda board: if_alive(fetch(board))) if variable.type == AGENT else fetch, write)


def _accepted(variable: Variable, value: Any) -> Any:
    try:
        return variable.accepted(value)
    except ValueError as error:
        raise Error(f"cannot set `{variable.name}`: {error}") from None


def variables_of(board: Blackboard | type[Blackboard]) -> Mapping[str, Variable]:
    return board._variables


def with_layout(board: Blackboard, new_class: type[Blackboard], values: Mapping[str, Any]) -> Blackboard:
    """A board of the new class with these values. A generator that still holds `board` reaches it too."""
    successor, lent = board, lent_to(board)
    if {*board.__slots__} == {*new_class.__slots__}:
        board.__class__ = new_class
    else:
        successor = board._successor = new_class()
        if "_seat" in new_class.__slots__:
            successor._seat = board._seat
        board.__class__ = _forwarding_class(type(board))  # type: ignore[arg-type]
    for name, value in values.items():
        setattr(successor, name, value)
    if lent:
        set_loans(successor, lent)
    return successor


def contents(board: Any, names: Iterable[str] | None = None) -> dict[str, Any]:
    """The values of these variables, or of all. `dict(board)` would fail on a variable named `keys`."""
    return {name: board[name] for name in (board if names is None else names)}


def holder_of(agent: Any, name: str) -> tuple[Blackboard, str]:
    """The board that has a variable written as `name` or `group.name`, and its name there."""
    group, _, member = name.rpartition(".")
    return (agent.groups[group], member) if group in agent.groups else (agent.blackboard, name)


def copied_values(names: Iterable[str], read: Callable[[Any, str], Any], holder: object) -> dict[str, Any]:
    """Lists are copied, so that a reset undoes writes to their items. Other objects stay the host's own."""
    return {name: list(value) if type(value := read(holder, name)) is list else value for name in names}


@lru_cache(maxsize=2)
def _forwarding_class(outdated: type[Blackboard]) -> type[Blackboard]:
    def successor(board: Blackboard) -> Any:
        return object.__getattribute__(board, "_successor")

    methods = {
        "__getattribute__": lambda board, name: getattr(successor(board), name),
        "__setattr__": lambda board, name, value: setattr(successor(board), name, value),
    }
    return type(outdated.__name__, (outdated,), {"__slots__": (), **methods})
