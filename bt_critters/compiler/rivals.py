"""Children of which at most one runs at a time, where a later choice displaces an earlier one."""

from __future__ import annotations

from functools import cached_property, partial

from bt_critters.compiler.lowering import Child, Context, Lowering
from bt_critters.compiler.plan import Halt
from bt_critters.compiler.values import Cell, Value
from bt_critters.language.status import RUNNING, Answer


class Rivals:
    """Tracks which child is running, and halts it when another takes over.

    With `in_order`, children are tried from the first on every tick, so only a later one can be displaced.
    """

    def __init__(self, plan: Lowering, in_order: bool) -> None:
        self._plan = plan
        self._in_order = in_order
        self.children: list[Child] = []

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
        preemption = partial(self._halt_running, position, True)
        if not self._in_order:
            context = context._replace(armed=(*context.armed, preemption))
        elif halt_first and position < len(self._plan.place.children):
            context = context._replace(pending=(*context.pending, preemption))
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
            self._halt_running(position, False, self._plan)
        if answer is RUNNING:
            self._plan.assign(self.current, position)

    def switch_to(self, position: int) -> None:
        """Halt the running child now, unless it is the one at `position`. Position 0 is no child."""
        self._halt_running(position, False, self._plan)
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

    def _halt_running(self, position: int, actions_only: bool, plan: Lowering) -> None:
        with plan.when(self._is_displaced_by(position)):
            plan.emit(Halt(self._plan.place.children, self.current, actions_only, plan.site))

    def _is_displaced_by(self, position: int) -> Value:
        if self._in_order:
            return self.current > position
        return (self.current != position) & (self.current != 0)
