"""`bt-critters convert`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="A critter's rules, or BehaviorTree.CPP XML.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The YAML file to write. Without it, print the YAML."),
    ] = None,
    stubs: Annotated[
        Path | None, typer.Option(help="Also start this Python file, with a stub for each leaf.")
    ] = None,
    kinds: Annotated[Path | None, typer.Option(help="Run this Python file for its kinds of node.")] = None,
) -> None:
    """Turn a rule program or an XML tree into a YAML tree that does the same."""
    from bt_critters.base.errors import Error, FileError, Findings
    from bt_critters.base.files import read_source, write_atomically
    from bt_critters.cli.user_code import import_file, kinds_in
    from bt_critters.compiler.planner import make_plan
    from bt_critters.language.file_kinds import TREE_KINDS, kind_of, language_of
    from bt_critters.language.reading import read_definition
    from bt_critters.language.yaml.writer import write_yaml_tree

    if output and output.suffix.lower() not in (".yaml", ".yml"):
        raise typer.BadParameter("it must end in .yaml or .yml", param_hint="--output")
    if stubs and stubs.suffix != ".py":
        raise typer.BadParameter("it must end in .py", param_hint="--stubs")
    source, findings = read_source(file), Findings()
    if output and output.exists() and output.samefile(file):
        raise typer.BadParameter("it is the file being converted", param_hint="--output")
    if (kind := kind_of(source)) not in TREE_KINDS:
        raise FileError(source.at(), f"this {kind} file holds no tree", "pass a critter or an XML tree")
    definition = read_definition(source, findings, kinds_in(import_file(kinds)) if kinds else ())
    make_plan(definition, findings=findings)
    findings.raise_errors()
    text = write_yaml_tree(definition)
    for warning in findings:
        print(warning, file=sys.stderr)
    if stubs:
        from bt_critters.authoring.leaf_stubs import write_leaf_stubs

        code = write_leaf_stubs(definition, from_xml=language_of(source) == "xml")
        if stubs.exists() and read_source(stubs).text != code:
            raise Error(
                f"{stubs} exists and may hold your own code; give --stubs another name, or leave it out"
            )
        write_atomically(stubs, code)
    if output:
        write_atomically(output, text)
    else:
        print(text, end="")
