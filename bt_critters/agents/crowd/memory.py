"""The address space that a crowd reserves, so that its arrays never move as it grows."""

from __future__ import annotations

import math
import mmap
import sys
from contextlib import suppress

import numpy as np
from numpy.typing import DTypeLike

from bt_critters.agents.rows.arrays import MAX_MEMBERS, Array
from bt_critters.base.errors import Error
from bt_critters.compiler.native.layout import Layout

# With no `capacity`, a crowd can grow to fill this much address space, or to this many times its first size.
# Windows charges that space to the page file even while it is unused.
DEFAULT_RESERVED_BYTES = 2**25 if sys.platform == "win32" else 2**29
DEFAULT_GROWTH = 4

# What each member needs whatever its tree: a clock, a random stream and so on.
_ROSTER_BYTES = 64
# `mmap` has this name only from Python 3.13.
_MAP_NORESERVE = 0x4000


def reserve(shape: tuple[int, ...], dtype: DTypeLike, stagger: int = 0) -> Array:
    """Zeros that take address space now and memory only once written, so a crowd can grow without moving.

    Give arrays that are read side by side each its own `stagger`, or they compete for one set of the cache.
    """
    offset, size = stagger * 320 % mmap.PAGESIZE, math.prod(shape) * np.dtype(dtype).itemsize
    try:
        space = _address_space(offset + size + 1)
    except (OSError, OverflowError):
        raise Error(f"cannot reserve {size:,} bytes for this crowd; pass a smaller `capacity`") from None
    return np.ndarray(shape, dtype, space, offset)


def _address_space(size: int) -> mmap.mmap:
    if sys.platform == "win32":
        # A copy-on-write view would be charged to the page file a second time.
        return mmap.mmap(-1, size)
    if sys.platform == "linux":
        # Counted as memory, the space of a few dozen crowds would make fork() fail.
        space = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE)
        # With huge pages, each array of even the smallest crowd takes 2 MiB. Some kernels have none.
        with suppress(OSError):
            space.madvise(mmap.MADV_NOHUGEPAGE)
        return space
    return mmap.mmap(-1, size, mmap.MAP_PRIVATE)


def _member_bytes(layout: Layout) -> int:
    return (
        _ROSTER_BYTES + layout.row_size + 8 * sum(len(column.cells) for column in layout.blackboard.values())
    )


def default_capacity(layout: Layout, count: int) -> int:
    return min(max(DEFAULT_RESERVED_BYTES // _member_bytes(layout), DEFAULT_GROWTH * count, 1), MAX_MEMBERS)


def check_memory(layout: Layout, count: int) -> None:
    """Reserved space is never refused, so ask for an ordinary block of the size, without touching it."""
    size = count * _member_bytes(layout)
    try:
        np.empty(size, np.uint8)
    except MemoryError:
        raise Error(f"there is not enough memory for {count:,} members, which take {size:,} bytes") from None
