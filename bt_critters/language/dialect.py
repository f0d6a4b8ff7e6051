"""Words that a kind of world adds to the language, such as a critter's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Dialect:
    """The world answers all of these in ints. `sensors` and `actions` give each one's number of arguments.

    With `memory_names`, there is a `mem[n]`, whose first slots have those names. With `wraps_ints`, ints have
    32 bits, and their arithmetic never faults. With `counts_passes`, the world is told how `rules` is going.
    """

    sensors: Mapping[str, int] = field(default_factory=dict)
    actions: Mapping[str, int] = field(default_factory=dict)
    memory_names: tuple[str, ...] = ()
    wraps_ints: bool = False
    counts_passes: bool = False


PLAIN = Dialect()
