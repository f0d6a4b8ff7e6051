"""An agent as a Behaviour in a py_trees tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from bt_critters.agents.agent import Agent
from bt_critters.agents.tracing.trace import TickTrace
from bt_critters.base.errors import Error
from bt_critters.bridges.py_trees.driving import INVALID, THEIRS, Behaviour, TheirStatus
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, Status

_THEIR_RUNNING = THEIRS[RUNNING]


class _Mirror(Behaviour):
    """Shows one of an agent's nodes to py_trees' visitors and displays. It is never ticked."""

    def update(self) -> TheirStatus:
        return self.status

    def tip(self) -> Behaviour | None:
        return _tip(self)


class AgentBehaviour(Behaviour):
    """Ticks `agent` by `dt` whenever py_trees ticks it, and halts it when py_trees interrupts it.

    `dt` may be a function that gives the time since the last tick. With `show_nodes`, each of the agent's
    nodes is a child Behaviour that visitors and displays see, at the price of tracing the agent.
    """

    def __init__(
        self,
        agent: Agent,
        name: str | None = None,
        *,
        dt: float | Callable[[], float] = 1,
        show_nodes: bool = True,
    ) -> None:
        if not isinstance(agent, Agent):
            raise Error(f"AgentBehaviour needs an agent, not {agent!r:.60}; pass it `tree.spawn()`")
        super().__init__(name or agent.tree.name)
        self.agent = agent
        self._dt = dt
        self._show_nodes = show_nodes
        self._places: list[Place] = []
        self._mirrors: list[_Mirror] = []
        self._visited: list[_Mirror] = []
        if show_nodes:
            self._mirror(agent.tree.plan.places)

    def update(self) -> TheirStatus:
        trace = self.agent.trace() if self._show_nodes else None
        status = self.agent.tick(self._dt() if callable(self._dt) else self._dt)
        if trace is not None:
            self._show(trace.last)
        return THEIRS[status]

    def terminate(self, new_status: TheirStatus) -> None:
        if new_status is INVALID:
            if self.status is _THEIR_RUNNING:
                self.agent.halt()
            self._clear()

    def tick(self) -> Iterator[Behaviour]:
        for this in super().tick():
            yield from self._visited
            yield this

    def tip(self) -> Behaviour | None:
        return _tip(self)

    def _mirror(self, places: list[Place]) -> None:
        self._places, self._mirrors = places, [_Mirror(place.node.label) for place in places]
        self.children = []
        for place, mirror in zip(places, self._mirrors, strict=True):
            mirror.parent = self._mirrors[place.parent.index] if place.parent else self
            mirror.parent.children.append(mirror)

    def _clear(self) -> None:
        for mirror in self._visited:
            mirror.status, mirror.feedback_message = INVALID, ""
        self._visited = []

    def _show(self, tick: TickTrace) -> None:
        self._clear()
        if tick.places is not self._places:
            # The same tree has other places when it is traced, and a reload gives it other nodes.
            if [place.node for place in tick.places] != [place.node for place in self._places]:
                self._mirror(tick.places)
            self._places = tick.places
        for index, answer in tick.statuses.items():
            mirror = self._mirrors[index]
            if isinstance(answer, Status) and (answer is not RUNNING or index in tick.running):
                mirror.status = THEIRS[answer]
            remarks = (reason.text for reason in tick.reasons(index) if reason.result is None)
            mirror.feedback_message = "; ".join(remarks)
            self._visited.append(mirror)


def _tip(behaviour: Behaviour) -> Behaviour | None:
    """The deepest node that the last tick ended in."""
    ticked = [child for child in behaviour.children if child.status is not INVALID]
    if ticked:
        return next((child for child in ticked if child.status is _THEIR_RUNNING), ticked[-1]).tip()
    return None if behaviour.status is INVALID else behaviour
