"""How a crowd's code reaches its space, and keeps the index level with what the tree and its leaves write.

A leaf may write straight to the array of positions. Its own member's row is followed when it returns. Any
other is followed before the next search in a small crowd. In a large one it is a stray, which ends the tick
in an error, so each row is checked before anything may rightly move it and so cover the traces. Only a
stray that another direct write has exactly undone by then is missed, since it leaves nothing to compare.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from llvmlite import ir

from bt_critters.compiler.native import grids
from bt_critters.compiler.native.building import BIT, POINTER, WORD, Builder
from bt_critters.compiler.native.grids import Part
from bt_critters.compiler.native.header import NOBODY, Header
from bt_critters.compiler.native.writer import Writer
from bt_critters.compiler.values import Var
from bt_critters.language.variables import VECTORS

# After a leaf, a crowd up to this size is searched for writes to its column of positions.
MAX_RECHECKED_MEMBERS = 1_000


class SpaceLink(IntEnum):
    """The words at the header's SPACE.

    ON_WRITE is called when the column numbered WATCHED is written. HELP(found, depth) gives a search what it
    lacks. TABLES has, for each part, a `FieldSource` for each of this crowd's columns, and then an inbox for
    each of its events. COPIES has, for each column, the word of an entry at which it is carried, or 0.

    Python may be called only if it HAS_PYTHON. It IS_EXPOSED if leaves can write to the columns, and then
    CALLER is the latest member to call one since the last search.
    """

    INDEX, PART, WATCHED, ON_WRITE, SEARCH, HELP, TABLES, COPIES = range(8)
    HAS_PYTHON, IS_EXPOSED, CALLER, STRAYS = range(8, 12)


def link(w: Writer, field: SpaceLink) -> ir.Value:
    """One of the words that stay the same during a run."""
    w.layout.uses_space = True
    return w.once((SpaceLink, field), lambda: w.b.read(w.address(Header.SPACE), field))


def copy_place(w: Writer, name: str) -> ir.Value:
    copies = link(w, SpaceLink.COPIES)
    return w.once(
        (SpaceLink, name), lambda: w.b.read(w.b.inttoptr(copies, POINTER), w.layout.column_numbers[name])
    )


def _follow(w: Writer) -> ir.Value:
    rows = w.member, w.b.add(w.member, WORD(1))
    return w.b.call_at(
        link(w, SpaceLink.ON_WRITE), WORD, [link(w, SpaceLink.INDEX), link(w, SpaceLink.PART), *rows]
    )


def _is_exposed(w: Writer) -> ir.Value:
    return w.b.test(link(w, SpaceLink.IS_EXPOSED), "!=", 0)


def _check_for_stray(w: Writer) -> None:
    b, words = w.b, w.address(Header.SPACE)
    with b.if_then(b.test(b.read(words, SpaceLink.CALLER), "!=", w.member)):
        b.write(words, SpaceLink.STRAYS, b.add(_follow(w), b.read(words, SpaceLink.STRAYS)))


@contextmanager
def calling_leaf(w: Writer) -> Iterator[None]:
    if not w.layout.searches:
        yield
        return
    with w.b.if_then(_is_exposed(w)):
        _check_for_stray(w)
        w.b.write(w.address(Header.SPACE), SpaceLink.CALLER, w.member)
    yield
    with w.b.if_then(_is_exposed(w)):
        _follow(w)


@contextmanager
def writing(w: Writer, variable: Var) -> Iterator[None]:
    """Which vector is the position is for the space to say."""
    b, name, is_vector = w.b, variable.variable.name, variable.type in VECTORS
    may_be_carried = w.layout.searches and name in w.layout.read_of_others
    if variable.shared or not (is_vector or may_be_carried):
        yield
        return
    is_watched = (
        b.test(link(w, SpaceLink.WATCHED), "==", w.layout.column_numbers[name]) if is_vector else BIT(0)
    )
    if is_vector and w.layout.searches:
        with b.if_then(b.and_(is_watched, _is_exposed(w))):
            _check_for_stray(w)
    yield
    with b.if_then(b.or_(is_watched, b.test(copy_place(w, name), "!=", 0)) if may_be_carried else is_watched):
        _follow(w)


def recheck(b: Builder, words: ir.Value) -> None:
    """Before a search, find what leaves have written to small crowds."""
    with b.if_then(b.test(b.read(words, SpaceLink.CALLER), "!=", NOBODY), likely=False):
        b.write(words, SpaceLink.CALLER, NOBODY)
        with grids.each_part(b, index := b.read_pointer(words, SpaceLink.INDEX)) as part:
            rows = b.read(part, Part.ROWS)
            with b.if_then(b.test(rows, "<=", MAX_RECHECKED_MEMBERS)):
                b.call_at(b.read(words, SpaceLink.ON_WRITE), WORD, [index, part, 0, rows])
