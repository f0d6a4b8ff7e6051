"""Looks for runs that reach goals, one tick longer at a time, so that the first found is a shortest."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import deque
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Any

from bt_critters.authoring.verification.goals import Goal, ScenarioRun
from bt_critters.authoring.verification.model import Model, StateRegister
from bt_critters.authoring.verification.replay import Player, cut
from bt_critters.authoring.verification.script import Step
from bt_critters.authoring.verification.solver import Circuit, Formula, FormulaStore, Solver, Tick, Turns
from bt_critters.authoring.verification.spans import Span, spans_of
from bt_critters.authoring.verification.terms import Term, Valuation

# Once the model has reached a goal that a real agent did not, this many longer runs are tried.
_TICKS_AFTER_A_MISS = 12
_MOST_COUNTS_TRIED, _MOST_REPEATS = 4, 10_000
_MOST_TICKS_WITH_LEAPS = 24
_TICKS_BETWEEN_SETTLINGS = 40


class Search:
    """With `leaps`, a tick after which nothing had changed may be repeated many times at no cost.

    That is only a guess at a long run, so it shows nothing about the goals that it does not reach.
    """

    def __init__(
        self, space: FormulaStore, model: Model, player: Player, goals: list[Goal], leaps: bool
    ) -> None:
        self._space, self._model, self._player, self._goals, self._leaps = space, model, player, goals, leaps
        self._ticks: list[Tick] = []
        self._asked: set[Goal] = set()

    def turns(self) -> Turns[None]:
        model, space = self._model, self._space
        self._goals = [goal for goal in self._goals if goal.is_sought and not (self._leaps and goal.run)]
        self._modes = [model.is_plain, model.is_playable]
        if self._leaps:
            self._modes = [model.is_plain & (model.is_at_rest | (model.leap <= 0))]
        outputs = [model.goes_on, *self._modes, *(goal.when for goal in self._goals)]
        self._circuit = circuit = Circuit(space, model, outputs, self._leaps)
        if self._leaps and not circuit.has(model.clock.now):
            return
        self._solver = Solver(circuit)
        self._switches = [space.variable() for _ in self._modes]
        bounds: dict[Term, Span] = {it.now: (it.first.value,) * 2 for it in circuit.registers if it.first}
        pending: deque[dict[Term, Span]] = deque()
        for depth in range(1, _MOST_TICKS_WITH_LEAPS + 1) if self._leaps else count(1):
            yield
            if not (sought := self._sought()):
                return
            pending += [bounds] * (depth <= circuit.most_ticks)
            spans = spans_of(circuit.terms, bounds if self._leaps else bounds | {model.leap: (0, 0)})
            bounds = {register.now: spans[register.after] for register in circuit.registers}
            if goals := [goal for goal in sought if spans[goal.when][1]]:
                if depth > circuit.most_ticks // (1 + self._leaps):
                    return
                while pending:
                    self._unroll(pending.popleft())
                    yield
                yield from self._all_within(self._switches[0], goals) if self._leaps else self._deepen(goals)
            for goal in () if self._leaps else sought:
                goal.depth = depth
                goal.is_shortest |= goal.run is not None and goal.run.ticks <= depth + 1

    def _unroll(self, bounds: dict[Term, Span]) -> None:
        """Add a tick, which starts within these bounds."""
        space, solver, circuit = self._space, self._solver, self._circuit
        if self._ticks:
            solver.add(self._ticks[-1].variables[self._model.goes_on])
        tick = circuit.tick_from(self._ticks[-1].after if self._ticks else circuit.first_state())
        self._ticks.append(tick)
        facts = [
            space.make("=>", it, tick.variables[mode])
            for it, mode in zip(self._switches, self._modes, strict=True)
        ]
        for term, span in bounds.items():
            facts += [] if term.sort == "Bool" else space.within(tick.variables[term], term.sort, *span)
        solver.add(space.make("and", tick.formula, *facts))

    def counting(self) -> Turns[None]:
        """In place of `turns`, guess at runs in which one tick comes again and again while a variable counts.

        It finds the last three ticks from any count, and then repeats the second as often as that needs.
        """
        model, space, goals = self._model, self._space, [it for it in self._sought() if not it.extend]
        self._circuit = circuit = Circuit(
            space, model, [model.goes_on, model.is_plain, *(it.when for it in goals)]
        )
        counts = [
            register for register in circuit.registers if register.now in model.numbers and register.first
        ]
        if not counts:
            return
        self._solver = solver = Solver(circuit)
        pairs = zip(circuit.registers, circuit.first_state(), circuit.any_state(), strict=True)
        state = [anything if register in counts else first for register, first, anything in pairs]
        for _ in range(3):
            self._ticks.append(tick := circuit.tick_from(state))
            solver.add(space.make("and", tick.formula, tick.variables[model.is_plain]))
            state = tick.after
        first, second, last = (tick.variables for tick in self._ticks)
        same = {it: space.make("=", second[it.now], last[it.now]) for it in circuit.registers}
        solver.add(space.make("not", space.make("and", *(same[it] for it in counts))))
        solver.add(space.make("and", first[model.goes_on], second[model.goes_on]))
        solver.add(space.make("and", *(same[it] for it in circuit.registers if it.now.sort == "Bool")))
        timers = [
            it.now for it in circuit.registers if it.now.sort == "Int" and it not in (*counts, model.clock)
        ]
        no_timer = solver.switch(space.make("and", *(space.make("=", first[it], last[it]) for it in timers)))
        for goal in goals:
            ends = solver.switch(space.make("and", last[goal.when], space.make("not", second[goal.when])))
            for counter in counts[:_MOST_COUNTS_TRIED]:
                moves = solver.switch(space.make("not", same[counter]))
                if (
                    goal.is_sought
                    and not goal.run
                    and (
                        (yield from solver.allows(ends, moves, no_timer))
                        or (yield from solver.allows(ends, moves))
                    )
                ):
                    self._stretch(self._valuations(solver.solution), counter, goal)

    def _stretch(self, values: list[Valuation], counter: StateRegister, goal: Goal) -> None:
        start, before, after = (value(counter.now) for value in values)
        repeats = math.ceil(
            Fraction(start - (counter.first.value if counter.first else 0)) / (after - before)
        )
        steps = [self._model.script.step(value) for value in values]

        def stretched(times: int) -> list[Step]:
            return [steps[0], steps[1] | {"ticks": 1 + times}, steps[2]]

        def works(times: int) -> bool:
            return bool(self._player.reached(ScenarioRun(stretched(times)), [goal]))

        # The solver may have started from a higher count than it needs.
        if works(most := min(max(repeats, 0), _MOST_REPEATS)):
            self._try(stretched(bisect_left(range(most), True, key=works)), values, [goal])

    def _sought(self) -> list[Goal]:
        return [goal for goal in self._goals if goal.is_sought and not (self._leaps and goal.run)]

    def _deepen(self, goals: list[Goal]) -> Turns[None]:
        """Runs with everyday values are tried first, and those that the model is unsure of last."""
        (plain, playable), depth = self._switches, len(self._ticks)
        sure = [goal for goal in goals if not (goal.doubts or goal.is_plain)]
        # One question about them all saves two more, unless the answer is likely to be yes.
        is_new, self._asked = not self._asked.issuperset(sure), self._asked.union(sure)
        is_any_reached = bool(sure) and (
            is_new or (yield from self._solver.allows(self._any_of(sure))) is not False
        )
        hopeful = goals if is_any_reached else [goal for goal in goals if goal not in sure]
        yield from self._all_within(plain, hopeful)
        yield from self._all_within(playable, [goal for goal in hopeful if not goal.is_plain])
        if is_any_reached:
            for goal in (yield from self._all_within(None, sure)):
                goal.horizon = min(goal.horizon or depth + _TICKS_AFTER_A_MISS, depth + _TICKS_AFTER_A_MISS)

    def _any_of(self, goals: list[Goal]) -> Formula:
        last = self._ticks[-1].variables
        return self._solver.switch(self._space.make("or", *(last[goal.when] for goal in goals)))

    def _all_within(self, mode: Formula | None, goals: list[Goal]) -> Turns[list[Goal]]:
        """Try each goal that can be reached on the last tick. Gives those that no real agent then reached."""
        missed, last = [], self._ticks[-1].variables
        while goals := [goal for goal in goals if goal.is_sought and not (self._leaps and goal.run)]:
            assumptions = [self._any_of(goals)] + [mode] * (mode is not None)
            if not (
                yield from self._solver.allows(
                    *assumptions, tries=1_000 if mode is None or self._circuit.is_linear else 3
                )
            ):
                break
            solution = self._solver.solution
            values = self._valuations(solution)
            aimed = [goal for goal in goals if self._space.value(solution, last[goal.when])]
            self._play(values, aimed)
            for goal in aimed:
                goal.is_in_model |= not self._leaps
                if mode is None and goal.is_sought:
                    goal.doubts = self._doubts(values)
                    missed.append(goal)
            goals = [goal for goal in goals if goal not in aimed]
        return missed

    def _valuations(self, solution: Any) -> list[Valuation]:
        registers = {register.now: register for register in self._model.registers}
        values: list[Valuation] = []

        def given(at: int, term: Term) -> Any:
            if (variable := self._ticks[at].variables.get(term)) is not None:
                return self._space.value(solution, variable, term.sort)
            if (register := registers.get(term)) is None:
                return None
            return values[at - 1](register.after) if at else register.first and register.first.value

        for at in range(len(self._ticks)):
            values.append(Valuation(partial(given, at)))
            # Otherwise a register that the solver never saw would be worked out by a very deep recursion.
            for term in registers if at % _TICKS_BETWEEN_SETTLINGS == _TICKS_BETWEEN_SETTLINGS - 1 else ():
                values[at](term)
        return values

    def _play(self, values: list[Valuation], aimed: list[Goal]) -> None:
        steps: list[Step] = []
        for value in values:
            step = self._model.script.step(value)
            if steps and (leap := value(self._model.leap)):
                steps[-1] |= {"ticks": 1 + leap}
            steps.append(step if value(self._model.begins) else _continued(steps.pop(), step))
        self._try(steps, values, aimed)

    def _try(self, steps: list[Step], values: list[Valuation], aimed: list[Goal]) -> None:
        attempts = [(longer, [goal]) for goal in aimed if goal.extend for longer in goal.extend(steps)]
        if simple := [goal for goal in aimed if not goal.extend]:
            attempts.append((steps, simple))
        draws = any(value(when) for when in self._model.script.draws for value in values)
        for played, wanted in attempts:
            if not any(goal.is_sought for goal in wanted):
                continue
            if run := self._player.lucky(played, wanted, draws):
                others = [goal for goal in self._sought() if not (goal.extend or goal.is_plain)]
                for goal, ticks in self._player.reached(run, dict.fromkeys([*wanted, *others])).items():
                    if goal.run is None or ticks < goal.run.ticks:
                        goal.run, goal.is_shortest = cut(run, ticks), ticks <= goal.depth + 1

    def _doubts(self, values: list[Valuation]) -> list[str]:
        met = [doubt for doubt in self._model.doubts if any(value(doubt.when) for value in values)]
        reasons = [doubt.reason for doubt in sorted(met, key=lambda doubt: not doubt.avoidable)]
        return list(dict.fromkeys(reasons)) or ["the limits of numbers"]


def _continued(step: Step, rest: Step) -> Step:
    """One step for both parts of a tick that paused."""
    answers = dict(step.get("answers", {}))
    for name, later in rest.get("answers", {}).items():
        parts = [answers.get(name, []), later]
        answers[name] = [reply for part in parts for reply in (part if isinstance(part, list) else [part])]
    values = rest.get("values", {}) | step.get("values", {})
    return step | {key: entries for key, entries in (("answers", answers), ("values", values)) if entries}
