"""NumPy's objects in a saved world. Arrays that share memory, such as a grid and a row of it, do so again."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bt_critters.agents.saving.arrival import whole_number

# A view may repeat its memory, so a damaged one could claim more items than any loop would get through.
_MAX_ITEMS_BEYOND_MEMORY = 2**20
_NUMBER_TYPE = re.compile(r"[<>|][biufc][0-9]+")
_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox, np.random.SFC64)
}


def can_save(value: object) -> bool:
    if type(value) is np.random.Generator:
        return type(value.bit_generator) in _BIT_GENERATORS.values()
    if type(value) is not np.ndarray or not _NUMBER_TYPE.fullmatch(value.dtype.str):
        return False
    owner = owner_of(value)
    is_dense = not owner.size or _address(owner.ravel("K")) == _address(owner)
    return is_dense and not owner.dtype.hasobject and _fits(value.shape, owner.nbytes)


def owner_of(array: NDArray[Any]) -> NDArray[Any]:
    """The array whose memory this one is a view of, or else itself."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def describe_array(array: NDArray[Any], owner_number: int) -> dict[str, Any]:
    """An owner holds the bytes, and a view refers to its owner."""
    owner = owner_of(array)
    layout = {"dtype": array.dtype.str, "shape": array.shape, "strides": array.strides}
    if owner is array:
        return {"is": "array", **layout, "bytes": base64.b64encode(array.ravel("K").tobytes()).decode()}
    offset = _address(array) - _address(owner) if array.size else 0
    return {"is": "array", **layout, "owner": owner_number, "offset": offset}


def memory_of(record: dict[str, Any]) -> NDArray[np.uint8]:
    return np.frombuffer(base64.b64decode(record["bytes"]), np.uint8)


def array_over(memory: NDArray[np.uint8], record: dict[str, Any]) -> NDArray[Any]:
    """The bounds are worked out here in Python's integers, which cannot overflow."""
    if not _NUMBER_TYPE.fullmatch(record["dtype"]):
        return memory  # The owner of a numeric view, such as a table of which one column is kept.
    dtype, offset = np.dtype(record["dtype"]), whole_number(record.get("offset", 0))
    shape, strides = [whole_number(length) for length in record["shape"]], record["strides"]
    if not _fits(shape, memory.size):
        raise ValueError("an array is larger than its memory")
    if 0 in shape:
        return np.ndarray(shape, dtype, memory)
    reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
    first, last = (offset + sum(limit(reach, 0) for reach in reaches) for limit in (min, max))
    if first < 0 or last + dtype.itemsize > memory.size:
        raise ValueError("an array reaches outside its memory")
    return np.ndarray(shape, dtype, memory, offset, strides)


def blank_generator(record: dict[str, Any]) -> np.random.Generator:
    return np.random.Generator(_BIT_GENERATORS[record["state"]["bit_generator"]](0))


def _fits(shape: Sequence[int], size: int) -> bool:
    return math.prod(filter(None, shape)) <= size + _MAX_ITEMS_BEYOND_MEMORY


def _address(array: NDArray[Any]) -> int:
    return int(array.ctypes.data)
