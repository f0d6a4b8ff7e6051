"""What vectors and other agents mean in an expression. All arithmetic on vectors is done on their numbers.

A vector that is built only to be taken apart is never built, so a long formula costs no more than its sums.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce

from bt_critters.base.errors import suggest
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.fusing import fused
from bt_critters.compiler.values import (
    Const,
    Op,
    Query,
    Temp,
    Value,
    apply,
    arithmetic,
    article,
    choose,
    coerce,
    compare,
    lift,
    living,
    logical,
    truth,
)
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import BOOL, FLOAT, INT, NUMBERS, OBJECT, VEC2, VEC3, VECTORS, Type

AXES = "xyz"
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "//", "mod": "%", "pow": "**"}

Parts = list[Value]


class Steps:
    """What is done, in order, on the way to a value."""

    def __init__(self) -> None:
        self.done: list[Value] = []

    def keep(self, value: Value) -> Value:
        """Work out a value now, so that it can be used several times, or later."""
        if not isinstance(value := self._ending(value), Const | Temp):
            self.set(kept := Temp(value.type), value)
            return kept
        return value

    def _ending(self, value: Value) -> Value:
        if isinstance(value, Op) and value.name == "then":
            self.done += value.arguments[:-1]
            return value.arguments[-1]
        return value

    def variable(self, first: Value) -> Temp:
        self.set(kept := Temp(first.type, is_fixed=False), first)
        return kept

    def set(self, kept: Temp, value: Value) -> None:
        self.done.append(Op("bind", (kept, value), kept.type))

    def require(self, condition: Value, fault: ValueFault) -> None:
        self.done.append(Op("require", (condition, Const(fault, OBJECT)), BOOL))

    def when(self, condition: Value, body: Steps) -> None:
        condition = self._ending(condition)
        self.done.append(Op("when", (truth(condition), *body.done), BOOL))

    def parts(self, vector: Value) -> Parts:
        """Work out a vector now, and give its numbers."""
        vector = self._ending(vector)
        if isinstance(vector, Op) and vector.name == "vector":
            return [self.keep(part) for part in vector.arguments]
        whole = self.keep(vector)
        return [apply("component", FLOAT, whole, lift(axis)) for axis in range(VECTORS[vector.type])]

    def giving(self, result: Value | Parts) -> Value:
        value = result if isinstance(result, Value) else vector_of(*result)
        return Op("then", (*fused(self.done), value), value.type) if self.done else value


def vector_of(*parts: Value) -> Value:
    return apply("vector", VEC2 if len(parts) == 2 else VEC3, *[coerce(part, FLOAT) for part in parts])


def component(vector: Value, axis: int) -> Value:
    if not isinstance(vector, Op) or vector.name not in ("then", "vector"):
        return apply("component", FLOAT, vector, lift(axis))
    steps = Steps()
    return steps.giving(steps.parts(vector)[axis])


def axis_of(vector: Value, written: str | Value) -> int:
    """Which number `.x` or `[0]` names."""
    count = VECTORS[vector.type]
    if isinstance(written, str):
        if written not in list(AXES[:count]):
            fix = f"write {written}(...)" if written in FUNCTIONS else f"it has {', '.join(AXES[:count])}"
            raise ValueFault(f"a {vector.type} has no `{written}`", fix)
        return AXES.index(written)
    if not (isinstance(written, Const) and written.type == INT and -count <= written.value < count):
        raise ValueFault(f"the index of a {vector.type} must be a plain number below {count}", "write `.x`")
    return int(written.value % count)


def with_component(vector: Value, axis: int, change: Callable[[Value], Value]) -> Value:
    steps = Steps()
    parts = steps.parts(vector)
    parts[axis] = change(parts[axis])
    return steps.giving(parts)


def _alike(*values: Value) -> list[Value]:
    """A list or a host's object stands for a vector of the same type as those beside it."""
    wanted = next(value.type for value in values if value.type in VECTORS)
    for value in values:
        if isinstance(value, Query) and value.leaf.returns == OBJECT != value.type != wanted:
            message = f"the type of `{value.leaf.name}` is not known here"
            raise ValueFault(message, f"annotate it, as in `-> bt.{wanted}`")
    return [coerce(value, wanted) for value in values]


def vector_arithmetic(name: str, left: Value, right: Value) -> Value:
    steps = Steps()
    if name in ("add", "sub") and left.type not in NUMBERS and right.type not in NUMBERS:
        lefts, rights = map(steps.parts, _alike(left, right))
    elif name in ("mul", "div") and right.type in (*NUMBERS, OBJECT):
        lefts = steps.parts(left)
        rights = [steps.keep(coerce(right, FLOAT))] * len(lefts)
    elif name == "mul" and left.type in (*NUMBERS, OBJECT):
        factor, rights = steps.keep(coerce(left, FLOAT)), steps.parts(right)
        lefts = [factor] * len(rights)
    else:
        raise ValueFault(
            f"there is no `{_SIGNS[name]}` between {article(left.type)} and {article(right.type)}",
            "add and subtract vectors, multiply or divide one by a number, or use dot()",
        )
    return steps.giving([arithmetic(name, *pair) for pair in zip(lefts, rights, strict=True)])


def vectors_equal(left: Value, right: Value) -> Value:
    steps = Steps()
    lefts, rights = map(steps.parts, _alike(left, right))
    return steps.giving(logical("and", [a == b for a, b in zip(lefts, rights, strict=True)]))


def compared(name: str, length: Value, bound: Value) -> Value:
    """`compare`; but to order a length against a number, its square and an exactly moved bound will do."""
    match length, bound:
        case Op(name="then", arguments=(*steps, Op(name="sqrt", arguments=(square,)))), Const(
            value=int() | float() as limit
        ) if 1e-100 < limit < 2**53 and name in ("lt", "le", "gt", "ge"):
            near = [limit * limit + step * math.ulp(limit * limit) / 2 for step in range(-8, 9)]
            same = [each for each in near if math.sqrt(each) == limit]
            bound = lift(min(same) if name in ("lt", "ge") else max(same))
            return Op("then", (*steps, compare(name, square, bound)), BOOL)
    return compare(name, length, bound)


def _dot(steps: Steps, first: Parts, second: Parts) -> Value:
    return reduce(Value.__add__, [a * b for a, b in zip(first, second, strict=True)])


def _length(steps: Steps, vector: Parts) -> Value:
    kept = [steps.keep(part) for part in vector]
    return apply("sqrt", FLOAT, _dot(steps, kept, kept))


def _offset(steps: Steps, start: Parts, end: Parts) -> Parts:
    pairs = enumerate(zip(start, end, strict=True))
    return [steps.keep(Op("short_way", (b - a, lift(axis)), FLOAT)) for axis, (a, b) in pairs]


def _direction(steps: Steps, vector: Parts, length: Value) -> Parts:
    divisor = steps.keep(logical("or", [length, lift(1.0)]))
    return [part / divisor for part in vector]


def _towards(steps: Steps, start: Parts, end: Parts, step: Value) -> Parts:
    way = _offset(steps, start, end)
    length = steps.keep(_length(steps, way))
    arrives, direction = steps.keep(length <= step), _direction(steps, way, length)
    return [choose(arrives, b, a + d * step) for a, b, d in zip(start, end, direction, strict=True)]


def _angle_between(steps: Steps, a: Parts, b: Parts) -> Value:
    """Unlike the arc cosine, this is exact for small angles. Adding zero keeps a -0.0 from giving pi."""
    planes = ((0, 1),) if len(a) == 2 else ((1, 2), (2, 0), (0, 1))
    cross = [a[i] * b[j] - a[j] * b[i] for i, j in planes]
    return apply("atan2", FLOAT, _length(steps, cross), _dot(steps, a, b) + 0.0)


# Each function's parameters, and its meaning. All but a `step` are vectors.
FUNCTIONS: dict[str, tuple[tuple[str, ...], Callable[..., Value | Parts]]] = {
    "length": (("vector",), _length),
    "normalized": (("vector",), lambda steps, vector: _direction(steps, vector, _length(steps, vector))),
    "dot": (("a", "b"), _dot),
    "angle_between": (("a", "b"), _angle_between),
    "offset": (("from", "to"), _offset),
    "distance": (("from", "to"), lambda steps, start, end: _length(steps, _offset(steps, start, end))),
    "towards": (("from", "to", "step"), _towards),
}


def vector_function(name: str, arguments: Sequence[Value]) -> Value | None:
    """None if these arguments are not for it. At least one must be known to be a vector."""
    (parameters, meaning), steps = FUNCTIONS[name], Steps()
    vectors, numbers = arguments[:2], arguments[2:]
    if len(arguments) != len(parameters) or not any(value.type in VECTORS for value in vectors):
        return None
    given = [*map(steps.parts, _alike(*vectors)), *(steps.keep(coerce(it, FLOAT)) for it in numbers)]
    return steps.giving(meaning(steps, *given))


def made_vector(of_type: Type, arguments: Sequence[Value]) -> Value:
    """The meaning of `vec2(x, y)`, and of `vec2(sequence)`."""
    if len(arguments) == VECTORS[of_type]:
        return vector_of(*arguments)
    if len(arguments) != 1 or arguments[0].type in NUMBERS:
        usage = f"write {of_type}({', '.join(AXES[: VECTORS[of_type]])})"
        raise ValueFault(f"`{of_type}` is given the wrong arguments", usage)
    return coerce(arguments[0], of_type)


def variable_of(other: Value, written: str, name: str, definition: Definition) -> Value:
    """Another agent's variable. It has the type that this tree gives its own of that name."""
    if name not in definition.blackboard:
        fix = suggest(name, definition.blackboard, "declare it in this tree too, so that its type is known")
        raise ValueFault(f"unknown variable `{name}` of another agent", fix)
    steps = Steps()
    if not (isinstance(other, Temp) and other.is_there):
        steps.set(there := Temp(other.type, is_there=True), living(other))
        other = there
        fix = f"test `{written} != null` first; it turns null once that agent has gone"
        steps.require(truth(other), ValueFault(f"`{written}` is null, so it has no `{name}`", fix))
    return steps.giving(Op("field", (other, lift(name)), definition.blackboard[name].type))
