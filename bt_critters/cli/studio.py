"""`bt-critters studio`."""

from __future__ import annotations

import os
from contextlib import closing, suppress
from pathlib import Path
from threading import Event
from typing import Annotated

import typer

from bt_critters.cli.options import Leaves, Mutation, Seed
from bt_critters.language.file_kinds import stored_kind

FIRST_SPEED = 10
# The meadow starts from a few founders, and takes this many steps to fill.
DEMO_HEAD_START = 600


def command(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A world, a critter, a tree, templates, a recording, or a folder to start in.",
            show_default="a demo",
        ),
    ] = None,
    leaves: Leaves = None,
    seed: Seed = None,
    mutation: Mutation = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            help="Where the studio may read and write.", show_default="FILE's", exists=True, file_okay=False
        ),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 0,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Whether to open a browser.")
    ] = True,
) -> None:
    """Watch a world or a tree in the browser, rewind it, and build or edit it live."""
    from bt_critters.agents.recording.log_file import is_flight_log
    from bt_critters.base.files import read_source, shipped
    from bt_critters.cli.user_code import import_file, reporting_user_errors
    from bt_critters.critters.loading import Options
    from bt_critters.studio.folder import Folder
    from bt_critters.studio.opening import flight, nothing, open_or_repair, open_subject
    from bt_critters.studio.recordings import MAX_RECORDING_BYTES, read_recording, replay_page
    from bt_critters.studio.server import Server, replay_routes
    from bt_critters.studio.session import Session
    from bt_critters.studio.watching import Studio, announce

    path = file or shipped("trees") / "worlds" / "meadow.txt"
    is_folder = os.path.isdir(path)  # noqa: PTH112
    source = None if is_folder or is_flight_log(path) else read_source(path, MAX_RECORDING_BYTES)
    if source and stored_kind(source.text) == "recording":
        server = Server(replay_routes(replay_page(read_recording(source))), host, port)
        with closing(server), suppress(KeyboardInterrupt):
            announce(server.url, browser)
            while not Event().wait(1):
                pass
        return
    home = Folder(folder or ("." if file is None else file if is_folder else file.resolve().parent))
    options = Options(seed=seed, mutation=mutation, leaves=leaves and import_file(leaves))
    with reporting_user_errors(leaves), home.reading():
        if source is None:
            subject = nothing(path.resolve().name) if is_folder else flight(path)
        else:
            subject = open_or_repair(source, options, home) if browser else open_subject(source, options)
        if subject.problem:
            typer.echo(subject.problem, err=True)
        for _ in range(0 if file else DEMO_HEAD_START):
            subject.step()
            subject.record()
        session = Session(subject, is_hosted=False, running=file is None, speed=FIRST_SPEED)
    with Studio(session, home, host, port, options) as studio, suppress(KeyboardInterrupt):
        announce(studio.url, browser)
        studio.drive()
