import random
from collections import Counter
from pathlib import Path

import bt_critters as bt
from examples.colony import run

TEXT = Path(run.__file__).with_name("worker.yaml").read_text()
EDITS = [
    TEXT,
    TEXT.replace("wait: 3", "wait: 1"),
    TEXT.replace("- do: Carry(stone)", "- {timeout: 5, child: {do: Carry(stone)}}"),
    TEXT.replace("        - set: colony.stock += 1", "        - wait: 1\n        - set: colony.stock += 1"),
]


def test_the_example_runs(capsys):
    run.main()
    hauled, claimed, dealt, felt = (int(word) for word in capsys.readouterr().out.split() if word.isdigit())
    assert (hauled > 1000, claimed, felt) == (True, 0, dealt)


def test_nothing_leaks_and_no_event_is_lost():
    draw, happened = random.Random(1), Counter()

    def claim(agent, stone):
        answer = run.claim(agent, stone)
        if draw.random() < 0.03:
            raise OSError
        return answer

    class Carry(run.Carry):
        def update(self, agent, stone):
            if draw.random() < 0.03:
                raise OSError
            return super().update(agent, stone)

    def load(text):
        return bt.loads(text, {"claim": claim, "release": run.release, "Carry": Carry})

    def step():
        for worker in colony.workers:
            try:
                worker.tick()
            except OSError:
                happened["error"] += 1
        held = [worker.blackboard.stone for worker in colony.workers if worker.blackboard.stone >= 0]
        assert sorted(held) == sorted(colony.quarry.claimed)

    colony, text, hits, dealt = run.Colony.found(load(TEXT)), TEXT, [0] * run.SQUADS, 0
    last_hit = {}
    for number in range(120):
        victim = draw.randrange(len(colony.workers))
        for amount in draw.sample(range(1, 10), draw.randint(0, 3)):
            colony.workers[victim].send("damaged", amount=amount)
            hits[victim // run.SQUAD_SIZE] += 1
            dealt += amount
            last_hit[victim] = number
        # Halting a flinch would drop the hits that wait for it.
        for other in draw.sample(range(len(colony.workers)), 5):
            if last_hit.get(other, -99) < number - 15:
                colony.workers[other].halt()
                happened["halt"] += 1
        colony.tree.groups["colony"].order = "rest" if draw.random() < 0.05 else "work"
        if number % 30 == 17:
            colony = run.Colony.load(load(text), colony.save())
        if number % 10 == 4:
            colony.tree.reload(text=(text := draw.choice(EDITS)))
        step()

    totals = colony.tree.groups["colony"]
    totals.order = "rest"
    for _ in range(20):
        step()
    assert min(happened["error"], happened["halt"], totals.stock, dealt) > 200
    assert all(worker.is_idle for worker in colony.workers)
    assert (colony.quarry.claimed, totals.damage) == (set(), dealt)
    assert [worker.groups["squad"].alarms for worker in colony.workers[:: run.SQUAD_SIZE]] == hits
