"""One step of a brain through each interface, beside neat-python's `activate` on the same networks."""

import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

import bt_critters as bt
from benchmarks.harness import best_time, speed_up, within
from benchmarks.neat_peer import as_brain, random_network


def _per_call(activate, rows):
    def work():
        for row in rows:
            activate(row)

    work()
    return best_time(work) / len(rows)


def _single(folder, what, calls, target=None, numba_loaded=False, **options):
    peer = random_network(7, **options)
    brain = as_brain(peer, folder)
    rows = np.random.default_rng(1).uniform(-1, 1, (calls, len(brain.inputs))).tolist()
    # A small brain's first steps settle how it runs, and an earlier suite may have loaded Numba.
    numba = import_module("numba")
    if not numba_loaded:
        del sys.modules["numba"]
    for row in rows[:200]:
        np.testing.assert_allclose(brain.activate(row), peer.activate(row), rtol=0, atol=1e-9)
    sys.modules["numba"] = numba
    return speed_up(what, _per_call(brain.activate, rows), _per_call(peer.activate, rows), target)


def _batch(folder):
    peers = [random_network(seed) for seed in range(1000)]
    brains = [as_brain(peer, folder) for peer in peers]
    inputs = np.random.default_rng(2).uniform(-1, 1, (1000, 8))
    rows, batch = inputs.tolist(), bt.BrainBatch(brains)

    def one_by_one():
        return [peer.activate(row) for peer, row in zip(peers, rows, strict=True)]

    np.testing.assert_allclose(batch.activate(inputs), one_by_one(), rtol=0, atol=1e-9)
    ours = _per_call(batch.activate, [inputs] * 100)
    yield speed_up("A batch of 1,000 different 8-10-4 nets, one step", ours, best_time(one_by_one, 10), 50)
    yield within("Building that batch", best_time(lambda: bt.BrainBatch(brains)))


def _in_tree(folder):
    peer = random_network(7)
    brain = as_brain(peer, folder)
    brain.save(Path(folder, "brain.yaml"))
    variables = dict.fromkeys(brain.inputs, 0.25) | {"choice": 0}
    choices = {name: {"set": f"choice = {number}"} for number, name in enumerate(brain.outputs)}
    path = Path(folder, "tree.yaml")
    path.write_text(json.dumps({"blackboard": variables, "tree": {"brain": "brain.yaml", "choose": choices}}))
    tree = bt.load(path)
    agent, crowd, row = tree.spawn(), tree.spawn_many(10_000), [0.25] * 8

    def peer_choice(row):
        outputs = peer.activate(row)
        return outputs.index(max(outputs))

    theirs = _per_call(peer_choice, [row] * 5000)
    yield speed_up("An agent's tick of a `brain` node, 8-10-4", _per_call(agent.tick, [1] * 5000), theirs, 5)
    yield speed_up(
        "The same in a crowd, for each member", _per_call(crowd.tick, [1] * 3) / len(crowd), theirs
    )
    assert agent.blackboard.choice == crowd.blackboard["choice"][-1] == peer_choice(row)


def measure():
    with tempfile.TemporaryDirectory() as folder:
        yield _single(folder, "`activate`, 8-10-4 with 60 connections", 20_000, 5)
        yield _single(folder, "The same where Numba is already loaded", 20_000, 5, numba_loaded=True)
        yield _single(folder, "`activate`, the same size and recurrent", 5000, recurrent=True)
        yield _single(folder, "`activate`, 2-1-1 with 5 connections", 20_000, shape=(2, 1, 1), connections=5)
        # The slowest case: just too small to load Numba for.
        middling = {"shape": (16, 16, 4), "connections": 290}
        yield _single(folder, "`activate`, 16-16-4 with 290 connections", 2000, **middling)
        large = {"shape": (100, 200, 10), "connections": 5000, "numba_loaded": True}
        yield _single(folder, "`activate`, 100-200-10 with 5,000 connections", 200, 5, **large)
        yield from _batch(folder)
        yield from _in_tree(folder)
