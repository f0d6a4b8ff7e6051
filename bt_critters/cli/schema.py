"""`bt-critters schema`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from bt_critters.cli.options import Leaves
from bt_critters.cli.outputs import Destination, Outputs


def command(
    leaves: Leaves = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Without it, print the schema.")
    ] = None,
) -> None:
    """Print a JSON Schema of tree files, for completion in an editor."""
    from bt_critters.authoring.schema import tree_schema
    from bt_critters.base.files import write_atomically
    from bt_critters.cli.user_code import kinds_in, load_code

    with Outputs({"--output": Destination(output, [".json"])}) as outputs:
        code = load_code(leaves)
        outputs.check()
        text = json.dumps(tree_schema(code, kinds_in(code)), indent=1)
        outputs.write("--output", lambda path: write_atomically(path, text + "\n"))
    if not output:
        print(text)
