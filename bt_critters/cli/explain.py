"""`bt-critters explain`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bt_critters.base.errors import Error, Source, printable, suggest

if TYPE_CHECKING:
    from bt_critters.agents.recording.flight_log import RecordedRun, RecordedTick

# A time this far outside a run still means its first or last tick.
_SLACK = 1


def command(
    file: Annotated[Path, typer.Argument(help="A file that agent.record() wrote, or is writing.")],
    at: Annotated[
        float | None, typer.Option(help="A time on the agent's clock.", show_default="the last tick")
    ] = None,
    node: Annotated[
        str | None, typer.Option(help="Go back to the last tick that ran the node with this name or leaf.")
    ] = None,
    failure: Annotated[
        bool, typer.Option("--failure", help="Go back to the last failure, or the last of --node.")
    ] = False,
    run: Annotated[
        int | None, typer.Option(min=1, help="Which of the file's runs.", show_default="the last that fits")
    ] = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add the tick's events, variables and traceback.")
    ] = False,
) -> None:
    """Say why a recorded agent did what it did, at a time, at a node or at its last failure."""
    from bt_critters.agents.recording.flight_log import read_runs
    from bt_critters.agents.recording.log_file import FORMAT

    runs = dict(enumerate(read_runs(file), 1))
    with FORMAT.reading(Source(str(file), "")):
        if run and run not in runs:
            raise Error(f"there is no run {run}", _spans(runs))
        number, entry = _found({run: runs[run]} if run else runs, at, node, failure)
        if len(runs) > 1:
            started = f"{runs[number].started.astimezone():%Y-%m-%d %H:%M:%S}"
            print(f"Run {number} of {len(runs)}, started {started}. Choose with --run.", file=sys.stderr)
        print(runs[number].explain(entry))
        if details:
            print(printable("\n".join(_details(entry))))


def _found(
    runs: dict[int, RecordedRun], at: float | None, node: str | None, failure: bool
) -> tuple[int, RecordedTick]:
    if at is not None:
        fitting = {key: run for key, run in runs.items() if _start(run) - _SLACK <= at <= _end(run) + _SLACK}
        if not fitting:
            raise Error(f"nothing was recorded at time {at:g}", _spans(runs))
        runs = fitting
    for number, run in reversed(runs.items()):
        entry: RecordedTick | None = run[run.numbers[-1]] if at is None else run.at(at)
        if entry and (node or failure):
            entry = run.find(node, failure, entry.number)
        if entry:
            return number, entry
    if node and node not in (names := {name for run in runs.values() for name in run.node_names}):
        raise Error(f"the tree has no node named `{node}`", suggest(node, names, "give a name or a heading"))
    missing = f"`{node}` never {'failed' if failure else 'ran'}" if node else "nothing failed"
    raise Error(f"{missing} in this recording{'' if at is None else f' up to time {at:g}'}")


def _start(run: RecordedRun) -> float:
    return run[run.numbers[0]].tick.time


def _end(run: RecordedRun) -> float:
    return run[run.numbers[-1]].tick.time


def _spans(runs: dict[int, RecordedRun]) -> str:
    spans = [f"run {key} holds times {_start(run):g} to {_end(run):g}" for key, run in [*runs.items()][-5:]]
    return ", ".join(spans)


def _details(entry: RecordedTick) -> list[str]:
    from bt_critters.language.nodes import spell

    lines = [f"Received: {event}" for event in entry.events]
    for heading, values in entry.values.items():
        spelt = {name: repr(it) if type(it) is str else spell(it) for name, it in values.items()}
        lines += [f"{heading}:", *(f"  {name} = {value}" for name, value in spelt.items())]
    return [*lines, *entry.error.splitlines()]
