"""What compiled code asks of its host, for the back ends that hold no Python objects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from bt_critters.compiler.leaves import Leaf
from bt_critters.compiler.plan import Site
from bt_critters.compiler.values import Const, Value, Var
from bt_critters.language.variables import Type


@dataclass(eq=False, slots=True)
class Register(Value):
    """A numbered cell of one agent's, through which a value is passed."""

    number: int
    type: Type


class VariableItems(list[Const | Register]):
    """A list argument that is the variable `source` itself, so that a leaf may change it."""

    source: Var


Argument = Const | Register | list[Const | Register]


class Request(NamedTuple):
    """One place at which the host is needed.

    call   Tick `leaf`, whose Status is the answer. If it has a `slot` and has ended, zero that.
    start  Begin `leaf`, and set its `slot`.
    query  The answer is `leaf`'s value, of type `result`.
    halt   Halt the action whose slot is the argument, and zero that slot.
    note   Record the Plan's event number `event`, with the argument if there is one.
    send   Send the event that `message` names to the group that it names. The arguments are the fields.
    drop   Remove so many events from the queue that `message` names. A query with a `message` reads a field
           there, by the event's position and its own. Only the machine makes these two.
    """

    kind: Literal["call", "start", "query", "halt", "note", "send", "drop"]
    site: Site
    leaf: Leaf | None = None
    arguments: tuple[Argument, ...] = ()
    keywords: tuple[str, ...] = ()
    slot: int | None = None
    result: Type | None = None
    event: int = -1
    is_compared: bool = False
    message: tuple[str, str] | None = None
