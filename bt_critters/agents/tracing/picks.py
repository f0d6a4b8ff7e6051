"""What each `pick` of a traced tick looked at, and what it chose."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from bt_critters.nodes.picking import CANDIDATE, PICKED, SCORE

if TYPE_CHECKING:
    from bt_critters.agents.tracing.trace import TickTrace

_MOST_TOLD = 5


class Candidate(NamedTuple):
    """`score` is None for an item that did not pass `where`, and 0 for all others if there is no `by`."""

    item: Any
    score: float | None


class Pick(NamedTuple):
    """`chosen` is None if the pick failed. An agent is given as a `Sighting`."""

    chosen: Any
    candidates: list[Candidate]


def picks_in(tick: TickTrace) -> dict[int, Pick]:
    """By the index of the node's place. If a loop came to a node again, its last visit counts."""
    picks: dict[int, Pick] = {}
    candidates: list[Candidate] = []
    for note in tick.notes:
        number, value = note if isinstance(note, tuple) else (note, None)
        event = tick.plan.events[number]
        if event.subject == CANDIDATE:
            candidates.append(Candidate(value, None))
        elif event.subject == SCORE and event.kind == "value":
            candidates[-1] = candidates[-1]._replace(score=value)
        elif event.subject == PICKED:
            picks[event.place.index], candidates = Pick(value, candidates), []
    return picks


def pick_sentences(tick: TickTrace, index: int, show: Callable[[Any], str]) -> Iterator[str]:
    fields = tick.places[index].node.fields
    if "pick" not in fields or (pick := tick.picks.get(index)) is None:
        return
    passed = [(item, score) for item, score in pick.candidates if score is not None]
    if not pick.candidates:
        yield f"`{fields['pick']}` had no candidates"
    if passed and "by" in fields:
        passed.sort(key=lambda each: math.inf if math.isnan(each[1]) else -each[1])
        yield f"by `{fields['by']}`: " + _listed(
            [f"{show(item)} scored {show(score)}" for item, score in passed]
        )
    if refused := [show(item) for item, score in pick.candidates if score is None]:
        yield f"`{fields.get('where', fields['pick'])}` ruled out {_listed(refused)}"


def _listed(parts: list[str]) -> str:
    more = [f"and {len(parts) - _MOST_TOLD:,} more"] if len(parts) > _MOST_TOLD else []
    return ", ".join(parts[:_MOST_TOLD] + more)
