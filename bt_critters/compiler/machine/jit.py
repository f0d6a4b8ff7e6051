"""How this package uses Numba: kernels that inline into each other, and entry points cached on disk."""

from __future__ import annotations

import hashlib
import inspect
import logging
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from types import CodeType, FunctionType, ModuleType
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

from bt_critters.base.errors import Error

Function = TypeVar("Function", bound=Callable[..., Any])
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# With no runtime, kernels cannot allocate, and so pay nothing to count references to the arrays they pass on.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """A kernel that is copied into the kernels that call it. Python cannot call it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def outlined(function: Function) -> Function:
    """A kernel for rarer or larger work, called from other kernels. Python cannot call it."""
    return cast(Function, numba.njit(forceinline=False, no_cpython_wrapper=True, **_OPTIONS)(function))


def share(*functions: Callable[..., Any]) -> None:
    """Let kernels call these plain functions, so that a formula stands once for Python and the machine."""
    for function in functions:
        register_jitable(forceinline=True, **_OPTIONS)(function)


class EntryPoint(Generic[Parameters, Result]):
    """A kernel that Python calls. It is compiled once and then loaded from disk.

    With `fixed_types`, its callers promise arguments of the same types each time, and none is checked.
    """

    def __init__(
        self, function: Callable[Parameters, Result], releases_gil: bool = True, fixed_types: bool = False
    ) -> None:
        update_wrapper(self, function)
        self._function, self._releases_gil, self._fixed_types = function, releases_gil, fixed_types
        self._starting = threading.Lock()
        # Calling this in place of the object saves a Python frame.
        self.call: Callable[Parameters, Result] = self._first_call

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return self.call(*arguments, **keywords)

    def _first_call(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        # A crowd's threads may all arrive here at once.
        with self._starting:
            dispatcher = self._dispatcher
            with event.install_listener("numba:compile", _Announcer(self._function, dispatcher)):
                result: Result = dispatcher(*arguments, **keywords)
            # Plain ints have one type, so Numba need not choose among overloads on each call.
            is_fixed = self._fixed_types or all(type(argument) is int for argument in arguments)
            self.call = dispatcher.get_overload(dispatcher.signatures[0]) if is_fixed else dispatcher
        return result

    @cached_property
    def _dispatcher(self) -> Any:
        if numba.config.DISABLE_JIT:
            raise Error("this needs Numba's compiler, which NUMBA_DISABLE_JIT turns off; unset that variable")
        # Numba's own key misses edits to callees in other files, but it names the cache after the function.
        self._function.__qualname__ += f"_{_digest(self._function)}"
        dispatcher = numba.njit(nogil=self._releases_gil, **_OPTIONS)(self._function)
        with suppress(RuntimeError):  # No folder can be written, so each run compiles afresh.
            dispatcher._cache = _Cache(self._function)
        return dispatcher


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own would first spend 0.7 s importing its compiler, which a cached kernel does not need."""
        try:
            return self._load_overload(signature, context)
        except Exception:
            # Damage is a miss. An empty index lets the new kernel take the place of the damaged one.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], dispatcher: Any) -> None:
        self._name = function.__name__
        self._dispatcher = dispatcher

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._dispatcher:
            message = "Compiling `%s` to machine code. This takes some seconds, and is kept for later runs."
            logging.getLogger("bt_critters").warning(message, self._name)

    def on_end(self, ended: Any) -> None:
        pass


def _digest(root: Callable[..., Any]) -> str:
    """A hash of the files of every function that `root` can reach, and of the constants they name."""
    modules: set[str] = set()
    constants = {f"bounds checks: {numba.config.BOUNDSCHECK}"}
    functions = [root]
    for function in functions:
        modules.add(function.__module__)
        for name, target in _references(function):
            for reached in _functions_in(target):
                if reached.__module__.startswith("bt_critters") and reached not in functions:
                    functions.append(reached)
            if isinstance(target, np.ndarray):
                constants.add(f"{name} = {target.tobytes().hex()}")
            elif isinstance(target, int | float | str | tuple | np.generic | np.dtype):
                constants.add(f"{name} = {target!r}")
    # Unlike a path, this finds the source in a zip or a frozen program too.
    sources = [inspect.getsource(sys.modules[name]) for name in modules]
    parts = sorted(map(str.encode, [*sources, *constants]))
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _functions_in(target: object) -> list[FunctionType]:
    """Those of a kernel, an intrinsic or a table of operations."""
    if isinstance(target, dict):
        return [
            function for entry in target.values() for function in _functions_in(getattr(entry, "write", None))
        ]
    for holder in ("py_func", "_defn", "func"):
        target = getattr(target, holder, target)
    return [target] if isinstance(target, FunctionType) else []


def _references(function: Callable[..., Any]) -> list[tuple[str, object]]:
    codes = [function.__code__]
    for code in codes:
        codes.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    names = {name for code in codes for name in code.co_names}
    found = [(name, function.__globals__[name]) for name in names & function.__globals__.keys()]
    for _, module in list(found):
        if isinstance(module, ModuleType) and module.__name__.startswith("bt_critters"):
            found.extend((name, vars(module)[name]) for name in names & vars(module).keys())
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    return [*found, *zip(function.__code__.co_freevars, cells, strict=True)]
