"""What the names in an expression stand for."""

from __future__ import annotations

import math
from collections.abc import Mapping

from bt_critters.base.errors import FileError, Findings, suggest
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.functions import BUILTINS
from bt_critters.compiler.values import Device, Op, Value, Var, lift
from bt_critters.language.expressions import LITERAL_WORDS
from bt_critters.language.nodes import Definition
from bt_critters.language.time import FLICKS_PER_UNIT
from bt_critters.language.variables import AGENT, INT, OBJECT

Scope = Mapping[str, Value]

CLOCK = Op("clock", (), INT)
FRAME_TIME = Op("step", (), INT) / FLICKS_PER_UNIT
_EVERYWHERE: Scope = {
    "now": CLOCK / FLICKS_PER_UNIT,
    "dt": FRAME_TIME,
    "context": Op("context", (), OBJECT),
    "random": BUILTINS["random"].build(),
    "self": Op("self", (), AGENT),
    "pi": lift(math.pi),
    "inf": lift(math.inf),
}


def look_up(name: str, scope: Scope, definition: Definition) -> Value | None:
    """A parameter or loop item, else a variable, else a built-in name."""
    if name in scope:
        return scope[name]
    if variable := definition.blackboard.get(name):
        return Var(variable, False, variable.type)
    dialect = definition.dialect
    if dialect.sensors.get(name) == 0:
        return Device(name)
    if name.lower() in dialect.memory_names and name in (name.lower(), name.upper()):
        return Device("memory", (lift(dialect.memory_names.index(name.lower())),))
    if name.lower() in LITERAL_WORDS:
        return lift(LITERAL_WORDS[name.lower()])
    return _EVERYWHERE.get(name)


def look_up_shared(name: str, definition: Definition, group: str = "shared") -> Value:
    variables = definition.all_groups[group]
    if name not in variables:
        fix = suggest(name, variables, f"declare it under `{group}:`")
        raise ValueFault(f"unknown shared variable `{name}`", fix)
    return Var(variables[name], True, variables[name].type, group)


def all_shared(definition: Definition) -> dict[str, Value]:
    """The variables of every group, by names such as `shared.gold`."""
    groups = definition.all_groups
    return {
        f"{group}.{name}": look_up_shared(name, definition, group)
        for group in groups
        for name in groups[group]
    }


def check_group_names(definition: Definition, findings: Findings) -> None:
    for group, variables in definition.groups.items():
        if look_up(group, {}, definition) is not None:
            written = definition.blackboard.get(group) or next(iter(variables.values()), definition.root)
            what = "a variable" if group in definition.blackboard else "a built-in value"
            findings.add(
                FileError(written.position, f"`{group}` names both a group and {what}", "rename one")
            )


def unknown_name(name: str, scope: Scope, definition: Definition, offered: list[str]) -> ValueFault:
    for group, variables in definition.all_groups.items():
        if name in variables:
            return ValueFault(f"`{name}` is a shared variable", f"write `{group}.{name}`")
    if name.lower() in ("yes", "no", "on", "off"):
        return ValueFault(f"unknown variable `{name}`", f"write true or false, or '{name}' for text")
    dialect = definition.dialect
    words = [*dialect.memory_names, *(sensor for sensor, count in dialect.sensors.items() if not count)]
    known = [
        *scope,
        *definition.blackboard,
        *_EVERYWHERE,
        *words,
        *offered,
        *definition.groups.keys() - {name},
    ]
    otherwise = f"declare it under `blackboard:`, or write `{name}()` for a leaf or '{name}' for text"
    return ValueFault(f"unknown variable `{name}`", suggest(name, known, otherwise))
