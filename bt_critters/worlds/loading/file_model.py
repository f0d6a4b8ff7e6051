"""The base of the pydantic models that describe world files and templates files."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

from pydantic import BaseModel, ConfigDict

from bt_critters.base.documents import Mapping, Scalar, Value, check_format, expect_mapping, is_blank
from bt_critters.base.errors import FileError, Position
from bt_critters.base.limits import MAX_YAML_VALUES
from bt_critters.base.validation import validate


class FileModel(BaseModel):
    """One mapping of a file. Its keys may be in any letter case, and a blank one counts as left out.

    Fields hold plain values. Formulas, nodes and nested mappings are read from `written`, which has places.
    """

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
    _written: Mapping

    @classmethod
    def read(cls, value: Value, what: str) -> Self:
        fields = cls.model_fields
        mapping = expect_mapping(
            value, what, f"`key: value` lines, with keys from {', '.join(fields)}"
        ).folded()
        if "format" in fields:
            check_format(mapping, fields["format"].default, what)
        mapping.allow_only(fields, what)
        given = Mapping(mapping.position)
        for key, entry in mapping.entries.items():
            if key != "format" and not is_blank(entry):
                if fields[key].annotation is str and isinstance(entry, Scalar):
                    entry = replace(entry, quoted=True)  # `name: 007` is text, since a name is.
                given.add(key, mapping.keys[key], entry)
        model = validate(cls, given)
        model._written = given
        return model

    @property
    def written(self) -> dict[str, Value]:
        return self._written.entries

    def at(self, key: str = "") -> Position:
        """The place of a key, or else of the whole mapping."""
        return self._written.keys.get(key, self._written).position

    def named(self, key: str, limit: int = MAX_YAML_VALUES) -> list[tuple[str, Position, Value]]:
        """The name, place and value of each entry under `key`."""
        if key not in self.written:
            return []
        mapping = expect_mapping(self.written[key], f"`{key}`", "`name: value` lines")
        if len(mapping.entries) > limit:
            raise FileError(mapping.position, f"`{key}` is over the limit of {limit:,} entries", "split it")
        return [(name, mapping.keys[name].position, value) for name, value in mapping.entries.items()]
