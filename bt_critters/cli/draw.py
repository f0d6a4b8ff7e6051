"""`bt-critters draw`: a picture of whatever a file holds."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bt_critters.base.errors import Findings
from bt_critters.base.files import read_source
from bt_critters.base.limits import MAX_SAVED_BYTES
from bt_critters.cli.options import Coordinates, Leaves, world_options
from bt_critters.cli.outputs import DIAGRAMS, PICTURES, Destination, Outputs

if TYPE_CHECKING:
    from bt_critters.language.nodes import Definition

_ACTORS = ("actor-world", "saved-world")
_MAPS = ("critter-world", "saved-critter-world")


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
    fold: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Hide what is under this node or subtree. May be repeated."),
    ] = None,
    subtrees_once: Annotated[
        bool, typer.Option("--subtrees-once", help="Draw a repeated subtree only at its first use.")
    ] = False,
    brains: Annotated[bool, typer.Option("--brains", help="Show the network of each brain node.")] = False,
    coordinates: Coordinates = None,
    leaves: Leaves = None,
) -> None:
    """Draw a tree, a critter, a world or a brain."""
    from bt_critters.cli.user_code import load_code, reporting_user_errors
    from bt_critters.language.file_kinds import TREE_KINDS, kind_of, wrong_kind

    source = read_source(file, MAX_SAVED_BYTES)
    kind = kind_of(source)
    if kind not in (*TREE_KINDS, *_MAPS, *_ACTORS, "brain"):
        raise wrong_kind(source, kind, "a tree, a critter, a world or a brain")
    if output is None:
        if kind not in TREE_KINDS:
            raise typer.BadParameter("only a tree can be printed; add -o picture.svg", param_hint="--output")
        from bt_critters.drawing.terminal import tree_text

        text = tree_text(_definition(file, leaves), folded=fold or (), subtrees_once=subtrees_once)
        # The default encoding of a pipe on Windows lacks the tree's lines.
        sys.stdout.buffer.write(f"{text}\n".encode())
        return
    from bt_critters.drawing.render import save_diagram
    from bt_critters.drawing.style import THEMES

    destination = Destination(output, PICTURES if kind in _MAPS else DIAGRAMS)
    with Outputs({"--output": destination}, [file]) as outputs, reporting_user_errors(leaves):
        if kind in TREE_KINDS:
            from bt_critters.drawing.tree_diagram import tree_dot

            dot = tree_dot(
                _definition(file, leaves),
                layout=layout,
                theme=theme,
                legend=legend,
                folded=fold or (),
                subtrees_once=subtrees_once,
                brains=brains,
            )
        elif kind == "brain":
            from bt_critters.brains.network_file import load_network
            from bt_critters.drawing.brain_diagram import brain_dot

            dot = brain_dot(load_network(file), theme=THEMES[theme])
        elif kind in _ACTORS:
            from bt_critters.drawing.actor_diagram import actor_file_dot

            dot = actor_file_dot(file, load_code(leaves), theme=THEMES[theme])
        else:
            from bt_critters.critters.world import CritterWorld
            from bt_critters.drawing.world_map import save_map

            world = CritterWorld.load(file, **world_options(seed=0, coordinates=coordinates, leaves=leaves))
        outputs.check()
        outputs.write("--output", partial(save_map, world) if kind in _MAPS else partial(save_diagram, dot))


def _definition(file: Path, leaves: Path | None) -> Definition:
    """The tree is read but not compiled, so it can be drawn while its leaves or variables are unfinished."""
    from bt_critters.cli.user_code import kinds_in, load_code
    from bt_critters.language.libraries import is_library, side_by_side
    from bt_critters.language.reading import read_definition, xml_choices
    from bt_critters.language.yaml.reader import read_yaml_tree

    findings, source, kinds = Findings(), read_source(file), kinds_in(load_code(leaves))
    with findings.catching():
        if is_library(source) and not xml_choices.get().main:
            definition = side_by_side(read_yaml_tree(source, findings, kinds, library=True))
        else:
            definition = read_definition(source, findings, kinds)
    findings.raise_errors()
    for warning in findings.warnings:
        print(warning, file=sys.stderr)
    return definition
