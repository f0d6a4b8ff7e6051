"""Reads the declaration of a variable or an event."""

from __future__ import annotations

from dataclasses import replace

from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Sequence,
    Value,
    expect_mapping,
    expect_scalar,
    is_blank,
    plain,
)
from bt_critters.base.errors import FileError
from bt_critters.language.events import EventType
from bt_critters.language.variables import Variable, declare, declare_enum, identifier

VARIABLE_KEYS = ("type", "default", "labels", "enum", "was")


def read_variable(key: Scalar, value: Value) -> Variable:
    if not isinstance(value, Mapping):
        return declare(key.text, plain(value), position=key.position)
    value = value.folded()
    if not value.entries.keys() & {"type", "default", "enum"}:
        raise FileError(
            value.position, f"`{key.text}` has no type or default", "write `{type: object, default: ...}`"
        )
    is_enum = "enum" in value.entries
    value.allow_only(
        ("enum", "default", "was") if is_enum else VARIABLE_KEYS, "an enum" if is_enum else "a variable"
    )
    stated, default, was = (value.entries.get(name) for name in ("type", "default", "was"))
    type_name = expect_scalar(stated, "`type`").text.lower() if stated else None
    text = default.text if isinstance(default, Scalar) and not is_blank(default) else None
    if is_enum:
        variable = declare_enum(key.text, _labels(value, "enum"), text, key.position)
    else:
        given = text if type_name == "text" and text is not None else default and plain(default)
        variable = declare(key.text, given, type_name, _labels(value, "labels"), key.position)
    return (
        replace(variable, was=identifier(expect_scalar(was, "`was`").text, was.position)) if was else variable
    )


def read_event(key: Scalar, value: Value) -> EventType:
    written = expect_mapping(value, f"the fields of `{key.text}`", "`{amount: int}`, or `{}` for none")
    fields = [
        declare(name.text, None, stated.text.lower(), position=name.position)
        if isinstance(stated, Scalar)
        else read_variable(name, expect_mapping(stated, "a field", "`amount: int`"))
        for name, stated in zip(written.keys.values(), written.entries.values(), strict=True)
    ]
    return EventType(identifier(key.text, key.position), {each.name: each for each in fields}, key.position)


def _labels(variable: Mapping, key: str) -> list[str]:
    listed = variable.entries.get(key)
    if listed is not None and not isinstance(listed, Sequence):
        raise FileError(listed.position, f"`{key}` must be a list", f"write `{key}: [idle, busy]`")
    return [expect_scalar(label, "a label").text for label in listed.items] if listed else []
