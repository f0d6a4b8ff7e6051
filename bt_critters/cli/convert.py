"""`bt-critters convert`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from bt_critters.cli.options import Kinds
from bt_critters.cli.outputs import Destination, Outputs


def command(
    file: Annotated[Path, typer.Argument(help="A critter's rules, or BehaviorTree.CPP XML.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The YAML file to write. Without it, print the YAML."),
    ] = None,
    stubs: Annotated[
        Path | None, typer.Option(help="Also start this Python file, with a stub for each leaf.")
    ] = None,
    kinds: Kinds = None,
) -> None:
    """Turn a rule program or an XML tree into a YAML tree that does the same."""
    from bt_critters.authoring.leaf_stubs import write_leaf_stubs
    from bt_critters.base.errors import Error, Findings
    from bt_critters.base.files import read_source, write_atomically
    from bt_critters.cli.user_code import kinds_in, load_code
    from bt_critters.compiler.planner import make_plan
    from bt_critters.language.file_kinds import TREE_KINDS, kind_of, language_of, wrong_kind
    from bt_critters.language.reading import read_definition
    from bt_critters.language.yaml.writer import write_yaml_tree

    destinations = {
        "--output": Destination(output, [".yaml", ".yml"]),
        "--stubs": Destination(stubs, [".py"]),
    }
    with Outputs(destinations, [file, kinds]) as outputs:
        source, findings = read_source(file), Findings()
        if (kind := kind_of(source)) not in TREE_KINDS:
            raise wrong_kind(source, kind, "a tree")
        definition = read_definition(source, findings, kinds_in(load_code(kinds)))
        make_plan(definition, findings=findings)
        findings.raise_errors()
        outputs.check()
        text = write_yaml_tree(definition)
        for warning in findings:
            print(warning, file=sys.stderr)
        if stubs:
            code = write_leaf_stubs(definition, from_xml=language_of(source) == "xml")
            if not stubs.exists():
                outputs.write("--stubs", lambda path: write_atomically(path, code))
            elif read_source(stubs).text != code:
                raise Error(
                    f"{stubs} exists and may hold your own code; give --stubs another name, or leave it out"
                )
        outputs.write("--output", lambda path: write_atomically(path, text))
        if not output:
            print(text, end="")
