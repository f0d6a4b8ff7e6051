"""The `scaling` suite's jobs on brains, evolution and tournaments."""

import json
from random import Random

import bt_critters as bt
from benchmarks.harness import command
from bt_critters.base.files import shipped
from bt_critters.critters.tools.tournament import run_tournament

CRITTERS = shipped("trees") / "critters"
PARITY = [[*map(int, f"{number:03b}"), number.bit_count() % 2] for number in range(8)]


def random_brain(connections):
    """A tenth as many hidden neurons as connections, each of which feeds an output."""
    rng, inputs, outputs = Random(9), [f"in{n}" for n in range(16)], ["eat", "left", "right", "wait"]
    hidden = [f"h{number}" for number in range(connections // 10)]
    links = {f"{name} -> {rng.choice(outputs)}": rng.gauss() for name in hidden}
    while len(links) < connections:
        place = rng.randrange(len(hidden))
        source = rng.choice(hidden[:place] if place and rng.random() < 0.3 else inputs)
        links[f"{source} -> {hidden[place]}"] = rng.gauss()
    return {"inputs": inputs, "outputs": outputs, "hidden": hidden, "connections": links}


def brain_jobs(folder, size):
    path, tree = folder / "brain.yaml", folder / "tree.yaml"
    path.write_text(json.dumps(random_brain(size), indent=1))
    brain, row = bt.load_brain(path), [0.5] * 16
    variables = dict.fromkeys(brain.inputs + brain.outputs, 0.5)
    tree.write_text(json.dumps({"blackboard": variables, "tree": {"brain": path.name}}))
    agent = bt.load(tree).spawn()
    yield "load a brain", lambda: bt.load_brain(path)
    yield "save", lambda: brain.save(folder / "saved.yaml")
    yield "draw SVG", lambda: brain.draw(folder / "brain.svg")
    yield "activate 1,000 times", lambda: [brain.activate(row) for _ in range(1000)]
    yield "snapshot and restore", lambda: brain.restore(json.loads(json.dumps(brain.snapshot())))
    yield "make a batch of 10, and step it", lambda: bt.BrainBatch([brain] * 10).activate(row)
    yield "load and compile it in a tree", lambda: bt.load(tree).spawn()
    yield "tick that 100 times", lambda: [agent.tick() for _ in range(100)]


def evolution_jobs(folder, size):
    path, saved = folder / "parity.yaml", folder / "saved.json"
    keys = {"inputs": ["a", "b", "c"], "outputs": ["odd"], "fitness": {"examples": PARITY}, "seed": 9}
    path.write_text(json.dumps(keys | {"population": size, "generations": 5}))
    experiment = bt.load_experiment(path)
    yield "evolve for 5 generations", lambda: bt.evolve(experiment)
    yield "the same with a checkpoint", lambda: bt.evolve(experiment, checkpoint=saved)
    yield "open that checkpoint and write it again", lambda: bt.evolve(experiment, resume=saved)
    yield "`evolve`, 5 generations", command(folder, "evolve", path, "--workers", 1)


def tournament_jobs(folder, size):
    entrants = [CRITTERS / name for name in ("forager.txt", "spiral.yaml", "eat-and-bud.txt")]
    options = ("--worlds", size, "--steps", 50, "--workers", 1)
    yield "a tournament of three, 50 steps", lambda: run_tournament(entrants, worlds=size, steps=50)
    yield "`tournament`", command(folder, "tournament", *entrants, *options)


GROUPS = [
    (brain_jobs, (50, 500, 5000), "connections"),
    (evolution_jobs, (15, 150, 1500), "genomes"),
    (tournament_jobs, (2, 10, 100), "worlds"),
]
