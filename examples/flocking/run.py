"""A flock whose rules are all in bird.yaml. This file only places the birds, ticks them and draws them."""

import argparse
from pathlib import Path

import numpy as np

import bt_critters as bt

TREE = bt.load(Path(__file__).with_name("bird.yaml"))


def scattered(count, side, seed):
    """Each bird's first position and velocity."""
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 2 * np.pi, count)
    return {"pos": rng.uniform(0, side, (count, 2)), "vel": np.stack([np.cos(angles), np.sin(angles)], 1)}


def fly(count, side, sight, steps, seed=1):
    space = bt.Space(size=(side, side), wrap=True)
    flock = TREE.spawn_many(count, space=space, blackboard={**scattered(count, side, seed), "sight": sight})
    for _ in range(steps):
        flock.tick()
    return flock


def draw(flock, path):
    from matplotlib.figure import Figure

    (x, y), (across, up), (side, _) = flock.blackboard.pos.T, flock.blackboard.vel.T, flock.space.size
    figure = Figure(figsize=(7, 7), layout="constrained")
    axes = figure.add_subplot(xlim=(0, side), ylim=(0, side), aspect="equal", xticks=[], yticks=[])
    axes.quiver(x, y, across, up, np.arctan2(up, across), cmap="hsv", clim=(-np.pi, np.pi), scale=70)
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=2000, help="how many birds")
    parser.add_argument("--steps", type=int, default=150)
    parser.add_argument("--picture", default="flock.png", help="where to save the last step")
    options = parser.parse_args()
    draw(fly(options.count, 5 * options.count**0.5, 5.0, options.steps), options.picture)
    print(f"Saved {options.picture}")
