"""Whatever is done to a file, reading and using it either works or raises a bt.Error."""

import copy
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest
from neat.export import export_network_json

import bt_critters as bt
from benchmarks.neat_peer import random_network
from tests.brains.helpers import tree_around, write

STORED = Path(__file__).parents[1] / "stored" / "neural"
ODD_VALUES = [
    *(None, True, 0, -1, 2, 0.5, 1e308, -1e308, 10**30, 10**399, float("nan"), float("inf")),
    *("", " ", "a", "y", "h", "a -> y", "y ~> y", "os.system", "median", "latch", "é\u2028", "\ud800", "\0"),
    *("x" * 300, "..", "1 / 0", "a, b", "__import__('os')", [], {}, [[]], [None], ["a", "a"], {"a": {}}),
]
BRAIN = {
    "format": 1,
    "name": "mind",
    "inputs": {"a": "a", "b": "b"},
    "outputs": {"y": {"activation": "tanh", "bias": 0.5, "response": 2, "aggregation": "median"}},
    "hidden": ["g", {"h": "change"}],
    "connections": {"a -> h": 1, "b -> g": 2, "g -> y": 1, "h -> y": -1, "y ~> h": 0.5},
}
EXPERIMENTS = [
    {
        "name": "trial",
        "inputs": ["a"],
        "outputs": {"y": "relu"},
        "fitness": {"examples": [[0, 1], [1, 0]]},
        "population": 4,
        "target": 2,
        "seed": 1,
        "recurrent": True,
        "activations": ["tanh", "latch"],
        "mutation": {"add_neuron": 1, "weight_step": 1, "max_hidden": 2},
        "selection": {"species": 2, "patience": 1, "survival": 0.5},
    },
    {
        "inputs": {"food": "nearby(0) < -1"},
        "outputs": ["eat", "left"],
        "fitness": {
            "world": [{"width": 6, "height": 9, "food": 0.1}],
            "critters": 1,
            "steps": 2,
            "trials": 1,
        },
        "population": 2,
    },
    {"start": str(STORED / "brain_1.yaml"), "fitness": {"python": "score"}, "population": 2},
]


def _places(data):
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from _places(data[key])


def damaged(data, rng):
    """JSON, which is also YAML, with a value or a key replaced, removed or repeated, or the text cut."""
    data = copy.deepcopy(data)
    places = list(_places(data))
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    value = copy.deepcopy(rng.choice([rng.choice(ODD_VALUES)] * 3 + [other[other_key]]))
    match rng.randrange(8):
        case 0:
            del holder[key]
        case 1 if isinstance(holder, dict):
            holder[str(value)] = holder.pop(key)
        case 1:
            holder.append(holder[key])
        case 2:
            text = json.dumps(data)
            cut = rng.randrange(len(text))
            return text[:cut] + rng.choice("[]{}:,\"'&*!#\n") + text[cut + rng.randrange(9) :]
        case _:
            holder[key] = value
    return json.dumps(data)


def use_brain(folder, rng):
    export = json.loads(export_network_json(random_network(1, (2, 1, 1), 4, recurrent=rng.random() < 0.5)))
    brain = bt.load_brain(write(folder, "brain.yaml", damaged(rng.choice([BRAIN, export]), rng)))
    row = [0.5] * len(brain.inputs)
    assert bt.BrainBatch([brain]).activate(row)[0].tolist() == pytest.approx(brain.activate(row), nan_ok=True)
    brain.to_dot()
    brain.save(folder / "saved.yaml")
    tree_around(brain).spawn().tick()


def use_experiment(folder, rng):
    path = write(folder, "trial.yaml", damaged(rng.choice(EXPERIMENTS), rng))
    bt.evolve(path, {"score": lambda brain: 1}, generations=2).save_champion(folder / "best.yaml")


def use_checkpoint(folder, rng):
    path = write(folder, "c.json", damaged(json.loads((STORED / "checkpoint_1.json").read_text()), rng))
    run = bt.evolve(STORED / "experiment_1.yaml", resume=path, generations=4)
    bt.BrainBatch(run.state.population.genomes).activate([1.0] * len(run.champion.inputs))
    run.save_champion(folder / "best.yaml")


@pytest.mark.parametrize("use", [use_brain, use_experiment, use_checkpoint])
def test_a_damaged_file_works_or_is_refused(use, tmp_path):
    worked = 0
    for seed in range(100):
        with suppress(bt.Error):
            use(tmp_path, Random(seed))
            worked += 1
    assert 0 < worked < 100


@pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")
@pytest.mark.parametrize(
    ("mishap", "code"),
    [
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))", 1),
        ("os.fsync = lambda _: os.kill(os.getpid(), 9)", -9),
    ],
    ids=["full disk", "killed"],
)
@pytest.mark.parametrize(
    "save", ["run.save_champion(path)", "bt.evolve(experiment, resume=path, generations=3)"]
)
def test_a_failed_save_leaves_the_old_file(tmp_path, save, mishap, code):
    experiment, path = STORED / "experiment_1.yaml", tmp_path / "old.json"
    bt.evolve(experiment, checkpoint=path, generations=2)
    before = path.read_bytes()
    script = f"""
import os, resource, sys, bt_critters as bt
experiment, path = sys.argv[1:]
run = bt.evolve(experiment, generations=1)
{mishap}
try:
    {save}
except bt.Error as error:
    sys.exit(str(error))
"""
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, experiment, path], capture_output=True, text=True
    )
    assert (done.returncode, path.read_bytes()) == (code, before)
    assert "Traceback" not in done.stderr
