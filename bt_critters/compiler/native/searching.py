"""The search behind `near`: the buckets in reach, those within the radius, and their order."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import cache, reduce
from itertools import chain, product

from llvmlite import ir

from bt_critters.compiler.native import grids
from bt_critters.compiler.native.building import BIT, DOUBLE, HALF, POINTER, VOID, WORD, Builder, call_named
from bt_critters.compiler.native.cells import join, split
from bt_critters.compiler.native.grids import END, HANDLE, MOST_WORDS, ORDER, POINT, START, Grid, Index, Part
from bt_critters.compiler.native.jit import SharedRoutine, routine
from bt_critters.compiler.reach import LARGEST_RADIUS, RADIUS_MARGIN


class Found(IntEnum):
    """One search's result: copies of COUNT entries at BUFFER, each of MOST_WORDS words.

    The buffer has WORDS_EACH words for each of ROOM and SPARE. ROW, RADIUS and VERSION say what the search
    was for. If it lacks a grid or room, NEEDED is 0 or that room. SOON and LATER are rows whose turns follow.
    """

    COUNT, BUFFER, ROOM, ROW, RADIUS, VERSION, NEEDED, SOON, LATER = range(9)


WORDS_EACH, SPARE = MOST_WORDS + 2, 32
LACKING = -1
# A large grid has this many cells to its radius along the first axis, where more cells make no more runs.
FINENESS = 2
# No radius reaches across more cells of its grid than this, along the other axes.
_WIDEST = 8
# Counting how many come before each beats sorting up to about this many.
_MOST_COUNTED = 1000
# The entries and columns of more rows than this are unlikely to be in the processor's cache.
MOST_CACHED_ROWS = 10_000
# The lines of each run at which the rounds of `_look_ahead` start and end, for two and three axes.
_ROUNDS, _CACHE_LINE = {2: (0, 3, 7, 13), 3: (0, 2, 4, 6)}, 64


def _prefetch(b: Builder, address: ir.Value) -> None:
    """Into the second cache, which can wait for more lines at once. Any address will do."""
    call_named(b, "llvm.prefetch.p0", VOID, address, HALF(0), HALF(2), HALF(1))


def _look_ahead(
    b: Builder, grid: ir.Value, part: ir.Value, found: ir.Value, width: ir.Value, axes: int
) -> Callable[[int], None]:
    """Send for the entries around the row that searches SOON, and for the buckets of the LATER one.

    The processor ignores requests that come too fast, so they go in three rounds. Call the result for each.
    """
    mask, rounds = b.read(grid, Grid.MASK), _ROUNDS[axes]
    is_worthwhile = b.test(b.read(part, Part.ROWS), ">", MOST_CACHED_ROWS)

    def runs(which: Found) -> Iterator[list[ir.Value]]:
        centre = grids.bucket_of(b, grid, grids.seen_point(b, part, b.read(found, which), width, axes))
        for steps in product((-1, 0, 1), repeat=axes - 1):
            ways = (b.mul(b.read(grid, Grid.STRIDES + n), WORD(step)) for n, step in enumerate(steps, 1))
            middle = reduce(b.add, ways, centre)
            ends = (b.and_(b.add(middle, WORD(way)), mask) for way in (-FINENESS, FINENESS))
            yield [grids.bucket_at(b, grid, number) for number in ends]

    bounds = [(b.variable(POINTER), b.variable(POINTER)) for _ in range(3 ** (axes - 1))]
    with b.if_then(is_worthwhile):
        for bucket in chain.from_iterable(runs(Found.LATER)):
            _prefetch(b, bucket)
        for (first, last), (start, end) in zip(runs(Found.SOON), bounds, strict=True):
            b.store(grids.entry_at(b, grid, grids.half_at(b, first, START), width), start)
            b.store(b.at(grids.entry_at(b, grid, grids.half_at(b, last, END), width), -1), end)

    def fetch(number: int) -> None:
        with b.if_then(is_worthwhile):
            for (start, end), line in product(bounds, range(rounds[number], rounds[number + 1])):
                address, last = b.at(b.load(start), line * _CACHE_LINE), b.load(end)
                _prefetch(b, b.select(b.icmp_unsigned("<", address, last), address, last))

    return fetch


def _least(b: Builder, x: ir.Value, y: ir.Value) -> ir.Value:
    return b.select(b.test(x, "<", y), x, y)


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


def _runs(
    b: Builder, grid: ir.Value, point: Sequence[ir.Value], reach: ir.Value
) -> tuple[ir.Value, ir.Value, ir.Value, ir.Value]:
    """The runs of entries in reach, as buckets; their count; their entries' count; and whether any wraps.

    Two runs may overlap, since cells share buckets.
    """
    runs, count, total = b.variable(WORD, 4 * _WIDEST ** (len(point) - 1)), b.variable(WORD), b.variable(WORD)
    b.write(count, 0, 0)
    b.write(total, 0, 0)
    mask, wraps, spans = b.read(grid, Grid.MASK), BIT(0), []
    for axis, at in enumerate(point):
        way = b.fadd(reach, grids.float_at(b, grid, Grid.MARGINS + axis))
        low, cells = grids.cell_of(b, grid, axis, b.fsub(at, way)), b.read(grid, Grid.CELLS + axis)
        width = b.add(b.sub(grids.cell_of(b, grid, axis, b.fadd(at, way)), low), WORD(1))
        is_all = b.icmp_unsigned("<", b.sub(cells, WORD(1)), width)
        is_outside = b.or_(b.test(low, "<=", 0), b.test(b.add(low, width), ">=", cells))
        wraps = b.or_(wraps, b.and_(b.test(cells, "!=", 0), is_outside))
        width = _least(b, b.select(is_all, cells, width), WORD(_WIDEST if axis else FINENESS * _WIDEST))
        low = b.select(is_all, WORD(0), b.select(b.test(low, "<", 0), b.add(low, cells), low))
        spans.append((low, b.add(low, width), cells, b.read(grid, Grid.STRIDES + axis)))

    def note(first: ir.Value, last: ir.Value) -> None:
        start = b.read(grids.bucket_at(b, grid, first), START, HALF)
        end = b.read(grids.bucket_at(b, grid, last), END, HALF)
        b.write(run := b.at(runs, b.read(count), WORD), START, start)
        b.write(run, END, end)
        b.write(count, 0, b.add(b.read(count), WORD(1)))
        b.write(total, 0, b.add(b.read(total), b.zext(b.sub(end, start), WORD)))

    def visit(mixed: ir.Value, low: ir.Value, end: ir.Value) -> None:
        first, last = (b.and_(b.add(mixed, cell), mask) for cell in (low, b.sub(end, WORD(1))))
        with b.if_then(is_split := b.test(last, "<", first), likely=False):
            note(WORD(0), last)
        note(first, b.select(is_split, mask, last))

    def along(axis: int, mixed: ir.Value) -> None:
        low, end, cells, stride = spans[axis]
        if axis:
            with b.counting(low, end) as cell:
                cell = b.select(b.test(cell, ">=", cells), b.sub(cell, cells), cell)
                along(axis - 1, b.add(mixed, b.mul(cell, stride)))
            return
        is_past, is_split = b.test(low, ">=", cells), b.and_(b.test(low, "<", cells), b.test(end, ">", cells))
        is_split = b.and_(is_split, b.test(cells, "!=", 0))
        with b.if_then(is_split, likely=False):
            visit(mixed, WORD(0), b.sub(end, cells))
        visit(b.select(is_past, b.sub(mixed, cells), mixed), low, b.select(is_split, cells, end))

    along(len(point) - 1, WORD(0))
    return runs, b.read(count), b.read(total), wraps


def handle_in(b: Builder, entry: ir.Value) -> ir.Value:
    """A single agent's entry has its row, and its handle is its order made negative."""
    held = b.read(entry, HANDLE)
    return b.select(b.test(held, "<", 0), b.neg(b.read(entry, ORDER)), held)


@routine(POINTER, POINTER, result=HALF)
def _compare(b: Builder, first: ir.Value, second: ir.Value) -> None:
    left, right = (b.read(b.read_pointer(entry, 0), ORDER) for entry in (first, second))
    b.ret(b.sub(b.zext(b.test(left, ">", right), HALF), b.zext(b.test(left, "<", right), HALF)))


def _ranks(b: Builder, keys: ir.Value, count: ir.Value, key_type: ir.IntType) -> ir.Value:
    """How many come before each key, counted for a cache line of them at a time."""
    lanes = _CACHE_LINE * 8 // key_type.width
    block, wide = ir.VectorType(key_type, lanes), ir.VectorType(HALF, lanes)
    ranks, before = b.variable(block, -(-_MOST_COUNTED // lanes)), b.variable(block)
    with b.counting(0, b.udiv(b.add(count, WORD(lanes - 1)), WORD(lanes))) as number:
        these = b.trunc(b.load(b.at(keys, number, wide), typ=wide, align=4), block)
        b.store(block(None), before)
        with b.counting(0, count) as other:
            key = b.insert_element(block(None), b.trunc(b.read(keys, other, HALF), key_type), WORD(0))
            is_before = b.icmp_unsigned("<", b.shuffle_vector(key, key, wide(None)), these)
            b.store(b.add(b.load(before), b.zext(is_before, block)), before)
        b.write(ranks, number, b.load(before))
    return ranks


def _put_in_order(
    b: Builder, index: ir.Value, hits: ir.Value, keys: ir.Value, count: ir.Value, found: ir.Value
) -> None:
    """Copy the entries that `hits` point at, once each. `keys` has the lower half of each one's order."""
    copies, done, whole = b.read_pointer(found, Found.BUFFER), b.new_block(), ir.VectorType(WORD, MOST_WORDS)

    def put(place: ir.Value, rank: ir.Value) -> None:
        b.store(b.load(b.read_pointer(hits, place), typ=whole, align=8), b.at(copies, rank, whole), align=8)

    b.write(found, Found.COUNT, count)
    joined, unsorted, total = b.read(index, Index.JOINED), b.new_block(), b.variable(WORD)
    for key_type in (ir.IntType(16), HALF):
        with b.if_then(b.and_(b.test(count, "<=", _MOST_COUNTED), b.test(joined, "<", 2**key_type.width))):
            ranks = _ranks(b, keys, count, key_type)
            b.write(total, 0, 0)
            with b.counting(0, count) as place:
                put(place, rank := b.zext(b.read(ranks, place, key_type), WORD))
                b.store(b.add(b.load(total), rank), total)
            # An entry that was met twice has the same rank twice, and so their sum falls short.
            is_whole = b.test(b.shl(b.load(total), WORD(1)), "==", b.mul(count, b.sub(count, WORD(1))))
            b.cbranch(is_whole, done, unsorted)
    b.branch(unsorted)
    b.position_at_end(unsorted)
    call_named(b, "qsort", VOID, hits, count, WORD(8), WORD(_compare.address))
    b.write(found, Found.COUNT, 0)
    b.write(hits, count, 0)
    with b.counting(0, count) as place:
        put(place, rank := b.read(found, Found.COUNT))
        is_last = b.test(b.read(hits, place), "!=", b.read(hits, b.add(place, WORD(1))))
        b.write(found, Found.COUNT, b.add(rank, b.zext(is_last, WORD)))
    b.branch(done)
    b.position_at_end(done)


@cache
def search(axes: int) -> SharedRoutine:
    """It takes (index, part, row, found), with the RADIUS there, and gives 0 or LACKING."""

    @routine(POINTER, POINTER, WORD, POINTER)
    def write(b: Builder, index: ir.Value, part: ir.Value, row: ir.Value, found: ir.Value) -> None:
        width = b.read(index, Index.WIDTH)
        point, radius = grids.seen_point(b, part, row, width, axes), grids.float_at(b, found, Found.RADIUS)
        b.write(found, Found.COUNT, 0)
        b.write(found, Found.NEEDED, 0)
        b.return_if(b.not_(b.and_(grids.is_somewhere(b, point), b.fcmp_ordered(">=", radius, DOUBLE(0)))), 0)
        reach = _smaller(b, grids.absolute(b, radius), DOUBLE(LARGEST_RADIUS))
        address = b.read(b.read_pointer(index, Index.BY_SIZE), b.lshr(b.bitcast(reach, WORD), WORD(52)))
        b.return_if(b.test(address, "==", 0), LACKING)
        b.return_if(grids.is_broken(b, grid := b.inttoptr(address, POINTER)), LACKING)
        with b.if_then(b.test(version := b.read(index, Index.VERSION), "!=", b.read(grid, Grid.LAST_USED))):
            b.write(grid, Grid.LAST_USED, version)

        fetch = _look_ahead(b, grid, part, found, width, axes)
        fetch(0)
        runs, run_count, total, wraps = _runs(b, grid, point, b.fmul(reach, DOUBLE(1 + RADIUS_MARGIN)))
        b.write(found, Found.NEEDED, total)
        b.return_if(b.test(total, ">", room := b.read(found, Found.ROOM)), LACKING)
        room = b.add(room, WORD(SPARE))
        hits = b.at(b.read_pointer(found, Found.BUFFER), b.mul(room, WORD(MOST_WORDS)), WORD)
        keys, own = b.at(hits, room, WORD), b.read(b.read_pointer(part, Part.ORDERS), row)
        limit, count, points = _largest_square(b, radius), b.variable(WORD), ir.VectorType(DOUBLE, axes)
        periods = b.load(b.at(index, Index.PERIODS, WORD), typ=points, align=8)
        centre, entries = join(b, points, lambda axis, _: point[axis]), b.read_pointer(grid, Grid.ENTRIES)

        def scan(wraps: bool) -> None:
            with b.counting(0, run_count) as place:
                run = b.at(runs, place, WORD)
                with b.counting(grids.half_at(b, run, START), grids.half_at(b, run, END)) as number:
                    entry = b.at(entries, b.mul(number, width), WORD)
                    gap = b.fsub(b.load(b.at(entry, POINT, WORD), typ=points, align=8), centre)
                    if wraps:
                        gap = call_named(b, f"llvm.fabs.v{axes}f64", points, gap)
                        gap = call_named(b, f"llvm.minnum.v{axes}f64", points, gap, b.fsub(periods, gap))
                    square, order = reduce(b.fadd, split(b, b.fmul(gap, gap))), b.read(entry, ORDER)
                    b.store(entry, b.at(hits, b.read(count), WORD))
                    b.write(keys, b.read(count), b.trunc(order, HALF))
                    is_hit = b.and_(b.fcmp_ordered("<=", square, limit), b.test(order, "!=", own))
                    b.write(count, 0, b.add(b.read(count), b.zext(is_hit, WORD)))

        b.write(count, 0, 0)
        with b.if_else(wraps) as (wrapping, plain):
            with wrapping:
                scan(True)
            with plain:
                scan(False)

        fetch(1)
        _put_in_order(b, index, hits, keys, b.read(count), found)
        fetch(2)
        b.ret(WORD(0))

    return write
