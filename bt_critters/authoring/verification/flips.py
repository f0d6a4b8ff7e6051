"""Finds branches that take over from each other for ever, while all that the host gives stands still.

Plenty of trees go round on purpose, as a patrol does. So only three kinds of cycle are told of:

- Children of one node halt each other by turns, and none of them ever finishes.
- Two branches set a variable to and fro, and nothing that takes time is ever finished meanwhile.
- Two branches set a variable to and fro, and each does so because of one same value, as with `health < 50`
  and `health > 30`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, islice

from bt_critters.agents.blackboard import holder_of
from bt_critters.authoring.verification.findings import MAX_TICKS_FOR_FINDINGS, Flaw, has_run, warning
from bt_critters.authoring.verification.goals import AfterTick, Goal, Watcher
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.script import Step
from bt_critters.authoring.verification.survey import name_of, values_in
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of
from bt_critters.compiler.plan import Assign, Condition
from bt_critters.compiler.values import Const, Query, Var
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS

MAX_PAIRS_OF_WRITES = 200
# The model looks for a few turns. A real agent must then keep it up for many more.
_TURNS_SOUGHT, _TURNS_SHOWN, _TICKS_ALLOWED = 3, 200, 4_000
_SLOW_TURNS_SHOWN, _TICKS_OF_SLOW_TURNS = 10, 2_500


class Flips:
    """Settle `goals`, and then read `flaws`."""

    def __init__(self, model: Model) -> None:
        self._model, self._plan = model, model.host.plan
        self._stillness = {word: model.stands_still(word) for word in ("running", "success")}
        self._tests: dict[int, list[Condition]] = defaultdict(list)
        for condition in self._plan.conditions:
            self._tests[condition.site.place.index].append(condition)
        self._suspects = [*self._rivalries(), *islice(self._tugs(), MAX_PAIRS_OF_WRITES)]
        self.goals = [goal for goal, _ in self._suspects]

    def flaws(self) -> Iterator[Flaw]:
        told: set[int] = set()
        for goal, (places, message, fix) in reversed(self._suspects):
            # One flip may show in both ways.
            if goal.run and not any(place.index in told for place in places):
                told.update(above.index for place in places for above in place.lineage)
                yield Flaw("flips", warning(places[0].node.position, message, fix), goal)

    def _goal(self, turns: list[Term], breaks: Term, word: str, watch: Callable[[], Watcher]) -> Goal:
        """That `turns` happen in this order, with no tick between on which `breaks` holds."""
        model = self._model
        goes_on, done = self._stillness[word] & ~breaks, TRUE
        for turn in turns:
            done, is_done = model.memory("Bool", partial(_has_happened, goes_on, done & turn))
        answers = model.host.steady_answers(word)

        def extend(steps: list[Step]) -> list[list[Step]]:
            return [[*steps, {"ticks": _TICKS_ALLOWED} | ({"answers": answers} if answers else {})]]

        when = FALSE if FALSE in turns else model.completes & is_done
        return Goal(when, watch, is_plain=True, horizon=MAX_TICKS_FOR_FINDINGS, extend=extend)

    def _finishes(self, places: list[Place]) -> Term:
        model = self._model
        return any_of(
            model.nodes.running_before[it.index] & model.nodes.ran(it.index, SUCCESS, FAILURE)
            for it in places
        )

    def _rivalries(self) -> Iterator[tuple[Goal, tuple[list[Place], str, str]]]:
        model = self._model
        for parent in self._plan.places:
            rivals = [child for child in parent.children if model.nodes.running[child.index] is not FALSE]
            if len(rivals) > 1:
                is_halted = any_of(
                    model.nodes.running_before[it.index] & ~model.nodes.ran(it.index) for it in rivals
                )
                starts = any_of(
                    model.nodes.running[it.index] & ~model.nodes.running_before[it.index] for it in rivals
                )
                turns = [is_halted & starts & model.nodes.running_before[parent.index]] * _TURNS_SOUGHT
                breaks = self._finishes(rivals) | ~model.nodes.running[parent.index]
                goal = self._goal(turns, breaks, "running", partial(_watch_rivalry, parent))
                message = (
                    f"the children of `{parent.node.label}` can halt each other for ever, "
                    "with none finishing, while the inputs stand still"
                )
                yield (
                    goal,
                    ([parent], message, "leave a gap between their conditions, or give `utility` a `margin`"),
                )

    def _tugs(self) -> Iterator[tuple[Goal, tuple[list[Place], str, str]]]:
        writes: dict[str, list[Assign]] = defaultdict(list)
        for write in self._model.host.survey.assignments:
            if isinstance(write.target, Var) and isinstance(write.value, Const):
                writes[name_of(write.target)].append(write)
        for name, assignments in writes.items():
            if name in self._model.host.survey.read:
                for one, other in combinations(assignments, 2):
                    values = {repr(getattr(write.value, "value", None)) for write in (one, other)}
                    if (
                        len(values) > 1
                        and not (one.site.place.children or other.site.place.children)
                        and one.site.place is not other.site.place
                    ):
                        yield from self._tug(name, one.site.place, other.site.place)

    def _tug(
        self, name: str, one: Place, other: Place
    ) -> Iterator[tuple[Goal, tuple[list[Place], str, str]]]:
        model, tests = self._model, [self._tests_before(place) for place in (one, other)]
        own = [
            [test for key, test in mine.items() if key not in theirs] for mine, theirs in (tests, tests[::-1])
        ]
        reads = [{read for test in side for read in _names_read(test)} - {name} for side in own]
        common = sorted(reads[0] & reads[1])
        # With a test on one side only, the other is a step that resets the variable, as a flag is cleared.
        if not any(reads) or not (all(own) or self._are_cases(one, other)):
            return
        steady = [each for each in common if each in model.at_end]
        turns = [model.nodes.answered(place.index, SUCCESS) for place in (one, other, one)]
        fork = [above for above in one.lineage if above in other.lineage][-1]
        under = (
            [it for it in self._plan.places if fork in it.lineage and not it.children] if not common else []
        )
        moves = any_of(~model.keeps(each) for each in steady)
        labels = " and ".join(_with_line(place) for place in (one, other))
        message = f"`{name}` can flip for ever while the inputs stand still: {labels} undo each other"
        fix = "make their conditions exclude each other"
        fix += f", as both hold for some value of `{common[0]}`" if common else ""
        for word in ("running", "success") if common else ("running",):
            watch = partial(_watch_tug, (one, other), under, steady)
            yield self._goal(turns, moves | self._finishes(under), word, watch), ([one, other], message, fix)

    def _are_cases(self, one: Place, other: Place) -> bool:
        """Whether they are in branches that have roles, between which a node chooses."""
        branches = [
            next(it for it in a.lineage if it not in b.lineage) for a, b in ((one, other), (other, one))
        ]
        return all(branch.role for branch in branches)

    def _tests_before(self, place: Place) -> dict[int, Condition]:
        """The conditions of the nodes above a place, and those of the lone checks that come before them."""
        tests = []
        for above in place.lineage:
            tests += self._tests[above.index]
            for earlier in above.parent.children if above.parent else ():
                if earlier.index < above.index and not earlier.children and not earlier.node.when:
                    tests += self._tests[earlier.index]
        return {id(test): test for test in tests}


def _has_happened(goes_on: Term, happens: Term, before: Term) -> Term:
    return goes_on & (before | happens)


def _names_read(condition: Condition) -> set[str]:
    parts = [condition.value, *values_in(condition.value)]
    names = {name_of(part) for part in parts if isinstance(part, Var)}
    return names | {f"{part.leaf.name}()" for part in parts if isinstance(part, Query)}


def _with_line(place: Place) -> str:
    return f"`{place.node.label}`" + (f" on line {place.node.position.line}" if place.node.position else "")


def _has_finished(places: list[Place], moment: AfterTick) -> bool:
    tick = moment.tick
    return any(
        it.index in tick.running_before
        and has_run(it.index, moment)
        and tick.statuses[it.index] is not RUNNING
        for it in places
    )


class _Turns:
    """Counts the turns that a real agent has taken without a break."""

    def __init__(self) -> None:
        self.count, self._ticks = 0, 0

    def is_endless(self, takes_one: bool, breaks: bool) -> bool:
        self.count, self._ticks = (0, 0) if breaks else (self.count + takes_one, self._ticks + 1)
        enough = _SLOW_TURNS_SHOWN if self._ticks > _TICKS_OF_SLOW_TURNS else _TURNS_SHOWN
        return takes_one and self.count >= enough


def _watch_rivalry(parent: Place) -> Watcher:
    turns = _Turns()

    def watcher(moment: AfterTick) -> bool:
        breaks = parent.index not in moment.tick.running or _has_finished(parent.children, moment)
        return turns.is_endless(any(child.index in moment.tick.halted for child in parent.children), breaks)

    return watcher


def _watch_tug(writers: tuple[Place, Place], slow: list[Place], steady: list[str]) -> Watcher:
    turns, held = _Turns(), ""

    def watcher(moment: AfterTick) -> bool:
        nonlocal held
        boards = (holder_of(moment.agent, name) for name in steady)
        before, held = held, repr([board[key] for board, key in boards])
        writes = moment.tick.statuses.get(writers[turns.count % 2].index) is SUCCESS
        return turns.is_endless(writes, held != before or _has_finished(slow, moment))

    return watcher
