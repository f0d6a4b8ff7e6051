"""From an author's expression to the Plan's typed values."""

from __future__ import annotations

import ast
from collections.abc import Callable
from copy import copy
from functools import partial

from bt_critters.base import extensions
from bt_critters.base.errors import suggest
from bt_critters.compiler import names, scans, vectors
from bt_critters.compiler.arguments import as_annotated, wanted_by
from bt_critters.compiler.comparisons import comparison
from bt_critters.compiler.compilation import Compilation
from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.functions import BUILTINS
from bt_critters.compiler.leaves import ASYNC_FIX, Leaf, Style
from bt_critters.compiler.plan import Event
from bt_critters.compiler.truth_words import unless_truth_word
from bt_critters.compiler.values import (
    Cell,
    Const,
    Device,
    Lifetime,
    Op,
    Query,
    Value,
    Watch,
    apply,
    arithmetic,
    article,
    choose,
    coerce,
    lift,
    living,
    logical,
    truth,
    unify,
)
from bt_critters.language.expressions import Expression, call_parts, dotted_name
from bt_critters.language.outline import Place
from bt_critters.language.variables import (
    AGENT,
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    OBJECT,
    VECTORS,
    Type,
)

_ARITHMETIC: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
}
_READINGS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call)


class Translator:
    """Translates the parts of one expression. With `watching`, the values it reads go into the trace.

    Of those, the `constants` are for the caller to note. `guessed` is a query whose type had to be guessed.
    """

    def __init__(
        self,
        compilation: Compilation,
        place: Place,
        scope: names.Scope,
        expression: Expression,
        watching: bool = False,
    ) -> None:
        self.compilation = compilation
        self.definition = compilation.definition
        self._dialect = compilation.definition.dialect
        self._place = place
        self._scope = scope
        self.expression = expression
        self._watching = watching
        self.constants: list[tuple[int, Const]] = []
        self.guessed: Leaf | None = None

    def value(self, syntax: ast.AST, wanted: Type = FLOAT) -> Value:
        """`wanted` is the type that the machine expects from a query with no annotation."""
        try:
            value = self._translate(syntax, wanted)
        except ValueFault as fault:
            raise self.expression.error(syntax, fault.message, fault.fix) from None
        if self._watching and isinstance(syntax, _READINGS) and self._worth_watching(syntax, value):
            event = self.compilation.event(Event(self._place, "value", ast.unparse(syntax)))
            if not isinstance(value, Const):
                return Watch(event, value, value.type)
            self.constants.append((event, value))
        return value

    def within(self, name: str, item: Value) -> Translator:
        """For what is worked out for each item of a loop. A trace leaves that out."""
        inner = copy(self)
        inner._scope, inner._watching = {**self._scope, name: item}, False
        return inner

    def typed(self, syntax: ast.AST, target: Type) -> Value:
        return self.located(syntax, lambda: coerce(self.value(syntax, target), target))

    def condition(self, syntax: ast.AST) -> Value:
        if isinstance(syntax, ast.BoolOp):
            return logical(type(syntax.op).__name__.lower(), [self.condition(part) for part in syntax.values])
        return self.located(syntax, lambda: truth(unless_truth_word(self.value(syntax, BOOL))))

    def located(self, syntax: ast.AST, build: Callable[[], Value]) -> Value:
        try:
            return build()
        except ValueFault as fault:
            raise self.expression.error(syntax, fault.message, fault.fix) from None

    def arguments(self, leaf: Leaf, call: ast.AST) -> tuple[tuple[Value, ...], tuple[str, ...]]:
        """A call's values, and the keywords of the last ones."""
        _, positional, keywords = call_parts(call)
        leaf.check_arguments(len(positional), tuple(keywords))
        written, parameters = (
            (*positional, *keywords.values()),
            leaf.parameters_for(len(positional), keywords),
        )
        values = [
            self.located(
                syntax,
                partial(as_annotated, leaf, parameter, living(self.value(syntax, wanted_by(parameter)))),
            )
            for syntax, parameter in zip(written, parameters, strict=True)
        ]
        return tuple(values), tuple(keywords)

    def _translate(self, syntax: ast.AST, wanted: Type) -> Value:
        match syntax:
            case ast.Constant(value=bool() | int() | float() | str() | None as constant):
                return self._constant(constant)
            case ast.Name(id=name):
                return self._name(name)
            case ast.Compare():
                return comparison(self, syntax)
            case ast.BinOp(left=left, op=operator, right=right):
                return self.arithmetic(operator, self.value(left), self.value(right))
            case ast.Call():
                return self._call(syntax, wanted)
            case ast.Subscript():
                return self._item(syntax)
            case ast.UnaryOp():
                return self._unary(syntax)
            case ast.BoolOp(op=operator, values=parts):
                return logical(type(operator).__name__.lower(), [self.value(part, wanted) for part in parts])
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return choose(self.condition(test), self.value(body, wanted), self.value(otherwise, wanted))
            case ast.Attribute():
                return self._attribute(syntax, wanted)
        if not isinstance(syntax, ast.List | ast.Tuple):
            raise ValueFault(
                "a `for` cannot stand here", f"put it inside one of {', '.join(scans.AGGREGATES)}"
            )
        items, item_type = unify([self.value(part) for part in syntax.elts])
        return Op("list", tuple(items), Type("list", OBJECT if item_type.item else item_type, len(items)))

    def _constant(self, constant: bool | int | float | str | None) -> Value:
        if self._dialect.wraps_ints and type(constant) is int and not -(2**31) <= constant < 2**31:
            raise ValueFault(
                "this number is past the limit of a critter's 32-bit ints", "use 2147483647 or less"
            )
        return lift(constant)

    def _name(self, name: str) -> Value:
        value = names.look_up(name, self._scope, self.definition)
        if isinstance(value, Op) and value.name == "list":
            self.compilation.write_out(len(value.arguments))
        if value is None:
            host = self.compilation.host
            if host.offers(name):
                raise ValueFault(f"`{name}` is a leaf, not a variable", f"write `{name}()`")
            raise names.unknown_name(name, self._scope, self.definition, [f"{leaf}()" for leaf in host.names])
        return value

    def _attribute(self, syntax: ast.Attribute, wanted: Type) -> Value:
        name, host = dotted_name(syntax), self.compilation.host
        if name in self._scope:
            return self._scope[name]
        if isinstance(syntax.value, ast.Name):
            owner = syntax.value.id
            if (
                owner in self.definition.all_groups
                and names.look_up(owner, self._scope, self.definition) is None
            ):
                return names.look_up_shared(syntax.attr, self.definition, owner)
            # A module's sensor, such as `Energy.stored`, is read without brackets.
            is_module = owner[0].isupper() or host.offers(name)
            if is_module and names.look_up(owner, self._scope, self.definition) is None:
                return self._query(self.compilation.leaf(name), syntax, wanted)
        holder = self.unwatched(syntax.value)
        if holder.type in VECTORS:
            return vectors.component(holder, vectors.axis_of(holder, syntax.attr))
        if holder.type == AGENT:
            return vectors.variable_of(holder, ast.unparse(syntax.value), syntax.attr, self.definition)
        if holder.type != OBJECT:
            raise ValueFault(
                f"{article(holder.type)} has no attributes",
                "declare the variable as `null` to hold an object",
            )
        return Op("attribute", (holder, lift(syntax.attr)), OBJECT)

    def _item(self, syntax: ast.Subscript) -> Value:
        name = dotted_name(syntax.value)
        if self._dialect.memory_names and names.look_up(name, self._scope, self.definition) is None:
            if name == "mem":
                return Device("memory", (self.typed(syntax.slice, INT),))
            if self._dialect.sensors.get(name):
                raise ValueFault(
                    f"in YAML, `{name}` takes round brackets", f"write `{name}({ast.unparse(syntax.slice)})`"
                )
        items = self.unwatched(syntax.value)
        if items.type in VECTORS:
            return vectors.component(items, vectors.axis_of(items, self.unwatched(syntax.slice)))
        if items.type in (*NUMBERS, AGENT):
            raise ValueFault(f"{article(items.type)} has no items", "declare the variable as a list")
        index = self.value(syntax.slice) if items.type == OBJECT else self.typed(syntax.slice, INT)
        return Op("index", (items, index), items.type.item or items.type)

    def unwatched(self, holder: ast.AST, wanted: Type = FLOAT) -> Value:
        """A trace shows the part that is read, and not what holds it."""
        watching, self._watching = self._watching, False
        value = self.value(holder, wanted)
        self._watching = watching
        return value

    def _unary(self, syntax: ast.UnaryOp) -> Value:
        if isinstance(syntax.op, ast.Not):
            return ~self.condition(syntax.operand)
        negative = isinstance(syntax.op, ast.USub)
        if isinstance(syntax.operand, ast.Constant) and type(syntax.operand.value) is int:
            return self._constant(-syntax.operand.value if negative else syntax.operand.value)
        operand = self.value(syntax.operand)
        if operand.type == OBJECT:
            return apply("object_neg", OBJECT, operand) if negative else operand
        return self.arithmetic(ast.Mult(), operand, lift(-1 if negative else 1))

    def arithmetic(self, operator: ast.AST, left: Value, right: Value) -> Value:
        if left.type in VECTORS or right.type in VECTORS:
            return vectors.vector_arithmetic(_ARITHMETIC[type(operator)], left, right)
        if isinstance(operator, ast.Add) and _are_like_vectors(left.type, right.type):
            message = "`+` joins two lists end to end, and does not add their numbers"
            fix = "to add positions, declare them with `type: vec2` or `type: vec3`"
            self.compilation.findings.warn(self.expression.position, message, fix)
        return arithmetic(_ARITHMETIC[type(operator)], left, right, wrap32=self._dialect.wraps_ints)

    def _call(self, syntax: ast.Call, wanted: Type) -> Value:
        name, positional, keywords = call_parts(syntax)
        if name in self._dialect.sensors:
            if keywords or len(positional) != self._dialect.sensors[name]:
                raise ValueFault(
                    f"`{name}` is given the wrong arguments",
                    f"write {name}({'n' * self._dialect.sensors[name]})",
                )
            return Device(name, tuple(self.typed(argument, INT) for argument in positional))
        if name in scans.WORDS and (value := self._spatial(name, syntax, wanted)) is not None:
            return value
        builtin = BUILTINS.get(name) or extensions.installed.functions.get(name)
        if builtin and not self.compilation.host.offers(name):
            if keywords or len(positional) not in builtin.counts:
                raise ValueFault(f"`{name}` is given the wrong arguments", f"write {builtin.usage}")
            return builtin.build(
                *[self.temporary] * builtin.needs_temporaries,
                *[
                    self.value(argument, INT if name == "random" and len(positional) == 1 else FLOAT)
                    for argument in positional
                ],
            )
        owner, dot, _ = name.partition(".")
        if (
            dot
            and not self.compilation.host.offers(name)
            and names.look_up(owner, self._scope, self.definition) is not None
        ):
            fix = (
                "write random(), random(n) or random(low, high)"
                if owner == "random"
                else "call it from a Python leaf"
            )
            raise ValueFault(f"expressions cannot call methods such as `{name}`", fix)
        if owner in ("math", "np") and not self.compilation.host.offers(name):
            raise ValueFault(f"expressions have no `{owner}`", suggest(name.partition(".")[2], BUILTINS))
        if name == "range":
            raise ValueFault("`range` works only in `for_each`", "compare with the bounds")
        words = (*BUILTINS, *self._dialect.sensors, *(() if self._dialect.sensors else scans.WORDS))
        return self._query(
            self.compilation.leaf(name, words, self.expression.position_of(syntax)), syntax, wanted
        )

    def _spatial(self, name: str, syntax: ast.Call, wanted: Type) -> Value | None:
        host = self.compilation.host
        value = scans.spatial_call(self, syntax, wanted, host.offers(name), host.leaves is None)
        if value is not None and self.definition.critter:
            what = f"`{name}` over items" if name in scans.AGGREGATES else f"`{name}`"
            raise ValueFault(f"a critter cannot use {what}", "it has only numbers, and its own senses")
        return value

    def _query(self, leaf: Leaf, syntax: ast.AST, wanted: Type) -> Value:
        if leaf.style is Style.ASYNC:
            raise ValueFault(f"`{leaf.name}` is async, and an expression cannot wait for it", ASYNC_FIX)
        if leaf.style in (Style.GENERATOR, Style.CLASS):
            raise ValueFault(
                f"`{leaf.name}` is an action that takes time, so it has no value", "run it with `do`"
            )
        result = leaf.returns
        if result == OBJECT and self.compilation.numeric:
            result, self.guessed = wanted, leaf
        return Query(leaf, *self.arguments(leaf, syntax), result)

    def temporary(self, of_type: Type) -> Cell:
        return self.compilation.cell(of_type, Lifetime.TICK, self._place.index)

    @staticmethod
    def _worth_watching(syntax: ast.AST, value: Value) -> bool:
        if isinstance(value, Const):
            return isinstance(syntax, ast.Name) and syntax.id.lower() not in ("true", "false", "null")
        return not (isinstance(value, Op) and value.name in ("context", "near", "self"))


def _are_like_vectors(left: Type, right: Type) -> bool:
    items, length = {left.item, right.item}, left.length or 0
    return (
        items <= {INT, FLOAT}
        and length == right.length
        and (length > 1 if FLOAT in items else length in (2, 3))
    )
