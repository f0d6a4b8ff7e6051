"""References between agents in snapshots. Each is saved as its handle, so they restore in any order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bt_critters.agents.space.space import Space


class Awaited:
    """Stands for an agent that has yet to be restored. Until it has been, it reads as one that has gone."""

    __slots__ = ("handle", "space")

    def __init__(self, space: Space, handle: int) -> None:
        self.space, self.handle = space, handle

    def __eq__(self, other: object) -> bool:
        return other is self or (other is not None and self.space.handle(other) == self.handle)

    def __hash__(self) -> int:
        return hash(self.arrived)

    def __deepcopy__(self, copied: dict[int, Any]) -> Awaited:
        return self

    def __getattr__(self, name: str) -> Any:
        return getattr(self.arrived, name)

    @property
    def arrived(self) -> Any:
        return self.space.find(self.handle)

    @property
    def alive(self) -> bool:
        return self.arrived is not None

    def tick(self, dt: float = 1) -> Any:
        return self.arrived.tick(dt)


def arrived(value: Any) -> Any:
    """What a restored list or object holds for an agent is still its stand-in."""
    return value.arrived if type(value) is Awaited else value


def saved_reference(space: Space | None, value: Any) -> tuple[str, Any] | None:
    """The tag and data for an agent of this space, or for one that has gone. None for any other value."""
    if handle := value.handle if isinstance(value, Awaited) else space and space.handle(value):
        return "agent", handle
    has_gone = space is not None and hasattr(type(value), "tick") and not getattr(value, "alive", True)
    return ("", None) if has_gone else None


def restored_reference(space: Space | None, handle: Any) -> Any:
    if space is None or type(handle) is not int:
        raise ValueError("it refers to another agent, and to no space")
    return space.find(handle) or Awaited(space, handle)
