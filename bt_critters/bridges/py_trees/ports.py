"""Joins the ports of py_trees 2.6's Behaviours to a node's arguments."""

from __future__ import annotations

from inspect import Parameter, Signature
from typing import Any

from bt_critters.bridges.py_trees import driving
from bt_critters.bridges.py_trees.library import py_trees
from bt_critters.compiler.ports import Port
from bt_critters.language.status import Status


def port_names(made: object) -> frozenset[str]:
    """The ports of a Behaviour or its class."""
    return frozenset((*getattr(made, "INPUT_PORTS", ()), *getattr(made, "OUTPUT_PORTS", ())))


def signature_with_ports(made: Any) -> Signature:
    """An Action's `update` that asks for each output as a `bt.Port`, and for text where an input is text."""
    annotations = {name: str for name, port in made.INPUT_PORTS.items() if port.data_type is str}
    annotations |= dict.fromkeys(made.OUTPUT_PORTS, Port)
    return Signature(
        [
            *(Parameter(name, Parameter.POSITIONAL_ONLY) for name in ("self", "agent")),
            Parameter("arguments", Parameter.VAR_POSITIONAL),
            *(
                Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
                for name, annotation in annotations.items()
            ),
            Parameter("keywords", Parameter.VAR_KEYWORD),
        ]
    )


def connect(behaviour: Any) -> None:
    """Give each port a key of its own on py_trees' blackboard, which every agent shares."""
    behaviour.setup_ports({name: _key(behaviour, name) for name in port_names(behaviour)})


def tick_with_ports(behaviour: Any, given: dict[str, Any]) -> Status:
    """Copy the node's arguments in, tick, and copy the outputs back to their variables."""
    storage = py_trees.blackboard.Blackboard.storage
    outputs = {name: given[name] for name in behaviour.OUTPUT_PORTS if name in given}
    for name, port in behaviour.INPUT_PORTS.items():
        value = given.get(name)
        value = value.value if isinstance(value, Port) else value
        if value is None:
            storage.pop(_key(behaviour, name), None)
        else:
            storage[_key(behaviour, name)] = _converted(value, port.data_type)
    for name, variable in outputs.items():
        if variable.value is not None:
            storage[_key(behaviour, name)] = variable.value
    status = driving.tick(None, behaviour)
    for name, variable in outputs.items():
        if (value := storage.get(_key(behaviour, name))) is not variable.value:
            variable.value = value
    return status


def _key(behaviour: Any, port: str) -> str:
    return f"/bt_critters/{behaviour.id.hex}/{port}"


def _converted(value: Any, data_type: Any) -> Any:
    """A literal as its port's type, by py_trees' own rules. Its `get_input` refuses what does not fit."""
    from py_trees.ports_utils import convert_str_to_type, is_instance_of_type

    if is_instance_of_type(value, data_type) or not isinstance(value, str | int | float):
        return value
    fits, converted = convert_str_to_type(str(value), data_type)
    return converted if fits else value
