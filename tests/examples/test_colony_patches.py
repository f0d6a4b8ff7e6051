"""The colony's saves, made in mid-haul, load after patches to its tree and its leaves."""

import json
from pathlib import Path

import pytest

import bt_critters as bt
from examples.colony import run

TEXT = Path(run.__file__).with_name("worker.yaml").read_text()
CARRY, STOCK = "        - do: Carry(stone)\n", "        - set: colony.stock += 1\n"


class Release(bt.Action):
    def update(self, agent, stone: bt.Port[int]):
        run.release(agent, stone)


class Spilling(run.Carry):
    def start(self, agent, stone):
        super().start(agent, stone)
        self.spilt = 0


class Upgrading(Spilling):
    def upgrade_fields(self):
        self.spilt = 0


PATCHES = {
    "numbers": ({"wait: 2": "wait: 4", "wait: 1": "wait: 2", "stock += 1": "stock += 2"}, {}),
    "a step inserted": ({CARRY: f"        - wait: 1\n{CARRY}"}, {}),
    "steps reordered": ({CARRY + STOCK: STOCK + CARRY}, {}),
    "a branch inserted": ({"    - name: Haul": "    - {when: now < 0, wait: 9}\n    - name: Haul"}, {}),
    "a wrapping timeout": ({CARRY: "        - {timeout: 30, child: {do: Carry(stone)}}\n"}, {}),
    "variables renamed": (
        {
            "stone": "rock",
            "rock: -1": "rock: {default: -1, was: stone}",
            "stock": "pile",
            "pile: 0": "pile: {default: 0, was: stock}",
        },
        {},
    ),
    "idle leaves renamed": (
        {"do: claim": "do: reserve", "do: release": "do: give_back"},
        {"reserve": run.claim, "give_back": run.release},
    ),
    "an idle leaf gains an argument": (
        {"claim(port(stone))": "claim(port(stone), 'near')"},
        {"claim": lambda agent, stone, where: run.claim(agent, stone)},
    ),
    "an idle leaf becomes an Action": ({}, {"release": Release}),
    "the running Action is upgraded": ({}, {"Carry": Upgrading}),
    "the running Action gains a field": ({}, {"Carry": Spilling}),
}


@pytest.fixture(scope="module")
def saved():
    colony = run.Colony.found(run.load_tree())
    for step in range(12):
        colony.workers[step * 19].send("damaged", amount=1)
        for worker in colony.workers:
            worker.tick()
    return json.loads(colony.save())


def carrying(snapshot):
    return [fields["steps_left"] for key, fields in snapshot["state"].items() if key.endswith(" action")]


@pytest.mark.parametrize("patch", PATCHES)
def test_no_carrier_restarts_unless_the_report_says_so(saved, patch):
    (edits, leaves), text = PATCHES[patch], TEXT
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    tree = bt.loads(text, {"claim": run.claim, "release": run.release, "Carry": run.Carry} | leaves)
    quarry, workers, restarts = run.Quarry(set(saved["claimed"])), [], 0
    squads = [tree.new_group(name="squad") for _ in range(run.SQUADS)]
    for number, before in enumerate(saved["workers"]):
        worker, report = tree.migrate(before, quarry, groups={"squad": squads[number // run.SQUAD_SIZE]})
        assert report == bt.Report(["do: Carry(stone)"] * (carrying(worker.snapshot()) != carrying(before)))
        workers.append(worker)
        restarts += bool(report)
    carriers = sum(len(carrying(before)) for before in saved["workers"])
    assert carriers > 80
    assert restarts == (carriers if patch == "the running Action gains a field" else 0)
    for step in range(14):
        tree.groups["colony"].order = "work" if step < 8 else "rest"
        for worker in workers:
            worker.tick()
    assert quarry.claimed == set()
