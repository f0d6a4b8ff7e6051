"""Checking a YAML or JSON document against a pydantic model, with errors on the right lines."""

from __future__ import annotations

from typing import TypeVar

import pydantic

from bt_critters.base.documents import Mapping, Sequence, Value, plain
from bt_critters.base.errors import FileError, Findings, Position, suggest

Model = TypeVar("Model", bound=pydantic.BaseModel)


def validate(model: type[Model], document: Value, data: object = None) -> Model:
    """`data` stands for the document's plain form. Declare a bool as `StrictBool`, or `no` would pass."""
    try:
        return model.model_validate(plain(document) if data is None else data)
    except pydantic.ValidationError as invalid:
        findings = Findings()
        for error in invalid.errors():
            path = error["loc"]
            where = ".".join(map(str, path)) or "this file"
            if error["type"] == "extra_forbidden":
                message, fix = (
                    f"unknown key `{where}`",
                    suggest(str(path[-1]), _keys(model) - {str(path[-1])}, "remove it, or move it"),
                )
            elif error["type"] == "missing":
                message, fix = f"`{where}` is missing", f"add `{path[-1]}:`"
            elif error["type"] == "bool_type":
                message, fix = f"`{where}` cannot be {error['input']!r:.40}", "write true or false"
            else:
                message, fix = f"`{where}` is not valid", error["msg"].removeprefix("Value error, ")
            findings.add(FileError(locate(document, *path), message, fix))
        findings.raise_errors()
        raise


def locate(document: Value, *path: str | int) -> Position:
    """The position of the key or item at `path`, or of the nearest thing that holds it."""
    position = document.position
    for step in path:
        if isinstance(document, Mapping) and step in document.entries:
            position, document = document.keys[str(step)].position, document.entries[str(step)]
        elif isinstance(document, Sequence) and isinstance(step, int) and step < len(document.items):
            document = document.items[step]
            position = document.position
    return position


def _keys(model: type[pydantic.BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    return {key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())}
