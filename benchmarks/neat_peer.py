"""neat-python, set up as its own XOR example is, and networks that both libraries can run."""

import configparser
import random
import tempfile
from pathlib import Path

import neat
from neat.activations import ActivationFunctionSet
from neat.aggregations import AggregationFunctionSet
from neat.export import export_network_json

import bt_critters as bt

ACTIVATIONS = ActivationFunctionSet().functions
AGGREGATIONS = AggregationFunctionSet().functions


def _gene(name, mean, spread, power, rate, replacing):
    keys = (
        "init_mean",
        "init_stdev",
        "mutate_power",
        "mutate_rate",
        "replace_rate",
        "min_value",
        "max_value",
    )
    values = (mean, spread, power, rate, replacing, -30, 30)
    return {f"{name}_{key}": value for key, value in zip(keys, values, strict=True)} | {
        f"{name}_init_type": "gaussian"
    }


def peer_config(inputs, outputs, target):
    genome = {
        **_gene("weight", 0, 1, 0.5, 0.8, 0.1),
        **_gene("bias", 0, 1, 0.5, 0.7, 0.1),
        **_gene("response", 1, 0, 0, 0, 0),
        **{f"activation_{key}": "sigmoid" for key in ("default", "options")},
        **{f"aggregation_{key}": "sum" for key in ("default", "options")},
        **{f"{key}_mutate_rate": 0 for key in ("activation", "aggregation")},
        **{f"conn_{key}_prob": 0.5 for key in ("add", "delete")},
        **{f"node_{key}_prob": 0.2 for key in ("add", "delete")},
        **{f"enabled_rate_to_{key}_add": 0 for key in ("true", "false")},
        "num_inputs": inputs, "num_outputs": outputs, "num_hidden": 0,
        "feed_forward": True, "initial_connection": "full",
        "enabled_default": True, "enabled_mutate_rate": 0.01,
        "compatibility_disjoint_coefficient": 1, "compatibility_weight_coefficient": 0.5,
        "single_structural_mutation": False, "structural_mutation_surer": "default",
    }  # fmt: skip
    settings = configparser.ConfigParser()
    settings["NEAT"] = {
        "pop_size": 150,
        "fitness_criterion": "max",
        "fitness_threshold": target,
        "reset_on_extinction": False,
        "no_fitness_termination": False,
    }
    settings["DefaultGenome"] = genome
    settings["DefaultSpeciesSet"] = {"compatibility_threshold": 3}
    settings["DefaultStagnation"] = {
        "species_fitness_func": "max",
        "max_stagnation": 20,
        "species_elitism": 2,
    }
    settings["DefaultReproduction"] = {"elitism": 2, "survival_threshold": 0.2, "min_species_size": 2}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "config")
        with path.open("w") as file:
            settings.write(file)
        parts = (neat.DefaultGenome, neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation)
        return neat.Config(*parts, str(path))


def peer_evolution(config, fitness, seed, generations):
    """Whether neat-python reaches the target, and how many genomes it scores. `fitness` takes its network."""
    evaluations = 0

    def score(genomes, config):
        nonlocal evaluations
        evaluations += len(genomes)
        for _, genome in genomes:
            genome.fitness = fitness(neat.nn.FeedForwardNetwork.create(genome, config))

    best = neat.Population(config, seed=seed).run(score, generations)
    return best.fitness >= config.fitness_threshold, evaluations


def random_network(
    seed, shape=(8, 10, 4), connections=60, activations=("sigmoid",), aggregations=("sum",), recurrent=False
):
    """A neat-python network in which every hidden node feeds an output, so that none can be skipped."""
    rng = random.Random(seed)
    inputs, outputs = [-1 - number for number in range(shape[0])], list(range(shape[2]))
    hidden = list(range(shape[2], shape[2] + shape[1]))
    links = {(node, rng.choice(outputs)) for node in hidden}
    links |= {(rng.choice(inputs), node) for node in hidden + outputs}
    possible = [(a, b) for a in inputs for b in hidden + outputs] + [(a, b) for a in hidden for b in outputs]
    if recurrent:
        possible += [(a, b) for a in hidden + outputs for b in hidden]
    while len(links) < connections:
        links.add(rng.choice(possible))
    nodes = [
        (
            node,
            ACTIVATIONS[rng.choice(activations)],
            AGGREGATIONS[rng.choice(aggregations)],
            rng.gauss(0, 0.5),
            1.0 if activations == ("sigmoid",) else rng.uniform(0.5, 1.5),
            [(source, rng.gauss(0, 0.5)) for source, target in sorted(links) if target == node],
        )
        for node in hidden + outputs
    ]
    return (neat.nn.RecurrentNetwork if recurrent else neat.nn.FeedForwardNetwork)(inputs, outputs, nodes)


def as_brain(network, folder):
    """By way of the JSON export, as a user would."""
    path = Path(folder, "export.json")
    export_network_json(network, str(path))
    return bt.load_brain(path)
