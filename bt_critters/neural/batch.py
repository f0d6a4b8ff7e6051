"""Many different networks stepped at once, in machine code."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bt_critters.base.errors import Error
from bt_critters.machine.jit import EntryPoint, inlined, outlined
from bt_critters.neural.brain import Brain
from bt_critters.neural.network import Network
from bt_critters.neural.neurons import ACTIVATIONS, AGGREGATIONS, FOLDS, define, empty_total, syntax_of

Floats = NDArray[np.float64]
Places = NDArray[np.uint32]

_ACTIVATION_CODES = {name: code for code, name in enumerate(ACTIVATIONS)}
_SUM, _MEAN, _MEDIAN = map(AGGREGATIONS.index, ("sum", "mean", "median"))
_EMPTY_TOTALS = tuple(map(empty_total, AGGREGATIONS))


def _switch(formulas: Iterable[str], *parameters: str) -> object:
    """A kernel that gives the formula whose position is its first argument, `code`."""
    cases: list[ast.stmt] = [
        ast.If(syntax_of(f"code == {code}"), [ast.Return(syntax_of(formula))], [])
        for code, formula in enumerate(formulas)
    ]
    return inlined(define(("code", *parameters), [*cases, ast.Return(ast.Constant(0.0))]))


_activation = _switch(ACTIVATIONS.values(), "z", "last", "last_z")
_fold = _switch(FOLDS.values(), "a", "b")


class Tables(NamedTuple):
    """The neurons of all the networks in one row, each after those it reads.

    `values` holds all the inputs, then a value for each neuron, then a copy of each of `remembered` from one
    step ago. `ends` has where each neuron's run of `sources` and `weights` stops.
    """

    values: Floats
    zs: Floats
    activations: NDArray[np.uint8]
    aggregations: NDArray[np.uint8]
    biases: Floats
    responses: Floats
    ends: Places
    sources: Places
    weights: Floats
    remembered: Places
    outputs: Places
    scratch: Floats


class BrainBatch:
    """Brains with the same numbers of inputs and outputs. Each has its own wiring, and its own state here."""

    def __init__(self, brains: Iterable[Brain | Network]) -> None:
        networks = [brain.network if isinstance(brain, Brain) else brain for brain in brains]
        shapes = {(len(network.inputs), len(network.outputs)) for network in networks}
        if len(shapes) != 1:
            raise Error("a batch needs at least one brain, and all must have as many inputs and outputs")
        self._count, ((self._inputs, self._outputs),) = len(networks), shapes
        self._tables = tables_of(networks)

    def __len__(self) -> int:
        return self._count

    def activate(self, inputs: ArrayLike) -> Floats:
        """One step of every brain. Give a row of inputs for each, or one row for all."""
        try:
            rows = np.asarray(inputs, dtype=np.float64)
        except (OverflowError, TypeError, ValueError):
            raise Error(f"this batch takes rows of {self._inputs} numbers, not {inputs!r:.80}") from None
        if rows.shape not in ((self._count, self._inputs), (self._inputs,)):
            wanted = f"({self._count}, {self._inputs}) or ({self._inputs},)"
            raise Error(f"this batch takes inputs of shape {wanted}, not {rows.shape}")
        if rows.ndim == 1 and self._count > 1:
            rows = np.tile(rows, self._count)
        outputs = np.empty((self._count, self._outputs))
        step_brains(self._tables, np.require(rows.ravel(), requirements=("C", "W")), outputs.ravel())
        return outputs

    def reset(self) -> None:
        self._tables.values.fill(0.0)
        self._tables.zs.fill(0.0)


def tables_of(networks: list[Network]) -> Tables:
    """Neurons are sorted by depth and then by kind, so that neighbours neither wait for one another nor
    take different branches."""
    rows = []
    sources: list[int] = []
    weights: list[float] = []
    delays: list[bool] = []
    outputs: list[int] = []
    input_places: list[int] = []
    start = 0
    for network in networks:
        if network.custom_steps:
            message = f"`{network.custom_steps[0].name}` is a custom neuron, which cannot run in machine code"
            raise network.error(network.custom_steps[0].name, message, "use built-in activations")
        depths = [0] * len(network.inputs)
        input_places.extend(range(start, start + len(depths)))
        for _, (activation, bias, response, aggregation), terms in network.steps:
            depth, first = 0, len(sources)
            for source, weight, delayed in terms:
                sources.append(start + source)
                weights.append(weight)
                delays.append(delayed)
                if not delayed and depths[source] > depth:
                    depth = depths[source]
            kind = (_ACTIVATION_CODES[activation], AGGREGATIONS.index(aggregation))
            rows.append((depth, *kind, len(terms), first, start + len(depths), bias, response))
            depths.append(depth + 1)
        outputs.extend([start + place for place in network.output_places])
        start += len(depths)

    rows.sort()
    _, activations, aggregations, counts, firsts, places, biases, responses = map(
        np.array, zip(*rows, strict=True)
    )
    moved = np.empty(start, np.uint32)
    moved[[*input_places, *places.tolist()]] = np.arange(start)
    ends = np.cumsum(counts)
    order = np.repeat(firsts - (ends - counts), counts) + np.arange(len(sources))
    reads, delayed_reads = moved[np.array(sources, np.intp)[order]], np.array(delays, bool)[order]
    remembered, copies = np.unique(reads[delayed_reads], return_inverse=True)
    reads[delayed_reads] = start + copies
    return Tables(
        np.zeros(start + len(remembered)),
        np.zeros(len(rows)),
        activations.astype(np.uint8),
        aggregations.astype(np.uint8),
        biases.astype(np.float64),
        responses.astype(np.float64),
        ends.astype(np.uint32),
        reads,
        np.array(weights, np.float64)[order],
        remembered,
        moved[outputs],
        np.zeros(counts.max()),
    )


@outlined
def step_tables(tables: Tables, inputs: Floats, outputs: Floats) -> None:
    values, sources, weights = tables.values, tables.sources, tables.weights
    copies = len(inputs) + len(tables.ends)
    for index in range(len(tables.remembered)):
        values[copies + index] = values[tables.remembered[index]]
    for index in range(len(inputs)):
        values[index] = inputs[index]
    first = np.uint64(0)
    for neuron in range(len(tables.ends)):
        end = np.uint64(tables.ends[neuron])
        if tables.aggregations[neuron] == _SUM:
            total = 0.0
            for term in range(first, end):
                total += values[sources[term]] * weights[term]
        else:
            total = _aggregate(tables, tables.aggregations[neuron], np.int64(first), np.int64(end))
        z = tables.biases[neuron] + tables.responses[neuron] * total
        place = np.uint64(len(inputs) + neuron)
        values[place] = _activation(tables.activations[neuron], z, values[place], tables.zs[neuron])  # type: ignore[operator]
        tables.zs[neuron] = z
        first = end
    for index in range(len(outputs)):
        outputs[index] = values[tables.outputs[index]]


@outlined
def _aggregate(tables: Tables, aggregation: int, first: np.int64, end: np.int64) -> float:
    count, weighted = end - first, tables.scratch
    if count == 0:
        return _EMPTY_TOTALS[aggregation]
    for index in range(count):
        weighted[index] = tables.values[tables.sources[first + index]] * tables.weights[first + index]
    if aggregation == _MEDIAN:
        for index in range(1, count):
            while index and weighted[index - 1] > weighted[index]:
                weighted[index - 1], weighted[index] = weighted[index], weighted[index - 1]
                index -= 1
        return float((weighted[(count - 1) // 2] + weighted[count // 2]) / 2.0)
    total = weighted[0]
    for index in range(1, count):
        total = _fold(aggregation, total, weighted[index])  # type: ignore[operator]
    return float(total / count if aggregation == _MEAN else total)


@EntryPoint
def step_brains(tables: Tables, inputs: Floats, outputs: Floats) -> None:
    step_tables(tables, inputs, outputs)
