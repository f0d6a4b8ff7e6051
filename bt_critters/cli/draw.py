"""`bt-critters draw`: a picture of whatever a file holds."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bt_critters.base.errors import Error, FileError, Findings
from bt_critters.base.files import read_source
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.cli.critter_options import Coordinates, world_options

if TYPE_CHECKING:
    from bt_critters.language.nodes import Definition

_DRAWN = ("tree", "critter", "brain", "actor-world", "saved-world", "critter-world", "saved-critter-world")


def command(
    file: Annotated[Path, typer.Argument(help="A tree, a critter, a world or a brain.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="A .svg, .png, .pdf or .dot file. Without it, a tree is printed."
        ),
    ] = None,
    layout: Annotated[
        Literal["auto", "fan", "columns", "list"],
        typer.Option(help="For a tree: children side by side, branches in columns, or one long list."),
    ] = "auto",
    theme: Annotated[Literal["light", "dark"], typer.Option(help="The colours of a diagram.")] = "light",
    legend: Annotated[bool, typer.Option(help="Put a legend under a tree.")] = True,
    brains: Annotated[bool, typer.Option("--brains", help="Show the network of each brain node.")] = False,
    coordinates: Coordinates = None,
    leaves: Annotated[
        Path | None, typer.Option(help="The Python file or folder with node kinds, leaves or modules.")
    ] = None,
) -> None:
    """Draw a tree, a critter, a world or a brain."""
    from bt_critters.drawing.render import DIAGRAM_FORMATS, PICTURE_FORMATS, save_diagram
    from bt_critters.drawing.style import THEMES
    from bt_critters.language.file_kinds import TREE_KINDS, kind_of

    if output:
        _check_output(file, output, DIAGRAM_FORMATS)
    source = read_source(file, MAX_SAVED_BYTES)
    kind = kind_of(source)
    if kind not in _DRAWN:
        fix = "draw a tree, a critter, a world or a brain"
        raise FileError(source.at(), f"this {kind} file has no picture", fix)
    if output is None:
        if kind not in TREE_KINDS:
            raise typer.BadParameter("only a tree can be printed; add -o picture.svg", param_hint="--output")
        from bt_critters.drawing.terminal import tree_text

        # The default encoding of a pipe on Windows lacks the tree's lines.
        sys.stdout.buffer.write(f"{tree_text(_definition(file, leaves))}\n".encode())
    elif kind in TREE_KINDS:
        from bt_critters.drawing.tree_diagram import tree_dot

        definition = _definition(file, leaves)
        save_diagram(tree_dot(definition, layout=layout, theme=theme, legend=legend, brains=brains), output)
    elif kind == "brain":
        from bt_critters.brains.network_file import load_network
        from bt_critters.drawing.brain_diagram import brain_dot

        save_diagram(brain_dot(load_network(file), theme=THEMES[theme]), output)
    elif kind in ("actor-world", "saved-world"):
        from bt_critters.cli.run.actors import load_code
        from bt_critters.cli.user_code import reporting_user_errors
        from bt_critters.drawing.actor_diagram import actor_file_dot

        with reporting_user_errors(leaves):
            save_diagram(actor_file_dot(file, leaves and load_code(leaves), theme=THEMES[theme]), output)
    else:
        _check_output(file, output, PICTURE_FORMATS)
        from bt_critters.critters.world import CritterWorld
        from bt_critters.drawing.world_map import save_map

        options = world_options(seed=0, coordinates=coordinates, leaves=leaves)
        save_map(CritterWorld.load(file, **options), output)


def _check_output(file: Path, output: Path, formats: tuple[str, ...]) -> None:
    from bt_critters.drawing.render import format_of

    try:
        format_of(output, formats)
    except Error as error:
        raise typer.BadParameter(str(error), param_hint="--output") from None
    if output.resolve() == file.resolve():
        raise typer.BadParameter("the picture would replace the file that it shows", param_hint="--output")


def _definition(file: Path, leaves: Path | None) -> Definition:
    """The tree is read but not compiled, so it can be drawn while its leaves or variables are unfinished."""
    from bt_critters.language.reading import read_definition

    findings, kinds = Findings(), []
    if leaves:
        from bt_critters.cli.run.actors import load_code

        kinds = list(load_code(leaves).kinds.values())
    with findings.catching():
        definition = read_definition(read_source(file), findings, kinds)
    findings.raise_errors()
    for warning in findings.warnings:
        print(warning, file=sys.stderr)
    return definition
