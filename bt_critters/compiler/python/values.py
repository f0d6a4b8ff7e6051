"""The Plan's values as Python syntax trees. An author's text becomes only constants and attributes."""

from __future__ import annotations

import ast
import math
from collections.abc import Sequence
from typing import Any

from bt_critters.base.limits import INT_MAX, INT_MIN
from bt_critters.compiler.leaves import Style
from bt_critters.compiler.life_cycle import IDLE
from bt_critters.compiler.names import FRAME_TIME
from bt_critters.compiler.operations import OPERATIONS, bounded, checked, has_float
from bt_critters.compiler.python.host_objects import as_declared, as_seen, sighting, truth_of
from bt_critters.compiler.python.scans import WRITERS
from bt_critters.compiler.values import Cell, Const, Device, Lifetime, Op, Query, Temp, Value, Var, Watch
from bt_critters.language.variables import (
    AGENT,
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    OBJECT,
    PYTHON_TYPES,
    TEXT,
    VECTORS,
    Type,
)

LOAD, STORE = ast.Load(), ast.Store()
_PLAIN_BINARY: dict[str, ast.operator] = {
    "float_add": ast.Add(),
    "float_sub": ast.Sub(),
    "float_mul": ast.Mult(),
    "float_div": ast.Div(),
    "float_floordiv": ast.FloorDiv(),
    "float_mod": ast.Mod(),
    "mod": ast.Mod(),
    "object_div": ast.Div(),
    "object_floordiv": ast.FloorDiv(),
}
_BOUNDED_BINARY: dict[str, ast.operator] = {"object_add": ast.Add(), "object_sub": ast.Sub()}
_CHECKED_BINARY: dict[str, ast.operator] = {"add": ast.Add(), "sub": ast.Sub(), "mul": ast.Mult()}
_COMPARISONS: dict[str, ast.cmpop] = {
    "eq": ast.Eq(),
    "ne": ast.NotEq(),
    "lt": ast.Lt(),
    "le": ast.LtE(),
    "gt": ast.Gt(),
    "ge": ast.GtE(),
}
_NEVER_CALCULATE = frozenset({"float", "truth", "contains", "is_null"})
_CONVERT = OPERATIONS["convert"]
_AGENT_FIELDS = {"clock": "_clock", "step": "_step", "context": "context"}


class PythonValues:
    """Builds expressions on the line in `at`. `namespace` gets their globals, and `used` their locals."""

    def __init__(self) -> None:
        self.namespace: dict[str, Any] = {}
        self.noted_types: dict[int, Type] = {}
        self.used: set[str] = set()
        self.at: dict[str, Any] = {"lineno": 1, "col_offset": 0}
        self.definitions: list[ast.stmt] = []
        self._temps: dict[int, str] = {}
        self._globals: dict[int, ast.expr] = {}
        # Reading a name, an int or a slot cannot raise, so one piece of syntax serves for every line.
        self._names: dict[tuple[str, object], ast.Name] = {}
        self._ints: dict[int, ast.expr] = {}
        self._slots: dict[tuple[int, object], ast.expr] = {}

    def name(self, identifier: str, context: ast.expr_context = LOAD) -> ast.Name:
        self.used.add(identifier)
        if (key := (identifier, context)) not in self._names:
            self._names[key] = ast.Name(identifier, context, **self.at)
        return self._names[key]

    def constant(self, value: Any) -> ast.expr:
        if type(value) is not int:
            return ast.Constant(value, **self.at)
        if value not in self._ints:
            self._ints[value] = ast.Constant(value, **self.at)
        return self._ints[value]

    def refer(self, target: object) -> ast.expr:
        """A global that holds `target`."""
        if id(target) not in self._globals:
            name = f"global_{len(self._globals)}"
            self._globals[id(target)], self.namespace[name] = ast.Name(name, LOAD, **self.at), target
        return self._globals[id(target)]

    def attribute(self, owner: ast.expr, name: str, context: ast.expr_context = LOAD) -> ast.expr:
        return ast.Attribute(owner, name, context, **self.at)

    def slot(self, number: int, context: ast.expr_context = LOAD) -> ast.expr:
        state = self.name("state")
        if (key := (number, context)) not in self._slots:
            self._slots[key] = ast.Subscript(state, self.constant(number), context, **self.at)
        return self._slots[key]

    def group(self, name: str) -> ast.expr:
        if name == "shared":
            return self.name(name)
        return ast.Subscript(
            self.attribute(self.name("agent"), "groups"), self.constant(name), LOAD, **self.at
        )

    def compare(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> ast.expr:
        return ast.Compare(left, [operator], [right], **self.at)

    def call(
        self,
        function: ast.expr,
        leading: Sequence[ast.expr],
        arguments: Sequence[Value] = (),
        keywords: Sequence[str] = (),
    ) -> ast.expr:
        values = [*leading, *map(self.value, arguments)]
        split = len(values) - len(keywords)
        named = [
            ast.keyword(name, value, **self.at) for name, value in zip(keywords, values[split:], strict=True)
        ]
        return ast.Call(function, values[:split], named, **self.at)

    def branch(
        self, test: ast.expr, body: list[ast.stmt], otherwise: list[ast.stmt] | None = None
    ) -> ast.stmt:
        if not body and otherwise:
            return ast.If(ast.UnaryOp(ast.Not(), test, **self.at), otherwise, [], **self.at)
        return ast.If(test, body or [ast.Pass(**self.at)], otherwise or [], **self.at)

    def assign(self, target: ast.expr, value: ast.expr) -> ast.stmt:
        return ast.Assign([target], value, **self.at)

    def run(self, call: ast.expr) -> ast.stmt:
        return ast.Expr(call, **self.at)

    def device(self, method: str, name: str, arguments: Sequence[Value]) -> ast.expr:
        """Outside Critter World, a critter's world is the agent's context."""
        context = self.attribute(self.name("agent"), "context")
        return self.call(self.attribute(context, method), [self.constant(name)], arguments)

    def record(self, event: int, value: ast.expr, of_type: Type) -> ast.expr:
        self.noted_types[event] = of_type
        if of_type.item:
            value = self.call(self.refer(list), [value])
        elif of_type in (OBJECT, AGENT):
            value = self.call(self.refer(as_seen if of_type == OBJECT else sighting), [value])
        return self.note(ast.Tuple([self.constant(event), value], LOAD, **self.at))

    def note(self, entry: ast.expr) -> ast.expr:
        return self.call(self.attribute(self.name("notes"), "append"), [entry])

    def test(self, value: Value) -> ast.expr:
        """`value` where only its truth matters."""
        if isinstance(value, Op):
            if value.name == "truth" and not _hosts_name(value.arguments[0]):
                return self.test(value.arguments[0])
            if value.name == "queued":
                return self.value(value.arguments[0])
            if value.name in ("and", "or"):
                return self._logical(value.name, [self.test(part) for part in value.arguments])
        return self.value(value)

    def value(self, value: Value, context: ast.expr_context = LOAD) -> ast.expr:
        if (
            context is LOAD
            and _is_writable_by_host(value)
            and (value.type.item or value.type.name in PYTHON_TYPES)
        ):
            return self._as_declared(self._unchecked(value), value.type)
        if context is LOAD and value.type in VECTORS and isinstance(value, Op) and value.name == "index":
            return self._converted(self._unchecked(value), value.type)
        return self._unchecked(value, context)

    def _unchecked(self, value: Value, context: ast.expr_context = LOAD) -> ast.expr:
        match value:
            case Const(value=constant):
                return self.refer(constant) if isinstance(constant, tuple) else self.constant(constant)
            case Op():
                return self._operation(value, context)
            case Var(variable=variable, shared=shared, group=group):
                return self.attribute(
                    self.group(group) if shared else self.name("blackboard"), variable.name, context
                )
            case Cell(lifetime=Lifetime.TICK, number=number):
                return self.name(f"temporary_{number}", context)
            case Temp():
                return self.name(self._temps.setdefault(id(value), f"part_{len(self._temps)}"), context)
            case Cell(number=number):
                return self.slot(number, context)
            case Query(leaf=leaf):
                leading = [] if leaf.style is Style.PURE else [self.name("agent")]
                answer = self.call(self.refer(leaf.target), leading, value.arguments, value.keywords)
                return answer if value.type == OBJECT else self._converted(answer, value.type)
            case Device(name=name, arguments=arguments):
                return self.device("read", name, arguments)
        assert isinstance(value, Watch)
        recorded = self.record(value.event, self._bind("watched", self.value(value.value)), value.type)
        return self._logical("or", [recorded, self.name("watched")])

    def number(self, value: Value) -> ast.expr:
        """`value`, ready to calculate with. The host may have stored a NumPy number, which would wrap."""
        source = value.value if isinstance(value, Watch) else value
        if value.type not in (INT, FLOAT) or not _is_writable_by_host(source):
            return self.value(value)
        return self.unless_type(PYTHON_TYPES[value.type.name], self._unchecked(value), _CONVERT, value.type)

    def _as_declared(self, read: ast.expr, declared: Type) -> ast.expr:
        """A host's plain write is not checked, so the read is, and `blame` names the variable."""
        if declared == BOOL:
            return self._unless_bool(read, as_declared, declared)
        if declared.item:
            return self.unless_type(list, read, as_declared, declared)
        # An operation that raises for any other sort of value costs less than asking for the type.
        kept, empty = self._bind("result", read), self.constant(PYTHON_TYPES[declared.name]())
        probe = (
            self.compare(kept, ast.GtE(), empty)
            if declared in NUMBERS
            else ast.BinOp(kept, ast.Add(), empty, **self.at)
        )
        return ast.IfExp(probe, self.name("result"), self.name("result"), **self.at)

    def _unless_bool(self, value: ast.expr, function: object, argument: object) -> ast.expr:
        may_hold = self.compare(self._bind("result", value), ast.IsNot(), self.constant(False))
        is_true = self.compare(self.name("result"), ast.Is(), self.constant(True))
        asked = self.call(self.refer(function), [self.name("result"), self.refer(argument)])
        return self._logical("and", [may_hold, self._logical("or", [is_true, asked])])

    def _comparison(self, name: str, left: Value, right: Value) -> ast.expr:
        """Ordering against a sure number is itself the check of the other side."""
        if name in ("eq", "ne") or left.type not in (INT, FLOAT) or right.type not in (INT, FLOAT):
            return self.compare(self._compared(left), _COMPARISONS[name], self._compared(right))
        read_right = self._compared if _is_writable_by_host(left) else self._unchecked
        return self.compare(self._unchecked(left), _COMPARISONS[name], read_right(right))

    def _compared(self, value: Value) -> ast.expr:
        """A comparison needs only an equal value and not the very object, which makes for a shorter check."""
        if not _is_writable_by_host(value) or value.type not in (INT, FLOAT, TEXT):
            return self.value(value)
        operator, empty = ast.Add() if value.type == TEXT else ast.Sub(), PYTHON_TYPES[value.type.name]()
        return ast.BinOp(self._unchecked(value), operator, self.constant(empty), **self.at)

    def _converted(self, value: ast.expr, target: Type) -> ast.expr:
        """The host's value as the `target` type. An int needs the call even so, to test its size."""
        if target == INT or target.name not in PYTHON_TYPES:
            return self.call(self.refer(_CONVERT), [value, self.refer(target)])
        return self.unless_type(PYTHON_TYPES[target.name], value, _CONVERT, target)

    def unless_type(self, usual: type, value: ast.expr, function: object, *arguments: object) -> ast.expr:
        """`value` if it is of the `usual` type, and else `function(value, *arguments)`."""
        otherwise = self.call(self.refer(function), [self.name("result"), *map(self.refer, arguments)])
        return ast.IfExp(self._is_of_type(value, usual), self.name("result"), otherwise, **self.at)

    def _is_of_type(self, value: ast.expr, kind: type) -> ast.expr:
        """The test leaves the value in `result`."""
        return self.compare(
            self.call(self.refer(type), [self._bind("result", value)]), ast.Is(), self.refer(kind)
        )

    def _operation(self, operation: Op, context: ast.expr_context) -> ast.expr:
        name, arguments = operation.name, operation.arguments
        if name in _AGENT_FIELDS:
            return self.attribute(self.name("agent"), _AGENT_FIELDS[name])
        if operation is FRAME_TIME:
            return self.attribute(self.name("agent"), "dt")
        if name in WRITERS:
            return WRITERS[name](self, operation)
        if name == "not":
            return ast.UnaryOp(ast.Not(), self.test(arguments[0]), **self.at)
        if name == "if":
            return ast.IfExp(
                self.test(arguments[0]), self.value(arguments[1]), self.value(arguments[2]), **self.at
            )
        if name == "attribute":
            assert isinstance(arguments[1], Const)
            return self.attribute(self.value(arguments[0]), arguments[1].value)
        if name == "truth" and (called := _hosts_name(arguments[0])):
            return self._unless_bool(self.value(arguments[0]), truth_of, called)
        if name == "bind":
            kept = self.value(arguments[0], STORE)
            assert isinstance(kept, ast.Name)
            return self._bind(kept.id, self.number(arguments[1]))
        if name == "convert":
            source = arguments[0]
            if isinstance(source, Op) and source.name == "list" and source.type.is_like(operation.type):
                return self.value(source)
            if isinstance(source, Op) and source.name in _BOUNDED_BINARY and operation.type == FLOAT:
                left, right = map(self.number, source.arguments)
                result = ast.BinOp(left, _BOUNDED_BINARY[source.name], right, **self.at)
                return self.unless_type(float, result, _CONVERT, FLOAT)
            return self._converted(self.value(source), operation.type)
        if name in _COMPARISONS:
            return self._comparison(name, *arguments)
        if name.startswith("float_") and name in _PLAIN_BINARY:
            arguments = _without_one_conversion(*arguments)
        read = self.value if name in _NEVER_CALCULATE else self.number
        parts = [read(argument) for argument in arguments]
        if name in _PLAIN_BINARY:
            return ast.BinOp(parts[0], _PLAIN_BINARY[name], parts[1], **self.at)
        if name in _CHECKED_BINARY:
            return self._checked(operation, ast.BinOp(parts[0], _CHECKED_BINARY[name], parts[1], **self.at))
        if name in _BOUNDED_BINARY:
            result = ast.BinOp(parts[0], _BOUNDED_BINARY[name], parts[1], **self.at)
            return self.unless_type(float, result, bounded)
        match name:
            case "min" | "max" if isinstance(arguments[1], Const):
                beats = ast.Lt() if name == "min" else ast.Gt()
                is_beaten = self.compare(parts[1], beats, self._bind("result", parts[0]))
                return ast.IfExp(is_beaten, parts[1], self.name("result"), **self.at)
            case "float_pow" if _is_whole_float(arguments[1]):
                return ast.BinOp(parts[0], ast.Pow(), parts[1], **self.at)
            case "object_pow" if _is_whole_float(arguments[1]):
                power = ast.BinOp(self.name("result"), ast.Pow(), parts[1], **self.at)
                general = self.call(self.refer(OPERATIONS[name]), [self.name("result"), parts[1]])
                return ast.IfExp(self._is_of_type(parts[0], float), power, general, **self.at)
            case "sqrt" | "log":
                is_defined = self.compare(self._bind("result", parts[0]), ast.Gt(), self.constant(0.0))
                usual, unusual = (
                    self.call(self.refer(function), [self.name("result")])
                    for function in (getattr(math, name), OPERATIONS[name])
                )
                return ast.IfExp(is_defined, usual, unusual, **self.at)
            case "exp" | "tanh" | "atan2":
                # At worst these overflow, which `blame` words as it does any undefined result.
                return self.call(self.refer(getattr(math, name)), parts)
            case "sqrt":
                is_defined = self.compare(self._bind("result", parts[0]), ast.GtE(), self.constant(0.0))
                roots = [
                    self.call(self.refer(it), [self.name("result")]) for it in (math.sqrt, OPERATIONS[name])
                ]
                return ast.IfExp(is_defined, roots[0], roots[1], **self.at)
            case "and" | "or":
                return self._logical(name, parts)
            case "list":
                return ast.List(parts, LOAD, **self.at)
            case "index":
                # Python would print a warning about indexing a constant null, even where a test protects it.
                items = self.refer(arguments[0].value) if isinstance(arguments[0], Const) else parts[0]
                return ast.Subscript(items, parts[1], context, **self.at)
            case "contains" if arguments[0].type == FLOAT and arguments[1].type.item in NUMBERS:
                return self.call(self.refer(has_float), parts)
            case "contains":
                return self.compare(parts[0], ast.In(), parts[1])
            case "is_null":
                return self.compare(parts[0], ast.Is(), self.constant(None))
            case "queued":
                return self.call(self.refer(len), [self._logical("or", [parts[0], self.constant(())])])
            case "event_field":
                return ast.Subscript(
                    ast.Subscript(parts[0], parts[1], LOAD, **self.at), parts[2], LOAD, **self.at
                )
            case "idle":
                return self.compare(parts[0], ast.Is(), self.refer(IDLE))
            case "slots":
                return self.name("state")
            case "random_below" | "random_between" | "receive":
                return self.call(self.attribute(self.name("agent"), f"_{name}"), parts)
        return self.call(self.refer(OPERATIONS[name]), parts)

    def _checked(self, operation: Op, result: ast.expr) -> ast.expr:
        """Test for overflow in line; adding or taking away a constant can overflow at one end only."""
        if operation.name != "mul" and all(map(_is_small, operation.arguments)):
            return result
        result, right = self._bind("result", result), operation.arguments[1]
        if operation.name == "mul" or not isinstance(right, Const):
            fits: ast.expr = ast.Compare(
                self.constant(INT_MIN), [ast.LtE()] * 2, [result, self.constant(INT_MAX)], **self.at
            )
        elif (right.value > 0) == (operation.name == "add"):
            fits = self.compare(result, ast.LtE(), self.constant(INT_MAX))
        else:
            fits = self.compare(result, ast.GtE(), self.constant(INT_MIN))
        return ast.IfExp(
            fits, self.name("result"), self.call(self.refer(checked), [self.name("result")]), **self.at
        )

    def _bind(self, name: str, value: ast.expr) -> ast.expr:
        return ast.NamedExpr(self.name(name, STORE), value, **self.at)

    def _logical(self, name: str, parts: list[ast.expr]) -> ast.expr:
        return ast.BoolOp(ast.And() if name == "and" else ast.Or(), parts, **self.at)


def _without_one_conversion(left: Value, right: Value) -> tuple[Value, Value]:
    """Python itself turns an int into a float, where the other operand is one."""
    if isinstance(left, Op) and left.name == "float":
        return left.arguments[0], right
    return left, right.arguments[0] if isinstance(right, Op) and right.name == "float" else right


def _is_writable_by_host(value: Value) -> bool:
    """A variable, or an item of one."""
    return isinstance(value, Var) or (isinstance(value, Op) and value.name == "index")


def _hosts_name(value: Value) -> str | None:
    """The name of the attribute or query that gives `value`, if that could be anything."""
    match value.value if isinstance(value, Watch) else value:
        case Op(name="attribute", arguments=(_, Const(value=str() as name))):
            return name
        case Query(leaf=leaf) if value.type == OBJECT:
            return leaf.name
    return None


def _is_whole_float(exponent: Value) -> bool:
    """To such a power, `**` is `math.pow`: it cannot divide by zero, or make a complex number."""
    match exponent:
        case Const(value=float() as number):
            return number >= 0 and number.is_integer()
    return False


def _is_small(value: Value) -> bool:
    if isinstance(value, Const):
        return bool(value.value == 1)
    return value.is_count if isinstance(value, Cell) else isinstance(value, Op) and value.name == "queued"
