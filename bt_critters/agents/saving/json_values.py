"""Python values as plain JSON data and back. What JSON lacks is written as `{"$": kind, "value": ...}`."""

from __future__ import annotations

import math
import sys
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from bt_critters.agents.saving.held_trees import is_tree, restored_tree, saved_tree
from bt_critters.agents.space.saving import restored_reference, saved_reference
from bt_critters.base.errors import Error
from bt_critters.language.status import Status
from bt_critters.language.vectors import vec2, vec3

MAX_VALUE_DEPTH = 100
# Values of these types need no encoding.
AS_IN_JSON = frozenset({bool, int, str, type(None)})

_COLLECTIONS: dict[str, type] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "vec2": vec2,
    "vec3": vec3,
}


@dataclass
class Codec:
    """`known` objects are saved by name. For any other that JSON cannot hold, the host's hooks are asked."""

    known: Mapping[str, object] = field(default_factory=dict)
    encode_object: Callable[[Any], Any] | None = None
    decode_object: Callable[[Any], Any] | None = None
    keeps_numpy_types: bool = True
    # The space whose agents are saved by their handles.
    space: Any = None

    def encode(self, value: Any, owner: str, depth: int = 0) -> Any:
        """`owner` says in messages whose value this is."""
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
            return value
        if depth > MAX_VALUE_DEPTH:
            raise Error(f"cannot save {owner}: it holds itself, or nests past the limit of {MAX_VALUE_DEPTH}")
        for name, known in self.known.items():
            if value is known:
                return {"$": "known", "value": name}
        if kind is list:
            return [self.encode(item, owner, depth + 1) for item in value]
        if kind is dict and all(type(key) is str and key != "$" for key in value):
            return {key: self.encode(item, owner, depth + 1) for key, item in value.items()}
        tag, parts = self.take_apart(value, owner)
        encoded = self.encode(parts, owner, depth + 1)
        return {"$": tag, "value": encoded} if tag else encoded

    def take_apart(self, value: Any, owner: str) -> tuple[str, Any]:
        kind, numpy = type(value), sys.modules.get("numpy")
        if kind in (float, Status):
            return kind.__name__, str(value)
        if kind is dict:
            return "dict", [list(pair) for pair in value.items()]
        if kind is deque:
            return "deque", [list(value), value.maxlen]
        if kind in (vec2, vec3) and not self.keeps_numpy_types:
            return "", list(value)
        if kind in _COLLECTIONS.values():
            return kind.__name__, list(value)
        # A long double has no form in Python's own numbers.
        if numpy and isinstance(value, numpy.generic | numpy.ndarray) and value.dtype.char != "g":
            dtype = value.dtype
            if kind is numpy.ndarray and dtype.kind in "biuf":
                return "array", [value.tolist(), str(dtype), *([] if value.size else [list(value.shape)])]
            if isinstance(value, numpy.generic) and dtype.kind in "biufU":
                return ("numpy", [value.item(), str(dtype)]) if self.keeps_numpy_types else ("", value.item())
        if is_tree(value) and "agent" in self.known:
            data = None if self.encode_object is None else self.encode_object(value)
            return ("tree", saved_tree(value, self._holder)) if data in (None, value) else ("object", data)
        return saved_reference(self.space, value) or self.by_caller(value, owner)

    @property
    def _holder(self) -> Any:
        return cast("Any", self.known["agent"]).tree

    def by_caller(self, value: Any, owner: str) -> tuple[str, Any]:
        refusal = f"cannot save {owner}, which holds a {type(value).__name__}"
        if self.encode_object is None:
            fix = "keep an id there in its place, or pass encode= to snapshot() and decode= to restore()"
            raise Error(f"{refusal}; {fix}")
        data = self.encode_object(value)
        if data is None or data is value:
            given = "None" if data is None else "it back unchanged"
            raise Error(f"{refusal}: encode= gave {given}; make it give data for that type, such as an id")
        return "object", data

    def decode(self, data: Any, depth: int = 0) -> Any:
        """Raises ValueError, TypeError or LookupError if `data` is damaged."""
        if depth > MAX_VALUE_DEPTH + 2:
            raise ValueError(f"a value nests past the limit of {MAX_VALUE_DEPTH}")
        if isinstance(data, list):
            return [self.decode(item, depth + 1) for item in data]
        if not isinstance(data, dict):
            return data
        if "$" not in data:
            return {key: self.decode(item, depth + 1) for key, item in data.items()}
        parts = self.decode(data["value"], depth + 1)
        match data["$"]:
            case "known":
                return self.known[parts]
            case "float":
                return float(parts)
            case "agent":
                return restored_reference(self.space, parts)
            case "tree":
                return restored_tree(parts, self._holder)
            case "Status":
                return Status[parts]
            case "dict":
                return dict(parts)
            case "deque":
                return deque(*parts)
            case "array" | "numpy":
                return _numpy_value(data["$"] == "array", *parts)
            case "object":
                if self.decode_object is None:
                    raise Error("this was saved with encode=, so pass decode= to restore it")
                return self.decode_object(parts)
        return _COLLECTIONS[data["$"]](parts)

    def encode_fields(self, holder: object, owner: str) -> Any:
        """An object's attributes, or what its own `__getstate__` gives."""
        state: Any = holder.__getstate__()
        if hasattr(holder, "__setstate__"):
            return self.encode(state, owner)
        fields = {
            name: value
            for part in (state if isinstance(state, tuple) else [state])
            for name, value in (part or {}).items()
        }
        return {name: self.encode(value, f"the field `{name}` of {owner}") for name, value in fields.items()}

    def decode_fields(self, holder: Any, data: Any) -> None:
        if hasattr(holder, "__setstate__"):
            holder.__setstate__(self.decode(data))
            return
        for name, value in data.items():
            if name.startswith("__") or not name.isidentifier():
                raise ValueError(f"`{name}` is not a field")
            setattr(holder, name, self.decode(value))


def _numpy_value(is_array: bool, items: Any, dtype: str, shape: list[int] | None = None) -> Any:
    """Only an empty array needs its `shape`, which its items cannot show."""
    import numpy as np

    if np.dtype(dtype).kind not in ("biuf" if is_array else "biufU"):
        raise ValueError("an array does not hold numbers")
    if not is_array:
        return np.dtype(dtype).type(items)
    return np.array(items, dtype) if shape is None else np.array(items, dtype).reshape(shape).copy()


def is_same_data(first: object, second: object, objects_match: bool) -> bool:
    """Whether the two would be saved alike. `objects_match` says so for any two objects of the host's."""
    codec = Codec(encode_object=lambda held: "an object" if objects_match else id(held))
    return repr(codec.encode(first, "a variable")) == repr(codec.encode(second, "a variable"))
