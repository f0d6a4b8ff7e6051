"""Proves that goals are never reached, in runs of any length.

Two methods take turns. `Lemmas` is IC3, which learns facts about the state. `deep_induction` shows that no
long stretch of ticks can end in a goal for the first time, which suits promises about how soon things happen.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from bt_critters.authoring.verification.cubes import Cube, Cubes
from bt_critters.authoring.verification.goals import Goal
from bt_critters.authoring.verification.hunches import hunches
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.solver import Circuit, Formula, FormulaStore, Solver, Turns
from bt_critters.authoring.verification.terms import Term, Valuation

_BATCH = 24


class _StuckError(Exception):
    """The solver could not answer a question."""


@dataclass(eq=False)
class _Lemma:
    """No state of `cube` is reached within `level` ticks. `switch` brings that fact in."""

    cube: Cube
    level: int
    switch: Formula


class Lemmas:
    """The learning only makes guesses. A proof rests on `_certify` alone, which does not trust it."""

    def __init__(self, space: FormulaStore, model: Model, goals: list[Goal]) -> None:
        self._space, self._model, self._goals = space, model, goals
        self._lemmas: list[_Lemma] = []
        self._reaches: dict[Goal, Formula] = {}
        self._bad_guesses: set[frozenset[Term]] = set()
        self._switches: dict[tuple[bool, Term], Formula] = {}

    def learning(self) -> Turns[None]:
        with suppress(_StuckError):
            yield from self._rule_out(goals := self._prepare())
            for level in count():
                for goal in goals:
                    yield from self._keep_out(goal, level)
                if not (goals := [goal for goal in goals if goal.may_be_impossible]):
                    return
                if (yield from self._certify((yield from self._advance(level)))):
                    yield from self._rule_out(goals)

    def guessing(self) -> Turns[None]:
        """It may take turns with `learning`, which then knows whatever it certifies."""
        with suppress(_StuckError):
            goals = self._prepare()
            for cubes in hunches(self._model, dict.fromkeys(it.now for it in self._circuit.registers)):
                if (yield from self._certify([_Lemma(cube, 0, self._excluding(cube)) for cube in cubes])):
                    yield from self._rule_out(goals)

    def _prepare(self) -> list[Goal]:
        """Gives the goals that are worth a try."""
        if self._reaches:
            return list(self._reaches)
        space, model = self._space, self._model
        goals = [goal for goal in self._goals if goal.may_be_impossible]
        self._circuit = circuit = Circuit(space, model, [model.goes_on, *(goal.when for goal in goals)])
        self._cubes = Cubes(circuit.registers, lambda term: term is model.leap)
        self._solver, self._at_start = Solver(circuit), Solver(circuit)
        self._solver.add(space.make("and", circuit.facts, circuit.truths))
        starts = [space.make("=", *pair) for pair in zip(circuit.state, circuit.first_state(), strict=True)]
        self._at_start.add(space.make("and", *starts))
        # From `shots = 500` it would learn, tick after tick, only that so few ticks cannot spend them all.
        kept = [
            it
            for it, register in zip(starts, circuit.registers, strict=True)
            if register.now not in model.numbers
        ]
        self._is_first = self._solver.switch(space.make("and", *kept))
        self._goes_on = self._solver.switch(circuit.formula(model.goes_on))
        self._one_tick_on = space.replacing(circuit.state, circuit.after)
        self._reaches = {goal: self._solver.switch(circuit.formula(goal.when)) for goal in goals}
        return goals

    def _allows(self, *assumptions: Formula, solver: Solver | None = None) -> Turns[bool]:
        answer = yield from (solver or self._solver).allows(*assumptions)
        if answer is None:
            raise _StuckError
        return answer

    def _rule_out(self, goals: list[Goal]) -> Turns[None]:
        """The solver holds only certified lemmas, unless others are assumed."""
        for goal in goals:
            if goal.may_be_impossible and not (yield from self._allows(self._reaches[goal])):
                goal.is_impossible = True

    def _advance(self, level: int) -> Turns[list[_Lemma]]:
        """Move each lemma on by as many ticks as it is seen to last. Gives those that outlast `level`."""
        for step in range(level + 1):
            for lemma in [lemma for lemma in self._lemmas if lemma.level == step]:
                lemma.level += not (yield from self._leads_into(lemma.cube, self._within(step)))
        return [lemma for lemma in self._lemmas if lemma.level > level]

    def _certify(self, lemmas: list[_Lemma]) -> Turns[bool]:
        """Keep for good the lemmas that hold at the start, and that together no tick can break (Houdini)."""
        space, breaches = self._space, {}
        for lemma in lemmas:
            if not (yield from self._has_start(lemma.cube)):
                breaches[lemma] = space.make("and", *(self._switch(fact, True) for fact in lemma.cube))
        # A few at a time is far quicker to ask. Once any is dropped, all the others must be asked again.
        untried, is_settled = list(breaches), True
        while untried or not is_settled:
            if not untried:
                untried, is_settled = list(breaches), True
                continue
            any_breach = self._solver.switch(space.make("or", *(breaches[it] for it in untried[:_BATCH])))
            is_breached = yield from self._allows(self._goes_on, any_breach, *(it.switch for it in breaches))
            if is_breached:
                solution, is_settled = self._solver.solution, False
                breaches = {
                    it: breach for it, breach in breaches.items() if not space.value(solution, breach)
                }
            untried = [it for it in untried if it in breaches] if is_breached else untried[_BATCH:]
            self._solver.add(space.make("not", any_breach))
        for lemma in breaches:
            self._solver.add(lemma.switch)
        self._lemmas = [lemma for lemma in self._lemmas if lemma not in breaches]
        return bool(breaches)

    def _within(self, ticks: int) -> list[Formula]:
        """What is known of the states that this many ticks can reach."""
        return [it.switch for it in self._lemmas if it.level >= ticks] + [self._is_first] * (ticks == 0)

    def _switch(self, fact: Term, is_after: bool) -> Formula:
        if (key := (is_after, fact)) not in self._switches:
            formula = self._circuit.formula(fact)
            solver, name = self._solver if is_after else self._at_start, self._space.variable()
            solver.add(self._space.make("=", name, self._one_tick_on(formula) if is_after else formula))
            self._switches[key] = name
        return self._switches[key]

    def _leads_into(self, cube: Cube, known: list[Formula]) -> Turns[bool]:
        return self._allows(self._goes_on, *known, *(self._switch(fact, True) for fact in cube))

    def _has_start(self, cube: Cube) -> Turns[bool]:
        return self._allows(*(self._switch(fact, False) for fact in cube), solver=self._at_start)

    def _blamed(self, cube: Cube, is_after: bool) -> Cube:
        blamed = (self._solver if is_after else self._at_start).blamed
        return [fact for fact in cube if self._space.identity(self._switch(fact, is_after)) in blamed]

    def _excluding(self, cube: Cube) -> Formula:
        return self._solver.switch(
            self._space.make("not", self._space.make("and", *map(self._circuit.formula, cube)))
        )

    def _states_like(self, solution: Any, truths: list[Term]) -> Cube:
        circuit = self._circuit
        value = Valuation(lambda term: self._space.value(solution, circuit.formula(term), term.sort))
        return self._cubes.around(value, truths)

    def _keep_out(self, goal: Goal, level: int) -> Turns[None]:
        """Learn lemmas until the goal cannot follow `level` ticks, or the model turns out to reach it."""
        while goal.may_be_impossible and (yield from self._allows(self._reaches[goal], *self._within(level))):
            states = self._states_like(self._solver.solution, [goal.when])
            if not (yield from self._refute(states, level, lambda: goal.may_be_impossible, may_guess=True)):
                goal.is_in_model = True

    def _refute(self, states: Cube, level: int, matters: Callable[[], bool], may_guess: bool) -> Turns[bool]:
        """Learn that `level` ticks cannot reach these states. Gives False if they can."""
        duties = [(level, states)]
        while duties and matters():
            ticks, cube = duties[-1]
            if (yield from self._has_start(cube)):
                return False
            if ticks == 0:
                blamed = self._blamed(duties.pop()[1], is_after=False)
                self._lemmas.append(_Lemma(blamed, 0, self._excluding(blamed)))
                continue
            if (smaller := (yield from self._blocked(cube, ticks))) is not None:
                duties.pop()
                yield from self._learn(smaller, ticks, level)
                continue
            wanted = [self._model.goes_on, *map(self._cubes.one_tick_on, cube)]
            duties.append((ticks - 1, earlier := self._states_like(self._solution, wanted)))
            line = self._cubes.along(earlier, cube) if may_guess else None
            if line and frozenset(line) not in self._bad_guesses:
                if not (yield from self._refute(line, level, matters, may_guess=False)):
                    self._bad_guesses.add(frozenset(line))
                may_guess = False
        return True

    def _blocked(self, cube: Cube, ticks: int) -> Turns[Cube | None]:
        """If the last of `ticks` cannot enter the cube, the part of it that shows so. It has just been found
        to have no first state."""
        not_at_start = self._blamed(cube, is_after=False)
        outside = self._excluding(cube)
        is_entered = yield from self._leads_into(cube, [outside, *self._within(ticks - 1)])
        self._solution = self._solver.solution if is_entered else None
        needed = [] if is_entered else self._blamed(cube, is_after=True)
        self._solver.add(self._space.make("not", outside))
        if is_entered:
            return None
        if (yield from self._has_start(needed)):
            return [fact for fact in cube if fact in needed or fact in not_at_start]
        return needed

    def _learn(self, cube: Cube, ticks: int, level: int) -> Turns[None]:
        for fact in list(cube):
            fewer = [each for each in cube if each is not fact]
            if len(fewer) < len(cube) and not (yield from self._has_start(fewer)):
                cube = (yield from self._blocked(fewer, ticks)) or cube
        lemma = _Lemma(cube, ticks, self._excluding(cube))
        self._lemmas.append(lemma)
        while lemma.level < level and not (yield from self._leads_into(cube, self._within(lemma.level))):
            lemma.level += 1
        self._lemmas = [
            other
            for other in self._lemmas
            if other is lemma or other.level > lemma.level or not {*cube} <= {*other.cube}
        ]


def deep_induction(space: FormulaStore, model: Model, goal: Goal) -> Turns[None]:
    """If `length` ticks that miss the goal are never followed by one that reaches it, from whatever state,
    then it is enough that the first `length` ticks miss it."""
    circuit = Circuit(space, model, [model.goes_on, goal.when])
    from_anywhere, from_start = Solver(circuit), Solver(circuit)
    length, state = 0, circuit.any_state()
    while goal.may_be_impossible and 4 * length < circuit.most_ticks:
        from_anywhere.add((tick := circuit.tick_from(state)).formula)
        is_reached = yield from from_anywhere.allows(tick.variables[goal.when])
        if is_reached is False:
            break
        from_anywhere.add(
            space.make("and", tick.variables[model.goes_on], space.make("not", tick.variables[goal.when]))
        )
        length, state = length + 1, tick.after
    else:
        return
    state = circuit.first_state()
    for _ in range(length):
        from_start.add((tick := circuit.tick_from(state)).formula)
        if (yield from from_start.allows(tick.variables[goal.when])) is not False:
            return
        from_start.add(tick.variables[model.goes_on])
        state = tick.after
    goal.is_impossible = True
