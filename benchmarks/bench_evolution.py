"""The shipped experiments, beside neat-python, the NEAT paper and the sample critter. About five minutes.

The defaults were tuned on seeds below 100, so these start at 1,000. The last generation counts in full.
neat-python has the settings of its own XOR example, the same limit and the same stopping rule. A seed that it
does not solve counts only what was spent on it.
"""

import tempfile
import time
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

import bt_critters as bt
from benchmarks.harness import Row, shared_file, speed_up, within
from benchmarks.neat_peer import peer_config, peer_evolution
from bt_critters.base.files import shipped
from bt_critters.brains.evolution.double_pole import STEPS, steps_balanced
from bt_critters.brains.network import Link, Network, Neuron
from bt_critters.critters.tools.fitness import WorldFitness, critter_for

XOR = [((0.0, 0.0), 0.0), ((0.0, 1.0), 1.0), ((1.0, 0.0), 1.0), ((1.0, 1.0), 0.0)]
# With food on every side there is nothing to search for, so this one has no target.
GLUT = "a glut"
# The arguments of `CritterWorld.scattered`, then the number of critters and of steps.
FORAGING = {
    "new maps like those it evolved in": ({"food": 0.01}, 3, 700),
    "small rich worlds": ({"width": 30, "height": 50, "food": 0.08}, 2, 300),
    "full-size worlds with 3% food": ({"food": 0.03}, 10, 1000),
    "a few large heaps": ({"food": 0.01, "food_amount": 500}, 5, 500),
    "rocky worlds with crumbs": ({"food": 0.2, "food_amount": 30, "rocks": 0.15}, 10, 500),
    "manna alone": ({"food": 0.0}, 5, 1000),
    GLUT: ({"food": 0.5, "food_amount": 500}, 3, 300),
}


def xor_fitness(network):
    return 4 - sum((network.activate(inputs)[0] - wanted) ** 2 for inputs, wanted in XOR)


class _Runs(NamedTuple):
    seconds: list[float]
    solved: int
    mean_evaluations: float


def _timed(run, seeds):
    seconds, results = [], []
    for seed in seeds:
        start = time.process_time()
        results.append(run(seed))
        seconds.append(time.process_time() - start)
    return _Runs(seconds, sum(solved for solved, _ in results), mean(count for _, count in results))


def _ours(experiment, generations):
    def run(seed):
        result = bt.evolve(experiment, seed=seed, generations=generations)
        return result.solved, result.evaluations

    return run


def _efficiency(task, ours, peer, paper):
    count = len(ours.seconds)
    solved = (f"{runs.solved} of {count}" for runs in (ours, peer))
    yield Row(f"{task}: seeds solved", *solved, "", "all", ours.solved == count)
    own, theirs = ours.mean_evaluations, peer.mean_evaluations
    figures = (f"{own:,.0f}", f"{theirs:,.0f}", f"{theirs / own:.1f}x")
    yield Row(f"{task}: mean evaluations", *figures, f"under {paper:,}", own < paper)


def xor(seeds=range(1000, 1100), generations=300):
    """Both call the same Python function, and stop at a fitness of 3.9.

    That is stricter than the paper's rule, which asks only for each answer to be on the right side of 0.5.
    """
    keys = {"inputs": ["a", "b"], "outputs": ["xor"], "fitness": xor_fitness, "target": 3.9}
    ours, config = _timed(_ours(bt.load_experiment(keys), generations), seeds), peer_config(2, 1, 3.9)
    peer = _timed(lambda seed: peer_evolution(config, xor_fitness, seed, generations), seeds)
    yield from _efficiency("XOR", ours, peer, 4755)
    yield speed_up("XOR: mean time", mean(ours.seconds), mean(peer.seconds), 3)
    # The mean is swayed by the seeds that neat-python never solves.
    yield speed_up("XOR: median time", median(ours.seconds), median(peer.seconds), 3)


def double_pole(seeds=range(1000, 1020), generations=100):
    """neat-python's networks run in the same simulator, so only the counts compare."""

    def balanced(peer):
        inputs = dict.fromkeys(map(str, peer.input_nodes), "")
        neurons = {"0": Neuron("identity")}
        links = {}
        for node, _, _, bias, response, terms in peer.node_evals:
            neurons[str(node)] = Neuron("steep_sigmoid", bias, response)
            links |= {Link(str(source), str(node)): weight for source, weight in terms}
        return steps_balanced(Network("peer", inputs, ("0",), neurons, links))

    ours = _timed(_ours(bt.load_experiment(shipped("neural") / "double_pole.yaml"), generations), seeds)
    config = peer_config(6, 1, STEPS)
    peer = _timed(lambda seed: peer_evolution(config, balanced, seed, generations), seeds)
    yield from _efficiency("Double pole", ours, peer, 3600)
    yield within("Double pole: mean time", mean(ours.seconds))


def forager():
    sample, start = shared_file("bench/simple.txt"), time.perf_counter()
    run = bt.evolve(shipped("neural") / "forager.yaml", workers=2)
    yield within("Forager: evolving it on two workers, by the clock", time.perf_counter() - start, 300)
    with tempfile.TemporaryDirectory() as folder:
        run.save_champion(path := Path(folder, "champion.yaml"))
        same = path.read_text() == (shipped("neural") / "forager_brain.yaml").read_text()
    yield Row("Forager: the champion is the shipped brain", "yes" if same else "no", target="yes", met=same)
    # Evolution draws its worlds' seeds from 32 bits.
    critter, unseen = critter_for(run.champion.network), range(2**40, 2**40 + 30)
    for name, (world, critters, steps) in FORAGING.items():
        fitness = WorldFitness([world], critters, steps, "food", None)
        ours, theirs = (mean(fitness.score(program, unseen)) for program in (critter, sample))
        figures = (f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.1f}x")
        goal = ("", None) if name == GLUT else ("at least 2x", ours >= 2 * theirs)
        yield Row(f"Forager: food for each critter, {name}", *figures, *goal)


def measure():
    yield from xor()
    yield from double_pole()
    yield from forager()
