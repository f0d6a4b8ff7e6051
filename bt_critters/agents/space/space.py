"""A space: the agents and crowds that can see each other."""

from __future__ import annotations

import ast
import math
from _thread import RLock
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from bt_critters.agents.agent import Agent
from bt_critters.agents.blackboard import seat_of, take_seat
from bt_critters.agents.space.grids import Grid, size_class
from bt_critters.agents.space.seats import Seat
from bt_critters.base.errors import Error, FileError, suggest
from bt_critters.base.numbers import whole
from bt_critters.language.expressions import Expression, call_parts
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import VEC2, VEC3, VECTORS, Type

if TYPE_CHECKING:
    from bt_critters.agents.tree import Tree
    from bt_critters.compiler.plan import Plan
    from bt_critters.language.vectors import Vector

MAX_SPACE_SIZE = 1e100
_MOST_JOINED = 2**52
# A grid that nobody has searched during this many moves for each agent is dropped.
_IDLE_MOVES = 8


class Chart(NamedTuple):
    """One tree's single agents, in lists; or one crowd's members, in NumPy arrays."""

    tree: Tree
    handles: Any
    positions: Any


class Sighting(NamedTuple):
    """An agent in a trace, with the position that it had then."""

    handle: int
    name: str
    position: Vector

    def __repr__(self) -> str:
        return self.name


class Space:
    """`position` names each agent's `vec2` or `vec3` variable. With `wrap`, opposite edges of `size` meet.

    The space keeps its agents until they are removed. Iterating over it gives them in order of joining.
    """

    def __init__(
        self, size: Sequence[float] | None = None, wrap: bool = False, position: str = "pos"
    ) -> None:
        self.size, self.wrap, self.position = None if size is None else _checked_size(size), wrap, position
        if wrap and size is None:
            raise Error("a space that wraps needs a size", "pass size=(width, height)")
        self.lock = RLock()
        # How many have ever joined.
        self.joined = 0
        # With no size, the first to join decides this.
        self.position_type: Type | None = None if not self.size else VEC2 if len(self.size) == 2 else VEC3
        self.seats: dict[int, Seat] = {}
        self._grids: dict[int, Grid] = {}
        self._latest: tuple[Seat | None, float, list[Any]] = _NO_SEARCH

    def __repr__(self) -> str:
        size = f" of {' by '.join(f'{side:g}' for side in self.size)}" if self.size else ""
        return f"<{'Wrapping space' if self.wrap else 'Space'}{size} with {len(self):,} agents>"

    def __len__(self) -> int:
        return len(self.seats)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        return iter([self.seats[number].agent for number in sorted(self.seats)])

    def __contains__(self, agent: object) -> bool:
        return self.handle(agent) is not None

    def __reduce__(self) -> NoReturn:
        raise Error("a space cannot be copied or pickled", "restore its agents' snapshots in a new one")

    @property
    def periods(self) -> tuple[float, ...]:
        """The distance after which each axis repeats."""
        return self.size if self.size and self.wrap else (math.inf,) * VECTORS[self.position_type or VEC2]

    def add(self, agent: Agent, saved: Mapping[str, Any] | None = None) -> None:
        """Have an agent join, as `spawn(space=...)` does. One that comes back has its old turn in the order.

        `saved` is for a restore, and is what `saved_place` gave.
        """
        if not isinstance(agent, Agent):
            raise Error(
                f"{agent!r:.60} cannot be added to a space", "pass space= to spawn_many() for a crowd"
            )
        with self.lock:
            if agent.space is not None:
                raise Error("this agent is in a space already", "remove it from that one first")
            self.admit(agent.tree.definition)
            last = seat_of(agent.blackboard)
            number = last.number if last.space is self and last.number not in self.seats else self.joined + 1
            if saved is not None:
                number = whole(saved["number"], "this save is damaged: a number in it", 1, _MOST_JOINED)
                if number in self.seats:
                    fix = "restore into a new bt.Space before spawning in it, or remove that agent first"
                    raise Error(f"the saved agent's place in the space is taken by agent {number}", fix)
                self.note_joined(saved["joined"])
            seat = self.seats[number] = Seat()
            seat.agent, seat.space, seat.number, seat.position = agent, self, number, self.position
            seat.halves = (*(period / 2 for period in self.periods), math.inf)[:3]  # type: ignore[assignment]
            seat.near, self.joined = partial(self._near, seat), max(self.joined, number)
            take_seat(agent.blackboard, seat)
            agent.blackboard[self.position] = agent.blackboard[self.position]

    def remove(self, agent: Any) -> None:
        """Take an agent out, so that nobody sees it and references to it turn null. A leaf may call this."""
        with self.lock:
            if agent not in self:
                raise Error(f"{agent!r:.60} is not in this space", "test `agent in space` first")
            seat = self.seats.pop(seat_of(agent.blackboard).number)
            seat.alive, seat.position, seat.near = False, "", lambda radius: []
            self.move(seat, agent.blackboard[self.position])

    def handle(self, agent: object) -> int | None:
        """A number that no other agent of this space has had or will have. None for one that is not here."""
        seat = seat_of(agent.blackboard) if isinstance(agent, Agent) else None
        return seat.number if seat and seat.space is self and seat.alive else None

    def find(self, handle: int) -> Any:
        """The agent that has this handle, or None if it has gone."""
        return seat.agent if (seat := self.seats.get(handle)) else None

    def chart(self) -> list[Chart]:
        """Where everybody is, for drawing a map."""
        charts: dict[Tree, Chart] = {}
        for number, seat in sorted(self.seats.items()):
            tree = seat.agent.tree.original
            chart = charts.setdefault(tree, Chart(tree, [], []))
            chart.handles.append(number)
            chart.positions.append(seat.agent.blackboard[self.position])
        return list(charts.values())

    # The rest is for the package's own use.

    def admit(self, definition: Definition) -> None:
        """Refuse a tree, or an edit of one, whose agents would have no position here."""
        wanted, variable = self.position_type, definition.blackboard.get(self.position)
        if variable is None or variable.type not in ((wanted,) if wanted else VECTORS):
            vectors = [name for name, each in definition.blackboard.items() if each.type in VECTORS]
            fix = f"declare `{self.position}: {{type: {wanted or VEC2}}}`"
            if variable is None and vectors:
                fix = suggest(self.position, vectors, f"{fix}, or pass position='{vectors[0]}' to bt.Space")
            message = f"an agent of this space needs a {wanted or 'vector'} named `{self.position}`"
            raise FileError((variable or definition.root).position, message, fix)
        self.position_type = variable.type

    def sighting(self, agent: Any) -> Sighting:
        handle = self.handle(agent) or 0
        name = f"{agent.tree.name} {getattr(agent, 'id', handle - 1)}"
        return Sighting(handle, name, agent.blackboard[self.position])

    def saved_place(self, agent: Agent) -> dict[str, Any]:
        return {"number": self.handle(agent), "joined": self.joined}

    def note_joined(self, count: object) -> None:
        """Keep the numbers that a saved space had used for their owners, who may be restored later."""
        self.joined = max(self.joined, whole(count, "this save is damaged: a number in it", 0, _MOST_JOINED))

    def move(self, seat: Seat, point: Vector) -> Vector:
        """Note where an agent is, and give the position that it is to keep."""
        if self.wrap:
            for at, side in zip(point, self.size, strict=True):  # type: ignore[arg-type]
                if not 0.0 <= at < side:
                    # The remainder of a tiny negative number rounds up to the whole side.
                    point = tuple.__new__(
                        type(point), [at % it % it for at, it in zip(point, self.periods, strict=True)]
                    )
                    break
        seat.x, seat.y, seat.z = (*point, 0.0)[:3]
        self._latest = _NO_SEARCH
        for key, grid in tuple(self._grids.items()):
            grid.moved.append(seat)
            if len(grid.moved) > _IDLE_MOVES * (len(self.seats) + 8):
                self._grids.pop(key, None)
        return point

    def _near(self, seat: Seat, radius: float) -> list[Any]:
        latest = self._latest
        if latest[0] is seat and latest[1] == radius:
            return latest[2]
        if not radius >= 0:
            return []
        with self.lock:
            if (grid := self._grids.get(key := size_class(radius))) is None:
                grid = self._grids[key] = Grid(radius, self.periods, self.seats.values())
            found = [other.agent for other in grid.near(seat, radius)]
            self._latest = seat, radius, found
            return found


_NO_SEARCH: tuple[None, float, list[Any]] = (None, 0.0, [])


def space_for(plan: Plan) -> Space | None:
    """The position is `pos`, or else the tree's first vector."""
    vectors = [name for name, each in plan.definition.blackboard.items() if each.type in VECTORS]
    written = (it for node in plan.definition.nodes() for it in node.fields.values())
    is_needed = (
        vectors
        and "near" not in plan.leaves
        and any(
            call_parts(part)[0] == "near" and isinstance(part, ast.Call)
            for expression in written
            if isinstance(expression, Expression)
            for part in ast.walk(expression.syntax)
        )
    )
    return Space(position="pos" if "pos" in vectors else vectors[0]) if is_needed else None


def _checked_size(size: Any) -> tuple[float, ...]:
    sides = tuple(size) if hasattr(size, "__len__") else ()
    if len(sides) not in (2, 3) or not all(
        isinstance(side, Real) and 1 / MAX_SPACE_SIZE <= float(side) <= MAX_SPACE_SIZE for side in sides
    ):
        message = (
            f"a space's size is two or three numbers above 0 and up to {MAX_SPACE_SIZE:g}, not {size!r:.60}"
        )
        raise Error(message, "pass size=(width, height)")
    return tuple(map(float, sides))
