"""`bt-critters evolve`."""

from __future__ import annotations

import json
import os
import sys
from contextlib import nullcontext
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bt_critters.base.errors import Error, printable
from bt_critters.base.files import read_source, reading_through, shipped, write_atomically
from bt_critters.base.numbers import counted

if TYPE_CHECKING:
    from bt_critters.brains.evolution.experiment import Experiment
    from bt_critters.brains.evolution.run import Run

_CHECKPOINT = ".checkpoint.json"
_INTERRUPTED = 130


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
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Evolve a brain with NEAT, or tune the numbers in a tree."""
    from bt_critters.base.workers import open_executor
    from bt_critters.brains.evolution.experiment import load_experiment
    from bt_critters.brains.evolution.run import evolve
    from bt_critters.brains.evolution.scoring import FitnessError
    from bt_critters.cli.progress import progress
    from bt_critters.cli.worker_code import WorkerCode

    if not file.exists() and (ours := shipped("neural") / f"{file}.yaml").is_file():
        file = ours
    output = output or _default_output(file, resume)
    checkpoint = checkpoint or resume or output.with_name(output.stem + _CHECKPOINT)
    chart = chart or output.with_name(f"{output.stem}.chart.svg")
    _check_paths(file, output, checkpoint, chart)
    sources = [code] if code else []
    with reading_through(sources.append):
        experiment = load_experiment(file, code and WorkerCode(code), start=start)
    is_source = output.resolve() in {path.resolve() for path in sources}
    if is_source and not _may_replace(output, experiment):
        message = f"the experiment needs {output}, and the champion would replace it; name a new file"
        raise typer.BadParameter(message, param_hint="--output")
    latest: Run | None = None
    try:
        with (
            open_executor(scheduler=scheduler) if scheduler else nullcontext() as executor,
            progress(generations or experiment.generations, "generations") as advance,
        ):

            def report(run: Run) -> None:
                nonlocal latest
                latest = run
                advance(run.generations, f"fitness {run.fitness:.6g}, {len(run.history[-1].species)} species")

            latest = evolve(
                experiment,
                seed=seed,
                generations=generations,
                checkpoint=checkpoint,
                resume=resume,
                workers=workers,
                executor=executor,
                on_generation=report,
            )
    except FitnessError as error:
        failed = output.with_name(f"{output.stem}.failed.yaml")
        write_atomically(failed, error.genome_text)
        error.add_note(f"That genome is in {failed}. Correct the fault, then add: --resume {checkpoint}")
        raise
    except KeyboardInterrupt:
        print(f"Stopped. To carry on, add: --resume {checkpoint}", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None
    finally:
        if latest is not None:
            latest.save_champion(output)
            latest.save_chart(chart)
    _print_result(latest, {"champion": output, "chart": chart, "checkpoint": checkpoint}, as_json)
    if not as_json and experiment.evolves_brain and experiment.tree_file and not is_source:
        written = os.path.relpath(output, experiment.tree_file.parent)
        print(printable(f"To use it, write `brain: {written}` in {experiment.tree_file}."))


def _default_output(file: Path, resume: Path | None) -> Path:
    """The champion of the run being resumed, or else a name that overwrites nothing."""
    if resume is not None and resume.name.endswith(_CHECKPOINT):
        return resume.with_name(resume.name.removesuffix(_CHECKPOINT) + ".yaml")
    stems = (f"{file.stem}-champion" + f"-{number}" * (number > 1) for number in count(1))
    stem = next(
        stem for stem in stems if not any(Path(stem + end).exists() for end in (".yaml", _CHECKPOINT))
    )
    return Path(f"{stem}.yaml")


def _check_paths(file: Path, output: Path, checkpoint: Path, chart: Path) -> None:
    from bt_critters.drawing.render import PICTURE_FORMATS, format_of

    try:
        format_of(chart, PICTURE_FORMATS)
    except Error as error:
        raise typer.BadParameter(str(error), param_hint="--chart") from None
    if len({path.resolve() for path in (file, output, checkpoint, chart)}) < 4:
        raise typer.BadParameter("the experiment, champion, checkpoint and chart need a file each")
    for path in (output, chart):
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise typer.BadParameter(f"{path} must name a file, in a folder that exists")


def _may_replace(source: Path, experiment: Experiment) -> bool:
    """Whether a file that the experiment reads holds only what evolves, so that no other work is lost."""
    from bt_critters.language.file_kinds import kind_of

    if experiment.evolves_brain:
        return source.suffix != ".py" and kind_of(read_source(source)) == "brain"
    return source.samefile(experiment.tree_file or "")


def _print_result(run: Run, files: dict[str, Path], as_json: bool) -> None:
    if as_json:
        figures = {name: getattr(run, name) for name in ("solved", "fitness", "generations", "evaluations")}
        print(json.dumps(figures | {name: str(path) for name, path in files.items()}))
        return
    effort = f"{counted(run.generations, 'generation')} ({run.evaluations:,} evaluations)"
    verdict = "" if run.experiment.target is None else "Solved. " if run.solved else "Short of the target. "
    print(f"{verdict}Fitness {run.fitness:.6g} after {effort}.")
    for name, path in files.items():
        print(printable(f"{name}: {path}"))
