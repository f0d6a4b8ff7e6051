"""A flight recording, which may be hours long. The page is given one stretch of it at a time."""

from __future__ import annotations

from collections import Counter
from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from bt_critters.agents.recording.flight_log import RecordedRun, RecordedTick, read_runs
from bt_critters.base.errors import Error
from bt_critters.studio.commands import Commands, Short
from bt_critters.studio.diagrams import Outline
from bt_critters.studio.moments import Moment, describe_all, kept
from bt_critters.studio.sheet import Sheet

MAX_STRETCH_TICKS = 500


class FlightCommands(Commands):
    def flight(
        self,
        run: int = -1,
        by: Literal["number", "time", "failure"] = "number",
        at: Annotated[float, Field(ge=-1e15, le=1e15)] | None = None,
        node: Short = "",
    ) -> dict[str, Any]:
        """The stretch around the tick with a number or a time, or around the last failure up to a tick.

        The file is read afresh, since it may still be growing.
        """
        subject = self._session.subject
        if subject.kind != "flight" or subject.file is None:
            raise Error("this needs a flight recording; open one")
        runs = read_runs(Path(subject.file))
        chosen = runs[min(max(run, -1), len(runs) - 1)]
        entries = _stretch_around(chosen, entry := _found(chosen, by, at, node.strip()))
        moments = [
            Moment(it.number, it.tick, {name: kept(each) for name, each in it.values.items()}, it.number, ())
            for it in entries
        ]
        outline = Outline(entry.edition.places, is_sketch=True)
        visits = Counter(
            index for it in moments for index in it.tick.statuses if not it.tick.was_barred(index)
        )
        return {
            "runs": [f"{it.started:%Y-%m-%d %H:%M:%S} UTC" for it in runs],
            "run": runs.index(chosen),
            "numbers": [chosen.numbers[0], chosen.numbers[-1]],
            "shown": entry.number - entries[0].number,
            "errors": {it.number - entries[0].number: it.error for it in entries if it.error},
            "recording": {
                "name": chosen.name,
                "agent": chosen.name,
                "diagram": outline.drawn(Sheet(), outline.first_folds()) | {"brains": {}, "program": ""},
                "visits": [visits[place.index] for place in outline.places],
                "ticks": list(
                    describe_all(entry.edition.name, moments, reversed(list(chosen.earlier(entries[0]))))
                ),
            },
        }


def _found(run: RecordedRun, by: str, at: float | None, node: str) -> RecordedTick:
    first, last = run.numbers[0], run.numbers[-1]
    if by == "time" and at is not None:
        return run.at(at)
    number = last if at is None else min(max(int(at), first), last)
    if by != "failure":
        return run[number]
    if node and node not in run.node_names:
        raise Error(f"this run has no node named `{node}`")
    if (at is not None and at < first) or (found := run.find(node or None, True, number)) is None:
        raise Error(f"{f'`{node}` did not fail' if node else 'nothing failed'} before this tick")
    return found


def _stretch_around(run: RecordedRun, entry: RecordedTick) -> list[RecordedTick]:
    """It ends at a reload, since it has one diagram."""

    def side(numbers: range, most: int) -> list[RecordedTick]:
        entries = map(run.__getitem__, islice(numbers, most))
        return list(takewhile(lambda it: it.edition.places is entry.edition.places, entries))

    later = side(range(entry.number + 1, run.numbers.stop), MAX_STRETCH_TICKS // 2)
    return [
        *reversed(side(range(entry.number, run.numbers.start - 1, -1), MAX_STRETCH_TICKS - len(later))),
        *later,
    ]
