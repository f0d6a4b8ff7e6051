"""What a tick's trace would say of each node, as formulas. It must agree with `TickTrace`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from bt_critters.authoring.verification.slots import Slots
from bt_critters.authoring.verification.symbols import Symbol, boolean, constant, is_number, is_true
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of, choice, free
from bt_critters.compiler.plan import HELD_UP, Plan
from bt_critters.language.outline import Place
from bt_critters.language.status import RUNNING, SKIPPED, Answer, Status

# A place's index, and an answer or one of the words below.
Mark = tuple[Any, ...]
_BARRED, _STOPPED = "barred", "stopped"
_ANSWERS: tuple[Answer, ...] = (*Status, SKIPPED)


class Notes:
    """Takes the notes of one step. `earlier` has the marks that a paused tick had made."""

    def __init__(self, plan: Plan, earlier: Mapping[Mark, Term]) -> None:
        self._plan, self._marks = plan, dict(earlier)
        tests = [(number, event.place) for number, event in enumerate(plan.events) if event.kind == "test"]
        # A node's `when` is lowered after the rest of it.
        self._guards = {*{place.index: number for number, place in tests if place.node.when}.values()}
        # In this order, the places that one halt reaches are side by side.
        self._in_order = sorted(plan.places, key=lambda place: place.region)
        self._ranks = {place: rank for rank, place in enumerate(self._in_order)}
        self._has_halts = any(event.kind == "halt" for event in plan.events)
        self._unstopped = Slots([boolean(~earlier.get((it.index, _STOPPED), FALSE)) for it in self._in_order])

    def is_needed(self, number: int) -> bool:
        """Whether the value of this event matters."""
        return number in self._guards or self._plan.events[number].kind == "halt"

    def take(self, number: int, value: Symbol | None, when: Term) -> None:
        event = self._plan.events[number]
        if event.answer is not None:
            for answer in _ANSWERS:
                self._mark(event.place, answer, TRUE if answer is event.answer else FALSE, when)
            if self._has_halts:
                self._unstopped.write(self._ranks[event.place], constant(True), when)
        elif event.kind == "halt" and value is None:
            self._stop(event.place, when)
        elif event.kind == "halt" and value is not None:
            for position, child in enumerate(event.place.children, 1):
                self._stop(child, when & is_number(value, position))
        elif number in self._guards and value is not None:
            self._mark(event.place, _BARRED, ~is_true(value), when)
        elif event.subject == HELD_UP:
            self._mark(event.place, HELD_UP, TRUE, when)

    def _mark(self, place: Place, what: object, holds: Term, when: Term) -> None:
        if (mark := choice(when, holds, self._marks.get((place.index, what), FALSE))) is not FALSE:
            self._marks[place.index, what] = mark
        else:
            self._marks.pop((place.index, what), None)

    def _stop(self, place: Place, when: Term) -> None:
        last = place
        while inner := [child for child in last.children if child.region == place.region]:
            last = inner[-1]
        self._unstopped.clear(range(self._ranks[place], self._ranks[last] + 1), when)

    def marks(self) -> dict[Mark, Term]:
        stopped = enumerate(self._in_order) if self._has_halts else ()
        return self._marks | {(it.index, _STOPPED): ~is_true(self._unstopped[rank]) for rank, it in stopped}


class Nodes:
    """The state of each node as a tick ends, by its index. Where `lost` holds, it may be any.

    `remember` makes a register that keeps a truth until the next tick, given a rule for its new value.
    """

    def __init__(
        self,
        plan: Plan,
        marks: Mapping[Mark, Term],
        lost: Term,
        remember: Callable[[Callable[[Term], Term]], tuple[Term, Term]],
    ) -> None:
        self._marks = dict(marks)
        for place in plan.places if lost is not FALSE else ():
            for what in (*_ANSWERS, _BARRED, _STOPPED, HELD_UP):
                self._marks[place.index, what] = choice(lost, free(), self._has(place.index, what))
        self._is_any_held_up = any_of(self._has(place.index, HELD_UP) for place in plan.places)
        self.running: list[Term] = []
        self.running_before: list[Term] = []
        for place in plan.places:
            can_run = self._has(place.index, RUNNING) is not FALSE
            before, after = remember(partial(self._runs, place)) if can_run else (FALSE, FALSE)
            self.running_before.append(before)
            self.running.append(after)

    def _has(self, place: int, what: object) -> Term:
        return self._marks.get((place, what), FALSE)

    def _runs(self, place: Place, was_running: Term) -> Term:
        above = self.running[place.parent.index] if place.parent else FALSE
        runs = self._has(place.index, RUNNING) & (TRUE if place.region == place.index else above)
        if place.parent and self._is_any_held_up is not FALSE:
            is_passed_over = self._has(place.parent.index, HELD_UP) | ~self.answered(place.parent.index)
            runs |= self._is_any_held_up & was_running & ~self.answered(place.index) & above & is_passed_over
        return runs & ~self._has(place.index, _STOPPED)

    def answered(self, place: int, *answers: Answer) -> Term:
        """Whether a node's last answer was one of these, or by default any."""
        return any_of(self._has(place, answer) for answer in answers or _ANSWERS)

    def ran(self, place: int, *answers: Answer) -> Term:
        """As `answered`, if its `when` held."""
        return self.answered(place, *answers) & ~self._has(place, _BARRED)

    def halted(self, place: int) -> Term:
        was_under_way = self.answered(place, RUNNING) | (self.running_before[place] & ~self.ran(place))
        return was_under_way & ~self.running[place]
