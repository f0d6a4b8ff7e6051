"""What a crowd's member and a critter have in common: each is a row of the machine's registers."""

from __future__ import annotations

import random
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NoReturn

from bt_critters.agents.random_stream import AgentRandom
from bt_critters.agents.tracing.trace import DEFAULT_HISTORY, Trace
from bt_critters.base.errors import Error
from bt_critters.compiler.arithmetic import next_random_state, random_bits
from bt_critters.compiler.machine.opcodes import CLOCK, STEP
from bt_critters.language.time import FLICKS_PER_UNIT


class RowAgent:
    """The part of `AnyAgent` that needs only the registers."""

    __slots__ = ()
    _trace: Trace | None
    _noun: ClassVar[str]
    # What to use in place of each thing that this sort cannot do.
    _instead: ClassVar[Mapping[str, str]]

    @abstractmethod
    def _register(self, number: int) -> int: ...

    @abstractmethod
    def _stream(self) -> tuple[Any, int]:
        """Unsigned cells, and the index of its RANDOM register among them."""

    @abstractmethod
    def _start_trace(self, history: int | None) -> Trace: ...

    @property
    def now(self) -> float:
        """Simulated time since it was added."""
        return float(self._register(CLOCK)) / FLICKS_PER_UNIT

    @property
    def dt(self) -> float:
        """The length of the latest tick."""
        return float(self._register(STEP)) / FLICKS_PER_UNIT

    @property
    def random(self) -> random.Random:
        """The seeded stream that its tree draws from."""
        return AgentRandom(self._random_bits)

    @property
    def is_traced(self) -> bool:
        return self._trace is not None and self._trace.active

    @property
    def active_trace(self) -> Trace | None:
        """For the package's own use: unlike `trace()`, it does not count as the host's asking for one."""
        return self._trace if self.is_traced else None

    def trace(self, history: int | None = DEFAULT_HISTORY) -> Trace:
        """Record its ticks from the next one on. The others keep their speed."""
        if self._trace is None or not self._trace.active:
            self._trace = self._start_trace(history)  # type: ignore[misc]
        elif self._trace.is_paused and self._trace.is_only_watched:
            self.pause_trace(False)
        return self._trace.claim(history)

    def pause_trace(self, is_paused: bool) -> None:
        """Leave its coming ticks out of its trace, or stop doing so."""
        if self._trace is not None:
            self._trace.is_paused = is_paused

    def explain(self) -> str:
        """Why the latest tick did this and not that, with the values that decided. Needs `trace()` first."""
        if self._trace is None or not self._trace.active:
            raise Error("explain() reads the trace; call trace() before the tick")
        return self._trace.claim(DEFAULT_HISTORY).explain()

    def record(self, path: object, *, max_bytes: int | None = None) -> NoReturn:
        raise Error(
            f"{self._noun} cannot be recorded to a file", "use trace(), or an agent from tree.spawn()"
        )

    def reseed(self, seed: int) -> None:
        self._refuse("reseed")

    def snapshot(self, encode: Callable[[Any], Any] | None = None) -> dict[str, Any]:
        self._refuse("snapshot")

    def __reduce__(self) -> NoReturn:
        raise Error(f"{self._noun} cannot be copied or pickled; {self._instead['copy']}")

    def _refuse(self, method: str) -> NoReturn:
        raise Error(f"{self._noun} has no {method}() of its own; {self._instead[method]}")

    def _random_bits(self) -> int:
        cells, index = self._stream()
        cells[index] = state = next_random_state(cells.item(index))
        return random_bits(state) >> 11
