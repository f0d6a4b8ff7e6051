"""What several commands share: options and tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bt_critters.base.errors import printable
from bt_critters.base.numbers import counted

if TYPE_CHECKING:
    from bt_critters.critters.world import CritterWorld


CoordinateSystem = Literal["even", "skewed"]
_PANEL = "Critter World"
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same run.")]
Manna = Annotated[
    bool | None,
    typer.Option(
        "--manna/--no-manna", help="Whether food falls at random.", show_default="on", rich_help_panel=_PANEL
    ),
]
Mutation = Annotated[
    bool | None,
    typer.Option(
        "--mutation/--no-mutation", help="Whether children mutate.", show_default="on", rich_help_panel=_PANEL
    ),
]
Coordinates = Annotated[
    CoordinateSystem | None,
    typer.Option(
        help="How to read a world file that may be in the older coordinates.", rich_help_panel=_PANEL
    ),
]
SettingsFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The world's constants, as YAML or a constants.txt.", rich_help_panel=_PANEL
    ),
]
Leaves = Annotated[
    Path | None,
    typer.Option(metavar="FILE.py", help="Run this Python file or folder for its leaves, kinds and classes."),
]
Kinds = Annotated[
    Path | None, typer.Option(metavar="FILE.py", help="Run this Python file for its kinds of node.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def world_options(
    seed: int | None,
    manna: bool | None = None,
    mutation: bool | None = None,
    coordinates: CoordinateSystem | None = None,
    settings: Path | None = None,
    leaves: Path | None = None,
) -> dict[str, Any]:
    """The keyword arguments of CritterWorld.load."""
    from bt_critters.cli.user_code import load_code

    return {
        "seed": seed,
        "manna": manna,
        "mutation": mutation,
        "coordinates": coordinates,
        "settings": settings,
        "leaves": load_code(leaves),
    }


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_column: int = 0) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index == text_column else "right", overflow="fold")
    for row in rows:
        table.add_row(*[Text(printable(cell)) for cell in row])
    Console().print(table)


def print_summary(world: CritterWorld) -> None:
    from bt_critters.critters.tools.census import MEASURES

    critters, steps = counted(len(world.critters), "critter"), counted(world.steps, "step")
    print(f"{printable(world.name)}: {critters} after {steps}")
    if census := world.census():
        rows = [[name, *[f"{getattr(tally, m):,}" for m in MEASURES]] for name, tally in census.items()]
        print_table(["species", *MEASURES], rows)
