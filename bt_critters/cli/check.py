"""`bt-critters check`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bt_critters.base.numbers import counted

if TYPE_CHECKING:
    from bt_critters.language.kinds import NodeKind


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Trees, critters, worlds, brains, scenarios or folders. The default is this folder."
        ),
    ] = None,
    leaves: Annotated[
        Path | None,
        typer.Option(help="Run this Python file or folder, and check against its leaves and classes."),
    ] = None,
    coordinates: Annotated[
        Literal["even", "skewed"] | None, typer.Option(help="How a Critter World file numbers its hexes.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for warnings too.")] = False,
) -> None:
    """Report every error and warning in files. Needs no leaves."""
    from bt_critters.authoring.checks.files import check
    from bt_critters.authoring.searching import find_files_to_check
    from bt_critters.cli.user_code import reporting_user_errors

    files = find_files_to_check(paths or [Path()])
    code, kinds = _code_and_kinds(leaves)
    with reporting_user_errors(leaves):
        # A fault in a file that several of these include is reported once.
        findings = {
            str(finding): finding
            for file in files
            for finding in check(file, code, kinds=kinds, coordinates=coordinates)
        }
    errors = sum(finding.severity == "error" for finding in findings.values())
    warnings = len(findings) - errors
    if as_json:
        report = {"format": "bt-critters/findings", "version": 1, "errors": errors, "warnings": warnings}
        report["findings"] = [finding.as_json() for finding in findings.values()]
        print(json.dumps(report, indent=1))
    else:
        for text in findings:
            print(text, file=sys.stderr)
        tally = [counted(count, word) for count, word in ((errors, "error"), (warnings, "warning")) if count]
        print(f"Checked {counted(len(files), 'file')}: {' and '.join(tally) or 'all is well'}.")
    if errors or (strict and warnings):
        raise typer.Exit(1)


def _code_and_kinds(leaves: Path | None) -> tuple[object, list[NodeKind]]:
    from bt_critters.cli.user_code import import_file, kinds_in

    if leaves and leaves.is_dir():
        from bt_critters.cli.run.actors import load_code

        code = load_code(leaves)
        return code.members, list(code.kinds.values())
    module = import_file(leaves) if leaves else None
    return module, kinds_in(module)
