"""An experiment: what evolves, how it is scored, and for how long."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bt_critters.base import documents
from bt_critters.base.errors import Error, FileError, Position, Source, suggest
from bt_critters.base.files import PathLike, read_source, source_from_text
from bt_critters.base.validation import locate, validate
from bt_critters.evolution.experiment_file import FITNESS_OPTIONS, RandomWorld, read_keys
from bt_critters.evolution.fitness import DoublePoleFitness, ExamplesFitness, Fitness, PythonFitness
from bt_critters.evolution.rewriting import brains_in, with_brain
from bt_critters.evolution.subjects import BrainSubject, Subject, TreeSubject
from bt_critters.model.nodes import Definition
from bt_critters.neural.brain import neuron_classes
from bt_critters.neural.genetics import Mutation
from bt_critters.neural.neat import Selection
from bt_critters.neural.network import Network, Neuron
from bt_critters.neural.network_file import load_network, read_parts
from bt_critters.neural.neurons import ACTIVATIONS, gather_neurons
from bt_critters.runtime.leaves import gather
from bt_critters.runtime.tree import Tree, load

_OUTPUT = Neuron("steep_sigmoid")
_FREE_ON_RESUMING = ("format", "name", "description", "seed", "generations", "target")
_WORLD_STEPS = 200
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


def load_experiment(
    source: PathLike | Mapping[str, Any], code: object = None, *, start: PathLike | None = None
) -> Experiment:
    """Load an experiment file, or a mapping with the same keys, in which `fitness` may be a function.

    `code` is a module or mapping with the fitness function, leaves and neurons. `start` is a brain file.
    """
    members = code if isinstance(code, dict) else gather(code)
    if isinstance(source, Mapping):
        data = dict(source)
        if callable(data.get("fitness")):
            members = {**(members or {}), "fitness": data["fitness"]}
            data["fitness"] = {"python": "fitness"}
        text = source_from_text(json.dumps(data, default=str, ensure_ascii=False), "<experiment>")
        return _Reader(documents.parse_document(text), members, "brain").experiment(start)
    return _Reader(documents.parse_document(read_source(source)), members, Path(source).stem).experiment(
        start
    )


def check_experiment(file: PathLike | Source, code: object = None) -> None:
    """Raise the faults in an experiment. Without `code`, what it would hold is taken on trust."""
    source = file if isinstance(file, Source) else read_source(file)
    reader = _Reader(documents.parse_document(source), gather(code), Path(source.name).stem)
    reader.trusting = code is None
    reader.experiment(None)


class _Reader:
    def __init__(self, document: documents.Value, code: Mapping[str, Any] | None, default_name: str) -> None:
        self._keys, self._document = read_keys(document)
        self._code = code
        self._name = self._keys.name or default_name
        self._source = self._fitness_source()
        self.trusting = False

    def experiment(self, start: PathLike | None) -> Experiment:
        keys = self._keys
        subject = self._tuning(start) if keys.tune else self._brain(start)
        if self._source != "world" and self._source != "python" and subject.tree:
            fix = "score a tree with `python` or `world`"
            raise FileError(self._at("fitness", self._source), f"`{self._source}` needs a brain alone", fix)
        fitness: Fitness
        if self._source == "world":
            subject, fitness = self._in_world(subject)
        elif self._source == "python":
            fitness = self._python()
        else:
            assert isinstance(subject, BrainSubject)
            fitness = self._for_brain(subject.first)
        return Experiment(
            self._name,
            subject,
            fitness,
            self._fingerprint(),
            self._code,
            keys.fitness.trials,
            keys.population,
            keys.generations,
            keys.target,
            keys.seed,
            Selection(**keys.selection.model_dump()),
        )

    def _fingerprint(self) -> str:
        """Of the keys as written, so that it outlasts a change of defaults."""
        written = documents.plain(self._document)
        fixed = {key: written[key] for key in sorted(written) if key not in _FREE_ON_RESUMING}
        return hashlib.sha256(json.dumps(fixed).encode()).hexdigest()[:16]

    def _at(self, *path: str | int) -> Position:
        return locate(self._document, *path)

    def _file(self, name: str, *path: str) -> Path:
        file = Path(self._document.position.source.name).parent / name
        if not file.is_file():
            raise FileError(
                self._at(*path), f"there is no file {file}", "give its path from this file's folder"
            )
        return file

    def _refuse_beside(self, key: str, *others: str) -> None:
        for other in others:
            if other in self._document.entries:
                raise FileError(self._at(other), f"`{other}` does not go with `{key}`", "remove one of them")

    def _fitness_source(self) -> str:
        given = self._keys.fitness.model_fields_set
        sources = [name for name in FITNESS_OPTIONS if name in given]
        if len(sources) != 1 or (sources[0] != "world" and getattr(self._keys.fitness, sources[0]) is None):
            raise FileError(
                self._at("fitness"), "`fitness` needs exactly one source", suggest("", FITNESS_OPTIONS)
            )
        for other in sorted(given - {sources[0], *FITNESS_OPTIONS[sources[0]]}):
            raise FileError(
                self._at("fitness", other), f"`{other}` does not go with `{sources[0]}`", "remove it"
            )
        return sources[0]

    def _tree(self, key: str) -> Definition:
        leaves = {} if self._code is None and not self.trusting else self._code
        return load(self._file(getattr(self._keys, key), key), leaves).definition

    def _tuning(self, start: PathLike | None) -> TreeSubject:
        self._refuse_beside(
            "tune", "inputs", "outputs", "start", "tree", "recurrent", "activations", "mutation"
        )
        if start is not None:
            raise FileError(
                self._at("tune"), "this experiment tunes a tree, not a brain", "leave out --start"
            )
        subject = TreeSubject(self._tree("tune"))
        if not subject.tunables:
            fix = "mark numbers in it as tunable(value, lowest, highest)"
            raise FileError(self._at("tune"), "this tree has nothing to tune", fix)
        return subject

    def _brain(self, start: PathLike | None) -> BrainSubject:
        keys, tree, first = self._keys, None, None
        if keys.tree:
            self._refuse_beside("tree", "inputs", "outputs")
            tree = self._tree("tree")
            if len(brains := brains_in(tree)) != 1:
                message = f"this tree has {len(brains)} brains, and an experiment evolves one"
                raise FileError(self._at("tree"), message, "give it one `brain` node, or use `tune`")
            first = brains[0]
        elif keys.outputs is not None:
            # A critter takes its highest output, and a sigmoid's flat ends would only make ties.
            usual = Neuron("identity") if self._source == "world" else _OUTPUT
            first = read_parts(self._document, self._name, usual)
        if start is not None or keys.start:
            saved = load_network(start if start is not None else self._file(keys.start or "", "start"))
            if first and first.interface != saved.interface:
                fix = (
                    f"give it the inputs {', '.join(first.inputs)} and the outputs {', '.join(first.outputs)}"
                )
                raise FileError(
                    saved.position, "this brain's inputs or outputs are not the experiment's", fix
                )
            first = saved
        first = first or self._unnamed_brain()
        offered = [*ACTIVATIONS, *gather_neurons(self._code)]
        if not self.trusting:
            neuron_classes(replace(first, outputs=tuple(first.neurons)), self._code)
        for place, name in enumerate(keys.activations):
            if name not in offered and not self.trusting:
                raise FileError(
                    self._at("activations", place), f"unknown activation `{name}`", suggest(name, offered)
                )
        mutation = Mutation(
            **keys.mutation.model_dump(), activations=tuple(keys.activations), recurrent=keys.recurrent
        )
        return BrainSubject(first, mutation, tree and with_brain(tree, first))

    def _unnamed_brain(self) -> Network:
        if self._source != "gymnasium" or self._keys.inputs is not None:
            fix = "add `inputs` and `outputs`, or `start`, `tree` or `tune`"
            raise FileError(self._document.position, "this experiment does not say what evolves", fix)
        inputs, outputs = self._gymnasium_sizes()
        names = [f"observation_{place}" for place in range(inputs)]
        neurons = {f"action_{place}": _OUTPUT for place in range(outputs)}
        return Network(self._name, dict(zip(names, names, strict=True)), tuple(neurons), neurons, {})

    def _gymnasium_sizes(self) -> tuple[int, int]:
        position = self._at("fitness", "gymnasium")
        if find_spec("gymnasium") is None:
            raise FileError(position, "Gymnasium is not installed", "pip install 'bt-critters[rl]'")
        from bt_critters.evolution.gymnasium_fitness import sizes_of

        return sizes_of(self._keys.fitness.gymnasium or "", position)

    def _python(self) -> Fitness:
        name, code = self._keys.fitness.python or "", self._code or {}
        if not self.trusting and not callable(code.get(name)):
            fix = suggest(name, code, "pass the Python file that defines it, with --code FILE.py")
            raise FileError(self._at("fitness", "python"), f"there is no function `{name}`", fix)
        return PythonFitness(name, code)

    def _for_brain(self, first: Network) -> Fitness:
        keys, inputs, outputs = self._keys.fitness, len(first.inputs), len(first.outputs)
        if keys.examples:
            for place, row in enumerate(keys.examples):
                if len(row) != inputs + outputs:
                    fix = f"give {inputs} for the inputs, then {outputs} for the outputs"
                    raise FileError(
                        self._at("fitness", "examples", place), f"this row has {len(row)} numbers", fix
                    )
            return ExamplesFitness([(row[:inputs], row[inputs:]) for row in keys.examples], self._code)
        needed = self._gymnasium_sizes() if keys.gymnasium else (6, 1)
        if needed != (inputs, outputs):
            message = f"this needs {needed[0]} inputs and {needed[1]} outputs, not {inputs} and {outputs}"
            raise FileError(self._at("fitness", self._source), message, "correct `inputs` and `outputs`")
        if not keys.gymnasium:
            return DoublePoleFitness()
        from bt_critters.evolution.gymnasium_fitness import GymnasiumFitness

        return GymnasiumFitness(keys.gymnasium, keys.steps or _EPISODE_STEPS, self._code)

    def _in_world(self, subject: Subject) -> tuple[Subject, Fitness]:
        from bt_critters.evolution.world_fitness import WorldFitness, critter_for

        keys = self._keys.fitness
        if isinstance(subject, BrainSubject) and subject.tree is None:
            subject = replace(subject, tree=critter_for(subject.first))
        assert subject.tree is not None
        if subject.tree.critter is None:
            key = "tune" if self._keys.tune else "tree"
            raise FileError(self._at(key), "this tree is not a critter", "add `critter:` to it")
        Tree(subject.tree, None if self.trusting else self._code or {})
        written = self._document.entries["fitness"].entries["world"]  # type: ignore[union-attr]
        listed = written.items if isinstance(written, documents.Sequence) and written.items else [written]
        worlds = list(map(self._world, listed))
        fitness = WorldFitness(worlds, keys.critters, keys.steps or _WORLD_STEPS, keys.score, self._code)
        if not self.trusting:
            try:
                list(fitness.populated(subject.tree, 0))
            except FileError:
                raise
            except Error as error:
                raise FileError(written.position, str(error), "change the world, or `critters`") from None
        return subject, fitness

    def _world(self, written: documents.Value) -> Any:
        from bt_critters.evolution.world_fitness import read_world

        if isinstance(written, documents.Scalar) and not documents.is_blank(written):
            return read_world(self._file(written.text, "fitness", "world"))
        settings = documents.expect_mapping(written, "a world", "a file, or `{width: 30, height: 50}`")
        return validate(RandomWorld, settings.folded()).model_dump()
