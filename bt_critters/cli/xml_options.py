"""The options that every command which reads a tree takes, mostly for XML."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from bt_critters.language.reading import XmlChoices, choosing


def _option(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind, typer.Option(metavar=metavar, help=text, rich_help_panel="XML files")]


_OPTIONS = {
    "main": Annotated[
        str | None,
        typer.Option(metavar="SUBTREE", help="Use this subtree alone: a name or a call, or in XML an ID."),
    ],
    "search": _option(
        list[Path] | None, "FOLDER", "Look for subtrees under this folder too. May be repeated."
    ),
    "written_for": _option(
        str | None, "NAME", "btcpp3, btcpp4, py_trees, or a release of Nav2 such as jazzy."
    ),
}


def with_xml_options(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(*, main: str | None, search: list[Path] | None, written_for: str | None, **others: Any) -> None:
        with choosing(XmlChoices(main, tuple(search or ()), written_for)):
            command(**others)

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    own = inspect.signature(command, eval_str=True)
    run.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])  # type: ignore[attr-defined]
    return run
