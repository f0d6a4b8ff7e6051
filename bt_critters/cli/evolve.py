"""`bt-critters evolve`."""

from __future__ import annotations

import json
import os
import sys
from contextlib import nullcontext
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from bt_critters.base.errors import printable
from bt_critters.base.files import read_source, shipped, write_atomically
from bt_critters.base.numbers import counted
from bt_critters.cli.options import AsJson
from bt_critters.cli.outputs import PICTURES, Destination, Outputs, is_stored
from bt_critters.cli.progress import INTERRUPTED, progress

if TYPE_CHECKING:
    from bt_critters.brains.evolution.experiment import Experiment
    from bt_critters.brains.evolution.run import EvolutionRun

_CHECKPOINT = ".checkpoint.json"


def command(
    file: Annotated[
        Path, typer.Argument(help="An experiment file, or a shipped one: xor, double_pole or forager.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="The champion's file. The default is a new one here.")
    ] = None,
    code: Annotated[
        Path | None,
        Option("--code", "--leaves", help="Python with the fitness function, leaves and neurons."),
    ] = None,
    seed: Annotated[int | None, Option(help="Use this seed, not the file's.")] = None,
    generations: Annotated[int | None, Option(min=1, help="Stop after this many in all.")] = None,
    start: Annotated[Path | None, Option(help="Evolve further from this brain file.")] = None,
    resume: Annotated[Path | None, Option(help="Carry on from this checkpoint.")] = None,
    checkpoint: Annotated[Path | None, Option(help="The default is beside the champion.")] = None,
    chart: Annotated[Path | None, Option(help="Fitness and species, as svg, png or pdf.")] = None,
    workers: Annotated[int | None, Option(min=1, help="Processes. The default is one for each core.")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler to run on.")] = None,
    as_json: AsJson = False,
) -> None:
    """Evolve a brain with NEAT, or tune the numbers in a tree."""
    from bt_critters.brains.evolution.experiment import load_experiment
    from bt_critters.brains.evolution.fitness import FitnessError
    from bt_critters.cli.user_code import WorkerCode
    from bt_critters.language.file_kinds import kind_of

    if not file.exists() and (ours := shipped("neural") / f"{file}.yaml").is_file():
        file = ours
    output = output or _default_output(file, resume)
    checkpoint = checkpoint or resume or output.with_name(output.stem + _CHECKPOINT)
    chart = chart or output.with_name(f"{output.stem}.chart.svg")
    failed = output.with_name(f"{output.stem}.failed.yaml")
    experiment: Experiment | None = None
    is_in_place = False

    def holds_only_what_evolves(path: Path) -> bool:
        """The champion may take the place of the brain, or the tuned tree, that the run starts from."""
        nonlocal is_in_place
        if experiment and experiment.evolves_brain:
            is_in_place = path.suffix != ".py" and kind_of(read_source(path)) == "brain"
        elif experiment:
            is_in_place = path.samefile(experiment.tree_file or "")
        return is_in_place

    destinations = {
        "--output": Destination(output, may_replace=holds_only_what_evolves),
        "--chart": Destination(chart, PICTURES),
        "--checkpoint": Destination(checkpoint, may_replace=is_stored("checkpoint")),
        "a failed genome": Destination(failed),
    }
    with Outputs(destinations, [file, code, resume]) as outputs:
        experiment = load_experiment(file, code and WorkerCode(code), start=start)
        outputs.check()
        options = {"seed": seed, "checkpoint": checkpoint, "resume": resume, "workers": workers}
        try:
            run = _evolve(experiment, generations, scheduler, outputs, options)
        except FitnessError as error:
            outputs.write("a failed genome", partial(write_atomically, content=error.genome_text))
            error.add_note(f"That genome is in {failed}. Correct the fault, then add: --resume {checkpoint}")
            raise
        except KeyboardInterrupt:
            print(f"Stopped. To carry on, add: --resume {checkpoint}", file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None
    _print_result(run, {"champion": output, "chart": chart, "checkpoint": checkpoint}, as_json)
    if not as_json and experiment.evolves_brain and experiment.tree_file and not is_in_place:
        # On Windows, no relative path leads to another drive.
        folder, whole = experiment.tree_file.parent.resolve(), output.resolve()
        written = os.path.relpath(whole, folder) if whole.drive == folder.drive else whole
        print(printable(f"To use it, write `brain: {written}` in {experiment.tree_file}."))


def _evolve(
    experiment: Experiment,
    generations: int | None,
    scheduler: str | None,
    outputs: Outputs,
    options: dict[str, Any],
) -> EvolutionRun:
    """The champion so far and its chart are written however the run ends."""
    from bt_critters.base.workers import open_executor
    from bt_critters.brains.evolution.run import evolve

    latest: EvolutionRun | None = None

    def report(run: EvolutionRun) -> None:
        nonlocal latest
        latest = run
        advance(run.generations, f"fitness {run.fitness:.6g}, {len(run.history[-1].species)} species")

    try:
        with (
            open_executor(scheduler=scheduler) if scheduler else nullcontext() as executor,
            progress(generations or experiment.generations, "generations") as advance,
        ):
            latest = evolve(
                experiment, generations=generations, executor=executor, on_generation=report, **options
            )
            return latest
    finally:
        if latest is not None:
            outputs.write("--output", latest.save_champion)
            outputs.write("--chart", latest.save_chart)


def _default_output(file: Path, resume: Path | None) -> Path:
    """The champion of the run being resumed, or else a name that overwrites nothing."""
    if resume is not None and resume.name.endswith(_CHECKPOINT):
        return resume.with_name(resume.name.removesuffix(_CHECKPOINT) + ".yaml")
    stems = (f"{file.stem}-champion" + f"-{number}" * (number > 1) for number in count(1))
    stem = next(
        stem for stem in stems if not any(Path(stem + end).exists() for end in (".yaml", _CHECKPOINT))
    )
    return Path(f"{stem}.yaml")


def _print_result(run: EvolutionRun, files: dict[str, Path], as_json: bool) -> None:
    if as_json:
        figures = {name: getattr(run, name) for name in ("solved", "fitness", "generations", "evaluations")}
        print(json.dumps(figures | {name: str(path) for name, path in files.items()}))
        return
    effort = f"{counted(run.generations, 'generation')} ({run.evaluations:,} evaluations)"
    verdict = "" if run.experiment.target is None else "Solved. " if run.solved else "Short of the target. "
    print(f"{verdict}Fitness {run.fitness:.6g} after {effort}.")
    for name, path in files.items():
        print(printable(f"{name}: {path}"))
