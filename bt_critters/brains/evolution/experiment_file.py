"""An experiment file: its keys, with their defaults and limits, and their places for messages."""

from __future__ import annotations

import hashlib
import json
from collections import abc
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from bt_critters.base.documents import (
    Mapping,
    Scalar,
    Value,
    check_format,
    expect_mapping,
    parse_document,
    plain,
)
from bt_critters.base.errors import FileError, Position, Source, suggest
from bt_critters.base.files import neighbour
from bt_critters.base.validation import locate, validate
from bt_critters.brains.genetics import Mutation
from bt_critters.brains.neat import Selection

FORMAT_VERSION = 1
MAX_POPULATION = 100_000
MAX_TRIALS = 1_000
MAX_HIDDEN = 5_000
_FREE_ON_RESUMING = ("format", "name", "description", "seed", "generations", "target")

Chance = Annotated[float, Field(ge=0, le=1)]
WorldScore = Literal["food", "energy", "population", "births"]
Count = Annotated[int, Field(ge=1, le=10**9)]


class _Keys(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)


class RandomWorld(_Keys):
    width: Count | None = None
    height: Count | None = None
    rocks: Chance = 0.02
    food: Chance = 0.05
    food_amount: Count = 100


class FitnessKeys(_Keys):
    """Exactly one of the first five is given."""

    python: str = ""
    examples: Annotated[list[list[float]], Field(min_length=1)] = []
    task: Literal["double_pole"] = "double_pole"
    gymnasium: str = ""
    world: Any = None
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] = 3
    steps: Count | None = None
    critters: Count = 10
    score: WorldScore = "food"


# The other keys that each source of fitness may have.
_FITNESS_OPTIONS = {
    "python": ("trials",),
    "examples": (),
    "task": (),
    "gymnasium": ("trials", "steps"),
    "world": ("trials", "steps", "critters", "score"),
}


class MutationKeys(_Keys):
    add_neuron: Chance = Mutation.add_neuron
    add_connection: Chance = Mutation.add_connection
    remove_connection: Chance = Mutation.remove_connection
    change_activation: Chance = Mutation.change_activation
    weight_rate: Chance = Mutation.weight_rate
    weight_step: Annotated[float, Field(gt=0, le=100)] = Mutation.weight_step
    max_hidden: Annotated[int, Field(ge=0, le=MAX_HIDDEN)] = Mutation.max_hidden


class SelectionKeys(_Keys):
    species: Count = Selection.species
    patience: Count = Selection.patience
    survival: Chance = Selection.survival
    crossover: Chance = Selection.crossover


class ExperimentKeys(_Keys):
    format: int = FORMAT_VERSION
    name: str | None = None
    description: str | None = None
    inputs: Any = None
    outputs: Any = None
    start: str | None = None
    tree: str | None = None
    tune: str | None = None
    fitness: FitnessKeys
    target: float | None = None
    generations: Count = 100
    population: Annotated[int, Field(ge=2, le=MAX_POPULATION)] = 150
    seed: int = 0
    recurrent: StrictBool = False
    activations: Annotated[list[str], Field(min_length=1)] = list(Mutation.activations)
    mutation: MutationKeys = MutationKeys()
    selection: SelectionKeys = SelectionKeys()


class ExperimentFile:
    """`scoring` is the key under `fitness` that gives its source, and `code` what the caller passed.

    If `trusting`, the code is not at hand, and any name is taken to be in it.
    """

    def __init__(
        self, source: Source, code: abc.Mapping[str, Any] | None, default_name: str, trusting: bool = False
    ) -> None:
        self.document = _document(source)
        self.keys = validate(ExperimentKeys, self.document)
        self.name = self.keys.name or default_name
        self.scoring = self._scoring()
        self.code, self.trusting = code, trusting

    @property
    def leaves(self) -> abc.Mapping[str, Any] | None:
        return None if self.trusting else self.code or {}

    @property
    def fitness_entries(self) -> dict[str, Value]:
        return expect_mapping(self.document.entries["fitness"], "`fitness`", "").entries

    @property
    def fingerprint(self) -> str:
        """Of the keys as written, so that it outlasts a change of defaults."""
        written = plain(self.document)
        fixed = {key: written[key] for key in sorted(written) if key not in _FREE_ON_RESUMING}
        return hashlib.sha256(json.dumps(fixed).encode()).hexdigest()[:16]

    def at(self, *keys: str | int) -> Position:
        return locate(self.document, *keys)

    def path(self, name: str, *keys: str) -> Path:
        """The file called `name`, which is written under `keys`."""
        return neighbour(name, self.at(*keys))

    def refuse_beside(self, key: str, *others: str) -> None:
        for other in others:
            if other in self.document.entries:
                raise FileError(self.at(other), f"`{other}` does not go with `{key}`", "remove one of them")

    def _scoring(self) -> str:
        given = self.keys.fitness.model_fields_set
        sources = given & _FITNESS_OPTIONS.keys()
        if len(sources) != 1:
            fix = f"{suggest('', _FITNESS_OPTIONS)}; `world: {{}}` is a new Critter World for each trial"
            raise FileError(self.at("fitness"), "`fitness` needs exactly one source", fix)
        (source,) = sources
        if stray := min(given - {source, *_FITNESS_OPTIONS[source]}, default=None):
            raise FileError(self.at("fitness", stray), f"`{stray}` does not go with `{source}`", "remove it")
        return source


def _advice(document: Mapping) -> str:
    """A newcomer is likely to pass the very file that should evolve."""
    name, entries = Path(document.position.source.name).name, document.entries
    if "critter" in entries:
        return f"write another file with `tree: {name}` and `fitness: {{world: {{}}}}`, and evolve that"
    if "blackboard" in entries or not isinstance(entries.get("tree"), Scalar | None):
        return f"write another file with `fitness:`, and `tree: {name}` or `tune: {name}`, and evolve that"
    if "connections" in entries:
        return f"write another file with `fitness:` and `start: {name}`, and evolve that"
    return "add one, such as `fitness: {world: {}}` for a critter, or `fitness: my_function`"


def _document(source: Source) -> Mapping:
    """With its own keys in lower case, and `fitness: NAME` spelt out."""
    example = "`inputs:`, `outputs:` and `fitness:`"
    parsed = parse_document(source, f"an experiment has keys such as {example}")
    document = expect_mapping(parsed, "an experiment", example).folded()
    check_format(document, FORMAT_VERSION, "experiments")
    entries = document.entries
    if "fitness" not in entries:
        raise FileError(
            document.position, "this is not an experiment: it has no `fitness`", _advice(document)
        )
    if stray := min(entries.keys() & FitnessKeys.model_fields.keys(), default=None):
        raise FileError(
            document.keys[stray].position, f"`{stray}` belongs to `fitness`", "move it under that"
        )
    if isinstance(function := entries["fitness"], Scalar) and function.text.isidentifier():
        key = Scalar("python", False, function.position)
        entries["fitness"] = Mapping(function.position, {"python": function}, {"python": key})
    for name in ("fitness", "mutation", "selection"):
        if name in entries:
            example = "`{python: my_function}`" if name == "fitness" else "`key: value` lines"
            entries[name] = expect_mapping(entries[name], f"`{name}`", example).folded()
    return document
