"""Mesa's wolf-sheep model with each species as a crowd. Needs `pip install mesa`.

The rules are those of `mesa.examples.advanced.wolf_sheep`: all sheep move in a random order, then all wolves.
"""

from pathlib import Path

import mesa
import numpy as np

import bt_critters as bt


@bt.vectorized
def die(crowd, ids):
    crowd.remove(ids)


@bt.vectorized
def give_birth(crowd, ids, cell, energy):
    crowd.add(len(ids), {"cell": cell, "energy": energy})


@bt.vectorized
def graze(sheep, ids):
    model = sheep.context
    grass = (model.grass_ready <= model.steps).astype(int)
    fed = model.scramble_for(grass, sheep, ids, *model.safe_moves(ids))
    model.grass_ready[sheep.blackboard.cell[ids[fed]]] = model.steps + model.grass_regrowth_time + 1
    return fed


@bt.vectorized
def avoid_wolves(sheep, ids):
    model = sheep.context
    sheep.blackboard.cell[ids] = model.pick(*model.safe_moves(ids))


@bt.vectorized
def hunt(wolves, ids):
    model = wolves.context
    moves = model.neighbours[wolves.blackboard.cell[ids]]
    fed = model.scramble_for(model.count(model.sheep), wolves, ids, moves, True)
    model.take_sheep(np.bincount(wolves.blackboard.cell[ids[fed]], minlength=model.cells))
    return fed


@bt.vectorized
def prowl(wolves, ids):
    model, cell = wolves.context, wolves.blackboard.cell
    cell[ids] = model.neighbours[cell[ids], model.rng.integers(4, size=len(ids))]


def load_species(feed, roam):
    leaves = {"feed": feed, "roam": roam, "die": die, "give_birth": give_birth}
    return bt.load(Path(__file__).with_name("animal.yaml"), leaves)


SHEEP, WOLF = load_species(graze, avoid_wolves), load_species(hunt, prowl)


class WolfSheep(mesa.Model):
    def __init__(
        self,
        width=20,
        height=20,
        initial_sheep=100,
        initial_wolves=50,
        sheep_reproduce=0.04,
        wolf_reproduce=0.05,
        sheep_gain_from_food=4,
        wolf_gain_from_food=20,
        grass_regrowth_time=30,
        seed=None,
    ):
        super().__init__(rng=seed)
        self.cells, self.grass_regrowth_time = width * height, grass_regrowth_time
        torus = np.arange(self.cells).reshape(height, width)
        self.neighbours = np.stack([np.roll(torus, by, axis).ravel() for axis in (0, 1) for by in (1, -1)], 1)

        # The first step on which each cell's grass can be eaten. About half starts grown.
        wait = self.rng.integers(grass_regrowth_time, size=self.cells) * self.rng.integers(2, size=self.cells)
        self.grass_ready = np.where(wait, wait + 1, 0)

        self.sheep = self.spawn(SHEEP, initial_sheep, sheep_gain_from_food, sheep_reproduce)
        self.wolves = self.spawn(WOLF, initial_wolves, wolf_gain_from_food, wolf_reproduce)
        self.datacollector = mesa.DataCollector(
            {
                "Wolves": lambda model: len(model.wolves),
                "Sheep": lambda model: len(model.sheep),
                "Grass": lambda model: np.count_nonzero(model.grass_ready <= model.steps),
            }
        )
        self.datacollector.collect(self)

    def spawn(self, tree, count, gain, birth_chance):
        return tree.spawn_many(
            count,
            context=self,
            seed=self.rng.integers(2**63),
            shared=tree.new_group({"gain_from_food": gain, "birth_chance": birth_chance}),
            blackboard={
                "cell": self.rng.integers(self.cells, size=count),
                "energy": self.rng.uniform(0, 2 * gain, count),
            },
        )

    def step(self):
        self.sheep.tick()
        self.wolves.tick()
        self.datacollector.collect(self)

    def count(self, species):
        return np.bincount(species.blackboard.cell[species.ids], minlength=self.cells)

    def safe_moves(self, ids):
        """Each sheep's four moves, and which are free of wolves. One that is surrounded stays where it is."""
        here = self.sheep.blackboard.cell[ids]
        moves = self.neighbours[here]
        safe = self.count(self.wolves)[moves] == 0
        trapped = ~safe.any(axis=1)
        moves[trapped, 0], safe[trapped, 0] = here[trapped], True
        return moves, safe

    def pick(self, moves, allowed):
        """One allowed move from each row, at random."""
        return moves[np.arange(len(moves)), (self.rng.random(moves.shape) + allowed).argmax(axis=1)]

    def scramble_for(self, food, species, ids, moves, allowed):
        """Move each animal to food if any is left when its turn comes, and say which got some.

        Those that are first in line for every cell they might choose cannot affect each other, so they
        go together. The result is that of taking turns one by one, in a few rounds.
        """
        turn, fed = self.rng.permutation(len(ids)), np.zeros(len(ids), bool)
        waiting, wanted = np.arange(len(ids)), allowed & (food[moves] > 0)
        while (hopeful := wanted.any(axis=1)).any():
            waiting, moves, wanted = waiting[hopeful], moves[hopeful], wanted[hopeful]
            turns = np.broadcast_to(turn[waiting, None], moves.shape)
            first_in_line = np.full(self.cells, len(ids))
            np.minimum.at(first_in_line, moves[wanted], turns[wanted])
            going = ((first_in_line[moves] == turns) | ~wanted).all(axis=1)
            species.blackboard.cell[ids[waiting[going]]] = chosen = self.pick(moves[going], wanted[going])
            food[chosen] -= 1
            fed[waiting[going]] = True
            wanted &= ~going[:, None] & (food[moves] > 0)
        return fed

    def take_sheep(self, eaten):
        """Remove `eaten[cell]` of the sheep in each cell, at random."""
        cell, ids = self.sheep.blackboard.cell, self.sheep.ids
        in_danger = self.rng.permutation(ids[eaten[cell[ids]] > 0])
        in_danger = in_danger[np.argsort(cell[in_danger], kind="stable")]
        cells = cell[in_danger]
        place_in_cell = np.arange(len(cells)) - np.searchsorted(cells, cells)
        self.sheep.remove(in_danger[place_in_cell < eaten[cells]])


if __name__ == "__main__":
    model = WolfSheep(width=200, height=200, initial_sheep=9000, initial_wolves=1000, seed=1)
    for _ in range(100):
        model.step()
    print(model.datacollector.get_model_vars_dataframe()[::10])
