"""Works out from an experiment file how its candidates are scored."""

from __future__ import annotations

from importlib.util import find_spec
from typing import get_args

from bt_critters.base import extensions
from bt_critters.base.errors import FileError, suggest
from bt_critters.brains.evolution.experiment_file import ExperimentFile, WorldScore
from bt_critters.brains.evolution.fitness import DoublePoleFitness, ExamplesFitness, Fitness, PythonFitness
from bt_critters.brains.evolution.subjects import BrainSubject, Subject
from bt_critters.brains.network import Network

_EPISODE_STEPS = 10_000


def read_fitness(file: ExperimentFile, subject: Subject) -> tuple[Subject, Fitness]:
    """The subject comes back too, because a brain that is scored in a world is given a critter to steer."""
    if file.scoring == "world":
        return extensions.installed.world_fitness(file, subject)
    if file.scoring == "python":
        return subject, _python(file)
    if not isinstance(subject, BrainSubject) or subject.tree:
        fix = "score a tree with `python` or `world`"
        raise FileError(file.at("fitness", file.scoring), f"`{file.scoring}` needs a brain alone", fix)
    read = {"examples": _examples, "task": _double_pole, "gymnasium": _gymnasium}[file.scoring]
    return subject, read(file, subject.first)


def gymnasium_sizes(file: ExperimentFile) -> tuple[int, int]:
    """How many inputs and outputs the experiment's environment needs."""
    position = file.at("fitness", "gymnasium")
    if find_spec("gymnasium") is None:
        raise FileError(position, "Gymnasium is not installed", "pip install 'bt-critters[rl]'")
    from bt_critters.brains.evolution.gymnasium_fitness import sizes_of

    return sizes_of(file.keys.fitness.gymnasium, position)


def _python(file: ExperimentFile) -> Fitness:
    name, code = file.keys.fitness.python, file.code or {}
    if not file.trusting and not callable(code.get(name)):
        fix = suggest(name, code, "pass the Python file that defines it, with --code FILE.py")
        if name == "world" or name in get_args(WorldScore):
            score = "food" if name == "world" else name
            fix += f"; for Critter World, write `fitness: {{world: {{}}, score: {score}}}`"
        raise FileError(file.at("fitness", "python"), f"there is no function `{name}`", fix)
    return PythonFitness(name, code)


def _examples(file: ExperimentFile, brain: Network) -> Fitness:
    rows, (inputs, outputs) = file.keys.fitness.examples, brain.shape
    for place, row in enumerate(rows):
        if len(row) != inputs + outputs:
            fix = f"give {inputs} for the inputs, then {outputs} for the outputs"
            raise FileError(file.at("fitness", "examples", place), f"this row has {len(row)} numbers", fix)
    return ExamplesFitness([(row[:inputs], row[inputs:]) for row in rows], file.code)


def _double_pole(file: ExperimentFile, brain: Network) -> Fitness:
    _require_sizes(file, brain, 6, 1)
    return DoublePoleFitness()


def _gymnasium(file: ExperimentFile, brain: Network) -> Fitness:
    _require_sizes(file, brain, *gymnasium_sizes(file))
    from bt_critters.brains.evolution.gymnasium_fitness import GymnasiumFitness

    keys = file.keys.fitness
    return GymnasiumFitness(keys.gymnasium, keys.steps or _EPISODE_STEPS, file.code)


def _require_sizes(file: ExperimentFile, brain: Network, inputs: int, outputs: int) -> None:
    if brain.shape != (inputs, outputs):
        given = f"{len(brain.inputs)} and {len(brain.outputs)}"
        message = f"this needs {inputs} inputs and {outputs} outputs, not {given}"
        raise FileError(file.at("fitness", file.scoring), message, "correct `inputs` and `outputs`")
