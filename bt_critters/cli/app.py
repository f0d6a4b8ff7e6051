"""The command's entry point. Each subcommand is the function `command` in the module of its name."""

from __future__ import annotations

import codecs
import sys
import warnings
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated, Any

import typer

from bt_critters.base.errors import Error, FileWarning, printable

COMMANDS = (
    "demo",
    "new",
    "run",
    "explain",
    "draw",
    "check",
    "test",
    "verify",
    "convert",
    "schema",
    "console",
    "tournament",
    "evolve",
    "studio",
)


def build_app(arguments: list[str]) -> typer.Typer:
    """Only the subcommand that `arguments` name is imported, which keeps start-up quick."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in arguments[:1] if arguments[:1] and arguments[0] in COMMANDS else COMMANDS:
        command = import_module(f"bt_critters.cli.{name}").command
        if name in ("run", "draw", "check", "test", "verify", "convert", "studio"):
            command = import_module("bt_critters.cli.xml_options").with_xml_options(command)
        app.command(name)(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bt-critters {version('bt-critters')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Write, check, draw and run behaviour trees."""


def _show_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    print(message if category is FileWarning else f"warning: {message}", file=sys.stderr)


def _in_ascii(error: UnicodeError) -> tuple[str, int]:
    """Stands in for what the output's encoding lacks, as Windows' cp1252 lacks the lines of a tree."""
    assert isinstance(error, UnicodeEncodeError)
    plain = error.object[error.start : error.end].translate(str.maketrans("├└│─→⇉✓✗▶■»", "|`|->=+x>#>"))
    return plain.encode("ascii", "backslashreplace").decode(), error.end


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 on success, 1 for a fault in the user's file, and 2 for wrong usage."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, TextIOWrapper):
        codecs.register_error("bt_critters.plain", _in_ascii)
        sys.stdout.reconfigure(errors="bt_critters.plain")
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        warnings.simplefilter("always", FileWarning)
        try:
            build_app(arguments)(arguments, prog_name="bt-critters")
        except Error as error:
            print(printable("\n".join([str(error), *getattr(error, "__notes__", ())])), file=sys.stderr)
            sys.exit(1)
