"""Loops within an expression: `sum(... for item in items)` and its like, and the search that `pick` makes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bt_critters.compiler.faults import ValueFault
from bt_critters.compiler.fusing import tidied
from bt_critters.compiler.values import (
    Const,
    Op,
    Query,
    Temp,
    Value,
    apply,
    article,
    choose,
    coerce,
    lift,
    parts_of,
    truth,
)
from bt_critters.compiler.vectors import (
    FUNCTIONS,
    Steps,
    made_vector,
    vector_arithmetic,
    vector_function,
    vector_of,
)
from bt_critters.language.expressions import COMPREHENSIONS, call_parts
from bt_critters.language.variables import (
    AGENT,
    BOOL,
    FLOAT,
    INT,
    NUMBERS,
    OBJECT,
    TYPE_NAMES,
    VECTORS,
    Type,
    identifier,
)

if TYPE_CHECKING:
    from bt_critters.compiler.translation import Translator

AGGREGATES = ("sum", "min", "max", "mean", "count", "any", "all")
WORDS = (*AGGREGATES, *FUNCTIONS, "vec2", "vec3", "near")
_TAKE_A_DEFAULT = ("min", "max", "mean")
ALWAYS = lift(True)


@contextmanager
def each(steps: Steps, items: Value, going_on: Value) -> Iterator[tuple[Value, Steps]]:
    """Gives the item, and the steps to take for each one for as long as `going_on` holds."""
    if items.type != OBJECT and not items.type.item:
        raise ValueFault(f"this is {article(items.type)}, not a list", "use near(radius), a list or a query")
    is_near = isinstance(items, Op) and items.name == "near"
    item, body = Temp(items.type.item or OBJECT, is_near), Steps()
    yield item, body
    # A query may remove a neighbour before its turn.
    if is_near and any(isinstance(part, Query) for step in body.done for part in parts_of(step)):
        inner, body = body, Steps()
        body.when(Op("living", (item,), AGENT), inner)
    steps.done += tidied(Op("each", (item, items, going_on, *body.done), BOOL))


def spatial_call(
    translator: Translator, call: ast.Call, wanted: Type, is_hosts: bool, may_be_hosts: bool
) -> Value | None:
    """The value of a call of one of WORDS, or None if it is left to a leaf or a plain function of that name.

    With no leaves given, it `may_be_hosts` wherever its arguments do not suit the built-in word.
    """
    name, positional, keywords = call_parts(call)
    if name in AGGREGATES and len(positional) == 1 and isinstance(positional[0], COMPREHENSIONS):
        return _aggregate(translator, name, positional[0], keywords, wanted)
    if is_hosts or (name in ("sum", "min", "max") and not (name == "sum" and len(positional) == 1)):
        return None
    if name in AGGREGATES:
        usage = f"{name}(... for item in items)"
        items = translator.unwatched(positional[0]) if len(positional) == 1 else None
        if items is not None and items.type.item and (name != "sum" or items.type.item in VECTORS):
            if name == "count" and not keywords:
                return apply("len", INT, items)
            return _aggregate(translator, name, _over_all(positional[0]), keywords, wanted)
        if name == "sum":
            return None
    elif name == "near":
        usage = "near(radius), in a tree that has a position such as `pos: {type: vec2}`"
        has_position = any(it.type in VECTORS for it in translator.definition.blackboard.values())
        if has_position and len(positional) == 1 and not keywords:
            radius = translator.value(positional[0])
            if radius.type in (*NUMBERS, OBJECT):
                return Op("near", (coerce(radius, FLOAT),), Type("list", AGENT))
    elif name in FUNCTIONS:
        usage = f"{name}({', '.join(FUNCTIONS[name][0])}) with vectors, which vec2(...) makes from any pair"
        if (
            not keywords
            and (value := vector_function(name, [*map(translator.value, positional)])) is not None
        ):
            return value
    elif keywords:
        usage = f"{name}(...) with no keywords"
    else:
        given = TYPE_NAMES[name] if len(positional) == 1 else FLOAT
        return made_vector(TYPE_NAMES[name], [translator.value(part, given) for part in positional])
    if may_be_hosts:
        return None
    raise ValueFault(f"`{name}` is given the wrong arguments", f"write {usage}")


def _over_all(items: ast.expr) -> ast.GeneratorExp:
    item = ast.copy_location(ast.Name("item", ast.Load()), items)
    return ast.GeneratorExp(item, [ast.comprehension(item, items, [], 0)])


def _aggregate(
    translator: Translator,
    name: str,
    syntax: ast.GeneratorExp | ast.ListComp,
    keywords: dict[str, ast.expr],
    wanted: Type,
) -> Value:
    if keywords.keys() - ({"default"} if name in _TAKE_A_DEFAULT else set()):
        usage = f"{name}(... for item in items{', default=0' * (name in _TAKE_A_DEFAULT)})"
        raise ValueFault(f"`{name}` is given the wrong arguments", f"write {usage}")
    before, loops = Steps(), Steps()
    count = before.variable(lift(0))
    totals: list[Temp] = []

    def take(inner: Translator, steps: Steps) -> None:
        if name in ("any", "all"):
            holds, counted = inner.condition(syntax.elt), Steps()
            counted.set(count, lift(1))
            steps.when(holds if name == "any" else ~holds, counted)
            return
        value = inner.value(syntax.elt)
        if wanted in VECTORS and value.type == OBJECT and name in ("sum", "mean"):
            value = coerce(value, wanted)
        if name != "count":
            totals.extend(_accumulate(name, value, count, before, steps))
        if name != "sum":
            steps.set(count, count + 1)

    _nest(translator, syntax.generators, loops, count == 0 if name in ("any", "all") else ALWAYS, take)
    before.done += loops.done
    if not totals:
        return before.giving(count if name == "count" else count > 0 if name == "any" else count == 0)
    result = totals[0] if len(totals) == 1 else vector_of(*totals)
    if name == "mean":
        result = vector_arithmetic("div", result, count) if result.type in VECTORS else result / count
    if "default" in keywords:
        result = choose(count, result, translator.value(keywords["default"], result.type))
    elif name != "sum":
        fix = f"write {name}((... for ...), default=...), or test that there are some first"
        before.require(count > 0, ValueFault(f"there are no items to take the {name} of", fix))
    return before.giving(result)


def _nest(
    translator: Translator,
    clauses: Sequence[ast.comprehension],
    steps: Steps,
    going_on: Value,
    take: Callable[[Translator, Steps], None],
) -> None:
    if not clauses:
        take(translator, steps)
        return
    clause = clauses[0]
    assert isinstance(clause.target, ast.Name)
    name = identifier(clause.target.id, translator.expression.position_of(clause.target))
    with each(steps, translator.unwatched(clause.iter, OBJECT), going_on) as (item, body):
        inner, passed = translator.within(name, item), Steps() if clause.ifs else body
        tests = [inner.condition(test) for test in clause.ifs]
        _nest(inner, clauses[1:], passed, going_on, take)
        if tests:
            body.when(tests[0] if len(tests) == 1 else Op("and", tuple(tests), BOOL), passed)


def _accumulate(name: str, value: Value, count: Value, before: Steps, steps: Steps) -> list[Temp]:
    """Add one item's value to the running totals, of which a vector has one for each number."""
    is_extreme = name in ("min", "max")
    if value.type not in (*NUMBERS, OBJECT) and (is_extreme or value.type not in VECTORS):
        fix = "use `pick` to find the best item" if is_extreme else "use count() to count them"
        raise ValueFault(f"`{name}` needs numbers, and each item here is {article(value.type)}", fix)
    parts = steps.parts(value) if value.type in VECTORS else [steps.keep(value)]
    totals = []
    for part in parts:
        of_type = INT if part.type == BOOL and not is_extreme else part.type
        total = before.variable(Const(0, OBJECT) if of_type == OBJECT else coerce(lift(0), of_type))
        steps.set(
            total,
            choose(truth(count), apply(name, of_type, total, part), part) if is_extreme else total + part,
        )
        totals.append(total)
    return totals
