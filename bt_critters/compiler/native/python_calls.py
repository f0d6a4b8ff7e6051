"""Calls from machine code into Python, through CPython's own C functions. The caller holds the GIL."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache

from llvmlite import ir

from bt_critters.compiler.life_cycle import to_status
from bt_critters.compiler.native.batches import is_ready
from bt_critters.compiler.native.building import (
    BIT,
    BYTE,
    DOUBLE,
    HALF,
    POINTER,
    VOID,
    WORD,
    Builder,
    Number,
)
from bt_critters.compiler.native.cells import split
from bt_critters.compiler.native.header import Header
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.native.writer import Writer
from bt_critters.compiler.values import Const, Value
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS
from bt_critters.language.variables import TEXT

# What a call can come to, beyond a Status.
REMOVED, RAISED = 3, 4
_ANSWERS = (
    (RUNNING, RUNNING),
    (SUCCESS, SUCCESS),
    (None, SUCCESS),
    (FAILURE, FAILURE),
    (True, 1),
    (False, 0),
)


def api(b: Builder, name: str, result: ir.Type, *arguments: Number, fixed: int | None = None) -> ir.Value:
    """Call one of CPython's functions. Objects are passed as words, which hold their addresses."""
    return b.call_at(_address(name), result, arguments, fixed)


@cache
def _address(name: str) -> int:
    return ctypes.cast(getattr(ctypes.pythonapi, name), ctypes.c_void_p).value or 0


def call_server(w: Writer, request: int, arguments: Sequence[Value | Sequence[Value]]) -> ir.Value:
    """Call `server(member, *arguments)`, all of which are settled. Gives a new reference, or 0."""
    b, passed = w.b, list[ir.Value]()
    w.unit.calls_python = True

    def boxed(argument: Value | Sequence[Value]) -> str:
        """Its letters in the format that `Py_BuildValue` reads."""
        if not isinstance(argument, Value):
            return f"[{''.join(map(boxed, argument))}]"
        if isinstance(argument, Const):
            w.unit.kept.append(argument.value)
            passed.append(WORD(id(argument.value)))
            return "O"
        if argument.type == TEXT:
            passed.append(_text(b, w.header, w.value(argument)))
            return "N"
        letters = ""
        for cell in split(b, w.value(argument)):
            passed.append(b.select(cell, WORD(id(True)), WORD(id(False))) if cell.type == BIT else cell)
            letters += "O" if cell.type == BIT else "d" if cell.type == DOUBLE else "L"
        return letters if len(letters) == 1 else f"({letters})"

    letters = "".join(map(boxed, arguments))
    server = b.read(w.address(Header.SERVERS), request)
    return call_with(b, w.header, w.member, server, b.text(f"N{letters}"), passed)


def call_with(
    b: Builder,
    header: ir.Value,
    member: ir.Value,
    server: ir.Value,
    letters: ir.Value,
    passed: Sequence[ir.Value],
) -> ir.Value:
    """`letters` is a format for `Py_BuildValue`, whose first letter is the member's N."""
    return api(
        b, "PyObject_CallFunction", WORD, server, letters, _member(b, header, member), *passed, fixed=2
    )


@routine(POINTER, WORD)
def _member(b: Builder, header: ir.Value, member: ir.Value) -> None:
    """A new reference to the member as Python sees it, or 0."""
    key = api(b, "PyLong_FromLongLong", WORD, member)
    b.return_if(b.test(key, "==", 0), 0)
    found = b.variable(WORD)
    b.store(known := api(b, "PyDict_GetItemWithError", WORD, b.read(header, Header.MEMBERS), key), found)
    api(b, "Py_IncRef", VOID, known)
    with b.if_then(b.test(known, "==", 0)):
        b.store(api(b, "PyObject_CallOneArg", WORD, b.read(header, Header.MAKE_MEMBER), key), found)
    api(b, "Py_DecRef", VOID, key)
    b.ret(b.load(found))


@routine(POINTER, WORD)
def _text(b: Builder, header: ir.Value, number: ir.Value) -> None:
    key = api(b, "PyLong_FromLongLong", WORD, number)
    text = api(b, "PyObject_CallOneArg", WORD, b.read(header, Header.LABELS), key)
    api(b, "Py_DecRef", VOID, key)
    b.ret(text)


def _end(b: Builder, header: ir.Value, member: ir.Value, outcome: Number) -> None:
    """A member that the leaf has removed goes no further."""
    b.return_if(b.not_(is_ready(b, b.read(b.read_pointer(header, Header.STATES), member, BYTE))), REMOVED)
    b.ret(WORD(int(outcome)) if isinstance(outcome, int) else outcome)


@routine(POINTER, WORD, WORD, WORD)
def take_status(b: Builder, header: ir.Value, member: ir.Value, request: ir.Value, answer: ir.Value) -> None:
    """Turn what `call_server` gave into a Status, REMOVED or RAISED."""
    b.write(header, Header.ASKED, request)
    b.return_if(b.test(answer, "==", 0), RAISED)
    for usual, status in _ANSWERS:
        with b.if_then(b.test(answer, "==", id(usual))):
            api(b, "Py_DecRef", VOID, answer)
            _end(b, header, member, status)
    status = api(b, "PyObject_CallOneArg", WORD, id(to_status), answer)
    api(b, "Py_DecRef", VOID, answer)
    b.return_if(b.test(status, "==", 0), RAISED)
    number = api(b, "PyLong_AsLongLong", WORD, status)
    api(b, "Py_DecRef", VOID, status)
    _end(b, header, member, number)


@routine(POINTER, WORD, WORD, WORD, POINTER, POINTER)
def take_value(
    b: Builder,
    header: ir.Value,
    member: ir.Value,
    request: ir.Value,
    answer: ir.Value,
    letters: ir.Value,
    words: ir.Value,
) -> None:
    """Unpack up to four numbers from what `call_server` gave. Gives SUCCESS, REMOVED or RAISED."""
    b.write(header, Header.ASKED, request)
    b.return_if(b.test(answer, "==", 0), RAISED)
    is_read = api(b, "PyArg_Parse", HALF, answer, letters, *[b.at(words, n, WORD) for n in range(4)], fixed=2)
    api(b, "Py_DecRef", VOID, answer)
    b.return_if(b.test(is_read, "==", 0), RAISED)
    _end(b, header, member, SUCCESS)
