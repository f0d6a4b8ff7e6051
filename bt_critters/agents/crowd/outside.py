"""Keeps machine code's copy of the globals and the context that compiled leaves read level with Python's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from bt_critters.base.errors import Error
from bt_critters.compiler.native.outside import ContextPath, Shape, found, words_of


class OutsideWords:
    """`context` is the crowd's, and `contexts` has those of the members that have their own."""

    def __init__(self, context: Any) -> None:
        self.context = context
        self.contexts: dict[int, Any] = {}
        self.use({})

    def use(self, places: Mapping[tuple[ContextPath, Shape], int]) -> None:
        """Say where each value goes in `words`, which is then a new array."""
        self.places = [(path, shape, first) for (path, shape), first in places.items()]
        self.words = np.zeros(
            max((first + shape.size for _, shape, first in self.places), default=0), np.int64
        )
        # What the words were made from, which also keeps the arrays alive.
        self._values: list[object] = [None] * len(places)
        self._uses_context = any(not path.root for path, _ in places)

    @property
    def arrays(self) -> list[np.ndarray[Any, Any]]:
        return [value for value in self._values if isinstance(value, np.ndarray)]

    def refresh(self) -> ContextPath | None:
        """Gives the first value that has gone or changed its type, so that the code no longer suits it."""
        if self.contexts and self._uses_context:
            raise Error(
                "a compiled leaf reads `agent.context`, and some members have contexts of their own",
                "keep what differs between members in variables",
            )
        for number, (path, shape, first) in enumerate(self.places):
            if (value := found(path, shape, self.context, self._values[number])) is None:
                return path
            if value is not self._values[number] or isinstance(value, list):
                self.words[first : first + shape.size], self._values[number] = words_of(value, shape), value
        return None
