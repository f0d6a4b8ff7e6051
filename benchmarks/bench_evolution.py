"""The shipped experiments, beside neat-python, the NEAT paper and the sample critter. About five minutes.

The defaults were tuned on seeds below 100, so these start at 1,000. The last generation counts in full.
"""

import tempfile
import time
from pathlib import Path
from statistics import mean

import bt_critters as bt
from benchmarks.harness import Row, shared_file, speed_up, within
from benchmarks.neat_peer import peer_config, peer_evolution
from bt_critters.base.files import shipped
from bt_critters.evolution.double_pole import STEPS, steps_balanced
from bt_critters.evolution.world_fitness import WorldFitness, critter_for
from bt_critters.neural.network import Link, Network, Neuron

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


def _timed(run, seeds):
    """The mean CPU time, how many were solved, and the mean number of evaluations."""
    start = time.process_time()
    results = [run(seed) for seed in seeds]
    seconds = (time.process_time() - start) / len(seeds)
    return seconds, sum(solved for solved, _ in results), mean(count for _, count in results)


def _ours(experiment):
    def run(seed):
        result = bt.evolve(experiment, seed=seed)
        return result.solved, result.evaluations

    return run


def _efficiency(task, ours, peer, seeds, paper):
    count = len(seeds)
    yield Row(
        f"{task}: seeds solved", f"{ours[1]} of {count}", f"{peer[1]} of {count}", "", "all", ours[1] == count
    )
    figures = (f"{ours[2]:,.0f}", f"{peer[2]:,.0f}", f"{peer[2] / ours[2]:.1f}x")
    yield Row(f"{task}: mean evaluations", *figures, f"under {paper:,}", ours[2] < paper)


def xor(seeds=range(1000, 1100)):
    """Both call the same Python function, and stop at a fitness of 3.9 or after 300 generations."""
    keys = {
        "inputs": ["a", "b"],
        "outputs": ["xor"],
        "fitness": xor_fitness,
        "target": 3.9,
        "generations": 300,
    }
    ours, config = _timed(_ours(bt.load_experiment(keys)), seeds), peer_config(2, 1, 3.9)
    peer = _timed(lambda seed: peer_evolution(config, xor_fitness, seed, 300), seeds)
    yield from _efficiency("XOR", ours, peer, seeds, 4755)
    yield speed_up("XOR: mean time", ours[0], peer[0], 3)


def double_pole(seeds=range(1000, 1020)):
    """neat-python's networks run in the same simulator, for at most 50 generations. Only counts compare."""

    def balanced(peer):
        inputs = dict.fromkeys(map(str, peer.input_nodes), "")
        neurons = {"0": Neuron("identity")}
        links = {}
        for node, _, _, bias, response, terms in peer.node_evals:
            neurons[str(node)] = Neuron("steep_sigmoid", bias, response)
            links |= {Link(str(source), str(node)): weight for source, weight in terms}
        return steps_balanced(Network("peer", inputs, ("0",), neurons, links))

    ours = _timed(_ours(bt.load_experiment(shipped("neural") / "double_pole.yaml")), seeds)
    config = peer_config(6, 1, STEPS)
    peer = _timed(lambda seed: peer_evolution(config, balanced, seed, 50), seeds)
    yield from _efficiency("Double pole", ours, peer, seeds, 3600)
    yield within("Double pole: mean time", ours[0])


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
