"""bt-critters demo"""

from __future__ import annotations

import gc
from pathlib import Path
from typing import Annotated

import typer

from bt_critters.base.collector import without_collection
from bt_critters.base.files import shipped
from bt_critters.cli.options import Seed, print_summary
from bt_critters.cli.outputs import Destination, Outputs


def command(
    steps: Annotated[int, typer.Option(min=0, help="How many steps.")] = 2_000, seed: Seed = 1
) -> None:
    """Run a small ecosystem, and draw one critter's tree in the working folder."""
    # Imports leave no garbage. Scanning what they make, now and again at exit, would be a tenth of the run.
    with without_collection():
        from bt_critters.agents.loading import load
        from bt_critters.cli.run.critters import advance
        from bt_critters.critters.world import CritterWorld

        gc.freeze()

    meadow, predator = (
        shipped("trees") / "worlds" / "meadow.txt",
        shipped("trees") / "critters" / "predator.yaml",
    )
    world = CritterWorld.load(meadow, seed=seed)
    advance(world, steps)
    print_summary(world)

    tree = load(predator)
    print(f"\nThe predators hunt by this tree:\n\n{tree}\n")
    pictures = {name: Destination(Path(name)) for name in ("demo-predator.svg", "demo-predator.png")}
    with Outputs(pictures) as outputs:
        for name in pictures:
            outputs.write(name, tree.draw)
    print("It is drawn in demo-predator.svg and demo-predator.png. Next, watch the world or start a tree:\n")
    print(f"  bt-critters run {meadow} --steps 5000 --chart chart.png --animation meadow.gif")
    print("  bt-critters new --help")
