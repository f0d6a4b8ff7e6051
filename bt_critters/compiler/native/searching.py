"""The search behind `near`: the buckets in reach, those within the radius, and their order."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, reduce
from itertools import product

from llvmlite import ir

from bt_critters.compiler.native import grids
from bt_critters.compiler.native.building import BIT, DOUBLE, HALF, POINTER, VOID, WORD, Builder, call_named
from bt_critters.compiler.native.cells import join, split
from bt_critters.compiler.native.grids import COUNT, HANDLE, ORDER, POINT, START, Grid, Index, Part
from bt_critters.compiler.native.jit import Routine, routine
from bt_critters.compiler.reach import LARGEST_RADIUS, RADIUS_MARGIN


class Found(IntEnum):
    """One search's result: COUNT handles at BUFFER, which has WORDS_EACH words for each of ROOM and SPARE.

    ROW, RADIUS and VERSION say what it was for. If it lacks a grid or room, NEEDED is 0 or that room.
    """

    COUNT, BUFFER, ROOM, ROW, RADIUS, VERSION, NEEDED = range(7)


WORDS_EACH, SPARE = 3, 16
LACKING = -1
# No radius reaches across more cells of its grid than this.
_WIDEST = 8
# Counting how many come before each, sixteen at a time, beats sorting up to about this many.
_MOST_COUNTED = 1000
# The entries and columns of more rows than this are unlikely to be in the processor's cache.
MOST_CACHED_ROWS = 10_000


def prefetch(b: Builder, address: ir.Value) -> None:
    """Any address will do, since nothing is read."""
    call_named(b, "llvm.prefetch.p0", VOID, address, HALF(0), HALF(3), HALF(1))


def _look_ahead(b: Builder, grid: ir.Value, part: ir.Value, row: ir.Value, axes: int) -> None:
    """Rows search in turn, so have the entries around the next but one on their way from memory."""
    rows, row = b.read(part, Part.ROWS), b.add(row, WORD(2))
    with b.if_then(b.and_(b.test(rows, ">", MOST_CACHED_ROWS), b.test(row, "<", rows))):
        centre = grids.bucket_of(b, grid, grids.seen_point(b, part, row, axes))
        mask, table, stride = (
            b.read(grid, Grid.MASK),
            b.read_pointer(grid, Grid.BUCKETS),
            b.read(grid, Grid.STRIDES + 1),
        )
        for across, up in product((-1, 0, 1), repeat=2):
            number = b.and_(b.add(b.add(centre, WORD(across)), b.mul(stride, WORD(up))), mask)
            entry = grids.entry_at(b, grid, grids.half_at(b, b.at(table, number, WORD), START), axes)
            for offset in (0, 64):
                prefetch(b, b.at(entry, offset))


def _smaller(b: Builder, x: ir.Value, y: ir.Value) -> ir.Value:
    return call_named(b, "llvm.minnum.f64", DOUBLE, x, y)


def _largest_square(b: Builder, radius: ir.Value) -> ir.Value:
    """The largest number whose root is within the radius, so that `near` agrees with `distance`."""
    bits = b.bitcast(_smaller(b, b.fmul(radius, radius), DOUBLE(sys.float_info.max)), WORD)
    largest = b.sub(bits, WORD(1))
    for step in range(3):
        root = call_named(b, "llvm.sqrt.f64", DOUBLE, b.bitcast(b.add(bits, WORD(step)), DOUBLE))
        largest = b.add(largest, b.zext(b.fcmp_ordered("<=", root, radius), WORD))
    return b.bitcast(largest, DOUBLE)


def _buckets(
    b: Builder, grid: ir.Value, point: Sequence[ir.Value], reach: ir.Value
) -> tuple[ir.Value, ir.Value, ir.Value, ir.Value]:
    """The buckets in reach that are not empty; their count; their entries' count; and whether any wraps."""
    wraps = BIT(0)
    numbers, count, total, met = (
        b.variable(WORD, _WIDEST ** len(point) + 1),
        *(b.variable(WORD) for _ in "123"),
    )
    for counter in (count, total, met):
        b.write(counter, 0, 0)
    mask, buckets, spans = b.read(grid, Grid.MASK), b.read_pointer(grid, Grid.BUCKETS), []
    for axis, at in enumerate(point):
        way, cells = (
            b.fadd(reach, grids.float_at(b, grid, Grid.MARGINS + axis)),
            b.read(grid, Grid.CELLS + axis),
        )
        low = grids.cell_of(b, grid, axis, b.fsub(at, way))
        width = b.add(b.sub(grids.cell_of(b, grid, axis, b.fadd(at, way)), low), WORD(1))
        is_all = b.icmp_unsigned("<", b.sub(cells, WORD(1)), width)
        is_outside = b.or_(b.test(low, "<=", 0), b.test(b.add(low, width), ">=", cells))
        wraps = b.or_(wraps, b.and_(b.test(cells, "!=", 0), is_outside))
        width = b.select(is_all, cells, b.select(b.test(width, "<", _WIDEST), width, WORD(_WIDEST)))
        low = b.select(is_all, WORD(0), b.select(b.test(low, "<", 0), b.add(low, cells), low))
        spans.append((low, b.add(low, width), cells, b.read(grid, Grid.STRIDES + axis)))

    def visit(number: ir.Value) -> None:
        """Two cells may share a bucket. They seldom share the lowest bits of its number otherwise."""
        bit, is_new = b.shl(WORD(1), b.and_(number, WORD(63))), b.variable(WORD)
        b.write(is_new, 0, 1)
        may_repeat = b.test(b.and_(b.read(met), bit), "!=", 0)
        with b.if_then(may_repeat, likely=False), b.counting(0, b.read(count)) as earlier:
            differs = b.zext(b.test(b.read(numbers, earlier), "!=", number), WORD)
            b.write(is_new, 0, b.and_(b.read(is_new), differs))
        b.write(met, 0, b.or_(b.read(met), bit))
        entries = b.mul(grids.half_at(b, b.at(buckets, number, WORD), COUNT), b.read(is_new))
        b.write(numbers, b.read(count), number)
        b.write(count, 0, b.add(b.read(count), b.zext(b.test(entries, "!=", 0), WORD)))
        b.write(total, 0, b.add(b.read(total), entries))

    def along(axis: int, mixed: ir.Value) -> None:
        low, end, cells, stride = spans[axis]
        with b.counting(low, end) as cell:
            cell = b.select(b.test(cell, ">=", cells), b.sub(cell, cells), cell)
            mixed = b.add(mixed, b.mul(cell, stride) if axis else cell)
            along(axis - 1, mixed) if axis else visit(b.and_(mixed, mask))

    along(len(point) - 1, WORD(0))
    return numbers, b.read(count), b.read(total), wraps


def _handle_in(b: Builder, entry: ir.Value) -> ir.Value:
    """A single agent's entry has its row, and its handle is its order made negative."""
    held = b.read(entry, HANDLE)
    return b.select(b.test(held, "<", 0), b.neg(b.read(entry, ORDER)), held)


@routine(POINTER, POINTER, result=HALF)
def _compare(b: Builder, first: ir.Value, second: ir.Value) -> None:
    left, right = (b.read(b.read_pointer(entry, 0), ORDER) for entry in (first, second))
    b.ret(b.sub(b.zext(b.test(left, ">", right), HALF), b.zext(b.test(left, "<", right), HALF)))


def _put_in_order(
    b: Builder,
    index: ir.Value,
    hits: ir.Value,
    count: ir.Value,
    own: ir.Value,
    keys: ir.Value,
    handles: ir.Value,
) -> None:
    """No two have the same order. The searcher is among the `hits`, and is left out."""
    joined, done = b.read(index, Index.JOINED), b.new_block()

    def put(place: ir.Value, rank: ir.Value) -> None:
        order = b.read(entry := b.read_pointer(hits, place), ORDER)
        rank = b.sub(rank, b.zext(b.test(order, ">", own), WORD))
        b.write(handles, b.select(b.test(order, "==", own), count, rank), _handle_in(b, entry))

    b.leave_if(b.test(count, "<=", 1), done)
    for key_type in (ir.IntType(16), HALF):
        with b.if_then(b.and_(b.test(count, "<=", _MOST_COUNTED), b.test(joined, "<", 2**key_type.width))):
            blocks = ir.VectorType(key_type, SPARE)
            ranks, before = b.at(keys, b.add(count, WORD(SPARE)), key_type), b.variable(blocks)
            with b.counting(0, count) as place:
                b.write(keys, place, b.trunc(b.read(b.read_pointer(hits, place), ORDER), key_type))
            with b.counting(0, b.udiv(b.add(count, WORD(SPARE - 1)), WORD(SPARE))) as block:
                sixteen = b.load(b.at(keys, block, blocks), typ=blocks, align=2)
                b.store(blocks(None), before)
                with b.counting(0, count) as other:
                    key = b.insert_element(blocks(None), b.read(keys, other, key_type), WORD(0))
                    key = b.shuffle_vector(key, key, ir.VectorType(HALF, SPARE)(None))
                    b.store(b.add(b.load(before), b.zext(b.icmp_unsigned("<", key, sixteen), blocks)), before)
                b.store(b.load(before), b.at(ranks, block, blocks), align=2)
            with b.counting(0, count) as place:
                put(place, b.zext(b.read(ranks, place, key_type), WORD))
            b.branch(done)
    call_named(b, "qsort", VOID, hits, count, WORD(8), WORD(_compare.address))
    with b.counting(0, count) as place:
        put(place, place)
    b.branch(done)
    b.position_at_end(done)


@cache
def search(axes: int) -> Routine:
    """It takes (index, part, row, found), with the RADIUS there, and gives 0 or LACKING."""

    @routine(POINTER, POINTER, WORD, POINTER)
    def write(b: Builder, index: ir.Value, part: ir.Value, row: ir.Value, found: ir.Value) -> None:
        point, radius = grids.seen_point(b, part, row, axes), grids.float_at(b, found, Found.RADIUS)
        b.write(found, Found.COUNT, 0)
        b.write(found, Found.NEEDED, 0)
        b.return_if(b.not_(b.and_(grids.is_somewhere(b, point), b.fcmp_ordered(">=", radius, DOUBLE(0)))), 0)
        reach = _smaller(b, grids.absolute(b, radius), DOUBLE(LARGEST_RADIUS))
        address = b.read(b.read_pointer(index, Index.BY_SIZE), b.lshr(b.bitcast(reach, WORD), WORD(52)))
        b.return_if(b.test(address, "==", 0), LACKING)
        b.return_if(b.test(b.read(grid := b.inttoptr(address, POINTER), Grid.IS_BROKEN), "!=", 0), LACKING)
        with b.if_then(b.test(version := b.read(index, Index.VERSION), "!=", b.read(grid, Grid.LAST_USED))):
            b.write(grid, Grid.LAST_USED, version)

        numbers, buckets, total, wraps = _buckets(b, grid, point, b.fmul(reach, DOUBLE(1 + RADIUS_MARGIN)))
        b.write(found, Found.NEEDED, total)
        b.return_if(b.test(total, ">", room := b.read(found, Found.ROOM)), LACKING)
        handles, room = b.read_pointer(found, Found.BUFFER), b.add(room, WORD(SPARE))
        hits, keys = b.at(handles, room, WORD), b.at(handles, b.shl(room, WORD(1)), WORD)
        limit, count = _largest_square(b, radius), b.variable(WORD)
        points = ir.VectorType(DOUBLE, axes)
        periods, centre = (
            b.load(b.at(index, Index.PERIODS, WORD), typ=points, align=8),
            join(b, points, lambda axis, _: point[axis]),
        )
        arena, table = b.read_pointer(grid, Grid.ARENA), b.read_pointer(grid, Grid.BUCKETS)

        def scan(wraps: bool) -> None:
            with b.counting(0, buckets) as place:
                bucket = b.at(table, b.read(numbers, place), WORD)
                start = grids.half_at(b, bucket, START)
                with b.counting(start, b.add(start, grids.half_at(b, bucket, COUNT))) as number:
                    entry = b.at(arena, b.mul(number, WORD(POINT + axes)), WORD)
                    gap = b.fsub(b.load(b.at(entry, POINT, WORD), typ=points, align=8), centre)
                    if wraps:
                        gap = call_named(b, f"llvm.fabs.v{axes}f64", points, gap)
                        gap = call_named(b, f"llvm.minnum.v{axes}f64", points, gap, b.fsub(periods, gap))
                    square = reduce(b.fadd, split(b, b.fmul(gap, gap)))
                    b.store(entry, b.at(hits, b.read(count), WORD))
                    b.write(count, 0, b.add(b.read(count), b.zext(b.fcmp_ordered("<=", square, limit), WORD)))

        b.write(count, 0, 0)
        with b.if_else(wraps) as (wrapping, plain):
            with wrapping:
                scan(True)
            with plain:
                scan(False)

        _put_in_order(
            b, index, hits, b.read(count), b.read(b.read_pointer(part, Part.ORDERS), row), keys, handles
        )
        b.write(found, Found.COUNT, b.sub(b.read(count), b.zext(b.test(b.read(count), ">", 0), WORD)))
        _look_ahead(b, grid, part, row, axes)
        b.ret(WORD(0))

    return write
