"""240 workers, in squads of twelve, haul stones while wolves bite them. No stone stays claimed by mistake."""

import json
import random
from dataclasses import dataclass, field
from pathlib import Path

import bt_critters as bt

SQUADS, SQUAD_SIZE, STONES = 20, 12, 200


@dataclass
class Quarry:
    """The workers' context. Only one worker at a time may have a stone."""

    claimed: set[int] = field(default_factory=set)


def claim(agent: bt.Agent[Quarry], stone: bt.Port[int]):
    free = [number for number in range(STONES) if number not in agent.context.claimed]
    if not free:
        return bt.FAILURE
    stone.value = agent.random.choice(free)
    agent.context.claimed.add(stone.value)
    return bt.SUCCESS


def release(agent: bt.Agent[Quarry], stone: bt.Port[int]):
    agent.context.claimed.remove(stone.value)
    stone.value = -1


class Carry(bt.Action):
    """An Action's fields go into a snapshot, so a saved worker carries on from where it was."""

    def start(self, agent, stone):
        self.steps_left = 3 + stone % 5

    def update(self, agent, stone):
        self.steps_left -= 1
        return bt.RUNNING if self.steps_left else bt.SUCCESS


def load_tree() -> bt.Tree:
    return bt.load(Path(__file__).with_name("worker.yaml"), [claim, release, Carry])


@dataclass
class Colony:
    """All the workers are in the tree's own `colony` group, and each is in one `squad` group."""

    tree: bt.Tree
    quarry: Quarry
    workers: list[bt.Agent[Quarry]] = field(default_factory=list)

    @classmethod
    def found(cls, tree):
        colony = cls(tree, Quarry())
        for _ in range(SQUADS):
            groups = {"squad": tree.new_group(name="squad")}
            for _ in range(SQUAD_SIZE):
                colony.workers.append(tree.spawn(colony.quarry, seed=len(colony.workers), groups=groups))
        return colony

    def save(self) -> str:
        workers = [worker.snapshot() for worker in self.workers]
        return json.dumps({"claimed": sorted(self.quarry.claimed), "workers": workers})

    @classmethod
    def load(cls, tree, text):
        saved = json.loads(text)
        colony = cls(tree, Quarry(set(saved["claimed"])))
        squads = [tree.new_group(name="squad") for _ in range(SQUADS)]
        for number, worker in enumerate(saved["workers"]):
            groups = {"squad": squads[number // SQUAD_SIZE]}
            colony.workers.append(tree.restore(worker, colony.quarry, groups=groups))
        return colony


def main():
    colony, wolves, dealt = Colony.found(load_tree()), random.Random(1), 0
    for step in range(200):
        if step == 100:
            colony = Colony.load(load_tree(), colony.save())
        amount = wolves.randint(1, 9)
        wolves.choice(colony.workers).send("damaged", amount=amount)
        dealt += amount
        for worker in colony.workers:
            worker.tick()

    totals = colony.tree.groups["colony"]
    totals.order = "rest"
    for worker in colony.workers * 10:
        worker.tick()
    print(f"{totals.stock} stones hauled, {len(colony.quarry.claimed)} still claimed")
    print(f"{dealt} damage dealt, {totals.damage} felt")


if __name__ == "__main__":
    main()
