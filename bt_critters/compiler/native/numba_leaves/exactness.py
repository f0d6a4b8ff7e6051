"""Numba's last step, changed so that arithmetic raises where Python's does, and errors know their line."""

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import compiler, lowering, typed_passes
from numba.core.compiler_machinery import register_pass
from numba.core.errors import UnsupportedError

from bt_critters.compiler.faults import Fault
from bt_critters.compiler.native.building import WORD
from bt_critters.compiler.native.numba_leaves.crossing import LABEL, LINE, shared_word
from bt_critters.compiler.native.operations import operate
from bt_critters.compiler.operations import MATHS, ROUNDINGS

_OPERATORS = {
    getattr(operator, f"{in_place}{name}"): name
    for name in ("add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift")
    for in_place in ("", "i")
}
_OF_FLOATS = {getattr(math, name): name for name in MATHS} | {math.pow: "pow"}
_TO_INTS = {function: name for name, function in ROUNDINGS.items()}
_OF_EITHER = {abs: "abs", min: "min", max: "max", pow: "pow"}
_ERRORS = {Fault.DIVISION_BY_ZERO: ZeroDivisionError, Fault.OVERFLOW: OverflowError}


class _ExactLower(lowering.Lower):  # type: ignore[misc]
    """An int that outgrows 64 bits is an error too, where Numba would let it wrap."""

    _noted: tuple[object, ...] = ()

    def lower_inst(self, statement: Any) -> None:
        line, lines = (statement.loc.filename, statement.loc.line), self.fndesc.argtypes[0].needs.lines
        if self._noted != (self.builder.block, line):
            number = lines.setdefault(line, len(lines))
            self.builder.store(WORD(number), shared_word(self.builder, self.fnargs[0], LINE))
            self._noted = self.builder.block, line
        super().lower_inst(statement)

    def lower_binop(self, wanted: types.Type, expression: Any, function: Any) -> ir.Value:
        called, name = self.fndesc.calltypes[expression], _OPERATORS.get(function)
        kinds = {given if given == LABEL else getattr(given, "dtype", given) for given in called.args}
        if LABEL in kinds and len(kinds) > 1:
            # Numba would take the two for unequal.
            raise UnsupportedError("it can compare text only with other plain text", self.loc)
        if name is None or called.return_type not in (types.int64, types.float64) or not _are_numbers(called):
            return super().lower_binop(wanted, expression, function)
        b, (x, y) = self.builder, self._values([expression.lhs, expression.rhs], called.return_type)
        if name == "lshift":
            result = self._operate("mul", x, self._operate("pow", WORD(2), y))
        elif name == "rshift":
            self._fail(b.icmp_signed("<", y, WORD(0)), Fault.NEGATIVE)
            result = b.ashr(x, self._operate("min", y, WORD(63)))
        else:
            result = self._operate(name, x, y)
        return self.context.cast(b, result, called.return_type, wanted)

    def lower_call(self, wanted: types.Type, expression: Any) -> ir.Value:
        called, callee = self.fndesc.calltypes[expression], self.typeof(expression.func.name)
        function, count = getattr(callee, "typing_key", None), len(expression.args)
        if not expression.vararg and not expression.kws and _are_numbers(called):
            given = None
            if function in _OF_FLOATS and count == MATHS.get(_OF_FLOATS[function], 2):
                name, given, gives = _OF_FLOATS[function], types.float64, types.float64
            elif function in _TO_INTS and count == 1 and isinstance(called.args[0], types.Float):
                name, given, gives = _TO_INTS[function], types.float64, types.int64
            elif function in _OF_EITHER and count == 2 - (function is abs):
                name, gives = _OF_EITHER[function], called.return_type
                given = gives if gives in (types.int64, types.float64) else None
            if given:
                result = self._operate(name, *self._values(expression.args, given))
                return self.context.cast(self.builder, result, gives, wanted)
        return super().lower_call(wanted, expression)

    def _values(self, variables: list[Any], wanted: types.Type) -> list[ir.Value]:
        cast = partial(self.context.cast, self.builder)
        return [cast(self.loadvar(it.name), self.typeof(it.name), wanted) for it in variables]

    def _operate(self, name: str, *values: ir.Value) -> ir.Value:
        return operate(self.builder, self._fail, name, *values)

    def _fail(self, condition: ir.Value, fault: Fault) -> None:
        with self.builder.if_then(condition, likely=False):
            self.call_conv.return_user_exc(
                self.builder, _ERRORS.get(fault, ValueError), (str(fault.error()),)
            )


def _are_numbers(called: Any) -> bool:
    return all(isinstance(given, types.Boolean | types.Integer | types.Float) for given in called.args)


@register_pass(mutates_CFG=True, analysis_only=False)
class _ExactLowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "bt_critters_exact_lowering"
    lowering_class = _ExactLower


class ExactCompiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_ExactLowering if step is typed_passes.NativeLowering else step, description)
            for step, description in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]
