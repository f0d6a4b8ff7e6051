"""The index of a space that has crowds, as machine code. `agents/space/index.py` owns its memory.

A grid's cells are hashed to buckets. A bucket's entries lie side by side, with some room to spare. One that
fills up moves to the end of the grid's arena, and once that is full the grid is broken, and is made again.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from llvmlite import ir

from bt_critters.compiler.native.building import BIT, DOUBLE, HALF, POINTER, WORD, Builder, call_named
from bt_critters.compiler.native.cells import DTYPES, Descriptor, address_in, load, store
from bt_critters.compiler.native.jit import Routine, routine
from bt_critters.compiler.native.operations import operate
from bt_critters.compiler.reach import LAST_CELL

# A member's handle is its crowd's number, its row's generation and its row. A single agent's is negative.
CROWD_SHIFT, ROW_MASK = 53, 2**32 - 1


class Index(IntEnum):
    """VERSION counts every change. PARTS has the address of a Part, or 0, for each `part_number`.

    BY_SIZE has a Grid, or 0, for each exponent of a radius. PERIODS is three floats.
    """

    VERSION, PARTS, PART_COUNT, GRIDS, GRID_COUNT, BY_SIZE, JOINED, PERIODS = range(8)


class Part(IntEnum):
    """A crowd, or all the single agents. Each of ROWS rows has a handle or 0, a turn in the order of
    joining, and the point at which it is SEEN in the grids, or NaN. POSITION is a column's Descriptor.
    """

    NUMBER, ROWS, HANDLES, ORDERS, SEEN, POSITION = range(6)


class Grid(IntEnum):
    """A bucket is two halves, its start and count. WHERE has, for each part, each row's entry."""

    IS_BROKEN, LAST_USED, MASK, BUCKETS, ROOMS, ARENA, USED, ROOM, WHERE = range(9)
    # Each of these has three words.
    SCALES, CELLS, MARGINS, STRIDES = range(9, 21, 3)


GRID_WORDS, INDEX_WORDS = Grid.STRIDES + 3, Index.PERIODS + 3
START, COUNT = range(2)
# An entry's words. The point follows.
ORDER, HANDLE, POINT = range(3)


def part_number(b: Builder, handle: ir.Value) -> ir.Value:
    """0 for a single agent, and then one for each crowd."""
    number = b.add(b.ashr(handle, WORD(CROWD_SHIFT)), WORD(1))
    return b.select(b.test(number, "<", 0), WORD(0), number)


def row_of(b: Builder, handle: ir.Value) -> ir.Value:
    return b.and_(handle, WORD(ROW_MASK))


def float_at(b: Builder, words: ir.Value, index: int | ir.Value) -> ir.Value:
    return b.read(words, index, DOUBLE)


def half_at(b: Builder, halves: ir.Value, index: int | ir.Value) -> ir.Value:
    return b.zext(b.read(halves, index, HALF), WORD)


def absolute(b: Builder, number: ir.Value) -> ir.Value:
    return call_named(b, "llvm.fabs.f64", DOUBLE, number)


def cell_of(b: Builder, grid: ir.Value, axis: int, at: ir.Value) -> ir.Value:
    """Before it is wrapped."""
    scaled = b.fmul(at, float_at(b, grid, Grid.SCALES + axis))
    scaled = call_named(b, "llvm.minnum.f64", DOUBLE, scaled, DOUBLE(LAST_CELL))
    scaled = call_named(b, "llvm.maxnum.f64", DOUBLE, scaled, DOUBLE(-LAST_CELL))
    return b.fptosi(call_named(b, "llvm.floor.f64", DOUBLE, scaled), WORD)


def entry_at(b: Builder, grid: ir.Value, number: ir.Value, axes: int) -> ir.Value:
    return b.at(b.read_pointer(grid, Grid.ARENA), b.mul(number, WORD(POINT + axes)), WORD)


def seen_point(b: Builder, part: ir.Value, row: ir.Value, axes: int) -> list[ir.Value]:
    seen = b.at(b.read_pointer(part, Part.SEEN), b.mul(row, WORD(axes)), DOUBLE)
    return [float_at(b, seen, axis) for axis in range(axes)]


def is_somewhere(b: Builder, point: Sequence[ir.Value]) -> ir.Value:
    return b.fcmp_ordered("==", point[0], point[0])


def bucket_of(b: Builder, grid: ir.Value, point: Sequence[ir.Value]) -> ir.Value:
    mixed = WORD(0)
    for axis, at in enumerate(point):
        cell, cells = cell_of(b, grid, axis, at), b.read(grid, Grid.CELLS + axis)
        cell = b.select(b.test(cell, "==", cells), WORD(0), cell)
        mixed = b.add(mixed, b.mul(cell, b.read(grid, Grid.STRIDES + axis)))
    return b.and_(mixed, b.read(grid, Grid.MASK))


def _where(b: Builder, grid: ir.Value, handle_part: ir.Value, row: ir.Value) -> ir.Value:
    return b.at(b.read_pointer(b.read_pointer(grid, Grid.WHERE), handle_part), row, HALF)


def _move_entry(b: Builder, grid: ir.Value, source: ir.Value, target: ir.Value, axes: int) -> None:
    old, new = entry_at(b, grid, source, axes), entry_at(b, grid, target, axes)
    for word in range(POINT + axes):
        b.write(new, word, b.read(old, word))
    handle = b.read(old, HANDLE)
    b.store(b.trunc(target, HALF), _where(b, grid, part_number(b, handle), row_of(b, handle)))


def _bucket(b: Builder, grid: ir.Value, number: ir.Value) -> ir.Value:
    return b.at(b.read_pointer(grid, Grid.BUCKETS), number, WORD)


def _remove(b: Builder, grid: ir.Value, number: ir.Value, where: ir.Value, axes: int) -> None:
    bucket = _bucket(b, grid, number)
    left = b.sub(half_at(b, bucket, COUNT), WORD(1))
    b.write(bucket, COUNT, b.trunc(left, HALF))
    _move_entry(b, grid, b.add(half_at(b, bucket, START), left), half_at(b, where, 0), axes)


def _insert(b: Builder, grid: ir.Value, part: ir.Value, row: ir.Value, point: Sequence[ir.Value]) -> None:
    number, axes, done = bucket_of(b, grid, point), len(point), b.new_block()
    bucket, rooms = _bucket(b, grid, number), b.read_pointer(grid, Grid.ROOMS)
    count = half_at(b, bucket, COUNT)
    with b.if_then(b.test(count, "==", half_at(b, rooms, number)), likely=False):
        room, start = b.add(b.shl(count, WORD(1)), WORD(2)), b.read(grid, Grid.USED)
        is_full = b.test(b.add(start, room), ">", b.read(grid, Grid.ROOM))
        b.write(grid, Grid.IS_BROKEN, b.zext(is_full, WORD))
        b.leave_if(is_full, done)
        with b.counting(0, count) as moved:
            _move_entry(b, grid, b.add(half_at(b, bucket, START), moved), b.add(start, moved), axes)
        b.write(bucket, START, b.trunc(start, HALF))
        b.write(rooms, number, b.trunc(room, HALF))
        b.write(grid, Grid.USED, b.add(start, room))
    b.write(bucket, COUNT, b.trunc(b.add(count, WORD(1)), HALF))
    entry = entry_at(b, grid, place := b.add(half_at(b, bucket, START), count), axes)
    b.store(b.trunc(place, HALF), _where(b, grid, b.read(part, Part.NUMBER), row))
    b.write(entry, ORDER, b.read(b.read_pointer(part, Part.ORDERS), row))
    b.write(entry, HANDLE, b.read(b.read_pointer(part, Part.HANDLES), row))
    for axis, at in enumerate(point):
        b.write(entry, POINT + axis, at)
    b.branch(done)
    b.position_at_end(done)


def _position(b: Builder, index: ir.Value, part: ir.Value, row: ir.Value, axes: int) -> list[ir.Value]:
    """A row's position, which is wrapped in its column too. A float32 may round up to the far edge."""
    column, point = b.read_pointer(part, Part.POSITION), []
    is_double = b.test(b.read(column, Descriptor.DTYPE), "==", DTYPES.index("float64"))
    for axis in range(axes):
        address, held = address_in(b, column, row, axis), b.variable(DOUBLE)
        period = float_at(b, index, Index.PERIODS + axis)
        with b.if_else(is_double, likely=True) as branches:
            for branch, dtype in zip(branches, ("float64", "float32"), strict=True):
                with branch:
                    b.store(at := load(b, address, dtype), held)
                    is_outside = b.or_(b.fcmp_ordered("<", at, DOUBLE(0)), b.fcmp_ordered(">=", at, period))
                    wraps = b.fcmp_ordered("<", period, DOUBLE(math.inf))
                    with b.if_then(b.and_(is_outside, wraps), likely=False):
                        at = operate(b, lambda *_: None, "float_mod", at, period)
                        if dtype == "float32":
                            at = b.fpext(b.fptrunc(at, ir.FloatType()), DOUBLE)
                        b.store(at := b.select(b.fcmp_ordered(">=", at, period), DOUBLE(0), at), held)
                        with b.if_then(b.test(b.read(column, Descriptor.IS_WRITABLE), "!=", 0)):
                            store(b, address, dtype, at)
        point.append(b.load(held))
    return point


def _place(b: Builder, index: ir.Value, part: ir.Value, row: ir.Value, axes: int) -> None:
    """Bring the grids up to date with one row."""
    point, old = _position(b, index, part, row, axes), seen_point(b, part, row, axes)
    is_here, has_moved = b.test(b.read(b.read_pointer(part, Part.HANDLES), row), "!=", 0), BIT(0)
    for at, before in zip(point, old, strict=True):
        is_here = b.and_(is_here, b.fcmp_ordered("<", absolute(b, at), DOUBLE(math.inf)))
        has_moved = b.or_(has_moved, b.fcmp_unordered("!=", at, before))
    was_here = is_somewhere(b, old)
    with b.if_then(b.select(is_here, has_moved, was_here)):
        b.write(index, Index.VERSION, b.add(b.read(index, Index.VERSION), WORD(1)))
        seen = b.at(b.read_pointer(part, Part.SEEN), b.mul(row, WORD(axes)), DOUBLE)
        for axis, at in enumerate(point):
            b.write(seen, axis, b.select(is_here, at, DOUBLE(math.nan)))
        with b.counting(0, b.read(index, Index.GRID_COUNT)) as number:
            grid, done = b.read_pointer(b.read_pointer(index, Index.GRIDS), number), b.new_block()
            b.leave_if(b.test(b.read(grid, Grid.IS_BROKEN), "!=", 0), done)
            with b.if_then(was_here, likely=True):
                bucket, where = bucket_of(b, grid, old), _where(b, grid, b.read(part, Part.NUMBER), row)
                with b.if_then(b.and_(is_here, b.test(bucket, "==", bucket_of(b, grid, point)))):
                    for axis, at in enumerate(point):
                        b.write(entry_at(b, grid, half_at(b, where, 0), axes), POINT + axis, at)
                    b.branch(done)
                _remove(b, grid, bucket, where, axes)
            with b.if_then(is_here, likely=True):
                _insert(b, grid, part, row, point)
            b.branch(done)
            b.position_at_end(done)


@contextmanager
def each_part(b: Builder, index: ir.Value) -> Iterator[ir.Value]:
    with b.counting(0, b.read(index, Index.PART_COUNT)) as number:
        part = b.read(b.read_pointer(index, Index.PARTS), number)
        with b.if_then(b.test(part, "!=", 0)):
            yield b.inttoptr(part, POINTER)


class Upkeep(NamedTuple):
    """`place` and `wrap` take (index, part, first row, last row), and `fill` (index, grid, only counts)."""

    place: Routine
    wrap: Routine
    fill: Routine


@cache
def upkeep(axes: int) -> Upkeep:
    @routine(POINTER, POINTER, WORD, WORD)
    def place(b: Builder, index: ir.Value, part: ir.Value, first: ir.Value, last: ir.Value) -> None:
        with b.counting(first, last) as row:
            _place(b, index, part, row, axes)
        b.ret(WORD(0))

    @routine(POINTER, POINTER, WORD, WORD)
    def wrap(b: Builder, index: ir.Value, part: ir.Value, first: ir.Value, last: ir.Value) -> None:
        with b.counting(first, last) as row:
            _position(b, index, part, row, axes)
        b.ret(WORD(0))

    @routine(POINTER, POINTER, WORD)
    def fill(b: Builder, index: ir.Value, grid: ir.Value, only_counts: ir.Value) -> None:
        with each_part(b, index) as part, b.counting(0, b.read(part, Part.ROWS)) as row:
            point = seen_point(b, part, row, axes)
            with b.if_then(is_somewhere(b, point)), b.if_else(b.test(only_counts, "!=", 0)) as (count, put):
                with count:
                    rooms, number = b.read_pointer(grid, Grid.ROOMS), bucket_of(b, grid, point)
                    b.write(rooms, number, b.add(b.read(rooms, number, HALF), HALF(1)))
                with put:
                    _insert(b, grid, part, row, point)
        # Other threads may use the grid as soon as they see its address.
        b.fence("seq_cst")
        b.ret(WORD(0))

    return Upkeep(place, wrap, fill)
