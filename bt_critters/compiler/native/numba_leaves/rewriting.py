"""A leaf's bytecode as Numba's IR, changed so that it means what it does in Python.

The functions that it calls are copied in, so that they get the same treatment. Globals become reads of the
host's live values, texts become labels, and each assignment to a variable keeps its value's own type.
"""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from numba.core import ir
from numba.core.compiler import run_frontend
from numba.core.errors import UnsupportedError
from numba.core.inline_closurecall import InlineWorker
from numba.core.ir_utils import build_definitions, get_definition, guard

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native.numba_leaves import views
from bt_critters.compiler.native.numba_leaves.crossing import as_status, label
from bt_critters.compiler.native.numba_leaves.services import Fetch, Needs
from bt_critters.compiler.native.numba_leaves.vectors import CONSTRUCTORS
from bt_critters.compiler.native.outside import ContextPath, fixed
from bt_critters.language.vectors import VECTOR_CLASSES

# What these hold is Numba's to compile, or never changes.
_KNOWN_PACKAGES = ("builtins", "math", "cmath", "operator", "numpy", "numba", "bt_critters")
_OURS = "a function of bt_critters"
_MOST_CALLS = 100
_UNSEEDED = ValueFault("that would not be the agent's own random stream", "use agent.random")


def _root(agent: Any) -> None:
    """What the leaf is copied into."""


def rewritten(
    needs: Needs,
    leaf: FunctionType,
    arguments: Sequence[Any],
    keywords: Sequence[str],
    give: Any,
    is_action: bool,
) -> ir.FunctionIR:
    """Each of `arguments` is a function of the agent, or None. `give(agent, value)` takes the result."""
    return _Rewriter(needs, is_action).whole(leaf, arguments, keywords, give)


class _Rewriter:
    def __init__(self, needs: Needs, is_action: bool) -> None:
        self._is_action = is_action
        self._needs, self._ir = needs, run_frontend(_root)
        [self._first] = self._ir.blocks.values()
        self._scope, self._loc = self._first.scope, self._first.loc
        self._agent = self._first.body[0].target
        self._body: list[ir.Stmt] = []
        self._calls = 0
        # The variables that stood for `agent.send`, and now stand for the agent.
        self._senders: set[str] = set()

    def whole(self, leaf: FunctionType, arguments: Sequence[Any], keywords: Sequence[str], give: Any) -> Any:
        self._body = self._first.body[:1]
        values = [self._call(each, self._agent) if each else self._constant(None) for each in arguments]
        count = len(values) - len(keywords)
        self._call(leaf, *values[:count], **dict(zip(keywords, values[count:], strict=True)))
        place, self._first.body = len(self._body) - 1, self._body + self._first.body[1:]
        self._inline(self._first, place, leaf, give)
        while call := self._next_call():
            self._inline(*call)
        self._change(self._ir, self._with_labels)
        self._change(self._ir, self._with_views)
        return self._ir

    def _refuse(self, fault: ValueFault) -> UnsupportedError:
        self._needs.refusal = fault
        return UnsupportedError(fault.message, self._loc)

    def _kept(self, value: Any) -> ir.Var:
        self._body.append(ir.Assign(value, kept := self._scope.make_temp(self._loc), self._loc))
        return kept

    def _constant(self, value: object) -> ir.Var:
        return self._kept(ir.Const(value, self._loc))

    def _call(self, function: object, /, *values: ir.Var, **named: ir.Var) -> ir.Var:
        called = self._kept(ir.Global(_OURS, function, self._loc))
        return self._kept(ir.Expr.call(called, list(values), list(named.items()), self._loc))

    def _change(
        self, code: ir.FunctionIR, change: Callable[[ir.FunctionIR, Any], Any], only: Any = None
    ) -> None:
        """`change` gives each statement's replacement, and may add others before it."""
        code._definitions = build_definitions(code.blocks)
        for block in code.blocks.values() if only is None else only:
            self._body = []
            for statement in block.body:
                self._loc = statement.loc
                replacement = change(code, statement)
                self._body.append(replacement)
            block.body = self._body
        code._definitions = build_definitions(code.blocks)

    def _next_call(self) -> tuple[ir.Block, int, FunctionType] | None:
        for block in self._ir.blocks.values():
            for place, statement in enumerate(block.body):
                if _is(statement, "call"):
                    called = guard(get_definition, self._ir, statement.value.func)
                    if isinstance(called, ir.Global) and _is_the_hosts(called.value):
                        self._loc = statement.loc
                        return block, place, called.value
        return None

    def _inline(self, block: ir.Block, place: int, function: FunctionType, give: Any = None) -> None:
        self._calls += 1
        if self._calls > _MOST_CALLS:
            raise self._refuse(
                ValueFault(f"`{function.__name__}` calls itself, or too much else", "use a loop")
            )
        callee = run_frontend(function, inline_closures=True)
        if give and self._is_action:
            _with_statuses(callee)
        place = self._bind(block, place, function)
        # This keeps Numba from matching the arguments again, which it cannot do for keyword-only ones.
        callee.func_id.func = SimpleNamespace(defaults=None)
        self._ir._definitions = build_definitions(self._ir.blocks)
        result = block.body[place].target
        *_, added = InlineWorker().inline_ir(self._ir, block, place, callee, function.__code__.co_freevars)
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))

        def change(code: ir.FunctionIR, statement: Any) -> Any:
            if isinstance(statement, ir.Assign) and statement.target is result and give:
                given = statement.value.value if _is(statement, "cast") else statement.value
                statement.value = self._call(give, self._agent, given)
            elif isinstance(statement, ir.Assign):
                statement.value = self._with_globals(statement.value, function.__globals__, cells)
            return statement

        # The first is the rest of the caller's block.
        self._change(self._ir, change, [copied for _, copied in added[1:]])
        self._change(self._ir, self._with_modules)

    def _bind(self, block: ir.Block, place: int, function: FunctionType) -> int:
        """Have a call pass every parameter by position. Gives its new place in the block."""
        call, signature = block.body[place].value, inspect.signature(function, follow_wrapped=False)
        try:
            given = signature.bind(*call.args, **dict(call.kws)).arguments
        except TypeError as error:
            raise self._refuse(
                ValueFault(f"`{function.__name__}` is given the wrong arguments", str(error))
            ) from None
        if (
            call.vararg
            or call.varkwarg
            or function.__code__.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
        ):
            raise self._refuse(
                ValueFault(f"it cannot use `*` or `**` for `{function.__name__}`", "name each argument")
            )

        def default(parameter: inspect.Parameter) -> ir.Var:
            path = ContextPath(parameter.name, lambda _: parameter.default, id(function))
            is_plain = type(parameter.default) in (bool, int, float)
            return (
                self._constant(parameter.default)
                if is_plain
                else self._kept(self._outside(path, parameter.default))
            )

        self._body = block.body[:place]
        call.args = [
            given[name] if name in given else default(it) for name, it in signature.parameters.items()
        ]
        call.kws, block.body = (), self._body + block.body[place:]
        return len(self._body)

    def _with_globals(self, value: Any, names: dict[str, Any], cells: Mapping[str, Any]) -> Any:
        if isinstance(value, ir.Expr) and value.op == "make_function":
            raise self._refuse(ValueFault("it cannot make a function or a generator", "write a `for` loop"))
        if not isinstance(value, ir.Global | ir.FreeVar):
            return value
        name = value.name
        if isinstance(value, ir.FreeVar):
            path = ContextPath(name, lambda _: cells[name].cell_contents, id(cells[name]))
        else:
            path = ContextPath(name, lambda _: names[name], id(names))
        return self._outside(path, value.value)

    def _with_modules(self, code: ir.FunctionIR, statement: Any) -> Any:
        """A module of the host's holds more globals."""
        if _is(statement, "getattr"):
            module, name = guard(get_definition, code, statement.value.value), statement.value.attr
            if isinstance(module, ir.Global) and isinstance(held := module.value, ModuleType):
                path = ContextPath(f"{module.name}.{name}", lambda _: getattr(held, name), id(held))
                if hasattr(held, name) and (
                    not _is_known(held.__name__) or name in ("random", *VECTOR_CLASSES)
                ):
                    statement.value = self._outside(path, getattr(held, name))
        return statement

    def _outside(self, path: ContextPath, value: Any) -> Any:
        given, value = value, getattr(value, "py_func", value)
        owner = getattr(value, "__self__", value)
        origin = owner.__name__ if isinstance(owner, ModuleType) else type(owner).__module__
        if origin == "random" or origin.startswith("numpy.random"):
            raise self._refuse(_UNSEEDED)
        if value is ir.UNDEFINED:
            raise self._refuse(
                ValueFault(f"`{path.written}` is not defined", "define it before spawn_many()")
            )
        if isinstance(value, type) and value in CONSTRUCTORS:
            return ir.Global(path.written, CONSTRUCTORS[value], self._loc)
        is_class_of_values = isinstance(value, type) and not (
            _is_known(value.__module__) or issubclass(value, BaseException | Enum | tuple)
        )
        if (
            value is None
            or isinstance(value, str | ModuleType | Enum)
            or (callable(value) and not is_class_of_values)
        ):
            if value is None or isinstance(value, str | Enum) or _is_the_hosts(value):
                # Nothing is fetched, but the leaf is compiled again if the host changes it.
                self._needs.number(Fetch(path, fixed(given)))
            return (
                ir.Const(value, self._loc)
                if isinstance(value, str)
                else ir.Global(path.written, value, self._loc)
            )
        self._needs.paths.append(path)
        return ir.Expr.getattr(self._agent, str(len(self._needs.paths) - 1), self._loc)

    def _with_labels(self, code: ir.FunctionIR, statement: Any) -> Any:
        """A text stays as it is only as a key, or as what an exception or a library's function is given."""

        def labelled(given: Any) -> Any:
            constant = guard(get_definition, code, given) if isinstance(given, ir.Var) else given
            if not isinstance(constant, ir.Const):
                return given
            if isinstance(text := constant.value, str):
                return self._call(label, self._constant(self._needs.label(text)))
            if isinstance(text, tuple | frozenset) and text and all(isinstance(it, str) for it in text):
                items = [labelled(ir.Const(it, self._loc)) for it in text]
                return self._kept(ir.Expr.build_tuple(items, self._loc))
            return given

        if isinstance(statement, ir.SetAttr | ir.SetItem):
            statement.value = labelled(statement.value)
        elif _is(statement, "binop") and statement.value.fn in (operator.eq, operator.ne, operator.contains):
            statement.value.lhs, statement.value.rhs = map(
                labelled, (statement.value.lhs, statement.value.rhs)
            )
        elif _is(statement, "call"):
            called = guard(get_definition, code, statement.value.func)
            method = called.attr if isinstance(called, ir.Expr) and called.op == "getattr" else ""
            if method == "send":
                statement.value.kws = [(name, labelled(value)) for name, value in statement.value.kws]
            elif method == "choice" or (isinstance(called, ir.Global) and called.name == _OURS):
                statement.value.args = [*map(labelled, statement.value.args)]
        elif _is(statement, "build_tuple") or _is(statement, "build_list"):
            statement.value.items = [*map(labelled, statement.value.items)]
        elif _is(statement, "cast"):
            statement.value.value = labelled(statement.value.value)
        elif isinstance(statement, ir.Assign) and len(code._definitions[statement.target.name]) > 1:
            statement.value = labelled(statement.value)
        return statement

    def _with_views(self, code: ir.FunctionIR, statement: Any) -> Any:
        if isinstance(given := getattr(statement, "value", None), ir.Global) and _is_the_hosts(given.value):
            # Every call of it has been copied in.
            statement.value = ir.Const(None, self._loc)
        if isinstance(statement, ir.SetAttr):
            self._call(views.assign, statement.target, self._constant(statement.attr), statement.value)
            return self._body.pop()
        if _is(statement, "getattr") and statement.value.attr == "send":
            statement.value = ir.Expr.cast(statement.value.value, self._loc)
            self._senders.add(statement.target.name)
        elif _is(statement, "call") and statement.value.func.name in self._senders:
            call = statement.value
            event = guard(get_definition, code, call.args[0]) if len(call.args) == 1 else None
            if not isinstance(event, ir.Const) or call.vararg or call.varkwarg:
                raise self._refuse(
                    ValueFault("it cannot tell what is sent", 'write agent.send("hit", amount=1)')
                )
            names = self._constant(" ".join([str(event.value), *(name for name, _ in call.kws)]))
            fields = self._kept(ir.Expr.build_tuple([value for _, value in call.kws], self._loc))
            statement.value = self._call(views.send, call.func, names, fields)
        return statement


def _with_statuses(code: ir.FunctionIR) -> None:
    """Make each answer a Status where it arises, so that `None if done else RUNNING` has one type."""
    steps = [(block, step) for block in code.blocks.values() for step in block.find_insts(ir.Assign)]
    returned = [
        block.terminator.value.name
        for block in code.blocks.values()
        if isinstance(block.terminator, ir.Return)
    ]
    for name in returned:
        for block, step in [each for each in steps if each[1].target.name == name]:
            source = step.value.value if _is(step, "cast") else step.value
            if isinstance(source, ir.Var) and source.name.startswith("$phi"):
                returned += [source.name] * (source.name not in returned)
            else:
                called, at = block.scope.make_temp(step.loc), block.body.index(step)
                block.body.insert(at, ir.Assign(ir.Global(_OURS, as_status, step.loc), called, step.loc))
                step.value = ir.Expr.call(called, [source], (), step.loc)


def _is(statement: ir.Stmt, operation: str) -> bool:
    return isinstance(statement, ir.Assign) and getattr(statement.value, "op", None) == operation


def _is_known(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _KNOWN_PACKAGES


def _is_the_hosts(function: object) -> bool:
    return isinstance(function, FunctionType) and not _is_known(function.__module__)
