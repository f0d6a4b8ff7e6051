"""A crowd's blackboard: one NumPy column for each variable, indexed by member id."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bt_critters.agents.rows.arrays import Array, label_numbers, label_texts
from bt_critters.base.errors import Error
from bt_critters.compiler.columns import Column

if TYPE_CHECKING:
    from bt_critters.agents.crowd.storage import Storage


class Columns:
    """`crowd.blackboard`: columns by name or as attributes. Assigning to one checks and copies."""

    __slots__ = ("__dict__", "_storage", "_views")
    _storage: Storage
    _views: dict[str, Any]

    def __init__(self, storage: Storage) -> None:
        object.__setattr__(self, "_storage", storage)
        object.__setattr__(self, "_views", storage.views)
        # As attributes they are then found without a call of `__getattr__`.
        object.__setattr__(self, "__dict__", storage.views)

    def __getitem__(self, name: str) -> Any:
        try:
            return self._views[name]
        except KeyError:
            raise self._storage.unknown(name) from None

    def __setitem__(self, name: str, values: Any) -> None:
        storage = self._storage
        if values is not self[name]:
            storage.arrays[name][: storage.extent] = storage.checked(name, values, storage.extent)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except Error as error:
            raise AttributeError(str(error)) from None

    __setattr__ = __setitem__

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __contains__(self, name: str) -> bool:
        return name in self._views

    def __repr__(self) -> str:
        return f"<Columns {', '.join(self)} of {self._storage.extent:,} rows>"

    def keys(self) -> Iterator[str]:
        """Lets `dict(crowd.blackboard)` work."""
        return iter(self._views)


class TextColumn:
    """A column of labels. Index it, assign to it and compare it as if it were an array of strings."""

    def __init__(self, numbers: Array, labels: Mapping[str, int], column: Column) -> None:
        self._numbers, self._labels, self._column = numbers, labels, column

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Any:
        return iter(self.tolist())

    def __getitem__(self, index: Any) -> Any:
        texts = label_texts(self._numbers[index], self._labels)
        if isinstance(texts, str):
            return str(texts)
        # This is a copy, so a write to it would be lost.
        texts.flags.writeable = False
        return texts

    def __setitem__(self, index: Any, texts: Any) -> None:
        self._numbers[index] = label_numbers(texts, self._labels, self._column)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, str):
            return self._numbers == label_numbers(other, self._labels)
        return self[:] == other

    def __ne__(self, other: object) -> Any:
        return ~(self == other)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self[:], dtype)

    def __repr__(self) -> str:
        return f"TextColumn({self[:]})"

    def tolist(self) -> Any:
        return self[:].tolist()
