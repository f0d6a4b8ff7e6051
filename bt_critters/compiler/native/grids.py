"""The index of a space that has crowds, as machine code. `agents/space/index.py` owns its memory.

A grid's cells are hashed to buckets, whose entries lie in one array in the order of the buckets. Cells that
are neighbours along the first axis have neighbouring buckets, so a search reads a few long runs of memory.
Spare entries are sprinkled among them, and a full bucket borrows from the next that has one. Once that has
cost too much the grid is broken, and is filled again.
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
from bt_critters.compiler.native.cells import DTYPES, Descriptor, address_in, load, load_word, store
from bt_critters.compiler.native.jit import SharedRoutine, routine
from bt_critters.compiler.native.operations import operate
from bt_critters.compiler.reach import LAST_CELL

# A member's handle is its crowd's number, its row's generation and its row. A single agent's is negative.
CROWD_SHIFT, ROW_MASK = 53, 2**32 - 1


class Index(IntEnum):
    """VERSION counts every change. PARTS has the address of a Part, or 0, for each `part_number`.

    BY_SIZE has a Grid, or 0, for each exponent of a radius. An entry has WIDTH words.
    PERIODS is three floats.
    """

    VERSION, PARTS, PART_COUNT, GRIDS, GRID_COUNT, BY_SIZE, JOINED, WIDTH, PERIODS = range(9)


class Part(IntEnum):
    """A crowd, or all the single agents. Each of ROWS rows has a handle or 0, and a turn in the order.

    SEEN has each row's entry from its POINT on, or NaN if it has none. POSITION is a column's Descriptor, and
    CARRIED has one for each of the CARRIED_COUNT words that follow the point.
    """

    NUMBER, ROWS, HANDLES, ORDERS, SEEN, POSITION, CARRIED, CARRIED_COUNT = range(8)


class Grid(IntEnum):
    """A bucket is two halves, its START and END among the ROOM entries. Two empty ones follow the last.

    WHERE has, for each part, each row's entry. The grid is broken once it has no PATIENCE left.
    """

    PATIENCE, LAST_USED, MASK, BUCKETS, ENTRIES, ROOM, WHERE = range(7)
    # Each of these has three words.
    SCALES, CELLS, MARGINS, STRIDES = range(7, 19, 3)


GRID_WORDS, INDEX_WORDS = Grid.STRIDES + 3, Index.PERIODS + 3
START, END = range(2)
# An entry's words. Copies of variables may follow the point, which in a spare entry is NaN.
ORDER, HANDLE, POINT = range(3)
MOST_WORDS = 8
# There is a spare entry for every so many entries, and for every so many buckets.
SPARE_EVERY = 8
# A grid is filled again after this many steps of borrowing for each entry.
_PATIENCE = 4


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


def entry_at(b: Builder, grid: ir.Value, number: ir.Value, width: ir.Value) -> ir.Value:
    return b.at(b.read_pointer(grid, Grid.ENTRIES), b.mul(number, width), WORD)


def bucket_at(b: Builder, grid: ir.Value, number: ir.Value) -> ir.Value:
    return b.at(b.read_pointer(grid, Grid.BUCKETS), number, WORD)


def is_broken(b: Builder, grid: ir.Value) -> ir.Value:
    return b.test(b.read(grid, Grid.PATIENCE), "<=", 0)


def _seen(b: Builder, part: ir.Value, row: ir.Value, width: ir.Value) -> ir.Value:
    return b.at(b.read_pointer(part, Part.SEEN), b.mul(row, b.sub(width, WORD(POINT))), WORD)


def seen_point(b: Builder, part: ir.Value, row: ir.Value, width: ir.Value, axes: int) -> list[ir.Value]:
    seen = _seen(b, part, row, width)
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


def _set_half(b: Builder, halves: ir.Value, index: int, value: ir.Value) -> None:
    b.write(halves, index, b.trunc(value, HALF))


def _copy(b: Builder, target: ir.Value, source: ir.Value, words: ir.Value) -> None:
    with b.counting(0, words) as word:
        b.write(target, word, b.read(source, word))


def _move_entry(b: Builder, grid: ir.Value, source: ir.Value, target: ir.Value, width: ir.Value) -> None:
    _copy(b, entry_at(b, grid, target, width), old := entry_at(b, grid, source, width), width)
    handle = b.read(old, HANDLE)
    _set_half(b, _where(b, grid, part_number(b, handle), row_of(b, handle)), 0, target)


def _remove(b: Builder, grid: ir.Value, number: ir.Value, place: ir.Value, width: ir.Value) -> None:
    bucket = bucket_at(b, grid, number)
    _set_half(b, bucket, END, last := b.sub(half_at(b, bucket, END), WORD(1)))
    _move_entry(b, grid, last, place, width)
    b.write(entry_at(b, grid, last, width), POINT, DOUBLE(math.nan))


def _make_room(b: Builder, grid: ir.Value, number: ir.Value, width: ir.Value, give_up: ir.Block) -> None:
    """Have a spare entry follow this bucket's last. Each bucket up to the lender moves along by one."""
    lender = b.variable(WORD)
    b.store(number, lender)
    with b.looping() as found:
        bucket = bucket_at(b, grid, b.load(lender))
        b.leave_if(b.test(half_at(b, bucket, END), "<", half_at(b, b.at(bucket, 1, WORD), START)), found)
        with b.if_then(b.test(b.load(lender), ">", b.read(grid, Grid.MASK)), likely=False):
            b.write(grid, Grid.PATIENCE, 0)
            b.branch(give_up)
        b.store(b.add(b.load(lender), WORD(1)), lender)
    steps = b.sub(b.load(lender), number)
    b.write(grid, Grid.PATIENCE, b.sub(b.read(grid, Grid.PATIENCE), steps))
    with b.counting(0, steps) as step:
        bucket = bucket_at(b, grid, b.sub(b.load(lender), step))
        start, end = half_at(b, bucket, START), half_at(b, bucket, END)
        with b.if_then(b.test(start, "!=", end)):
            _move_entry(b, grid, start, end, width)
        _set_half(b, bucket, START, b.add(start, WORD(1)))
        _set_half(b, bucket, END, b.add(end, WORD(1)))


def _append(
    b: Builder, grid: ir.Value, number: ir.Value, part: ir.Value, row: ir.Value, width: ir.Value
) -> None:
    bucket = bucket_at(b, grid, number)
    entry = entry_at(b, grid, place := half_at(b, bucket, END), width)
    _set_half(b, bucket, END, b.add(place, WORD(1)))
    _set_half(b, _where(b, grid, b.read(part, Part.NUMBER), row), 0, place)
    b.write(entry, ORDER, b.read(b.read_pointer(part, Part.ORDERS), row))
    b.write(entry, HANDLE, b.read(b.read_pointer(part, Part.HANDLES), row))
    _update(b, entry, _seen(b, part, row, width), width)


def _update(b: Builder, entry: ir.Value, seen: ir.Value, width: ir.Value) -> None:
    _copy(b, b.at(entry, POINT, WORD), seen, b.sub(width, WORD(POINT)))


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


def _carry(b: Builder, part: ir.Value, row: ir.Value, copies: ir.Value) -> ir.Value:
    """Copy a row's carried variables. Gives whether any has changed."""
    changes = b.variable(WORD)
    b.write(changes, 0, 0)
    with b.counting(0, b.read(part, Part.CARRIED_COUNT)) as number:
        column = b.at(b.read_pointer(part, Part.CARRIED), b.mul(number, WORD(len(Descriptor))), WORD)
        value = load_word(b, address_in(b, column, row, 0), b.read(column, Descriptor.DTYPE))
        b.store(b.or_(b.load(changes), b.xor(value, b.read(copies, number))), changes)
        b.write(copies, number, value)
    return b.test(b.load(changes), "!=", 0)


def _place(b: Builder, index: ir.Value, part: ir.Value, row: ir.Value, axes: int) -> ir.Value:
    """Bring the grids up to date with one row. Gives whether it has moved."""
    point, width = _position(b, index, part, row, axes), b.read(index, Index.WIDTH)
    seen, old = _seen(b, part, row, width), seen_point(b, part, row, width, axes)
    is_here, differs = b.test(b.read(b.read_pointer(part, Part.HANDLES), row), "!=", 0), BIT(0)
    for at, before in zip(point, old, strict=True):
        is_here = b.and_(is_here, b.fcmp_ordered("<", absolute(b, at), DOUBLE(math.inf)))
        differs = b.or_(differs, b.test(b.bitcast(at, WORD), "!=", b.bitcast(before, WORD)))
    was_here = is_somewhere(b, old)
    has_moved = b.select(is_here, differs, was_here)
    with b.if_then(b.or_(has_moved, b.and_(is_here, _carry(b, part, row, b.at(seen, axes, WORD))))):
        b.write(index, Index.VERSION, b.add(b.read(index, Index.VERSION), WORD(1)))
        for axis, at in enumerate(point):
            b.write(seen, axis, b.select(is_here, at, DOUBLE(math.nan)))
        with b.counting(0, b.read(index, Index.GRID_COUNT)) as number:
            grid, done = b.read_pointer(b.read_pointer(index, Index.GRIDS), number), b.new_block()
            b.leave_if(is_broken(b, grid), done)
            bucket = bucket_of(b, grid, point)
            with b.if_then(was_here, likely=True):
                left = bucket_of(b, grid, old)
                place = half_at(b, _where(b, grid, b.read(part, Part.NUMBER), row), 0)
                with b.if_then(b.and_(is_here, b.test(left, "==", bucket))):
                    _update(b, entry_at(b, grid, place, width), seen, width)
                    b.branch(done)
                _remove(b, grid, left, place, width)
            with b.if_then(is_here, likely=True):
                _make_room(b, grid, bucket, width, done)
                _append(b, grid, bucket, part, row, width)
            b.branch(done)
            b.position_at_end(done)
    return has_moved


@contextmanager
def each_part(b: Builder, index: ir.Value) -> Iterator[ir.Value]:
    with b.counting(0, b.read(index, Index.PART_COUNT)) as number:
        part = b.read(b.read_pointer(index, Index.PARTS), number)
        with b.if_then(b.test(part, "!=", 0)):
            yield b.inttoptr(part, POINTER)


def _fill(b: Builder, index: ir.Value, grid: ir.Value, axes: int) -> None:
    """A counting sort. The grid must have room for every row."""
    width, buckets, taken = (
        b.read(index, Index.WIDTH),
        b.add(b.read(grid, Grid.MASK), WORD(1)),
        b.variable(WORD),
    )

    @contextmanager
    def everybody() -> Iterator[tuple[ir.Value, ir.Value, ir.Value]]:
        with each_part(b, index) as part, b.counting(0, b.read(part, Part.ROWS)) as row:
            point = seen_point(b, part, row, width, axes)
            with b.if_then(is_somewhere(b, point)):
                yield bucket_of(b, grid, point), part, row

    def spread(entries: ir.Value, number: ir.Value) -> ir.Value:
        return b.add(entries, b.udiv(b.add(entries, number), WORD(SPARE_EVERY)))

    with b.counting(0, b.add(buckets, WORD(1))) as number:
        b.write(bucket_at(b, grid, number), 0, 0)
    with everybody() as (number, _, _):
        bucket = bucket_at(b, grid, number)
        _set_half(b, bucket, END, b.add(half_at(b, bucket, END), WORD(1)))
    b.write(taken, 0, 0)
    with b.counting(0, b.add(buckets, WORD(1))) as number:
        bucket, before = bucket_at(b, grid, number), b.load(taken)
        count, start = half_at(b, bucket, END), spread(before, number)
        b.store(after := b.add(before, count), taken)
        with b.counting(b.add(start, count), spread(after, b.add(number, WORD(1)))) as spare:
            b.write(entry_at(b, grid, spare, width), POINT, DOUBLE(math.nan))
        _set_half(b, bucket, START, start)
        _set_half(b, bucket, END, start)
    _set_half(b, bucket_at(b, grid, b.add(buckets, WORD(1))), START, b.read(grid, Grid.ROOM))
    with everybody() as (number, part, row):
        _append(b, grid, number, part, row, width)
    b.write(grid, Grid.PATIENCE, b.mul(b.add(b.load(taken), buckets), WORD(_PATIENCE)))


class Upkeep(NamedTuple):
    """`place` and `wrap` take (index, part, first row, last row), and `fill` (index, grid).

    `place` gives how many of the rows have moved.
    """

    place: SharedRoutine
    wrap: SharedRoutine
    fill: SharedRoutine


@cache
def upkeep(axes: int) -> Upkeep:
    @routine(POINTER, POINTER, WORD, WORD)
    def place(b: Builder, index: ir.Value, part: ir.Value, first: ir.Value, last: ir.Value) -> None:
        b.write(moved := b.variable(WORD), 0, 0)
        with b.counting(first, last) as row:
            b.store(b.add(b.zext(_place(b, index, part, row, axes), WORD), b.load(moved)), moved)
        b.ret(b.load(moved))

    @routine(POINTER, POINTER, WORD, WORD)
    def wrap(b: Builder, index: ir.Value, part: ir.Value, first: ir.Value, last: ir.Value) -> None:
        with b.counting(first, last) as row:
            _position(b, index, part, row, axes)
        b.ret(WORD(0))

    @routine(POINTER, POINTER)
    def fill(b: Builder, index: ir.Value, grid: ir.Value) -> None:
        _fill(b, index, grid, axes)
        # Other threads may use the grid as soon as they see its address.
        b.fence("seq_cst")
        b.ret(WORD(0))

    return Upkeep(place, wrap, fill)
