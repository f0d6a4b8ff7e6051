"""An experiment: what evolves, how it is scored, and for how long."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

from bt_critters.agents.code import as_code, gather
from bt_critters.agents.loading import load
from bt_critters.base import extensions
from bt_critters.base.errors import FileError, Source, suggest
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.brains.brain import neuron_classes
from bt_critters.brains.evolution.experiment_file import ExperimentFile, WorldScore
from bt_critters.brains.evolution.fitness import DoublePoleFitness, ExamplesFitness, Fitness, PythonFitness
from bt_critters.brains.evolution.subjects import BrainSubject, Subject, TreeSubject, brains_in, with_brain
from bt_critters.brains.genetics import Mutation
from bt_critters.brains.neat import Selection
from bt_critters.brains.neat_python import is_unnamed
from bt_critters.brains.network import Network, Neuron
from bt_critters.brains.network_file import UNNAMED, load_network, read_parts
from bt_critters.brains.neurons import ACTIVATIONS
from bt_critters.language.nodes import Definition

_OUTPUT = Neuron("steep_sigmoid")
# A critter takes its highest output, and a sigmoid's flat ends would only make ties.
_CRITTER_OUTPUT = Neuron("identity")
_EPISODE_STEPS = 10_000


@dataclass(frozen=True)
class Experiment:
    """Made by `load_experiment`. One can resume another's run if they have the same `fingerprint`."""

    name: str
    subject: Subject
    fitness: Fitness
    fingerprint: str
    code: Mapping[str, Any] | None
    trials: int
    population: int
    generations: int
    target: float | None
    seed: int
    selection: Selection
    tree_file: Path | None

    @property
    def evolves_brain(self) -> bool:
        return isinstance(self.subject, BrainSubject)


def load_experiment(
    source: PathLike | Mapping[str, Any], code: object = None, *, start: PathLike | None = None
) -> Experiment:
    """Load an experiment file, or a mapping with the same keys, in which `fitness` may be a function.

    `code` is a module or mapping with the fitness function, leaves and neurons. `start` is a brain file.
    """
    members = code if isinstance(code, dict) else gather(code)
    if not isinstance(source, Mapping):
        return _read(ExperimentFile(read_source(source), members, Path(source).stem), start)
    data = dict(source)
    if callable(data.get("fitness")):
        members = {**(members or {}), "fitness": data["fitness"]}
        data["fitness"] = {"python": "fitness"}
    text = json.dumps(data, default=_as_data, ensure_ascii=False)
    return _read(ExperimentFile(source_from_text(text, "<experiment>"), members, "brain"), start)


def check_experiment(file: PathLike | Source, code: object = None) -> None:
    """Raise the faults in an experiment. Without `code`, what it would hold is taken on trust."""
    source = file if isinstance(file, Source) else read_source(file)
    _read(ExperimentFile(source, gather(code), Path(source.name).stem, trusting=code is None), None)


def _as_data(value: Any) -> Any:
    """NumPy's arrays and numbers as Python's, and paths as text."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _read(file: ExperimentFile, start: PathLike | None) -> Experiment:
    subject, fitness = _read_fitness(file, _read_subject(file, start))
    return Experiment(
        name=file.name,
        subject=subject,
        fitness=fitness,
        fingerprint=file.fingerprint,
        code=file.code,
        trials=file.keys.fitness.trials,
        population=file.keys.population,
        generations=file.keys.generations,
        target=file.keys.target,
        seed=file.keys.seed,
        selection=Selection(**file.keys.selection.model_dump()),
        tree_file=next((file.path(name) for name in (file.keys.tree, file.keys.tune) if name), None),
    )


def _read_subject(file: ExperimentFile, start: PathLike | None) -> Subject:
    """`start` is a brain file that overrides the experiment's own."""
    if not file.keys.tune:
        return _brain_subject(file, start or (file.keys.start and file.path(file.keys.start, "start")))
    file.refuse_beside("tune", "inputs", "outputs", "start", "tree", "recurrent", "activations", "mutation")
    if start is not None:
        raise FileError(file.at("tune"), "this experiment tunes a tree, not a brain", "leave out --start")
    subject = TreeSubject(load(file.path(file.keys.tune, "tune"), file.leaves).definition)
    if not subject.tunables:
        fix = "mark numbers in it as tunable(value, lowest, highest)"
        raise FileError(file.at("tune"), "this tree has nothing to tune", fix)
    return subject


def _brain_subject(file: ExperimentFile, start: PathLike | None) -> BrainSubject:
    keys, tree, first = file.keys, None, None
    if keys.tree:
        file.refuse_beside("tree", "inputs", "outputs")
        tree = load(file.path(keys.tree, "tree"), file.leaves).definition
        first = _only_brain(file, tree)
    elif keys.outputs is not None:
        first = read_parts(file.document, file.name, _CRITTER_OUTPUT if file.scoring == "world" else _OUTPUT)
    if start:
        saved = load_network(start)
        first = _in_place_of(first, saved) if first else saved
    first = first or _brain_for_environment(file)
    if not file.trusting:
        _check_activations(file, first)
    mutation = Mutation(
        **keys.mutation.model_dump(), activations=tuple(keys.activations), recurrent=keys.recurrent
    )
    return BrainSubject(first, mutation, tree and with_brain(tree, first))


def _only_brain(file: ExperimentFile, tree: Definition) -> Network:
    brains = brains_in(tree)
    if len(brains) != 1:
        message = f"this tree has {len(brains)} brains, and an experiment evolves one"
        raise FileError(file.at("tree"), message, "give it one `brain` node, or use `tune`")
    # One written in place has no name of its own, and its champion's picture needs a title.
    return replace(brains[0], name=tree.name) if brains[0].name == UNNAMED else brains[0]


def _in_place_of(wanted: Network, saved: Network) -> Network:
    """A neat-python export has no names, so it takes the experiment's, in order."""
    if is_unnamed(saved) and saved.shape == wanted.shape:
        names = dict(zip((*saved.inputs, *saved.outputs), (*wanted.inputs, *wanted.outputs), strict=True))
        if not set(names.values()) & set(saved.hidden):
            return replace(saved.renamed(names), inputs=wanted.inputs)
    if saved.interface != wanted.interface:
        fix = f"give it the inputs {', '.join(wanted.inputs)} and the outputs {', '.join(wanted.outputs)}"
        raise FileError(saved.position, "this brain's inputs or outputs are not the experiment's", fix)
    return saved


def _brain_for_environment(file: ExperimentFile) -> Network:
    if file.scoring != "gymnasium" or file.keys.inputs is not None:
        fix = "add `inputs` and `outputs`, or `start`, `tree` or `tune`"
        raise FileError(file.document.position, "this experiment does not say what evolves", fix)
    inputs, outputs = _gymnasium_sizes(file)
    names = [f"observation_{place}" for place in range(inputs)]
    neurons = {f"action_{place}": _OUTPUT for place in range(outputs)}
    return Network(file.name, {name: name for name in names}, tuple(neurons), neurons, {})


def _check_activations(file: ExperimentFile, first: Network) -> None:
    neuron_classes(first.all_alive(), file.code)
    offered = [*ACTIVATIONS, *as_code(file.code).neurons]
    for place, name in enumerate(file.keys.activations):
        if name not in offered:
            raise FileError(
                file.at("activations", place), f"unknown activation `{name}`", suggest(name, offered)
            )


def _read_fitness(file: ExperimentFile, subject: Subject) -> tuple[Subject, Fitness]:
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


def _gymnasium_sizes(file: ExperimentFile) -> tuple[int, int]:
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
    _require_sizes(file, brain, *_gymnasium_sizes(file))
    from bt_critters.brains.evolution.gymnasium_fitness import GymnasiumFitness

    keys = file.keys.fitness
    return GymnasiumFitness(keys.gymnasium, keys.steps or _EPISODE_STEPS, file.code)


def _require_sizes(file: ExperimentFile, brain: Network, inputs: int, outputs: int) -> None:
    if brain.shape != (inputs, outputs):
        given = f"{len(brain.inputs)} and {len(brain.outputs)}"
        message = f"this needs {inputs} inputs and {outputs} outputs, not {given}"
        raise FileError(file.at("fitness", file.scoring), message, "correct `inputs` and `outputs`")
