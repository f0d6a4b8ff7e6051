"""`run` for a world of actors, described in YAML or saved."""

from __future__ import annotations

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from bt_critters.agents.code import Code
from bt_critters.agents.saving.json_values import Codec
from bt_critters.agents.tracing.showing import show
from bt_critters.base.errors import printable
from bt_critters.base.interrupts import on_first_interrupt
from bt_critters.cli.outputs import Outputs
from bt_critters.cli.progress import progress
from bt_critters.compiler.spare_loop import SpareLoop
from bt_critters.worlds.actor import Actor
from bt_critters.worlds.indefinite_world import IndefiniteWorld
from bt_critters.worlds.loading.loader import CachedLoader
from bt_critters.worlds.loading.world_file import DEFAULT_STEPS, load_world
from bt_critters.worlds.module import Module
from bt_critters.worlds.world import FiniteWorld, World

_MOST_ACTORS_LISTED = 20
_SECONDS_BETWEEN_LOOKS = 0.25


def run_actors(
    path: Path, code: Code | None, steps: int | None, seed: int | None, outputs: Outputs, as_json: bool
) -> None:
    """Without `steps`, a world runs to its end or on its timer. After Ctrl-C it is still shown and saved."""
    world = load_world(path, code, seed=seed)
    outputs.check()
    with SpareLoop() as loop:
        # Async leaves take real time, which a world on a timer already leaves them.
        is_timed = steps is None and isinstance(world, IndefiniteWorld)
        world.on("step_done", lambda _: loop.run_for(0 if is_timed else world.dt))
        _run(world, steps, code)
    outputs.write("--save", world.save)
    actors = world.actors
    waiting = Counter(f"{name} {why}" for actor in actors for name, why in actor.waiting.items())
    for reason, count in waiting.items():
        print(printable(f"warning: on {count:,} of the actors, {reason}"), file=sys.stderr)
    if as_json:
        summary = {"steps": world.step_count, "time": world.now, "seed": world.seed}
        described = summary | {"actors": [_describe(actor) for actor in actors]}
        print(json.dumps(Codec(encode_object=repr, keeps_numpy_types=False).encode(described, "the world")))
        return
    print(f"Steps: {world.step_count:,}. Seed: {world.seed}. Actors: {len(actors):,}.")
    for actor in actors[:_MOST_ACTORS_LISTED]:
        print(printable("\n".join([actor.label, *map(_line, actor.modules.values())])))
    if len(actors) > _MOST_ACTORS_LISTED:
        print(f"... and {len(actors) - _MOST_ACTORS_LISTED:,} more; --json lists them all")


def _run(world: World, steps: int | None, code: Code | None) -> None:
    if isinstance(code, CachedLoader):
        code.attach(world, _SECONDS_BETWEEN_LOOKS)
    if steps is None and isinstance(world, IndefiniteWorld):
        print("Running until Ctrl-C.", file=sys.stderr)
        world.start()
        return
    if steps is None:
        steps = max(0, world.steps - world.step_count) if isinstance(world, FiniteWorld) else DEFAULT_STEPS
    first = world.step_count
    with progress(steps) as advance, on_first_interrupt(world.stop):
        world.on("step_done", lambda _: advance(world.step_count - first))
        world.run(steps)


def _describe(actor: Actor) -> dict[str, Any]:
    modules = {name: _values(module) for name, module in actor.modules.items()}
    return {"id": actor.id, "name": actor.name, "modules": modules, "waiting": actor.waiting}


def _line(module: Module) -> str:
    values = ", ".join(f"{name} = {show(value)}" for name, value in _values(module).items())
    return f"  {module.name}: {module.why_waiting() or values}".rstrip(": ")


def _values(module: Module) -> dict[str, Any]:
    return {} if module.why_waiting() else module.summary()
