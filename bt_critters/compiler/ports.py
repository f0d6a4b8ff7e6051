"""Ports: arguments that a leaf can write, without knowing which variable the tree has given it."""

from __future__ import annotations

import re
from typing import Any

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.values import Query, Value, Var, lift
from bt_critters.language.variables import OBJECT

_ANNOTATION = re.compile(r"(?:\w*\.)*Port(?: \| None)?")


class Port:
    """A variable that was passed to a leaf. Read and write its `value`."""

    __slots__ = ("_variables", "name")

    def __init__(self, variables: Any, name: str) -> None:
        self._variables = variables
        self.name = name

    def __repr__(self) -> str:
        return f"<Port {self.name} = {self.value!r}>"

    @property
    def value(self) -> Any:
        return self._variables[self.name]

    @value.setter
    def value(self, value: Any) -> None:
        self._variables[self.name] = value


_OWN = Leaf("port", Style.FUNCTION, lambda agent, name: Port(agent.blackboard, name))
_SHARED = Leaf("port", Style.FUNCTION, lambda agent, name: Port(agent.shared, name))


def port_of(value: Value) -> Value:
    """The meaning of `port(variable)`."""
    if isinstance(value, Query) and value.leaf in (_OWN, _SHARED):
        return value
    if not isinstance(value, Var):
        raise ValueFault("a port that a leaf writes needs a variable", "pass one; in XML, write `{key}`")
    return Query(_SHARED if value.shared else _OWN, (lift(value.variable.name),), (), OBJECT)


def with_ports(leaf: Leaf, values: tuple[Value, ...], keywords: tuple[str, ...]) -> tuple[Value, ...]:
    """A call's values, with a port for each parameter that the leaf annotates as `bt.Port`."""
    parameters = leaf.signature.parameters if leaf.signature else {}
    ports = {
        name
        for name, parameter in parameters.items()
        if parameter.annotation in (Port, Port | None)
        or (isinstance(parameter.annotation, str) and _ANNOTATION.fullmatch(parameter.annotation))
    }
    if not ports:
        return values
    in_order = dict(enumerate(list(parameters)[len(leaf.leading_parameters) :]))
    names = [*map(in_order.get, range(len(values) - len(keywords))), *keywords]
    return tuple(
        port_of(value) if name in ports else value for name, value in zip(names, values, strict=True)
    )
