"""The keys of an experiment file, with their defaults and limits."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from bt_critters.base.documents import Mapping, Value, check_format, expect_mapping
from bt_critters.base.errors import FileError
from bt_critters.base.validation import validate
from bt_critters.neural.genetics import Mutation
from bt_critters.neural.neat import Selection

FORMAT_VERSION = 1
MAX_POPULATION = 100_000
MAX_TRIALS = 1_000
MAX_HIDDEN = 5_000

Chance = Annotated[float, Field(ge=0, le=1)]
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

    python: str | None = None
    examples: Annotated[list[list[float]], Field(min_length=1)] | None = None
    task: Literal["double_pole"] | None = None
    gymnasium: str | None = None
    world: Any = None
    trials: Annotated[int, Field(ge=1, le=MAX_TRIALS)] = 3
    steps: Count | None = None
    critters: Count = 10
    score: Literal["food", "energy", "population", "births"] = "food"


# The other keys that each source of fitness may have.
FITNESS_OPTIONS = {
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
    recurrent: bool = False
    activations: Annotated[list[str], Field(min_length=1)] = list(Mutation.activations)
    mutation: MutationKeys = MutationKeys()
    selection: SelectionKeys = SelectionKeys()


def read_keys(value: Value) -> tuple[ExperimentKeys, Mapping]:
    """The checked keys, and the document with its own keys in lower case."""
    document = expect_mapping(value, "an experiment", "`inputs:`, `outputs:` and `fitness:`").folded()
    check_format(document, FORMAT_VERSION, "experiments")
    if "fitness" not in document.entries:
        fix = "add `fitness:`; to evolve a brain file further, give it to an experiment with --start"
        raise FileError(document.position, "this is not an experiment: it has no `fitness`", fix)
    for name in ("fitness", "mutation", "selection"):
        if name in document.entries:
            example = "`{python: my_function}`" if name == "fitness" else "`key: value` lines"
            document.entries[name] = expect_mapping(document.entries[name], f"`{name}`", example).folded()
    return validate(ExperimentKeys, document), document
