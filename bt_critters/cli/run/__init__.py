"""bt-critters run"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bt_critters.cli.options import (
    AsJson,
    Coordinates,
    Leaves,
    Manna,
    Mutation,
    Seed,
    SettingsFile,
    world_options,
)
from bt_critters.cli.outputs import PICTURES, Destination, Outputs, is_stored

_OUTPUTS = "What a Critter World run can write"
_ACTORS = "a world of actors", "save"
_CRITTERS = (
    "Critter World",
    "save manna mutation coordinates settings csv chart every picture animation export top",
)
_OWN_OPTIONS = {
    "tree": ("a plain tree", "main search written_for dt writes events explain"),
    **dict.fromkeys(("actor-world", "saved-world"), _ACTORS),
    **dict.fromkeys(("critter", "critter-world", "saved-critter-world"), _CRITTERS),
}
_EVERY_KIND = {"file", "steps", "seed", "leaves", "as_json"}


def _output(name: str, metavar: str, help: str) -> object:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=_OUTPUTS)


def command(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A world, a saved world, a critter or a tree.")],
    steps: Annotated[int | None, typer.Option(min=0, help="How many steps; 1,000 in Critter World.")] = None,
    seed: Seed = None,
    leaves: Leaves = None,
    as_json: AsJson = False,
    dt: Annotated[float | None, typer.Option(min=0, help="How long each tick of a plain tree takes.")] = None,
    writes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME=VALUE",
            help="Set a plain tree's variable or stand-in. With `5: ` first, before tick 5. May be repeated.",
        ),
    ] = None,
    events: Annotated[
        list[str] | None,
        typer.Option("--send", metavar="EVENT", help="Send a plain tree an event, timed as for --set."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Say why, for each tick that is listed.")
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Save the world at the end; run that to resume.")
    ] = None,
    manna: Manna = None,
    mutation: Mutation = None,
    coordinates: Coordinates = None,
    settings: SettingsFile = None,
    csv: Annotated[
        Path | None, _output("--csv", "FILE", "Population, energy, births and deaths of each species.")
    ] = None,
    chart: Annotated[
        Path | None, _output("--chart", "FILE", "The same as a chart: .svg, .png or .pdf.")
    ] = None,
    every: Annotated[
        int | None, typer.Option(min=1, help="Steps between samples for those two.", rich_help_panel=_OUTPUTS)
    ] = None,
    picture: Annotated[
        Path | None, _output("--map", "FILE", "The map at the end: .svg, .png or .pdf.")
    ] = None,
    animation: Annotated[Path | None, _output("--animation", "FILE.gif", "The map over the run.")] = None,
    export: Annotated[
        Path | None, _output("--export", "FOLDER", "The commonest evolved programs, with diffs.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="How many to export.", rich_help_panel=_OUTPUTS)] = 5,
) -> None:
    """Run a world, a critter or a tree."""
    from bt_critters.base.files import read_source
    from bt_critters.base.limits import MAX_SAVED_BYTES
    from bt_critters.cli.user_code import load_code, reporting_user_errors
    from bt_critters.language.file_kinds import kind_of, wrong_kind

    kind = kind_of(source := read_source(file, MAX_SAVED_BYTES))
    if kind not in _OWN_OPTIONS:
        raise wrong_kind(source, kind, "something to run")
    _allow_only(context, *_OWN_OPTIONS[kind])
    is_a_save = is_stored("saved-world", "saved-critter-world")
    destinations = {
        "--save": Destination(save, [".json"], lambda path: path.samefile(file) and is_a_save(path)),
        "--csv": Destination(csv, [".csv"]),
        "--export": Destination(export, is_folder=True),
        "--map": Destination(picture, PICTURES),
        "--chart": Destination(chart, PICTURES),
        "--animation": Destination(animation, [".gif"]),
    }
    with Outputs(destinations, [file, leaves, settings]) as outputs, reporting_user_errors(leaves):
        if kind == "tree":
            from bt_critters.cli.run.tree import run_tree

            run_tree(file, load_code(leaves), writes or [], events or [], steps, seed, dt, as_json, explain)
        elif _OWN_OPTIONS[kind] is _ACTORS:
            from bt_critters.cli.run.actors import run_actors

            run_actors(file, load_code(leaves), steps, seed, outputs, as_json)
        else:
            from bt_critters.cli.run.critters import run_critters

            options = world_options(seed, manna, mutation, coordinates, settings, leaves)
            run_critters(file, options, steps, outputs, every, top, as_json)


def _allow_only(context: typer.Context, what: str, names: str) -> None:
    """An option that would be ignored is a mistake: the user may be waiting for its file."""
    for option in context.command.params:
        is_given = context.params[str(option.name)] not in (option.default, (), [])
        if is_given and option.name not in {*names.split(), *_EVERY_KIND}:
            raise typer.BadParameter(
                f"it does not apply to {what}", param_hint="/".join(option.opts + option.secondary_opts)
            )
