"""The mark of a leaf that a crowd turns into machine code. To an agent it is a function like any other."""

from __future__ import annotations

import inspect

from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import Function, Leaf

_TAKES_TIME = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


class _Compilations(list[object]):
    """The machine code made from a leaf so far, which is of no use to another process."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Compilations, ()


def compiled(leaf: Function) -> Function:
    """Mark `leaf(agent, ...)` as using only numbers, vectors, variables and arrays.

    An agent calls it as Python. A crowd has Numba compile it, and calls it from its own machine code.
    """
    if not inspect.isfunction(leaf) or leaf.__code__.co_flags & _TAKES_TIME:
        raise Error(
            f"`{getattr(leaf, '__name__', leaf)}` cannot be compiled, since it is not a plain function",
            "write a `def` that keeps its progress in variables, and returns bt.RUNNING to go on",
        )
    vars(leaf)["compilations"] = _Compilations()
    return leaf


def is_compiled(leaf: Leaf) -> bool:
    """A wrapper made with `functools.wraps` copies the mark, but is not itself the marked function."""
    marks = vars(leaf.target) if inspect.isfunction(leaf.target) or inspect.ismethod(leaf.target) else {}
    wrapped = getattr(marks.get("__wrapped__"), "compilations", None)
    return marks.get("compilations", wrapped) is not wrapped
