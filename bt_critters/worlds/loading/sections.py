"""Pieces that world files and template files have in common."""

from __future__ import annotations

from collections.abc import Collection

from bt_critters.base.documents import (
    Mapping,
    Value,
    check_format,
    expect_mapping,
    expect_scalar,
    is_blank,
    plain,
)
from bt_critters.base.errors import FileError, Position
from bt_critters.base.limits import MAX_YAML_VALUES


def record(value: Value, what: str, keys: Collection[str], format_version: int | None = None) -> Mapping:
    """A mapping with only these keys, in any letter case. A key with nothing after it counts as left out."""
    mapping = expect_mapping(value, what, f"`key: value` lines, with keys from {', '.join(keys)}").folded()
    if format_version:
        check_format(mapping, format_version, what)
    mapping.allow_only(keys, what)
    given = {key: entry for key, entry in mapping.entries.items() if not is_blank(entry)}
    return Mapping(mapping.position, given, {key: mapping.keys[key] for key in given})


def entries(owner: Mapping, key: str, limit: int = MAX_YAML_VALUES) -> list[tuple[str, Position, Value]]:
    """The name, place and value of each entry under `key`."""
    if key not in owner.entries:
        return []
    mapping = expect_mapping(owner.entries[key], f"`{key}`", "`name: value` lines")
    if len(mapping.entries) > limit:
        raise FileError(mapping.position, f"`{key}` is over the limit of {limit:,} entries", "split it")
    return [(name, mapping.keys[name].position, value) for name, value in mapping.entries.items()]


def text(value: Value | None, what: str) -> str:
    return expect_scalar(value, what).text if value else ""


def flag(owner: Mapping, key: str) -> bool:
    value = owner.entries.get(key)
    if value and not isinstance(plain(value), bool):
        raise FileError(value.position, f"`{key}` is not valid", "write true or false")
    return bool(value and plain(value))
