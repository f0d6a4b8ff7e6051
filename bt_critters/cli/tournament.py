"""bt-critters tournament"""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Annotated

import typer

from bt_critters.base.numbers import counted
from bt_critters.cli.options import (
    AsJson,
    Coordinates,
    Leaves,
    Manna,
    Mutation,
    SettingsFile,
    print_table,
)
from bt_critters.cli.progress import progress


def command(
    critters: Annotated[
        list[Path],
        typer.Argument(help="Two or more critter files, or ready-made ones such as forager and prolific."),
    ],
    worlds: Annotated[int, typer.Option(min=2, help="How many worlds they all share.")] = 30,
    steps: Annotated[int, typer.Option(min=0, help="How long each world runs.")] = 2_000,
    copies: Annotated[int, typer.Option(min=1, help="How many of each entrant a world starts with.")] = 10,
    seed: Annotated[int, typer.Option(help="The same seed gives the same table, however it is run.")] = 0,
    arena: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A world file, in place of random rocks and food.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="How many processes.", show_default="all cores")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    leaves: Leaves = None,
    as_json: AsJson = False,
    manna: Manna = None,
    mutation: Mutation = None,
    coordinates: Coordinates = None,
    settings: SettingsFile = None,
) -> None:
    """Rank critters by how many of each are alive after many shared worlds."""
    if len(critters) < 2:
        raise typer.BadParameter(
            "give at least two; forager and prolific are ready-made rivals", param_hint="CRITTERS"
        )
    from bt_critters.base.workers import open_executor
    from bt_critters.cli.user_code import WorkerCode, reporting_user_errors
    from bt_critters.critters.tools.tournament import CONFIDENCE, run_tournament

    finished = itertools.count(1)
    with (
        reporting_user_errors(leaves),
        open_executor(workers, scheduler) as executor,
        progress(worlds, "worlds") as advance,
    ):
        standings = run_tournament(
            critters,
            worlds=worlds,
            steps=steps,
            copies=copies,
            seed=seed,
            arena=arena,
            coordinates=coordinates,
            manna=manna is not False,
            mutation=mutation is not False,
            settings=settings,
            leaves=leaves and WorkerCode(leaves),
            executor=executor,
            on_world_done=lambda: advance(next(finished)),
        )
    if as_json:
        run = {"worlds": worlds, "steps": steps, "copies": copies, "seed": seed, "confidence": CONFIDENCE}
        print(json.dumps({**run, "standings": [standing._asdict() for standing in standings]}))
        return
    print(f"Mean population after {counted(steps, 'step')}, over {worlds:,} worlds with seed {seed}")
    rows = [
        [
            str(row.rank),
            row.name,
            f"{row.population:,.1f}",
            f"{row.low:,.1f} to {row.high:,.1f}",
            f"{row.wins:,}",
            f"{row.survived:,}",
            "" if row is standings[-1] else "clear" if row.clear_lead else "unclear",
        ]
        for row in standings
    ]
    print_table(["#", "critter", "mean", f"{CONFIDENCE:.0%} interval", "wins", "survived", "lead"], rows, 1)
