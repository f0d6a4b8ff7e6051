"""Says in words why an agent did what it did."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import tee
from typing import TYPE_CHECKING

from bt_critters.agents.tracing.picks import pick_sentences
from bt_critters.agents.tracing.showing import show
from bt_critters.base.errors import printable
from bt_critters.language.kinds import Form
from bt_critters.language.outline import Place
from bt_critters.language.status import FAILURE, RUNNING, SKIPPED, SUCCESS, Answer

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import Reason, TickTrace

_LONGEST_CALL = 80
_MOST_EVENTS = 5
_VERBS: dict[Answer, str] = {
    FAILURE: "failed",
    SUCCESS: "succeeded",
    RUNNING: "is running",
    SKIPPED: "was skipped",
}


def explain(name: str, tick: TickTrace, earlier: Iterator[TickTrace]) -> str:
    """`earlier` gives the ticks before, latest first: a stateful node made some of its choices then."""
    outcome = _VERBS[tick.statuses[0]] if 0 in tick.statuses else "was interrupted"
    if tick.follows_a_halt and 0 in tick.statuses:
        outcome = (
            f"has been halted, and {'is cleaning up' if tick.statuses[0] is RUNNING else 'has cleaned up'}"
        )
    lines = [f"At time {tick.time:g}, {name} {outcome}.", *_summary(tick)]
    reasons = [f"  {sentence}" for sentence in _reasons(tick, earlier)]
    return printable("\n".join([*lines, *(["Because:", *reasons] if reasons else [])]))


def _reasons(tick: TickTrace, earlier: Iterator[TickTrace]) -> Iterator[str]:
    sentences = {index: list(_sentences(tick, index)) for index in tick.reached}
    earlier, *for_guests = tee(earlier, 1 + len(tick.guests))
    for past, index in _earlier_decisions(tick, earlier):
        sentences[index] = [f"{sentence} (at time {past.time:g})" for sentence in _sentences(past, index)]
        if _is_passed_guard(past, index, tick):
            sentences[index][0] += "; only a `reactive_selector` would test it again"
    for (index, guest), ticks in zip(tick.guests.items(), for_guests, strict=True):
        sentences[index] += [f"  {sentence}" for sentence in _reasons(guest, _parts_of(guest, index, ticks))]
    return (sentence for index in sorted(sentences) for sentence in sentences[index])


def _parts_of(guest: TickTrace, index: int, ticks: Iterator[TickTrace]) -> Iterator[TickTrace]:
    for tick in ticks:
        if index not in tick.guests or tick.guests[index].plan is not guest.plan:
            return
        yield tick.guests[index]


def _summary(tick: TickTrace) -> Iterator[str]:
    yield from (f"Error: {error}" for error in tick.errors)
    waiting = tick.frozen | tick.held_up
    for place in _innermost(tick, tick.running):
        if place.index in tick.guests:
            inner = (line.partition(": ") for line in _summary(tick.guests[place.index]))
            yield from (f"{verb}: {_path(place)} > {path}" for verb, _, path in inner)
        elif place.index not in waiting:
            yield f"{'Cleaning up' if place.region else 'Doing'}: {_path(place)}"
        elif place.index:
            yield f"Waiting: {_path(place)}"
    yield from (f"Halted: {_path(place)}" for place in _innermost(tick, tick.halted))
    finished = (tick.places[index] for index, answer in tick.statuses.items() if answer is not RUNNING)
    yield from (f"Cleaned up after: {_path(it.parent)}" for it in finished if it.is_clean_up and it.parent)
    yield from (f"Events: {news}" for news in tick.event_news)


def _is_passed_guard(past: TickTrace, index: int, tick: TickTrace) -> bool:
    """A `when` is tested on every tick that reaches it, but a `selector` resumes at its running child."""
    parent = tick.places[index].parent
    is_passed = parent is not None and parent.index in tick.running and parent.node.kind.name == "selector"
    return is_passed and past.was_barred(index)


def _innermost(tick: TickTrace, indexes: set[int]) -> list[Place]:
    places = [tick.places[index] for index in sorted(indexes)]
    return [place for place in places if not any(child.index in indexes for child in place.children)]


def _path(place: Place) -> str:
    names = (
        name for above in place.lineage for name in ("finally" * above.is_clean_up, _call_or_name(above))
    )
    return " > ".join([*filter(None, names), _heading(place)])


def _call_or_name(place: Place) -> str | None:
    """Arguments tell one use of a subtree from another."""
    call = str(place.call.place.node.value) if place.call and place.call.place is place else ""
    return call if "(" in call and len(call) <= _LONGEST_CALL / 2 and not place.node.name else _name(place)


def _heading(place: Place) -> str:
    if place.node.kind.wraps:
        return _heading(place.children[0])
    heading = place.node.heading
    is_long_call = len(heading) > _LONGEST_CALL and place.node.kind.form is Form.CALL
    return f"{heading.partition('(')[0]}(...)" if is_long_call and "(" in heading else heading


def _name(place: Place) -> str | None:
    if place.parent and place.parent.node.kind.name == "rules" and not place.node.name:
        return f"rule {place.parent.children.index(place) + 1}"
    return place.node.name or (place.subtree.name if place.subtree else None)


def _sentences(tick: TickTrace, index: int) -> Iterator[str]:
    place = tick.places[index]
    subject = next(filter(None, map(_name, reversed(place.lineage))), None)
    if subject is None and place.node.position:
        subject = f"line {place.node.position.line}"
    prefix = f"{subject}{', finally' * bool(place.region)}: " if subject else ""
    reasons = tick.reasons(index)
    clauses = [_clause(reason) for reason in reasons]
    if place.node.kind.name == "on" and len(clauses) > _MOST_EVENTS + 2:
        clauses[_MOST_EVENTS:-1] = [f"and so on, {len(clauses) - _MOST_EVENTS - 1:,} more times"]
    yield from (prefix + clause for clause in clauses)
    yield from (prefix + sentence for sentence in pick_sentences(tick, index, show))
    spoke_for_itself = len(reasons) > bool(place.node.when) or any(
        reason.result is False for reason in reasons
    )
    if not place.children and not spoke_for_itself and index in tick.statuses:
        # A parent may have restarted it within the tick.
        earlier = {answer for at, answer in tick.answers if at == index} - {tick.statuses[index]}
        verbs = ", and then ".join(_VERBS[answer] for answer in (*sorted(earlier), tick.statuses[index]))
        yield f"{prefix}`{_heading(place)}` {verbs}"


def _clause(reason: Reason) -> str:
    verdict = reason.text if reason.result is None else f"{reason.text} is {show(reason.result)}"
    obvious = {reason.text} if isinstance(reason.values.get(reason.text), bool) else set()
    obvious |= {
        name for name, value in reason.values.items() if verdict.startswith(f"{name} is {show(value)},")
    }
    return ", ".join(
        [
            verdict,
            *(f"{name} = {show(value)}" for name, value in reason.values.items() if name not in obvious),
        ]
    )


def _earlier_decisions(tick: TickTrace, earlier: Iterator[TickTrace]) -> Iterator[tuple[TickTrace, int]]:
    """The nodes under children that a running node has moved past, each with the last tick to reach it."""
    passed = {
        sibling.index
        for index in tick.running
        if (parent := tick.places[index].parent) and not parent.node.kind.reactive
        if not tick.places[index].is_clean_up
        for sibling in parent.children
        if sibling.index < index and sibling.index not in tick.statuses
    }
    for past in earlier:
        passed = {index for index in passed if tick.places[index].lineage[-2].index in past.running}
        if not passed:
            return
        found = passed & past.statuses.keys()
        passed -= found
        if found:
            for index in past.statuses:
                if any(place.index in found for place in past.places[index].lineage):
                    yield past, index
