"""A leaf's arguments, held to the annotations of its parameters."""

from __future__ import annotations

import re
from inspect import Parameter

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.ports import port_of
from bt_critters.compiler.values import Const, Value, article, coerce
from bt_critters.language.variables import BOOL, FLOAT, INT, NUMBERS, OBJECT, TEXT, TYPE_NAMES, Type

_TYPES = {
    "bool": BOOL,
    "int": INT,
    "float": FLOAT,
    "str": TEXT,
    **{name: TYPE_NAMES[name] for name in ("list", "vec2", "vec3")},
}
_OPTIONAL = re.compile(r"(?:typing\.)?Optional\[(.*)\]|(.*) \| None")
_GENERIC = re.compile(r"(?:\w+\.)*(\w+)(?:\[(.*)\])?")


def wanted_by(parameter: Parameter | None) -> Type:
    """The type that the machine expects of an unannotated query that is passed here."""
    wanted = _TYPES.get(_annotation(parameter)[0], FLOAT)
    return FLOAT if wanted.item else wanted


def as_annotated(leaf: Leaf, parameter: Parameter | None, value: Value) -> Value:
    """A port for a `bt.Port`, and else `value`, which faults if it is not what the parameter says."""
    name, item, is_optional = _annotation(parameter)
    if name == "Port":
        if (held := _TYPES.get(item)) and OBJECT not in (held, value.type) and value.type.name != held.name:
            raise _mismatch(leaf, parameter, f"a port of {article(held)}", value)
        return port_of(value)
    wanted = _TYPES.get(name)
    if (
        wanted is None
        or leaf.style is Style.VECTORIZED
        or (value.type == OBJECT and (is_optional or wanted.item))
    ):
        return value
    if wanted.item and value.type.item:
        held, given = _TYPES.get(item), value.type.item
        if (
            held in (None, given)
            or given == OBJECT
            or (held == FLOAT and given in NUMBERS)
            or not value.type.length
        ):
            return value
        raise _mismatch(leaf, parameter, f"a list[{held}]", value)
    if wanted == FLOAT and value.type in NUMBERS and value.unrounded is None:
        return value
    try:
        return coerce(value, wanted)
    except ValueFault:
        raise _mismatch(leaf, parameter, article(wanted), value) from None


def _annotation(parameter: Parameter | None) -> tuple[str, str, bool]:
    """The name of its type and of that type's item, and whether it may be None. Nothing is evaluated."""
    if parameter is None:
        return "", "", False
    written = parameter.annotation
    text = (
        written if isinstance(written, str) else written.__name__ if type(written) is type else str(written)
    )
    optional = _OPTIONAL.fullmatch(text)
    named = _GENERIC.fullmatch(optional[1] or optional[2] if optional else text)
    return (
        (named[1], named[2] or "", bool(optional) or parameter.default is None) if named else ("", "", False)
    )


def _mismatch(leaf: Leaf, parameter: Parameter | None, wanted: str, value: Value) -> ValueFault:
    assert parameter is not None
    given = repr(value.value) if isinstance(value, Const) else article(value.type)
    message = f"`{leaf.name}` takes {wanted} for `{parameter.name}`, and is given {given}"
    return ValueFault(message, "pass a value of that type, or correct the annotation")
