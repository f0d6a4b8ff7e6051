"""From LLVM IR to machine code that Python and other machine code can call."""

from __future__ import annotations

import ctypes
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property

import llvmlite.binding as llvm
from llvmlite import ir

from bt_critters.compiler.native.building import POINTER, WORD, Builder, Number

Entry = Callable[..., int]

# Two threads that need the same code must not both make it, since the loser's would be freed under it.
compiling = threading.RLock()


class MachineCode:
    """A compiled module, which is freed with this object. Optimised code is faster, and slower to make.

    `linked` names functions for the optimiser to copy in, each with the text of the module that has it.
    """

    def __init__(self, module: ir.Module, optimised: bool, linked: Mapping[str, str] = {}) -> None:
        target, processor, features = _host()
        machine = target.create_target_machine(processor, features, opt=2 * optimised, jit=True)
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        # The shared context would keep every constant of every tree for good.
        context = llvm.create_context()
        parsed = llvm.parse_assembly(str(module), context)
        for name, text in linked.items():
            parsed.link_in(llvm.parse_assembly(text, context))
            parsed.get_function(name).linkage = "internal"
        parsed.verify()
        if optimised:
            _optimise(parsed, machine)
        self._engine = llvm.create_mcjit_compiler(parsed, machine)
        self._engine.finalize_object()
        # The engine must go before its context, and the collector keeps to no order.
        weakref.finalize(self, _close, self._engine, context).atexit = False

    def address(self, name: str) -> int:
        address: int = self._engine.get_function_address(name)
        return address

    def entry(self, name: str, parameters: Iterable[ir.Type] = (POINTER,), holds_gil: bool = True) -> Entry:
        """A function of words and addresses. One that `holds_gil` may call Python, and raise its errors."""
        prototype = ctypes.PYFUNCTYPE if holds_gil else ctypes.CFUNCTYPE
        function = prototype(
            ctypes.c_int64, *[ctypes.c_int64 if it == WORD else ctypes.c_void_p for it in parameters]
        )(self.address(name))
        vars(function)["code"] = self
        return function


class SharedRoutine:
    """A function that all trees share, compiled when it is first needed. Make one with `@routine`."""

    def __init__(self, write: Callable[..., None], parameters: tuple[ir.Type, ...], result: ir.Type) -> None:
        self._write, self._parameters, self._result = write, parameters, result
        self._compiled: MachineCode | None = None

    def __call__(self, builder: Builder, *arguments: Number) -> ir.Value:
        """Write a call of it."""
        return builder.call_at(self.address, self._result, arguments)

    @cached_property
    def address(self) -> int:
        return self._code().address("routine")

    @cached_property
    def run(self) -> Entry:
        """Call it from Python, with ints for its words, and ints or bytes for its addresses."""
        return self._code().entry("routine", self._parameters)

    def _code(self) -> MachineCode:
        with compiling:
            if self._compiled is None:
                builder = Builder(ir.Module(), "routine", self._result, self._parameters)
                self._write(builder, *builder.function.args)
                self._compiled = MachineCode(builder.module, optimised=True)
            return self._compiled


def routine(*parameters: ir.Type, result: ir.Type = WORD) -> Callable[[Callable[..., None]], SharedRoutine]:
    """Decorate `write(builder, *arguments)`, which writes the body of a function."""
    return lambda write: SharedRoutine(write, parameters, result)


def _close(*resources: llvm.ffi.ObjectRef) -> None:
    for resource in resources:
        resource.close()


@cache
def _host() -> tuple[llvm.Target, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on every system.
        features = ""
    return llvm.Target.from_triple(llvm.get_process_triple()), llvm.get_host_cpu_name(), features


def _optimise(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> None:
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, tuning)
    manager = passes.getModulePassManager()
    manager.run(module, passes)
    # Its own `close` finds a base class's empty method first, and would leave 200 KiB behind.
    llvm.NewPassManager._dispose(manager)
    manager.detach()
