import json
import math
import pickle
import shutil
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bt_critters as bt
from benchmarks.neat_peer import as_brain, random_network
from bt_critters.base.files import shipped
from bt_critters.brains.evolution.double_pole import steps_balanced
from bt_critters.brains.genetics import Mutation, cross_brains, distance, mutate_brain
from bt_critters.brains.network_file import network_from_data
from bt_critters.critters.tools.fitness import WorldFitness, critter_for
from tests.brains.helpers import Tiring, brain_from, write

STORED = Path(__file__).parents[1] / "stored" / "neural"
XOR = shipped("neural") / "xor.yaml"
SMALL = {"inputs": ["a"], "outputs": ["y"], "population": 20, "generations": 4}
CODE = """\
from random import Random

def near(brain, seed):
    return -abs(brain.activate([1])[0] - 0.3) + Random(seed).random() / 100

def broken(brain):
    return 1 / 0
"""


def near(brain):
    return -abs(brain.activate([1])[0] - 0.3)


def experiment_file(folder, fitness, **keys):
    return write(folder, "trial.yaml", json.dumps(SMALL | {"fitness": fitness} | keys, indent=1))


@pytest.mark.parametrize("seed", range(2000, 2004))
def test_xor_is_solved_and_the_saved_champion_is_the_same_brain(seed, tmp_path):
    run = bt.evolve(XOR, seed=seed)
    run.save_champion(tmp_path / "xor.yaml")
    saved, rows = bt.load_brain(tmp_path / "xor.yaml"), [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert [round(saved.activate(row)[0]) for row in rows] == [0, 1, 1, 0]
    assert list(map(saved.activate, rows)) == list(map(run.champion.activate, rows))
    assert {sum(generation.species.values()) for generation in run.history} == {150}
    assert run.evaluations == 150 * run.generations


def test_the_double_pole_falls_unless_it_is_balanced():
    run = bt.evolve(shipped("neural") / "double_pole.yaml")
    network = run.champion.network
    assert steps_balanced(network) == 100_000
    idle = network.rewired({"force": network.neurons["force"]._replace(bias=0.0)}, {})
    # Left alone, the long pole grows from 1 to 36 degrees as cosh(4 t), which takes about a second.
    assert 25 < steps_balanced(idle) < 55


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.booleans())
def test_any_descendant_is_a_valid_brain(seed, recurrent):
    rng = Random(seed)
    mutation = Mutation(0.5, 0.9, 0.4, 0.5, activations=("relu", "latch"), recurrent=recurrent, max_hidden=6)
    first = one = other = brain_from("inputs: [a, b]\noutputs: [y, z]\nconnections: {a -> y: 1}").network
    for _ in range(30):
        one, other = (
            mutate_brain(cross_brains(one, other, rng), rng, mutation),
            mutate_brain(other, rng, mutation),
        )
    assert network_from_data(one.as_data()) == one
    assert one.interface == first.interface
    assert len(one.hidden) <= 6
    assert recurrent or not any(link.delayed for link in one.connections)
    assert distance(one, one) == 0
    assert distance(one, other) == pytest.approx(distance(other, one))


def test_the_same_innovation_gets_the_same_name_in_any_lineage():
    first = brain_from("inputs: [a]\noutputs: [y]\nconnections: {a -> y: 1}").network
    one, other = (mutate_brain(first, Random(seed), Mutation(1, 0, 0)) for seed in (1, 2))
    assert len(one.hidden) == 1
    assert one.connections.keys() == other.connections.keys()


def test_recurrence_evolves_where_memory_is_needed():
    bits = [0, 1, 1, 0, 0, 0, 1, 0, 1, 1, 1, 0, 1, 0, 0, 1]
    rows = [[bit, before] for bit, before in zip(bits, [0, *bits], strict=False)]
    keys = SMALL | {"fitness": {"examples": rows}, "target": 15.5, "population": 100, "generations": 60}
    assert bt.evolve(keys | {"recurrent": True}).solved
    assert not bt.evolve(keys | {"generations": 10}).solved


def test_many_examples_are_scored_in_a_batch_with_the_same_result():
    rows = [[number / 40, (number / 40) ** 2] for number in range(40)]
    run = bt.evolve(SMALL | {"fitness": {"examples": np.array(rows)}})
    assert run.fitness == pytest.approx(40 - sum((run.champion.activate([x])[0] - y) ** 2 for x, y in rows))


def test_custom_neurons_can_evolve():
    keys = SMALL | {"activations": ["Tiring"], "fitness": lambda brain: len(brain.network.custom_steps)}
    assert bt.evolve(keys, {"Tiring": Tiring}).fitness > 0


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    keys = {"inputs": ["a", "b"], "outputs": ["y"], "recurrent": True, "population": 40, "generations": 25}
    keys["fitness"] = lambda brain, seed: brain.activate([1, seed % 3])[0] - brain.activate([0, 1])[0]
    whole, broken = tmp_path / "whole.json", tmp_path / "broken.json"
    bt.evolve(keys, seed=5, checkpoint=whole)

    def interrupt(run):
        if run.generations == 12:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bt.evolve(keys, seed=5, checkpoint=broken, on_generation=interrupt)
    with pytest.raises(bt.Error, match="holds an unfinished run"):
        bt.evolve(keys, checkpoint=broken)
    with pytest.raises(bt.Error, match="other settings"):
        bt.evolve(keys | {"population": 41}, resume=broken)
    bt.evolve(keys, resume=broken)
    assert broken.read_text() == whole.read_text()


@pytest.mark.parametrize("more", [0, 3])
def test_a_corrected_fitness_voids_the_old_scores(tmp_path, more):
    def height(brain):
        return brain.activate([1])[0]

    bt.evolve(SMALL | {"fitness": lambda brain: 10 - height(brain)}, checkpoint=(path := tmp_path / "c.json"))
    with pytest.warns(bt.FileWarning, match="the fitness has changed"):
        run = bt.evolve(SMALL | {"fitness": height}, resume=path, generations=4 + more)
    assert (run.generations, run.fitness) == (4 + more, height(run.champion))
    assert not any(score > 1 for generation in run.history for score in generation[:3])
    assert bt.evolve(SMALL | {"fitness": height}, resume=path).fitness == run.fitness
    run.save_chart(tmp_path / "chart.svg")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["checkpoint_1.json", "checkpoint_2.json"])
def test_each_releases_checkpoint_still_resumes(tmp_path, name):
    shutil.copy(STORED / name, tmp_path)
    run = bt.evolve(STORED / "experiment_1.yaml", resume=tmp_path / name, generations=3)
    assert (run.generations, run.evaluations) == (3, 12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":3', "versions 1 to 2"),
        ('["a",', '["q",', "damaged"),
        ("]]]]}", "", "damaged"),
    ],
)
def test_a_damaged_checkpoint_is_refused(tmp_path, old, new, message):
    path = write(tmp_path, "c.json", (STORED / "checkpoint_1.json").read_text().replace(old, new))
    with pytest.raises(bt.FileError, match=message):
        bt.evolve(STORED / "experiment_1.yaml", resume=path)


@pytest.mark.parametrize(
    ("result", "message"),
    [(math.nan, "is nan"), (10**400, "is 1000"), (None, "is None"), (KeyError("k"), "KeyError")],
    ids=lambda value: str(value)[:10],
)
def test_a_failing_fitness_names_the_genome_and_keeps_the_checkpoint(tmp_path, result, message):
    calls = iter(range(1000))

    def fitness(brain):
        if next(calls) != 46:
            return near(brain)
        if isinstance(result, Exception):
            raise result
        return result

    with pytest.raises(bt.Error, match=f"genome 7 of generation 3 .*{message}"):
        bt.evolve(SMALL | {"fitness": fitness}, checkpoint=tmp_path / "c.json")
    resumed = bt.evolve(SMALL | {"fitness": near}, resume=tmp_path / "c.json")
    assert resumed.state == bt.evolve(SMALL | {"fitness": near}).state


def test_starting_from_a_saved_brain_loses_nothing(tmp_path):
    first = bt.evolve(XOR)
    first.save_champion(tmp_path / "best.yaml")
    assert (
        bt.evolve(bt.load_experiment(XOR, start=tmp_path / "best.yaml"), seed=9).history[0].best
        >= first.fitness
    )
    with pytest.raises(bt.FileError, match="not the experiment's"):
        bt.load_experiment(SMALL | {"fitness": near}, start=tmp_path / "best.yaml")


def test_a_lucky_mutant_does_not_replace_the_better_brain_that_a_run_starts_from(tmp_path):
    start = write(tmp_path, "start.yaml", "inputs: [a]\noutputs: {y: identity}\nconnections: {a -> y: 1}")
    seeds = {}

    def fitness(brain, seed):
        """The first seed met rewards a change, and all the others punish it."""
        change = abs(brain.activate([1])[0] - 1)
        return change if seeds.setdefault(seed, len(seeds)) == 0 else -change

    keys = {"start": start, "fitness": {"python": "f", "trials": 1}, "population": 20, "generations": 1}
    run = bt.evolve(keys, {"f": fitness})
    assert run.history[0].best > 0
    assert run.champion.network == bt.load_brain(start).network


def test_a_neat_python_export_evolves_further_under_the_experiments_names(tmp_path):
    peer = random_network(1, (2, 1, 1), 5)
    as_brain(peer, tmp_path)
    experiment = bt.load_experiment(XOR, start=tmp_path / "export.json")
    assert bt.Brain(experiment.subject.first).activate({"b": 1, "a": 0}) == pytest.approx(
        peer.activate([0, 1])
    )
    assert bt.evolve(experiment, generations=2).champion.outputs == ("xor",)


def test_a_trees_numbers_are_tuned(tmp_path):
    tree = write(
        tmp_path,
        "tree.yaml",
        "blackboard: {x: 0.0, n: 0, é: 0}\nsubtrees: {part: {set: 'é = 1; n = tunable(1, 0, 9)'}}\n"
        "tree: {sequence: [{set: 'x = tunable(-2.0, -5, 5)'}, {use: part}]}",
    )

    def fitness(tree):
        agent = tree.spawn()
        agent.tick()
        return -abs(agent.blackboard.x - 1.5) - abs(agent.blackboard.n - 7)

    run = bt.evolve({"tune": tree, "fitness": fitness, "population": 30, "target": -0.02})
    run.save_champion(tmp_path / "tuned.yaml")
    assert fitness(bt.load(tmp_path / "tuned.yaml")) == fitness(run.champion) >= -0.02
    assert "tunable(7, 0, 9)" in (tmp_path / "tuned.yaml").read_text()


def test_a_range_too_wide_to_tune_is_refused(tmp_path):
    tree = write(tmp_path, "tree.yaml", "blackboard: {x: 0.0}\ntree:\n  set: x = tunable(1.0, -1e308, 1e308)")
    with pytest.raises(bt.FileError, match=r"tree.yaml:3:.*too wide"):
        bt.evolve({"tune": tree, "fitness": lambda tree: 0})


def test_a_brain_with_no_inputs_evolves_its_biases():
    keys = {"outputs": ["y"], "fitness": lambda brain: brain.activate([])[0], "population": 10, "target": 0.9}
    assert bt.evolve(keys).solved


def test_a_numpy_seed_is_the_same_seed_and_text_is_none(tmp_path):
    keys = SMALL | {"fitness": near}
    assert (
        bt.evolve(keys, seed=np.int64(3), checkpoint=tmp_path / "c.json").state
        == bt.evolve(keys, seed=3).state
    )
    with pytest.raises(bt.Error, match="whole number"):
        bt.evolve(keys, seed="3")


def test_gymnasium_with_discrete_and_continuous_actions():
    keys = {
        "fitness": {"gymnasium": "CartPole-v1", "trials": 1, "steps": 100},
        "population": 40,
        "target": 100,
    }
    assert bt.evolve(keys).solved
    keys = {
        "fitness": {"gymnasium": "Pendulum-v1", "trials": 1, "steps": 5},
        "population": 4,
        "generations": 1,
    }
    assert bt.evolve(keys).champion.outputs == ("action_0",)


def test_a_brain_inside_a_critter_evolves_in_a_world_file(tmp_path):
    food = "".join(f"food {x} {y} 50\n" for x in range(0, 9, 2) for y in range(0, 14, 4))
    write(tmp_path, "meadow.txt", f"name meadow\nsize 9 15\n{food}critter rival.txt 1 1 0\n")
    write(tmp_path, "rival.txt", "1 = 1 --> left;")
    mind = {"inputs": {"food": "nearby(0) < -1"}, "outputs": ["eat", "left"]}
    write(
        tmp_path,
        "body.yaml",
        json.dumps({"critter": {}, "tree": {"brain": mind, "choose": [{"do": "eat"}, {"do": "left"}]}}),
    )
    text = (
        "tree: body.yaml\nfitness: {world: meadow.txt, critters: 2, steps: 10}\npopulation: 6\ngenerations: 2"
    )
    experiment = bt.load_experiment(write(tmp_path, "trial.yaml", text))
    run = bt.evolve(experiment)
    # This is how it reaches a worker.
    assert bt.evolve(pickle.loads(pickle.dumps(experiment))).history == run.history
    assert run.fitness >= 25
    assert run.champion.outputs == ("eat", "left")


def test_the_shipped_forager_outeats_the_sample_critter(shared):
    fitness = WorldFitness([{"food": 0.03}], 5, 300, "food", None)
    forager = critter_for(bt.load_brain(shipped("neural") / "forager_brain.yaml").network)
    assert (
        sum(fitness.score(forager, range(3)))
        > 2 * sum(fitness.score(shared / "bench/simple.txt", range(3)))
        > 0
    )


@pytest.mark.parametrize(
    ("fitness", "keys", "message"),
    [
        ({"python": "os.system"}, {}, "no function `os.system`"),
        ({"gymnasium": "os:CartPole-v1"}, {}, "no environment"),
        ({"gymnasium": "CartPole-v1"}, {}, "needs 4 inputs and 2 outputs"),
        ({"examples": [[1, 2, 3]]}, {}, "row has 3 numbers"),
        ({"examples": [[1, 2]], "task": "double_pole"}, {}, "exactly one source"),
        ({"examples": [[1, 2]], "steps": 5}, {}, "`steps` does not go with `examples`"),
        ({"examples": [[1, 2]]}, {"populaton": 5}, "did you mean `population`"),
        ({"examples": [[1, 2]]}, {"population": 10**6}, "less than or equal to 100000"),
        ({"examples": [[1, 2]]}, {"activations": ["tan"]}, "did you mean `tanh`"),
        ({"examples": [[1, 2]]}, {"format": 2}, "format 1, not 2"),
        ({"world": {}}, {}, "`y` is not a critter's action"),
        ({"world": {}}, {"outputs": ["eat"]}, "input `a` cannot be bound"),
        ({"world": "lost.txt"}, {"outputs": ["eat"], "inputs": ["size"]}, "there is no file"),
        ({"world": {"width": 3, "height": 3}}, {"outputs": ["eat"], "inputs": ["size"]}, "10"),
    ],
)
def test_faults_in_an_experiment_are_found_on_loading(tmp_path, fitness, keys, message):
    with pytest.raises(bt.FileError, match=f"(?s)trial.yaml:.*{message}"):
        bt.load_experiment(experiment_file(tmp_path, fitness, **keys))


def test_the_command_writes_its_files_and_overwrites_none(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("evolve", "xor", "--generations", 2).out.startswith("Short of the target")
    assert "Fitness" in (tmp_path / "xor-champion.chart.svg").read_text()
    other = json.loads(cli("evolve", "xor", "--json").out)
    resumed = json.loads(cli("evolve", "xor", "--resume", "xor-champion.checkpoint.json", "--json").out)
    assert (other["champion"], resumed["champion"]) == ("xor-champion-2.yaml", "xor-champion.yaml")
    assert Path(other["champion"]).read_text() == Path(resumed["champion"]).read_text()
    assert cli("check", other["champion"], *shipped("neural").glob("*.yaml")).code == 0
    assert cli("evolve", "xor", "--chart", "chart.gif").code == 2


def test_the_command_reports_a_fitness_that_raises(cli, tmp_path):
    file, code = experiment_file(tmp_path, "broken"), write(tmp_path, "scores_a.py", CODE)
    outcome = cli("evolve", file, "--code", code, "-o", tmp_path / "best.yaml")
    assert outcome.code == 1
    assert "genome 1 of generation 1 raised ZeroDivisionError" in outcome.err
    assert "scores_a.py:7: return 1 / 0" in outcome.err
    assert bt.load_brain(tmp_path / "best.failed.yaml").outputs == ("y",)


def test_workers_and_a_cluster_give_the_same_result(cli, tmp_path):
    from distributed import LocalCluster

    file, code = experiment_file(tmp_path, {"python": "near"}), write(tmp_path, "scores_b.py", CODE)
    with LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as dask:
        ways = [("--workers", 1), ("--workers", 2), ("--scheduler", dask.scheduler_address)]
        for number, way in enumerate(ways):
            assert cli("evolve", file, "--code", code, "-o", tmp_path / f"{number}.yaml", *way).code == 0
    assert len({(tmp_path / f"{number}.checkpoint.json").read_text() for number in range(3)}) == 1


def test_code_that_workers_cannot_get_is_refused_at_once():
    with pytest.raises(bt.Error, match="top level of a module"):
        bt.evolve(SMALL | {"fitness": lambda brain: 0}, workers=2)
