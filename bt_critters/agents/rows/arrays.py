"""The arrays that hold rows' values, and checks on those that a host passes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bt_critters.base.errors import suggest
from bt_critters.compiler.columns import OWN_DTYPES, ROUNDING_FIX, Column
from bt_critters.compiler.faults import ValueFault
from bt_critters.language.variables import TEXT, Type

Array = NDArray[Any]
Ids = NDArray[np.int64]

MAX_MEMBERS = 2**31

DTYPES: dict[Type, np.dtype[Any]] = {cell: np.dtype(name) for cell, name in OWN_DTYPES.items()}


def as_array(values: Any) -> Array:
    try:
        return np.asarray(values)
    except ValueError:
        raise ValueFault("these values have no regular shape", "give each member as many items") from None


def fitted(values: Any, dtype: np.dtype[Any], may_round: bool = False) -> Array:
    """Numbers as `dtype`, refusing any that would change. `may_round` allows rounding to float32."""
    given = as_array(values)
    if given.dtype == dtype:
        return given
    if given.dtype.kind not in "biuf":
        raise ValueFault(f"{describe(values)} cannot be held as {dtype}", "use numbers of at most 64 bits")
    with np.errstate(all="ignore"):
        held = given.astype(dtype)
        if may_round and dtype == np.float32:
            changed = np.isinf(held) & ~np.isinf(given)
        else:
            changed = ((held != given) | (held.astype(given.dtype) != given)) & ~np.isnan(held)
    if changed.any():
        message = f"{given[changed].flat[0]} would become {held[changed].flat[0]} as {dtype}"
        raise ValueFault(
            message, ROUNDING_FIX if dtype == np.float32 else "round it first, or use a wider type"
        )
    return held


def label_numbers(texts: Any, labels: Mapping[str, int], column: Column | None = None) -> Array:
    """`labels` are the tree's, of which the `column` of an enum takes only its own."""
    labels = column.allowed(labels) if column else labels
    # As an array of strings, a member of a `(str, Enum)` class would be garbled.
    given = texts if isinstance(texts, np.ndarray) else np.asarray(texts, object)
    words = given.ravel().tolist()
    try:
        return np.fromiter(map(labels.__getitem__, words), DTYPES[TEXT], len(words)).reshape(given.shape)
    except (KeyError, TypeError):
        word = next(word for word in words if not isinstance(word, str) or word not in labels)
    if column and column.variable.is_closed:
        message = f"{word!r:.60} is not one of the labels of `{column.variable.name}`"
        raise ValueFault(message, suggest(str(word), labels))
    if not isinstance(word, str):
        raise ValueFault(f"{word!r:.60} is not text", "use one of the tree's labels")
    fix = suggest(word, labels, "list it under the variable's `labels:`")
    raise ValueFault(f"{word!r:.60} is not one of this tree's labels", fix)


def label_texts(numbers: Any, labels: Mapping[str, int]) -> Any:
    return np.array(list(labels))[numbers]


def describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return f"{value!r:.60}"
