"""What every agent offers, whether it stands alone, is a crowd's member or is a critter."""

from __future__ import annotations

import typing
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from random import Random

    from typing_extensions import TypeVar

    from bt_critters.agents.blackboard import Blackboard
    from bt_critters.agents.tracing.trace import Trace
    from bt_critters.agents.tree import Tree
    from bt_critters.language.status import Status

    # Defaults come with Python 3.13. Only a type checker needs this one, which lets `Agent` stand bare.
    Context = TypeVar("Context", default=Any)
else:
    Context = typing.TypeVar("Context")


@runtime_checkable
class AnyAgent(Protocol[Context]):
    """An `Agent`, a `Member` or a `Critter`: annotate a leaf's first parameter with this to serve all three.

    Each name means what it does for an `Agent`. A sort that cannot do something raises `Error`, which says
    what to use instead. It is a protocol so that `Agent.tick` can stay the tree's compiled function.
    """

    @property
    def context(self) -> Context: ...

    @context.setter
    def context(self, context: Context) -> None: ...

    @property
    def tree(self) -> Tree: ...

    @property
    def blackboard(self) -> Blackboard: ...

    @property
    def shared(self) -> Blackboard: ...

    @property
    def groups(self) -> Mapping[str, Blackboard]: ...

    @property
    def now(self) -> float: ...

    @property
    def dt(self) -> float: ...

    @property
    def random(self) -> Random: ...

    @property
    def alive(self) -> bool:
        """False once a member has been removed, or a critter has died."""

    @property
    def is_traced(self) -> bool: ...

    @property
    def is_idle(self) -> bool: ...

    def send(self, event: str, /, **fields: Any) -> None: ...

    def tick(self, dt: float = 1) -> Status: ...

    def halt(self) -> None: ...

    def reset(self) -> None: ...

    def reseed(self, seed: int) -> None: ...

    def snapshot(self, encode: Callable[[Any], Any] | None = None) -> dict[str, Any]: ...

    def trace(self, history: int | None = ...) -> Trace: ...

    def explain(self) -> str: ...
