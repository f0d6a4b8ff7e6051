"""bt-critters run"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from bt_critters.cli.critter_options import (
    AsJson,
    Coordinates,
    Leaves,
    Manna,
    Mutation,
    Seed,
    SettingsFile,
    world_options,
)

_OUTPUTS = "What a Critter World run can write"
_TREES_ONLY = {"dt", "first_values"}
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
    first_values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A plain tree's starting value. May be repeated."),
    ] = None,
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
    runner = _runner_for(file)
    if runner == "tree":
        from bt_critters.cli.run.tree import run_tree

        _allow_only(context, _TREES_ONLY, "a plain tree")
        run_tree(file, first_values or [], steps=steps, seed=seed, dt=dt, leaves=leaves, as_json=as_json)
    elif runner == "actors":
        from bt_critters.cli.run.actors import run_actors

        _allow_only(context, {"save"}, "a world of actors")
        run_actors(file, steps=steps, seed=seed, leaves=leaves, as_json=as_json, save=save)
    else:
        from bt_critters.cli.run.critters import run_critters
        from bt_critters.cli.run.outputs import Outputs

        _allow_only(context, context.params.keys() - _TREES_ONLY, "Critter World")
        outputs = Outputs(save, csv, chart, picture, animation, export, every, top)
        outputs.check(file)
        options = world_options(seed, manna, mutation, coordinates, settings, leaves)
        run_critters(file, options, steps, outputs, leaves, as_json)


def _runner_for(file: Path) -> str:
    from bt_critters.base.files import read_source
    from bt_critters.base.limits import MAX_SAVED_BYTES
    from bt_critters.language.file_kinds import kind_of, wrong_kind

    source = read_source(file, MAX_SAVED_BYTES)
    kind = kind_of(source)
    if kind in ("actor-world", "saved-world"):
        return "actors"
    if kind in ("critter", "critter-world", "saved-critter-world"):
        return "critters"
    if kind != "tree":
        raise wrong_kind(source, kind, "something to run")
    return "tree"


def _allow_only(context: typer.Context, names: set[str], what: str) -> None:
    """An option that would be ignored is a mistake: the user may be waiting for its file."""
    for option in context.command.params:
        is_given = context.params[str(option.name)] not in (option.default, (), [])
        if is_given and option.name not in names | _EVERY_KIND:
            raise typer.BadParameter(
                f"it does not apply to {what}", param_hint="/".join(option.opts + option.secondary_opts)
            )
