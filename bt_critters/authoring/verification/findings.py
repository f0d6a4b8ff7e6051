"""Mistakes that need no promise: nodes that never run, actions that never finish, and ticks that raise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bt_critters.authoring.verification.goals import AfterTick, Goal, Watcher
from bt_critters.authoring.verification.model import Model
from bt_critters.authoring.verification.replay import Player
from bt_critters.authoring.verification.terms import FALSE, TRUE, Term, any_of
from bt_critters.base.errors import Finding, Position
from bt_critters.compiler.faults import Fault
from bt_critters.compiler.plan import Site
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SUCCESS

# A mistake that only a run can show is sought in runs of up to this many ticks, not counting leaps.
MAX_TICKS_FOR_FINDINGS = 24


class Flaw(NamedTuple):
    """`kind` is never-runs, never-finishes, raises or flips. `goal` has any run that shows it."""

    kind: str
    finding: Finding
    goal: Goal | None = None


def warning(position: Position | None, message: str, fix: str) -> Finding:
    return Finding(position, message, fix, "warning")


def on_a_tick(model: Model, when: Term, test: Callable[[AfterTick], object], **options: object) -> Goal:
    """A goal on a tick that does not raise."""
    watcher: Watcher = lambda moment: moment.error is None and test(moment)  # noqa: E731
    return Goal(model.completes & when, lambda: watcher, **options)  # type: ignore[arg-type]


def has_run(index: int, moment: AfterTick) -> bool:
    return index in moment.tick.statuses and not moment.tick.was_barred(index)


def running_goals(model: Model) -> list[Goal]:
    """For each place, that it runs: it is ticked, and its `when` holds."""
    places = model.host.plan.places
    return [on_a_tick(model, model.nodes.ran(place.index), partial(has_run, place.index)) for place in places]


class Audit:
    """Settle `goals`, and then read `flaws`."""

    def __init__(self, model: Model, player: Player) -> None:
        self._model, self._player, self._plan = model, player, model.host.plan
        self._runs = running_goals(model)
        self._ends = {place: self._ending(place) for place in self._plan.places if self._takes_time(place)}
        self._raises = list(self._raising())
        self.goals = [*self._runs, *(goal for pair in self._ends.values() for goal in pair)]
        self.goals += [goal for _, goal in self._raises]

    def _takes_time(self, place: Place) -> bool:
        """Whether it is a leaf that is meant to end. An action that may answer at once need not take time."""
        answers = self._plan.answers[place.index]
        return not place.children and RUNNING in answers and SUCCESS in answers

    def _ending(self, place: Place) -> tuple[Goal, Goal]:
        """The goals that it is running, and that it finishes."""
        model, index = self._model, place.index
        ends = model.nodes.ran(index, SUCCESS, FAILURE)
        must_resume = self._is_slow_action(index)

        def has_ended(moment: AfterTick) -> bool:
            is_over = has_run(index, moment) and moment.tick.statuses[index] is not RUNNING
            return is_over and (not must_resume or index in moment.tick.running_before)

        return (
            on_a_tick(
                model, model.nodes.answered(index, RUNNING), lambda it: it.tick.statuses.get(index) is RUNNING
            ),
            on_a_tick(model, ends & (model.nodes.running_before[index] if must_resume else TRUE), has_ended),
        )

    def _is_slow_action(self, index: int) -> bool:
        call = self._model.host.survey.calls.get(index)
        return call is not None and call.leaf.name in self._model.host.slow_actions

    def _raising(self) -> Iterator[tuple[Site, Goal]]:
        by_site: dict[tuple[int, int, Fault | None], list[Term]] = defaultdict(list)
        sites, earlier = {}, FALSE
        for raising in self._model.raisings:
            if raising.is_told:
                sites[key := (raising.site.place.index, id(raising.site.expression), raising.kind)] = (
                    raising.site
                )
                by_site[key].append(raising.when & ~earlier)
            earlier |= raising.when
        for key, site in sites.items():
            watch = partial(_watch_for_error, site, key[2])
            yield (
                site,
                Goal(
                    any_of(by_site[key]),
                    watch,
                    is_plain=True,
                    horizon=MAX_TICKS_FOR_FINDINGS,
                ),
            )

    @property
    def unsettled(self) -> int:
        """How many nodes may or may not have a flaw."""
        goals = [*enumerate(self._runs), *((place.index, pair[1]) for place, pair in self._ends.items())]
        return len({index for index, goal in goals if not (goal.run or goal.is_impossible)})

    def flaws(self) -> Iterator[Flaw]:
        yield from self._never_running()
        for place, (starts, ends) in self._ends.items():
            if starts.run and ends.is_impossible and self._is_a_mistake_not_to_end(place):
                yield self._never_finishing(place)
        for _, goal in self._raises:
            if goal.run:
                *_, last = self._player.moments(goal.run)
                assert last.error
                message = f"a tick can raise an error: {last.error.message}"
                yield Flaw("raises", warning(last.error.position, message, last.error.fix), goal)

    def _never_running(self) -> Iterator[Flaw]:
        """A subtree's node counts only if it runs in none of the uses, as arguments may well rule it out."""
        uses = defaultdict(list)
        for place in self._plan.places:
            uses[id(place.node), place.node.position].append(place)
        raising = [site.place for site, goal in self._raises if goal.run]
        for places in uses.values():
            tops = [it for it in places if it.parent is None or self._runs[it.parent.index].run]
            if not tops or not all(self._runs[place.index].is_impossible for place in places):
                continue
            place = tops[0]
            if any(place in culprit.lineage for culprit in raising) or self._follows_an_endless_step(place):
                continue
            message = f"`{place.node.label}` can never run"
            fix = "if the host writes a variable that leads here, list it under `inputs:`"
            if place.node.when:
                message += f": whenever it is reached, `{place.node.when}` is false"
                fix = f"put it before any branch whose guard covers this one; or, {fix}"
            else:
                fix = f"check the nodes before it; or, {fix}"
            yield Flaw("never-runs", warning(place.node.position, message, fix))

    def _follows_an_endless_step(self, place: Place) -> bool:
        """Then that step is the mistake to tell of."""
        siblings = place.parent.children if place.parent else []
        return any(
            it in siblings
            and it.index < place.index
            and starts.run
            and ends.is_impossible
            and self._is_a_mistake_not_to_end(it)
            for it, (starts, ends) in self._ends.items()
        )

    def _is_a_mistake_not_to_end(self, place: Place) -> bool:
        """It is none for an action that the file says never ends."""
        call = self._model.host.survey.calls.get(place.index)
        return call is None or call.leaf.name not in self._model.host.endless_actions

    def _never_finishing(self, place: Place) -> Flaw:
        guards = [f"`{above.node.when}`" for above in place.lineage if above.node.when]
        message = f"`{place.node.label}` can start, but can never finish"
        fix = "see what halts it or keeps it waiting"
        if guards:
            fix = f"if a step before it makes {' or '.join(guards)} false, move that step after it"
        return Flaw("never-finishes", warning(place.node.position, message, fix))


def _watch_for_error(site: Site, kind: Fault | None) -> Watcher:
    """With no kind, it is the reading of an attribute of null."""
    wording = kind.error().message if kind else "NoneType"

    def is_raised(moment: AfterTick) -> bool:
        message = moment.error.message if moment.error and moment.error.position == site.position else ""
        return message.startswith(site.description) and wording in message

    return is_raised
