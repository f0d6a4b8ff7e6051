"""The call of a compiled leaf from a tree's machine code, with the services that it needs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from llvmlite import ir

from bt_critters.base.errors import Error, FileError
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.leaves import Leaf
from bt_critters.compiler.native import cells, following
from bt_critters.compiler.native.building import BIT, HALF, POINTER, WORD, Builder
from bt_critters.compiler.native.expressions import items
from bt_critters.compiler.native.header import Header
from bt_critters.compiler.native.layout import Cause
from bt_critters.compiler.native.numba_leaves.compilation import (
    LeafCompilation,
    Usage,
    compilation_for,
    raised,
)
from bt_critters.compiler.native.numba_leaves.crossing import FAULT, LINE, VALUES
from bt_critters.compiler.native.numba_leaves.services import Name, Service
from bt_critters.compiler.native.variables import AlreadyRefusedError, column_of
from bt_critters.compiler.native.writer import Unit, Writer
from bt_critters.compiler.plan import Site
from bt_critters.compiler.values import Const, Value, Var, Watch
from bt_critters.language.variables import Type

# A larger leaf gains little from being linked in, and would be slow to optimise again.
_LONGEST_LINKED = 40_000


def call(
    w: Writer, leaf: Leaf, arguments: Sequence[Value], keywords: tuple[str, ...], result: Type | None
) -> ir.Value:
    """Gives a query's value, or with no `result` an action's Status."""
    b, described, passed = w.b, [], []
    for value in arguments:
        description, parts = _prepared(w, value)
        described.append(description)
        passed += parts
    usage = Usage(tuple(described), keywords, result)
    if (leaf, usage) in w.unit.memo:
        raise AlreadyRefusedError
    try:
        compilation = compilation_for(leaf, usage, w.unit)
    except (FileError, AlreadyRefusedError):
        w.unit.memo[leaf, usage] = None
        raise
    if compilation.name not in w.unit.memo:
        w.unit.memo[compilation.name] = _entry(w, leaf, compilation)
    values, held = [*map(w.value, passed)], cells.ir_type(result) if result else WORD
    size = VALUES + max(sum(cells.cell_count(value.type) for value in values), cells.cell_count(held))
    words = b.variable(WORD, size)
    cells.write_words(b, words, VALUES, values)
    with following.calling_leaf(w):
        has_failed = b.call(w.unit.memo[compilation.name], [w.header, w.member, words])
    w.fail_if(has_failed, partial(_error, leaf, compilation, w.layout.faults))
    return cells.read_words(b, words, VALUES, held)


def _prepared(w: Writer, value: Value) -> tuple[Type | Name | None, list[Value]]:
    """A list variable is passed as itself, so that the leaf may change it."""
    if isinstance(value, Const) and value.value is None:
        return None, []
    if not value.type.item:
        return value.type, [w.settled(value)]
    source = value.value if isinstance(value, Watch) else value
    parts = [] if isinstance(value, Var) and column_of(w, value) else items(w, value)
    if isinstance(source, Var):
        return (source.group if source.shared else None, source.variable.name), []
    return value.type._replace(length=len(parts)), [w.settled(part) for part in parts]


def _entry(w: Writer, leaf: Leaf, compilation: LeafCompilation) -> ir.Function:
    """`has_failed(header, member, words)`, which all the calls of this compilation share."""
    unit = w.unit
    try:
        services = [_service(unit, w.site, service) for service in compilation.needs.services]
    except Error as refusal:
        raise ValueFault(f"`{leaf.name}` cannot be compiled: {refusal.message}", refusal.fix) from None
    b = _private(unit, BIT)
    header, member, words = b.function.args
    exception = b.variable(WORD)
    b.write(words, FAULT, 0)
    table = b.constant_array(POINTER, [service.bitcast(POINTER) for service in services])
    passed = [b.variable(WORD), exception, header, table, words, member]
    unit.kept.append(compilation)
    unit.has_compiled_leaves = True
    if unit.is_optimised and 0 < len(compilation.text) <= _LONGEST_LINKED:
        unit.linked[compilation.name] = compilation.text
        function = ir.Function(
            unit.module, ir.FunctionType(HALF, [it.type for it in passed]), compilation.name
        )
        outcome = b.call(function, passed, attrs=("alwaysinline",))
    else:
        outcome = b.call_at(compilation.address, HALF, passed)
    # Numba's codes for a return are 0 and -2.
    with b.if_then(b.test(b.and_(outcome, HALF(1)), "!=", 0), likely=False):
        fault = b.read(words, FAULT)
        b.write(header, Header.LINE, b.or_(b.shl(fault, WORD(32)), b.read(words, LINE)))
        with b.if_then(b.test(fault, "==", 0)):
            b.write(header, Header.DETAIL, b.select(b.test(outcome, ">", 0), b.load(exception), WORD(0)))
        b.ret(BIT(1))
    b.ret(BIT(0))
    return b.function


def _private(unit: Unit, result: ir.Type) -> Builder:
    b = Builder(unit.module, unit.module.get_unique_name("leaf"), result, [POINTER, WORD, POINTER])
    b.function.linkage = "internal"
    return b


def _service(unit: Unit, site: Site, service: Service) -> ir.Function:
    if service not in unit.memo:
        b = _private(unit, WORD)
        b.function.attributes.add("alwaysinline")
        w = Writer(unit, b, b.function.args[1])
        w.site = site
        service.write(w, b.function.args[2])
        b.ret(WORD(0))
        b.position_at_end(w.failed)
        b.ret(b.add(w.fault, WORD(1)))
        unit.memo[service] = b.function
    return unit.memo[service]


def _error(
    leaf: Leaf, compilation: LeafCompilation, faults: Sequence[tuple[Site, Cause]], detail: int, where: int
) -> Exception:
    fault, line_number = divmod(where, 2**32)
    file, line = list(compilation.needs.lines)[line_number]
    if not fault:
        error = raised(detail) if detail else RuntimeError(f"`{leaf.name}` has failed")
        error.add_note(f"{file}:{line}: raised in the compiled leaf `{leaf.name}`")
        return error
    cause: ValueFault | Callable[[int, int], Exception] = faults[fault - 1][1]
    found = cause if isinstance(cause, ValueFault) else cause(detail, 0)
    assert isinstance(found, ValueFault)
    return ValueFault(f"at {file}:{line}, {found.message}", found.fix)
