"""Networks as tables of numbers, and the machine code that steps them."""

from __future__ import annotations

import ast
import struct
from collections.abc import Iterable, Sequence
from itertools import starmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bt_critters.brains.network import Network
from bt_critters.brains.neurons import ACTIVATIONS, AGGREGATIONS, FOLDS, define, empty_total, syntax_of
from bt_critters.compiler.machine.jit import EntryPoint, inlined, outlined

Floats = NDArray[np.float64]
Places = NDArray[np.uint32]

_ACTIVATION_CODES = {name: code for code, name in enumerate(ACTIVATIONS)}
_AGGREGATION_CODES = {name: code for code, name in enumerate(AGGREGATIONS)}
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


def tables_of(networks: Sequence[Network]) -> Tables:
    """The networks, which have as many inputs each, take turns: all their first neurons, then the second.

    So neighbours do not wait for one another, and a lone network's values are in the order of its `live`.
    """
    neurons, terms = _flattened(networks)
    activations, aggregations, counts = neurons[:, :3].T.astype(np.int64)
    sizes = np.array([len(network.steps) for network in networks])
    # Within a turn, neurons of one kind stand together, so that the processor foresees its branches.
    order = np.lexsort((counts, aggregations, activations, _places_in_runs(sizes)))

    # `moved` takes a node from its place in all the networks' `live`, end to end, to its place in `values`.
    inputs = len(networks[0].inputs)
    starts = np.cumsum(sizes + inputs) - (sizes + inputs)
    is_input = _places_in_runs(sizes + inputs) < inputs
    moved = np.empty(len(is_input), np.uint32)
    moved[np.concatenate([np.flatnonzero(is_input), np.flatnonzero(~is_input)[order]])] = np.arange(
        len(moved)
    )

    term_order = np.repeat((np.cumsum(counts) - counts)[order], counts[order]) + _places_in_runs(
        counts[order]
    )
    sources, weights, delays = terms[term_order].T
    reads = moved[np.repeat(np.repeat(starts, sizes)[order], counts[order]) + sources.astype(np.intp)]
    remembered, copies = np.unique(reads[delays > 0], return_inverse=True)
    reads[delays > 0] = len(moved) + copies
    return Tables(
        np.zeros(len(moved) + len(remembered)),
        np.zeros(len(neurons)),
        activations[order].astype(np.uint8),
        aggregations[order].astype(np.uint8),
        neurons[order, 3],
        neurons[order, 4],
        np.cumsum(counts[order]).astype(np.uint32),
        reads,
        weights.copy(),
        remembered,
        moved[(starts[:, None] + [network.output_places for network in networks]).ravel()],
        np.zeros(counts.max()),
    )


def _flattened(networks: Sequence[Network]) -> tuple[Floats, Floats]:
    """A row for each neuron and one for each term, in a single pass: fetching them is most of the cost."""
    neurons, terms = bytearray(), bytearray()
    pack_neuron, pack_term = struct.Struct("5d").pack, struct.Struct("3d").pack
    for network in networks:
        for name, (activation, bias, response, aggregation), incoming in network.steps:
            if activation not in ACTIVATIONS:
                message = f"`{name}` is a custom neuron, which cannot run in machine code"
                raise network.error(name, message, "use built-in activations")
            kind = _ACTIVATION_CODES[activation], _AGGREGATION_CODES[aggregation]
            neurons += pack_neuron(*kind, len(incoming), bias, response)
            terms += b"".join(starmap(pack_term, incoming))
    return np.frombuffer(neurons).reshape(-1, 5), np.frombuffer(terms).reshape(-1, 3)


def _places_in_runs(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """For lengths of 2 and 3, this is 0, 1, 0, 1, 2."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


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
        # A Shell sort, since a kernel cannot allocate and NumPy's sort would.
        gap = int(count)
        while gap > 1:
            gap = (gap + 1) // 3
            for index in range(gap, count):
                while index >= gap and weighted[index - gap] > weighted[index]:
                    weighted[index - gap], weighted[index] = weighted[index], weighted[index - gap]
                    index -= gap
        return float((weighted[(count - 1) // 2] + weighted[count // 2]) / 2.0)
    total = weighted[0]
    for index in range(1, count):
        total = _fold(aggregation, total, weighted[index])  # type: ignore[operator]
    return float(total / count if aggregation == _MEAN else total)


def brain_step(tables: Tables, inputs: Floats, outputs: Floats) -> None:
    step_tables(tables, inputs, outputs)


# One small brain's step takes less time than checking these types, or handing the GIL over.
step_brains = EntryPoint(brain_step, releases_gil=False, fixed_types=True)
