"""Works out from an experiment file what evolves."""

from __future__ import annotations

from dataclasses import replace

from bt_critters.agents.code import as_code
from bt_critters.agents.loading import load
from bt_critters.base.errors import FileError, suggest
from bt_critters.base.files import PathLike
from bt_critters.brains.brain import neuron_classes
from bt_critters.brains.evolution.experiment_file import ExperimentFile
from bt_critters.brains.evolution.fitness_reader import gymnasium_sizes
from bt_critters.brains.evolution.rewriting import brains_in, with_brain
from bt_critters.brains.evolution.subjects import BrainSubject, Subject, TreeSubject
from bt_critters.brains.genetics import Mutation
from bt_critters.brains.neat_python import is_unnamed
from bt_critters.brains.network import Network, Neuron
from bt_critters.brains.network_file import UNNAMED, load_network, read_parts
from bt_critters.brains.neurons import ACTIVATIONS
from bt_critters.language.nodes import Definition

_OUTPUT = Neuron("steep_sigmoid")
# A critter takes its highest output, and a sigmoid's flat ends would only make ties.
_CRITTER_OUTPUT = Neuron("identity")


def read_subject(file: ExperimentFile, start: PathLike | None) -> Subject:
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
    inputs, outputs = gymnasium_sizes(file)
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
