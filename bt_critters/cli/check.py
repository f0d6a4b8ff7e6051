"""`bt-critters check`."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from bt_critters.base.numbers import counted
from bt_critters.cli.options import AsJson, Coordinates, Leaves


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Trees, critters, worlds, brains, scenarios or folders. The default is this folder."
        ),
    ] = None,
    leaves: Leaves = None,
    coordinates: Coordinates = None,
    as_json: AsJson = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 for warnings too.")] = False,
    crowd: Annotated[
        bool, typer.Option("--crowd", help="Also list all that keeps a tree from a crowd.")
    ] = False,
) -> None:
    """Report every error and warning in files. Needs no leaves."""
    from bt_critters.authoring.checks.files import check
    from bt_critters.authoring.searching import find_files_to_check
    from bt_critters.cli.user_code import kinds_in, load_code, reporting_user_errors

    files = find_files_to_check(paths or [Path()])
    code = load_code(leaves)
    with reporting_user_errors(leaves):
        # A fault in a file that several of these include is reported once.
        findings = {
            str(finding): finding
            for file in files
            for finding in check(file, code, kinds=kinds_in(code), coordinates=coordinates, crowd=crowd)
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
