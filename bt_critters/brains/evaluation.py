"""One step of one network in Python: walked while it is new, and compiled once it has been used enough.

Both forms take the inputs, the state, and the `activate` of each custom neuron by name, and give the outputs
and the next state. A state holds the value of each live node, and then each one's `z` where it is needed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Protocol

from bt_critters.brains.network import Network, NeuronStep
from bt_critters.brains.neurons import (
    ACTIVATIONS,
    FOLDS,
    WITH_MEMORY,
    activation_function,
    define,
    empty_total,
    fold_function,
    syntax_of,
)


class State(Protocol):
    def __getitem__(self, place: int, /) -> float: ...


Custom = Mapping[str, Callable[[float], float]]
Stepper = Callable[[Sequence[float], State, Custom], tuple[list[float], State]]

# CPython's compiler recurses along a sum.
_TERMS_PER_STATEMENT = 50


def memory_places(network: Network) -> dict[str, int]:
    """Where a state keeps the `z` of each neuron with memory."""
    names = [step.name for step in network.steps if step.neuron.activation in WITH_MEMORY]
    return {name: place for place, name in enumerate(names, len(network.live))}


def walk(
    network: Network, inputs: Sequence[float], state: State, custom: Custom
) -> tuple[list[float], State]:
    if len(inputs) != len(network.inputs):
        raise ValueError("wrong number of inputs")
    values = list(inputs)
    zs: list[float] = []
    for name, (activation, bias, response, aggregation), terms in network.steps:
        if aggregation == "sum":
            total = 0.0
            for source, weight, delayed in terms:
                total += (state if delayed else values)[source] * weight
        else:
            weighted = [(state if delayed else values)[source] * weight for source, weight, delayed in terms]
            total = _aggregate(aggregation, weighted)
        z = bias + response * total
        if activation in WITH_MEMORY:
            last, last_z = state[len(values)], state[len(network.live) + len(zs)]
            values.append(activation_function(activation)(z, last, last_z))
            zs.append(z)
        elif name in custom:
            values.append(custom[name](z))
        else:
            values.append(activation_function(activation)(z, 0.0, 0.0))
    return [values[place] for place in network.output_places], values + zs


def _aggregate(aggregation: str, weighted: list[float]) -> float:
    if not weighted:
        return empty_total(aggregation)
    if aggregation == "median":
        return _median(weighted)
    total = reduce(fold_function(aggregation), weighted)
    return total / len(weighted) if aggregation == "mean" else total


def _median(weighted: list[float]) -> float:
    weighted.sort()
    return (weighted[(len(weighted) - 1) // 2] + weighted[len(weighted) // 2]) / 2.0


def compiled(network: Network) -> Stepper:
    """Straight-line code, in which names are only constants."""
    if "stepper" not in network.compiled:
        network.compiled["stepper"] = _compile(network)
    return network.compiled["stepper"]  # type: ignore[no-any-return]


def _compile(network: Network) -> Stepper:
    inputs = [_name(f"value_{place}", ast.Store()) for place in range(len(network.inputs))]
    body: list[ast.stmt] = [ast.Assign([ast.Tuple(inputs, ast.Store())], _name("inputs"))]
    memory = memory_places(network)
    for place, step in enumerate(network.steps, len(inputs)):
        body.extend(_summing(step))
        activation = step.neuron.activation
        if step.name in memory:
            body.append(_assign("last", _item("state", place)))
            body.append(_assign("last_z", _item("state", memory[step.name])))
            body.append(_assign(f"value_{memory[step.name]}", _name("z")))
        if activation in ACTIVATIONS:
            body.append(_assign(f"value_{place}", syntax_of(ACTIVATIONS[activation])))
        else:
            body.append(_assign(f"value_{place}", ast.Call(_item("custom", step.name), [_name("z")], [])))
    values = [_name(f"value_{place}") for place in range(len(network.live) + len(memory))]
    outputs = ast.List([values[place] for place in network.output_places], ast.Load())
    body.append(ast.Return(ast.Tuple([outputs, ast.Tuple(values, ast.Load())], ast.Load())))
    return define(("inputs", "state", "custom"), body, median=_median)


def _summing(step: NeuronStep) -> Iterator[ast.stmt]:
    """The statements that leave the step's summed input in `z`."""
    _, bias, response, aggregation = step.neuron
    weighted: list[ast.expr] = [
        _times(_item("state", source) if delayed else _name(f"value_{source}"), weight)
        for source, weight, delayed in step.terms
    ]
    total = weighted[0] if weighted else ast.Constant(empty_total(aggregation))
    if aggregation == "median" and weighted:
        total = ast.Call(_name("median"), [ast.List(weighted, ast.Load())], [])
    else:
        for count, term in enumerate(weighted[1:], 1):
            if aggregation != "sum":
                yield _assign("a", total)
                yield _assign("b", term)
                total = syntax_of(FOLDS[aggregation])
                continue
            if count % _TERMS_PER_STATEMENT == 0:
                yield _assign("a", total)
                total = _name("a")
            total = ast.BinOp(total, ast.Add(), term)
    if aggregation == "mean" and weighted:
        total = ast.BinOp(total, ast.Div(), ast.Constant(float(len(weighted))))
    yield _assign(
        "z", ast.BinOp(ast.Constant(bias), ast.Add(), total if response == 1 else _times(total, response))
    )


def _name(identifier: str, context: ast.expr_context | None = None) -> ast.expr:
    return ast.Name(identifier, context or ast.Load())


def _assign(identifier: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([_name(identifier, ast.Store())], value)


def _item(holder: str, key: int | str) -> ast.expr:
    return ast.Subscript(_name(holder), ast.Constant(key), ast.Load())


def _times(value: ast.expr, factor: float) -> ast.expr:
    return ast.BinOp(value, ast.Mult(), ast.Constant(factor))
