"""Two armies, as 200 agents or as a crowd of 100,000. The tree and the leaves are the same for both."""

import argparse
import math
import runpy
from pathlib import Path

import numpy as np

import bt_critters as bt

HERE = Path(__file__).parent
# With this much ground each, a soldier has about ten others in sight.
GROUND = 7.2
FILES_IN_A_COLUMN = 10


def load():
    return bt.load(HERE / "soldier.yaml", runpy.run_path(str(HERE / "leaves.py"))["LEAVES"])


def muster(count, seed=1):
    """The field, and each soldier's first values. The armies' columns alternate, and face each other."""
    files = math.ceil(math.sqrt(count))
    rank, file = np.divmod(np.arange(count), files)
    spacing, team = math.sqrt(GROUND), file // min(FILES_IN_A_COLUMN, math.ceil(files / 2)) % 2
    places = np.stack([file, rank], 1) + np.random.default_rng(seed).random((count, 2))
    values = {"pos": places * spacing, "team": team, "heading": np.stack([1 - 2 * team, 0 * team], 1)}
    return bt.Space(size=(files * spacing, files * spacing), wrap=True), values


class Agents:
    def __init__(self, tree, space, values):
        self.space = space
        for seed, row in enumerate(zip(*values.values(), strict=True)):
            tree.spawn(space=space, seed=seed, blackboard=dict(zip(values, row, strict=True)))

    def step(self):
        for soldier in self.space:
            soldier.tick()
        for soldier in self.space:
            if soldier.blackboard.health <= 0:
                self.space.remove(soldier)

    def column(self, name):
        return np.array([soldier.blackboard[name] for soldier in self.space])


class Crowd:
    def __init__(self, tree, space, values):
        self.space = space
        self.soldiers = tree.spawn_many(len(values["pos"]), space=space, seed=1, blackboard=values)

    def step(self):
        self.soldiers.tick()
        self.soldiers.remove(self.soldiers.blackboard.health <= 0)

    def column(self, name):
        return self.soldiers.blackboard[name][self.soldiers.ids]


def draw(battle, path):
    from matplotlib.figure import Figure

    (x, y), team, (side, _) = battle.column("pos").T, battle.column("team"), battle.space.size
    figure = Figure(figsize=(8, 8), layout="constrained")
    axes = figure.add_subplot(xlim=(0, side), ylim=(0, side), aspect="equal", xticks=[], yticks=[])
    sizes = battle.column("health") * max(1500 / side**2, 0.015)
    axes.scatter(x, y, sizes, np.where(team, "tab:red", "tab:blue"), linewidths=0)
    figure.savefig(path, dpi=120)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crowd", action="store_true", help="run 100,000 soldiers as a crowd")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--picture", default="battle.png", help="where to save the last step")
    options = parser.parse_args()
    battle = Crowd(load(), *muster(100_000)) if options.crowd else Agents(load(), *muster(200))
    for step in range(1, options.steps + 1):
        battle.step()
        if step % 10 == 0:
            blue, red = np.bincount(battle.column("team"), minlength=2)
            print(f"Step {step}: {blue:,} blue and {red:,} red")
    draw(battle, options.picture)
    print(f"Saved {options.picture}")
