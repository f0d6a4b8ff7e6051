"""One leaf, compiled by Numba for one set of arguments' types, and the errors that can come of it."""

from __future__ import annotations

import ctypes
import linecache
import pickle
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
from llvmlite import ir
from numba import types
from numba.core import compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.errors import NumbaWarning
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from bt_critters.base.errors import FileError, Source
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf, Style
from bt_critters.compiler.native.numba_leaves import views
from bt_critters.compiler.native.numba_leaves.crossing import (
    STATUS,
    VALUES,
    ask,
    numba_type,
    plan_type,
    shared_word,
    to_words,
    word_count,
)
from bt_critters.compiler.native.numba_leaves.exactness import ExactCompiler
from bt_critters.compiler.native.numba_leaves.rewriting import rewritten
from bt_critters.compiler.native.numba_leaves.services import Convert, Name, Needs
from bt_critters.compiler.native.variables import AlreadyRefusedError
from bt_critters.compiler.native.writer import Unit
from bt_critters.language.variables import BOOL, OBJECT, Type

_FIX = (
    "a compiled leaf uses only numbers, vectors, variables and arrays; take off `@bt.compiled` for the rest"
)
_OWN_FOLDERS = (str(Path(numba.__file__).parent), str(Path(__file__).parent), "unknown location")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class Usage(NamedTuple):
    """How a leaf is called. Each of `arguments` is a type, the name of a list variable, or None for null."""

    arguments: tuple[Type | Name | None, ...]
    keywords: tuple[str, ...]
    # None for an action.
    result: Type | None


class LeafCompilation(NamedTuple):
    """The function follows Numba's convention: `failed = name(&nothing, &exception, *crossing.CALL)`."""

    usage: Usage
    needs: Needs
    name: str
    address: int
    # Its module, to link in; or empty if it relies on what only Numba's own copy has.
    text: str
    kept: object


def compilation_for(leaf: Leaf, usage: Usage, unit: Unit) -> LeafCompilation:
    """One that suits, made now if need be. They are kept with the function, for other trees and reloads."""
    with global_compiler_lock:
        made: list[LeafCompilation] = leaf.target.compilations
        for compilation in made:
            if compilation.usage == usage and compilation.needs.are_met(unit):
                return compilation
        needs = Needs(unit)
        try:
            with warnings.catch_warnings(action="ignore", category=NumbaWarning):
                made.append(_compile(leaf, usage, needs))
        except AlreadyRefusedError:
            raise
        except Exception as error:  # Numba has many ways to say no.
            raise _refusal(leaf, needs, error) from None
        finally:
            needs.unit = None
        return made[-1]


def _compile(leaf: Leaf, usage: Usage, needs: Needs) -> LeafCompilation:
    if not isinstance(leaf.target, FunctionType):
        raise ValueFault("it is a method", "write a plain function, and reach the object as `agent.context`")
    agent, first = views.View(needs, "agent"), 0
    arguments = [] if leaf.style is Style.PURE else [views.argument(agent, 0)]
    for given in usage.arguments:
        if isinstance(given, Type):
            arguments.append(views.argument(held := numba_type(given), first))
            first += word_count(held)
        else:
            arguments.append(given and views.argument(views.variable_part(needs, given).type, 0))
    typing, target = cpu_target.typing_context, cpu_target.target_context
    typing.refresh()
    target.refresh()
    flags = compiler.Flags()
    flags.nrt = flags.boundscheck = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_compile = (
        True
    )
    code = rewritten(
        needs, leaf.target, arguments, usage.keywords, _giver(leaf, usage.result), usage.result is None
    )
    done = compiler.compile_ir(
        typing, target, code, (agent,), types.none, flags, {}, pipeline_class=ExactCompiler
    )
    name, library = done.fndesc.llvm_func_name, done.library
    address, text = library.get_pointer_to_function(name), library.get_llvm_str()
    target.codegen().set_env(target.get_env_name(done.fndesc), done.environment)
    return LeafCompilation(usage, needs, name, address, "" if "PyGILState" in text else text, done)


def _giver(leaf: Leaf, result: Type | None) -> Any:
    """What takes the value of each `return`, so that they need not all be of one type."""

    def typed(typing_context: Any, agent: views.View, given: types.Type) -> Any:
        with views.refusing(agent.needs):
            if result is not None:
                is_test = result == BOOL and leaf.returns == OBJECT
                service = Convert(plan_type(given), None if is_test else result)
            elif given != STATUS:
                raise ValueFault(
                    f"it answers with {given}, not a status", "return a bt.Status, a bool or None"
                )

        def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
            call, value = values
            if result is None:
                words = [value]
            else:
                held, words = numba_type(result), to_words(context, builder, value, given)
                words = to_words(
                    context, builder, ask(context, builder, agent.needs, call, service, words, held), held
                )
            for place, word in enumerate(words, VALUES):
                builder.store(word, shared_word(builder, call, place))
            return context.get_dummy_value()

        return types.none(agent, given), write

    return intrinsic(typed)


def _refusal(leaf: Leaf, needs: Needs, error: Exception) -> FileError:
    """On the line of the leaf that Numba stopped at."""
    code, report = leaf.target.__code__, _COLOURS.sub("", str(error))
    file, line, place = code.co_filename, code.co_firstlineno, getattr(error, "loc", None)
    if place is not None and not place.filename.startswith(_OWN_FOLDERS):
        file, line = place.filename, place.line
    elif named := re.search(rf"{re.escape(Path(file).name)}\S* (?:line )?\(?(\d+)", report):
        line = int(named[1])
    fault = error if isinstance(error, ValueFault) else needs.refusal
    if two := re.search(r"Cannot unify (.*) and (.*) for '", report):
        fault = ValueFault(
            f"one value here may be {two[1]} or {two[2]}", "give it one type, or use an `if` statement"
        )
    elif "yield in a closure" in report:
        fault = ValueFault(
            "it cannot use a generator expression", "write a `for` loop, or a list in brackets"
        )
    elif fault is None or fault.message not in report:
        sentences = [
            it.strip() for it in report.splitlines() if it.strip() and not it.startswith("Failed in")
        ] or [repr(error)]
        fault = ValueFault(" ".join(sentences[: 1 + sentences[0].endswith(":")])[:200], _FIX)
    position = Source(file, "".join(linecache.getlines(file))).at(line)
    return FileError(position, f"`{leaf.name}` cannot be compiled: {fault.message}", fault.fix)


class _Raised(ctypes.Structure):
    """The start of Numba's record of an exception."""

    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))


def raised(address: int) -> Exception:
    """The exception that a leaf's code has described, in a constant of its own making, at this address."""
    record = _Raised.from_address(address)
    kind, arguments, *_ = pickle.loads(ctypes.string_at(record.pickled, record.size))
    given: Sequence[object] = [it for it in arguments or () if isinstance(it, str | int | float)]
    error: Exception = kind(*given)
    return error
