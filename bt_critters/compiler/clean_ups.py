"""Clean-ups that are owed however a node ends, and the nodes that wait for them.

A node with a clean-up has two slots. `entered` is zeroed by finishing and by any halt, and `owed` is not. So
the clean-up is due exactly when `owed` is set and `entered` is not, and no halt needs to know of clean-ups.
Whichever node did the halting then runs those under it, and answers RUNNING until they have finished.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import TYPE_CHECKING

from bt_critters.base.errors import Error
from bt_critters.compiler.leaves import Host, Style
from bt_critters.compiler.plan import FOR_GOOD, HELD_UP, Block, Call, Routine
from bt_critters.compiler.values import Cell, Lifetime, Op, Value, lift
from bt_critters.language.expressions import call_parts
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, SUCCESS, Status
from bt_critters.language.variables import BOOL

if TYPE_CHECKING:
    from bt_critters.compiler.lowering import Child, Lowering

TURN, SWITCH = "clean-up turn", "clean up first"
WAITING, ENTERED, OWED = "waiting for a clean-up", "protected", "owed"
# What `owed` holds. A clean-up that is found UNDER_WAY raised an exception, and is not run again.
_OWED, _UNDER_WAY = 1, 2
# What `waiting` holds: the node is to go on, or to give the answer whose number is added to _TO_ANSWER.
_TO_GO_ON, _TO_ANSWER = 1, 2


@dataclass
class CleanUps:
    """`owing` has each place with a clean-up at or under it, not counting those inside other clean-ups."""

    owing: set[int] = field(default_factory=set)
    closings: dict[int, Closing] = field(default_factory=dict)
    routines: list[Routine] = field(default_factory=list)

    @classmethod
    def among(cls, places: list[Place], host: Host) -> CleanUps:
        owing: set[int] = set()
        for place in reversed(places):
            if place.node.kind.cleans_up or place.index in owing or place.has_guest or _is_async(place, host):
                owing.add(place.index)
                if place.parent and place.parent.region == place.region:
                    owing.add(place.parent.index)
        return cls(owing)

    def nearest(self, place: Place, is_wanted: Callable[[Closing], bool]) -> Iterator[Closing]:
        """The closing of `place` if it is wanted, or else the nearest such under it."""
        if closing := self.closings.get(place.index):
            if is_wanted(closing):
                yield closing
            else:
                for child in closing.children:
                    yield from self.nearest(child, is_wanted)

    def is_owed(self, place: Place) -> Value:
        owed = [each.owed for each in self.nearest(place, lambda each: each.owed is not None)]
        return reduce(Value.__or__, [slot for slot in owed if slot is not None], lift(False))

    def run(self, plan: Lowering, places: list[Place]) -> Value:
        """Give each due clean-up at or under these places its tick. The result says if any is unfinished."""
        closings = [each for place in places for each in self.nearest(place, lambda each: each.is_used)]
        is_unfinished = plan.temporary(lift(False)) if closings else lift(False)
        for closing in closings:
            for _ in plan.unless_finished(closing.routine):
                plan.assign(is_unfinished, True)
        return is_unfinished


def _is_async(place: Place, host: Host) -> bool:
    if place.node.kind.form is Form.CALL and not place.children:
        with suppress(Error):
            name = call_parts(place.node.value.syntax)[0]
            return host.offers(name) and host.find(name).style is Style.ASYNC
    return False


class Closing:
    """Wraps a node that has clean-ups at or under it. `plan` writes the wrapper, which holds its slots."""

    def __init__(self, plan: Lowering) -> None:
        self._plan, self._all = plan, plan.compilation.clean_ups
        self.children = [child for child in plan.place.children if child.region == plan.place.region]
        self.routine, self.is_used, self.may_wait = Routine(), False, False
        self.owed: Cell | None = None
        self._own: Callable[[], None] | None = None
        self._is_own_slow = True
        self._all.closings[plan.place.index] = self

    @cached_property
    def waiting(self) -> Cell:
        """Not zero while the node waits for a clean-up."""
        self.is_used = self.may_wait = True
        return self._plan.slot(WAITING, midway=0)

    @cached_property
    def _is_slow(self) -> bool:
        """Whether any clean-up here can take time. One that is not lowered yet might."""
        closings = [
            self._all.closings.get(child.index) for child in self.children if child.index in self._all.owing
        ]
        is_own_slow = (self._plan.node.kind.cleans_up or not self.children) and self._is_own_slow
        return is_own_slow or any(closing is None or closing._is_slow for closing in closings)

    def clean_up(self, plan: Lowering, routine: Routine | None = None) -> None:
        """Write this after a halt: run what has fallen due, and wait if that takes time."""
        self.is_used |= routine is None
        for _ in plan.unless_finished(routine or self.routine):
            if self._is_slow:
                self.begin_waiting(plan)

    def begin_waiting(self, plan: Lowering) -> None:
        plan.assign(self.waiting, _TO_GO_ON)

    def protect(self, plan: Lowering, child: Child, place: Place) -> None:
        """Tick `child`, and owe the clean-up at `place` for each run of it."""
        entered, owed = plan.slot(ENTERED, midway=1), plan.slot(OWED, lifetime=Lifetime.AGENT, midway=_OWED)
        writer = plan.routine_writer()
        steps = writer.child(place)
        self.owed, self._is_own_slow = owed, steps.can_run
        self._own = lambda: self._write_own(writer, steps, entered, owed)
        with plan.when(~entered):
            plan.assign(entered, 1)
            plan.assign(owed, _OWED)
        for answer in plan.tick(child):
            if answer is not RUNNING:
                plan.assign(entered, 0)
                self.clean_up(plan)
            plan.answer(answer)
        self.is_used = True

    def owe_stopping(self, plan: Lowering, stop: Call) -> Cell:
        """Owe this call, which stops an async leaf or a guest. Zero the slot that this gives at its end."""
        entered, owed = plan.slot(ENTERED, midway=0), plan.slot(OWED, lifetime=Lifetime.AGENT)
        self.owed, self.is_used, self._own = owed, True, lambda: None
        writer = plan.routine_writer()
        with writer.when(entered):
            writer.answer(SUCCESS)
        with writer.when(owed if stop.slot is None else ~Op("idle", (stop.slot,), BOOL)):
            stopping = plan.routine_writer()
            stopping.close(stop)
            for status, target in zip(Status, stop.targets, strict=True):
                stopping.begin(target)
                stopping.answer(status)
            # A task may have raised just as it was halted, and a `fail_on` above covers that too.
            for answer in writer.attempt(stopping.finish(traced=False), plan.context.rescued):
                if answer is None:
                    writer.close(again := replace(stop, targets=[Block() for _ in Status]))
                    for target in again.targets:
                        writer.begin(target)
                elif answer is RUNNING:
                    writer.answer(RUNNING)
        writer.assign(owed, 0)
        writer.end_routine(self.routine)
        plan.assign(entered, 1)
        plan.assign(owed, _OWED)
        return owed

    def relay(self, body: Child) -> None:
        """Tick the node itself, holding its answer back for as long as it waits."""
        plan = self._plan
        if self._own:
            self._own()
        elif self.is_used:
            writer = plan.routine_writer()
            with writer.when(self._all.run(writer, self.children)):
                writer.answer(RUNNING)
            writer.end_routine(self.routine)
        plan.is_guard = body.is_guard
        if not self.may_wait:
            for answer in plan.tick(body, skips=True):
                plan.answer(answer)
            return
        with plan.when(self.waiting):
            for _ in plan.unless_finished(self.routine):
                self.wait(plan)
            for answer in [answer for answer in body.exits if answer is not RUNNING]:
                with plan.when(self.waiting == _TO_ANSWER + answer):
                    plan.answer(answer)
            plan.assign(self.waiting, 0)
        for answer in plan.tick(body, skips=True):
            with plan.when(self.waiting):
                if answer is not RUNNING:
                    plan.assign(self.waiting, _TO_ANSWER + answer)
                self.wait(plan)
            plan.answer(answer)

    @staticmethod
    def wait(plan: Lowering) -> None:
        plan.remark("waiting for a clean-up to finish", subject=HELD_UP)
        plan.compilation.listeners.hold(plan)
        plan.answer(RUNNING)

    def _write_own(self, plan: Lowering, steps: Child, entered: Cell, owed: Cell) -> None:
        with plan.when(~owed):
            plan.answer(SUCCESS)
        with plan.when(self._all.run(plan, self.children)):
            plan.answer(RUNNING)
        with plan.when(entered):
            plan.answer(SUCCESS)
        with plan.when(owed != _UNDER_WAY):
            if steps.can_run:
                # Several nodes may come to wait for it, and it has one tick for all of them.
                turn, switch = map(plan.compilation.tree_slot, (TURN, SWITCH))
                last_turn = self._plan.hint("last turn")
                with plan.when(last_turn == turn):
                    plan.answer(RUNNING)
            plan.assign(owed, _UNDER_WAY)
            for answer in plan.attempt(steps, plan.context.rescued):
                if answer is RUNNING:
                    with plan.when(switch != FOR_GOOD):
                        plan.assign(last_turn, turn)
                        plan.assign(owed, _OWED)
                        plan.answer(RUNNING)
                elif answer is not None:
                    plan.end_round(steps)
                    plan.assign(owed, 0)
                    plan.answer(SUCCESS)
        plan.halt(steps)
        with plan.when(self._all.run(plan, [steps.place])):
            plan.answer(RUNNING)
        plan.assign(owed, 0)
        plan.end_routine(self.routine)
