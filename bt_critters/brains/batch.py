"""Brains in machine code: many different ones stepped at once, or one behind `Brain.activate`."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from bt_critters.base.errors import Error
from bt_critters.brains.evaluation import Custom, State, memory_places
from bt_critters.brains.kernel import Floats, step_brains, tables_of
from bt_critters.brains.network import Network

if TYPE_CHECKING:
    from bt_critters.brains.brain import Brain


class BrainBatch:
    """Brains with the same numbers of inputs and outputs. Each has its own wiring, and its own state here."""

    def __init__(self, brains: Iterable[Brain | Network]) -> None:
        try:
            networks = [brain if isinstance(brain, Network) else brain.network for brain in brains]
        except (AttributeError, TypeError) as error:
            raise Error("a batch takes a list of brains, as from bt.load_brain()") from error
        shapes = {network.shape for network in networks}
        if len(shapes) != 1:
            raise Error("a batch needs at least one brain, and all must have as many inputs and outputs")
        ((inputs, self._outputs),) = shapes
        self._rows = np.zeros((len(networks), inputs))
        self._tables = tables_of(networks)

    def __len__(self) -> int:
        return len(self._rows)

    def activate(self, inputs: ArrayLike) -> Floats:
        """One step of every brain. Give a row of inputs for each, or one row for all."""
        count, width = self._rows.shape
        try:
            rows = np.asarray(inputs, dtype=np.float64)
        except (OverflowError, TypeError, ValueError):
            raise Error(f"this batch takes rows of {width} numbers, not {inputs!r:.80}") from None
        if rows.shape not in ((count, width), (width,)):
            raise Error(
                f"this batch takes inputs of shape ({count}, {width}) or ({width},), not {rows.shape}"
            )
        self._rows[:] = rows
        outputs = np.empty((count, self._outputs))
        step_brains.call(self._tables, self._rows.ravel(), outputs.ravel())
        return outputs

    def reset(self) -> None:
        self._tables.values.fill(0.0)
        self._tables.zs.fill(0.0)


class MachineStepper:
    """A `Stepper` for one brain. It is also the State that it gives, so that a step copies no values."""

    def __init__(self, network: Network) -> None:
        if "tables" not in network.compiled:
            network.compiled["tables"] = tables_of([network])
        common = network.compiled["tables"]
        first_z, with_memory = len(common.values), memory_places(network)
        self._numbers = np.zeros(first_z + len(common.zs))
        self._tables = common._replace(
            values=self._numbers[:first_z], zs=self._numbers[first_z:], scratch=common.scratch.copy()
        )
        self._places = list(range(len(network.live)))
        self._places += [z for z, step in enumerate(network.steps, first_z) if step.name in with_memory]
        self._inputs, self._outputs = np.zeros(len(network.inputs)), np.zeros(len(network.outputs))
        self._take = partial(struct.Struct(f"{len(network.inputs)}d").pack_into, self._inputs.data, 0)

    def __getitem__(self, place: int) -> float:
        return float(self._numbers[self._places[place]])

    def step(self, inputs: Sequence[float], state: State, custom: Custom) -> tuple[list[float], State]:
        try:
            self._take(*inputs)
        except struct.error:
            raise ValueError("wrong inputs") from None
        if state is not self:
            self._numbers[self._places] = [state[place] for place in range(len(self._places))]
        step_brains.call(self._tables, self._inputs, self._outputs)
        return self._outputs.tolist(), self
