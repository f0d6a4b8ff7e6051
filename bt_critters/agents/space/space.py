"""A space: the agents and crowds that can see each other."""

from __future__ import annotations

import ast
import math
from _thread import RLock
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from bt_critters.agents.agent import Agent, halt_for_good, refuse_mid_tick
from bt_critters.agents.blackboard import seat_of, take_seat
from bt_critters.agents.space.grids import SeatGrid
from bt_critters.agents.space.saving import arrived
from bt_critters.agents.space.seats import Seat
from bt_critters.base.errors import Error, FileError, suggest
from bt_critters.base.numbers import whole
from bt_critters.compiler.reach import size_class
from bt_critters.language.expressions import Expression, call_parts
from bt_critters.language.nodes import Definition
from bt_critters.language.variables import VEC2, VEC3, VECTORS, Type

if TYPE_CHECKING:
    from bt_critters.agents.space.index import SpaceIndex
    from bt_critters.agents.space.presence import Presence
    from bt_critters.agents.tree import Tree
    from bt_critters.compiler.plan import Plan
    from bt_critters.language.vectors import Vector

MAX_SPACE_SIZE = 1e100
_MOST_JOINED = 2**52
_DAMAGED = "this save is damaged: a number in it"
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
        self._size, self._wrap = None if size is None else _checked_size(size), bool(wrap)
        self._position = position
        if wrap and size is None:
            raise Error("a space that wraps needs a size", "pass size=(width, height)")
        self.lock = RLock()
        # How many have ever joined.
        self.joined = self.crowds_joined = 0
        # Once a crowd has joined, this index serves everybody.
        self.index: SpaceIndex | None = None
        # With no size, the first to join decides this.
        self.position_type: Type | None = None if not self.size else VEC2 if len(self.size) == 2 else VEC3
        self.seats: dict[int, Seat] = {}
        self._grids: dict[int, SeatGrid] = {}
        self._latest: tuple[Seat | None, float, list[Any]] = _NO_SEARCH

    def __repr__(self) -> str:
        size = f" of {' by '.join(f'{side:g}' for side in self.size)}" if self.size else ""
        return f"<{'Wrapping space' if self.wrap else 'Space'}{size} with {len(self):,} agents>"

    def __len__(self) -> int:
        return len(self.seats) + sum(len(presence.crowd) for presence in self._presences)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        everybody: dict[int, Any] = {number: seat.agent for number, seat in self.seats.items()}
        for presence in self._presences:
            everybody.update(
                zip(presence.part.orders[presence.crowd.ids].tolist(), presence.crowd, strict=True)
            )
        return iter([everybody[number] for number in sorted(everybody)])

    def __contains__(self, agent: object) -> bool:
        return self.handle(agent) is not None

    def __reduce__(self) -> NoReturn:
        raise Error("a space cannot be copied or pickled", "restore its agents' snapshots in a new one")

    @property
    def size(self) -> tuple[float, ...] | None:
        return self._size

    @property
    def wrap(self) -> bool:
        return self._wrap

    @property
    def position(self) -> str:
        return self._position

    @property
    def periods(self) -> tuple[float, ...]:
        """The distance after which each axis repeats."""
        return self.size if self.size and self.wrap else (math.inf,) * VECTORS[self.position_type or VEC2]

    @property
    def _presences(self) -> list[Presence]:
        return list(self.index.crowds.values()) if self.index else []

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
                raise Error("this agent is in a space already", "release it from that one first")
            self.admit(agent.tree.definition)
            last = seat_of(agent.blackboard)
            is_back = last.space is self and last.number <= self.joined and last.number not in self.seats
            number = last.number if is_back else self.joined + 1
            if saved is not None:
                number = whole(saved["number"], _DAMAGED, 1, _MOST_JOINED)
                self.make_room(saved, [number])
            seat = self.seats[number] = Seat()
            seat.agent, seat.space, seat.number, seat.position = agent, self, number, self.position
            seat.halves = (*(period / 2 for period in self.periods), math.inf)[:3]  # type: ignore[assignment]
            seat.near, self.joined = partial(self._near, seat), max(self.joined, number)
            take_seat(agent.blackboard, seat)
            agent.blackboard[self.position] = agent.blackboard[self.position]

    def remove(self, agent: Any) -> None:
        """Take an agent out and halt it for good. Nobody sees it, and references to it turn null.

        A leaf may call this. A member is removed from its crowd too. A whole crowd is emptied, and leaves.
        """
        with self.lock:
            agent = arrived(agent)
            for presence in self._presences:
                if agent is presence.crowd:
                    agent.halt([])  # Its own leaves cannot do this.
                    try:
                        agent.remove(agent.ids)
                    finally:
                        presence.close()
                    return
                if getattr(agent, "crowd", None) is presence.crowd:
                    presence.crowd.remove(agent)
                    return
            try:
                if agent in self:
                    refuse_mid_tick(agent, "remove")
            except Error:
                # The rest of its tick could leave something running, which nothing would then halt.
                if agent.tree.plan.actions or agent.tree.plan.clean_up_switch is not None:
                    raise
                self.release(agent)
                return
            self.release(agent)
        halt_for_good(agent)

    def release(self, agent: Agent) -> None:
        """Take one of its single agents out, and leave it running, as for a move to another space."""
        with self.lock:
            if not isinstance(agent, Agent) or agent not in self:
                raise Error(f"{agent!r:.60} is not in this space", "test `agent in space` first")
            seat = self.seats.pop(seat_of(agent.blackboard).number)
            seat.alive, seat.position, seat.near = False, "", lambda radius: []
            self.move(seat, agent.blackboard[self.position])

    def handle(self, agent: object) -> int | None:
        """A number that no other agent of this space has had or will have. None for one that is not here."""
        if isinstance(agent := arrived(agent), Agent):
            seat = seat_of(agent.blackboard)
            return -seat.number if seat.space is self and seat.alive else None
        for presence in self._presences:
            if getattr(agent, "crowd", None) is presence.crowd:
                return presence.part.handles.item(agent.id) if agent.alive else None
        return None

    def find(self, handle: int) -> Any:
        """The agent that has this handle, or None if it has gone."""
        if handle < 0:
            return seat.agent if (seat := self.seats.get(-handle)) else None
        return self.index and self.index.member(int(handle))

    def chart(self) -> list[Chart]:
        """Where everybody is, for drawing a map."""
        charts: dict[Tree, Chart] = {}
        for number, seat in sorted(self.seats.items()):
            tree = seat.agent.tree.original
            chart = charts.setdefault(tree, Chart(tree, [], []))
            chart.handles.append(-number)
            chart.positions.append(seat.agent.blackboard[self.position])
        crowds = [presence.crowd for presence in self._presences]
        return [
            *charts.values(),
            *(Chart(it.tree, it.handles(), it.blackboard[self.position][it.ids]) for it in crowds),
        ]

    # The rest is for the package's own use.

    def admit(self, definition: Definition) -> None:
        """Refuse a tree, or an edit of one, whose agents would have no position here."""
        if not self.position:
            return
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
        name = f"{agent.tree.name} {getattr(agent, 'id', -handle - 1)}"
        return Sighting(handle, name, agent.blackboard[self.position])

    @contextmanager
    def spared_from_copying(self, copied: dict[int, Any]) -> Iterator[None]:
        """Within this, a `deepcopy` keeps its references to the agents here. It may copy them later."""
        members = (member for presence in self._presences for member in presence.crowd.rows.members.values())
        everybody = (*(seat.agent for seat in self.seats.values()), *members)
        spared = {id(agent): agent for agent in everybody if id(agent) not in copied}
        copied.update(spared)
        try:
            yield
        finally:
            for identity, agent in spared.items():
                if copied[identity] is agent:
                    del copied[identity]

    def use_index(self, index: SpaceIndex) -> None:
        self.index, self._grids = index, {}
        for seat in self.seats.values():
            index.move(seat)

    def saved_place(self, number: int) -> dict[str, Any]:
        """For a single agent or a crowd that has this number."""
        return {"number": number, "joined": self.joined, "crowds": self.crowds_joined}

    def make_room(self, saved: Mapping[str, Any], turns: Sequence[int], crowd: int | None = None) -> None:
        """Check that saved turns in the order are free, and keep all that were used for later restores."""
        joined, crowds = (whole(saved[key], _DAMAGED, 0, _MOST_JOINED) for key in ("joined", "crowds"))
        if not self.seats.keys().isdisjoint(turns) or any(
            presence.number == crowd or presence.has_any_turn(turns) for presence in self._presences
        ):
            fix = "restore into a new bt.Space before spawning in it, or remove the one who has that place"
            raise Error("the saved place in the space is taken", fix)
        self.joined, self.crowds_joined = max(self.joined, joined), max(self.crowds_joined, crowds)

    def move(self, seat: Seat, point: Vector) -> Vector:
        """Note where an agent is, and give the position that it is to keep."""
        x, y, z = (*point, 0.0) if len(point) == 2 else point
        if self._wrap:
            half_width, half_height, half_depth = seat.halves
            if not (0.0 <= x < 2 * half_width and 0.0 <= y < 2 * half_height and 0.0 <= z < 2 * half_depth):
                # The remainder of a tiny negative number rounds up to the whole side.
                sides = zip(point, self.periods, strict=True)
                point = type(point)([at if 0.0 <= at < side else at % side % side for at, side in sides])
                x, y, z = (*point, 0.0)[:3]
        seat.x, seat.y, seat.z, self._latest = x, y, z, _NO_SEARCH
        if self.index:
            with self.lock:
                self.index.move(seat)
        for key, grid in (grids := self._grids).items():
            grid.moved.append(seat)
            if len(grid.moved) > _IDLE_MOVES * (len(self.seats) + 8):
                self._grids = {size: kept for size, kept in grids.items() if size != key}
        return point

    def _near(self, seat: Seat, radius: float) -> list[Any]:
        latest = self._latest
        if latest[0] is seat and latest[1] == radius and not self.index:
            return latest[2]
        if not radius >= 0:
            return []
        with self.lock:
            if self.index:
                return [*map(self.find, self.index.near(seat, radius))]
            if (grid := self._grids.get(key := size_class(radius))) is None:
                grid = SeatGrid(radius, self.periods, self.seats.values())
                # Another thread's move may be going through the old ones.
                self._grids = {**self._grids, key: grid}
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
