"""`bt-critters new`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer


def command(folder: Annotated[Path, typer.Argument(help="The project's folder. It may exist.")]) -> None:
    """Start a working project: a tree, its leaves and its scenarios. Nothing is overwritten."""
    from bt_critters.authoring.starter import start_project

    for path in start_project(folder):
        print(f"Wrote {path}")
    print(
        "\nNext:",
        f"cd {shlex.quote(str(folder))}",
        "bt-critters run tree.yaml --leaves leaves.py",
        "bt-critters test",
        "bt-critters draw tree.yaml -o tree.svg",
        sep="\n  ",
    )
