"""Children of which at most one runs at a time, where a later choice displaces an earlier one."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property, reduce

from bt_critters.compiler.lowering import Child, Context, Lowering
from bt_critters.compiler.plan import Halt
from bt_critters.compiler.values import Cell, Lifetime, Value
from bt_critters.language.status import RUNNING, SUCCESS, Answer


@dataclass
class Contest:
    """One child's chance to displace its rivals. `tried` has a slot for each Challenger in it."""

    rivals: Rivals
    position: int
    tried: list[Cell] = field(default_factory=list)

    @property
    def has_rival(self) -> Value:
        return self.rivals.is_displaced_by(self.position)


class Rivals:
    """Tracks which child is running, and halts it when another takes over.

    With `in_order`, children are tried from the first on every tick, so only a later one can be displaced.
    """

    def __init__(self, plan: Lowering, in_order: bool) -> None:
        self._plan = plan
        self._in_order = in_order
        self.children: list[Child] = []
        self._contests: dict[int, Contest] = {}

    @cached_property
    def current(self) -> Cell:
        """The running child's position, from 1."""
        return self._plan.pointer("current")

    def add(self, context: Context | None = None, halt_first: bool = True) -> Child:
        """Lower the next child, whose actions may halt a running rival's before they start.

        A chosen child always does. In order, only one behind a guard does: any other is just being tried.
        """
        context = context or self._plan.context
        position = len(self.children) + 1
        contest = self._contests[position] = Contest(self, position)
        if not self._in_order:
            context = context._replace(armed=(*context.armed, contest))
        elif halt_first and position < len(self._plan.place.children):
            context = context._replace(pending=(*context.pending, contest))
        self.children.append(self._plan.child(self._plan.place.children[position - 1], context))
        return self.children[-1]

    def settle(self, position: int, answer: Answer) -> None:
        """Halt the child that the one at `position` displaces by giving `answer`."""
        if self._in_order and not self._needs_pointer:
            for later in self._haltable:
                if later > position:
                    self._plan.halt(self.children[later - 1])
            return
        if not self._in_order or self._haltable[-1] > position:
            with self._plan.when(self.is_displaced_by(position)):
                self.halt_running(self._plan)
                for tried in self._contests[position].tried:
                    self._plan.assign(tried, 0)
        if answer is RUNNING:
            self._plan.assign(self.current, position)

    def switch_to(self, position: int) -> None:
        """Halt the running child now, unless it is the one at `position`. Position 0 is no child."""
        with self._plan.when(self.is_displaced_by(position)):
            self.halt_running(self._plan)
        self._plan.assign(self.current, position)

    @cached_property
    def _haltable(self) -> list[int]:
        return [
            position
            for position, child in enumerate(self.children, 1)
            if child.needs_halting and position > 1
        ]

    @cached_property
    def _needs_pointer(self) -> bool:
        """Whether tracking the running child is cheaper than halting the later ones blindly."""
        held = sum(self.children[position - 1].held for position in self._haltable)
        return held > 1 or (held > 0 and "current" in vars(self))

    def halt_running(self, plan: Lowering, actions_only: bool = False) -> None:
        plan.emit(Halt(self._plan.place.children, self.current, actions_only, plan.site))

    def is_displaced_by(self, position: int) -> Value:
        if self._in_order:
            return self.current > position
        return (self.current != position) & (self.current != 0)


class Challenger:
    """An action that halts the one it would displace before it starts.

    If its branch then does not take over, doing so on every tick would starve the other. So it is only
    tried from then on, until it has answered S or R in earnest, or one of its guards has been false.
    """

    def __init__(self, plan: Lowering) -> None:
        self._plan, self._contests = plan, plan.context.armed
        self._tried = plan.slot("tried", lifetime=Lifetime.AGENT) if self._contests else None

    def halt_first(self) -> None:
        plan, tried = self._plan, self._tried
        for contest in self._contests:
            assert tried is not None
            contest.tried.append(tried)
            marks = [(tried, 1), *((guard.slot, mark) for guard, mark in plan.context.guards)]
            with plan.when(
                contest.has_rival & ~reduce(Value.__and__, [slot == mark for slot, mark in marks])
            ):
                contest.rivals.halt_running(plan, actions_only=True)
                for slot, mark in marks:
                    plan.assign(slot, mark)

    def answered(self, answer: Answer) -> None:
        if self._tried is not None and answer is RUNNING:
            self._plan.assign(self._tried, 0)
        elif self._tried is not None and answer is SUCCESS:
            # With a rival still there, a later step of this branch may yet give way to it.
            with self._plan.when(~reduce(Value.__or__, [contest.has_rival for contest in self._contests])):
                self._plan.assign(self._tried, 0)
