"""The Plan's typed values, and the rules that combine them.

Values overload Python's operators, so a node's lowering can say `plan.clock >= deadline`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any

from bt_critters.compiler.faults import Fault, ValueFault
from bt_critters.compiler.operations import OPERATIONS, checked
from bt_critters.language.variables import (
    AGENT,
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    OBJECT,
    TEXT,
    VECTORS,
    Type,
    Variable,
    common_type,
    type_of,
)

if TYPE_CHECKING:
    from bt_critters.compiler.leaves import Leaf


class Lifetime(Enum):
    """How long a cell keeps its value. All but a TICK cell start at zero."""

    TICK = "until its node answers"
    RUN = "until its node finishes or is halted"
    UNTIL_HALT = "until its node is halted"
    AGENT = "until the agent is reset"
    ACTION = "while its action runs"
    QUEUE = "an event's queue, which only its own operations touch"


class Value:
    __slots__ = ()
    type: Type
    # For an int that comes from a critter's `/`: the float that it would be, had that not rounded down.
    unrounded: Value | None = None

    def __bool__(self) -> bool:
        raise TypeError("a Plan value is known only at run time; branch on it with `plan.when(...)`")

    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: Operand) -> Value:  # type: ignore[override]
        return compare("eq", self, lift(other))

    def __ne__(self, other: Operand) -> Value:  # type: ignore[override]
        return compare("ne", self, lift(other))

    def __lt__(self, other: Operand) -> Value:
        return compare("lt", self, lift(other))

    def __le__(self, other: Operand) -> Value:
        return compare("le", self, lift(other))

    def __gt__(self, other: Operand) -> Value:
        return compare("gt", self, lift(other))

    def __ge__(self, other: Operand) -> Value:
        return compare("ge", self, lift(other))

    def __add__(self, other: Operand) -> Value:
        return arithmetic("add", self, lift(other))

    def __sub__(self, other: Operand) -> Value:
        return arithmetic("sub", self, lift(other))

    def __mul__(self, other: Operand) -> Value:
        return arithmetic("mul", self, lift(other))

    def __truediv__(self, other: Operand) -> Value:
        return arithmetic("div", self, lift(other))

    def __mod__(self, other: Operand) -> Value:
        return arithmetic("mod", self, lift(other))

    def __and__(self, other: Operand) -> Value:
        return logical("and", [truth(self), truth(lift(other))])

    def __or__(self, other: Operand) -> Value:
        return logical("or", [truth(self), truth(lift(other))])

    def __invert__(self) -> Value:
        return apply("not", BOOL, truth(self))


Operand = Value | bool | int | float | str | None


@dataclass(eq=False, slots=True)
class Const(Value):
    value: Any
    type: Type
    unrounded: Value | None = None


@dataclass(eq=False, slots=True)
class Cell(Value):
    """A state slot or a temporary of the node at `place`. `number` is set when the Plan is finished.

    A pointer holds a child's position from 1, or 0 for none, and `pointer` is the highest it can hold.
    `child` ties a slot to one child. A reload uses both to carry the slot over when children move.
    A slot `of_tree` is known by its role alone. A subtree's local has the `variable` that declares it.
    `midway`, `is_hint` and `is_binding` are as `Lowering.slot`, `hint` and `binding` say.
    One that `is_count` counts ticks, rounds or events, and so never comes near to overflowing. One
    that `is_mark` holds no more than 1, or the position of one of its node's children.
    """

    type: Type
    lifetime: Lifetime
    place: int
    role: str = ""
    pointer: int = 0
    child: int | None = None
    number: int = -1
    of_tree: bool = False
    # An async leaf's slot, which its clean-up needs after a halt.
    is_task: bool = False
    variable: Variable | None = None
    midway: int | None = None
    is_hint: bool = False
    is_binding: bool = False
    is_count: bool = False
    is_mark: bool = False


@dataclass(eq=False, slots=True)
class Var(Value):
    """A variable of the agent's own, or, if it is `shared`, of the group that has that name."""

    variable: Variable
    shared: bool
    type: Type
    group: str = "shared"


@dataclass(eq=False, slots=True)
class Temp(Value):
    """A value within one `then`, which a `bind` or an `each` sets, in one place only if it `is_fixed`.

    An agent that `is_there` has not gone.
    """

    type: Type
    is_there: bool = False
    is_fixed: bool = True


@dataclass(eq=False, slots=True)
class Op(Value):
    """One of `OPERATIONS`, or one of these, which each back end spells out itself:

    and, or, if, bind, list, index, contains, is_null, attribute, idle, clock, step, context,
    random_below, random_between, queued(queue), event_field(queue, index, field's number),
    self, living(agent), field(agent, name), near(radius), short_way(gap, axis), then(*steps, value)

    A step is a `bind`, a Watch, require(condition, fault), when(condition, *steps), or
    each(item, items, going_on, *steps), which ends after a round that leaves `going_on` false.
    """

    name: str
    arguments: tuple[Value, ...]
    type: Type
    unrounded: Value | None = None


@dataclass(eq=False, slots=True)
class Query(Value):
    """The value that a host's leaf or function returns. The last arguments go by `keywords`.

    Text that `is_compared` is only tested and never stored, so it need not be one of the tree's labels.
    """

    leaf: Leaf
    arguments: tuple[Value, ...]
    keywords: tuple[str, ...]
    type: Type
    is_compared: bool = False


@dataclass(eq=False, slots=True)
class Device(Value):
    """An int that the world holds, such as a sensor's reading or a critter's memory."""

    name: str
    arguments: tuple[Value, ...] = ()
    type: Type = field(default=INT)


@dataclass(eq=False, slots=True)
class Watch(Value):
    """A value that is also recorded in the trace, as the Plan's event number `event`.

    It never holds a constant. So the same code is reachable, and has the same slots, traced or not.
    """

    event: int
    value: Value
    type: Type

    @property
    def unrounded(self) -> Value | None:  # type: ignore[override]
        exact = self.value.unrounded
        return None if exact is None else Watch(self.event, exact, FLOAT)


def lift(operand: Operand) -> Value:
    if isinstance(operand, Value):
        return operand
    return Const(checked(operand), INT) if type(operand) is int else Const(operand, type_of(operand))


def apply(name: str, result: Type, *arguments: Value) -> Value:
    """An operation on values that already have the types it needs. Constants are folded."""
    for argument in arguments:
        if type(argument) is not Const:
            return Op(name, arguments, result)
    if name in OPERATIONS and result.item is None:
        try:
            return Const(OPERATIONS[name](*[argument.value for argument in arguments]), result)  # type: ignore[attr-defined]
        except ZeroDivisionError:
            raise Fault.DIVISION_BY_ZERO.error() from None
        except (TypeError, ValueError) as error:
            raise ValueFault(str(error), "check the types") from None
    return Op(name, arguments, result)


def truth(value: Value) -> Value:
    if value.type in VECTORS:
        raise ValueFault("a vector is neither true nor false", "test its length(), or compare it with `==`")
    if isinstance(value, Op) and value.name == "near":
        value = apply("len", INT, value)
    return value if value.type == BOOL else apply("truth", BOOL, living(value))


def living(value: Value) -> Value:
    """An agent that has gone reads as null. It is tested where it is used, so it can be stored as it is."""
    is_sure = isinstance(value, Const) or (isinstance(value, Temp) and value.is_there)
    if value.type != AGENT or is_sure or (isinstance(value, Op) and value.name == "living"):
        return value
    return Op("living", (value,), AGENT)


def coerce(value: Value, target: Type) -> Value:
    """`value` as the `target` type, in a way that faults where information would be lost."""
    source = value.type
    if target == OBJECT or (source == target and not target.item):
        return value if source == target else living(value)
    if target in VECTORS and source.item in (*NUMBERS, OBJECT):
        if not (isinstance(value, Op) and value.name == "list"):
            return apply("convert", target, value, Const(target, OBJECT))
        if len(value.arguments) == VECTORS[target]:
            return apply("vector", target, *[coerce(part, FLOAT) for part in value.arguments])
    if source in NUMBERS and target in NUMBERS:
        if target == INT:
            return apply("bool_to_int" if source == BOOL else "exact_int", INT, value)
        if target == FLOAT and value.unrounded is not None:
            return value.unrounded
        as_float = value if source == FLOAT else apply("float", FLOAT, value)
        return as_float if target == FLOAT else apply("exact_bool", BOOL, as_float)
    if source == OBJECT or (source.item and target.item):
        return apply("convert", target._replace(length=source.length), value, Const(target, OBJECT))
    raise ValueFault(
        f"this is {article(source)} where {article(target)} is needed", "use a value of that type"
    )


def unify(values: Sequence[Value]) -> tuple[list[Value], Type]:
    """The values in the narrowest type that holds them all."""
    shared = common_type([value.type for value in values])
    if shared == OBJECT:
        # Beside an agent, null is one too. Beside a vector, so is a list.
        others = {it.type for it in values if not (isinstance(it, Const) and it.value is None)}
        unlisted = {it.type for it in values if not it.type.item}
        shared = (
            AGENT
            if others == {AGENT}
            else unlisted.pop()
            if len(unlisted) == 1 and unlisted <= {*VECTORS}
            else shared
        )
    return [value if shared.item else living(coerce(value, shared)) for value in values], shared


def arithmetic(name: str, left: Value, right: Value, wrap32: bool = False) -> Value:
    """`name` is add, sub, mul, div, floordiv, mod or pow. `wrap32` selects the critter language's ints."""
    types = (left.type, right.type)
    if left.type in NUMBERS and right.type in NUMBERS:
        if FLOAT not in types:
            left, right = coerce(left, INT), coerce(right, INT)
            if wrap32 and name != "pow":
                return _wrapping(name, left, right)
            if name != "div" and not (name == "pow" and isinstance(right, Const) and right.value < 0):
                whole = apply(name, INT, left, right)
                return with_unrounded(whole, partial(arithmetic, name), left, right) if wrap32 else whole
        return apply(f"float_{name}", FLOAT, coerce(left, FLOAT), coerce(right, FLOAT))
    if OBJECT in types:
        return apply(f"object_{name}", OBJECT, left, right)
    if name == "add" and left.type.name == right.type.name:
        joined = (
            Type("list", common_type([left.type.item, right.type.item]))
            if left.type.item and right.type.item
            else TEXT
        )
        return apply("object_add", joined, left, right)
    raise ValueFault(f"this arithmetic mixes {article(left.type)} and {article(right.type)}", "use numbers")


def _wrapping(name: str, left: Value, right: Value) -> Value:
    whole = apply("floordiv32" if name == "div" else f"{name}32", INT, left, right)
    if name != "div":
        return (
            whole
            if name in ("floordiv", "mod")
            else with_unrounded(whole, partial(arithmetic, name), left, right)
        )
    # Dividing by zero gives 0 either way.
    divisor = logical("or", [coerce(right, FLOAT), lift(math.inf)])
    assert isinstance(whole, Const | Op)
    whole.unrounded = apply("float_div", FLOAT, coerce(left, FLOAT), divisor)
    return whole


def with_unrounded(result: Value, build: Callable[..., Value], *operands: Value) -> Value:
    """`result` is `build(*operands)`. If they hold a rounded quotient, it notes what floats would give."""
    if result.type != INT or all(operand.unrounded is None for operand in operands):
        return result
    if isinstance(result, Const | Op):
        result = replace(result, unrounded=build(*[coerce(operand, FLOAT) for operand in operands]))
    return result


def comparable(left: Type, right: Type) -> bool:
    return OBJECT in (left, right) or left.name == right.name or (left in NUMBERS and right in NUMBERS)


def compare(name: str, left: Value, right: Value) -> Value:
    """`name` is eq, ne, lt, le, gt or ge."""
    if name not in ("eq", "ne") and (unordered := {left.type, right.type} & {AGENT, *VECTORS}):
        raise ValueFault(f"{article(unordered.pop())} has no order", "compare numbers, such as length(v)")
    left, right = living(left), living(right)
    if left.type != right.type:
        if not comparable(left.type, right.type):
            if name in ("eq", "ne"):
                return lift(name == "ne")
            raise ValueFault(
                f"{article(left.type)} and {article(right.type)} have no order", "compare like with like"
            )
        (left, right), _ = unify([left, right])
    return apply(name, BOOL, left, right)


def logical(name: str, operands: Sequence[Value]) -> Value:
    """`and` or `or`, which gives the operand that decided, as in Python."""
    unified, result = unify(operands)
    for operand in unified[:-1]:
        truth(operand)
    kept: list[Value] = []
    for position, operand in enumerate(unified, 1):
        if not isinstance(operand, Const):
            kept.append(operand)
        elif bool(operand.value) == (name == "or") or position == len(unified):
            kept.append(operand)
            break
    return kept[0] if len(kept) == 1 else Op(name, tuple(kept), result)


def choose(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    """`if_true if condition else if_false`."""
    (yes, no), result = unify([lift(if_true), lift(if_false)])
    if isinstance(condition, Const):
        return yes if condition.value else no
    return with_unrounded(Op("if", (truth(condition), yes, no), result), partial(choose, condition), yes, no)


def parts_of(value: Value) -> Iterator[Value]:
    """`value`, and all that it is made from."""
    yield value
    for part in (value.value,) if isinstance(value, Watch) else getattr(value, "arguments", ()):
        yield from parts_of(part)


def article(of: Type) -> str:
    return "text" if of == TEXT else f"{'an' if of in (INT, OBJECT, AGENT) else 'a'} {of}"


def group_written(target: Value) -> str:
    """The name of the group whose variable, or item of one, `target` is. Empty for anything else."""
    if isinstance(target, Op):
        return group_written(target.arguments[0]) if target.arguments else ""
    return target.group if isinstance(target, Var) and target.shared else ""
