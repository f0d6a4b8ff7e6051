"""Attributes of a member's blackboard in machine code, which are several times faster than properties."""

from __future__ import annotations

import ctypes
from enum import IntEnum
from typing import TYPE_CHECKING, Any

from llvmlite import ir

from bt_critters.compiler.native import cells
from bt_critters.compiler.native.building import DOUBLE, HALF, POINTER, VOID, WORD, Builder
from bt_critters.compiler.native.jit import routine
from bt_critters.compiler.native.python_calls import api

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PYTHON_TYPES = {"int64": int, "float64": float, "bool": bool}
# From CPython's typeslots.h, which is part of its stable interface.
_PY_TP_DESCR_GET = 54
_get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)
_new_descriptor = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_void_p)(
    ("PyDescr_NewGetSet", ctypes.pythonapi)
)


class _Word(IntEnum):
    """The first five are CPython's PyGetSetDef. READ_ROW(ROW, board, 0) gives a board's row."""

    NAME, GET, SET, DOC, CLOSURE, ADDRESS, STRIDE, ROWS, TYPE, READ_ROW, ROW, SLOW = range(12)


def speed_up(board_class: type, name: str, row: object, column: NDArray[Any]) -> None:
    """Replace a property that reads and writes `column[row]`, where `row` is the descriptor of a slot.

    The property still serves whatever is unusual: a value of another type, or a row that is None.
    """
    slow, dtype = vars(board_class)[name], column.dtype.name
    if dtype not in _PYTHON_TYPES or column.ndim != 1 or not column.flags.writeable:
        return
    words, text = (ctypes.c_uint64 * len(_Word))(), ctypes.create_string_buffer(name.encode())
    words[:] = [
        *(ctypes.addressof(text), _get.address, _set.address, 0, ctypes.addressof(words)),
        *(column.ctypes.data, column.strides[0] % 2**64, len(column), id(_PYTHON_TYPES[dtype])),
        *(_get_slot(type(row), _PY_TP_DESCR_GET), id(row), id(slow)),
    ]
    # The descriptor keeps its class alive, and so all of these.
    setattr(board_class, f"_kept for {name}", (words, text, row, slow, column))
    setattr(board_class, name, _new_descriptor(board_class, words))


def _cell(b: Builder, board: ir.Value, words: ir.Value, unusual: ir.Block) -> ir.Value:
    held = b.call_at(b.read(words, _Word.READ_ROW), WORD, [b.read(words, _Word.ROW), board, 0])
    b.leave_if(b.test(held, "==", 0), unusual)
    row = api(b, "PyLong_AsLongLong", WORD, held)
    api(b, "Py_DecRef", VOID, held)
    b.leave_if(b.icmp_unsigned(">=", row, b.read(words, _Word.ROWS)), unusual)
    return b.at(b.read_pointer(words, _Word.ADDRESS), b.mul(row, b.read(words, _Word.STRIDE)))


def _call_property(b: Builder, words: ir.Value, method: str, *objects: ir.Value) -> ir.Value:
    api(b, "PyErr_Clear", VOID)
    texts = b.text(method), b.text("O" * len(objects))
    return api(b, "PyObject_CallMethod", WORD, b.read(words, _Word.SLOW), *texts, *objects, fixed=3)


@routine(WORD, POINTER)
def _get(b: Builder, board: ir.Value, words: ir.Value) -> None:
    cell, kind = _cell(b, board, words, unusual := b.new_block()), b.read(words, _Word.TYPE)
    with b.if_then(b.test(kind, "==", id(int))):
        b.ret(api(b, "PyLong_FromLongLong", WORD, cells.load(b, cell, "int64")))
    with b.if_then(b.test(kind, "==", id(float))):
        b.ret(api(b, "PyFloat_FromDouble", WORD, cells.load(b, cell, "float64")))
    b.ret(api(b, "PyBool_FromLong", WORD, b.zext(cells.load(b, cell, "bool"), WORD)))
    b.position_at_end(unusual)
    b.ret(_call_property(b, words, "__get__", board))


@routine(WORD, WORD, POINTER, result=HALF)
def _set(b: Builder, board: ir.Value, value: ir.Value, words: ir.Value) -> None:
    """`value` is 0 for `del`, which the property refuses."""
    with b.if_then(b.test(value, "==", 0)):
        _call_property(b, words, "__delete__", board)
        b.ret(HALF(-1))
    cell, kind = _cell(b, board, words, unusual := b.new_block()), api(b, "PyObject_Type", WORD, value)
    api(b, "Py_DecRef", VOID, kind)
    b.leave_if(b.test(kind, "!=", b.read(words, _Word.TYPE)), unusual)
    with b.if_then(b.test(kind, "==", id(int))):
        # This is also what an int that is too large gives.
        b.leave_if(b.test(number := api(b, "PyLong_AsLongLong", WORD, value), "==", -1), unusual)
        cells.store(b, cell, "int64", number)
        b.ret(HALF(0))
    with b.if_then(b.test(kind, "==", id(float))):
        cells.store(b, cell, "float64", api(b, "PyFloat_AsDouble", DOUBLE, value))
        b.ret(HALF(0))
    cells.store(b, cell, "bool", b.test(value, "==", id(True)))
    b.ret(HALF(0))
    b.position_at_end(unusual)
    api(b, "Py_DecRef", VOID, result := _call_property(b, words, "__set__", board, value))
    b.ret(b.sext(b.test(result, "==", 0), HALF))
