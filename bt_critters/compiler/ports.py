"""Ports: arguments that a leaf can write, without knowing which variable the tree has given it."""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.values import Query, Value, Var, lift
from bt_critters.language.variables import OBJECT

Held = TypeVar("Held")


class Port(Generic[Held]):
    """A variable that was passed to a leaf. Read and write its `value`."""

    __slots__ = ("_variables", "name")

    def __init__(self, variables: Any, name: str) -> None:
        self._variables = variables
        self.name = name

    def __repr__(self) -> str:
        return f"<Port {self.name} = {self.value!r}>"

    @property
    def value(self) -> Held:
        held: Held = self._variables[self.name]
        return held

    @value.setter
    def value(self, value: Held) -> None:
        self._variables[self.name] = value


_OWN = Leaf("port", Style.FUNCTION, lambda agent, name: Port(agent.blackboard, name))
_SHARED = Leaf("port", Style.FUNCTION, lambda agent, name, group: Port(agent.groups[group], name))


def port_of(value: Value) -> Value:
    """The meaning of `port(variable)`."""
    if isinstance(value, Query) and value.leaf in (_OWN, _SHARED):
        return value
    if not isinstance(value, Var):
        raise ValueFault("a port that a leaf writes needs a variable", "pass one; in XML, write `{key}`")
    names = (value.variable.name, value.group) if value.shared else (value.variable.name,)
    return Query(_SHARED if value.shared else _OWN, tuple(map(lift, names)), (), OBJECT)
