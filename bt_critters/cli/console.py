"""bt-critters console"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bt_critters.cli.options import (
    Coordinates,
    Leaves,
    Manna,
    Mutation,
    Seed,
    SettingsFile,
    world_options,
)


def command(
    world: Annotated[Path | None, typer.Argument(help="A world to load first.")] = None,
    seed: Seed = None,
    leaves: Leaves = None,
    manna: Manna = None,
    mutation: Mutation = None,
    coordinates: Coordinates = None,
    settings: SettingsFile = None,
) -> None:
    """Explore Critter World with typed commands, or a script of them on standard input."""
    from bt_critters.cli.user_code import reporting_user_errors
    from bt_critters.critters.tools.console import Console

    console = Console(world_options(seed, manna, mutation, coordinates, settings, leaves))
    if world:
        console.open(world)
    with reporting_user_errors(leaves):
        console.run()
    if console.failures and not console.interactive:
        raise typer.Exit(1)
