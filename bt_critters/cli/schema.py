"""`bt-critters schema`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer


def command(
    leaves: Annotated[
        Path | None, typer.Option(help="Run this Python file, and offer its leaves and kinds of node.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Without it, print the schema.")
    ] = None,
) -> None:
    """Print a JSON Schema of tree files, for completion in an editor."""
    from bt_critters.authoring.schema import tree_schema
    from bt_critters.base.files import write_atomically
    from bt_critters.cli.user_code import import_file, kinds_in

    if output and output.suffix.lower() != ".json":
        raise typer.BadParameter("it must end in .json", param_hint="--output")
    module = import_file(leaves) if leaves else None
    text = json.dumps(tree_schema(module, kinds_in(module)), indent=1)
    if output:
        write_atomically(output, text + "\n")
    else:
        print(text)
