"""The agent as Numba sees it. It, its blackboard, its lists and its context are all Views of one call."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
    signature,
)
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    models,
    overload,
    overload_method,
    register_model,
)

from bt_critters.base.errors import suggest
from bt_critters.compiler.arithmetic import fraction
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.native.building import WORD
from bt_critters.compiler.native.numba_leaves.crossing import (
    CALL,
    VALUES,
    ask,
    from_words,
    numba_type,
    plan_type,
    shaped_type,
    shared_word,
    to_words,
)
from bt_critters.compiler.native.numba_leaves.services import (
    Draw,
    Fetch,
    Identify,
    Name,
    Needs,
    Post,
    Read,
    Service,
    Time,
    Write,
    declared,
)
from bt_critters.compiler.native.outside import UNKNOWN, ContextPath, shape_of
from bt_critters.compiler.native.variables import AlreadyRefusedError

_AGENT_NAMES = ("blackboard", "shared", "groups", "context", "now", "dt", "random", "send", "id")
_RANDOM_METHODS = ("random", "uniform", "randrange", "randint", "choice")
_FRACTION_UNIT = fraction(1)


class View(types.Type):  # type: ignore[misc]
    """`kind` is agent, groups, random, board (`of` a group, or of None) or outside (`of` its path)."""

    def __init__(self, needs: Needs, kind: str, of: Hashable = None) -> None:
        self.needs, self.kind, self.of = needs, kind, of
        super().__init__(of.written if isinstance(of, ContextPath) else kind)

    @property
    def key(self) -> Hashable:
        return self.needs, self.kind, self.of


class ListView(View, types.IterableType):  # type: ignore[misc]
    """A list variable, `of` that Name. `copy` is the type of a tuple of its items."""

    def __init__(self, needs: Needs, name: Name) -> None:
        super().__init__(needs, "list", name)
        self.variable, self.copy = name, numba_type(needs.types[name])
        self.dtype = self.copy.dtype

    @property
    def iterator_type(self) -> types.Type:
        return self.copy.iterator_type


for _class in (View, ListView):
    register_model(_class)(lambda manager, view: models.TupleModel(manager, CALL))


class _Part(NamedTuple):
    """What reading part of a View gives, and the service that it needs if it is not another View."""

    type: types.Type
    service: Service | None = None


@contextmanager
def refusing(needs: Needs) -> Iterator[None]:
    """Numba adds the line to its own errors, but buries their words."""
    try:
        yield
    except ValueFault as fault:
        needs.refusal = fault
        raise TypingError(fault.message) from None


def variable_part(needs: Needs, name: Name) -> _Part:
    if (variable := declared(needs.unit, name)) is None:
        definition = needs.unit.plan.definition
        known = definition.all_groups[name[0]] if name[0] else definition.blackboard
        raise ValueFault(f"the tree has no variable `{name[1]}`", suggest(name[1], known, "declare it"))
    needs.types[name] = variable.type
    return (
        _Part(ListView(needs, name)) if variable.type.item else _Part(numba_type(variable.type), Read(name))
    )


def _outside_part(needs: Needs, path: ContextPath) -> _Part:
    if not path.root and needs.unit.context is UNKNOWN:
        raise AlreadyRefusedError
    try:
        value = path.find(needs.unit.context)
    except (AttributeError, LookupError, TypeError) as error:
        fix = "define it first" if path.root else "pass a `context` that has it to spawn_many()"
        raise ValueFault(f"there is no `{path.written}`: {error}", fix) from None
    if shape := shape_of(value):
        return _Part(shaped_type(shape), Fetch(path, shape))
    if isinstance(value, str) or (callable(value) and not isinstance(value, type | ModuleType)):
        raise ValueFault(f"`{path.written}` is not a number or an array", "use an ordinary leaf for this")
    return _Part(View(needs, "outside", path))


def _part(view: View, key: Any, is_item: bool = False) -> _Part:
    needs, kind, of = view.needs, view.kind, view.of
    if kind == "board":
        assert isinstance(of, str | None)
        return variable_part(needs, (of, str(key)))
    if isinstance(of, ContextPath):
        return _outside_part(needs, of.item(key) if is_item else of.attribute(key))
    if kind == "groups" and is_item:
        if key not in (groups := needs.unit.plan.definition.all_groups):
            raise ValueFault(f"the tree has no group `{key}`", suggest(str(key), groups))
        return _Part(View(needs, "board", key))
    if kind != "agent" or is_item:
        fix = f"it has {', '.join(_RANDOM_METHODS)}" if kind == "random" else "read and write single items"
        raise ValueFault(f"it cannot use `{key}` of this {kind}", fix)
    match key:
        case "blackboard" | "shared":
            return _Part(View(needs, "board", None if key == "blackboard" else key))
        case "groups" | "random":
            return _Part(View(needs, key))
        case "now" | "dt":
            return _Part(types.float64, Time("clock" if key == "now" else "step"))
        case "id":
            return _Part(types.int64, Identify())
        case "context":
            return _outside_part(needs, ContextPath("agent.context", lambda context: context))
    if key.isdigit():
        # A global, which `rewriting` has numbered.
        return _outside_part(needs, needs.paths[int(key)])
    raise ValueFault(f"it cannot use `agent.{key}`", suggest(key, _AGENT_NAMES))


def _read(context: Any, builder: ir.IRBuilder, view: View, call: ir.Value, part: _Part) -> ir.Value:
    return ask(context, builder, view.needs, call, part.service, (), part.type) if part.service else call


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = View

    def generic_resolve(self, view: View, name: str) -> types.Type | None:
        if view.kind == "random" and name in _RANDOM_METHODS:
            return None
        with refusing(view.needs):
            return _part(view, name).type


@lower_getattr_generic(View)  # type: ignore[untyped-decorator]
def _attribute(context: Any, builder: ir.IRBuilder, view: View, call: ir.Value, name: str) -> ir.Value:
    return _read(context, builder, view, call, _part(view, name))


@infer_global(operator.getitem)
class _Items(AbstractTemplate):  # type: ignore[misc]
    prefer_literal = True

    def generic(self, given: tuple[types.Type, ...], keywords: object) -> Any:
        view, index = given
        if isinstance(view, ListView):
            return signature(view.dtype, view, types.int64) if isinstance(index, types.Integer) else None
        if isinstance(view, View) and isinstance(index, types.Literal):
            with refusing(view.needs):
                return signature(_part(view, index.literal_value, True).type, view, index)
        return None


def _position(context: Any, builder: ir.IRBuilder, view: ListView, index: ir.Value) -> ir.Value:
    count = WORD(len(view.copy))
    with builder.if_then(builder.icmp_unsigned(">=", builder.add(index, count), builder.add(count, count))):
        context.call_conv.return_user_exc(builder, IndexError, ("list index out of range",))
    return index


@lower_builtin(operator.getitem, View, types.Any)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
    (view, index), call = called.args, values[0]
    if not isinstance(view, ListView):
        return _read(context, builder, view, call, _part(view, index.literal_value, True))
    position = _position(context, builder, view, values[1])
    return ask(context, builder, view.needs, call, Read(view.variable), [position], view.dtype)


def _copy(context: Any, builder: ir.IRBuilder, view: ListView, call: ir.Value) -> ir.Value:
    read = Read(view.variable)
    items = [
        ask(context, builder, view.needs, call, read, [WORD(n)], view.dtype) for n in range(len(view.copy))
    ]
    return context.make_tuple(builder, view.copy, items)


@intrinsic  # type: ignore[untyped-decorator]
def _copied(typing_context: Any, view: ListView) -> Any:
    return view.copy(view), lambda context, builder, called, values: _copy(context, builder, view, *values)


@lower_builtin("getiter", ListView)  # type: ignore[untyped-decorator]
def _iterate(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
    iterate = context.get_function("getiter", signature(called.return_type, called.args[0].copy))
    return iterate(builder, [_copy(context, builder, *called.args, *values)])


@overload(sum, strict=False)  # type: ignore[untyped-decorator]
def _sum(items: types.Type) -> Callable[..., Any] | None:
    return (lambda items: sum(_copied(items))) if isinstance(items, ListView) else None


@overload(operator.contains, strict=False)  # type: ignore[untyped-decorator]
def _contains(items: types.Type, item: types.Type) -> Callable[..., bool] | None:
    return (lambda items, item: item in _copied(items)) if isinstance(items, ListView) else None


@overload(len, strict=False)  # type: ignore[untyped-decorator]
def _length(items: types.Type) -> Callable[..., int] | None:
    count = len(items.copy) if isinstance(items, ListView) else None
    return None if count is None else lambda items: count


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def assign(typing_context: Any, view: types.Type, key: types.Type, value: types.Type) -> Any:
    """`view.key = value`, or `view[key] = value`, with no silent cast of the value."""
    if isinstance(view, ListView) and isinstance(key, types.Integer):
        name, key = view.variable, types.int64
    elif isinstance(view, View) and view.kind == "board" and isinstance(key, types.StringLiteral):
        name = view.of, key.literal_value  # type: ignore[assignment]
    elif isinstance(view, View) and key != types.unicode_type:
        with refusing(view.needs):
            raise ValueFault(f"it cannot assign to part of `{view}`", "write to a variable, or into an array")
    else:
        return None
    with refusing(view.needs):
        if isinstance(variable_part(view.needs, name).type, ListView) and not isinstance(view, ListView):
            raise ValueFault(f"it cannot replace the list `{name[1]}`", "assign to its items")
        service = Write(name, plan_type(value))

    def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
        index = _position(context, builder, view, values[1]) if isinstance(view, ListView) else WORD(0)
        given = [index, *to_words(context, builder, values[2], value)]
        return ask(context, builder, view.needs, values[0], service, given)

    return types.none(view, key, value), write


@overload(operator.setitem, prefer_literal=True, strict=False)  # type: ignore[untyped-decorator]
def _set_item(view: Any, key: Any, value: Any) -> Callable[..., None] | None:
    return (lambda view, key, value: assign(view, key, value)) if isinstance(view, View) else None


@intrinsic(prefer_literal=True)  # type: ignore[untyped-decorator]
def send(typing_context: Any, view: View, names: types.StringLiteral, fields: types.BaseTuple) -> Any:
    """`agent.send(...)`. `names` has the event's, and then its fields'."""
    if not (isinstance(view, View) and view.kind == "agent" and isinstance(names, types.StringLiteral)):
        return None
    event, *keywords = names.literal_value.split(" ")
    with refusing(view.needs):
        service = Post(event, tuple(zip(keywords, map(plan_type, fields), strict=True)))

    def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
        given = zip(cgutils.unpack_tuple(builder, values[2], len(fields)), fields, strict=True)
        words = [word for field in given for word in to_words(context, builder, *field)]
        return ask(context, builder, view.needs, values[0], service, words)

    return types.none(view, names, fields), write


def argument(wanted: types.Type, first: int) -> Any:
    """A function of the agent that gives the value which its caller has left from this word on."""

    def typed(typing_context: Any, view: View) -> Any:
        def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
            if isinstance(wanted, View):
                return values[0]
            return from_words(context, builder, shared_word(builder, values[0], VALUES + first), wanted)

        return wanted(view), write

    return intrinsic(typed)


@intrinsic  # type: ignore[untyped-decorator]
def _bits(typing_context: Any, view: View) -> Any:
    def write(context: Any, builder: ir.IRBuilder, called: Any, values: list[ir.Value]) -> ir.Value:
        return ask(context, builder, view.needs, values[0], Draw(), (), types.int64)

    return types.int64(view), write


# Each draws just what the method of `random.Random` does.
@overload_method(View, "random", strict=False)  # type: ignore[untyped-decorator]
def _random(view: Any) -> Any:
    return lambda view: _bits(view) * _FRACTION_UNIT


@overload_method(View, "uniform", strict=False)  # type: ignore[untyped-decorator]
def _uniform(view: Any, a: Any, b: Any) -> Any:
    return lambda view, a, b: a + (b - a) * (_bits(view) * _FRACTION_UNIT)


@overload_method(View, "randrange", strict=False)  # type: ignore[untyped-decorator]
def _randrange(view: Any, start: Any, stop: Any = None) -> Any:
    def draw(view: Any, start: Any, stop: Any = None) -> Any:
        first, count = (0, start) if stop is None else (start, stop - start)
        if not 0 < count < 2**53:
            raise ValueError("a compiled leaf's range for random numbers must have from 1 to 2**53 of them")
        spare = 53
        while count >> (53 - spare):
            spare -= 1
        drawn = count
        while drawn >= count:
            drawn = _bits(view) >> spare
        return first + drawn

    return draw if isinstance(start, types.Integer) and not isinstance(stop, types.Float) else None


@overload_method(View, "randint", strict=False)  # type: ignore[untyped-decorator]
def _randint(view: Any, a: Any, b: Any) -> Any:
    return lambda view, a, b: view.randrange(a, b + 1)


@overload_method(View, "choice", strict=False)  # type: ignore[untyped-decorator]
def _choice(view: Any, seq: Any) -> Any:
    return lambda view, seq: seq[view.randrange(len(seq))]
